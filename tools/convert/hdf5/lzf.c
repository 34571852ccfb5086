/* Decodes LZF, the filter that h5py has built in and HDF5 lacks. */
#include "h5.h"
#include "util/bytes.h"

enum { LZF_FILTER = 32000, LONG_MATCH = 7 };

/* A control byte below 32 counts literals. Any other starts a match: its top three bits are the
 * length, which a further byte extends, and the other five and one more byte are the distance. */
static bool expand(ckpt_cursor in, ckpt_buffer *out) {
    while (in.left > 0 && !out->failed) {
        size_t control = ckpt__take_le(&in, 1), length = control >> 5;
        if (length == 0) {
            ckpt_slice literals = ckpt__take_bytes(&in, control + 1);
            ckpt__buffer_add(out, literals.data, literals.size);
            continue;
        }
        length += 2 + (length == LONG_MATCH ? ckpt__take_le(&in, 1) : 0);
        size_t distance = ((control & 31) << 8) + ckpt__take_le(&in, 1) + 1;
        uint8_t *to = distance <= out->size ? ckpt__buffer_extend(out, length) : NULL;
        if (!to) return false;
        for (const uint8_t *from = to - distance; length > 0; length--)
            *to++ = *from++;
    }
    return !in.bad && !out->failed;
}

/* The third setting is the size of a chunk, which HDF5 reads whatever the stream gave. */
static size_t decode(unsigned flags, size_t count, const unsigned settings[], size_t size,
                     size_t *room, void **chunk) {
    ckpt_buffer out = {0};
    bool sound = flags & H5Z_FLAG_REVERSE && expand(ckpt__cursor((ckpt_slice){*chunk, size}), &out);
    size_t needed = ckpt__max(out.size, count >= 3 ? settings[2] : 0);
    void *decoded = sound && out.size > 0 ? H5allocate_memory(needed, true) : NULL;
    size = decoded ? out.size : 0;
    if (decoded) {
        (void)H5free_memory(*chunk);
        *chunk = memcpy(decoded, out.data, size);
        *room = needed;
    }
    ckpt__buffer_free(&out);
    return size;
}

void h5_register_lzf(void) {
    const H5Z_class2_t lzf = {H5Z_CLASS_T_VERS, LZF_FILTER, .decoder_present = true, .name = "lzf",
                              .filter = decode};
    (void)H5Zregister(&lzf);
}
