/* A tape: encoded records that are appended, and then played back in order. It stays in memory,
 * unless it may spill and grows too long; then it goes to a nameless scratch file. Local. */
#ifndef CKPT_TAPE_H
#define CKPT_TAPE_H

#include "format/page.h"

/* Zeroed never spills. */
typedef struct {
    const char *directory;
    size_t bytes; /* about the most that a tape, or a playback, keeps in memory */
} ckpt_spill;

/* Empty with only `spill` set, or zeroed. Append to `held`, and ease the tape now and then. */
typedef struct {
    ckpt_spill spill;
    ckpt_buffer held; /* what follows the spilled bytes */
    uint64_t spilled;
    int fd; /* if any bytes are spilled */
} ckpt_tape;

static inline uint64_t ckpt__tape_size(const ckpt_tape *tape) {
    return tape->spilled + tape->held.size;
}

/* Spills what is held, if that is due. Also fails if something could not be appended. */
ckpt_status ckpt__tape_ease(ckpt_tape *tape);
/* Appends and eases. The bytes may end within a record. */
ckpt_status ckpt__tape_add(ckpt_tape *tape, ckpt_slice bytes);
/* Makes room at once for as much of `size` more bytes as it will hold. */
void ckpt__tape_expect(ckpt_tape *tape, uint64_t size);
/* Leaves it empty, and ready for use. */
void ckpt__tape_free(ckpt_tape *tape);

/* Starts with only the first two set. */
typedef struct {
    ckpt_tape *tape;
    ckpt_failure *failure; /* takes a fault, which ends the playback */
    ckpt_cursor window;    /* whole records, to be taken by the caller */
    uint64_t played;
    ckpt_buffer room;
} ckpt_playback;

/* Replaces the window by the next, and tells whether there is one. */
bool ckpt__playback_advance(ckpt_playback *p);
/* Tells whether the window holds a record, and advances if it must. */
static inline bool ckpt__playback_more(ckpt_playback *p) {
    return p->window.left > 0 || ckpt__playback_advance(p);
}
/* Tells whether the window is the last. */
bool ckpt__playback_is_last(const ckpt_playback *p);
void ckpt__playback_free(ckpt_playback *p);

#endif
