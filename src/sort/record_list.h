/* A record list: encoded records that are appended, and then scanned in order. It stays in memory,
 * unless it may spill and grows too long; then it goes to an unlinked scratch file. Local. */
#ifndef CKPT_RECORD_LIST_H
#define CKPT_RECORD_LIST_H

#include "format/page.h"

/* Where and when a list spills. Zeroed, it never does. */
typedef struct {
    const char *directory;
    size_t bytes; /* about the most that a list, or a scan of it, keeps in memory */
} ckpt_spill;

/* Starts zeroed, but for `spill`. After appending to `held`, call ckpt__record_list_spill(). */
typedef struct {
    ckpt_spill spill;
    ckpt_buffer held; /* what follows the spilled bytes */
    uint64_t spilled;
    int fd; /* if any bytes are spilled */
} ckpt_record_list;

static inline uint64_t ckpt__record_list_size(const ckpt_record_list *list) {
    return list->spilled + list->held.size;
}

/* Writes `held` to the scratch file if it is too long. Also reports an append that failed. */
ckpt_status ckpt__record_list_spill(ckpt_record_list *list);
/* Appends the bytes, and spills if that is due. The bytes may end within a record. */
ckpt_status ckpt__record_list_add(ckpt_record_list *list, ckpt_slice bytes);
/* Reserves memory for `size` more bytes, or for as many as the list holds before it spills. */
void ckpt__record_list_expect(ckpt_record_list *list, uint64_t size);
/* Leaves the list empty, and ready for use. */
void ckpt__record_list_free(ckpt_record_list *list);

/* One pass over a list, a window at a time. Set `list` and `failure`, and zero the rest. */
typedef struct {
    ckpt_record_list *list;
    ckpt_failure *failure; /* receives any failure, which ends the scan */
    ckpt_cursor window;    /* whole records, to be taken by the caller */
    uint64_t scanned;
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
