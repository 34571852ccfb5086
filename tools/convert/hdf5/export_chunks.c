#include "export_chunks.h"

#include "tiling.h"

#include <limits.h>
#include <stdio.h>
#include <zlib.h>

/* A message is where the chunk starts, the dataset's name with its NUL, and the stored bytes. */
enum { CHUNK_TAG = 1 };

chunk_sender chunks_begin(exporter *e) {
    return (chunk_sender){e, .dataset = H5I_INVALID_HID};
}

static ckpt_status store(chunk_sender *s) {
    h5_extent start;
    memcpy(&start, s->message.data, sizeof start);
    const char *name = (const char *)s->message.data + sizeof start;
    size_t skip = sizeof start + strlen(name) + 1;
    if (s->dataset < 0 || strcmp(name, s->name) != 0) {
        char place[EXPORT_NAME_BYTES];
        CKPT_TRY(h5_close_written(&s->dataset, CKPT_OK));
        CKPT_TRY(export_place(s->e, name, place));
        s->dataset = H5Dopen2(s->e->group, place, H5P_DEFAULT);
        H5_TRY_WRITE(s->dataset);
        (void)snprintf(s->name, sizeof s->name, "%s", name);
    }
    H5_TRY_WRITE(H5Dwrite_chunk(s->dataset, H5P_DEFAULT, 0, start.along, s->message.size - skip,
                                s->message.data + skip));
    return CKPT_OK;
}

/* Takes the messages that have arrived or, with `waits`, all that will. */
static void receive(chunk_sender *s, bool waits) {
    while (s->finished < s->e->call->ranks - 1) {
        MPI_Status found;
        int arrived = true, size = 0;
        if (waits)
            MPI_Probe(MPI_ANY_SOURCE, CHUNK_TAG, MPI_COMM_WORLD, &found);
        else
            MPI_Iprobe(MPI_ANY_SOURCE, CHUNK_TAG, MPI_COMM_WORLD, &arrived, &found);
        if (!arrived) return;
        MPI_Get_count(&found, MPI_BYTE, &size);
        ckpt__buffer_clear(&s->message);
        /* Without room for it, MPI finds the message truncated, and ends the job. */
        void *room = ckpt__buffer_extend(&s->message, (size_t)size);
        MPI_Recv(room, room ? size : 0, MPI_BYTE, found.MPI_SOURCE, CHUNK_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        s->finished += size == 0;
        if (room && size > 0 && s->failure.status == CKPT_OK)
            (void)ckpt__remember(&s->failure, store(s));
    }
}

/* As HDF5's shuffle filter: byte 0 of every element, then byte 1, and so on. A chunk that crosses
 * the edge of the dataset has zeros there. */
static ckpt_status split_planes(chunk_sender *s, size_t width, const ckpt_box *chunk,
                                const ckpt_box *part, const ckpt_box *tile,
                                const uint8_t *records) {
    uint64_t elements = cli_box_elements(chunk), run = part->count[part->ndims - 1];
    ckpt__buffer_clear(&s->planes);
    ckpt__put_zeros(&s->planes, elements * width);
    CKPT_TRY(ckpt__buffer_status(&s->planes));
    for (uint64_t done = 0, total = cli_box_elements(part); done < total; done += run) {
        const uint8_t *from = records + cli_element_in(tile, part, done) * width;
        uint8_t *to = s->planes.data + cli_element_in(chunk, part, done);
        for (size_t plane = 0; plane < width; plane++)
            for (uint64_t i = 0; i < run; i++)
                to[plane * elements + i] = from[i * width + plane];
    }
    return CKPT_OK;
}

static ckpt_status compose(chunk_sender *s, const char *name, const ckpt_box *chunk) {
    h5_extent start = h5_extent_of(chunk->ndims, chunk->start);
    uLongf size = compressBound(s->planes.size);
    ckpt__buffer_clear(&s->message);
    ckpt__buffer_add(&s->message, &start, sizeof start);
    ckpt__buffer_add(&s->message, name, strlen(name) + 1);
    if (s->message.failed || !ckpt__buffer_reserve(&s->message, size) ||
        compress2(s->message.data + s->message.size, &size, s->planes.data, s->planes.size,
                  EXPORT_DEFLATE_LEVEL) != Z_OK)
        return CKPT_NO_MEMORY();
    s->message.size += size;
    return s->message.size <= INT_MAX
               ? CKPT_OK
               : CKPT_FAIL(CKPT_ELIMIT, "%s has a chunk of over 2 GiB; export it on one rank",
                           name);
}

ckpt_status chunks_send_tile(chunk_sender *s, const export_set *set, const storage_plan *plan,
                             const ckpt_box *tile, const void *records) {
    tiling parts = tiling_of_units(tile, plan->chunk, 1);
    for (uint64_t i = 0; i < parts.count; i++) {
        ckpt_box part = tiling_tile(&parts, i), chunk = part;
        memcpy(chunk.count, plan->chunk, sizeof chunk.count);
        CKPT_TRY(split_planes(s, set->element->size, &chunk, &part, tile, records));
        CKPT_TRY(compose(s, set->name, &chunk));
        if (s->e->call->rank != 0) {
            MPI_Send(s->message.data, (int)s->message.size, MPI_BYTE, 0, CHUNK_TAG, MPI_COMM_WORLD);
            continue;
        }
        CKPT_TRY(store(s));
        receive(s, false);
        CKPT_TRY(ckpt__recall(&s->failure));
    }
    return CKPT_OK;
}

ckpt_status chunks_end(chunk_sender *s, ckpt_status status) {
    (void)ckpt__remember(&s->failure, status);
    if (s->e->call->rank == 0)
        receive(s, true);
    else
        MPI_Send(NULL, 0, MPI_BYTE, 0, CHUNK_TAG, MPI_COMM_WORLD);
    ckpt__buffer_free(&s->planes);
    ckpt__buffer_free(&s->message);
    return h5_close_written(&s->dataset, ckpt__recall(&s->failure));
}
