/* Ranks run in turn, each until its next collective call. So a rank that resumes knows that all
 * have reached that call, and that none has gone past the next. */
#include "simulation.h"

#include "tests/support/test.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { STACK_BYTES = 64 << 10, MOST_VALUES = 8 };

typedef struct message {
    struct message *next;
    int from, tag;
    size_t size;
    uint8_t bytes[];
} message;

typedef struct {
    simulated_rank known;
    ucontext_t context;
    message *inbox, **inbox_end;
    bool has_waited;
} coroutine;

static struct {
    coroutine *all, *running;
    int ranks;
    ucontext_t caller;
    uint64_t totals[2][MOST_VALUES]; /* of even and odd collective calls */
    void (*run)(simulated_rank *me, void *context);
    void *context;
} job;

static void await_the_others(void) {
    coroutine *me = job.running;
    me->known.collectives++;
    job.running = me + 1 < job.all + job.ranks ? me + 1 : job.all;
    if (swapcontext(&me->context, &job.running->context) != 0) abort();
}

/* Adds this rank's values to those of the lower ranks, which it leaves in their place. */
static uint64_t *accumulate(const ckpt_group *g, uint64_t *values, size_t count,
                            ckpt_reduction how) {
    uint64_t *totals = job.totals[job.running->known.collectives % 2];
    if (count > MOST_VALUES) abort();
    for (size_t i = 0; i < count; i++) {
        uint64_t lower = g->rank == 0 ? 0 : totals[i];
        totals[i] = how == CKPT_SUM ? lower + values[i] : ckpt__max(lower, values[i]);
        values[i] = lower;
    }
    await_the_others();
    return totals;
}

static void reduce(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    memcpy(values, accumulate(g, values, count, how), count * sizeof *values);
}

static void scan(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    accumulate(g, values, count, how);
}

static void send(ckpt_group *g, int slot, int to, int tag, ckpt_slice data) {
    (void)slot;
    message *next = malloc(sizeof *next + data.size);
    if (!next) abort();
    *next = (message){NULL, g->rank, tag, data.size};
    memcpy(next->bytes, data.data, data.size);
    *job.all[to].inbox_end = next;
    job.all[to].inbox_end = &next->next;
    job.running->known.messages++;
}

static bool sent(ckpt_group *g, int slot) {
    (void)g, (void)slot;
    return true;
}

/* All messages of one exchange were sent before any of the next. */
static bool receive(ckpt_group *g, int tag, int *from, void *data, size_t *size) {
    coroutine *me = &job.all[g->rank];
    message *first = me->inbox;
    if (!first || first->tag != tag) return false;
    *from = first->from;
    memcpy(data, first->bytes, *size = first->size);
    me->inbox = first->next;
    if (!me->inbox) me->inbox_end = &me->inbox;
    free(first);
    me->known.messages++;
    return true;
}

static void arrive(ckpt_group *g) {
    job.all[g->rank].has_waited = false;
    await_the_others();
}

/* The first answer makes the rank look at its inbox once more. */
static bool all_arrived(ckpt_group *g) {
    bool has_waited = job.all[g->rank].has_waited;
    job.all[g->rank].has_waited = true;
    return has_waited;
}

static const ckpt_group_ops ops = {reduce, scan, .send = send, sent, receive, arrive, all_arrived};

static void run_rank(void) {
    job.run(&job.running->known, job.context);
    job.running++;
}

static void prepare(coroutine *c, uint8_t *stack, ucontext_t *successor) {
    c->inbox_end = &c->inbox;
    if (getcontext(&c->context) != 0) abort();
    c->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    c->context.uc_link = successor;
    makecontext(&c->context, run_rank, 0);
}

void simulate(int ranks, int per_node, void (*run)(simulated_rank *me, void *context),
              void *context) {
    size_t stack_bytes = (size_t)ranks * STACK_BYTES;
    uint8_t *stacks = mmap(NULL, stack_bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert_neq(stacks, MAP_FAILED);
    (void)madvise(stacks, stack_bytes, MADV_NOHUGEPAGE);
    /* A send copies its message, so all ranks can write theirs in the same buffers. */
    uint8_t *messages = test_alloc((size_t)(CKPT_SEND_SLOTS + 1) * CKPT_MESSAGE_LIMIT);
    job.running = job.all = calloc((size_t)ranks, sizeof *job.all);
    if (!job.all) abort();
    job.ranks = ranks;
    job.run = run;
    job.context = context;
    for (int rank = 0; rank < ranks; rank++) {
        coroutine *c = &job.all[rank];
        c->known.group = (ckpt_group){&ops, rank, ranks, .messages = messages};
        c->known.node = (ckpt_group){&ops, rank % per_node, .size = per_node};
        prepare(c, stacks + (size_t)rank * STACK_BYTES,
                rank + 1 < ranks ? &c[1].context : &job.caller);
    }
    cr_assert_eq(swapcontext(&job.caller, &job.all->context), 0);
    free(job.all);
    munmap(stacks, stack_bytes);
}
