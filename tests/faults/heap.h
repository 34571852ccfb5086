/* Stands between the library and the allocator, through the linker's --wrap. MPI and the codecs
 * are shared libraries, so their allocations pass it by. */
#ifndef CKPT_TESTS_HEAP_H
#define CKPT_TESTS_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* Until the next call, allocations are tracked, and fail if `refuse` says so. NULL stops both. */
void watch_heap(bool (*refuse)(void));
/* Tracked allocations that have not been freed. */
size_t live_allocations(void);

#endif
