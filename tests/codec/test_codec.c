/* Filter pipelines: round trips, what is left raw, and stored bytes that are wrong. */
#include "format/codec.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

enum { CHUNK = 256 << 10 };

static const ckpt_codec codecs[] = {
    CKPT_CODEC_ZLIB,
#ifdef CKPT_HAVE_ZSTD
    CKPT_CODEC_ZSTD,
#endif
#ifdef CKPT_HAVE_LZ4
    CKPT_CODEC_LZ4,
#endif
};
#define EACH_CODEC                                                                                 \
    for (const ckpt_codec *codec = codecs; codec < codecs + LENGTH_OF(codecs); codec++)

/* One coder serves a whole test, so that what one chunk leaves in it meets the next. */
static ckpt_coder *coder;

static void free_coder(void) {
    ckpt__coder_free(coder);
}

TestSuite(codec, .fini = free_coder);

typedef struct {
    ckpt_pipeline pipeline;
    uint8_t *stored;
    size_t size;
} chunk;

/* Buffers are of the exact size, so that the sanitizers see any overrun. */
static ckpt_status decode(chunk c, const void *expected, size_t size) {
    uint8_t *stored = malloc(c.size), *raw = malloc(size);
    memcpy(stored, c.stored, c.size);
    ckpt_status status = ckpt__decompress(&coder, c.pipeline, stored, c.size, raw, size);
    cr_assert(status != CKPT_OK || !expected || memcmp(raw, expected, size) == 0);
    free(stored);
    free(raw);
    return status;
}

static chunk round_trip(ckpt_codec codec, int level, unsigned width, const void *raw, size_t size) {
    chunk c = {.stored = test_alloc(size)};
    ASSERT_OK(
        ckpt__compress(&coder, codec, level, width, raw, size, c.stored, &c.size, &c.pipeline));
    if (c.pipeline.codec == CKPT_CODEC_NONE) {
        cr_assert_eq(c.size, size);
    } else {
        cr_assert_eq(c.pipeline.codec, codec);
        cr_assert_lt(c.size, size);
        ASSERT_OK(decode(c, raw, size));
    }
    return c;
}

/* Noise in the planes of `noisy`, and slow steps in the others. */
static uint8_t *planes_of(uint64_t seed, unsigned width, unsigned noisy, size_t size) {
    uint8_t *bytes = random_bytes(seed, size);
    for (size_t i = 0; i < size; i++) {
        if (!(noisy >> i % width & 1)) bytes[i] = (uint8_t)(i / width / 50 + i % width);
    }
    return bytes;
}

Test(codec, any_width_size_level_and_mix_of_planes_comes_back) {
    rng r = {1};
    int shrunk = 0;
    for (int i = 0; i < 600; i++) {
        unsigned width = 1U << rng_below(&r, 5);
        size_t size = width * (1 + rng_below(&r, (uint64_t)1 << rng_below(&r, 14)));
        const uint8_t *raw = planes_of(rng_next(&r), width, (unsigned)rng_next(&r), size);
        chunk c = round_trip(codecs[rng_below(&r, LENGTH_OF(codecs))], 1 + (int)rng_below(&r, 9),
                             width, raw, size);
        shrunk += c.size < size;
    }
    cr_assert_gt(shrunk, 200);
}

Test(codec, the_largest_chunk_comes_back) {
    const uint8_t *raw = planes_of(2, 8, 0x1F, 4 << 20);
    EACH_CODEC {
        cr_assert_lt(round_trip(*codec, 1, 8, raw, 4 << 20).size, 3 << 20);
    }
}

Test(codec, exactly_the_noisy_planes_bypass_the_codec) {
    const unsigned masks[] = {0x00, 0x1F, 0xA5, 0xFE};
    EACH_CODEC {
        for (size_t i = 0; i < LENGTH_OF(masks); i++) {
            chunk c = round_trip(*codec, 1, 8, planes_of(i, 8, masks[i], CHUNK), CHUNK);
            cr_assert_eq(c.pipeline.plain_planes, masks[i]);
        }
    }
}

Test(codec, plain_planes_come_first_and_one_standard_stream_holds_the_rest) {
    const size_t count = CHUNK / 4;
    const uint8_t *raw = planes_of(3, 4, 0xA, CHUNK);
    chunk c = round_trip(CKPT_CODEC_ZLIB, 1, 4, raw, CHUNK);
    uint8_t *coded = test_alloc(CHUNK);
    uLongf coded_size = CHUNK;
    cr_assert_eq(uncompress(coded, &coded_size, c.stored + 2 * count, c.size - 2 * count), Z_OK);
    cr_assert_eq(coded_size, 2 * count);
    const uint8_t *planes[] = {coded, c.stored, coded + count, c.stored + count};
    size_t wrong = 0;
    for (size_t i = 0; i < CHUNK; i++)
        wrong += planes[i % 4][i / 4] != raw[i];
    cr_assert_eq(wrong, 0);
}

Test(codec, a_smooth_field_loses_under_two_per_cent_to_coding_every_plane) {
    const size_t count = CHUNK / sizeof(double);
    double *field = test_alloc(CHUNK);
    uint8_t *shuffled = test_alloc(CHUNK), *packed = test_alloc(2 * (size_t)CHUNK);
    for (size_t i = 0; i < count; i++)
        field[i] = exp(sin(0.003 * (double)i));
    for (size_t i = 0; i < CHUNK; i++)
        shuffled[i % 8 * count + i / 8] = ((uint8_t *)field)[i];
    uLongf full_size = 2 * (uLongf)CHUNK;
    cr_assert_eq(compress2(packed, &full_size, shuffled, CHUNK, 1), Z_OK);
    chunk c = round_trip(CKPT_CODEC_ZLIB, 1, 8, field, CHUNK);
    cr_assert_neq(c.pipeline.plain_planes, 0);
    cr_assert_lt(c.size, full_size + full_size / 50);
}

Test(codec, noise_is_stored_raw) {
    EACH_CODEC {
        for (unsigned width = 1; width <= 16; width *= 2) {
            for (size_t size = 16; size <= CHUNK; size *= 4)
                cr_assert_eq(round_trip(*codec, 1, width, random_bytes(size, size), size).size,
                             size);
        }
    }
}

Test(codec, repeats_of_noise_shrink_at_any_period_that_the_codec_reaches) {
    const size_t periods[] = {8, 256, 1000, 4096, 8008, 24000};
    EACH_CODEC {
        for (size_t i = 0; i < 2 * LENGTH_OF(periods); i++) {
            size_t period = periods[i / 2];
            uint8_t *raw = random_bytes(i, CHUNK);
            for (size_t at = period; at < CHUNK; at++)
                raw[at] = raw[at - period];
            cr_assert_lt(round_trip(*codec, 1, i % 2 ? 8 : 1, raw, CHUNK).size, CHUNK / 4,
                         "%s, period %zu", ckpt__codec_name(*codec), period);
        }
    }
}

Test(codec, a_quiet_stretch_among_noise_shrinks_wherever_it_lies) {
    EACH_CODEC {
        for (size_t at = 0; at < CHUNK; at += CHUNK / 8) {
            uint8_t *raw = random_bytes(at, CHUNK);
            memset(raw + at, 7, CHUNK / 8);
            cr_assert_lt(round_trip(*codec, 1, 1, raw, CHUNK).size, CHUNK - CHUNK / 10);
        }
    }
}

Test(codec, bytes_of_seven_random_bits_shrink_under_an_entropy_coder) {
    uint8_t *raw = random_bytes(4, CHUNK);
    for (size_t i = 0; i < CHUNK; i++)
        raw[i] &= 0x7F;
    EACH_CODEC {
        if (*codec != CKPT_CODEC_LZ4)
            cr_assert_lt(round_trip(*codec, 1, 1, raw, CHUNK).size, CHUNK - CHUNK / 10);
    }
}

Test(codec, a_stream_that_is_cut_padded_or_of_another_size_is_corrupt) {
    const uint8_t *raw = planes_of(5, 4, 0x1, 4096);
    EACH_CODEC {
        chunk c = round_trip(*codec, 1, 4, raw, 4096);
        for (size_t size = 1; size <= c.size + 1; size++) {
            if (size != c.size)
                ASSERT_STATUS(decode((chunk){c.pipeline, c.stored, size}, NULL, 4096),
                              CKPT_ECORRUPT);
        }
        c = round_trip(*codec, 1, 1, planes_of(5, 1, 0, 4096), 4096);
        ASSERT_STATUS(decode(c, NULL, 4095), CKPT_ECORRUPT);
        ASSERT_STATUS(decode(c, NULL, 4097), CKPT_ECORRUPT);
    }
}

Test(codec, damaged_streams_never_overrun_or_spoil_the_coder) {
    rng r = {6};
    const uint8_t *raw = planes_of(6, 8, 0, 4096);
    EACH_CODEC {
        chunk c = round_trip(*codec, 1, 8, raw, 4096);
        for (int i = 0; i < 1000; i++) {
            uint8_t *byte = c.stored + rng_below(&r, c.size), before = *byte;
            *byte = (uint8_t)rng_next(&r);
            ckpt_status status = decode(c, NULL, 4096);
            cr_assert(status == CKPT_OK || status == CKPT_ECORRUPT);
            *byte = before;
        }
        ASSERT_OK(decode(c, raw, 4096));
    }
}

Test(codec, an_impossible_pipeline_is_corrupt_and_an_unknown_codec_too_new) {
    const uint8_t zlib = CKPT_CODEC_ZLIB;
    const ckpt_pipeline pipelines[] = {
        {CKPT_CODEC_ZERO, 1, 0}, {CKPT_CODEC_NONE, 1, 0}, {zlib, 0, 0}, {zlib, 3, 0},
        {zlib, 16, 0},           {zlib, 32, 0},           {zlib, 1, 1}, {zlib, 4, 0xF},
        {zlib, 4, 0x10}};
    chunk c = round_trip(CKPT_CODEC_ZLIB, 1, 1, planes_of(7, 1, 0, 3000), 3000);
    for (size_t i = 0; i < LENGTH_OF(pipelines); i++) {
        c.pipeline = pipelines[i];
        ASSERT_STATUS(decode(c, NULL, 3000), CKPT_ECORRUPT);
    }
    c.pipeline = (ckpt_pipeline){CKPT_CODEC_LZ4 + 1, 1, 0};
    ASSERT_STATUS(decode(c, NULL, 3000), CKPT_EVERSION);
}

Test(codec, names_parse_in_any_case_and_bad_ones_list_what_is_valid) {
    ckpt_codec codec;
    int level;
    ASSERT_OK(ckpt__codec_parse("ZLib:9", &codec, &level));
    cr_assert(codec == CKPT_CODEC_ZLIB && level == 9);
    ASSERT_OK(ckpt__codec_parse("zlib", &codec, &level));
    cr_assert_eq(level, 1);
    ASSERT_OK(ckpt__codec_parse("None", &codec, &level));
    cr_assert_eq(codec, CKPT_CODEC_NONE);
    for (const char *const *bad = LIST("", "gzip", "zli", "zlibs", "zero", "none:1"); *bad; bad++) {
        ASSERT_STATUS(ckpt__codec_parse(*bad, &codec, &level), CKPT_EARG);
        ASSERT_CONTAINS(ckpt_last_error(), "zlib, zstd or lz4");
    }
    for (const char *const *bad = LIST("", "0", "10", "-1", "1x", "99999999999999999999"); *bad;
         bad++) {
        ASSERT_STATUS(ckpt__codec_parse(text("zlib:%s", *bad), &codec, &level), CKPT_EARG);
        ASSERT_CONTAINS(ckpt_last_error(), "1 to 9");
    }
}
