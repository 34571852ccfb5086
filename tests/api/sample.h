/* A small step with one of everything, whose content follows from a version number. Any number of
 * ranks can write it or check it. Sizes vary with the version, and one array never changes, so
 * that space reuse and incremental steps have work to do. */
#ifndef CKPT_TESTS_SAMPLE_H
#define CKPT_TESTS_SAMPLE_H

#include "tests/api/job.h"

/* A failed put is left for the commit to report. */
void put_sample(const job *j, ckpt_writer *w, int version);
/* Collective. Begins, puts and commits; `flags` are added to CKPT_CHECKPOINT. */
ckpt_status write_sample(const job *j, ckpt_container *c, int64_t number, int version,
                         unsigned flags);
/* Collective. Appends steps `first` to `last`, each of its own number's version. */
void append_samples(const job *j, const char *options, int first, int last);

/* Collective. Reads the whole step and finishes `r`. Wrong bytes with CKPT_OK end the test. */
ckpt_status read_sample(const job *j, ckpt_reader *r, int *version);
/* Collective. Restarts and reads, until a step is sound or there is none to try. */
ckpt_status restart_sample(const job *j, ckpt_container *c, int *version);
/* Collective. Both end the test unless they read this version. */
void check_sample(const job *j, ckpt_container *c, int64_t number, int version);
void check_restart(const job *j, ckpt_container *c, int version);

/* Collective. Flips a byte of the last rank's file in the step of this version. */
void damage_sample(const job *j, int version);

#endif
