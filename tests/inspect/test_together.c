/* verify under a launcher. */
#include "fixture.h"

#include <stdlib.h>
#include <unistd.h>

enum { RANKS = 3, CHUNKS = 48, CHUNK = 64 << 10 };

/* Two files of noise, of which the second is the same in every step. */
static void add_bulky_step(const char *path, const char *options, int64_t number) {
    draft step = begin_step(path, text("chunk=%d %s", CHUNK, options), number, NULL);
    size_t size = (size_t)CHUNKS / 2 * CHUNK;
    for (uint64_t file = 0; file < 2; file++) {
        uint8_t *noise = test_alloc(size);
        rng_fill(&(rng){file ? 0 : (uint64_t)number}, noise, size);
        ASSERT_OK(ckpt_put_file(step.w, file ? "b" : "a", noise, size, 0));
    }
    commit_step(step);
}

static void assert_as_alone(int status, const char *path, const char *option) {
    run_result alone = INSPECT("verify", path, option);
    run_result together = RUN_MPI(RANKS, "ckpt-inspect", "verify", path, option);
    ASSERT_EXIT(alone, status);
    ASSERT_EXIT(together, status);
    cr_assert_str_eq(together.out, alone.out);
    cr_assert_str_eq(together.err, alone.err);
}

Test(together, ranks_give_the_report_and_status_of_one_process) {
    add_bulky_step("run", "", 1);
    add_bulky_step("run", "codec=zlib", 2);
    add_sample_step("run", 3);
    assert_as_alone(0, "run", "--json");
    size_t size = 0;
    read_file(scratch("run"), &size);
    for (size_t at = size / 12; at < size; at += size / 7)
        flip_byte(scratch("run"), at);
    damage_text("run", sample_text("ranks/1", 3));
    assert_as_alone(1, "run", "--threads=2");
    assert_as_alone(1, "run", "--first-sound");
    assert_as_alone(3, "run", "--step=9");
    cr_assert_eq(truncate(scratch("run"), (off_t)size / 2), 0);
    assert_as_alone(1, "run", "--json");
    assert_as_alone(3, "absent", "--json");
}

Test(together, so_they_do_for_a_series_with_a_file_that_does_not_open) {
    for (int number = 1; number <= 3; number++)
        add_bulky_step("run.%T", "", number);
    write_text(scratch("run.2"), "no container");
    assert_as_alone(1, "run.%T", "--json");
}

Test(together, and_for_damage_that_parity_heals) {
    add_bulky_step("run", "parity=1+1", 1);
    uint8_t noise[CHUNKS / 2 * CHUNK];
    rng_fill(&(rng){0}, noise, sizeof noise);
    size_t size = 0;
    const char *bytes = read_file(scratch("run"), &size);
    const char *last_chunk = memmem(bytes, size, noise + sizeof noise - CHUNK, 32);
    cr_assert_not_null(last_chunk);
    flip_byte(scratch("run"), (uint64_t)(last_chunk - bytes));
    assert_as_alone(1, "run", "--threads=1");
}

Test(together, ranks_that_name_different_containers_are_refused) {
    make_sample("0");
    make_sample("1");
    run_result result =
        RUN_MPI(2, "sh", "-c", "exec ckpt-inspect verify ${PMI_RANK:-$OMPI_COMM_WORLD_RANK}");
    ASSERT_EXIT(result, 3);
    ASSERT_CONTAINS(result.err, "all ranks open one container");
}

Test(together, each_rank_reads_its_share_of_the_chunks) {
    if (RUN("strace", "-o", "/dev/null", "true").status != 0)
        cr_skip_test("strace is missing, or may not trace here");
    add_bulky_step("run", "", 1);
    make_dirs(scratch("traces"));
    const char *traced = "exec strace -f -s0 -P run -e trace=/read -o traces/$$ \"$@\"";
    /* The leak checker cannot work in a traced process. */
    const char *no_leak_check = text("ASAN_OPTIONS=%s:detect_leaks=0", getenv("ASAN_OPTIONS"));
    ASSERT_RAN(
        run_with((run_options){.ranks = RANKS, .env = LIST(no_leak_check)},
                 LIST("sh", "-c", traced, "sh", "ckpt-inspect", "verify", "run", "--threads=1")));
    char *names = list_dir(scratch("traces"));
    int readers = 0;
    for (const char *name = NULL; (name = strsep(&names, " ")); readers++) {
        long bytes = 0;
        for (const char *at = read_file(scratch("traces/%s", name), NULL); (at = strstr(at, " = "));
             at++)
            bytes += strtol(at + strlen(" = "), NULL, 10);
        cr_assert(labs(bytes / CHUNK - CHUNKS / RANKS) <= 2, "a rank read %ld bytes", bytes);
    }
    cr_assert_eq(readers, RANKS);
}
