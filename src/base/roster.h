/* A roster: the names that any rank has brought up, in the same order on all ranks. It lets ranks
 * that put different shared files or joined arrays reduce over them together. */
#ifndef CKPT_ROSTER_H
#define CKPT_ROSTER_H

#include "format/page.h"
#include "group.h"

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer list;
    ckpt_buffer names; /* ckpt_record, once called */
} ckpt_roster;

/* Local. */
void ckpt__roster_add(ckpt_roster *roster, const ckpt_group *g, const char *name);
/* Collective, with an agreed status. */
ckpt_status ckpt__roster_call(ckpt_roster *roster, ckpt_group *g);
void ckpt__roster_free(ckpt_roster *roster);

static inline size_t ckpt__roster_count(const ckpt_roster *roster) {
    return CKPT_COUNT(ckpt_record, roster->names);
}

/* For a name that this rank added. */
size_t ckpt__roster_index(const ckpt_roster *roster, const char *name);
int ckpt__roster_lowest_rank(const ckpt_roster *roster, size_t index);

#endif
