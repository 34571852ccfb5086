#include "allocation.h"

#include <ftw.h>
#include <stdlib.h>

enum { SMALL_FILE = 30000, LARGE_FILE = (4 << 20) + 777, EMPTY_RANK = 2 };

static char machine_of_rank;

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm) {
    (void)split_type, (void)info;
    return PMPI_Comm_split(comm, machine_of_rank, key, newcomm);
}

char *local_dir(const job *j, char machine) {
    return text("%s/machines/%c", j->dir, machine);
}

allocation try_open_on(const job *j, const char *machines, ckpt_mode mode, const char *options) {
    allocation a = {.job = *j};
    bool takes_part = (size_t)j->rank < strlen(machines);
    a.job.size = (int)strlen(machines);
    MPI_Comm_split(j->comm, takes_part ? 0 : MPI_UNDEFINED, j->rank, &a.job.comm);
    if (!takes_part) return a;
    machine_of_rank = machines[j->rank];
    const char *directory = local_dir(j, machine_of_rank);
    if (machine_of_rank != '!') make_dirs(directory);
    options =
        text("sync=off chunk=64K local_dir=%s stage_dir=%s/stage %s", directory, j->dir, options);
    (void)AGREED(&a.job, ckpt_open(a.job.comm, j->path, mode, options, &a.c));
    return a;
}

allocation open_on(const job *j, const char *machines, ckpt_mode mode, const char *options) {
    allocation a = try_open_on(j, machines, mode, options);
    CHECK_THAT(a.c || j->rank >= a.job.size, "%s", ckpt_last_error());
    return a;
}

ckpt_status try_close_on(const job *j, allocation *a) {
    ckpt_status status = a->c ? AGREED(&a->job, ckpt_close(a->c)) : CKPT_OK;
    if (a->job.comm != MPI_COMM_NULL) MPI_Comm_free(&a->job.comm);
    a->c = NULL;
    meet(j);
    return status;
}

void close_on(const job *j, allocation *a) {
    CHECK_OK(try_close_on(j, a));
}

void lose(const job *j, const char *machines) {
    for (bool first = leads(j); first && *machines; machines++)
        remove_tree(local_dir(j, *machines));
    meet(j);
}

void start_afresh(const job *j) {
    if (leads(j)) {
        remove_tree(j->dir);
        make_dirs(j->dir);
    }
    meet(j);
}

static char *found_files;

static int note_file(const char *path, const struct stat *info, int kind) {
    (void)info;
    if (kind == FTW_F) found_files = text("%s%s\n", found_files, path);
    return 0;
}

char *files_on(const job *j, char machine) {
    found_files = test_alloc(1);
    (void)ftw(local_dir(j, machine), note_file, 8);
    return found_files;
}

static uint64_t value_at(int number, uint64_t index) {
    return rng_next(&(rng){(uint64_t)number << 40 | index});
}

static uint64_t array_length(int number) {
    return 100000 + (uint64_t)number * 7919 % 150000;
}

static uint64_t *values_of(int number, uint64_t first, uint64_t count) {
    uint64_t *values = malloc(count * sizeof *values + 1);
    for (uint64_t i = 0; i < count; i++)
        values[i] = value_at(number, first + i);
    return values;
}

static uint64_t *file_of(int number, int writer, size_t size) {
    return values_of(number, (uint64_t)(writer + 1) << 30, size / sizeof(uint64_t) + 1);
}

/* Where a writer's part begins. The parts grow with the rank. */
static uint64_t boundary(int number, int rank, int ranks) {
    uint64_t x = (uint64_t)(rank - (rank > EMPTY_RANK)),
             all = (uint64_t)(ranks - (ranks > EMPTY_RANK));
    return array_length(number) * x * x / (all * all);
}

void put_step(const allocation *a, ckpt_writer *w, int number, step_kind kind) {
    const job *j = &a->job;
    uint64_t first = boundary(number, j->rank, j->size);
    uint64_t count = boundary(number, j->rank + 1, j->size) - first;
    uint64_t *values = values_of(number, first, count);
    ckpt_box box = {1, {array_length(number)}, {first}, {count}, {0}};
    CHECK_OK(ckpt_put_array(w, "u", CKPT_U64, &box, values, CKPT_COPY));
    CHECK_OK(ckpt_put_attr(w, NULL, "kind", CKPT_I32, &(int32_t){(int32_t)kind}, 1));
    free(values);
    if (kind == ONLY_ARRAY) return;
    const char *path = NULL;
    size_t size = kind == LARGE_FILES ? LARGE_FILE : SMALL_FILE;
    values = file_of(number, j->rank, size);
    CHECK_OK(ckpt_route_write(w, text("rank_%d", j->rank), 0, &path));
    write_file(path, values, size);
    CHECK_OK(ckpt_put_file(w, "deck", "for all", sizeof "for all", CKPT_SHARED));
    free(values);
}

void write_step(const allocation *a, int number, unsigned flags, step_kind kind) {
    ckpt_writer *w = NULL;
    if (!a->c) return;
    CHECK_OK(ckpt_begin(a->c, number, NULL, flags, &w));
    put_step(a, w, number, kind);
    CHECK_OK(ckpt_commit(w, true));
}

static void check_files(const job *j, ckpt_reader *r, size_t size) {
    const ckpt_step *step = ckpt_reader_step(r);
    const char *path = NULL;
    for (int writer = j->rank; writer < step->writers; writer += j->size) {
        if (ckpt_route_read(r, text("rank_%d", writer), &path) != CKPT_OK) return;
        size_t got = 0;
        uint64_t *expected = file_of((int)step->number, writer, size);
        const char *bytes = read_file(path, &got);
        CHECK(got == size && memcmp(bytes, expected, size) == 0);
        free(expected);
    }
    if (ckpt_route_read(r, "deck", &path) == CKPT_OK) CHECK_TEXT(read_file(path, NULL), "for all");
}

ckpt_status read_step(const allocation *a, ckpt_reader *r) {
    const job *j = &a->job;
    int number = (int)ckpt_reader_step(r)->number;
    int32_t kind = ONLY_ARRAY;
    CHECK_OK(ckpt_read_attr(r, NULL, "kind", CKPT_I32, &kind, 1, 0));
    if (kind != ONLY_ARRAY) check_files(j, r, kind == LARGE_FILES ? LARGE_FILE : SMALL_FILE);
    /* Every rank reads from near the start, so some chunks are wanted on all nodes. */
    uint64_t first = 1000 * (uint64_t)j->rank;
    uint64_t count = array_length(number) * (uint64_t)(j->rank + 1) / (uint64_t)j->size - first;
    uint64_t *expected = values_of(number, first, count), *found = calloc(count, sizeof *found);
    ckpt_get_array(r, "u", CKPT_U64, &(ckpt_box){1, {0}, {first}, {count}, {0}}, found, 0);
    ckpt_status status = AGREED(j, ckpt_finish(r, true));
    CHECK(status != CKPT_OK || memcmp(found, expected, count * sizeof *found) == 0);
    free(expected);
    free(found);
    return status;
}

void check_restart_is(const allocation *a, int number, size_t refused) {
    ckpt_reader *r = NULL;
    if (!a->c) return;
    CHECK_ALL(&a->job, ckpt_restart(a->c, &r), CKPT_OK);
    CHECK_EQ(ckpt_reader_step(r)->number, number);
    CHECK_OK(read_step(a, r));
    CHECK_EQ(ckpt_refused(a->c, NULL), refused);
}

char *listing(const allocation *a) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    char *all = test_alloc(1);
    CHECK_OK(ckpt_list_steps(a->c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        all = text("%s%s%d%s", all, i > 0 ? " " : "", (int)steps[i].number,
                   steps[i].flags & CKPT_LOCAL ? "*" : "");
    return all;
}
