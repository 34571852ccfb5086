#include "export_varying.h"

#include "export_data.h"
#include "tiling.h"

enum { RUN_BYTES = TILE_BYTES / 4 };

typedef struct {
    exporter *e;
    export_set *set;
    hid_t dataset;
    ckpt_box run;
    uint64_t first; /* the element that `run` starts at */
    ckpt_buffer offsets;
    ckpt_arena values; /* what the run's records point to */
} filler;

static ckpt_status read_into(const filler *f, const char *name, ckpt_type type, const ckpt_box *box,
                             ckpt_buffer *into) {
    size_t size = cli_box_bytes(box, ckpt_type_size(type));
    if (!ckpt__buffer_reserve(into, size)) return CKPT_NO_MEMORY();
    return ckpt_read_array(f->e->reader, name, type, box, into->data);
}

/* Reads the offsets of the run's rows, and gives the box of their values. */
static ckpt_status find_rows(filler *f, size_t index, ckpt_box *values) {
    const record_field *field = record_at(f->set->element, index);
    uint64_t rows = cli_box_bytes(&f->run, field->values);
    const char *name = f->set->columns[index].offsets;
    ckpt_box box = {1, .start = {f->first * field->values}, .count = {rows + 1}};
    CKPT_TRY(read_into(f, name, CKPT_I64, &box, &f->offsets));
    const uint64_t *offsets = CKPT_ITEMS(uint64_t, f->offsets);
    for (uint64_t i = 0; i < rows; i++)
        if (offsets[i] > offsets[i + 1])
            return CKPT_FAIL(CKPT_ECORRUPT, "%s does not ascend", name);
    *values = (ckpt_box){1, .start = {offsets[0]}, .count = {offsets[rows] - offsets[0]}};
    return CKPT_OK;
}

static ckpt_status load_varying(filler *f, size_t index) {
    exporter *e = f->e;
    const record_field *field = record_at(f->set->element, index);
    const set_column *column = &f->set->columns[index];
    ckpt_box box = f->run;
    if (column->offsets) {
        CKPT_TRY(find_rows(f, index, &box));
    } else {
        box = record_field_box(box, field);
        box.start[box.ndims] = 0;
        box.count[box.ndims++] = column->width;
    }
    CKPT_TRY(read_into(f, column->name, field->type, &box, &e->column));
    cli_progress_advance(&e->progress, cli_box_bytes(&box, ckpt_type_size(field->type)));
    ckpt_cursor in = ckpt__cursor((ckpt_slice){e->column.data, e->column.capacity});
    const uint64_t *offsets = CKPT_ITEMS(uint64_t, f->offsets);
    for (uint64_t i = 0; i < cli_box_bytes(&f->run, field->values); i++) {
        ckpt_slice bytes = ckpt__take_bytes(&in, column->offsets ? (offsets[i + 1] - offsets[i]) *
                                                                       ckpt_type_size(field->type)
                                                                 : column->width);
        if (!column->offsets) bytes.size = strnlen((const char *)bytes.data, bytes.size);
        CKPT_TRY(value_decode(&e->refs, field, bytes, &f->values,
                              e->records.data + record_locate(f->set->element, field, i)));
    }
    return CKPT_OK;
}

/* What the run's values take in memory. */
static ckpt_status weigh_run(filler *f, uint64_t *bytes) {
    const record *element = f->set->element;
    *bytes = cli_box_bytes(&f->run, element->widest);
    for (size_t i = 0; i < record_count(element); i++) {
        const record_field *field = record_at(element, i);
        ckpt_box values = {
            1, .count = {cli_box_bytes(&f->run, field->values * f->set->columns[i].width)}};
        if (f->set->columns[i].offsets) CKPT_TRY(find_rows(f, i, &values));
        *bytes += cli_box_bytes(&values, ckpt_type_size(field->type));
    }
    return CKPT_OK;
}

static ckpt_status write_run(filler *f) {
    const record *element = f->set->element;
    size_t size = cli_box_bytes(&f->run, element->size);
    if (!ckpt__buffer_reserve(&f->e->records, size)) return CKPT_NO_MEMORY();
    memset(f->e->records.data, 0, size);
    ckpt__arena_free(&f->values);
    for (size_t i = 0; i < record_count(element); i++)
        CKPT_TRY(field_varies(record_at(element, i)) ? load_varying(f, i)
                                                     : export_load_field(f->e, f->set, i, &f->run));
    return h5_write_part(f->dataset, element->type, &f->run, &f->run, f->e->records.data);
}

static ckpt_status write_runs(filler *f) {
    const ckpt_box *whole = &f->set->whole;
    storage_plan plan;
    CKPT_TRY(export_plan_storage(f->e, f->set, &plan));
    uint64_t longest = RUN_BYTES / f->set->element->widest + 1, bytes = 0;
    if (plan.chunked)
        longest = ckpt__min(longest, CHUNKS_PER_TRANSFER * plan.chunk[whole->ndims - 1]);
    for (uint64_t most = longest; f->first < cli_box_elements(whole);) {
        f->run = tiling_run(whole, f->first, most);
        uint64_t count = cli_box_elements(&f->run);
        CKPT_TRY(weigh_run(f, &bytes));
        bool too_heavy = bytes > 2 * RUN_BYTES && count > 1;
        most = too_heavy ? count / 2 : ckpt__min(2 * most, longest);
        if (too_heavy) continue;
        CKPT_TRY(write_run(f));
        f->first += count;
    }
    return CKPT_OK;
}

ckpt_status export_fill_varying(exporter *e, export_set *set) {
    char place[EXPORT_NAME_BYTES];
    CKPT_TRY(export_place(e, set->name, place));
    H5_SCOPED access = h5_new_chunk_cache(TILE_BYTES);
    filler f = {e, set, .dataset = H5Dopen2(e->group, place, access)};
    H5_TRY_WRITE(f.dataset);
    ckpt_status status = h5_close_written(&f.dataset, write_runs(&f));
    ckpt__buffer_free(&f.offsets);
    ckpt__arena_free(&f.values);
    return status;
}
