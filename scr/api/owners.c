#include "owners.h"

#include <limits.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Orders bids by name, with the winner of each name first. */
static int compare_bids(const void *left, const void *right) {
    const ckpt_scr_bid *a = left, *b = right;
    int order = ORDER(a->name.low, b->name.low);
    if (order == 0) order = ORDER(a->name.high, b->name.high);
    if (order == 0) order = ORDER(a->flags & CKPT_SCR_IMPLIED, b->flags & CKPT_SCR_IMPLIED);
    if (order == 0) order = ORDER(a->rank, b->rank);
    return order != 0 ? order : ORDER(a->index, b->index);
}

static void absorb(ckpt_scr_bid *winner, const ckpt_scr_bid *loser) {
    if (loser->flags & CKPT_SCR_IMPLIED) return;
    winner->flags |= loser->flags;
    if (loser->rank != winner->rank) winner->flags |= CKPT_SCR_SHARED;
    if (loser->place != winner->place) winner->flags |= CKPT_SCR_SPLIT;
}

static void merge(ckpt_buffer *list) {
    ckpt__buffer_sort(list, sizeof(ckpt_scr_bid), compare_bids);
    ckpt_scr_bid *bids = CKPT_ITEMS(ckpt_scr_bid, *list);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_bid, *list); i++) {
        if (kept > 0 && memcmp(&bids[kept - 1].name, &bids[i].name, sizeof(ckpt_hash)) == 0)
            absorb(&bids[kept - 1], &bids[i]);
        else
            bids[kept++] = bids[i];
    }
    list->size = kept * sizeof *bids;
}

/* One hop of Bruck's algorithm: the bids whose remaining distance has the bit `stride` move that
 * many ranks on, round the ring. */
static void hop(const ckpt_scr_world *world, ckpt_buffer *list, int64_t stride) {
    int64_t size = world->size;
    ckpt_scr_bid *bids = CKPT_ITEMS(ckpt_scr_bid, *list);
    ckpt_buffer leaving = {0};
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_bid, *list); i++) {
        if ((bids[i].bound_for + size - world->rank) % size & stride)
            ckpt__scr_append(&leaving, &bids[i], sizeof *bids);
        else
            bids[kept++] = bids[i];
    }
    list->size = kept * sizeof *bids;
    if (leaving.size > INT_MAX) ckpt__scr_abort("a rank may route at most 50 million files");

    int to = (int)((world->rank + stride) % size),
        from = (int)((world->rank + size - stride) % size);
    int sent = (int)leaving.size, received = 0;
    MPI_Sendrecv(&sent, 1, MPI_INT, to, 0, &received, 1, MPI_INT, from, 0, world->comm,
                 MPI_STATUS_IGNORE);
    void *room = received ? ckpt__scr_allocated(ckpt__buffer_extend(list, (size_t)received)) : NULL;
    MPI_Sendrecv(leaving.data, sent, MPI_BYTE, to, 0, room, received, MPI_BYTE, from, 0,
                 world->comm, MPI_STATUS_IGNORE);
    ckpt__buffer_free(&leaving);
}

void ckpt__scr_elect_owners(const ckpt_scr_world *world, ckpt_buffer *bids) {
    ckpt_scr_bid *items = CKPT_ITEMS(ckpt_scr_bid, *bids);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_bid, *bids); i++)
        items[i].bound_for = (int)(items[i].name.high % (uint64_t)world->size);
    int64_t stride = 1;
    do {
        if (stride < world->size) hop(world, bids, stride);
        merge(bids);
    } while ((stride *= 2) < world->size);

    items = CKPT_ITEMS(ckpt_scr_bid, *bids);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_scr_bid, *bids); i++)
        items[i].bound_for = items[i].rank;
    for (stride = 1; stride < world->size; stride *= 2)
        hop(world, bids, stride);
}
