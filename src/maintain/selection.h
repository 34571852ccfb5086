/* Which entries and attributes of a step a filter keeps. Local. */
#ifndef CKPT_SELECTION_H
#define CKPT_SELECTION_H

#include "ckpt_tools.h"

/* For one step. Set the filter, and zero the rest. */
typedef struct {
    ckpt_filter filter;
    char directory[CKPT_MAX_NAME + 2]; /* the owner last searched, with a "/" */
    bool directory_stays;
} ckpt_selection;

bool ckpt__selects(const ckpt_selection *s, const char *name);
/* Whether the attributes of `owner` (NULL: of the step) stay. */
ckpt_status ckpt__selects_owner(ckpt_selection *s, ckpt_reader *r, const char *owner, bool *stays);
ckpt_status ckpt__selected_bytes(const ckpt_selection *s, ckpt_reader *r, uint64_t *bytes);

#endif
