/* Computing and checking a step's parity, through its store. Local, with no MPI, so any thread may
 * do it that has a store of its own. Columns are independent, so ranks can share them in any way.
 *
 * The store has all of the record's extents, in which the parity's space is reserved, and its mode
 * is CKPT_WRITE_NOW. The step's bytes must be visible to it, whoever wrote them. */
#ifndef CKPT_STORE_PARITY_H
#define CKPT_STORE_PARITY_H

#include "store.h"

/* Share `part` of `parts`, of the columns from `first` on. Small steps leave later parts empty. */
ckpt_range ckpt__parity_share(const ckpt_parity *p, uint64_t first, int part, int parts);
/* Reads the data of these columns, and writes their parity. The caller syncs the store's file. */
ckpt_status ckpt__parity_fill(ckpt_store *s, const ckpt_parity *p, ckpt_range columns);
/* Counts the bytes of the sectors of parity that do not match the data. With `mend`, rewrites them.
 * Sectors that cannot be read are taken for zeros. */
ckpt_status ckpt__parity_check(ckpt_store *s, const ckpt_parity *p, bool mend, uint64_t *wrong);

/* A set of a group's members. */
typedef uint64_t ckpt_members;

/* What reading a group has shown of its members, in the columns that were read. */
typedef struct {
    ckpt_members present;    /* they hold more than the zeros between runs */
    ckpt_members unreadable; /* in whole or in part */
} ckpt_survey;

/* Reads like ckpt__store_read(), but gives zeros for sectors that are lost, and then sets
 * `*lost`. */
ckpt_status ckpt__store_read_remains(ckpt_store *s, uint64_t address, size_t size, uint8_t *data,
                                     bool *lost);
/* For columns of one group, sets `sums[j]` to parity member j plus what the data says it should be:
 * to zeros, if all is sound. `scratch` and each sum have room for the columns. */
ckpt_status ckpt__parity_syndromes(ckpt_store *s, const ckpt_parity *p, ckpt_range columns,
                                   uint8_t *const *sums, uint8_t *scratch, ckpt_survey *survey);

#endif
