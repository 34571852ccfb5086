/* Additions to the agreement calls of ckpt_tools.h, for the library's clients. */
#ifndef CKPT_RANKS_H
#define CKPT_RANKS_H

#include "buffer.h"
#include "ckpt_tools.h"

/* Collective. As ckpt_broadcast(), for a buffer whose size only rank 0 knows. */
static inline ckpt_status ckpt__ranks_share(ckpt_ranks ranks, ckpt_status status,
                                            ckpt_buffer *buffer) {
    if (ranks.rank != 0) ckpt__buffer_clear(buffer);
    uint64_t size = buffer->size;
    if (status == CKPT_OK) status = ckpt__buffer_status(buffer);
    CKPT_TRY(ckpt_broadcast(ranks, status, &size, sizeof size));
    if (ranks.rank != 0) ckpt__buffer_extend(buffer, size);
    return ckpt_broadcast(ranks, ckpt__buffer_status(buffer), buffer->data, size);
}

#ifndef CKPT_NO_MPI
static inline bool ckpt__comm_reduce(void *comm, uint64_t *values, size_t count,
                                     ckpt_reduction how) {
    return MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T,
                         how == CKPT_SUM ? MPI_SUM : MPI_MAX, *(MPI_Comm *)comm) == MPI_SUCCESS;
}

static inline bool ckpt__comm_broadcast(void *comm, void *data, size_t size, int root) {
    enum { LARGEST_CALL = 1 << 26 }; /* MPI counts are ints */
    bool done = true;
    for (size_t at = 0; at < size && done; at += LARGEST_CALL)
        done = MPI_Bcast((uint8_t *)data + at,
                         size - at < LARGEST_CALL ? (int)(size - at) : LARGEST_CALL, MPI_BYTE, root,
                         *(MPI_Comm *)comm) == MPI_SUCCESS;
    return done;
}

/* The ranks of `*comm`, which is borrowed and never changed. */
static inline ckpt_ranks ckpt__ranks_of_comm(const MPI_Comm *comm) {
    ckpt_ranks ranks = {
        .reduce = ckpt__comm_reduce, .broadcast = ckpt__comm_broadcast, .context = (void *)comm};
    MPI_Comm_rank(*comm, &ranks.rank);
    MPI_Comm_size(*comm, &ranks.size);
    return ranks;
}
#endif

#endif
