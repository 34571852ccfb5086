/* Rows by id as a program would move them itself: MPI_Alltoallv() to or from even slabs, which ckpt
 * stores as an ordinary array. */
#include "contestant.h"
#include "tools/common/parallel.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    ckpt_container *container; /* first: this is all the state that bench_ckpt's calls use */
    int *sent, *sent_at, *got, *got_at, *next; /* for each rank, in rows */
    uint32_t *places, *asked;                  /* in the slabs of others, and in this rank's */
    double *outer, *inner, *slab;              /* in the order of `places`, of `asked`, and of id */
    size_t rows;                               /* that each rank holds, and in each slab */
} exchange;

/* Sorts the ids by slab, with their rows if writing, and tells each slab's rank which it has. */
static ckpt_status send_ids(const bench_session *s) {
    exchange *x = s->state;
    const int64_t *ids = s->data->ids;
    const double *values = (const void *)s->data->origin;
    int ranks = 1;
    MPI_Comm_size(s->comm, &ranks);
    size_t rows = x->rows = s->data->pieces->box.count[0];
    x->sent = calloc(5 * (size_t)ranks, sizeof(int));
    x->places = malloc(2 * rows * sizeof *x->places);
    x->outer = malloc(3 * rows * sizeof *x->outer);
    bool enough = x->sent && x->places && x->outer;
    ckpt_status status = cli_agree_among(s->comm, enough ? CKPT_OK : CKPT_NO_MEMORY());
    if (status != CKPT_OK || !enough) return CKPT_ENOMEM;
    x->next = (x->got_at = (x->got = (x->sent_at = x->sent + ranks) + ranks) + ranks) + ranks;
    x->asked = x->places + rows;
    x->slab = (x->inner = x->outer + rows) + rows;

    for (size_t i = 0; i < rows; i++)
        x->sent[(uint64_t)ids[i] / rows]++;
    MPI_Alltoall(x->sent, 1, MPI_INT, x->got, 1, MPI_INT, s->comm);
    for (int rank = 1; rank < ranks; rank++) {
        x->next[rank] = x->sent_at[rank] = x->sent_at[rank - 1] + x->sent[rank - 1];
        x->got_at[rank] = x->got_at[rank - 1] + x->got[rank - 1];
    }
    for (size_t i = 0; i < rows; i++) {
        int at = x->next[(uint64_t)ids[i] / rows]++;
        x->places[at] = (uint32_t)((uint64_t)ids[i] % rows);
        if (s->writing) x->outer[at] = values[i];
    }
    MPI_Alltoallv(x->places, x->sent, x->sent_at, MPI_UINT32_T, x->asked, x->got, x->got_at,
                  MPI_UINT32_T, s->comm);
    memcpy(x->next, x->sent_at, (size_t)ranks * sizeof(int));
    return CKPT_OK;
}

/* Has bench_ckpt write or read this rank's slab. */
static ckpt_status transfer_slab(const bench_session *s, uint64_t step) {
    const exchange *x = s->state;
    bench_piece piece = *s->data->pieces;
    piece.first = (uint8_t *)x->slab;
    bench_data data = {.type = s->data->type, .pieces = &piece, .count = 1};
    bench_session plain = *s;
    plain.data = &data;
    return s->writing ? bench_ckpt.write_step(&plain, step) : bench_ckpt.read_last_step(&plain);
}

static ckpt_status write_step(bench_session *s, uint64_t step) {
    const exchange *x = s->state;
    CKPT_TRY(send_ids(s));
    MPI_Alltoallv(x->outer, x->sent, x->sent_at, MPI_DOUBLE, x->inner, x->got, x->got_at,
                  MPI_DOUBLE, s->comm);
    for (size_t i = 0; i < x->rows; i++)
        x->slab[x->asked[i]] = x->inner[i];
    return transfer_slab(s, step);
}

static ckpt_status read_last_step(bench_session *s) {
    const exchange *x = s->state;
    CKPT_TRY(send_ids(s));
    CKPT_TRY(transfer_slab(s, 0));
    for (size_t i = 0; i < x->rows; i++)
        x->inner[i] = x->slab[x->asked[i]];
    MPI_Alltoallv(x->inner, x->got, x->got_at, MPI_DOUBLE, x->outer, x->sent, x->sent_at,
                  MPI_DOUBLE, s->comm);
    double *values = (void *)s->data->origin;
    for (size_t i = 0; i < x->rows; i++)
        values[i] = x->outer[x->next[(uint64_t)s->data->ids[i] / x->rows]++];
    return CKPT_OK;
}

static ckpt_status open_container(bench_session *s) {
    return bench_ckpt.open(s);
}

static ckpt_status close_container(bench_session *s) {
    const exchange *x = s->state;
    free(x->sent);
    free(x->places);
    free(x->outer);
    return bench_ckpt.close(s);
}

const bench_contestant bench_alltoallv = {.name = "alltoallv",
                                          .settings = {"default"},
                                          .state_size = sizeof(exchange),
                                          .open = open_container,
                                          .write_step = write_step,
                                          .read_last_step = read_last_step,
                                          .close = close_container};
