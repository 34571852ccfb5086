#include "overlay.h"

enum { DEEPEST = 1024 };

typedef struct {
    const ckpt_block_record *blocks;
    ckpt_buffer stack; /* size_t: for each box being cut, the blocks that meet it, winner first */
    ckpt_part_visitor visit;
    void *context;
} overlay;

static int winner_first(const void *a, const void *b) {
    const ckpt_block_record *x = a, *y = b;
    if (x->writer != y->writer) return x->writer < y->writer ? 1 : -1;
    return ckpt__order(y->sequence, x->sequence);
}

static const ckpt_block_record *block_at(const overlay *o, size_t at) {
    return &o->blocks[CKPT_ITEMS(size_t, o->stack)[at]];
}

/* Of the blocks' faces inside the box, the one that is most nearly in the middle of a side. */
static void choose_cut(const overlay *o, size_t first, size_t end, const ckpt_bounds *box,
                       int *dimension, uint64_t *cut) {
    double best = -1;
    for (size_t at = first; at < end; at++) {
        const ckpt_bounds *block = &block_at(o, at)->bounds;
        for (int face = 0; face < 2 * box->ndims; face++) {
            int d = face / 2;
            uint64_t where = face % 2 ? block->high[d] : block->low[d];
            if (where <= box->low[d] || where >= box->high[d]) continue;
            double balance = (double)ckpt__min(where - box->low[d], box->high[d] - where) /
                             (double)(box->high[d] - box->low[d]);
            if (balance <= best) continue;
            best = balance;
            *dimension = d;
            *cut = where;
        }
    }
}

/* Bisects the box until one block, or none, fills it. The stack has candidates from `above` on. */
static ckpt_status resolve(overlay *o, size_t above, const ckpt_bounds *box, unsigned depth) {
    size_t first = CKPT_COUNT(size_t, o->stack);
    for (size_t at = above; at < first; at++) {
        ckpt_bounds common;
        size_t index = CKPT_ITEMS(size_t, o->stack)[at];
        if (!ckpt__bounds_intersect(&o->blocks[index].bounds, box, &common)) continue;
        ckpt__buffer_add(&o->stack, &index, sizeof index);
        if (ckpt__bounds_contain(&common, box)) break; /* it hides all that follow */
    }
    CKPT_TRY(ckpt__buffer_status(&o->stack));
    size_t end = CKPT_COUNT(size_t, o->stack);
    if (end == first || ckpt__bounds_contain(&block_at(o, first)->bounds, box)) {
        CKPT_TRY(o->visit(o->context, end > first ? block_at(o, first) : NULL, box));
    } else {
        if (depth == DEEPEST) return CKPT_FAIL(CKPT_ELIMIT, "its blocks overlap too intricately");
        int d = 0;
        uint64_t cut = 0;
        choose_cut(o, first, end, box, &d, &cut);
        ckpt_bounds lower = *box, upper = *box;
        lower.high[d] = upper.low[d] = cut;
        CKPT_TRY(resolve(o, first, &lower, depth + 1));
        CKPT_TRY(resolve(o, first, &upper, depth + 1));
    }
    o->stack.size = first * sizeof(size_t);
    return CKPT_OK;
}

ckpt_status ckpt__overlay(ckpt_buffer *blocks, const ckpt_bounds *box, ckpt_part_visitor visit,
                          void *context) {
    ckpt__buffer_sort(blocks, sizeof(ckpt_block_record), winner_first);
    overlay o = {
        .blocks = CKPT_ITEMS(ckpt_block_record, *blocks), .visit = visit, .context = context};
    for (size_t i = 0; i < CKPT_COUNT(ckpt_block_record, *blocks); i++)
        ckpt__buffer_add(&o.stack, &i, sizeof i);
    ckpt_status status = resolve(&o, 0, box, 0);
    ckpt__buffer_free(&o.stack);
    return status;
}
