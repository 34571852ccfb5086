/* The device's limit: as many bytes as the workload has, by direct I/O between a preallocated file
 * for each rank and one reused buffer. The ranks move equal shares, and do no other work. */
#include "contestant.h"
#include "system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { SECTOR = 4096, HUGE_PAGE = 2 << 20, LARGEST_REQUEST = 16 << 20 };

typedef struct {
    int fd;
    uint64_t share;
    size_t request;
    uint64_t *buffer;
} device;

static void make_buffer(bench_session *s) {
    device *d = s->state;
    d->request = s->setting == 0 ? HUGE_PAGE : LARGEST_REQUEST;
    d->buffer = aligned_alloc(HUGE_PAGE, d->request);
    if (!d->buffer) return;
    /* Huge pages make for long requests, where the system has them. */
    (void)madvise(d->buffer, d->request, MADV_HUGEPAGE);
    /* Noise, since some storage compresses. */
    for (size_t i = 0; i < d->request / sizeof *d->buffer; i++)
        d->buffer[i] = bench_scramble(i);
}

static ckpt_status open_device(bench_session *s) {
    device *d = s->state;
    uint64_t total = 0;
    int ranks = 1;
    MPI_Allreduce(&s->data->bytes, &total, 1, MPI_UINT64_T, MPI_SUM, s->comm);
    MPI_Comm_size(s->comm, &ranks);
    d->share = total / (uint64_t)ranks / SECTOR * SECTOR;
    CKPT_TRY(bench_open_rank_file(s, O_DIRECT, &d->fd));
    /* Not every file system preallocates. */
    if (s->writing) (void)fallocate(d->fd, 0, 0, (off_t)d->share);
    return d->buffer ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status transfer(bench_session *s) {
    const device *d = s->state;
    for (uint64_t done = 0; done < d->share; done += d->request) {
        uint64_t left = d->share - done;
        CKPT_TRY(
            bench_transfer(d->fd, s->writing, d->buffer, left < d->request ? left : d->request));
    }
    return CKPT_OK;
}

static ckpt_status write_step(bench_session *s, uint64_t step) {
    (void)step;
    return transfer(s);
}

static ckpt_status close_device(bench_session *s) {
    const device *d = s->state;
    free(d->buffer);
    return bench_close(d->fd);
}

const bench_contestant bench_device = {.name = "device",
                                       .settings = {"2 MiB requests", "16 MiB requests"},
                                       .state_size = sizeof(device),
                                       .stores_no_values = true,
                                       .prepare = make_buffer,
                                       .open = open_device,
                                       .write_step = write_step,
                                       .read_last_step = transfer,
                                       .close = close_device};
