#include "import_entries.h"

#include "import_attrs.h"
#include "layout.h"
#include "src/base/directory.h"
#include "tools/common/parallel.h"

#include <stdio.h>

/* Bounds the memory that waits for a flush. */
enum { PUTS_PER_FLUSH = 8192 };

/* One field of a box of a dataset. */
typedef struct {
    importer *im;
    const char *path;
    ckpt_box box;
    size_t field;
} part;

static ckpt_status read_part(void *context, uint64_t offset, size_t size, void *data) {
    const part *p = context;
    importer *im = p->im;
    cli_progress_advance(&im->progress, size * (uint64_t)im->call->ranks);
    ckpt_status status = dataset_read(&im->reader, p->path, &p->box, p->field, offset, size, data);
    return ckpt__context(status, "%s", p->path);
}

static ckpt_status make_source(importer *im, const char *path, const ckpt_box *box, size_t field,
                               ckpt_source *source) {
    part *p = ckpt__arena_alloc(&im->parts, sizeof *p);
    const char *kept_path = ckpt__arena_text(&im->parts, path);
    if (!p || !kept_path) return CKPT_NO_MEMORY();
    *p = (part){im, kept_path, *box, field};
    *source = (ckpt_source){read_part, p};
    return CKPT_OK;
}

/* Collective, now and then. A rank that has failed meets the others here with its own agreement. */
static ckpt_status flush_if_due(importer *im) {
    if (im->unflushed < PUTS_PER_FLUSH) return CKPT_OK;
    im->unflushed = 0;
    ckpt_status status = cli_agree(CKPT_OK);
    if (status == CKPT_OK) status = ckpt_flush(im->writer);
    im->failure_agreed = status != CKPT_OK;
    if (status == CKPT_OK) ckpt__arena_free(&im->parts);
    return status;
}

typedef struct {
    importer *im;
    const char *path;
    dataset set;
    const char **names; /* of each field's entry; NULL for one that is left out */
    unsigned flags;
    uint64_t turn; /* shifts writers among the ranks, so that few writers still occupy them all */
} import_job;

/* Whether this rank puts what `writer` wrote; if so, it now acts as that writer. */
static bool take_turn(import_job *job, int writer) {
    const cli_call *call = job->im->call;
    job->im->unflushed++;
    if ((job->turn + (uint64_t)writer) % (uint64_t)call->ranks != (uint64_t)call->rank)
        return false;
    ckpt__act_as(job->im->writer, writer);
    return true;
}

static ckpt_box with_member_dims(ckpt_box box, const record_field *field) {
    for (int d = 0; d < field->ndims; d++, box.ndims++)
        box.shape[box.ndims] = box.count[box.ndims] = field->shape[d];
    return box;
}

/* A NULL box only creates the entries. */
static ckpt_status put_block(import_job *job, int writer, const ckpt_box *box) {
    importer *im = job->im;
    const record *element = &job->set.element;
    for (size_t i = 0; i < CKPT_COUNT(record_field, element->fields); i++) {
        if (!job->names[i] || !take_turn(job, writer)) continue;
        const record_field *field = CKPT_ITEMS(record_field, element->fields) + i;
        ckpt_box block = with_member_dims(box ? *box : job->set.whole, field);
        if (!box) {
            memset(block.count, 0, sizeof block.count);
            CKPT_TRY(
                ckpt_put_array(im->writer, job->names[i], field->type, &block, NULL, job->flags));
            continue;
        }
        ckpt_source source;
        CKPT_TRY(make_source(im, job->path, box, i, &source));
        CKPT_TRY(ckpt__put_block_source(im->writer, job->names[i], field->type, &block, source,
                                        job->flags));
    }
    return flush_if_due(im);
}

/* Blocks follow the dataset's chunks, so that each of those is decoded once. */
static tiling natural_blocks(const dataset *d) {
    return tiling_make(&d->whole, d->chunk, d->widest);
}

static ckpt_status put_natural_blocks(import_job *job) {
    tiling blocks = natural_blocks(&job->set);
    job->flags = 0;
    if (blocks.count == 0) return put_block(job, 0, NULL);
    for (uint64_t i = 0; i < blocks.count; i++) {
        ckpt_box box = tiling_tile(&blocks, i);
        CKPT_TRY(put_block(job, (int)(i % (uint64_t)job->im->writers), &box));
    }
    return CKPT_OK;
}

/* ---- What to-hdf5 recorded ---- */

typedef struct {
    uint64_t rows;
    uint64_t cells[LAYOUT_INLINE_BYTES / sizeof(uint64_t)];
} block_page;

static ckpt_status misfit(void) {
    return CKPT_FAIL(CKPT_EMISMATCH, "the record of its writers no longer fits it");
}

/* Past the last page there are no rows. */
static ckpt_status read_page(const dataset *d, uint64_t number, block_page *page) {
    char key[LAYOUT_NAME_BYTES];
    (void)snprintf(key, sizeof key, LAYOUT_BLOCKS, number);
    page->rows = 0;
    htri_t exists = H5Aexists(d->id, key);
    H5_TRY_READ(exists);
    if (!exists) return CKPT_OK;
    H5_SCOPED attr = H5Aopen(d->id, key, H5P_DEFAULT);
    H5_TRY_READ(attr);
    H5_SCOPED space = H5Aget_space(attr);
    hsize_t shape[H5S_MAX_RANK];
    if (H5Sget_simple_extent_dims(space, shape, NULL) != 2 ||
        shape[1] != 1 + 2 * (hsize_t)d->whole.ndims ||
        shape[0] > sizeof page->cells / sizeof(uint64_t) / shape[1])
        return misfit();
    H5_TRY_READ(H5Aread(attr, H5T_NATIVE_UINT64, page->cells));
    page->rows = shape[0];
    return CKPT_OK;
}

static ckpt_status decode_row(const import_job *job, const uint64_t *row, ckpt_box *box) {
    *box = job->set.whole;
    for (int d = 0; d < box->ndims; d++) {
        box->start[d] = row[1 + d];
        box->count[d] = row[1 + box->ndims + d];
        if (box->count[d] > box->shape[d] || box->start[d] > box->shape[d] - box->count[d])
            return misfit();
    }
    return row[0] < (uint64_t)job->im->writers ? CKPT_OK : misfit();
}

/* Counts the elements of the recorded blocks and, with `put`, puts the blocks. */
static ckpt_status each_recorded_block(import_job *job, bool put, uint64_t *elements) {
    block_page page;
    *elements = 0;
    for (uint64_t number = 0;; number++) {
        CKPT_TRY(read_page(&job->set, number, &page));
        if (page.rows == 0) return CKPT_OK;
        for (uint64_t i = 0; i < page.rows; i++) {
            const uint64_t *row = page.cells + i * (1 + 2 * (uint64_t)job->set.whole.ndims);
            ckpt_box box;
            CKPT_TRY(decode_row(job, row, &box));
            *elements += tiling_bytes(&box, 1);
            if (put) CKPT_TRY(put_block(job, (int)row[0], &box));
        }
    }
}

static ckpt_status read_flag(import_job *job, const char *key, unsigned flag) {
    int64_t value = 0;
    ckpt_status status = import_number(job->set.id, key, &value);
    if (value) job->flags |= flag;
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

static ckpt_status put_recorded_blocks(import_job *job) {
    uint64_t elements = 0;
    CKPT_TRY(read_flag(job, LAYOUT_UNTILED, CKPT_UNTILED));
    CKPT_TRY(each_recorded_block(job, false, &elements));
    bool untiled = job->flags & CKPT_UNTILED;
    if (elements == 0) return untiled ? put_block(job, 0, NULL) : put_natural_blocks(job);
    if (!untiled && elements != tiling_bytes(&job->set.whole, 1)) return misfit();
    return each_recorded_block(job, true, &elements);
}

static ckpt_status put_file(import_job *job, int64_t writer) {
    const dataset *d = &job->set;
    if (d->whole.ndims != 1 || d->element.size != 1 || !job->names[0] || writer < 0 ||
        writer >= job->im->writers)
        return misfit();
    CKPT_TRY(read_flag(job, LAYOUT_SHARED, CKPT_SHARED));
    /* Files often come in their writers' order, which would cancel the turn out. */
    job->turn += (uint64_t)(job->im->call->ranks - 1) * (uint64_t)writer;
    if (take_turn(job, (int)writer)) {
        ckpt_source source;
        CKPT_TRY(make_source(job->im, job->path, &d->whole, 0, &source));
        CKPT_TRY(ckpt__put_file_source(job->im->writer, job->names[0], source, d->whole.shape[0],
                                       job->flags));
    }
    return flush_if_due(job->im);
}

/* A dataset that was resized or added since the export becomes a plain array. */
static ckpt_status put_as_recorded(import_job *job) {
    int64_t writer = 0;
    ckpt_status status = import_number(job->set.id, LAYOUT_WRITER, &writer);
    if (status == CKPT_OK)
        status = put_file(job, writer);
    else if (status == CKPT_ENOENT)
        status = put_recorded_blocks(job);
    if (status != CKPT_EMISMATCH || job->im->failure_agreed) return status;
    import_note(job->im, "%s: %s, and is left out; the values are kept", job->path,
                ckpt_last_error());
    return put_natural_blocks(job);
}

/* ---- Any dataset ---- */

static ckpt_status restore_name(import_job *job, const char **name) {
    if (!job->im->exported) return CKPT_OK;
    ckpt_buffer original = {0};
    ckpt__buffer_add(&original, *name, (size_t)(ckpt__path_base(*name) - *name));
    ckpt_status status = import_text(job->set.id, LAYOUT_NAME, &original);
    if (status == CKPT_OK)
        *name = ckpt__arena_text(&job->set.element.names, (const char *)original.data);
    ckpt__buffer_free(&original);
    if (!*name) return CKPT_NO_MEMORY();
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

/* NULL if the field can be an entry of that name. */
static const char *obstacle(const dataset *d, const record_field *field, const char *name) {
    if (d->too_many_dims || d->whole.ndims + field->ndims > CKPT_MAX_DIMS)
        return "it has more than 8 dimensions";
    if (tiling_bytes(&d->whole, field->size) > INT64_MAX) return "its size passes 8 EiB";
    return ckpt__check_name(name) == CKPT_OK ? NULL : ckpt_last_error();
}

static ckpt_status name_fields(import_job *job, const char *name, bool *any) {
    record *element = &job->set.element;
    size_t count = CKPT_COUNT(record_field, element->fields);
    job->names = (const char **)ckpt__arena_alloc(&element->names, (count + 1) * sizeof(char *));
    if (!job->names) return CKPT_NO_MEMORY();
    for (size_t i = 0; i < count; i++) {
        const record_field *field = CKPT_ITEMS(record_field, element->fields) + i;
        const char *path = record_field_name(&element->names, job->path, field);
        const char *entry = record_field_name(&element->names, name, field);
        if (!path || !entry) return CKPT_NO_MEMORY();
        const char *why = field->type ? obstacle(&job->set, field, entry) : NULL;
        if (why)
            import_note(job->im, "%s: left out: %s", path, why);
        else if (field->loss)
            import_note(job->im, "%s: %s", path, field->loss);
        job->names[i] = field->type && !why ? entry : NULL;
        *any |= job->names[i] != NULL;
    }
    return CKPT_OK;
}

/* Asking for one byte of a tile loads all of it. */
static ckpt_status read_through(import_job *job) {
    size_t field = 0;
    while (!job->names[field])
        field++;
    tiling blocks = natural_blocks(&job->set);
    for (uint64_t i = 0; i < blocks.count; i++) {
        ckpt_box block = tiling_tile(&blocks, i);
        tiling tiles = tiling_make(&block, NULL, job->set.widest);
        for (uint64_t j = 0; j < tiles.count; j++) {
            ckpt_box tile = tiling_tile(&tiles, j);
            uint8_t byte = 0;
            CKPT_TRY(dataset_read(&job->im->reader, job->path, &tile, field, 0, 1, &byte));
        }
    }
    return CKPT_OK;
}

static ckpt_status check_values(import_job *job, bool *readable) {
    importer *im = job->im;
    ckpt_status status = im->wary ? read_through(job) : CKPT_OK;
    *readable = status == CKPT_OK;
    /* This is the one note that the first attempt did not make. */
    uint64_t notes = im->notes, noted = im->noted;
    im->noted = 0;
    status = import_tolerate(im, status, job->path);
    im->notes = notes;
    im->noted = noted;
    return status;
}

static ckpt_status convert(import_job *job, const char *name) {
    importer *im = job->im;
    bool carried = false;
    ckpt_status status = dataset_open(im->file, job->path, &job->set);
    if (status == CKPT_OK) status = dataset_check_storage(&job->set, im->input);
    if (status == CKPT_OK) status = restore_name(job, &name);
    if (status == CKPT_OK) status = name_fields(job, name, &carried);
    if (status != CKPT_OK || !carried) return import_tolerate(im, status, job->path);
    CKPT_TRY(import_attrs(im, job->set.id, job->path, name));
    if (im->exported) return put_as_recorded(job);
    CKPT_TRY(check_values(job, &carried));
    return carried ? put_natural_blocks(job) : CKPT_OK;
}

ckpt_status import_dataset(importer *im, const char *path, const char *name) {
    import_job job = {.im = im, .path = path, .turn = im->dealt++};
    ckpt_status status = convert(&job, name);
    dataset_close(&job.set);
    return status;
}
