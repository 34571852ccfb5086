/* Who may not read a set of files. A container has one mode for all that it holds, so it is closed
 * to whoever one of its files was closed to, and so is each file that comes out of it. */
#ifndef CKPT_SCR_PRIVACY_H
#define CKPT_SCR_PRIVACY_H

#include "ckpt_tools.h"
#include "util/bytes.h"

#include <sys/stat.h>

enum {
    CKPT_CLOSED_TO_OTHERS,
    CKPT_CLOSED_TO_GROUP,
    CKPT_HIGHEST_GROUP,    /* of the files that are closed to others */
    CKPT_LOWEST_GROUP_NOT, /* the same, with its bits inverted */
    CKPT_PRIVACY_FACTS
};

/* Zeroed is open to all. The facts of two sets merge by their maximum. */
typedef struct {
    uint64_t facts[CKPT_PRIVACY_FACTS];
} ckpt_privacy;

/* Adds a file, or a directory on the way to one. */
void ckpt__privacy_note(ckpt_privacy *privacy, const struct stat *info);
/* Adds the directories above `path` whose paths have at least `shortest` bytes. */
void ckpt__privacy_note_parents(ckpt_privacy *privacy, const char *path, size_t shortest);
void ckpt__privacy_merge(ckpt_privacy *privacy, const ckpt_privacy *other);

/* Closes an open file, before anything is written to it, to those whom `privacy` keeps out. */
ckpt_status ckpt__privacy_restrict(const ckpt_privacy *privacy, int fd);
/* Collective. Merges the ranks' facts, and does the same to the file that `w` writes. */
ckpt_status ckpt__privacy_restrict_container(ckpt_privacy *privacy, ckpt_ranks ranks,
                                             ckpt_writer *w);

#endif
