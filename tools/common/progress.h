/* A progress bar on stderr. It shows only on a terminal, on rank 0, and once work has run for a
 * moment, and it leaves nothing behind. One thread at a time uses it. */
#ifndef CKPT_TOOLS_PROGRESS_H
#define CKPT_TOOLS_PROGRESS_H

#include "cli.h"

typedef struct {
    const char *title;
    uint64_t done, total; /* bytes; a total of 0 is unknown */
    double started, next_draw;
    bool enabled, visible;
} cli_progress;

/* `title` is borrowed, and printed as it is. */
cli_progress cli_progress_start(const cli_call *call, const char *title, uint64_t total);
/* `progress` is a cli_progress; the signature fits ckpt_on_progress(). */
void cli_progress_advance(void *progress, uint64_t bytes);
/* Erases the bar: before printing a result, and at the end. A later advance draws it again. */
void cli_progress_clear(cli_progress *progress);

#endif
