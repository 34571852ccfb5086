#include "packing.h"

#include "scr/metadata/origin.h"
#include "tools/common/text.h"
#include "util/paths.h"

#include <inttypes.h>
#include <stdlib.h>

const cli_option append_option = {.name = "append", .help = "add to OUT, or create it if absent"};
const cli_option follow_links_option = {
    .name = "follow-links", .help = "let symbolic links lead out of the source directory"};
const cli_option shared_option = {
    .name = "shared",
    .value = "GLOB",
    .help = "mark files whose path or base name matches as shared; may be repeated",
    .repeats = true};

/* Rank 0 draws the progress bar, and assumes that all ranks advance as it does. */
static void advance(void *context, uint64_t bytes) {
    packing *p = context;
    uint64_t all = bytes * (uint64_t)p->call->ranks, left = p->step_end - p->progress.done;
    cli_progress_advance(&p->progress, all < left ? all : left);
}

ckpt_status packing_start(packing *p, const cli_call *call, uint64_t bytes) {
    *p = (packing){.call = call, .progress = cli_progress_start(call, "converting", bytes)};
    const char *glob;
    for (size_t i = 0; (glob = cli_nth_value(call, &shared_option, i)) != NULL; i++)
        ckpt__buffer_add(&p->globs, &glob, sizeof glob);
    p->options = (ckpt_pack_options){.follow_links = cli_has(call, &follow_links_option),
                                     .threaded = call->ranks == 1,
                                     .shared = CKPT_ITEMS(const char *, p->globs),
                                     .shared_count = CKPT_COUNT(const char *, p->globs),
                                     .advance = advance,
                                     .context = p};
    return ckpt__buffer_status(&p->globs);
}

bool lies_under(const char *path, const char *directory) {
    ckpt_arena scratch = {0};
    const char *parent = ckpt__path_directory(&scratch, path);
    char *inner = parent ? realpath(parent, NULL) : NULL, *outer = realpath(directory, NULL);
    bool under = inner && outer && ckpt__is_inside(outer, inner);
    free(inner);
    free(outer);
    ckpt__arena_free(&scratch);
    return under;
}

static ckpt_status check_source_is_spared(const char *source, const char *path) {
    struct stat info;
    if (lstat(path, &info) != 0 || !lies_under(path, source)) return CKPT_OK;
    return CKPT_FAIL(CKPT_EEXIST,
                     "%s exists, and not even --force replaces a file under %s; remove "
                     "it, or give another name",
                     path, source);
}

ckpt_status packing_open(packing *p, uint64_t steps, uint64_t bytes) {
    const cli_call *call = p->call;
    const char *path = call->operands[1];
    ckpt_privacy limit = cli_access_of(call->operands[0]);
    if (cli_has(call, &append_option)) {
        /* A container that --append creates has its final name from the start, so the umask must
         * protect it. */
        umask(umask(0) | ckpt__privacy_denied_to_any(&limit));
        return cli_open(path, CKPT_APPEND, cli_value(call, &cli_options_option), &p->container);
    }
    bool force = cli_has(call, &cli_force_option);
    if (force) CKPT_TRY(cli_agree(check_source_is_spared(call->operands[0], path)));
    ckpt_status status = cli_shared_output_begin(&p->output, path, force);
    if (status == CKPT_EEXIST && !force)
        return CKPT_FAIL(status, "%s, and --append adds to a container", ckpt_last_error());
    CKPT_TRY(status);
    p->is_new = true;
    p->output.limit = limit;
    return cli_create(call, &p->output, steps, bytes, &p->container);
}

ckpt_status packing_end(packing *p, ckpt_status status) {
    if (status == CKPT_OK && p->steps > 0 && p->options.shared_count > 0 && p->shared_files == 0)
        cli_warn(p->call, "no file matched --shared");
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, status);
    (void)ckpt__remember(&failure, ckpt_close(p->container));
    ckpt__buffer_free(&p->globs);
    status = ckpt__recall(&failure);
    return p->is_new ? cli_shared_output_end(&p->output, status) : status;
}

void packing_before_step(packing *p, uint64_t bytes) {
    p->step_end = p->progress.done + bytes;
}

void packing_after_step(packing *p) {
    p->progress.done = p->step_end;
    cli_progress_clear(&p->progress);
}

void packing_report(packing *p, const ckpt_pack_totals *totals) {
    p->steps++;
    p->shared_files += totals->shared_files;
    printf("%s, ", cli_count(totals->files, "file", "files").text);
    if (totals->shared_files > 0) printf("%" PRIu64 " shared, ", totals->shared_files);
    printf("%s\n", cli_size(totals->bytes).text);
    (void)fflush(stdout);
}
