/* Restarting. A checkpoint is unpacked, each rank taking some files, before it is offered. So
 * damage is found before the program reads a byte, and it need not check its routes or retry.
 * Invariant: a checkpoint is marked failed only for damage, or when a program on the rank count
 * that wrote it rejects it. Neither a failure of the machine nor another rank count passes for "no
 * checkpoint". */
#ifndef CKPT_SCR_RESTART_H
#define CKPT_SCR_RESTART_H

#include "area.h"
#include "history.h"
#include "util/privacy.h"

/* The checkpoint that is on offer to the program. Zeroed means that there is none. */
typedef struct {
    ckpt_reader *reader;
    ckpt_scr_area area;
    ckpt_privacy privacy;   /* of the container */
    bool at_real_paths;     /* the files were unpacked there, not in the area */
    bool on_node;           /* the area has this node's own files, and gets the rest on demand */
    ckpt_buffer broadcasts; /* const char *: names */
    ckpt_buffer by_base;    /* the names that a base name alone can find, sorted on first use */
    bool by_base_is_known;
    const ckpt_entry *share; /* see ckpt__scr_list_share() */
    size_t share_count;
    bool share_is_known;
    ckpt_scr_history history;
    bool counts_differ;   /* some checkpoint was written by another number of ranks than this job
                           * has */
    ckpt_scr_path missed; /* the last name that no file answered to */
    bool routed;          /* this rank was given a file of the checkpoint */
    uint8_t
        *writers_read; /* on another rank count: a bit for each writer whose own file it routed */
    ckpt_failure failure; /* the first file that could not be delivered */
} ckpt_scr_restart;

/* ---- Collective ---- */

/* Makes an offer, unless one stands; `reader` stays NULL if there is nothing to offer. Steps up to
 * `too_old`, a serial, are not considered. */
ckpt_status ckpt__scr_offer(ckpt_scr_job *job, ckpt_scr_restart *restart, uint64_t too_old);
/* Removes the copies of the offer, if there is one. */
void ckpt__scr_withdraw(ckpt_scr_restart *restart);
/* Always withdraws the offer. */
ckpt_status ckpt__scr_complete_restart(ckpt_scr_job *job, ckpt_scr_restart *restart, bool valid);
/* Stops the job if the program has rejected a checkpoint of another rank count, and taken no other.
 * Its new checkpoints would replace and trim the good ones. */
void ckpt__scr_forbid_fresh_start(const ckpt_scr_job *job);
/* Gives every rank a copy of the checkpoint's file whose real path is `path`. */
ckpt_status ckpt__scr_broadcast(ckpt_scr_job *job, ckpt_scr_restart *restart, const char *path);

/* ---- Local ---- */

/* Fills in `share`, once. */
ckpt_status ckpt__scr_list_share(ckpt_scr_restart *restart);
/* `path` comes in as the real path, and on success leaves as the one to read. CKPT_ENOENT if no
 * file answers to it. */
ckpt_status ckpt__scr_route_restart(ckpt_scr_job *job, ckpt_scr_restart *restart,
                                    ckpt_scr_path *path);

#endif
