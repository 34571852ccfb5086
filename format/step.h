/* The step record: a step's summary, the extents that map its addresses to the file, and the root
 * of its index. */
#ifndef CKPT_FORMAT_STEP_H
#define CKPT_FORMAT_STEP_H

#include "copies.h"
#include "frame.h"
#include "parity.h"

enum {
    CKPT_STORED_FLAGS = CKPT_CHECKPOINT | CKPT_OUTPUT | CKPT_FAILED | CKPT_LOCAL | CKPT_PINNED,
    CKPT_MIN_CHUNK = 4096,
    CKPT_MAX_CHUNK = 4 << 20,
    CKPT_MAX_EXTENTS = 1 << 17
};

/* Names a subfile: the step that wrote it, and which of that step's it is. Zeroed is the container
 * itself. */
typedef struct {
    uint64_t serial, nonce;
    uint32_t lane;
    uint32_t part; /* 0 for what the lane streamed; else a routed file that was adopted whole */
} ckpt_subfile;

#define CKPT_PARITY_PART UINT32_MAX /* on a node, the lane's share of the parity */

/* `length` bytes of address space in one file. In the container it starts at a sector boundary, and
 * owns its padding too. */
typedef struct {
    uint64_t address, offset, length;
    uint64_t used; /* bytes of it that the step refers to */
    uint64_t age;  /* 0 in the step that wrote it; one more in each that inherits it */
    ckpt_subfile file;
} ckpt_extent;

static inline bool ckpt__in_subfile(const ckpt_extent *extent) {
    return extent->file.serial > 0;
}

int ckpt__subfile_order(const ckpt_subfile *a, const ckpt_subfile *b);
void ckpt__extents_sort(ckpt_buffer *extents);
/* In a table sorted by address: the extent that holds `address`, or NULL. */
const ckpt_extent *ckpt__extent_find(const ckpt_buffer *extents, uint64_t address);

typedef struct {
    ckpt_features features;
    ckpt_step step;
    uint64_t skipped; /* how many serials just below its own are not its ancestors (CAT-5) */
    uint64_t chunk_bytes, align;
    ckpt_buffer extents; /* ckpt_extent, by address */
    ckpt_slice root;     /* a page */
    ckpt_parity parity;
    ckpt_copies copies;
} ckpt_step_record;

/* Where in the file the twin of a record of this length lies, or 0 if it has none (PAR-6). */
uint64_t ckpt__twin_offset(const ckpt_step_record *record, uint64_t length);

/* All of a step's summary but its number. The decoded label lives in `arena`. */
void ckpt__summary_encode(ckpt_buffer *out, const ckpt_step *step);
ckpt_status ckpt__summary_decode(ckpt_cursor *in, ckpt_arena *arena, ckpt_step *step);

/* The extension that gives a record's parity, and in a row the offset of the record's twin. */
enum { CKPT_PARITY_TAG = 3 };

/* The value of the first extension with this tag; empty if there is none. */
ckpt_slice ckpt__find_extension(ckpt_cursor in, uint64_t tag);
/* The extension that ends both a row and a step record. */
void ckpt__put_extensions(ckpt_buffer *out, uint64_t skipped);
uint64_t ckpt__take_extensions(ckpt_cursor in, uint64_t serial);

/* Begins a frame in `out` and adds the body; the caller seals it once it has a place. */
void ckpt__step_encode(ckpt_buffer *out, const ckpt_step_record *record);
/* From a checked frame, into which `root` then points. Free it whatever the outcome. */
ckpt_status ckpt__step_decode(ckpt_slice frame, ckpt_arena *arena, ckpt_step_record *record);
void ckpt__step_record_free(ckpt_step_record *record);

#endif
