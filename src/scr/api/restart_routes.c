/* Which file a name means in a restart. In order: a file or directory of the checkpoint; whatever
 * is readable at the real path; a file of another dataset, which under SCR would lie there; and a
 * file of this rank, or a broadcast one, that has the same base name. */
#include "src/base/directory.h"
#include "src/scr/api/datasets.h"
#include "src/scr/api/restart.h"
#include "src/tooling.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static ckpt_status find_file(ckpt_reader *r, const char *name, ckpt_entry *entry) {
    if (!name || ckpt__check_name(name) != CKPT_OK || ckpt__scr_is_reserved(name))
        return CKPT_ENOENT;
    CKPT_TRY(ckpt__find_entry(r, name, entry));
    entry->name = name;
    return entry->is_array ? CKPT_ENOENT : CKPT_OK;
}

/* ---- The checkpoint's own files ---- */

/* The broadcast file of that name, or base name; NULL if there is none. */
static const char *find_broadcast(const ckpt_scr_restart *restart, const char *text, bool by_base) {
    const char **names = CKPT_ITEMS(const char *, restart->broadcasts);
    for (size_t i = CKPT_COUNT(const char *, restart->broadcasts); i-- > 0;)
        if (strcmp(by_base ? ckpt__path_base(names[i]) : names[i], text) == 0) return names[i];
    return NULL;
}

static ckpt_status stage_on_demand(ckpt_scr_restart *restart, ckpt_scr_stored file) {
    return ckpt__scr_area_create_once(&restart->area, file.entry->name,
                                      ckpt__scr_stored_content(&file));
}

static ckpt_scr_path unpacked_path(const ckpt_scr_job *job, const ckpt_scr_restart *restart,
                                   const char *name) {
    if (restart->at_real_paths) return ckpt__scr_join(job->settings.prefix, name);
    return ckpt__scr_area_path(&restart->area, name);
}

static ckpt_status route_file(const ckpt_scr_job *job, ckpt_scr_restart *restart, const char *name,
                              ckpt_scr_path *path) {
    ckpt_entry entry;
    CKPT_TRY(find_file(restart->reader, name, &entry));
    if (find_broadcast(restart, name, false)) {
        const char *copy = NULL;
        CKPT_TRY(ckpt_route_read(restart->reader, name, &copy));
        *path = ckpt__scr_join("", copy);
        if (strlen(copy) < SCR_MAX_FILENAME) return CKPT_OK;
    }
    if (restart->on_node && !restart->at_real_paths)
        CKPT_TRY(stage_on_demand(restart, (ckpt_scr_stored){restart->reader, &entry}));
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
    if (!restart->on_node || restart->at_real_paths) return CKPT_EEXIST; /* all are there */
    return stage_on_demand(restart, (ckpt_scr_stored){restart->reader, entry});
}

static ckpt_status route_directory(const ckpt_scr_job *job, ckpt_scr_restart *restart,
                                   const char *name, ckpt_scr_path *path) {
    ckpt_scr_path members;
    (void)snprintf(members.text, sizeof members.text, "%s/", name);
    directory_search search = {.restart = restart};
    ckpt_status status = ckpt__each_entry(restart->reader, members.text, stage_member, &search);
    if (status != CKPT_OK && status != CKPT_EEXIST) return status;
    if (!search.found) return CKPT_ENOENT;
    *path = unpacked_path(job, restart, name);
    return CKPT_OK;
}

/* ---- By base name ---- */

typedef struct {
    const char *base, *name;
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
        base_name item = {ckpt__path_base(files[i].name), files[i].name,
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
                            const char **name) {
    if (!restart->by_base_is_known) CKPT_TRY(index_base_names(job, restart));
    size_t count = CKPT_COUNT(base_name, restart->by_base);
    if (count == 0) return CKPT_ENOENT;
    const base_name *found = bsearch(&(base_name){.base = base}, restart->by_base.data, count,
                                     sizeof *found, compare_bases);
    if (!found) return CKPT_ENOENT;
    *name = found->name;
    return CKPT_OK;
}

static ckpt_status route_by_base(const ckpt_scr_job *job, ckpt_scr_restart *restart,
                                 const char *base, ckpt_scr_path *path) {
    const char *name = NULL;
    ckpt_status status = find_own(job, restart, base, &name);
    if (status == CKPT_ENOENT)
        name = find_broadcast(restart, base, true);
    else
        CKPT_TRY(status);
    return route_file(job, restart, name, path);
}

/* ---- Other datasets ---- */

static ckpt_status stage_from_step(ckpt_scr_restart *restart, int64_t id, const char *name) {
    ckpt_reader *r = NULL;
    if (ckpt_select(restart->history, id, &r) != CKPT_OK) return CKPT_ENOENT;
    ckpt_entry entry;
    ckpt_failure failure = {.status = CKPT_ENOENT};
    if (find_file(r, name, &entry) == CKPT_OK) {
        failure.status = CKPT_OK;
        (void)ckpt__remember(&failure, stage_on_demand(restart, (ckpt_scr_stored){r, &entry}));
    }
    (void)ckpt_finish(r, true);
    if (failure.status != CKPT_ECORRUPT) return ckpt__recall(&failure);
    /* That is no fault of the checkpoint being read, unless the program says so. */
    ckpt__scr_say("dataset %" PRId64 " is damaged: %s", id, failure.message);
    return CKPT_EREJECTED;
}

/* Looks below the checkpoint first, as an incremental one would want, and then above it. */
static ckpt_status route_from_history(ckpt_scr_job *job, ckpt_scr_restart *restart,
                                      const char *name, ckpt_scr_path *path) {
    size_t count = 0, own = 0;
    const ckpt_step *steps = ckpt__scr_steps(job, &count);
    if (count > 1 && !restart->history)
        CKPT_TRY(ckpt_open_serial(ckpt__scr_join(job->settings.prefix, CKPT_SCR_CONTAINER).text,
                                  CKPT_READ, NULL, &restart->history));
    while (own < count && steps[own].number != ckpt_reader_step(restart->reader)->number)
        own++;
    ckpt_status status = CKPT_ENOENT;
    for (size_t back = 1; back < count && status == CKPT_ENOENT; back++)
        status = stage_from_step(restart, steps[(own + count - back) % count].number, name);
    CKPT_TRY(status);
    *path = ckpt__scr_area_path(&restart->area, name);
    return CKPT_OK;
}

/* ---- Routing ---- */

static ckpt_status route(ckpt_scr_job *job, ckpt_scr_restart *restart, const char *real,
                         ckpt_scr_path *path) {
    const char *name = ckpt__scr_name_in(job->settings.prefix, real), *base = ckpt__path_base(real);
    if (name && (!*name || ckpt__scr_is_reserved(name))) name = NULL;
    ckpt_status status = route_file(job, restart, name, path);
    if (status == CKPT_ENOENT && name) status = route_directory(job, restart, name, path);
    if (status == CKPT_ENOENT && access(real, R_OK) == 0) return CKPT_OK;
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
    restart->routed += status == CKPT_OK;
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
    ckpt_status status = world->rank == 0 ? find_file(restart->reader, name, &entry) : CKPT_OK;
    status = ckpt__scr_agree(world, status);
    int finder = 0;
    if (status == CKPT_ENOENT) {
        status = find_own(job, restart, ckpt__path_base(path), &name);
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
    CKPT_TRY(ckpt__agree_same(&job->group, CKPT_OK, path, strlen(path), "the name"));
    ckpt_scr_path name;
    CKPT_TRY(identify(job, restart, path, &name));
    if (find_broadcast(restart, name.text, false)) return CKPT_OK;
    CKPT_TRY(ckpt__remember(&restart->failure, ckpt_bcast_file(restart->reader, name.text)));
    const char *kept = ckpt__scr_keep(&restart->area.arena, name.text);
    ckpt__scr_append(&restart->broadcasts, &kept, sizeof kept);
    return CKPT_OK;
}
