/* Which file a name means in a restart. In order: a file or directory of the checkpoint; whatever
 * is readable at the real path; a file of another dataset, which under SCR would lie there; and a
 * file of this rank, or a broadcast one, that has the same base name.
 * Invariant: what another number of ranks wrote never stands in for a file that the checkpoint
 * lacks. */
#include "ckpt_tools.h"
#include "datasets.h"
#include "restart.h"
#include "scr/metadata/walk.h"
#include "util/caches.h"
#include "util/paths.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- The checkpoint's own files ---- */

/* The broadcast file of that name, or base name; NULL if there is none. */
static const char *find_broadcast(const ckpt_scr_restart *restart, const char *text, bool by_base) {
    const char **names = CKPT_ITEMS(const char *, restart->broadcasts);
    for (size_t i = CKPT_COUNT(const char *, restart->broadcasts); i-- > 0;)
        if (strcmp(by_base ? ckpt__path_base(names[i]) : names[i], text) == 0) return names[i];
    return NULL;
}

static ckpt_status stage_on_demand(ckpt_scr_restart *restart, ckpt_reader *r,
                                   const ckpt_entry *entry) {
    ckpt_scr_stored file = {r, entry, &restart->privacy};
    ckpt_status status =
        ckpt__scr_area_create_once(&restart->area, entry->name, ckpt__scr_content_to_read(&file));
    if (status != CKPT_EIO || !(ckpt_reader_step(r)->flags & CKPT_LOCAL)) return status;
    return ckpt__context(status, "another node's file needs SCR_Bcast_file or SCR_GLOBAL_RESTART=1 "
                                 "until its checkpoint is flushed");
}

static void note_routed(ckpt_scr_restart *restart, const ckpt_entry *file) {
    restart->routed = true;
    if (restart->writers_read && !file->shared)
        restart->writers_read[file->writer / CHAR_BIT] |= 1U << file->writer % CHAR_BIT;
}

/* A library opens the files that it wrote beside a routed one, such as NAME.info, unrouted. Those
 * are stored as shared. */
static ckpt_status stage_companion(void *context, const ckpt_entry *entry) {
    ckpt_scr_restart *restart = context;
    if (entry->is_array || !entry->shared) return CKPT_OK;
    return stage_on_demand(restart, restart->reader, entry);
}

static ckpt_scr_path unpacked_path(const ckpt_scr_job *job, const ckpt_scr_restart *restart,
                                   const char *name) {
    if (restart->at_real_paths) return ckpt__scr_join(job->settings.prefix, name);
    return ckpt__scr_area_path(&restart->area, name);
}

static ckpt_status route_file(const ckpt_scr_job *job, ckpt_scr_restart *restart, const char *name,
                              ckpt_scr_path *path) {
    ckpt_entry entry;
    CKPT_TRY(ckpt__scr_find_file(restart->reader, name, &entry));
    note_routed(restart, &entry);
    if (find_broadcast(restart, name, false)) {
        const char *copy = NULL;
        CKPT_TRY(ckpt_route_read(restart->reader, name, &copy));
        *path = ckpt__scr_join("", copy);
        if (strlen(copy) < SCR_MAX_FILENAME) return CKPT_OK;
    }
    if (restart->on_node && !restart->at_real_paths) {
        CKPT_TRY(stage_on_demand(restart, restart->reader, &entry));
        CKPT_TRY(ckpt_each_entry(restart->reader, name, stage_companion, restart));
    }
    *path = unpacked_path(job, restart, name);
    return CKPT_OK;
}

typedef struct {
    ckpt_scr_restart *restart;
    bool found;
} directory_search;

static ckpt_status stage_member(void *context, const ckpt_entry *entry) {
    directory_search *search = context;
    ckpt_scr_restart *restart = search->restart;
    if (entry->is_array) return CKPT_OK;
    search->found = true;
    note_routed(restart, entry);
    /* All the files are staged already, so the walk goes on only to note their writers. */
    if (!restart->on_node || restart->at_real_paths)
        return restart->writers_read ? CKPT_OK : CKPT_EEXIST;
    return stage_on_demand(restart, restart->reader, entry);
}

static ckpt_status route_directory(const ckpt_scr_job *job, ckpt_scr_restart *restart,
                                   const char *name, ckpt_scr_path *path) {
    directory_search search = {.restart = restart};
    ckpt_status status =
        ckpt_each_entry(restart->reader, ckpt__scr_members(name).text, stage_member, &search);
    if (status != CKPT_OK && status != CKPT_EEXIST) return status;
    if (!search.found) return CKPT_ENOENT;
    *path = unpacked_path(job, restart, name);
    return CKPT_OK;
}

/* ---- By base name ---- */

typedef struct {
    const char *base, *name;
    int writer;
    size_t rank; /* among equal base names, the lowest is meant */
} base_name;

static int compare_bases(const void *left, const void *right) {
    return strcmp(((const base_name *)left)->base, ((const base_name *)right)->base);
}

static int compare_ranked(const void *left, const void *right) {
    const base_name *a = left, *b = right;
    int order = compare_bases(a, b);
    return order != 0 ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

static void add_base_names(ckpt_buffer *list, const ckpt_entry *files, size_t count) {
    for (size_t i = 0; i < count; i++) {
        base_name item = {ckpt__path_base(files[i].name), files[i].name, files[i].writer,
                          CKPT_COUNT(base_name, *list)};
        ckpt__scr_append(list, &item, sizeof item);
    }
}

/* The files that a rank of this number wrote, and then those of its share. */
static ckpt_status index_base_names(const ckpt_scr_job *job, ckpt_scr_restart *restart) {
    const ckpt_entry *files = NULL;
    size_t count = 0, kept = 0;
    if (job->world.rank < ckpt_reader_step(restart->reader)->writers)
        CKPT_TRY(ckpt_writer_files(restart->reader, job->world.rank, &files, &count));
    add_base_names(&restart->by_base, files, count);
    CKPT_TRY(ckpt__scr_list_share(restart));
    add_base_names(&restart->by_base, restart->share, restart->share_count);
    ckpt__buffer_sort(&restart->by_base, sizeof(base_name), compare_ranked);
    base_name *items = CKPT_ITEMS(base_name, restart->by_base);
    for (size_t i = 0; i < CKPT_COUNT(base_name, restart->by_base); i++)
        if (kept == 0 || compare_bases(&items[kept - 1], &items[i]) != 0) items[kept++] = items[i];
    restart->by_base.size = kept * sizeof *items;
    restart->by_base_is_known = true;
    return CKPT_OK;
}

static ckpt_status find_own(const ckpt_scr_job *job, ckpt_scr_restart *restart, const char *base,
                            bool in_share, const char **name) {
    if (!restart->by_base_is_known) CKPT_TRY(index_base_names(job, restart));
    size_t count = CKPT_COUNT(base_name, restart->by_base);
    if (count == 0) return CKPT_ENOENT;
    const base_name *found = bsearch(&(base_name){.base = base}, restart->by_base.data, count,
                                     sizeof *found, compare_bases);
    if (!found || (!in_share && found->writer != job->world.rank)) return CKPT_ENOENT;
    *name = found->name;
    return CKPT_OK;
}

static ckpt_status route_by_base(const ckpt_scr_job *job, ckpt_scr_restart *restart,
                                 const char *base, ckpt_scr_path *path) {
    const char *name = NULL;
    /* A program that knows nothing of shares would take another rank's file for its own. */
    ckpt_status status = find_own(job, restart, base, job->maps_ranks, &name);
    if (status == CKPT_ENOENT)
        name = find_broadcast(restart, base, true);
    else
        CKPT_TRY(status);
    return route_file(job, restart, name, path);
}

/* ---- Other datasets ---- */

static ckpt_status stage_from_step(const ckpt_scr_job *job, ckpt_scr_restart *restart,
                                   const ckpt_step *step, const char *name) {
    if (step->writers != ckpt_reader_step(restart->reader)->writers) return CKPT_ENOENT;
    ckpt_reader *r = NULL;
    ckpt_entry entry;
    CKPT_TRY(ckpt__scr_history_find(job, &restart->history, step->number, name, &r, &entry));
    if (!entry.name) return CKPT_ENOENT;
    ckpt_status status = stage_on_demand(restart, r, &entry);
    if (status != CKPT_ECORRUPT) return status;
    /* A failure in another dataset is no fault of the checkpoint being read, unless the program
     * says so. */
    ckpt__scr_say("dataset %" PRId64 " is damaged: %s", step->number, ckpt_last_error());
    return CKPT_EREJECTED;
}

/* Looks for a file in the datasets below the checkpoint first, as an incremental one would want,
 * and then above it. */
static ckpt_status route_from_history(ckpt_scr_job *job, ckpt_scr_restart *restart,
                                      const char *name, ckpt_scr_path *path) {
    size_t count = 0, own = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    while (own < count && steps[own].number != ckpt_reader_step(restart->reader)->number)
        own++;
    ckpt_status status = CKPT_ENOENT;
    for (size_t back = 1; back < count && status == CKPT_ENOENT; back++)
        status = stage_from_step(job, restart, &steps[(own + count - back) % count], name);
    CKPT_TRY(status);
    *path = ckpt__scr_area_path(&restart->area, name);
    return CKPT_OK;
}

/* ---- Routing ---- */

/* Whether the file at a real path may be left from a run on more ranks: its name differs from one
 * of the checkpoint's only in its numbers. That run's dataset may be gone, so no list can tell. */
static bool may_be_stale(const ckpt_scr_restart *restart, const char *name) {
    const ckpt_entry *files = NULL;
    size_t count = 0;
    if (!name || !restart->counts_differ) return false;
    int last = ckpt_reader_step(restart->reader)->writers - 1;
    if (ckpt_writer_files(restart->reader, last, &files, &count) != CKPT_OK) return true;
    ckpt_scr_path asked, stored;
    ckpt__path_shape(name, asked.text);
    for (size_t i = 0; i < count; i++) {
        ckpt__path_shape(files[i].name, stored.text);
        if (strcmp(asked.text, stored.text) == 0) return true;
    }
    return false;
}

static ckpt_status route(ckpt_scr_job *job, ckpt_scr_restart *restart, const char *real,
                         ckpt_scr_path *path) {
    const char *name = ckpt__scr_name_in(job->settings.prefix, real), *base = ckpt__path_base(real);
    if (name && (!*name || ckpt__scr_is_reserved(name))) name = NULL;
    ckpt_status status = route_file(job, restart, name, path);
    if (status == CKPT_ENOENT && name) status = route_directory(job, restart, name, path);
    if (status == CKPT_ENOENT && ckpt__stat_afresh(real, &(struct stat){0}) == 0 &&
        access(real, R_OK) == 0 && !may_be_stale(restart, name))
        return CKPT_OK;
    /* A bare name is how programs ask for their own file, and that needs no search of history. */
    if (status == CKPT_ENOENT && name == base) status = route_by_base(job, restart, base, path);
    if (status == CKPT_ENOENT && name) status = route_from_history(job, restart, name, path);
    if (status == CKPT_ENOENT && name != base) status = route_by_base(job, restart, base, path);
    return status;
}

ckpt_status ckpt__scr_route_restart(ckpt_scr_job *job, ckpt_scr_restart *restart,
                                    ckpt_scr_path *path) {
    ckpt_scr_path asked = *path;
    ckpt_status status = route(job, restart, asked.text, path);
    if (status != CKPT_ENOENT && status != CKPT_EREJECTED)
        return ckpt__remember(&restart->failure, status);
    restart->missed = asked;
    return CKPT_ENOENT;
}

/* ---- Broadcasting ---- */

/* The file of the checkpoint that `path` means: by its name, or else by its base name on the
 * lowest rank that has one. */
static ckpt_status identify(ckpt_scr_job *job, ckpt_scr_restart *restart, const char *path,
                            ckpt_scr_path *out) {
    const ckpt_scr_world *world = &job->world;
    const char *name = ckpt__scr_name_in(job->settings.prefix, path);
    ckpt_entry entry;
    ckpt_status status =
        world->rank == 0 ? ckpt__scr_find_file(restart->reader, name, &entry) : CKPT_OK;
    status = ckpt__scr_agree(world, status);
    int finder = 0;
    if (status == CKPT_ENOENT) {
        status = find_own(job, restart, ckpt__path_base(path), true, &name);
        finder = status == CKPT_OK ? world->rank : INT_MAX;
        MPI_Allreduce(MPI_IN_PLACE, &finder, 1, MPI_INT, MPI_MIN, world->comm);
        status = ckpt__scr_agree(world, status == CKPT_ENOENT ? CKPT_OK : status);
    }
    CKPT_TRY(status);
    if (finder == INT_MAX)
        return CKPT_FAIL(CKPT_ENOENT, "checkpoint \"%s\" has no file %s",
                         ckpt_reader_step(restart->reader)->label, path);
    *out = ckpt__scr_join("", world->rank == finder && name ? name : "");
    MPI_Bcast(out->text, CKPT_MAX_NAME + 1, MPI_CHAR, finder, world->comm);
    return CKPT_OK;
}

ckpt_status ckpt__scr_broadcast(ckpt_scr_job *job, ckpt_scr_restart *restart, const char *path) {
    CKPT_TRY(
        ckpt_agree_same(ckpt__scr_ranks(&job->world), CKPT_OK, path, strlen(path), "the name"));
    ckpt_scr_path name;
    CKPT_TRY(identify(job, restart, path, &name));
    if (find_broadcast(restart, name.text, false)) return CKPT_OK;
    CKPT_TRY(ckpt__remember(&restart->failure, ckpt_bcast_file(restart->reader, name.text)));
    const char *kept = ckpt__scr_keep(&restart->area.arena, name.text);
    ckpt__scr_append(&restart->broadcasts, &kept, sizeof kept);
    return CKPT_OK;
}
