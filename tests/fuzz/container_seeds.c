/* Writes first inputs for fuzz_container: crafted containers, small ones with each feature, and
 * those that are named.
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

static void put_rows(ckpt_writer *w) {
    static const int64_t ids[] = {2, 0, 1}, offsets[] = {0, 2, 2, 5};
    static const uint8_t ones[3 * 2 * sizeof(double[2])] = {1, 0, 1};
    ckpt_put_ragged(w, "r", CKPT_F32, 3, ids, 3, offsets, ones, 0);
    for (ckpt_type type = CKPT_C128; type <= CKPT_BOOL; type++)
        ckpt_put_rows(w, ckpt_type_name(type), type, 3, 2, ids, 3, ones, 0);
}

static void put_field(ckpt_writer *w) {
    static const double values[] = {0, -1.5, 2e300, 3, 1e-310, 5}, spacing[] = {0.5, 2};
    ckpt_put_array(w, "u", CKPT_F64, &(ckpt_box){2, {2, 3}, .count = {2, 3}}, values, 0);
    ckpt_put_array(w, "line", CKPT_F64, &(ckpt_box){1, {9}, {1}, .count = {6}}, values,
                   CKPT_UNTILED);
    ckpt_put_attr(w, NULL, "time", CKPT_F64, spacing, 1);
    ckpt_put_attr(w, "line", "spacing", CKPT_F64, spacing, 1);
    ckpt_put_attr(w, "u", "spacing", CKPT_F64, spacing, 2);
    ckpt_put_attr(w, "u", "origin", CKPT_F64, values, 2);
    ckpt_put_attr(w, "u", "dims", CKPT_TEXT, "y x", 3);
    ckpt_put_attr(w, "u", "units", CKPT_TEXT, "K", 1);
}

/* Two steps, whose bytes are nearly all zeros. */
static void write_small(const char *path, const char *options, void (*put_more)(ckpt_writer *)) {
    ckpt_container *c = NULL;
    ckpt_open_serial(path, CKPT_CREATE, text("sync=off align=4096 chunk=4096 %s", options), &c);
    for (uint8_t number = 1; number <= 2; number++) {
        uint8_t state[2 * SPARSE_BLOCK + 9] = {1, [SPARSE_BLOCK] = number};
        ckpt_writer *w = NULL;
        ckpt_begin(c, number, NULL, CKPT_CHECKPOINT, &w);
        ckpt_put_file(w, "state", state, sizeof state, 0);
        if (put_more && number == 2) put_more(w);
        if (ckpt_commit(w, true) != CKPT_OK) give_up("%s", ckpt_last_error());
    }
    if (ckpt_close(c) != CKPT_OK) give_up("%s", ckpt_last_error());
    remove_tree(text("%s.d", path));
    write_sparse(path, path);
}

int main(int argc, char **argv) {
    if (argc < 2) give_up("usage: %s DIRECTORY [CONTAINER...]", argv[0]);
    for (int kind = 0; kind < 4; kind++) {
        const char *path = text("%s/crafted-%d", argv[1], kind);
        craft_container(path, (craft_options){.long_varints = kind & 1, .pending = kind & 2});
        write_sparse(path, path);
    }
    const char *node = text("%s/node", argv[1]);
    make_dirs(node);
    write_small(text("%s/rows", argv[1]), "", put_rows);
    write_small(text("%s/field", argv[1]), "", put_field);
    write_small(text("%s/on-a-node", argv[1]), text("local_dir=%s drain=0 subfiles=1", node), NULL);
#ifdef CKPT_HAVE_ISAL
    write_small(text("%s/parity", argv[1]), "parity=3+2 incremental=on", NULL);
    write_small(text("%s/parity-and-subfiles", argv[1]), "parity=2+1 subfiles=1", NULL);
    write_small(text("%s/parity-on-a-node", argv[1]), text("parity=2+1 local_dir=%s drain=0", node),
                NULL);
#endif
    remove_tree(node);
    for (int i = 2; i < argc; i++)
        write_sparse(argv[i], text("%s/%s", argv[1], ckpt__path_base(argv[i])));
    return 0;
}
