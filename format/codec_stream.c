/* Calls zlib, Zstandard and LZ4. The first two end a block at each section, so that every byte
 * plane gets entropy tables of its own. */
#include "codec_stream.h"

#include <stdlib.h>

#define ZLIB_CONST
#include <zlib.h>
#ifdef CKPT_HAVE_ZSTD
#include <zstd.h>
#include <zstd_errors.h>
#endif
#ifdef CKPT_HAVE_LZ4
#include <lz4.h>
#include <lz4hc.h>
#endif

static ckpt_status undecodable(const char *codec, size_t size) {
    return CKPT_FAIL(CKPT_ECORRUPT, "a chunk is not a %s stream of %zu bytes", codec, size);
}

/* ---- zlib ---- */

static void free_deflater(ckpt_stream_contexts *contexts) {
    if (contexts->deflater) deflateEnd(contexts->deflater);
    free(contexts->deflater);
    contexts->deflater = NULL;
}

static z_stream *fresh_deflater(ckpt_stream_contexts *contexts, int level) {
    if (contexts->deflater && contexts->deflater_level == level &&
        deflateReset(contexts->deflater) == Z_OK)
        return contexts->deflater;
    free_deflater(contexts);
    contexts->deflater = calloc(1, sizeof(z_stream));
    contexts->deflater_level = level;
    if (contexts->deflater && deflateInit(contexts->deflater, level) != Z_OK)
        free_deflater(contexts);
    return contexts->deflater;
}

static z_stream *fresh_inflater(ckpt_stream_contexts *contexts) {
    if (contexts->inflater)
        return inflateReset(contexts->inflater) == Z_OK ? contexts->inflater : NULL;
    z_stream *stream = calloc(1, sizeof *stream);
    if (stream && inflateInit(stream) == Z_OK) return contexts->inflater = stream;
    free(stream);
    return NULL;
}

static void set_buffers(z_stream *stream, ckpt_stream_io io) {
    stream->next_in = io.in;
    stream->avail_in = (uInt)io.in_size;
    stream->next_out = io.out;
    stream->avail_out = (uInt)io.out_size;
}

static ckpt_status zlib_encode(ckpt_stream_contexts *contexts, int level, ckpt_stream_io io,
                               size_t section, size_t *written) {
    z_stream *stream = fresh_deflater(contexts, level);
    if (!stream) return CKPT_NO_MEMORY();
    set_buffers(stream, io);
    int result = Z_OK;
    for (size_t left = io.in_size; left > 0 && stream->avail_out > 0; left -= section) {
        stream->avail_in = (uInt)section;
        result = deflate(stream, left == section ? Z_FINISH : Z_BLOCK);
    }
    *written = result == Z_STREAM_END ? stream->total_out : 0;
    return CKPT_OK;
}

static ckpt_status zlib_decode(ckpt_stream_contexts *contexts, ckpt_stream_io io) {
    z_stream *stream = fresh_inflater(contexts);
    if (!stream) return CKPT_NO_MEMORY();
    set_buffers(stream, io);
    int result = inflate(stream, Z_FINISH);
    if (result == Z_MEM_ERROR) return CKPT_NO_MEMORY();
    bool exact = result == Z_STREAM_END && stream->avail_in == 0 && stream->avail_out == 0;
    return exact ? CKPT_OK : undecodable("zlib", io.out_size);
}

/* ---- Zstandard ---- */

#ifdef CKPT_HAVE_ZSTD
/* Left alone, the high levels' match tables for a large chunk take most of a rank's memory. */
enum { ZSTD_FIRST_BOUNDED_LEVEL = 10, ZSTD_TABLE_LOG = 20 };

static ckpt_status zstd_failure(size_t code) {
    if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation) return CKPT_NO_MEMORY();
    return CKPT_FAIL(CKPT_EIO, "zstd could not compress a chunk: %s", ZSTD_getErrorName(code));
}

/* None of these calls can fail on a context that has just been reset. */
static void zstd_start(ZSTD_CCtx *encoder, int level, size_t size) {
    ZSTD_CCtx_reset(encoder, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(encoder, ZSTD_c_compressionLevel, level);
    if (level >= ZSTD_FIRST_BOUNDED_LEVEL) {
        ZSTD_CCtx_setParameter(encoder, ZSTD_c_hashLog, ZSTD_TABLE_LOG);
        ZSTD_CCtx_setParameter(encoder, ZSTD_c_chainLog, ZSTD_TABLE_LOG);
    }
    ZSTD_CCtx_setPledgedSrcSize(encoder, size);
}

static ckpt_status zstd_encode(ckpt_stream_contexts *contexts, int level, ckpt_stream_io io,
                               size_t section, size_t *written) {
    if (!contexts->zstd_encoder) contexts->zstd_encoder = ZSTD_createCCtx();
    if (!contexts->zstd_encoder) return CKPT_NO_MEMORY();
    zstd_start(contexts->zstd_encoder, level, io.in_size);

    ZSTD_inBuffer in = {io.in, 0, 0};
    ZSTD_outBuffer out = {io.out, io.out_size, 0};
    size_t unwritten = 0;
    while (in.size < io.in_size && unwritten == 0) {
        in.size += section;
        unwritten = ZSTD_compressStream2(contexts->zstd_encoder, &out, &in,
                                         in.size == io.in_size ? ZSTD_e_end : ZSTD_e_flush);
    }
    if (ZSTD_isError(unwritten)) return zstd_failure(unwritten);
    *written = unwritten == 0 && in.pos == io.in_size ? out.pos : 0;
    return CKPT_OK;
}

static ckpt_status zstd_decode(ckpt_stream_contexts *contexts, ckpt_stream_io io) {
    if (!contexts->zstd_decoder) contexts->zstd_decoder = ZSTD_createDCtx();
    if (!contexts->zstd_decoder) return CKPT_NO_MEMORY();
    bool exact = ZSTD_findFrameCompressedSize(io.in, io.in_size) == io.in_size &&
                 ZSTD_decompressDCtx(contexts->zstd_decoder, io.out, io.out_size, io.in,
                                     io.in_size) == io.out_size;
    return exact ? CKPT_OK : undecodable("zstd", io.out_size);
}
#else
#define zstd_encode NULL
#define zstd_decode NULL
#endif

/* ---- LZ4: level 1 is its fast compressor, and the others its thorough one ---- */

#ifdef CKPT_HAVE_LZ4
/* On smooth fields, this saves up to a third of the time for at most 4% more bytes. */
enum { LZ4_ACCELERATION = 4 };

static ckpt_status lz4_encode(ckpt_stream_contexts *contexts, int level, ckpt_stream_io io,
                              size_t section, size_t *written) {
    (void)section;
    const char *in = (const char *)io.in;
    char *out = (char *)io.out;
    if (level == 1) {
        *written =
            (size_t)LZ4_compress_fast(in, out, (int)io.in_size, (int)io.out_size, LZ4_ACCELERATION);
        return CKPT_OK;
    }
    if (!contexts->lz4hc_state) contexts->lz4hc_state = malloc((size_t)LZ4_sizeofStateHC());
    if (!contexts->lz4hc_state) return CKPT_NO_MEMORY();
    *written = (size_t)LZ4_compress_HC_extStateHC(contexts->lz4hc_state, in, out, (int)io.in_size,
                                                  (int)io.out_size, level);
    return CKPT_OK;
}

static ckpt_status lz4_decode(ckpt_stream_contexts *contexts, ckpt_stream_io io) {
    (void)contexts;
    int size =
        LZ4_decompress_safe((const char *)io.in, (char *)io.out, (int)io.in_size, (int)io.out_size);
    return size == (int)io.out_size ? CKPT_OK : undecodable("lz4", io.out_size);
}
#else
#define lz4_encode NULL
#define lz4_decode NULL
#endif

const ckpt_stream_codec *ckpt__stream_codec(unsigned codec) {
    static const ckpt_stream_codec codecs[] = {
        [CKPT_CODEC_ZLIB] = {"zlib", 9, true, zlib_encode, zlib_decode},
        [CKPT_CODEC_ZSTD] = {"zstd", 22, true, zstd_encode, zstd_decode},
        [CKPT_CODEC_LZ4] = {"lz4", 12, false, lz4_encode, lz4_decode},
    };
    return codec >= CKPT_CODEC_ZLIB && codec <= CKPT_CODEC_LZ4 ? &codecs[codec] : NULL;
}

void ckpt__stream_contexts_free(ckpt_stream_contexts *contexts) {
    free_deflater(contexts);
    if (contexts->inflater) inflateEnd(contexts->inflater);
    free(contexts->inflater);
#ifdef CKPT_HAVE_ZSTD
    ZSTD_freeCCtx(contexts->zstd_encoder);
    ZSTD_freeDCtx(contexts->zstd_decoder);
#endif
    free(contexts->lz4hc_state);
    *contexts = (ckpt_stream_contexts){0};
}
