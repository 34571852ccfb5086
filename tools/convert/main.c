/* ckpt-convert: moves data between containers and other formats. */
#include "commands.h"

#include "tools/common/parallel.h"

static const cli_command *const commands[] = {
    &from_scr_command,
    &to_scr_command,
    &from_dir_command,
    NULL,
};

static const cli_tool tool = {
    .name = "ckpt-convert",
    .summary = "Move data between ckpt containers and other formats, alone or under mpiexec",
    .commands = commands,
};

int main(int argc, char **argv) {
    return (int)cli_parallel_main(&tool, argc, argv);
}
