#include "unpacking.h"

#include "ckpt_tools.h"
#include "scr/metadata/prefix.h"
#include "tools/common/parallel.h"
#include "util/safe_create.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    unpacking *target;
    ckpt_reader *reader;
    uint64_t seen;
} visit;

static ckpt_status check_entry(void *context, const ckpt_entry *entry) {
    const visit *v = context;
    if (entry->is_array)
        return CKPT_FAIL(CKPT_EREJECTED, "%s is an array, and SCR holds only files", entry->name);
    size_t first_part = strcspn(entry->name, "/");
    if (first_part == strlen(CKPT_SCR_METADATA) &&
        memcmp(entry->name, CKPT_SCR_METADATA, first_part) == 0)
        return CKPT_FAIL(CKPT_EREJECTED, "%s would lie among SCR's metadata", entry->name);
    /* Under another path, SCR would hand a restart the other step's file without a word. */
    struct stat info;
    if (fstatat(v->target->root, entry->name, &info, AT_SYMLINK_NOFOLLOW) == 0 || errno == ENOTDIR)
        return CKPT_FAIL(CKPT_EREJECTED,
                         "another step has taken the path %s; --steps gives this "
                         "one a prefix of its own",
                         entry->name);
    return CKPT_OK;
}

static ckpt_status unpack_entry(void *context, const ckpt_entry *entry) {
    visit *v = context;
    const cli_call *call = v->target->call;
    if (v->seen++ % (uint64_t)call->ranks == (uint64_t)call->rank) {
        ckpt_new_file file;
        CKPT_TRY(ckpt__create_below(v->target->root, entry->name, false, &file));
        ckpt_status status = cli_restrict(file.fd, &v->target->limit);
        if (status == CKPT_OK) status = ckpt_unpack_file(v->reader, entry->name, file.fd);
        CKPT_TRY(ckpt__finish_below(&file, status));
    }
    cli_progress_advance(&v->target->progress, entry->size);
    return CKPT_OK;
}

/* Removes an entry's file, and the directories that this empties. */
static ckpt_status remove_entry(void *context, const ckpt_entry *entry) {
    const visit *v = context;
    char path[CKPT_MAX_NAME + 1];
    (void)snprintf(path, sizeof path, "%s", entry->name);
    (void)unlinkat(v->target->root, path, 0);
    for (char *slash; (slash = strrchr(path, '/')) != NULL;) {
        *slash = '\0';
        if (unlinkat(v->target->root, path, AT_REMOVEDIR) != 0) break;
    }
    return CKPT_OK;
}

ckpt_status unpack_step(unpacking *target, ckpt_reader *r) {
    visit v = {.target = target, .reader = r};
    bool leader = target->call->rank == 0;
    CKPT_TRY(cli_agree(leader ? ckpt_each_entry(r, NULL, check_entry, &v) : CKPT_OK));
    ckpt_failure failure = {0};
    if (ckpt__remember(&failure, cli_agree(ckpt_each_entry(r, NULL, unpack_entry, &v))) == CKPT_OK)
        return CKPT_OK;
    /* The check showed that every one of these paths was free. */
    if (leader) (void)ckpt_each_entry(r, NULL, remove_entry, &v);
    return ckpt__recall(&failure);
}
