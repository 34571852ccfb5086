#include "mpi_group.h"

#include <stdlib.h>

/* MPI's counts are ints, so longer buffers take several calls. */
enum { LARGEST_CALL = 1 << 26 };

typedef struct {
    MPI_Comm comm;
    MPI_Request transfers[CKPT_SEND_SLOTS + 1], barrier;
} channel;

/* All that a group needs comes in one allocation, so nothing can fail on one rank later. */
typedef struct {
    channel own; /* first: a group's link points at it */
    channel node_channel, leaders_channel, part_channel;
    ckpt_group node, leaders, part;
    _Alignas(16) uint8_t messages[];
} backend;

static channel *channel_of(const ckpt_group *g) {
    return g->link;
}

MPI_Comm ckpt__mpi_comm(const ckpt_group *g) {
    return channel_of(g)->comm;
}

/* Our communicators inherit the error handler of the program's. After an error on one rank the
 * others would wait for ever, so only that handler can end the job. */
#define CALL(g, call) ((g)->broken = (g)->broken || (call) != MPI_SUCCESS)

typedef int (*mpi_reduction)(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm);

static void combine(ckpt_group *g, mpi_reduction call, uint64_t *values, size_t count,
                    ckpt_reduction how) {
    MPI_Op op = how == CKPT_SUM ? MPI_SUM : MPI_MAX;
    for (size_t at = 0; at < count; at += LARGEST_CALL)
        CALL(g, call(MPI_IN_PLACE, values + at, (int)ckpt__min(count - at, LARGEST_CALL),
                     MPI_UINT64_T, op, channel_of(g)->comm));
}

static void reduce(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    combine(g, MPI_Allreduce, values, count, how);
}

static void scan(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    combine(g, MPI_Exscan, values, count, how);
}

static void broadcast(ckpt_group *g, void *data, size_t size, int root) {
    for (size_t at = 0; at < size; at += LARGEST_CALL)
        CALL(g, MPI_Bcast((uint8_t *)data + at, (int)ckpt__min(size - at, LARGEST_CALL), MPI_BYTE,
                          root, channel_of(g)->comm));
}

static void send(ckpt_group *g, int slot, int to, int tag, ckpt_slice data) {
    channel *link = channel_of(g);
    CALL(g, MPI_Issend(data.data, (int)data.size, MPI_BYTE, to, tag, link->comm,
                       &link->transfers[slot]));
}

static bool is_complete(ckpt_group *g, MPI_Request *request) {
    int done = 0;
    CALL(g, MPI_Test(request, &done, MPI_STATUS_IGNORE));
    return done || g->broken;
}

static bool sent(ckpt_group *g, int slot) {
    return is_complete(g, &channel_of(g)->transfers[slot]);
}

/* Takes a waiting message out of MPI's queue, and says whose and how long it is. */
static bool match(ckpt_group *g, int tag, int *from, size_t *size, MPI_Message *message) {
    int waiting = 0, count = 0;
    MPI_Status status;
    CALL(g, MPI_Improbe(*from == CKPT_ANY_RANK ? MPI_ANY_SOURCE : *from, tag, channel_of(g)->comm,
                        &waiting, message, &status));
    if (!waiting) return false;
    CALL(g, MPI_Get_count(&status, MPI_BYTE, &count));
    *from = status.MPI_SOURCE;
    *size = ckpt__min(*size, (size_t)count);
    return true;
}

static bool receive(ckpt_group *g, int tag, int *from, void *data, size_t *size) {
    MPI_Message message = MPI_MESSAGE_NULL;
    if (!match(g, tag, from, size, &message)) return false;
    CALL(g, MPI_Mrecv(data, (int)*size, MPI_BYTE, &message, MPI_STATUS_IGNORE));
    return !g->broken;
}

static bool start_receive(ckpt_group *g, int slot, int tag, int *from, void *data, size_t *size) {
    MPI_Message message = MPI_MESSAGE_NULL;
    if (!match(g, tag, from, size, &message)) return false;
    CALL(g, MPI_Imrecv(data, (int)*size, MPI_BYTE, &message, &channel_of(g)->transfers[slot]));
    return !g->broken;
}

static void arrive(ckpt_group *g) {
    CALL(g, MPI_Ibarrier(channel_of(g)->comm, &channel_of(g)->barrier));
}

static bool all_arrived(ckpt_group *g) {
    return is_complete(g, &channel_of(g)->barrier);
}

static ckpt_group group_on(channel *link, const ckpt_group_ops *ops) {
    ckpt_group g = {.ops = ops, .size = 1, .link = link};
    if (link->comm == MPI_COMM_NULL) return g;
    CALL(&g, MPI_Comm_rank(link->comm, &g.rank));
    CALL(&g, MPI_Comm_size(link->comm, &g.size));
    return g;
}

static void split(ckpt_group *g, ckpt_group **node, ckpt_group **leaders) {
    backend *all = g->link;
    if (all->node_channel.comm == MPI_COMM_NULL) {
        CALL(g, MPI_Comm_split_type(all->own.comm, MPI_COMM_TYPE_SHARED, g->rank, MPI_INFO_NULL,
                                    &all->node_channel.comm));
        all->node = group_on(&all->node_channel, g->ops);
        CALL(g, MPI_Comm_split(all->own.comm, all->node.rank == 0 ? 0 : MPI_UNDEFINED, g->rank,
                               &all->leaders_channel.comm));
        all->leaders = group_on(&all->leaders_channel, g->ops);
        all->node.messages = all->leaders.messages = g->messages;
    }
    *node = &all->node;
    *leaders = all->node.rank == 0 ? &all->leaders : NULL;
}

static ckpt_group *divide(ckpt_group *g, int part) {
    backend *all = g->link;
    if (all->part_channel.comm == MPI_COMM_NULL) {
        CALL(g, MPI_Comm_split(all->own.comm, part, g->rank, &all->part_channel.comm));
        all->part = group_on(&all->part_channel, g->ops);
        all->part.messages = g->messages;
    }
    return &all->part;
}

static void close_channel(channel *link) {
    if (link->comm != MPI_COMM_NULL) MPI_Comm_free(&link->comm);
}

static void free_backend(ckpt_group *g) {
    backend *all = g->link;
    close_channel(&all->part_channel);
    close_channel(&all->leaders_channel);
    close_channel(&all->node_channel);
    close_channel(&all->own);
    free(all);
}

static bool is_running(void) {
    int started = 0, finished = 0;
    return MPI_Initialized(&started) == MPI_SUCCESS && MPI_Finalized(&finished) == MPI_SUCCESS &&
           started && !finished;
}

static const ckpt_group_ops mpi_ops = {reduce,     scan,   broadcast,    send,  sent,
                                       receive,    arrive, all_arrived,  split, free_backend,
                                       is_running, divide, start_receive};

static ckpt_status check_communicator(MPI_Comm comm) {
    int inter = 0;
    if (!is_running())
        return CKPT_FAIL(CKPT_EARG, "MPI is not running; call MPI_Init, or use ckpt_open_serial");
    if (comm == MPI_COMM_NULL || MPI_Comm_test_inter(comm, &inter) != MPI_SUCCESS || inter)
        return CKPT_FAIL(CKPT_EARG, "the communicator is null or an intercommunicator");
    return CKPT_OK;
}

ckpt_agreed ckpt__mpi_group(MPI_Comm comm, ckpt_group *out) {
    /* Until there is a communicator to talk on, a failure cannot be agreed. */
    CKPT_TRY_ALL(CKPT_SAME_ON_ALL(check_communicator(comm)));
    channel own = {.comm = MPI_COMM_NULL};
    if (MPI_Comm_dup(comm, &own.comm) != MPI_SUCCESS)
        return CKPT_SAME_ON_ALL(CKPT_FAIL(CKPT_EIO, "MPI cannot duplicate the communicator"));
    *out = group_on(&own, &mpi_ops);
    size_t message_bytes = out->size > 1 ? (size_t)(CKPT_SEND_SLOTS + 1) * CKPT_MESSAGE_LIMIT : 0;
    backend *all = malloc(sizeof *all + message_bytes);
    ckpt_agreed agreed = ckpt__agree(out, all ? CKPT_OK : CKPT_NO_MEMORY());
    if (agreed.status != CKPT_OK || !all) {
        close_channel(&own);
        free(all);
        *out = CKPT_ALONE;
        return agreed;
    }
    all->own = own;
    all->node_channel.comm = all->leaders_channel.comm = all->part_channel.comm = MPI_COMM_NULL;
    out->link = all;
    out->messages = all->messages;
    return CKPT_ALL_OK;
}
