#include "member_subfiles.h"

#include "src/volume/lifetime.h"
#include "util/paths.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *path;
    ckpt_path root, tombstone;
    ckpt_path draft; /* in which its subfiles are folded */
} member_names;

static ckpt_status name_sibling(const char *path, const char *suffix, ckpt_path *out) {
    char *sibling = ckpt__hidden_sibling(path, suffix);
    if (!sibling) return CKPT_NO_MEMORY();
    (void)snprintf(out->text, PATH_MAX, "%s", sibling);
    free(sibling);
    return CKPT_OK;
}

static ckpt_status name_member(const char *path, member_names *out) {
    CKPT_TRY(name_sibling(path, "old", &out->tombstone));
    CKPT_TRY(name_sibling(path, "new", &out->draft));
    out->path = path;
    return ckpt__subfile_root(&(ckpt_file){.path = (char *)path}, &out->root);
}

/* Removes the directories with this nonce, in the bits of `mask`, unless the member may own them:
 * a user may have put it back, and a hard link that stands in for a rename can leave both names. */
static ckpt_status remove_unowned(const ckpt_setup *setup, const member_names *names,
                                  uint64_t nonce, uint64_t mask) {
    uint64_t own = ~nonce;
    ckpt_status status = ckpt__read_own_nonce(setup, names->path, &own);
    if (status == CKPT_ECORRUPT || (status == CKPT_OK && ((own ^ nonce) & mask) == 0))
        return CKPT_OK;
    if (status != CKPT_ENOENT) CKPT_TRY(status);
    return ckpt__remove_by_nonce(setup, names->root.text, nonce, mask);
}

/* The tombstone goes after the subfiles, and before the root by which a sweep finds it. */
static ckpt_status clear_tombstone(const ckpt_setup *setup, const member_names *names) {
    const char *tombstone = names->tombstone.text;
    uint64_t nonce = 0;
    ckpt_status status = ckpt__read_own_nonce(setup, tombstone, &nonce);
    if (status == CKPT_OK) status = remove_unowned(setup, names, nonce, CKPT_TAG_MASK);
    if (status != CKPT_ENOENT && status != CKPT_ECORRUPT) CKPT_TRY(status);
    CKPT_TRY(setup->driver.remove(&setup->driver, tombstone));
    return ckpt__sync_directory_of(&setup->driver, &setup->options, tombstone);
}

static ckpt_status sync_removal(const ckpt_setup *setup, const char *path) {
    return ckpt__context(ckpt__sync_directory_of(&setup->driver, &setup->options, path),
                         "the outcome is unknown, since a power loss could bring %s back",
                         ckpt__path_base(path));
}

ckpt_status ckpt__member_remove(ckpt_members *m, const char *path, bool held) {
    const ckpt_setup *setup = m->setup;
    const ckpt_driver *driver = &setup->driver;
    member_names names;
    CKPT_TRY(name_member(path, &names));
    if (ckpt__is_absent(driver, names.root.text)) {
        CKPT_TRY(driver->remove(driver, path));
        return sync_removal(setup, path);
    }
    if (ckpt__exists(driver, names.tombstone.text)) CKPT_TRY(clear_tombstone(setup, &names));
    ckpt_status status = driver->rename(driver, path, names.tombstone.text, true);
    if (status == CKPT_ENOENT) return CKPT_OK;
    if (status == CKPT_OK) status = sync_removal(setup, path);
    if (status == CKPT_OK && !held && clear_tombstone(setup, &names) == CKPT_OK)
        ckpt__remove_empty_root(driver, names.root.text);
    else
        m->has_orphans = true;
    return status;
}

typedef struct {
    const ckpt_pattern *pattern;
    ckpt_buffer numbers; /* int64_t */
} root_search;

static void add_root(void *context, const char *name) {
    root_search *search = context;
    size_t length = strlen(name), suffix = strlen(CKPT_ROOT_SUFFIX);
    if (length <= suffix || strcmp(name + length - suffix, CKPT_ROOT_SUFFIX) != 0) return;
    char member[NAME_MAX + 1];
    int64_t number = 0;
    (void)snprintf(member, sizeof member, "%.*s", (int)(length - suffix), name);
    if (ckpt__pattern_matches(search->pattern, member, &number, NULL))
        ckpt__buffer_add(&search->numbers, &number, sizeof number);
}

typedef ckpt_status (*root_visitor)(ckpt_members *m, const member_names *names, uint64_t nonce);

/* Visits every root, with or without a member, and gives a failure if any visit does. */
static ckpt_status each_root(ckpt_members *m, root_visitor visit, uint64_t nonce) {
    const ckpt_driver *driver = &m->setup->driver;
    root_search search = {.pattern = &m->pattern};
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s", (int)m->pattern.name_at, m->pattern.text);
    ckpt_status status = driver->list(driver, path[0] ? path : ".", add_root, &search);
    if (status == CKPT_OK) status = ckpt__buffer_status(&search.numbers);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, search.numbers); i++) {
        member_names names;
        ckpt_status own =
            ckpt__pattern_path(&m->pattern, CKPT_ITEMS(int64_t, search.numbers)[i], path);
        if (own == CKPT_OK) own = name_member(path, &names);
        if (own == CKPT_OK) own = visit(m, &names, nonce);
        if (own != CKPT_OK) status = own;
    }
    ckpt__buffer_free(&search.numbers);
    return status;
}

static ckpt_status remove_drafted(ckpt_members *m, const member_names *names, uint64_t nonce) {
    ckpt_buffer ids = {0};
    ckpt_status status = ckpt__list_step_directories(&m->setup->driver, names->root.text, &ids);
    /* An empty root may have lost the draft's directory in memory only. */
    bool is_suspect = ids.size == 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_subfile, ids); i++)
        is_suspect |= CKPT_ITEMS(ckpt_subfile, ids)[i].nonce == nonce;
    ckpt__buffer_free(&ids);
    if (status != CKPT_OK || !is_suspect) return status;
    CKPT_TRY(remove_unowned(m->setup, names, nonce, UINT64_MAX));
    ckpt__remove_empty_root(&m->setup->driver, names->root.text);
    return CKPT_OK;
}

ckpt_status ckpt__remove_dead_draft(ckpt_members *m, const char *path) {
    uint64_t nonce = 0;
    ckpt_status status = ckpt__read_own_nonce(m->setup, path, &nonce);
    if (status == CKPT_OK) status = each_root(m, remove_drafted, nonce);
    if (status != CKPT_ENOENT && status != CKPT_ECORRUPT) CKPT_TRY(status);
    return m->setup->driver.remove(&m->setup->driver, path);
}

static ckpt_status sweep_root(ckpt_members *m, const member_names *names, uint64_t unused) {
    (void)unused;
    const ckpt_setup *setup = m->setup;
    if (ckpt__exists(&setup->driver, names->tombstone.text))
        CKPT_TRY(clear_tombstone(setup, names));
    if (ckpt__exists(&setup->driver, names->draft.text) && ckpt__check_idle(names->path) == CKPT_OK)
        CKPT_TRY(setup->driver.remove(&setup->driver, names->draft.text));
    ckpt_volume *v = NULL;
    ckpt_status status = ckpt__volume_open(setup, names->path, CKPT_ACCESS_READ, &v);
    if (status == CKPT_OK) status = ckpt__sweep_subfiles(v, false);
    if (status == CKPT_OK) m->has_orphans |= v->lease.has_orphans;
    if (status == CKPT_ENOENT) ckpt__remove_empty_root(&setup->driver, names->root.text);
    ckpt__volume_free(v);
    return status == CKPT_ENOENT || status == CKPT_ECORRUPT ? CKPT_OK : status;
}

void ckpt__members_sweep(ckpt_members *m) {
    m->has_orphans = ckpt__held_below(&m->setup->lock) > 0;
    if (!m->has_orphans && each_root(m, sweep_root, 0) != CKPT_OK) m->has_orphans = true;
}
