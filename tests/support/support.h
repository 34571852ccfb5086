/* What Criterion tests and MPI workers share: strings, files, random numbers and the soak switch.
 *
 * A helper that cannot do its job prints why and aborts, which fails the test. Memory that a helper
 * returns lives until the process ends: never free it.
 *
 * The build defines the strings SOURCE_DIR, BUILD_DIR, MPIEXEC, MPI_FAMILY ("mpich", "openmpi" or
 * "other") and WEAK_STORAGE (weak_storage.c, for LD_PRELOAD). */
#ifndef CKPT_TESTS_SUPPORT_H
#define CKPT_TESTS_SUPPORT_H

#include "util/error.h"

#include <stdarg.h>

#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

_Noreturn void give_up(const char *format, ...) CKPT_PRINTF(1, 2);
/* Zeroed memory. */
void *test_alloc(size_t size);
char *text(const char *format, ...) CKPT_PRINTF(1, 2);
char *vtext(const char *format, va_list arguments) CKPT_PRINTF(1, 0);

/* Whether CKPT_SOAK=1 asks for the long form of each sweep. */
bool soaking(void);
/* Whether CKPT_BRIEF=1 asks the random models for a few rounds, as slow storage needs. */
bool in_brief(void);

/* From now on this thread, and those that it starts, cannot write a read-only file, even as
 * root. */
void obey_permissions(void);

/* ---- Random numbers, the same on every machine: `rng r = {seed};` ---- */

typedef struct {
    uint64_t state;
} rng;

uint64_t rng_next(rng *r);
/* From 0 to bound - 1. */
uint64_t rng_below(rng *r, uint64_t bound);
void rng_fill(rng *r, void *data, size_t size);
/* `size` bytes that depend on `seed` alone. */
void *random_bytes(uint64_t seed, size_t size);

/* ---- Files ---- */

/* This test's own directory, at first empty. It goes when the test ends, unless CKPT_KEEP_SCRATCH
 * is set. */
const char *scratch_dir(void);
/* A path inside scratch_dir(). */
char *scratch(const char *format, ...) CKPT_PRINTF(1, 2);
/* The path of a tool, example or worker of this build. */
char *built(const char *program);

/* The bytes are followed by a NUL. `size` may be NULL. */
char *read_file(const char *path, size_t *size);
/* Both create missing parent directories. */
void write_file(const char *path, const void *data, size_t size);
void write_text(const char *path, const char *content);
void copy_file(const char *from, const char *to);
/* Inverts one byte in place, so a second call undoes the first. */
void flip_byte(const char *path, uint64_t offset);
bool file_exists(const char *path);
uint64_t file_size(const char *path);
bool same_content(const char *path, const char *other_path);
/* The names in a directory, sorted, with a space between them. */
char *list_dir(const char *path);
void make_dirs(const char *path);
/* Follows no link. A missing path is no error. */
void remove_tree(const char *path);

#endif
