#include "area.h"

#include "util/caches.h"
#include "util/checksum.h"
#include "util/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define PREFIX_STAGE CKPT_SCR_HIDDEN "/stage"
#define MIRROR "files"

enum { FIRST_PAUSE_NS = 100 * 1000, LONGEST_PAUSE_NS = 200 * 1000 * 1000 };

/* This job holds the container's lock, so whatever is staged in the prefix was left by a dead
 * run. */
void ckpt__scr_sweep_prefix(const ckpt_scr_settings *settings) {
    if (ckpt__remove_tree(ckpt__scr_join(settings->prefix, PREFIX_STAGE).text) != CKPT_OK)
        ckpt__scr_say("%s", ckpt_last_error());
}

void ckpt__scr_sweep_node(const ckpt_scr_settings *settings) {
    ckpt__stage_sweep(ckpt__scr_cache_base(settings));
}

static ckpt_status make_stage(ckpt_scr_area *area, const char *base) {
    const char *unused = NULL;
    CKPT_TRY(ckpt__make_directories(base));
    if (access(base, W_OK) != 0) return ckpt__fail_errno(errno, "cannot write in %s", base);
    CKPT_TRY(ckpt__stage_path(&area->stage, base, MIRROR "/", &area->arena, &unused));
    (void)snprintf(area->directory, sizeof area->directory, "%s", area->stage.directory);
    return CKPT_OK;
}

ckpt_status ckpt__scr_area_open(ckpt_scr_area *area, const ckpt_scr_settings *settings,
                                const ckpt_scr_world *world, const ckpt_scr_world *node) {
    *area = (ckpt_scr_area){.sharers = node ? node : world, .place = world->rank};
    ckpt_status status = CKPT_OK;
    if (node && node->rank == 0)
        status = ckpt__context(make_stage(area, ckpt__scr_cache_base(settings)), "SCR_CACHE_BASE");
    else if (world->rank == 0)
        status = make_stage(area, ckpt__scr_join(settings->prefix, PREFIX_STAGE).text);
    CKPT_TRY(ckpt__scr_agree(world, status));
    /* A node may remember the directory of this name that the last run had. */
    if (!node)
        (void)ckpt__stat_afresh(ckpt__scr_join(settings->prefix, PREFIX_STAGE).text,
                                &(struct stat){0});
    struct statfs system;
    if (!node && world->rank == 0)
        area->has_stale_caches =
            statfs(area->directory, &system) != 0 ||
            ckpt__consistency_of((uint32_t)system.f_type) == CKPT_CLOSE_TO_OPEN;
    ckpt__scr_from_root(area->sharers, &area->has_stale_caches, sizeof area->has_stale_caches);
    ckpt__scr_from_root(area->sharers, area->directory, sizeof area->directory);
    ckpt__scr_from_root(area->sharers, &area->place, sizeof area->place);
    area->files = ckpt__scr_keep(&area->arena, ckpt__scr_join(area->directory, MIRROR).text);
    return CKPT_OK;
}

int ckpt__scr_area_stat(const ckpt_scr_area *area, const char *path, struct stat *info) {
    if (!area->has_stale_caches) return stat(path, info);
    /* Asking the server takes an open, which a file that exists may refuse. */
    int result = ckpt__stat_afresh(path, info);
    return result != 0 && errno == EACCES ? stat(path, info) : result;
}

static void remove_adopted(const ckpt_scr_area *area) {
    const char **paths = CKPT_ITEMS(const char *, area->removals);
    size_t count = CKPT_COUNT(const char *, area->removals);
    for (size_t i = 0; i < count; i++) {
        (void)unlink(paths[i]);
        if (i + 1 < count && ckpt__scr_same_parent(paths[i], paths[i + 1])) continue;
        const char *name = ckpt__scr_name_in(area->files, paths[i]);
        if (name) ckpt__scr_prune(area->files, name);
    }
}

ckpt_status ckpt__scr_area_close(ckpt_scr_area *area, ckpt_scr_tree_visitor leftover,
                                 void *context) {
    if (!area->sharers) return CKPT_OK;
    ckpt_status status = CKPT_OK;
    MPI_Barrier(area->sharers->comm);
    remove_adopted(area);
    MPI_Barrier(area->sharers->comm);
    if (area->stage.directory && area->files && leftover)
        status = ckpt__scr_walk(area->files, "", leftover, context);
    ckpt__stage_remove(&area->stage);
    MPI_Barrier(area->sharers->comm);
    ckpt__buffer_free(&area->removals);
    ckpt__arena_free(&area->arena);
    *area = (ckpt_scr_area){0};
    return status;
}

/* A short path that stands for `name`, outside the mirror. */
static ckpt_scr_path alias(const ckpt_scr_area *area, const char *name, const char *suffix) {
    ckpt_hash hash = ckpt__hash(name, strlen(name));
    char leaf[NAME_MAX];
    (void)snprintf(leaf, sizeof leaf, "%016" PRIx64 "%016" PRIx64 "%s", hash.high, hash.low,
                   suffix);
    return ckpt__scr_join(area->directory, leaf);
}

ckpt_scr_path ckpt__scr_area_path(const ckpt_scr_area *area, const char *name) {
    if (strlen(area->files) + 1 + strlen(name) >= SCR_MAX_FILENAME) return alias(area, name, "");
    return ckpt__scr_join(area->files, name);
}

ckpt_status ckpt__scr_area_prepare(ckpt_scr_area *area, const char *name, const char **path) {
    *path = ckpt__scr_keep(&area->arena, ckpt__scr_area_path(area, name).text);
    if (area->last_made && ckpt__scr_same_parent(area->last_made, *path)) return CKPT_OK;
    CKPT_TRY(ckpt__make_parents(*path));
    area->last_made = *path;
    return CKPT_OK;
}

void ckpt__scr_area_adopt(ckpt_scr_area *area, const char *path) {
    ckpt__scr_append(&area->removals, &path, sizeof path);
}

ckpt_status ckpt__scr_area_create(ckpt_scr_area *area, const char *name, ckpt_scr_content content) {
    const char *path = NULL;
    CKPT_TRY(ckpt__scr_area_prepare(area, name, &path));
    ckpt_scr_path original;
    if (content.find && content.find(content.context, &original) &&
        symlink(original.text, path) == 0) {
        ckpt__scr_area_adopt(area, path);
        return CKPT_OK;
    }
    int fd = ckpt__open_afresh(path, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0) return ckpt__fail_errno(errno, "cannot create %s", path);
    ckpt__scr_area_adopt(area, path);
    ckpt_status status = content.write(content.context, fd);
    if (close(fd) != 0 && status == CKPT_OK)
        status = ckpt__fail_errno(errno, "cannot write %s", path);
    return status;
}

/* A latch is a file that elects one rank for a task: whoever creates it runs the task, and then
 * sets its length to 1 plus the task's status. That needs no lock, which may not span nodes, and no
 * free space. */
static ckpt_status await_latch(const char *latch, const char *name) {
    for (long pause = FIRST_PAUSE_NS;; pause = pause < LONGEST_PAUSE_NS ? 2 * pause : pause) {
        int fd = ckpt__open_afresh(latch, O_RDONLY, 0);
        if (fd < 0) return ckpt__fail_errno(errno, "cannot open %s", latch);
        off_t length = lseek(fd, 0, SEEK_END);
        (void)close(fd);
        if (length == 1 + CKPT_OK) return CKPT_OK;
        if (length > 0) return CKPT_FAIL((ckpt_status)(length - 1), "%s was not staged", name);
        (void)nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    }
}

ckpt_status ckpt__scr_area_once(ckpt_scr_area *area, const char *name,
                                ckpt_status (*task)(void *context), void *context) {
    ckpt_scr_path latch = alias(area, name, ".claim");
    int fd = ckpt__open_afresh(latch.text, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0 && errno == EEXIST) return await_latch(latch.text, name);
    if (fd < 0) return ckpt__fail_errno(errno, "cannot create %s", latch.text);
    ckpt__scr_area_adopt(area, ckpt__scr_keep(&area->arena, latch.text));
    ckpt_status status = task(context);
    if (ftruncate(fd, 1 + (off_t)status) != 0)
        ckpt__scr_abort("cannot resize %s, on which other ranks may wait", latch.text);
    (void)close(fd);
    return status;
}

typedef struct {
    ckpt_scr_area *area;
    const char *name;
    ckpt_scr_content content;
} creation;

static ckpt_status create(void *context) {
    const creation *file = context;
    return ckpt__scr_area_create(file->area, file->name, file->content);
}

ckpt_status ckpt__scr_area_create_once(ckpt_scr_area *area, const char *name,
                                       ckpt_scr_content content) {
    return ckpt__scr_area_once(area, name, create, &(creation){area, name, content});
}
