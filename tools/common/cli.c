#include "cli.h"

#include "help.h"
#include "text.h"
#include "util/fd.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <unistd.h>

const cli_option cli_force_option = {.name = "force", .help = "replace output that exists"};
const cli_option cli_json_option = {.name = "json", .help = "print JSON"};
const cli_option cli_options_option = {
    .name = "options", .value = "TEXT", .help = "library options, such as 'codec=zstd'"};
const cli_option cli_step_option = {
    .name = "step",
    .value = "S",
    .help = "a number or label (default: the current checkpoint, else the last step)"};
const cli_option cli_steps_option = {
    .name = "steps",
    .value = "LIST",
    .help = "numbers, labels and ranges, such as 10,final,0..900:100 (default: all)"};

/* The codes that getopt_long() returns for our options, which lie above every character. */
enum { CODE_HELP = 'h', CODE_VERSION = 256, CODE_FIRST_OPTION };

typedef enum { WANT_RUN, WANT_HELP, WANT_VERSION, WANT_UNCLEAR } request;

typedef struct {
    const cli_option *option;
    const char *value;
} given_option;

const char *cli_nth_value(const cli_call *call, const cli_option *option, size_t index) {
    const given_option *given = CKPT_ITEMS(given_option, call->given);
    for (size_t i = 0; i < CKPT_COUNT(given_option, call->given); i++)
        if (given[i].option == option && index-- == 0) return given[i].value;
    return NULL;
}

const char *cli_value(const cli_call *call, const cli_option *option) {
    return cli_nth_value(call, option, 0);
}

bool cli_has(const cli_call *call, const cli_option *option) {
    return cli_value(call, option) != NULL;
}

CKPT_PRINTF(2, 0)
static void warn(const cli_call *call, const char *format, va_list arguments) {
    if (call->rank != 0) return;
    char text[CLI_ESCAPED_BYTES];
    (void)vsnprintf(text, sizeof text, format, arguments);
    (void)fflush(stdout);
    /* A progress bar may hold the line. */
    (void)fprintf(stderr, "%s%s: %s\n", isatty(STDERR_FILENO) ? CLI_ERASE_LINE : "",
                  call->tool->name, CLI_ESCAPED(text));
}

void cli_warn(const cli_call *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    warn(call, format, arguments);
    va_end(arguments);
}

cli_exit cli_misuse(const cli_call *call, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    warn(call, format, arguments);
    va_end(arguments);
    bool named = call->command && call->command != call->tool->fallback;
    if (call->rank == 0 && named && call->command->examples)
        (void)fprintf(stderr, "For example: %.*s\n", (int)strcspn(call->command->examples, "\n"),
                      call->command->examples);
    if (call->rank == 0)
        (void)fprintf(stderr, "Try '%s%s%s --help'.\n", call->tool->name, named ? " " : "",
                      named ? call->command->name : "");
    return CLI_USAGE;
}

cli_exit cli_exit_for(ckpt_status status) {
    switch (status) {
    case CKPT_OK: return CLI_SOUND;
    case CKPT_ECORRUPT: return CLI_DAMAGED;
    case CKPT_EARG: return CLI_USAGE;
    default: return CLI_FAILED;
    }
}

cli_exit cli_report(const cli_call *call, ckpt_status status) {
    if (status != CKPT_OK) cli_warn(call, "%s", ckpt_last_error());
    return cli_exit_for(status);
}

static void describe_options(const cli_command *command, struct option *table) {
    *table++ = (struct option){.name = "help", .val = CODE_HELP};
    *table++ = (struct option){.name = "version", .val = CODE_VERSION};
    for (int i = 0; command && i < CLI_MAX_OPTIONS && command->options[i]; i++)
        *table++ =
            (struct option){.name = command->options[i]->name,
                            .has_arg = command->options[i]->value ? required_argument : no_argument,
                            .val = CODE_FIRST_OPTION + i};
    *table = (struct option){0};
}

/* A negative step number is an operand. */
static bool is_operand(const char *word) {
    return word[0] != '-' || word[1] == '\0' || isdigit((unsigned char)word[1]);
}

static request take_option(cli_call *call, int code, const char *word) {
    if (code == CODE_HELP) return WANT_HELP;
    if (code == CODE_VERSION) return WANT_VERSION;
    if (code < CODE_FIRST_OPTION || !call->command) {
        cli_misuse(call, code == ':' ? "option '%s' needs a value" : "unknown option '%s'", word);
        return WANT_UNCLEAR;
    }
    const cli_option *option = call->command->options[code - CODE_FIRST_OPTION];
    if (option->value && !option->repeats && cli_has(call, option)) {
        cli_misuse(call, "option '--%s' is given twice", option->name);
        return WANT_UNCLEAR;
    }
    given_option given = {option, option->value ? optarg : ""};
    ckpt__buffer_add(&call->given, &given, sizeof given);
    return WANT_RUN;
}

static request read_arguments(cli_call *call, int argc, char **argv, ckpt_buffer *operands) {
    struct option table[CLI_MAX_OPTIONS + 3];
    describe_options(call->command, table);
    request wanted = WANT_RUN;
    bool options_ended = false;
    for (optind = 1; optind < argc && wanted == WANT_RUN;) {
        const char *word = argv[optind];
        if (options_ended || is_operand(word)) {
            ckpt__buffer_add(operands, &word, sizeof word);
            optind++;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
            optind++;
        } else {
            wanted = take_option(call, getopt_long(argc, argv, "+:h", table, NULL), word);
        }
    }
    return wanted;
}

static const cli_command *find_command(const cli_tool *tool, const char *name) {
    const cli_command *const *command = tool->commands;
    while (*command && strcmp((*command)->name, name) != 0)
        command++;
    return *command;
}

static cli_exit refuse_command(const cli_call *call, const char *word) {
    char names[256] = "";
    for (const cli_command *const *command = call->tool->commands; *command; command++)
        (void)snprintf(names + strlen(names), sizeof names - strlen(names), " %s",
                       (*command)->name);
    return cli_misuse(call, "'%s' is not a command; put one of these first:%s", word, names);
}

/* Suggests a series if the operands are what a shell makes of run_*.ckpt: files whose names differ
 * in one number. */
static bool suggest_series(const cli_call *call) {
    if (call->operand_count < 2) return false;
    const char *a = call->operands[0], *b = call->operands[1];
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    while (at > 0 && isdigit((unsigned char)a[at - 1]))
        at--;
    size_t in_a = strspn(a + at, "0123456789"), in_b = strspn(b + at, "0123456789");
    if (in_a == 0 || in_b == 0 || strcmp(a, b) == 0 || strcmp(a + at + in_a, b + at + in_b) != 0 ||
        strchr(a + at, '/') || access(a, F_OK) != 0 || access(b, F_OK) != 0)
        return false;
    char pattern[PATH_MAX], width[24] = "";
    if (in_a > 1 && a[at] == '0') (void)snprintf(width, sizeof width, "0%zu", in_a);
    (void)snprintf(pattern, sizeof pattern, "%.*s%%%sT%s", (int)at, a, width, a + at + in_a);
    cli_warn(call, "if these files are a series, give its pattern in their place: %s",
             CLI_QUOTED(pattern));
    return true;
}

static cli_exit run_command(const cli_call *call) {
    const char *synopsis = call->command->operands;
    size_t count = 0;
    for (const char *word = synopsis; *word; count++) {
        size_t length = strcspn(word, " ");
        if (count == call->operand_count && *word != '[')
            return cli_misuse(call, "missing %.*s", (int)length, word);
        word += length + (word[length] == ' ');
    }
    if (call->operand_count <= count || strstr(synopsis, "...")) {
        cli_exit outcome = call->command->run(call);
        if (outcome >= CLI_USAGE) (void)suggest_series(call);
        return outcome;
    }
    if (suggest_series(call)) return CLI_USAGE;
    if (call->command == call->tool->fallback) return refuse_command(call, call->operands[0]);
    return cli_misuse(call, "unexpected operand '%s'", call->operands[count]);
}

static cli_exit respond(const cli_call *call, request wanted, bool named) {
    if (wanted == WANT_UNCLEAR) return CLI_USAGE;
    if (wanted == WANT_RUN) {
        if (call->command) return run_command(call);
        return cli_misuse(call, "no command is given");
    }
    if (wanted == WANT_VERSION)
        printf("%s %s\n", call->tool->name, CKPT_VERSION);
    else if (named)
        cli_print_command_help(call->tool, call->command);
    else
        cli_print_tool_help(call->tool);
    return CLI_SOUND;
}

cli_exit cli_main(const cli_tool *tool, int argc, char **argv, int rank, int ranks) {
    ckpt__plug_standard_fds();
    /* Names are UTF-8 whatever the user's locale, which a batch job seldom sets. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    const cli_command *named = argc > 1 ? find_command(tool, argv[1]) : NULL;
    cli_call call = {
        .tool = tool, .command = named ? named : tool->fallback, .rank = rank, .ranks = ranks};
    if (argc == 2 && strcmp(argv[1], "help") == 0 && access(argv[1], F_OK) != 0)
        return respond(&call, WANT_HELP, false);
    if (!call.command && argc > 1 && is_operand(argv[1])) return refuse_command(&call, argv[1]);

    int skipped = named ? 1 : 0;
    ckpt_buffer operands = {0};
    request wanted = read_arguments(&call, argc - skipped, argv + skipped, &operands);
    call.operand_count = CKPT_COUNT(const char *, operands);
    ckpt__buffer_add(&operands, &(const char *){NULL}, sizeof(const char *));
    call.operands = CKPT_ITEMS(const char *, operands);

    cli_exit outcome = operands.failed || call.given.failed ? cli_report(&call, CKPT_NO_MEMORY())
                                                            : respond(&call, wanted, named != NULL);
    if ((fflush(stdout) != 0 || ferror(stdout)) && outcome != CLI_FAILED)
        outcome = cli_report(&call, ckpt__fail_errno(errno, "cannot write to standard output"));
    ckpt__buffer_free(&operands);
    ckpt__buffer_free(&call.given);
    return outcome;
}
