#include "privacy.h"

#include "ckpt_tools.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

void ckpt__privacy_merge(ckpt_privacy *privacy, const ckpt_privacy *other) {
    for (size_t i = 0; i < CKPT_PRIVACY_FACTS; i++)
        if (other->facts[i] > privacy->facts[i]) privacy->facts[i] = other->facts[i];
}

void ckpt__privacy_note(ckpt_privacy *privacy, const struct stat *info) {
    bool directory = S_ISDIR(info->st_mode);
    bool group = info->st_mode & (directory ? S_IXGRP : S_IRGRP);
    if (group && (info->st_mode & (directory ? S_IXOTH : S_IROTH))) return;
    ckpt__privacy_merge(privacy,
                        &(ckpt_privacy){{true, !group, info->st_gid, (gid_t)~info->st_gid}});
}

void ckpt__privacy_note_parents(ckpt_privacy *privacy, const char *path, size_t shortest) {
    char parent[PATH_MAX];
    (void)snprintf(parent, sizeof parent, "%s", path);
    for (char *slash; (slash = strrchr(parent, '/')) && (size_t)(slash - parent) >= shortest;) {
        struct stat info;
        *slash = '\0';
        if (stat(parent, &info) == 0) ckpt__privacy_note(privacy, &info);
    }
}

/* The bits to clear in a file that must be closed to others. */
static mode_t excess(const ckpt_privacy *privacy, const struct stat *info) {
    const uint64_t *facts = privacy->facts;
    bool group = !facts[CKPT_CLOSED_TO_GROUP] && facts[CKPT_HIGHEST_GROUP] == info->st_gid &&
                 facts[CKPT_LOWEST_GROUP_NOT] == (gid_t)~info->st_gid;
    return info->st_mode & (group ? S_IRWXO : S_IRWXG | S_IRWXO);
}

ckpt_status ckpt__privacy_restrict(const ckpt_privacy *privacy, int fd) {
    if (!privacy->facts[CKPT_CLOSED_TO_OTHERS]) return CKPT_OK;
    struct stat info;
    if (fstat(fd, &info) == 0 &&
        (!excess(privacy, &info) ||
         fchmod(fd, info.st_mode & ACCESSPERMS & ~excess(privacy, &info)) == 0))
        return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot make a file as private as the container");
}

ckpt_status ckpt__privacy_restrict_container(ckpt_privacy *privacy, ckpt_ranks ranks,
                                             ckpt_writer *w) {
    CKPT_TRY(ckpt_reduce(ranks, CKPT_OK, privacy->facts, CKPT_PRIVACY_FACTS, CKPT_MAXIMUM));
    if (!privacy->facts[CKPT_CLOSED_TO_OTHERS]) return CKPT_OK;
    const char *path = ckpt_writer_path(w);
    struct stat info;
    bool done = ranks.rank != 0 ||
                (stat(path, &info) == 0 &&
                 (!excess(privacy, &info) ||
                  chmod(path, info.st_mode & ACCESSPERMS & ~excess(privacy, &info)) == 0));
    return ckpt_agree(
        ranks,
        done ? CKPT_OK
             : ckpt__fail_errno(errno, "cannot make %s as private as the files that it is to hold",
                                path));
}
