#include "parallel.h"

#include <stdio.h>
#include <stdlib.h>

ckpt_status cli_agree(ckpt_status status) {
    return ckpt_agree(cli_ranks(), status);
}

ckpt_status cli_shared_output_begin(cli_output *output, const char *final_path, bool force) {
    ckpt_ranks ranks = cli_ranks();
    ckpt_status status = ranks.rank == 0 ? cli_output_begin(output, final_path, force) : CKPT_OK;
    return ckpt_broadcast(ranks, status, output, sizeof *output);
}

ckpt_status cli_shared_output_end(cli_output *output, ckpt_status status) {
    status = cli_agree(status);
    return cli_agree(cli_ranks().rank == 0 ? cli_output_end(output, status) : status);
}

/* The end of the output syncs all that this node has written, so one process need not sync each
 * commit. That pays only for small steps: large ones would lose direct I/O and early writeback. */
ckpt_status cli_create(const cli_call *call, const cli_output *output, uint64_t steps,
                       uint64_t bytes, ckpt_container **out) {
    enum { SMALL_STEP_BYTES = 4 << 20 };
    const char *given = cli_value(call, &cli_options_option);
    if (call->ranks > 1 || bytes / SMALL_STEP_BYTES >= steps)
        return cli_open(output->path, CKPT_CREATE, given, out);
    char *options = NULL;
    if (asprintf(&options, "sync=off %s", given ? given : "") < 0) return CKPT_NO_MEMORY();
    ckpt_status status = cli_open(output->path, CKPT_CREATE, options, out);
    free(options);
    return status;
}
