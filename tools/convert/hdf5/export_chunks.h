/* Shares the work of --compress. HDF5 writes a filtered dataset in parallel only by collective
 * MPI-IO, so the ranks compress chunks themselves, and rank 0 stores them as they arrive.
 * Invariant: each rank sends a last, empty message, and rank 0 receives until it has them all, so
 * no failure leaves a rank waiting. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_CHUNKS_H
#define CKPT_TOOLS_HDF5_EXPORT_CHUNKS_H

#include "export_storage.h"

typedef struct {
    exporter *e;
    ckpt_buffer planes, message;
    /* Rank 0's. */
    int finished; /* other ranks */
    ckpt_failure failure;
    hid_t dataset;
    char name[CKPT_MAX_NAME + 1]; /* of `dataset` */
} chunk_sender;

chunk_sender chunks_begin(exporter *e);
/* `tile` is made of whole chunks, but for the edges of the dataset. */
ckpt_status chunks_send_tile(chunk_sender *s, const export_set *set, const storage_plan *plan,
                             const ckpt_box *tile, const void *records);
/* Collective. Gives `status` if that is a failure. */
ckpt_status chunks_end(chunk_sender *s, ckpt_status status);

#endif
