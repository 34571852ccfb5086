#include "unpacking.h"

#include "ckpt_tools.h"
#include "scr/metadata/prefix.h"
#include "tools/common/parallel.h"
#include "util/caches.h"
#include "util/safe_create.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    unpacking *target;
    ckpt_reader *reader;
    bool is_fuse;
    uint64_t seen;
} visit;

/* A directory's path ends with a slash. */
static bool has_path(const unpacking *target, const char *path, size_t length) {
    return ckpt__table_find(&target->paths, ckpt__hash(path, length), 0) != NULL;
}

static bool is_taken(const unpacking *target, const char *name) {
    char directory[CKPT_MAX_NAME + sizeof "/"];
    size_t length = (size_t)snprintf(directory, sizeof directory, "%s/", name);
    for (size_t end = 1; end < length; end++)
        if (directory[end] == '/' && has_path(target, directory, end)) return true;
    return has_path(target, directory, length);
}

static ckpt_status note_paths(void *paths, const ckpt_entry *entry) {
    for (const char *at = entry->name; *at; at++)
        if (*at == '/' || !at[1])
            CKPT_TRY(ckpt__table_set(paths, ckpt__hash(entry->name, (size_t)(at + 1 - entry->name)),
                                     "", 0));
    return CKPT_OK;
}

/* The ranks take the entries in turn. */
static bool is_own(visit *v) {
    const cli_call *call = v->target->call;
    return v->seen++ % (uint64_t)call->ranks == (uint64_t)call->rank;
}

static ckpt_status check_entry(void *context, const ckpt_entry *entry) {
    const visit *v = context;
    if (entry->is_array)
        return CKPT_FAIL(CKPT_EREJECTED, "%s is an array, and SCR holds only files", entry->name);
    size_t first_part = strcspn(entry->name, "/");
    if (first_part == strlen(CKPT_SCR_METADATA) &&
        memcmp(entry->name, CKPT_SCR_METADATA, first_part) == 0)
        return CKPT_FAIL(CKPT_EREJECTED, "%s would lie among SCR's metadata", entry->name);
    /* Under another path, SCR would hand a restart the other step's file without a word. */
    if (is_taken(v->target, entry->name))
        return CKPT_FAIL(CKPT_EREJECTED,
                         "another step has taken the path %s; --steps gives this "
                         "one a prefix of its own",
                         entry->name);
    return CKPT_OK;
}

static ckpt_status unpack_entry(void *context, const ckpt_entry *entry) {
    visit *v = context;
    if (is_own(v)) {
        ckpt_new_file file;
        CKPT_TRY(ckpt__create_below(v->target->root, entry->name, false, &file));
        ckpt_status status = cli_restrict(file.fd, &v->target->limit);
        if (status == CKPT_OK) status = ckpt_unpack_file(v->reader, entry->name, file.fd);
        /* The syncfs() at the end does not reach a server through FUSE. */
        if (status == CKPT_OK && v->is_fuse && fsync(file.fd) != 0)
            status = ckpt__fail_errno(errno, "cannot sync %s", entry->name);
        CKPT_TRY(ckpt__finish_below(&file, status));
    }
    cli_progress_advance(&v->target->progress, entry->size);
    return CKPT_OK;
}

/* Removes an entry's file, and the directories that this empties. */
static ckpt_status remove_entry(void *context, const ckpt_entry *entry) {
    visit *v = context;
    if (!is_own(v)) return CKPT_OK;
    char path[CKPT_MAX_NAME + 1];
    (void)snprintf(path, sizeof path, "%s", entry->name);
    (void)unlinkat(v->target->root, path, 0);
    for (char *slash; (slash = strrchr(path, '/')) != NULL;) {
        *slash = '\0';
        if (unlinkat(v->target->root, path, AT_REMOVEDIR) != 0) break;
    }
    return CKPT_OK;
}

ckpt_status unpack_step(unpacking *target, ckpt_reader *r, bool is_last) {
    visit v = {target, r, .is_fuse = ckpt__file_system_of(target->root) == CKPT_FUSE_MAGIC};
    bool leader = target->call->rank == 0;
    CKPT_TRY(cli_agree(leader ? ckpt_each_entry(r, NULL, check_entry, &v) : CKPT_OK));
    ckpt_failure failure = {0};
    if (ckpt__remember(&failure, cli_agree(ckpt_each_entry(r, NULL, unpack_entry, &v))) == CKPT_OK)
        return cli_agree(leader && !is_last ? ckpt_each_entry(r, NULL, note_paths, &target->paths)
                                            : CKPT_OK);
    /* The check showed that every one of these paths was free. Each rank removes its own files,
     * which another node might not see, and all have done so before the next step begins. */
    v.seen = 0;
    (void)ckpt_each_entry(r, NULL, remove_entry, &v);
    (void)cli_agree(CKPT_OK);
    return ckpt__recall(&failure);
}
