#include "queue.h"

#include <signal.h>

/* Called, and returns, with the mutex held. */
static void run_waiting(ckpt_queue *q) {
    while (q->first) {
        ckpt_task *task = q->first;
        bool skipped = q->failure.status != CKPT_OK;
        q->first = task->next;
        pthread_mutex_unlock(&q->mutex);
        ckpt_status status = skipped ? CKPT_OK : task->run(task);
        pthread_mutex_lock(&q->mutex);
        task->succeeded = ckpt__remember(&q->failure, status) == CKPT_OK && !skipped;
        task->done = true;
        pthread_cond_signal(&q->progress);
    }
}

static void *work(void *queue) {
    ckpt_queue *q = queue;
    pthread_mutex_lock(&q->mutex);
    for (run_waiting(q); !q->ending; run_waiting(q))
        pthread_cond_wait(&q->work, &q->mutex);
    pthread_mutex_unlock(&q->mutex);
    return NULL;
}

/* A thread inherits its creator's signal mask, and signals are the application's. */
static void start_thread(ckpt_queue *q) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    q->thread_count += pthread_create(&q->threads[q->thread_count], NULL, work, q) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void ckpt__queue_add(ckpt_queue *q, ckpt_task *task, unsigned threads) {
    if (q->thread_count == 0) {
        q->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        q->work = q->progress = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    }
    if (q->thread_count < threads && q->thread_count < CKPT_MOST_THREADS) start_thread(q);
    *task = (ckpt_task){.run = task->run};
    pthread_mutex_lock(&q->mutex);
    *(q->first ? &q->last->next : &q->first) = task;
    q->last = task;
    pthread_cond_signal(&q->work);
    if (q->thread_count == 0) run_waiting(q);
    pthread_mutex_unlock(&q->mutex);
}

bool ckpt__queue_done(ckpt_queue *q, const ckpt_task *task, bool wait) {
    pthread_mutex_lock(&q->mutex);
    while (wait && !task->done)
        pthread_cond_wait(&q->progress, &q->mutex);
    bool done = task->done;
    pthread_mutex_unlock(&q->mutex);
    return done;
}

ckpt_status ckpt__queue_drain(ckpt_queue *q) {
    if (q->thread_count > 0) {
        pthread_mutex_lock(&q->mutex);
        q->ending = true;
        pthread_cond_broadcast(&q->work);
        pthread_mutex_unlock(&q->mutex);
    }
    while (q->thread_count > 0)
        pthread_join(q->threads[--q->thread_count], NULL);
    ckpt_status status = ckpt__recall(&q->failure);
    q->failure.status = CKPT_OK;
    q->ending = false;
    return status;
}
