/* The MPI-IO storage driver. */
#ifndef CKPT_MPI_DRIVER_H
#define CKPT_MPI_DRIVER_H

#include "src/storage/driver.h"

/* With io=posix it leaves every transfer to the POSIX driver. */
ckpt_driver ckpt__mpi_driver(void);

#endif
