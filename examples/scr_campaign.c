/* An SCR program that resumes on any number of ranks.
 *
 *     mpiexec -n 4 scr_campaign
 *
 * Each run resumes from the working directory, ages a population of cells by ten steps, and writes
 * a checkpoint: a file for each rank, and a root file that all ranks read. */
#include <mpi.h>
#include <scr.h>
#include <stdio.h>
#include <string.h>

enum { CELLS = 600, STEPS_PER_RUN = 10 };

typedef struct {
    int rank, ranks;
    long step;
    size_t count;
    long cells[CELLS];
} state;

/* Moves up to `count` numbers between memory and a routed file, and gives how many it moved. */
static size_t transfer(const char *name, const char *mode, long *numbers, size_t count) {
    char path[SCR_MAX_FILENAME];
    FILE *file = SCR_Route_file(name, path) == SCR_SUCCESS ? fopen(path, mode) : NULL;
    if (!file) return 0;
    size_t moved = *mode == 'w' ? fwrite(numbers, sizeof *numbers, count, file)
                                : fread(numbers, sizeof *numbers, count, file);
    return fclose(file) == 0 ? moved : 0;
}

static long total(long mine) {
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return mine;
}

static int checkpoint(state *s) {
    char name[32], file[64];
    snprintf(name, sizeof name, "step.%ld", s->step);
    SCR_Start_output(name, SCR_FLAG_CHECKPOINT);
    snprintf(file, sizeof file, "%s/cells.%d", name, s->rank);
    int valid = transfer(file, "wb", s->cells, s->count) == s->count;
    snprintf(file, sizeof file, "%s/root", name);
    if (s->rank == 0) valid &= transfer(file, "wb", &s->step, 1) == 1;
    return SCR_Complete_output(valid);
}

static int restart(state *s) {
    int offered, files;
    while (SCR_Have_restart(&offered, NULL) == SCR_SUCCESS && offered) {
        char name[SCR_MAX_FILENAME], root[SCR_MAX_FILENAME + 8], file[SCR_MAX_FILENAME];
        SCR_Start_restart(name);

        snprintf(root, sizeof root, "%s/root", name);
        SCR_Bcast_file(root); /* one read, and one copy on each node */
        int valid = transfer(root, "rb", &s->step, 1) == 1;

        s->count = 0;
        SCR_Restart_file_count(&files); /* this rank's share, whoever wrote it */
        for (int i = 0; i < files; i++)
            if (SCR_Restart_file(i, file, NULL) == SCR_SUCCESS && strstr(file, "/cells."))
                s->count += transfer(file, "rb", s->cells + s->count, CELLS - s->count);

        valid &= total((long)s->count) == CELLS;
        if (SCR_Complete_restart(valid) == SCR_SUCCESS) return 1;
    }
    return 0;
}

int main(int argc, char **argv) {
    state s = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &s.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &s.ranks);
    if (SCR_Init() != SCR_SUCCESS) MPI_Abort(MPI_COMM_WORLD, 1);

    if (!restart(&s)) {
        s.step = 0;
        s.count = 0;
        for (int id = s.rank; id < CELLS; id += s.ranks)
            s.cells[s.count++] = id;
    }
    long sum = 0;
    for (size_t i = 0; i < s.count; i++)
        sum += s.cells[i] += STEPS_PER_RUN;
    s.step += STEPS_PER_RUN;
    sum = total(sum);
    if (s.rank == 0) printf("step %ld: sum %ld\n", s.step, sum);

    int failed = checkpoint(&s);
    SCR_Finalize();
    MPI_Finalize();
    return failed;
}
