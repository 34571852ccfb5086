/* A contestant stores a workload's data and reads it back, as a careful user of it would. */
#ifndef CKPT_BENCH_CONTESTANT_H
#define CKPT_BENCH_CONTESTANT_H

#include "rows.h"

#include <limits.h>

/* One spell from open to close, which all ranks of `comm` go through together. */
typedef struct {
    MPI_Comm comm;
    int rank;
    const bench_row *row;
    const bench_data *data;
    const char *directory; /* the contestant's own; empty when writing starts */
    const char *options;   /* the user's, for ckpt; "" if none */
    int setting;           /* indexes the contestant's settings */
    bool writing;
    uint64_t steps; /* how many are, or were, written; they count from 0 */
    void *state;    /* state_size bytes, zeroed before open */
} bench_session;

enum { BENCH_MAX_SETTINGS = 3 };

/* Ranks agree on the outcome after open and after close. In between, a rank that failed goes on
 * making its calls. CKPT_EVERSION from open says that this build or file system cannot take
 * part. */
typedef struct {
    const char *name;
    const char *settings[BENCH_MAX_SETTINGS]; /* each is timed, and the best one counts */
    size_t state_size;
    bool stores_no_values; /* so what it reads is not checked */
    /* Whether a setting is worth timing on a row. NULL: always. */
    bool (*suits)(const bench_row *row, int setting);
    /* Local, and off the clock: for a yardstick that stands for an ideal. May be NULL. */
    void (*prepare)(bench_session *s);
    ckpt_status (*open)(bench_session *s); /* NULL: not in this build */
    ckpt_status (*write_step)(bench_session *s, uint64_t step);
    /* Waits for background work before a second step is timed. May be NULL. */
    ckpt_status (*settle)(bench_session *s);
    ckpt_status (*read_last_step)(bench_session *s);
    /* Also follows a failed open. */
    ckpt_status (*close)(bench_session *s);
} bench_contestant;

extern const bench_contestant bench_ckpt, bench_adios2, bench_hdf5, bench_blosc2, bench_plain,
    bench_device, bench_by_hand, bench_alltoallv, bench_no_parity, bench_sendrecv;
/* Takes the place of bench_ckpt, and its name, in rows that go through the SCR interface. */
extern const bench_contestant bench_scr;
/* Ends with NULL. ckpt is first. */
extern const bench_contestant *const bench_contestants[];

/* For `suits`: whether this build has the row's redundancy. */
bool bench_has_scheme(const bench_row *row, int setting);

/* A path in the session's directory, which leaves room for any name that a workload uses. */
typedef struct {
    char text[PATH_MAX];
} bench_path;

bench_path bench_path_of(const bench_session *s, const char *name);
/* Opens this rank's own file, to write or read as the session does, with any further flags. */
ckpt_status bench_open_rank_file(const bench_session *s, int flags, int *fd);

#endif
