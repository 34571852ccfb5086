/* A group whose back end is a client's function. A binding thereby uses the MPI of its own
 * language, whose binary interface this library need not know. */
#include "ckpt_tools.h"
#include "src/container/container.h"

#include <stdlib.h>

enum { BARRIER_REQUEST = CKPT_SEND_SLOTS };
enum { ALL_RANKS, NODE, LEADERS, PART, CHANNELS };

typedef struct {
    ckpt_transport transport;
    int name;
    ckpt_group group; /* unless it is the channel of all ranks; zeroed until it is made */
} channel;

/* All that a group needs comes in one allocation, so nothing can fail on one rank later. */
typedef struct {
    channel channels[CHANNELS]; /* by name; first, since a group's link points at its own */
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

/* The group on a further channel, which the first call makes. */
static ckpt_group *subgroup(ckpt_group *g, int name, ckpt_call_kind kind, int colour) {
    channel *link = &((backend *)g->link)->channels[name];
    ckpt_group *part = &link->group;
    if (part->ops) return part;
    *part = (ckpt_group){.ops = g->ops, .broken = g->broken, .link = link, .messages = g->messages};
    ckpt_call made = perform(part, (ckpt_call){kind, .size = 1, .tag = colour});
    part->rank = made.peer;
    part->size = (int)made.size;
    g->broken = part->broken;
    return part;
}

static void split(ckpt_group *g, ckpt_group **node, ckpt_group **leaders) {
    *node = subgroup(g, NODE, CKPT_CALL_SPLIT_BY_NODE, 0);
    bool leads = (*node)->rank == 0;
    *leaders = subgroup(g, LEADERS, CKPT_CALL_SPLIT, leads ? 0 : -1);
    if (!leads) *leaders = NULL;
}

static ckpt_group *divide(ckpt_group *g, int part) {
    return subgroup(g, PART, CKPT_CALL_SPLIT, part);
}

static void free_backend(ckpt_group *g) {
    free(g->link);
}

/* Only the client can tell, and its function fails once its MPI has ended. */
static bool is_running(void) {
    return true;
}

static const ckpt_group_ops transport_ops = {reduce,     scan,   broadcast,   send,  sent,
                                             receive,    arrive, all_arrived, split, free_backend,
                                             is_running, divide, NULL};

ckpt_status ckpt_open_with(const ckpt_transport *transport, const char *path, ckpt_mode mode,
                           const char *options, ckpt_container **out) {
    *out = NULL;
    if (transport->size == 1) return ckpt_open_serial(path, mode, options, out);
    channel own = {*transport, .name = ALL_RANKS};
    ckpt_group group = {&transport_ops, transport->rank, transport->size, .link = &own};
    backend *all = malloc(sizeof *all + (size_t)(CKPT_SEND_SLOTS + 1) * CKPT_MESSAGE_LIMIT);
    ckpt_status status = ckpt__agree(&group, all ? CKPT_OK : CKPT_NO_MEMORY()).status;
    if (status != CKPT_OK || !all) {
        free(all);
        return status;
    }
    for (int name = 0; name < CHANNELS; name++)
        all->channels[name] = (channel){*transport, .name = name};
    group.link = all;
    group.messages = all->messages;
    return ckpt__open(group, &ckpt__posix_driver, path, mode, options, out);
}
