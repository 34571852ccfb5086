/* The subcommands of ckpt-convert. Each runs on every rank of MPI_COMM_WORLD. */
#ifndef CKPT_CONVERT_COMMANDS_H
#define CKPT_CONVERT_COMMANDS_H

#include "tools/common/cli.h"

extern const cli_command from_scr_command, to_scr_command, from_dir_command;
/* These two exist only with CKPT_HAVE_HDF5. */
extern const cli_command from_hdf5_command, to_hdf5_command;
/* Starts the HDF5 library. Call it before MPI starts. */
void start_hdf5(void);

#endif
