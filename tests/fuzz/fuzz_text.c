/* Gives one text to each parser of what users type. It is refused with a reason, or gives a value
 * within the parser's bounds. */
#include "fuzz.h"

#include "src/arguments/durations.h"
#include "src/arguments/options.h"
#include "src/catalog/pattern.h"
#include "tools/common/parse.h"
#include "tools/common/steps.h"
#include "tools/inspect/box.h"
#include "util/paths.h"

#include <math.h>
#include <stdlib.h>

static void require(bool promise) {
    if (!promise) abort();
}

/* Each call clears the last error for the next. */
static bool is_accepted(ckpt_status status) {
    require(status == CKPT_OK || *ckpt_last_error());
    ckpt__set_error("%s", "");
    return status == CKPT_OK;
}

static bool is_duration(double seconds) {
    return isfinite(seconds) && seconds >= 0;
}

static void check_options(const char *text) {
    static ckpt_options o;
    double seconds = 0;
    require(!is_accepted(ckpt__parse_duration(text, &seconds)) || is_duration(seconds));
    if (!is_accepted(ckpt__options_parse(text, &o))) return;
    require(is_duration(o.every) && is_duration(o.mtbf) && is_duration(o.walltime));
    require(o.chunk_bytes > 0 && o.chunk_bytes % CKPT_SECTOR_BYTES == 0);
    require(o.align <= CKPT_MAX_ALIGN && o.align % CKPT_SECTOR_BYTES == 0);
    require(o.parity.data <= CKPT_MOST_DATA_CELLS && o.parity.parity <= CKPT_MOST_PARITY_CELLS);
    require(o.local_keep > 0 && (!o.has_local_dir || o.most_parity < o.set_size));
    for (const char *key = o.hints; *key; key = ckpt__next_hint(key))
        require(ckpt__next_hint(key) < o.hints + sizeof o.hints);
    (void)is_accepted(ckpt__options_amend(text, &o));
}

static const ckpt_step steps[] = {{INT64_MIN, .label = ""}, {-5, .label = "1..2"},
                                  {0, .label = "a"},        {100, .label = "a"},
                                  {200, .label = "7"},      {INT64_MAX, .label = ""}};

enum { STEPS = sizeof steps / sizeof *steps };

static void check_steps(const char *text) {
    ckpt_buffer numbers = {0};
    if (is_accepted(cli_choose_among(steps, STEPS, text, &numbers))) require(numbers.size > 0);
    for (size_t i = 1; i < CKPT_COUNT(int64_t, numbers); i++)
        require(CKPT_ITEMS(int64_t, numbers)[i - 1] < CKPT_ITEMS(int64_t, numbers)[i]);
    ckpt__buffer_free(&numbers);
}

static void check_series(const char *text) {
    ckpt_pattern pattern;
    char path[PATH_MAX];
    int64_t number = 0;
    if (!is_accepted(ckpt__pattern_parse(text, &pattern))) return;
    for (size_t i = 0; i < STEPS; i++)
        if (is_accepted(ckpt__pattern_path(&pattern, steps[i].number, path)))
            require(ckpt__pattern_matches(&pattern, ckpt__path_base(path), &number, NULL) &&
                    number == steps[i].number);
}

static cli_exit check_box(const cli_call *call) {
    const ckpt_entry entry = {.is_array = true, .ndims = 3, .shape = {10, (uint64_t)1 << 62, 1}};
    ckpt_box box;
    if (!is_accepted(inspect_chosen_box(call, &entry, &box))) return CLI_USAGE;
    for (int d = 0; d < entry.ndims; d++)
        require(box.start[d] <= entry.shape[d] && box.count[d] <= entry.shape[d] - box.start[d]);
    require(is_accepted(inspect_check_box(call)));
    return CLI_SOUND;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const cli_command command = {"box", "", "", .options = {&inspect_box_option},
                                        .run = check_box};
    const cli_tool tool = {"fuzz_text", "",
                           .commands = (const cli_command *const[]){&command, NULL}};
    char *text = strndup((const char *)data, size);
    uint64_t bytes = 0;
    require(text);
    check_options(text);
    check_steps(text);
    check_series(text);
    require(!is_accepted(cli_parse_size("size", text, &bytes)) || bytes <= INT64_MAX);
    /* As a rank that does not print. */
    (void)cli_main(&tool, 4,
                   (char *[]){(char[]){"t"}, (char[]){"box"}, (char[]){"--box"}, text, NULL}, 1, 2);
    free(text);
    return 0;
}
