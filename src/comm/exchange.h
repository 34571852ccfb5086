/* Mail: a collective exchange in which any rank sends to any other, and none knows who will write
 * to it. A rank's cost goes with its own partners, and its memory is fixed.
 * Invariant: whoever waits keeps receiving, so no exchange can deadlock. */
#ifndef CKPT_EXCHANGE_H
#define CKPT_EXCHANGE_H

#include "group.h"

/* Gets each message, in the order sent for any one sender. It must not send. After a failure it is
 * not called again. A message is aligned for any type. */
typedef ckpt_status (*ckpt_exchange_handler)(void *context, int from, ckpt_slice message);

typedef struct {
    ckpt_group *group;
    ckpt_exchange_handler handle;
    void *context;
    int tag, slot, to;
    size_t filled; /* of the message being written */
    bool in_flight[CKPT_SEND_SLOTS];
    ckpt_failure failure;
} ckpt_exchange;

/* For a group of more than one. */
void ckpt__exchange_begin(ckpt_exchange *exchange, ckpt_group *g, ckpt_exchange_handler handle,
                          void *context);
/* Room to fill for `size` bytes, at most CKPT_MESSAGE_LIMIT, that arrive in one piece. Consecutive
 * small items for one rank share a message. */
void *ckpt__exchange_item(ckpt_exchange *exchange, int to, size_t size);
/* Bytes that may arrive cut anywhere. */
void ckpt__exchange_bytes(ckpt_exchange *exchange, int to, ckpt_slice bytes);
/* Sends the message being written, if it is large, and handles those that have arrived. */
void ckpt__exchange_poll(ckpt_exchange *exchange);
/* Returns once every rank's messages have been handled. Gives the handler's local status. */
ckpt_status ckpt__exchange_end(ckpt_exchange *exchange);

#endif
