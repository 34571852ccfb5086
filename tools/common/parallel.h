/* For tools that run alone or under a launcher such as mpiexec. Every call is collective.
 * A tool links one of two back ends: with_mpi.c, or without_mpi.c for a single process. */
#ifndef CKPT_TOOLS_PARALLEL_H
#define CKPT_TOOLS_PARALLEL_H

#include "ckpt_tools.h"
#include "cli.h"
#include "output.h"

/* cli_main() on every rank. What ranks other than 0 print on stdout is dropped, and all exit with
 * the highest status. Without MPI, a tool that a launcher has started becomes TOOL-mpi. */
cli_exit cli_parallel_main(const cli_tool *tool, int argc, char **argv);

/* All ranks of the tool. */
ckpt_ranks cli_ranks(void);
/* ckpt_open() on those ranks. */
ckpt_status cli_open(const char *path, ckpt_mode mode, const char *options, ckpt_container **out);

/* ckpt_agree() on those ranks. */
ckpt_status cli_agree(ckpt_status status);
#ifndef CKPT_NO_MPI
/* The same, among the ranks of `comm` alone. */
ckpt_status cli_agree_among(MPI_Comm comm, ckpt_status status);
#endif

/* As cli_output_begin() and cli_output_end(), which rank 0 runs for all. The result is published
 * only if every rank passes CKPT_OK. A rank on another node syncs what it wrote itself. */
ckpt_status cli_shared_output_begin(cli_output *output, const char *final_path, bool force);
ckpt_status cli_shared_output_end(cli_output *output, ckpt_status status);
/* Creates a container, with the options of --options, as an output that has been begun. It is
 * expected to get `steps` commits, of `bytes` in all. */
ckpt_status cli_create(const cli_call *call, const cli_output *output, uint64_t steps,
                       uint64_t bytes, ckpt_container **out);

#endif
