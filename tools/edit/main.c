/* ckpt-edit: changes a container's history, in place or into a new container. */
#include "commands.h"

#include "tools/common/parallel.h"

static const cli_command *const commands[] = {
    &truncate_command, &drop_command,  &current_command,
    &pin_command,      &unpin_command, &compact_command,
    &repair_command,   &drain_command, &copy_command,
    &salvage_command,  NULL,
};

static const cli_tool tool = {
    .name = "ckpt-edit",
    .summary = "Edit, compact, repair, copy and salvage ckpt containers, alone or under mpiexec",
    .commands = commands,
};

int main(int argc, char **argv) {
    return (int)cli_parallel_main(&tool, argc, argv);
}
