/* truncate, drop, current, pin, unpin and compact.
 * Invariant: an edit is first planned on a handle that only reads, so one that is refused has not
 * created, marked or repaired the file. It is planned again under the writer's lock. */
#include "commands.h"

#include "tools/common/parallel.h"
#include "tools/common/parse.h"
#include "tools/common/progress.h"
#include "tools/common/steps.h"
#include "tools/common/text.h"
#include "util/bytes.h"
#include "util/ranks.h"

typedef struct {
    const cli_call *call;
    bool dry_run;
    ckpt_buffer numbers; /* int64_t: the steps that go, or the one that becomes current */
    /* Only rank 0 fills in the rest. */
    ckpt_buffer steps; /* ckpt_step: the same steps */
    ckpt_arena labels;
    ckpt_dry_run_result sizes;
} edit;

typedef struct {
    ckpt_status (*plan)(edit *e, ckpt_container *c);  /* on rank 0 */
    ckpt_status (*apply)(edit *e, ckpt_container *c); /* collective */
    void (*report)(const edit *e);
} edit_kind;

static void free_plan(edit *e) {
    ckpt__buffer_free(&e->numbers);
    ckpt__buffer_free(&e->steps);
    ckpt__arena_free(&e->labels);
}

/* Replaces the predicted lengths by the real ones, once the edit is done. */
static ckpt_status measure_again(edit *e, ckpt_container *c) {
    ckpt_dry_run_result after;
    CKPT_TRY(ckpt_dry_run(c, NULL, 0, &after));
    e->sizes.length_after = after.length;
    e->sizes.compacted = after.compacted;
    return CKPT_OK;
}

static ckpt_status open_and_edit(edit *e, const edit_kind *kind, ckpt_mode mode) {
    bool leader = e->call->rank == 0;
    ckpt_container *c = NULL;
    CKPT_TRY(cli_open(e->call->operands[0], mode, cli_value(e->call, &cli_options_option), &c));
    if (e->dry_run) cli_warn_of_pending_step(e->call, c);
    free_plan(e);
    ckpt_status status =
        ckpt__ranks_share(ckpt_ranks_of(c), leader ? kind->plan(e, c) : CKPT_OK, &e->numbers);
    if (status == CKPT_OK && mode != CKPT_READ) status = kind->apply(e, c);
    if (status == CKPT_OK && mode != CKPT_READ && leader) status = measure_again(e, c);
    return close_after(c, status);
}

static cli_exit run_edit(const cli_call *call, const edit_kind *kind) {
    edit e = {.call = call, .dry_run = cli_has(call, &dry_run_option)};
    ckpt_status status = open_and_edit(&e, kind, CKPT_READ);
    /* Where locks cannot show a live writer, a job may take the container over, but an edit must
     * not. */
    if (status == CKPT_OK && !e.dry_run)
        status = cli_agree(call->rank == 0 ? ckpt_check_idle(call->operands[0]) : CKPT_OK);
    if (status == CKPT_OK && !e.dry_run) status = open_and_edit(&e, kind, CKPT_APPEND);
    if (status == CKPT_OK && call->rank == 0) kind->report(&e);
    free_plan(&e);
    return cli_report(call, status);
}

static void print_lengths(const edit *e, uint64_t after) {
    printf("the length %s from %s to %s%s\n", e->dry_run ? "would go" : "went",
           cli_size(e->sizes.length).text, e->dry_run ? "about " : "", cli_size(after).text);
}

/* ---- truncate and drop ---- */

static const cli_option after_option = {"after", "S", "the last step to keep", false};
static const cli_option any_number_option = {"force", NULL, "accept a number that is not a step",
                                             false};

static ckpt_status add_step(edit *e, ckpt_step step) {
    step.label = ckpt__arena_text(&e->labels, step.label);
    if (!step.label) return CKPT_NO_MEMORY();
    ckpt__buffer_add(&e->steps, &step, sizeof step);
    ckpt__buffer_add(&e->numbers, &step.number, sizeof step.number);
    return ckpt__buffer_status(&e->steps);
}

static ckpt_status add_number(edit *e, ckpt_container *c, int64_t number) {
    ckpt_step step;
    CKPT_TRY(ckpt_find_step(c, number, &step));
    return add_step(e, step);
}

static ckpt_status plan_removal(edit *e, ckpt_container *c) {
    CKPT_TRY(ckpt__buffer_status(&e->numbers));
    return ckpt_dry_run(c, CKPT_ITEMS(int64_t, e->numbers), CKPT_COUNT(int64_t, e->numbers),
                        &e->sizes);
}

/* A mistyped number could cost most of a run, so it must be a step unless the user insists. */
static ckpt_status choose_last_kept(const cli_call *call, ckpt_container *c, int64_t *number) {
    const char *word = cli_value(call, &after_option);
    ckpt_status status = cli_choose_step(c, word, number);
    if (status != CKPT_ENOENT || !cli_is_number(word, number)) return status;
    if (cli_has(call, &any_number_option)) return CKPT_OK;
    return CKPT_FAIL(status, "%s; --force cuts at this number anyway", ckpt_last_error());
}

static ckpt_status plan_truncate(edit *e, ckpt_container *c) {
    int64_t last_kept = 0;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(choose_last_kept(e->call, c, &last_kept));
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        if (steps[i].number > last_kept) CKPT_TRY(add_step(e, steps[i]));
    return plan_removal(e, c);
}

static ckpt_status plan_drop(edit *e, ckpt_container *c) {
    ckpt_buffer chosen = {0};
    ckpt_status status = CKPT_OK;
    for (size_t i = 1; i < e->call->operand_count && status == CKPT_OK; i++)
        status = cli_choose_steps(e->call, c, e->call->operands[i], &chosen);
    ckpt__buffer_sort(&chosen, sizeof(int64_t), ckpt__ascending);
    const int64_t *numbers = CKPT_ITEMS(int64_t, chosen);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, chosen) && status == CKPT_OK; i++)
        if (i == 0 || numbers[i] != numbers[i - 1]) status = add_number(e, c, numbers[i]);
    ckpt__buffer_free(&chosen);
    return status == CKPT_OK ? plan_removal(e, c) : status;
}

static ckpt_status remove_steps(edit *e, ckpt_container *c) {
    return ckpt_drop_steps(c, CKPT_ITEMS(int64_t, e->numbers), CKPT_COUNT(int64_t, e->numbers));
}

static void report_removal(const edit *e) {
    const ckpt_dry_run_result *f = &e->sizes;
    if (CKPT_COUNT(ckpt_step, e->steps) == 0) {
        puts("there is nothing to remove");
        return;
    }
    for (size_t i = 0; i < CKPT_COUNT(ckpt_step, e->steps); i++) {
        print_step(e->dry_run ? "would remove" : "removed", &CKPT_ITEMS(ckpt_step, e->steps)[i]);
        putchar('\n');
    }
    printf("%s %s; ", e->dry_run ? "would free" : "freed", cli_size(f->freed).text);
    print_lengths(e, f->length_after);
    if (f->length_after > f->compacted)
        printf(
            "%s inside the file %s free for later steps; `ckpt-edit compact` shortens the file\n",
            cli_size(f->length_after - f->compacted).text, e->dry_run ? "would be" : "is");
    print_current(e->dry_run, f->has_current, f->current);
}

static cli_exit run_truncate(const cli_call *call) {
    if (!cli_has(call, &after_option)) return cli_misuse(call, "truncate needs --after S");
    return run_edit(call, &(edit_kind){plan_truncate, remove_steps, report_removal});
}

static cli_exit run_drop(const cli_call *call) {
    return run_edit(call, &(edit_kind){plan_drop, remove_steps, report_removal});
}

const cli_command truncate_command = {
    .name = "truncate",
    .operands = "FILE",
    .summary = "remove every step after one, and shorten the file",
    .details = "If the current checkpoint goes, the next lower one becomes current.",
    .examples = "ckpt-edit truncate run.ckpt --after 1000 --dry-run\n"
                "ckpt-edit truncate run_%T.ckpt --after 1000",
    .options = {&after_option, &any_number_option, &dry_run_option},
    .run = run_truncate,
};

const cli_command drop_command = {
    .name = "drop",
    .operands = "FILE S...",
    .summary = "remove steps",
    .details = "Each S is a number, a label or a range. If one matches no step, none is removed.",
    .examples = "ckpt-edit drop run.ckpt 300 700\n"
                "ckpt-edit drop run.ckpt 100..900 --dry-run",
    .options = {&dry_run_option},
    .run = run_drop,
};

/* ---- current ---- */

static ckpt_status plan_one_step(edit *e, ckpt_container *c) {
    int64_t number = 0;
    CKPT_TRY(cli_choose_step(c, e->call->operands[1], &number));
    return add_number(e, c, number);
}

static ckpt_status plan_current(edit *e, ckpt_container *c) {
    CKPT_TRY(plan_one_step(e, c));
    const ckpt_step *step = CKPT_ITEMS(ckpt_step, e->steps);
    if (step->flags & CKPT_CHECKPOINT) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "%s: step %lld is not a checkpoint", e->call->operands[0],
                     (long long)step->number);
}

static ckpt_status set_current(edit *e, ckpt_container *c) {
    return ckpt_set_current(c, *CKPT_ITEMS(int64_t, e->numbers));
}

static void report_current(const edit *e) {
    const ckpt_step *step = CKPT_ITEMS(ckpt_step, e->steps);
    if (step->flags & CKPT_FAILED) {
        print_step(e->dry_run ? "would clear the failed mark on" : "cleared the failed mark on",
                   step);
        putchar('\n');
    }
    print_current(e->dry_run, true, step->number);
}

static cli_exit run_current(const cli_call *call) {
    return run_edit(call, &(edit_kind){plan_current, set_current, report_current});
}

const cli_command current_command = {
    .name = "current",
    .operands = "FILE S",
    .summary = "choose the checkpoint that the next restart is offered first",
    .details = "Later steps stay. If S is marked as failed, the mark is cleared.",
    .examples = "ckpt-edit current run.ckpt 1000",
    .options = {&dry_run_option},
    .run = run_current,
};

/* ---- pin and unpin ---- */

static bool pins(const edit *e) {
    return e->call->command == &pin_command;
}

static ckpt_status set_pin(edit *e, ckpt_container *c) {
    return ckpt_pin(c, *CKPT_ITEMS(int64_t, e->numbers), pins(e));
}

static void report_pin(const edit *e) {
    static const char *const words[2][2] = {{"unpinned", "would unpin"}, {"pinned", "would pin"}};
    print_step(words[pins(e)][e->dry_run], CKPT_ITEMS(ckpt_step, e->steps));
    putchar('\n');
}

static cli_exit run_pin(const cli_call *call) {
    return run_edit(call, &(edit_kind){plan_one_step, set_pin, report_pin});
}

const cli_command pin_command = {
    .name = "pin",
    .operands = "FILE S",
    .summary = "exempt a step from keep=N",
    .details = "A pinned checkpoint is not removed by keep=N, and does not count towards N.",
    .examples = "ckpt-edit pin run.ckpt 1000",
    .options = {&dry_run_option},
    .run = run_pin,
};

const cli_command unpin_command = {
    .name = "unpin",
    .operands = "FILE S",
    .summary = "let keep=N remove a step again",
    .examples = "ckpt-edit unpin run.ckpt 1000",
    .options = {&dry_run_option},
    .run = run_pin,
};

/* ---- compact ---- */

static ckpt_status plan_compact(edit *e, ckpt_container *c) {
    return ckpt_dry_run(c, NULL, 0, &e->sizes);
}

static ckpt_status compact(edit *e, ckpt_container *c) {
    cli_progress bar =
        cli_progress_start(e->call, "compacting", e->sizes.compacted / (uint64_t)e->call->ranks);
    ckpt_status status = ckpt_compact(c, (ckpt_meter){cli_progress_advance, &bar});
    cli_progress_clear(&bar);
    return status;
}

static void report_compact(const edit *e) {
    const ckpt_dry_run_result *f = &e->sizes;
    uint64_t after = e->dry_run ? f->compacted : f->length_after;
    printf("%s %s; ", e->dry_run ? "would give back" : "gave back",
           cli_size(f->length - ckpt__min(after, f->length)).text);
    print_lengths(e, after);
}

static cli_exit run_compact(const cli_call *call) {
    return run_edit(call, &(edit_kind){plan_compact, compact, report_compact});
}

const cli_command compact_command = {
    .name = "compact",
    .operands = "FILE",
    .summary = "give the free space inside a container back to the file system",
    .details = "Builds a new file beside the real one, so it needs room for the steps that stay.\n"
               "The owner and permissions are kept, and a symbolic link is followed.\n"
               "Subfiles stay as they are, unless --options subfiles=0 folds them into the file.",
    .examples = "ckpt-edit compact run.ckpt --dry-run\n"
                "ckpt-edit compact run.ckpt --options subfiles=0\n"
                "mpiexec -n 8 ckpt-edit compact run.ckpt",
    .options = {&cli_options_option, &dry_run_option},
    .run = run_compact,
};
