/* Reads any entry in bounded memory. A file counts as a one-dimensional array of bytes, so the
 * commands have one path for both kinds. */
#ifndef CKPT_INSPECT_CONTENT_H
#define CKPT_INSPECT_CONTENT_H

#include "tools/common/progress.h"
#include "tools/common/tiles.h"
#include "util/buffer.h"

#include <stdio.h>

/* Bytes. A piece of an array may cut across blocks, and the chunks at its edges are read again for
 * the next, so it is large. */
enum { INSPECT_PIECE_BUDGET = 32 << 20 };

ckpt_type inspect_element_type(const ckpt_entry *entry);
ckpt_box inspect_whole_box(const ckpt_entry *entry);
/* The coordinates in the array of a box's `element`th element. */
void inspect_locate(const ckpt_box *box, uint64_t element, uint64_t at[CKPT_MAX_DIMS]);
/* Which element of `outer` the `element`th of `inner` is. */
uint64_t inspect_element_in(const ckpt_box *outer, const ckpt_box *inner, uint64_t element);

/* Cuts a box of `entry` into slabs that follow each other in C order. They are as large as memory
 * allows a visitor that holds `copies` of one. */
ckpt_status inspect_each_slab(const ckpt_entry *entry, const ckpt_box *box, unsigned copies,
                              cli_tile_visitor visit, void *context);
/* The same for all that an entry stores, in whatever pieces and order read it fastest. With an
 * `other` reader, `entries` are two of one form. */
ckpt_status inspect_each_stored(ckpt_reader *reader, ckpt_reader *other, const ckpt_entry *entries,
                                unsigned copies, cli_tile_visitor visit, void *context);

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer bytes; /* holes read as zeros */
    ckpt_buffer holes; /* untiled arrays only: a byte for each element, set if no block covers it */
} inspect_piece;

/* Replaces what `out` holds. */
ckpt_status inspect_read_with_holes(ckpt_reader *reader, const ckpt_entry *entry,
                                    const ckpt_box *box, inspect_piece *out);
static inline bool inspect_is_hole(const inspect_piece *piece, size_t element) {
    return element < piece->holes.size && piece->holes.data[element];
}
void inspect_free_piece(inspect_piece *piece);

/* Writes all of an entry to `fd` in C order, with zeros for holes; at the end of a regular file,
 * zeros take no disk. A failure leaves only a start of the entry. `target` names `fd` in errors. */
ckpt_status inspect_write_content(ckpt_reader *reader, const ckpt_entry *entry, int fd,
                                  const char *target, cli_progress *progress);
ckpt_status inspect_write_bytes(int fd, const char *target, const void *bytes, size_t size);

#endif
