/* Whole campaigns, as the manual advises them: each job restarts, writes checkpoints and output
 * with CKPT_REPLACE under keep=N, and mostly ends by a kill. Between jobs, steps are damaged and
 * the user goes back. What is checked is only what a user cares about. */
#include "src/write/writer.h"
#include "tests/history/fixture.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = 256, JOBS = 25, LONGEST = 8 * JOBS };

/* Shared with the jobs, which are child processes. */
typedef struct {
    const char *path;
    int keep;
    rng dice;
    uint64_t versions;
    content line[LONGEST]; /* the checkpoints that lead to the run's state, oldest first */
    int length;
    bool damaged[LONGEST];
    bool outputs;
} campaign;

static bool chance(campaign *k, int one_in) {
    return rng_below(&k->dice, (uint64_t)one_in) == 0;
}

static void require(bool holds, const char *what) {
    if (!holds) give_up("%s: %s", what, ckpt_last_error());
}

static bool is_listed(ckpt_container *c, const content *step) {
    ckpt_step found;
    return ckpt_find_step(c, step->number, &found) == CKPT_OK &&
           strcmp(found.label, content_label(step)) == 0;
}

static bool can_go_back(const campaign *k, ckpt_container *c, int to) {
    return to >= 0 && !k->damaged[to] && is_listed(c, &k->line[to]);
}

/* The job must get the last checkpoint of its line, or if that is damaged or rejected, the one
 * before. Gives how long the line is then. */
static int resume(campaign *k, ckpt_container *c) {
    ckpt_reader *r = NULL;
    if (k->length == 0) require(ckpt_restart(c, &r) == CKPT_ENOENT, "a first start");
    for (int at = k->length - 1; at >= 0; at--) {
        const content *step = &k->line[at];
        require(ckpt_restart(c, &r) == CKPT_OK, "a restart");
        require(strcmp(ckpt_reader_step(r)->label, content_label(step)) == 0,
                text("%s was offered, not %s", ckpt_reader_step(r)->label, content_label(step)));
        if (!k->damaged[at] && can_go_back(k, c, at - 1) && chance(k, 4)) {
            require(ckpt_finish(r, false) == CKPT_EREJECTED, "a rejection");
            continue;
        }
        require(content_finish(r, step) == (k->damaged[at] ? CKPT_ECORRUPT : CKPT_OK), "a read");
        if (!k->damaged[at]) return at + 1;
    }
    return 0;
}

static void acknowledge(campaign *k, int *length, const content *step) {
    k->damaged[*length] = false;
    k->line[(*length)++] = *step;
    k->length = *length;
}

static content next_step(campaign *k, int64_t number, unsigned flags) {
    return (content){number, ++k->versions, flags | CKPT_REPLACE,
                     .rows = flags & CKPT_CHECKPOINT ? ROWS : 4};
}

static void run_job(campaign *k) {
    ckpt_container *c = NULL;
    require(ckpt_open_serial(k->path, CKPT_APPEND, text("sync=off align=4096 keep=%d", k->keep),
                             &c) == CKPT_OK,
            "an open");
    int length = resume(k, c);
    /* Steps of ten go through every number, so a rerun replaces what it abandoned. */
    int64_t number = length > 0 ? k->line[length - 1].number : 0;
    for (uint64_t left = rng_below(&k->dice, 5); left > 0; left--) {
        content output = next_step(k, number + 5, CKPT_OUTPUT);
        if (k->outputs) require(content_write(c, &output, 0) == CKPT_OK, "an output");
        content step = next_step(k, number += 10, CKPT_CHECKPOINT);
        require(content_write(c, &step, 0) == CKPT_OK, "a checkpoint");
        acknowledge(k, &length, &step);
        output.number = number;
        require(content_write(c, &output, 0) == CKPT_EEXIST, "output in a checkpoint's place");
    }
    content last = next_step(k, number + 10, CKPT_CHECKPOINT);
    ckpt_writer *w = NULL;
    switch (rng_below(&k->dice, 4)) {
    case 0: require(ckpt_close(c) == CKPT_OK, "a close"); break;
    case 1: require(!content_put(c, &last, 0, &w) && !ckpt_flush(w), "a flush"); break;
    case 2:
        require(!content_put(c, &last, 0, &w) && !ckpt_commit_async(w, true) &&
                    !ckpt__store_drain(&w->stream.store),
                "a background commit");
        acknowledge(k, &length, &last);
        break;
    default: break;
    }
    raise(SIGKILL);
}

static uint64_t length_of_files(void) {
    uint64_t sum = 0;
    char *rest = list_dir(scratch("run"));
    for (const char *name = NULL; (name = strsep(&rest, " ")) && *name;)
        sum += file_size(scratch("run/%s", name));
    return sum;
}

/* The line's last N checkpoints outrank every abandoned one. */
static void check_kept(const campaign *k, ckpt_container *c, const bool *was_listed) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    int checkpoints = 0;
    ASSERT_OK(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        checkpoints += (steps[i].flags & CKPT_CHECKPOINT) != 0;
    cr_assert_leq(checkpoints, k->keep, "%s", history(c));
    for (int at = k->length - 1; at >= 0 && at >= k->length - k->keep; at--)
        cr_assert(!was_listed[at] || is_listed(c, &k->line[at]), "%s is not in %s",
                  content_label(&k->line[at]), history(c));
}

static void meddle(campaign *k, ckpt_container *c) {
    int last = k->length - 1;
    if (!can_go_back(k, c, last - 1) || !chance(k, 2)) return;
    if (!k->damaged[last] && chance(k, 2)) {
        const content *step = &k->line[last];
        const char *file =
            strchr(k->path, '%') ? scratch("run/%d.ckpt", (int)step->number) : k->path;
        flip_byte(file, offset_of_step(file, step));
        k->damaged[last] = true;
    }
    if (chance(k, 2)) return;
    ASSERT_OK(ckpt_set_current(c, k->line[last - 1].number));
    k->length--;
}

static void run_campaign(const char *name, uint64_t seed) {
    campaign *k = mmap(NULL, sizeof *k, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    cr_assert_neq(k, MAP_FAILED);
    *k = (campaign){scratch("run/%s", name), 1 + (int)(seed % 4), {seed}, .outputs = seed % 3 == 0};
    make_dirs(scratch("run"));
    uint64_t step_bytes = 0;
    bool listed[LONGEST] = {0};
    for (int job = 0; job < JOBS; job++) {
        uint64_t versions = k->versions;
        pid_t child = fork();
        if (child == 0) run_job(k);
        int status = 0;
        waitpid(child, &status, 0);
        cr_assert_eq(WTERMSIG(status), SIGKILL, "job %d of seed %d", job, (int)seed);
        /* What this job wrote is there, unless its own later checkpoints pushed it out. */
        for (int at = 0; at < k->length; at++)
            listed[at] =
                at >= k->length - k->keep && (listed[at] || k->line[at].version > versions);
        if (!k->outputs && step_bytes > 0)
            cr_assert_leq(length_of_files(), (uint64_t)(k->keep + 2) * step_bytes);

        /* Sometimes the next job follows at once, and meets what this one left in flight. */
        if (k->length == 0 || chance(k, 2)) continue;
        ckpt_container *c = opened(k->path, CKPT_APPEND, text("sync=off keep=%d", k->keep));
        check_kept(k, c, listed);
        for (int at = 0; at < k->length; at++)
            listed[at] = is_listed(c, &k->line[at]);
        ckpt_step step;
        ASSERT_OK(ckpt_find_step(c, k->line[k->length - 1].number, &step));
        step_bytes = step.stored_bytes + (64 << 10);
        meddle(k, c);
        ASSERT_OK(ckpt_close(c));
    }
    cr_assert_gt(step_bytes, 0);
    remove_tree(scratch("run"));
    munmap(k, sizeof *k);
}

Test(campaigns, resume_from_their_last_checkpoint_and_stay_bounded_in_one_file_and_in_a_series) {
    for (uint64_t seed = 1; seed <= (soaking() ? 400U : 12U); seed++) {
        run_campaign("all.ckpt", seed);
        run_campaign("%T.ckpt", seed);
    }
}
