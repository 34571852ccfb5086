/* A long history costs about as many reads as a short one. */
#include "src/container/container.h"
#include "tests/history/fixture.h"

#include <stdio.h>

typedef struct {
    uint64_t calls, bytes;
} reads;

static ckpt_status counting_read(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                                 void *data, size_t size, size_t *got) {
    reads *count = d->context;
    count->calls++;
    count->bytes += size;
    return ckpt__posix_driver.read(d, file, offset, data, size, got);
}

/* Each step's entry has a name of its own. */
static void append(ckpt_container *c, int64_t number) {
    char name[32];
    snprintf(name, sizeof name, "field.%lld", (long long)number);
    ckpt_writer *w = NULL;
    ckpt_status status = ckpt_begin(c, number, name, CKPT_CHECKPOINT | CKPT_OUTPUT, &w);
    if (status == CKPT_OK) status = ckpt_put_file(w, name, &number, sizeof number, 0);
    if (status == CKPT_OK) status = ckpt_commit(w, true);
    /* An assertion that passes costs more than a commit. */
    if (status != CKPT_OK) ASSERT_OK(status);
}

static void find(ckpt_container *c, int64_t number) {
    ckpt_reader *r = NULL;
    int64_t value = -1;
    ASSERT_OK(ckpt_select(c, number, &r));
    ASSERT_OK(ckpt_get_file(r, text("field.%lld", (long long)number), 0, sizeof value, &value));
    ASSERT_OK(ckpt_finish(r, true));
    cr_assert_eq(value, number);
}

enum { OPEN, APPEND, FIND, TASKS };

static ckpt_container *open_counting(const char *path, const char *options, reads *count) {
    ckpt_driver driver = ckpt__posix_driver;
    driver.read = counting_read;
    driver.context = count;
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt__open(CKPT_ALONE, &driver, path, CKPT_APPEND, options, &c));
    return c;
}

static void measure(int64_t steps, reads cost[TASKS]) {
    const char *path = scratch("%lld.ckpt", (long long)steps);
    const char *options = "sync=off align=4096 keep=2";
    ckpt_container *c = opened(path, CKPT_CREATE, options);
    for (int64_t number = 0; number < steps; number++)
        append(c, number);
    ASSERT_OK(ckpt_close(c));

    for (int task = 0; task < TASKS; task++) {
        reads count = {0};
        c = open_counting(path, options, &count);
        if (task != OPEN) count = (reads){0};
        if (task == APPEND) append(c, steps);
        if (task == FIND) find(c, steps / 3);
        cost[task] = count;
        ASSERT_OK(ckpt_close(c));
    }
    remove_tree(path);
}

Test(long_history, opening_appending_and_finding_read_little_more_at_100000_steps_than_at_10) {
    /* One more page for each level of the catalog. */
    enum { LEVELS = 3 };
    static const char *const names[] = {"open", "append", "find"};
    reads few[TASKS], many[TASKS];
    measure(10, few);
    measure(100000, many);
    for (int task = 0; task < TASKS; task++) {
        cr_log_info("%s: %d reads of %d bytes, then %d of %d", names[task], (int)few[task].calls,
                    (int)few[task].bytes, (int)many[task].calls, (int)many[task].bytes);
        cr_expect_gt(few[task].calls, 0);
        cr_expect_leq(many[task].calls, few[task].calls + (task == OPEN ? 0 : LEVELS));
        cr_expect_leq(many[task].bytes, few[task].bytes + LEVELS * CKPT_SECTOR_BYTES);
    }
}

Test(long_history, a_commit_that_removes_subfiles_reads_no_more_after_many_steps) {
    const char *options = "sync=off align=4096 subfiles=1 incremental=on keep=2";
    uint64_t calls[2];
    for (int i = 0; i < 2; i++) {
        const char *path = scratch("%d.ckpt", i);
        int64_t outputs = i == 0 ? 5 : 400;
        reads count = {0};
        ckpt_container *c = open_counting(path, options, &count);
        for (int64_t number = 0; number < outputs; number++)
            append(c, number);
        add_checkpoints(c, outputs, outputs + 4);
        count = (reads){0};
        add_checkpoints(c, outputs + 5, outputs + 5);
        calls[i] = count.calls;
        ASSERT_OK(ckpt_close(c));
    }
    /* The longer catalog has two more levels, and is read before and after the change. */
    cr_assert_leq(calls[1], calls[0] + 6, "%d against %d", (int)calls[1], (int)calls[0]);
}

static void commit_empty(ckpt_container *c, int64_t number, unsigned flags) {
    ckpt_writer *w = NULL;
    ASSERT_OK(ckpt_begin(c, number, NULL, flags | CKPT_REPLACE, &w));
    ASSERT_OK(ckpt_commit(w, true));
}

Test(long_history, keep_in_a_series_does_not_read_every_output_again) {
    reads count = {0};
    uint64_t early = 0;
    ckpt_container *c = open_counting(scratch("%%T"), "sync=off keep=1", &count);
    for (int64_t number = 0; number <= 200; number++) {
        count = (reads){0};
        commit_empty(c, number, number % 10 == 0 ? CKPT_CHECKPOINT : CKPT_OUTPUT);
        if (number == 20) early = count.calls;
    }
    cr_assert_leq(count.calls, early);
    /* An output that has become a checkpoint is removed like any other. */
    ASSERT_OK(ckpt_drop(c, 5));
    commit_empty(c, 5, CKPT_CHECKPOINT);
    commit_empty(c, 201, CKPT_CHECKPOINT);
    cr_assert(!file_exists(scratch("5")) && !file_exists(scratch("200")));
    cr_assert(file_exists(scratch("6")));
    ASSERT_OK(ckpt_close(c));
}

Test(long_history, a_commit_under_a_large_keep_and_a_rejection_read_a_fixed_amount) {
    enum { KEEP = 600, READS = 30 };
    static const char *const names[] = {"run.ckpt", "%T"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        reads count = {0};
        ckpt_container *c =
            open_counting(scratch("%s", names[i]), text("sync=off keep=%d", KEEP), &count);
        for (int64_t number = 0; number < 2 * KEEP; number++)
            commit_empty(c, number, CKPT_CHECKPOINT);
        cr_assert_lt(count.calls, 2 * KEEP * READS);
        count = (reads){0};
        for (ckpt_reader *r = NULL; ckpt_restart(c, &r) == CKPT_OK;)
            ckpt_finish(r, false);
        cr_assert_eq(ckpt_refused(c, NULL), KEEP);
        cr_assert_lt(count.calls, KEEP * READS);
        ASSERT_OK(ckpt_close(c));
    }
}
