/* One file of a container, as one rank sees it: its name, and a descriptor that is opened when it
 * is first needed, so that ranks with nothing to read or write never open it. Local. */
#ifndef CKPT_FILE_H
#define CKPT_FILE_H

#include "format/header.h"
#include "src/storage/driver.h"

typedef struct {
    const ckpt_driver *driver;
    char *path;       /* absolute */
    char *draft_path; /* unless NULL, where the file is until it is renamed to `path` */
    ckpt_descriptor descriptor;
    bool is_open;
    bool dirty; /* written since the last sync */
    /* Unless NULL, another rank opened the file first, and found this header. */
    const ckpt_header *known;
    ckpt_geometry geometry; /* its stripe is 0 until ckpt__file_geometry() has asked */
} ckpt_file;

/* Touches no storage. The driver and options are borrowed. Free `f` whatever the outcome. */
ckpt_status ckpt__file_init(ckpt_file *f, const ckpt_driver *driver, const ckpt_options *options,
                            const char *path, ckpt_access access);
/* `draft_path` may be NULL. */
ckpt_status ckpt__file_set_draft(ckpt_file *f, const char *draft_path);
void ckpt__file_close(ckpt_file *f);
void ckpt__file_free(ckpt_file *f);

static inline const char *ckpt__file_location(const ckpt_file *f) {
    return f->draft_path ? f->draft_path : f->path;
}

/* Whether a failed read means only that these bytes are lost, so that others may be readable. */
static inline bool ckpt__is_lost(ckpt_status status) {
    return status == CKPT_ECORRUPT || status == CKPT_EIO;
}

/* The calls below open the file if they need to. */
ckpt_status ckpt__file_open(ckpt_file *f);
/* Reading past the end of the file is CKPT_ECORRUPT. */
ckpt_status ckpt__file_read(ckpt_file *f, uint64_t offset, void *data, size_t size);
/* Reads both header sectors, or as much as the file has. An unreadable one comes back as zeros. */
ckpt_status ckpt__file_read_start(ckpt_file *f, uint8_t start[CKPT_HEADERS_BYTES], size_t *size);
/* Reads the valid header of the higher generation (HDR-3). `*equal`: both copies are the same. */
ckpt_status ckpt__file_read_header(ckpt_file *f, ckpt_header *header, bool *equal);
ckpt_status ckpt__file_write(ckpt_file *f, uint64_t offset, const void *data, size_t size);
ckpt_status ckpt__file_size(ckpt_file *f, uint64_t *size);
ckpt_status ckpt__file_resize(ckpt_file *f, uint64_t size);
/* Takes the range's disk space, or fails. Other nodes may write there at once. */
ckpt_status ckpt__file_allocate(ckpt_file *f, uint64_t offset, uint64_t size);
/* Takes away everyone's right to write the file, and if it `is_private` the others' to read it. */
ckpt_status ckpt__file_seal(ckpt_file *f, bool is_private);
/* Gives `to` the permissions of `from`, as permissions.h says. */
ckpt_status ckpt__file_copy_permissions(ckpt_file *from, ckpt_file *to, bool any_owner);

/* The calls below are for a file that has been opened. */
/* Does nothing if nothing was written. With sync=off it is no more than ckpt__file_show(). */
ckpt_status ckpt__file_sync(ckpt_file *f);
/* The two halves of close-to-open consistency (caches.h), which cost nothing elsewhere. The first
 * lets other ranks see what this one has written, and the second this one what others have: in
 * the first `size` bytes or, with 0 and after a sync, in the whole file. */
ckpt_status ckpt__file_show(ckpt_file *f);
void ckpt__file_revalidate(ckpt_file *f, uint64_t size);
void ckpt__file_advise(ckpt_file *f, ckpt_advice advice, uint64_t offset, uint64_t size);
/* The file system's geometry, as far as the options do not override it. */
ckpt_geometry ckpt__file_geometry(ckpt_file *f);
/* Tells whether `path` names this file. */
bool ckpt__file_is_at(const ckpt_file *f, const char *path);
/* A view of `f` for another thread, past the page cache if `direct` is asked for and possible. It
 * lasts until ckpt__file_end_view(), and no longer than `f`. */
ckpt_file ckpt__file_view(const ckpt_file *f, bool direct);
void ckpt__file_end_view(ckpt_file *view);

/* The calls below take a path, and no open file. */
bool ckpt__exists(const ckpt_driver *driver, const char *path);
/* Tells whether the name is sure to lead nowhere, which a failure to look does not show. */
bool ckpt__is_absent(const ckpt_driver *driver, const char *path);
/* Does nothing with sync=off. */
ckpt_status ckpt__sync_directory_of(const ckpt_driver *driver, const ckpt_options *options,
                                    const char *path);

#endif
