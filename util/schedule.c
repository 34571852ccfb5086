#include "schedule.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Daly's higher-order estimate of the work between checkpoints that wastes the least time. */
static double best_interval(double cost, double mtbf) {
    double ratio = cost / (2 * mtbf);
    if (ratio >= 1) return mtbf;
    return sqrt(2 * cost * mtbf) * (1 + sqrt(ratio) / 3 + ratio / 9) - cost;
}

bool ckpt__checkpoint_is_due(ckpt_schedule *schedule, const ckpt_intervals *rules, double now) {
    double idle = now - schedule->ended;
    schedule->calls++;
    if (rules->calls > 0 && schedule->calls % rules->calls == 0) return true;
    if (rules->seconds > 0 && idle >= rules->seconds) return true;
    if (schedule->checkpoints == 0) return rules->overhead > 0 || rules->mtbf > 0;
    double cost = schedule->spent / (double)schedule->checkpoints;
    if (rules->mtbf > 0 && idle >= best_interval(cost, rules->mtbf)) return true;
    return 100 * cost < rules->overhead * (idle + cost);
}

void ckpt__checkpoint_ended(ckpt_schedule *schedule, double now) {
    schedule->checkpoints++;
    schedule->spent += now - schedule->started;
    schedule->ended = now;
}

bool ckpt__time_is_up(double end, double margin, double now) {
    return end != 0 && end - now <= margin;
}

double ckpt__clock(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int64_t ckpt__allocation_end(void) {
    const char *text = getenv("SLURM_JOB_END_TIME");
    char *rest = NULL;
    int64_t end = text ? strtoll(text, &rest, 10) : 0;
    return end > 0 && *rest == '\0' ? end : 0;
}
