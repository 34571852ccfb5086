/* Reads rank2file: which rank owns which files of a dataset. It is a tree of KVTree files, of which
 * a listing holds one path at a time. */
#ifndef CKPT_SCR_RANK2FILE_H
#define CKPT_SCR_RANK2FILE_H

#include "prefix.h"

/* One part that SCR writes holds tens of thousands of pointers, so three levels serve any job. */
enum { CKPT_SCR_MAX_LEVEL = 31 };

typedef struct {
    const char *path; /* as listed, so not to be trusted; NULL after the last file */
    int rank;
    int64_t size, crc; /* SCR 2 only; else -1 */
    bool copy_failed;  /* SCR 2 */
    bool in_segments;  /* SCR 2 with SCR_USE_CONTAINERS=1 */
} ckpt_scr_file;

typedef struct {
    ckpt_kvtree tree;
    struct ckpt_scr_slot *slots; /* the children of RANK, by number */
    size_t count, next;
    int64_t level, end_rank;
} ckpt_scr_part;

/* Zeroed is closed. */
typedef struct {
    int ranks;                /* of the job that wrote the dataset */
    int first_rank, end_rank; /* whose files to give: all, unless narrowed before the first */
    const ckpt_scr_prefix *prefix;
    int64_t id;
    ckpt_scr_part parts[CKPT_SCR_MAX_LEVEL + 1]; /* from the root down */
    size_t depth;
    uint32_t next_file; /* of the leaf's next rank */
} ckpt_scr_listing;

/* Reads the root. Close `listing` whatever the outcome. */
ckpt_status ckpt__scr_listing_open(ckpt_scr_listing *listing, const ckpt_scr_prefix *prefix,
                                   int64_t id);
/* The next file, by rank and then path. It lives until the next call. Parity files are left out. */
ckpt_status ckpt__scr_listing_next(ckpt_scr_listing *listing, ckpt_scr_file *out);
void ckpt__scr_listing_close(ckpt_scr_listing *listing);

#endif
