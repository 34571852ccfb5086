/* Writes first inputs for fuzz_container: crafted containers, and those that are named.
 *
 *     container_seeds DIRECTORY [CONTAINER...] */
#include "sparse.h"
#include "tests/spec/craft.h"
#include "tests/support/support.h"
#include "util/paths.h"

static void write_sparse(const char *from, const char *to) {
    size_t size = 0;
    const char *file = read_file(from, &size);
    if (size / SPARSE_BLOCK > SPARSE_MAX_BLOCKS) give_up("%s is too long", from);
    uint8_t blocks = (uint8_t)(size / SPARSE_BLOCK);
    ckpt_buffer input = {0};
    ckpt__buffer_add(&input, &blocks, 1);
    for (uint8_t block = 0; block < blocks; block++) {
        const char *start = file + (size_t)block * SPARSE_BLOCK;
        size_t used = block == 1 ? 0 : SPARSE_BLOCK;
        while (used > 0 && start[used - 1] == 0)
            used--;
        if (used == 0) continue;
        ckpt__buffer_add(&input, SPARSE_MARK, SPARSE_MARK_BYTES);
        ckpt__buffer_add(&input, &block, 1);
        ckpt__buffer_add(&input, start, used);
    }
    if (input.failed) give_up("out of memory");
    write_file(to, input.data, input.size);
    ckpt__buffer_free(&input);
}

int main(int argc, char **argv) {
    if (argc < 2) give_up("usage: %s DIRECTORY [CONTAINER...]", argv[0]);
    for (int kind = 0; kind < 4; kind++) {
        const char *path = text("%s/crafted-%d", argv[1], kind);
        craft_container(path, (craft_options){.long_varints = kind & 1, .pending = kind & 2});
        write_sparse(path, path);
    }
    for (int i = 2; i < argc; i++)
        write_sparse(argv[i], text("%s/%s", argv[1], ckpt__path_base(argv[i])));
    return 0;
}
