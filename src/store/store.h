/* The store: the bytes of one step, by address. It alone turns an address into a file and an
 * offset, so nothing above it knows where a step lies. It moves bytes on the caller's thread, or
 * through its queue for write-behind and read-ahead. Local. */
#ifndef CKPT_STORE_H
#define CKPT_STORE_H

#include "format/catalog.h"
#include "slab.h"
#include "subfile.h"

/* Enough transfers under way to keep a device busy while the rank hashes. */
enum { CKPT_SLABS_IN_FLIGHT = 3 };

typedef enum {
    CKPT_WRITE_NOW,    /* on the caller's thread, through the page cache */
    CKPT_WRITE_BEHIND, /* through the queue, past the page cache; every write is whole sectors */
    CKPT_WRITE_LATER   /* held in memory, without bound, until ckpt__store_release() */
} ckpt_write_mode;

/* Set the first three, and zero the rest. It stays at one address until it is drained. */
typedef struct {
    ckpt_file *file;
    const ckpt_buffer *extents; /* ckpt_extent, by address */
    ckpt_slabs *spare;          /* outlives the store */

    /* Unless NULL, extents that this node has under `copies_root`, which are read from there. */
    const ckpt_buffer *copies;
    const char *copies_root;
    ckpt_open_subfiles subfiles; /* for reading; they stay open until ckpt__store_close() */
    ckpt_write_mode mode;
    ckpt_queue queue;
    ckpt_file view;       /* of `file`, for the queue */
    ckpt_slabs in_flight; /* oldest first */
    ckpt_slab *filling;   /* the next write */
    ckpt_range unsynced;  /* in the page cache, with no writeback started yet */
    ckpt_slab sync;       /* the task that syncs after the released writes */
    ckpt_buffer plan;     /* ckpt_range: the addresses of each read ahead */
    size_t planned;       /* how many of those have been started or passed */
} ckpt_store;

/* Bytes that lie together in one file. */
typedef struct {
    ckpt_file *file; /* NULL if they are in a subfile, or in no extent */
    uint64_t offset;
    uint64_t size;  /* 0 if they are in no extent */
    bool inherited; /* an earlier step wrote them */
    ckpt_subfile subfile;
    const char *root; /* of that subfile; NULL if it is the container's */
} ckpt_place;

/* Where the first of `size` bytes lies, with as many as follow it there. */
ckpt_place ckpt__store_locate(const ckpt_store *s, uint64_t address, uint64_t size);
/* The path of the subfile in which bytes lie. */
ckpt_status ckpt__store_path(const ckpt_store *s, const ckpt_place *place, ckpt_path *path);
/* Puts where `address` lies before the message of a failure. */
ckpt_status ckpt__store_blame(const ckpt_store *s, uint64_t address, ckpt_status status);

/* ---- Reading ---- */

ckpt_status ckpt__store_read(ckpt_store *s, uint64_t address, uint64_t size, void *data);
/* The size in which to read a file: whole stripes on shared storage, and 0 on a node's own disk,
 * where calls are cheap. */
uint64_t ckpt__file_read_unit(ckpt_file *f);
/* Says which runs of addresses (ckpt_range, ascending) will be read next, in order, until the store
 * is drained. If `once`, they need not stay in the page cache. Reading ahead is only an attempt:
 * what it does not supply is read on the caller's thread. */
void ckpt__store_read_ahead(ckpt_store *s, const ckpt_buffer *runs, bool once);
/* Gives as many of these bytes as one read-ahead holds. They are valid until the next call. */
ckpt_slice ckpt__store_take(ckpt_store *s, uint64_t address, uint64_t size);

/* ---- Writing ---- */

/* May report that earlier bytes could not be written. `mode` changes only from NOW to BEHIND, or
 * when the store has been drained. */
ckpt_status ckpt__store_write(ckpt_store *s, uint64_t address, ckpt_slice bytes);
/* Unless the mode is NOW, gives the memory that a write at `address` would copy to, and cuts
 * `*size` to it. If that write comes next, and from this memory, it copies nothing. */
ckpt_status ckpt__store_room(ckpt_store *s, uint64_t address, size_t *size, uint8_t **room);
/* As ckpt__store_write(), for bytes that have a place in the store's file, and no address yet. */
ckpt_status ckpt__store_write_at(ckpt_store *s, uint64_t offset, ckpt_slice bytes);
/* Starts writeback of what CKPT_WRITE_NOW has written, so that a later sync has little left. */
void ckpt__store_push(ckpt_store *s);
/* Starts to write what CKPT_WRITE_LATER has held in memory, and then to sync it. */
void ckpt__store_release(ckpt_store *s, bool direct);
/* Tells whether what was released has been written and synced, or has failed. */
bool ckpt__store_is_done(ckpt_store *s);

/* Waits until nothing is in flight, and gives the outcome. What is still held is dropped. */
ckpt_status ckpt__store_drain(ckpt_store *s);
/* Closes the subfiles that reads have opened. */
void ckpt__store_close(ckpt_store *s);

#endif
