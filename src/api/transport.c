/* A group whose back end is a client's function. A binding thereby uses the MPI of its own
 * language, whose binary interface this library need not know. */
#include "ckpt_tools.h"
#include "src/container/container.h"

#include <stdlib.h>

enum { BARRIER_REQUEST = CKPT_SEND_SLOTS };

typedef struct {
    ckpt_transport transport;
    ckpt_channel name;
} channel;

/* All that a group needs comes in one allocation, so nothing can fail on one rank later. */
typedef struct {
    channel channels[3]; /* by name; first, since a group's link points at its own */
    ckpt_group node, leaders;
    _Alignas(16) uint8_t messages[];
} backend;

/* Gives the call with its results. */
static ckpt_call perform(ckpt_group *g, ckpt_call call) {
    const channel *link = g->link;
    call.context = link->transport.context;
    call.channel = link->name;
    g->broken = g->broken || !link->transport.perform(&call);
    return call;
}

/* MPI's counts are ints, so longer buffers take several calls. */
static void perform_in_parts(ckpt_group *g, ckpt_call call, void *data, size_t size) {
    enum { LARGEST_CALL = 1 << 26 };
    for (size_t at = 0; at < size; at += LARGEST_CALL) {
        call.data = (uint8_t *)data + at;
        call.size = ckpt__min(size - at, LARGEST_CALL);
        perform(g, call);
    }
}

static void reduce(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    perform_in_parts(g, (ckpt_call){CKPT_CALL_REDUCE, .how = how}, values, count * sizeof *values);
}

static void scan(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    perform_in_parts(g, (ckpt_call){CKPT_CALL_SCAN, .how = how}, values, count * sizeof *values);
}

static void broadcast(ckpt_group *g, void *data, size_t size, int root) {
    perform_in_parts(g, (ckpt_call){CKPT_CALL_BROADCAST, .peer = root}, data, size);
}

static void send(ckpt_group *g, int slot, int to, int tag, ckpt_slice data) {
    perform(g, (ckpt_call){CKPT_CALL_SEND, .data = (void *)data.data, .size = data.size, .peer = to,
                           .tag = tag, .request = slot});
}

static bool sent(ckpt_group *g, int slot) {
    return perform(g, (ckpt_call){CKPT_CALL_TEST, .request = slot}).done || g->broken;
}

static bool receive(ckpt_group *g, int tag, int *from, void *data, size_t *size) {
    ckpt_call call = perform(
        g, (ckpt_call){CKPT_CALL_RECEIVE, .data = data, .size = *size, .peer = *from, .tag = tag});
    if (!call.done || g->broken) return false;
    *from = call.peer;
    *size = call.size;
    return true;
}

static void arrive(ckpt_group *g) {
    perform(g, (ckpt_call){CKPT_CALL_BARRIER, .request = BARRIER_REQUEST});
}

static bool all_arrived(ckpt_group *g) {
    return sent(g, BARRIER_REQUEST);
}

static ckpt_group part_of(const ckpt_group *g, channel *link, const int place[2]) {
    return (ckpt_group){.ops = g->ops,
                        .rank = place[0],
                        .size = place[1],
                        .broken = g->broken,
                        .link = link,
                        .messages = g->messages};
}

static void split(ckpt_group *g, ckpt_group **node, ckpt_group **leaders) {
    backend *all = g->link;
    if (!all->node.ops) {
        int places[2][2] = {{0, 1}, {0, 1}};
        perform(g, (ckpt_call){CKPT_CALL_SPLIT, .data = places, .size = sizeof places});
        all->node = part_of(g, &all->channels[CKPT_AMONG_NODE], places[0]);
        all->leaders = part_of(g, &all->channels[CKPT_AMONG_LEADERS], places[1]);
    }
    *node = &all->node;
    *leaders = all->node.rank == 0 ? &all->leaders : NULL;
}

static void free_backend(ckpt_group *g) {
    free(g->link);
}

/* Only the client can tell, and its function fails once its MPI has ended. */
static bool is_running(void) {
    return true;
}

static const ckpt_group_ops transport_ops = {reduce, scan,         broadcast, send,
                                             sent,   receive,      arrive,    all_arrived,
                                             split,  free_backend, is_running};

ckpt_status ckpt_open_with(const ckpt_transport *transport, const char *path, ckpt_mode mode,
                           const char *options, ckpt_container **out) {
    *out = NULL;
    if (transport->size == 1) return ckpt_open_serial(path, mode, options, out);
    channel own = {*transport, CKPT_AMONG_ALL};
    ckpt_group group = {&transport_ops, transport->rank, transport->size, .link = &own};
    backend *all = malloc(sizeof *all + (size_t)(CKPT_SEND_SLOTS + 1) * CKPT_MESSAGE_LIMIT);
    ckpt_status status = ckpt__agree(&group, all ? CKPT_OK : CKPT_NO_MEMORY()).status;
    if (status != CKPT_OK || !all) {
        free(all);
        return status;
    }
    for (int name = CKPT_AMONG_ALL; name <= CKPT_AMONG_LEADERS; name++)
        all->channels[name] = (channel){*transport, (ckpt_channel)name};
    all->node.ops = NULL;
    group.link = all;
    group.messages = all->messages;
    return ckpt__open(group, &ckpt__posix_driver, path, mode, options, out);
}
