/* Restarts from a step that is not in the page cache, which a thread reads ahead by direct I/O. */
#include "src/storage/driver.h"
#include "tests/api/job.h"
#include "tests/faults/heap.h"
#include "tests/faults/spy.h"
#include "util/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

enum { MIB = 1 << 20, ROW = 1000, ROWS = 64 * MIB / ROW, BYTES = ROW * ROWS };

static atomic_uint direct_reads, other_bytes, allocations;
static unsigned failing_read, failing_allocation;

static ckpt_status watch_reads(const storage_call *call, size_t *transferred) {
    if (call->kind != CALL_READ) return CKPT_OK;
    if (!(fcntl(call->fd, F_GETFL) & O_DIRECT)) {
        other_bytes += (unsigned)call->size;
        return CKPT_OK;
    }
    if (++direct_reads != failing_read) return CKPT_OK;
    *transferred = CKPT_SECTOR_BYTES;
    return ckpt__fail_errno(EIO, "injected fault");
}

static bool fail_allocation(void) {
    return ++allocations == failing_allocation;
}

static ckpt_box slab_of(const job *j, int axis) {
    ckpt_box box = {2, {ROWS, ROW}, {0}, {ROWS, ROW}, {0}};
    box.start[axis] = box.shape[axis] * (uint64_t)j->rank / (uint64_t)j->size;
    box.count[axis] =
        box.shape[axis] * (uint64_t)(j->rank + 1) / (uint64_t)j->size - box.start[axis];
    return box;
}

/* Step 3 fills the hole that step 1 left, so it lies in more than one extent. */
static void write_steps(const job *j, const uint8_t *field) {
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    for (int number = 1; number <= 3; number++) {
        ckpt_box box = slab_of(j, 0);
        if (number == 3) CHECK_OK(ckpt_drop(c, 1));
        ckpt_writer *w = begin_checkpoint(c, number);
        if (number < 3)
            ckpt_put_file(w, "filler", field, 9 * MIB + 1, CKPT_SHARED);
        else
            ckpt_put_array(w, "field", CKPT_U8, &box, field + box.start[0] * ROW, 0);
        CHECK_OK(ckpt_commit(w, true));
    }
    CHECK_OK(ckpt_close(c));
}

/* Tells whether the file system is one on which a restart would now read directly. */
static bool evict_from(const job *j, off_t offset) {
    meet(j);
    ckpt_descriptor file = {.fd = open(j->path, O_RDONLY)};
    CHECK(fsync(file.fd) == 0 && posix_fadvise(file.fd, offset, 0, POSIX_FADV_DONTNEED) == 0);
    bool suits = ckpt__posix_driver.geometry(&ckpt__posix_driver, &file).suits_direct;
    CHECK(close(file.fd) == 0);
    meet(j);
    return suits;
}

static ckpt_status restart(const job *j, const char *options, int axis, const uint8_t *field) {
    static uint8_t got[BYTES];
    ckpt_box box = slab_of(j, axis);
    ckpt_container *c = open_container(j, CKPT_READ, options);
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_restart(c, &r));
    ckpt_get_array(r, "field", CKPT_U8, &box, memset(got, 0, box.count[0] * box.count[1]), 0);
    direct_reads = other_bytes = allocations = 0;
    watch_heap(fail_allocation);
    ckpt_status status = ckpt_finish(r, true);
    watch_heap(NULL);
    AGREED(j, status);
    for (uint64_t row = 0; row < box.count[0] && status == CKPT_OK; row++)
        CHECK(memcmp(got + row * box.count[1], field + (box.start[0] + row) * ROW + box.start[1],
                     box.count[1]) == 0);
    CHECK_OK(ckpt_close(c));
    CHECK_EQ(live_allocations(), 0);
    return status;
}

static const uint8_t *prepare(const job *j) {
    const uint8_t *field = random_bytes(7, BYTES);
    set_spy((spy){.before = watch_reads});
    failing_read = failing_allocation = 0;
    write_steps(j, field);
    return field;
}

CASE(cold, only_what_is_not_cached_is_read_directly) {
    const uint8_t *field = prepare(j);
    for (int axis = 0; axis < 2; axis++) {
        bool suits = evict_from(j, 0);
        CHECK_OK(restart(j, NULL, axis, field));
        CHECK_EQ(sum_over(j, other_bytes) < BYTES / 8, suits);
    }
    for (int i = 0; i < 2; i++) {
        evict_from(j, 0);
        CHECK_OK(restart(j, i == 0 ? "direct=off" : "threads=off", 0, field));
        CHECK_EQ(direct_reads, 0);
    }
    CHECK_OK(restart(j, NULL, 0, field));
    CHECK_EQ(direct_reads, 0);
    bool suits = evict_from(j, 20 * MIB);
    CHECK_OK(restart(j, NULL, 0, field));
    CHECK_EQ(sum_over(j, direct_reads) > 0, suits);
    CHECK(sum_over(j, other_bytes) > 8 * MIB);
}

CASE(cold, the_rank_reads_whatever_the_thread_could_not) {
    const uint8_t *field = prepare(j);
    do {
        failing_read++;
        evict_from(j, 0);
        CHECK_OK(restart(j, NULL, (int)failing_read % 2, field));
    } while (sum_over(j, direct_reads == failing_read) > 0);
}

CASE(cold, a_failed_allocation_or_thread_leaks_nothing) {
    const uint8_t *field = prepare(j);
    do {
        failing_allocation++;
        evict_from(j, 0);
        ckpt_status status = restart(j, NULL, 0, field);
        CHECK(status == CKPT_OK || status == CKPT_ENOMEM);
    } while (sum_over(j, allocations >= failing_allocation) > 0);
}

CASE(cold, damage_is_found_in_what_was_read_ahead) {
    const uint8_t *field = prepare(j);
    if (leads(j)) flip_byte(j->path, find_bytes(j->path, field + BYTES / 4, 64));
    evict_from(j, 0);
    CHECK_STATUS(restart(j, NULL, 0, field), CKPT_ECORRUPT);
}
