/* Opening, refreshing and closing a container. Rank 0 looks at storage, and tells the others. */
#include "ckpt_tools.h"
#include "src/arguments/checks.h"
#include "src/container/container.h"
#include "src/read/pending.h"
#include "src/tier/tier.h"
#include "src/volume/draft.h"
#include "src/write/commit.h"
#include "util/paths.h"

#include <stddef.h>
#include <stdlib.h>

static void free_container(ckpt_container *c) {
    ckpt__tier_free(c);
    ckpt__catalog_free(c->catalog);
    ckpt__nodes_free(&c->nodes);
    ckpt__stop_listening(&c->listener);
    ckpt__lock_release(&c->setup.lock);
    ckpt__slabs_free(&c->slabs);
    ckpt__coder_free(c->coder);
    ckpt__reuse_free(&c->bases[0]);
    ckpt__reuse_free(&c->bases[1]);
    ckpt__table_free(&c->refusals.serials);
    ckpt__table_free(&c->verified);
    ckpt__rows_free(&c->listed);
    ckpt__rows_free(&c->abandoned);
    ckpt__rows_free(&c->found);
    ckpt__buffer_free(&c->steps);
    ckpt__buffer_free(&c->path);
    free(c);
}

static ckpt_status locate_and_lock(ckpt_container *c) {
    ckpt_arena arena = {0};
    const char *path = c->name;
    ckpt_status status = ckpt__path_resolve(&arena, c->name, &path);
    if (status == CKPT_OK) ckpt__buffer_add(&c->path, path, strlen(path) + 1);
    ckpt__arena_free(&arena);
    CKPT_TRY(status);
    CKPT_TRY(ckpt__buffer_status(&c->path));
    if (c->mode == CKPT_READ) return CKPT_OK;
    CKPT_TRY(ckpt__setup_job(&c->setup));
    return ckpt__lock_take(&c->setup.lock, ckpt__real_path(c), c->setup.holder);
}

/* Collective. If rank 0 writes to its node's own storage, ranks on other nodes look for its lock
 * file. On any other storage they look for nothing, which spares its servers a storm. */
static ckpt_agreed check_shared(ckpt_container *c) {
    const ckpt_lock *lock = &c->setup.lock;
    char holder[CKPT_HOLDER_BYTES] = "";
    if (lock->path && ckpt__consistency_of(ckpt__file_system_of(lock->fd)) == CKPT_ON_NODE)
        memcpy(holder, c->setup.holder, sizeof holder);
    ckpt__broadcast(&c->group, holder, sizeof holder, 0);
    return ckpt__agree(&c->group, ckpt__lock_check_shared(ckpt__real_path(c), holder));
}

static ckpt_agreed open_storage(ckpt_container *c) {
    bool leader = ckpt__is_leader(c);
    c->setup.options.has_peers = c->group.size > 1;
    CKPT_TRY_ALL(ckpt__nodes_find(&c->group, &c->nodes));
    ckpt__sweep_once_a_node(c);
    CKPT_TRY_ALL(ckpt__share_buffer(&c->group, leader ? locate_and_lock(c) : CKPT_OK, &c->path));
    if (c->mode != CKPT_READ) CKPT_TRY_ALL(check_shared(c));
    ckpt_status status = (ckpt_is_series(c->name) ? ckpt__series_new : ckpt__single_new)(
        &c->setup, ckpt__real_path(c), c->mode, leader, &c->catalog);
    if (status == CKPT_OK && leader) status = c->catalog->ops->open(c->catalog);
    CKPT_TRY_ALL(ckpt__agree(&c->group, status));
    CKPT_TRY_ALL(ckpt__agree(&c->group, ckpt__share_catalog(c)));
    if (c->mode == CKPT_READ) return CKPT_ALL_OK;
    CKPT_TRY_ALL(ckpt__adopt_pending(c));
    return ckpt__agree(&c->group, leader ? c->catalog->ops->sweep(c->catalog) : CKPT_OK);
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
    const ckpt_options *o = &c->setup.options;
    CKPT_TRY(ckpt__options_parse(options, &c->setup.options));
    if (mode == CKPT_READ) return CKPT_OK;
    c->timing =
        ckpt__timing_start((ckpt_intervals){.seconds = o->every, .mtbf = o->mtbf}, o->walltime);
    c->listener = ckpt__listen(o->signals);
    return CKPT_OK;
}

static ckpt_agreed agree_on_arguments(ckpt_group *g, ckpt_status status, const ckpt_container *c) {
    uint64_t facts[3] = {0};
    if (status == CKPT_OK) {
        facts[0] = ckpt__checksum(c->name, strlen(c->name));
        facts[1] = c->mode;
        facts[2] = ckpt__checksum(&c->setup.options, offsetof(ckpt_options, stage_dir));
    }
    return ckpt__agree_same(g, status, facts, sizeof facts,
                            "the path, mode or options; all ranks open one container, in one way");
}

ckpt_status ckpt__open(ckpt_group group, const ckpt_driver *driver, const char *path,
                       ckpt_mode mode, const char *options, ckpt_container **out) {
    ckpt_container *c = NULL;
    ckpt_status status = ckpt__check_out(out);
    if (status == CKPT_OK) status = new_container(driver, path, mode, options, &c);
    status = agree_on_arguments(&group, status, c).status;
    if (status == CKPT_OK && c) {
        c->group = group;
        status = open_storage(c).status;
        status = ckpt__in_container(c, status == CKPT_OK ? ckpt__tier_open(c).status : status);
        group = c->group;
    }
    if (out) *out = status == CKPT_OK ? c : NULL;
    if (status == CKPT_OK) return status;
    ckpt_failure failure = {0};
    ckpt__remember(&failure, status);
    if (c && c->catalog && c->catalog->leads) (void)c->catalog->ops->close(c->catalog, false);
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

ckpt_status ckpt_open_damaged(const char *path, ckpt_container **out) {
    ckpt_container *c = NULL;
    ckpt_status status = new_container(&ckpt__posix_driver, path, CKPT_READ, NULL, &c);
    if (status == CKPT_OK) {
        c->group = CKPT_ALONE;
        c->setup.accepts_short = !ckpt_is_series(path);
        status = ckpt__in_container(c, open_storage(c).status);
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
    ckpt__remember(&failure, ckpt__end_background(c).status);
    ckpt__remember(&failure, ckpt__tier_close(c).status);
    ckpt_status status = ckpt__is_leader(c) ? c->catalog->ops->close(c->catalog, true) : CKPT_OK;
    ckpt__lock_release(&c->setup.lock);
    ckpt__remember(&failure, ckpt__agree(&c->group, status).status);
    status = ckpt__in_container(c, ckpt__recall(&failure));
    ckpt__group_free(&c->group);
    free_container(c);
    return status;
}

static ckpt_agreed refresh(ckpt_container *c, bool *active) {
    CKPT_TRY_ALL(CKPT_SAME_ON_ALL(ckpt__recall(&c->doom)));
    ckpt_status status = CKPT_OK;
    /* Asked first, so that "not writing" means that the steps seen next are all there will be. */
    if (ckpt__is_leader(c) && c->mode == CKPT_READ) status = ckpt__writer_active(c, active);
    if (ckpt__is_leader(c) && status == CKPT_OK) status = c->catalog->ops->refresh(c->catalog);
    CKPT_TRY_ALL(ckpt__share(&c->group, status, active, sizeof *active));
    if (c->restart_failure.status == CKPT_ESTALE) c->restart_failure.status = CKPT_OK;
    return ckpt__agree(&c->group, ckpt__share_catalog(c));
}

ckpt_status ckpt_hold_steps(ckpt_container *c) {
    /* All is held until we know how much there is. */
    uint64_t limit = CKPT_MAX_SIZE;
    if (ckpt__is_leader(c)) ckpt__hold(&c->setup.lock, ckpt__real_path(c), limit);
    ckpt_status status = refresh(c, &(bool){false}).status;
    if (ckpt__is_leader(c) && status == CKPT_OK)
        status = c->catalog->ops->hold_limit(c->catalog, &limit);
    if (ckpt__is_leader(c))
        ckpt__hold(&c->setup.lock, ckpt__real_path(c), status == CKPT_OK ? limit : 0);
    return ckpt__in_container(c, ckpt__agree(&c->group, status).status);
}

ckpt_status ckpt_refresh(ckpt_container *c, bool *writer_active) {
    if (!c) return CKPT_NO_HANDLE("container");
    bool active = false;
    ckpt_status status = refresh(c, &active).status;
    if (writer_active) *writer_active = active;
    return ckpt__in_container(c, status);
}
