/* Mail: a collective exchange in which any rank sends to any other, and none knows who will write
 * to it. A rank's cost goes with its own partners, and its memory is fixed.
 * Invariant: whoever waits keeps receiving, so no exchange can deadlock. */
#ifndef CKPT_MAIL_H
#define CKPT_MAIL_H

#include "group.h"

/* Gets each letter, in the order sent for any one sender. It must not send. After a failure it is
 * not called again. A letter is aligned for any type. */
typedef ckpt_status (*ckpt_mail_handler)(void *context, int from, ckpt_slice letter);

typedef struct {
    ckpt_group *group;
    ckpt_mail_handler handle;
    void *context;
    int tag, slot, to;
    size_t filled; /* of the letter being written */
    bool in_flight[CKPT_SEND_SLOTS];
    ckpt_failure failure;
} ckpt_mail;

/* For a group of more than one. */
void ckpt__mail_begin(ckpt_mail *mail, ckpt_group *g, ckpt_mail_handler handle, void *context);
/* Room to fill for `size` bytes, at most CKPT_LETTER_BYTES, that arrive in one piece. Consecutive
 * small items for one rank share a letter. */
void *ckpt__mail_item(ckpt_mail *mail, int to, size_t size);
/* Bytes that may arrive cut anywhere. */
void ckpt__mail_bytes(ckpt_mail *mail, int to, ckpt_slice bytes);
/* Sends the letter being written, if it is large, and handles those that have arrived. */
void ckpt__mail_poll(ckpt_mail *mail);
/* Returns once every rank's letters have been handled. Gives the handler's local status. */
ckpt_status ckpt__mail_end(ckpt_mail *mail);

#endif
