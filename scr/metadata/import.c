#include "import.h"

#include "ckpt_tools.h"
#include "cross_check.h"
#include "rank2file.h"

#include <inttypes.h>

/* One process's share of a dataset's files. */
typedef struct {
    ckpt_scr_listing listing;
    ckpt_pack_share share;
} file_share;

/* Metadata that cannot be read is the dataset's fault, not the container's. */
static ckpt_status blame_dataset(ckpt_status status) {
    if (status == CKPT_OK || status == CKPT_ENOMEM) return status;
    return ckpt__context(CKPT_EREJECTED, "its list of files is unreadable");
}

static ckpt_status next_file(void *context, ckpt_pack_file *out) {
    file_share *from = context;
    ckpt_scr_file file;
    do
        CKPT_TRY(blame_dataset(ckpt__scr_listing_next(&from->listing, &file)));
    while (file.path && !ckpt__pack_takes(&from->share, file.rank, file.path));
    *out = (ckpt_pack_file){0};
    if (!file.path) return CKPT_OK;
    if (file.copy_failed)
        return CKPT_FAIL(CKPT_EREJECTED, "SCR failed to copy %s to the prefix", file.path);
    if (file.in_segments)
        return CKPT_FAIL(CKPT_EREJECTED,
                         "%s was flushed with SCR_USE_CONTAINERS=1, which is not "
                         "supported",
                         file.path);
    *out = (ckpt_pack_file){
        .name = file.path, .writer = file.rank, .size = file.size, .crc = file.crc};
    return CKPT_OK;
}

static ckpt_status check_overwrites(ckpt_scr_prefix *prefix, const ckpt_scr_dataset *dataset) {
    if (!prefix->overwrites_known)
        CKPT_TRY(ckpt__scr_cross_check(prefix, &(ckpt_scr_cross_check_options){0}));
    if (dataset->unlisted > 0)
        return CKPT_FAIL(CKPT_EREJECTED,
                         "SCR's list leaves out %" PRId64
                         " files that are named like the listed ones, as SCR 3.1.0 does past 1024 "
                         "files; `ckpt-convert from-dir` packs them all",
                         dataset->unlisted);
    if (dataset->overwritten_by == 0) return CKPT_OK;
    return CKPT_FAIL(CKPT_EREJECTED, "the later dataset %" PRId64 " wrote over its files",
                     dataset->overwritten_by);
}

/* Makes every check that needs no file of the user's. One rank cross-checks the prefix for all. */
static ckpt_status open_share(file_share *from, ckpt_scr_prefix *prefix,
                              const ckpt_scr_dataset *dataset, int rank, int ranks) {
    if (!dataset->complete)
        return CKPT_FAIL(CKPT_EREJECTED, "SCR never completed it in the prefix");
    if (strlen(dataset->descriptor.name) > CKPT_MAX_LABEL)
        return CKPT_FAIL(CKPT_EREJECTED, "its name is longer than %d bytes", CKPT_MAX_LABEL);
    if (rank == 0) CKPT_TRY(check_overwrites(prefix, dataset));
    CKPT_TRY(blame_dataset(ckpt__scr_listing_open(&from->listing, prefix, dataset->descriptor.id)));
    from->share = ckpt__pack_share(from->listing.ranks, rank, ranks);
    from->listing.first_rank = from->share.first_writer;
    from->listing.end_rank = from->share.end_writer;
    return CKPT_OK;
}

static ckpt_pack_plan plan_for(file_share *from, const ckpt_scr_prefix *prefix,
                               const ckpt_scr_dataset *dataset, const ckpt_scr_import *options) {
    return (ckpt_pack_plan){.directory = prefix->path,
                            .next = next_file,
                            .context = from,
                            .files = dataset->descriptor.files,
                            .bytes = dataset->descriptor.bytes,
                            .options = options->files};
}

/* Agreement names the process that failed, which a reader would take for a rank of the dataset. */
static ckpt_status without_process(ckpt_status status) {
    const char *message = ckpt_last_error();
    if (status != CKPT_EREJECTED || strncmp(message, "rank ", strlen("rank ")) != 0) return status;
    const char *rest = message + strspn(message, "rank 0123456789");
    return strncmp(rest, ": ", 2) == 0 ? CKPT_FAIL(status, "%s", rest + 2) : status;
}

ckpt_status ckpt__scr_import(ckpt_container *c, ckpt_scr_prefix *prefix,
                             const ckpt_scr_dataset *dataset, const ckpt_scr_import *options) {
    ckpt_ranks ranks = ckpt_ranks_of(c);
    const ckpt_scr_descriptor *descriptor = &dataset->descriptor;
    unsigned flags = descriptor->flags | CKPT_NOT_LOCAL | (dataset->failed ? CKPT_FAILED : 0U) |
                     (options->replace ? CKPT_REPLACE | CKPT_ANY_ROLE : 0U);
    file_share from = {0};
    ckpt_writer *w = NULL;
    ckpt_status status =
        ckpt_agree(ranks, open_share(&from, prefix, dataset, ranks.rank, ranks.size));
    if (status == CKPT_OK) status = ckpt_begin(c, options->number, descriptor->name, flags, &w);
    if (status == CKPT_OK) {
        ckpt_set_origin(w, from.listing.ranks, descriptor->created_us * CKPT_NS_PER_US);
        /* The writer remembers a failure, and fails the commit with it. */
        if (ranks.rank == 0) (void)ckpt__scr_put_descriptor(w, descriptor);
        ckpt_pack_plan plan = plan_for(&from, prefix, dataset, options);
        status = ckpt__pack_files(c, w, &plan,
                                  options->totals ? options->totals : &(ckpt_pack_totals){0});
    }
    ckpt__scr_listing_close(&from.listing);
    return without_process(status);
}

ckpt_status ckpt__scr_check(ckpt_scr_prefix *prefix, const ckpt_scr_dataset *dataset,
                            const ckpt_scr_import *options) {
    file_share from = {0};
    ckpt_status status = open_share(&from, prefix, dataset, 0, 1);
    if (status == CKPT_OK) {
        ckpt_pack_plan plan = plan_for(&from, prefix, dataset, options);
        status =
            ckpt__pack_check(&plan, options->totals ? options->totals : &(ckpt_pack_totals){0});
    }
    ckpt__scr_listing_close(&from.listing);
    return status;
}
