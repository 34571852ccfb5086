/* The public calls that move and remove a container's files, with their subfiles. */
#include "ckpt_tools.h"
#include "src/catalog/member_subfiles.h"
#include "src/volume/lifetime.h"
#include "util/paths.h"
#include "util/safe_create.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The subfiles of the container that has a name. */
typedef struct {
    bool exist;
    ckpt_path root;
    uint64_t nonce;
} owned_subfiles;

/* A symbolic link has none, since the container that it leads to stays where it is. */
static ckpt_status find_subfiles(const ckpt_setup *setup, const char *path, owned_subfiles *out) {
    struct stat info;
    *out = (owned_subfiles){0};
    CKPT_TRY(ckpt__subfile_root(&(ckpt_file){.path = (char *)path}, &out->root));
    if (ckpt__is_absent(&setup->driver, out->root.text) || lstat(path, &info) != 0 ||
        !S_ISREG(info.st_mode))
        return CKPT_OK;
    ckpt_status status = ckpt__read_own_nonce(setup, path, &out->nonce);
    out->exist = status == CKPT_OK;
    return status == CKPT_ECORRUPT ? CKPT_OK : ckpt__context(status, "%s", path);
}

static ckpt_status move_directory(const ckpt_driver *driver, const char *from, const char *to,
                                  ckpt_subfile id) {
    ckpt_path old, new;
    CKPT_TRY(ckpt__subfile_directory(from, id, &old));
    CKPT_TRY(ckpt__subfile_directory(to, id, &new));
    CKPT_TRY(driver->make_directory(driver, to, false));
    return ckpt__rename_in(AT_FDCWD, old.text, new.text, false);
}

/* Durably moves the steps' directories that have the tag of `nonce`. */
static ckpt_status move_tagged(const ckpt_setup *setup, const char *from, const char *to,
                               uint64_t nonce) {
    const ckpt_driver *driver = &setup->driver;
    ckpt_buffer ids = {0};
    ckpt_status status = ckpt__list_step_directories(driver, from, &ids);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_subfile, ids) && status == CKPT_OK; i++)
        if (ckpt__same_tag(CKPT_ITEMS(ckpt_subfile, ids)[i].nonce, nonce))
            status = move_directory(driver, from, to, CKPT_ITEMS(ckpt_subfile, ids)[i]);
    ckpt__buffer_free(&ids);
    if (status != CKPT_OK || !ckpt__exists(driver, to)) return status;
    CKPT_TRY(driver->sync_directory(driver, to));
    return ckpt__sync_directory_of(driver, &setup->options, to);
}

ckpt_status ckpt_rename(const char *from, const char *to, bool replace) {
    const ckpt_setup setup = {.driver = ckpt__posix_driver};
    owned_subfiles own, old;
    struct stat info;
    if (!replace && lstat(to, &info) == 0) return CKPT_FAIL(CKPT_EEXIST, "%s exists", to);
    CKPT_TRY(find_subfiles(&setup, from, &own));
    CKPT_TRY(find_subfiles(&setup, to, &old));
    bool shares_tag = own.exist && old.exist && ckpt__same_tag(own.nonce, old.nonce);
    ckpt_failure failure = {0};
    if (own.exist)
        ckpt__remember(&failure, move_tagged(&setup, own.root.text, old.root.text, own.nonce));
    if (failure.status == CKPT_OK)
        ckpt__remember(&failure, ckpt__rename_in(AT_FDCWD, from, to, replace));
    if (failure.status != CKPT_OK && own.exist && !shares_tag)
        (void)move_tagged(&setup, old.root.text, own.root.text, own.nonce);
    /* With the same tag, the next writer's sweep tells the old from the new. */
    if (failure.status == CKPT_OK && old.exist && !shares_tag &&
        ckpt__sync_directory_of(&setup.driver, &setup.options, to) == CKPT_OK)
        (void)ckpt__remove_by_nonce(&setup, old.root.text, old.nonce, CKPT_TAG_MASK);
    if (own.exist) ckpt__remove_empty_root(&setup.driver, own.root.text);
    if (own.exist || old.exist) ckpt__remove_empty_root(&setup.driver, old.root.text);
    return ckpt__recall(&failure);
}

ckpt_status ckpt_discard_draft(const char *series) {
    const ckpt_setup setup = {.driver = ckpt__posix_driver};
    ckpt_members members = {.setup = &setup};
    CKPT_TRY(ckpt__pattern_parse(series, &members.pattern));
    char *draft_path = ckpt__hidden_sibling(series, "new");
    ckpt_status status =
        draft_path ? ckpt__remove_dead_draft(&members, draft_path) : CKPT_NO_MEMORY();
    free(draft_path);
    return status;
}
