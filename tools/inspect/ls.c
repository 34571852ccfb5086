/* ckpt-inspect ls: lists the entries of a step. */
#include "commands.h"
#include "describe.h"
#include "tools/common/globs.h"
#include "tools/common/json.h"
#include "view.h"

#include <inttypes.h>

enum { KIND_COLUMN = 22 };

static ckpt_status print_row(void *context, const ckpt_entry *entry) {
    (void)context;
    printf("%13" PRIu64 "  ", entry->size);
    int width = inspect_print_kind(entry);
    printf("%*s  ", width < KIND_COLUMN ? KIND_COLUMN - width : 0, "");
    inspect_print_name(entry->name);
    putchar('\n');
    return CKPT_OK;
}

static json_t *shape_json(const ckpt_entry *entry) {
    json_t *shape = json_array();
    for (int d = 0; d < entry->ndims; d++) {
        if (json_array_append_new(shape, json_integer((json_int_t)entry->shape[d])) == 0) continue;
        json_decref(shape);
        return NULL;
    }
    return shape;
}

static ckpt_status add_json(void *array, const ckpt_entry *entry) {
    json_t *name = cli_json_text(entry->name);
    json_int_t size = (json_int_t)entry->size;
    if (entry->is_array)
        return cli_json_add(array, json_pack("{so ss sI ss so}", "name", name, "kind", "array",
                                             "size", size, "type", ckpt_type_name(entry->type),
                                             "shape", shape_json(entry)));
    return cli_json_add(array, json_pack("{so ss sI si sb}", "name", name, "kind", "file", "size",
                                         size, "writer", entry->writer, "shared", entry->shared));
}

static ckpt_status list_entries(inspect_view *view) {
    const char *glob = view->call->operands[1];
    if (!cli_has(view->call, &cli_json_option))
        return cli_each_match(view->reader, glob, print_row, NULL);
    cli_json_array array = {0};
    ckpt_status status = cli_each_match(view->reader, glob, add_json, &array);
    cli_json_end(&array);
    return status;
}

static cli_exit run(const cli_call *call) {
    return inspect_with_step(call, list_entries);
}

const cli_command inspect_ls = {
    .name = "ls",
    .operands = "FILE [GLOB]",
    .summary = "list the files and arrays of a step",
    .details =
        "Each line has the size in bytes, the kind and the name. In GLOB, * also matches /,\n"
        "and a directory matches everything below it.",
    .examples = "ckpt-inspect ls run.ckpt --step 100\n"
                "ckpt-inspect ls run.ckpt 'rank_*.dat' --json",
    .options = {&cli_step_option, &cli_json_option},
    .run = run};
