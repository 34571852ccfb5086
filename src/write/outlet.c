#include "outlet.h"

/* The address of a transfer takes a sector, so that its bytes stay aligned. */
enum {
    TRANSFER_TAG = 14,
    PASS_TAG = 15,
    LEAD = CKPT_SECTOR_BYTES,
    PASS_SLOT = CKPT_SEND_SLOTS - 1
};
enum { MESSAGE_MEMORY = (CKPT_SEND_SLOTS + 1) * CKPT_MESSAGE_LIMIT, ENOUGH_SLOTS = 8 };

_Static_assert(MESSAGE_MEMORY >= 3 * (LEAD + CKPT_MOST_TRANSFER), "two sends and an inbox fit");

static uint8_t *buffer_of(const ckpt_outlet *o, int slot) {
    return o->group->messages + (size_t)slot * (LEAD + o->transfer);
}

static void store(ckpt_outlet *o, uint64_t address, ckpt_slice bytes) {
    if (o->failure->status == CKPT_OK)
        ckpt__remember(o->failure, ckpt__store_write(o->store, address, bytes));
}

/* Held bytes stay with their rank, or an aggregator would hold all of its node's data. */
static bool would_relay(const ckpt_outlet *o) {
    return o->aggregators.count > 0 && o->store->mode != CKPT_WRITE_LATER;
}

bool ckpt__outlet_writes_here(const ckpt_outlet *o) {
    ckpt_aggregators nearest = o->aggregators;
    nearest.targets = 0;
    return !would_relay(o) ||
           ckpt__plan_aggregator(&nearest, o->group->rank, o->group->size, 0) == o->group->rank;
}

void ckpt__outlet_open(ckpt_outlet *o) {
    o->relays = would_relay(o);
    o->slots = (int)ckpt__min(MESSAGE_MEMORY / (LEAD + o->transfer) - 1, ENOUGH_SLOTS);
}

static bool receive_one(ckpt_outlet *o) {
    ckpt_group *g = o->group;
    uint8_t *inbox = buffer_of(o, o->slots);
    int from = CKPT_ANY_RANK;
    size_t size = LEAD + o->transfer;
    uint64_t address = 0;
    if (!g->ops->receive(g, TRANSFER_TAG, &from, inbox, &size)) return false;
    memcpy(&address, inbox, sizeof address);
    store(o, address, (ckpt_slice){inbox + LEAD, size - LEAD});
    return true;
}

void ckpt__outlet_poll(ckpt_outlet *o) {
    while (o->relays && receive_one(o)) {
    }
}

static bool is_free(ckpt_outlet *o, int slot) {
    if (o->in_flight[slot]) o->in_flight[slot] = !o->group->ops->sent(o->group, slot);
    return !o->in_flight[slot];
}

static int await_slot(ckpt_outlet *o) {
    for (;; ckpt__outlet_poll(o))
        for (int slot = 0; slot < o->slots; slot++)
            if (is_free(o, slot)) return slot;
}

static void send_transfer(ckpt_outlet *o, int to, uint64_t address, ckpt_slice bytes) {
    int slot = await_slot(o);
    uint8_t *message = buffer_of(o, slot);
    memset(message, 0, LEAD);
    memcpy(message, &address, sizeof address);
    memcpy(message + LEAD, bytes.data, bytes.size);
    o->group->ops->send(o->group, slot, to, TRANSFER_TAG, (ckpt_slice){message, LEAD + bytes.size});
    o->in_flight[slot] = true;
}

void ckpt__outlet_write(ckpt_outlet *o, uint64_t address, ckpt_slice bytes) {
    const ckpt_aggregators *a = &o->aggregators;
    const ckpt_group *g = o->group;
    if (!o->relays) store(o, address, bytes);
    for (ckpt_cursor in = ckpt__cursor(bytes);
         o->relays && in.left > 0 && o->failure->status == CKPT_OK;) {
        uint64_t offset = ckpt__store_locate(o->store, address, 1).offset, size = o->transfer;
        if (a->targets > 1) size = ckpt__min(size, a->target_bytes - offset % a->target_bytes);
        ckpt_slice part = ckpt__take_bytes(&in, ckpt__min(size, in.left));
        int to = ckpt__plan_aggregator(a, g->rank, g->size, offset);
        if (to == g->rank)
            store(o, address, part);
        else
            send_transfer(o, to, address, part);
        address += part.size;
        ckpt__outlet_poll(o);
    }
}

/* A send completes only on receipt, so none is in flight once all ranks reach the barrier. */
void ckpt__outlet_close(ckpt_outlet *o) {
    ckpt_group *g = o->group;
    if (o->relays) {
        for (int slot = 0; slot < o->slots; slot++)
            while (!is_free(o, slot))
                ckpt__outlet_poll(o);
        for (g->ops->arrive(g); !g->ops->all_arrived(g);)
            ckpt__outlet_poll(o);
    }
    o->relays = false;
    ckpt__store_push(o->store);
}

void ckpt__outlet_pass(ckpt_outlet *o, int to, ckpt_slice message) {
    ckpt_group *g = o->group;
    for (g->ops->send(g, PASS_SLOT, to, PASS_TAG, message); !g->ops->sent(g, PASS_SLOT);)
        ckpt__outlet_poll(o);
}

size_t ckpt__outlet_await(ckpt_outlet *o, int from, void *data, size_t capacity) {
    ckpt_group *g = o->group;
    while (!g->broken && !g->ops->receive(g, PASS_TAG, &from, data, &capacity))
        ckpt__outlet_poll(o);
    return g->broken ? 0 : capacity;
}
