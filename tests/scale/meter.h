/* Opens a container through the library's two seams, and counts what one rank does with it.
 * Syncs are counted, and not made. */
#ifndef CKPT_TESTS_METER_H
#define CKPT_TESTS_METER_H

#include "src/container/container.h"

enum { MOST_WRITES = 4096 };

typedef struct {
    uint64_t messages, message_bytes; /* sent and received; a collective counts once */
    uint64_t collectives;
    _Atomic uint64_t opens, syncs, transfers;
    _Atomic uint64_t short_transfers; /* of 64 KiB or more, but under 1 MiB */
    _Atomic uint64_t small_bytes;     /* in transfers under 64 KiB */
    _Atomic uint64_t read_bytes;
    int64_t heap, peak_heap; /* of the library and this program, since the reset */
    size_t write_count;
    ckpt_range writes[MOST_WRITES];
} meter;

const meter *meter_reading(void);
void meter_reset(void);
ckpt_container *open_metered(MPI_Comm comm, const char *path, ckpt_mode mode, const char *options);

#endif
