#include "steps.h"

#include <stdio.h>

const ckpt_step *ckpt__scr_steps(const ckpt_scr_job *job, size_t *count) {
    *count = CKPT_COUNT(ckpt_step, job->steps);
    return CKPT_ITEMS(ckpt_step, job->steps);
}

/* How many steps have a lower number. */
static size_t position_of(const ckpt_scr_job *job, int64_t id) {
    size_t low = 0, high = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &high);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (steps[middle].number < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const ckpt_step *ckpt__scr_step(const ckpt_scr_job *job, int64_t id) {
    size_t count = 0, at = position_of(job, id);
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    return at < count && steps[at].number == id ? &steps[at] : NULL;
}

bool ckpt__scr_is_local(const ckpt_scr_job *job, int64_t id) {
    const ckpt_step *step = ckpt__scr_step(job, id);
    return step && step->flags & CKPT_LOCAL;
}

int64_t ckpt__scr_fresh_id(const ckpt_scr_job *job) {
    size_t count = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    return count > 0 && steps[count - 1].number > 0 ? steps[count - 1].number + 1 : 1;
}

const char *ckpt__scr_label(const ckpt_scr_job *job, const char *name) {
    const ckpt_kv *node = ckpt__kv_child(&job->labels.root, name);
    return node ? node->key : NULL;
}

const ckpt_step *ckpt__scr_newest(const ckpt_scr_job *job, const char *name, unsigned flags) {
    const char *label = name ? ckpt__scr_label(job, name) : NULL;
    if (name && !label) return NULL;
    size_t count = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count), *found = NULL;
    for (const ckpt_step *step = steps; count-- > 0; step++) {
        if ((step->flags & flags) != flags || (label && step->label != label)) continue;
        if (!found || step->serial > found->serial) found = step;
    }
    return found;
}

static void insert(ckpt_scr_job *job, ckpt_step step) {
    const ckpt_kv *label =
        ckpt__scr_allocated(ckpt__kv_add(&job->labels, &job->labels.root, step.label));
    step.label = label->key;
    size_t at = position_of(job, step.number), after = CKPT_COUNT(ckpt_step, job->steps) - at;
    ckpt__scr_append(&job->steps, &step, sizeof step);
    ckpt_step *place = CKPT_ITEMS(ckpt_step, job->steps) + at;
    memmove(place + 1, place, after * sizeof step);
    *place = step;
    if (step.serial > job->newest_serial) job->newest_serial = step.serial;
}

ckpt_status ckpt__scr_steps_load(ckpt_scr_job *job) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(job->container, &steps, &count));
    for (size_t i = 0; i < count; i++)
        insert(job, steps[i]);
    return CKPT_OK;
}

void ckpt__scr_steps_update(ckpt_scr_job *job, int64_t id) {
    struct {
        ckpt_status status;
        ckpt_step step;
        char label[CKPT_MAX_LABEL + 1];
    } found = {0};
    ckpt_failure earlier = {0};
    (void)ckpt__remember(&earlier, CKPT_EIO);
    if (job->world.rank == 0) {
        found.status = ckpt_find_step(job->container, id, &found.step);
        if (found.status == CKPT_OK)
            (void)snprintf(found.label, sizeof found.label, "%s", found.step.label);
        else if (found.status != CKPT_ENOENT)
            ckpt__scr_abort("cannot list the datasets: %s", ckpt_last_error());
    }
    (void)ckpt__recall(&earlier);
    ckpt__scr_from_root(&job->world, &found, sizeof found);
    if (ckpt__scr_step(job, id)) {
        size_t at = position_of(job, id) * sizeof(ckpt_step);
        job->steps.size -= sizeof(ckpt_step);
        memmove(job->steps.data + at, job->steps.data + at + sizeof(ckpt_step),
                job->steps.size - at);
    }
    found.step.label = found.label;
    if (found.status == CKPT_OK) insert(job, found.step);
}

void ckpt__scr_steps_follow(ckpt_scr_job *job) {
    for (size_t i = CKPT_COUNT(ckpt_step, job->steps); i-- > 0;) {
        const ckpt_step *step = &CKPT_ITEMS(ckpt_step, job->steps)[i];
        if (step->flags & CKPT_LOCAL) ckpt__scr_steps_update(job, step->number);
    }
}
