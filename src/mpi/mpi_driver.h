/* The MPI-IO storage driver. */
#ifndef CKPT_MPI_DRIVER_H
#define CKPT_MPI_DRIVER_H

#include "src/storage/driver.h"

/* With io=posix it leaves every transfer to the POSIX driver. */
ckpt_driver ckpt__mpi_driver(void);

/* ---- Between the driver's own files ---- */

enum { CKPT_LONGEST_MPI_PATH = 230 };

typedef struct {
    char text[CKPT_LONGEST_MPI_PATH + 2];
} ckpt_mpi_path;

/* Tells whether the file has a name that MPI can use. */
bool ckpt__mpi_name_of(const ckpt_descriptor *file, ckpt_mpi_path *path);
/* Layout hints act when a file is created, and all others on a handle. */
bool ckpt__mpi_has_hints(const ckpt_options *options, bool for_layout);
/* Opens `path` on `comm`, with the access and hints of `file`. */
ckpt_status ckpt__mpi_open(MPI_Comm comm, const char *path, const ckpt_descriptor *file,
                           MPI_File *out);

ckpt_agreed ckpt__mpi_join(const ckpt_driver *d, ckpt_descriptor *file, ckpt_group *g);
void ckpt__mpi_leave(const ckpt_driver *d, ckpt_descriptor *file);
bool ckpt__mpi_read_all(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset, void *data,
                        size_t size);
bool ckpt__mpi_write_all(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                         const void *data, size_t size);

#endif
