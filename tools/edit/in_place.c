/* truncate, drop, current, pin, unpin and compact.
 * Invariant: an edit is first planned on a handle that only reads, so one that is refused has not
 * created, claimed or repaired the file. It is planned again under the writer's lock. */
#include "commands.h"

#include "src/container/container.h"
#include "src/maintain/compact.h"
#include "src/maintain/dry_run.h"
#include "tools/common/parallel.h"
#include "tools/common/parse.h"
#include "tools/common/progress.h"
#include "tools/common/steps.h"
#include "tools/common/text.h"

typedef struct {
    const cli_call *call;
    bool dry_run;
    ckpt_buffer numbers; /* int64_t: the steps that go, or the one that becomes current */
    /* Rank 0's. */
    ckpt_rows steps; /* the same, with their labels */
    ckpt_dry_run_result forecast;
} edit;

typedef struct {
    ckpt_status (*plan)(edit *e, ckpt_container *c);  /* on rank 0 */
    ckpt_status (*apply)(edit *e, ckpt_container *c); /* collective */
    void (*report)(const edit *e);
} edit_kind;

static void free_plan(edit *e) {
    ckpt__buffer_free(&e->numbers);
    ckpt__rows_free(&e->steps);
}

/* A forecast for after the edit has its real lengths. */
static ckpt_status measure_again(edit *e, ckpt_container *c) {
    ckpt_dry_run_result after;
    CKPT_TRY(ckpt__dry_run(c, NULL, 0, &after));
    e->forecast.length_after = after.length;
    e->forecast.compacted = after.compacted;
    return CKPT_OK;
}

static ckpt_status open_and_edit(edit *e, const edit_kind *kind, ckpt_mode mode) {
    bool leader = e->call->rank == 0;
    ckpt_container *c = NULL;
    CKPT_TRY(ckpt_open(MPI_COMM_WORLD, e->call->operands[0], mode, NULL, &c));
    if (e->dry_run) cli_warn_of_pending_step(e->call, c);
    free_plan(e);
    ckpt_status status =
        ckpt__share_buffer(&c->group, leader ? kind->plan(e, c) : CKPT_OK, &e->numbers);
    if (status == CKPT_OK && mode != CKPT_READ) status = kind->apply(e, c);
    if (status == CKPT_OK && mode != CKPT_READ && leader) status = measure_again(e, c);
    return close_after(c, status);
}

static cli_exit run_edit(const cli_call *call, const edit_kind *kind) {
    edit e = {.call = call, .dry_run = cli_has(call, &dry_run_option)};
    ckpt_status status = open_and_edit(&e, kind, CKPT_READ);
    /* A job may take a container over from one that its lock cannot show, but an edit must not. */
    if (status == CKPT_OK && !e.dry_run)
        status = cli_agree(call->rank == 0 ? cli_check_idle(call->operands[0]) : CKPT_OK);
    if (status == CKPT_OK && !e.dry_run) status = open_and_edit(&e, kind, CKPT_APPEND);
    if (status == CKPT_OK && call->rank == 0) kind->report(&e);
    free_plan(&e);
    return cli_report(call, status);
}

static void print_lengths(const edit *e, uint64_t after) {
    printf("the length %s from %s to %s%s\n", e->dry_run ? "would go" : "went",
           cli_size(e->forecast.length).text, e->dry_run ? "about " : "", cli_size(after).text);
}

/* ---- truncate and drop ---- */

static const cli_option after_option = {"after", "S", "the last step to keep", false};
static const cli_option any_number_option = {"force", NULL, "accept a number that is not a step",
                                             false};

static ckpt_status add_step(edit *e, ckpt_container *c, int64_t number) {
    ckpt_row row = {0};
    CKPT_TRY(ckpt_find_step(c, number, &row.step));
    return ckpt__rows_add(&e->steps, &row);
}

static ckpt_status plan_removal(edit *e, ckpt_container *c) {
    ckpt__rows_sort(&e->steps);
    for (size_t i = 0; i < ckpt__rows_count(&e->steps); i++)
        ckpt__buffer_add(&e->numbers, &ckpt__rows_at(&e->steps, i)->step.number, sizeof(int64_t));
    CKPT_TRY(ckpt__buffer_status(&e->numbers));
    return ckpt__dry_run(c, CKPT_ITEMS(int64_t, e->numbers), ckpt__rows_count(&e->steps),
                         &e->forecast);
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
        if (steps[i].number > last_kept)
            CKPT_TRY(ckpt__rows_add(&e->steps, &(ckpt_row){.step = steps[i]}));
    return plan_removal(e, c);
}

static ckpt_status plan_drop(edit *e, ckpt_container *c) {
    for (size_t i = 1; i < e->call->operand_count; i++)
        CKPT_TRY(cli_choose_steps(c, e->call->operands[i], &e->numbers));
    for (size_t i = 0; i < CKPT_COUNT(int64_t, e->numbers); i++)
        CKPT_TRY(add_step(e, c, CKPT_ITEMS(int64_t, e->numbers)[i]));
    ckpt__buffer_clear(&e->numbers);
    return plan_removal(e, c);
}

static ckpt_status remove_steps(edit *e, ckpt_container *c) {
    return ckpt_drop_steps(c, CKPT_ITEMS(int64_t, e->numbers), CKPT_COUNT(int64_t, e->numbers));
}

static void report_removal(const edit *e) {
    const ckpt_dry_run_result *f = &e->forecast;
    if (ckpt__rows_count(&e->steps) == 0) {
        puts("there is nothing to remove");
        return;
    }
    for (size_t i = 0; i < ckpt__rows_count(&e->steps); i++) {
        print_step(e->dry_run ? "would remove" : "removed", &ckpt__rows_at(&e->steps, i)->step);
        putchar('\n');
    }
    printf("%s %s; ", e->dry_run ? "would free" : "freed", cli_size(f->freed).text);
    print_lengths(e, f->length_after);
    if (f->length_after > f->compacted)
        printf("%s inside the file %s free for later steps; `ckpt-edit compact` gives it back\n",
               cli_size(f->length_after - f->compacted).text, e->dry_run ? "would be" : "is");
    print_current(e->dry_run, f->current.found, f->current.number);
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
    ckpt__buffer_add(&e->numbers, &number, sizeof number);
    return add_step(e, c, number);
}

static ckpt_status plan_current(edit *e, ckpt_container *c) {
    CKPT_TRY(plan_one_step(e, c));
    const ckpt_step *step = &ckpt__rows_at(&e->steps, 0)->step;
    if (step->flags & CKPT_CHECKPOINT) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "%s: step %lld is not a checkpoint", e->call->operands[0],
                     (long long)step->number);
}

static ckpt_status set_current(edit *e, ckpt_container *c) {
    return ckpt_set_current(c, *CKPT_ITEMS(int64_t, e->numbers));
}

static void report_current(const edit *e) {
    const ckpt_step *step = &ckpt__rows_at(&e->steps, 0)->step;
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
    print_step(words[pins(e)][e->dry_run], &ckpt__rows_at(&e->steps, 0)->step);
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
    return ckpt__dry_run(c, NULL, 0, &e->forecast);
}

static ckpt_status compact(edit *e, ckpt_container *c) {
    cli_progress bar =
        cli_progress_start(e->call, "compacting", e->forecast.compacted / (uint64_t)e->call->ranks);
    ckpt_status status = ckpt__compact(c, (ckpt_meter){cli_progress_advance, &bar});
    cli_progress_clear(&bar);
    return status;
}

static void report_compact(const edit *e) {
    const ckpt_dry_run_result *f = &e->forecast;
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
               "The owner and permissions are kept, and a symbolic link is followed.",
    .examples = "ckpt-edit compact run.ckpt --dry-run\n"
                "mpiexec -n 8 ckpt-edit compact run.ckpt",
    .options = {&dry_run_option},
    .run = run_compact,
};
