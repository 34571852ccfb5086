#include "leftovers.h"

#include "scr/metadata/cross_check.h"

#include <inttypes.h>

enum { NAMED_BY_DEFAULT = 10 };

const cli_option all_unlisted_option = {
    .name = "all-unlisted", .help = "name every file that SCR did not list, not only ten"};

typedef struct {
    const cli_call *call;
    uint64_t limit, unlisted, unindexed;
} tally;

static void mention_unlisted(void *context, const char *path, bool is_directory) {
    tally *seen = context;
    if (++seen->unlisted > seen->limit) return;
    cli_warn(seen->call, "not listed by SCR, so not converted: %s%s", path,
             is_directory ? "/" : "");
}

static void mention_unindexed(void *context, int64_t id) {
    tally *seen = context;
    if (++seen->unindexed > seen->limit) return;
    cli_warn(seen->call,
             "not in SCR's index, so not converted: " CKPT_SCR_METADATA "/" CKPT_SCR_DATASET
             "%" PRId64 "/ (dropped, replaced, or scavenged and never indexed)",
             id);
}

static uint64_t excess(uint64_t count, uint64_t limit) {
    return count > limit ? count - limit : 0;
}

ckpt_status warn_of_leftovers(const cli_call *call, ckpt_scr_prefix *prefix) {
    tally seen = {.call = call,
                  .limit = cli_has(call, &all_unlisted_option) ? UINT64_MAX : NAMED_BY_DEFAULT};
    ckpt_scr_cross_check_options options = {
        .unlisted = mention_unlisted, .unindexed = mention_unindexed, .context = &seen};
    CKPT_TRY(ckpt__scr_cross_check(prefix, &options));
    uint64_t more = excess(seen.unlisted, seen.limit) + excess(seen.unindexed, seen.limit);
    if (more > 0)
        cli_warn(call, "not listed by SCR: %" PRIu64 " more, which --all-unlisted names", more);
    return CKPT_OK;
}
