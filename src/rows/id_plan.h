/* The plan of a list of global ids: its rows in order of id. It is made once for all the arrays
 * that use the list, and is sorted only as finely as they need. Local.
 * A list is recognised by the hash of its ids, so the caller's memory is never borrowed. */
#ifndef CKPT_ID_PLAN_H
#define CKPT_ID_PLAN_H

#include "util/bytes.h"
#include "util/checksum.h"
#include "util/mapping.h"

/* A caller's list. Its ids should lie from `base` up to `base + total`. */
typedef struct {
    const int64_t *ids;
    size_t count;
    uint64_t base, total;
} ckpt_id_list;

typedef struct __attribute__((packed, aligned(4))) {
    uint64_t id;  /* counted from 0 */
    uint32_t row; /* its place in the list */
} ckpt_id_row;

typedef struct ckpt_id_plan {
    struct ckpt_id_plan *next;
    ckpt_hash hash;
    uint64_t base, end; /* `end` is above every id */
    size_t count, users;
    unsigned shift; /* the rows ascend by id >> shift */
    ckpt_id_row *sorted;
    ckpt_mapping memory; /* of `sorted` */
} ckpt_id_plan;

/* Gives the list's plan, sorted by id >> shift at least, and adds one to its users. A plan with no
 * users stays in `*plans` until a new list arrives. An id out of range gives the status
 * `outside`. */
ckpt_status ckpt__plan_ids(ckpt_id_plan **plans, ckpt_id_list list, unsigned shift,
                           ckpt_status outside, ckpt_id_plan **out);
void ckpt__id_plans_free(ckpt_id_plan **plans);

#endif
