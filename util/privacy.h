/* Keeps a result from being open to anyone who may not use one of its sources.
 * A file's *audience* is its group, with its access control list where that is considered. A result
 * with the audience of its sources may keep their permission bits. With another audience, it may
 * keep only what the sources allow to everyone. */
#ifndef CKPT_PRIVACY_H
#define CKPT_PRIVACY_H

#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum { CKPT_PRIVACY_FACTS = 15 };

/* What a set of sources denies. Zeroed denies nothing. Two sets merge by the maximum of each fact,
 * so that ranks can merge theirs in one reduction. */
typedef struct {
    uint64_t facts[CKPT_PRIVACY_FACTS];
} ckpt_privacy;

/* Adds a source with all of its permission bits and its access control list. */
void ckpt__privacy_note_exactly(ckpt_privacy *privacy, const char *path);
/* Adds a source, or a directory on the way to one, but only by who may read or enter it. That needs
 * no further system call, and leaves a result writable by those who may read all of its sources. */
void ckpt__privacy_note(ckpt_privacy *privacy, const struct stat *info);
/* Adds in that way the directories above `path` whose paths have at least `shortest` bytes. */
void ckpt__privacy_note_parents(ckpt_privacy *privacy, const char *path, size_t shortest);
void ckpt__privacy_merge(ckpt_privacy *privacy, const ckpt_privacy *other);

/* The permission bits that a result must not have: if it has the audience of the sources, and
 * whatever audience it has. */
mode_t ckpt__privacy_denied(const ckpt_privacy *privacy);
mode_t ckpt__privacy_denied_to_any(const ckpt_privacy *privacy);
/* Clears the bits of a result that would let in someone whom `privacy` keeps out. The result is the
 * file at `path` or, if that is NULL, the open `fd`. Gives 0, or the errno of the failure. */
int ckpt__privacy_restrict(const ckpt_privacy *privacy, int fd, const char *path);

#endif
