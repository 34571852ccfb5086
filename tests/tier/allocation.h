/* Jobs on pretended machines, each with a local directory, and the steps that they write. */
#ifndef CKPT_TESTS_ALLOCATION_H
#define CKPT_TESTS_ALLOCATION_H

#include "tests/api/job.h"

typedef struct {
    job job;
    ckpt_container *c; /* NULL on a rank that is left out */
} allocation;

/* Collective over all ranks of `j`. `machines` has a letter for each rank of the new job: "aabc"
 * is four ranks on three machines. */
allocation open_on(const job *j, const char *machines, ckpt_mode mode, const char *options);
/* Collective over the same ranks. */
void close_on(const job *j, allocation *a);
/* The same, but they may fail. The first then leaves `c` NULL. */
allocation try_open_on(const job *j, const char *machines, ckpt_mode mode, const char *options);
ckpt_status try_close_on(const job *j, allocation *a);

char *local_dir(const job *j, char machine);
/* Collective. Empties the local directories of these machines, and of all with the container. */
void lose(const job *j, const char *machines);
void start_afresh(const job *j);
/* The files on a machine, one path a line. */
char *files_on(const job *j, char machine);

/* What a step holds beside an array, of which the third rank has nothing. */
typedef enum { ONLY_ARRAY, SMALL_FILES, LARGE_FILES } step_kind;

/* These do nothing on a rank that is left out. The content follows from the number. */
void put_step(const allocation *a, ckpt_writer *w, int number, step_kind kind);
void write_step(const allocation *a, int number, unsigned flags, step_kind kind);
/* Checks every byte, and finishes `r`. */
ckpt_status read_step(const allocation *a, ckpt_reader *r);
/* Ends the test unless a restart gives this step, having passed over `refused` others. */
void check_restart_is(const allocation *a, int number, size_t refused);
/* Such as "1 2* 3*", where a star is a step that is not drained. */
char *listing(const allocation *a);

#endif
