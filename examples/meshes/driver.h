/* What the programs in this folder share. Each defines the `model` calls, and driver.c has main():
 *
 *     PROGRAM FILE LAST_STEP [KILL_AT]
 *
 * It resumes from FILE on any number of ranks, or starts afresh, and saves every tenth step. */
#ifndef DRIVER_H
#define DRIVER_H

#include <ckpt.h>

typedef struct {
    int rank, ranks;
} job;

typedef struct model model;

/* All are collective. */
model *model_new(job j);
void model_start(model *m);
void model_advance(model *m, int64_t step);
/* Makes the puts. If one fails, so does the commit that follows. */
void model_put(const model *m, ckpt_writer *w);
/* Replaces the model's state, and finishes `r`. */
ckpt_status model_get(model *m, ckpt_reader *r);
/* This rank's part of a sum that any difference in the state changes. */
uint64_t model_digest(const model *m);
void model_free(model *m);

/* Ends the job if memory runs out. */
void *resize(void *memory, size_t count, size_t size);
/* The first of `total` things that `rank` gets, if they are shared evenly. */
static inline int64_t first_of(int64_t total, int rank, int ranks) {
    return (total * rank + ranks - 1) / ranks;
}
/* Collective. Sends each of `*count` records to the rank in `to`. Gives those that arrive, in new
 * memory, and their count. */
void *send_records(const void *records, size_t size, const int *to, size_t *count);
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);

#endif
