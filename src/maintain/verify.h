/* Checks everything that a container promises, in bounded memory. All calls are local, and work on
 * any handle. Each gives CKPT_OK if all is sound, CKPT_ECORRUPT with the first finding as its
 * message if anything is damaged, and another status if it could not tell. */
#ifndef CKPT_VERIFY_H
#define CKPT_VERIFY_H

#include "util/table.h"

typedef struct {
    ckpt_status status; /* CKPT_ECORRUPT, or CKPT_EIO for bytes that storage would not give */
    const char *entry;  /* the one entry that is lost; NULL if the damage is to a record or index */
    const char *message;
} ckpt_finding;

/* Zeroed, or a NULL pointer, is the default. The functions are called one at a time, and may be
 * NULL. */
typedef struct {
    void (*found)(void *context, const ckpt_finding *finding); /* once for each damaged entry */
    void (*advance)(void *context, uint64_t bytes);            /* adds up to the step's `bytes` */
    void *context;
    unsigned threads; /* 0: one for each core */
    /* Unless NULL, remembers sound chunks that steps share, so that later calls pass over them. It
     * starts zeroed and stays small; free it with ckpt__table_free(). */
    ckpt_table *shared;
} ckpt_verify_hooks;

/* Both headers, both catalogs, and the account of space. The loss of one copy is damage, though it
 * costs no step. */
ckpt_status ckpt__verify_records(ckpt_container *c, const ckpt_verify_hooks *hooks);
/* One step: its record, every index page and chunk, and that they agree. */
ckpt_status ckpt__verify_step(ckpt_container *c, int64_t number, const ckpt_verify_hooks *hooks);
/* The same for a step that is open, whether or not a catalog lists it. */
ckpt_status ckpt__verify_reader(ckpt_reader *r, const ckpt_verify_hooks *hooks);
/* Sorts steps into the order in which they are checked. */
void ckpt__sort_newest_first(ckpt_step *steps, size_t count);

#endif
