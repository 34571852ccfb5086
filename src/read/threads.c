#include "threads.h"

#include <sched.h>

unsigned ckpt__choose_threads(const ckpt_contents *step, unsigned wanted) {
    enum { THREADS_MEMORY = 40 << 20 };
    cpu_set_t cores;
    if (wanted == 0)
        wanted = sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores)
                                                                 : CKPT_MOST_THREADS;
    /* Each needs a stored chunk, its planes, its raw bytes, a part of them, and a window of small
     * chunks. */
    size_t each = 4 * step->record.chunk_bytes + (256 << 10);
    return (unsigned)ckpt__max(ckpt__min(wanted, THREADS_MEMORY / each), 1);
}
