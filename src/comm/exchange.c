#include "exchange.h"

/* By default a message is sent once it reaches this size, while its bytes are still in cache. */
enum { WORTH_SENDING = 64 << 10 };
/* The tags of one channel lie this far from those of the next, clear of the group's own. */
enum { CHANNEL_TAGS = 16 };

static uint8_t *buffer_of(const ckpt_exchange *exchange, int slot) {
    return exchange->group->messages + (size_t)slot * exchange->limit;
}

/* How each channel uses its share of the group's buffers. */
typedef struct {
    size_t limit;
    int inboxes, most_open;
} shape;

static void begin(ckpt_exchange *channels, int count, ckpt_group *g, ckpt_exchange_handler handle,
                  void *context, shape wanted) {
    /* A rank can be one exchange ahead of another, but not two, so two tags keep them apart. */
    int tag = (int)(g->exchanges++ % 2);
    int buffers = (int)((size_t)(CKPT_SEND_SLOTS + 1) * CKPT_MESSAGE_LIMIT / wanted.limit) / count;
    int inboxes = g->size > 1 && g->ops->start_receive ? wanted.inboxes : 1;
    for (int i = 0; i < count; i++) {
        ckpt_exchange *exchange = &channels[i];
        exchange->group = g;
        exchange->handle = handle;
        exchange->context = context;
        exchange->lower = i > 0 ? exchange - 1 : NULL;
        exchange->tag = tag + i * CHANNEL_TAGS;
        exchange->limit = wanted.limit;
        exchange->first_slot = i * buffers;
        exchange->end_slot = exchange->first_slot + buffers - inboxes;
        exchange->inbox_count = inboxes;
        exchange->oldest = exchange->arriving = 0;
        exchange->worth_sending = WORTH_SENDING;
        exchange->sent = 0;
        exchange->open_count = 0;
        exchange->most_open =
            (int)ckpt__min((uint64_t)wanted.most_open, (uint64_t)(buffers - inboxes));
        memset(exchange->slots, 0, sizeof exchange->slots);
        exchange->failure.status = CKPT_OK;
    }
}

void ckpt__exchange_begin(ckpt_exchange *exchange, ckpt_group *g, ckpt_exchange_handler handle,
                          void *context) {
    begin(exchange, 1, g, handle, context, (shape){CKPT_MESSAGE_LIMIT, CKPT_MOST_INBOXES, 1});
}

void ckpt__exchange_begin_channels(ckpt_exchange *channels, int count, ckpt_group *g,
                                   ckpt_exchange_handler handle, void *context) {
    begin(channels, count, g, handle, context, (shape){CKPT_MESSAGE_LIMIT, 1, CKPT_MOST_OPEN});
}

void ckpt__exchange_begin_bulk(ckpt_exchange *channels, int count, ckpt_group *g,
                               ckpt_exchange_handler handle, void *context) {
    begin(channels, count, g, handle, context, (shape){CKPT_BULK_LIMIT, CKPT_MOST_INBOXES, 1});
}

static void deliver(ckpt_exchange *exchange, int from, ckpt_slice message) {
    if (exchange->failure.status == CKPT_OK)
        ckpt__remember(&exchange->failure, exchange->handle(exchange->context, from, message));
}

static bool fill_inbox(ckpt_exchange *exchange) {
    ckpt_group *g = exchange->group;
    if (exchange->arriving == exchange->inbox_count) return false;
    int index = (exchange->oldest + exchange->arriving) % exchange->inbox_count;
    int slot = exchange->end_slot + index;
    ckpt_inbox *inbox = &exchange->inboxes[index];
    uint8_t *data = buffer_of(exchange, slot);
    *inbox = (ckpt_inbox){CKPT_ANY_RANK, exchange->limit};
    return exchange->inbox_count > 1
               ? g->ops->start_receive(g, slot, exchange->tag, &inbox->from, data, &inbox->size)
               : g->ops->receive(g, exchange->tag, &inbox->from, data, &inbox->size);
}

/* Messages are handled in the order in which they were matched, which keeps each sender's. */
static bool receive_one(ckpt_exchange *exchange) {
    ckpt_group *g = exchange->group;
    if (g->size == 1) return false;
    while (fill_inbox(exchange))
        exchange->arriving++;
    int slot = exchange->end_slot + exchange->oldest;
    if (exchange->arriving == 0 || (exchange->inbox_count > 1 && !g->ops->sent(g, slot)))
        return false;
    ckpt_inbox inbox = exchange->inboxes[exchange->oldest];
    /* Small messages, which are there at once, then all use the one buffer that is in cache. */
    exchange->oldest =
        --exchange->arriving > 0 ? (exchange->oldest + 1) % exchange->inbox_count : 0;
    if (!g->broken)
        deliver(exchange, inbox.from, (ckpt_slice){buffer_of(exchange, slot), inbox.size});
    return true;
}

static void receive_all(ckpt_exchange *exchange) {
    while (exchange)
        if (!receive_one(exchange)) exchange = exchange->lower;
}

static bool is_free(ckpt_exchange *exchange, int slot) {
    if (exchange->slots[slot] == CKPT_SLOT_SENDING &&
        exchange->group->ops->sent(exchange->group, slot))
        exchange->slots[slot] = CKPT_SLOT_FREE;
    return exchange->slots[slot] == CKPT_SLOT_FREE;
}

static void send_message(ckpt_exchange *exchange, int index) {
    ckpt_open_message *open = &exchange->open[index], next = *open;
    memmove(open, open + 1, (size_t)(--exchange->open_count - index) * sizeof *open);
    ckpt_slice message = {buffer_of(exchange, next.slot), next.filled};
    exchange->slots[next.slot] = CKPT_SLOT_FREE;
    if (message.size == 0) return;
    if (next.to == exchange->group->rank) {
        deliver(exchange, next.to, message);
        return;
    }
    exchange->group->ops->send(exchange->group, next.slot, next.to, exchange->tag, message);
    exchange->slots[next.slot] = CKPT_SLOT_SENDING;
    exchange->sent++;
}

static void send_from_size(ckpt_exchange *exchange, size_t least) {
    for (int i = exchange->open_count; i-- > 0;)
        if (exchange->open[i].filled >= least) send_message(exchange, i);
}

/* The lowest free slot is the likeliest to be in cache. */
static int await_slot(ckpt_exchange *exchange) {
    for (;; receive_all(exchange))
        for (int slot = exchange->first_slot; slot < exchange->end_slot; slot++)
            if (is_free(exchange, slot)) return slot;
}

static ckpt_open_message *message_for(ckpt_exchange *exchange, int to, size_t size) {
    send_from_size(exchange, exchange->worth_sending);
    for (int i = exchange->open_count; i-- > 0;) {
        if (exchange->open[i].to != to) continue;
        if (size <= exchange->limit - exchange->open[i].filled) return &exchange->open[i];
        send_message(exchange, i);
    }
    if (exchange->open_count == exchange->most_open) send_message(exchange, 0);
    int slot = await_slot(exchange);
    exchange->slots[slot] = CKPT_SLOT_OPEN;
    exchange->open[exchange->open_count] = (ckpt_open_message){slot, to, 0};
    return &exchange->open[exchange->open_count++];
}

void *ckpt__exchange_item(ckpt_exchange *exchange, int to, size_t size) {
    ckpt_open_message *open = message_for(exchange, to, size);
    open->filled += size;
    return buffer_of(exchange, open->slot) + open->filled - size;
}

void ckpt__exchange_bytes(ckpt_exchange *exchange, int to, ckpt_slice bytes) {
    for (ckpt_cursor in = ckpt__cursor(bytes); in.left > 0;) {
        ckpt_slice part = ckpt__take_bytes(&in, ckpt__min(in.left, exchange->limit));
        memcpy(ckpt__exchange_item(exchange, to, part.size), part.data, part.size);
    }
}

void ckpt__exchange_poll(ckpt_exchange *exchange) {
    for (ckpt_exchange *channel = exchange; channel; channel = channel->lower)
        send_from_size(channel, channel->worth_sending);
    receive_all(exchange);
}

void ckpt__exchange_keep_pace(ckpt_exchange *exchange) {
    for (; exchange; exchange = exchange->lower) {
        send_from_size(exchange, exchange->worth_sending);
        for (size_t left = ckpt__max(exchange->sent, 1); left > 0 && receive_one(exchange);)
            left--;
        exchange->sent = 0;
    }
}

ckpt_status ckpt__exchange_end(ckpt_exchange *exchange) {
    ckpt_group *g = exchange->group;
    send_from_size(exchange, 0);
    for (int slot = exchange->first_slot; slot < exchange->end_slot; slot++)
        while (!is_free(exchange, slot))
            receive_all(exchange);
    /* A send completes only once it has an inbox, so after the barrier no other message comes. */
    if (g->size > 1) g->ops->arrive(g);
    while (g->size > 1 && !g->ops->all_arrived(g))
        receive_all(exchange);
    while (exchange->arriving > 0)
        receive_all(exchange);
    if (exchange->lower) ckpt__remember(&exchange->failure, ckpt__exchange_end(exchange->lower));
    return ckpt__recall(&exchange->failure);
}
