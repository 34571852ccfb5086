#include "export_storage.h"

#include "tiling.h"

enum {
    LARGEST_CHUNK_BYTES = 256 << 10,
    SMALLEST_CHUNK_BYTES = 4 << 10,
    /* Up to this size, the index of a dataset's chunks outweighs what compression saves. */
    UNPACKED_BYTES = 2 << 10,
    /* Up to this size, reopening a dataset on another rank costs as much as writing it. */
    UNDEFERRED_BYTES = 64 << 10
};

/* How a shape of chunk suits an array's blocks. Sums are doubles, as overlaps may overflow. */
typedef struct {
    ckpt_box chunk;
    double elements, padded;     /* in the blocks, and in the chunks that each of them meets */
    double sides[CKPT_MAX_DIMS]; /* of the blocks, weighted by their elements */
} fit;

static ckpt_status measure_block(void *context, const ckpt_block *block) {
    fit *f = context;
    ckpt_box box = block->box;
    box.ndims = f->chunk.ndims;
    ckpt_box aligned = tiling_align(&box, f->chunk.count);
    double elements = (double)cli_box_elements(&box);
    f->elements += elements;
    f->padded += (double)cli_box_elements(&aligned);
    for (int d = 0; d < box.ndims; d++)
        f->sides[d] += elements * (double)box.count[d];
    return CKPT_OK;
}

static ckpt_status measure(const exporter *e, const ckpt_entry *entry, fit *f) {
    *f = (fit){.chunk = f->chunk};
    return ckpt_each_block(e->reader, entry->name, measure_block, f);
}

static bool is_wasteful(const fit *f, double padded) {
    return padded > f->elements + f->elements / 4;
}

/* Cuts the side that is longest beside the blocks' own to a power of two, as blocks mostly start at
 * multiples of one. */
static void halve(fit *f) {
    uint64_t *side = f->chunk.count;
    int longest = -1;
    for (int d = 0; d < f->chunk.ndims; d++)
        if (side[d] > 1 && (longest < 0 || (double)side[d] * f->sides[longest] >
                                               (double)side[longest] * f->sides[d]))
            longest = d;
    uint64_t power = 1;
    while (2 * power < side[longest])
        power *= 2;
    side[longest] = power;
}

static bool can_halve(const fit *f, size_t width, uint64_t bytes) {
    return cli_box_bytes(&f->chunk, width) > ckpt__max(bytes, width);
}

/* Chunks that are never written take no room. */
static ckpt_status plan_untiled(const exporter *e, const export_set *set, storage_plan *plan) {
    size_t width = set->element->size;
    fit f = {.chunk = set->whole};
    CKPT_TRY(measure(e, &set->entry, &f));
    while (can_halve(&f, width, LARGEST_CHUNK_BYTES))
        halve(&f);
    CKPT_TRY(measure(e, &set->entry, &f));
    while (is_wasteful(&f, f.padded) && can_halve(&f, width, SMALLEST_CHUNK_BYTES)) {
        halve(&f);
        CKPT_TRY(measure(e, &set->entry, &f));
    }
    memcpy(plan->chunk, f.chunk.count, sizeof plan->chunk);
    plan->padded =
        is_wasteful(&f, f.padded) && is_wasteful(&f, (double)cli_box_elements(&set->whole));
    return CKPT_OK;
}

/* A box of at most `elements`: a slab of a typical block, or several such blocks. Sides double in a
 * fixed order, so a larger box is made of whole smaller ones. */
static void follow_blocks(const fit *f, uint64_t elements, uint64_t *side) {
    const ckpt_box *whole = &f->chunk;
    uint64_t volume = 1;
    for (int d = 0; d < whole->ndims; d++)
        side[d] = 1;
    for (int within_block = 1; within_block >= 0; within_block--)
        for (int d = whole->ndims - 1; d >= 0; d--)
            while (side[d] < whole->shape[d] &&
                   (!within_block || (double)side[d] * f->elements < f->sides[d])) {
                uint64_t doubled = ckpt__min(2 * side[d], whole->shape[d]);
                volume = volume / side[d] * doubled;
                if (volume > elements) return;
                side[d] = doubled;
            }
}

static ckpt_status plan_tiled(const exporter *e, const export_set *set, storage_plan *plan) {
    fit f = {.chunk = set->whole};
    if (set->entry.is_array && !set->element->varies && cli_box_elements(&set->whole) > 0)
        CKPT_TRY(measure(e, &set->entry, &f));
    follow_blocks(&f, LARGEST_CHUNK_BYTES / set->element->widest, plan->chunk);
    follow_blocks(&f, TILE_BYTES / set->element->widest, plan->unit);
    return CKPT_OK;
}

ckpt_status export_plan_storage(const exporter *e, const export_set *set, storage_plan *plan) {
    const ckpt_slice *parts = set->original.parts;
    bool is_original = set->original.kind != ORIGINAL_NONE;
    H5_SCOPED space = is_original ? export_set_space(set) : H5I_INVALID_HID;
    bool is_empty = cli_box_elements(&set->whole) == 0, untiled = set->entry.untiled;
    bool grows = is_original && h5_can_grow(space), filtered = parts[PART_FILTERS].data;
    *plan = (storage_plan){0};
    plan->deferred = e->call->ranks > 1 && set->bytes > UNDEFERRED_BYTES && !untiled && !grows &&
                     !filtered && !set->element->varies;
    if (set->whole.ndims == 0 || (is_original && H5Sget_simple_extent_type(space) == H5S_NULL)) {
        plan->deferred = false;
        return CKPT_OK;
    }
    plan->packed = e->compress && set->bytes > UNPACKED_BYTES && !filtered && !set->element->varies;
    /* To compress an empty dataset that has no chunks, h5repack takes its shape for theirs, and
     * fails. */
    plan->chunked = parts[PART_CHUNK].data || plan->packed || untiled || grows || is_empty;
    if (!plan->chunked) return CKPT_OK;
    if (!parts[PART_CHUNK].data)
        return untiled && !is_empty ? plan_untiled(e, set, plan) : plan_tiled(e, set, plan);
    ckpt_cursor in = ckpt__cursor(parts[PART_CHUNK]);
    for (int d = 0; d < set->whole.ndims; d++)
        plan->unit[d] = plan->chunk[d] = ckpt__max(ckpt__take_at_most(&in, UINT32_MAX), 1);
    return CKPT_OK;
}

static ckpt_status set_filters(const export_set *set, const storage_plan *plan, hid_t creation) {
    if (plan->packed) H5_TRY_WRITE(H5Pset_shuffle(creation));
    if (plan->packed || plan->padded)
        H5_TRY_WRITE(H5Pset_deflate(creation, plan->packed ? EXPORT_DEFLATE_LEVEL : 1));
    for (ckpt_cursor in = ckpt__cursor(set->original.parts[PART_FILTERS]); in.left > 0;) {
        uint64_t filter = ckpt__take_varint(&in), level = ckpt__take_varint(&in);
        H5_TRY_WRITE(filter == H5Z_FILTER_SHUFFLE      ? H5Pset_shuffle(creation)
                     : filter == H5Z_FILTER_FLETCHER32 ? H5Pset_fletcher32(creation)
                                                       : H5Pset_deflate(creation, (unsigned)level));
    }
    return CKPT_OK;
}

typedef struct {
    const export_set *set;
    hid_t creation;
} fill_target;

static ckpt_status fill_holes_with(void *context, const char *owner, const ckpt_attr *attr,
                                   const void *values) {
    (void)owner;
    const fill_target *target = context;
    double fill[2];
    H5_SCOPED type = h5_new_type(target->set->entry.type);
    if (attr->count == 1 && ckpt_is_numeric(attr->type) &&
        ckpt_convert(target->set->entry.type, fill, attr->type, values, 1) == CKPT_OK)
        H5_TRY_WRITE(H5Pset_fill_value(target->creation, type, fill));
    return CKPT_OK;
}

static ckpt_status set_fill(exporter *e, export_set *set, hid_t creation) {
    ckpt_slice recorded = set->original.parts[PART_FILL];
    if (set->original.kind == ORIGINAL_NONE && set->entry.untiled)
        return ckpt_visit_attr(e->reader, set->name, "_FillValue", fill_holes_with,
                               &(fill_target){set, creation});
    if (!recorded.data) return CKPT_OK;
    void *fill = NULL;
    CKPT_TRY(records_decode(&e->refs, set->element, recorded, 1, &set->arena, &fill));
    H5_TRY_WRITE(H5Pset_fill_value(creation, set->element->type, fill));
    return CKPT_OK;
}

ckpt_status export_storage(exporter *e, export_set *set, const storage_plan *plan, hid_t creation) {
    int ndims = set->whole.ndims;
    if (plan->chunked) {
        H5_TRY_WRITE(H5Pset_chunk(creation, ndims, h5_extent_of(ndims, plan->chunk).along));
        CKPT_TRY(set_filters(set, plan, creation));
    }
    /* Room is set aside now, so that writing changes no metadata. Every byte gets written. */
    if (plan->deferred
            ? !plan->packed
            : !plan->chunked && set->bytes > 0 && !set->element->varies && !set->entry.untiled) {
        H5_TRY_WRITE(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
        H5_TRY_WRITE(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    }
    return set_fill(e, set, creation);
}
