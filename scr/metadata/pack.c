#include "pack.h"

#include "batch.h"
#include "ckpt_tools.h"
#include "util/bytes.h"
#include "util/checksum.h"
#include "util/paths.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

/* A round ends once its list of files takes this many bytes. */
enum { ROUND_BYTES = 4 << 20, CHECK_BYTES = 256 << 10 };

typedef struct {
    const ckpt_pack_plan *plan;
    ckpt_batch batch;
    ckpt_pack_totals mine;
    bool exhausted;
} packer;

/* The first of `count` things that falls to part `part` of `parts`. */
static int first_of(int count, int part, int parts) {
    return (int)(((int64_t)count * part + parts - 1) / parts);
}

ckpt_pack_share ckpt__pack_share(int writers, int rank, int ranks) {
    if (writers >= ranks)
        return (ckpt_pack_share){first_of(writers, rank, ranks), first_of(writers, rank + 1, ranks),
                                 0, 1};
    int writer = (int)((int64_t)rank * writers / ranks), first = first_of(ranks, writer, writers);
    return (ckpt_pack_share){writer, writer + 1, rank - first,
                             first_of(ranks, writer + 1, writers) - first};
}

/* Files are shared out by the hash of their names, so that processes need not see them in one
 * order. */
bool ckpt__pack_takes(const ckpt_pack_share *share, int writer, const char *name) {
    if (writer < share->first_writer || writer >= share->end_writer) return false;
    return share->parts == 1 ||
           ckpt__checksum(name, strlen(name)) % (uint64_t)share->parts == (uint64_t)share->part;
}

static bool is_shared(const ckpt_pack_options *options, const char *name) {
    for (size_t i = 0; i < options->shared_count; i++)
        if (fnmatch(options->shared[i], name, 0) == 0 ||
            fnmatch(options->shared[i], ckpt__path_base(name), 0) == 0)
            return true;
    return false;
}

static ckpt_batch_item *item_at(const packer *p, size_t index) {
    bool exists = index < CKPT_COUNT(ckpt_batch_item, p->batch.items);
    return exists ? &CKPT_ITEMS(ckpt_batch_item, p->batch.items)[index] : NULL;
}

/* Takes the plan's next files into the batch, and checks and counts them. */
static ckpt_status take_round(packer *p) {
    ckpt__batch_clear(&p->batch);
    while (p->batch.held < ROUND_BYTES) {
        ckpt_pack_file file;
        CKPT_TRY(p->plan->next(p->plan->context, &file));
        p->exhausted = !file.name;
        if (p->exhausted) break;
        ckpt_batch_item item = {.file = {.name = file.name, .crc = file.crc},
                                .expected_size = file.size,
                                .writer = file.writer,
                                .shared = file.shared || is_shared(&p->plan->options, file.name)};
        CKPT_TRY(ckpt__batch_add(&p->batch, &item));
    }
    CKPT_TRY(ckpt__batch_check(&p->batch));
    const ckpt_batch_item *item;
    for (size_t i = 0; (item = item_at(p, i)) != NULL; i++) {
        p->mine.files++;
        p->mine.bytes += item->file.size;
        p->mine.shared_files += item->shared;
    }
    return CKPT_OK;
}

static ckpt_status check_totals(const ckpt_pack_plan *plan, const ckpt_pack_totals *totals) {
    if (plan->files >= 0 && totals->files != (uint64_t)plan->files)
        return CKPT_FAIL(CKPT_EREJECTED, "it should have %" PRId64 " files, but has %" PRIu64,
                         plan->files, totals->files);
    if (plan->bytes >= 0 && totals->bytes != (uint64_t)plan->bytes)
        return CKPT_FAIL(CKPT_EREJECTED,
                         "its files should hold %" PRId64 " bytes, but hold %" PRIu64
                         ": one was cut short or changed",
                         plan->bytes, totals->bytes);
    return CKPT_OK;
}

static ckpt_status put_round(packer *p, ckpt_writer *w) {
    CKPT_TRY(take_round(p));
    ckpt_batch_item *item;
    for (size_t i = 0; (item = item_at(p, i)) != NULL; i++) {
        ckpt_act_as(w, item->writer);
        CKPT_TRY(ckpt_put_file_source(w, item->file.name, (ckpt_source){ckpt__batch_read, item},
                                      item->file.size, item->shared ? CKPT_SHARED : 0));
    }
    return CKPT_OK;
}

ckpt_status ckpt__pack_restrict(ckpt_privacy *privacy, ckpt_ranks ranks, ckpt_writer *w) {
    CKPT_TRY(ckpt_reduce(ranks, CKPT_OK, privacy->facts, CKPT_PRIVACY_FACTS, CKPT_MAXIMUM));
    const char *path = ckpt_writer_path(w);
    int cause = ranks.rank == 0 ? ckpt__privacy_restrict(privacy, -1, path) : 0;
    if (cause == 0) return ckpt_agree(ranks, CKPT_OK);
    return ckpt_agree(
        ranks,
        ckpt__fail_errno(cause, "cannot make %s as private as the files that it is to hold", path));
}

/* Leaves the last round to the commit, so that most steps are judged before a byte is written. */
static ckpt_status put_all(packer *p, ckpt_ranks ranks, ckpt_writer *w, ckpt_pack_totals *totals) {
    for (;;) {
        ckpt_status status = put_round(p, w);
        uint64_t sums[] = {p->mine.files, p->mine.bytes, p->mine.shared_files, !p->exhausted};
        CKPT_TRY(ckpt_reduce(ranks, status, sums, sizeof sums / sizeof *sums, CKPT_SUM));
        *totals = (ckpt_pack_totals){sums[0], sums[1], sums[2]};
        ckpt_privacy privacy = {0};
        for (size_t i = 0; i < p->batch.threads; i++)
            ckpt__privacy_merge(&privacy, &p->batch.origins[i].privacy);
        CKPT_TRY(ckpt__pack_restrict(&privacy, ranks, w));
        if (sums[3] == 0) return check_totals(p->plan, totals);
        CKPT_TRY(ckpt_flush(w));
    }
}

static ckpt_status start(packer *p, const ckpt_pack_plan *plan) {
    *p = (packer){.plan = plan};
    return ckpt__batch_open(&p->batch, plan->directory, plan->options.follow_links,
                            plan->options.threaded);
}

ckpt_status ckpt__pack_files(ckpt_container *c, ckpt_writer *w, const ckpt_pack_plan *plan,
                             ckpt_pack_totals *totals) {
    ckpt_ranks ranks = ckpt_ranks_of(c);
    if (plan->options.advance) ckpt_on_progress(w, plan->options.advance, plan->options.context);
    ckpt_spill_index(w, CKPT_USUAL_SPILL);
    packer p;
    ckpt_failure failure = {0};
    if (ckpt__remember(&failure, ckpt_agree(ranks, start(&p, plan))) == CKPT_OK)
        (void)ckpt__remember(&failure, put_all(&p, ranks, w, totals));
    (void)ckpt__remember(&failure, ckpt_commit(w, failure.status == CKPT_OK));
    ckpt_status status = CKPT_OK;
    if (failure.status == CKPT_EREJECTED) status = ckpt_agree(ranks, ckpt__recall(&p.batch.fault));
    if (status == CKPT_OK) status = ckpt__recall(&failure);
    ckpt__batch_close(&p.batch);
    /* The step's number was free at its start, so CKPT_EEXIST must be about a file's name. */
    return status == CKPT_EEXIST ? ckpt__context(CKPT_EREJECTED, "a file is listed twice") : status;
}

static ckpt_status check_crc(const ckpt_pack_options *options, ckpt_batch_item *item, void *piece) {
    for (uint64_t at = 0; item->file.crc >= 0 && at < item->file.size; at += CHECK_BYTES) {
        size_t size = ckpt__min(item->file.size - at, CHECK_BYTES);
        CKPT_TRY(ckpt__batch_read(item, at, size, piece));
        if (options->advance) options->advance(options->context, size);
    }
    return CKPT_OK;
}

static ckpt_status check_all(packer *p, void *piece) {
    while (!p->exhausted) {
        CKPT_TRY(take_round(p));
        for (size_t i = 0; item_at(p, i); i++)
            CKPT_TRY(check_crc(&p->plan->options, item_at(p, i), piece));
    }
    return check_totals(p->plan, &p->mine);
}

ckpt_status ckpt__pack_check(const ckpt_pack_plan *plan, ckpt_pack_totals *totals) {
    packer p;
    ckpt_status status = start(&p, plan);
    void *piece = malloc(CHECK_BYTES);
    if (status == CKPT_OK) status = piece ? check_all(&p, piece) : CKPT_NO_MEMORY();
    free(piece);
    *totals = p.mine;
    ckpt__batch_close(&p.batch);
    return status;
}
