/* What lasts from SCR_Init() to SCR_Finalize(). A dataset is a step of the container: its id is the
 * step's number, and its name the label. */
#ifndef CKPT_SCR_JOB_H
#define CKPT_SCR_JOB_H

#include "halt.h"
#include "scr/metadata/prefix.h"

#include <limits.h>

#define CKPT_SCR_HOW_TO_START_AFRESH                                                               \
    "to start afresh on purpose, remove the directory .scr from the prefix"

/* Zeroed is closed. */
typedef struct {
    ckpt_scr_world world, node;
    ckpt_scr_settings settings;
    ckpt_container *container;
    char home[PATH_MAX + 32]; /* rank 0: see CKPT_SCR_ATTR_HOME */
    ckpt_buffer
        steps; /* ckpt_step, by number: a copy, since listing anew costs as much as all steps */
    ckpt_kvtree
        labels; /* holds each label of `steps` once, so that equal labels have one address */
    uint64_t newest_serial;
    ckpt_kvtree launch; /* rank 0: see launch.h */
    ckpt_scr_prefix
        scr; /* SCR's own index, if it has left one; other ranks read it only to import */
    ckpt_buffer scr_files; /* uint64_t, sorted: hashes of the names that it lists as valid */
    ckpt_schedule schedule;
    int64_t next_id;
    int64_t checkpoints;     /* SCR's checkpoint counter */
    int64_t draining;        /* the id of the checkpoint that is being drained; or 0 */
    int64_t latest;          /* that of the last one that this run wrote or restarted from; or 0 */
    bool latest_is_unplaced; /* its files are due at their real paths once it is flushed */
    bool has_bypassed;       /* the user has been told that the cache fails */
    int64_t highest_offer;   /* this run has given up on the checkpoints above this id */
    int64_t refused_ns;      /* the time of the last of them */
    uint64_t
        inherited_serial; /* steps up to this one are from earlier runs, which SCR_FETCH=0 hides */
    ckpt_failure machine_failure; /* why the last restart failed, if the machine was the cause */
    bool asked_for_restart;       /* so the program reads its checkpoints through SCR */
    bool maps_ranks;              /* this rank has made an SCR_Restart_ call */
    ckpt_failure resize_refusal; /* the program's last word on a checkpoint of another rank count */
} ckpt_scr_job;

#define CKPT_SCR_DEBUG(job, ...)                                                                   \
    ((job)->settings.debug ? CKPT_SCR_SAY_ONCE(&(job)->world, __VA_ARGS__) : (void)0)

#endif
