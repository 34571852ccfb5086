#include "progress.h"

#include "text.h"
#include "util/schedule.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double first_delay = 0.3, redraw_delay = 0.1;

cli_progress cli_progress_start(const cli_call *call, const char *title, uint64_t total) {
    const char *terminal = getenv("TERM");
    bool dumb = terminal && strcmp(terminal, "dumb") == 0;
    double now = ckpt__clock();
    return (cli_progress){.title = title,
                          .total = total,
                          .started = now,
                          .next_draw = now + first_delay,
                          .enabled = call->rank == 0 && !dumb && isatty(STDERR_FILENO)};
}

static int terminal_width(void) {
    struct winsize window = {0};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
}

static void draw(const cli_progress *progress, double elapsed) {
    static const char full[] = "####################";
    const int cells = sizeof full - 1;
    cli_short done = cli_size(progress->done);
    cli_short rate = cli_size((uint64_t)((double)progress->done / elapsed));
    char line[256];
    if (progress->done == 0 || progress->done > progress->total) {
        (void)snprintf(line, sizeof line, "%s %s, %s/s", progress->title, done.text, rate.text);
    } else {
        double part = (double)progress->done / (double)progress->total;
        (void)snprintf(line, sizeof line, "%s [%-*.*s] %3d%% %s, %s/s, %s left", progress->title,
                       cells, (int)(part * cells), full, (int)(part * 100), done.text, rate.text,
                       cli_duration(elapsed / part - elapsed).text);
    }
    /* A line that wraps cannot be erased. */
    (void)fprintf(stderr, CLI_ERASE_LINE "%.*s", terminal_width() - 1, line);
}

void cli_progress_advance(void *progress, uint64_t bytes) {
    cli_progress *bar = progress;
    bar->done += bytes;
    if (!bar->enabled) return;
    double now = ckpt__clock();
    if (now < bar->next_draw) return;
    draw(bar, now - bar->started);
    bar->next_draw = now + redraw_delay;
    bar->visible = true;
}

void cli_progress_clear(cli_progress *progress) {
    if (progress->visible) (void)fputs(CLI_ERASE_LINE, stderr);
    progress->visible = false;
}
