#include "drain.h"

#include "src/store/parity.h"
#include "util/checksum.h"

#include <stdlib.h>

/* One file of a lane's copy, and the extents that lie in it. */
typedef struct {
    ckpt_store *store; /* of the final places */
    ckpt_bundle bundle;
    const ckpt_bundle_file *file;
    const ckpt_extent *extents;
    size_t count;
    uint8_t *buffer;
    ckpt_drain_task *drain; /* NULL for a check */
    ckpt_file subfile;      /* the file's final place, unless that is in the container */
} lane_walk;

static ckpt_status check_not_cancelled(ckpt_drain_task *d) {
    return atomic_load(&d->cancelled) ? CKPT_FAIL(CKPT_ESTALE, "the drain was cancelled") : CKPT_OK;
}

/* Moves a piece of the file between the buffer and its final place. */
static ckpt_status move_piece(lane_walk *w, uint64_t offset, size_t size) {
    if (w->subfile.is_open) return ckpt__file_write(&w->subfile, offset, w->buffer, size);
    for (const ckpt_extent *e = w->extents; e < w->extents + w->count; e++) {
        uint64_t from = ckpt__max(offset, e->offset);
        uint64_t to = ckpt__min(offset + size, e->offset + e->length);
        if (e->file.part != w->file->part || from >= to) continue;
        uint64_t address = e->address + (from - e->offset);
        uint8_t *bytes = w->buffer + (from - offset);
        CKPT_TRY(w->drain ? ckpt__store_write(w->store, address, (ckpt_slice){bytes, to - from})
                          : ckpt__store_read(w->store, address, to - from, bytes));
    }
    return CKPT_OK;
}

/* What an interrupted drain left is written again in place if it can be, since a reader may be
 * using it. */
static ckpt_status open_subfile(lane_walk *w) {
    ckpt_file *container = w->store->file;
    ckpt_subfile id = w->bundle.id;
    ckpt_path root;
    id.part = w->file->part;
    CKPT_TRY(ckpt__subfile_root(container, &root));
    CKPT_TRY(ckpt__subfile_init(&w->subfile, container, root.text, id, CKPT_ACCESS_WRITE));
    if (ckpt__file_open(&w->subfile) != CKPT_OK) {
        CKPT_TRY(container->driver->remove(container->driver, w->subfile.path));
        w->subfile.descriptor.access = CKPT_ACCESS_CREATE;
    }
    return ckpt__file_copy_permissions(container, &w->subfile, true);
}

static ckpt_status walk_file(lane_walk *w, uint64_t *sum) {
    if (w->drain && !ckpt__store_locate(w->store, w->extents->address, 1).file)
        CKPT_TRY(open_subfile(w));
    for (uint64_t offset = 0; offset < w->file->length; offset += CKPT_SLAB_BYTES) {
        size_t size = ckpt__min(CKPT_SLAB_BYTES, w->file->length - offset);
        if (w->drain) CKPT_TRY(check_not_cancelled(w->drain));
        if (w->drain)
            CKPT_TRY(ckpt__bundle_read(&w->bundle, w->file->start + offset, ckpt__padded(size),
                                       w->buffer));
        CKPT_TRY(move_piece(w, offset, size));
        *sum += ckpt__sum_sectors(w->file->part, offset, (ckpt_slice){w->buffer, size});
        if (w->drain)
            CKPT_TRY(ckpt__pace_keep(&w->drain->pace,
                                     w->subfile.is_open ? &w->subfile : w->store->file, size));
    }
    if (!w->subfile.is_open) return CKPT_OK;
    if (w->file->part > 0) CKPT_TRY(ckpt__file_seal(&w->subfile, false));
    CKPT_TRY(ckpt__file_sync(&w->subfile));
    return ckpt__sync_directory_of(w->subfile.driver, w->subfile.descriptor.options,
                                   w->subfile.path);
}

/* A killed drain may not have synced the bytes that a check has just read. */
static ckpt_status sync_checked(ckpt_store *store) {
    ckpt_file *subfiles = CKPT_ITEMS(ckpt_file, store->subfiles.files);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_file, store->subfiles.files); i++) {
        ckpt_file *f = &subfiles[i];
        f->dirty = true;
        CKPT_TRY(ckpt__file_sync(f));
        CKPT_TRY(ckpt__sync_directory_of(f->driver, f->descriptor.options, f->path));
    }
    ckpt__store_close(store);
    store->file->dirty = store->file->is_open;
    return ckpt__file_sync(store->file);
}

static ckpt_status walk_lane(const ckpt_holdings *h, size_t lane, ckpt_file *container,
                             ckpt_drain_task *drain) {
    size_t index = ckpt__bundle_of(lane, false);
    ckpt_store store = {container, .extents = &h->record->extents};
    lane_walk w = {&store, ckpt__holdings_bundle(h, index), .drain = drain};
    uint64_t sum = 0;
    w.bundle.container = container;
    w.extents = ckpt__lane_extents(h, lane, &w.count);
    uint8_t *buffer = w.buffer = calloc(1, CKPT_SLAB_BYTES);
    ckpt_status status = w.buffer ? ckpt__buffer_status(&w.bundle.files) : CKPT_NO_MEMORY();
    for (size_t i = 0; i < ckpt__bundle_files(&w.bundle) && status == CKPT_OK; i++) {
        w.file = ckpt__bundle_file(&w.bundle, i);
        status = walk_file(&w, &sum);
        if (status == CKPT_OK && !drain && h->container->mode != CKPT_READ)
            status = sync_checked(&store);
        ckpt__file_free(&w.subfile);
        w.subfile = (ckpt_file){0};
    }
    free(buffer);
    ckpt__bundle_free(&w.bundle);
    ckpt__store_close(&store);
    if (status == CKPT_OK &&
        !ckpt__checksums_match(CKPT_ITEMS(uint64_t, h->record->copies.sums)[index], sum))
        return CKPT_FAIL(CKPT_ECORRUPT, "the files of its node %zu are damaged", lane);
    return status;
}

static ckpt_status drain_lanes(ckpt_drain_task *d) {
    const ckpt_holdings *h = d->holdings;
    for (size_t lane = 0; lane < h->lanes; lane++)
        if (ckpt__is_held_here(h, ckpt__bundle_of(lane, false)))
            CKPT_TRY(walk_lane(h, lane, &d->container, d));
    return ckpt__file_sync(&d->container);
}

static ckpt_status fill_parity(ckpt_drain_task *d) {
    const ckpt_step_record *record = d->holdings->record;
    const ckpt_nodes *nodes = &d->holdings->container->nodes;
    ckpt_range share = ckpt__parity_share(&record->parity, 0, nodes->index, nodes->count);
    ckpt_store store = {&d->container, .extents = &record->extents};
    ckpt_status status = CKPT_OK;
    ckpt__file_revalidate(&d->container, 0);
    for (uint64_t done = 0; done < share.length && status == CKPT_OK; done += CKPT_SLAB_BYTES) {
        ckpt_range columns = {share.offset + done, ckpt__min(CKPT_SLAB_BYTES, share.length - done)};
        status = check_not_cancelled(d);
        if (status == CKPT_OK) status = ckpt__parity_fill(&store, &record->parity, columns);
        if (status == CKPT_OK) status = ckpt__pace_keep(&d->pace, &d->container, columns.length);
    }
    ckpt__store_close(&store);
    return status == CKPT_OK ? ckpt__file_sync(&d->container) : status;
}

static ckpt_status run_stage(ckpt_task *task) {
    ckpt_drain_task *d = (ckpt_drain_task *)task;
    double start = ckpt__clock();
    ckpt_status status = d->has_copied ? fill_parity(d) : drain_lanes(d);
    d->has_copied = true;
    d->seconds += ckpt__clock() - start;
    return status;
}

ckpt_status ckpt__drain_init(ckpt_drain_task *d, const ckpt_holdings *h) {
    ckpt_volume *v = h->volume;
    *d = (ckpt_drain_task){.task.run = run_stage, .holdings = h, .header = v->header};
    CKPT_TRY(ckpt__file_init(&d->container, &v->setup->driver, &v->setup->options, v->file.path,
                             CKPT_ACCESS_WRITE));
    d->container.known = &d->header;
    d->container.descriptor.in_background = true;
    CKPT_TRY(ckpt__file_set_draft(&d->container, v->file.draft_path));
    const ckpt_extent *place = ckpt__extent_find(
        &h->record->extents, CKPT_ITEMS(ckpt_extent, h->record->copies.extents)->address);
    if (!ckpt__is_leader(h->container) || !place || !ckpt__in_subfile(place)) return CKPT_OK;
    return ckpt__make_step_directory(&v->file, ckpt__holdings_id(h, 0));
}

void ckpt__drain_free(ckpt_drain_task *d) {
    ckpt__file_free(&d->container);
    d->container = (ckpt_file){0};
}

ckpt_status ckpt__check_drained(const ckpt_holdings *h, size_t lane) {
    return walk_lane(h, lane, &h->volume->file, NULL);
}
