/* A box is halved until it is a tile, each time where that makes few chunks be read twice. */
#include "tiles.h"

#include "util/bytes.h"

enum {
    /* A tile may span this many times its stored bytes, and this many more for each block: up to
     * there, passing over holes is cheaper than searching the index again. */
    SPREAD = 4,
    SLACK_BYTES = 16 << 10,
    /* Reading an untiled array holds a record of each block that the box meets, so a tile meets a
     * bounded number. */
    MOST_BLOCKS = 1 << 15
};

/* What the blocks that meet a box tell about it. Sums are doubles, as overlaps may overflow. */
typedef struct {
    const ckpt_box *box;
    double width, chunk_bytes;
    double blocks, stored;                            /* `stored` is in bytes */
    uint64_t low[CKPT_MAX_DIMS], high[CKPT_MAX_DIMS]; /* enclose what is stored */
    uint64_t cut[CKPT_MAX_DIMS];                      /* 0 if no block has a face inside */
    double read_twice[CKPT_MAX_DIMS];                 /* bytes, if the box is cut there */
} block_stats;

uint64_t cli_box_elements(const ckpt_box *box) {
    uint64_t elements = 1;
    for (int d = 0; d < box->ndims; d++)
        elements *= box->count[d];
    return elements;
}

static uint64_t end_of(const ckpt_box *box, int d) {
    return box->start[d] + box->count[d];
}

static uint64_t middle_of(const ckpt_box *box, int d) {
    return box->start[d] + box->count[d] / 2;
}

ckpt_box cli_box_clip(const ckpt_box *box, const ckpt_box *window) {
    ckpt_box part = *box;
    for (int d = 0; d < box->ndims; d++) {
        part.start[d] = ckpt__max(box->start[d], window->start[d]);
        uint64_t end = ckpt__min(end_of(box, d), end_of(window, d));
        part.count[d] = end > part.start[d] ? end - part.start[d] : 0;
    }
    return part;
}

static uint64_t distance(uint64_t a, uint64_t b) {
    return a > b ? a - b : b - a;
}

static void offer_cut(block_stats *s, int d, uint64_t face) {
    if (face == s->box->start[d] || face == end_of(s->box, d)) return;
    uint64_t middle = middle_of(s->box, d);
    if (s->cut[d] == 0 || distance(face, middle) < distance(s->cut[d], middle)) s->cut[d] = face;
}

static ckpt_status measure_block(void *context, const ckpt_block *block) {
    block_stats *s = context;
    ckpt_box part = cli_box_clip(&block->box, s->box);
    for (int d = 0; d < part.ndims; d++) {
        s->low[d] = s->blocks > 0 ? ckpt__min(s->low[d], part.start[d]) : part.start[d];
        s->high[d] = ckpt__max(s->high[d], end_of(&part, d));
        offer_cut(s, d, part.start[d]);
        offer_cut(s, d, end_of(&part, d));
    }
    s->blocks++;
    s->stored += (double)cli_box_elements(&part) * s->width;
    return CKPT_OK;
}

static double lesser(double a, double b) {
    return a < b ? a : b;
}

/* About how many bytes of a block's chunks are read to get a part of it. */
static double bytes_touched(const block_stats *s, const ckpt_block *block, const ckpt_box *part) {
    double touched = (double)block->size, stride = touched, rows = 1;
    for (int d = 0; d < part->ndims; d++) {
        stride /= (double)block->box.count[d];
        double row = stride * (double)part->count[d];
        touched = lesser(touched, rows * (row > s->chunk_bytes ? row : s->chunk_bytes));
        rows *= (double)part->count[d];
    }
    return touched;
}

/* A cut splits one chunk in each of the rows that it crosses, until it has split them all. */
static ckpt_status price_cuts(void *context, const ckpt_block *block) {
    block_stats *s = context;
    ckpt_box part = cli_box_clip(&block->box, s->box);
    double split = s->chunk_bytes, all = bytes_touched(s, block, &part);
    for (int d = 0; d < part.ndims; d++) {
        if (part.start[d] < s->cut[d] && s->cut[d] < end_of(&part, d))
            s->read_twice[d] += lesser(split, all);
        split *= (double)part.count[d];
    }
    return CKPT_OK;
}

static ckpt_status each_block(const cli_tiling *t, ckpt_block_visitor visit, block_stats *s) {
    for (int i = 0; i < 2 && t->readers[i]; i++) {
        s->chunk_bytes = (double)ckpt_chunk_bytes(t->readers[i]);
        CKPT_TRY(ckpt_each_block_in(t->readers[i], t->entries[i].name, s->box, visit, s));
    }
    return CKPT_OK;
}

/* The first dimension that is cheap to cut, as that keeps rows long; else the cheapest. */
static int choose_dimension(const block_stats *s) {
    int best = -1;
    for (int d = 0; d < s->box->ndims; d++) {
        if (s->box->count[d] == 1) continue;
        if (s->read_twice[d] <= s->stored / 4) return d;
        if (best < 0 || s->read_twice[d] < s->read_twice[best]) best = d;
    }
    return best;
}

static ckpt_status halve(const cli_tiling *t, block_stats *s) {
    for (int d = 0; d < s->box->ndims; d++)
        if (s->cut[d] == 0) s->cut[d] = middle_of(s->box, d);
    CKPT_TRY(each_block(t, price_cuts, s));
    int d = choose_dimension(s);
    ckpt_box lower = *s->box, upper = *s->box;
    lower.count[d] = s->cut[d] - lower.start[d];
    upper.start[d] = s->cut[d];
    upper.count[d] -= lower.count[d];
    CKPT_TRY(cli_each_tile(t, &lower));
    return cli_each_tile(t, &upper);
}

ckpt_status cli_each_tile(const cli_tiling *tiling, const ckpt_box *box) {
    bool first_solid = !tiling->entries[0].untiled;
    bool last_solid = tiling->readers[1] ? !tiling->entries[1].untiled : first_solid;
    uint64_t elements = cli_box_elements(box);
    bool fits = elements <= tiling->room;
    if (elements == 0) return CKPT_OK;
    if (fits && first_solid && last_solid) return tiling->visit(tiling->context, box);

    block_stats s = {.box = box, .width = (double)ckpt_type_size(tiling->entries->type)};
    CKPT_TRY(each_block(tiling, measure_block, &s));
    /* A gap in a tiled array is damage, which reading it will report. */
    if (!first_solid && !last_solid) {
        if (s.blocks == 0) return CKPT_OK;
        ckpt_box used = *box;
        for (int d = 0; d < box->ndims; d++) {
            used.start[d] = s.low[d];
            used.count[d] = s.high[d] - s.low[d];
        }
        if (cli_box_elements(&used) < elements) return cli_each_tile(tiling, &used);
    }
    double bytes = (double)elements * s.width;
    bool sparse = s.blocks > 0 && bytes > SPREAD * s.stored + SLACK_BYTES * s.blocks;
    /* Halving does not part blocks that each fill much of the box. */
    bool crowded = s.blocks > MOST_BLOCKS && SPREAD * s.stored < bytes * s.blocks;
    return fits && !sparse && !crowded ? tiling->visit(tiling->context, box) : halve(tiling, &s);
}
