/* Subfiles: their names, and the few that a store keeps open. A subfile lies in a *root*, which is
 * NAME.d beside the container NAME, or a directory on a node. Local. */
#ifndef CKPT_SUBFILE_H
#define CKPT_SUBFILE_H

#include "file.h"
#include "format/step.h"

#define CKPT_ROOT_SUFFIX ".d"

typedef struct {
    char text[PATH_MAX];
} ckpt_path;

/* Each is CKPT_ELIMIT if the path is too long. */
ckpt_status ckpt__subfile_root(const ckpt_file *container, ckpt_path *out);
/* The directory of the subfiles that one step wrote (SUB-2). */
ckpt_status ckpt__subfile_directory(const char *root, ckpt_subfile id, ckpt_path *out);
/* Gives the serial and nonce in the name of such a directory, or false if it is no such name. */
bool ckpt__subfile_directory_parse(const char *name, ckpt_subfile *out);
/* Durably makes the directory for `id`, and the root. Only rank 0's calling thread may, since that
 * also removes a root that is empty. */
ckpt_status ckpt__make_step_directory(ckpt_file *container, ckpt_subfile id);
ckpt_status ckpt__subfile_path(const char *root, ckpt_subfile id, ckpt_path *out);

/* As ckpt__file_init(), with the driver and options of `container`. The file never uses MPI-IO, so
 * any one thread may have it. */
ckpt_status ckpt__subfile_init(ckpt_file *f, const ckpt_file *container, const char *root,
                               ckpt_subfile id, ckpt_access access);

/* Makes the subfiles that a step wrote itself durable, whichever job wrote them. */
ckpt_status ckpt__subfiles_sync(const ckpt_file *container, const ckpt_buffer *extents);

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer files;
    size_t oldest;
} ckpt_open_subfiles;

/* Gives a subfile for reading, valid until the next call. A NULL root is the container's. One that
 * is missing is CKPT_ECORRUPT. */
ckpt_status ckpt__subfile_open(ckpt_open_subfiles *open, const ckpt_file *container,
                               const char *root, ckpt_subfile id, ckpt_file **out);
void ckpt__subfiles_close(ckpt_open_subfiles *open);

/* The part of the `nth` routed file that a rank moves into a lane of `ranks` ranks. */
static inline uint32_t ckpt__adopted_part(size_t nth, int rank, int ranks) {
    return (uint32_t)(1 + nth * (size_t)ranks + (size_t)rank);
}

#endif
