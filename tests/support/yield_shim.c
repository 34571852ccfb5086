/* Preloaded into test ranks. MPICH over UCX spins while it waits, so with more ranks than cores
 * each collective costs whole time slices. This yields the core whenever a poll finds nothing. */
#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

enum { SLOW_YIELD_NS = 1000000, NAPS = 300 };

static long long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* A yield to a busy program lasts its whole time slice, whereas a sleeper is woken at once. */
static void give_way(void) {
    static int naps_left;
    if (naps_left > 0) {
        naps_left--;
        nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
        return;
    }
    long long start = now_ns();
    sched_yield();
    if (now_ns() - start > SLOW_YIELD_NS) naps_left = NAPS;
}

__attribute__((visibility("default"))) unsigned ucp_worker_progress(void *worker);

unsigned ucp_worker_progress(void *worker) {
    static unsigned (*progress)(void *);
    if (!progress) *(void **)&progress = dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = progress(worker);
    if (events == 0) give_way();
    return events;
}

__attribute__((visibility("default"))) void *ucp_disconnect_nb(void *endpoint);

/* Between the nodes of the test cluster, MPICH 4.0 can hang in MPI_Finalize(): a rank waits to
 * disconnect by TCP from one that has stopped polling. The process's exit closes the socket. */
void *ucp_disconnect_nb(void *endpoint) {
    if (getenv("CKPT_CLUSTER")) return NULL;
    void *(*disconnect)(void *) = NULL;
    *(void **)&disconnect = dlsym(RTLD_NEXT, "ucp_disconnect_nb");
    return disconnect(endpoint);
}
