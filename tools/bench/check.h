#ifndef CKPT_BENCH_CHECK_H
#define CKPT_BENCH_CHECK_H

#include "tools/common/cli.h"

extern const cli_command bench_check_command;

#endif
