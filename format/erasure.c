#include "erasure.h"

#ifdef CKPT_HAVE_ISAL

#include <isa-l/erasure_code.h>
#include <stdlib.h>

ckpt_status ckpt__code_check(ckpt_code code) {
    (void)code;
    return CKPT_OK;
}

/* A Cauchy matrix, whose columns are scaled so that the first parity member is the plain XOR. */
static uint8_t coefficient(ckpt_code code, int member, int column) {
    if (member < code.data) return member == column;
    return gf_mul((uint8_t)(code.data ^ column), gf_inv((uint8_t)(member ^ column)));
}

ckpt_status ckpt__code_weights(ckpt_code code, const int *sources, int target, uint8_t *weights) {
    size_t k = (size_t)code.data;
    uint8_t *matrix = malloc(2 * k * k);
    if (!matrix) return CKPT_NO_MEMORY();
    uint8_t *inverse = matrix + k * k;
    for (size_t i = 0; i < k * k; i++)
        matrix[i] = coefficient(code, sources[i / k], (int)(i % k));
    (void)gf_invert_matrix(matrix, inverse, code.data);
    memset(weights, 0, k);
    for (size_t i = 0; i < k * k; i++)
        weights[i % k] ^= gf_mul(coefficient(code, target, (int)(i / k)), inverse[i]);
    free(matrix);
    return CKPT_OK;
}

void ckpt__code_add(uint8_t weight, ckpt_slice bytes, uint8_t *sum) {
    uint8_t table[32];
    ec_init_tables(1, 1, &weight, table);
    ec_encode_data_update((int)bytes.size, 1, 1, 0, table, (uint8_t *)bytes.data, &sum);
}

#else

ckpt_status ckpt__code_check(ckpt_code code) {
    if (code.parity == 0 || (code.data == 1 && code.parity == 1)) return CKPT_OK;
    return CKPT_FAIL(CKPT_EVERSION,
                     "this build has no ISA-L, so its only parity is a partner copy");
}

ckpt_status ckpt__code_weights(ckpt_code code, const int *sources, int target, uint8_t *weights) {
    (void)sources, (void)target;
    weights[0] = 1;
    return ckpt__code_check(code);
}

void ckpt__code_add(uint8_t weight, ckpt_slice bytes, uint8_t *sum) {
    for (size_t i = 0; i < bytes.size && weight == 1; i++)
        sum[i] ^= bytes.data[i];
}

#endif
