/* What from-scr and from-dir share: their options, and the container that they fill. */
#ifndef CKPT_CONVERT_PACKING_H
#define CKPT_CONVERT_PACKING_H

#include "scr/metadata/pack.h"
#include "tools/common/parallel.h"
#include "tools/common/progress.h"

extern const cli_option append_option, follow_links_option, shared_option;

typedef struct {
    const cli_call *call;
    ckpt_container *container; /* NULL until it is opened */
    ckpt_pack_options options;
    cli_progress progress;
    uint64_t steps, shared_files; /* packed so far */
    uint64_t step_end;            /* where the bar stands once the present step is packed */
    cli_output output;
    bool is_new;
    ckpt_buffer globs;
} packing;

/* Local. Reads the options; `bytes` is the size of the whole job. End `p` whatever the outcome. */
ckpt_status packing_start(packing *p, const cli_call *call, uint64_t bytes);
/* Collective. Opens the second operand, which must not replace a file under the first.
 * `steps` and `bytes` are estimates, as for cli_create(). */
ckpt_status packing_open(packing *p, uint64_t steps, uint64_t bytes);
/* Collective. Closes the container. A new one gets its name only if `status` is CKPT_OK. */
ckpt_status packing_end(packing *p, ckpt_status status);

/* Local. Call these before and after the work on a step of `bytes`. They leave the terminal free
 * for a report. */
void packing_before_step(packing *p, uint64_t bytes);
void packing_after_step(packing *p);
/* Local. Counts a step, and prints "5 files, 1 shared, 2.0 KiB" and a newline. */
void packing_report(packing *p, const ckpt_pack_totals *totals);

/* Local. Whether `path`, which need not exist, is to be found under `directory`. */
bool lies_under(const char *path, const char *directory);

#endif
