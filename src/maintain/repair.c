/* Mending a container in place. Repair is verification that writes back what its reads heal.
 * Invariant: it writes only sectors that are already wrong, and a step's parity only once its data
 * is sound and synced. So a crash leaves no more damage than there was (PAR-9). */
#include "compact.h"
#include "src/read/reader.h"
#include "src/store/heal.h"
#include "src/volume/lease.h"
#include "src/write/commit.h"
#include "verify_parity.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { RESTORED_BYTES = 1 << 20 };

typedef struct {
    ckpt_container *container;
    ckpt_repair_hooks hooks;
    bool is_second_pass; /* only then are losses reported: another step may make up for them */
    const ckpt_step *step;
    ckpt_reader reader;
    ckpt_file file; /* the step's container file, open for writing */
    ckpt_failure unwritable;
} mender;

static void forward_finding(void *context, const ckpt_finding *finding) {
    const mender *m = context;
    if (m->hooks.found && (finding->repairable || m->is_second_pass))
        m->hooks.found(m->hooks.context, m->step, finding);
}

static void forward_progress(void *context, uint64_t bytes) {
    const mender *m = context;
    if (!m->is_second_pass) ckpt__meter_advance(m->hooks.meter, bytes);
}

static ckpt_report begin_report(mender *m) {
    return ckpt__report_begin(
        &(ckpt_verify_hooks){forward_finding, forward_progress, .context = m});
}

/* Files of a series are open only for reading. Free `out` whatever the outcome. */
static ckpt_status open_for_writing(ckpt_volume *v, ckpt_file *out) {
    CKPT_TRY(ckpt__file_init(out, v->file.driver, v->file.descriptor.options,
                             ckpt__file_location(&v->file), CKPT_ACCESS_WRITE));
    CKPT_TRY(ckpt__file_open(out));
    CKPT_TRY(ckpt__volume_check_name(v));
    return v->lease.held ? ckpt__volume_claim(v) : CKPT_OK;
}

/* ---- Chunks and pages ---- */

/* Rewrites the sectors that differ from `bytes`. Each is written whole, since a disk cannot change
 * a part of one that it cannot read. The rest of such a sector is mended with its own chunk. */
static ckpt_status mend_sectors(ckpt_file *f, uint64_t offset, ckpt_slice bytes) {
    uint64_t length = 0;
    CKPT_TRY(ckpt__file_size(f, &length));
    for (ckpt_cursor in = ckpt__cursor(bytes); in.left > 0;) {
        uint8_t sector[CKPT_SECTOR_BYTES] = {0};
        uint64_t start = ckpt__round_down(offset, sizeof sector), skip = offset - start;
        ckpt_slice part = ckpt__take_bytes(&in, ckpt__min(in.left, sizeof sector - skip));
        size_t present = start < length ? ckpt__min(sizeof sector, length - start) : 0;
        ckpt_status status = ckpt__file_read(f, start, sector, present);
        if (status != CKPT_OK && !ckpt__is_lost(status)) return status;
        offset += part.size;
        if (status == CKPT_OK && skip + part.size <= present &&
            memcmp(sector + skip, part.data, part.size) == 0)
            continue;
        /* A read that fails once must not cost the neighbours their bytes. */
        if (status != CKPT_OK) (void)ckpt__file_read(f, start, sector, present);
        memcpy(sector + skip, part.data, part.size);
        CKPT_TRY(ckpt__file_write(f, start, sector, ckpt__max(present, skip + part.size)));
    }
    return CKPT_OK;
}

/* Makes the subfile if it is missing. One that was a routed file is read-only, so it gets the
 * container's permissions until it is closed. Close `f` whatever the outcome. */
static ckpt_status open_subfile(mender *m, ckpt_subfile id, ckpt_file *f) {
    const ckpt_driver *driver = m->file.driver;
    ckpt_path root;
    ckpt_file_info info;
    CKPT_TRY(ckpt__subfile_root(&m->file, &root));
    CKPT_TRY(ckpt__subfile_init(f, &m->file, root.text, id, CKPT_ACCESS_READ));
    if (driver->stat(driver, NULL, f->path, &info) == 0) {
        if (info.is_sealed) CKPT_TRY(ckpt__file_copy_permissions(&m->file, f, true));
        ckpt__file_close(f);
        f->descriptor.access = CKPT_ACCESS_WRITE;
        return CKPT_OK;
    }
    f->descriptor.access = CKPT_ACCESS_CREATE;
    CKPT_TRY(ckpt__make_step_directory(&m->file, id));
    CKPT_TRY(ckpt__file_copy_permissions(&m->file, f, true));
    return ckpt__sync_directory_of(driver, f->descriptor.options, f->path);
}

static ckpt_status close_subfile(ckpt_file *f, ckpt_subfile id, ckpt_status status) {
    if (status == CKPT_OK && f->is_open && id.part > 0) status = ckpt__file_seal(f, false);
    if (status == CKPT_OK) status = ckpt__file_sync(f);
    if (f->path) ckpt__context(status, "subfile %s", f->path);
    ckpt__file_free(f);
    return status;
}

static ckpt_status mend_place(mender *m, ckpt_place place, const uint8_t *data) {
    ckpt_volume *v = m->reader.contents.volume;
    ckpt_slice bytes = {data, place.size};
    if (place.size == 0) return CKPT_FAIL(CKPT_ECORRUPT, "a pointer leaves the step's extents");
    if (v->lease.held) CKPT_TRY(ckpt__lease_check(v));
    if (place.file) return mend_sectors(&m->file, place.offset, bytes);
    ckpt_file subfile = {0};
    ckpt_status status = open_subfile(m, place.subfile, &subfile);
    return close_subfile(&subfile, place.subfile,
                         status == CKPT_OK ? mend_sectors(&subfile, place.offset, bytes) : status);
}

static ckpt_status write_back(void *context, const ckpt_pointer *pointer, const uint8_t *data) {
    mender *m = context;
    for (uint64_t done = 0; done < pointer->length && m->unwritable.status == CKPT_OK;) {
        ckpt_place place = ckpt__store_locate(&m->reader.contents.store, pointer->at + done,
                                              pointer->length - done);
        ckpt__remember(&m->unwritable, mend_place(m, place, data + done));
        done += place.size;
    }
    /* Any other failure would be taken for a lost chunk. */
    return m->unwritable.status == CKPT_OK ? CKPT_OK : CKPT_STOP;
}

/* ---- Subfiles ---- */

/* Rebuilds the part of an extent that its subfile lacks. It goes file by file, since healing knows
 * which subfiles are lost only while they are missing or short. Checksums are checked later. */
static ckpt_status restore_extent(mender *m, const ckpt_extent *extent, ckpt_report *report) {
    ckpt_contents *step = &m->reader.contents;
    ckpt_path root, path;
    ckpt_file_info info = {0};
    CKPT_TRY(ckpt__subfile_root(&m->file, &root));
    CKPT_TRY(ckpt__subfile_path(root.text, extent->file, &path));
    int cause = m->file.driver->stat(m->file.driver, NULL, path.text, &info);
    if (cause != 0 && cause != ENOENT) return ckpt__fail_errno(cause, "subfile %s", path.text);
    uint64_t first = ckpt__max(cause == 0 ? info.size : 0, extent->offset) - extent->offset,
             at = first;
    if (first >= extent->length) return CKPT_OK;
    uint8_t *bytes = malloc(RESTORED_BYTES);
    ckpt_file subfile = {0};
    ckpt_status status = bytes ? CKPT_OK : CKPT_NO_MEMORY();
    while (at < extent->length && status == CKPT_OK) {
        ckpt_range part = {extent->address + at, ckpt__min(RESTORED_BYTES, extent->length - at)};
        status = ckpt__heal_unchecked(&step->store, &step->record.parity, part, bytes);
        if (status == CKPT_OK && !subfile.path) status = open_subfile(m, extent->file, &subfile);
        if (status == CKPT_OK)
            status = ckpt__file_write(&subfile, extent->offset + at, bytes, part.length);
        at += part.length;
    }
    free(bytes);
    /* What the parity cannot give is reported with the entries that it belongs to. */
    bool is_whole = status == CKPT_OK;
    CKPT_TRY(close_subfile(&subfile, extent->file, status == CKPT_ECORRUPT ? CKPT_OK : status));
    ckpt__set_error("%" PRIu64 " bytes of the subfile %s are missing", extent->length - first,
                    path.text);
    if (is_whole) ckpt__report_repairable(report);
    return CKPT_OK;
}

static ckpt_status restore_subfiles(mender *m, ckpt_report *report) {
    const ckpt_buffer *extents = &m->reader.contents.record.extents;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *extents); i++)
        if (ckpt__in_subfile(&CKPT_ITEMS(ckpt_extent, *extents)[i]))
            CKPT_TRY(restore_extent(m, &CKPT_ITEMS(ckpt_extent, *extents)[i], report));
    return CKPT_OK;
}

/* ---- Steps ---- */

typedef struct {
    ckpt_step step;
    bool is_sound; /* its chunks and pages are, by now */
} step_to_mend;

static ckpt_status mend_data(mender *m, step_to_mend *p, ckpt_report *report) {
    ckpt_contents *step = &m->reader.contents;
    if (ckpt__has_parity(&step->record.parity)) {
        CKPT_TRY(ckpt__check_twin(step, true, report));
        CKPT_TRY(restore_subfiles(m, report));
    }
    step->witness = (ckpt_witness){write_back, m};
    ckpt_status status = ckpt__verify_data(&m->reader, report);
    CKPT_TRY(ckpt__recall(&m->unwritable));
    CKPT_TRY(status);
    p->is_sound = report->losses == 0;
    return ckpt__file_sync(&m->file);
}

static ckpt_status mend_open_step(mender *m, step_to_mend *p, ckpt_report *report) {
    ckpt_contents *step = &m->reader.contents;
    bool has_parity = ckpt__has_parity(&step->record.parity);
    if (has_parity) {
        CKPT_TRY(ckpt__check_features(&step->record.features, true));
        CKPT_TRY(open_for_writing(step->volume, &m->file));
        step->store.file = &m->file;
    }
    if (!p->is_sound) CKPT_TRY(mend_data(m, p, report));
    if (!p->is_sound || !has_parity || !m->is_second_pass) return CKPT_OK;
    if (step->volume->lease.held) CKPT_TRY(ckpt__lease_check(step->volume));
    /* What a killed repair wrote may be in memory only. */
    m->file.dirty = true;
    CKPT_TRY(ckpt__file_sync(&m->file));
    CKPT_TRY(ckpt__check_parity(step, true, report));
    return ckpt__file_sync(&m->file);
}

/* A loss is kept in `losses`. Any other failure ends the repair. */
static ckpt_status mend_step(mender *m, step_to_mend *p, ckpt_failure *losses) {
    ckpt_report report = begin_report(m);
    m->step = &p->step;
    m->reader = (ckpt_reader){.container = m->container};
    m->file = (ckpt_file){0};
    ckpt_status status = ckpt__open_step_here(m->container, p->step.number, &m->reader.contents);
    status =
        status == CKPT_OK ? mend_open_step(m, p, &report) : ckpt__report(&report, NULL, status);
    ckpt__contents_close(&m->reader.contents);
    ckpt__buffer_free(&m->reader.key);
    ckpt__file_free(&m->file);
    CKPT_TRY(ckpt__context(status, "step %" PRId64, p->step.number));
    if (report.losses > 0 && m->is_second_pass)
        ckpt__remember(
            losses, ckpt__context(ckpt__recall(&report.verdict), "step %" PRId64, p->step.number));
    return CKPT_OK;
}

static int oldest_first(const void *a, const void *b) {
    return ckpt__order(((const step_to_mend *)a)->step.serial,
                       ((const step_to_mend *)b)->step.serial);
}

/* Steps share bytes, so all their data is mended before any parity is computed from it. */
static ckpt_status mend_steps(mender *m, ckpt_buffer *steps, ckpt_failure *losses) {
    CKPT_TRY(ckpt__buffer_status(steps));
    ckpt__buffer_sort(steps, sizeof(step_to_mend), oldest_first);
    for (int pass = 0; pass < 2; pass++) {
        m->is_second_pass = pass > 0;
        for (size_t i = 0; i < CKPT_COUNT(step_to_mend, *steps); i++)
            CKPT_TRY(mend_step(m, &CKPT_ITEMS(step_to_mend, *steps)[i], losses));
    }
    m->step = NULL;
    return CKPT_OK;
}

/* ---- The catalog ---- */

typedef struct {
    mender *mender;
    ckpt_volume *volume;
    ckpt_buffer copies[2];
} catalog_mender;

static ckpt_status read_copy(catalog_mender *k, const ckpt_pointer *pointer, bool twin) {
    ckpt_buffer *copy = &k->copies[twin];
    if (pointer == &k->volume->header.catalog)
        return ckpt__volume_read_frame(k->volume, CKPT_FRAME_CATALOG, pointer, twin, copy);
    ckpt__buffer_clear(copy);
    if (!ckpt__buffer_extend(copy, pointer->length)) return CKPT_NO_MEMORY();
    return ckpt__volume_read_page(k->volume, pointer, twin, copy->data);
}

static ckpt_status mend_copies(void *context, const ckpt_pointer *pointer) {
    catalog_mender *k = context;
    ckpt_status first = read_copy(k, pointer, false), second = read_copy(k, pointer, true);
    ckpt_status failure = first == CKPT_OK ? second : first;
    if ((first == CKPT_OK) == (second == CKPT_OK) || !ckpt__is_lost(failure)) return failure;
    ckpt_report report = begin_report(k->mender);
    ckpt__context(failure, "one copy is lost");
    ckpt__report_repairable(&report);
    ckpt_file file = {0};
    uint64_t offset = pointer->at + (first == CKPT_OK ? ckpt__padded(pointer->length) : 0);
    ckpt_status status = open_for_writing(k->volume, &file);
    if (status == CKPT_OK)
        status = mend_sectors(&file, offset, ckpt__slice_of(&k->copies[first != CKPT_OK]));
    if (status == CKPT_OK) status = ckpt__file_sync(&file);
    ckpt__file_free(&file);
    return status;
}

static ckpt_status mend_catalog(void *context, ckpt_volume *v, int64_t number, ckpt_status opened) {
    (void)number;
    if (opened != CKPT_OK) return CKPT_OK;
    catalog_mender k = {context, .volume = v};
    ckpt_status status = ckpt__volume_need_catalog(v);
    if (status == CKPT_OK) status = mend_copies(&k, &v->header.catalog);
    if (status == CKPT_OK)
        status =
            ckpt__tree_walk(&v->rows, &(ckpt_search){.visit_page = mend_copies, .context = &k});
    ckpt__buffer_free(&k.copies[0]);
    ckpt__buffer_free(&k.copies[1]);
    return status;
}

/* Rank 0. */
static ckpt_status repair(mender *m) {
    ckpt_container *c = m->container;
    ckpt_rows rows = {0};
    ckpt_buffer steps = {0};
    ckpt_failure losses = {0};
    ckpt_status status = c->catalog->ops->each_volume(c->catalog, mend_catalog, m);
    if (status == CKPT_OK) status = ckpt__catalog_list(c->catalog, &rows);
    /* A step that is only on the nodes has nothing here to mend. */
    for (size_t i = 0; i < ckpt__rows_count(&rows); i++)
        if (!(ckpt__rows_at(&rows, i)->step.flags & CKPT_LOCAL))
            ckpt__buffer_add(&steps, &(step_to_mend){.step = ckpt__rows_at(&rows, i)->step},
                             sizeof(step_to_mend));
    if (status == CKPT_OK) status = mend_steps(m, &steps, &losses);
    ckpt__buffer_free(&steps);
    ckpt__rows_free(&rows);
    CKPT_TRY(ckpt__in_container(c, status));
    status = ckpt_verify_records(c, &(ckpt_verify_hooks){forward_finding, .context = m});
    return losses.status != CKPT_OK ? ckpt__in_container(c, ckpt__recall(&losses)) : status;
}

ckpt_status ckpt_repair(ckpt_container *c, const ckpt_repair_hooks *hooks) {
    CKPT_TRY(ckpt__in_container(c, ckpt__before_change(c).status));
    mender m = {c, .hooks = hooks ? *hooks : (ckpt_repair_hooks){0}};
    return ckpt__after_change(c, c->catalog->volume, ckpt__is_leader(c) ? repair(&m) : CKPT_OK)
        .status;
}
