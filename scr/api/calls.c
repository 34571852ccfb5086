/* The calls of scr.h: the one place with global state, and the order in which calls may come. */
#pragma GCC visibility push(default)
#include "scr.h"
#pragma GCC visibility pop

#include "cache.h"
#include "datasets.h"
#include "lifecycle.h"
#include "output.h"
#include "restart.h"
#include "util/fd.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SCR_FAILURE = 1 };

typedef enum { UNINITIALISED, IDLE, RESTART, OUTPUT, CHECKPOINT, DISABLED } phase;

static phase now;
static ckpt_scr_config configuration;
static ckpt_scr_job job;
static ckpt_scr_output output;
static ckpt_scr_restart restart;

/* Gives false under SCR_ENABLE=0. */
static bool enter(const char *call, phase needed) {
    static const char *const places[] = {
        [UNINITIALISED] = "before a successful SCR_Init",
        [IDLE] = "after SCR_Init, outside any restart or output",
        [RESTART] = "between SCR_Start_restart and SCR_Complete_restart",
        [OUTPUT] = "between SCR_Start_output and SCR_Complete_output",
        [CHECKPOINT] = "between SCR_Start_checkpoint and SCR_Complete_checkpoint"};
    static const char *const openers[] = {[RESTART] = "SCR_Start_restart",
                                          [OUTPUT] = "SCR_Start_output",
                                          [CHECKPOINT] = "SCR_Start_checkpoint"};
    if (now == IDLE && openers[needed])
        ckpt__scr_abort("%s was called %s; call %s first", call, places[now], openers[needed]);
    if (now != needed && now != DISABLED)
        ckpt__scr_abort("%s was called %s, but belongs %s", call, places[now], places[needed]);
    return now != DISABLED;
}

/* Turns the status of a collective call into SCR's return value. */
static int result(const char *call, ckpt_status status) {
    if (status == CKPT_OK) return SCR_SUCCESS;
    CKPT_SCR_SAY_ONCE(&job.world, "%s: %s", call, ckpt_last_error());
    return SCR_FAILURE;
}

static int local_result(const char *call, ckpt_status status) {
    if (status == CKPT_OK) return SCR_SUCCESS;
    ckpt__scr_say("%s, on rank %d: %s", call, job.world.rank, ckpt_last_error());
    return SCR_FAILURE;
}

static const char *checked_name(const char *call, const char *name) {
    if (name && strlen(name) >= SCR_MAX_FILENAME)
        ckpt__scr_abort("%s: a name may have at most %d bytes, and this has %zu: %.100s...", call,
                        SCR_MAX_FILENAME - 1, strlen(name), name);
    return name ? name : "";
}

static void give_text(const char *call, char *to, const char *text) {
    if (to) (void)stpcpy(to, checked_name(call, text));
}

static int give_flag(int *flag, bool value) {
    if (flag) *flag = value;
    return flag ? SCR_SUCCESS : SCR_FAILURE;
}

static int refuse_flag(int *flag) {
    (void)give_flag(flag, false);
    return SCR_FAILURE;
}

/* ---- Starting and ending ---- */

static bool should_halt(void) {
    const char *reason = job.world.rank == 0 ? ckpt__scr_halt_reason(&job.settings) : NULL;
    if (reason) CKPT_SCR_DEBUG(&job, "the job should halt: %s", reason);
    return ckpt__scr_any(&job.world, reason);
}

static ckpt_status shut_down(void) {
    ckpt__scr_withdraw(&restart);
    ckpt__scr_config_free(&configuration);
    now = UNINITIALISED;
    return ckpt__scr_job_close(&job);
}

static void exit_if_halted(void) {
    if (!job.settings.halt_exit || !should_halt()) return;
    CKPT_SCR_SAY_ONCE(&job.world, "a halt condition holds, and SCR_HALT_EXIT ends the job");
    if (job.world.rank == 0) ckpt__scr_halt_record(&job.settings, CKPT_SCR_RUN_HALTED);
    (void)shut_down();
    /* The first rank to exit may take the others with it. */
    (void)fflush(NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    exit(EXIT_SUCCESS);
}

int SCR_Init(void) {
    if (!enter(__func__, UNINITIALISED)) return SCR_FAILURE;
    if (!ckpt__scr_mpi_is_running())
        ckpt__scr_abort("SCR_Init belongs between MPI_Init and MPI_Finalize");
    ckpt__plug_standard_fds();
    ckpt_status status = ckpt__scr_job_open(&job, &configuration);
    if (status == CKPT_OK && !job.settings.enabled) {
        now = DISABLED;
        return SCR_FAILURE;
    }
    if (status == CKPT_OK && job.settings.unpack_at_init)
        status = ckpt__scr_offer(&job, &restart, 0);
    if (result(__func__, status) != SCR_SUCCESS) {
        (void)ckpt__scr_job_close(&job);
        return SCR_FAILURE;
    }
    if (!job.settings.fetch) ckpt__scr_withdraw(&restart);
    configuration.frozen = true;
    now = IDLE;
    exit_if_halted();
    return SCR_SUCCESS;
}

int SCR_Finalize(void) {
    bool enabled = enter(__func__, IDLE), root = job.world.rank == 0;
    if (enabled && root) ckpt__scr_halt_record(&job.settings, CKPT_SCR_RUN_ENDED);
    ckpt_status status = shut_down();
    if (status != CKPT_OK && root) ckpt__scr_say("%s: %s", __func__, ckpt_last_error());
    return enabled && status == CKPT_OK ? SCR_SUCCESS : SCR_FAILURE;
}

char *SCR_Get_version(void) {
    static char version[] = SCR_VERSION;
    return version;
}

/* ---- Configuration ---- */

const char *SCR_Config(const char *config) {
    if (!config || now == DISABLED) return NULL;
    if (!ckpt__scr_mpi_is_running()) return ckpt__scr_configure(&configuration, NULL, config);
    ckpt_scr_world world = {.comm = MPI_COMM_WORLD};
    MPI_Comm_rank(world.comm, &world.rank);
    return ckpt__scr_configure(&configuration, &world, config);
}

const char *SCR_Configf(const char *format, ...) {
    if (!format) return NULL;
    char *config = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&config, format, arguments);
    va_end(arguments);
    const char *value = SCR_Config(ckpt__scr_allocated(length < 0 ? NULL : config));
    free(config);
    return value;
}

/* ---- Routing ---- */

int SCR_Route_file(const char *name, char *file) {
    if (!*checked_name(__func__, name) || !file) return SCR_FAILURE;
    if (now != RESTART && now != OUTPUT && now != CHECKPOINT) {
        memmove(file, name, strlen(name) + 1);
        return SCR_SUCCESS;
    }
    ckpt_scr_path path;
    if (ckpt__scr_resolve(name, &path) != CKPT_OK)
        ckpt__scr_abort("%s: %s", __func__, ckpt_last_error());
    ckpt_status status = now == RESTART ? ckpt__scr_route_restart(&job, &restart, &path)
                                        : ckpt__scr_route_output(&job, &output, &path);
    give_text(__func__, file, path.text);
    /* Programs probe for files that a checkpoint may lack. */
    return now == RESTART && status == CKPT_ENOENT ? SCR_FAILURE : local_result(__func__, status);
}

/* ---- Writing ---- */

int SCR_Need_checkpoint(int *flag) {
    if (!enter(__func__, IDLE)) return refuse_flag(flag);
    if (!restart.reader) ckpt__scr_tend(&job, false);
    bool due = job.world.rank == 0 &&
               (ckpt__checkpoint_is_due(&job.schedule, &job.settings.intervals, ckpt__clock()) ||
                ckpt__scr_halt_reason(&job.settings));
    ckpt__scr_from_root(&job.world, &due, sizeof due);
    return give_flag(flag, due);
}

int SCR_Should_exit(int *flag) {
    return enter(__func__, IDLE) ? give_flag(flag, should_halt()) : refuse_flag(flag);
}

static int start_writing(const char *call, phase next, const char *name, int flags) {
    if (!enter(call, IDLE)) return SCR_FAILURE;
    ckpt__scr_withdraw(&restart);
    ckpt__scr_forbid_fresh_start(&job);
    ckpt__scr_tend(&job, false);
    now = next;
    return result(call, ckpt__scr_start_output(&job, &output, checked_name(call, name), flags));
}

static int complete_writing(const char *call, phase needed, int valid) {
    if (!enter(call, needed)) return SCR_FAILURE;
    bool checkpoint = output.flags & CKPT_CHECKPOINT;
    now = IDLE;
    int outcome = result(call, ckpt__scr_complete_output(&job, &output, valid));
    if (outcome == SCR_SUCCESS && checkpoint) exit_if_halted();
    return outcome;
}

int SCR_Start_output(const char *name, int flags) {
    return start_writing(__func__, OUTPUT, name, flags);
}

int SCR_Complete_output(int valid) {
    return complete_writing(__func__, OUTPUT, valid);
}

int SCR_Start_checkpoint(void) {
    return start_writing(__func__, CHECKPOINT, NULL, SCR_FLAG_CHECKPOINT);
}

int SCR_Complete_checkpoint(int valid) {
    return complete_writing(__func__, CHECKPOINT, valid);
}

/* ---- Restarting ---- */

/* A program that is told of no checkpoint starts afresh, and writes over its old ones. */
static bool make_offer(const char *call, char *name) {
    uint64_t too_old = job.settings.fetch ? 0 : job.inherited_serial;
    ckpt_status status = ckpt__scr_offer(&job, &restart, too_old);
    if (ckpt__context(status, "%s stops the job, and the checkpoint is kept", call) != CKPT_OK)
        ckpt__scr_stop(&job.world);
    if (!restart.reader) ckpt__scr_forbid_fresh_start(&job);
    if (restart.reader) give_text(call, name, ckpt_reader_step(restart.reader)->label);
    return restart.reader;
}

int SCR_Have_restart(int *flag, char *name) {
    if (!enter(__func__, IDLE)) return refuse_flag(flag);
    job.asked_for_restart = true;
    return give_flag(flag, make_offer(__func__, name));
}

int SCR_Start_restart(char *name) {
    if (!enter(__func__, IDLE)) return SCR_FAILURE;
    if (!make_offer(__func__, name))
        ckpt__scr_abort("SCR_Start_restart: no checkpoint is on offer; ask SCR_Have_restart first");
    now = RESTART;
    return SCR_SUCCESS;
}

int SCR_Complete_restart(int valid) {
    if (!enter(__func__, RESTART)) return SCR_FAILURE;
    now = IDLE;
    return result(__func__, ckpt__scr_complete_restart(&job, &restart, valid));
}

int SCR_Bcast_file(const char *name) {
    if (!enter(__func__, RESTART)) return SCR_FAILURE;
    ckpt_scr_path path;
    ckpt_status status = *checked_name(__func__, name) ? ckpt__scr_resolve(name, &path)
                                                       : CKPT_FAIL(CKPT_EARG, "the name is empty");
    status = ckpt__scr_agree(&job.world, status);
    if (status == CKPT_OK) status = ckpt__scr_broadcast(&job, &restart, path.text);
    return result(__func__, status);
}

static bool enter_offer(const char *call) {
    if (now != DISABLED && !restart.reader)
        ckpt__scr_abort("%s belongs between an offer from SCR_Have_restart and "
                        "SCR_Complete_restart",
                        call);
    job.maps_ranks = true;
    return now != DISABLED;
}

int SCR_Restart_ranks(int *ranks) {
    if (!enter_offer(__func__) || !ranks) return SCR_FAILURE;
    *ranks = ckpt_reader_step(restart.reader)->writers;
    return SCR_SUCCESS;
}

int SCR_Restart_file_count(int *count) {
    if (!enter_offer(__func__) || !count) return SCR_FAILURE;
    ckpt_status status = ckpt__scr_list_share(&restart);
    *count = (int)restart.share_count;
    return local_result(__func__, status);
}

int SCR_Restart_file(int index, char *name, int *writer) {
    if (!enter_offer(__func__) || !name) return SCR_FAILURE;
    ckpt_status status = ckpt__scr_list_share(&restart);
    if (status == CKPT_OK && (index < 0 || (size_t)index >= restart.share_count))
        status = CKPT_FAIL(CKPT_EARG, "the index %d is outside a share of %zu files", index,
                           restart.share_count);
    if (status != CKPT_OK) return local_result(__func__, status);
    give_text(__func__, name, ckpt__scr_join(job.settings.prefix, restart.share[index].name).text);
    if (writer) *writer = restart.share[index].writer;
    return SCR_SUCCESS;
}

/* ---- Managing datasets ---- */

static int manage(const char *call, ckpt_status (*action)(ckpt_scr_job *, const char *),
                  const char *name) {
    if (!enter(call, IDLE)) return SCR_FAILURE;
    /* Only rank 0's name for the dataset counts, so that all ranks take the same path. */
    char agreed[SCR_MAX_FILENAME] = "";
    give_text(call, agreed, name);
    ckpt__scr_from_root(&job.world, agreed, sizeof agreed);
    if (!*agreed) return SCR_SUCCESS;
    ckpt__scr_withdraw(&restart);
    ckpt__scr_tend(&job, true);
    return result(call, action(&job, agreed));
}

static ckpt_status make_current_if_known(ckpt_scr_job *of, const char *name) {
    ckpt_status status = ckpt__scr_make_current(of, name);
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

int SCR_Current(const char *name) {
    return manage(__func__, make_current_if_known, name);
}

int SCR_Drop(const char *name) {
    return manage(__func__, ckpt__scr_drop, name);
}

int SCR_Delete(const char *name) {
    return manage(__func__, ckpt__scr_delete, name);
}
