/* JSON on stdout that is valid whatever bytes a name holds, and however a command ends. */
#ifndef CKPT_TOOLS_JSON_H
#define CKPT_TOOLS_JSON_H

#include "util/error.h"

#include <jansson.h>

/* As json_string(), but each byte that is not UTF-8 becomes the four characters \xNN. For
 * json_pack()'s "o". NULL if memory runs out. */
json_t *cli_json_text(const char *text);

/* Prints `value` and a newline. Takes `value`; NULL gives CKPT_ENOMEM. */
ckpt_status cli_json_print(json_t *value);
/* The same to any stream, on one line that it does not end. */
ckpt_status cli_json_write(FILE *out, json_t *value);

/* An array that is printed as it grows, one element a line. Zeroed is empty. */
typedef struct {
    uint64_t length;
    bool as_lines; /* JSON Lines, with no brackets or commas, for output that may never end */
} cli_json_array;

/* Prints the next element, and frees it. NULL gives CKPT_ENOMEM. */
ckpt_status cli_json_add(cli_json_array *array, json_t *element);
/* The same for an object that is not empty, with `members` after its own. They are JSON already,
 * for numbers that Jansson cannot hold, and may be "". */
ckpt_status cli_json_add_with(cli_json_array *array, json_t *object, const char *members);
/* Closes the array. Call it after a failure too. */
void cli_json_end(cli_json_array *array);

#endif
