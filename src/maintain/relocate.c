#include "relocate.h"

#include "src/volume/lease.h"
#include "src/volume/usage.h"
#include "subfile_list.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    ckpt_volume *from, *to;
    uint64_t from_length;
    ckpt_folding folding;
    ckpt_subfile_sizes subfiles;
    /* ckpt_move, by file and `from`, none overlapping. `to` is 0 until it is placed. */
    ckpt_buffer pieces;
    size_t in_order; /* so many of the first pieces have been placed */
    ckpt_space space;
    ckpt_relocation *out;
} relocator;

typedef ckpt_status (*record_visitor)(relocator *r, ckpt_step_record *record);

static bool stays(const relocator *r, const ckpt_extent *extent) {
    return ckpt__in_subfile(extent) && r->folding == CKPT_LEAVE_SUBFILES;
}

/* Gives the length of the file that the extent lies in. */
static ckpt_status find_end(relocator *r, const ckpt_extent *extent, uint64_t *end) {
    *end = ckpt__in_subfile(extent) ? CKPT_MAX_SIZE : r->from_length;
    if (!ckpt__in_subfile(extent) || stays(r, extent)) return CKPT_OK;
    ckpt_measure measure;
    ckpt_status status = ckpt__measure_subfile(&r->subfiles, &r->from->file, extent->file,
                                               extent->offset + extent->length, &measure);
    *end = measure.size;
    return ckpt__is_lost(status) && r->folding == CKPT_FOLD_WHAT_IS_LEFT ? CKPT_OK : status;
}

/* Parity makes up for lost bytes only if they keep their place. It cannot be far longer than the
 * file that is left, which bounds what a record can make us write. */
static bool may_be_healed(const relocator *r, const ckpt_step_record *record,
                          const ckpt_extent *extent) {
    return ckpt__has_parity(&record->parity) &&
           extent->length / (2 * CKPT_MOST_PARITY_CELLS) <= r->from_length;
}

static ckpt_status clip_extents(relocator *r, ckpt_step_record *record) {
    ckpt_buffer *extents = &record->extents;
    ckpt_extent *table = CKPT_ITEMS(ckpt_extent, *extents);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *extents); i++) {
        ckpt_extent extent = table[i];
        uint64_t end = 0;
        CKPT_TRY(find_end(r, &extent, &end));
        if (may_be_healed(r, record, &extent)) end = CKPT_MAX_SIZE;
        if (extent.offset >= end) continue;
        extent.length = ckpt__min(extent.length, end - extent.offset);
        extent.used = ckpt__min(extent.used, extent.length);
        table[kept++] = extent;
    }
    extents->size = kept * sizeof *table;
    return CKPT_OK;
}

static ckpt_status visit_record(relocator *r, const ckpt_row *row, record_visitor visit) {
    ckpt_loaded_record loaded = {0};
    ckpt_status status = ckpt__record_load(&loaded, r->from, row);
    if (status == CKPT_OK && r->folding != CKPT_LEAVE_SUBFILES && row->step.flags & CKPT_LOCAL &&
        loaded.record.features.to_read & CKPT_FEATURE_SUBFILES)
        status =
            CKPT_FAIL(CKPT_EBUSY, "its subfiles are still on the nodes; drain or drop it first");
    if (status == CKPT_OK) status = clip_extents(r, &loaded.record);
    if (status == CKPT_ECORRUPT)
        status = CKPT_FAIL(status, "%s; drop this step first, or use `ckpt-edit salvage`",
                           ckpt_last_error());
    if (status == CKPT_OK) status = ckpt__check_features(&loaded.record.features, true);
    if (status == CKPT_OK) {
        loaded.record.step.flags = row->step.flags;
        status = visit(r, &loaded.record);
    }
    ckpt__record_unload(&loaded);
    return ckpt__context(status, "step %" PRId64, row->step.number);
}

static ckpt_status visit_records(relocator *r, const ckpt_rows *rows, record_visitor visit) {
    for (size_t i = 0; i < ckpt__rows_count(rows); i++)
        CKPT_TRY(visit_record(r, ckpt__rows_at(rows, i), visit));
    return CKPT_OK;
}

static ckpt_status add_pieces(relocator *r, ckpt_step_record *record) {
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, record->extents); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, record->extents)[i];
        ckpt_move piece = {extent->offset, .length = extent->length, extent->file};
        if (!ckpt__in_subfile(extent)) piece.length = ckpt__padded(piece.length);
        if (!stays(r, extent)) ckpt__buffer_add(&r->pieces, &piece, sizeof piece);
    }
    return ckpt__buffer_status(&r->pieces);
}

static int by_old_offset(const void *a, const void *b) {
    const ckpt_move *x = a, *y = b;
    int order = ckpt__subfile_order(&x->file, &y->file);
    return order != 0 ? order : ckpt__order(x->from, y->from);
}

static void merge_overlaps(ckpt_buffer *pieces) {
    ckpt__buffer_sort(pieces, sizeof(ckpt_move), by_old_offset);
    ckpt_move *all = CKPT_ITEMS(ckpt_move, *pieces);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_move, *pieces); i++) {
        ckpt_move *last = kept > 0 ? &all[kept - 1] : NULL;
        if (last && ckpt__subfile_order(&last->file, &all[i].file) == 0 &&
            all[i].from < last->from + last->length)
            last->length = ckpt__max(last->length, all[i].from + all[i].length - last->from);
        else
            all[kept++] = all[i];
    }
    pieces->size = kept * sizeof *all;
}

static int offset_against_piece(const void *key, const void *item) {
    const ckpt_extent *extent = key;
    const ckpt_move *piece = item;
    uint64_t offset = extent->offset;
    int order = ckpt__subfile_order(&extent->file, &piece->file);
    if (order != 0) return order;
    return offset < piece->from ? -1 : offset - piece->from >= piece->length;
}

static ckpt_status place_extent(relocator *r, ckpt_extent *extent) {
    if (stays(r, extent)) return CKPT_OK;
    ckpt_move *piece = bsearch(extent, r->pieces.data, CKPT_COUNT(ckpt_move, r->pieces),
                               sizeof *piece, offset_against_piece);
    if (!piece) return CKPT_FAIL(CKPT_ECORRUPT, "its record changed between two reads");
    if (piece->to == 0) {
        piece->to = ckpt__space_allocate(&r->space, piece->length, r->space.zone_end);
        ckpt__buffer_add(&r->out->moves, piece, sizeof *piece);
    }
    extent->offset = piece->to + (extent->offset - piece->from);
    extent->file = (ckpt_subfile){0};
    if (extent->offset % CKPT_SECTOR_BYTES != 0)
        return CKPT_FAIL(CKPT_ECORRUPT, "its extents overlap others in a subfile");
    return ckpt__buffer_status(&r->out->moves);
}

/* Parity outlasts a burst only while its step's extents keep their order in the file (PAR-5). So
 * all pieces up to the step's last are placed in their old order. */
static ckpt_status place_in_order(relocator *r, const ckpt_buffer *extents) {
    uint64_t last = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *extents); i++)
        if (!ckpt__in_subfile(&CKPT_ITEMS(ckpt_extent, *extents)[i]))
            last = ckpt__max(last, CKPT_ITEMS(ckpt_extent, *extents)[i].offset);
    for (; r->in_order < CKPT_COUNT(ckpt_move, r->pieces); r->in_order++) {
        const ckpt_move *piece = &CKPT_ITEMS(ckpt_move, r->pieces)[r->in_order];
        if (piece->file.serial > 0 || piece->from > last) break;
        CKPT_TRY(place_extent(r, &(ckpt_extent){.offset = piece->from}));
    }
    return CKPT_OK;
}

static ckpt_status place_step(relocator *r, ckpt_step_record *record) {
    if (ckpt__has_parity(&record->parity)) CKPT_TRY(place_in_order(r, &record->extents));
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, record->extents); i++)
        CKPT_TRY(place_extent(r, &CKPT_ITEMS(ckpt_extent, record->extents)[i]));
    ckpt_pointer place;
    CKPT_TRY(ckpt__volume_write_step(r->to, &r->space, record, &place));
    ckpt_row row = ckpt__row_of(record, &place);
    return ckpt__rows_add(&r->out->rows, &row);
}

ckpt_status ckpt__relocate(ckpt_volume *from, const ckpt_rows *rows, ckpt_folding folding,
                           ckpt_volume *to, ckpt_relocation *out) {
    uint64_t start = to->header.zone_end;
    relocator r = {.from = from,
                   .to = to,
                   .folding = folding,
                   .space = {.mark = start, .zone_end = start},
                   .out = out};
    ckpt_status status = ckpt__file_size(&from->file, &r.from_length);
    if (status == CKPT_OK) status = visit_records(&r, rows, add_pieces);
    merge_overlaps(&r.pieces);
    if (status == CKPT_OK) status = visit_records(&r, rows, place_step);
    ckpt__buffer_add(&out->taken, &(ckpt_range){start, r.space.mark - start}, sizeof(ckpt_range));
    ckpt__buffer_free(&r.pieces);
    ckpt__subfile_sizes_free(&r.subfiles);
    ckpt__space_free(&r.space);
    return status == CKPT_OK ? ckpt__buffer_status(&out->taken) : status;
}

void ckpt__relocation_free(ckpt_relocation *relocation) {
    ckpt__buffer_free(&relocation->moves);
    ckpt__buffer_free(&relocation->taken);
    ckpt__rows_free(&relocation->rows);
}
