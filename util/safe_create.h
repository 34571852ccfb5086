/* Creates files below a directory, and never outside it: a name cannot climb with "..", and no
 * symbolic link below the directory is followed, even one that appears meanwhile. */
#ifndef CKPT_SAFE_CREATE_H
#define CKPT_SAFE_CREATE_H

#include "error.h"

/* Opens `path` to serve as a root, creating it and its parents as needed. This path is the user's
 * own, so links in it are followed. The caller closes `*root`. */
ckpt_status ckpt__open_root(const char *path, int *root);

/* A file that gets its name only once it is whole. */
typedef struct {
    int fd; /* empty, and open for reading and writing */
    int directory;
    const char *name, *leaf; /* borrowed */
    char temporary[40];
    bool replace;
} ckpt_new_file;

/* Starts the file `name`, an entry name, and creates its directories. CKPT_EEXIST if the name is
 * taken, unless `replace` is set; a link of that name is then replaced, not followed. */
ckpt_status ckpt__create_below(int root, const char *name, bool replace, ckpt_new_file *file);
/* Closes the file. If `status` is CKPT_OK it gets its name; otherwise it is removed and `status`
 * is returned. Nothing is synced. */
ckpt_status ckpt__finish_below(ckpt_new_file *file, ckpt_status status);

/* renameat() in one directory. Unless `replace` is set, CKPT_EEXIST if `to` exists. */
ckpt_status ckpt__rename_in(int directory, const char *from, const char *to, bool replace);

#endif
