/* Gets: local calls that turn a request into the chunks, and the parts of them, that it wants. */
#include "ckpt_tools.h"
#include "conversion.h"
#include "reader.h"
#include "src/arguments/checks.h"
#include "src/geometry/overlay.h"
#include "threads.h"

#include <inttypes.h>

typedef struct {
    ckpt_reader *reader;
    ckpt_wants *wants;
    const char *name; /* in the wants' arena */
} request;

static ckpt_status start_request(request *q, ckpt_reader *r, ckpt_wants *wants, const char *name) {
    *q = (request){r, wants, ckpt__arena_text(&wants->arena, name)};
    return q->name ? CKPT_OK : CKPT_NO_MEMORY();
}

static const ckpt_view *keep_view(ckpt_wants *wants, const ckpt_view *view, const ckpt_view *last) {
    if (last && ckpt__same_view(view, last)) return last;
    return ckpt__arena_copy(&wants->arena, view, sizeof *view);
}

/* The blocks of a box are mostly alike, so sharing their views saves most of a get's memory. */
static const ckpt_region *keep_region(ckpt_wants *wants, ckpt_region region) {
    const ckpt_region *last = wants->last_region;
    region.stored = keep_view(wants, region.stored, last ? last->stored : NULL);
    region.memory = keep_view(wants, region.memory, last ? last->memory : NULL);
    if (!region.stored || !region.memory) return NULL;
    return wants->last_region = ckpt__arena_copy(&wants->arena, &region, sizeof region);
}

/* Wants the `size` bytes of a region, cut at chunk boundaries, less the chunks that it misses. */
static ckpt_status want_region(request *q, const ckpt_payload *payload, const ckpt_region *region,
                               uint64_t size) {
    uint64_t chunk_bytes = q->reader->contents.record.chunk_bytes;
    const ckpt_region *kept = NULL;
    bool dense_memory = !region->sink && region->memory->ndims == 0;
    if (region->stored->ndims > 0 || !dense_memory) {
        kept = keep_region(q->wants, *region);
        if (!kept) return CKPT_NO_MEMORY();
    }
    ckpt_held_list held;
    held.list.count = 0;
    for (uint64_t position = 0; position < size;) {
        uint64_t offset = region->origin + (uint64_t)ckpt__view_offset(region->stored, position);
        uint64_t index = offset / chunk_bytes;
        uint64_t end =
            ckpt__view_bytes_below(region->stored, (index + 1) * chunk_bytes - region->origin);
        ckpt_want want = {.size = (uint32_t)(end - position),
                          .position = kept ? position : offset - index * chunk_bytes,
                          .region = kept,
                          .into = dense_memory ? region->base + position : NULL,
                          .name = q->name};
        size_t raw_size = 0;
        CKPT_TRY(ckpt__payload_chunk(q->reader, payload, index, &held, &want.chunk, &raw_size));
        want.raw_size = (uint32_t)raw_size;
        ckpt__buffer_add(&q->wants->all, &want, sizeof want);
        CKPT_TRY(ckpt__buffer_status(&q->wants->all));
        position = end;
    }
    return CKPT_OK;
}

static ckpt_status want_range(ckpt_reader *r, ckpt_wants *wants, const char *name,
                              const ckpt_payload *payload, uint64_t offset, uint64_t size,
                              void *data) {
    if (offset > payload->size || size > payload->size - offset)
        return CKPT_FAIL(CKPT_EARG,
                         "%" PRIu64 " bytes from byte %" PRIu64
                         " were asked for, but it has %" PRIu64,
                         size, offset, payload->size);
    if (size > 0 && !data) return CKPT_FAIL(CKPT_EARG, "the data pointer is NULL");
    request q;
    CKPT_TRY(start_request(&q, r, wants, name));
    ckpt_view dense;
    dense.ndims = 0;
    dense.run = size;
    return want_region(&q, payload, &(ckpt_region){&dense, &dense, offset, .base = data}, size);
}

static ckpt_status want_file(ckpt_reader *r, ckpt_wants *wants, const char *name, uint64_t offset,
                             uint64_t size, void *data) {
    ckpt_entry_record file;
    CKPT_TRY(ckpt__lookup_file(r, name, &file));
    return want_range(r, wants, name, &file.payload, offset, size, data);
}

typedef struct {
    request request;
    const ckpt_entry *array;
    ckpt_type type; /* in memory */
    ckpt_bounds box;
    int64_t stride[CKPT_MAX_DIMS];
    uint8_t *data;
    bool holes_allowed;
    uint64_t missing;   /* elements that no block has supplied yet */
    ckpt_buffer blocks; /* ckpt_block_record, if they have to be overlaid */
    ckpt_status *early; /* if set, wants are fetched as they pile up, with this outcome */
} box_request;

/* Overlaps can cut a box into far more parts than it has blocks. */
static ckpt_status fetch_early(box_request *q) {
    enum { MOST_WANTS = 1 << 15 };
    request *asked = &q->request;
    if (!q->early || CKPT_COUNT(ckpt_want, asked->wants->all) < MOST_WANTS) return CKPT_OK;
    *q->early = ckpt__fetch(&asked->reader->loader, &CKPT_ALONE, asked->wants, CKPT_OK).status;
    ckpt__wants_free(asked->wants);
    CKPT_TRY(*q->early);
    return start_request(asked, asked->reader, asked->wants, q->array->name);
}

static ckpt_status want_part(void *context, const ckpt_block_record *block,
                             const ckpt_bounds *part) {
    box_request *q = context;
    if (!block)
        return q->holes_allowed
                   ? CKPT_OK
                   : CKPT_FAIL(CKPT_ETILING, "part of the box was never written; pass "
                                             "CKPT_UNTILED to leave such holes untouched");
    size_t element_size = ckpt_type_size(q->array->type);
    uint64_t volume = ckpt__bounds_volume(part);
    if (volume > q->missing) return CKPT_FAIL(CKPT_ECORRUPT, "the index has blocks that overlap");
    q->missing -= volume;
    CKPT_TRY(fetch_early(q));
    int64_t stride[CKPT_MAX_DIMS];
    ckpt_box stored = ckpt__box_of_bounds(&block->bounds, q->array->shape);
    ckpt__dense_strides(stored.ndims, stored.count, element_size, stride);
    ckpt_view in_block = ckpt__view_of(part, stride, element_size);
    ckpt_view in_memory = ckpt__view_of(part, q->stride, ckpt_type_size(q->type));
    ckpt_region region = {.stored = &in_block,
                          .memory = &in_memory,
                          .origin = (uint64_t)ckpt__corner_offset(&block->bounds, part, stride),
                          .base = q->data + ckpt__corner_offset(&q->box, part, q->stride)};
    if (q->type != q->array->type)
        CKPT_TRY(ckpt__convert_region(q->request.wants, &region, q->array->type, q->type));
    return want_region(&q->request, &block->payload, &region, volume * element_size);
}

static ckpt_status take_block(void *context, const ckpt_record *record) {
    box_request *q = context;
    ckpt_block_record block;
    ckpt_bounds part;
    CKPT_TRY(ckpt__block_decode(record, &q->request.reader->contents.record, q->array, &block));
    if (!ckpt__bounds_intersect(&block.bounds, &q->box, &part)) return CKPT_OK;
    if (q->array->untiled) {
        ckpt__buffer_add(&q->blocks, &block, sizeof block);
        return ckpt__buffer_status(&q->blocks);
    }
    CKPT_TRY(want_part(q, &block, &part));
    return q->missing == 0 ? CKPT_STOP : CKPT_OK;
}

static ckpt_status want_blocks(box_request *q, ckpt_slice name, ckpt_buffer keys[3]) {
    ckpt_tree *index = &q->request.reader->contents.index;
    uint64_t last_start = q->box.high[0] - 1;
    ckpt__key_blocks_at(&keys[0], name, 0, NULL);
    ckpt__key_blocks_at(&keys[1], name, q->box.ndims, q->box.low);
    ckpt__key_blocks_at(&keys[2], name, q->box.ndims > 0, &last_start);
    if (keys[0].failed || keys[1].failed || keys[2].failed) return CKPT_NO_MEMORY();
    ckpt_search search = {.from = ckpt__slice_of(&keys[1]),
                          .to = ckpt__slice_of(&keys[2]),
                          .touching = &q->box,
                          .visit = take_block,
                          .context = q};
    /* A box that was put as one block, or as several, is complete without looking further back. */
    CKPT_TRY(ckpt__tree_walk(index, &search));
    if (q->missing > 0) {
        search.from = ckpt__slice_of(&keys[0]);
        search.last = ckpt__slice_of(&keys[1]);
        search.descending = true;
        CKPT_TRY(ckpt__tree_walk(index, &search));
    }
    if (q->array->untiled) return ckpt__overlay(&q->blocks, &q->box, want_part, q);
    return q->missing == 0 ? CKPT_OK : CKPT_FAIL(CKPT_ECORRUPT, "the index lacks a block");
}

ckpt_status ckpt__check_stored_as(const ckpt_entry *array, ckpt_type type, const ckpt_box *box,
                                  unsigned flags) {
    bool same = box->ndims == array->ndims;
    uint64_t asked[CKPT_MAX_DIMS];
    for (int d = 0; same && d < box->ndims; d++)
        asked[d] = box->shape[d] > 0 ? box->shape[d] : array->shape[d];
    same = same && memcmp(asked, array->shape, (size_t)box->ndims * sizeof *asked) == 0;
    if (same && ckpt__may_get_as(array->type, type, flags)) return CKPT_OK;
    ckpt_shape_text stored = ckpt__describe_shape(array->type, array->ndims, array->shape);
    if (box->ndims != array->ndims)
        return CKPT_FAIL(CKPT_EMISMATCH,
                         "it is stored as %s, but the box has ndims %d; make that %d", stored.text,
                         box->ndims, array->ndims);
    return CKPT_FAIL(
        CKPT_EMISMATCH,
        "it is stored as %s, but was asked for as %s (in C order); ask for the stored "
        "%s, which ckpt_stat gives%s",
        stored.text, ckpt__describe_shape(type, box->ndims, asked).text, same ? "type" : "shape",
        same && ckpt__may_get_as(array->type, type, CKPT_CONVERT) ? ", or pass CKPT_CONVERT" : "");
}

ckpt_status ckpt__check_get(ckpt_reader *r, const char *name, ckpt_type type, const ckpt_box *box,
                            unsigned flags, ckpt_entry_record *array, uint64_t *size) {
    if (flags & ~(unsigned)(CKPT_UNTILED | CKPT_CONVERT | CKPT_OPTIONAL))
        return CKPT_FAIL(CKPT_EARG,
                         "a get takes no flags but CKPT_UNTILED, CKPT_CONVERT and CKPT_OPTIONAL");
    CKPT_TRY(ckpt__check_dimensions(box));
    CKPT_TRY(ckpt__lookup_array(r, name, array));
    CKPT_TRY(ckpt__check_stored_as(&array->entry, type, box, flags));
    return ckpt__check_box(box, array->entry.shape, ckpt_type_size(type), size);
}

static ckpt_status want_array(ckpt_reader *r, ckpt_wants *wants, const char *name, ckpt_type type,
                              const ckpt_box *box, void *data, unsigned flags, ckpt_status *early) {
    ckpt_entry_record array;
    uint64_t size = 0;
    CKPT_TRY(ckpt__check_get(r, name, type, box, flags, &array, &size));
    if (size == 0 || (box->ndims == 0 && !data)) return CKPT_OK;
    if (!data) return CKPT_FAIL(CKPT_EARG, "the data pointer is NULL");
    box_request q = {.array = &array.entry,
                     .type = type,
                     .box = ckpt__bounds_of_box(box),
                     .data = data,
                     .holes_allowed = flags & CKPT_UNTILED,
                     .missing = size / ckpt_type_size(type)};
    q.early = early;
    /* A conversion is a sink, which only the rank's own thread may use. */
    if (r->has_cores && type == array.entry.type && array.entry.size > CKPT_SHORTEST_RUN)
        wants->threads = ckpt__choose_threads(&r->contents, 0);
    ckpt__box_strides(box, ckpt_type_size(type), q.stride);
    CKPT_TRY(start_request(&q.request, r, wants, name));
    ckpt_buffer keys[3] = {{0}};
    ckpt_status status = want_blocks(&q, array.name, keys);
    for (size_t i = 0; i < 3; i++)
        ckpt__buffer_free(&keys[i]);
    ckpt__buffer_free(&q.blocks);
    return status;
}

ckpt_status ckpt__want_array(ckpt_reader *r, const char *name, ckpt_type type, const ckpt_box *box,
                             void *data, unsigned flags) {
    return want_array(r, &r->wants, name, type, box, data, flags, NULL);
}

ckpt_status ckpt_get_file(ckpt_reader *r, const char *name, uint64_t offset, uint64_t size,
                          void *data) {
    if (!r) return CKPT_NO_HANDLE("reader");
    return ckpt__end_read(r, name, want_file(r, &r->wants, name, offset, size, data));
}

ckpt_status ckpt_get_array(ckpt_reader *r, const char *name, ckpt_type type, const ckpt_box *box,
                           void *data, unsigned flags) {
    if (!r) return CKPT_NO_HANDLE("reader");
    return ckpt__end_get(r, name, flags, ckpt__want_array(r, name, type, box, data, flags));
}

static ckpt_status fetch_alone(ckpt_reader *r, ckpt_wants *wants, const char *name,
                               ckpt_status status) {
    wants->piecemeal = true;
    ckpt__context(status, "entry \"%s\"", name);
    status = ckpt__fetch(&r->loader, &CKPT_ALONE, wants, status).status;
    ckpt__wants_free(wants);
    return status;
}

ckpt_status ckpt_read_file(ckpt_reader *r, const char *name, uint64_t offset, uint64_t size,
                           void *data) {
    ckpt_wants wants = {0};
    return fetch_alone(r, &wants, name, want_file(r, &wants, name, offset, size, data));
}

ckpt_status ckpt_read_array(ckpt_reader *r, const char *name, ckpt_type type, const ckpt_box *box,
                            void *data) {
    ckpt_wants wants = {0};
    ckpt_status early = CKPT_OK;
    ckpt_status status =
        want_array(r, &wants, name, type, box, data, CKPT_UNTILED | CKPT_CONVERT, &early);
    return early != CKPT_OK ? early : fetch_alone(r, &wants, name, status);
}

static ckpt_status want_block(ckpt_reader *r, ckpt_wants *wants, const char *name,
                              const ckpt_block *block, uint64_t offset, uint64_t size, void *data) {
    ckpt_entry_record array;
    CKPT_TRY(ckpt__lookup_array(r, name, &array));
    ckpt_block_record found = {.name = array.name,
                               .bounds = ckpt__bounds_of_box(&block->box),
                               .writer = block->writer,
                               .sequence = block->sequence};
    const ckpt_record *record = NULL;
    ckpt__key_block(&r->key, &found);
    CKPT_TRY(ckpt__buffer_status(&r->key));
    CKPT_TRY(ckpt__tree_find(&r->contents.index, ckpt__slice_of(&r->key), &record));
    if (record) CKPT_TRY(ckpt__block_decode(record, &r->contents.record, &array.entry, &found));
    if (found.payload.size != block->size)
        return CKPT_FAIL(CKPT_ECORRUPT, "the index lacks a block");
    return want_range(r, wants, name, &found.payload, offset, size, data);
}

ckpt_status ckpt_read_block(ckpt_reader *r, const char *name, const ckpt_block *block,
                            uint64_t offset, uint64_t size, void *data) {
    ckpt_wants wants = {0};
    return fetch_alone(r, &wants, name, want_block(r, &wants, name, block, offset, size, data));
}
