/* Steps of known content, ways to damage them, and checks of what is left. */
#ifndef CKPT_TESTS_HARM_H
#define CKPT_TESTS_HARM_H

#include "ckpt_tools.h"
#include "tests/api/job.h"
#include "util/bytes.h"

enum { SECTOR = 4096, KIB = 1 << 10, MIB = 1 << 20 };

/* Each rank has a part of an array, a file, and some tiny files that give the index pages. From one
 * step to the next, a quarter of the array changes. */
typedef struct {
    size_t bytes; /* of the array on rank 0; higher ranks have a little more */
    int tiny_files;
} content;

/* Collective. */
ckpt_writer *put_step(const job *j, ckpt_container *c, content what, int64_t number);
void write_step(const job *j, ckpt_container *c, content what, int64_t number);
/* Collective. Gets all of a step. Whatever is given without a failure must be right. */
ckpt_status get_step(const job *j, ckpt_reader *r, content what);
ckpt_status read_step(const job *j, content what, int64_t number);

/* The calls below are local. */

/* Where a step lies, as its record says. */
typedef struct {
    const char *file;                          /* the container's */
    uint64_t cell;                             /* the smallest */
    uint64_t first, end, record, twin, parity; /* offsets; the first two enclose all the rest */
    size_t bands, subfile_count;
    const char *subfiles[16];
} anatomy;

anatomy anatomy_of(const char *path, int64_t number);

typedef enum { SOUND, REPAIRABLE, LOST } health;

/* Of one step, by ckpt_verify_step(). */
health health_of(const char *path, int64_t number);
ckpt_status repair(const char *path);

/* Overwrites bytes with noise, with zeros, or with a few bits flipped in each sector. */
void harm(rng *r, const char *file, uint64_t offset, uint64_t size);
/* Whether two files agree from `first` up to `end`. */
bool same_between(const char *a, const char *b, uint64_t first, uint64_t end);

#endif
