/* Recovering steps from a damaged container, which is only read.
 * Invariant: a step is taken only if every page and chunk of it passes its checksum, and is offered
 * for restart only if the newest catalog that can be read lists it. */
#ifndef CKPT_SALVAGE_H
#define CKPT_SALVAGE_H

#include "ckpt_tools.h"
#include "util/buffer.h"

typedef enum {
    CKPT_RECOVERED,
    CKPT_RECOVERED_UNLISTED, /* it may have been removed or never committed, so it is marked failed
                              */
    CKPT_LOST
} ckpt_fate;

/* The functions may be NULL. All but the meter are called on rank 0 alone. */
typedef struct {
    /* Is given what has been found, by number, and appends the int64_t numbers to recover in
     * ascending order. Without it, all are. */
    ckpt_status (*choose)(void *context, const ckpt_step *steps, size_t count,
                          ckpt_buffer *numbers);
    /* `why` is NULL unless the step is lost. */
    void (*judged)(void *context, const ckpt_step *step, ckpt_fate fate, const char *why);
    /* All or part of the last catalog is lost, so steps may be missing without a word. */
    void (*catalog_lost)(void *context);
    void *context;
    ckpt_meter meter;
} ckpt_salvage_hooks;

/* Collective. Fills `to`, a new container of one file, with the sound steps of the file at `path`,
 * as they are stored. CKPT_ECORRUPT if there is none. */
ckpt_status ckpt__salvage(const char *path, ckpt_container *to, const ckpt_salvage_hooks *hooks);

#endif
