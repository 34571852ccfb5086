/* ckpt through the SCR interface, with SCR_CACHE_BYPASS=0 unless the row has options; and the same
 * work done by hand: write the files to node-local storage, put them by path, commit, and remove
 * them. */
#include "cache.h"
#include "scr.h"
#include "system.h"
#include "util/stage.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Through SCR ---- */

static ckpt_status check(int result, const char *call) {
    return result == SCR_SUCCESS ? CKPT_OK : CKPT_FAIL(CKPT_EIO, "%s failed", call);
}

static bool *is_initialised(const bench_session *s) {
    return s->state;
}

static const char *copy_type(const char *redundancy) {
    return !redundancy || strcmp(redundancy, "none") == 0 ? "SINGLE"
           : strcmp(redundancy, "rs:2") == 0              ? "RS"
                                                          : redundancy;
}

/* The user's own settings would outrank the benchmark's, and could name a prefix in real use. So
 * the environment has the benchmark's for the length of SCR_Init(), unless they are NULL. */
static ckpt_status initialise(const bench_session *s) {
    const bench_row *row = s->row;
    bench_path cache = bench_cache_of(s->directory);
    struct {
        const char *key, *value;
        char *before;
    } settings[] = {{"SCR_PREFIX", .value = s->directory},
                    {"SCR_CONF_FILE", .value = "/dev/null"},
                    {"SCR_PREFIX_PURGE", .value = "0"},
                    {"SCR_CACHE_BASE", .value = cache.text},
                    {"SCR_CACHE_BYPASS", .value = row->options ? "" : "0"},
                    {"SCR_COPY_TYPE", .value = row->options ? "" : copy_type(row->redundancy)},
                    {"SCR_FLUSH", .value = row->redundancy ? "0" : ""},
                    {"CKPT_OPTIONS", .value = row->options}};
    const size_t count = sizeof settings / sizeof *settings;
    for (size_t i = 0; i < count; i++) {
        const char *before = getenv(settings[i].key);
        settings[i].before = before ? strdup(before) : NULL;
        if (settings[i].value) (void)setenv(settings[i].key, settings[i].value, true);
    }
    int result = SCR_Init();
    for (size_t i = 0; i < count; i++) {
        (void)(settings[i].before ? setenv(settings[i].key, settings[i].before, true)
                                  : unsetenv(settings[i].key));
        free(settings[i].before);
    }
    return check(result, "SCR_Init");
}

static ckpt_status open_scr(bench_session *s) {
    int relation = MPI_UNEQUAL, offered = 0;
    MPI_Comm_compare(s->comm, MPI_COMM_WORLD, &relation);
    if (relation == MPI_UNEQUAL) return CKPT_FAIL(CKPT_EVERSION, "SCR's calls need all the ranks");
    CKPT_TRY(initialise(s));
    *is_initialised(s) = true;
    return check(SCR_Have_restart(&offered, NULL), "SCR_Have_restart");
}

static ckpt_status transfer_routed(const bench_session *s) {
    const bench_data *data = s->data;
    for (const bench_piece *piece = data->pieces; piece < data->pieces + data->count; piece++) {
        char path[SCR_MAX_FILENAME];
        CKPT_TRY(check(SCR_Route_file(bench_path_of(s, piece->name).text, path), "SCR_Route_file"));
        CKPT_TRY(bench_transfer_file(path, s->writing, piece->first, piece->size));
    }
    return CKPT_OK;
}

static ckpt_status write_scr(bench_session *s, uint64_t step) {
    (void)step;
    (void)SCR_Start_checkpoint();
    ckpt_status status = transfer_routed(s);
    int result = SCR_Complete_checkpoint(status == CKPT_OK);
    return status == CKPT_OK ? check(result, "SCR_Complete_checkpoint") : status;
}

static ckpt_status read_scr(bench_session *s) {
    (void)SCR_Start_restart(NULL);
    ckpt_status status = transfer_routed(s);
    int result = SCR_Complete_restart(status == CKPT_OK);
    return status == CKPT_OK ? check(result, "SCR_Complete_restart") : status;
}

static ckpt_status close_scr(bench_session *s) {
    return *is_initialised(s) ? check(SCR_Finalize(), "SCR_Finalize") : CKPT_OK;
}

const bench_contestant bench_scr = {.name = "ckpt",
                                    .suits = bench_has_scheme,
                                    .settings = {"SCR interface"},
                                    .state_size = sizeof(bool),
                                    .open = open_scr,
                                    .write_step = write_scr,
                                    .read_last_step = read_scr,
                                    .close = close_scr};

/* ---- By hand; all but the writing is bench_ckpt's ---- */

static ckpt_status open_by_hand(bench_session *s) {
    return bench_ckpt.open(s);
}

static ckpt_status read_by_hand(bench_session *s) {
    return bench_ckpt.read_last_step(s);
}

static ckpt_status close_by_hand(bench_session *s) {
    return bench_ckpt.close(s);
}

static bench_path staged(const ckpt_stage *stage, const bench_piece *piece) {
    bench_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", stage->directory, piece->name);
    return path;
}

static ckpt_status stage_and_put(const bench_data *data, ckpt_stage *stage, ckpt_writer *w) {
    ckpt_arena arena = {0};
    const char *unused = NULL;
    ckpt_status status = ckpt__stage_path(stage, bench_cache_base(),
                                          data->count ? data->pieces->name : "", &arena, &unused);
    ckpt__arena_free(&arena);
    for (size_t i = 0; i < data->count && status == CKPT_OK; i++) {
        const bench_piece *piece = &data->pieces[i];
        bench_path path = staged(stage, piece);
        status = bench_transfer_file(path.text, true, piece->first, piece->size);
        if (status == CKPT_OK) status = ckpt_put_path(w, piece->name, path.text, 0);
    }
    return status;
}

static ckpt_status write_by_hand(bench_session *s, uint64_t step) {
    ckpt_writer *w = NULL;
    CKPT_TRY(ckpt_begin(*(ckpt_container **)s->state, (int64_t)step, NULL, CKPT_CHECKPOINT, &w));
    ckpt_stage stage = {0};
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, stage_and_put(s->data, &stage, w));
    (void)ckpt__remember(&failure, ckpt_commit(w, failure.status == CKPT_OK));
    for (size_t i = 0; stage.directory && i < s->data->count; i++)
        (void)unlink(staged(&stage, &s->data->pieces[i]).text);
    ckpt__stage_remove(&stage);
    return ckpt__recall(&failure);
}

const bench_contestant bench_by_hand = {.name = "by-hand",
                                        .settings = {"ckpt_put_path"},
                                        .state_size = sizeof(ckpt_container *),
                                        .open = open_by_hand,
                                        .write_step = write_by_hand,
                                        .read_last_step = read_by_hand,
                                        .close = close_by_hand};
