/* The storage seam's MPI-IO driver. */
#ifndef CKPT_MPI_STORAGE_H
#define CKPT_MPI_STORAGE_H

#include "src/base/storage.h"

/* With io=posix it passes every call to the POSIX driver. */
ckpt_driver ckpt__mpi_driver(void);

#endif
