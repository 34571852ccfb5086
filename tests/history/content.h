/* Steps whose every byte follows from a few numbers, so that any job can write or check them. */
#ifndef CKPT_TESTS_CONTENT_H
#define CKPT_TESTS_CONTENT_H

#include "tests/support/support.h"

/* The step holds an array split by rows, a file per writer, a shared file and an attribute. Of the
 * array's four bands, one never changes, one is zero, one compresses well and one is noise. */
typedef struct {
    int64_t number;
    uint64_t version; /* tells one writing of a number from another */
    unsigned flags;
    int writers; /* 0 means 1 */
    int rows;    /* of 4 KiB each; 0 means 16 */
} content;

enum { CONTENT_MARK_BYTES = 32 };

const char *content_label(const content *step);
/* Bytes of the step's array that no other step holds. */
void content_mark(const content *step, uint8_t mark[CONTENT_MARK_BYTES]);
/* Collective. Begins the step, and puts this rank's part of it. */
ckpt_status content_put(ckpt_container *c, const content *step, int rank, ckpt_writer **w);
/* Collective. The same, and commits. */
ckpt_status content_write(ckpt_container *c, const content *step, int rank);
/* Collective. Reads all of the step, and ends `r`. Wrong bytes give CKPT_EMISMATCH. */
ckpt_status content_finish(ckpt_reader *r, const content *step);
/* Collective. The same for the step of that number, and its label, flags and writer count. */
ckpt_status content_check(ckpt_container *c, const content *step);

#endif
