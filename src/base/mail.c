#include "mail.h"

/* Letters are posted at this size, while they are still in cache. */
enum { WORTH_POSTING = 64 << 10 };

static uint8_t *buffer_of(const ckpt_mail *mail, int slot) {
    return mail->group->letters + (size_t)slot * CKPT_LETTER_BYTES;
}

void ckpt__mail_begin(ckpt_mail *mail, ckpt_group *g, ckpt_mail_handler handle, void *context) {
    mail->group = g;
    mail->handle = handle;
    mail->context = context;
    /* A rank can be one exchange ahead of another, but not two. */
    mail->tag = (int)(g->exchanges++ % 2);
    mail->slot = mail->to = 0;
    mail->filled = 0;
    memset(mail->in_flight, 0, sizeof mail->in_flight);
    mail->failure.status = CKPT_OK;
}

static void deliver(ckpt_mail *mail, int from, ckpt_slice letter) {
    if (mail->failure.status == CKPT_OK)
        ckpt__remember(&mail->failure, mail->handle(mail->context, from, letter));
}

static void receive_all(ckpt_mail *mail) {
    uint8_t *inbox = buffer_of(mail, CKPT_SEND_SLOTS);
    for (;;) {
        int from = CKPT_ANY_RANK;
        size_t size = CKPT_LETTER_BYTES;
        if (!mail->group->ops->receive(mail->group, mail->tag, &from, inbox, &size)) return;
        deliver(mail, from, (ckpt_slice){inbox, size});
    }
}

static bool is_free(ckpt_mail *mail, int slot) {
    if (mail->in_flight[slot]) mail->in_flight[slot] = !mail->group->ops->sent(mail->group, slot);
    return !mail->in_flight[slot];
}

static void post(ckpt_mail *mail) {
    ckpt_slice letter = {buffer_of(mail, mail->slot), mail->filled};
    if (letter.size == 0) return;
    mail->filled = 0;
    if (mail->to == mail->group->rank) {
        deliver(mail, mail->to, letter);
        return;
    }
    mail->group->ops->send(mail->group, mail->slot, mail->to, mail->tag, letter);
    mail->in_flight[mail->slot] = true;
}

/* The lowest free slot is the likeliest to be in cache. */
static void await_slot(ckpt_mail *mail) {
    for (;; receive_all(mail))
        for (mail->slot = 0; mail->slot < CKPT_SEND_SLOTS; mail->slot++)
            if (is_free(mail, mail->slot)) return;
}

void *ckpt__mail_item(ckpt_mail *mail, int to, size_t size) {
    if (to != mail->to || mail->filled >= WORTH_POSTING || size > CKPT_LETTER_BYTES - mail->filled)
        post(mail);
    if (mail->filled == 0) await_slot(mail);
    mail->to = to;
    mail->filled += size;
    return buffer_of(mail, mail->slot) + mail->filled - size;
}

void ckpt__mail_bytes(ckpt_mail *mail, int to, ckpt_slice bytes) {
    for (ckpt_cursor in = ckpt__cursor(bytes); in.left > 0;) {
        ckpt_slice part = ckpt__take_bytes(&in, ckpt__min(in.left, CKPT_LETTER_BYTES));
        memcpy(ckpt__mail_item(mail, to, part.size), part.data, part.size);
    }
}

void ckpt__mail_poll(ckpt_mail *mail) {
    if (mail->filled >= WORTH_POSTING) post(mail);
    receive_all(mail);
}

ckpt_status ckpt__mail_end(ckpt_mail *mail) {
    ckpt_group *g = mail->group;
    post(mail);
    for (int slot = 0; slot < CKPT_SEND_SLOTS; slot++)
        while (!is_free(mail, slot))
            receive_all(mail);
    /* Sends complete on receipt, so once all ranks have arrived no letter is on its way. */
    g->ops->arrive(g);
    while (!g->ops->all_arrived(g))
        receive_all(mail);
    return ckpt__recall(&mail->failure);
}
