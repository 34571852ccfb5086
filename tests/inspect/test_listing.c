/* The command line, and the commands that list: summary, steps and ls. */
#include "fixture.h"

static const char *const commands[] = {"summary", "steps",   "ls",     "cat",  "dump", "stats",
                                       "plot",    "extract", "verify", "diff", "map"};

Test(usage, every_command_has_help_with_examples_and_is_in_the_manual) {
    const char *manual = read_file(SOURCE_DIR "/docs/man/ckpt-inspect.1", NULL);
    for (size_t i = 0; i < LENGTH_OF(commands); i++) {
        run_result help = INSPECT(commands[i], "--help");
        ASSERT_RAN(help);
        ASSERT_CONTAINS(help.out, "Examples:\n  ckpt-inspect ");
        ASSERT_CONTAINS(INSPECT("--help").out, text("\n  %s ", commands[i]));
        ASSERT_CONTAINS(manual, text("\\fB%s\\fR", commands[i]));
    }
    cr_assert_str_eq(INSPECT("--version").out, "ckpt-inspect " CKPT_VERSION "\n");
}

Test(usage, a_mistake_exits_2_and_is_named) {
    const struct {
        run_result result;
        const char *message;
    } mistakes[] = {{RUN("ckpt-inspect"), "missing FILE"},
                    {INSPECT("lst", "a"), "'lst' is not a command"},
                    {INSPECT("cat", "a"), "missing NAME"},
                    {INSPECT("steps", "a", "b"), "unexpected operand 'b'"},
                    {INSPECT("ls", "a", "--colour"), "unknown option '--colour'"},
                    {INSPECT("ls", "a", "--step"), "'--step' needs a value"},
                    {INSPECT("ls", "a", "--step=1", "--step=2"), "given twice"},
                    {INSPECT("dump", "a", "--box", "0:1"), "--box needs"}};
    for (size_t i = 0; i < LENGTH_OF(mistakes); i++) {
        ASSERT_EXIT(mistakes[i].result, 2);
        ASSERT_CONTAINS(mistakes[i].result.err, mistakes[i].message);
        cr_assert_str_empty(mistakes[i].result.out);
    }
}

Test(usage, what_is_absent_exits_3_and_what_is_no_container_exits_1) {
    make_sample("a");
    write_text(scratch("notes"), "not a container");
    ASSERT_EXIT(INSPECT("absent"), 3);
    ASSERT_EXIT(INSPECT("verify", "absent"), 3);
    ASSERT_EXIT(INSPECT("ls", "a", "--step", "9"), 3);
    ASSERT_EXIT(INSPECT("cat", "a", "absent"), 3);
    ASSERT_EXIT(INSPECT("notes"), 1);
    cr_assert_str_eq(list_dir(scratch_dir()), "a notes");
}

Test(usage, output_that_cannot_be_written_exits_3) {
    make_sample("a");
    ASSERT_EXIT(RUN_SHELL("%s ls a >/dev/full", built("ckpt-inspect")), 3);
    ASSERT_EXIT(RUN_SHELL("%s cat a grid >/dev/full", built("ckpt-inspect")), 3);
}

static char *completions(const char *word, const char *previous, const char *line, int position) {
    return RUN("bash", "-c",
               text(". '%s/tools/completion/ckpt-inspect'; COMP_WORDS=(%s); COMP_CWORD=%d; "
                    "_ckpt_inspect '%s' '%s' '%s'; echo ${COMPREPLY[*]}",
                    SOURCE_DIR, line, position, built("ckpt-inspect"), word, previous))
        .out;
}

Test(usage, bash_completes_commands_options_and_steps) {
    make_sample("a");
    cr_assert_str_eq(completions("d", "", "tool d", 1), "dump diff\n");
    cr_assert_str_eq(completions("--f", "a", "tool verify a --f", 3), "--first-sound\n");
    cr_assert_str_eq(completions("", "--step", "tool ls a --step", 4), "1 2 3\n");
    cr_assert_str_eq(completions("", "--steps", "tool stats a --steps", 4), "1 2 3\n");
    cr_assert_str_eq(completions("--p", "grid", "tool plot a grid --p", 4), "--png\n");
    cr_assert_str_eq(completions("r", "a", "tool plot a r", 3), "ranks/0 ranks/1 ranks/2\n");
}

Test(usage, no_mpi_is_linked) {
    /* As ldd, which refuses the programs of another architecture. */
    run_result libraries = RUN("env", "LD_TRACE_LOADED_OBJECTS=1", built("ckpt-inspect"));
    ASSERT_CONTAINS(libraries.out, "libjansson");
    cr_assert_null(strstr(libraries.out, "libmpi"));
}

Test(steps, json_describes_each_step) {
    make_sample("a");
    json_t *steps = parsed(INSPECT("steps", "a", "--json"));
    cr_assert_eq(json_array_size(steps), 3);
    assert_json(json_array_get(steps, 2),
                "{'number':3, 'serial':3, 'label':'label-3', 'checkpoint':true, 'output':false,"
                "'failed':false, 'current':true, 'writers':8, 'entries':5, 'bytes':171,"
                "'stored_bytes':171, 'time':'1970-01-02T00:00:00Z'}");
    assert_json(json_object_get(json_array_get(steps, 0), "current"), "false");
}

Test(steps, the_default_is_the_current_checkpoint_else_the_last_step) {
    make_sample("a");
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(scratch("a"), CKPT_APPEND, "sync=off", &c));
    ASSERT_OK(ckpt_set_current(c, 1));
    cr_assert_str_eq(INSPECT("cat", "a", "config").out, sample_text("config", 1));
    for (int64_t number = 1; number <= 3; number++)
        ASSERT_OK(ckpt_mark_failed(c, number));
    ASSERT_OK(ckpt_close(c));
    cr_assert_str_eq(INSPECT("cat", "a", "config").out, sample_text("config", 3));
}

Test(steps, are_chosen_by_number_or_unique_label) {
    make_sample("a");
    add_sample_step("a", -7);
    commit_step(begin_step("a", NULL, 4, "label-1"));
    cr_assert_str_eq(INSPECT("cat", "a", "config", "--step", "-7").out, sample_text("config", -7));
    cr_assert_str_eq(INSPECT("cat", "--step=label-2", "a", "config").out, sample_text("config", 2));
    ASSERT_EXIT(INSPECT("ls", "a", "--step", "label-1"), 2);
}

Test(ls, json_describes_files_and_arrays) {
    make_sample("a");
    assert_json(parsed(INSPECT("ls", "a", "*[g2d]", "--json")),
                "[{'name':'config', 'kind':'file', 'size':18, 'writer':0, 'shared':true},"
                "{'name':'grid', 'kind':'array', 'size':96, 'type':'i32', 'shape':[4,6]},"
                "{'name':'ranks/2', 'kind':'file', 'size':19, 'writer':2, 'shared':false}]");
}

Test(ls, a_glob_is_a_pattern_a_directory_or_a_literal_name) {
    draft step = begin_step("a", NULL, 1, NULL);
    const char *names[] = {"d/e/f", "d/g", "dd", "x[1]"};
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        put_text(step, names[i], "");
    commit_step(step);
    const struct {
        const char *glob;
        size_t matches;
    } cases[] = {{"d", 2}, {"d/", 2}, {"d*", 3}, {"*f", 1}, {"d?", 1}, {"x[1]", 1}, {"e", 0}};
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        run_result result = INSPECT("ls", "a", cases[i].glob, "--json");
        ASSERT_EXIT(result, cases[i].matches > 0 ? 0 : 3);
        cr_assert_eq(json_array_size(parsed(result)), cases[i].matches, "%s", result.report);
    }
}

Test(escaping, no_command_prints_a_control_character_from_a_container) {
    const char *name = "a\033[2J\r\xc2\x9b\xff\"";
    for (int number = 1; number <= 2; number++) {
        draft step = begin_step("a", NULL, number, name);
        put_text(step, name, text("\033 %d.", number));
        ASSERT_OK(ckpt_put_attr(step.w, name, name, CKPT_TEXT, name, 3 + (size_t)number));
        commit_step(step);
    }
    for (int damaged = 0; damaged < 2; damaged++) {
        const run_result results[] = {INSPECT("a"),
                                      INSPECT("steps", "a"),
                                      INSPECT("ls", "a"),
                                      INSPECT("dump", "a"),
                                      INSPECT("dump", "a", name),
                                      INSPECT("map", "a"),
                                      INSPECT("verify", "a"),
                                      INSPECT("diff", "a", "a", "--step-b", "1"),
                                      INSPECT("steps", "a", "--json"),
                                      INSPECT("ls", "a", "--json"),
                                      INSPECT("verify", "a", "--json")};
        for (size_t i = 0; i < LENGTH_OF(results); i++) {
            const char *all = text("%s%s", results[i].out, results[i].err);
            cr_assert_null(strpbrk(all, "\033\r\x9b\xff"), "%s", results[i].report);
            ASSERT_CONTAINS(all, "[2J");
            if (strstr(results[i].report, "--json")) parsed(results[i]);
        }
        if (!damaged) damage_text("a", "\033 2.");
    }
}

Test(summary, fits_one_screen_however_many_steps_there_are) {
    for (int number = 1; number <= 40; number++)
        commit_step(begin_step("a", NULL, number, NULL));
    run_result summary = INSPECT("a");
    ASSERT_RAN(summary);
    ASSERT_CONTAINS(summary.out, "40 steps");
    ASSERT_CONTAINS(summary.out, "step 40");
    int lines = 0;
    for (const char *at = summary.out; *at; at++)
        lines += *at == '\n';
    cr_assert_leq(lines, 24);
}

Test(summary, tells_whether_a_job_is_writing) {
    make_sample("a");
    draft step = begin_step("a", NULL, 4, NULL);
    ASSERT_CONTAINS(INSPECT("a").out, "open for writing");
    commit_step(step);
    cr_assert_null(strstr(INSPECT("a").out, "open for writing"));
}

Test(series, every_command_reads_one) {
    make_sample("s.%03T");
    ASSERT_CONTAINS(INSPECT("s.%03T").out, "3 steps");
    cr_assert_eq(json_array_size(parsed(INSPECT("steps", "s.%03T", "--json"))), 3);
    ASSERT_CONTAINS(INSPECT("ls", "s.%03T").out, "ranks/2");
    cr_assert_str_eq(INSPECT("cat", "s.%03T", "config", "--step", "2").out,
                     sample_text("config", 2));
    ASSERT_CONTAINS(INSPECT("dump", "s.%03T", "--step", "2").out, "s.002");
    ASSERT_CONTAINS(INSPECT("map", "s.%03T").out, "s.001");
    ASSERT_RAN(INSPECT("extract", "s.%03T", "out"));
    ASSERT_RAN(INSPECT("diff", "s.%03T", "s.003"));
    ASSERT_RAN(INSPECT("verify", "s.%03T"));
}
