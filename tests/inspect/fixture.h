/* Builds containers for the tests of ckpt-inspect, and damages them. Paths are relative to the
 * scratch directory, where programs also run. */
#ifndef CKPT_TESTS_INSPECT_FIXTURE_H
#define CKPT_TESTS_INSPECT_FIXTURE_H

#include "ckpt_tools.h"
#include "tests/support/test.h"

#include <jansson.h>

#define INSPECT(...) RUN("ckpt-inspect", __VA_ARGS__)

typedef struct {
    ckpt_container *c;
    ckpt_writer *w;
} draft;

/* Appends a checkpoint, as if by up to 8 writers. */
draft begin_step(const char *path, const char *options, int64_t number, const char *label);
void commit_step(draft step);
void put_text(draft step, const char *name, const char *content);
void put_values(draft step, const char *name, ckpt_type type, ckpt_box box, const void *values,
                unsigned flags);

/* Step N is labelled "label-N". It holds the files "config" and "ranks/0" to "ranks/2", whose bytes
 * are sample_text(), and the 4x6 i32 array "grid", in two blocks, with values from 100 N up. */
void add_sample_step(const char *path, int64_t number);
const char *sample_text(const char *name, int64_t number);
/* Steps 1 to 3 of the above. */
void make_sample(const char *path);

/* Where `content` first lies in the file. */
uint64_t offset_of(const char *path, const char *content);
void damage_text(const char *path, const char *content);

/* Standard output, which must be JSON. */
json_t *parsed(run_result result);
void assert_json(json_t *value, const char *expected);

#endif
