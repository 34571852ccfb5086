/* A list of files under one directory, to be checked and then read in order. The cost of a small
 * file is its system calls, so several threads make them; none makes an MPI call. Local. */
#ifndef CKPT_SCR_BATCH_H
#define CKPT_SCR_BATCH_H

#include "origin.h"

enum { CKPT_BATCH_MAX_THREADS = 4 };

typedef struct ckpt_batch ckpt_batch;

typedef struct {
    ckpt_batch *batch;
    ckpt_origin_file file; /* its size is known after the check */
    int64_t expected_size; /* or -1 */
    int writer;
    bool shared;
    size_t place; /* in the window, if it is small */
} ckpt_batch_item;

/* Zeroed is closed. */
struct ckpt_batch {
    ckpt_origin origins[CKPT_BATCH_MAX_THREADS]; /* one for each thread */
    size_t threads;
    ckpt_buffer items; /* ckpt_batch_item */
    ckpt_arena names;
    size_t held;        /* bytes in those two */
    ckpt_buffer window; /* the bytes of the small items in the range below */
    size_t window_first, window_end;
    ckpt_failure fault; /* of the first read that failed, before a writer adds its own words */
};

/* Close `batch` whatever the outcome. */
ckpt_status ckpt__batch_open(ckpt_batch *batch, const char *directory, bool follow_links,
                             bool threaded);
void ckpt__batch_close(ckpt_batch *batch);

void ckpt__batch_clear(ckpt_batch *batch);
/* Copies the item and its name. */
ckpt_status ckpt__batch_add(ckpt_batch *batch, const ckpt_batch_item *item);
/* Finds every item's size, or fails with the fault of the first that is unsound. */
ckpt_status ckpt__batch_check(ckpt_batch *batch);
/* The `read` of a ckpt_source, for an item of a batch that has been checked. */
ckpt_status ckpt__batch_read(void *item, uint64_t offset, size_t size, void *data);

#endif
