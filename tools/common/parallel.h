/* For tools that run alone or under mpiexec, on MPI_COMM_WORLD. Every call is collective. */
#ifndef CKPT_TOOLS_PARALLEL_H
#define CKPT_TOOLS_PARALLEL_H

#include "cli.h"
#include "output.h"

/* cli_main() between MPI_Init_thread() and MPI_Finalize(). What ranks other than 0 print on stdout
 * is dropped. All exit with the highest status. */
cli_exit cli_parallel_main(const cli_tool *tool, int argc, char **argv);

/* Gives every rank the status and message of the lowest rank that failed. */
ckpt_status cli_agree(ckpt_status status);
/* The same, among the ranks of `comm` alone. */
ckpt_status cli_agree_among(MPI_Comm comm, ckpt_status status);

/* As cli_output_begin() and cli_output_end(), which rank 0 runs for all. The result is published
 * only if every rank passes CKPT_OK. A rank on another node syncs what it wrote itself. */
ckpt_status cli_shared_output_begin(cli_output *output, const char *final_path, bool force);
ckpt_status cli_shared_output_end(cli_output *output, ckpt_status status);

#endif
