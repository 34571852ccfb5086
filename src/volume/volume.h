/* A volume: one container file, as one rank sees it. All calls are local. Only rank 0 changes a
 * volume's header and catalog (publish.h, change.h); other ranks follow, and open the file only if
 * they come to touch it. */
#ifndef CKPT_VOLUME_H
#define CKPT_VOLUME_H

#include "format/catalog.h"
#include "src/storage/driver.h"
#include "src/storage/lock.h"
#include "src/tree/tree.h"

/* What all the volumes of a handle have in common. It outlives them. */
typedef struct {
    ckpt_driver driver;
    ckpt_options options;
    uint64_t job; /* random, never 0 */
    char holder[CKPT_HOLDER_BYTES];
    ckpt_lock lock;     /* rank 0's, unless it only reads */
    bool accepts_short; /* a file that has been cut short opens, to be examined */
} ckpt_setup;

typedef struct {
    unsigned references;
    const ckpt_setup *setup;
    char *path;       /* absolute */
    char *draft_path; /* unless NULL, where the file is until it is renamed to `path` */
    ckpt_file file;   /* its fd is -1 until it is needed */
    uint64_t stripe;  /* 0 until a writer has asked for this and the next */
    bool direct;      /* large steps bypass the page cache */
    bool dirty;       /* written since the last sync */

    ckpt_header header;
    bool headers_equal;
    bool has_catalog; /* the three below match the header */
    ckpt_buffer catalog_frame;
    ckpt_catalog_record catalog;
    ckpt_tree rows;

    bool follows;       /* another rank opened it first */
    bool leads;         /* this rank may change it, so it never adopts a header that it finds */
    bool accepts_short; /* it opens though it has been cut short */
    bool unclean;       /* the last writer did not close it, so free space may hold its leavings */
    bool fenced;        /* that writer may even be alive, so free space is not used yet (WRT-11) */
    bool doomed;        /* a header write failed, so what the file says is unknown */
} ckpt_volume;

/* A volume that has touched nothing yet. */
ckpt_status ckpt__volume_new(const ckpt_setup *setup, const char *path, ckpt_access access,
                             ckpt_volume **out);
/* A volume with its header and catalog read. Free `*out` whatever the outcome. */
ckpt_status ckpt__volume_open(const ckpt_setup *setup, const char *path, ckpt_access access,
                              ckpt_volume **out);
ckpt_volume *ckpt__volume_hold(ckpt_volume *v);
/* Drops one reference. Accepts NULL. */
void ckpt__volume_free(ckpt_volume *v);

static inline const char *ckpt__volume_location(const ckpt_volume *v) {
    return v->draft_path ? v->draft_path : v->path;
}

/* Whether a read failed for these very bytes, so that others may still be read. */
static inline bool ckpt__is_lost(ckpt_status status) {
    return status == CKPT_ECORRUPT || status == CKPT_EIO;
}

ckpt_status ckpt__volume_need_file(ckpt_volume *v);
/* Tells whether the options, or else the open file's file system, call for direct I/O. */
bool ckpt__volume_suits_direct(const ckpt_volume *v);
/* Reading past the end of the file is CKPT_ECORRUPT. */
ckpt_status ckpt__volume_read(ckpt_volume *v, uint64_t offset, void *data, size_t size);
ckpt_status ckpt__volume_write(ckpt_volume *v, uint64_t offset, const void *data, size_t size);
/* Does nothing if nothing was written, or with sync=off. */
ckpt_status ckpt__volume_sync(ckpt_volume *v);
void ckpt__volume_advise(ckpt_volume *v, ckpt_advice advice, uint64_t offset, uint64_t size);

/* Both header blocks, or as much as the file has. If storage gives only one, the other is zeros. */
ckpt_status ckpt__volume_read_start(ckpt_volume *v, uint8_t start[CKPT_HEADERS_BYTES],
                                    size_t *size);
/* The header that the file has now. Leaves the volume's own alone. */
ckpt_status ckpt__volume_read_header(ckpt_volume *v, ckpt_header *header, bool *equal);
/* Reads and checks the frame that `pointer` names, or with `twin` the copy that follows it. */
ckpt_status ckpt__volume_read_frame(ckpt_volume *v, ckpt_frame_kind kind,
                                    const ckpt_pointer *pointer, bool twin, ckpt_buffer *frame);
/* The same for a page of the catalog. */
ckpt_status ckpt__volume_read_page(ckpt_volume *v, const ckpt_pointer *pointer, bool twin,
                                   void *data);

/* Appends what another rank needs in order to follow this volume, with or without its catalog. */
void ckpt__volume_describe(const ckpt_volume *v, bool with_catalog, ckpt_buffer *out);
/* Brings `*v` up to date from such a description, and first makes it if it is NULL. Free `*v`
 * whatever the outcome. */
ckpt_status ckpt__volume_follow(const ckpt_setup *setup, ckpt_slice description, ckpt_volume **v);

/* CKPT_ECORRUPT if the file ends below its mark. */
ckpt_status ckpt__volume_check_length(ckpt_volume *v);
/* Adopts the header and catalog that the file has now. */
ckpt_status ckpt__volume_reload(ckpt_volume *v);
/* Makes `catalog` and `rows` usable. */
ckpt_status ckpt__volume_need_catalog(ckpt_volume *v);
/* The same, from a checked frame that is already in `catalog_frame`. */
ckpt_status ckpt__volume_decode_catalog(ckpt_volume *v);
void ckpt__volume_forget_catalog(ckpt_volume *v);

#endif
