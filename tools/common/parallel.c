#include "parallel.h"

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
