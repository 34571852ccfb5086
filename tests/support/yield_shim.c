/* Preloaded into test ranks. MPICH over UCX spins while it waits, so with more ranks than cores
 * each collective costs whole time slices. This yields the core whenever a poll finds nothing. */
#include <dlfcn.h>
#include <sched.h>

__attribute__((visibility("default"))) unsigned ucp_worker_progress(void *worker);

unsigned ucp_worker_progress(void *worker) {
    static unsigned (*progress)(void *);
    if (!progress) *(void **)&progress = dlsym(RTLD_NEXT, "ucp_worker_progress");
    unsigned events = progress(worker);
    if (events == 0) sched_yield();
    return events;
}
