#include "prefixes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

/* NODES = 4, as SCR writes it. */
static const char NODES[] = "\x95\x1f\xc3\xf5\0\1\0\1\0\0\0\0\0\0\0\x2c\0\0\0\1"
                            "\0\0\0\1NODES\0\0\0\0\1"
                            "4\0\0\0\0\0\xcb\x4f\x2f\xc1";
enum { NODES_BYTES = sizeof NODES - 1, HEADER_BYTES = 20 };

static ckpt_status parse(const void *bytes, size_t size) {
    ckpt_kvtree tree = {0};
    ckpt_status status = ckpt__kvtree_parse(&tree, bytes, size);
    ckpt__kvtree_free(&tree);
    return status;
}

/* Under a true header, with no CRC. */
static ckpt_status parse_body(const void *body, size_t size) {
    uint8_t *file = test_alloc(HEADER_BYTES + size);
    memcpy(file, NODES, 8);
    for (int i = 0; i < 8; i++)
        file[15 - i] = (uint8_t)((uint64_t)(HEADER_BYTES + size) >> 8 * i);
    memcpy(file + HEADER_BYTES, body, size);
    return parse(file, HEADER_BYTES + size);
}

static ckpt_status parse_chain(size_t depth) {
    uint8_t *body = test_alloc(5 * depth + 4);
    for (size_t i = 0; i < depth; i++)
        body[5 * i + 3] = 1;
    return parse_body(body, 5 * depth + 4);
}

Test(kvtree, encodes_the_bytes_that_scr_does) {
    ckpt_kvtree tree = {0};
    ckpt_buffer bytes = {0};
    ckpt__kv_set_number(&tree, &tree.root, "NODES", 4);
    ASSERT_OK(ckpt__kvtree_encode(&tree, &bytes));
    cr_assert_eq(bytes.size, NODES_BYTES);
    cr_assert_arr_eq(bytes.data, NODES, NODES_BYTES);
    ckpt__buffer_free(&bytes);
    ckpt__kvtree_free(&tree);
}

Test(kvtree, no_bytes_a_missing_crc_and_bytes_past_the_end_are_accepted) {
    ASSERT_OK(parse("", 0));
    ASSERT_OK(parse_body(NODES + HEADER_BYTES, NODES_BYTES - HEADER_BYTES - 4));
    ASSERT_OK(parse(NODES, NODES_BYTES + 1));
}

Test(kvtree, a_file_cut_at_any_byte_is_called_cut_short) {
    for (size_t size = 1; size < NODES_BYTES; size++) {
        ckpt_kvtree tree = {0};
        write_file(scratch("cut"), NODES, size);
        ASSERT_STATUS(ckpt__kvtree_load(&tree, scratch("cut"), 0), CKPT_ECORRUPT);
        ASSERT_CONTAINS(ckpt_last_error(), "cut: cut short");
    }
}

Test(kvtree, any_flipped_bit_is_caught) {
    for (size_t bit = 0; bit < 8 * (size_t)NODES_BYTES; bit++) {
        uint8_t copy[NODES_BYTES];
        memcpy(copy, NODES, NODES_BYTES);
        copy[bit / 8] ^= (uint8_t)(1U << bit % 8);
        ASSERT_STATUS(parse(copy, NODES_BYTES), CKPT_ECORRUPT);
    }
}

Test(kvtree, nesting_is_refused_just_past_the_limit_and_a_million_deep) {
    ASSERT_OK(parse_chain(CKPT_KVTREE_MAX_DEPTH));
    ASSERT_STATUS(parse_chain(CKPT_KVTREE_MAX_DEPTH + 1), CKPT_ELIMIT);
    ASSERT_STATUS(parse_chain(1000000), CKPT_ELIMIT);
    ASSERT_CONTAINS(ckpt_last_error(), "nested more than 64 deep");
}

Test(kvtree, impossible_counts_and_repeated_keys_are_refused) {
    ASSERT_STATUS(parse_body("\xff\xff\xff\xffk\0\0\0\0\0", 10), CKPT_ECORRUPT);
    ASSERT_STATUS(parse_body("\0\0\0\1key", 7), CKPT_ECORRUPT);
    ASSERT_STATUS(parse_body("\0\0\0\2k\0\0\0\0\0k\0\0\0\0\0", 16), CKPT_ECORRUPT);
    ASSERT_CONTAINS(ckpt_last_error(), "\"k\" appears twice");
}

Test(kvtree, a_huge_file_or_a_fifo_is_refused_unread) {
    ckpt_kvtree tree = {0};
    char header[HEADER_BYTES];
    memcpy(header, NODES, sizeof header);
    header[12] = 0x20;
    write_file(scratch("huge"), header, sizeof header);
    cr_assert_eq(truncate(scratch("huge"), 1 << 30), 0);
    ASSERT_STATUS(ckpt__kvtree_load(&tree, scratch("huge"), 0), CKPT_ELIMIT);
    cr_assert_eq(mkfifo(scratch("fifo"), 0600), 0);
    ASSERT_STATUS(ckpt__kvtree_load(&tree, scratch("fifo"), 0), CKPT_ECORRUPT);
}

Test(kvtree, only_whole_decimal_numbers_are_numbers) {
    const char *others[] = {"", " 1", "1 ", "+1", "0x10", "-", "9223372036854775808"};
    for (size_t i = 0; i < LENGTH_OF(others); i++)
        cr_assert_eq(ckpt__kv_key_number(&(ckpt_kv){.key = others[i]}, 7), 7, "%s", others[i]);
    cr_assert_eq(ckpt__kv_key_number(&(ckpt_kv){.key = "-12"}, 7), -12);
}

Test(kvtree, random_edits_survive_being_rewritten_in_place) {
    enum { KEYS = 40 };
    int64_t model[KEYS] = {0};
    rng r = {1};
    int fd = open(scratch("tree"), O_RDWR | O_CREAT, 0600);
    for (int round = 0; round < 30; round++) {
        ckpt_kvtree tree = {0};
        ASSERT_OK(ckpt__kvtree_read(&tree, fd, 0));
        for (int key = 0; key < KEYS; key++)
            cr_assert_eq(ckpt__kv_number(&tree.root, text("k%d", key), 0), model[key]);
        for (int edit = 0; edit < 20; edit++) {
            int key = (int)rng_below(&r, KEYS);
            model[key] = rng_below(&r, 2) ? (int64_t)rng_next(&r) : 0;
            if (model[key] == 0)
                ckpt__kv_remove(&tree.root, text("k%d", key));
            else
                ckpt__kv_set_number(&tree, &tree.root, text("k%d", key), model[key]);
        }
        ASSERT_OK(ckpt__kvtree_write(&tree, fd));
        ckpt__kvtree_free(&tree);
    }
    cr_assert_eq(close(fd), 0);
}
