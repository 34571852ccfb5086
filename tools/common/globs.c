#include "globs.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const cli_option cli_only_option = {.name = "only",
                                    .value = "GLOB",
                                    .help = "only the entries that match; may be given again",
                                    .repeats = true};

bool cli_matches(const char *glob, const char *name) {
    if (!glob) return true;
    size_t length = strlen(glob);
    bool is_directory = length > 0 && glob[length - 1] == '/';
    if (strncmp(glob, name, length) == 0 && (is_directory || !name[length] || name[length] == '/'))
        return true;
    return fnmatch(glob, name, FNM_LEADING_DIR) == 0;
}

typedef struct {
    const char *glob;
    ckpt_entry_visitor visit;
    void *context;
    bool matched;
} name_filter;

static ckpt_status visit_if_matching(void *context, const ckpt_entry *entry) {
    name_filter *filter = context;
    if (!cli_matches(filter->glob, entry->name)) return CKPT_OK;
    filter->matched = true;
    return filter->visit(filter->context, entry);
}

static ckpt_status no_match(const char *glob) {
    return CKPT_FAIL(CKPT_ENOENT, "no entry matches '%s'", glob);
}

ckpt_status cli_each_match(ckpt_reader *reader, const char *glob, ckpt_entry_visitor visit,
                           void *context) {
    if (!glob) return ckpt_each_entry(reader, NULL, visit, context);
    /* Only the index pages that hold the glob's literal start are read. */
    char prefix[CKPT_MAX_NAME + 1];
    (void)snprintf(prefix, sizeof prefix, "%.*s", (int)strcspn(glob, "*?[\\"), glob);
    name_filter filter = {.glob = glob, .visit = visit, .context = context};
    CKPT_TRY(ckpt_each_entry(reader, prefix, visit_if_matching, &filter));
    return filter.matched ? CKPT_OK : no_match(glob);
}

static const char *nth_glob(const cli_call *call, size_t index) {
    return cli_nth_value(call, &cli_only_option, index);
}

bool cli_is_chosen(const cli_call *call, const char *name) {
    for (size_t i = 0; nth_glob(call, i); i++)
        if (cli_matches(nth_glob(call, i), name)) return true;
    return !nth_glob(call, 0);
}

typedef struct {
    const cli_call *call;
    size_t globs;
    bool *matched; /* for each glob */
    uint64_t bytes;
} tally;

static ckpt_status count_entry(void *context, const ckpt_entry *entry) {
    tally *t = context;
    bool chosen = t->globs == 0;
    for (size_t i = 0; i < t->globs; i++)
        if (cli_matches(nth_glob(t->call, i), entry->name)) chosen = t->matched[i] = true;
    if (chosen) t->bytes += entry->size;
    return CKPT_OK;
}

static ckpt_status count_step(tally *t, ckpt_container *c, int64_t number) {
    ckpt_reader *reader = NULL;
    ckpt_status status = ckpt_peek(c, number, &reader);
    /* The step was listed, so a writer has removed it since. */
    CKPT_TRY(status == CKPT_ENOENT ? CKPT_ESTALE : status);
    status = ckpt_each_entry(reader, NULL, count_entry, t);
    ckpt_end_peek(reader);
    return ckpt__context(status, "%s: step %" PRId64, t->call->operands[0], number);
}

ckpt_status cli_measure_chosen(const cli_call *call, ckpt_container *c, const ckpt_buffer *numbers,
                               uint64_t *bytes) {
    tally t = {.call = call};
    while (nth_glob(call, t.globs))
        t.globs++;
    t.matched = calloc(t.globs + 1, sizeof *t.matched);
    if (!t.matched) return CKPT_NO_MEMORY();
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < CKPT_COUNT(int64_t, *numbers) && status == CKPT_OK; i++)
        status = count_step(&t, c, CKPT_ITEMS(int64_t, *numbers)[i]);
    for (size_t i = 0; i < t.globs && status == CKPT_OK; i++)
        if (!t.matched[i])
            status = ckpt__context(no_match(nth_glob(call, i)), "%s", call->operands[0]);
    free(t.matched);
    *bytes += t.bytes;
    return status;
}
