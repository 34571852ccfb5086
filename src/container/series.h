/* A series: one whole container for each step, named by a path with %T, and renamed into place at
 * commit. The directory is the truth, so users may delete or copy the files. */
#ifndef CKPT_SERIES_H
#define CKPT_SERIES_H

#include "container.h"

bool ckpt__is_series(const char *path);

/* Collective, with an agreed status. */
ckpt_status ckpt__series_open(ckpt_container *c);
ckpt_status ckpt__series_refresh(ckpt_container *c);
void ckpt__series_free(ckpt_series *series);

/* The rest are local. */

/* A file that cannot be read as its step comes as a checkpoint of serial 0, so that a restart
 * reports it and does not pass it over in silence. */
ckpt_status ckpt__series_query(ckpt_container *c, const ckpt_query *query, ckpt_rows *rows);
/* Whether a reader's query has missed a file that was there at the last refresh. */
bool ckpt__series_outdated(const ckpt_container *c);
/* Opens the file of one step for reading, and appends its row. Free `*v` whatever the outcome. */
ckpt_status ckpt__series_step(ckpt_container *c, int64_t number, ckpt_volume **v, ckpt_rows *rows);
/* The length of a step's file, whatever it holds; 0 if it has gone. */
ckpt_status ckpt__series_length(ckpt_container *c, int64_t number, uint64_t *length);

/* Rank 0. Makes the draft for a new step, and gives that step's serial. */
ckpt_status ckpt__series_start(ckpt_container *c, int64_t number, ckpt_volume **v,
                               uint64_t *serial);
/* Rank 0. Opens the draft that a dead job left with a step in it, or gives NULL. */
ckpt_status ckpt__series_orphan(ckpt_container *c, ckpt_access access, ckpt_volume **v);
/* Rank 0. Renames a committed draft into place, then removes the other steps in `removed`. */
ckpt_status ckpt__series_install(ckpt_container *c, ckpt_volume *v, const ckpt_rows *removed);
/* Rank 0. Highest first, so that a crash leaves a shorter series and no gap. */
ckpt_status ckpt__series_remove(ckpt_container *c, const ckpt_rows *removed);

#endif
