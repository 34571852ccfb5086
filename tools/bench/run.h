#ifndef CKPT_BENCH_RUN_H
#define CKPT_BENCH_RUN_H

#include "tools/common/cli.h"

extern const cli_command bench_run_command;

#endif
