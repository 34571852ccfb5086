#include "conversion.h"

#include "ckpt_tools.h"

typedef struct {
    ckpt_sink sink;
    ckpt_type stored, asked;
    ckpt_view memory;
    uint8_t *base;
} conversion;

bool ckpt__may_get_as(ckpt_type stored, ckpt_type asked, unsigned flags) {
    return stored == asked ||
           (flags & CKPT_CONVERT && ckpt_is_numeric(stored) && ckpt_is_numeric(asked));
}

/* The engine cuts bytes only at multiples of every element size, so `bytes` holds whole ones. */
static ckpt_status take_converted(const ckpt_sink *sink, uint64_t position, ckpt_slice bytes) {
    const conversion *c = (const conversion *)sink;
    size_t from_size = ckpt_type_size(c->stored), to_size = ckpt_type_size(c->asked);
    size_t count = bytes.size / from_size;
    uint64_t first = position / from_size;
    if (c->memory.ndims == 0)
        return ckpt_convert(c->asked, c->base + first * to_size, c->stored, bytes.data, count);
    uint8_t dense[16 << 10];
    for (size_t done = 0, part = 0; done < count; done += part) {
        part = ckpt__min(count - done, sizeof dense / to_size);
        CKPT_TRY(ckpt_convert(c->asked, dense, c->stored, bytes.data + done * from_size, part));
        ckpt__view_scatter(&c->memory, c->base, (first + done) * to_size, part * to_size, dense);
    }
    return CKPT_OK;
}

ckpt_status ckpt__convert_region(ckpt_wants *wants, ckpt_region *region, ckpt_type stored,
                                 ckpt_type asked) {
    conversion c = {{take_converted, .takes_zeros = true},
                    .stored = stored,
                    .asked = asked,
                    .memory = *region->memory,
                    .base = region->base};
    region->sink = ckpt__arena_copy(&wants->arena, &c, sizeof c);
    return region->sink ? CKPT_OK : CKPT_NO_MEMORY();
}
