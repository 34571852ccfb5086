#include "selection.h"

#include "src/tree/tree.h"

#include <stdio.h>
#include <string.h>

bool ckpt__selects(const ckpt_selection *s, const char *name) {
    return !s->filter.chooses || s->filter.chooses(s->filter.context, name);
}

static ckpt_status stop_if_selected(void *context, const ckpt_entry *entry) {
    ckpt_selection *s = context;
    s->directory_stays = ckpt__selects(s, entry->name);
    return s->directory_stays ? CKPT_STOP : CKPT_OK;
}

ckpt_status ckpt__selects_owner(ckpt_selection *s, ckpt_reader *r, const char *owner, bool *stays) {
    *stays = !owner || ckpt__selects(s, owner);
    if (*stays) return CKPT_OK;
    /* Attributes come by owner, so each directory is searched once. */
    char directory[sizeof s->directory];
    (void)snprintf(directory, sizeof directory, "%s/", owner);
    if (strcmp(directory, s->directory) != 0) {
        (void)snprintf(s->directory, sizeof s->directory, "%s", directory);
        s->directory_stays = false;
        CKPT_TRY(ckpt_each_entry(r, directory, stop_if_selected, s));
    }
    *stays = s->directory_stays;
    return CKPT_OK;
}

typedef struct {
    const ckpt_selection *selection;
    uint64_t *bytes;
} sum;

static ckpt_status add_if_selected(void *context, const ckpt_entry *entry) {
    const sum *total = context;
    if (ckpt__selects(total->selection, entry->name)) *total->bytes += entry->size;
    return CKPT_OK;
}

ckpt_status ckpt__selected_bytes(const ckpt_selection *s, ckpt_reader *r, uint64_t *bytes) {
    *bytes = s->filter.chooses ? 0 : ckpt_reader_step(r)->bytes;
    return s->filter.chooses ? ckpt_each_entry(r, NULL, add_if_selected, &(sum){s, bytes})
                             : CKPT_OK;
}
