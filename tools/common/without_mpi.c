/* The back end of parallel.h for a program that links no MPI.
 * Invariant: a process that may be one of several never runs the command here. It becomes the same
 * tool built with MPI, which lies beside this one, or it fails. */
#include "launcher.h"
#include "parallel.h"

#include <errno.h>
#include <unistd.h>

#define SUFFIX "-mpi"

ckpt_ranks cli_ranks(void) {
    return (ckpt_ranks){.size = 1};
}

ckpt_status cli_open(const char *path, ckpt_mode mode, const char *options, ckpt_container **out) {
    return ckpt_open_serial(path, mode, options, out);
}

cli_exit cli_parallel_main(const cli_tool *tool, int argc, char **argv) {
    const char *variable = cli_find_launcher().variable;
    if (!variable) return cli_main(tool, argc, argv, 0, 1);
    char path[PATH_MAX + sizeof SUFFIX];
    ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);
    if (length > 0) {
        memcpy(path + length, SUFFIX, sizeof SUFFIX);
        execv(path, argv);
    }
    cli_warn(&(cli_call){.tool = tool},
             "%s shows a launcher, but %s" SUFFIX " cannot be run from beside this program (%s); "
             "install it, or run without a launcher",
             variable, tool->name, strerror(errno));
    return CLI_FAILED;
}
