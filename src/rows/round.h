/* One round of moving rows between the ranks that hold them and the hosts of their windows. Rows go
 * in messages of fixed size, so a rank needs no memory but its window and its plans.
 * The calls are collective, and give a local status. */
#ifndef CKPT_ROUND_H
#define CKPT_ROUND_H

#include "src/comm/group.h"
#include "windows.h"

/* Zeroed is closed. It must stay at one address while it is open. */
typedef struct {
    ckpt_group *group;
    ckpt_group alone;    /* stands in for a group of one, which has no messages of its own */
    ckpt_buffer scratch; /* the units that have arrived, or values being converted */

    ckpt_windows windows;
    uint64_t number;
    const ckpt_row_set *sets;
    size_t set_count;
    bool of_values; /* the units are the values of ragged rows */
    uint64_t base;  /* of ids, for messages */

    /* This rank's window. Unit i of it is the `size` bytes at `window + i * stride`. */
    uint8_t *window;
    size_t stride, size;
    ckpt_type type;
} ckpt_round;

/* Local. Close the round whatever the outcome. The caller then fills in the rest. */
ckpt_status ckpt__round_open(ckpt_round *round, ckpt_group *g);
void ckpt__round_close(ckpt_round *round);

static inline ckpt_span ckpt__own_window(const ckpt_round *round) {
    return ckpt__window_at(&round->windows, round->group->rank, round->number);
}

/* Fills each window from the sets. A row that comes twice, or not at all, gives CKPT_ETILING. */
ckpt_status ckpt__round_push(ckpt_round *round);
/* Fills the sets from the windows, and converts to each set's type. */
ckpt_status ckpt__round_pull(ckpt_round *round);

/* Moves on to the first round, from this one on, in which any rank has a share. False if none. */
bool ckpt__round_seek(ckpt_round *round);
/* A window has up to 64 parts, each of 1 << ckpt__part_shift() units. */
static inline unsigned ckpt__part_shift(const ckpt_windows *windows) {
    return windows->shift > 6 ? windows->shift - 6 : 0;
}
/* Gives a bit for each part of this rank's window that a pull will take from. */
uint64_t ckpt__round_wanted_parts(ckpt_round *round);

#endif
