/* The sparse exchange (NBX): any rank sends to any other, and none knows who will send to it. A
 * rank's cost grows only with its own partners, and its memory is fixed. Collective.
 * Invariant: a rank that waits keeps receiving, so no exchange can deadlock. */
#ifndef CKPT_EXCHANGE_H
#define CKPT_EXCHANGE_H

#include "group.h"

/* A handler gets each sender's messages in order, each aligned for any type. It must not send.
 * Once it has failed, it is not called again. */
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

/* Starts an exchange. The group must have more than one rank. */
void ckpt__exchange_begin(ckpt_exchange *exchange, ckpt_group *g, ckpt_exchange_handler handle,
                          void *context);
/* Gives room for the caller to fill with `size` bytes, at most CKPT_MESSAGE_LIMIT, which arrive in
 * one message. Consecutive small items for one rank share a message. */
void *ckpt__exchange_item(ckpt_exchange *exchange, int to, size_t size);
/* Sends any number of bytes, which may be split over messages at any point. */
void ckpt__exchange_bytes(ckpt_exchange *exchange, int to, ckpt_slice bytes);
/* Sends the message being written, if it is large, and handles those that have arrived. */
void ckpt__exchange_poll(ckpt_exchange *exchange);
/* Returns once every rank's messages have been handled. Gives the handler's local status. */
ckpt_status ckpt__exchange_end(ckpt_exchange *exchange);

#endif
