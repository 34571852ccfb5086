/* How much the queued puts will store. A rank that knows this can reserve its addresses at once,
 * and then needs no other rank while it packs. */
#include "format/chunk.h"
#include "writer.h"

enum {
    SAMPLES = 32,
    GROWTH = 4 /* a source cannot be sampled, so it gets at most this many times what is stored */
};

typedef struct {
    ckpt_writer *writer;
    uint64_t known, unknown, unseen; /* stored bytes; raw bytes that can be sampled; and cannot */
    uint64_t spacing, sampled, sample_stored;
} forecast;

static bool is_stored(const ckpt_writer *w, ckpt_hash raw) {
    return (raw.low | raw.high) != 0 &&
           !(w->base && ckpt__reuse_find(w->base, raw, NULL, &(ckpt_chunk){0}));
}

/* A failure is left for the packer to find. */
static void take_sample(forecast *f, const ckpt_item *item, uint64_t offset, size_t size) {
    ckpt_writer *w = f->writer;
    const ckpt_options *options = &w->container->setup.options;
    ckpt_input in = item->input;
    if (!ckpt__buffer_reserve(&w->scratch, 2 * size) || ckpt__input_begin(&in) != CKPT_OK) return;
    uint8_t *raw = w->scratch.data;
    if (ckpt__input_end(&in, ckpt__input_read(&in, offset, size, raw)) != CKPT_OK) return;
    size_t stored = is_stored(w, ckpt__chunk_hash(&item->input, w->stream.hasher,
                                                  (ckpt_slice){raw, size}))
                        ? size
                        : 0,
           compressed = 0;
    ckpt_pipeline pipeline;
    if (stored > 0 && options->codec != CKPT_CODEC_NONE &&
        ckpt__compress(&w->container->coder, options->codec, options->level, ckpt__width_of(item),
                       raw, size, raw + size, &compressed, &pipeline) == CKPT_OK &&
        pipeline.codec != CKPT_CODEC_NONE)
        stored = compressed;
    f->sampled += size;
    f->sample_stored += stored;
}

static void survey_item(forecast *f, const ckpt_item *item, uint64_t offset) {
    const ckpt_input *in = &item->input;
    const ckpt_options *options = &f->writer->container->setup.options;
    for (size_t size = 0; offset < in->size && !item->duplicate; offset += size) {
        size = ckpt__min(in->size - offset, options->chunk_bytes);
        if (in->hashes && !is_stored(f->writer, in->hashes[offset / options->chunk_bytes]))
            continue;
        uint64_t *kind = in->hashes && options->codec == CKPT_CODEC_NONE ? &f->known
                         : in->kind == CKPT_FROM_SOURCE                  ? &f->unseen
                                                                         : &f->unknown;
        uint64_t middle = f->unknown + f->spacing / 2;
        if (kind == &f->unknown && f->spacing > 0 &&
            middle / f->spacing != (middle + size) / f->spacing)
            take_sample(f, item, offset, size);
        *kind += size;
    }
}

static forecast survey(ckpt_writer *w, size_t first, uint64_t offset, uint64_t spacing) {
    forecast f = {w, .spacing = spacing};
    for (size_t i = first; i < CKPT_COUNT(ckpt_item, w->items); i++)
        survey_item(&f, &CKPT_ITEMS(ckpt_item, w->items)[i], i == first ? offset : 0);
    return f;
}

static uint64_t scaled(uint64_t size, uint64_t stored, uint64_t raw) {
    return raw == 0 ? 0 : (uint64_t)((double)size * ((double)stored / (double)raw));
}

uint64_t ckpt__forecast(ckpt_writer *w, size_t first, uint64_t offset, bool *exact) {
    forecast f = survey(w, first, offset, 0);
    if (f.unknown > 0) f = survey(w, first, offset, f.unknown / SAMPLES + 1);
    *exact = f.unseen == 0 && f.sample_stored == f.sampled;
    return f.known + scaled(f.unknown, f.sample_stored, f.sampled) +
           ckpt__min(scaled(f.unseen, w->packed_stored, w->packed_raw), GROWTH * w->packed_stored);
}
