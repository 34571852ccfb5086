/* ckpt-inspect cat: an entry's raw bytes. */
#include "commands.h"
#include "content.h"
#include "view.h"

#include <unistd.h>

static ckpt_status print_bytes(inspect_view *view) {
    ckpt_entry entry;
    CKPT_TRY(ckpt_find_entry(view->reader, view->call->operands[1], &entry));
    cli_progress progress = cli_progress_start(view->call, "reading", entry.size);
    /* A progress bar would be drawn over the bytes, or over a pager that shows them. */
    if (lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0 || isatty(STDOUT_FILENO)) progress.enabled = false;
    ckpt_status status =
        inspect_write_content(view->reader, &entry, STDOUT_FILENO, "to standard output", &progress);
    cli_progress_clear(&progress);
    return status;
}

static cli_exit run(const cli_call *call) {
    return inspect_with_step(call, print_bytes);
}

const cli_command inspect_cat = {
    .name = "cat",
    .operands = "FILE NAME",
    .summary = "write an entry's bytes to standard output",
    .details = "An array comes in C order, with zeros where an untiled one has holes. Only\n"
               "verified bytes are written: at damage the output stops.",
    .examples = "ckpt-inspect cat run.ckpt config.txt\n"
                "ckpt-inspect cat run.ckpt temperature --step 100 | sha256sum",
    .options = {&cli_step_option},
    .run = run};
