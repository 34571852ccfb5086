/* Runs the commands of ckpt-inspect on a container whose checksums always match; sparse.h has the
 * input's form. None may crash, leak or hang, and what verifies does not differ from itself. */
#include "fuzz.h"

#include "ckpt_tools.h"
#include "sparse.h"
#include "tools/inspect/commands.h"

#include <stdio.h>

enum { MOST_BYTES = 1 << 16, MOST_ARRAYS = 3 };

static char path[SCRATCH_PATH_BYTES], picture[SCRATCH_PATH_BYTES];

static cli_exit run(const cli_command *command, const char *const *words) {
    const cli_tool tool = {"fuzz_inspect", "", .commands = (const cli_command *[]){command, NULL}};
    const char *argv[16] = {tool.name, command->name, path};
    int argc = 3;
    while (*words)
        argv[argc++] = *words++;
    return cli_main(&tool, argc, (char **)argv, 0, 1);
}

#define RUN(command, ...) run(&inspect_##command, (const char *[]){__VA_ARGS__, NULL})

/* Holes are printed, so a small array with a large shape takes long too. */
static bool is_small(const ckpt_entry *entry) {
    double elements = entry->is_array ? 1 : (double)entry->size;
    for (int d = 0; entry->is_array && d < entry->ndims; d++)
        elements *= (double)entry->shape[d];
    return elements < MOST_BYTES;
}

/* Looks at a few entries, from the one that `first` picks on. */
static void look_at_values(ckpt_reader *r, size_t first) {
    const ckpt_entry *entries = NULL;
    size_t count = 0;
    char step[24];
    if (ckpt_list(r, NULL, &entries, &count) != CKPT_OK) return;
    for (size_t i = 0; i < count; i++)
        if (entries[i].size > MOST_BYTES) return;
    (void)snprintf(step, sizeof step, "%lld", (long long)ckpt_reader_step(r)->number);
    bool is_sound = RUN(verify, "--threads=1") == CLI_SOUND;
    cli_exit same = RUN(diff, path, "--threads=1", "--step", step, "--rtol=1e-9");
    insist(!is_sound || ckpt_reader_step(r)->flags & CKPT_LOCAL || same == CLI_SOUND,
           "a sound step equals itself");
    (void)RUN(stats, "--threads=1", "--steps", step, first % 2 ? "--json" : NULL);
    for (size_t i = 0; i < count && i < MOST_ARRAYS; i++) {
        const ckpt_entry *entry = &entries[(first + i) % count];
        if (!is_small(entry)) continue;
        (void)RUN(dump, "--threads=1", "--step", step, first % 2 ? "--csv" : "--box=:", "--",
                  entry->name);
        (void)RUN(plot, "--threads=1", "--step", step, "--", entry->name);
        if (first % 16 == i)
            (void)RUN(plot, "--threads=1", "--step", step, "--force", "--png", picture, "--",
                      entry->name);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    name_scratch(path, "a.ckpt");
    name_scratch(picture, "a.png");
    if (size == 0) return 0;
    write_container(path, data, size);
    const char *form = size % 2 ? "--json" : NULL;
    (void)RUN(summary, NULL);
    (void)RUN(steps, "--attr=time", form);
    (void)RUN(ls, form);
    (void)RUN(map, NULL);

    ckpt_container *c = NULL;
    ckpt_reader *r = NULL;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    if (ckpt_open_serial(path, CKPT_READ, "threads=off", &c) == CKPT_OK)
        (void)ckpt_list_steps(c, &steps, &count);
    if (count > 0 && ckpt_peek(c, steps[count - 1].number, &r) == CKPT_OK) look_at_values(r, size);
    ckpt_end_peek(r);
    (void)ckpt_close(c);
    return 0;
}
