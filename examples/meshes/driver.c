#include "driver.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Noreturn void give_up(const char *why) {
    fprintf(stderr, "%s\n", why);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check(ckpt_status status) {
    if (status != CKPT_OK) give_up(ckpt_last_error());
}

void *resize(void *memory, size_t count, size_t size) {
    memory = realloc(memory, count * size + 1);
    if (!memory) give_up("out of memory");
    return memory;
}

void *send_records(const void *records, size_t size, const int *to, size_t *count) {
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int *sent = memset(resize(NULL, 4 * (size_t)ranks, sizeof(int)), 0, 4 * ranks * sizeof(int));
    int *sent_at = sent + ranks, *got = sent_at + ranks, *got_at = got + ranks;
    for (size_t i = 0; i < *count; i++)
        sent[to[i]] += (int)size;
    MPI_Alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < ranks; rank++) {
        sent_at[rank] = sent[rank] + (rank > 0 ? sent_at[rank - 1] : 0);
        got_at[rank] = rank > 0 ? got_at[rank - 1] + got[rank - 1] : 0;
    }
    /* Each rank's part fills from its end, which leaves `sent_at` at its start. */
    char *sorted = resize(NULL, *count, size);
    for (size_t i = *count; i-- > 0;)
        memcpy(sorted + (sent_at[to[i]] -= (int)size), (const char *)records + i * size, size);
    *count = (size_t)(got_at[ranks - 1] + got[ranks - 1]) / size;
    void *arrived = resize(NULL, *count, size);
    MPI_Alltoallv(sorted, sent, sent_at, MPI_BYTE, arrived, got, got_at, MPI_BYTE, MPI_COMM_WORLD);
    free(sorted);
    free(sent);
    return arrived;
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        seed = (seed + ((const unsigned char *)bytes)[i] + 1) * 0x9E3779B97F4A7C15;
        seed ^= seed >> 29;
    }
    return seed;
}

/* Gives the step to go on from: 0 on the first start. */
static int64_t restore(ckpt_container *c, model *m) {
    ckpt_reader *r;
    ckpt_status status;
    while ((status = ckpt_restart(c, &r)) == CKPT_OK) {
        int64_t step = ckpt_reader_step(r)->number;
        if (model_get(m, r) == CKPT_OK) return step;
    }
    if (status != CKPT_ENOENT) check(status);
    model_start(m);
    return 0;
}

static void simulate(job j, const char *path, int64_t last, int64_t kill_at) {
    ckpt_container *c;
    check(ckpt_open(MPI_COMM_WORLD, path, CKPT_APPEND, "keep=2", &c));
    model *m = model_new(j);
    int64_t step = restore(c, m);
    if (j.rank == 0) printf("from step %" PRId64 " on %d ranks\n", step, j.ranks);
    fflush(stdout);
    while (step < last) {
        model_advance(m, ++step);
        if (step == kill_at && j.rank == 0) raise(SIGKILL); /* as a failing node would */
        if (step % 10 != 0) continue;
        ckpt_writer *w;
        check(ckpt_begin(c, step, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w));
        model_put(m, w);
        check(ckpt_commit(w, true));
    }
    uint64_t mine = model_digest(m), digest;
    MPI_Reduce(&mine, &digest, 1, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
    if (j.rank == 0) printf("result at step %" PRId64 ": %016" PRIx64 "\n", step, digest);
    model_free(m);
    check(ckpt_close(c));
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: %s FILE LAST_STEP [KILL_AT]\n", argv[0]);
        return 2;
    }
    job j;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &j.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &j.ranks);
    simulate(j, argv[1], strtoll(argv[2], NULL, 10), argc > 3 ? strtoll(argv[3], NULL, 10) : 0);
    return MPI_Finalize();
}
