/* The queue: the library's only threads. They run tasks beside the rank, for write-behind,
 * read-ahead and verification. They make no MPI call, and take no signal.
 * Invariant: once a task has failed, those that have not started are skipped. */
#ifndef CKPT_QUEUE_H
#define CKPT_QUEUE_H

#include "util/error.h"

#include <pthread.h>

enum { CKPT_MOST_THREADS = 64 };

/* The first member of a structure that holds the task's arguments. */
typedef struct ckpt_task {
    ckpt_status (*run)(struct ckpt_task *task);
    /* The queue's. */
    struct ckpt_task *next;
    bool done, succeeded;
} ckpt_task;

/* Zeroed is empty. It stays at one address until it is drained. */
typedef struct {
    pthread_t threads[CKPT_MOST_THREADS];
    unsigned thread_count;
    pthread_mutex_t mutex; /* guards the rest, and the tasks' last three members */
    pthread_cond_t work, progress;
    ckpt_task *first, *last;
    bool ending;
    ckpt_failure failure;
} ckpt_queue;

/* Tasks start in order, on up to `threads` threads, or on the caller's if none can be created. */
void ckpt__queue_add(ckpt_queue *q, ckpt_task *task, unsigned threads);
/* Tells whether the task has been run or skipped. With `wait`, waits until it has. */
bool ckpt__queue_done(ckpt_queue *q, const ckpt_task *task, bool wait);
/* Waits for every task, ends the threads, and gives the first failure. The queue is then empty. */
ckpt_status ckpt__queue_drain(ckpt_queue *q);

#endif
