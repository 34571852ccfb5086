/* A container is mostly padding, which would waste a fuzzer's mutations. So an input is one byte,
 * the file's length in blocks, and then pieces: SPARSE_MARK, a block's number, and the bytes that
 * begin there. The rest of the file is zero. Block 0 is repeated in block 1, as headers are. */
#ifndef CKPT_TESTS_FUZZ_SPARSE_H
#define CKPT_TESTS_FUZZ_SPARSE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SPARSE_MARK "\n@@@"

enum { SPARSE_MARK_BYTES = 4, SPARSE_BLOCK = 4096, SPARSE_MAX_BLOCKS = 255 };

enum { SCRATCH_PATH_BYTES = PATH_MAX + 16 };

/* Aborts, naming the promise, unless it holds. */
void insist(bool holds, const char *promise);
/* Gives a path in a directory that goes when the process ends. */
void name_scratch(char path[SCRATCH_PATH_BYTES], const char *name);
/* Writes the container that an input stands for. `size` is not 0. */
void write_container(const char *path, const uint8_t *data, size_t size);

#endif
