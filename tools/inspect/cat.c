/* ckpt-inspect cat: an entry's raw bytes. */
#include "commands.h"
#include "content.h"

#include <unistd.h>

static ckpt_status print_bytes(inspect_view *view) {
    ckpt_entry entry;
    CKPT_TRY(ckpt_find_entry(view->reader, view->call->operands[1], &entry));
    ckpt_box box;
    CKPT_TRY(inspect_chosen_box(view->call, &entry, &box));
    ckpt_type type = inspect_element_type(&entry);
    cli_progress progress =
        cli_progress_start(view->call, "reading", inspect_bytes_in(&entry, &box));
    /* A progress bar would be drawn over the bytes, or over a pager that shows them. */
    if (lseek(STDOUT_FILENO, 0, SEEK_CUR) < 0 || isatty(STDOUT_FILENO)) progress.enabled = false;
    inspect_scan scan = {view, 1, .progress = &progress};
    return inspect_scan_end(&scan, inspect_write_content(&scan, &entry, &box, type, STDOUT_FILENO,
                                                         "to standard output"));
}

static cli_exit run(const cli_call *call) {
    return inspect_with_step(call, print_bytes);
}

const cli_command inspect_cat = {
    .name = "cat",
    .operands = "FILE NAME",
    .summary = "write an entry's bytes to standard output",
    .details = "An array comes in C order. Where an untiled one has holes, it has its _FillValue,\n"
               "or zeros. For a file, --box is a range of bytes. Only verified bytes are\n"
               "written: at damage the output stops.",
    .examples = "ckpt-inspect cat run.ckpt config.txt\n"
                "ckpt-inspect cat run.ckpt temperature --step 100 --box 0:4,8 | sha256sum",
    .options = {&cli_step_option, &inspect_box_option, &inspect_threads_option},
    .run = run};
