/* How many threads the read engine may share a rank's chunks among. */
#ifndef CKPT_THREADS_H
#define CKPT_THREADS_H

#include "contents.h"

enum { CKPT_SHORTEST_RUN = 4 << 20 }; /* the least that is worth a thread */

/* `wanted` or, if that is 0, one for each core; but no more than bounded memory allows. */
unsigned ckpt__choose_threads(const ckpt_contents *step, unsigned wanted);

#endif
