#include "workspace.h"

#include "tools/common/parallel.h"
#include "tools/common/parse.h"
#include "tools/common/text.h"
#include "util/paths.h"

#include <errno.h>
#include <stdlib.h>

enum { LONGEST_DIRECTORY = PATH_MAX / 2 };
#define LEAST_BYTES ((uint64_t)4 << 10)
#define MOST_BYTES ((uint64_t)1 << 50)

const cli_option bench_dir_option = {"dir", "DIR", "a directory on the file system to measure (.)",
                                     false};

const char *bench_directory(const cli_call *call) {
    return cli_has(call, &bench_dir_option) ? cli_value(call, &bench_dir_option) : ".";
}

ckpt_status bench_make_workspace(const cli_call *call, bench_path *workspace) {
    const char *directory = bench_directory(call);
    if (!*directory || strlen(directory) > LONGEST_DIRECTORY)
        return CKPT_FAIL(CKPT_EARG, "--dir: give a path of 1 to %d bytes", LONGEST_DIRECTORY);
    (void)snprintf(workspace->text, sizeof workspace->text, "%s/ckpt-bench.XXXXXX", directory);
    bool made = call->rank != 0 || mkdtemp(workspace->text);
    CKPT_TRY(cli_agree(made ? CKPT_OK : ckpt__fail_errno(errno, "cannot write in %s", directory)));
    MPI_Bcast(workspace, sizeof *workspace, MPI_BYTE, 0, MPI_COMM_WORLD);
    return CKPT_OK;
}

ckpt_status bench_remove_workspace(const cli_call *call, const bench_path *workspace) {
    return cli_agree(call->rank == 0 ? ckpt__remove_tree(workspace->text) : CKPT_OK);
}

ckpt_status bench_parse_size(const char *text, uint64_t *bytes) {
    CKPT_TRY(cli_parse_size("--size", text, bytes));
    if (*bytes >= LEAST_BYTES && *bytes <= MOST_BYTES) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "--size: give from %s to %s", cli_size(LEAST_BYTES).text,
                     cli_size(MOST_BYTES).text);
}
