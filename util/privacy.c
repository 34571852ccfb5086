#include "privacy.h"

#include "checksum.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#define LIST_NAME "system.posix_acl_access"

enum { OTHERS = S_IRWXG | S_IRWXO, BITS = 6, LONGEST_LIST = 4096 };

/* Positions in `facts`. Each of the two masks takes one fact for each of its bits. */
enum {
    DENIED_TO_SAME_AUDIENCE = 0,
    DENIED_TO_OTHER_AUDIENCE = BITS,
    HIGHEST_AUDIENCE = 2 * BITS,
    LOWEST_AUDIENCE, /* subtracted from INT64_MAX */
    LISTS_COUNT      /* audiences include access control lists */
};
_Static_assert(LISTS_COUNT + 1 == CKPT_PRIVACY_FACTS, "the header must have room for every fact");

/* A digest below 2^63. A negative `size` stands for no list. */
static uint64_t audience_of(gid_t group, const uint8_t *list, ssize_t size) {
    return (group ^ (size > 0 ? ckpt__checksum(list, (size_t)size) : 0)) & INT64_MAX;
}

void ckpt__privacy_merge(ckpt_privacy *privacy, const ckpt_privacy *other) {
    for (size_t i = 0; i < CKPT_PRIVACY_FACTS; i++)
        if (other->facts[i] > privacy->facts[i]) privacy->facts[i] = other->facts[i];
}

static void add_source(ckpt_privacy *privacy, mode_t allowed, uint64_t audience, bool has_list) {
    /* In another group, anyone may fall in either class. With a list, the bits tell too little. */
    mode_t everyone = has_list ? 0 : allowed & allowed >> 3 & S_IRWXO;
    if (everyone == S_IRWXO) return;
    ckpt_privacy source = {
        {[HIGHEST_AUDIENCE] = audience, [LOWEST_AUDIENCE] = INT64_MAX - audience}};
    for (int bit = 0; bit < BITS; bit++) {
        source.facts[DENIED_TO_SAME_AUDIENCE + bit] = ~allowed >> bit & 1;
        source.facts[DENIED_TO_OTHER_AUDIENCE + bit] = ~(everyone | everyone << 3) >> bit & 1;
    }
    ckpt__privacy_merge(privacy, &source);
}

void ckpt__privacy_note_exactly(ckpt_privacy *privacy, const char *path) {
    struct stat info;
    if (stat(path, &info) != 0) return;
    uint8_t list[LONGEST_LIST];
    ssize_t size = getxattr(path, LIST_NAME, list, sizeof list);
    bool has_list = size >= 0 || errno == ERANGE;
    /* A result that is a directory may be entered by whoever may read its source. */
    mode_t allowed = info.st_mode | (info.st_mode & (S_IRGRP | S_IROTH)) >> 2;
    add_source(privacy, allowed, audience_of(info.st_gid, list, size), has_list);
    privacy->facts[LISTS_COUNT] = true;
}

void ckpt__privacy_note(ckpt_privacy *privacy, const struct stat *info) {
    mode_t readers = S_ISDIR(info->st_mode) ? info->st_mode << 2 : info->st_mode;
    mode_t allowed = !(readers & S_IRGRP) ? 0 : readers & S_IROTH ? OTHERS : S_IRWXG;
    add_source(privacy, allowed, audience_of(info->st_gid, NULL, -1), false);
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

static mode_t mask_at(const uint64_t *facts) {
    mode_t mask = 0;
    for (int bit = 0; bit < BITS; bit++)
        mask |= (mode_t)facts[bit] << bit;
    return mask;
}

mode_t ckpt__privacy_denied_to_any(const ckpt_privacy *privacy) {
    return mask_at(privacy->facts + DENIED_TO_OTHER_AUDIENCE);
}

mode_t ckpt__privacy_denied(const ckpt_privacy *privacy) {
    const uint64_t *facts = privacy->facts;
    bool one_audience = facts[HIGHEST_AUDIENCE] + facts[LOWEST_AUDIENCE] == INT64_MAX;
    return mask_at(facts + (one_audience ? DENIED_TO_SAME_AUDIENCE : DENIED_TO_OTHER_AUDIENCE));
}

int ckpt__privacy_restrict(const ckpt_privacy *privacy, int fd, const char *path) {
    const uint64_t *facts = privacy->facts;
    mode_t denied = ckpt__privacy_denied_to_any(privacy);
    if (!denied) return 0;
    struct stat info;
    if ((path ? stat(path, &info) : fstat(fd, &info)) != 0) return errno;
    uint8_t list[LONGEST_LIST];
    ssize_t size = !facts[LISTS_COUNT] ? -1
                   : path              ? getxattr(path, LIST_NAME, list, sizeof list)
                                       : fgetxattr(fd, LIST_NAME, list, sizeof list);
    if (facts[HIGHEST_AUDIENCE] == audience_of(info.st_gid, list, size))
        denied = ckpt__privacy_denied(privacy);
    if (!(info.st_mode & denied)) return 0;
    mode_t mode = info.st_mode & ~denied & ~(mode_t)S_IFMT;
    return (path ? chmod(path, mode) : fchmod(fd, mode)) == 0 ? 0 : errno;
}
