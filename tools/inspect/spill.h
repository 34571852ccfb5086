/* When the blocks of two arrays cross, as rows and columns do, no tile that fits in memory follows
 * both, and each chunk would be read many times. One array is then copied to a scratch file, tile
 * by tile, from which any box can be read without its neighbours. */
#ifndef CKPT_INSPECT_SPILL_H
#define CKPT_INSPECT_SPILL_H

#include "scan.h"

/* As inspect_scan_add() for a scan of two sides, but with a scratch file if that saves much. The
 * file has no name, and lies in $TMPDIR or /var/tmp. If that is in memory, or lacks room, the
 * arrays are read as they are. */
ckpt_status inspect_scan_crossing(inspect_scan *scan, const inspect_request *request);

#endif
