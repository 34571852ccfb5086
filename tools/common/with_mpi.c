/* The back end of parallel.h on MPI_COMM_WORLD. That keeps its default handler, under which a
 * failed MPI call ends the job, so results are not checked here. */
#include "launcher.h"
#include "parallel.h"
#include "util/fd.h"
#include "util/ranks.h"

#include <stdio.h>
#include <stdlib.h>

/* A tool's messages are about the user's files, so they do not name the rank that found a fault. */
static ckpt_ranks ranks_of(const MPI_Comm *comm) {
    ckpt_ranks ranks = ckpt__ranks_of_comm(comm);
    ranks.anonymous = true;
    return ranks;
}

ckpt_ranks cli_ranks(void) {
    static const MPI_Comm world = MPI_COMM_WORLD;
    return ranks_of(&world);
}

ckpt_status cli_agree_among(MPI_Comm comm, ckpt_status status) {
    return ckpt_agree(ranks_of(&comm), status);
}

ckpt_status cli_open(const char *path, ckpt_mode mode, const char *options, ckpt_container **out) {
    return ckpt_open(MPI_COMM_WORLD, path, mode, options, out);
}

cli_exit cli_parallel_main(const cli_tool *tool, int argc, char **argv) {
    ckpt__plug_standard_fds();
    cli_launcher launcher = cli_find_launcher(); /* before MPI sets such variables itself */
    /* Without this, Open MPI needs ssh even to run one process. */
    (void)setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    int provided = 0, mine = CLI_FAILED, highest = CLI_FAILED;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    ckpt_ranks ranks = cli_ranks();
    if (ranks.rank != 0 && !freopen("/dev/null", "w", stdout))
        MPI_Abort(MPI_COMM_WORLD, CLI_FAILED);
    /* Under another MPI's launcher, each process would do the whole job on its own. */
    if (launcher.several && ranks.size == 1)
        cli_warn(&(cli_call){.tool = tool},
                 "%s shows that several processes were started, but MPI sees one; use the launcher "
                 "of the MPI that ckpt was built with, or unset the variable to run alone",
                 launcher.variable);
    else
        mine = (int)cli_main(tool, argc, argv, ranks.rank, ranks.size);
    MPI_Allreduce(&mine, &highest, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Finalize();
    return (cli_exit)highest;
}
