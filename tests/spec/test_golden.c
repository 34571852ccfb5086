/* The containers of spec/golden/ must open for ever, and spec/example.md must show one truly. */
#include "describe.h"
#include "tests/support/test.h"
#include "tests/support/verify_whole.h"

#include <stdlib.h>

#define GOLDEN SOURCE_DIR "/spec/golden"

static const char *const names[] = {"branch",      "deep", "empty",  "entries",    "history",
                                    "incremental", "lz4",  "parity", "pending",    "series",
                                    "subfiles",    "tiny", "types",  "unfinished", "vast",
                                    "zlib",        "zstd"};

static bool is_series(const char *name) {
    return strcmp(name, "series") == 0;
}

static const char *expected(const char *name) {
    return read_file(text("%s/%s.txt", GOLDEN, name), NULL);
}

static void assert_library_reads(const char *directory, const char *name) {
    const char *path = text("%s/%s%s.ckpt", directory, name, is_series(name) ? ".%03T" : "");
    char *content = describe_container(path);
    cr_assert(strcmp(content, expected(name)) == 0, "%s reads as:\n%.3000s", path, content);
    free(content);
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(path, CKPT_READ, NULL, &c));
    ASSERT_OK(verify_whole(c, NULL));
    ASSERT_OK(ckpt_close(c));
}

static const char *second_reader(const char *option, const char *directory, const char *name) {
    run_result result =
        RUN_SHELL("'%s' %s '%s'/%s.*ckpt", built("spec_reader"), option, directory, name);
    ASSERT_RAN(result);
    return result.out;
}

static void assert_both_read_all(const char *directory) {
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        assert_library_reads(directory, names[i]);
        cr_assert(strcmp(second_reader("", directory, names[i]), expected(names[i])) == 0,
                  "the second reader differs on %s", names[i]);
    }
}

Test(golden, both_readers_find_the_expected_content) {
    assert_both_read_all(GOLDEN);
}

Test(golden, both_readers_find_the_same_in_what_the_library_writes_today) {
    ASSERT_RAN(RUN_MPI(3, "make_golden", scratch("fresh")));
    assert_both_read_all(scratch("fresh"));
}

Test(golden, every_feature_of_the_format_is_used) {
    const char *used = "\n";
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        used = text("%s%s", used, second_reader("--features", GOLDEN, names[i]));
    char *wanted = text(
        "i8,i16,i32,i64,u8,u16,u32,u64,f32,f64,c64,c128,text,0-D,1-D,2-D,3-D,4-D,5-D,6-D,7-D,8-D,"
        "empty array,array with a hole,array with an overlap,shared file,empty file,"
        "attribute of a step,attribute with an owner,zero chunk,raw chunk,zlib,zstd,lz4,planes,"
        "plain plane,chunk list,chunk list of several parts,inherited chunk,bytes that span "
        "extents,"
        "index of three levels,catalog of two levels,hole between steps,no steps,output,"
        "failed step,checkpoint and output,checkpoint,pending step,unfinished pending step,"
        "parity,several members of parity,twin,"
        "pinned step,abandoned checkpoint,f16,bf16,bool,array of text,shared array,vast array,"
        "subfile,inherited subfile,several lanes,subfile of several extents");
    for (const char *feature; (feature = strsep(&wanted, ",")) != NULL;)
        ASSERT_CONTAINS(used, text("\n%s\n", feature));
}

Test(golden, both_readers_heal_a_damaged_sector_or_record) {
    const char *path = scratch("parity.ckpt");
    size_t size = 0, healed = 0;
    const char *file = read_file(GOLDEN "/parity.ckpt", &size);
    for (size_t at = (size_t)((char *)memmem(file, size, random_bytes(1, 64), 64) - file);
         at < size; at += 4096) {
        write_file(path, file, size);
        flip_byte(path, at + 20);
        char *content = describe_container(path);
        cr_assert_str_eq(content, expected("parity"));
        free(content);
        /* The second reader reports parity that is wrong by itself. */
        run_result second = RUN("spec_reader", path);
        cr_assert(strcmp(second.out, expected("parity")) == 0 || strstr(second.err, "PAR-"), "%s",
                  second.report);
        healed +=
            second.status == 0 && strstr(RUN("spec_reader", "--features", path).out, "healed");
    }
    cr_assert_geq(healed, 12);
}

Test(golden, the_second_reader_agrees_with_the_parity_of_large_steps_and_of_subfiles) {
    enum { BYTES = (4 << 20) + 300000 };
    const char *const *options = LIST("parity=2+2", "parity=2+1 subfiles=1 incremental=on");
    for (int i = 0; options[i]; i++) {
        const char *path = scratch("%d.ckpt", i);
        ckpt_container *c = NULL;
        ASSERT_OK(ckpt_open_serial(path, CKPT_CREATE, text("sync=off %s", options[i]), &c));
        for (int number = 1; number <= 1 + 2 * i; number++) {
            ckpt_writer *w = NULL;
            ASSERT_OK(ckpt_begin(c, number, NULL, CKPT_CHECKPOINT, &w));
            for (int file = 1; file <= number; file++)
                ASSERT_OK(ckpt_put_file(w, text("%d", file), random_bytes((uint64_t)file, BYTES),
                                        i == 0 ? BYTES : 9000 * (size_t)file, 0));
            ASSERT_OK(ckpt_commit(w, true));
        }
        ASSERT_OK(ckpt_close(c));
        run_result second = RUN("spec_reader", "--features", path);
        ASSERT_RAN(second);
        ASSERT_CONTAINS(second.out, "several bands");
    }
}

Test(golden, each_can_be_appended_to) {
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (is_series(names[i])) continue;
        const char *path = scratch("%s.ckpt", names[i]);
        ASSERT_RAN(RUN_SHELL("cp -R --no-preserve=mode '%s'/%s.ckpt* .", GOLDEN, names[i]));
        ckpt_container *c = NULL;
        ckpt_writer *w = NULL;
        ASSERT_OK(ckpt_open_serial(path, CKPT_APPEND, "sync=off", &c));
        ASSERT_OK(ckpt_begin(c, 999, NULL, CKPT_CHECKPOINT, &w));
        ASSERT_OK(ckpt_put_file(w, "new", "!", 1, 0));
        ASSERT_OK(ckpt_commit(w, true));
        ASSERT_OK(verify_whole(c, NULL));
        ASSERT_OK(ckpt_close(c));
        const char *now = second_reader("", scratch_dir(), names[i]);
        ASSERT_CONTAINS(now, "999 file \"new\" writer 0 1:21\n");
        char *old = text("%s", expected(names[i]));
        for (const char *line; (line = strsep(&old, "\n")) != NULL;)
            if (strncmp(line, "current ", 8) != 0)
                ASSERT_CONTAINS(now, strncmp(line, "pending ", 8) == 0 ? line + 8 : line);
    }
}

/* A line of the dump is an offset of five hex digits, two spaces, bytes, and two more spaces.
 * Within a block of code no byte is skipped unless it is zero. */
Test(golden, the_worked_example_shows_the_bytes_of_the_tiny_container) {
    size_t size = 0, shown = 0, next = SIZE_MAX;
    const uint8_t *file = (const uint8_t *)read_file(GOLDEN "/tiny.ckpt", &size);
    char *page = read_file(SOURCE_DIR "/spec/example.md", NULL);
    for (char *line; (line = strsep(&page, "\n")) != NULL;) {
        if (strncmp(line, "```", 3) == 0) next = SIZE_MAX;
        if (strspn(line, "0123456789abcdef") != 5 || strncmp(line + 5, "  ", 2) != 0) continue;
        size_t at = strtoul(line, NULL, 16);
        for (; next < at; next++)
            cr_assert_eq(file[next], 0, "a byte is skipped before: %s", line);
        for (const char *byte = line + 6; byte[0] == ' ' && byte[1] != ' '; byte += 3, shown++)
            cr_assert(at < size && file[at++] == strtoul(byte, NULL, 16), "untrue: %s", line);
        next = at;
    }
    cr_assert_gt(shown, 400);
}
