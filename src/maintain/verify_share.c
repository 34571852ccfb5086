#include "verify_share.h"

/* In a larger job, several neighbouring ranks give one verdict. */
enum { MOST_VERDICTS = 1024 };

typedef struct {
    ckpt_chunk chunk;
    uint32_t raw_size;
    int rank; /* that checks it */
} task;

static size_t verdict_of(const ckpt_group *g, int rank) {
    return (size_t)rank * ckpt__min(g->size, MOST_VERDICTS) / (size_t)g->size;
}

/* A chunk that parity heals is a finding too. */
static ckpt_status doubt_healed(void *context, const ckpt_pointer *pointer, const uint8_t *data) {
    (void)context, (void)pointer, (void)data;
    return CKPT_ECORRUPT;
}

/* Sets each verdict to 0 if its ranks' tasks are sound. A rank that fails in any way gives 1. */
static void check_tasks(ckpt_group *g, ckpt_loader *loader, unsigned threads,
                        const ckpt_buffer *tasks, uint64_t verdicts[MOST_VERDICTS]) {
    static const ckpt_sink only_checks = {0};
    ckpt_region region = ckpt__sink_region(&only_checks);
    ckpt_wants mine = {.threads = threads};
    for (size_t i = 0; i < CKPT_COUNT(task, *tasks); i++) {
        const task *t = &CKPT_ITEMS(task, *tasks)[i];
        if (t->rank == g->rank)
            ckpt__buffer_add(&mine.all, &(ckpt_want){t->chunk, t->raw_size, .region = &region},
                             sizeof(ckpt_want));
    }
    ckpt_witness witness = loader->step->witness;
    loader->step->witness = (ckpt_witness){doubt_healed, NULL};
    memset(verdicts, 0, MOST_VERDICTS * sizeof *verdicts);
    verdicts[verdict_of(g, g->rank)] =
        ckpt__fetch(loader, &CKPT_ALONE, &mine, ckpt__buffer_status(&mine.all)).status != CKPT_OK;
    loader->step->witness = witness;
    ckpt__wants_free(&mine);
    ckpt__reduce(g, verdicts, ckpt__min(g->size, MOST_VERDICTS), CKPT_MAXIMUM);
}

static int by_address(const void *a, const void *b) {
    return ckpt__order(((const ckpt_want *)a)->chunk.address,
                       ((const ckpt_want *)b)->chunk.address);
}

/* Each rank gets a run of neighbours, with about the same number of stored bytes. */
static void list_tasks(const ckpt_group *g, ckpt_wants *round, ckpt_buffer *tasks) {
    ckpt__buffer_sort(&round->all, sizeof(ckpt_want), by_address);
    const ckpt_want *wants = CKPT_ITEMS(ckpt_want, round->all);
    size_t count = CKPT_COUNT(ckpt_want, round->all);
    uint64_t total = 1, before = 0;
    for (size_t i = 0; i < count; i++)
        total += wants[i].chunk.stored_size;
    for (size_t i = 0; i < count; before += wants[i++].chunk.stored_size) {
        task t = {wants[i].chunk, wants[i].raw_size, (int)(before * (uint64_t)g->size / total)};
        ckpt__buffer_add(tasks, &t, sizeof t);
    }
}

ckpt_agreed ckpt__deal_round(ckpt_group *g, ckpt_loader *loader, ckpt_wants *round,
                             ckpt_buffer *doubtful) {
    if (round->all.size == 0) return CKPT_ALL_OK;
    ckpt_buffer tasks = {0};
    uint64_t verdicts[MOST_VERDICTS];
    list_tasks(g, round, &tasks);
    ckpt_agreed all = ckpt__share_buffer(g, ckpt__buffer_status(&tasks), &tasks);
    if (all.status == CKPT_OK) check_tasks(g, loader, round->threads, &tasks, verdicts);
    for (size_t i = 0; all.status == CKPT_OK && i < CKPT_COUNT(task, tasks); i++)
        if (verdicts[verdict_of(g, CKPT_ITEMS(task, tasks)[i].rank)])
            ckpt__buffer_add(doubtful, &CKPT_ITEMS(ckpt_want, round->all)[i], sizeof(ckpt_want));
    ckpt__buffer_free(&tasks);
    return all;
}

void ckpt__end_rounds(ckpt_group *g) {
    ckpt_buffer none = {0};
    (void)ckpt__share_buffer(g, CKPT_OK, &none);
    ckpt__buffer_free(&none);
}

void ckpt__help_with_rounds(ckpt_group *g, ckpt_contents *step, unsigned threads) {
    ckpt_loader loader = {.step = step};
    ckpt_buffer tasks = {0};
    uint64_t verdicts[MOST_VERDICTS];
    while (ckpt__share_buffer(g, CKPT_OK, &tasks).status == CKPT_OK && tasks.size > 0)
        check_tasks(g, &loader, threads, &tasks, verdicts);
    ckpt__buffer_free(&tasks);
    ckpt__loader_free(&loader);
}
