/* A program that checkpoints as many do: a file for each rank and a small root file for all, both
 * written and read by its own I/O code through real paths.
 *
 *     mpiexec -n 4 rank_files [FILE]
 *
 * Each run resumes from FILE, on any number of ranks, and moves its random walkers ten steps on. */
#include <ckpt.h>
#include <stdio.h>

enum { WALKERS = 1000, STEPS_PER_RUN = 10 };

typedef struct {
    uint64_t random;
    int64_t position;
} walker;

typedef struct {
    int64_t step, walkers;
} root_record;

typedef struct {
    int rank, ranks;
    root_record root;
    size_t count;
    walker walkers[WALKERS];
} state;

/* ---- The program's own I/O, which knows nothing of ckpt ---- */

static bool write_records(const char *path, const void *records, size_t size, size_t count) {
    FILE *file = fopen(path, "wb");
    if (!file) return false;
    bool written = fwrite(records, size, count, file) == count;
    return fclose(file) == 0 && written;
}

/* Gives the number read. */
static size_t read_records(const char *path, void *records, size_t size, size_t room) {
    FILE *file = fopen(path, "rb");
    if (!file) return 0;
    size_t count = fread(records, size, room, file);
    fclose(file);
    return count;
}

/* ---- Checkpoint and restart ---- */

static ckpt_status save(ckpt_container *c, const state *s) {
    ckpt_writer *w;
    ckpt_status status = ckpt_begin(c, s->root.step, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w);
    if (status != CKPT_OK) return status;

    char name[32];
    const char *path;
    snprintf(name, sizeof name, "walkers.%d", s->rank);
    bool valid = ckpt_route_write(w, name, 0, &path) == CKPT_OK &&
                 write_records(path, s->walkers, sizeof(walker), s->count);
    if (valid && s->rank == 0)
        valid = ckpt_route_write(w, "root", CKPT_SHARED, &path) == CKPT_OK &&
                write_records(path, &s->root, sizeof s->root, 1);
    return ckpt_commit(w, valid);
}

static bool read_root(ckpt_reader *r, root_record *root) {
    const char *path;
    return ckpt_bcast_file(r, "root") == CKPT_OK && /* one read, and one copy on each node */
           ckpt_route_read(r, "root", &path) == CKPT_OK &&
           read_records(path, root, sizeof *root, 1) == 1;
}

static void read_walkers(ckpt_reader *r, state *s) {
    const ckpt_entry *files;
    size_t file_count;
    s->count = 0;
    if (ckpt_assigned_files(r, &files, &file_count) != CKPT_OK) return;
    for (size_t i = 0; i < file_count; i++) {
        const char *path;
        if (ckpt_route_read(r, files[i].name, &path) != CKPT_OK) return;
        s->count += read_records(path, s->walkers + s->count, sizeof(walker), WALKERS - s->count);
        ckpt_route_release(r, files[i].name);
    }
}

static int64_t sum_over_ranks(int64_t mine) {
    int64_t sum;
    MPI_Allreduce(&mine, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

static ckpt_status load(ckpt_container *c, state *s) {
    ckpt_reader *r;
    ckpt_status status;
    while ((status = ckpt_restart(c, &r)) == CKPT_OK) {
        bool has_root = read_root(r, &s->root);
        read_walkers(r, s);
        bool complete = sum_over_ranks((int64_t)s->count) == s->root.walkers;
        if (ckpt_finish(r, has_root && complete) == CKPT_OK) break;
    }
    return status;
}

/* ---- The simulation ---- */

static void initialize(state *s) {
    s->root.walkers = WALKERS;
    for (int id = s->rank; id < WALKERS; id += s->ranks)
        s->walkers[s->count++].random = (uint64_t)id;
}

static void walk(state *s) {
    for (walker *w = s->walkers; w < s->walkers + s->count; w++) {
        w->random = w->random * 6364136223846793005U + 1442695040888963407U;
        w->position += w->random >> 63 ? 1 : -1;
    }
    s->root.step++;
}

static void report(const state *s) {
    int64_t squares = 0;
    for (size_t i = 0; i < s->count; i++)
        squares += s->walkers[i].position * s->walkers[i].position;
    double mean = (double)sum_over_ranks(squares) / WALKERS;
    if (s->rank == 0) printf("step %d: mean square distance %.3f\n", (int)s->root.step, mean);
}

static ckpt_status simulate(ckpt_container *c, state *s) {
    ckpt_status status = load(c, s);
    if (status == CKPT_ENOENT)
        initialize(s);
    else if (status != CKPT_OK)
        return status;
    for (int i = 0; i < STEPS_PER_RUN; i++)
        walk(s);
    report(s);
    return save(c, s);
}

int main(int argc, char **argv) {
    state s = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &s.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &s.ranks);

    ckpt_container *c;
    const char *path = argc > 1 ? argv[1] : "walkers.ckpt";
    ckpt_status status = ckpt_open(MPI_COMM_WORLD, path, CKPT_APPEND, NULL, &c);
    if (status == CKPT_OK) status = simulate(c, &s);
    if (status != CKPT_OK && s.rank == 0) fprintf(stderr, "rank_files: %s\n", ckpt_last_error());
    bool closed = ckpt_close(c) == CKPT_OK;
    MPI_Finalize();
    return status == CKPT_OK && closed ? 0 : 1;
}
