/* ckpt-inspect dump with no name: the format's own records, in the words of its specification. */
#ifndef CKPT_INSPECT_RECORDS_H
#define CKPT_INSPECT_RECORDS_H

#include "tools/common/cli.h"

/* Prints as far down as the damage allows. */
cli_exit inspect_dump_records(const cli_call *call);

#endif
