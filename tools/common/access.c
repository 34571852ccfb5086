#include "access.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#define LIST_NAME "system.posix_acl_access"

enum { OTHERS = S_IRWXG | S_IRWXO, LONGEST_LIST = 4096 };

static const char *last_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The "%T" or "%06T" in a series' name, and its end; NULL for a file. */
static const char *find_field(const char *name, const char **end) {
    for (const char *at = strchr(name, '%'); at; at = strchr(at + 1, '%')) {
        *end = at + 1 + strspn(at + 1, "0123456789");
        if (*(*end)++ == 'T') return at;
    }
    return NULL;
}

/* Whether `name` has a number where the series has its field. Any name may lead to a file. */
static bool may_belong(const char *source, const char *name) {
    const char *pattern = last_name(source), *end = NULL, *field = find_field(pattern, &end);
    if (!field) return true;
    size_t before = (size_t)(field - pattern), around = before + strlen(end), size = strlen(name);
    return size > around && strncmp(name, pattern, before) == 0 &&
           strspn(name + before, "-0123456789") >= size - around &&
           strcmp(name + size - strlen(end), end) == 0;
}

typedef void (*file_visitor)(void *context, const char *path, const struct stat *info);

static void each_file(const char *source, file_visitor visit, void *context) {
    struct stat info;
    const char *end = NULL;
    if (!find_field(last_name(source), &end)) {
        if (stat(source, &info) == 0) visit(context, source, &info);
        return;
    }
    char path[PATH_MAX];
    int above = (int)(last_name(source) - source);
    (void)snprintf(path, sizeof path, "%.*s.", above, source);
    DIR *directory = opendir(path);
    if (!directory) return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        (void)snprintf(path, sizeof path, "%.*s%s", above, source, entry->d_name);
        if (may_belong(source, entry->d_name) && stat(path, &info) == 0)
            visit(context, path, &info);
    }
    (void)closedir(directory);
}

/* FNV-1a. */
static uint64_t audience_of(gid_t group, const uint8_t *list, ssize_t size) {
    uint64_t digest = group;
    for (ssize_t i = 0; i < size; i++)
        digest = (digest ^ list[i]) * UINT64_C(0x100000001b3);
    return digest;
}

static void add_denials(void *context, const char *path, const struct stat *info) {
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
}

cli_access cli_access_of(const char *source) {
    cli_access all = {0};
    each_file(source, add_denials, &all);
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
    struct stat target;
    bool found;
} search;

static void compare_file(void *context, const char *path, const struct stat *info) {
    (void)path;
    search *s = context;
    s->found |= info->st_dev == s->target.st_dev && info->st_ino == s->target.st_ino;
}

bool cli_is_source(const char *source, const char *path) {
    search s = {0};
    if (may_belong(source, last_name(path)) && stat(path, &s.target) == 0)
        each_file(source, compare_file, &s);
    return s.found;
}
