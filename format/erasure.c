#include "erasure.h"

#ifdef CKPT_HAVE_ISAL

#include <isa-l/erasure_code.h>
#include <stdlib.h>
#if defined(__x86_64__)
#include <immintrin.h>
#endif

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

#if defined(__x86_64__)
/* Gives how many bytes it has added. ISA-L's own XOR takes only aligned buffers. */
__attribute__((target("avx2"))) static size_t add_plainly(ckpt_slice bytes, uint8_t *sum) {
    size_t at = 0;
#pragma GCC unroll 4
    for (; bytes.size - at >= sizeof(__m256i); at += sizeof(__m256i))
        _mm256_storeu_si256((void *)(sum + at),
                            _mm256_xor_si256(_mm256_loadu_si256((const void *)(sum + at)),
                                             _mm256_loadu_si256((const void *)(bytes.data + at))));
    return at;
}
#endif

void ckpt__code_add(uint8_t weight, ckpt_slice bytes, uint8_t *sum) {
#if defined(__x86_64__)
    size_t done = weight == 1 && __builtin_cpu_supports("avx2") ? add_plainly(bytes, sum) : 0;
    bytes = (ckpt_slice){bytes.data + done, bytes.size - done};
    sum += done;
#endif
    if (weight == 0 || bytes.size == 0) return;
    uint8_t table[32];
    ec_init_tables(1, 1, &weight, table);
    ec_encode_data_update((int)bytes.size, 1, 1, 0, table, (uint8_t *)bytes.data, &sum);
}

void ckpt__code_spread(ckpt_code code, int member, ckpt_slice bytes, uint8_t *const *sums,
                       size_t at) {
    for (int j = 0; j < code.parity; j++)
        ckpt__code_add(coefficient(code, code.data + j, member), bytes, sums[j] + at);
}

void ckpt__code_corrections(ckpt_code code, uint64_t wrong, int target, uint8_t *weights) {
    enum { MOST = 8 };
    uint8_t matrix[MOST * MOST], inverse[MOST * MOST];
    int m = code.parity, row = 0;
    for (int i = 0; i < m; i++, wrong &= wrong - 1) {
        int member = __builtin_ctzll(wrong);
        if (member == target) row = i;
        for (int j = 0; j < m; j++)
            matrix[j * m + i] = member < code.data ? coefficient(code, code.data + j, member)
                                                   : member == code.data + j;
    }
    (void)gf_invert_matrix(matrix, inverse, m);
    memcpy(weights, inverse + (size_t)row * (size_t)m, (size_t)m);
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

void ckpt__code_spread(ckpt_code code, int member, ckpt_slice bytes, uint8_t *const *sums,
                       size_t at) {
    (void)code, (void)member;
    ckpt__code_add(1, bytes, sums[0] + at);
}

void ckpt__code_corrections(ckpt_code code, uint64_t wrong, int target, uint8_t *weights) {
    (void)code, (void)wrong, (void)target;
    weights[0] = 1;
}

#endif
