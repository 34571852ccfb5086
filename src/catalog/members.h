/* The members of a series: its files, and what each is known to hold. The directory is the truth,
 * and this is a cache of it that fills as files are read, so that a commit costs the same however
 * long the series is. Local. */
#ifndef CKPT_MEMBERS_H
#define CKPT_MEMBERS_H

#include "pattern.h"
#include "src/volume/query.h"

typedef struct {
    ckpt_row row; /* until it is `known`, only the number */
    /* The `next_serial` of the file's own catalog. The checkpoint with the highest is current
     * (SER-2). 0 if the file cannot be read as its step. */
    uint64_t stamp;
    bool known;
} ckpt_member;

/* Zeroed, but for the first two, it has yet to list the directory. */
typedef struct {
    const ckpt_setup *setup;
    ckpt_pattern pattern;
    bool listed;
    bool missed;        /* a file has gone since it was listed */
    bool has_orphans;   /* subfiles may be left, that a sweep would remove */
    ckpt_current torn;  /* a file whose two headers differ, as a crash in a change leaves them */
    size_t other_width; /* unless 0, the digits in a name that differs only in its padding */
    ckpt_buffer all;    /* ckpt_member, by number */
    ckpt_arena labels;

    bool summed;          /* the next two hold */
    ckpt_current current; /* by stamp */
    uint64_t highest_stamp;

    bool all_changed;    /* since the last description */
    ckpt_buffer changed; /* int64_t: otherwise, which */
} ckpt_members;

void ckpt__members_free(ckpt_members *m);
/* Lists the directory. What is known of the files that are still there stays, if `trusting`. */
ckpt_status ckpt__members_list(ckpt_members *m, bool trusting);
/* Opens the file of one step, even if it has been cut short, and appends its row. CKPT_ECORRUPT if
 * it does not hold that step. Free `*v` whatever the outcome. */
ckpt_status ckpt__members_open(ckpt_members *m, int64_t number, ckpt_access access, ckpt_volume **v,
                               ckpt_rows *rows);
/* Notes what the file of a step now holds, or with NULL that it has gone. */
void ckpt__members_set(ckpt_members *m, int64_t number, const ckpt_member *member);
/* Appends the rows that match. A query for one number always reads the file. */
ckpt_status ckpt__members_query(ckpt_members *m, const ckpt_query *query, ckpt_rows *rows);
/* Reads every file that is not known yet, and makes `current` and `highest_stamp` hold. */
ckpt_status ckpt__members_sum(ckpt_members *m);
/* After that: what would be current without the sorted steps in `gone`. */
ckpt_current ckpt__members_current_without(const ckpt_members *m, const ckpt_rows *gone);

/* As `describe` and `follow` in ckpt_catalog_ops. */
void ckpt__members_describe(ckpt_members *m, ckpt_buffer *out);
ckpt_status ckpt__members_follow(ckpt_members *m, const ckpt_buffer *description);

#endif
