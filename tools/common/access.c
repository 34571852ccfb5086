#include "access.h"

#include "ckpt_tools.h"
#include "util/paths.h"

#include <errno.h>
#include <string.h>

static ckpt_status add_denials(void *privacy, const char *path, const int64_t *number) {
    (void)number;
    ckpt__privacy_note_exactly(privacy, path);
    return CKPT_OK;
}

ckpt_privacy cli_access_of(const char *source) {
    ckpt_privacy all = {0};
    (void)ckpt_each_file(source, add_denials, &all);
    return all;
}

ckpt_status cli_restrict(int fd, const ckpt_privacy *limit) {
    int cause = ckpt__privacy_restrict(limit, fd, NULL);
    /* Where a mount sets every file's mode, as on FAT, there is nothing to choose. */
    if (cause == 0 || cause == EPERM || cause == ENOTSUP) return CKPT_OK;
    return ckpt__fail_errno(cause, "cannot keep the result as private as its source");
}

typedef struct {
    const char *name;
    struct stat target;
    bool found;
} search;

/* A container of one file is recognised under any name, but a series' file only under its own. */
static ckpt_status compare_file(void *context, const char *path, const int64_t *number) {
    search *s = context;
    struct stat info;
    s->found |= (!number || strcmp(ckpt__path_base(path), s->name) == 0) &&
                stat(path, &info) == 0 && info.st_dev == s->target.st_dev &&
                info.st_ino == s->target.st_ino;
    return CKPT_OK;
}

bool cli_is_source(const char *source, const char *path) {
    search s = {.name = ckpt__path_base(path)};
    if (stat(path, &s.target) == 0) (void)ckpt_each_file(source, compare_file, &s);
    return s.found;
}
