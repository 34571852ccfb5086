/* Sorts index records across the ranks, and combines those of one key: a local merge sort, then
 * hypercube quicksort. Each pass takes about log2(ranks) exchanges with one partner each, so that
 * no rank's work grows with the job. A rank that has failed goes on with an empty list, and the
 * caller agrees afterwards. */
#ifndef CKPT_RECORD_SORT_H
#define CKPT_RECORD_SORT_H

#include "record_list.h"
#include "src/comm/group.h"

/* Appends to `out` the one record that stands for two of the same key, or fails. */
typedef ckpt_status (*ckpt_combiner)(void *context, const ckpt_record *a, const ckpt_record *b,
                                     ckpt_buffer *out);

typedef struct {
    ckpt_group *group;
    ckpt_combiner combine;
    void *context;
    ckpt_record_list list;
    ckpt_failure failure; /* the first local one */
} ckpt_sorter;

/* Local. Puts `list` in the place of the old one, or drops both after any failure. */
void ckpt__sorter_replace(ckpt_sorter *r, ckpt_record_list list);
/* Local. Sorts the list, and combines equal keys. */
void ckpt__sorter_sort(ckpt_sorter *r);
/* Collective, for sorted lists. Afterwards the first `holders` ranks have about equal shares, each
 * key stands once, and all keys of a rank are below those of the next. */
void ckpt__sorter_partition(ckpt_sorter *r, int holders);
/* Collective, for partitioned lists. Moves them to the lowest ranks, `share` bytes to each. */
void ckpt__sorter_gather(ckpt_sorter *r, uint64_t share);

#endif
