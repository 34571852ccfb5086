/* Runs the library's planners for 100,000 ranks on 1,000 nodes, and checks that the manual has the
 * counts. */
#include "simulation.h"
#include "src/geometry/plan.h"
#include "src/read/fetch_plan.h"
#include "src/read/window.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdlib.h>

enum { RANKS = 100000, PER_NODE = 100, MIB = 1 << 20, STRIPE = MIB, CHUNK = 256 << 10 };
enum { DENSE_BYTES = 4 * MIB + 1000, TINY_BYTES = 100 };

/* As the manual writes numbers. */
static const char *number(uint64_t value) {
    return value < 1000 ? text("%" PRIu64, value)
                        : text("%s,%03" PRIu64, number(value / 1000), value % 1000);
}

static void expect_published(const char *row) {
    cr_expect(strstr(read_file(SOURCE_DIR "/docs/performance.md", NULL), row),
              "docs/performance.md lacks the row\n%s", row);
}

/* ---- Restarts ---- */

typedef struct {
    uint64_t bytes; /* of each rank's block */
    bool hot;       /* all ranks but one want the same block */
    ckpt_buffer extents;

    uint64_t opens, calls, smallest_call, bytes_read;
    uint64_t messages, partners, collectives; /* the most of any rank */
} restart;

static void want_block(const restart *job, int writer, ckpt_buffer *wants) {
    for (uint64_t done = 0; done < job->bytes; done += CHUNK) {
        uint32_t size = (uint32_t)ckpt__min(job->bytes - done, CHUNK);
        ckpt_want want = {
            {(uint64_t)writer * job->bytes + done, .stored_size = size}, size, .size = size};
        ckpt__buffer_add(wants, &want, sizeof want);
    }
}

static void count_reads(restart *job, const ckpt_buffer *reads) {
    size_t count = CKPT_COUNT(ckpt_want, *reads);
    job->opens += count > 0;
    for (size_t i = 0; i < count;) {
        ckpt_window window =
            ckpt__plan_window(CKPT_ITEMS(ckpt_want, *reads) + i, count - i, &job->extents, STRIPE);
        job->calls++;
        job->bytes_read += window.addresses.length;
        job->smallest_call = ckpt__min(job->smallest_call, window.addresses.length);
        i += window.count;
    }
}

static int by_rank(const void *a, const void *b) {
    return ((const ckpt_request *)a)->rank - ((const ckpt_request *)b)->rank;
}

/* The other ranks to which this one sends bytes. */
static uint64_t count_partners(ckpt_fetch_plan *plan, int me) {
    ckpt__buffer_add(&plan->served, plan->passed.data, plan->passed.size);
    ckpt__buffer_sort(&plan->served, sizeof(ckpt_request), by_rank);
    const ckpt_request *all = CKPT_ITEMS(ckpt_request, plan->served);
    uint64_t partners = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_request, plan->served); i++)
        partners += all[i].rank != me && (i == 0 || all[i].rank != all[i - 1].rank);
    return partners;
}

static void plan_restart(simulated_rank *me, void *context) {
    restart *job = context;
    int rank = me->group.rank;
    ckpt_buffer wants = {0};
    if (!job->hot || rank != 1) want_block(job, job->hot ? 1 : rank, &wants);
    ckpt_sources sources = {0};
    ckpt__sources_init(&sources, &me->group, &me->node, STRIPE, false);
    ckpt_demand demand = {&sources, CKPT_ITEMS(ckpt_want, wants), CKPT_COUNT(ckpt_want, wants),
                          CHUNK, .mean_bytes = job->bytes};
    ckpt_fetch_plan plan = {0};
    if (ckpt__plan_fetch(&me->group, &demand, &plan).status != CKPT_OK) abort();
    count_reads(job, &plan.reads);
    job->partners = ckpt__max(job->partners, count_partners(&plan, rank));
    job->messages = ckpt__max(job->messages, me->messages);
    job->collectives = ckpt__max(job->collectives, me->collectives);
    ckpt__fetch_plan_free(&plan);
    ckpt__buffer_free(&wants);
}

static void check_restart(const char *name, uint64_t bytes, bool hot) {
    restart job = {bytes, hot, .smallest_call = UINT64_MAX};
    ckpt__buffer_add(&job.extents, &(ckpt_extent){.length = RANKS * bytes}, sizeof(ckpt_extent));
    simulate(RANKS, PER_NODE, plan_restart, &job);
    ckpt__buffer_free(&job.extents);
    cr_assert_geq(job.bytes_read, hot ? bytes : RANKS * bytes);
    expect_published(text("| %s | %s | %s | %s | %s | %s | %s |", name, number(job.opens),
                          number(job.calls), number(job.bytes_read / job.calls),
                          number(job.messages), number(job.partners), number(job.collectives)));
    cr_assert(bytes == TINY_BYTES || job.smallest_call >= MIB);
}

/* ---- Checkpoints ---- */

enum { NODES = RANKS / PER_NODE };

typedef struct {
    uint64_t bytes; /* of each rank */
    int leaders[NODES];
    uint64_t messages[RANKS], writes[RANKS];
} checkpoint;

static void count_message(checkpoint *job, int from, int to) {
    job->messages[from] += from != to;
    job->messages[to] += from != to;
}

static void write_stripes(checkpoint *job, int rank, uint64_t offset, uint64_t size) {
    ckpt_aggregators nodes = {NODES, rank / PER_NODE, .ranks = job->leaders};
    for (uint64_t done = 0; done < size; done += STRIPE) {
        int writer = ckpt__plan_aggregator(&nodes, rank, RANKS, offset + done);
        count_message(job, rank, writer);
        job->writes[writer]++;
    }
}

/* Follows the stream through a rank's subtree, and gives the offset at which that ends. */
static uint64_t write_subtree(checkpoint *job, int rank) {
    uint64_t begin = (uint64_t)rank * job->bytes, end = begin + job->bytes;
    ckpt_stripe_plan held = ckpt__plan_stripes(begin, end, STRIPE);
    write_stripes(job, rank, begin + held.head, held.body);
    for (int child = rank; (child = ckpt__plan_next_child(rank, child, RANKS)) >= 0;) {
        uint64_t middle = end;
        end = write_subtree(job, child);
        ckpt_stripe_plan passed = ckpt__plan_stripes(middle, end, STRIPE);
        for (int part = 0; part < 1 + (passed.tail > 0); part++)
            count_message(job, child, ckpt__plan_parent(child));
        if (held.tail + passed.head == STRIPE) write_stripes(job, rank, middle - held.tail, STRIPE);
        held = ckpt__plan_stripes(begin, end, STRIPE);
    }
    return end;
}

static void check_checkpoint(const char *name, uint64_t bytes) {
    checkpoint *job = memset(test_alloc(sizeof *job), 0, sizeof *job);
    job->bytes = bytes;
    for (int node = 0; node < NODES; node++)
        job->leaders[node] = node * PER_NODE;
    job->writes[0] += write_subtree(job, 0) % STRIPE > 0;
    uint64_t writers = 0, writes = 0, messages[2] = {0};
    for (int rank = 0; rank < RANKS; rank++) {
        writers += job->writes[rank] > 0;
        writes += job->writes[rank];
        uint64_t *most = &messages[rank % PER_NODE > 0];
        *most = ckpt__max(*most, job->messages[rank]);
    }
    cr_assert_eq(writes, (RANKS * bytes + STRIPE - 1) / STRIPE);
    expect_published(text("| %s | %s | %s | %s | %s | %s |", name, number(writers), number(writes),
                          number(RANKS * bytes / writes), number(messages[0]),
                          number(messages[1])));
}

Test(planners, the_manual_has_the_counts_of_checkpoints) {
    check_checkpoint("4 MiB for each rank", DENSE_BYTES);
    check_checkpoint("100 bytes for each rank", TINY_BYTES);
}

Test(planners, the_manual_has_the_counts_of_restarts) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("the sanitizer cannot follow coroutines");
#endif
    check_restart("4 MiB for each rank", DENSE_BYTES, false);
    check_restart("100 bytes for each rank", TINY_BYTES, false);
    check_restart("One chunk for all ranks but one", CHUNK, true);
}
