/* Healing: rebuilding a step's bytes from its parity, in memory. Local.
 * Invariant: a chunk or page is given back only if it has its checksum (PAR-7). */
#ifndef CKPT_HEAL_H
#define CKPT_HEAL_H

#include "parity.h"

/* Gives the stored bytes of a chunk or page that failed its read or its checksum. CKPT_ECORRUPT,
 * with no useful message, if the parity is not enough. */
ckpt_status ckpt__heal(ckpt_store *s, const ckpt_parity *p, const ckpt_pointer *pointer,
                       uint8_t *data);
/* Gives bytes that cannot be read, as they must be if all that can be read is sound. No checksum
 * proves them. CKPT_ECORRUPT if too many members cannot be read. */
ckpt_status ckpt__heal_unchecked(ckpt_store *s, const ckpt_parity *p, ckpt_range addresses,
                                 uint8_t *data);

#endif
