/* Fills a step with files from disk, in rounds of bounded memory.
 * Invariant: the step is committed only if every file was sound and the totals are as expected. */
#ifndef CKPT_SCR_PACK_H
#define CKPT_SCR_PACK_H

#include "ckpt_tools.h"
#include "util/error.h"
#include "util/privacy.h"

typedef struct {
    const char *name; /* NULL after the last; else it lives until the next is asked for */
    int writer;
    bool shared;
    int64_t size, crc; /* what it must have, or -1 */
} ckpt_pack_file;

/* What the user chooses. Zeroed is the default. */
typedef struct {
    bool follow_links;   /* a symbolic link may lead out of the directory */
    bool threaded;       /* threads may help, as MPI_THREAD_FUNNELED allows */
    const char **shared; /* a file whose path or base name matches one of these globs is shared */
    size_t shared_count;
    void (*advance)(void *context, uint64_t bytes); /* as ckpt_on_progress(); may be NULL */
    void *context;
} ckpt_pack_options;

typedef struct {
    const char *directory;
    ckpt_status (*next)(void *context, ckpt_pack_file *out); /* gives this rank's files */
    void *context;
    int64_t files, bytes; /* expected over all ranks, or -1 */
    ckpt_pack_options options;
} ckpt_pack_plan;

typedef struct {
    uint64_t files, bytes, shared_files;
} ckpt_pack_totals;

/* Which files one of `ranks` processes packs: of the writers from `first_writer` up to
 * `end_writer`, part `part` of `parts`. Processes share a writer only if they outnumber them. */
typedef struct {
    int first_writer, end_writer, part, parts;
} ckpt_pack_share;

ckpt_pack_share ckpt__pack_share(int writers, int rank, int ranks);
bool ckpt__pack_takes(const ckpt_pack_share *share, int writer, const char *name);

/* Collective over the ranks of `c`. Always ends `w`. CKPT_EREJECTED if the files are at fault. */
ckpt_status ckpt__pack_files(ckpt_container *c, ckpt_writer *w, const ckpt_pack_plan *plan,
                             ckpt_pack_totals *totals);
/* Local. The same checks of all the files, writing nothing and reading only those with a CRC. */
ckpt_status ckpt__pack_check(const ckpt_pack_plan *plan, ckpt_pack_totals *totals);

/* Collective. A container has one mode for all that it holds, so this closes the file that `w`
 * writes to whoever may not read one of any rank's files. It merges the ranks' `privacy`. */
ckpt_status ckpt__pack_restrict(ckpt_privacy *privacy, ckpt_ranks ranks, ckpt_writer *w);

#endif
