/* Where the sums of parity are made. The worker is linked with --wrap=malloc. */
#include "allocation.h"

#include <limits.h>

/* The size of a buffer for an unfinished sum. Every member of these steps has several pieces. */
enum { PIECE_BYTES = 1 << 20 };

static _Thread_local int buffers_left = INT_MAX, refusals;
static uint64_t received;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);

void *__wrap_malloc(size_t size) {
    if (size != PIECE_BYTES || buffers_left-- > 0) return __real_malloc(size);
    refusals++;
    return NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the headers' names vary. */
int MPI_Imrecv(void *data, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *out) {
    received += (uint64_t)count;
    return PMPI_Imrecv(data, count, type, message, out);
}

static const char *const schemes[] = {
#ifdef CKPT_HAVE_ISAL
    "xor",
    "rs:2",
#else
    "partner",
#endif
};

static uint64_t bytes_on(const job *j, char machine) {
    uint64_t bytes = 0;
    for (char *rest = files_on(j, machine); *rest;)
        bytes += file_size(strsep(&rest, "\n"));
    return bytes;
}

CASE(sums, a_node_that_replaces_a_lost_one_receives_its_bytes_once) {
    for (size_t i = 0; i < LENGTH_OF(schemes); i++) {
        note_case("%s", schemes[i]);
        start_afresh(j);
        allocation a = open_on(j, "abcde", CKPT_CREATE, text("drain=0 redundancy=%s", schemes[i]));
        write_step(&a, 1, CKPT_CHECKPOINT, LARGE_FILES);
        close_on(j, &a);
        a = open_on(j, "ascde", CKPT_APPEND, "drain=0");
        received = 0;
        ckpt_reader *r = select_step(a.c, 1);
        uint64_t own = bytes_on(j, 'b');
        if (j->rank == 1) CHECK(received >= own / 2 && received < own + own / 100);
        CHECK_OK(read_step(&a, r));
        close_on(j, &a);
    }
}

#ifdef CKPT_HAVE_ISAL
/* A buffer that cannot be had takes the same path as one beyond the last. Each restart needs the
 * parity that the job before it made, and all of it is compared with its recorded sum. */
CASE(sums, a_sum_that_finds_no_buffer_builds_up_in_its_file) {
    for (size_t i = 0; i < 2 * LENGTH_OF(schemes); i++) {
        int buffers = (int)(i % 2);
        note_case("%s with %d buffers", schemes[i / 2], buffers);
        start_afresh(j);
        allocation a =
            open_on(j, "abcde", CKPT_CREATE, text("drain=0 redundancy=%s", schemes[i / 2]));
        ckpt_writer *w = begin_checkpoint(a.c, 1);
        put_step(&a, w, 1, LARGE_FILES);
        buffers_left = buffers;
        refusals = 0;
        CHECK_OK(ckpt_commit(w, true));
        buffers_left = INT_MAX;
        CHECK(buffers > 0 || refusals > 0);
        CHECK_TEXT(listing(&a), "1*");
        close_on(j, &a);
        const char *const allocations[] = {"ascde", "tscde", i / 2 ? "tsuev" : "tsde"};
        for (size_t next = 0; next < LENGTH_OF(allocations); next++) {
            a = open_on(j, allocations[next], CKPT_APPEND, "drain=0");
            buffers_left = buffers;
            ckpt_reader *r = a.c ? select_step(a.c, 1) : NULL;
            buffers_left = INT_MAX;
            if (r) CHECK_OK(read_step(&a, r));
            close_on(j, &a);
        }
    }
}
#endif
