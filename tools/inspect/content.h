/* Writes an entry's bytes to a file or a pipe. */
#ifndef CKPT_INSPECT_CONTENT_H
#define CKPT_INSPECT_CONTENT_H

#include "scan.h"

/* Writes a box of an entry to `fd` in C order, as elements of `type`, with its fill or else zeros
 * for holes. At the end of a regular file, zeros take no disk. A failure leaves only a start of the
 * box, and does not end the scan. `target` names `fd` in errors. */
ckpt_status inspect_write_content(inspect_scan *scan, const ckpt_entry *entry, const ckpt_box *box,
                                  ckpt_type type, int fd, const char *target);
ckpt_status inspect_write_bytes(int fd, const char *target, const void *bytes, size_t size);

#endif
