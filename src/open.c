/* Opening, refreshing and closing a container. Rank 0 looks at storage, and tells the others. */
#include "src/base/arguments.h"
#include "src/base/directory.h"
#include "src/container/container.h"
#include "src/container/pending.h"
#include "src/container/series.h"
#include "src/volume/publish.h"
#include "src/write/commit.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static void free_container(ckpt_container *c) {
    if (c->volume && c->volume->leads) ckpt__volume_discard(c->volume);
    ckpt__volume_free(c->volume);
    ckpt__series_free(c->series);
    ckpt__lock_release(&c->lock);
    ckpt__spool_free(c->spool);
    ckpt__coder_free(c->coder);
    ckpt__reuse_free(&c->bases[0]);
    ckpt__reuse_free(&c->bases[1]);
    ckpt__rows_free(&c->refused);
    ckpt__rows_free(&c->listed);
    ckpt__rows_free(&c->found);
    ckpt__buffer_free(&c->steps);
    ckpt__buffer_free(&c->path);
    free(c);
}

/* Like realpath(), but the file, or the one that a link names, need not exist. */
static ckpt_status resolve_path(const char *path, ckpt_arena *arena, const char **out) {
    char buffer[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        const char *directory = ckpt__path_directory(arena, path);
        if (!directory) return CKPT_NO_MEMORY();
        ssize_t size = readlink(path, buffer, sizeof buffer - 1);
        if (size < 0) {
            if (!realpath(directory, buffer))
                return ckpt__fail_errno(errno, "cannot find the directory %s", directory);
            *out = ckpt__path_join(arena, strcmp(buffer, "/") == 0 ? "/." : buffer,
                                   ckpt__path_base(path));
            return *out ? CKPT_OK : CKPT_NO_MEMORY();
        }
        buffer[size] = '\0';
        path = buffer[0] == '/' ? ckpt__arena_text(arena, buffer)
                                : ckpt__path_join(arena, directory, buffer);
        if (!path) return CKPT_NO_MEMORY();
    }
    return ckpt__fail_errno(ELOOP, "cannot follow the link");
}

static ckpt_status create_file(ckpt_container *c, const char *draft_path, const struct stat *old) {
    CKPT_TRY(ckpt__volume_create(&c->setup, ckpt__real_path(c), draft_path, CKPT_ZONE_END, NULL,
                                 &c->volume));
    if (!old) return ckpt__volume_install(c->volume, false);
    if (fchmod(c->volume->file.fd, old->st_mode & 07777) == 0 || errno == EPERM) return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot keep the file's permissions");
}

static ckpt_status open_file_to_write(ckpt_container *c, const char *draft_path) {
    struct stat old;
    if (stat(ckpt__real_path(c), &old) != 0)
        return errno == ENOENT ? create_file(c, draft_path, NULL)
                               : ckpt__fail_errno(errno, "cannot open the file");
    if (c->mode == CKPT_CREATE)
        return CKPT_FAIL(CKPT_EEXIST, "already exists; open it with CKPT_APPEND or CKPT_OVERWRITE");
    if (c->mode == CKPT_OVERWRITE) {
        CKPT_TRY(ckpt__check_replaceable(&c->setup, ckpt__real_path(c), CKPT_ACCESS_WRITE));
        return create_file(c, draft_path, &old);
    }
    CKPT_TRY(ckpt__volume_open(&c->setup, ckpt__real_path(c), CKPT_ACCESS_WRITE, &c->volume));
    CKPT_TRY(ckpt__volume_lead(c->volume));
    /* Its creator, or a compaction, may have died before the name was durable. */
    CKPT_TRY(ckpt__sync_directory_of(&c->setup, ckpt__real_path(c)));
    /* A draft is no one's, unless locks do not work here; and then its writer finds it gone. */
    return access(draft_path, F_OK) == 0 ? c->setup.driver.remove(&c->setup.driver, draft_path)
                                         : CKPT_OK;
}

static ckpt_status open_file(ckpt_container *c) {
    if (c->mode == CKPT_READ)
        return ckpt__volume_open(&c->setup, ckpt__real_path(c), CKPT_ACCESS_READ, &c->volume);
    char *draft_path = ckpt__hidden_sibling(ckpt__real_path(c), "new");
    ckpt_status status = draft_path ? open_file_to_write(c, draft_path) : CKPT_NO_MEMORY();
    free(draft_path);
    return status;
}

static ckpt_status locate_and_lock(ckpt_container *c) {
    ckpt_arena arena = {0};
    const char *path = c->name;
    ckpt_status status = resolve_path(c->name, &arena, &path);
    if (status == CKPT_OK) ckpt__buffer_add(&c->path, path, strlen(path) + 1);
    ckpt__arena_free(&arena);
    CKPT_TRY(status);
    CKPT_TRY(ckpt__buffer_status(&c->path));
    if (c->mode == CKPT_READ) return CKPT_OK;
    CKPT_TRY(ckpt__setup_job(&c->setup));
    return ckpt__lock_take(&c->lock, ckpt__real_path(c), c->setup.holder);
}

static ckpt_status open_storage(ckpt_container *c) {
    bool leader = ckpt__is_leader(c);
    CKPT_TRY(ckpt__share_buffer(&c->group, leader ? locate_and_lock(c) : CKPT_OK, &c->path));
    if (ckpt__is_series(c->name))
        CKPT_TRY(ckpt__series_open(c));
    else
        CKPT_TRY(ckpt__share_volume(c, leader ? open_file(c) : CKPT_OK, true, &c->volume));
    return c->mode == CKPT_APPEND ? ckpt__adopt_pending(c) : CKPT_OK;
}

static ckpt_status new_container(const ckpt_driver *driver, const char *path, ckpt_mode mode,
                                 const char *options, ckpt_container **out) {
    if (!path || !path[0]) return CKPT_FAIL(CKPT_EARG, "the container's path is NULL or empty");
    if ((unsigned)mode > CKPT_APPEND)
        return CKPT_FAIL(CKPT_EARG,
                         "%d is not a ckpt_mode; use one of CKPT_READ, CKPT_CREATE, CKPT_OVERWRITE "
                         "and CKPT_APPEND",
                         (int)mode);
    size_t name_size = strlen(path) + 1;
    ckpt_container *c = *out = calloc(1, sizeof *c + name_size);
    if (!c) return CKPT_NO_MEMORY();
    c->name = memcpy(c + 1, path, name_size);
    c->mode = mode;
    c->setup.driver = *driver;
    return ckpt__options_parse(options, &c->setup.options);
}

static ckpt_status agree_on_arguments(ckpt_group *g, ckpt_status status, const ckpt_container *c) {
    uint64_t facts[3] = {0};
    if (status == CKPT_OK) {
        facts[0] = ckpt__checksum(c->name, strlen(c->name));
        facts[1] = c->mode;
        facts[2] = ckpt__checksum(&c->setup.options, offsetof(ckpt_options, stage_dir));
    }
    return ckpt__agree_same(g, status, facts, sizeof facts,
                            "the path, mode or options; all ranks open one container, in one way");
}

/* A failed open removes the file that it created, so that CKPT_CREATE can be tried again. */
static void undo_creation(const ckpt_container *c) {
    const ckpt_volume *v = c->volume;
    if (v && v->leads && v->header.generation == 1 && v->header.job == c->setup.job &&
        ckpt__file_is_at(&v->file, v->path))
        (void)c->setup.driver.remove(&c->setup.driver, v->path);
}

ckpt_status ckpt__open(ckpt_group group, const ckpt_driver *driver, const char *path,
                       ckpt_mode mode, const char *options, ckpt_container **out) {
    ckpt_container *c = NULL;
    ckpt_status status = ckpt__check_out(out);
    if (status == CKPT_OK) status = new_container(driver, path, mode, options, &c);
    status = agree_on_arguments(&group, status, c);
    if (status == CKPT_OK && c) {
        c->group = group;
        status = ckpt__in_container(c, open_storage(c));
        group = c->group;
    }
    if (out) *out = status == CKPT_OK ? c : NULL;
    if (status == CKPT_OK) return status;
    ckpt_failure failure = {0};
    ckpt__remember(&failure, status);
    if (c) undo_creation(c);
    if (c) free_container(c);
    /* No rank returns while rank 0 still holds the lock. */
    (void)ckpt__agree(&group, CKPT_OK);
    ckpt__group_free(&group);
    return ckpt__recall(&failure);
}

ckpt_status ckpt_open_serial(const char *path, ckpt_mode mode, const char *options,
                             ckpt_container **out) {
    return ckpt__open(CKPT_ALONE, &ckpt__posix_driver, path, mode, options, out);
}

ckpt_status ckpt__open_remains(const char *path, ckpt_container **out) {
    ckpt_container *c = NULL;
    ckpt_status status = new_container(&ckpt__posix_driver, path, CKPT_READ, NULL, &c);
    if (status == CKPT_OK) {
        c->group = CKPT_ALONE;
        c->setup.accepts_short = !ckpt__is_series(path);
        status = ckpt__in_container(c, open_storage(c));
    }
    if (status != CKPT_OK && c) free_container(c);
    *out = status == CKPT_OK ? c : NULL;
    return status;
}

ckpt_status ckpt_close(ckpt_container *c) {
    if (!c) return CKPT_OK;
    if (c->group.ops && !c->group.ops->is_running())
        return CKPT_FAIL(CKPT_EARG, "%s: call ckpt_close before MPI_Finalize", c->name);
    if (c->writer || c->readers > 0)
        return CKPT_FAIL(CKPT_EARG, "%s: cannot close while a %s", c->name,
                         c->writer ? "step is being written; call ckpt_commit first"
                                   : "step is being read; call ckpt_finish first");
    ckpt_failure failure = {0};
    ckpt__remember(&failure, ckpt__end_background(c));
    ckpt_volume *v = c->volume;
    ckpt_status status = v && v->leads && !v->draft_path ? ckpt__volume_release(v) : CKPT_OK;
    if (v && v->leads) ckpt__volume_discard(v);
    ckpt__lock_release(&c->lock);
    ckpt__remember(&failure, ckpt__agree(&c->group, status));
    status = ckpt__in_container(c, ckpt__recall(&failure));
    ckpt__group_free(&c->group);
    free_container(c);
    return status;
}

static ckpt_status refresh_file(ckpt_container *c) {
    ckpt_volume *fresh = NULL;
    ckpt_status status = CKPT_OK;
    /* Opening again finds a file that has been replaced, and makes NFS look at its server. */
    if (ckpt__is_leader(c))
        status = ckpt__volume_open(&c->setup, ckpt__real_path(c), CKPT_ACCESS_READ, &fresh);
    status = ckpt__share_volume(c, status, true, &fresh);
    ckpt__volume_free(status == CKPT_OK ? c->volume : fresh);
    if (status == CKPT_OK) c->volume = fresh;
    return status;
}

static ckpt_status refresh(ckpt_container *c, bool *active) {
    CKPT_TRY(ckpt__recall(&c->doom));
    c->has_listing = false;
    if (c->mode != CKPT_READ) return CKPT_OK;
    /* Asked first, so that "not writing" means that the steps seen next are all there will be. */
    ckpt_status status = ckpt__is_leader(c) ? ckpt__writer_active(c, active) : CKPT_OK;
    CKPT_TRY(ckpt__share(&c->group, status, active, sizeof *active));
    if (c->restart_failure.status == CKPT_ESTALE) c->restart_failure.status = CKPT_OK;
    return c->series ? ckpt__series_refresh(c) : refresh_file(c);
}

ckpt_status ckpt_refresh(ckpt_container *c, bool *writer_active) {
    if (!c) return CKPT_NO_HANDLE("container");
    bool active = false;
    ckpt_status status = refresh(c, &active);
    if (writer_active) *writer_active = active;
    return ckpt__in_container(c, status);
}
