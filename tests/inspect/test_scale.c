/* What the commands that read values cost follows the stored bytes, however the blocks lie. */
#include "fixture.h"
#include "tools/common/tiles.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MIB = 1 << 20, NPY_HEADER = 128 };

/* A shell's counters include the children that it has waited for. */
static uint64_t bytes_read_by(const char *command) {
    run_result result = RUN_SHELL("%s && grep rchar /proc/$$/io", command);
    ASSERT_RAN(result);
    return strtoull(strstr(result.out, "rchar:") + strlen("rchar:"), NULL, 10);
}

static uint64_t disk_of(const char *name) {
    struct stat info;
    cr_assert_eq(stat(scratch("%s", name), &info), 0);
    return (uint64_t)info.st_blocks * 512;
}

static uint8_t byte_at(const char *name, uint64_t offset) {
    uint8_t byte = 0;
    int fd = open(scratch("%s", name), O_RDONLY);
    cr_assert_eq(pread(fd, &byte, 1, (off_t)offset), 1);
    close(fd);
    return byte;
}

static void write_corners(const char *path, uint64_t side, uint8_t last) {
    uint8_t values[512];
    memset(values, 7, sizeof values);
    draft step = begin_step(path, NULL, 1, NULL);
    ckpt_box box = {.ndims = 3, .shape = {side, side, side}, .count = {8, 8, 8}};
    put_values(step, "u", CKPT_U8, box, values, CKPT_UNTILED);
    box.start[0] = box.start[1] = box.start[2] = side - 9;
    values[511] = last;
    put_values(step, "u", CKPT_U8, box, values, CKPT_UNTILED);
    commit_step(step);
}

Test(scale, holes_take_no_disk) {
    write_corners("a", 1024, 9);
    ASSERT_RAN(INSPECT("extract", "a", "out"));
    ASSERT_RAN(RUN_SHELL("ckpt-inspect cat a u >raw"));
    const char *names[] = {"raw", "out/u.npy"};
    for (uint64_t i = 0; i < 2; i++) {
        cr_assert_eq(file_size(scratch("%s", names[i])), i * NPY_HEADER + (1 << 30));
        cr_assert_leq(disk_of(names[i]), MIB);
        cr_assert_eq(byte_at(names[i], i * NPY_HEADER + UINT64_C(1022) * (MIB + 1024 + 1)), 9);
    }
}

Test(scale, diff_passes_over_holes) {
    write_corners("a", 1000000, 1);
    write_corners("b", 1000000, 2);
    ASSERT_RAN(INSPECT("diff", "a", "a"));
    ASSERT_CONTAINS(
        INSPECT("diff", "a", "b").out,
        "in 1 of 1000000000000000000 elements, first at [999998,999998,999998]: 1 in A");
}

Test(scale, every_command_passes_over_holes) {
    write_corners("a", 1000000, 1);
    ASSERT_CONTAINS(INSPECT("stats", "a", "--json").out, "\"min\": 1, \"max\": 7,");
    ASSERT_CONTAINS(INSPECT("dump", "a", "u", "--csv").out,
                    "\n1,,7,7,7,7\n1,,999991,999991,999991,7\n");
    ASSERT_CONTAINS(INSPECT("dump", "a", "u").out, "  [999998,999998,999991] 7 7 7 7 7 7 7 1\n");
    ASSERT_RAN(INSPECT("plot", "a", "u"));
    cr_assert_str_eq(INSPECT("cat", "a", "u", "--box", "7,7,6:").out, "\7\7");
}

Test(scale, an_array_may_have_more_elements_than_an_integer_counts) {
    write_corners("a", UINT64_C(1) << 31, 1);
    write_corners("b", UINT64_C(1) << 31, 2);
    ASSERT_CONTAINS(INSPECT("diff", "a", "b").out, "in 1 of 9.9035203142830421992e+27 elements, "
                                                   "first at [2147483646,2147483646,2147483646]");
    ASSERT_CONTAINS(INSPECT("stats", "a", "--json").out, "\"min\": 1, \"max\": 7,");
    ASSERT_CONTAINS(INSPECT("dump", "a", "u", "--csv").out, ",2147483646,2147483646,1\n");
    ASSERT_CONTAINS(INSPECT("dump", "a", "u").out, " 7 7 7 7 7 7 7 1\n");
    ASSERT_CONTAINS(INSPECT("plot", "a", "u").out, "u[2147483639,2147483638:2147483648,");
    ASSERT_CONTAINS(INSPECT("plot", "a", "u", "--box", "0").out, "4.61e+18 holes");
    run_result whole = INSPECT("extract", "a", "out");
    ASSERT_EXIT(whole, 3);
    ASSERT_CONTAINS(whole.err, "choose a part with --box");
    cr_assert_str_eq(INSPECT("cat", "a", "u", "--box", "2147483646,2147483646,2147483645:").out,
                     "\7\1");
}

Test(scale, zeros_in_a_file_take_no_disk) {
    draft step = begin_step("a", NULL, 1, NULL);
    char *zeros = test_alloc(8 * MIB);
    zeros[MIB] = 1;
    ASSERT_OK(ckpt_put_file(step.w, "f", zeros, 8 * MIB, 0));
    commit_step(step);
    ASSERT_RAN(INSPECT("extract", "a", "out"));
    ASSERT_RAN(RUN_SHELL("ckpt-inspect cat a f | cmp - out/f"));
    cr_assert_leq(disk_of("out/f"), MIB);
}

enum { PENCILS = 512, PENCIL = 16384, PENCIL_DATA = PENCILS * PENCIL * 16 };

static void write_pencils(const char *path) {
    uint64_t *values = test_alloc(2 * PENCIL * sizeof *values);
    draft step = begin_step(path, NULL, 1, NULL);
    for (uint64_t p = 0; p < PENCILS; p++) {
        for (uint64_t i = 0; i < 2 * PENCIL; i++)
            values[i] = i * PENCILS + p;
        if (p == PENCILS - 1) memcpy(values, "the last pencil", 16);
        ckpt_box box = {
            .ndims = 2, .shape = {PENCIL, PENCILS}, .start = {0, p}, .count = {PENCIL, 1}};
        put_values(step, "u", CKPT_C128, box, values, 0);
        if (p % 16 == 0) ASSERT_OK(ckpt_flush(step.w));
    }
    commit_step(step);
}

Test(scale, pencils_are_read_about_once_and_damage_leaves_no_gap) {
    write_pencils("a");
    cr_assert_leq(bytes_read_by("ckpt-inspect cat a u >raw"), 3 * PENCIL_DATA / 2);
    cr_assert_leq(bytes_read_by("ckpt-inspect extract a out"), 3 * PENCIL_DATA / 2);
    cr_assert_leq(bytes_read_by("ckpt-inspect diff a a"), 3 * PENCIL_DATA);
    ASSERT_RAN(RUN_SHELL("ckpt-inspect cat a u | cmp - raw && cmp -i 0:128 raw out/u.npy"));
    damage_text("a", "the last pencil");
    ASSERT_EXIT(RUN_SHELL("ckpt-inspect cat a u >part"), 1);
    ASSERT_CONTAINS(RUN("cmp", "part", "raw").err, "EOF on");
}

enum { SIDE_OF_CROSS = 4096, CROSS_DATA = SIDE_OF_CROSS * SIDE_OF_CROSS * 8 };

/* Strips of two rows, or of two columns, in which the last has one element changed. */
static void write_strips(const char *path, int d) {
    uint64_t *values = test_alloc(2 * SIDE_OF_CROSS * sizeof *values);
    draft step = begin_step(path, NULL, 1, NULL);
    for (uint64_t first = 0; first < SIDE_OF_CROSS; first += 2) {
        ckpt_box box = {2, {SIDE_OF_CROSS, SIDE_OF_CROSS}, .count = {SIDE_OF_CROSS, SIDE_OF_CROSS}};
        box.start[d] = first;
        box.count[d] = 2;
        for (uint64_t i = 0; i < 2 * SIDE_OF_CROSS; i++)
            values[i] =
                (box.start[0] + i / box.count[1]) * SIDE_OF_CROSS + box.start[1] + i % box.count[1];
        if (d == 1 && first == SIDE_OF_CROSS - 2) values[2 * 3000] = 5;
        put_values(step, "u", CKPT_U64, box, values, 0);
        if (first % 128 == 0) ASSERT_OK(ckpt_flush(step.w));
    }
    commit_step(step);
}

Test(scale, diff_reads_rows_and_columns_about_once) {
    struct statfs info;
    if (statfs(scratch_dir(), &info) != 0 || info.f_type == TMPFS_MAGIC)
        cr_skip_test("there is no disk for a scratch file");
    write_strips("rows", 0);
    write_strips("columns", 1);
    const char *found = "differs in 1 of 16777216 elements, first at [3000,4094]";
    const char *commands[] = {"TMPDIR=. ckpt-inspect diff rows columns",
                              "TMPDIR=. ckpt-inspect diff columns rows",
                              "TMPDIR=absent ckpt-inspect diff rows columns"};
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        uint64_t bytes = bytes_read_by(text("{ %s >out; test $? = 1; }", commands[i]));
        ASSERT_CONTAINS(read_file(scratch("out"), NULL), found);
        /* Both containers and the scratch file, or without that file each container thrice. */
        cr_assert_eq(bytes < 7 * (uint64_t)CROSS_DATA / 2, i < 2, "%s", commands[i]);
    }
    cr_assert_str_eq(list_dir(scratch_dir()), "columns out rows");
}

static ckpt_status count_lone_block(void *tiles, const cli_tile *tile) {
    *(uint64_t *)tiles += tile->blocks[0] == 1 && cli_box_elements(&tile->box) <= 8;
    return CKPT_OK;
}

/* More blocks than are held at a time, of which each must cost a lookup and no search. */
Test(scale, isolated_tiny_blocks_are_each_a_tile) {
    enum { BLOCKS = CLI_MOST_BLOCKS + 5000 };
    const uint64_t side = 1 << 19;
    rng r = {1};
    draft step = begin_step("a", NULL, 1, NULL);
    for (int32_t i = 0; i < BLOCKS; i++) {
        ckpt_box box = {3, {side, side, side}, .count = {2, 2, 2}};
        for (int d = 0; d < 3; d++)
            box.start[d] = rng_below(&r, side - 1);
        put_values(step, "u", CKPT_I32, box, (int32_t[]){i, i, i, i, i, i, i, i}, CKPT_UNTILED);
    }
    commit_step(step);
    ASSERT_CONTAINS(
        INSPECT("stats", "a", "--json").out,
        text("\"min\": 0, \"max\": %d, \"mean\": %.1f,", BLOCKS - 1, (BLOCKS - 1) / 2.0));
    ASSERT_RAN(INSPECT("diff", "a", "a"));
    ckpt_container *c = NULL;
    ckpt_entry entry;
    uint64_t tiles = 0;
    cli_tiling tiling = {
        .entries = &entry, .room = MIB, .visit = count_lone_block, .context = &tiles};
    ASSERT_OK(ckpt_open_serial(scratch("a"), CKPT_READ, NULL, &c));
    ASSERT_OK(ckpt_select(c, 1, tiling.readers));
    ASSERT_OK(ckpt_stat(tiling.readers[0], "u", &entry));
    ASSERT_OK(cli_each_tile(&tiling, &(ckpt_box){.ndims = 3, .count = {side, side, side}}));
    cr_assert(tiles >= BLOCKS && tiles < BLOCKS + BLOCKS / 100, "%llu", (unsigned long long)tiles);
    ASSERT_OK(ckpt_finish(tiling.readers[0], true));
    ASSERT_OK(ckpt_close(c));
}

Test(scale, cat_goes_on_from_where_its_output_stands) {
    write_corners("a", 40, 9);
    ASSERT_RAN(RUN_SHELL("c='ckpt-inspect cat a u'; { echo; $c; $c; echo; } | cat >piped &&"
                         "{ echo; $c; $c; echo; } >placed && cmp piped placed &&"
                         "echo >appended && { $c; $c; echo; } >>appended && cmp piped appended &&"
                         "yes | head -c 64000 >over && $c 1<>over && $c | cmp - over"));
}

/* Rows and columns in turn, so that nearly every element is a part of its own. */
Test(scale, overlapping_blocks_fit_in_memory) {
    enum { SIDE = 1200 };
    draft step = begin_step("a", NULL, 1, NULL);
    uint8_t *expected = test_alloc(SIDE * SIDE), values[SIDE];
    for (uint64_t n = 0; n < SIDE; n++) {
        uint64_t d = n % 2;
        ckpt_box box = {.ndims = 2, .shape = {SIDE, SIDE}, .count = {SIDE, SIDE}};
        box.start[d] = n;
        box.count[d] = 1;
        for (uint64_t i = 0; i < SIDE; i++)
            expected[d ? i * SIDE + n : n * SIDE + i] = values[i] = (uint8_t)(3 * n + i);
        put_values(step, "u", CKPT_U8, box, values, CKPT_UNTILED);
    }
    commit_step(step);
    run_result piped = RUN_SHELL("ckpt-inspect cat a u | cat");
    cr_assert_eq(piped.out_size, SIDE * SIDE);
    cr_assert_eq(memcmp(piped.out, expected, SIDE * SIDE), 0);
    ASSERT_RAN(INSPECT("diff", "a", "a"));
#ifndef __SANITIZE_ADDRESS__
    struct rusage usage;
    cr_assert_eq(getrusage(RUSAGE_CHILDREN, &usage), 0);
    cr_assert_leq(usage.ru_maxrss, 40 * 1024);
#endif
}

enum { EDGE = 300 };

typedef struct {
    uint8_t stored[EDGE][EDGE], visits[EDGE][EDGE];
    uint64_t room;
} coverage;

static void count_in(uint8_t counts[EDGE][EDGE], const ckpt_box *box) {
    for (uint64_t i = 0; i < cli_box_elements(box); i++)
        counts[box->start[0] + i / box->count[1]][box->start[1] + i % box->count[1]]++;
}

static ckpt_status count_tile(void *context, const cli_tile *planned) {
    const ckpt_box *tile = &planned->box;
    coverage *seen = context;
    cr_assert_leq(cli_box_elements(tile), seen->room);
    count_in(seen->visits, tile);
    return CKPT_OK;
}

Test(tiles, hold_each_stored_element_of_two_arrays_once) {
    rng r = {1};
    for (int round = 0; round < 30; round++) {
        coverage *seen = test_alloc(sizeof *seen);
        seen->room = 1 + rng_below(&r, round % 2 ? 50 : 50000);
        ckpt_entry entries[2];
        ckpt_container *c[2];
        cli_tiling tiling = {
            .entries = entries, .room = seen->room, .visit = count_tile, .context = seen};
        ckpt_box box = {.ndims = 2, .shape = {EDGE, EDGE}};
        for (int side = 0; side < 2; side++) {
            draft step = begin_step(text("%d", side), NULL, 1, NULL);
            for (uint64_t left = 1 + rng_below(&r, 9); left > 0; left--) {
                for (int d = 0; d < 2; d++) {
                    box.count[d] = 1 + rng_below(&r, 60);
                    box.start[d] = rng_below(&r, EDGE - box.count[d] + 1);
                }
                put_values(step, "u", CKPT_F64, box, seen->stored, CKPT_UNTILED);
                count_in(seen->stored, &box);
            }
            commit_step(step);
            ASSERT_OK(ckpt_open_serial(scratch("%d", side), CKPT_READ, NULL, &c[side]));
            ASSERT_OK(ckpt_select(c[side], 1, &tiling.readers[side]));
            ASSERT_OK(ckpt_stat(tiling.readers[side], "u", &entries[side]));
        }
        ASSERT_OK(cli_each_tile(&tiling, &(ckpt_box){.ndims = 2, .count = {EDGE, EDGE}}));
        int wrong = 0;
        for (int i = 0; i < EDGE * EDGE; i++) {
            uint8_t visits = seen->visits[i / EDGE][i % EDGE];
            wrong += visits > 1 || (seen->stored[i / EDGE][i % EDGE] && !visits);
        }
        cr_assert_eq(wrong, 0, "round %d", round);
        for (int side = 0; side < 2; side++) {
            ASSERT_OK(ckpt_finish(tiling.readers[side], true));
            ASSERT_OK(ckpt_close(c[side]));
        }
    }
}

Test(diff, names_the_first_difference_in_c_order_whichever_tile_holds_it) {
    for (uint8_t side = 0; side < 2; side++) {
        draft step = begin_step(text("%d", side), NULL, 1, NULL);
        for (uint64_t far = 0; far < 2; far++) {
            uint8_t values[3] = {far ? side : 5, 5, side};
            ckpt_box box = {
                .ndims = 2, .shape = {3, MIB}, .start = {0, far * (MIB - 1)}, .count = {3, 1}};
            put_values(step, "u", CKPT_U8, box, values, CKPT_UNTILED);
        }
        commit_step(step);
    }
    ASSERT_CONTAINS(INSPECT("diff", "0", "1").out,
                    "in 3 of 3145728 elements, first at [0,1048575]");
}
