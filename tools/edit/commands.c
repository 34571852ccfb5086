#include "commands.h"

#include "tools/common/parallel.h"
#include "tools/common/text.h"

#include <inttypes.h>

const cli_option dry_run_option = {.name = "dry-run",
                                   .help = "say what would happen, and change nothing"};

void print_step(const char *words, const ckpt_step *step) {
    printf("%s step %" PRId64, words, step->number);
    if (step->label[0]) printf(" (%s)", CLI_ESCAPED(step->label));
}

void print_current(bool dry_run, bool found, int64_t number) {
    const char *verb = dry_run ? "would be" : "is";
    if (found)
        printf("the current checkpoint %s step %" PRId64 "\n", verb, number);
    else
        printf("there %s no current checkpoint\n", verb);
}

ckpt_status close_after(ckpt_container *c, ckpt_status status) {
    ckpt_failure failure = {0};
    ckpt__remember(&failure, cli_agree(status));
    ckpt__remember(&failure, ckpt_close(c));
    return ckpt__recall(&failure);
}

ckpt_status make_container(const cli_call *call, uint64_t commits, uint64_t bytes,
                           ckpt_status (*fill)(void *context, ckpt_container *to), void *context) {
    const char *path = call->operands[1];
    CKPT_TRY(cli_agree(cli_check_distinct(call->operands[0], path)));
    cli_output output;
    CKPT_TRY(cli_shared_output_begin(&output, path, cli_has(call, &cli_force_option)));
    if (call->rank == 0) output.limit = cli_access_of(call->operands[0]);
    ckpt_container *to = NULL;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    ckpt_dry_run_result made = {0};
    ckpt_status status = cli_create(call, &output, commits, bytes, &to);
    if (status == CKPT_OK) status = fill(context, to);
    if (status == CKPT_OK && call->rank == 0) status = ckpt_list_steps(to, &steps, &count);
    if (status == CKPT_OK && call->rank == 0) status = ckpt_dry_run(to, NULL, 0, &made);
    CKPT_TRY(cli_shared_output_end(&output, close_after(to, status)));
    printf("wrote %s to %s: %s\n", cli_count(count, "step", "steps").text, CLI_ESCAPED(path),
           cli_size(made.length).text);
    print_current(false, made.has_current, made.current);
    return CKPT_OK;
}
