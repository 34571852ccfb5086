/* Paths, and making and removing directories. */
#ifndef CKPT_PATHS_H
#define CKPT_PATHS_H

#include "buffer.h"

/* "directory/name", in `arena`; NULL if memory runs out. */
char *ckpt__path_join(ckpt_arena *arena, const char *directory, const char *name);
/* What follows the last slash of `path`. */
const char *ckpt__path_base(const char *path);
/* The directory that holds `path`, "." if it names none, in `arena`; NULL if memory runs out. */
char *ckpt__path_directory(ckpt_arena *arena, const char *path);
/* Like realpath(), but the file, or the one that a link names, need not exist. */
ckpt_status ckpt__path_resolve(ckpt_arena *arena, const char *path, const char **out);
/* ".NAME.suffix" beside `path`, shortened if need be (WRT-9). Free it. NULL if memory runs out. */
char *ckpt__hidden_sibling(const char *path, const char *suffix);

/* Makes `path` and whatever is missing above it. Several processes may do so at once. */
ckpt_status ckpt__make_directories(const char *path);
/* Makes whatever is missing above `path`. */
ckpt_status ckpt__make_parents(const char *path);
/* Removes `path` with all that is in it. A symbolic link is removed, never followed. A path that
 * does not exist is no failure. */
ckpt_status ckpt__remove_tree(const char *path);

#endif
