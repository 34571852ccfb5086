/* What the mount table says about the locks on a path's file system. */
#ifndef CKPT_MOUNT_H
#define CKPT_MOUNT_H

#include <stdbool.h>

typedef struct {
    bool span_nodes;   /* a lock excludes every process that can reach the file, on any node */
    bool outlive_node; /* the server keeps a dead node's locks for minutes */
    bool used_by_mpi;  /* MPI-IO locks whole files here, so a lock on a container would block it */
} ckpt_lock_traits;

/* For an absolute path with no links. All are false for a file system that is not known. */
ckpt_lock_traits ckpt__lock_traits(const char *path);

#endif
