/* The compression libraries behind one interface. A stream is a zlib stream (RFC 1950), one
 * Zstandard frame (RFC 8878) or one LZ4 block, with nothing after it. */
#ifndef CKPT_FORMAT_CODEC_STREAM_H
#define CKPT_FORMAT_CODEC_STREAM_H

#include "util/error.h"

typedef enum {
    CKPT_CODEC_ZERO = 0, /* all zero, and not stored */
    CKPT_CODEC_NONE = 1,
    CKPT_CODEC_ZLIB = 2,
    CKPT_CODEC_ZSTD = 3,
    CKPT_CODEC_LZ4 = 4
} ckpt_codec;

/* The libraries' contexts, each made on first use. Zeroed is empty. */
typedef struct {
    struct z_stream_s *deflater, *inflater;
    int deflater_level;
    struct ZSTD_CCtx_s *zstd_encoder;
    struct ZSTD_DCtx_s *zstd_decoder;
    void *lz4hc_state;
} ckpt_stream_contexts;

/* Sizes are at most CKPT_MAX_STREAM, which every library's counts can hold. */
enum { CKPT_MAX_STREAM = 1 << 30 };

typedef struct {
    const uint8_t *in;
    size_t in_size;
    uint8_t *out;
    size_t out_size;
} ckpt_stream_io;

typedef struct {
    const char *name;
    int highest_level; /* the lowest, and the default, is 1 */
    bool entropy_coded;
    /* The input's statistics change every `section` bytes, which divides its size. `*written` is 0
     * if the stream does not fit. NULL if this build lacks the codec. */
    ckpt_status (*encode)(ckpt_stream_contexts *contexts, int level, ckpt_stream_io io,
                          size_t section, size_t *written);
    /* CKPT_ECORRUPT unless the whole input gives exactly the output's size. */
    ckpt_status (*decode)(ckpt_stream_contexts *contexts, ckpt_stream_io io);
} ckpt_stream_codec;

/* NULL unless `codec` is a compressing one. */
const ckpt_stream_codec *ckpt__stream_codec(unsigned codec);
void ckpt__stream_contexts_free(ckpt_stream_contexts *contexts);

#endif
