/* The outlet of a stream: takes whole stripes to the store, on this rank or on an aggregator. A
 * transfer travels as one message, so the aggregator writes it in one call, and holds only one. */
#ifndef CKPT_OUTLET_H
#define CKPT_OUTLET_H

#include "src/comm/group.h"
#include "src/geometry/plan.h"
#include "src/store/store.h"

enum { CKPT_MOST_TRANSFER = 4 << 20 };

typedef struct {
    /* Set these. */
    ckpt_group *group;
    ckpt_store *store;
    ckpt_failure *failure; /* after one, bytes are dropped */
    ckpt_aggregators aggregators;
    uint64_t transfer; /* the most bytes in one write, up to CKPT_MOST_TRANSFER */

    bool relays; /* other ranks may send to this one, until it is closed */
    int slots;
    bool in_flight[CKPT_SEND_SLOTS];
} ckpt_outlet;

/* Local. Whether bytes will reach the store on this rank. */
bool ckpt__outlet_writes_here(const ckpt_outlet *o);

/* The first and the last are collective. Between them, the group makes no exchange. */
void ckpt__outlet_open(ckpt_outlet *o);
void ckpt__outlet_write(ckpt_outlet *o, uint64_t address, ckpt_slice bytes);
/* Writes what other ranks have sent. They wait if this is not called now and then. */
void ckpt__outlet_poll(ckpt_outlet *o);
void ckpt__outlet_close(ckpt_outlet *o);

/* Pass a message between two ranks of the group, whether the outlet is open or not. The second
 * gives its size. */
void ckpt__outlet_pass(ckpt_outlet *o, int to, ckpt_slice message);
size_t ckpt__outlet_await(ckpt_outlet *o, int from, void *data, size_t capacity);

#endif
