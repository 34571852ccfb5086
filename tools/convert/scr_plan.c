#include "scr_plan.h"

#include "tools/common/steps.h"
#include "util/bytes.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static bool is_digit(char c) {
    return isdigit((unsigned char)c);
}

/* The last run of digits, but not one in an extension: "run3/dump_0100.h5" gives 100. */
static bool number_in(const char *name, int64_t *number) {
    const char *dot = strrchr(name, '.'), *last = NULL;
    bool has_extension = dot && isalpha((unsigned char)dot[1]) && strlen(dot) <= strlen(".hdf5");
    for (const char *at = name; *at && !(has_extension && at == dot); at++)
        if (is_digit(*at) && (at == name || !is_digit(at[-1]))) last = at;
    if (!last) return false;
    errno = 0;
    *number = strtoll(last, NULL, 10);
    return errno == 0;
}

static int by_age(const void *a, const void *b) {
    return ckpt__scr_compare_age(&(*(scr_task *const *)a)->dataset->descriptor,
                                 &(*(scr_task *const *)b)->dataset->descriptor);
}

static ckpt_status choose(scr_plan *plan, const ckpt_scr_prefix *prefix, const char *list) {
    ckpt_step *steps = ckpt__arena_alloc(&plan->arena, plan->count * sizeof *steps);
    if (!steps) return CKPT_NO_MEMORY();
    for (size_t i = 0; i < plan->count; i++)
        steps[i] = (ckpt_step){.number = prefix->datasets[i].descriptor.id,
                               .label = prefix->datasets[i].descriptor.name};
    ckpt_buffer ids = {0};
    ckpt_status status = cli_choose_among(steps, plan->count, list, &ids);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, ids); i++) {
        const ckpt_scr_dataset *dataset = ckpt__scr_find_id(prefix, CKPT_ITEMS(int64_t, ids)[i]);
        plan->queue[plan->queued++] = &plan->tasks[dataset - prefix->datasets];
        if (dataset->descriptor.bytes > 0) plan->bytes += (uint64_t)dataset->descriptor.bytes;
    }
    ckpt__buffer_free(&ids);
    qsort(plan->queue, plan->queued, sizeof(scr_task *), by_age);
    return ckpt__context(status, "--datasets");
}

ckpt_status scr_plan_make(scr_plan *plan, const ckpt_scr_prefix *prefix, const char *list,
                          bool number_from_label) {
    *plan = (scr_plan){.count = prefix->count};
    plan->tasks = ckpt__arena_alloc(&plan->arena, plan->count * sizeof(scr_task));
    plan->queue = ckpt__arena_alloc(&plan->arena, plan->count * sizeof(scr_task *));
    if (!plan->tasks || !plan->queue) return CKPT_NO_MEMORY();
    for (size_t i = 0; i < plan->count; i++) {
        const ckpt_scr_descriptor *descriptor = &prefix->datasets[i].descriptor;
        scr_task *task = &plan->tasks[i];
        *task = (scr_task){.dataset = &prefix->datasets[i], .number = descriptor->id};
        task->numbered = !number_from_label || number_in(descriptor->name, &task->number);
    }
    return choose(plan, prefix, list);
}

void scr_plan_free(scr_plan *plan) {
    ckpt__arena_free(&plan->arena);
    *plan = (scr_plan){0};
}

static int by_number(const void *a, const void *b) {
    return ckpt__order_signed(((const scr_task *)a)->number, ((const scr_task *)b)->number);
}

#define NUMBER_ADVICE "; leave it out with --datasets, or do without --number-from-label"

static ckpt_status check_sorted(const scr_task *tasks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const ckpt_scr_descriptor *named = &tasks[i].dataset->descriptor;
        if (!tasks[i].numbered)
            return CKPT_FAIL(CKPT_EARG, "dataset %" PRId64 " (%s) has no number in its name%s",
                             named->id, named->name, NUMBER_ADVICE);
        if (i > 0 && tasks[i - 1].number == tasks[i].number)
            return CKPT_FAIL(CKPT_EARG,
                             "dataset %" PRId64 " (%s) would be step %" PRId64 ", like %s%s",
                             named->id, named->name, tasks[i].number,
                             tasks[i - 1].dataset->descriptor.name, NUMBER_ADVICE);
    }
    return CKPT_OK;
}

ckpt_status scr_plan_check_numbers(const scr_plan *plan) {
    ckpt_buffer sorted = {0};
    for (size_t i = 0; i < plan->queued; i++) {
        const scr_task *task = plan->queue[i];
        if (task->dataset->complete && task->dataset->overwritten_by == 0)
            ckpt__buffer_add(&sorted, task, sizeof *task);
    }
    ckpt__buffer_sort(&sorted, sizeof(scr_task), by_number);
    ckpt_status status = ckpt__buffer_status(&sorted);
    if (status == CKPT_OK)
        status = check_sorted(CKPT_ITEMS(scr_task, sorted), CKPT_COUNT(scr_task, sorted));
    ckpt__buffer_free(&sorted);
    return status;
}

static int by_time_and_label(const void *a, const void *b) {
    const ckpt_step *left = a, *right = b;
    if (left->time_ns != right->time_ns) return left->time_ns < right->time_ns ? -1 : 1;
    return strcmp(left->label, right->label);
}

ckpt_status scr_plan_find_stored(scr_plan *plan, ckpt_container *c) {
    const ckpt_step *listed;
    size_t count;
    CKPT_TRY(ckpt_list_steps(c, &listed, &count));
    ckpt_step *steps = ckpt__arena_copy(&plan->arena, listed, count * sizeof *steps);
    if (!steps) return CKPT_NO_MEMORY();
    qsort(steps, count, sizeof *steps, by_time_and_label);
    for (size_t i = 0; i < plan->count; i++) {
        scr_task *task = &plan->tasks[i];
        const ckpt_scr_descriptor *descriptor = &task->dataset->descriptor;
        ckpt_step wanted = {.label = descriptor->name,
                            .time_ns = descriptor->created_us * CKPT_NS_PER_US};
        const ckpt_step *step = bsearch(&wanted, steps, count, sizeof *steps, by_time_and_label);
        task->stored = step != NULL;
        task->restartable =
            step && (step->flags & (CKPT_CHECKPOINT | CKPT_FAILED)) == CKPT_CHECKPOINT;
        if (step) task->number = step->number;
    }
    return CKPT_OK;
}

const scr_task *scr_plan_current(const scr_plan *plan, const ckpt_scr_prefix *prefix) {
    const ckpt_scr_dataset *offered = NULL;
    while ((offered = ckpt__scr_next_restart(prefix, offered)) != NULL)
        if (plan->tasks[offered - prefix->datasets].restartable)
            return &plan->tasks[offered - prefix->datasets];
    for (size_t i = plan->count; i-- > 0;)
        if (plan->tasks[i].restartable) return &plan->tasks[i];
    return NULL;
}
