/* A caller's mover, as puts and gets check and call it. */
#ifndef CKPT_MOVER_H
#define CKPT_MOVER_H

#include "util/bytes.h"

/* The most that one call moves: enough to hide the latency of a copy from a device. */
enum { CKPT_MOVE_BYTES = 4 << 20 };

typedef struct {
    ckpt_mover move;
    void *context;
} ckpt_bound_mover;

/* Checks that the box is dense, and that there is a mover unless it is empty. */
ckpt_status ckpt__check_mover(ckpt_mover move, const ckpt_box *box, ckpt_type type);
/* Calls the mover as often as it takes, and describes its failure. */
ckpt_status ckpt__move(ckpt_bound_mover mover, uint64_t offset, size_t size, uint8_t *bytes);

#endif
