/* Blosc2 at level 1 with its byte shuffle and one thread for each rank, into a file for each rank.
 * Only for dense data that is read as it was written. */
#include "contestant.h"
#include "system.h"

#include <blosc2.h>
#include <stdlib.h>
#include <string.h>

enum { LARGE_CHUNK = 4 << 20, CACHED_CHUNK = 256 << 10 };
enum { DEFAULT, CACHE_SIZED };

typedef struct {
    int fd;
    int32_t chunk;
    blosc2_context *context;
    uint8_t *stored;
} compressor;

static blosc2_context *new_context(const bench_session *s) {
    if (!s->writing) return blosc2_create_dctx(BLOSC2_DPARAMS_DEFAULTS);
    blosc2_cparams parameters = BLOSC2_CPARAMS_DEFAULTS;
    parameters.compcode = strcmp(s->row->codec, "zstd") == 0 ? BLOSC_ZSTD : BLOSC_LZ4;
    parameters.clevel = 1;
    parameters.typesize = (int32_t)ckpt_type_size(s->data->type);
    if (s->setting == CACHE_SIZED) parameters.blocksize = CACHED_CHUNK;
    return blosc2_create_cctx(parameters);
}

static ckpt_status open_compressor(bench_session *s) {
    compressor *c = s->state;
    blosc2_init();
    CKPT_TRY(bench_open_rank_file(s, 0, &c->fd));
    c->chunk = s->setting == DEFAULT ? LARGE_CHUNK : CACHED_CHUNK;
    c->context = new_context(s);
    c->stored = malloc((size_t)c->chunk + BLOSC2_MAX_OVERHEAD);
    return c->context && c->stored ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status write_chunk(const compressor *c, const uint8_t *raw, int32_t size) {
    int stored = blosc2_compress_ctx(c->context, raw, size, c->stored, size + BLOSC2_MAX_OVERHEAD);
    if (stored <= 0) return CKPT_FAIL(CKPT_EIO, "Blosc2 gave error %d while compressing", stored);
    return bench_transfer(c->fd, true, c->stored, (uint64_t)stored);
}

static ckpt_status read_chunk(const compressor *c, uint8_t *raw, int32_t size) {
    const int32_t header = BLOSC_EXTENDED_HEADER_LENGTH;
    int32_t stored = 0;
    CKPT_TRY(bench_transfer(c->fd, false, c->stored, (uint64_t)header));
    if (blosc2_cbuffer_sizes(c->stored, NULL, &stored, NULL) < 0 || stored < header ||
        stored > size + BLOSC2_MAX_OVERHEAD)
        return CKPT_FAIL(CKPT_ECORRUPT, "a Blosc2 chunk has a bad header");
    CKPT_TRY(bench_transfer(c->fd, false, c->stored + header, (uint64_t)(stored - header)));
    if (blosc2_decompress_ctx(c->context, c->stored, stored, raw, size) == size) return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "a Blosc2 chunk does not decompress");
}

static ckpt_status transfer(bench_session *s) {
    const compressor *c = s->state;
    for (uint64_t done = 0; done < s->data->bytes; done += (uint64_t)c->chunk) {
        uint64_t left = s->data->bytes - done;
        int32_t size = left < (uint64_t)c->chunk ? (int32_t)left : c->chunk;
        uint8_t *raw = s->data->origin + done;
        CKPT_TRY(s->writing ? write_chunk(c, raw, size) : read_chunk(c, raw, size));
    }
    return CKPT_OK;
}

static ckpt_status write_step(bench_session *s, uint64_t step) {
    (void)step;
    return transfer(s);
}

static ckpt_status close_compressor(bench_session *s) {
    const compressor *c = s->state;
    if (c->context) blosc2_free_ctx(c->context);
    free(c->stored);
    blosc2_destroy();
    return bench_close(c->fd);
}

const bench_contestant bench_blosc2 = {.name = "blosc2",
                                       .settings = {"default", "256 KiB blocks"},
                                       .state_size = sizeof(compressor),
                                       .open = open_compressor,
                                       .write_step = write_step,
                                       .read_last_step = transfer,
                                       .close = close_compressor};
