/* ckpt-edit drain. */
#include "commands.h"

#include "tools/common/parallel.h"
#include "tools/common/text.h"
#include "util/buffer.h"

/* Appends the numbers of the steps that are only on nodes. */
static ckpt_status list_local(ckpt_container *c, ckpt_buffer *numbers) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        if (steps[i].flags & CKPT_LOCAL)
            ckpt__buffer_add(numbers, &steps[i].number, sizeof steps[i].number);
    return ckpt__buffer_status(numbers);
}

static ckpt_status look(const cli_call *call, ckpt_status (*see)(ckpt_container *, ckpt_buffer *),
                        ckpt_buffer *numbers) {
    ckpt_container *c = NULL;
    CKPT_TRY(cli_open(call->operands[0], CKPT_READ, NULL, &c));
    return close_after(c, call->rank == 0 ? see(c, numbers) : CKPT_OK);
}

static ckpt_status report(ckpt_container *c, ckpt_buffer *numbers) {
    if (numbers->size == 0) puts("no step is only on the nodes");
    for (size_t i = 0; i < CKPT_COUNT(int64_t, *numbers); i++) {
        ckpt_step step = {CKPT_ITEMS(int64_t, *numbers)[i], .label = ""};
        ckpt_status status = ckpt_find_step(c, step.number, &step);
        if (status != CKPT_ENOENT) CKPT_TRY(status);
        print_step(status == CKPT_ENOENT     ? "removed the older local"
                   : step.flags & CKPT_LOCAL ? "did not drain"
                                             : "drained",
                   &step);
        putchar('\n');
    }
    int64_t current = 0;
    bool found = ckpt_get_current(c, &current) == CKPT_OK;
    print_current(false, found, current);
    return CKPT_OK;
}

/* The container is first opened for reading, since appending would make one that is not there. */
static ckpt_status drain(const cli_call *call, ckpt_buffer *numbers) {
    const char *path = call->operands[0];
    ckpt_container *c = NULL;
    CKPT_TRY(look(call, list_local, numbers));
    CKPT_TRY(cli_agree(call->rank == 0 ? ckpt_check_idle(path) : CKPT_OK));
    CKPT_TRY(cli_open(path, CKPT_APPEND, cli_value(call, &cli_options_option), &c));
    ckpt_failure failure = {0};
    if (ckpt__remember(&failure, close_after(c, ckpt_drain(c))) != CKPT_EARG)
        ckpt__remember(&failure, look(call, report, numbers));
    return ckpt__recall(&failure);
}

static cli_exit run_drain(const cli_call *call) {
    ckpt_buffer numbers = {0};
    ckpt_status status = drain(call, &numbers);
    ckpt__buffer_free(&numbers);
    return cli_report(call, status);
}

const cli_command drain_command = {
    .name = "drain",
    .operands = "FILE",
    .summary = "copy into the container what a killed job left on its nodes",
    .details = "Drains the output steps and the newest checkpoint that can be had, and rebuilds\n"
               "what a lost node held. Run it on all nodes that are left, with the job's\n"
               "local_dir. The exit status is 1 if a step is lost.",
    .examples = "mpiexec -n 4 -ppn 1 ckpt-edit drain run.ckpt --options local_dir=/local/ssd",
    .options = {&cli_options_option},
    .run = run_drain,
};
