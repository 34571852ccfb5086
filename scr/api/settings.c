#include "settings.h"

#include "levels.h"
#include "paths.h"

#include <math.h>

static double number_of(ckpt_scr_config *config, const char *key, double unset) {
    return ckpt__scr_number(config, (ckpt_scr_query){.key = key}, unset);
}

static bool is_on(ckpt_scr_config *config, const char *key, bool unset) {
    return number_of(config, key, unset) != 0;
}

static int64_t count_of(ckpt_scr_config *config, const char *key) {
    return (int64_t)fmax(0, number_of(config, key, 0));
}

static void read_numbers(ckpt_scr_config *config, ckpt_scr_settings *s) {
    s->enabled = is_on(config, "SCR_ENABLE", true);
    s->debug = is_on(config, "SCR_DEBUG", false);
    s->fetch = is_on(config, "SCR_FETCH", true);
    s->wants_real_paths = is_on(config, "SCR_CACHE_BYPASS", false) || !s->fetch;
    s->unpack_at_init = !s->fetch || is_on(config, "SCR_GLOBAL_RESTART", false) ||
                        is_on(config, "SCR_FLUSH_ON_RESTART", false);
    s->drop_after_current = is_on(config, "SCR_DROP_AFTER_CURRENT", false);
    s->restart_partial = is_on(config, "SCR_RESTART_PARTIAL", false);
    s->purge = is_on(config, "SCR_PREFIX_PURGE", false);
    s->halt_exit = is_on(config, "SCR_HALT_EXIT", false);
    s->prefix_size = count_of(config, "SCR_PREFIX_SIZE");
    s->intervals.calls = count_of(config, "SCR_CHECKPOINT_INTERVAL");
    s->intervals.seconds = (double)count_of(config, "SCR_CHECKPOINT_SECONDS");
    s->intervals.overhead = number_of(config, "SCR_CHECKPOINT_OVERHEAD", 0);
    s->halt_seconds = count_of(config, "SCR_HALT_SECONDS");
    s->end_time = count_of(config, "SCR_END_TIME");
    if (s->end_time == 0) s->end_time = ckpt__allocation_end();
}

static ckpt_status read_texts(ckpt_scr_config *config, ckpt_scr_settings *s) {
    const struct {
        char *to;
        const char *key, *otherwise[6]; /* variables of the shell or the scheduler */
    } texts[] = {
        {s->prefix, "SCR_PREFIX", {0}},
        {s->cache_base, "SCR_CACHE_BASE", {0}},
        {s->current, "SCR_CURRENT", {0}},
        {s->user, "SCR_USER_NAME", {"USER"}},
        {s->job_id,
         "SCR_JOB_ID",
         {"SLURM_JOB_ID", "SLURM_JOBID", "LSB_JOBID", "PBS_JOBID", "FLUX_JOB_ID"}},
        {s->job_name, "SCR_JOB_NAME", {0}},
        {s->cluster, "SCR_CLUSTER_NAME", {0}},
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        bool is_path = texts[i].to == s->prefix || texts[i].to == s->cache_base;
        const char *value = (is_path ? ckpt__scr_path_setting : ckpt__scr_text)(
            config, (ckpt_scr_query){.key = texts[i].key});
        for (const char *const *other = texts[i].otherwise; !value && *other; other++)
            value = ckpt__scr_variable(*other);
        CKPT_TRY(ckpt__scr_copy_setting(texts[i].to, texts[i].key, value));
    }
    ckpt_scr_path prefix;
    CKPT_TRY(ckpt__scr_resolve(s->prefix, &prefix));
    return ckpt__scr_copy_setting(s->prefix, "SCR_PREFIX", prefix.text);
}

/* A bad number is the cause of whatever else is wrong with a level, so it is named first. */
static ckpt_status read_cache(ckpt_scr_config *config, ckpt_scr_settings *settings) {
    (void)ckpt__remember(&config->refusal, ckpt__scr_read_levels(config, settings));
    CKPT_TRY(ckpt__recall(&config->refusal));
    ckpt__scr_report_idle(config, settings);
    return CKPT_OK;
}

ckpt_status ckpt__scr_read_settings(ckpt_scr_config *config, const ckpt_scr_world *world,
                                    ckpt_scr_settings *settings) {
    ckpt_status status = CKPT_OK;
    if (world->rank == 0) {
        config->refusal = (ckpt_failure){0};
        ckpt__scr_refresh(config);
        read_numbers(config, settings);
        status = ckpt__recall(&config->failure);
        if (status == CKPT_OK) status = read_texts(config, settings);
        if (status == CKPT_OK && settings->enabled) status = read_cache(config, settings);
    }
    CKPT_TRY(ckpt__scr_agree(world, status));
    ckpt__scr_from_root(world, settings, sizeof *settings);
    return CKPT_OK;
}
