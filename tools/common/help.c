#include "help.h"

#include <stdio.h>

enum { HELP_COLUMN = 28 };

static const char exit_statuses[] = "Exit status: 0 all is well, 1 something is damaged, different "
                                    "or left out,\n2 bad usage, 3 could not do it.";

/* Ends a row whose first column took `used` characters. */
static void finish_row(int used, const char *help) {
    if (used + 2 > HELP_COLUMN) {
        putchar('\n');
        used = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - used, "", help);
}

static void print_examples(const char *lines, size_t most) {
    for (; lines && *lines && most > 0; most--) {
        size_t length = strcspn(lines, "\n");
        printf("  %.*s\n", (int)length, lines);
        lines += length + (lines[length] == '\n');
    }
}

static void print_options(const cli_command *command) {
    puts("\nOptions:");
    for (size_t i = 0; command && i < CLI_MAX_OPTIONS && command->options[i]; i++) {
        const cli_option *option = command->options[i];
        finish_row(printf("  --%s %s", option->name, option->value ? option->value : ""),
                   option->help);
    }
    finish_row(printf("  -h, --help"), "print this help");
    finish_row(printf("  --version"), "print the version");
}

void cli_print_tool_help(const cli_tool *tool) {
    printf("Usage: %s COMMAND ... [OPTION]...\n", tool->name);
    if (tool->fallback) printf("       %s %s [OPTION]...\n", tool->name, tool->fallback->operands);
    printf("%s\n\nCommands:\n", tool->summary);
    for (const cli_command *const *command = tool->commands; *command; command++)
        finish_row(printf("  %s %s", (*command)->name, (*command)->operands), (*command)->summary);
    print_options(tool->fallback);
    puts("\nExamples:");
    for (const cli_command *const *command = tool->commands; *command; command++)
        print_examples((*command)->examples, 1);
    printf("\n'%s COMMAND --help' lists a command's options.\n%s\n", tool->name, exit_statuses);
}

void cli_print_command_help(const cli_tool *tool, const cli_command *command) {
    printf("Usage: %s %s %s%s[OPTION]...\n  %s\n", tool->name, command->name, command->operands,
           *command->operands ? " " : "", command->summary);
    if (command->details) printf("\n%s\n", command->details);
    print_options(command);
    if (command->examples) puts("\nExamples:");
    print_examples(command->examples, SIZE_MAX);
    printf("\n%s\n", exit_statuses);
}
