/* A list: encoded records that are appended, and then played back in order. It stays in memory,
 * unless it may spill and grows too long; then it goes to a nameless scratch file. Local. */
#ifndef CKPT_RECORD_LIST_H
#define CKPT_RECORD_LIST_H

#include "format/page.h"

/* Zeroed never spills. */
typedef struct {
    const char *directory;
    size_t bytes; /* about the most that a list, or a playback, keeps in memory */
} ckpt_spill;

/* Empty with only `spill` set, or zeroed. Append to `held`, and ease the list now and then. */
typedef struct {
    ckpt_spill spill;
    ckpt_buffer held; /* what follows the spilled bytes */
    uint64_t spilled;
    int fd; /* if any bytes are spilled */
} ckpt_record_list;

static inline uint64_t ckpt__record_list_size(const ckpt_record_list *list) {
    return list->spilled + list->held.size;
}

/* Spills what is held, if that is due. Also fails if something could not be appended. */
ckpt_status ckpt__record_list_spill(ckpt_record_list *list);
/* Appends and eases. The bytes may end within a record. */
ckpt_status ckpt__record_list_add(ckpt_record_list *list, ckpt_slice bytes);
/* Makes room at once for as much of `size` more bytes as it will hold. */
void ckpt__record_list_expect(ckpt_record_list *list, uint64_t size);
/* Leaves it empty, and ready for use. */
void ckpt__record_list_free(ckpt_record_list *list);

/* Starts with only the first two set. */
typedef struct {
    ckpt_record_list *list;
    ckpt_failure *failure; /* takes a fault, which ends the playback */
    ckpt_cursor window;    /* whole records, to be taken by the caller */
    uint64_t played;
    ckpt_buffer room;
} ckpt_record_scan;

/* Replaces the window by the next, and tells whether there is one. */
bool ckpt__record_scan_advance(ckpt_record_scan *p);
/* Tells whether the window holds a record, and advances if it must. */
static inline bool ckpt__record_scan_more(ckpt_record_scan *p) {
    return p->window.left > 0 || ckpt__record_scan_advance(p);
}
/* Tells whether the window is the last. */
bool ckpt__record_scan_is_last(const ckpt_record_scan *p);
void ckpt__record_scan_free(ckpt_record_scan *p);

#endif
