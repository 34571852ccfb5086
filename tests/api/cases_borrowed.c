/* Borrowed memory and files that change between the put and the commit. A step holds the bytes as
 * they were at the put, or its commit fails and names the entry. */
#include "tests/api/sample.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BYTES = 5 << 20 };

static const char *const settings[] = {"",
                                       "direct=on sync=on",
                                       "codec=zlib:1",
                                       "incremental=on",
                                       "align=1M chunk=1M aggregators=1",
                                       "chunk=4096 io=posix"};

static ckpt_container *open_with(const job *j, size_t setting) {
    note_case("options %s", settings[setting]);
    return open_container(j, CKPT_OVERWRITE, text("sync=off %s", settings[setting]));
}

static void put_bytes(ckpt_writer *w, const job *j, const uint8_t *bytes, int64_t stride) {
    ckpt_box box = {.ndims = 1, .count = {BYTES / (uint64_t)stride}, .stride = {stride}};
    CHECK_OK(ckpt_put_array(w, text("field %d", j->rank), CKPT_U8, &box, bytes, CKPT_JOINED));
}

static ckpt_status end_step(ckpt_container *c, ckpt_writer *w, bool in_background) {
    if (!in_background) return ckpt_commit(w, true);
    CKPT_TRY(ckpt_commit_async(w, true));
    return ckpt_wait(c);
}

CASE(borrowed, one_changed_byte_anywhere_fails_the_commit_by_name) {
    uint8_t *bytes = random_bytes((uint64_t)j->rank, BYTES);
    rng dice = {1};
    for (size_t setting = 0; setting < LENGTH_OF(settings); setting++) {
        ckpt_container *c = open_with(j, setting);
        CHECK_OK(ckpt_commit(begin_checkpoint(c, 0), true));
        for (int round = 0; round < 6; round++) {
            int guilty = (int)rng_below(&dice, (uint64_t)j->size);
            int64_t stride = round == 5 ? 8 : 1;
            /* The ends of a rank's bytes travel to other ranks. */
            size_t at = round == 0 ? 1 : round == 1 ? BYTES - 2 : rng_below(&dice, BYTES) & ~7U;
            ckpt_writer *w = begin_checkpoint(c, 1);
            put_bytes(w, j, bytes, stride);
            if (j->rank == guilty) bytes[at]++;
            CHECK_ALL(j, end_step(c, w, round % 2), CKPT_EARG);
            CHECK_ERROR_HAS(text("field %d", guilty));
        }
        CHECK_TEXT(step_numbers(c), "0");
        CHECK_OK(ckpt_close(c));
    }
}

CASE(borrowed, a_chunk_that_needs_no_storing_keeps_the_bytes_of_the_put) {
    uint8_t *bytes = random_bytes(1, BYTES), *back = test_alloc(BYTES);
    memset(bytes, 0, BYTES / 2);
    const uint8_t *expected = memcpy(test_alloc(BYTES), bytes, BYTES);
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off incremental=on");
    for (int number = 1; number <= 2; number++) {
        ckpt_writer *w = begin_checkpoint(c, number);
        CHECK_OK(ckpt_put_file(w, text("%d", j->rank), bytes, BYTES, 0));
        if (number == 2) bytes[5] = bytes[BYTES - 5] ^= 0xff;
        CHECK_OK(ckpt_commit(w, true));
    }
    ckpt_reader *r = select_step(c, 2);
    CHECK_OK(ckpt_get_file(r, text("%d", j->rank), 0, BYTES, back));
    CHECK_OK(ckpt_finish(r, true));
    CHECK(memcmp(back, expected, BYTES) == 0);
    CHECK_OK(ckpt_close(c));
}

static atomic_bool toggling;

/* The byte keeps coming back to its old value, so only the written copy can tell. */
static void *toggle(void *byte) {
    while (toggling)
        atomic_fetch_xor((atomic_uchar *)byte, 1);
    return NULL;
}

CASE(borrowed, a_step_that_is_acknowledged_under_a_racing_thread_is_readable) {
    uint8_t *bytes = random_bytes((uint64_t)j->rank, BYTES), *back = test_alloc(BYTES);
    for (size_t setting = 0; setting < LENGTH_OF(settings); setting++) {
        ckpt_container *c = open_with(j, setting);
        pthread_t thread;
        toggling = j->rank == 0;
        CHECK(pthread_create(&thread, NULL, toggle, bytes + BYTES / 2) == 0);
        for (int number = 1; number <= 4; number++) {
            ckpt_writer *w = begin_checkpoint(c, number);
            CHECK_OK(ckpt_put_file(w, text("%d", j->rank), bytes, BYTES, 0));
            ckpt_status status = AGREED(j, end_step(c, w, number % 2));
            if (status == CKPT_EARG) continue;
            CHECK_OK(status);
            ckpt_reader *r = select_step(c, number);
            CHECK_OK(ckpt_get_file(r, text("%d", j->rank), 0, BYTES, back));
            CHECK_OK(ckpt_finish(r, true));
        }
        toggling = false;
        pthread_join(thread, NULL);
        CHECK_OK(ckpt_close(c));
    }
}

CASE(borrowed, a_file_that_changes_without_a_new_time_fails_the_commit) {
    const char *path = text("%s/%d", j->dir, j->rank);
    write_file(path, random_bytes(1, BYTES), BYTES);
    int fd = open(path, O_RDWR);
    uint8_t *mapped = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(mapped != MAP_FAILED);
    /* Only the first store to a page sets the file's time. */
    mapped[BYTES / 2]++;
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    ckpt_writer *w = begin_checkpoint(c, 1);
    CHECK_OK(ckpt_put_path(w, text("file %d", j->rank), path, 0));
    if (j->rank == 1) mapped[BYTES / 2]++;
    CHECK_ALL(j, ckpt_commit(w, true), CKPT_EARG);
    CHECK_ERROR_HAS("file 1");
    CHECK_OK(ckpt_close(c));
    CHECK(munmap(mapped, BYTES) == 0 && close(fd) == 0);
}
