/* Rewriting a container without its free space.
 * Invariant: the new file is built beside the old one, under the writer's lock, and takes its name
 * only when it is whole and durable. Until then the old file is not written. */
#ifndef CKPT_COMPACT_H
#define CKPT_COMPACT_H

#include "src/comm/group.h"
#include "src/volume/query.h"

static inline void ckpt__meter_advance(ckpt_meter m, uint64_t bytes) {
    if (m.advance) m.advance(m.context, bytes);
}

/* The steps to copy out of a volume, and what its catalog says of them. */
typedef struct {
    ckpt_volume *volume;
    /* What cannot be read counts as zeros, since it may be a part that no step uses. */
    bool damaged;
    bool folds; /* their subfiles go into the new file, as those of a damaged one always do */
    /* The rest matter on rank 0 alone. */
    ckpt_rows rows; /* sorted */
    ckpt_current current;
    uint64_t next_serial, next_address;
} ckpt_step_set;

/* Replaces the one file of `c`, or in a series the steps' own, by a dense one that holds them. */
ckpt_agreed ckpt__rebuild(ckpt_container *c, ckpt_status status, const ckpt_step_set *steps,
                          ckpt_meter meter);

enum { CKPT_BULK_BYTES = 4 << 20 };

/* Local. Gives zeros for each sector that is unreadable or past the end of the file. */
ckpt_status ckpt__read_what_is_left(ckpt_file *f, uint64_t offset, uint8_t *data, size_t size);
/* Local. This rank's part of the first `length` bytes of a file, in whole `unit`s. */
ckpt_range ckpt__own_part(const ckpt_container *c, uint64_t length, uint64_t unit);

#endif
