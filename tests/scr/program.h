/* What the cases of scr_worker share. A case runs in the prefix, and may hold several runs, since
 * SCR_Init() may follow SCR_Finalize(). A file's bytes follow from its name and a version. */
#ifndef CKPT_TESTS_SCR_PROGRAM_H
#define CKPT_TESTS_SCR_PROGRAM_H

#include "scr.h"
#include "tests/support/run.h"
#include "tests/support/worker.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

extern worker me;
/* The prefix, and what follows the case's name on the command line. */
extern const char *prefix;
extern char **arguments;

void add_case(const char *name, void (*body)(void));
#define CASE(name)                                                                                 \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void) {                                    \
        add_case(#name, name);                                                                     \
    }                                                                                              \
    static void name(void)

#define SUCCEEDS(call) CHECK((call) == SCR_SUCCESS)
#define FAILS(call) CHECK((call) == 1)
#define CHECK_TEXT(got, expected) check_text(__FILE__, __LINE__, got, expected)
void check_text(const char *file, int line, const char *got, const char *expected);
/* Rank 0 does this while the others wait. */
#define ALONE(...)                                                                                 \
    do {                                                                                           \
        MPI_Barrier(MPI_COMM_WORLD);                                                               \
        if (me.rank == 0) __VA_ARGS__;                                                             \
        MPI_Barrier(MPI_COMM_WORLD);                                                               \
    } while (0)

enum { CKPT = SCR_FLAG_CHECKPOINT, OUTPUT = SCR_FLAG_OUTPUT };

/* Makes settings, separated by ";", and calls SCR_Init(). Node-local staging goes to ./cache. */
void begin(const char *settings);
/* The same, and then asks for a restart, as a program does that reads through SCR. */
void begin_asking(const char *settings);
/* SCR_Finalize(), and check_unstaged(). */
void end(void);
void check_unstaged(void);

/* "DATASET/rank_N". */
char *rank_file(const char *dataset, int rank);
char *routed(const char *name);
void fill(const char *path, const char *name, int version);
bool holds(const char *path, const char *name, int version);
/* Whether the real path holds that version. */
bool is_real(const char *name, int version);
/* Routes and writes; routes and compares. */
void put(const char *name, int version);
void expect(const char *name, int version);

/* A dataset of each rank's rank_file(). */
void write_dataset(const char *dataset, int flags, int version);
/* The name on offer, or "". */
char *offered(void);
/* Restarts from such a dataset, which must be on offer. */
void restart_from(const char *dataset, int version);
void reject(const char *dataset);

/* Such as "1:a 2:b! 3:c*": id and name, with ! if it is marked failed and * if it is current. */
char *datasets(void);
/* Flips a byte of that file in the container, and removes the node's copies. */
void damage(const char *name, int version);

#endif
