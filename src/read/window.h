/* Windows: which of a rank's chunks it reads in one call. A pure function of their addresses. */
#ifndef CKPT_WINDOW_H
#define CKPT_WINDOW_H

#include "format/catalog.h"
#include "want.h"

enum {
    CKPT_LEAST_BULK_READ = 1 << 20, /* on shared storage */
    CKPT_LARGE_CHUNK = 32 << 10     /* on a node's own disk, it is read alone */
};

typedef struct {
    ckpt_range addresses;
    size_t count;  /* of the wants that it serves */
    uint8_t *into; /* unless NULL, it is all plain bytes that go here, in order */
} ckpt_window;

/* The window that starts with the first of `count` wants, which are sorted by address. `unit` is
 * the size that suits shared storage, or 0 for a node's own disk. On shared storage a window also
 * spans small gaps, and grows to the least size of a bulk read, as far as `extents` allow. */
ckpt_window ckpt__plan_window(const ckpt_want *wants, size_t count, const ckpt_buffer *extents,
                              uint64_t unit);
/* The same for a collective call, of which there should be few. It keeps to one extent if it can,
 * and is up to `most` bytes long if it needs no memory but the caller's. */
ckpt_window ckpt__plan_joint_window(const ckpt_want *wants, size_t count,
                                    const ckpt_buffer *extents, uint64_t most);

#endif
