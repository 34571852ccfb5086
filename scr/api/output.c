#include "output.h"

#include "cache.h"
#include "ckpt_tools.h"
#include "datasets.h"
#include "levels.h"
#include "owners.h"
#include "scr/metadata/descriptor.h"
#include "scr/metadata/pack.h"
#include "scripts.h"
#include "takeover.h"
#include "util/fd.h"
#include "util/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    SMALL_FILE_BYTES = 256 << 10,
    SHORT_LISTING = 64,
    MANY_SIBLINGS = 16,
    RECENT_CHECKPOINTS = 2
};

/* ---- Starting ---- */

static void name_output(ckpt_scr_output *output, const char *name) {
    if (*name)
        (void)snprintf(output->name, sizeof output->name, "%s", name);
    else
        (void)snprintf(output->name, sizeof output->name, "scr.dataset.%" PRId64, output->id);
}

/* Collective. Frees the output's id of any dataset with another name, whose files must stay, unless
 * they never left the nodes. */
static ckpt_status vacate_id(ckpt_scr_job *job, const ckpt_scr_output *output) {
    const ckpt_step *holder = ckpt__scr_step(job, output->id);
    return holder && !(holder->flags & CKPT_LOCAL) && strcmp(holder->label, output->name) != 0
               ? ckpt__scr_preserve(job, output->id)
               : CKPT_OK;
}

/* After a restart from an older checkpoint, ids are used again. SCR then forgets the dataset that
 * had the id, but not its files. If those cannot be kept, the new dataset takes a fresh id. */
static void choose_id(ckpt_scr_job *job, ckpt_scr_output *output, const char *name) {
    output->id = job->next_id;
    name_output(output, name);
    if (vacate_id(job, output) != CKPT_OK) {
        CKPT_SCR_SAY_ONCE(&job->world, "dataset %" PRId64 " keeps its id: %s", output->id,
                          ckpt_last_error());
        output->id = ckpt__scr_fresh_id(job);
        name_output(output, name);
    }
    job->next_id = output->id + 1;
}

/* Lists the last few checkpoints that have no output flag, and the one that has the output's
 * name. */
static void list_recent(ckpt_scr_job *job, ckpt_scr_output *output) {
    size_t count = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    const char *label = ckpt__scr_label(job, output->name);
    while (count-- > 0 && (label || CKPT_COUNT(int64_t, output->recent) < RECENT_CHECKPOINTS)) {
        const ckpt_step *step = &steps[count];
        bool recent =
            step->number < output->id && CKPT_COUNT(int64_t, output->recent) < RECENT_CHECKPOINTS;
        if ((step->flags & (CKPT_CHECKPOINT | CKPT_OUTPUT | CKPT_FAILED)) == CKPT_CHECKPOINT &&
            (recent || step->label == label))
            ckpt__scr_append(&output->recent, &step->number, sizeof step->number);
    }
}

ckpt_status ckpt__scr_start_output(ckpt_scr_job *job, ckpt_scr_output *output, const char *name,
                                   int flags) {
    ckpt_ranks ranks = ckpt__scr_ranks(&job->world);
    if (ckpt_agree_same(ranks, CKPT_OK, name, strlen(name), "the name") != CKPT_OK ||
        ckpt_agree_same(ranks, CKPT_OK, &flags, sizeof flags, "the flags") != CKPT_OK)
        ckpt__scr_abort("SCR_Start_output: %s", ckpt_last_error());
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_REALTIME, &now);
    *output = (ckpt_scr_output){.created_us = (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000,
                                .flags = (flags & SCR_FLAG_CHECKPOINT ? CKPT_CHECKPOINT : 0) |
                                         (flags & SCR_FLAG_OUTPUT ? CKPT_OUTPUT : 0)};
    job->schedule.started = ckpt__clock();
    choose_id(job, output, name);
    list_recent(job, output);
    output->level = ckpt__scr_level_of(&job->settings, output->flags, job->checkpoints + 1);
    output->is_cached = output->level->on_node && output->flags == CKPT_CHECKPOINT;
    output->is_flushed = !output->is_cached || ckpt__scr_is_flushed(job, job->checkpoints + 1);
    const ckpt_scr_world *node = output->level->on_node ? &job->node : NULL;
    /* Opening the area is collective, so no rank writes before all have made room. */
    if (node) ckpt_await_room(job->container);
    return ckpt__remember(&output->failure,
                          ckpt__scr_area_open(&output->area, &job->settings, &job->world, node));
}

/* ---- Packing ---- */

/* Whether anyone may look for the files at their real paths. */
static bool goes_to_real_paths(const ckpt_scr_job *job, const ckpt_scr_output *output) {
    return output->flags != CKPT_CHECKPOINT || job->settings.wants_real_paths ||
           !job->asked_for_restart;
}

static const char *if_set(const char *setting) {
    return *setting ? setting : NULL;
}

static void describe(const ckpt_scr_job *job, const ckpt_scr_output *output, ckpt_writer *w) {
    ckpt_scr_descriptor descriptor = {
        .id = output->id,
        .checkpoint = output->flags & CKPT_CHECKPOINT ? job->checkpoints + 1 : 0,
        .created_us = output->created_us,
        .home = job->home,
        .user = if_set(job->settings.user),
        .job_id = if_set(job->settings.job_id),
        .job_name = if_set(job->settings.job_name),
        .cluster = if_set(job->settings.cluster)};
    (void)ckpt__scr_put_descriptor(w, &descriptor);
    if (output->is_flushed && goes_to_real_paths(job, output))
        (void)ckpt_put_attr(w, NULL, CKPT_SCR_ATTR_PLACED, CKPT_U8, &(uint8_t){1}, 1);
}

static ckpt_status read_staged(void *context, uint64_t offset, size_t size, void *data) {
    const ckpt_scr_route *route = context;
    int fd = open(route->staged, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return ckpt__fail_errno(errno, "cannot read %s", route->staged);
    size_t got = 0;
    ckpt_status status = ckpt__read_fd(fd, offset, data, size, &got);
    (void)close(fd);
    if (status == CKPT_OK && got < size) status = CKPT_FAIL(CKPT_EARG, "it is still being written");
    return ckpt__context(status, "%s", route->staged);
}

/* A small file costs little but its system calls, and collecting has already made the stat(). */
static ckpt_status put(const ckpt_scr_job *job, ckpt_writer *w, ckpt_scr_route *route) {
    unsigned flags = route->flags & CKPT_SCR_SHARED ? CKPT_SHARED : 0;
    if (route->in_place)
        return ckpt_put_path(w, route->name, ckpt__scr_join(job->settings.prefix, route->name).text,
                             flags);
    if (route->size > SMALL_FILE_BYTES)
        return ckpt_put_path(w, route->name, route->staged,
                             flags | CKPT_UNCHANGING | (route->to_place ? 0 : CKPT_MOVABLE));
    return ckpt_put_file_source(w, route->name, (ckpt_source){read_staged, route}, route->size,
                                flags);
}

static ckpt_status begin_step(ckpt_scr_job *job, const ckpt_scr_output *output, ckpt_writer **w) {
    unsigned flags =
        output->flags | CKPT_REPLACE | CKPT_ANY_ROLE | (output->is_cached ? 0 : CKPT_NOT_LOCAL);
    /* The library would skip a checkpoint that is due while another is being drained. */
    if (output->is_cached && output->is_flushed) ckpt__scr_tend(job, true);
    ckpt_status status = ckpt_begin(job->container, output->id, output->name, flags, w);
    if (status != CKPT_OK && job->draining > 0) {
        /* That may have been the drain's failure, which must not cost this dataset too. */
        CKPT_SCR_SAY_ONCE(&job->world, "%s", ckpt_last_error());
        status = ckpt_begin(job->container, output->id, output->name, flags, w);
    }
    if (status != CKPT_OK || !output->is_cached) return status;
    char options[sizeof output->level->scheme + sizeof " drain=0"];
    (void)snprintf(options, sizeof options, "%s drain=%d", output->level->scheme,
                   output->is_flushed);
    (void)ckpt_step_options(*w, options);
    return CKPT_OK;
}

/* Packs the output as a step. The commit reports any failure of the puts before it. */
static ckpt_status pack(ckpt_scr_job *job, ckpt_scr_output *output) {
    size_t count = 0;
    /* A cached checkpoint replaces those of its name once it is drained. */
    const char *label = output->is_cached ? NULL : ckpt__scr_label(job, output->name);
    const ckpt_step *steps = label ? ckpt__scr_steps(job, &count) : NULL;
    ckpt_buffer same_name = {0};
    for (size_t i = 0; i < count; i++)
        if (steps[i].number != output->id && steps[i].label == label)
            ckpt__scr_append(&same_name, &steps[i].number, sizeof(int64_t));

    ckpt_writer *w = NULL;
    ckpt_status status = begin_step(job, output, &w);
    if (status == CKPT_OK) {
        ckpt_failure failure = {0};
        (void)ckpt__remember(
            &failure, ckpt__pack_restrict(&output->privacy, ckpt__scr_ranks(&job->world), w));
        for (size_t i = 0; i < CKPT_COUNT(int64_t, same_name); i++)
            (void)ckpt_drop_at_commit(w, CKPT_ITEMS(int64_t, same_name)[i]);
        if (job->world.rank == 0) describe(job, output, w);
        for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_route, output->routes); i++)
            (void)put(job, w, &CKPT_ITEMS(ckpt_scr_route, output->routes)[i]);
        (void)ckpt__remember(&failure, ckpt_commit(w, failure.status == CKPT_OK));
        status = ckpt__recall(&failure);
    }
    ckpt__scr_append(&same_name, &output->id, sizeof output->id);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, same_name) && status == CKPT_OK; i++)
        ckpt__scr_steps_update(job, CKPT_ITEMS(int64_t, same_name)[i]);
    ckpt__buffer_free(&same_name);
    ckpt__scr_steps_follow(job);
    return status;
}

/* ---- Real paths ---- */

/* The names in a real directory, read when that is less work than a stat() of each file. */
typedef struct {
    bool whole;
    size_t count;
    uint64_t hashes[SHORT_LISTING];
} listing;

static uint64_t hash_of(const char *leaf) {
    return ckpt__checksum(leaf, strlen(leaf));
}

static void list_real_parent(const char *prefix, const char *name, listing *out) {
    ckpt_scr_path real = ckpt__scr_join(prefix, name);
    real.text[ckpt__scr_parent_length(real.text) + 1] = '\0';
    DIR *directory = opendir(real.text);
    *out = (listing){.whole = !directory && errno == ENOENT};
    if (!directory) return;
    const struct dirent *entry = NULL;
    errno = 0;
    while (out->count < SHORT_LISTING && (entry = readdir(directory)))
        out->hashes[out->count++] = hash_of(entry->d_name);
    out->whole = !entry && errno == 0;
    (void)closedir(directory);
}

static bool has_real_file(const char *prefix, const char *name, const listing *parent) {
    uint64_t hash = hash_of(ckpt__path_base(name));
    bool possible = !parent->whole;
    for (size_t i = 0; i < parent->count; i++)
        possible |= parent->hashes[i] == hash;
    return possible && access(ckpt__scr_join(prefix, name).text, F_OK) == 0;
}

/* Chooses the files that go to their real paths, and gives whether there are any. A file also goes
 * there if an older version, which is not SCR's, would otherwise be taken for it. None goes before
 * its checkpoint is flushed. */
static bool choose_files_to_place(const ckpt_scr_job *job, ckpt_scr_output *output) {
    const char *prefix = job->settings.prefix;
    ckpt_scr_route *routes = CKPT_ITEMS(ckpt_scr_route, output->routes);
    bool all = goes_to_real_paths(job, output), any = false;
    listing parent = {0};
    size_t siblings = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_route, output->routes); i++) {
        const char *name = routes[i].name;
        siblings = i > 0 && ckpt__scr_same_parent(routes[i - 1].name, name) ? siblings + 1 : 0;
        if (siblings == 0) parent = (listing){0};
        if (siblings == MANY_SIBLINGS && !all) list_real_parent(prefix, name, &parent);
        bool wanted = !routes[i].in_place &&
                      (all || routes[i].unrouted ||
                       (has_real_file(prefix, name, &parent) && !ckpt__scr_is_scr_file(job, name)));
        routes[i].to_place = wanted && output->is_flushed;
        any |= wanted;
    }
    return any;
}

/* Collective. A file that must be at its real path may replace one of SCR's, and nothing in SCR's
 * metadata would show that to a later import. */
static ckpt_status give_up_overwritten(ckpt_scr_job *job, const ckpt_scr_output *output) {
    if (job->scr_files.size == 0) return CKPT_OK;
    bool overwrites = false;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_route, output->routes); i++) {
        const ckpt_scr_route *route = &CKPT_ITEMS(ckpt_scr_route, output->routes)[i];
        overwrites |=
            (route->to_place || route->in_place) && ckpt__scr_is_scr_file(job, route->name);
    }
    return ckpt__scr_any(&job->world, overwrites) ? ckpt__scr_never_import(job, NULL) : CKPT_OK;
}

typedef struct {
    const char *prefix, *files;
    ckpt_scr_conflict conflict;
    ckpt_failure failure; /* one file's does not hold up the rest */
} placing;

static void place(placing *p, const char *staged, const char *name) {
    (void)ckpt__remember(
        &p->failure, ckpt__scr_place(staged, ckpt__scr_join(p->prefix, name).text, p->conflict));
}

/* Links and empty directories are no part of the dataset, but SCR does not lose them. */
static ckpt_status place_unrouted(void *context, const char *name, const struct stat *info) {
    placing *p = context;
    if (ckpt__scr_is_reserved(name)) return CKPT_OK;
    if (S_ISDIR(info->st_mode))
        (void)ckpt__remember(&p->failure,
                             ckpt__make_directories(ckpt__scr_join(p->prefix, name).text));
    else
        place(p, ckpt__scr_join(p->files, name).text, name);
    return CKPT_OK;
}

/* Empties and closes the area. As in SCR, the files of a failed dataset stay, unless they were on
 * the nodes; but they replace nothing. */
static ckpt_status unstage(ckpt_scr_job *job, ckpt_scr_output *output, bool committed) {
    placing p = {.prefix = job->settings.prefix,
                 .files = output->area.files,
                 .conflict = committed ? CKPT_SCR_REPLACE : CKPT_SCR_YIELD};
    bool keeps_files = committed || !output->level->on_node;
    for (size_t i = 0; keeps_files && i < CKPT_COUNT(ckpt_scr_route, output->routes); i++) {
        const ckpt_scr_route *route = &CKPT_ITEMS(ckpt_scr_route, output->routes)[i];
        if (route->to_place) place(&p, route->staged, route->name);
    }
    MPI_Barrier(job->world.comm);
    ckpt__scr_remove_unused_directories(job, output);
    (void)ckpt__remember(
        &p.failure, ckpt__scr_area_close(&output->area, keeps_files ? place_unrouted : NULL, &p));
    return ckpt__scr_agree(&job->world, ckpt__recall(&p.failure));
}

/* ---- Completing ---- */

static void note_checkpoint(ckpt_scr_job *job, const ckpt_scr_output *output, bool is_unplaced) {
    int64_t id = job->latest = output->id;
    job->latest_is_unplaced = is_unplaced;
    job->checkpoints++;
    job->machine_failure.status = CKPT_OK;
    job->highest_offer = INT64_MAX;
    if (job->world.rank == 0) ckpt__scr_halt_record(&job->settings, CKPT_SCR_CHECKPOINTED);
    if (output->is_cached)
        ckpt__scr_note_cached(job, id, output->is_flushed);
    else if (ckpt__scr_trim(job, id) != CKPT_OK)
        CKPT_SCR_SAY_ONCE(&job->world, "SCR_PREFIX_SIZE: %s", ckpt_last_error());
}

ckpt_status ckpt__scr_complete_output(ckpt_scr_job *job, ckpt_scr_output *output, bool valid) {
    const ckpt_scr_world *world = &job->world;
    ckpt_failure *failure = &output->failure;
    if (!valid)
        (void)ckpt__remember(failure,
                             CKPT_FAIL(CKPT_EREJECTED, "rank %d passed valid = 0", world->rank));
    ckpt__scr_history_close(&output->history);
    /* Every rank must have closed its files before any rank looks at them. */
    MPI_Barrier(world->comm);
    (void)ckpt__remember(failure, ckpt__scr_collect_files(job, output));
    bool wants_places = ckpt__scr_any(world, choose_files_to_place(job, output));
    bool places = wants_places && output->is_flushed;
    ckpt_status status = ckpt__scr_agree(world, ckpt__recall(failure));
    if (status == CKPT_OK) status = give_up_overwritten(job, output);
    if (status == CKPT_OK && places) status = ckpt__scr_begin_placing(job);
    if (status == CKPT_OK) status = pack(job, output);
    bool committed = status == CKPT_OK;

    ckpt_failure outcome = {0};
    (void)ckpt__remember(&outcome, ckpt__context(status, "\"%s\" is not stored", output->name));
    (void)ckpt__remember(&outcome, ckpt__context(unstage(job, output, committed),
                                                 "\"%s\" is stored, and `ckpt-inspect extract` "
                                                 "gives its files, but not all are at their real "
                                                 "paths",
                                                 output->name));
    if (places) ckpt__scr_end_placing(job, !committed || outcome.status == CKPT_OK);
    if (committed && world->rank == 0)
        ckpt__scr_tell_latest(&job->settings, ckpt__scr_step(job, output->id));
    if (committed)
        CKPT_SCR_DEBUG(job, "stored \"%s\" as dataset %" PRId64, output->name, output->id);
    if (output->flags & CKPT_CHECKPOINT) {
        if (committed) note_checkpoint(job, output, wants_places && !places);
        ckpt__checkpoint_ended(&job->schedule, ckpt__clock());
    }
    ckpt__buffer_free(&output->routes);
    ckpt__buffer_free(&output->directories);
    ckpt__buffer_free(&output->recent);
    *output = (ckpt_scr_output){0};
    return ckpt__recall(&outcome);
}
