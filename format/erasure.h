/* The erasure code of all parity, in a container and across nodes (PAR-1). A *group* has `data`
 * members, numbered from 0, and then `parity` members. Any `data` of them give all the others, each
 * as a weighted sum of their bytes in GF(2^8). */
#ifndef CKPT_FORMAT_ERASURE_H
#define CKPT_FORMAT_ERASURE_H

#include "util/bytes.h"

enum { CKPT_MOST_MEMBERS = 255 };

typedef struct {
    int data, parity;
} ckpt_code;

/* CKPT_EVERSION unless this build has the arithmetic. One data member and a copy need none. */
ckpt_status ckpt__code_check(ckpt_code code);
/* Gives the weight of each of the `code.data` distinct members in `sources`, in the sum that is the
 * member `target`. */
ckpt_status ckpt__code_weights(ckpt_code code, const int *sources, int target, uint8_t *weights);
/* Adds `weight` times the bytes to `sum`. */
void ckpt__code_add(uint8_t weight, ckpt_slice bytes, uint8_t *sum);
/* Adds bytes of a data member to each of the parity members `sums`, from their byte `at` on. */
void ckpt__code_spread(ckpt_code code, int member, ckpt_slice bytes, uint8_t *const *sums,
                       size_t at);
/* A *syndrome* is a parity member plus what the data says it should be. Gives the weight of each in
 * the sum that corrects `target`, if the wrong members are among the `code.parity` whose bits are
 * set in `wrong`. The code has at most 64 members and 8 of parity, and has been checked. */
void ckpt__code_corrections(ckpt_code code, uint64_t wrong, int target, uint8_t *weights);

#endif
