/* The MPI back end of a group. */
#ifndef CKPT_MPI_GROUP_H
#define CKPT_MPI_GROUP_H

#include "src/comm/group.h"

/* Duplicates `comm`. End `*out` with ckpt__group_free(). */
ckpt_agreed ckpt__mpi_group(MPI_Comm comm, ckpt_group *out);
MPI_Comm ckpt__mpi_comm(const ckpt_group *g);

#endif
