/* The line has three parts: the bands that the encoder has begun, a group for every K subfiles, and
 * one group for the rest of the container's extents. */
#include "protect.h"

#include "src/store/parity.h"
#include "src/volume/lease.h"

/* What the record can grow by: when the parity gets its place, and for each extent when it
 * moves. */
enum { RECORD_SLACK = 192, EXTENT_SLACK = 8 };

/* The extents of one subfile. */
typedef struct {
    const ckpt_extent *first, *end;
    uint64_t length; /* on the line */
} subfile;

static int by_place(const void *a, const void *b) {
    const ckpt_extent *x = a, *y = b;
    int order = ckpt__subfile_order(&x->file, &y->file);
    return order != 0 ? order : ckpt__order(x->offset, y->offset);
}

static int longest_first(const void *a, const void *b) {
    const subfile *x = a, *y = b;
    int order = ckpt__order(y->length, x->length);
    return order != 0 ? order : ckpt__subfile_order(&x->first->file, &y->first->file);
}

/* Lays extents on the line from `position` on. */
static void add_runs(ckpt_parity *p, uint64_t position, const ckpt_extent *first,
                     const ckpt_extent *end) {
    for (const ckpt_extent *extent = first; extent < end; extent++) {
        ckpt_run run = {position, extent->address, extent->length};
        ckpt__buffer_add(&p->runs, &run, sizeof run);
        position += ckpt__padded(extent->length);
    }
}

static uint64_t length_of(const ckpt_extent *first, const ckpt_extent *end) {
    uint64_t length = 0;
    for (const ckpt_extent *extent = first; extent < end; extent++)
        length += ckpt__padded(extent->length);
    return length;
}

static uint64_t end_of_line(const ckpt_parity *p) {
    return (uint64_t)p->code.data * ckpt__parity_columns(p);
}

/* Each subfile is a cell. Files of like length go together, since the longest sets the cost. */
static ckpt_status add_subfiles(ckpt_parity *p, const ckpt_extent *first, const ckpt_extent *end) {
    ckpt_buffer files = {0};
    for (const ckpt_extent *next = first; first < end; first = next) {
        while (next < end && ckpt__subfile_order(&next->file, &first->file) == 0)
            next++;
        ckpt__buffer_add(&files, &(subfile){first, next, length_of(first, next)}, sizeof(subfile));
    }
    ckpt__buffer_sort(&files, sizeof(subfile), longest_first);
    uint64_t position = 0, cell = 0;
    for (size_t i = 0; i < CKPT_COUNT(subfile, files); i++, position += cell) {
        const subfile *file = &CKPT_ITEMS(subfile, files)[i];
        if (i % (size_t)p->code.data == 0) {
            position = end_of_line(p);
            cell = file->length;
            ckpt__parity_add_band(p, cell, 1);
        }
        add_runs(p, position, file->first, file->end);
    }
    ckpt_status status = ckpt__buffer_status(&files);
    ckpt__buffer_free(&files);
    return status;
}

/* Appends the parts of an extent that are in none of the runs, which ascend by address. */
static void add_uncovered(ckpt_buffer *parts, ckpt_extent extent, const ckpt_buffer *runs) {
    uint64_t end = extent.address + extent.length;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_run, *runs) && extent.address < end; i++) {
        ckpt_run run = CKPT_ITEMS(ckpt_run, *runs)[i];
        if (run.address >= end || run.address + run.length <= extent.address) continue;
        if (run.address > extent.address) {
            extent.length = run.address - extent.address;
            ckpt__buffer_add(parts, &extent, sizeof extent);
        }
        extent.offset += run.address + run.length - extent.address;
        extent.address = run.address + run.length;
    }
    extent.length = end - extent.address;
    if (extent.address < end) ckpt__buffer_add(parts, &extent, sizeof extent);
}

/* Lays out the last group, whose parity lies at `offset`, as a ring in the order of the file: the
 * extents after the parity, the zeros that fill the group, and the extents before the parity. Any
 * M cells' worth of the file then holds at most M members of a column (PAR-5). */
static void add_ring(ckpt_parity *p, uint64_t start, uint64_t offset, const ckpt_extent *first,
                     const ckpt_extent *end) {
    const ckpt_extent *after = first;
    while (after < end && after->offset < offset)
        after++;
    add_runs(p, start, after, end);
    add_runs(p, end_of_line(p) - length_of(first, after), first, after);
}

static ckpt_status room_for_twin(const ckpt_step_record *record, size_t more_extents,
                                 uint64_t *room) {
    ckpt_buffer bytes = {0};
    ckpt__step_encode(&bytes, record);
    *room = ckpt__padded(bytes.size + RECORD_SLACK * (1 + more_extents) +
                         EXTENT_SLACK * CKPT_COUNT(ckpt_extent, record->extents));
    ckpt_status status = ckpt__buffer_status(&bytes);
    ckpt__buffer_free(&bytes);
    return status;
}

static void add_extent(ckpt_step_record *record, uint64_t *address, ckpt_range place) {
    ckpt_extent extent = {*address, place.offset, place.length, .used = place.length};
    if (place.length > 0) ckpt__buffer_add(&record->extents, &extent, sizeof extent);
    *address += place.length;
}

/* `parts` is what the encoder's bands leave of the extents, the container's first. */
static ckpt_status lay_out(ckpt_stream *s, ckpt_step_record *record, const ckpt_buffer *parts) {
    ckpt_parity *p = &record->parity;
    const ckpt_encoder *encoder = &s->encoder;
    const ckpt_extent *first = CKPT_ITEMS(ckpt_extent, *parts), *end = first, *inside = first;
    if (first) end += CKPT_COUNT(ckpt_extent, *parts);
    while (inside < end && !ckpt__in_subfile(inside))
        inside++;
    CKPT_TRY(add_subfiles(p, inside, end));

    /* A burst that the encoder's cells outlast must not be too much for the rest. */
    uint64_t k = (uint64_t)p->code.data, start = end_of_line(p);
    uint64_t cell = ckpt__round_up(length_of(first, inside), k * CKPT_SECTOR_BYTES) / k;
    if (encoder->places.size > 0) cell = ckpt__max(cell, encoder->cell);
    if (cell > 0) ckpt__parity_add_band(p, cell, 1);
    size_t before_ring = p->runs.size, places = CKPT_COUNT(ckpt_range, encoder->places);
    add_ring(p, start, 0, first, inside);
    uint64_t room = 0;
    CKPT_TRY(room_for_twin(record, places, &room));

    /* The parity lies between the twin and the record, so that no such burst takes both. */
    uint64_t columns = ckpt__parity_columns(p) - ckpt__parity_columns(&encoder->parity);
    uint64_t length = (uint64_t)p->code.parity * columns, address = s->end;
    uint64_t offset = ckpt__space_allocate(&s->space, room + length, s->space.zone_end);
    CKPT_TRY(ckpt__buffer_status(&s->space.holes));
    p->runs.size = before_ring;
    add_ring(p, start, offset, first, inside);
    p->twin = address;
    add_extent(record, &address, (ckpt_range){offset, room});
    p->address = address;
    for (size_t i = 0; i < places; i++)
        add_extent(record, &address, CKPT_ITEMS(ckpt_range, encoder->places)[i]);
    add_extent(record, &address, (ckpt_range){offset + room, length});
    ckpt__file_advise(&s->volume->file, CKPT_WILL_WRITE, offset, room + length);
    if (p->bands.failed || p->runs.failed || record->extents.failed) return CKPT_NO_MEMORY();
    /* A job that takes over after this check finds the file long enough to cover us (WRT-11). */
    return ckpt__lease_check(s->volume);
}

ckpt_status ckpt__parity_reserve(ckpt_stream *s, ckpt_step_record *record) {
    ckpt_parity *p = &record->parity;
    const ckpt_parity *begun = &s->encoder.parity;
    if (!ckpt__has_parity(begun)) return CKPT_OK;
    p->code = begun->code;
    ckpt__buffer_add(&p->bands, begun->bands.data, begun->bands.size);
    ckpt__buffer_add(&p->runs, begun->runs.data, begun->runs.size);
    ckpt_buffer parts = {0};
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, record->extents); i++)
        add_uncovered(&parts, CKPT_ITEMS(ckpt_extent, record->extents)[i], &begun->runs);
    ckpt__buffer_sort(&parts, sizeof(ckpt_extent), by_place);
    ckpt_status status =
        parts.failed || p->bands.failed ? CKPT_NO_MEMORY() : lay_out(s, record, &parts);
    ckpt__buffer_free(&parts);
    return status;
}

ckpt_agreed ckpt__parity_announce(ckpt_group *g, ckpt_status status, ckpt_step_record *record) {
    ckpt_buffer bytes = {0};
    if (g->rank == 0 && status == CKPT_OK) ckpt__parity_encode(&bytes, &record->parity);
    ckpt_agreed all =
        ckpt__share_buffer(g, status == CKPT_OK ? ckpt__buffer_status(&bytes) : status, &bytes);
    if (all.status == CKPT_OK && g->rank != 0)
        status = ckpt__parity_decode(ckpt__slice_of(&bytes), &record->parity);
    if (all.status == CKPT_OK) all = ckpt__share_buffer(g, status, &record->extents);
    ckpt__buffer_free(&bytes);
    return all;
}

ckpt_agreed ckpt__parity_finish(ckpt_stream *s, ckpt_status status,
                                const ckpt_step_record *record) {
    ckpt_group *g = s->group;
    ckpt_file *file = &s->volume->file;
    ckpt_encoder *encoder = &s->encoder;
    const ckpt_parity *p = &record->parity;
    CKPT_TRY_ALL(ckpt__agree(g, status == CKPT_OK ? ckpt__file_show(file) : status));
    ckpt__file_revalidate(file, 0);
    ckpt__encoder_leave(encoder);
    ckpt_range share =
        ckpt__parity_share(p, ckpt__parity_columns(&encoder->parity), g->rank, g->size);
    ckpt__buffer_add(&encoder->left, &share, sizeof share);
    ckpt_store store = {file, .extents = &record->extents};
    status = ckpt__buffer_status(&encoder->left);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, encoder->left) && status == CKPT_OK; i++)
        status = ckpt__parity_fill(&store, p, CKPT_ITEMS(ckpt_range, encoder->left)[i]);
    ckpt__store_close(&store);
    return ckpt__agree(g, status);
}
