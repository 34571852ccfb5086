/* ckpt-inspect: looks into a container. It never writes to one, and needs no MPI. */
#include "commands.h"

#include "tools/common/parallel.h"

#include <string.h>

static const cli_command *const commands[] = {&inspect_summary, &inspect_steps,   &inspect_ls,
                                              &inspect_cat,     &inspect_dump,    &inspect_stats,
                                              &inspect_plot,    &inspect_extract, &inspect_verify,
                                              &inspect_diff,    &inspect_map,     NULL};

static const cli_tool tool = {
    .name = "ckpt-inspect",
    .summary = "Look into a checkpoint container, or a series such as run.%T.ckpt",
    .commands = commands,
    .fallback = &inspect_summary};

int main(int argc, char **argv) {
    /* Only verify shares its work. Under a launcher, each process runs any other command alone. */
    if (argc > 1 && strcmp(argv[1], inspect_verify.name) == 0)
        return (int)cli_parallel_main(&tool, argc, argv);
    return (int)cli_main(&tool, argc, argv, 0, 1);
}
