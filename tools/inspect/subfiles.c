#include "subfiles.h"

#include "tools/common/text.h"
#include "util/paths.h"

#include <inttypes.h>

static ckpt_status add_subfile(void *context, const ckpt_subfile_info *file) {
    inspect_subfiles *sum = context;
    if (sum->count++ == 0) (void)snprintf(sum->root, sizeof sum->root, "%s", file->root);
    sum->bytes += file->length;
    sum->inherited += file->is_inherited;
    sum->lost += file->is_lost;
    if (file->why)
        ckpt__remember(&sum->loss,
                       CKPT_FAIL(CKPT_ECORRUPT, "step %" PRId64 ": %s", sum->number, file->why));
    return CKPT_OK;
}

void inspect_count_subfiles(ckpt_container *c, int64_t number, inspect_subfiles *out) {
    *out = (inspect_subfiles){.number = number};
    (void)ckpt_each_subfile(c, number, add_subfile, out);
}

void inspect_sample_subfiles(ckpt_container *c, inspect_subfiles *out) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    int64_t number = 0;
    *out = (inspect_subfiles){0};
    if (ckpt_get_current(c, &number) == CKPT_OK)
        inspect_count_subfiles(c, number, out);
    else if (ckpt_list_steps(c, &steps, &count) == CKPT_OK && count > 0)
        inspect_count_subfiles(c, steps[count - 1].number, out);
}

void inspect_print_subfiles(const inspect_subfiles *files) {
    printf("step %" PRId64 " has %s (%s) in %s", files->number,
           cli_count(files->count, "subfile", "subfiles").text, cli_size(files->bytes).text,
           CLI_ESCAPED(ckpt__path_base(files->root)));
    if (files->inherited > 0) printf(", %" PRIu64 " from earlier steps", files->inherited);
    if (files->lost > 0) printf(", %" PRIu64 " missing or short", files->lost);
    putchar('\n');
}
