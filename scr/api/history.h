/* One rank's own view of the datasets, for finding a file that under SCR would lie at its real
 * path, and here is only in the container. All local. */
#ifndef CKPT_SCR_HISTORY_H
#define CKPT_SCR_HISTORY_H

#include "job.h"

enum { CKPT_SCR_OPEN_DATASETS = 4 };

/* Zeroed is closed; it opens on first use. */
typedef struct {
    ckpt_container *view;
    ckpt_reader *readers[CKPT_SCR_OPEN_DATASETS]; /* the latest that were needed */
    size_t opened;
} ckpt_scr_history;

/* CKPT_ENOENT unless `name`, which may be NULL or any text, is a file of the program's. */
ckpt_status ckpt__scr_find_file(ckpt_reader *r, const char *name, ckpt_entry *entry);
/* Finds `name` in the dataset `id`. A directory counts too, and gives an entry whose name is NULL.
 * `*r` lives until the next call. */
ckpt_status ckpt__scr_history_find(const ckpt_scr_job *job, ckpt_scr_history *history, int64_t id,
                                   const char *name, ckpt_reader **r, ckpt_entry *entry);
void ckpt__scr_history_close(ckpt_scr_history *history);

#endif
