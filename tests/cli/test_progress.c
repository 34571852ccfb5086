/* The progress bar. */
#include "tests/support/test.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"

#include <fcntl.h>
#include <unistd.h>

/* What arrives at `from` when stderr is `to`, and a quarter of some long work is done. */
static const char *drawn(int rank, int to, int from) {
    int saved = dup(STDERR_FILENO);
    dup2(to, STDERR_FILENO);
    setenv("TERM", "xterm", 1);
    cli_progress bar = cli_progress_start(&(cli_call){.rank = rank}, "working", 4 << 20);
    bar.started -= 1;
    bar.next_draw = 0;
    cli_progress_advance(&bar, 1 << 20);
    cli_progress_clear(&bar);
    fputs("$", stderr);
    dup2(saved, STDERR_FILENO);
    char *seen = test_alloc(256);
    for (size_t size = 0; !strchr(seen, '$'); size++)
        cr_assert_eq(read(from, seen + size, 1), 1);
    return seen;
}

Test(progress, is_drawn_and_erased_on_a_terminal_by_rank_0_alone) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || grantpt(master) != 0 || unlockpt(master) != 0)
        cr_skip_test("there is no pseudo-terminal");
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    const char *seen = drawn(0, terminal, master);
    ASSERT_CONTAINS(seen, "working [#####               ]  25% 1.0 MiB, ");
    ASSERT_CONTAINS(seen, " left" CLI_ERASE_LINE "$");
    cr_assert_str_eq(drawn(1, terminal, master), "$");
}

Test(progress, stays_out_of_a_log) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    cr_assert_str_eq(drawn(0, ends[1], ends[0]), "$");
}
