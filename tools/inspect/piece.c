#include "piece.h"

#include "util/bytes.h"

typedef struct {
    const cli_call *call;
    ckpt_type type;
    inspect_fill *fill;
} fill_search;

static ckpt_status take_fill(void *context, const char *owner, const ckpt_attr *attr,
                             const void *values) {
    const fill_search *search = context;
    ckpt_type type = search->type;
    search->fill->given = attr->count == 1 &&
                          ckpt_convert(type, search->fill->value, attr->type, values, 1) == CKPT_OK;
    if (!search->fill->given)
        cli_warn(search->call, "%s: its _FillValue is not one %s, so its holes have no value",
                 owner, ckpt_type_name(type));
    return CKPT_OK;
}

ckpt_status inspect_find_fill(const cli_call *call, ckpt_reader *reader, const ckpt_entry *entry,
                              ckpt_type type, inspect_fill *out) {
    *out = (inspect_fill){0};
    if (!entry->untiled) return CKPT_OK;
    return ckpt_visit_attr(reader, entry->name, "_FillValue", take_fill,
                           &(fill_search){call, type, out});
}

static void repeat(uint8_t *bytes, size_t size, const uint8_t *value, size_t width) {
    enum { IN_CACHE = 16 << 10 };
    memcpy(bytes, value, width);
    for (size_t done = width, step = 0; done < size; done += step) {
        step = ckpt__min(ckpt__min(done, IN_CACHE), size - done);
        memcpy(bytes + done, bytes, step);
    }
}

typedef struct {
    ckpt_reader *reader;
    const ckpt_entry *entry;
    const ckpt_box *box;
    const inspect_piece *piece; /* of `box` */
} assembly;

static ckpt_status read_part(void *context, const cli_tile *part) {
    const assembly *whole = context;
    ckpt_box strided = part->box;
    uint64_t stride = ckpt_type_size(whole->piece->type);
    uint8_t *corner = whole->piece->bytes + cli_element_in(whole->box, &strided, 0) * stride;
    for (int d = strided.ndims - 1; d >= 0; stride *= whole->box->count[d--])
        strided.stride[d] = (int64_t)stride;
    return ckpt_read_array(whole->reader, whole->entry->name, whole->piece->type, &strided, corner);
}

static ckpt_status cover_holes(void *context, const ckpt_block *block) {
    const assembly *whole = context;
    ckpt_box part = cli_box_clip(&block->box, whole->box);
    uint64_t run = cli_run_in(whole->box, &part);
    for (uint64_t done = 0, total = cli_box_elements(&part); done < total; done += run)
        memset(whole->piece->holes + cli_element_in(whole->box, &part, done), 0, run);
    return CKPT_OK;
}

/* Whether the box is one run of the block's bytes. */
static bool is_run_of(const ckpt_block *block, const ckpt_box *box) {
    ckpt_box part = cli_box_clip(box, &block->box);
    return cli_run_in(&block->box, &part) == cli_box_elements(box);
}

ckpt_status inspect_read_piece(ckpt_reader *reader, const ckpt_entry *entry,
                               const inspect_fill *fill, const cli_tile *tile, int side,
                               inspect_piece *out) {
    const ckpt_box *box = &tile->box;
    size_t width = ckpt_type_size(out->type), count = cli_box_elements(box);
    if (!entry->is_array)
        return ckpt_read_file(reader, entry->name, box->start[0], count, out->bytes);
    /* Finding a block by its key is much quicker than searching by position. */
    const ckpt_block *block = &tile->last[side];
    if (tile->blocks[side] == 1 && out->type == entry->type && is_run_of(block, box)) {
        out->holes = NULL;
        uint64_t offset = cli_element_in(&block->box, box, 0) * width;
        return ckpt_read_block(reader, entry->name, block, offset, count * width, out->bytes);
    }

    if (entry->untiled) repeat(out->bytes, count * width, fill->value, width);
    if (out->holes) memset(out->holes, 1, count);
    if (entry->untiled && tile->blocks[side] == 0) return CKPT_OK;
    assembly whole = {reader, entry, box, out};
    cli_tiling parts = {{reader}, entry, UINT64_MAX, read_part, .context = &whole};
    CKPT_TRY(tile->blocks[side] > CLI_MOST_BLOCKS ? cli_each_tile(&parts, box)
                                                  : read_part(&whole, tile));
    return out->holes ? ckpt_each_block_in(reader, entry->name, box, cover_holes, &whole) : CKPT_OK;
}
