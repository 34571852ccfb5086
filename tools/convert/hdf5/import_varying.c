#include "import_varying.h"

#include "util/paths.h"

#include <stdlib.h>

/* Padding may take this many times the strings' own bytes, and this many more. */
enum { PADDING_RATIO = 16, PADDING_BYTES = 64 << 20, RUN_BYTES = TILE_BYTES / 4 };

/* Takes the records in `job->records`, and adds what they weigh in memory to `bytes`. */
typedef ckpt_status (*run_action)(varying_job *job, size_t field, const ckpt_box *run,
                                  uint64_t first, uint64_t *bytes);

static ckpt_status act_on_run(varying_job *job, run_action act, const ckpt_box *run, uint64_t first,
                              uint64_t *bytes) {
    const record *element = &job->set->element;
    size_t count = cli_box_elements(run);
    ckpt__buffer_clear(&job->records);
    ckpt__put_zeros(&job->records, count * element->size + 1);
    CKPT_TRY(ckpt__buffer_status(&job->records));
    if (count > 0) CKPT_TRY(h5_read_part(job->set->id, element->type, run, run, job->records.data));
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < record_count(element) && status == CKPT_OK; i++)
        if (job->names[i]) status = act(job, i, run, first, bytes);
    records_reclaim(element, job->records.data, count);
    return status;
}

/* Nothing tells a value's size before it is read, so each run's length follows from the last. An
 * empty dataset has one empty run. */
static ckpt_status each_run(varying_job *job, run_action act, uint64_t most, bool flushes) {
    const dataset *d = job->set;
    uint64_t total = cli_box_elements(&d->whole), first = 0, longest = RUN_BYTES;
    if (d->layout == H5D_CHUNKED) longest = CHUNKS_PER_TRANSFER * d->chunk[d->whole.ndims - 1];
    do {
        ckpt_box run =
            total > 0 ? tiling_run(&d->whole, first, ckpt__min(most, longest)) : d->whole;
        uint64_t count = cli_box_elements(&run), bytes = count * d->element.widest;
        CKPT_TRY(act_on_run(job, act, &run, first, &bytes));
        if (flushes) {
            job->im->unflushed += 2 * record_count(&d->element);
            job->im->copied += bytes;
            CKPT_TRY(import_flush_if_due(job->im));
        }
        first += count;
        most = ckpt__min(RUN_BYTES / (bytes / ckpt__max(count, 1) + 1) + 1, 2 * most);
    } while (first < total);
    return CKPT_OK;
}

static ckpt_status encode_value(varying_job *job, const record_field *field, uint64_t index) {
    const uint8_t *value = job->records.data + record_locate(&job->set->element, field, index);
    return value_encode(&job->im->refs, field, value, &job->bytes);
}

static ckpt_status measure_run(varying_job *job, size_t index, const ckpt_box *run, uint64_t first,
                               uint64_t *bytes) {
    (void)first;
    const record_field *field = record_at(&job->set->element, index);
    varying_field *sizes = &job->fields[index];
    for (uint64_t i = 0; field_varies(field) && i < cli_box_bytes(run, field->values); i++) {
        ckpt__buffer_clear(&job->bytes);
        CKPT_TRY(encode_value(job, field, i));
        sizes->longest = ckpt__max(sizes->longest, job->bytes.size);
        sizes->total += job->bytes.size;
        *bytes += job->bytes.size;
    }
    return CKPT_OK;
}

ckpt_status varying_measure(varying_job *job) {
    const dataset *d = job->set;
    job->fields = calloc(record_count(&d->element), sizeof *job->fields);
    if (!job->fields) return CKPT_NO_MEMORY();
    CKPT_TRY(each_run(job, measure_run, 1, false));
    for (size_t i = 0; i < record_count(&d->element); i++) {
        const record_field *field = record_at(&d->element, i);
        varying_field *sizes = &job->fields[i];
        sizes->longest = ckpt__max(sizes->longest, 1);
        sizes->is_ragged = field->type != CKPT_TEXT || field->kind == FIELD_SEQUENCE ||
                           d->whole.ndims + field->ndims == CKPT_MAX_DIMS ||
                           cli_box_bytes(&d->whole, field->values * sizes->longest) >
                               PADDING_RATIO * sizes->total + PADDING_BYTES;
    }
    return CKPT_OK;
}

/* Every rank reads and encodes, so that all know when a flush is due. Rank 0 alone puts. */
static ckpt_status put(varying_job *job, const char *name, ckpt_type type, const ckpt_box *box,
                       const ckpt_buffer *values) {
    if (!name || values->failed) return CKPT_NO_MEMORY();
    if (job->im->call->rank != 0) return CKPT_OK;
    ckpt_act_as(job->im->writer, 0);
    return ckpt_put_array(job->im->writer, name, type, box, values->data, CKPT_COPY);
}

static ckpt_status put_ragged(varying_job *job, size_t index, const ckpt_box *run, uint64_t first) {
    record *element = &job->set->element;
    const record_field *field = record_at(element, index);
    varying_field *sizes = &job->fields[index];
    uint64_t each = ckpt_type_size(field->type), start = sizes->done / each;
    uint64_t rows = cli_box_bytes(run, field->values);
    ckpt__buffer_clear(&job->offsets);
    if (first == 0) ckpt__put_le(&job->offsets, 0, sizeof(int64_t));
    for (uint64_t i = 0; i < rows; i++) {
        CKPT_TRY(encode_value(job, field, i));
        ckpt__put_le(&job->offsets, start + job->bytes.size / each, sizeof(int64_t));
    }
    sizes->done += job->bytes.size;
    ckpt_box values = {1, {sizes->total / each}, {start}, .count = {job->bytes.size / each}};
    ckpt_box offsets = {1,
                        {cli_box_bytes(&job->set->whole, field->values) + 1},
                        {first > 0 ? first * field->values + 1 : 0},
                        .count = {rows + (first == 0)}};
    CKPT_TRY(put(job, ckpt__path_join(&job->im->parts, job->names[index], LAYOUT_ROW_OFFSETS),
                 CKPT_I64, &offsets, &job->offsets));
    return put(job, ckpt__path_join(&job->im->parts, job->names[index], LAYOUT_ROW_VALUES),
               field->type, &values, &job->bytes);
}

static ckpt_status put_dense(varying_job *job, size_t index, const ckpt_box *run) {
    record *element = &job->set->element;
    const record_field *field = record_at(element, index);
    ckpt_box box = record_field_box(*run, field);
    if (field_varies(field)) {
        uint64_t width = job->fields[index].longest;
        box.shape[box.ndims] = box.count[box.ndims] = width;
        box.ndims++;
        for (uint64_t i = 0; i < cli_box_bytes(run, field->values); i++) {
            CKPT_TRY(encode_value(job, field, i));
            if (job->bytes.size > (i + 1) * width)
                return CKPT_FAIL(CKPT_EIO, "it changed while it was being read");
            ckpt__put_zeros(&job->bytes, (i + 1) * width - job->bytes.size);
        }
    } else {
        ckpt__put_zeros(&job->bytes, cli_box_bytes(run, field->size));
        CKPT_TRY(ckpt__buffer_status(&job->bytes));
        CKPT_TRY(
            record_gather(element, field, job->records.data, 0, job->bytes.size, job->bytes.data));
    }
    return put(job, job->names[index], field->type, &box, &job->bytes);
}

static ckpt_status put_run(varying_job *job, size_t index, const ckpt_box *run, uint64_t first,
                           uint64_t *bytes) {
    ckpt__buffer_clear(&job->bytes);
    bool is_ragged =
        field_varies(record_at(&job->set->element, index)) && job->fields[index].is_ragged;
    CKPT_TRY(is_ragged ? put_ragged(job, index, run, first) : put_dense(job, index, run));
    *bytes += job->bytes.size;
    return CKPT_OK;
}

ckpt_status varying_put(varying_job *job) {
    const record *element = &job->set->element;
    uint64_t largest = element->widest;
    for (size_t i = 0; i < record_count(element); i++)
        largest += record_at(element, i)->values * job->fields[i].longest;
    return each_run(job, put_run, RUN_BYTES / largest + 1, true);
}

void varying_free(varying_job *job) {
    free(job->fields);
    ckpt__buffer_free(&job->records);
    ckpt__buffer_free(&job->bytes);
    ckpt__buffer_free(&job->offsets);
}
