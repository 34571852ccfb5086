/* A step being written. put.c queues what the caller gives, pack.c turns that into chunks in the
 * stream, listing.c into index records, index_build.c into the index, and commit.c makes the step
 * count. */
#ifndef CKPT_WRITER_H
#define CKPT_WRITER_H

#include "format/index.h"
#include "input.h"
#include "lane.h"
#include "row_puts.h"
#include "src/container/container.h"
#include "src/container/routes.h"
#include "src/sort/record_list.h"

/* One block of an array. A joined one stays until the commit, when it learns its place. */
typedef struct {
    const char *name;
    ckpt_type type;
    unsigned flags;
    int ndims, writer;
    uint64_t sequence;
    const ckpt_payload *payload; /* of a joined one, once flushed */
    uint64_t numbers[];          /* shape, start and count, `ndims` of each */
} ckpt_put_block;

/* One put that waits for a flush. */
typedef struct {
    const char *name;
    ckpt_put_block *block; /* NULL for a file */
    ckpt_input input;
    int writer;
    bool shared;
    bool is_movable;  /* its file may be renamed */
    bool duplicate;   /* another put stores this shared entry; this one is only compared */
    ckpt_hash digest; /* of a shared entry */
} ckpt_item;

/* The piece that a mover gave last. */
typedef struct {
    uint64_t put, offset;
    ckpt_buffer bytes;
} ckpt_moved;

/* The bytes in one of its elements, for the shuffle. */
static inline unsigned ckpt__width_of(const ckpt_item *item) {
    return item->block ? (unsigned)ckpt_type_size(item->block->type) : 1;
}

/* The options that a step may have of its own. */
typedef struct {
    uint64_t most_data, most_parity, set_size, drain;
} ckpt_scheme;

static inline ckpt_scheme ckpt__scheme_of(const ckpt_options *options) {
    return (ckpt_scheme){options->most_data, options->most_parity, options->set_size,
                         options->drain};
}

struct ckpt_writer {
    ckpt_container *container;
    ckpt_volume *volume;
    ckpt_step_record record;
    ckpt_pointer place;  /* rank 0: of the record, once written */
    uint64_t old_length; /* rank 0: what the file may be cut back to */
    ckpt_buffer dropped; /* int64_t: steps that this one's commit removes */
    int acting_as;       /* the writer to which puts are credited */
    bool has_origin;
    ckpt_failure failure;
    void (*advance)(void *context, uint64_t bytes);
    void *advance_context;

    ckpt_buffer items;      /* ckpt_item */
    ckpt_arena flush_arena; /* what the items refer to */
    ckpt_arena arena;       /* what stays until the commit */
    ckpt_buffer joined;     /* ckpt_put_block * */
    uint64_t blocks;        /* put so far */
    ckpt_buffer scratch;    /* one chunk that is being hashed or compressed */
    ckpt_moved moved;
    ckpt_row_puts rows;
    uint64_t packed_raw, packed_stored; /* this rank's bytes so far */
    ckpt_routes routes;
    ckpt_table shared_names; /* of the shared entries that some rank has stored */

    ckpt_stream stream;
    ckpt_lane lane;
    ckpt_scheme scheme;
    ckpt_record_list records; /* for the index, in no order */
    ckpt_record_builder builder;
    uint64_t lists;         /* of chunks, finished so far */
    uint64_t listed_chunks; /* of the put that is being packed */

    ckpt_reuse *base; /* NULL unless incremental */
    ckpt_reuse next;
    ckpt_buffer inherited; /* uint64_t: bytes used of each of the base's extents */
};

/* Ends a public put: names the entry, if there is one, and remembers a failure. */
ckpt_status ckpt__end_put(ckpt_writer *w, const char *name, ckpt_status status);
/* Follows ckpt__pack(), and streams the rows that were put by id. Until the commit, it holds a copy
 * of those of an array that still lacks some. */
ckpt_agreed ckpt__pack_rows(ckpt_writer *w, bool committing);
/* Local. Tells how many bytes the queued puts will store, from `offset` in the one at `first` on,
 * and whether that is `*exact`. */
uint64_t ckpt__forecast(ckpt_writer *w, size_t first, uint64_t offset, bool *exact);
/* Local. Whether a put's file may become a subfile. */
bool ckpt__is_adoptable(const ckpt_writer *w, const ckpt_item *item);
/* Takes those that can out of the queue, and records them. All ranks have `candidates` of them. */
ckpt_agreed ckpt__adopt_files(ckpt_writer *w, uint64_t candidates);
/* After ckpt__lane_finish(). Makes a step that is on the nodes safe there, or else drains it, and
 * leaves its final places in the lane's extents. */
ckpt_agreed ckpt__finish_local(ckpt_writer *w);
/* Local. Queues the routed files as puts. */
ckpt_status ckpt__put_routed(ckpt_writer *w);
/* Streams the queued puts. A local
 * failure at the very end is left in `failure`, for the next agreement. */
ckpt_agreed ckpt__pack(ckpt_writer *w, ckpt_status status);
/* Local. Takes the next chunks of the put that is being packed, as far as they fill whole lists,
 * and gives how many. */
size_t ckpt__list_some_chunks(ckpt_writer *w, const ckpt_item *item, const ckpt_chunk *chunks,
                              size_t count);
/* Local. Takes the rest of its chunks, and records it. */
ckpt_status ckpt__list_item(ckpt_writer *w, const ckpt_item *item, const ckpt_chunk *chunks,
                            size_t count);
/* Places the joined blocks, and records them. */
ckpt_agreed ckpt__list_joined(ckpt_writer *w);
/* Streams the index, and fills in the record's totals and, on rank 0, its root. */
ckpt_agreed ckpt__build_index(ckpt_writer *w);

#endif
