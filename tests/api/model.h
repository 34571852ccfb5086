/* A random step, held plainly in memory. Every rank makes the same one from the same seed. */
#ifndef CKPT_TESTS_MODEL_H
#define CKPT_TESTS_MODEL_H

#include "tests/api/job.h"
#include "util/buffer.h"

enum { MAX_ENTRIES = 24, MAX_BLOCKS = 24, MAX_ATTRS = 8, ROUNDS = 3 };

typedef struct {
    ckpt_box box;
    int writer, round; /* a flush may follow each round */
    uint8_t *data;     /* dense */
} model_block;

typedef struct {
    ckpt_entry entry;
    unsigned flags;
    uint8_t *data;    /* the whole file or array */
    uint8_t *covered; /* arrays: nonzero for each byte of `data` that a block holds */
    unsigned putters; /* files: a bit for each rank that puts it */
    int round;
    model_block blocks[MAX_BLOCKS]; /* by writer, then call order */
    int block_count;
} model_entry;

typedef struct {
    const char *owner;
    ckpt_attr attr;
    uint8_t *values;
    unsigned putters;
} model_attr;

typedef struct {
    uint64_t seed;
    int writers;
    model_entry entries[MAX_ENTRIES]; /* by name */
    int entry_count;
    model_attr attrs[MAX_ATTRS]; /* by key */
    int attr_count;
    ckpt_arena memory;
} model;

/* Only the ranks in the bit set `active` put anything. Versions of one seed have the same entries
 * and blocks, and share some of their bytes. */
model *make_model(uint64_t seed, int version, int writers, unsigned active);
void free_model(model *m);
void *model_alloc(model *m, size_t size);

/* Collective. */
void write_model(const job *j, ckpt_container *c, int64_t number, model *m);
/* Collective. Compares what `r` lists and random parts of what it holds, and finishes it. */
void check_model(const job *j, ckpt_reader *r, model *m);

/* ---- Boxes in memory ---- */

static inline bool one_in(rng *r, uint64_t n) {
    return rng_below(r, n) == 0;
}

/* Memory that holds a box, with strides that are never left out. */
typedef struct {
    uint8_t *memory, *first;
    size_t size;
    int64_t stride[CKPT_MAX_DIMS];
} view;

uint64_t box_elements(const ckpt_box *box);
ckpt_box random_box(rng *r, const ckpt_entry *array);
/* Memory for `box`: dense, or padded, transposed and reversed at random. Sets the box's strides. */
view random_view(model *m, rng *r, ckpt_box *box, size_t element);
/* `box` as dense memory of its own. */
view dense_view(const ckpt_box *box, size_t element, uint8_t *data);
/* `box` inside the whole array. */
view global_view(const ckpt_box *box, size_t element, uint8_t *data);
/* Skips elements that are 0 in `mask`, which is NULL or laid out like `from`. */
void copy_box(const ckpt_box *box, size_t element, view to, view from, const uint8_t *mask);

#endif
