/* Boxes of an entry, and --box. A file counts as a one-dimensional array of bytes, so the commands
 * have one path for both kinds. */
#ifndef CKPT_INSPECT_BOX_H
#define CKPT_INSPECT_BOX_H

#include "tools/common/cli.h"
#include "tools/common/tiles.h"

extern const cli_option inspect_box_option;

ckpt_type inspect_element_type(const ckpt_entry *entry);
/* If so, the last dimension is their width. */
static inline bool inspect_holds_strings(const ckpt_entry *entry) {
    return entry->is_array && entry->type == CKPT_TEXT && entry->ndims > 0;
}
ckpt_box inspect_whole_box(const ckpt_entry *entry);
/* The part of an entry that --box names, or all of it. CKPT_EARG if the box does not fit. */
ckpt_status inspect_chosen_box(const cli_call *call, const ckpt_entry *entry, ckpt_box *out);
/* CKPT_EARG if --box fits no entry at all. */
ckpt_status inspect_check_box(const cli_call *call);

/* How many elements a box has. It is exact up to 2^64, which a sparse array may exceed. */
long double inspect_volume(const ckpt_box *box);
/* How many bytes an entry stores in a box, at most. */
uint64_t inspect_bytes_in(const ckpt_entry *entry, const ckpt_box *box);

#endif
