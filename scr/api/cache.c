#include "cache.h"

#include "ckpt_tools.h"
#include "datasets.h"
#include "scr/metadata/descriptor.h"

static void report(const ckpt_scr_job *job, ckpt_status status) {
    if (status != CKPT_OK) CKPT_SCR_SAY_ONCE(&job->world, "%s", ckpt_last_error());
}

/* Gives an older step that has the name of `step`, or NULL. */
static const ckpt_step *find_namesake(const ckpt_scr_job *job, const ckpt_step *step) {
    size_t count = 0;
    for (const ckpt_step *other = ckpt__scr_steps(job, &count); count-- > 0; other++)
        if (other->label == step->label && other->serial < step->serial) return other;
    return NULL;
}

/* Removes what the commit of `id` would have, had it gone straight to the container. */
static ckpt_status supersede(ckpt_scr_job *job, int64_t id) {
    for (const ckpt_step *old = NULL; (old = find_namesake(job, ckpt__scr_step(job, id)));) {
        int64_t number = old->number;
        CKPT_TRY(ckpt_drop(job->container, number));
        ckpt__scr_steps_update(job, number);
    }
    return ckpt__context(ckpt__scr_trim(job, id), "SCR_PREFIX_SIZE");
}

static void follow(ckpt_scr_job *job, int64_t id) {
    ckpt__scr_steps_follow(job);
    if (ckpt__scr_step(job, id) && !ckpt__scr_is_local(job, id)) report(job, supersede(job, id));
}

void ckpt__scr_tend(ckpt_scr_job *job, bool wait) {
    if (job->draining == 0) return;
    bool done = true;
    report(job, wait ? ckpt_wait(job->container) : ckpt_test(job->container, &done));
    if (!done) return;
    follow(job, job->draining);
    job->draining = 0;
}

void ckpt__scr_note_cached(ckpt_scr_job *job, int64_t id, bool flushed) {
    const char *why = NULL;
    if (ckpt_bypassed(job->container, &why) > 0 && !job->has_bypassed) {
        CKPT_SCR_SAY_ONCE(&job->world,
                          "checkpoints go straight to the prefix while a node's cache fails: %s",
                          why);
        job->has_bypassed = true;
    }
    if (!ckpt__scr_is_local(job, id))
        report(job, supersede(job, id));
    else if (flushed)
        job->draining = id;
}

static int64_t count_of_checkpoint(const ckpt_scr_job *job, int64_t id) {
    ckpt_scr_descriptor descriptor;
    ckpt_reader *r = NULL;
    int64_t count = 0;
    if (job->world.rank == 0 && ckpt_peek(job->container, id, &r) == CKPT_OK &&
        ckpt__scr_get_descriptor(r, &descriptor) == CKPT_OK)
        count = descriptor.checkpoint;
    ckpt_end_peek(r);
    ckpt__scr_from_root(&job->world, &count, sizeof count);
    return count;
}

/* It supersedes nothing yet, since the program may reject it. */
void ckpt__scr_flush_for_restart(ckpt_scr_job *job, int64_t id) {
    if (!job->settings.has_cache || !ckpt__scr_is_local(job, id)) return;
    if (!job->settings.unpack_at_init && !ckpt__scr_is_flushed(job, count_of_checkpoint(job, id)))
        return;
    ckpt_status status = ckpt_drain(job->container);
    if (status != CKPT_ECORRUPT) report(job, status); /* the offer tells of a loss */
    ckpt__scr_steps_follow(job);
}

ckpt_status ckpt__scr_flush_last(ckpt_scr_job *job) {
    ckpt__scr_tend(job, true);
    int64_t id = job->latest;
    if (id == 0 || job->settings.flush == 0 || !ckpt__scr_step(job, id)) return CKPT_OK;
    if (ckpt__scr_is_local(job, id)) {
        CKPT_TRY(ckpt_drain(job->container));
        follow(job, id);
    }
    if (!job->latest_is_unplaced) return CKPT_OK;
    ckpt_reader *r = NULL;
    ckpt_failure failure = {0};
    CKPT_TRY(ckpt_select(job->container, id, &r));
    (void)ckpt__remember(&failure, ckpt__scr_unpack_all(job, r, CKPT_SCR_REPLACE));
    (void)ckpt_finish(r, true);
    return ckpt__recall(&failure);
}
