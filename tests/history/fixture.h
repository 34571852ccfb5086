/* One-process shorthands for tests of a container's history. Each asserts that it succeeds. */
#ifndef CKPT_TESTS_FIXTURE_H
#define CKPT_TESTS_FIXTURE_H

#include "format/header.h"
#include "tests/history/content.h"
#include "tests/support/test.h"

/* CHECKPOINT(5), or CHECKPOINT(5, .version = 1). */
#define CHECKPOINT(...) (&(content){.flags = CKPT_CHECKPOINT, .number = __VA_ARGS__})

ckpt_container *opened(const char *path, ckpt_mode mode, const char *options);
/* Writes version 0 of the checkpoints first, first + 1, ... last. */
void add_checkpoints(ckpt_container *c, int64_t first, int64_t last);
/* A closed container in the scratch directory, with the checkpoints 1 to `last`. Gives its path. */
const char *container_of(const char *name, int64_t last, const char *options);
/* Another process dies once it has flushed the step, or once a background commit has stored it. */
void crash_while_writing(const char *path, const content *step, bool in_background);
void crash_with_options(const char *path, ckpt_mode mode, const char *options, const content *step,
                        bool in_background);

/* The steps, as "1 2* 3!": a star marks the current one, and "!" a failed one. */
const char *history(ckpt_container *c);
/* The same for a container that is opened afresh, and whose steps all read back as `content`. */
const char *checked_history(const char *path);

/* The serials of the directories in the container's root, in the order of their names, or "none" if
 * it has no root. */
const char *subfile_serials(const char *path);
const char *subfile_of(const char *path, int serial, int lane);

/* A copy of a file as it is now, to pass to same_content() later. */
const char *snapshot(const char *path);
/* Where the noise in a step's array lies, in a container without a codec. */
uint64_t offset_of_step(const char *path, const content *step);
/* Where a step's record lies. */
ckpt_pointer record_of(const char *path, int64_t number);

#endif
