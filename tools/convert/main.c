/* ckpt-convert: moves data between containers and other formats. */
#include "commands.h"

#include "tools/common/parallel.h"

static const cli_command *const commands[] = {
    &from_scr_command,
    &to_scr_command,
    &from_dir_command,
#ifdef CKPT_HAVE_HDF5
    &from_hdf5_command,
    &to_hdf5_command,
#endif
    NULL,
};

static const cli_tool tool = {
    .name = "ckpt-convert",
    .summary = "Move data between ckpt containers and other formats, alone or under mpiexec",
    .commands = commands,
};

int main(int argc, char **argv) {
#ifdef CKPT_HAVE_HDF5
    start_hdf5();
#endif
    return (int)cli_parallel_main(&tool, argc, argv);
}
