#include "json.h"

#include "util/buffer.h"

#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_CHARACTER = 4 };

/* The size of the UTF-8 character that starts here, as Jansson sees it; 0 if there is none. */
static size_t character_size(const char *text) {
    for (size_t size = 1; size <= LONGEST_CHARACTER && text[size - 1]; size++) {
        json_t *probe = json_stringn(text, size);
        if (!probe) continue;
        json_decref(probe);
        return size;
    }
    return 0;
}

json_t *cli_json_text(const char *text) {
    json_t *value = json_string(text);
    if (value) return value;
    ckpt_buffer clean = {0};
    while (*text) {
        size_t size = character_size(text);
        ckpt__buffer_add(&clean, text, size);
        text += size;
        if (size > 0) continue;
        char escape[sizeof "\\xNN"];
        (void)snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)*text++);
        ckpt__buffer_add(&clean, escape, sizeof escape - 1);
    }
    if (!clean.failed) value = json_stringn((const char *)clean.data, clean.size);
    ckpt__buffer_free(&clean);
    return value;
}

/* Takes `value`. The text is ASCII, so that no control character reaches a terminal. */
static char *encode(json_t *value, size_t flags) {
    char *text = json_dumps(value, flags | JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(value);
    return text;
}

/* Prints the whole value or nothing. */
static ckpt_status print_value(FILE *out, json_t *value, size_t flags, const char *after) {
    char *text = encode(value, flags);
    if (!text) return CKPT_NO_MEMORY();
    (void)fprintf(out, "%s%s", text, after);
    free(text);
    return CKPT_OK;
}

ckpt_status cli_json_print(json_t *value) {
    return print_value(stdout, value, JSON_INDENT(2), "\n");
}

ckpt_status cli_json_write(FILE *out, json_t *value) {
    return print_value(out, value, 0, "");
}

ckpt_status cli_json_add_with(cli_json_array *array, json_t *object, const char *members) {
    char *text = encode(object, 0);
    if (!text) return CKPT_NO_MEMORY();
    if (*members) text[strlen(text) - 1] = '\0';
    if (!array->as_lines) fputs(array->length == 0 ? "[\n  " : ",\n  ", stdout);
    printf(*members ? "%s, %s}" : "%s", text, members);
    if (array->as_lines) putchar('\n');
    free(text);
    array->length++;
    return CKPT_OK;
}

ckpt_status cli_json_add(cli_json_array *array, json_t *element) {
    return cli_json_add_with(array, element, "");
}

void cli_json_end(cli_json_array *array) {
    if (!array->as_lines) puts(array->length == 0 ? "[]" : "\n]");
    array->length = 0;
}
