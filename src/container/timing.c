#include "timing.h"

#include "util/fd.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Steps and checkpoints may take this many times as long as any has so far. */
static const double CAUTION = 1.5;
/* Each is a share of the whole time limit, and the most seconds that it comes to. */
static const double UNKNOWN_CHECKPOINT[] = {0.1, 600}, FOR_EXITING[] = {0.02, 30};

static double read_clock(clockid_t clock) {
    struct timespec now = {0};
    (void)clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A time limit also covers what the program does before it opens a container. Gives 0 if the
 * system will not say. */
static double age_of_process(void) {
    enum { NAME_FIELD = 2, START_FIELD = 22 };
    char status[1024] = "";
    int fd = ckpt__open_fd("/proc/self/stat", O_RDONLY, 0);
    if (fd < 0) return 0;
    ssize_t size = read(fd, status, sizeof status - 1);
    close(fd);
    const char *at = size > 0 ? strrchr(status, ')') : NULL;
    for (int field = NAME_FIELD; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    if (!at) return 0;
    double started = (double)strtoull(at, NULL, 10) / (double)sysconf(_SC_CLK_TCK);
    return fmax(read_clock(CLOCK_BOOTTIME) - started, 0);
}

ckpt_timing ckpt__timing_start(ckpt_intervals rules, double walltime) {
    double now = ckpt__clock(), allocation_end = (double)ckpt__allocation_end();
    ckpt_timing t = {rules, .schedule.ended = now};
    if (walltime == 0 && allocation_end == 0) return t;
    t.began = now - age_of_process();
    t.end = walltime > 0 ? t.began + walltime : now + allocation_end - read_clock(CLOCK_REALTIME);
    return t;
}

void ckpt__commit_began(ckpt_timing *t, double now) {
    t->started = now;
    t->waiting_since = 0;
}

void ckpt__commit_returned(ckpt_timing *t, const ckpt_step *step, double now) {
    t->blocked = now - t->started;
    if (!(step->flags & CKPT_CHECKPOINT)) return;
    t->schedule.started = t->started;
    ckpt__checkpoint_ended(&t->schedule, now);
}

void ckpt__commit_awaited(ckpt_timing *t, double now) {
    t->waiting_since = now;
}

void ckpt__commit_counts(ckpt_timing *t, const ckpt_step *step, double now) {
    bool in_background = t->waiting_since != 0;
    double waited = in_background ? now - t->waiting_since : 0;
    if (!in_background) ckpt__commit_returned(t, step, now);
    t->has_last = true;
    t->last = (ckpt_cost){step->number, t->blocked + waited, now - t->started, step->bytes,
                          step->stored_bytes};
    if (!(step->flags & CKPT_CHECKPOINT)) return;
    t->schedule.spent += waited;
    t->longest_checkpoint = fmax(t->longest_checkpoint, t->last.total_seconds);
}

void ckpt__drain_took(ckpt_timing *t, double seconds) {
    t->longest_drain = fmax(t->longest_drain, seconds);
}

static double allowance(const ckpt_timing *t, const double share_and_most[2]) {
    return fmin(share_and_most[0] * fmax(t->end - t->began, 0), share_and_most[1]);
}

static double time_for(const ckpt_timing *t, double longest) {
    return longest > 0 ? CAUTION * longest : allowance(t, UNKNOWN_CHECKPOINT);
}

ckpt_due_now ckpt__what_is_due(ckpt_timing *t, double now, bool is_draining) {
    if (t->asked != 0)
        t->longest_step =
            fmax(t->longest_step, now - t->asked - (t->schedule.spent - t->spent_then));
    t->asked = now;
    t->spent_then = t->schedule.spent;
    bool due = ckpt__checkpoint_is_due(&t->schedule, &t->rules, now);
    /* To go on is to take any checkpoint that is due, one more step, and a last checkpoint. */
    double margin = (1 + due) * time_for(t, t->longest_checkpoint) + CAUTION * t->longest_step +
                    allowance(t, FOR_EXITING);
    /* The last drain starts only when the one before it has ended. */
    if (t->drains) margin += (1 + (due || is_draining)) * time_for(t, t->longest_drain);
    return (ckpt_due_now){due, ckpt__time_is_up(t->end, margin, now)};
}
