/* Filter pipelines: shuffle a chunk into byte planes, keep the noisy planes as they are, and give
 * the rest to a codec. */
#include "codec.h"

#include "codec_estimate.h"
#include "codec_stream.h"
#include "shuffle.h"
#include "util/buffer.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

enum {
    LEAST_SAVING = 128,  /* a chunk stays raw, and so quicker to read, unless it loses 1 in this */
    LEAST_SECTION = 1024 /* a shorter plane does not repay entropy tables of its own */
};

struct ckpt_coder {
    ckpt_stream_contexts contexts;
    ckpt_buffer coded_planes;
};

/* ---- Names ---- */

const char *ckpt__codec_name(ckpt_codec codec) {
    const ckpt_stream_codec *stream = ckpt__stream_codec(codec);
    if (stream) return stream->name;
    return codec == CKPT_CODEC_ZERO ? "zero" : codec == CKPT_CODEC_NONE ? "none" : "?";
}

static ckpt_status check_built_in(const ckpt_stream_codec *stream) {
    if (stream->encode) return CKPT_OK;
    return CKPT_FAIL(CKPT_EVERSION,
                     "this build of ckpt lacks the codec %s; install that library and rebuild",
                     stream->name);
}

static ckpt_status parse_level(const char *text, const ckpt_stream_codec *stream, int *level) {
    char *end = NULL;
    long value = isdigit((unsigned char)*text) ? strtol(text, &end, 10) : 0;
    if (value < 1 || value > stream->highest_level || *end != '\0')
        return CKPT_FAIL(CKPT_EARG, "'%s' is not a level of %s; use 1 to %d", text, stream->name,
                         stream->highest_level);
    *level = (int)value;
    return CKPT_OK;
}

ckpt_status ckpt__codec_parse(const char *text, ckpt_codec *codec, int *level) {
    if (strcasecmp(text, "none") == 0) {
        *codec = CKPT_CODEC_NONE;
        *level = 0;
        return CKPT_OK;
    }
    size_t length = strcspn(text, ":");
    for (unsigned candidate = CKPT_CODEC_ZLIB; ckpt__stream_codec(candidate); candidate++) {
        const ckpt_stream_codec *stream = ckpt__stream_codec(candidate);
        if (length != strlen(stream->name) || strncasecmp(text, stream->name, length) != 0)
            continue;
        CKPT_TRY(check_built_in(stream));
        CKPT_TRY(parse_level(text[length] == ':' ? text + length + 1 : "1", stream, level));
        *codec = (ckpt_codec)candidate;
        return CKPT_OK;
    }
    return CKPT_FAIL(CKPT_EARG,
                     "'%s' is not a codec; use none, or zlib, zstd or lz4 with an optional :LEVEL",
                     text);
}

/* ---- Coders ---- */

void ckpt__coder_free(ckpt_coder *coder) {
    if (!coder) return;
    ckpt__stream_contexts_free(&coder->contexts);
    ckpt__buffer_free(&coder->coded_planes);
    free(coder);
}

/* Only shuffled chunks need scratch memory. */
static ckpt_status prepare(ckpt_coder **coder, unsigned width, size_t size) {
    if (!*coder) *coder = calloc(1, sizeof **coder);
    if (!*coder) return CKPT_NO_MEMORY();
    ckpt__buffer_clear(&(*coder)->coded_planes);
    if (width > 1 && !ckpt__buffer_reserve(&(*coder)->coded_planes, size)) return CKPT_NO_MEMORY();
    return CKPT_OK;
}

static bool splits_into_planes(unsigned width, size_t size) {
    return width >= 1 && width <= CKPT_MAX_WIDTH && (width & (width - 1)) == 0 && size % width == 0;
}

static bool is_plain(ckpt_pipeline pipeline, unsigned plane) {
    return (pipeline.plain_planes >> plane & 1) != 0;
}

/* ---- Compressing ---- */

/* Leaves the plain planes at the start of `stored` and the others in `coded`, and gives the mask of
 * the plain ones. A float's noise is in its first planes, which thus never move. */
static uint16_t sort_planes(const uint8_t *raw, size_t count, unsigned width, bool entropy_coded,
                            uint8_t *stored, ckpt_buffer *coded) {
    uint8_t *planes[CKPT_MAX_WIDTH];
    for (unsigned p = 0; p < width; p++)
        planes[p] = stored + p * count;
    ckpt__shuffle(raw, count, width, planes);

    uint16_t plain_planes = 0;
    for (unsigned p = 0; p < width; p++) {
        if (ckpt__may_shrink(planes[p], count, entropy_coded)) {
            ckpt__buffer_add(coded, planes[p], count);
        } else {
            if (coded->size > 0) memcpy(planes[p] - coded->size, planes[p], count);
            plain_planes |= (uint16_t)(1U << p);
        }
    }
    return plain_planes;
}

ckpt_status ckpt__compress(ckpt_coder **coder, ckpt_codec codec, int level, unsigned width,
                           const void *raw, size_t size, void *stored, size_t *stored_size,
                           ckpt_pipeline *pipeline) {
    *stored_size = size;
    *pipeline = (ckpt_pipeline){.codec = CKPT_CODEC_NONE, .width = 1};
    const ckpt_stream_codec *stream = ckpt__stream_codec(codec);
    if (!stream || size == 0 || size > CKPT_MAX_STREAM) return CKPT_OK;
    CKPT_TRY(check_built_in(stream));
    if (!splits_into_planes(width, size)) width = 1;
    CKPT_TRY(prepare(coder, width, size));

    ckpt_pipeline tried = {.codec = (uint8_t)codec, .width = (uint8_t)width};
    ckpt_stream_io io = {.in = raw, .in_size = size};
    size_t count = size / width;
    if (width > 1) {
        ckpt_buffer *coded = &(*coder)->coded_planes;
        tried.plain_planes = sort_planes(raw, count, width, stream->entropy_coded, stored, coded);
        io = (ckpt_stream_io){.in = coded->data, .in_size = coded->size};
    } else if (!ckpt__may_shrink(raw, size, stream->entropy_coded)) {
        return CKPT_OK;
    }

    size_t plain_size = size - io.in_size, least_saving = size / LEAST_SAVING + 1, written = 0;
    if (io.in_size <= least_saving) return CKPT_OK;
    io.out = (uint8_t *)stored + plain_size;
    io.out_size = io.in_size - least_saving;
    size_t section = count >= LEAST_SECTION ? count : io.in_size;
    CKPT_TRY(stream->encode(&(*coder)->contexts, level, io, section, &written));
    if (written > 0) {
        *stored_size = plain_size + written;
        *pipeline = tried;
    }
    return CKPT_OK;
}

/* ---- Decompressing ---- */

static void join_planes(ckpt_pipeline pipeline, const uint8_t *plain, const uint8_t *coded,
                        size_t count, uint8_t *raw) {
    const uint8_t *planes[CKPT_MAX_WIDTH];
    for (unsigned p = 0; p < pipeline.width; p++) {
        const uint8_t **next = is_plain(pipeline, p) ? &plain : &coded;
        planes[p] = *next;
        *next += count;
    }
    ckpt__unshuffle(planes, count, pipeline.width, raw);
}

ckpt_status ckpt__decompress(ckpt_coder **coder, ckpt_pipeline pipeline, const void *stored,
                             size_t stored_size, void *raw, size_t size) {
    const ckpt_stream_codec *stream = ckpt__stream_codec(pipeline.codec);
    unsigned width = pipeline.width;
    if (pipeline.codec > CKPT_CODEC_LZ4)
        return CKPT_FAIL(CKPT_EVERSION, "codec %u needs a newer ckpt", pipeline.codec);
    if (!stream || !splits_into_planes(width, size) || pipeline.plain_planes >= (1U << width) - 1 ||
        size == 0 || size > CKPT_MAX_STREAM || stored_size > CKPT_MAX_STREAM)
        return CKPT_FAIL(CKPT_ECORRUPT,
                         "a chunk of %zu bytes cannot have codec %u, width %u and plain planes %#x",
                         size, pipeline.codec, width, pipeline.plain_planes);
    CKPT_TRY(check_built_in(stream));
    size_t count = size / width;
    size_t plain_size = count * (size_t)__builtin_popcount(pipeline.plain_planes);
    if (stored_size <= plain_size)
        return CKPT_FAIL(CKPT_ECORRUPT, "a chunk ends before its %s stream", stream->name);
    CKPT_TRY(prepare(coder, width, size));

    ckpt_stream_io io = {.in = (const uint8_t *)stored + plain_size,
                         .in_size = stored_size - plain_size,
                         .out = width > 1 ? (*coder)->coded_planes.data : raw,
                         .out_size = size - plain_size};
    CKPT_TRY(stream->decode(&(*coder)->contexts, io));
    if (width > 1) join_planes(pipeline, stored, io.out, count, raw);
    return CKPT_OK;
}
