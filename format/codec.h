/* Filter pipelines: a chunk's raw bytes to its stored bytes, and back. */
#ifndef CKPT_FORMAT_CODEC_H
#define CKPT_FORMAT_CODEC_H

#include "codec_stream.h"

/* With a compressing codec, the raw bytes are split into `width` planes, plane p holding byte p of
 * every element. The planes in `plain_planes` are stored first, as they are and in order. One
 * stream of the codec follows, which holds the other planes in order. */
typedef struct {
    uint8_t codec;         /* a ckpt_codec */
    uint8_t width;         /* 1, 2, 4, 8 or 16; divides the raw size */
    uint16_t plain_planes; /* bit p: plane p bypasses the codec. Never all of them */
} ckpt_pipeline;

/* Parses "none", or "zlib", "zstd" or "lz4" with an optional ":LEVEL", in any letter case.
 * CKPT_EARG lists the valid values; CKPT_EVERSION names a codec that this build lacks. */
ckpt_status ckpt__codec_parse(const char *text, ckpt_codec *codec, int *level);
const char *ckpt__codec_name(ckpt_codec codec);

/* The codecs' contexts and scratch memory, for one thread. Both calls below create it on first
 * use, from NULL. */
typedef struct ckpt_coder ckpt_coder;
void ckpt__coder_free(ckpt_coder *coder);

/* Compresses `size` bytes of `width`-byte elements into `stored`, which has room for `size`.
 * Bytes that will not shrink give CKPT_CODEC_NONE and *stored_size == size, and `stored` is then
 * unspecified. */
ckpt_status ckpt__compress(ckpt_coder **coder, ckpt_codec codec, int level, unsigned width,
                           const void *raw, size_t size, void *stored, size_t *stored_size,
                           ckpt_pipeline *pipeline);
/* Gives exactly `size` raw bytes, or CKPT_ECORRUPT; CKPT_EVERSION for a codec that this build
 * lacks. Safe on any pipeline and bytes. Only for the compressing codecs. */
ckpt_status ckpt__decompress(ckpt_coder **coder, ckpt_pipeline pipeline, const void *stored,
                             size_t stored_size, void *raw, size_t size);

#endif
