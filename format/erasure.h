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

#endif
