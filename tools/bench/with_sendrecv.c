/* Checkpoints on the nodes by hand, with no index and no checksum: fresh files in the cache and,
 * if the row has any redundancy, a copy that MPI_Sendrecv takes to the next rank. A restart gives
 * a rank that has lost its directory both of its files back. */
#include "cache.h"
#include "system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 1 << 20 };

typedef struct {
    int next, previous; /* MPI_PROC_NULL if there are no copies */
    bench_path cache;
    uint8_t incoming[MESSAGE_BYTES], outgoing[MESSAGE_BYTES];
} ring;

static bench_path path_of(const bench_session *s, uint64_t step, const char *name) {
    bench_path path;
    (void)snprintf(path.text, sizeof path.text, "%.4000s/%d-%" PRIu64 "-%s",
                   ((ring *)s->state)->cache.text, s->rank, step, name);
    return path;
}

static ckpt_status open_ring(bench_session *s) {
    ring *r = s->state;
    int ranks = 1;
    MPI_Comm_size(s->comm, &ranks);
    bool copies = ranks > 1 && strcmp(s->row->redundancy, "none") != 0;
    r->next = copies ? (s->rank + 1) % ranks : MPI_PROC_NULL;
    r->previous = copies ? (s->rank + ranks - 1) % ranks : MPI_PROC_NULL;
    r->cache = bench_cache_of(s->directory);
    return CKPT_OK;
}

static ckpt_status transfer_own(const bench_session *s, uint64_t step, bool writing) {
    const bench_data *data = s->data;
    for (const bench_piece *piece = data->pieces; piece < data->pieces + data->count; piece++)
        CKPT_TRY(bench_transfer_file(path_of(s, step, piece->name).text, writing, piece->first,
                                     piece->size));
    return CKPT_OK;
}

static int message_at(uint64_t done, uint64_t size) {
    uint64_t left = done < size ? size - done : 0;
    return left < MESSAGE_BYTES ? (int)left : MESSAGE_BYTES;
}

/* Sends this rank's data to `to`, and writes what `from` sends into the copy. */
static ckpt_status pass_on(const bench_session *s, uint64_t step, int to, int from) {
    ring *r = s->state;
    uint64_t out = to == MPI_PROC_NULL ? 0 : s->data->bytes, in = 0;
    MPI_Sendrecv(&out, 1, MPI_UINT64_T, to, 0, &in, 1, MPI_UINT64_T, from, 0, s->comm,
                 MPI_STATUS_IGNORE);
    int fd = -1;
    ckpt_status status = in > 0 ? bench_open(path_of(s, step, "copy").text, true, 0, &fd) : CKPT_OK;
    for (uint64_t done = 0; done < out || done < in; done += MESSAGE_BYTES) {
        MPI_Sendrecv(s->data->origin + (done < out ? done : 0), message_at(done, out), MPI_BYTE,
                     done < out ? to : MPI_PROC_NULL, 0, r->incoming, message_at(done, in),
                     MPI_BYTE, done < in ? from : MPI_PROC_NULL, 0, s->comm, MPI_STATUS_IGNORE);
        if (status == CKPT_OK && done < in)
            status = bench_transfer(fd, true, r->incoming, (uint64_t)message_at(done, in));
    }
    ckpt_status closed = bench_close(fd);
    return status == CKPT_OK ? closed : status;
}

/* Sends the copy to `to`, and takes this rank's data from `from`. */
static ckpt_status hand_back(const bench_session *s, uint64_t step, int to, int from) {
    ring *r = s->state;
    uint64_t in = from == MPI_PROC_NULL ? 0 : s->data->bytes, out = 0;
    MPI_Sendrecv(&in, 1, MPI_UINT64_T, from, 0, &out, 1, MPI_UINT64_T, to, 0, s->comm,
                 MPI_STATUS_IGNORE);
    int fd = -1;
    ckpt_status status =
        out > 0 ? bench_open(path_of(s, step, "copy").text, false, 0, &fd) : CKPT_OK;
    for (uint64_t done = 0; done < out; done += MESSAGE_BYTES) {
        if (status == CKPT_OK)
            status = bench_transfer(fd, false, r->outgoing, (uint64_t)message_at(done, out));
        MPI_Send(r->outgoing, message_at(done, out), MPI_BYTE, to, 0, s->comm);
    }
    for (uint64_t done = 0; done < in; done += MESSAGE_BYTES)
        MPI_Recv(s->data->origin + done, message_at(done, in), MPI_BYTE, from, 0, s->comm,
                 MPI_STATUS_IGNORE);
    (void)bench_close(fd);
    return status;
}

static ckpt_status write_step(bench_session *s, uint64_t step) {
    const ring *r = s->state;
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, transfer_own(s, step, true));
    (void)ckpt__remember(&failure, pass_on(s, step, r->next, r->previous));
    MPI_Barrier(s->comm);
    for (size_t i = 0; step > 0 && i <= s->data->count; i++)
        (void)unlink(
            path_of(s, step - 1, i < s->data->count ? s->data->pieces[i].name : "copy").text);
    return ckpt__recall(&failure);
}

static int if_so(bool condition, int rank) {
    return condition ? rank : MPI_PROC_NULL;
}

static ckpt_status read_last_step(bench_session *s) {
    const ring *r = s->state;
    uint64_t step = s->steps - 1;
    bool is_lost =
        s->data->count > 0 && access(path_of(s, step, s->data->pieces->name).text, F_OK) != 0;
    int lost = is_lost ? s->rank : INT_MIN;
    MPI_Allreduce(MPI_IN_PLACE, &lost, 1, MPI_INT, MPI_MAX, s->comm);
    ckpt_failure failure = {0};
    (void)ckpt__remember(
        &failure, hand_back(s, step, if_so(r->previous == lost, lost), if_so(is_lost, r->next)));
    (void)ckpt__remember(&failure, transfer_own(s, step, is_lost));
    (void)ckpt__remember(
        &failure, pass_on(s, step, if_so(r->next == lost, lost), if_so(is_lost, r->previous)));
    return ckpt__recall(&failure);
}

static ckpt_status close_ring(bench_session *s) {
    (void)s;
    return CKPT_OK;
}

const bench_contestant bench_sendrecv = {.name = "sendrecv",
                                         .settings = {"fresh files"},
                                         .state_size = sizeof(ring),
                                         .open = open_ring,
                                         .write_step = write_step,
                                         .read_last_step = read_last_step,
                                         .close = close_ring};
