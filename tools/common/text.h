/* Text for people: names that cannot drive a terminal, and sizes and times that are easy to read.
 * The macros and the cli_short results serve as printf() arguments. */
#ifndef CKPT_TOOLS_TEXT_H
#define CKPT_TOOLS_TEXT_H

#include "ckpt.h"

#include <stdio.h>

#define CLI_ERASE_LINE "\r\033[K"

enum { CLI_ESCAPED_BYTES = 4 * CKPT_MAX_NAME + 8 };

/* Each byte of a control character, a change of writing direction or invalid UTF-8 becomes \xNN. */
void cli_print_escaped(FILE *out, const char *text, size_t length);
/* The same into `room`, which it returns. Text that does not fit is cut. */
const char *cli_escape(const char *text, char room[CLI_ESCAPED_BYTES]);
#define CLI_ESCAPED(text) cli_escape((text), (char[CLI_ESCAPED_BYTES]){0})

/* One word that a shell reads back as `text`, for a command that the user is told to type. */
const char *cli_quote(const char *text, char room[CLI_ESCAPED_BYTES]);
#define CLI_QUOTED(text) cli_quote((text), (char[CLI_ESCAPED_BYTES]){0})

typedef struct {
    char text[48];
} cli_short;

cli_short cli_size(uint64_t bytes);     /* "512 B", "1.5 GiB" */
cli_short cli_duration(double seconds); /* "0.4 s", "3 min 20 s" */
cli_short cli_time(int64_t time_ns);    /* "2027-01-31T12:00:00Z" */
/* "1 step", "2 steps". */
cli_short cli_count(uint64_t count, const char *one, const char *many);

#endif
