#include "exchange.h"

/* A message is sent once it reaches this size, while its bytes are still in cache. */
enum { WORTH_SENDING = 64 << 10 };

static uint8_t *buffer_of(const ckpt_exchange *exchange, int slot) {
    return exchange->group->messages + (size_t)slot * CKPT_MESSAGE_LIMIT;
}

void ckpt__exchange_begin(ckpt_exchange *exchange, ckpt_group *g, ckpt_exchange_handler handle,
                          void *context) {
    exchange->group = g;
    exchange->handle = handle;
    exchange->context = context;
    /* A rank can be one exchange ahead of another, but not two, so two tags keep them apart. */
    exchange->tag = (int)(g->exchanges++ % 2);
    exchange->slot = exchange->to = 0;
    exchange->filled = 0;
    memset(exchange->in_flight, 0, sizeof exchange->in_flight);
    exchange->failure.status = CKPT_OK;
}

static void deliver(ckpt_exchange *exchange, int from, ckpt_slice message) {
    if (exchange->failure.status == CKPT_OK)
        ckpt__remember(&exchange->failure, exchange->handle(exchange->context, from, message));
}

static void receive_all(ckpt_exchange *exchange) {
    uint8_t *inbox = buffer_of(exchange, CKPT_SEND_SLOTS);
    for (;;) {
        int from = CKPT_ANY_RANK;
        size_t size = CKPT_MESSAGE_LIMIT;
        if (!exchange->group->ops->receive(exchange->group, exchange->tag, &from, inbox, &size))
            return;
        deliver(exchange, from, (ckpt_slice){inbox, size});
    }
}

static bool is_free(ckpt_exchange *exchange, int slot) {
    if (exchange->in_flight[slot])
        exchange->in_flight[slot] = !exchange->group->ops->sent(exchange->group, slot);
    return !exchange->in_flight[slot];
}

static void send_message(ckpt_exchange *exchange) {
    ckpt_slice message = {buffer_of(exchange, exchange->slot), exchange->filled};
    if (message.size == 0) return;
    exchange->filled = 0;
    if (exchange->to == exchange->group->rank) {
        deliver(exchange, exchange->to, message);
        return;
    }
    exchange->group->ops->send(exchange->group, exchange->slot, exchange->to, exchange->tag,
                               message);
    exchange->in_flight[exchange->slot] = true;
}

/* The lowest free slot is the likeliest to be in cache. */
static void await_slot(ckpt_exchange *exchange) {
    for (;; receive_all(exchange))
        for (exchange->slot = 0; exchange->slot < CKPT_SEND_SLOTS; exchange->slot++)
            if (is_free(exchange, exchange->slot)) return;
}

void *ckpt__exchange_item(ckpt_exchange *exchange, int to, size_t size) {
    if (to != exchange->to || exchange->filled >= WORTH_SENDING ||
        size > CKPT_MESSAGE_LIMIT - exchange->filled)
        send_message(exchange);
    if (exchange->filled == 0) await_slot(exchange);
    exchange->to = to;
    exchange->filled += size;
    return buffer_of(exchange, exchange->slot) + exchange->filled - size;
}

void ckpt__exchange_bytes(ckpt_exchange *exchange, int to, ckpt_slice bytes) {
    for (ckpt_cursor in = ckpt__cursor(bytes); in.left > 0;) {
        ckpt_slice part = ckpt__take_bytes(&in, ckpt__min(in.left, CKPT_MESSAGE_LIMIT));
        memcpy(ckpt__exchange_item(exchange, to, part.size), part.data, part.size);
    }
}

void ckpt__exchange_poll(ckpt_exchange *exchange) {
    if (exchange->filled >= WORTH_SENDING) send_message(exchange);
    receive_all(exchange);
}

ckpt_status ckpt__exchange_end(ckpt_exchange *exchange) {
    ckpt_group *g = exchange->group;
    send_message(exchange);
    for (int slot = 0; slot < CKPT_SEND_SLOTS; slot++)
        while (!is_free(exchange, slot))
            receive_all(exchange);
    /* A send completes only on receipt, so no message is in flight once all reach the barrier. */
    g->ops->arrive(g);
    while (!g->ops->all_arrived(g))
        receive_all(exchange);
    return ckpt__recall(&exchange->failure);
}
