#include "sparse.h"

#include "ckpt.h"
#include "util/paths.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char directory[PATH_MAX];

void insist(bool holds, const char *promise) {
    if (holds) return;
    (void)fprintf(stderr, "broken promise: %s\nlast error: %s\n", promise, ckpt_last_error());
    abort();
}

static void remove_directory(void) {
    (void)ckpt__remove_tree(directory);
}

void name_scratch(char path[SCRATCH_PATH_BYTES], const char *name) {
    if (!directory[0]) {
        const char *base = getenv("TMPDIR");
        (void)snprintf(directory, sizeof directory, "%s/ckpt-fuzz.XXXXXX", base ? base : "/tmp");
        insist(mkdtemp(directory) && atexit(remove_directory) == 0, "there is a scratch directory");
    }
    (void)snprintf(path, SCRATCH_PATH_BYTES, "%s/%s", directory, name);
}

void write_container(const char *path, const uint8_t *data, size_t size) {
    FILE *out = fopen(path, "wb");
    insist(out, "the scratch file opens");
    const uint8_t *end = data + size, *piece = memmem(data, size, SPARSE_MARK, SPARSE_MARK_BYTES);
    while (piece && end - piece > SPARSE_MARK_BYTES) {
        long block = piece[SPARSE_MARK_BYTES];
        const uint8_t *bytes = piece + SPARSE_MARK_BYTES + 1;
        piece = memmem(bytes, (size_t)(end - bytes), SPARSE_MARK, SPARSE_MARK_BYTES);
        for (long at = block; at <= (block == 0 ? 1 : block); at++) {
            (void)fseek(out, at * SPARSE_BLOCK, SEEK_SET);
            (void)fwrite(bytes, 1, (size_t)((piece ? piece : end) - bytes), out);
        }
    }
    insist(fclose(out) == 0 && truncate(path, (off_t)data[0] * SPARSE_BLOCK) == 0,
           "the scratch file is written");
}
