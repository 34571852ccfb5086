/* Paths as SCR treats them: as text, with no symbolic link resolved. A file's *real path* is where
 * the program named it, and its *name* is that path relative to the prefix. */
#ifndef CKPT_SCR_PATHS_H
#define CKPT_SCR_PATHS_H

#include "util/error.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#define CKPT_SCR_CONTAINER "scr.ckpt"
#define CKPT_SCR_SUBFILES CKPT_SCR_CONTAINER ".d"
#define CKPT_SCR_HIDDEN ".scr"

/* A path with room for a directory and a name, so that it is the system that refuses a long one. */
typedef struct {
    char text[2 * PATH_MAX];
} ckpt_scr_path;

ckpt_scr_path ckpt__scr_join(const char *directory, const char *name);
/* Gives "directory/", the prefix of every name in that directory. */
ckpt_scr_path ckpt__scr_members(const char *directory);
/* Makes `path` absolute, against the working directory, and folds ".", ".." and "//". */
ckpt_status ckpt__scr_resolve(const char *path, ckpt_scr_path *out);
/* The name within the resolved `path`: "" for the prefix itself, and NULL outside it. */
const char *ckpt__scr_name_in(const char *prefix, const char *path);
/* Whether the name is that of the container, or lies in the hidden directory. */
bool ckpt__scr_is_reserved(const char *name);
/* Bytes of `path` before its last slash; 0 if it has none. */
size_t ckpt__scr_parent_length(const char *path);
bool ckpt__scr_same_parent(const char *path, const char *other);

/* Removes the directories above `name` that are empty, short of `root` and the working one. */
void ckpt__scr_prune(const char *root, const char *name);

/* Visits all that lies below root/name, a directory before its contents. Follows no link. Visitors
 * get names relative to `root`, and what lstat() says of them. */
typedef ckpt_status (*ckpt_scr_tree_visitor)(void *context, const char *name,
                                             const struct stat *info);
ckpt_status ckpt__scr_walk(const char *root, const char *name, ckpt_scr_tree_visitor visit,
                           void *context);

/* As fopen() for reading, of the file as another node has left it. */
FILE *ckpt__scr_read_afresh(const char *path);

#endif
