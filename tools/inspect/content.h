/* Reads any entry in C order and in bounded memory. A file counts as a one-dimensional array of
 * bytes, so the commands have one path for both kinds. */
#ifndef CKPT_INSPECT_CONTENT_H
#define CKPT_INSPECT_CONTENT_H

#include "format/buffer.h"
#include "tools/common/progress.h"

#include <stdio.h>

/* Bytes. A slab of an array cuts across blocks, and the chunks at its edges are read again for the
 * next, so it is large. */
enum { INSPECT_SLAB_BUDGET = 32 << 20 };

ckpt_type inspect_element_type(const ckpt_entry *entry);
ckpt_box inspect_whole_box(const ckpt_entry *entry);
uint64_t inspect_box_elements(const ckpt_box *box);
/* The coordinates in the array of a box's `element`th element. */
void inspect_locate(const ckpt_box *box, uint64_t element, uint64_t at[CKPT_MAX_DIMS]);

typedef ckpt_status (*inspect_slab_visitor)(void *context, const ckpt_box *slab);
/* Cuts a box of `entry` into slabs that follow each other in C order. They are as large as memory
 * allows a visitor that holds `copies` of one. */
ckpt_status inspect_each_slab(const ckpt_entry *entry, const ckpt_box *box, unsigned copies,
                              inspect_slab_visitor visit, void *context);

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer bytes;    /* holes read as zeros */
    ckpt_buffer contrast; /* untiled arrays only: a second copy, in which holes read as ones */
} inspect_slab;

/* Replaces what `out` holds. */
ckpt_status inspect_read_with_holes(ckpt_reader *reader, const ckpt_entry *entry,
                                    const ckpt_box *slab, inspect_slab *out);
/* Whether no block covers the slab's byte `at`. */
static inline bool inspect_is_hole(const inspect_slab *slab, size_t at) {
    return at < slab->contrast.size && slab->bytes.data[at] != slab->contrast.data[at];
}
void inspect_free_slab(inspect_slab *slab);

/* Writes all of an entry to `fd`, with zeros for holes. `target` names `fd` in errors. */
ckpt_status inspect_write_content(ckpt_reader *reader, const ckpt_entry *entry, int fd,
                                  const char *target, cli_progress *progress);
ckpt_status inspect_write_bytes(int fd, const char *target, const void *bytes, size_t size);

#endif
