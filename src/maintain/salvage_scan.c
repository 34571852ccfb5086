/* Catalog and step records lie at sector boundaries and name their own offset, so a container that
 * is stored inside a step cannot pass for part of this one. */
#include "salvage_scan.h"

#include "compact.h"
#include "src/volume/usage.h"
#include "util/paths.h"

#include <stdlib.h>

typedef struct {
    uint64_t length;
    bool has_header;
} source_facts;

/* Rank 0. */
static ckpt_status open_source(ckpt_container *c, const char *path, ckpt_volume **out,
                               source_facts *facts) {
    /* Its subfiles lie beside the file itself, and not beside a link to it. */
    ckpt_arena arena = {0};
    ckpt_status status = ckpt__path_resolve(&arena, path, &path);
    if (status == CKPT_OK) status = ckpt__volume_new(&c->setup, path, CKPT_ACCESS_READ, out);
    ckpt__arena_free(&arena);
    CKPT_TRY(status);
    ckpt_volume *v = *out;
    CKPT_TRY(ckpt__file_open(&v->file));
    CKPT_TRY(ckpt__file_size(&v->file, &facts->length));
    ckpt_header header;
    status = ckpt__file_read_header(&v->file, &header, &v->headers_equal);
    if (ckpt__is_lost(status)) return CKPT_OK;
    CKPT_TRY(status);
    v->header = header;
    facts->has_header = true;
    return ckpt__check_features(&header.features, true);
}

/* A hit of the scan: the start of a record, or of its second copy. */
typedef struct {
    uint64_t offset;
    ckpt_frame frame;
} hit;

static void note_hits(uint64_t offset, const uint8_t *data, size_t size, ckpt_buffer *found) {
    for (size_t at = 0; at < size; at += CKPT_SECTOR_BYTES) {
        hit seen;
        memset(&seen, 0, sizeof seen); /* its padding is sent too */
        seen.offset = offset + at;
        if (!ckpt__frame_peek((ckpt_slice){data + at, size - at}, &seen.frame)) continue;
        const ckpt_pointer *self = &seen.frame.self;
        bool is_copy = seen.frame.kind == CKPT_FRAME_CATALOG
                           ? seen.offset == self->at + ckpt__padded(self->length)
                           : seen.offset < self->at;
        if (seen.offset == self->at || is_copy) ckpt__buffer_add(found, &seen, sizeof seen);
    }
}

static ckpt_status scan_part(ckpt_volume *v, ckpt_range part, ckpt_meter meter,
                             ckpt_buffer *found) {
    uint8_t *buffer = malloc(CKPT_BULK_BYTES);
    ckpt_status status = buffer ? CKPT_OK : CKPT_NO_MEMORY();
    for (uint64_t done = 0; done < part.length && status == CKPT_OK; done += CKPT_BULK_BYTES) {
        size_t size = ckpt__min(CKPT_BULK_BYTES, part.length - done);
        status = ckpt__read_what_is_left(&v->file, part.offset + done, buffer, size);
        if (status == CKPT_OK) note_hits(part.offset + done, buffer, size, found);
        ckpt__meter_advance(meter, size);
    }
    free(buffer);
    return status == CKPT_OK ? ckpt__buffer_status(found) : status;
}

static ckpt_status read_hit(ckpt_volume *v, const hit *seen, ckpt_buffer *frame) {
    return ckpt__volume_read_copy(v, seen->frame.kind, &seen->frame.self, seen->offset, frame);
}

/* Keeps the hits of whole records of this container. Without a header, the first of them says
 * which container that is. One that reaches into the next is not even read, which bounds the work
 * by the file's length. */
static ckpt_status keep_sound(ckpt_volume *v, bool knows_uuid, ckpt_buffer *hits) {
    hit *all = CKPT_ITEMS(hit, *hits);
    size_t count = CKPT_COUNT(hit, *hits), kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && all[i].offset + all[i].frame.self.length > all[i + 1].offset) continue;
        if (!knows_uuid && all[i].offset < all[i].frame.self.at) continue;
        if (!knows_uuid) memcpy(v->header.uuid, all[i].frame.uuid, CKPT_UUID_BYTES);
        ckpt_status status = read_hit(v, &all[i], &v->catalog_frame);
        if (ckpt__is_damage(status)) continue;
        CKPT_TRY(status);
        knows_uuid = true;
        all[kept++] = all[i];
    }
    hits->size = kept * sizeof *all;
    return CKPT_OK;
}

static bool is_named_by_header(const ckpt_volume *v, const hit *seen) {
    return memcmp(&seen->frame.self, &v->header.catalog, sizeof v->header.catalog) == 0;
}

/* A catalog newer than the one that a header names was never committed. */
static const hit *newest_catalog(const ckpt_volume *v, bool has_header, const ckpt_buffer *hits) {
    const hit *newest = NULL;
    for (size_t i = 0; i < CKPT_COUNT(hit, *hits); i++) {
        const hit *seen = &CKPT_ITEMS(hit, *hits)[i];
        if (seen->frame.kind != CKPT_FRAME_CATALOG) continue;
        if (has_header && is_named_by_header(v, seen)) return seen;
        if (has_header && seen->frame.serial > v->header.generation) continue;
        if (!newest || seen->frame.serial > newest->frame.serial) newest = seen;
    }
    return newest;
}

/* Lists the catalog's rows, and skips the pages that are lost. */
static ckpt_status list_rows(ckpt_tree *tree, ckpt_page *page, ckpt_scan_result *result) {
    ckpt_status status = CKPT_OK;
    page->pins++;
    for (size_t i = 0; i < page->count && status == CKPT_OK; i++) {
        if (page->level == 0) {
            ckpt_row row;
            status = ckpt__row_decode(&page->records[i], &result->listed.labels, &row);
            if (status == CKPT_OK) ckpt__buffer_add(&result->listed.rows, &row, sizeof row);
        } else {
            ckpt_page *child = NULL;
            status = ckpt__tree_child(tree, page, i, &child);
            if (status == CKPT_OK) status = list_rows(tree, child, result);
        }
        result->catalog_whole &= status == CKPT_OK;
        if (ckpt__is_damage(status)) status = CKPT_OK;
    }
    page->pins--;
    return status == CKPT_OK ? ckpt__buffer_status(&result->listed.rows) : status;
}

static ckpt_status read_catalog(ckpt_volume *v, bool has_header, const ckpt_buffer *hits,
                                ckpt_scan_result *result) {
    const hit *newest = newest_catalog(v, has_header, hits);
    if (!newest) return CKPT_OK;
    /* The catalog's free space is checked against the mark, but is of no use here. */
    v->header.mark = CKPT_MAX_SIZE;
    ckpt_status status = read_hit(v, newest, &v->catalog_frame);
    if (status == CKPT_OK) status = ckpt__volume_decode_catalog(v);
    if (status != CKPT_OK) return ckpt__is_damage(status) ? CKPT_OK : status;
    result->catalog_whole = !has_header || is_named_by_header(v, newest);
    result->current = v->catalog.current;
    return list_rows(&v->rows, v->rows.root, result);
}

/* A twin counts only if its record is lost, and only in the place that it names itself. */
static ckpt_status add_if_unlisted(ckpt_volume *v, const hit *seen, ckpt_scan_result *result) {
    const ckpt_pointer *place = &seen->frame.self;
    uint64_t twin = seen->offset != place->at ? seen->offset : 0;
    ckpt_loaded_record loaded = {0};
    bool is_spare = twin > 0 && ckpt__volume_read_frame(v, CKPT_FRAME_STEP, place, false,
                                                        &loaded.frame) == CKPT_OK;
    ckpt_status status = ckpt__record_load(&loaded, v, &(ckpt_row){.record = *place, .twin = twin});
    if (status == CKPT_OK && !is_spare &&
        (twin == 0 || twin == ckpt__twin_offset(&loaded.record, place->length))) {
        ckpt_row row = ckpt__row_of(&loaded.record, place);
        const ckpt_row *listed = ckpt__rows_find(&result->listed, row.step.number);
        if (!listed || memcmp(&listed->record, place, sizeof *place) != 0)
            status = ckpt__rows_add(&result->others, &row);
    }
    ckpt__record_unload(&loaded);
    return ckpt__is_damage(status) ? CKPT_OK : status;
}

static int by_number_newest_first(const void *a, const void *b) {
    const ckpt_step *x = &((const ckpt_row *)a)->step, *y = &((const ckpt_row *)b)->step;
    if (x->number != y->number) return x->number < y->number ? -1 : 1;
    return ckpt__order(y->serial, x->serial);
}

/* Rank 0. */
static ckpt_status interpret(ckpt_volume *v, bool has_header, ckpt_buffer *hits,
                             ckpt_scan_result *result) {
    CKPT_TRY(keep_sound(v, has_header, hits));
    if (!has_header && hits->size == 0)
        return CKPT_FAIL(CKPT_ECORRUPT, "is not a ckpt container, or no record of one is left");
    CKPT_TRY(read_catalog(v, has_header, hits, result));
    for (size_t i = 0; i < CKPT_COUNT(hit, *hits); i++) {
        const hit *seen = &CKPT_ITEMS(hit, *hits)[i];
        if (seen->frame.kind == CKPT_FRAME_STEP) CKPT_TRY(add_if_unlisted(v, seen, result));
    }
    ckpt__buffer_sort(&result->others.rows, sizeof(ckpt_row), by_number_newest_first);
    return CKPT_OK;
}

ckpt_agreed ckpt__salvage_scan(ckpt_container *c, const char *path, ckpt_meter meter,
                               ckpt_volume **v, ckpt_scan_result *result) {
    bool leader = ckpt__is_leader(c);
    source_facts facts = {0};
    CKPT_TRY_ALL(ckpt__share_volume(c, leader ? open_source(c, path, v, &facts) : CKPT_OK, v));
    CKPT_TRY_ALL(ckpt__share(&c->group, CKPT_OK, &facts, sizeof facts));
    ckpt_buffer all = {0};
    ckpt_range part = ckpt__own_part(c, facts.length, CKPT_SECTOR_BYTES);
    ckpt_agreed agreed = ckpt__allgather(&c->group, scan_part(*v, part, meter, &all), &all);
    if (agreed.status == CKPT_OK)
        agreed = ckpt__agree(&c->group,
                             leader ? interpret(*v, facts.has_header, &all, result) : CKPT_OK);
    ckpt__buffer_free(&all);
    return agreed;
}

void ckpt__scan_result_free(ckpt_scan_result *result) {
    ckpt__rows_free(&result->listed);
    ckpt__rows_free(&result->others);
}
