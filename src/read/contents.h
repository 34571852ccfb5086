/* A stored step, open for reading on one rank: its record, its index and its bytes. Local.
 * Invariant: bytes that fail their checksum are called damage only after the header has been read
 * again and still lists the step, since a writer may have reused its space (RDR-1). */
#ifndef CKPT_CONTENTS_H
#define CKPT_CONTENTS_H

#include "sources.h"
#include "src/store/store.h"
#include "src/volume/volume.h"
#include "util/table.h"

/* Hears of each chunk or page that a read has healed. The thread's last error says what was
 * wrong. */
typedef struct {
    ckpt_status (*heard)(void *context, const ckpt_pointer *pointer, const uint8_t *data);
    void *context;
} ckpt_witness;

/* Zeroed is closed. It must stay at one address while it is open. */
typedef struct {
    ckpt_volume *volume;
    ckpt_row row;
    ckpt_step_record record;
    ckpt_buffer frame;
    ckpt_arena arena;
    ckpt_tree index;
    ckpt_table pages; /* of the index, that another rank has read; their bytes are in the arena */
    ckpt_store store;
    ckpt_sources sources;
    ckpt_slabs slabs; /* the store's spare slabs */
    bool frugal;      /* its windows are small */
    bool unlisted;    /* the catalog is not expected to have it, so a mismatch is damage */
    bool is_pending;  /* so its parity may not have been written (PAR-8) */
    uint64_t healed;  /* chunks and pages so far */
    ckpt_witness witness;
    ckpt_buffer held;  /* ckpt_extent: the copies that this node has */
    bool is_scrubbed;  /* they were read through, and had their sums, when the step was opened */
    bool is_scattered; /* a rank may find its own files on another node */
} ckpt_contents;

/* Each of these keeps a reference to the volume. Close `contents` whatever the outcome. */

/* Reads the record that the catalog's row names. */
ckpt_status ckpt__contents_open(ckpt_contents *contents, ckpt_volume *v, const ckpt_row *row);
/* Reads a record that no row names: a pending step's, or one that a scan found. */
ckpt_status ckpt__contents_open_unlisted(ckpt_contents *contents, ckpt_volume *v,
                                         const ckpt_pointer *place);
/* Decodes the checked record that is already in `frame`. With no row, makes one from the record. */
ckpt_status ckpt__contents_decode(ckpt_contents *contents, ckpt_volume *v, const ckpt_row *row);
void ckpt__contents_close(ckpt_contents *contents);

/* Copies checked pages of the index, each after its ckpt_pointer, so that they are never read. */
ckpt_status ckpt__contents_keep_pages(ckpt_contents *contents, ckpt_slice pages);
/* Tells whether the page is one of those, and if so copies it to `data`. */
bool ckpt__contents_has_page(const ckpt_contents *contents, const ckpt_pointer *pointer,
                             void *data);

/* Reads the stored bytes of one chunk or page, and checks their checksum (CHK-1). If they are
 * lost and the step has parity, heals them. */
ckpt_status ckpt__contents_read(ckpt_contents *contents, const ckpt_pointer *pointer, void *data);
/* The same from any store of the step, but without rereading the header after a mismatch,
 * and without healing. */
ckpt_status ckpt__read_checked(ckpt_store *store, const ckpt_pointer *pointer, void *data);
/* After CKPT_ECORRUPT: gives that again, or CKPT_ESTALE if the step has been removed, or CKPT_OK if
 * it has moved and the read is worth repeating. */
ckpt_status ckpt__contents_diagnose(ckpt_contents *contents);
/* Says why the bytes of a step with the flag CKPT_LOCAL are not at hand, and gives `status`. */
ckpt_status ckpt__only_on_nodes(ckpt_status status);
bool ckpt__is_sound(const ckpt_pointer *pointer, const void *data);

#endif
