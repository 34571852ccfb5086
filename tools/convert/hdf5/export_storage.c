#include "export_storage.h"

#include "tiling.h"

enum { LARGEST_CHUNK_BYTES = 256 << 10, SMALLEST_CHUNK_BYTES = 4 << 10 };

/* How a shape of chunk suits the blocks of an untiled array. Sums are doubles, as overlaps may
 * overflow. */
typedef struct {
    ckpt_box chunk;
    double elements, padded;     /* in the blocks, and in the chunks that each of them meets */
    double sides[CKPT_MAX_DIMS]; /* of the blocks, weighted by their elements */
} fit;

static ckpt_status measure_block(void *context, const ckpt_block *block) {
    fit *f = context;
    ckpt_box aligned = tiling_align(&block->box, f->chunk.count);
    double elements = (double)tiling_bytes(&block->box, 1);
    f->elements += elements;
    f->padded += (double)tiling_bytes(&aligned, 1);
    for (int d = 0; d < block->box.ndims; d++)
        f->sides[d] += elements * (double)block->box.count[d];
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

/* Chunks that are never written take no room. Where even small ones would be largely padding,
 * deflate takes that out. */
static ckpt_status choose_chunks(const exporter *e, const ckpt_entry *entry, const ckpt_box *box,
                                 hid_t creation) {
    size_t width = ckpt_type_size(entry->type);
    fit f = {.chunk = *box};
    CKPT_TRY(measure(e, entry, &f));
    while (tiling_bytes(&f.chunk, width) > LARGEST_CHUNK_BYTES)
        halve(&f);
    CKPT_TRY(measure(e, entry, &f));
    while (is_wasteful(&f, f.padded) && tiling_bytes(&f.chunk, width) > SMALLEST_CHUNK_BYTES) {
        halve(&f);
        CKPT_TRY(measure(e, entry, &f));
    }
    H5_TRY_WRITE(H5Pset_chunk(creation, box->ndims, h5_extent_of(box->ndims, f.chunk.count).along));
    if (is_wasteful(&f, f.padded) && is_wasteful(&f, (double)tiling_bytes(box, 1)))
        H5_TRY_WRITE(H5Pset_deflate(creation, 1));
    return CKPT_OK;
}

ckpt_status export_storage(const exporter *e, const ckpt_entry *entry, const ckpt_box *box,
                           hid_t creation) {
    if (tiling_bytes(box, 1) == 0) {
        /* To compress a dataset that has no chunks, h5repack takes its shape for theirs, and fails.
         */
        static const hsize_t ones[CKPT_MAX_DIMS] = {1, 1, 1, 1, 1, 1, 1, 1};
        H5_TRY_WRITE(H5Pset_chunk(creation, box->ndims, ones));
    } else if (!entry->untiled) {
        /* Room is set aside now, so that writing changes no metadata. Every byte gets written. */
        H5_TRY_WRITE(H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY));
        H5_TRY_WRITE(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    } else if (box->ndims > 0) {
        return choose_chunks(e, entry, box, creation);
    }
    return CKPT_OK;
}
