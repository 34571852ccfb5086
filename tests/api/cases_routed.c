/* Routed and broadcast files. The launch may make the ranks two nodes. */
#include "tests/api/sample.h"

enum { ROOT_BYTES = 3000001 };
#include <unistd.h>

static const char *stage_of(const job *j) {
    return text("%s/stage", j->dir);
}

static ckpt_container *open_staged(const job *j) {
    make_dirs(stage_of(j));
    return open_container(j, CKPT_APPEND, text("sync=off stage_dir=%s", stage_of(j)));
}

static void check_staged(const job *j, uint64_t files) {
    if (leads(j)) CHECK_EQ(count_files(stage_of(j)), files);
    meet(j);
}

static void route_bytes(ckpt_writer *w, const char *name, unsigned flags, uint64_t seed,
                        size_t size) {
    const char *path = NULL, *again = NULL;
    CHECK_OK(ckpt_route_write(w, name, flags, &path));
    CHECK_OK(ckpt_route_write(w, name, flags, &again));
    CHECK_TEXT(again, path);
    write_file(path, random_bytes(seed, size), size);
}

static const char *check_copy(ckpt_reader *r, const char *name, uint64_t seed, size_t size) {
    const char *path = NULL;
    CHECK_OK(ckpt_route_read(r, name, &path));
    CHECK_EQ(file_size(path), size);
    CHECK(memcmp(read_file(path, NULL), random_bytes(seed, size), size) == 0);
    return text("%s", path);
}

static ckpt_container *with_root_file(const job *j) {
    ckpt_container *c = open_staged(j);
    ckpt_writer *w = begin_checkpoint(c, 1);
    if (j->rank == 1) route_bytes(w, "root", CKPT_SHARED, 7, ROOT_BYTES);
    if (j->rank == 2) route_bytes(w, "empty", 0, 7, 0);
    CHECK_OK(ckpt_commit(w, true));
    return c;
}

static uint64_t count_nodes(const job *j) {
    MPI_Comm node;
    int rank = 0;
    MPI_Comm_split_type(j->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_free(&node);
    return sum_over(j, rank == 0);
}

CASE(routed, routed_files_are_packed_at_commit_and_unpacked_on_any_rank) {
    ckpt_container *c = open_staged(j);
    ckpt_writer *w = begin_checkpoint(c, 1);
    for (int i = 0; i < j->rank; i++)
        route_bytes(w, text("out/%d/part %d", j->rank, i), 0, (uint64_t)j->rank, (size_t)i * 70001);
    CHECK_OK(ckpt_flush(w));
    CHECK_OK(ckpt_commit(w, true));
    check_staged(j, 0);

    ckpt_reader *r = select_step(c, 1);
    CHECK(!file_exists(text("%s/out", j->dir)));
    const char *first = check_copy(r, "out/3/part 2", 3, 140002);
    const char *second = check_copy(r, "out/1/part 0", 1, 0);
    meet(j);
    if (j->rank == 0) {
        CHECK_OK(ckpt_route_release(r, "out/3/part 2"));
        CHECK(!file_exists(first) && file_exists(second));
    }
    meet(j);
    CHECK_EQ(file_exists(first), j->rank != 0);
    CHECK_OK(ckpt_finish(r, true));
    check_staged(j, 0);
    CHECK_OK(ckpt_close(c));
    CHECK_TEXT(list_dir(stage_of(j)), "");
}

CASE(routed, a_failed_commit_removes_its_routed_files) {
    ckpt_container *c = open_staged(j);
    ckpt_writer *w = begin_checkpoint(c, 1);
    route_bytes(w, text("%d", j->rank), 0, 1, 100);
    CHECK_ALL(j, ckpt_commit(w, j->rank != 2), CKPT_EREJECTED);
    check_staged(j, 0);
    CHECK_OK(ckpt_close(c));
}

CASE(routed, a_broadcast_makes_one_copy_on_each_node) {
    uint64_t nodes = count_nodes(j);
    CHECK_EQ(nodes, strcmp(MPI_FAMILY, "mpich") == 0 ? 2 : 1);
    ckpt_container *c = with_root_file(j);
    ckpt_reader *r = select_step(c, 1);
    CHECK_OK(ckpt_bcast_file(r, "root"));
    const char *path = check_copy(r, "root", 7, ROOT_BYTES);
    check_staged(j, nodes);
    CHECK_OK(ckpt_bcast_file(r, "root"));
    CHECK_OK(ckpt_bcast_file(r, "empty"));
    check_copy(r, "empty", 7, 0);
    CHECK_OK(ckpt_route_release(r, "root"));
    check_staged(j, 2 * nodes);
    CHECK(file_exists(path));
    CHECK_OK(ckpt_finish(r, true));
    check_staged(j, 0);
    CHECK_OK(ckpt_close(c));
}

CASE(routed, finish_removes_the_copies_after_a_failure_too) {
    ckpt_container *c = with_root_file(j);
    ckpt_reader *r = select_step(c, 1);
    CHECK_OK(ckpt_bcast_file(r, "root"));
    check_copy(r, "empty", 7, 0);
    CHECK_ALL(j, ckpt_bcast_file(r, "absent"), CKPT_ENOENT);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_ENOENT);
    check_staged(j, 0);
    CHECK_OK(ckpt_close(c));
}

CASE(routed, a_damaged_file_is_never_handed_out) {
    ckpt_container *c = with_root_file(j);
    const uint8_t *content = random_bytes(7, ROOT_BYTES);
    if (leads(j)) flip_byte(j->path, find_bytes(j->path, content + ROOT_BYTES - 64, 64));
    meet(j);
    ckpt_reader *r = select_step(c, 1);
    CHECK_ALL(j, ckpt_bcast_file(r, "root"), CKPT_ECORRUPT);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_ECORRUPT);
    r = select_step(c, 1);
    if (j->rank == 3) CHECK_STATUS(ckpt_route_read(r, "root", &(const char *){0}), CKPT_ECORRUPT);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_ECORRUPT);
    check_staged(j, 0);
    CHECK_OK(ckpt_close(c));
}

static const char *routed_out(ckpt_writer *w, const char *name) {
    const char *path = NULL;
    CHECK_OK(ckpt_route_write(w, name, 0, &path));
    return path;
}

static const char *routed_in(ckpt_reader *r, const char *name) {
    const char *path = NULL;
    CHECK_OK(ckpt_route_read(r, name, &path));
    return path;
}

static void check_library_files(const job *j, const char *mesh, const char *store) {
    CHECK_TEXT(read_file(mesh, NULL), "mesh");
    CHECK_TEXT(read_file(text("%s.info", mesh), NULL), "info");
    for (int rank = 0; rank < j->size; rank++) {
        CHECK_TEXT(read_file(text("%s_part.%d", mesh, rank), NULL), text("part %d", rank));
        CHECK_TEXT(read_file(text("%s/u/%d.0", store, rank), NULL), text("chunk %d", rank));
    }
}

CASE(routed, a_route_covers_the_files_and_directories_that_begin_with_it) {
    ckpt_container *c = open_staged(j);
    ckpt_writer *w = begin_checkpoint(c, 1);
    const char *mesh = routed_out(w, "out/mesh"), *store = routed_out(w, "store");
    if (j->rank == 0) write_text(mesh, "mesh");
    if (j->rank == 0) write_text(text("%s.info", mesh), "info");
    write_text(text("%s_part.%d", mesh, j->rank), text("part %d", j->rank));
    write_text(text("%s/u/%d.0", store, j->rank), text("chunk %d", j->rank));
    CHECK_OK(ckpt_commit(w, true));

    ckpt_reader *r = select_step(c, 1);
    check_library_files(j, routed_in(r, "out/mesh"), routed_in(r, "store"));
    const char *info = routed_in(r, "out/mesh.info");
    CHECK_OK(ckpt_route_release(r, "out/mesh"));
    CHECK_OK(ckpt_route_release(r, "store"));
    CHECK_TEXT(read_file(info, NULL), "info");
    check_staged(j, (uint64_t)j->size);
    CHECK_OK(ckpt_finish(r, true));

    r = select_step(c, 1);
    CHECK_OK(ckpt_bcast_file(r, "out/mesh"));
    CHECK_OK(ckpt_bcast_file(r, "store"));
    check_library_files(j, routed_in(r, "out/mesh"), routed_in(r, "store"));
    check_staged(j, count_nodes(j) * (2 + 2 * (uint64_t)j->size));
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
}

CASE(routed, a_name_that_only_begins_another_is_absent) {
    ckpt_container *c = open_staged(j);
    ckpt_writer *w = begin_checkpoint(c, 1);
    if (leads(j)) write_text(routed_out(w, "u_old"), "old");
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    CHECK_STATUS(ckpt_route_read(r, "u", &(const char *){0}), CKPT_ENOENT);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_ENOENT);
    CHECK_OK(ckpt_close(c));
}

CASE(routed, a_route_brings_neither_longer_numbers_nor_other_ranks_own_files) {
    ckpt_container *c = open_staged(j);
    ckpt_writer *w = begin_checkpoint(c, 1);
    route_bytes(w, text("cells.%d", j->rank), 0, 1, 10);
    route_bytes(w, text("cells.%d0", j->rank), 0, 2, 10);
    if (j->rank == 0) route_bytes(w, "cells", 0, 3, 10);
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    check_copy(r, text("cells.%d", j->rank), 1, 10);
    check_staged(j, (uint64_t)j->size);
    if (j->rank == 0) check_copy(r, "cells", 3, 10);
    check_staged(j, (uint64_t)j->size + 2);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
}

CASE(routed, a_staged_file_that_no_route_covers_fails_the_commit_by_name) {
    ckpt_container *c = open_staged(j);
    ckpt_writer *w = begin_checkpoint(c, 1);
    const char *path = routed_out(w, text("out/%d.dat", j->rank));
    write_text(path, "data");
    if (j->rank == 2) write_text(text("%.*s.xmf", (int)strlen(path) - 4, path), "index");
    CHECK_ALL(j, ckpt_commit(w, true), CKPT_EARG);
    CHECK_ERROR_HAS("out/2.xmf");
    CHECK_OK(ckpt_close(c));
}

static const char *leave_a_dead_stage(const char *base) {
    char host[256] = "";
    CHECK(gethostname(host, sizeof host - 1) == 0);
    const char *stage = text("%s/ckpt-%u-%s-DEADDD", base, geteuid(), host);
    write_text(text("%s/left", stage), "");
    return stage;
}

static void route_one_file(ckpt_container *c, int number, bool from_this_rank) {
    ckpt_writer *w = begin_checkpoint(c, number);
    if (from_this_rank) write_text(routed_out(w, "file"), "bytes");
    CHECK_OK(ckpt_commit(w, true));
}

CASE(routed, one_rank_of_a_node_sweeps_the_stages_of_dead_jobs) {
    /* The last rank is never the first of its node. */
    bool is_last = j->rank == j->size - 1;
    const char *dead = is_last ? leave_a_dead_stage(stage_of(j)) : NULL;
    meet(j);
    ckpt_container *c = open_staged(j);
    if (is_last) CHECK(!file_exists(dead));
    if (is_last) leave_a_dead_stage(stage_of(j));
    route_one_file(c, 1, is_last);
    if (is_last) CHECK(file_exists(dead));
    CHECK_OK(ckpt_close(c));

    const char *own = text("%s/own%d", j->dir, j->rank);
    dead = leave_a_dead_stage(own);
    c = open_container(j, CKPT_APPEND, text("stage_dir=%s", own));
    route_one_file(c, 2, is_last);
    if (is_last) CHECK(!file_exists(dead));
    CHECK_OK(ckpt_close(c));
}
