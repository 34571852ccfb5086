/* A box is halved until it is a tile, each time where that makes few chunks be read twice, as in
 * building a k-d tree. The index is searched until a box meets few enough blocks to hold. */
#include "tiles.h"

#include "util/buffer.h"
#include "util/bytes.h"

enum {
    /* A tile may span this many times its stored bytes, and this many more for each block: up to
     * there, passing over holes is cheaper than another tile. */
    SPREAD = 4,
    SLACK_BYTES = 1 << 10
};

/* A block, in less memory than a ckpt_block. */
typedef struct {
    uint64_t low[CKPT_MAX_DIMS], high[CKPT_MAX_DIMS];
    uint64_t sequence;
    int writer, side;
} extent;

typedef struct {
    const cli_tiling *tiling;
    double width[2], chunk_bytes[2];
    bool any_tiled, is_text;
    ckpt_buffer held;     /* extent: the blocks of the box last searched for */
    ckpt_buffer pointers; /* to those */
} tiler;

/* A box, and what the blocks that meet it tell. Sums are doubles, as overlaps may overflow. */
typedef struct {
    tiler *tiler;
    const ckpt_box *box;
    const extent **blocks; /* NULL if they are not held */
    size_t count;
    double stored;                                    /* bytes */
    uint64_t low[CKPT_MAX_DIMS], high[CKPT_MAX_DIMS]; /* enclose what is stored */
    uint64_t cut[CKPT_MAX_DIMS];                      /* 0 if no block has a face inside */
    double read_twice[CKPT_MAX_DIMS];                 /* bytes, if the box is cut there */
    cli_tile *tile;
} node;

static uint64_t end_of(const ckpt_box *box, int d) {
    return box->start[d] + box->count[d];
}

static uint64_t middle_of(const ckpt_box *box, int d) {
    return box->start[d] + box->count[d] / 2;
}

/* ---- The blocks of a box ---- */

typedef void (*extent_visitor)(node *n, const extent *block);

typedef struct {
    node *node;
    extent_visitor visit;
    int side;
} search;

static ckpt_status visit_found(void *context, const ckpt_block *block) {
    const search *s = context;
    extent found = {.sequence = block->sequence, .writer = block->writer, .side = s->side};
    for (int d = 0; d < block->box.ndims; d++) {
        found.low[d] = block->box.start[d];
        found.high[d] = end_of(&block->box, d);
    }
    s->visit(s->node, &found);
    return CKPT_OK;
}

static ckpt_status each_block(node *n, extent_visitor visit) {
    const cli_tiling *t = n->tiler->tiling;
    for (size_t i = 0; n->blocks && i < n->count; i++)
        visit(n, n->blocks[i]);
    for (int side = 0; !n->blocks && side < 2; side++)
        if (t->readers[side])
            CKPT_TRY(ckpt_each_block_in(t->readers[side], t->entries[side].name, n->box,
                                        visit_found, &(search){n, visit, side}));
    return CKPT_OK;
}

static bool meets(const extent *block, const ckpt_box *box) {
    for (int d = 0; d < box->ndims; d++)
        if (block->high[d] <= box->start[d] || block->low[d] >= end_of(box, d)) return false;
    return true;
}

/* Moves those of the first `count` blocks that meet the box to the front. */
static void keep_intersecting(node *n, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const extent *block = n->blocks[i];
        if (!meets(block, n->box)) continue;
        n->blocks[i] = n->blocks[n->count];
        n->blocks[n->count++] = block;
    }
}

/* How far a block reaches inside the box. */
static double span(const node *n, const extent *block, int d) {
    return (double)(ckpt__min(block->high[d], end_of(n->box, d)) -
                    ckpt__max(block->low[d], n->box->start[d]));
}

static void offer_cut(node *n, int d, uint64_t face) {
    if (face <= n->box->start[d] || face >= end_of(n->box, d)) return;
    uint64_t middle = middle_of(n->box, d);
    if (n->cut[d] == 0 || cli_distance(face, middle) < cli_distance(n->cut[d], middle))
        n->cut[d] = face;
}

static void measure_block(node *n, const extent *block) {
    double bytes = n->tiler->width[block->side];
    for (int d = 0; d < n->box->ndims; d++) {
        n->low[d] = n->stored > 0 ? ckpt__min(n->low[d], block->low[d]) : block->low[d];
        n->high[d] = ckpt__max(n->high[d], block->high[d]);
        offer_cut(n, d, block->low[d]);
        offer_cut(n, d, block->high[d]);
        bytes *= span(n, block, d);
    }
    n->stored += bytes;
}

static void measure_and_hold(node *n, const extent *block) {
    measure_block(n, block);
    if (n->count++ < CLI_MOST_BLOCKS) ckpt__buffer_add(&n->tiler->held, block, sizeof *block);
}

static ckpt_status search_index(node *n) {
    tiler *t = n->tiler;
    ckpt__buffer_clear(&t->held);
    ckpt__buffer_clear(&t->pointers);
    CKPT_TRY(each_block(n, measure_and_hold));
    CKPT_TRY(ckpt__buffer_status(&t->held));
    if (n->count > CLI_MOST_BLOCKS) return CKPT_OK;
    n->blocks = ckpt__buffer_extend(&t->pointers, (n->count + 1) * sizeof(const extent *));
    if (!n->blocks) return CKPT_NO_MEMORY();
    for (size_t i = 0; i < n->count; i++)
        n->blocks[i] = &CKPT_ITEMS(extent, t->held)[i];
    return CKPT_OK;
}

/* ---- What reading and cutting cost ---- */

static double lesser(double a, double b) {
    return a < b ? a : b;
}

/* About how many bytes of a block's chunks are read to get its part of the box. */
static double bytes_touched(const node *n, const extent *block) {
    double chunk_bytes = n->tiler->chunk_bytes[block->side], stride = n->tiler->width[block->side];
    for (int d = 0; d < n->box->ndims; d++)
        stride *= (double)(block->high[d] - block->low[d]);
    double touched = stride, rows = 1;
    for (int d = 0; d < n->box->ndims && touched > chunk_bytes; d++) {
        stride /= (double)(block->high[d] - block->low[d]);
        double row = stride * span(n, block, d);
        touched = lesser(touched, rows * (row > chunk_bytes ? row : chunk_bytes));
        rows *= span(n, block, d);
    }
    return touched;
}

/* A cut splits one chunk in each of the rows that it crosses, until it has split them all. */
static void price_cuts(node *n, const extent *block) {
    double split = n->tiler->chunk_bytes[block->side];
    for (int d = 0; d < n->box->ndims; d++) {
        if (block->low[d] < n->cut[d] && n->cut[d] < block->high[d])
            n->read_twice[d] += lesser(split, bytes_touched(n, block));
        split *= span(n, block, d);
    }
}

/* The first dimension whose cut costs at most `cheap`, as that keeps rows long; else the
 * cheapest. -1 if none can be cut. */
static int choose_dimension(const node *n, double cheap, bool only_first) {
    int best = -1;
    for (int d = 0; d < n->box->ndims - n->tiler->is_text; d++) {
        if (n->box->count[d] == 1) continue;
        if (n->read_twice[d] <= cheap || only_first) return d;
        if (best < 0 || n->read_twice[d] < n->read_twice[best]) best = d;
    }
    return best;
}

/* Where to cut a box that is too large, so that the fewest tiles result. */
static uint64_t cut_between_full_tiles(const node *n, int d) {
    ckpt_box row = *n->box;
    row.count[d] = 1;
    uint64_t rows = ckpt__max(n->tiler->tiling->room / cli_box_elements(&row), 1);
    uint64_t tiles = (n->box->count[d] - 1) / rows + 1;
    return n->box->start[d] + tiles / 2 * rows;
}

/* ---- The recursion ---- */

static void describe_block(node *n, const extent *block) {
    n->tile->touched += bytes_touched(n, block);
    n->tile->blocks[block->side]++;
    ckpt_block *last = &n->tile->last[block->side];
    *last = (ckpt_block){*n->box, block->writer, block->sequence,
                         (uint64_t)n->tiler->width[block->side]};
    for (int d = 0; d < n->box->ndims; d++) {
        last->box.start[d] = block->low[d];
        last->size *= last->box.count[d] = block->high[d] - block->low[d];
    }
}

static ckpt_status visit_tile(node *n) {
    const cli_tiling *t = n->tiler->tiling;
    cli_tile tile = {.box = *n->box};
    n->tile = &tile;
    ckpt_status status = each_block(n, describe_block);
    n->tile = NULL;
    return status == CKPT_OK ? t->visit(t->context, &tile) : status;
}

static ckpt_status cut_into_tiles(tiler *t, const ckpt_box *box, const node *parent);

static ckpt_status halve(const node *n, int d) {
    ckpt_box lower = *n->box, upper = *n->box;
    lower.count[d] = n->cut[d] - lower.start[d];
    upper.start[d] = n->cut[d];
    upper.count[d] -= lower.count[d];
    CKPT_TRY(cut_into_tiles(n->tiler, &lower, n));
    return cut_into_tiles(n->tiler, &upper, n);
}

static ckpt_status visit_or_halve(node *n, bool skips_holes) {
    const cli_tiling *t = n->tiler->tiling;
    uint64_t elements = cli_box_elements(n->box);
    double bytes = (double)elements * (n->tiler->width[0] + n->tiler->width[1]);
    double blocks = (double)n->count;
    bool fits = elements <= t->room;
    bool sparse = skips_holes && bytes > SPREAD * n->stored + SLACK_BYTES * blocks;
    /* Halving cannot separate blocks that each fill much of the box. */
    bool parts = SPREAD * n->stored < bytes * blocks;
    bool must = !fits || sparse || (parts && n->count > CLI_MOST_BLOCKS && !t->in_order);
    bool may =
        t->preferred > 0 && (elements > t->preferred || (parts && n->count > CLI_FEW_BLOCKS));
    if (!must && !may) return visit_tile(n);

    for (int d = 0; d < n->box->ndims; d++)
        if (n->cut[d] == 0) n->cut[d] = middle_of(n->box, d);
    CKPT_TRY(each_block(n, price_cuts));
    /* The index goes by the first dimension, but any cut will do between blocks that are held. */
    double cheap = sparse && n->blocks ? 0 : n->stored / (must ? 4 : 8);
    int d = choose_dimension(n, cheap, t->in_order || (t->long_rows && !must));
    if (d < 0 && !fits) d = n->box->ndims - 1;
    if (d < 0 || (!must && n->read_twice[d] > cheap)) return visit_tile(n);
    if (!fits && !sparse && t->in_order && n->read_twice[d] > cheap)
        n->cut[d] = cut_between_full_tiles(n, d);
    return halve(n, d);
}

static ckpt_status cut_into_tiles(tiler *t, const ckpt_box *box, const node *parent) {
    node n = {.tiler = t, .box = box, .blocks = parent ? parent->blocks : NULL};
    if (n.blocks) keep_intersecting(&n, parent->count);
    CKPT_TRY(n.blocks ? each_block(&n, measure_block) : search_index(&n));
    /* A gap in a tiled array is damage, which reading it will report. */
    bool skips_holes = !t->any_tiled && !t->tiling->with_holes;
    if (!skips_holes) return visit_or_halve(&n, false);
    if (n.count == 0) return CKPT_OK;

    ckpt_box used = *box;
    bool shrinks = false;
    for (int d = 0; d < box->ndims - t->is_text; d++) {
        used.start[d] = ckpt__max(n.low[d], box->start[d]);
        used.count[d] = ckpt__min(n.high[d], end_of(box, d)) - used.start[d];
        /* Another search of the index pays only if the box shrinks by half. */
        shrinks |= used.count[d] < (n.blocks ? box->count[d] : box->count[d] / 2);
    }
    return shrinks ? cut_into_tiles(t, &used, &n) : visit_or_halve(&n, true);
}

ckpt_status cli_each_tile(const cli_tiling *tiling, const ckpt_box *box) {
    if (cli_box_elements(box) == 0) return CKPT_OK;
    tiler t = {.tiling = tiling};
    for (int side = 0; side < 2; side++) {
        if (!tiling->readers[side]) continue;
        const ckpt_entry *entry = &tiling->entries[side];
        t.width[side] = (double)ckpt_type_size(entry->type);
        t.chunk_bytes[side] = (double)ckpt_chunk_bytes(tiling->readers[side]);
        t.any_tiled |= !entry->untiled;
        t.is_text = entry->type == CKPT_TEXT && entry->ndims > 0;
    }
    ckpt_status status = cut_into_tiles(&t, box, NULL);
    ckpt__buffer_free(&t.held);
    ckpt__buffer_free(&t.pointers);
    return status;
}
