/* from-hdf5 on files of other programs. Expected content is little-endian hex. */
#include "common.h"

#include <hdf5.h>

#define SHAPE(...)                                                                                 \
    H5Screate_simple(LENGTH_OF(((hsize_t[]){__VA_ARGS__})), (hsize_t[]){__VA_ARGS__}, NULL)
#define SCALAR H5Screate(H5S_SCALAR)

static hid_t create(const char *name) {
    hid_t file = H5Fcreate(scratch("%s", name), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    cr_assert_geq(file, 0);
    return file;
}

typedef struct {
    hid_t stored, given; /* types; `given` defaults to `stored` */
    hid_t space, creation;
    const void *values;
} content;

static hid_t add_dataset(hid_t file, const char *path, content c) {
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    hid_t set = H5Dcreate2(file, path, c.stored, c.space, links, c.creation, H5P_DEFAULT);
    cr_assert_geq(set, 0, "%s", path);
    if (c.values)
        cr_assert_geq(H5Dwrite(set, c.given ? c.given : c.stored, H5S_ALL, H5S_ALL, 0, c.values),
                      0);
    return set;
}

static void add_attr(hid_t object, const char *key, content c) {
    hid_t attr = H5Acreate2(object, key, c.stored, c.space, H5P_DEFAULT, H5P_DEFAULT);
    cr_assert_geq(H5Awrite(attr, c.given ? c.given : c.stored, c.values), 0, "%s", key);
}

static hid_t add_ints(hid_t file, const char *path) {
    return add_dataset(file, path, (content){H5T_NATIVE_INT8, .space = SHAPE(2), .values = "\1\2"});
}

static hid_t string_type(size_t size, H5T_str_t padding) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_strpad(type, padding);
    return type;
}

static hid_t chunked(int ndims, const hsize_t *chunk) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, ndims, chunk);
    return creation;
}

/* Closes all that is open, converts in.h5, and gives the diagnostics. */
static const char *convert(int ranks, int expected_status) {
    H5close();
    run_result result = CONVERT_MPI(ranks, "from-hdf5", "in.h5", "out.ckpt", "--force");
    ASSERT_EXIT(result, expected_status);
    return result.err;
}

static void assert_has_all(const char *whole, const char *const *parts) {
    for (; *parts; parts++)
        ASSERT_CONTAINS(whole, *parts);
}

Test(foreign, nested_big_endian_scalar_and_empty_datasets_become_arrays) {
    hid_t file = create("in.h5");
    add_dataset(
        file, "a/b/c/big",
        (content){H5T_STD_I16BE, H5T_NATIVE_INT, SHAPE(2, 2), .values = (int[]){1, 2, 3, -2}});
    add_dataset(file, "a/one",
                (content){H5T_IEEE_F64BE, H5T_NATIVE_INT, SCALAR, .values = &(int){1}});
    add_dataset(file, "empty", (content){H5T_IEEE_F32LE, .space = SHAPE(3, 0)});
    add_dataset(file, "null", (content){H5T_STD_U64LE, .space = H5Screate(H5S_NULL)});
    add_dataset(file, "unwritten", (content){H5T_STD_U8LE, .space = SHAPE(2)});
    add_dataset(file, "bits", (content){H5T_STD_B16BE, .space = SHAPE(1), .values = "\1\2"});
    hid_t half = H5Tcopy(H5T_IEEE_F32LE), boolean = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tset_fields(half, 15, 10, 5, 0, 10);
    H5Tset_size(half, 2);
    H5Tset_ebias(half, 15);
    add_dataset(file, "half", (content){half, .space = SCALAR, .values = "\0\x3e"});
    H5Tenum_insert(boolean, "FALSE", "\0");
    H5Tenum_insert(boolean, "TRUE", "\1");
    add_dataset(file, "mask", (content){boolean, .space = SHAPE(2), .values = "\1\0"});
    H5Lcreate_hard(file, "bits", file, "twin", H5P_DEFAULT, H5P_DEFAULT);
    cr_assert_str_empty(convert(0, 0));
    assert_has_all(content_of("out.ckpt"),
                   LIST("current 0\n", "\"a/b/c/big\" i16 [2,2] tiled 8:010002000300feff\n",
                        "\"a/one\" f64 [] tiled 8:000000000000f03f\n",
                        "\"empty\" f32 [3,0] tiled 0:", "\"null\" u64 [0] tiled 0:",
                        "\"unwritten\" u8 [2] tiled 2:0000\n", "\"bits\" u16 [1] tiled 2:0201\n",
                        "\"twin\" u16 [1] tiled 2:0201\n", "\"half\" f16 [] tiled 2:003e\n",
                        "\"mask\" bool [2] tiled 2:0100\n"));
}

Test(foreign, attributes_of_every_kind_reach_their_owner) {
    hid_t file = create("in.h5"), set = add_ints(file, "g/d"), group = H5Gopen2(file, "g", 0);
    hid_t variable = string_type(H5T_VARIABLE, H5T_STR_NULLTERM);
    add_attr(file, "variable", (content){variable, .space = SCALAR, .values = LIST("ab")});
    add_attr(file, "several", (content){variable, .space = SHAPE(2), .values = LIST("x", "y")});
    add_attr(file, "ckpt.label", (content){H5T_NATIVE_UINT8, .space = SCALAR, .values = "\7"});
    add_attr(group, "c",
             (content){string_type(4, H5T_STR_NULLTERM), .space = SCALAR, .values = "a\0zz"});
    add_attr(group, "numpy",
             (content){string_type(4, H5T_STR_NULLPAD), .space = SCALAR, .values = "ab\0"});
    add_attr(group, "fortran",
             (content){string_type(4, H5T_STR_SPACEPAD), .space = SHAPE(1), .values = "a b "});
    add_attr(set, "big", (content){H5T_STD_U16BE, .space = SHAPE(2), .values = "\1\2\3\4"});
    hid_t pair = H5Tcreate(H5T_COMPOUND, 2), bare = H5Gcreate2(file, "bare", 0, 0, 0);
    H5Tinsert(pair, "x", 0, H5T_NATIVE_INT8);
    H5Tinsert(pair, "y", 1, H5T_NATIVE_UINT8);
    add_attr(bare, "p", (content){pair, .space = SHAPE(2), .values = "\1\2\3\4"});
    cr_assert_str_empty(convert(2, 0));
    assert_has_all(
        content_of("out.ckpt"),
        LIST("attr \"\" \"variable\" text 2:6162\n", "attr \"\" \"several\" text 3:780079\n",
             "attr \"\" \"ckpt.label\" u8 1:07\n", "attr \"g\" \"c\" text 1:61\n",
             "attr \"g\" \"numpy\" text 2:6162\n", "attr \"g\" \"fortran\" text 3:612062\n",
             "attr \"g/d\" \"big\" u16 4:02010403\n", "attr \"bare\" \"p/x\" i8 2:0103\n",
             "attr \"bare\" \"p/y\" u8 2:0204\n"));
}

Test(foreign, a_compound_becomes_one_array_for_each_member) {
    hid_t inner = H5Tcreate(H5T_COMPOUND, 4), row = H5Tcreate(H5T_COMPOUND, 17);
    hid_t complex = H5Tcreate(H5T_COMPOUND, 8);
    H5Tinsert(complex, "r", 0, H5T_IEEE_F32BE);
    H5Tinsert(complex, "i", 4, H5T_IEEE_F32BE);
    H5Tinsert(inner, "name", 0, string_type(2, H5T_STR_NULLPAD));
    H5Tinsert(inner, "id", 2, H5T_STD_U16BE);
    H5Tinsert(row, "v", 1, H5Tarray_create2(H5T_NATIVE_INT8, 1, (hsize_t[]){3}));
    H5Tinsert(row, "tag", 4, inner);
    H5Tinsert(row, "z", 9, complex);
    const char rows[] = "-\1\2\3ab\0\4-\x3f\x80\0\0\x40\0\0\0"
                        "-\5\6\7cd\1\0-\0\0\0\0\x3f\x80\0\0";
    hid_t set =
        add_dataset(create("in.h5"), "t", (content){row, .space = SHAPE(2), .values = rows});
    add_attr(set, "n", (content){H5T_NATIVE_INT8, .space = SCALAR, .values = "\2"});
    cr_assert_str_empty(convert(0, 0));
    assert_has_all(content_of("out.ckpt"),
                   LIST("\"t/v\" i8 [2,3] tiled 6:010203050607\n",
                        "\"t/tag/name\" text [2,2] tiled 4:61626364\n",
                        "\"t/tag/id\" u16 [2] tiled 4:04000001\n",
                        "\"t/z\" c64 [2] tiled 16:0000803f00000040000000000000803f\n",
                        "attr \"t\" \"n\" i8 1:02\n"));
}

static void assert_array_holds(const char *name, ckpt_type type, ckpt_box box, const void *expected,
                               size_t size) {
    ckpt_container *c = NULL;
    ckpt_reader *r = NULL;
    void *got = test_alloc(size);
    ASSERT_OK(ckpt_open_serial(scratch("out.ckpt"), CKPT_READ, NULL, &c));
    ASSERT_OK(ckpt_restart(c, &r));
    ASSERT_OK(ckpt_get_array(r, name, type, &box, got, 0));
    ASSERT_OK(ckpt_finish(r, true));
    ASSERT_OK(ckpt_close(c));
    cr_assert(memcmp(got, expected, size) == 0, "%s differs", name);
}

Test(foreign, large_compressed_and_compound_datasets_are_shared_out_among_ranks) {
    enum { X = 70, Y = 301, Z = 333, COUNT = X * Y * Z };
    uint32_t *values = test_alloc(COUNT * sizeof *values);
    uint8_t *low = test_alloc(COUNT);
    for (uint32_t i = 0; i < COUNT; i++)
        low[i] = (uint8_t)(values[i] = i);
    hid_t file = create("in.h5"), creation = chunked(3, (hsize_t[]){X, 64, 50});
    H5Pset_shuffle(creation);
    H5Pset_deflate(creation, 1);
    add_dataset(file, "u", (content){H5T_NATIVE_UINT32, 0, SHAPE(X, Y, Z), creation, values});
    hid_t split = H5Tcreate(H5T_COMPOUND, 4);
    H5Tinsert(split, "low", 0, H5T_NATIVE_UINT8);
    H5Tinsert(split, "rest", 1, H5Tarray_create2(H5T_NATIVE_UINT8, 1, (hsize_t[]){3}));
    add_dataset(file, "s", (content){split, .space = SHAPE(COUNT), .values = values});
    convert(2, 0);
    assert_array_holds("u", CKPT_U32, (ckpt_box){3, {X, Y, Z}, {0}, {X, Y, Z}, {0}}, values,
                       COUNT * sizeof *values);
    assert_array_holds("s/low", CKPT_U8, (ckpt_box){1, {COUNT}, {0}, {COUNT}, {0}}, low, COUNT);
    uint8_t *rest = test_alloc(3 * (size_t)COUNT);
    for (size_t i = 0; i < COUNT; i++)
        memcpy(rest + 3 * i, (uint8_t *)&values[i] + 1, 3);
    assert_array_holds("s/rest", CKPT_U8, (ckpt_box){2, {COUNT, 3}, {0}, {COUNT, 3}, {0}}, rest,
                       3 * (size_t)COUNT);
    ASSERT_CONTAINS(content_of("out.ckpt"), "block \"u\" writer 1");
}

static hid_t virtual_of(const char *file, const char *path) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_virtual(creation, SHAPE(2), file, path, SHAPE(2));
    return creation;
}

static void add_what_cannot_be_carried(hid_t file) {
    add_ints(file, "g/kept");
    add_dataset(file, "nine", (content){H5T_NATIVE_INT, .space = SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1)});
    add_ints(file, "..");
    hid_t filtered = chunked(1, (hsize_t[]){1}), outside = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_filter(filtered, 511, H5Z_FLAG_OPTIONAL, 0, NULL);
    add_dataset(file, "filtered", (content){H5T_NATIVE_INT8, 0, SHAPE(2), filtered, NULL});
    H5Pset_external(outside, "raw.bin", 0, 2);
    add_dataset(file, "outside", (content){H5T_NATIVE_INT8, 0, SHAPE(2), outside, NULL});
    add_dataset(file, "orphan",
                (content){H5T_NATIVE_INT8, 0, SHAPE(2), virtual_of("no.h5", "d"), NULL});
}

Test(foreign, what_cannot_be_carried_over_is_named_and_the_rest_converts) {
    add_what_cannot_be_carried(create("in.h5"));
    assert_has_all(convert(2, 1), LIST("/nine: left out: it has more than 8", "/..: left out",
                                       "/filtered: left out: it needs HDF5 filter 511",
                                       "/outside: left out", "/orphan: left out: it is virtual"));
    ASSERT_CONTAINS(content_of("out.ckpt"), "\"g/kept\" i8 [2] tiled 2:0102\n");
}

static void add_of_odd_type(hid_t file, const char *path, hid_t type, const void *values) {
    content c = {type, .space = SHAPE(2), .values = values};
    add_attr(add_dataset(file, path, c), "same", c);
}

Test(foreign, types_that_h5py_cannot_make_come_back_as_they_were) {
    hid_t file = create("in.h5"), wide = H5Tcopy(H5T_STD_I64BE), narrow = H5Tcopy(H5T_STD_I32BE);
    hid_t tagged = H5Tcreate(H5T_OPAQUE, 2), reversed = H5Tcreate(H5T_COMPOUND, 8);
    hid_t words = H5Tvlen_create(string_type(H5T_VARIABLE, H5T_STR_NULLTERM));
    hid_t bits = H5Tcopy(H5T_STD_B32BE);
    H5Tset_size(wide, 16);
    H5Tset_size(narrow, 3);
    H5Tset_size(bits, 3);
    H5Tset_tag(tagged, "key");
    H5Tinsert(reversed, "i", 0, H5T_IEEE_F32LE);
    H5Tinsert(reversed, "r", 4, H5T_IEEE_F32LE);
    add_of_odd_type(file, "wide", wide, random_bytes(1, 32));
    add_of_odd_type(file, "narrow", narrow, "\xff\xff\xfe\0\1\2");
    add_of_odd_type(file, "bits", bits, "\xff\xff\xfe\0\1\2");
    add_of_odd_type(file, "tagged", tagged, "abcd");
    add_of_odd_type(file, "fortran", string_type(3, H5T_STR_SPACEPAD), "a  bc ");
    add_of_odd_type(file, "reversed", reversed, (float[]){1, 2, 3, 4});
    add_of_odd_type(file, "words", words, (hvl_t[]){{2, (const char *[]){"a", "bc"}}, {0}});
    add_of_odd_type(file, "nested", H5Tvlen_create(H5Tvlen_create(H5T_STD_U8LE)),
                    (hvl_t[]){{0}, {2, (hvl_t[]){{2, (char[]){1, 2}}, {0}}}});
    cr_assert_str_empty(convert(2, 0));
    assert_has_all(content_of("out.ckpt"),
                   LIST("\"narrow\" i32 [2] tiled 8:feffffff02010000\n", "\"wide\" u8 [2,16]",
                        "\"reversed\" c64 [2] tiled 16:000000400000803f"));
    ASSERT_RAN(CONVERT("to-hdf5", "out.ckpt", "back.h5", "--bare"));
    const char *dump = RUN_SHELL("h5dump in.h5 | tail -n +2").out;
    ASSERT_CONTAINS(dump, "(\"a\", \"bc\")");
    assert_same_text(RUN_SHELL("h5dump back.h5 | tail -n +2").out, dump);
}

Test(foreign, a_virtual_dataset_finds_its_source_beside_the_file) {
    make_dirs(scratch("sub"));
    add_ints(create("sub/source.h5"), "d");
    add_dataset(create("sub/in.h5"), "v",
                (content){H5T_NATIVE_INT8, 0, SHAPE(2), virtual_of("source.h5", "d"), NULL});
    H5close();
    ASSERT_RAN(CONVERT_MPI(2, "from-hdf5", "sub/in.h5", "out.ckpt"));
    ASSERT_CONTAINS(content_of("out.ckpt"), "\"v\" i8 [2] tiled 2:0102\n");
}

enum { SOURCES = 300, FRAMES = 2 * SOURCES };

/* Source i holds the values i and SOURCES + i. They lie side by side, or else far apart. */
static void add_virtual_of_many(hid_t file, const char *path, bool interleaved) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE), space = SHAPE(FRAMES);
    for (hsize_t i = 0; i < SOURCES; i++) {
        H5Sselect_hyperslab(space, H5S_SELECT_SET, &(hsize_t){interleaved ? i : 2 * i},
                            &(hsize_t){interleaved ? SOURCES : 1}, &(hsize_t){2}, NULL);
        H5Pset_virtual(creation, space, text("s%d.h5", (int)i), "d", SHAPE(2));
    }
    add_dataset(file, path, (content){H5T_NATIVE_INT32, 0, SHAPE(FRAMES), creation, NULL});
}

Test(foreign, a_virtual_dataset_may_have_more_sources_than_can_be_open_at_once) {
    int32_t side_by_side[FRAMES], interleaved[FRAMES];
    for (size_t i = 0; i < SOURCES; i++) {
        interleaved[i] = side_by_side[2 * i] = (int32_t)i;
        interleaved[SOURCES + i] = side_by_side[2 * i + 1] = (int32_t)(SOURCES + i);
        hid_t source = create(text("s%zu.h5", i));
        H5Dclose(add_dataset(
            source, "d",
            (content){H5T_NATIVE_INT32, .space = SHAPE(2), .values = side_by_side + 2 * i}));
        H5Fclose(source);
    }
    hid_t file = create("in.h5"), nested = H5Pcreate(H5P_DATASET_CREATE);
    add_virtual_of_many(file, "side", false);
    add_virtual_of_many(file, "apart", true);
    H5Pset_virtual(nested, SHAPE(FRAMES), ".", "side", SHAPE(FRAMES));
    add_dataset(file, "nested", (content){H5T_NATIVE_INT32, 0, SHAPE(FRAMES), nested, NULL});
    H5close();
    ASSERT_RAN(RUN_SHELL("ulimit -n 100 && %s from-hdf5 in.h5 out.ckpt", built("ckpt-convert")));
    ckpt_box all = {1, {FRAMES}, {0}, {FRAMES}, {0}};
    assert_array_holds("side", CKPT_I32, all, side_by_side, sizeof side_by_side);
    assert_array_holds("apart", CKPT_I32, all, interleaved, sizeof interleaved);
    assert_array_holds("nested", CKPT_I32, all, side_by_side, sizeof side_by_side);
}

static void add_numbered(hid_t file, const char *path, const char *pattern) {
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    hid_t space = H5Screate_simple(1, &(hsize_t){0}, &(hsize_t){H5S_UNLIMITED});
    H5Sselect_hyperslab(space, H5S_SELECT_SET, &(hsize_t){0}, &(hsize_t){2},
                        &(hsize_t){H5S_UNLIMITED}, &(hsize_t){2});
    H5Pset_virtual(creation, space, pattern, "d", SHAPE(2));
    add_dataset(file, path, (content){H5T_NATIVE_INT8, 0, space, creation, NULL});
}

Test(foreign, a_source_that_is_missing_or_short_is_named_however_it_is_reached) {
    for (const char *const *name = LIST("a0.h5", "a1.h5", "b0.h5", "b2.h5", "5%.h5"); *name; name++)
        add_ints(create(*name), "d");
    add_dataset(create("middle.h5"), "v",
                (content){H5T_NATIVE_INT8, 0, SHAPE(2), virtual_of("gone.h5", "d"), NULL});
    hid_t file = create("in.h5"), beyond = H5Pcreate(H5P_DATASET_CREATE), taken = SHAPE(3);
    add_dataset(file, "nested",
                (content){H5T_NATIVE_INT8, 0, SHAPE(2), virtual_of("middle.h5", "v"), NULL});
    add_dataset(file, "percent",
                (content){H5T_NATIVE_INT8, 0, SHAPE(2), virtual_of("5%%.h5", "d"), NULL});
    add_dataset(file, "circle",
                (content){H5T_NATIVE_INT8, 0, SHAPE(2), virtual_of(".", "circle"), NULL});
    H5Sselect_hyperslab(taken, H5S_SELECT_SET, &(hsize_t){1}, NULL, &(hsize_t){2}, NULL);
    H5Pset_virtual(beyond, SHAPE(2), "a0.h5", "d", taken);
    add_dataset(file, "short", (content){H5T_NATIVE_INT8, 0, SHAPE(2), beyond, NULL});
    add_numbered(file, "whole", "a%b.h5");
    add_numbered(file, "gap", "b%b.h5");
    assert_has_all(convert(0, 1),
                   LIST("/nested: left out: its source v in middle.h5: it is virtual",
                        "its source d in gone.h5 is missing",
                        "/gap: left out: it is virtual, and its source d in b1.h5 is missing",
                        "/short: left out: its source d in a0.h5: it is too small",
                        "form a circle"));
    assert_has_all(content_of("out.ckpt"), LIST("\"whole\" i8 [4] tiled 4:01020102\n",
                                                "\"percent\" i8 [2] tiled 2:0102\n"));
}

Test(foreign, an_incomplete_step_neither_becomes_current_nor_pushes_a_checkpoint_out) {
    add_ints(create("good.h5"), "d");
    add_ints(add_ints(create("in.h5"), "d"), "/..");
    H5close();
    for (const char *const *out = LIST("out.ckpt", "s%T.ckpt"); *out; out++) {
        ASSERT_RAN(CONVERT("from-hdf5", "good.h5", *out, "--number", "1"));
        run_result result = CONVERT_MPI(2, "from-hdf5", "in.h5", *out, "--number", "2", "--append",
                                        "--options", "keep=1");
        ASSERT_EXIT(result, 1);
        ASSERT_CONTAINS(result.err, "step 2 is incomplete, so it is kept as failed");
        ckpt_container *c = NULL;
        ckpt_step step;
        int64_t current = 0;
        ASSERT_OK(ckpt_open_serial(scratch("%s", *out), CKPT_READ, NULL, &c));
        ASSERT_OK(ckpt_get_current(c, &current));
        ASSERT_OK(ckpt_find_step(c, 2, &step));
        cr_assert(current == 1 && step.flags == (CKPT_CHECKPOINT | CKPT_FAILED));
        ASSERT_OK(ckpt_close(c));
    }
}

Test(foreign, memory_does_not_grow_with_the_number_of_chunks) {
    enum { ROWS = 40000, COLUMNS = 4 };
    const uint8_t *values = random_bytes(1, (size_t)ROWS * COLUMNS);
    hid_t set = add_dataset(create("in.h5"), "t",
                            (content){H5T_NATIVE_UINT8, 0, SHAPE(ROWS, COLUMNS),
                                      chunked(2, (hsize_t[]){1, COLUMNS}), NULL});
    for (hsize_t row = 0; row < ROWS; row++)
        H5Dwrite_chunk(set, H5P_DEFAULT, 0, (hsize_t[]){row, 0}, COLUMNS, values + row * COLUMNS);
    H5close();
    cr_assert_lt(cost_of("from-hdf5 in.h5 out.ckpt").memory, MEMORY_BUDGET);
    assert_array_holds("t", CKPT_U8, (ckpt_box){2, {ROWS, COLUMNS}, {0}, {ROWS, COLUMNS}, {0}},
                       values, (size_t)ROWS * COLUMNS);
}

Test(foreign, a_vast_dataset_that_stores_little_keeps_its_holes) {
    enum { SIDE = 16384, BYTES = 8 * 8 * 8 };
    const void *values = random_bytes(1, BYTES);
    hid_t file = create("in.h5");
    hid_t set = add_dataset(file, "level",
                            (content){H5T_NATIVE_UINT8, 0, SHAPE(SIDE, SIDE, SIDE),
                                      chunked(3, (hsize_t[]){8, 8, 8}), NULL});
    H5Dwrite_chunk(set, H5P_DEFAULT, 0, (hsize_t[]){8000, 16, 800}, BYTES, values);
    add_dataset(file, "unwritten", (content){H5T_NATIVE_UINT8, .space = SHAPE(SIDE, SIDE, SIDE)});
    convert(2, 0);
    cr_assert_lt(file_size(scratch("out.ckpt")), 1 << 20);
    assert_array_holds("level", CKPT_U8,
                       (ckpt_box){3, {SIDE, SIDE, SIDE}, {8000, 16, 800}, {8, 8, 8}, {0}}, values,
                       BYTES);
}

Test(foreign, classic_netcdf_is_answered_with_the_command_that_converts_it) {
    write_file(scratch("in.h5"), (char[32]){"CDF\1"}, 32);
    ASSERT_CONTAINS(convert(0, 1), "nccopy -k netCDF-4 in.h5 ");
}

Test(foreign, a_damaged_dataset_costs_only_itself_and_nothing_is_named_twice) {
    hid_t file = create("in.h5"), creation = chunked(1, (hsize_t[]){64});
    const char *values = random_bytes(1, 256);
    H5Pset_fletcher32(creation);
    add_dataset(file, "a", (content){H5T_NATIVE_INT, .space = SHAPE(1, 1, 1, 1, 1, 1, 1, 1, 1)});
    add_dataset(file, "bad", (content){H5T_NATIVE_UINT8, 0, SHAPE(256), creation, values});
    add_ints(file, "z");
    H5close();
    damage_bytes("in.h5", values + 200, 16);
    const char *said = convert(2, 1);
    ASSERT_CONTAINS(said, "/bad: left out");
    ASSERT_CONTAINS(said, "/a: left out");
    cr_assert_null(strstr(strstr(said, "/a: left out") + 1, "/a: left out"));
    ASSERT_CONTAINS(content_of("out.ckpt"), "\"z\" i8 [2] tiled 2:0102\n");
    cr_assert_null(strstr(content_of("out.ckpt"), "bad"));
    ASSERT_CONTAINS(
        said, "kept as failed; to restart from it all the same: ckpt-edit current out.ckpt 0");
}

Test(foreign, files_can_be_appended_as_numbered_steps) {
    add_ints(create("in.h5"), "d");
    convert(0, 0);
    ASSERT_RAN(
        CONVERT("from-hdf5", "in.h5", "out.ckpt", "--append", "--number", "40", "--label", "x"));
    ASSERT_EXIT(CONVERT("from-hdf5", "in.h5", "out.ckpt", "--append", "--number", "40"), 3);
    assert_has_all(content_of("out.ckpt"), LIST("current 40\n", "step 0 \"\"", "step 40 \"x\""));
}

Test(foreign, a_file_that_is_missing_cut_rootless_or_not_hdf5_leaves_no_output) {
    ASSERT_EXIT(CONVERT("from-hdf5", "in.h5", "out.ckpt"), 3);
    add_ints(create("in.h5"), "d");
    H5close();
    write_file(scratch("in.h5"), read_file(scratch("in.h5"), NULL),
               file_size(scratch("in.h5")) - 1);
    ASSERT_CONTAINS(convert(2, 1), "truncated");
    /* Only the earliest format, which HDF5 2 no longer chooses, gives a small group a B-tree. */
    hid_t earliest = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(earliest, H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST);
    add_ints(H5Fcreate(scratch("in.h5"), H5F_ACC_TRUNC, H5P_DEFAULT, earliest), "d");
    H5close();
    damage_bytes("in.h5", "TREE", 4);
    ASSERT_CONTAINS(convert(0, 1), "B-tree");
    write_text(scratch("in.h5"), "plain text\n");
    ASSERT_CONTAINS(convert(0, 1), "not a readable HDF5 file");
    cr_assert_str_eq(list_dir(scratch_dir()), "in.h5");
}
