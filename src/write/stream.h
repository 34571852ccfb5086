/* A stream: one dense run of addresses, to which a group's ranks append together, in rank order.
 * In an *append*, each rank reserves a number of bytes, and then fills them at its own pace.
 * Invariant: each stripe of the file is written by one rank. Only whole stripes get a place; what
 * follows the last one waits on rank 0 for the next append, or for the end of the step. */
#ifndef CKPT_STREAM_H
#define CKPT_STREAM_H

#include "encoder.h"
#include "outlet.h"
#include "src/store/collective.h"
#include "src/volume/space.h"
#include "src/volume/volume.h"
#include "util/checksum.h"

typedef struct {
    const uint8_t *data; /* NULL for zeros */
    size_t size;
    uint64_t checksum;
    /* Unless NULL, the entry whose put borrowed these bytes from the caller. The stream then fails
     * unless the copy that it writes has the checksum. */
    const char *borrower;
} ckpt_piece;

/* How a file system likes to be written. */
typedef struct {
    ckpt_geometry geometry;
    bool is_shared; /* it is not this node's own, so calls, opens and syncs are dear */
} ckpt_terrain;

typedef struct {
    ckpt_group *group;
    ckpt_volume
        *volume; /* whose free space it takes; NULL if an address is an offset in the file */
    ckpt_store store;
    ckpt_outlet outlet;
    ckpt_encoder encoder;
    ckpt_terrain terrain;
    bool goes_direct;     /* the file system suits direct I/O, and the step is large enough */
    uint64_t placed, end; /* the addresses at which rank 0's `tail` begins and ends */
    uint64_t placed_bytes;
    ckpt_buffer extents; /* ckpt_extent: the places so far */
    ckpt_space space;    /* rank 0: the file's free space */
    /* This rank's part of the append: its next address, and where its head, body and tail end. */
    uint64_t at, head_end, body_end, limit;
    bool is_open;
    /* With io=collective, a rank keeps its part of the append's whole stripes, `run`, in `kept`.
     * All ranks write them together at the close, and MPI-IO forms the stripes. */
    bool is_collective;
    ckpt_range run;
    ckpt_buffer kept;
    ckpt_joint_writes together;
    bool keeps_sum; /* of what this rank has sent to the store: see ckpt__sum_sectors() */
    uint64_t sum;
    ckpt_buffer head, tail; /* the second also gathers the body, a transfer at a time */
    ckpt_hasher *hasher;    /* empty, except while a piece is copied in parts */
    ckpt_failure failure;   /* local; the next append or the caller agrees on it */
} ckpt_stream;

/* Local. Starts a zeroed stream, whose `volume` is set, at `address`. */
ckpt_status ckpt__stream_start(ckpt_stream *s, ckpt_group *g, ckpt_file *file, ckpt_slabs *spare,
                               ckpt_terrain terrain, ckpt_aggregators aggregators,
                               uint64_t address);

/* Begins an append. `*again` comes out true on all ranks if it goes in true on any. */
ckpt_agreed ckpt__stream_open(ckpt_stream *s, ckpt_status status, uint64_t size, bool *again);
/* Local. Gives the address of the piece, which must fit. */
uint64_t ckpt__stream_write(ckpt_stream *s, const ckpt_piece *piece);
/* Collective, after an open that succeeded. What is left of the reservation becomes zeros. */
void ckpt__stream_close(ckpt_stream *s);

static inline bool ckpt__stream_fits(const ckpt_stream *s, size_t size) {
    return size <= s->limit - s->at;
}

/* Makes sure of what collective calls have written, and has later appends written independently.
 * It is also how a failed step ends them. */
ckpt_agreed ckpt__stream_confirm(ckpt_stream *s, ckpt_agreed status);
/* Local. Waits for this rank's writes, unless they are held, and gives its local status. */
ckpt_status ckpt__stream_drain(ckpt_stream *s);
/* Local, on all ranks or on rank 0 alone. Rank 0 finds a place for its tail and writes it, so that
 * the stream can end, or go on after a `gap` in its addresses. The caller checks the lease. */
ckpt_status ckpt__stream_settle(ckpt_stream *s, uint64_t gap);
/* Rank 0. Takes whole stripes of the volume's free space, and appends them as ckpt_range. */
ckpt_status ckpt__stream_allocate(ckpt_stream *s, uint64_t length, ckpt_buffer *places);
void ckpt__stream_free(ckpt_stream *s);

#endif
