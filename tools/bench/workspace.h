/* What run and check both take from the command line: where to write, and how much. */
#ifndef CKPT_BENCH_WORKSPACE_H
#define CKPT_BENCH_WORKSPACE_H

#include "contestant.h"
#include "tools/common/cli.h"

extern const cli_option bench_dir_option;

/* The value of --dir, or its default. */
const char *bench_directory(const cli_call *call);
/* Collective. Rank 0 makes a new directory there, and removes it with all that is in it. */
ckpt_status bench_make_workspace(const cli_call *call, bench_path *workspace);
ckpt_status bench_remove_workspace(const cli_call *call, const bench_path *workspace);

/* Reads the value of --size. */
ckpt_status bench_parse_size(const char *text, uint64_t *bytes);

#endif
