/* Reading steps that are on the nodes, in other ways than by a restart's gets. */
#include "allocation.h"
#include "ckpt_tools.h"
#include "src/read/reader.h"
#include "src/tier/holdings.h"
#include "src/tier/tier.h"

enum { FILE_BYTES = 400000 };

static const char machines[] = "aabc";

static void write_own_files(const allocation *a) {
    ckpt_writer *w = begin_checkpoint(a->c, 1);
    CHECK_OK(ckpt_put_file(w, text("of_%d", a->job.rank),
                           random_bytes((uint64_t)a->job.rank, FILE_BYTES), FILE_BYTES, 0));
    CHECK_OK(ckpt_commit(w, true));
}

static bool is_file_of(int writer, const void *bytes) {
    return memcmp(bytes, random_bytes((uint64_t)writer, FILE_BYTES), FILE_BYTES) == 0;
}

CASE(readers, a_broadcast_brings_a_file_from_any_node) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0");
    write_own_files(&a);
    ckpt_reader *r = select_step(a.c, 1);
    for (int writer = 0; writer < j->size; writer++) {
        const char *path = NULL;
        CHECK_OK(ckpt_bcast_file(r, text("of_%d", writer)));
        CHECK_OK(ckpt_route_read(r, text("of_%d", writer), &path));
        CHECK(is_file_of(writer, read_file(path, NULL)));
    }
    CHECK_OK(ckpt_finish(r, true));
    close_on(j, &a);
}

CASE(readers, a_peek_reads_what_its_node_has) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0");
    write_own_files(&a);
    ckpt_reader *r = NULL;
    void *bytes = test_alloc(FILE_BYTES);
    CHECK_OK(ckpt_peek(a.c, 1, &r));
    CHECK_OK(ckpt_read_file(r, text("of_%d", j->rank), 0, FILE_BYTES, bytes));
    CHECK(is_file_of(j->rank, bytes));
    CHECK_STATUS(ckpt_read_file(r, j->rank == 3 ? "of_0" : "of_3", 0, FILE_BYTES, bytes), CKPT_EIO);
    CHECK_ERROR_HAS("on another node");
    ckpt_end_peek(r);
    close_on(j, &a);
}

CASE(readers, a_routed_path_outlasts_the_nodes_copy_of_its_step) {
    allocation a = open_on(j, machines, CKPT_CREATE, "local_keep=1");
    write_step(&a, 1, CKPT_CHECKPOINT, LARGE_FILES);
    CHECK_OK(ckpt_wait(a.c));
    ckpt_reader *r = select_step(a.c, 1);
    const char *path = NULL;
    CHECK_OK(ckpt_route_read(r, text("rank_%d", j->rank), &path));
    write_step(&a, 2, CKPT_CHECKPOINT, ONLY_ARRAY);
    meet(j);
    CHECK_OK(read_step(&a, r));
    close_on(j, &a);
}

CASE(readers, a_step_that_left_the_nodes_after_the_open_is_stale_and_not_lost) {
    allocation writer = open_on(j, machines, CKPT_CREATE, "drain=0 local_keep=1");
    write_step(&writer, 1, CKPT_CHECKPOINT, ONLY_ARRAY);
    allocation a = open_on(j, machines, CKPT_READ, "");
    write_step(&writer, 2, CKPT_CHECKPOINT, ONLY_ARRAY);
    ckpt_reader *r = NULL;
    CHECK_ALL(j, ckpt_restart(a.c, &r), CKPT_ESTALE);
    close_on(j, &a);
    close_on(j, &writer);
}

static ckpt_status open_without_memory(const ckpt_driver *d, const char *path,
                                       ckpt_descriptor *file) {
    return strstr(path, "machines") ? CKPT_NO_MEMORY() : ckpt__posix_driver.open(d, path, file);
}

CASE(readers, a_lack_of_memory_is_not_a_lost_node) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0 redundancy=none");
    write_step(&a, 1, CKPT_CHECKPOINT | CKPT_NOT_LOCAL, ONLY_ARRAY);
    write_step(&a, 2, CKPT_CHECKPOINT, ONLY_ARRAY);
    close_on(j, &a);
    a = open_on(j, machines, CKPT_READ, "");
    if (j->rank == 3) a.c->setup.driver.open = open_without_memory;
    ckpt_reader *r = NULL;
    CHECK_ALL(j, ckpt_restart(a.c, &r), CKPT_ENOMEM);
    close_on(j, &a);
}

/* Checking such a lane in its final place would sum the gap, sector by sector. */
CASE(readers, copies_that_leave_a_gap_in_their_file_are_malformed) {
    allocation a = open_on(j, machines, CKPT_CREATE, "drain=0");
    write_own_files(&a);
    ckpt_reader *r = select_step(a.c, 1);
    ckpt_step_record *record = &r->contents.record;
    CKPT_ITEMS(ckpt_extent, record->copies.extents)->offset += (uint64_t)1 << 60;
    ckpt_holdings h;
    CHECK_STATUS(ckpt__holdings_init(&h, a.c, NULL, r->contents.volume, record), CKPT_ECORRUPT);
    ckpt__holdings_free(&h);
    CHECK_OK(ckpt_finish(r, true));
    close_on(j, &a);
}

static const job *overtaken;

/* A second reader rebuilds the same files, just before the first gives them their names. */
static ckpt_status rename_late(const ckpt_driver *d, const char *from, const char *to,
                               bool replace) {
    if (overtaken) {
        job one = alone(overtaken);
        overtaken = NULL;
        allocation second = open_on(&one, "a", CKPT_READ, "");
        check_restart_is(&second, 1, 0);
        close_on(&one, &second);
    }
    return ckpt__posix_driver.rename(d, from, to, replace);
}

CASE(readers, two_readers_can_rebuild_a_step_at_once) {
    allocation a = open_on(j, "ab", CKPT_CREATE, "drain=0 redundancy=partner");
    write_step(&a, 1, CKPT_CHECKPOINT, LARGE_FILES);
    close_on(j, &a);
    a = open_on(j, "a", CKPT_READ, "");
    overtaken = j;
    if (a.c) a.c->setup.driver.rename = rename_late;
    check_restart_is(&a, 1, 0);
    if (a.c) CHECK(!overtaken && !strchr(list_dir(a.c->tier->shelf.root.text), ' '));
    close_on(j, &a);
}
