/* The sparse exchange (NBX): any rank sends to any other, and none knows who will send to it. A
 * rank's cost grows only with its own partners, and its memory is fixed. Collective.
 * Invariant: a rank that waits keeps receiving, so no exchange can deadlock. */
#ifndef CKPT_EXCHANGE_H
#define CKPT_EXCHANGE_H

#include "group.h"

/* A handler gets each sender's messages in order, each aligned for any type. It may send only on a
 * lower channel. Once it has failed, it is not called again. */
typedef ckpt_status (*ckpt_exchange_handler)(void *context, int from, ckpt_slice message);

enum { CKPT_MOST_CHANNELS = 11, CKPT_MOST_OPEN = 8, CKPT_MOST_INBOXES = 4 };

/* A message that is being written. */
typedef struct {
    int slot, to;
    size_t filled;
} ckpt_open_message;

/* A message that is arriving. */
typedef struct {
    int from;
    size_t size;
} ckpt_inbox;

enum { CKPT_BULK_LIMIT = 4 * CKPT_MESSAGE_LIMIT };

typedef struct ckpt_exchange {
    ckpt_group *group;
    ckpt_exchange_handler handle;
    void *context;
    struct ckpt_exchange *lower;            /* the next lower channel, or NULL */
    ckpt_open_message open[CKPT_MOST_OPEN]; /* oldest first */
    size_t worth_sending; /* a message leaves at this size; may be raised after the begin */
    size_t sent;          /* messages, since it last kept pace */
    int tag;
    size_t limit;             /* of a message, and the size of each slot's buffer */
    int first_slot, end_slot; /* for sending; the slots of the inboxes follow */
    /* A ring. With several, a sender can fill the next while the handler works on one. */
    ckpt_inbox inboxes[CKPT_MOST_INBOXES];
    int inbox_count, oldest, arriving;
    int open_count, most_open;
    enum { CKPT_SLOT_FREE, CKPT_SLOT_OPEN, CKPT_SLOT_SENDING } slots[CKPT_SEND_SLOTS];
    ckpt_failure failure;
} ckpt_exchange;

/* Starts an exchange. The group must have `messages`, which one of one rank usually lacks. */
void ckpt__exchange_begin(ckpt_exchange *exchange, ckpt_group *g, ckpt_exchange_handler handle,
                          void *context);
/* Starts `count` exchanges, the channels, through which ranks relay what they receive. A rank that
 * waits on one channel keeps receiving on that and the lower ones, so relays cannot deadlock. Small
 * items for a few ranks share messages even if they alternate. Poll and end the highest channel,
 * which does the same for the others. */
void ckpt__exchange_begin_channels(ckpt_exchange *channels, int count, ckpt_group *g,
                                   ckpt_exchange_handler handle, void *context);
/* The same with one or two channels of longer messages, of up to CKPT_BULK_LIMIT, for many bytes to
 * few ranks. Each long message costs a handshake, which over TCP takes a third as long as 256
 * KiB. */
void ckpt__exchange_begin_bulk(ckpt_exchange *channels, int count, ckpt_group *g,
                               ckpt_exchange_handler handle, void *context);
/* Gives room for the caller to fill with `size` bytes, at most the exchange's limit, which arrive
 * in one message. Consecutive small items for one rank share a message. */
void *ckpt__exchange_item(ckpt_exchange *exchange, int to, size_t size);
/* Sends any number of bytes, which may be split over messages at any point. */
void ckpt__exchange_bytes(ckpt_exchange *exchange, int to, ckpt_slice bytes);
/* Sends the messages being written that are large, and handles those that have arrived. */
void ckpt__exchange_poll(ckpt_exchange *exchange);
/* The same, but handles only about as many messages as it has sent. For a rank with slow work of
 * its own, from which a busy sender would otherwise keep it. */
void ckpt__exchange_keep_pace(ckpt_exchange *exchange);
/* Returns once every rank's messages have been handled. Gives the handler's local status. */
ckpt_status ckpt__exchange_end(ckpt_exchange *exchange);

#endif
