#include "steps.h"

#include "ckpt_tools.h"
#include "parse.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    const ckpt_step *steps;
    size_t count;
    bool *chosen;
} selection;

static ckpt_status no_such_step(const ckpt_step *steps, size_t count, const char *word) {
    if (count == 0) return CKPT_FAIL(CKPT_ENOENT, "no step matches '%s': there are none", word);
    return CKPT_FAIL(CKPT_ENOENT, "no step matches '%s'; steps run from %" PRId64 " to %" PRId64,
                     word, steps[0].number, steps[count - 1].number);
}

static ckpt_status find_label(const ckpt_step *steps, size_t count, const char *label,
                              int64_t *number) {
    bool found = false;
    for (size_t i = 0; i < count && *label; i++) {
        if (strcmp(steps[i].label, label) != 0) continue;
        if (found)
            return CKPT_FAIL(CKPT_EARG,
                             "steps %" PRId64 " and %" PRId64 " are both labelled '%s'; give a "
                             "number",
                             *number, steps[i].number, label);
        found = true;
        *number = steps[i].number;
    }
    return found ? CKPT_OK : no_such_step(steps, count, label);
}

ckpt_status cli_choose_step(ckpt_container *c, const char *word, int64_t *number) {
    ckpt_status status = CKPT_ENOENT;
    if (!word)
        status = ckpt_get_current(c, number);
    else if (cli_is_number(word, number))
        status = ckpt_find_step(c, *number, &(ckpt_step){0});
    if (status != CKPT_ENOENT) return status;

    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    if (word) return find_label(steps, count, word, number);
    if (count == 0) return CKPT_FAIL(CKPT_ENOENT, "the container holds no step");
    *number = steps[count - 1].number;
    return CKPT_OK;
}

/* The numbers from `first` to `last` that differ from `anchor` by a multiple of `stride`. */
typedef struct {
    int64_t first, last, anchor, stride;
} range;

static bool holds(range r, int64_t number) {
    uint64_t distance = number < r.anchor ? (uint64_t)r.anchor - (uint64_t)number
                                          : (uint64_t)number - (uint64_t)r.anchor;
    return number >= r.first && number <= r.last && distance % (uint64_t)r.stride == 0;
}

/* Chooses the steps in a range of numbers, and with that label unless it is NULL. */
static bool choose(selection *choice, range r, const char *label) {
    bool any = false;
    for (size_t i = 0; i < choice->count; i++) {
        const ckpt_step *step = &choice->steps[i];
        if (!holds(r, step->number)) continue;
        if (!label || strcmp(step->label, label) == 0) any = choice->chosen[i] = true;
    }
    return any;
}

/* Narrows `r`, which holds every number. It cuts `item` apart. */
static bool is_range(char *item, range *r) {
    char *stride = item;
    (void)strsep(&stride, ":");
    char *dots = strstr(item, ".."), *middle = dots || !*item ? dots : strchr(item + 1, '-');
    if (!middle) return false;
    const char *end = middle + (dots ? 2 : 1);
    *middle = '\0';
    if (*item && !cli_is_number(item, &r->first)) return false;
    if (*item) r->anchor = r->first;
    return (!*end || cli_is_number(end, &r->last)) &&
           (stride ? cli_is_number(stride, &r->stride) : *end || *item);
}

static ckpt_status choose_item(void *context, char *item) {
    selection *choice = context;
    range r = {INT64_MIN, INT64_MAX, .stride = 1};
    int64_t number = 0;
    if (cli_is_number(item, &number) && choose(choice, (range){number, number, .stride = 1}, NULL))
        return CKPT_OK;
    if (choose(choice, r, item)) return CKPT_OK;
    char *copy = strdup(item);
    if (!copy) return CKPT_NO_MEMORY();
    bool valid = is_range(copy, &r);
    free(copy);
    if (valid && r.first > r.last)
        return CKPT_FAIL(CKPT_EARG, "the range '%s' runs backwards", item);
    if (valid && r.stride < 1)
        return CKPT_FAIL(CKPT_EARG, "the stride of the range '%s' must be at least 1", item);
    if (valid && choose(choice, r, NULL)) return CKPT_OK;
    return no_such_step(choice->steps, choice->count, item);
}

ckpt_status cli_choose_among(const ckpt_step *steps, size_t count, const char *list,
                             ckpt_buffer *numbers) {
    selection choice = {steps, count, calloc(count + 1, sizeof(bool))};
    if (!choice.chosen) return CKPT_NO_MEMORY();
    ckpt_status status = list ? cli_parse_list("steps", list, choose_item, &choice) : CKPT_OK;
    for (size_t i = 0; i < count && status == CKPT_OK; i++)
        if (!list || choice.chosen[i]) ckpt__buffer_add(numbers, &steps[i].number, sizeof(int64_t));
    free(choice.chosen);
    return status == CKPT_OK ? ckpt__buffer_status(numbers) : status;
}

ckpt_status cli_choose_steps(const cli_call *call, ckpt_container *c, const char *list,
                             ckpt_buffer *numbers) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    if (list) return cli_choose_among(steps, count, list, numbers);
    size_t local = 0;
    for (size_t i = 0; i < count; i++) {
        if (steps[i].flags & CKPT_LOCAL)
            local++;
        else
            ckpt__buffer_add(numbers, &steps[i].number, sizeof(int64_t));
    }
    /* With --force, an empty result would replace a good backup. */
    if (local > 0 && local == count)
        return CKPT_FAIL(CKPT_EIO,
                         "every step is only on the nodes; run `ckpt-edit drain` there first");
    if (local > 0 && call->rank == 0)
        cli_warn(call, "this leaves out %s only on the nodes; `ckpt-edit drain` adds the newest",
                 cli_count(local, "step that is", "steps that are").text);
    return ckpt__buffer_status(numbers);
}

void cli_warn_of_pending_step(const cli_call *call, ckpt_container *c) {
    if (call->rank != 0 || !ckpt_has_orphan(c)) return;
    cli_warn(call,
             "%s: this leaves out a step whose job died during its background commit; if it is "
             "whole, a restart or an edit in place, such as `ckpt-edit compact`, adds it",
             call->operands[0]);
}
