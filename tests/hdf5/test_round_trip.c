/* to-hdf5, and from-hdf5 on what it wrote. */
#include "ckpt_tools.h"
#include "common.h"

#include <hdf5.h>
#include <sys/stat.h>

enum { WRITERS = 5, BEYOND_ONE_TILE = (17 << 20) + 3 };

static ckpt_container *create(void) {
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(scratch("a.ckpt"), CKPT_CREATE, "sync=off", &c));
    return c;
}

static ckpt_writer *begin(ckpt_container *c, int64_t number, const char *label, unsigned flags) {
    ckpt_writer *w = NULL;
    ASSERT_OK(ckpt_begin(c, number, label, flags, &w));
    ckpt_set_origin(w, WRITERS, 1700000000123456789 + number);
    return w;
}

static void *noise(size_t size) {
    static uint64_t seed;
    return random_bytes(++seed, size + 1);
}

static void put_file(ckpt_writer *w, int writer, const char *name, size_t size, unsigned flags) {
    ckpt_act_as(w, writer);
    ASSERT_OK(ckpt_put_file(w, name, noise(size), size, flags));
}

static void put_block(ckpt_writer *w, int writer, const char *name, ckpt_type type, ckpt_box box,
                      unsigned flags) {
    size_t size = ckpt_type_size(type);
    for (int d = 0; d < box.ndims; d++)
        size *= box.count[d];
    ckpt_act_as(w, writer);
    ASSERT_OK(ckpt_put_array(w, name, type, &box, size ? noise(size) : NULL, flags));
}

static void put_attr(ckpt_writer *w, const char *owner, const char *key, ckpt_type type,
                     size_t count) {
    ASSERT_OK(ckpt_put_attr(w, owner, key, type, noise(count * ckpt_type_size(type)), count));
}

static void put_arrays(ckpt_writer *w) {
    for (ckpt_type type = CKPT_I8; type <= CKPT_BOOL; type++) {
        const char *name = text("types/%s", ckpt_type_name(type));
        put_block(w, 1, name, type, (ckpt_box){2, {2, 3}, {0, 0}, {2, 1}, {0}}, 0);
        put_block(w, 4, name, type, (ckpt_box){2, {2, 3}, {0, 1}, {2, 2}, {0}}, 0);
        put_attr(w, name, "one", type, 1);
        put_attr(w, name, "three", type, 3);
        put_attr(w, name, "none", type, 0);
    }
    put_block(w, 1, "strings", CKPT_TEXT, (ckpt_box){2, {3, 9}, {0}, {3, 9}, {0}}, 0);
    ASSERT_OK(ckpt_put_attr(w, "strings", "dims", CKPT_TEXT, "name", 4));
    put_block(w, 0, "letters", CKPT_TEXT, (ckpt_box){2, {2, 1}, {0}, {2, 1}, {0}}, 0);
    put_block(w, 0, "no width", CKPT_TEXT, (ckpt_box){2, {2, 0}, {0}, {2, 0}, {0}}, 0);
    put_block(w, 2, "scalar", CKPT_F64, (ckpt_box){0}, 0);
    put_block(w, 0, "empty", CKPT_F32, (ckpt_box){2, {0, 4}, {0}, {0, 4}, {0}}, 0);
    ckpt_box eight = {8, {2, 1, 2, 1, 2, 1, 2, 3}, {0}, {2, 1, 2, 1, 2, 1, 2, 3}, {0}};
    put_block(w, 3, "eight", CKPT_I16, eight, 0);
    for (uint64_t i = 0; i < 3; i++)
        put_block(w, (int)i, "wide", CKPT_F64,
                  (ckpt_box){2, {99, 300}, {0, 100 * i}, {99, 100}, {0}}, 0);
    put_block(w, 1, "patches", CKPT_I32, (ckpt_box){2, {9, 9}, {1, 1}, {4, 4}, {0}}, CKPT_UNTILED);
    put_block(w, 1, "patches", CKPT_I32, (ckpt_box){2, {9, 9}, {0, 0}, {2, 2}, {0}}, CKPT_UNTILED);
    put_block(w, 3, "patches", CKPT_I32, (ckpt_box){2, {9, 9}, {3, 3}, {4, 4}, {0}}, CKPT_UNTILED);
    ASSERT_OK(ckpt_put_attr(w, "patches", "_FillValue", CKPT_I32, &(int32_t){-1}, 1));
    ASSERT_OK(ckpt_put_attr(w, "wide", "dims", CKPT_TEXT, "y x", 3));
    ASSERT_OK(ckpt_put_attr(w, "patches", "dims", CKPT_TEXT, "row, x", 6));
    ASSERT_OK(ckpt_put_attr(w, "patches", "spacing", CKPT_F32, &(float){2}, 1));
    put_block(w, 0, "y", CKPT_F32, (ckpt_box){1, {99}, {0}, {99}, {0}}, 0);
    put_block(w, 0, "all holes", CKPT_U8, (ckpt_box){1, {7}, {0}, {0}, {0}}, CKPT_UNTILED);
}

static void put_awkward_names(ckpt_writer *w) {
    const char *names[] = {"a",     "a/b",     "a/b/c",           "a~1",
                           "a~2/x", "odd/...", "odd/\xff\x01 %:", "odd/caf\xc3\xa9"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        put_file(w, (int)i % WRITERS, names[i], i == 0 ? 100000 : 10 + i, 0);
        put_attr(w, names[i], "mine", CKPT_U8, 4);
    }
    char *longest = memset(test_alloc(CKPT_MAX_NAME + 1), 'n', CKPT_MAX_NAME);
    put_file(w, 0, longest, 5, 0);
    /* h5repack cuts a longer key short. */
    put_attr(w, longest, longest + CKPT_MAX_NAME - 254, CKPT_U8, 48 << 10);
    put_attr(w, "odd", "on a directory", CKPT_I32, 2);
    for (const char *const *key = LIST("ckpt.label", "ckpt.user.ckpt.x", "ckpt.user.y"); *key;
         key++)
        put_attr(w, NULL, *key, CKPT_I64, 1);
    put_attr(w, "scalar", "ckpt.writer", CKPT_I64, 1);
}

static void put_texts_and_large_attributes(ckpt_writer *w) {
    put_block(w, 1, "names", CKPT_TEXT, (ckpt_box){2, {9000, 9}, {0}, {10, 9}, {0}}, 0);
    put_block(w, 2, "names", CKPT_TEXT, (ckpt_box){2, {9000, 9}, {10}, {8990, 9}, {0}}, 0);
    put_block(w, 3, "name", CKPT_TEXT, (ckpt_box){1, {5}, {0}, {5}, {0}}, CKPT_SHARED);
    ASSERT_OK(ckpt_put_attr(w, NULL, "plain", CKPT_TEXT, "caf\xc3\xa9 ", 6));
    ASSERT_OK(ckpt_put_attr(w, NULL, "blank", CKPT_TEXT, "", 0));
    ASSERT_OK(ckpt_put_attr(w, NULL, "with NULs", CKPT_TEXT, "a\0b\0\0", 5));
    ASSERT_OK(
        ckpt_put_attr(w, NULL, "deck", CKPT_TEXT, memset(test_alloc(99999), 'x', 99999), 99999));
    put_attr(w, NULL, "binary deck", CKPT_TEXT, 70000);
    put_attr(w, "wide", "largest", CKPT_C128, CKPT_MAX_ATTR / 16);
}

static void write_everything(void) {
    ckpt_container *c = create();
    ckpt_writer *w = begin(c, 20, "twenty \xe2\x9c\x93", CKPT_CHECKPOINT);
    put_arrays(w);
    put_awkward_names(w);
    put_texts_and_large_attributes(w);
    put_file(w, 3, "input.deck", 300, CKPT_SHARED);
    put_file(w, 4, "empty file", 0, 0);
    ASSERT_OK(ckpt_commit(w, true));
    const struct {
        int64_t number;
        unsigned flags;
    } more[] = {{-7, CKPT_OUTPUT}, {30, CKPT_CHECKPOINT | CKPT_OUTPUT}, {100, CKPT_CHECKPOINT}};
    for (size_t i = 0; i < LENGTH_OF(more); i++) {
        w = begin(c, more[i].number, NULL, more[i].flags);
        if (i > 0) put_file(w, 2, "state", 70000, 0);
        ASSERT_OK(ckpt_commit(w, true));
    }
    ASSERT_OK(ckpt_mark_failed(c, 100));
    ASSERT_OK(ckpt_set_current(c, 20));
    ASSERT_OK(ckpt_close(c));
}

static void write_one_step(void (*put)(ckpt_writer *w)) {
    ckpt_container *c = create();
    ckpt_writer *w = begin(c, 1, NULL, CKPT_CHECKPOINT);
    put(w);
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
}

static void assert_comes_back(const char *hdf5_name, int ranks) {
    run_result result = CONVERT_MPI(ranks, "from-hdf5", hdf5_name, "b.ckpt", "--force");
    ASSERT_RAN(result);
    cr_assert_str_empty(result.err);
    assert_same_text(content_of("b.ckpt"), content_of("a.ckpt"));
}

Test(round_trip, keeps_everything) {
    write_everything();
    ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5"));
    assert_comes_back("a.h5", 0);
}

Test(round_trip, keeps_everything_between_rank_counts_and_with_a_colon_in_the_path) {
    write_everything();
    ASSERT_RAN(CONVERT_MPI(3, "to-hdf5", "a.ckpt", "12:00.h5"));
    assert_comes_back("12:00.h5", 2);
}

Test(round_trip, keeps_everything_when_compressed_by_any_number_of_ranks) {
    write_everything();
    for (int ranks = 0; ranks <= 3; ranks += 3) {
        ASSERT_RAN(CONVERT_MPI(ranks, "to-hdf5", "a.ckpt", "a.h5", "--compress", "--force"));
        ASSERT_CONTAINS(RUN("h5dump", "-pH", "-d", "/step_20/wide", "a.h5").out, "DEFLATE");
        assert_comes_back("a.h5", 0);
    }
}

Test(round_trip, keeps_everything_after_h5repack) {
    write_everything();
    ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5"));
    ASSERT_RAN(RUN("h5repack", "a.h5", "plain.h5"));
    assert_comes_back("plain.h5", 0);
    ASSERT_RAN(RUN("h5repack", "-f", "SHUF", "-f", "GZIP=4", "a.h5", "small.h5"));
    assert_comes_back("small.h5", 0);
    ASSERT_RAN(RUN("h5repack", "-m", "1", "-f", "SHUF", "-f", "GZIP=1", "a.h5", "packed.h5"));
    ASSERT_CONTAINS(RUN("h5dump", "-pH", "-d", "/step_20/wide", "packed.h5").out, "DEFLATE");
    assert_comes_back("packed.h5", 0);
}

static void put_large_entries(ckpt_writer *w) {
    put_file(w, 1, "file", BEYOND_ONE_TILE, 0);
    put_block(w, 0, "u", CKPT_U16, (ckpt_box){3, {2, 3001, 3001}, {0}, {2, 3001, 2900}, {0}}, 0);
    put_block(w, 1, "u", CKPT_U16,
              (ckpt_box){3, {2, 3001, 3001}, {0, 0, 2900}, {2, 3001, 101}, {0}}, 0);
}

Test(round_trip, keeps_entries_that_span_several_tiles) {
    write_one_step(put_large_entries);
    ASSERT_RAN(CONVERT_MPI(2, "to-hdf5", "a.ckpt", "a.h5"));
    assert_comes_back("a.h5", 2);
    ASSERT_RAN(CONVERT_MPI(2, "to-hdf5", "a.ckpt", "small.h5", "--compress"));
    assert_comes_back("small.h5", 0);
}

static void put_many_blocks(ckpt_writer *w) {
    enum { BLOCKS = 9000 };
    for (uint64_t i = 0; i < BLOCKS; i++)
        put_block(w, (int)(i * WRITERS / BLOCKS), "v", CKPT_I32,
                  (ckpt_box){1, {BLOCKS}, {BLOCKS - 1 - i}, {1}, {0}}, 0);
    put_file(w, 0, "z", 10, 0);
}

Test(round_trip, keeps_more_blocks_than_one_attribute_or_one_flush_holds) {
    write_one_step(put_many_blocks);
    ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5"));
    assert_comes_back("a.h5", 2);
}

Test(round_trip, chosen_steps_keep_their_commit_order_and_the_next_lower_becomes_current) {
    ckpt_container *c = create();
    for (const int *number = (int[]){2, 9, 1, 3, 0}; *number; number++)
        ASSERT_OK(ckpt_commit(begin(c, *number, NULL, CKPT_CHECKPOINT), true));
    ASSERT_OK(ckpt_close(c));
    ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5", "--steps", "1,2,9"));
    ASSERT_RAN(CONVERT("from-hdf5", "a.h5", "b.ckpt", "--steps", "..2"));
    const ckpt_step *steps = NULL;
    size_t count = 0;
    int64_t current = 0;
    ASSERT_OK(ckpt_open_serial(scratch("b.ckpt"), CKPT_READ, NULL, &c));
    ASSERT_OK(ckpt_list_steps(c, &steps, &count));
    ASSERT_OK(ckpt_get_current(c, &current));
    cr_assert(count == 2 && steps[0].serial > steps[1].serial && current == 2);
    ASSERT_OK(ckpt_close(c));
}

static void put_known_values(ckpt_writer *w) {
    ckpt_box grid = {2, {2, 3}, {0}, {2, 3}, {0}};
    ASSERT_OK(
        ckpt_put_array(w, "mesh/u", CKPT_I32, &grid, (int32_t[]){1, 2, 3, 4, 5, -6}, CKPT_COPY));
    ASSERT_OK(ckpt_put_array(w, "z", CKPT_C128, &(ckpt_box){0}, (double[]){1.5, -2}, CKPT_COPY));
    ASSERT_OK(ckpt_put_file(w, "mesh", "AB", 2, 0));
    ASSERT_OK(ckpt_put_attr(w, "mesh/u", "unit", CKPT_TEXT, "m/s", 3));
    ckpt_box corner = {2, {1 << 20, 1 << 20}, {70000, 5}, {1, 2}, {0}};
    ASSERT_OK(ckpt_put_array(w, "sparse", CKPT_U8, &corner, "\7\10", CKPT_UNTILED));
}

Test(to_hdf5, h5dump_shows_the_values_as_they_were_put_and_holes_take_no_room) {
    write_one_step(put_known_values);
    ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5"));
    const char *u = RUN("h5dump", "-d", "/step_1/mesh/u", "a.h5").out;
    ASSERT_CONTAINS(u, "H5T_STD_I32LE");
    ASSERT_CONTAINS(u, "(1,0): 4, 5, -6");
    ASSERT_CONTAINS(u, "\"m/s\"");
    const char *z = RUN_SHELL("h5dump -d /step_1/z a.h5 | tr -d ' \\n'").out;
    ASSERT_CONTAINS(z, "H5T_IEEE_F64LE\"r\";H5T_IEEE_F64LE\"i\";}DATASPACESCALARDATA{(0):{1.5,-2}");
    ASSERT_CONTAINS(RUN("h5dump", "-d", "/step_1/mesh~1", "a.h5").out, "(0): 65, 66");
    ASSERT_CONTAINS(RUN("h5dump", "-d", "/step_1/sparse", "-s", "70000,4", "-c", "1,4", "a.h5").out,
                    "0, 7, 8, 0");
    cr_assert_lt(file_size(scratch("a.h5")), 1 << 20);
}

Test(to_hdf5, a_damaged_step_is_named_and_left_out) {
    ckpt_container *c = create();
    const char *payload = NULL;
    for (int number = 1; number <= 3; number++) {
        ckpt_writer *w = begin(c, number, NULL, CKPT_CHECKPOINT);
        const char *data = noise(100000);
        ASSERT_OK(ckpt_put_file(w, "state", data, 100000, 0));
        ASSERT_OK(ckpt_put_file(w, "tail", noise(100000), 100000, 0));
        ASSERT_OK(ckpt_commit(w, true));
        if (number == 2) payload = data;
    }
    ASSERT_OK(ckpt_close(c));
    damage_bytes("a.ckpt", payload, 32);
    for (int way = 0; way < 3; way++) {
        run_result result = CONVERT_MPI(way > 0 ? 2 : 0, "to-hdf5", "a.ckpt", "a.h5", "--force",
                                        way == 2 ? "--compress" : NULL);
        ASSERT_EXIT(result, 1);
        ASSERT_CONTAINS(result.err, "step 2 is left out");
        cr_assert_str_eq(RUN_SHELL("h5ls a.h5 | cut -d' ' -f1").out, "step_1\nstep_3\n");
        ASSERT_RAN(CONVERT("from-hdf5", "a.h5", "b.ckpt", "--steps", "3"));
        ASSERT_RAN(RUN("ckpt-inspect", "diff", "a.ckpt", "b.ckpt", "--step", "3"));
        remove_tree(scratch("b.ckpt"));
    }
    ASSERT_EXIT(CONVERT("to-hdf5", "a.ckpt", "none.h5", "--steps", "2"), 1);
    cr_assert_str_eq(list_dir(scratch_dir()), "a.ckpt a.h5");
}

Test(to_hdf5, a_failed_write_leaves_nothing_behind) {
    write_one_step(put_large_entries);
    for (int way = 0; way < 3; way++) {
        run_result result =
            RUN_MPI(way > 0 ? 2 : 0, "sh", "-c",
                    text("trap '' XFSZ; ulimit -f 60000; exec %s to-hdf5 a.ckpt a.h5 --xdmf %s",
                         built("ckpt-convert"), way == 2 ? "--compress" : ""));
        ASSERT_EXIT(result, 3);
        ASSERT_CONTAINS(result.err, "a.h5 is not written");
        cr_assert_str_eq(list_dir(scratch_dir()), "a.ckpt");
    }
}

Test(to_hdf5, replaces_nothing_without_force_and_never_its_input) {
    write_one_step(put_known_values);
    write_text(scratch("a.h5"), "mine");
    ASSERT_EXIT(CONVERT("to-hdf5", "a.ckpt", "a.h5"), 3);
    cr_assert_str_eq(read_file(scratch("a.h5"), NULL), "mine");
    ASSERT_EXIT(CONVERT("to-hdf5", "a.ckpt", "./a.ckpt", "--force"), 2);
}

Test(round_trip, edits_to_the_export_are_carried_over_or_named) {
    write_one_step(put_known_values);
    ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5"));
    hid_t file = H5Fopen(scratch("a.h5"), H5F_ACC_RDWR, H5P_DEFAULT);
    cr_assert_geq(H5Ldelete(file, "step_1/sparse", H5P_DEFAULT), 0);
    cr_assert_geq(H5Lmove(file, "step_1/z", file, "step_1/y", H5P_DEFAULT, H5P_DEFAULT), 0);
    cr_assert_geq(H5Ocopy(file, "step_1/y", file, "notes", H5P_DEFAULT, H5P_DEFAULT), 0);
    hid_t u = H5Dopen2(file, "step_1/mesh/u", H5P_DEFAULT), blocks = H5Aopen(u, "ckpt.blocks.0", 0);
    cr_assert_geq(H5Awrite(blocks, H5T_NATIVE_INT, (int[]){0, 0, 0, 2, 4}), 0);
    H5close();
    run_result result = CONVERT("from-hdf5", "a.h5", "b.ckpt");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "/notes: left out");
    ASSERT_CONTAINS(result.err, "/step_1/mesh/u: the record of its writers no longer fits");
    ASSERT_CONTAINS(content_of("b.ckpt"), "1 array \"y\" c128 []");
    ASSERT_CONTAINS(content_of("b.ckpt"), "1 array \"mesh/u\" i32 [2,3] tiled 24:0100000002");
}

static void put_patches(ckpt_writer *w) {
    put_block(w, 1, "p", CKPT_U8, (ckpt_box){2, {999, 999}, {1, 1}, {4, 4}, {0}}, CKPT_UNTILED);
    put_block(w, 2, "p", CKPT_U8, (ckpt_box){2, {999, 999}, {3, 3}, {4, 4}, {0}}, CKPT_UNTILED);
}

Test(round_trip, a_value_written_into_a_hole_is_kept) {
    write_one_step(put_patches);
    /* In a block; in a hole beside it; in a chunk that was not stored. */
    const hsize_t places[][2] = {{2, 2}, {1, 6}, {900, 900}};
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5", "--force"));
        hid_t set = H5Dopen2(H5Fopen(scratch("a.h5"), H5F_ACC_RDWR, H5P_DEFAULT), "step_1/p", 0);
        hid_t space = H5Dget_space(set);
        H5Sselect_elements(space, H5S_SELECT_SET, 1, places[i]);
        cr_assert_geq(H5Dwrite(set, H5T_NATIVE_UINT8, H5Screate(H5S_SCALAR), space, 0, "*"), 0);
        H5close();
        ASSERT_EXIT(CONVERT("from-hdf5", "a.h5", "b.ckpt", "--force"), i > 0);
        ckpt_container *c = NULL;
        ckpt_reader *r = NULL;
        ckpt_box one = {2, {999, 999}, {places[i][0], places[i][1]}, {1, 1}, {0}};
        char value = 0;
        ASSERT_OK(ckpt_open_serial(scratch("b.ckpt"), CKPT_READ, NULL, &c));
        ASSERT_OK(ckpt_select(c, 1, &r));
        ASSERT_OK(ckpt_get_array(r, "p", CKPT_U8, &one, &value, 0));
        ASSERT_OK(ckpt_finish(r, true));
        ASSERT_OK(ckpt_close(c));
        cr_assert_eq(value, '*');
    }
}

Test(round_trip, an_export_in_the_first_layout_comes_back) {
    write_one_step(put_patches);
    ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5"));
    hid_t file = H5Fopen(scratch("a.h5"), H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t set = H5Dopen2(file, "step_1/p", H5P_DEFAULT);
    cr_assert_geq(H5Awrite(H5Aopen(file, "ckpt.format", 0), H5T_NATIVE_INT, &(int){1}), 0);
    cr_assert_geq(H5Adelete(set, "ckpt.blocks.0"), 0);
    hid_t table = H5Acreate2(set, "ckpt.blocks.0", H5T_NATIVE_UINT64,
                             H5Screate_simple(2, (hsize_t[]){2, 5}, NULL), 0, 0);
    cr_assert_geq(H5Awrite(table, H5T_NATIVE_INT, (int[]){1, 1, 1, 4, 4, 2, 3, 3, 4, 4}), 0);
    H5close();
    assert_comes_back("a.h5", 0);
}

Test(to_hdf5, netcdf_opens_an_export) {
    if (RUN_SHELL("command -v ncdump").status != 0) cr_skip_test("no ncdump");
    write_one_step(put_arrays);
    ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5"));
    run_result dump = RUN("ncdump", "a.h5");
    ASSERT_RAN(dump);
    ASSERT_CONTAINS(dump.out, "double wide(y, x_300)");
}

enum { PENCILS = 1000, PENCIL_LENGTH = 8000, PENCILS_BYTES = PENCILS * PENCIL_LENGTH * 8 };

static void put_pencils(ckpt_writer *w) {
    for (uint64_t i = 0; i < PENCILS; i++)
        put_block(w, (int)(i * WRITERS / PENCILS), "u", CKPT_F64,
                  (ckpt_box){2, {PENCIL_LENGTH, PENCILS}, {0, i}, {PENCIL_LENGTH, 1}, {0}}, 0);
}

Test(round_trip, an_array_of_pencils_is_read_about_once_in_each_direction) {
    write_one_step(put_pencils);
    cost out = cost_of("to-hdf5 a.ckpt a.h5"), in = cost_of("from-hdf5 a.h5 b.ckpt");
    cr_assert_lt(out.read, PENCILS_BYTES * 3 / 2);
    cr_assert_lt(out.written, PENCILS_BYTES * 3 / 2);
    cr_assert_lt(in.read, PENCILS_BYTES * 3 / 2);
    cost packed = cost_of("to-hdf5 a.ckpt small.h5 --compress");
    cr_assert_lt(packed.read, PENCILS_BYTES * 3 / 2);
    cr_assert_lt(packed.written, PENCILS_BYTES * 3 / 2);
    ASSERT_RAN(RUN("ckpt-inspect", "diff", "a.ckpt", "b.ckpt"));
}

enum { SCATTERED = 640, SCATTERED_BYTES = SCATTERED * 8 * 8 * 8 * 8 };

static void put_scattered(ckpt_writer *w) {
    rng r = {1};
    for (int i = 0; i < SCATTERED; i++) {
        ckpt_box box = {3, {16384, 16384, 16384}, {0}, {8, 8, 8}, {0}};
        for (int d = 0; d < 3; d++)
            box.start[d] = rng_below(&r, 16000);
        put_block(w, 0, "level", CKPT_F64, box, CKPT_UNTILED);
    }
}

Test(round_trip, scattered_blocks_take_about_their_own_size) {
    write_one_step(put_scattered);
    ASSERT_RAN(CONVERT("to-hdf5", "a.ckpt", "a.h5"));
    cr_assert_lt(file_size(scratch("a.h5")), SCATTERED_BYTES * 3 / 2);
    cr_assert_lt(cost_of("from-hdf5 a.h5 b.ckpt").read, SCATTERED_BYTES * 4);
    ASSERT_RAN(RUN("ckpt-inspect", "diff", "a.ckpt", "b.ckpt"));
}

static void put_level(ckpt_writer *w, const char *name, uint64_t side) {
    ckpt_box corner = {3, {side, side, side}, {side - 3, 5, side - 2}, {2, 2, 2}, {0}};
    put_block(w, 0, name, CKPT_F64, corner, CKPT_UNTILED);
    put_attr(w, name, "level", CKPT_I32, 1);
}

static void put_levels(ckpt_writer *w) {
    put_level(w, "coarse", 1 << 20);
    put_level(w, "fine", UINT64_C(1) << 31);
}

Test(round_trip, a_vast_array_comes_back_or_is_named_if_hdf5_cannot_count_its_elements) {
    write_one_step(put_levels);
    run_result result = CONVERT_MPI(2, "to-hdf5", "a.ckpt", "a.h5");
    ASSERT_EXIT(result, 1);
    ASSERT_CONTAINS(result.err, "step 1: fine: left out");
    ASSERT_RAN(CONVERT("from-hdf5", "a.h5", "b.ckpt"));
    ASSERT_CONTAINS(RUN("ckpt-inspect", "steps", "b.ckpt").out, "C-F");
    ASSERT_RAN(RUN("ckpt-inspect", "diff", "a.ckpt", "b.ckpt", "coarse", "--step", "1"));
}

static void put_overlapping(ckpt_writer *w) {
    rng r = {1};
    for (int i = 0; i < 20000; i++) {
        uint64_t x = rng_below(&r, 900), y = rng_below(&r, 900);
        put_block(w, 0, "u", CKPT_U8,
                  (ckpt_box){2, {999, 999}, {x, y}, {i % 2 ? 99 : 1, i % 2 ? 1 : 99}, {0}},
                  CKPT_UNTILED);
    }
}

Test(round_trip, overlapping_blocks_need_little_memory) {
    write_one_step(put_overlapping);
    cr_assert_lt(cost_of("to-hdf5 a.ckpt a.h5").memory, MEMORY_BUDGET);
    cr_assert_lt(cost_of("from-hdf5 a.h5 b.ckpt").memory, MEMORY_BUDGET);
    ASSERT_RAN(RUN("ckpt-inspect", "diff", "a.ckpt", "b.ckpt"));
}

Test(to_hdf5, says_that_it_leaves_out_the_pending_step_of_a_dead_job) {
    copy_file(SOURCE_DIR "/spec/golden/pending.ckpt", scratch("a.ckpt"));
    ASSERT_CONTAINS(CONVERT("to-hdf5", "a.ckpt", "a.h5").err, "a step whose job died");
}

Test(round_trip, no_result_is_more_open_than_its_source) {
    write_one_step(put_known_values);
    umask(022);
    cr_assert_eq(chmod(scratch("a.ckpt"), 0600), 0);
    ASSERT_RAN(CONVERT_MPI(2, "to-hdf5", "a.ckpt", "a.h5"));
    ASSERT_RAN(CONVERT("from-hdf5", "a.h5", "b.ckpt"));
    ASSERT_RAN(CONVERT("from-hdf5", "a.h5", "c.ckpt", "--append"));
    cr_assert_str_eq(RUN("stat", "-c", "%a", "a.h5", "b.ckpt", "c.ckpt").out, "600\n600\n600\n");
}
