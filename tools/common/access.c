#include "access.h"

#include "ckpt_tools.h"
#include "util/paths.h"

#include <errno.h>
#include <string.h>
#include <sys/xattr.h>

#define LIST_NAME "system.posix_acl_access"

enum { OTHERS = S_IRWXG | S_IRWXO, LONGEST_LIST = 4096 };

/* FNV-1a. */
static uint64_t audience_of(gid_t group, const uint8_t *list, ssize_t size) {
    uint64_t digest = group;
    for (ssize_t i = 0; i < size; i++)
        digest = (digest ^ list[i]) * UINT64_C(0x100000001b3);
    return digest;
}

static ckpt_status add_denials(void *context, const char *path, const int64_t *number) {
    (void)number;
    struct stat file, *info = &file;
    if (stat(path, info) != 0) return CKPT_OK;
    cli_access *all = context;
    uint8_t list[LONGEST_LIST];
    ssize_t size = getxattr(path, LIST_NAME, list, sizeof list);
    bool listed = size >= 0 || errno == ERANGE;
    /* A directory that may be read may be entered. */
    mode_t allowed = info->st_mode | (info->st_mode & (S_IRGRP | S_IROTH)) >> 2;
    /* In another group, anyone may fall in either class. With a list, the bits tell too little. */
    mode_t everyone = listed ? 0 : allowed & allowed >> 3 & S_IRWXO;
    mode_t unlike = OTHERS & ~(everyone | everyone << 3);
    uint64_t audience = audience_of(info->st_gid, list, size);
    /* The files so far deny nothing, so their audience does not matter. */
    if (!all->unlike) all->audience = audience;
    all->alike |= audience == all->audience ? OTHERS & ~allowed : unlike;
    all->unlike |= unlike;
    return CKPT_OK;
}

cli_access cli_access_of(const char *source) {
    cli_access all = {0};
    (void)ckpt_each_file(source, add_denials, &all);
    return all;
}

ckpt_status cli_restrict(int fd, const cli_access *limit) {
    struct stat info;
    if (fstat(fd, &info) != 0) return ckpt__fail_errno(errno, "cannot get the permissions");
    uint8_t list[LONGEST_LIST];
    ssize_t size = fgetxattr(fd, LIST_NAME, list, sizeof list);
    bool alike = audience_of(info.st_gid, list, size) == limit->audience;
    mode_t denied = info.st_mode & (alike ? limit->alike : limit->alike | limit->unlike);
    /* Where a mount sets every file's mode, as on FAT, there is nothing to choose. */
    if (!denied || fchmod(fd, info.st_mode & ~denied & ~(mode_t)S_IFMT) == 0 || errno == EPERM ||
        errno == ENOTSUP)
        return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot keep the result as private as its source");
}

typedef struct {
    const char *name;
    struct stat target;
    bool found;
} search;

/* Any name may lead to a container's one file, but a step's file is known by its own name. */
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
