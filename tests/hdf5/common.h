/* What the tests of to-hdf5 and from-hdf5 share. Paths are relative to the scratch directory. */
#ifndef CKPT_TESTS_HDF5_COMMON_H
#define CKPT_TESTS_HDF5_COMMON_H

#include "tests/support/test.h"

#define CONVERT(...) RUN("ckpt-convert", __VA_ARGS__)
#define CONVERT_MPI(ranks, ...) RUN_MPI(ranks, "ckpt-convert", __VA_ARGS__)

/* As describe_container(), but the text needs no freeing. */
const char *content_of(const char *name);
void assert_same_text(const char *got, const char *expected);
/* Flips a byte in the first place where the file holds `bytes`. */
void damage_bytes(const char *name, const void *bytes, size_t size);

/* What a run of ckpt-convert, which must succeed, has cost. */
typedef struct {
    uint64_t read, written; /* bytes that passed through system calls */
    uint64_t memory;        /* the peak of any program that this test has run */
} cost;

/* `arguments` are shell words. */
cost cost_of(const char *arguments);

enum { MEMORY_BUDGET = 100 << 20 };

#endif
