/* The data of a workload: which pieces one rank holds, and what is in them. Every value follows
 * from its place in the whole, so what one layout wrote can be checked in any other. */
#ifndef CKPT_BENCH_DATA_H
#define CKPT_BENCH_DATA_H

#include "util/error.h"

typedef enum {
    BENCH_SLABS = 1,   /* a 3-D array, split along its slowest axis */
    BENCH_COLUMNS,     /* split along its fastest axis */
    BENCH_GHOSTS,      /* slabs, inside a margin of ghost cells */
    BENCH_FIELDS,      /* slabs, as one field of a struct */
    BENCH_SKEWED,      /* slabs, with nine tenths on rank 0 */
    BENCH_BLOCKS,      /* small cubes, dealt out in turn */
    BENCH_SLICES,      /* for reading: one plane across each axis */
    BENCH_POINTS,      /* for reading: scattered single elements */
    BENCH_TINY,        /* twelve short 1-D arrays */
    BENCH_SHUFFLED,    /* a 1-D array, of which each rank holds elements by shuffled id */
    BENCH_SMALL_FILES, /* of about 4 KiB */
    BENCH_RANK_FILES   /* one large file for each rank */
} bench_layout;

typedef struct {
    bench_layout layout;
    bool single; /* float, not double */
    bool odd;    /* odd extents, at an odd address */
    bool noise;  /* random bits, not a smooth field; files always are */
} bench_kind;

typedef struct {
    uint64_t bytes;  /* of the large array, or of all rank files */
    uint64_t files;  /* small ones, over all ranks */
    uint64_t blocks; /* for each rank */
    uint64_t steps;
} bench_sizes;

/* A file, or a block of an array. The blocks of one array are neighbours in the list. */
typedef struct {
    char name[32];
    uint64_t entry; /* the number in the name */
    ckpt_box box;   /* a file is a 1-D array of bytes */
    uint8_t *first; /* the box's first element */
    uint64_t size;  /* bytes */
} bench_piece;

typedef struct {
    bench_kind kind;
    ckpt_type type; /* CKPT_U8 for files */
    bench_piece *pieces;
    size_t count;
    uint64_t bytes;  /* of all pieces, which lie back to back unless there is a margin or a field */
    uint64_t margin; /* ghost cells on each side of the one piece */
    uint64_t fields; /* elements from one of its values to the next */
    uint8_t *origin; /* the first element in memory, ghost cells included */
    int64_t *ids; /* NULL unless shuffled: the place in the array of each of the piece's values */
    uint8_t *memory;
    size_t memory_size;
} bench_data;

/* Lays out one rank's part of `kind`'s data as `layout`, with no memory yet. Free `*data` even
 * after a failure. */
ckpt_status bench_data_plan(bench_kind kind, bench_layout layout, const bench_sizes *sizes,
                            int rank, int ranks, bench_data *data);
ckpt_status bench_data_allocate(bench_data *data);
void bench_data_free(bench_data *data);

static inline bool bench_holds_files(const bench_data *data) {
    return data->type == CKPT_U8;
}

/* The `changed` values differ in every tenth plane of a 3-D array, and in all of a 1-D one. */
ckpt_status bench_fill(const bench_data *data, bool changed);
/* Overwrites the memory with bytes that no check accepts. */
void bench_erase(const bench_data *data);
/* CKPT_ECORRUPT, naming the piece, unless the memory holds what bench_fill() gives. */
ckpt_status bench_check(const bench_data *data, bool changed);

/* A well-mixed function of `n`. */
uint64_t bench_scramble(uint64_t n);

#endif
