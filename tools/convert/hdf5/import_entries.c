#include "import_entries.h"

#include "attribute.h"
#include "holes.h"
#include "import_objects.h"
#include "import_varying.h"
#include "scales.h"
#include "sources.h"
#include "util/name.h"
#include "util/paths.h"

#include <stdio.h>

enum {
    /* A larger dataset, of whose chunks at most one in SPARSE_RATIO is stored, keeps its holes. */
    ALWAYS_DENSE_BYTES = 1 << 30,
    SPARSE_RATIO = 16
};

/* One field of a box of a dataset. */
typedef struct {
    importer *im;
    const char *path;
    ckpt_box box;
    const ckpt_box *window; /* read along with it */
    size_t field;
} part;

static ckpt_status read_part(void *context, uint64_t offset, size_t size, void *data) {
    const part *p = context;
    importer *im = p->im;
    cli_progress_advance(&im->progress, size * (uint64_t)im->call->ranks);
    ckpt_status status =
        dataset_read(&im->reader, p->path, &p->box, p->window, p->field, offset, size, data);
    return ckpt__context(status, "%s", p->path);
}

typedef struct {
    importer *im;
    const char *path;
    dataset set;
    const char **names; /* of each field's entry; NULL for one that is left out */
    unsigned flags;
    uint64_t turn; /* shifts writers among the ranks, so that few writers still occupy them all */
    ckpt_box *window; /* in `parts`: encloses this rank's latest blocks */
    uint64_t wanted;  /* their bytes */
    hole_finder holes;
} import_job;

/* A thin block is many short rows of the file. So blocks that follow each other are read as one
 * window, while that fits in a tile and holds little else. */
static bool widen_window(import_job *job, const ckpt_box *box) {
    if (!job->window) return false;
    ckpt_box wider = *job->window;
    for (int d = 0; d < box->ndims; d++) {
        uint64_t end = ckpt__max(wider.start[d] + wider.count[d], box->start[d] + box->count[d]);
        wider.start[d] = ckpt__min(wider.start[d], box->start[d]);
        wider.count[d] = end - wider.start[d];
    }
    uint64_t bytes = cli_box_bytes(&wider, job->set.element.widest);
    uint64_t wanted = job->wanted + cli_box_bytes(box, job->set.element.widest);
    if (bytes > TILE_BYTES || bytes > wanted + wanted / 4) return false;
    *job->window = wider;
    job->wanted = wanted;
    return true;
}

static ckpt_status make_source(import_job *job, const ckpt_box *box, size_t field,
                               ckpt_source *source) {
    importer *im = job->im;
    if (!widen_window(job, box)) {
        job->window = ckpt__arena_copy(&im->parts, box, sizeof *box);
        job->wanted = cli_box_bytes(box, job->set.element.widest);
    }
    part *p = ckpt__arena_alloc(&im->parts, sizeof *p);
    const char *kept_path = ckpt__arena_text(&im->parts, job->path);
    if (!p || !kept_path || !job->window) return CKPT_NO_MEMORY();
    *p = (part){im, kept_path, *box, job->window, field};
    *source = (ckpt_source){read_part, p};
    return CKPT_OK;
}

/* Neighbouring writers go to one rank, as their blocks tend to be neighbours too. */
static uint64_t share_of(const importer *im, int writer) {
    return (uint64_t)writer * (uint64_t)im->call->ranks / (uint64_t)im->writers;
}

/* Whether this rank puts what `writer` wrote; if so, it now acts as that writer. */
static bool take_turn(import_job *job, int writer) {
    const cli_call *call = job->im->call;
    job->im->unflushed++;
    if ((job->turn + share_of(job->im, writer)) % (uint64_t)call->ranks != (uint64_t)call->rank)
        return false;
    ckpt_act_as(job->im->writer, writer);
    return true;
}

/* A NULL box only creates the entries. */
static ckpt_status put_block(import_job *job, int writer, const ckpt_box *box) {
    importer *im = job->im;
    const record *element = &job->set.element;
    for (size_t i = 0; i < record_count(element); i++) {
        if (!job->names[i] || !take_turn(job, writer)) continue;
        const record_field *field = record_at(element, i);
        ckpt_box block = record_field_box(box ? *box : job->set.whole, field);
        if (!box) {
            memset(block.count, 0, sizeof block.count);
            CKPT_TRY(
                ckpt_put_array(im->writer, job->names[i], field->type, &block, NULL, job->flags));
            continue;
        }
        ckpt_source source;
        CKPT_TRY(make_source(job, box, i, &source));
        CKPT_TRY(ckpt_put_block_source(im->writer, job->names[i], field->type, &block, source,
                                       job->flags));
    }
    if (import_flush_is_due(im)) job->window = NULL;
    return import_flush_if_due(im);
}

/* The blocks of a dataset that has no record of any. They follow its chunks, so that each of those
 * is decoded once. */
typedef struct {
    tiling tiles;
    bool sparse; /* only the tiles in `stored` are blocks */
    ckpt_buffer stored;
} natural_blocks;

static bool is_filled_with_zeros(const dataset *d) {
    ckpt_buffer fill = {0};
    bool zeros = dataset_fill(d, &fill) == CKPT_OK && fill.data[0] == 0 &&
                 memcmp(fill.data, fill.data + 1, fill.size - 1) == 0;
    ckpt__buffer_free(&fill);
    return zeros;
}

static ckpt_status find_natural_blocks(const dataset *d, natural_blocks *blocks) {
    *blocks = (natural_blocks){.tiles = tiling_make(&d->whole, d->chunk, d->element.widest)};
    if (cli_box_bytes(&d->whole, d->element.widest) <= ALWAYS_DENSE_BYTES ||
        !is_filled_with_zeros(d))
        return CKPT_OK;
    uint64_t stored = 0;
    CKPT_TRY(dataset_count_stored(d, &stored));
    if (stored > dataset_cells(d).count / SPARSE_RATIO) return CKPT_OK;
    *blocks = (natural_blocks){.tiles = dataset_cells(d), .sparse = true};
    return dataset_list_stored(d, &blocks->stored);
}

typedef ckpt_status (*block_action)(import_job *job, int writer, const ckpt_box *box);

/* Where there is no block, `act` is called once with none. */
static ckpt_status each_natural_block(import_job *job, block_action act) {
    natural_blocks blocks;
    ckpt_status status = find_natural_blocks(&job->set, &blocks);
    /* The reader can close a virtual dataset's sources only while no one else has it open. */
    if (job->set.layout == H5D_VIRTUAL) h5_release(&job->set.id);
    job->flags = blocks.sparse ? CKPT_UNTILED : 0;
    uint64_t count = blocks.sparse ? CKPT_COUNT(uint64_t, blocks.stored) : blocks.tiles.count;
    if (status == CKPT_OK && count == 0) status = act(job, 0, NULL);
    for (uint64_t i = 0; status == CKPT_OK && i < count; i++) {
        ckpt_box box =
            tiling_tile(&blocks.tiles, blocks.sparse ? CKPT_ITEMS(uint64_t, blocks.stored)[i] : i);
        status = act(job, (int)(i % (uint64_t)job->im->writers), &box);
    }
    ckpt__buffer_free(&blocks.stored);
    return status;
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
    H5_SCOPED attr = H5I_INVALID_HID;
    ckpt_status status = attribute_open(d->id, key, &attr);
    if (status != CKPT_OK) return status == CKPT_ENOENT ? CKPT_OK : status;
    H5_SCOPED space = H5Aget_space(attr);
    /* Version 1 of the layout has the same cells in two dimensions. */
    uint64_t cells = (uint64_t)H5Sget_simple_extent_npoints(space);
    uint64_t columns = 1 + 2 * (uint64_t)d->whole.ndims;
    if (cells % columns != 0 || cells > sizeof page->cells / sizeof(uint64_t)) return misfit();
    H5_TRY_READ(H5Aread(attr, H5T_NATIVE_UINT64, page->cells));
    page->rows = cells / columns;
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

/* Visits the recorded blocks, and counts their elements. `act` may be NULL. */
static ckpt_status each_recorded_block(import_job *job, block_action act, uint64_t *elements) {
    block_page page;
    *elements = 0;
    for (uint64_t number = 0;; number++) {
        CKPT_TRY(read_page(&job->set, number, &page));
        if (page.rows == 0) return CKPT_OK;
        for (uint64_t i = 0; i < page.rows; i++) {
            const uint64_t *row = page.cells + i * (1 + 2 * (uint64_t)job->set.whole.ndims);
            ckpt_box box;
            CKPT_TRY(decode_row(job, row, &box));
            *elements += cli_box_elements(&box);
            if (act) CKPT_TRY(act(job, (int)row[0], &box));
        }
    }
}

static ckpt_status read_flag(import_job *job, const char *key, unsigned flag) {
    int64_t value = 0;
    ckpt_status status = attribute_read_number(job->set.id, key, &value);
    if (value) job->flags |= flag;
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

static ckpt_status note_block(import_job *job, int writer, const ckpt_box *box) {
    (void)writer;
    return holes_add_block(&job->holes, &job->set, box);
}

static ckpt_status put_recorded_blocks(import_job *job) {
    uint64_t elements = 0;
    CKPT_TRY(read_flag(job, LAYOUT_UNTILED, CKPT_UNTILED));
    CKPT_TRY(read_flag(job, LAYOUT_SHARED, CKPT_SHARED));
    bool untiled = job->flags & CKPT_UNTILED, filled = false;
    if (untiled && record_count(&job->set.element) != 1) return misfit();
    CKPT_TRY(each_recorded_block(job, untiled ? note_block : NULL, &elements));
    if (untiled)
        CKPT_TRY(holes_are_filled(&job->holes, &job->set, &job->im->reader, job->path, &filled));
    holes_free(&job->holes);
    if (filled) return misfit();
    if (elements == 0)
        return untiled || cli_box_elements(&job->set.whole) == 0
                   ? put_block(job, 0, NULL)
                   : each_natural_block(job, put_block);
    if (!untiled && elements != cli_box_elements(&job->set.whole)) return misfit();
    return each_recorded_block(job, put_block, &elements);
}

static ckpt_status put_file(import_job *job, int64_t writer) {
    const dataset *d = &job->set;
    if (d->whole.ndims != 1 || d->element.size != 1 || !job->names[0] || writer < 0 ||
        writer >= job->im->writers)
        return misfit();
    CKPT_TRY(read_flag(job, LAYOUT_SHARED, CKPT_SHARED));
    /* Files often come in their writers' order, which would cancel out the rotation among ranks. */
    job->turn += (uint64_t)job->im->call->ranks - share_of(job->im, (int)writer);
    if (take_turn(job, (int)writer)) {
        ckpt_source source;
        CKPT_TRY(make_source(job, &d->whole, 0, &source));
        CKPT_TRY(ckpt_put_file_source(job->im->writer, job->names[0], source, d->whole.shape[0],
                                      job->flags));
    }
    return import_flush_if_due(job->im);
}

/* A dataset that was resized, added, or written in its holes since the export becomes a plain
 * array. */
static ckpt_status put_as_recorded(import_job *job) {
    int64_t writer = 0;
    ckpt_status status = attribute_read_number(job->set.id, LAYOUT_WRITER, &writer);
    if (status == CKPT_OK)
        status = put_file(job, writer);
    else if (status == CKPT_ENOENT)
        status = put_recorded_blocks(job);
    if (status != CKPT_EMISMATCH || job->im->failure_agreed) return status;
    import_note(job->im, "%s: %s, and is left out; the values are kept", job->path,
                ckpt_last_error());
    return each_natural_block(job, put_block);
}

/* ---- Any dataset ---- */

static ckpt_status restore_name(import_job *job, const char **name) {
    if (!job->im->exported) return CKPT_OK;
    ckpt_buffer restored = {0};
    ckpt__buffer_add(&restored, *name, (size_t)(ckpt__path_base(*name) - *name));
    ckpt_status status = attribute_read_text(job->set.id, LAYOUT_NAME, &restored);
    if (status == CKPT_OK)
        *name = ckpt__arena_text(&job->set.element.names, (const char *)restored.data);
    ckpt__buffer_free(&restored);
    if (!*name) return CKPT_NO_MEMORY();
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

/* Why the field cannot be an entry of that name; NULL if it can. */
static const char *obstacle(const dataset *d, const record_field *field, const char *name) {
    if (d->too_many_dims || d->whole.ndims + field->ndims > CKPT_MAX_DIMS)
        return "it has more than 8 dimensions";
    /* Only an untiled array can be larger. */
    bool fits = cli_box_bytes(&d->whole, field->size) <= CKPT_MAX_SIZE ||
                (d->layout == H5D_CHUNKED && h5_can_count(&d->whole) && !d->element.varies &&
                 (H5Aexists(d->id, LAYOUT_UNTILED) > 0 || is_filled_with_zeros(d)));
    if (!fits) return "its size passes 4 EiB";
    return ckpt__check_name(name) == CKPT_OK ? NULL : ckpt_last_error();
}

static ckpt_status name_fields(import_job *job, const char *name, bool *any) {
    record *element = &job->set.element;
    size_t count = record_count(element);
    job->names = (const char **)ckpt__arena_alloc(&element->names, (count + 1) * sizeof(char *));
    if (!job->names) return CKPT_NO_MEMORY();
    for (size_t i = 0; i < count; i++) {
        const record_field *field = record_at(element, i);
        const char *path = record_field_name(&element->names, job->path, field);
        const char *entry = record_field_name(&element->names, name, field);
        if (!path || !entry) return CKPT_NO_MEMORY();
        const char *why = obstacle(&job->set, field, entry);
        if (why) import_note(job->im, "%s: left out: %s", path, why);
        job->names[i] = why ? NULL : entry;
        *any |= job->names[i] != NULL;
    }
    return CKPT_OK;
}

/* Asking for one byte of a tile loads all of it. */
static ckpt_status read_through(import_job *job, int writer, const ckpt_box *block) {
    (void)writer;
    if (!block) return CKPT_OK;
    size_t field = 0;
    while (!job->names[field])
        field++;
    tiling tiles = tiling_make(block, NULL, job->set.element.widest);
    for (uint64_t i = 0; i < tiles.count; i++) {
        ckpt_box tile = tiling_tile(&tiles, i);
        uint8_t byte = 0;
        CKPT_TRY(dataset_read(&job->im->reader, job->path, &tile, &tile, field, 0, 1, &byte));
    }
    return CKPT_OK;
}

/* Warnings are numbered, so that a second attempt at a step can skip those of the first. Only a
 * later attempt gives this one, so it takes no number. */
static ckpt_status check_values(import_job *job, bool *readable) {
    importer *im = job->im;
    ckpt_status status = im->checks_values ? each_natural_block(job, read_through) : CKPT_OK;
    *readable = status == CKPT_OK;
    uint64_t notes = im->notes, noted = im->noted;
    im->noted = 0;
    status = import_tolerate(im, status, job->path);
    im->notes = notes;
    im->noted = noted;
    return status;
}

static ckpt_status describe(import_job *job, original_kind kind, const char *name) {
    /* A virtual dataset is closed once it has been read through. */
    if (job->set.id < 0) job->set.id = H5Dopen2(job->im->file, job->path, H5P_DEFAULT);
    H5_TRY_READ(job->set.id);
    return import_describe_dataset(job->im, &job->set, kind, job->path, name);
}

static ckpt_status put_varying(import_job *job, const char *name) {
    varying_job varying = {job->im, &job->set, .names = job->names};
    ckpt_status status = varying_measure(&varying);
    bool readable = status == CKPT_OK;
    status = readable ? describe(job, ORIGINAL_DATASET, name)
                      : import_tolerate(job->im, status, job->path);
    if (readable && status == CKPT_OK) status = varying_put(&varying);
    varying_free(&varying);
    return status;
}

static bool is_bare_dimension(const dataset *d) {
    return d->whole.ndims == 1 && record_at(&d->element, 0)->type == CKPT_F32 &&
           attribute_starts_with(d->id, SCALE_NAME, SCALE_NAME_IF_BARE);
}

static bool was_added_by_export(const import_job *job) {
    int64_t added = 0;
    return job->im->exported &&
           attribute_read_number(job->set.id, LAYOUT_SCALES, &added) == CKPT_OK &&
           added & LAYOUT_ONLY_SCALE;
}

static ckpt_status convert(import_job *job, const char *name) {
    importer *im = job->im;
    bool carried = false;
    ckpt_status status = dataset_open(im->file, job->path, &job->set);
    if (status == CKPT_ELIMIT) {
        import_note(im, "%s: left out: %s", job->path, ckpt_last_error());
        return CKPT_OK;
    }
    if (status == CKPT_OK && was_added_by_export(job)) return CKPT_OK;
    if (status == CKPT_OK) status = sources_check(job->set.id);
    if (status == CKPT_OK) status = restore_name(job, &name);
    if (status == CKPT_OK) status = name_fields(job, name, &carried);
    if (status != CKPT_OK || !carried) return import_tolerate(im, status, job->path);
    if (is_bare_dimension(&job->set)) return describe(job, ORIGINAL_DIMENSION, name);
    if (job->set.element.varies) return put_varying(job, name);
    CKPT_TRY(check_values(job, &carried));
    if (!carried) return CKPT_OK;
    CKPT_TRY(describe(job, ORIGINAL_DATASET, name));
    return im->exported ? put_as_recorded(job) : each_natural_block(job, put_block);
}

ckpt_status import_dataset(importer *im, const char *path, const char *name) {
    import_job job = {.im = im, .path = path, .turn = im->dealt++};
    ckpt_status status = convert(&job, name);
    dataset_close(&job.set);
    holes_free(&job.holes);
    return status;
}
