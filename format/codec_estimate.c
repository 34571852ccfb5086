/* Looks at the four-byte words at m = 5 * sqrt(size) irregular positions.
 *
 * If a share f of the bytes repeats earlier ones, at whatever distance, about m * m * f / size =
 * 25 * f sampled words match another. So a tenth of repeats is nearly always seen, and in noise
 * two equal words are rare. Trying the codec on a prefix would miss long periods, and a histogram
 * alone would miss them all. */
#include "codec_estimate.h"

#include <string.h>

enum {
    FEWEST_BYTES = 256, /* below this a sample says little, and the codec is quick */
    SAMPLES_PER_ROOT = 5,
    MOST_SLOT_BITS = 13,
    RUN_SHARE = 32 /* runs of one value matter once they are one part in this many */
};

static size_t square_root(size_t n) {
    size_t root = 0;
    for (size_t bit = (size_t)1 << 15; bit > 0; bit /= 2) {
        if ((root + bit) * (root + bit) <= n) root += bit;
    }
    return root;
}

/* In noise, one pair of samples in 256 is equal. A quarter more than that is worth about 2% to an
 * entropy coder, and is beyond chance for all but the smallest samples. */
static bool is_skewed(const uint32_t histogram[256], uint64_t samples) {
    uint32_t squares = 0;
    for (int value = 0; value < 256; value++)
        squares += histogram[value] * histogram[value];
    return (squares - samples) * 256 * 4 > samples * (samples - 1) * 5;
}

bool ckpt__may_shrink(const uint8_t *bytes, size_t size, bool entropy_coded) {
    if (size < FEWEST_BYTES) return true;
    size_t planned = SAMPLES_PER_ROOT * square_root(size);
    uint64_t gap_range = 2 * size / planned - 1;

    unsigned slot_bits = 8;
    while (slot_bits < MOST_SLOT_BITS && ((size_t)1 << slot_bits) < 2 * planned)
        slot_bits++;
    uint32_t seen[1 << MOST_SLOT_BITS], histogram[256] = {0};
    memset(seen, 0, sizeof *seen << slot_bits);

    size_t samples = 0, runs = 0;
    uint32_t dice = 0;
    for (size_t at = 0; at <= size - sizeof(uint32_t); samples++) {
        uint32_t word;
        memcpy(&word, bytes + at, sizeof word);
        histogram[bytes[at]]++;
        /* One short run, such as a boundary row, meets itself many times: count those apart. */
        if (word == (word << 8 | word >> 24)) {
            if (++runs > planned / RUN_SHARE) return true;
        } else {
            uint32_t *slot = &seen[word * 0x9E3779B1U >> (32 - slot_bits)];
            if (*slot == word) return true;
            *slot = word;
        }
        dice = dice * 1664525U + 1013904223U;
        at += 1 + (size_t)(dice * gap_range >> 32);
    }
    return entropy_coded && is_skewed(histogram, samples);
}
