/* Files at their real paths, where they are the user's. All local.
 * Invariant: a file appears there whole or not at all. Symbolic links in the prefix are followed,
 * as by a program that writes there itself. Only a regular file is ever written over. */
#ifndef CKPT_SCR_REAL_PATHS_H
#define CKPT_SCR_REAL_PATHS_H

#include "area.h"
#include "util/privacy.h"

/* What becomes of a file that is there already. */
typedef enum {
    CKPT_SCR_YIELD,   /* it stays, and the new one is not put */
    CKPT_SCR_REPLACE, /* the program has written it again */
    CKPT_SCR_DISPLACE /* it is renamed, since nobody asked to lose it */
} ckpt_scr_conflict;

/* One file of a step. */
typedef struct {
    ckpt_reader *reader;
    const ckpt_entry *entry;
    const ckpt_privacy *privacy; /* of the container */
} ckpt_scr_stored;

/* Two sources of content: a stored file, verified; and the file at `path`, with its permissions. */
ckpt_scr_content ckpt__scr_stored_content(const ckpt_scr_stored *file);
ckpt_scr_content ckpt__scr_file_content(const char *path);
/* A stored file that will only be read, and so may be given in place. */
ckpt_scr_content ckpt__scr_content_to_read(const ckpt_scr_stored *file);

/* Moves a staged file; across file systems it is copied. */
ckpt_status ckpt__scr_place(const char *staged, const char *real, ckpt_scr_conflict conflict);
/* Writes a stored file to its real path. With CKPT_SCR_YIELD it is synced, since the container is
 * about to lose it. */
ckpt_status ckpt__scr_unpack(ckpt_scr_stored file, const char *real, ckpt_scr_conflict conflict);

/* Reads all of a stored file, and so checks it. */
ckpt_status ckpt__scr_verify(ckpt_scr_stored file);
/* Whether the file at `real` is known to hold the stored bytes. */
bool ckpt__scr_is_copy(ckpt_scr_stored file, const char *real);

#endif
