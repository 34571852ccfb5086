/* Lists of global ids for the cases, and rows whose bytes follow from their ids. */
#ifndef CKPT_TESTS_IDS_H
#define CKPT_TESTS_IDS_H

#include "tests/api/job.h"

typedef struct {
    int64_t *ids;
    size_t count;
} id_list;

/* This rank's part of a permutation of 0 to total - 1. The parts are about equal. */
id_list shuffled_part(const job *j, uint64_t seed, uint64_t total);
/* The value that the cases store at one column of a row. It fits every numeric type. */
static inline uint8_t value_at(uint64_t seed, uint64_t id, uint64_t column) {
    return (uint8_t)(((id * 31 + column + seed) * 0x9E3779B97F4A7C15 >> 32) % 127);
}

/* Rows of one double, which is half the id. */
double *halves_of(id_list list);
void check_halves(id_list list, const double *got);

#endif
