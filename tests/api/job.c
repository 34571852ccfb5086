/* main() of a worker made of cases, and what the cases share. */
#include "tests/api/job.h"

#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const char *group, *claim;
    void (*run)(const job *j);
} test_case;

static test_case cases[256];
static size_t case_count;
static MPI_Comm splits[8]; /* of the running case */
static size_t split_count;

void add_case(const char *group, const char *claim, void (*run)(const job *j)) {
    if (case_count == LENGTH_OF(cases)) give_up("too many cases");
    cases[case_count++] = (test_case){group, claim, run};
}

static void run_case(const test_case *chosen, job j) {
    char here[4096];
    CHECK(getcwd(here, sizeof here));
    j.dir = text("%s/%s", here, chosen->claim);
    j.path = text("%s/run.ckpt", j.dir);
    if (leads(&j)) {
        make_dirs(j.dir);
        printf("%s\n", chosen->claim);
        fflush(stdout);
    }
    meet(&j);
    chosen->run(&j);
    while (split_count > 0)
        MPI_Comm_free(&splits[--split_count]);
}

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    CHECK_THAT(argc > 1, "usage: %s GROUP [CLAIM [ARGUMENT...]]", argv[0]);
    job world = {MPI_COMM_WORLD, me.rank, me.size, .arguments = argv + (argc > 2 ? 3 : 2)};
    size_t ran = 0;
    for (const test_case *each = cases; each < cases + case_count; each++) {
        if (strcmp(each->group, argv[1]) != 0) continue;
        if (argc > 2 && strcmp(each->claim, argv[2]) != 0) continue;
        run_case(each, world);
        ran++;
    }
    CHECK_THAT(ran > 0, "no such case");
    return worker_finish();
}

job split_job(const job *j, int colour) {
    job part = *j;
    part.rank = -1;
    part.size = 0;
    MPI_Comm_split(j->comm, colour, j->rank, &part.comm);
    if (part.comm == MPI_COMM_NULL) return part;
    MPI_Comm_rank(part.comm, &part.rank);
    MPI_Comm_size(part.comm, &part.size);
    CHECK(split_count < LENGTH_OF(splits));
    splits[split_count++] = part.comm;
    return part;
}

job first_ranks(const job *j, int size) {
    CHECK_THAT(size <= j->size, "this case needs %d ranks", size);
    return split_job(j, j->rank < size ? 0 : MPI_UNDEFINED);
}

job alone(const job *j) {
    return (job){MPI_COMM_SELF, 0, 1, j->dir, j->path, j->arguments};
}

job with_file(const job *j, const char *name) {
    job other = *j;
    other.path = text("%s/%s", j->dir, name);
    return other;
}

void meet(const job *j) {
    MPI_Barrier(j->comm);
}

bool leads(const job *j) {
    meet(j);
    return j->rank == 0;
}

uint64_t sum_over(const job *j, uint64_t value) {
    uint64_t sum = 0;
    MPI_Allreduce(&value, &sum, 1, MPI_UINT64_T, MPI_SUM, j->comm);
    return sum;
}

ckpt_status agreed(const job *j, const char *file, int line, ckpt_status status) {
    ckpt_failure mine = {.status = status};
    if (status != CKPT_OK) snprintf(mine.message, sizeof mine.message, "%s", ckpt_last_error());
    ckpt_failure first = mine;
    MPI_Bcast(&first, sizeof first, MPI_BYTE, 0, j->comm);
    if (mine.status != first.status || strcmp(mine.message, first.message) != 0)
        worker_fail(file, line, "got %s \"%s\", but the first rank got %s \"%s\"",
                    ckpt_status_name(status), mine.message, ckpt_status_name(first.status),
                    first.message);
    if (status != CKPT_OK && !mine.message[0])
        worker_fail(file, line, "%s has no message", ckpt_status_name(status));
    return status;
}

void note_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    /* Ranks on several nodes cannot safely race to create one file. */
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) remove("last-case");
    if (rank == 0) write_text("last-case", vtext(format, arguments));
    va_end(arguments);
}

ckpt_container *open_container(const job *j, ckpt_mode mode, const char *options) {
    ckpt_container *c = NULL;
    CHECK_OK(ckpt_open(j->comm, j->path, mode, options, &c));
    return c;
}

ckpt_writer *begin_checkpoint(ckpt_container *c, int64_t number) {
    ckpt_writer *w = NULL;
    CHECK_OK(ckpt_begin(c, number, NULL, CKPT_CHECKPOINT, &w));
    return w;
}

ckpt_reader *select_step(ckpt_container *c, int64_t number) {
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_select(c, number, &r));
    return r;
}

ckpt_step find_step(ckpt_container *c, int64_t number) {
    ckpt_step step = {0};
    CHECK_OK(ckpt_find_step(c, number, &step));
    return step;
}

char *step_numbers(ckpt_container *c) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CHECK_OK(ckpt_list_steps(c, &steps, &count));
    char *numbers = text("%s", "");
    for (size_t i = 0; i < count; i++)
        numbers = text("%s%s%" PRId64, numbers, i > 0 ? " " : "", steps[i].number);
    return numbers;
}

uint64_t find_bytes(const char *path, const void *bytes, size_t size) {
    size_t length = 0;
    const char *content = read_file(path, &length);
    const char *found = memmem(content, length, bytes, size);
    CHECK_THAT(found, "the bytes are not in %s", path);
    return (uint64_t)(found - content);
}

static int files_seen;

static int count_file(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)path, (void)status, (void)walk;
    files_seen += kind == FTW_F;
    return 0;
}

int count_files(const char *dir) {
    files_seen = 0;
    CHECK(nftw(dir, count_file, 16, FTW_PHYS) == 0);
    return files_seen;
}

void die_together(const job *j) {
    if (leads(j)) {
        puts("dying");
        fflush(stdout);
    }
    meet(j);
    raise(SIGKILL);
    abort();
}
