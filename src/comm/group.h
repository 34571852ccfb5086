/* A group: the ranks that share a container, and their collective calls, over any back end.
 * Invariant: a rank that fails locally still makes every call that the others make, up to the next
 * agreement. Only an agreed status may skip one. */
#ifndef CKPT_GROUP_H
#define CKPT_GROUP_H

#include "ckpt_tools.h"
#include "util/bytes.h"

/* With this many sends in flight, a rank need not wait while its partner waits for storage. */
enum { CKPT_SEND_SLOTS = 64, CKPT_MESSAGE_LIMIT = (256 << 10) + 4096, CKPT_ANY_RANK = -1 };

typedef struct ckpt_group ckpt_group;

/* A back end. A call that fails sets `broken`, after which every call reports completion. */
typedef struct {
    void (*reduce)(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how);
    void (*scan)(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how);
    void (*broadcast)(ckpt_group *g, void *data, size_t size, int root);
    /* Starts a send that is complete only once it has been received. */
    void (*send)(ckpt_group *g, int slot, int to, int tag, ckpt_slice data);
    bool (*sent)(ckpt_group *g, int slot);
    /* Takes a message, if one waits. `*from` and `*size` go in as limits, and come out exact. */
    bool (*receive)(ckpt_group *g, int tag, int *from, void *data, size_t *size);
    /* A nonblocking barrier: the first call enters it, and the second tests it. */
    void (*arrive)(ckpt_group *g);
    bool (*all_arrived)(ckpt_group *g);
    void (*split)(ckpt_group *g, ckpt_group **node, ckpt_group **leaders);
    void (*free)(ckpt_group *g);
    bool (*is_running)(void); /* if not, no other may be called */
    ckpt_group *(*divide)(ckpt_group *g, int part);
    /* May be NULL. As `receive`, but the bytes are there only once `sent` says so of the slot,
     * which here may also be CKPT_SEND_SLOTS. */
    bool (*start_receive)(ckpt_group *g, int slot, int tag, int *from, void *data, size_t *size);
} ckpt_group_ops;

/* A group of one needs no back end. */
struct ckpt_group {
    const ckpt_group_ops *ops;
    int rank, size;
    bool broken;
    bool anonymous;     /* an agreed message does not name the rank that failed */
    void *link;         /* the back end's own */
    uint8_t *messages;  /* CKPT_SEND_SLOTS + 1 buffers, so that an exchange never allocates */
    unsigned exchanges; /* how many have begun */
};

#define CKPT_ALONE ((ckpt_group){.size = 1})

void ckpt__group_free(ckpt_group *g);

/* All-reduce, in place. Keep values for CKPT_MAXIMUM below 2^63: some MPIs compare as signed. */
void ckpt__reduce(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how);
/* Exclusive prefix scan, in place: combines the lower ranks' values. Rank 0 gets zeros. */
void ckpt__scan(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how);
void ckpt__broadcast(ckpt_group *g, void *data, size_t size, int root);
/* Broadcasts from rank 0 with no agreement. A rank that lacks memory finds `buffer->failed` set. */
void ckpt__broadcast_buffer(ckpt_group *g, ckpt_buffer *buffer);
/* A binomial broadcast from rank `first` to the ranks before `end`, which alone call it. On the
 * receivers, `*size` goes in as the capacity and comes out as the size. */
void ckpt__broadcast_among(ckpt_group *g, int first, int end, void *data, size_t *size);
/* Gives two groups: this node's ranks, and the lowest rank of each node (NULL on the others). Both
 * belong to `g` and share its message buffers, so only one of the three can exchange at a time. */
void ckpt__split_by_node(ckpt_group *g, ckpt_group **node, ckpt_group **leaders);
/* Gives the group of the ranks that pass the same `part`, on the same terms. Every call on `g` must
 * divide it in the same way. */
ckpt_group *ckpt__divide(ckpt_group *g, int part);

/* A status that is the same on every rank. A function that returns one is collective, and includes
 * in it any local `status` that it is passed. CKPT_TRY does not compile in such a function, and
 * CKPT_TRY_ALL takes no local status, so neither can skip a collective call on some ranks only. */
typedef struct {
    ckpt_status status;
} ckpt_agreed;

/* Asserts, with no communication, that `status` follows from what all ranks have in common. */
#define CKPT_SAME_ON_ALL(status) ((ckpt_agreed){status})
#define CKPT_ALL_OK CKPT_SAME_ON_ALL(CKPT_OK)
#define CKPT_TRY_ALL(call)                                                                         \
    do {                                                                                           \
        ckpt_agreed tried_ = (call);                                                               \
        if (tried_.status != CKPT_OK) return tried_;                                               \
    } while (0)

enum { CKPT_MAX_AGREED = 4 };

/* Gives every rank the status and message of the lowest rank that failed. Damage outranks other
 * failures, which it may have caused, and those outrank CKPT_EREJECTED. */
ckpt_agreed ckpt__agree(ckpt_group *g, ckpt_status status);
/* Also sums up to CKPT_MAX_AGREED values, whatever the status. */
ckpt_agreed ckpt__agree_sum(ckpt_group *g, ckpt_status status, uint64_t *values, size_t count);
/* Also fails with CKPT_EMISMATCH, naming `what`, unless all ranks pass the same bytes. */
ckpt_agreed ckpt__agree_same(ckpt_group *g, ckpt_status status, const void *data, size_t size,
                             const char *what);
/* Agrees and, on success, gives every rank what rank 0 has. */
ckpt_agreed ckpt__share(ckpt_group *g, ckpt_status status, void *data, size_t size);
ckpt_agreed ckpt__share_buffer(ckpt_group *g, ckpt_status status, ckpt_buffer *buffer);
/* Agrees and, on success, replaces each rank's bytes by those of all ranks, in order. */
ckpt_agreed ckpt__allgather(ckpt_group *g, ckpt_status status, ckpt_buffer *buffer);

#endif
