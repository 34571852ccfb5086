#include "group.h"

#include "util/checksum.h"

#include <limits.h>

/* The tag of ckpt__broadcast_among(). Exchanges use the tags below it. */
enum { AMONG_TAG = 2 };

void ckpt__group_free(ckpt_group *g) {
    if (g->ops) g->ops->free(g);
}

void ckpt__reduce(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    if (g->size > 1 && count > 0) g->ops->reduce(g, values, count, how);
}

void ckpt__scan(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    if (count == 0) return;
    if (g->size > 1) g->ops->scan(g, values, count, how);
    if (g->rank == 0) memset(values, 0, count * sizeof *values);
}

void ckpt__broadcast(ckpt_group *g, void *data, size_t size, int root) {
    if (g->size > 1 && size > 0) g->ops->broadcast(g, data, size, root);
}

void ckpt__broadcast_buffer(ckpt_group *g, ckpt_buffer *buffer) {
    struct {
        uint64_t left; /* from this part on; UINT64_MAX if rank 0 has failed */
        uint8_t bytes[4088];
    } part = {0};
    if (g->rank != 0) ckpt__buffer_clear(buffer);
    for (uint64_t at = 0; at == 0 || part.left > sizeof part.bytes; at += sizeof part.bytes) {
        if (g->rank == 0) part.left = buffer->failed ? UINT64_MAX : buffer->size - at;
        if (g->rank == 0 && !buffer->failed && part.left > 0)
            memcpy(part.bytes, buffer->data + at, ckpt__min(part.left, sizeof part.bytes));
        ckpt__broadcast(g, &part, sizeof part, 0);
        if (part.left == UINT64_MAX || g->broken) {
            buffer->failed = true;
            return;
        }
        if (g->rank != 0)
            ckpt__buffer_add(buffer, part.bytes, ckpt__min(part.left, sizeof part.bytes));
    }
}

void ckpt__broadcast_among(ckpt_group *g, int first, int end, void *data, size_t *size) {
    while (end - first > 1) {
        int middle = first + (end - first + 1) / 2, from = first;
        if (g->rank == first) g->ops->send(g, 0, middle, AMONG_TAG, (ckpt_slice){data, *size});
        while (g->rank == first && !g->ops->sent(g, 0)) {
        }
        while (g->rank == middle && !g->broken &&
               !g->ops->receive(g, AMONG_TAG, &from, data, size)) {
        }
        *(g->rank < middle ? &end : &first) = middle;
    }
}

void ckpt__split_by_node(ckpt_group *g, ckpt_group **node, ckpt_group **leaders) {
    *node = *leaders = g;
    if (g->size > 1) g->ops->split(g, node, leaders);
}

ckpt_group *ckpt__divide(ckpt_group *g, int part) {
    return g->size > 1 ? g->ops->divide(g, part) : g;
}

static ckpt_agreed spread_failure(ckpt_group *g, ckpt_status status) {
    uint64_t weight = 0, precedence = status == CKPT_ECORRUPT    ? 3
                                      : status == CKPT_EREJECTED ? 1
                                                                 : 2;
    if (status != CKPT_OK) weight = precedence << 32 | (uint64_t)(INT_MAX - g->rank);
    ckpt__reduce(g, &weight, 1, CKPT_MAXIMUM);
    int origin = INT_MAX - (int)(weight & INT_MAX);
    ckpt_failure failure = {0};
    if (g->rank == origin) {
        /* A failure can be agreed twice, but its message should name the rank only once. */
        if (g->size > 1 && !g->anonymous && strncmp(ckpt_last_error(), "rank", 4) != 0)
            ckpt__context(status, "rank %d", g->rank);
        ckpt__remember(&failure, status);
    }
    if (!g->broken) ckpt__broadcast(g, &failure, sizeof failure, origin);
    if (!g->broken) return (ckpt_agreed){ckpt__recall(&failure)};
    return (ckpt_agreed){CKPT_FAIL(CKPT_EIO, "an MPI call failed, so the ranks cannot agree")};
}

static ckpt_agreed agree_and_reduce(ckpt_group *g, ckpt_status status, uint64_t *values,
                                    size_t count, ckpt_reduction how) {
    uint64_t all[CKPT_MAX_AGREED + 1] = {status != CKPT_OK};
    for (size_t i = 0; i < count; i++)
        all[i + 1] = values[i];
    ckpt__reduce(g, all, count + 1, how);
    for (size_t i = 0; i < count; i++)
        values[i] = all[i + 1];
    return all[0] == 0 && !g->broken ? CKPT_ALL_OK : spread_failure(g, status);
}

ckpt_agreed ckpt__agree(ckpt_group *g, ckpt_status status) {
    return agree_and_reduce(g, status, NULL, 0, CKPT_SUM);
}

ckpt_agreed ckpt__agree_sum(ckpt_group *g, ckpt_status status, uint64_t *values, size_t count) {
    return agree_and_reduce(g, status, values, count, CKPT_SUM);
}

ckpt_agreed ckpt__agree_same(ckpt_group *g, ckpt_status status, const void *data, size_t size,
                             const char *what) {
    uint64_t mine = ckpt__checksum(data, size) % CKPT_MAX_SIZE;
    uint64_t extremes[] = {mine, CKPT_MAX_SIZE - mine};
    CKPT_TRY_ALL(agree_and_reduce(g, status, extremes, 2, CKPT_MAXIMUM));
    if (extremes[0] + extremes[1] == CKPT_MAX_SIZE) return CKPT_ALL_OK;
    uint64_t first = mine;
    ckpt__broadcast(g, &first, sizeof first, 0);
    if (mine != first)
        status = CKPT_FAIL(CKPT_EMISMATCH, "ranks 0 and %d disagree on %s", g->rank, what);
    return spread_failure(g, status);
}

ckpt_agreed ckpt__share(ckpt_group *g, ckpt_status status, void *data, size_t size) {
    CKPT_TRY_ALL(ckpt__agree(g, status));
    ckpt__broadcast(g, data, size, 0);
    return g->broken ? spread_failure(g, CKPT_EIO) : CKPT_ALL_OK;
}

ckpt_agreed ckpt__share_buffer(ckpt_group *g, ckpt_status status, ckpt_buffer *buffer) {
    if (g->rank != 0) ckpt__buffer_clear(buffer);
    uint64_t size = buffer->size;
    if (status == CKPT_OK) status = ckpt__buffer_status(buffer);
    CKPT_TRY_ALL(ckpt__agree_sum(g, status, &size, 1));
    if (g->rank != 0) ckpt__buffer_extend(buffer, size);
    return ckpt__share(g, ckpt__buffer_status(buffer), buffer->data, size);
}

/* A sum of arrays that are zero but for each rank's own part. */
ckpt_agreed ckpt__allgather(ckpt_group *g, ckpt_status status, ckpt_buffer *buffer) {
    uint64_t own = buffer->size, total = own, before = own;
    if (status == CKPT_OK) status = ckpt__buffer_status(buffer);
    CKPT_TRY_ALL(ckpt__agree_sum(g, status, &total, 1));
    if (total == 0) return CKPT_ALL_OK;
    ckpt__scan(g, &before, 1, CKPT_SUM);
    ckpt__put_zeros(buffer, ckpt__round_up(total, sizeof(uint64_t)) - own);
    CKPT_TRY_ALL(ckpt__agree(g, ckpt__buffer_status(buffer)));
    memmove(buffer->data + before, buffer->data, own);
    memset(buffer->data, 0, ckpt__min(before, own));
    ckpt__reduce(g, CKPT_ITEMS(uint64_t, *buffer), CKPT_COUNT(uint64_t, *buffer), CKPT_SUM);
    buffer->size = total;
    return g->broken ? spread_failure(g, CKPT_EIO) : CKPT_ALL_OK;
}
