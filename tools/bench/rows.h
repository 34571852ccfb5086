/* The workloads. A row says what is written, what is timed, and who takes part. */
#ifndef CKPT_BENCH_ROWS_H
#define CKPT_BENCH_ROWS_H

#include "data.h"

typedef enum {
    BENCH_WRITE,         /* from open until durable */
    BENCH_REWRITE,       /* a second, changed step, until durable */
    BENCH_HELD_UP_FIRST, /* from open until the buffers are free again */
    BENCH_HELD_UP_LATER, /* a second step, until the buffers are free again */
    BENCH_READ_COLD,     /* from open to close, with nothing in the page cache */
    BENCH_READ_CACHED
} bench_timing;

typedef struct {
    const char *id; /* "2-cold": each half selects the row */
    const char *title;
    bench_timing timing;
    bench_kind data;
    bench_layout read_as; /* 0: as it was written */
    bool many_steps, routed, through_scr;
    bool stages_beside;     /* routed files are staged in the container's directory */
    bool for_cluster;       /* meant for several nodes, so not one of the main rows */
    bool is_local;          /* one of the group "local" */
    bool loses_node;        /* before each restart */
    const char *redundancy; /* NULL unless the checkpoints stay on the nodes */
    const char *codec;      /* NULL, "zstd" or "lz4" */
    const char *options;    /* ckpt's; may be NULL */
    /* Names with a space between them. The ratio is the best rival's time over ckpt's; the
     * yardsticks run only for comparison, and may be NULL. */
    const char *rivals, *yardsticks;
    double target;     /* the ratio to reach; 0 for none */
    const char *limit; /* a yardstick, 95% of whose speed is part of the target; may be NULL */
} bench_row;

enum { BENCH_MOST_ROWS = 128 };

/* Ends with a row whose id is NULL. */
extern const bench_row bench_rows[];

/* Whether a word of --rows selects the row: its id or either half, "main", "cluster", "local",
 * "wide", "ids" or "all". */
bool bench_row_matches(const bench_row *row, const char *word);
/* Whether `name` is one of the words in `list`, which may be NULL. */
bool bench_listed(const char *list, const char *name);

static inline bool bench_times_reading(const bench_row *row) {
    return row->timing == BENCH_READ_COLD || row->timing == BENCH_READ_CACHED;
}

static inline bool bench_times_hold_up(const bench_row *row) {
    return row->timing == BENCH_HELD_UP_FIRST || row->timing == BENCH_HELD_UP_LATER;
}

#endif
