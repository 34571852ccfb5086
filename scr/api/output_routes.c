/* The files of an output: where the program writes each one, and which rank then packs it. */
#include "output.h"
#include "owners.h"
#include "real_paths.h"
#include "scr/metadata/walk.h"
#include "util/caches.h"
#include "util/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* ---- Routing ---- */

static ckpt_scr_stamp stamp_of(const struct stat *info) {
    return (ckpt_scr_stamp){info->st_ctim, info->st_size};
}

static bool same_stamp(ckpt_scr_stamp a, ckpt_scr_stamp b) {
    return a.size == b.size && a.changed.tv_sec == b.changed.tv_sec &&
           a.changed.tv_nsec == b.changed.tv_nsec;
}

/* SCR makes the real directories, and programs write unrouted files in them. */
static ckpt_status make_real_parents(ckpt_scr_output *output, const char *real) {
    ckpt_scr_path parent = ckpt__scr_join("", real);
    size_t length = ckpt__scr_parent_length(real);
    parent.text[length] = '\0';
    if (length == 0 || ckpt__stat_afresh(parent.text, &(struct stat){0}) == 0) return CKPT_OK;
    CKPT_TRY(make_real_parents(output, parent.text));
    if (ckpt__mkdir_afresh(parent.text) != 0)
        return errno == EEXIST ? CKPT_OK : ckpt__fail_errno(errno, "cannot make %s", parent.text);
    const char *made = ckpt__scr_keep(&output->area.arena, parent.text);
    ckpt__scr_append(&output->directories, &made, sizeof made);
    return CKPT_OK;
}

static ckpt_status mirror_real_path(ckpt_scr_job *job, ckpt_scr_output *output,
                                    ckpt_scr_route *route, const char *real,
                                    const struct stat *info) {
    route->real = stamp_of(info);
    if (info->st_mode == 0) CKPT_TRY(make_real_parents(output, real));
    return ckpt__scr_seed(job, output, route, info);
}

static ckpt_status add_route(ckpt_scr_job *job, ckpt_scr_output *output, const char *name,
                             ckpt_scr_path *path) {
    bool mirrors = !output->level->on_node;
    struct stat info = {0};
    if (mirrors && ckpt__scr_area_stat(&output->area, path->text, &info) != 0)
        info = (struct stat){0};
    /* A pipe or a device is written directly: a link to /dev/null is how users discard an
     * output. */
    if (info.st_mode != 0 && !S_ISREG(info.st_mode) && !S_ISDIR(info.st_mode)) return CKPT_OK;
    ckpt_scr_route route = {.name = ckpt__scr_keep(&output->area.arena, name)};
    CKPT_TRY(ckpt__scr_area_prepare(&output->area, name, &route.staged));
    ckpt_status status =
        mirrors ? mirror_real_path(job, output, &route, path->text, &info) : CKPT_OK;
    size_t count = CKPT_COUNT(ckpt_scr_route, output->routes);
    if (count == 0 ||
        !ckpt__scr_same_parent(CKPT_ITEMS(ckpt_scr_route, output->routes)[count - 1].name, name))
        ckpt__privacy_note_parents(&output->privacy, path->text, strlen(job->settings.prefix) + 1);
    ckpt__scr_append(&output->routes, &route, sizeof route);
    (void)stpcpy(path->text, route.staged);
    return status;
}

ckpt_status ckpt__scr_route_output(ckpt_scr_job *job, ckpt_scr_output *output,
                                   ckpt_scr_path *path) {
    const char *prefix = job->settings.prefix, *name = ckpt__scr_name_in(prefix, path->text);
    if (!name)
        ckpt__scr_abort("SCR_Route_file: %s is not under the prefix %s; set SCR_PREFIX to a "
                        "directory above it, spelt with the same symbolic links",
                        path->text, prefix);
    if (ckpt__scr_is_reserved(name))
        ckpt__scr_abort("SCR_Route_file: %s is where the datasets are kept; choose another name",
                        path->text);
    /* With no area the dataset is lost, but the program can still write its files. */
    if (!output->area.files) {
        CKPT_TRY(ckpt__make_parents(path->text));
        return ckpt__recall(&output->failure);
    }
    if (!*name) return CKPT_OK;
    return ckpt__remember(&output->failure, add_route(job, output, name, path));
}

void ckpt__scr_remove_unused_directories(const ckpt_scr_job *job, ckpt_scr_output *output) {
    const char **made = CKPT_ITEMS(const char *, output->directories);
    bool progress = false;
    /* One rank's directory may be emptied by another's removal. */
    do {
        progress = false;
        for (size_t i = CKPT_COUNT(const char *, output->directories); i-- > 0;)
            progress |= rmdir(made[i]) == 0;
    } while (ckpt__scr_any(&job->world, progress));
}

/* ---- Collecting ---- */

/* Keeps the routes that this rank owns, in their order. */
static void keep_owned(const ckpt_scr_job *job, ckpt_scr_output *output) {
    ckpt_scr_route *routes = CKPT_ITEMS(ckpt_scr_route, output->routes);
    size_t count = CKPT_COUNT(ckpt_scr_route, output->routes), kept = 0;
    const unsigned lost = ~0U;
    ckpt_buffer bids = {0};
    for (size_t i = 0; i < count; i++) {
        ckpt_scr_bid bid = {.name = ckpt__hash(routes[i].name, strlen(routes[i].name)),
                            .index = i,
                            .rank = job->world.rank,
                            .place = output->area.place,
                            .flags = routes[i].flags};
        ckpt__scr_append(&bids, &bid, sizeof bid);
        routes[i].flags = lost;
    }
    ckpt__scr_elect_owners(&job->world, &bids);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_bid, bids); i++) {
        const ckpt_scr_bid *won = &CKPT_ITEMS(ckpt_scr_bid, bids)[i];
        routes[won->index].flags = won->flags;
        if (won->flags & CKPT_SCR_SPLIT)
            ckpt__scr_abort("ranks on several nodes routed %s, which SCR_CACHE_BYPASS=0 stages on "
                            "each node apart; leave that setting out",
                            routes[won->index].name);
    }
    for (size_t i = 0; i < count; i++)
        if (routes[i].flags != lost) routes[kept++] = routes[i];
    output->routes.size = kept * sizeof *routes;
    ckpt__buffer_free(&bids);
}

static ckpt_status add_found(void *context, const char *name, const struct stat *info) {
    ckpt_scr_output *output = context;
    if (!S_ISLNK(info->st_mode)) ckpt__privacy_note(&output->privacy, info);
    if (!S_ISREG(info->st_mode) || ckpt__scr_is_reserved(name)) return CKPT_OK;
    ckpt_scr_area *area = &output->area;
    ckpt_scr_route route = {
        .name = ckpt__scr_keep(&area->arena, name),
        .staged = ckpt__scr_keep(&area->arena, ckpt__scr_join(area->files, name).text),
        .size = (uint64_t)info->st_size,
        .flags = CKPT_SCR_IMPLIED};
    struct stat fresh;
    if (area->has_stale_caches && ckpt__stat_afresh(route.staged, &fresh) == 0)
        route.size = (uint64_t)fresh.st_size;
    ckpt__scr_area_adopt(area, route.staged);
    ckpt__scr_append(&output->routes, &route, sizeof route);
    return CKPT_OK;
}

/* Under SCR a program may ignore the routed path, since it is the real one. */
static bool was_written_in_place(const ckpt_scr_job *job, const ckpt_scr_route *route,
                                 bool staged) {
    if (staged && !route->seeded) return false;
    struct stat info;
    return ckpt__stat_afresh(ckpt__scr_join(job->settings.prefix, route->name).text, &info) == 0 &&
           S_ISREG(info.st_mode) && !same_stamp(route->real, stamp_of(&info));
}

/* Adds the route's files to the output. A link is left to go with the unrouted files. */
static ckpt_status collect(const ckpt_scr_job *job, ckpt_scr_output *output, ckpt_scr_route route,
                           bool *directory) {
    struct stat info;
    int cause = lstat(route.staged, &info) == 0 ? 0 : errno;
    /* Ranks on other nodes may have written the same file. */
    if (cause == 0 && S_ISREG(info.st_mode) && route.flags & CKPT_SCR_SHARED &&
        ckpt__stat_afresh(route.staged, &info) != 0)
        cause = errno;
    route.in_place = !output->level->on_node && was_written_in_place(job, &route, cause == 0);
    if (cause == 0 && !S_ISLNK(info.st_mode)) ckpt__privacy_note(&output->privacy, &info);
    struct stat real;
    if (route.in_place && stat(ckpt__scr_join(job->settings.prefix, route.name).text, &real) == 0)
        ckpt__privacy_note(&output->privacy, &real);
    if (cause == 0 && S_ISDIR(info.st_mode)) {
        *directory = true;
        return ckpt__scr_walk(output->area.files, route.name, add_found, output);
    }
    if (cause == 0 && !S_ISREG(info.st_mode)) return CKPT_OK;
    ckpt__scr_area_adopt(&output->area, route.staged);
    if (cause == ENOENT && !route.in_place)
        return CKPT_FAIL(CKPT_EREJECTED, "rank %d routed %s, and never created it", job->world.rank,
                         route.name);
    if (cause != 0 && !route.in_place) return ckpt__fail_errno(cause, "%s", route.staged);
    route.size = cause == 0 ? (uint64_t)info.st_size : 0;
    ckpt__scr_append(&output->routes, &route, sizeof route);
    return CKPT_OK;
}

/* Collective. Whether an area holds more files than the ranks have collected. Counting them spares
 * most datasets a walk with a stat() of each file. */
static bool has_unrouted_files(const ckpt_scr_job *job, const ckpt_scr_output *output) {
    int64_t surplus = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_route, output->routes); i++) {
        const ckpt_scr_route *route = &CKPT_ITEMS(ckpt_scr_route, output->routes)[i];
        surplus -= (!route->in_place || route->seeded) &&
                   ckpt__scr_name_in(output->area.files, route->staged);
    }
    ckpt_walk walk = {0};
    if (output->area.stage.directory && output->area.files &&
        ckpt__walk_open(&walk, output->area.files) == CKPT_OK)
        while (ckpt__walk_next(&walk) == CKPT_OK && walk.name)
            surplus += !walk.is_directory || ckpt__walk_enter(&walk) != CKPT_OK;
    ckpt__walk_close(&walk);
    MPI_Allreduce(MPI_IN_PLACE, &surplus, 1, MPI_INT64_T, MPI_SUM, job->world.comm);
    return surplus > 0;
}

/* Collective. A library may write NAME.info beside the routed NAME, and needs it in a restart. SCR
 * leaves such a file at its real path. No rank is known to own it, so it is stored as shared. */
static ckpt_status collect_unrouted(const ckpt_scr_job *job, ckpt_scr_output *output) {
    size_t routed = CKPT_COUNT(ckpt_scr_route, output->routes);
    for (size_t i = 0; i < routed; i++)
        CKPT_ITEMS(ckpt_scr_route, output->routes)[i].flags &= ~CKPT_SCR_IMPLIED;
    ckpt_status status = output->area.stage.directory && output->area.files
                             ? ckpt__scr_walk(output->area.files, "", add_found, output)
                             : CKPT_OK;
    for (size_t i = routed; i < CKPT_COUNT(ckpt_scr_route, output->routes); i++) {
        ckpt_scr_route *route = &CKPT_ITEMS(ckpt_scr_route, output->routes)[i];
        route->unrouted = true;
        route->flags |= CKPT_SCR_SHARED;
    }
    keep_owned(job, output);
    return status;
}

/* Whether the file at `path` is one that the output is about to store. */
static bool is_stored(const ckpt_scr_job *job, const ckpt_scr_output *output, const char *path) {
    if (output->area.files && ckpt__scr_name_in(output->area.directory, path)) return true;
    const char *name = ckpt__scr_name_in(job->settings.prefix, path);
    for (size_t i = 0; name && i < CKPT_COUNT(ckpt_scr_route, output->routes); i++) {
        const ckpt_scr_route *route = &CKPT_ITEMS(ckpt_scr_route, output->routes)[i];
        if (route->in_place && strcmp(route->name, name) == 0) return true;
    }
    return false;
}

/* Under SCR, what a program writes or flushes after the completion still reaches the file. Here it
 * would be lost, so a file that this process has open for writing fails the dataset. */
static ckpt_status check_files_are_closed(const ckpt_scr_job *job, const ckpt_scr_output *output) {
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors) return CKPT_OK;
    ckpt_status status = CKPT_OK;
    for (const struct dirent *entry; status == CKPT_OK && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        char path[PATH_MAX];
        struct stat info;
        if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) || info.st_nlink == 0 ||
            (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
            continue;
        ssize_t length = readlinkat(dirfd(descriptors), entry->d_name, path, sizeof path - 1);
        path[length > 0 ? length : 0] = '\0';
        if (!is_stored(job, output, path)) continue;
        const char *name = output->area.files ? ckpt__scr_name_in(output->area.files, path) : NULL;
        status =
            CKPT_FAIL(CKPT_EARG, "%s is still open for writing; close it before the completion",
                      name ? name : path);
    }
    (void)closedir(descriptors);
    return status;
}

ckpt_status ckpt__scr_collect_files(ckpt_scr_job *job, ckpt_scr_output *output) {
    keep_owned(job, output);
    ckpt_buffer owned = output->routes;
    output->routes = (ckpt_buffer){0};
    ckpt_failure failure = {0};
    bool directory = false;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_route, owned); i++)
        (void)ckpt__remember(
            &failure, collect(job, output, CKPT_ITEMS(ckpt_scr_route, owned)[i], &directory));
    ckpt__buffer_free(&owned);
    if (ckpt__scr_any(&job->world, directory)) keep_owned(job, output);
    if (has_unrouted_files(job, output))
        (void)ckpt__remember(&failure, collect_unrouted(job, output));
    (void)ckpt__remember(&failure, check_files_are_closed(job, output));
    return ckpt__recall(&failure);
}
