/* The one public call that names MPI: it plugs the two MPI back ends into the library. */
#include "mpi_driver.h"
#include "mpi_group.h"
#include "src/container/container.h"

ckpt_status ckpt_open(MPI_Comm comm, const char *path, ckpt_mode mode, const char *options,
                      ckpt_container **out) {
    if (out) *out = NULL;
    ckpt_group group;
    CKPT_TRY(ckpt__mpi_group(comm, &group).status);
    ckpt_driver driver = ckpt__mpi_driver();
    return ckpt__open(group, &driver, path, mode, options, out);
}
