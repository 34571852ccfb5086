/* The stream of a step being written: one dense run of addresses, to which the ranks append
 * together, in rank order.
 * Invariant: each stripe of the file is written by one rank. Only whole stripes get a place; what
 * follows the last one waits on rank 0 for the next append, or for the end of the step. */
#ifndef CKPT_STREAM_H
#define CKPT_STREAM_H

#include "src/comm/group.h"
#include "src/store/store.h"
#include "src/volume/space.h"
#include "src/volume/volume.h"
#include "util/checksum.h"

typedef struct {
    const uint8_t *data;
    size_t size;
    uint64_t checksum;
    /* Unless NULL, the entry whose put borrowed these bytes from the caller. The stream then fails
     * unless the copy that it writes has the checksum. */
    const char *borrower;
} ckpt_piece;

typedef struct {
    ckpt_group *group;
    ckpt_volume *volume;
    ckpt_store store;
    bool may_go_direct; /* the file system suits direct I/O */
    bool goes_direct;   /* and the step is large enough for it */
    uint64_t stripe;
    uint64_t placed, end; /* the addresses at which `waiting` begins and ends */
    uint64_t placed_bytes;
    ckpt_buffer extents;  /* ckpt_extent: the places so far */
    ckpt_space space;     /* rank 0: the file's free space */
    ckpt_buffer waiting;  /* rank 0: the bytes after the last whole stripe */
    ckpt_buffer tail;     /* the stripe that this rank begins, and higher ranks finish */
    ckpt_buffer head;     /* this rank's part of a stripe that a lower rank writes */
    ckpt_buffer gathered; /* small or borrowed pieces on their way to one write */
    ckpt_hasher *hasher;  /* of a borrowed piece that is copied in parts */
    ckpt_failure failure; /* local; the next append or the caller agrees on it */
} ckpt_stream;

/* Appends every rank's pieces, and gives the address of this rank's first; its others follow.
 * `*again` comes out true on all ranks if it goes in true on any. */
ckpt_agreed ckpt__stream_append(ckpt_stream *s, ckpt_status status, const ckpt_piece *pieces,
                                size_t count, bool *again, uint64_t *address);
/* Local. Waits for this rank's writes, unless they are held, and gives its local status. */
ckpt_status ckpt__stream_drain(ckpt_stream *s);
/* Rank 0 alone, once all ranks have drained. Allocates space for `waiting`, and writes it. */
ckpt_status ckpt__stream_finish(ckpt_stream *s);
void ckpt__stream_free(ckpt_stream *s);

#endif
