/* Ragged rows are stored as two ordinary arrays: NAME/values, and NAME/offsets, whose elements i
 * and i + 1 bound the values of row i. */
#ifndef CKPT_RAGGED_H
#define CKPT_RAGGED_H

#include "util/name.h"

#include <stdio.h>

typedef struct {
    char offsets[CKPT_MAX_NAME + sizeof "/offsets"], values[CKPT_MAX_NAME + sizeof "/values"];
} ckpt_ragged_names;

static inline ckpt_status ckpt__ragged_names(const char *name, ckpt_ragged_names *out) {
    CKPT_TRY(ckpt__check_name(name));
    (void)snprintf(out->offsets, sizeof out->offsets, "%s/offsets", name);
    (void)snprintf(out->values, sizeof out->values, "%s/values", name);
    return ckpt__check_name(out->offsets);
}

#endif
