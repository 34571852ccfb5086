/* Lanes: ranks that stream their payload to a file of their own, and not to the container. Each has
 * *windows* of the step's addresses, which double, so that it needs few extents however often the
 * step is flushed. */
#ifndef CKPT_LANE_H
#define CKPT_LANE_H

#include "src/container/container.h"
#include "stream.h"

/* Zeroed is a step without lanes. */
typedef struct {
    ckpt_container *container;
    ckpt_stream *main; /* the container's, from whose addresses the windows are cut */
    ckpt_group *group;
    ckpt_subfile id;
    ckpt_path root;
    bool has_directory;
    bool is_local; /* the root is the node's shelf */
    bool
        is_full; /* some shelf has run out of room, so the rest of the step goes to the container */
    uint64_t candidates; /* for adoption, so far, on all ranks */
    ckpt_file file;
    uint64_t spare_length; /* of the file, when it was taken over from an older step */
    ckpt_stream stream;
    uint64_t window_end;   /* in the file */
    uint64_t shift;        /* from an offset in the window to its address */
    ckpt_buffer extents;   /* ckpt_extent: the windows, on the lane's rank 0 */
    ckpt_buffer adoptions; /* ckpt_extent: this rank's */
} ckpt_lane;

/* Collective, with a local status. Forms the lanes that the options ask for, if any. All ranks pass
 * the serial and nonce of the step in `id`. */
ckpt_status ckpt__lane_start(ckpt_lane *lane, ckpt_container *c, ckpt_stream *main, ckpt_subfile id,
                             bool may_be_local);
ckpt_agreed ckpt__lane_need_directory(ckpt_lane *lane);
/* Collective. Of `total` new addresses, gives the first of this rank's `size`. */
uint64_t ckpt__lane_take_addresses(ckpt_lane *lane, uint64_t size, uint64_t total);
/* As ckpt__stream_open(), for all ranks of the job. Gives the stream that has been opened, which is
 * the container's if the step has no lanes, or they are full. */
ckpt_agreed ckpt__lane_open(ckpt_lane *lane, ckpt_status status, uint64_t size, bool *again,
                            ckpt_stream **opened);
/* Writes the end of each lane, and gives every rank the extents of all, in `extents`. */
ckpt_agreed ckpt__lane_finish(ckpt_lane *lane);
/* Local. Makes what this rank has written durable. */
ckpt_status ckpt__lane_sync(ckpt_lane *lane);
void ckpt__lane_free(ckpt_lane *lane);

#endif
