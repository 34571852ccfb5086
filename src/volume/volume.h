/* A volume: the header and catalog of one container file, as one rank last saw them. All calls are
 * local. Only the rank that holds the volume's lease changes them (lease.h, change.h), and the
 * other ranks follow it. */
#ifndef CKPT_VOLUME_H
#define CKPT_VOLUME_H

#include "format/catalog.h"
#include "src/storage/lock.h"
#include "src/store/file.h"
#include "src/tree/tree.h"

/* The zone of a container that will be edited, and of one that holds a single step for good. */
enum { CKPT_ZONE_END = 96 << 10, CKPT_SMALL_ZONE_END = 24 << 10 };

/* What all the volumes of a handle have in common. It outlives them. */
typedef struct {
    ckpt_driver driver;
    ckpt_options options;
    uint64_t job; /* random, never 0 */
    char holder[CKPT_HOLDER_BYTES];
    ckpt_lock lock;     /* rank 0's, unless it only reads */
    bool accepts_short; /* a file that has been cut short opens, to be examined */
} ckpt_setup;

/* The right to change a volume, and what its holder must know. See lease.h. Zeroed is not held. */
typedef struct {
    bool held;    /* so the volume never adopts a header that it finds */
    bool unclean; /* the last writer did not close the file, so free space may hold its leavings */
    bool fenced;  /* that writer may even be alive, so free space is not used yet (WRT-11) */
    bool doomed;  /* a header write failed, so what the file says is unknown (WRT-3) */
    bool is_rebuilt;         /* it has the UUID of the file that it replaces */
    ckpt_buffer quarantined; /* ckpt_range: free, but a dead job's writes may yet land there */
    double quarantine_ends;  /* by ckpt__clock() */
    ckpt_buffer leaving;     /* directories of subfiles that may have to go; see lifetime.h */
    bool has_orphans;        /* or may have, that only a sweep will find */
} ckpt_lease;

typedef struct {
    unsigned references;
    const ckpt_setup *setup;
    ckpt_file file;
    ckpt_lease lease;
    bool accepts_short; /* it opens though it has been cut short */

    ckpt_header header;
    bool headers_equal;
    bool has_catalog; /* the three below match the header */
    ckpt_buffer catalog_frame;
    ckpt_catalog_record catalog;
    ckpt_tree rows;
} ckpt_volume;

/* A volume that has touched nothing yet. */
ckpt_status ckpt__volume_new(const ckpt_setup *setup, const char *path, ckpt_access access,
                             ckpt_volume **out);
/* A volume with its header and catalog read. Free `*out` whatever the outcome. */
ckpt_status ckpt__volume_open(const ckpt_setup *setup, const char *path, ckpt_access access,
                              ckpt_volume **out);
/* Tells whether it is the draft of a step of a series. */
static inline bool ckpt__is_member_draft(const ckpt_volume *v) {
    return v->file.draft_path && v->header.zone_end == CKPT_SMALL_ZONE_END;
}
ckpt_volume *ckpt__volume_hold(ckpt_volume *v);
/* Drops one reference. Accepts NULL. */
void ckpt__volume_free(ckpt_volume *v);

/* Reads and checks the frame that `pointer` names, or with `twin` the copy that follows it. */
ckpt_status ckpt__volume_read_frame(ckpt_volume *v, ckpt_frame_kind kind,
                                    const ckpt_pointer *pointer, bool twin, ckpt_buffer *frame);
/* The same for the copy at `offset`. */
ckpt_status ckpt__volume_read_copy(ckpt_volume *v, ckpt_frame_kind kind,
                                   const ckpt_pointer *pointer, uint64_t offset,
                                   ckpt_buffer *frame);
/* The same for a step's record, from its twin if need be. */
ckpt_status ckpt__volume_read_record(ckpt_volume *v, const ckpt_row *row, ckpt_buffer *frame);
/* The same for a page of the catalog. */
ckpt_status ckpt__volume_read_page(ckpt_volume *v, const ckpt_pointer *pointer, bool twin,
                                   void *data);

/* Appends what another rank needs in order to follow this volume, with or without its catalog. */
void ckpt__volume_describe(const ckpt_volume *v, bool with_catalog, ckpt_buffer *out);
/* Brings `*out` up to date from such a description, and first makes it if it is NULL. Free `*out`
 * whatever the outcome. */
ckpt_status ckpt__volume_follow(const ckpt_setup *setup, ckpt_slice description, ckpt_volume **out);

/* A nonce's high half is the container's *tag*, which tells its subfiles from those of another
 * container that has had this name (SUB-2). It is the start of the UUID. */
#define CKPT_TAG_MASK (~(uint64_t)UINT32_MAX)
enum { CKPT_TAG_BYTES = 4 };

static inline bool ckpt__same_tag(uint64_t a, uint64_t b) {
    return ((a ^ b) & CKPT_TAG_MASK) == 0;
}

/* The nonce of the one step that a series' draft is made for. It has the container's tag. */
uint64_t ckpt__own_nonce(const ckpt_header *header);
/* The nonce for the subfiles of the job's `nth` step. */
uint64_t ckpt__volume_nonce(const ckpt_volume *v, uint64_t nth);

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
