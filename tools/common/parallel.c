/* MPI_COMM_WORLD keeps its default handler, under which a failed MPI call ends the job, so results
 * are not checked here. */
#include "parallel.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static int world_rank(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

cli_exit cli_parallel_main(const cli_tool *tool, int argc, char **argv) {
    if (!cli_hold_standard_descriptors()) return CLI_FAILED;
    /* Without this, Open MPI needs ssh even to run one process. */
    (void)setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    int provided = 0, ranks = 1;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (world_rank() != 0 && !freopen("/dev/null", "w", stdout))
        MPI_Abort(MPI_COMM_WORLD, CLI_FAILED);
    int mine = (int)cli_main(tool, argc, argv, world_rank(), ranks), highest = mine;
    MPI_Allreduce(&mine, &highest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Finalize();
    return (cli_exit)highest;
}

ckpt_status cli_agree_among(MPI_Comm comm, ckpt_status status) {
    int mine = INT_MAX, first = mine;
    if (status != CKPT_OK) MPI_Comm_rank(comm, &mine);
    MPI_Allreduce(&mine, &first, 1, MPI_INT, MPI_MIN, comm);
    if (first == INT_MAX) return status;
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, status);
    MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first, comm);
    return ckpt__recall(&failure);
}

ckpt_status cli_agree(ckpt_status status) {
    return cli_agree_among(MPI_COMM_WORLD, status);
}

ckpt_status cli_shared_output_begin(cli_output *output, const char *final_path, bool force) {
    CKPT_TRY(cli_agree(world_rank() == 0 ? cli_output_begin(output, final_path, force) : CKPT_OK));
    MPI_Bcast(output, sizeof *output, MPI_BYTE, 0, MPI_COMM_WORLD);
    return CKPT_OK;
}

ckpt_status cli_shared_output_end(cli_output *output, ckpt_status status) {
    status = cli_agree(status);
    return cli_agree(world_rank() == 0 ? cli_output_end(output, status) : status);
}
