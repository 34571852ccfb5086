/* A piece: one tile of one entry in memory, with its holes. */
#ifndef CKPT_INSPECT_PIECE_H
#define CKPT_INSPECT_PIECE_H

#include "box.h"

enum { INSPECT_WIDEST = 2 * sizeof(double) }; /* bytes in an element */

/* The value of an untiled array's holes: its attribute _FillValue. */
typedef struct {
    bool given;
    _Alignas(double) uint8_t value[INSPECT_WIDEST]; /* zeros unless given */
} inspect_fill;

/* Gives it in `type`. A _FillValue that is not one value that fits gives a warning, and no fill. */
ckpt_status inspect_find_fill(const cli_call *call, ckpt_reader *reader, const ckpt_entry *entry,
                              ckpt_type type, inspect_fill *out);

typedef struct {
    ckpt_type type;
    uint8_t *bytes; /* aligned; a hole holds the fill, or zeros */
    uint8_t *holes; /* a byte for each element, set if no block covers it; NULL if there is none */
    bool filled;    /* the holes have a value */
} inspect_piece;

static inline bool inspect_is_hole(const inspect_piece *piece, size_t element) {
    return piece->holes && piece->holes[element];
}
static inline bool inspect_lacks_value(const inspect_piece *piece, size_t element) {
    return !piece->filled && inspect_is_hole(piece, element);
}
/* Whether none of these elements, such as the bytes of a string, has a value. */
static inline bool inspect_lacks_values(const inspect_piece *piece, size_t first, size_t count) {
    return inspect_lacks_value(piece, first) && !memchr(piece->holes + first, 0, count);
}

/* Reads one side of a tile into `out->bytes`, as `out->type`, and maps its holes in `out->holes`
 * unless that is NULL. */
ckpt_status inspect_read_piece(ckpt_reader *reader, const ckpt_entry *entry,
                               const inspect_fill *fill, const cli_tile *tile, int side,
                               inspect_piece *out);

#endif
