/* What rows and movers cost, in memory, messages and bytes read. */
#include "tests/mesh/ids.h"
#include "tests/scale/meter.h"

#include <stdio.h>
#include <stdlib.h>

enum { MIB = 1 << 20, BUDGET = 64 * MIB, BYTES_AN_ID = 32 };

static uint64_t status_bytes(const char *field) {
    char line[256];
    uint64_t kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtoull(line + strlen(field), NULL, 10);
    CHECK(status && fclose(status) == 0 && kib > 0);
    return kib << 10;
}

/* Resets the peak, and gives the resident memory. That counts mappings and MPI's buffers too. */
static uint64_t start_watching(void) {
    FILE *peak = fopen("/proc/self/clear_refs", "w");
    CHECK(peak && fputs("5", peak) >= 0 && fclose(peak) == 0);
    return status_bytes("VmRSS:");
}

static void check_growth(const char *what, uint64_t before, uint64_t ids) {
    uint64_t growth = status_bytes("VmHWM:") - before;
    printf("%s: %" PRIu64 " MiB for %" PRIu64 " ids\n", what, growth / MIB, ids);
#ifndef __SANITIZE_ADDRESS__ /* which keeps what is freed */
    CHECK_BELOW(growth, BUDGET + BYTES_AN_ID * ids);
#endif
}

static void *touched(size_t size) {
    return memset(test_alloc(size + 1), 1, size + 1);
}

/* Wide rows are synced, so that the buffers of direct I/O count too. */
static void round_trip(const job *j, id_list list, uint64_t total, uint64_t width, bool ragged) {
    uint8_t *data = touched(list.count * width);
    int64_t *offsets = touched((list.count + 1) * sizeof *offsets);
    for (size_t i = 0; i <= list.count; i++)
        offsets[i] = (int64_t)(i * width);
    for (size_t i = 0; i < list.count; i++)
        data[i * width] = value_at(0, (uint64_t)list.ids[i], 0);
    uint64_t before = start_watching();
    ckpt_container *c = open_container(j, CKPT_OVERWRITE, width > 1 ? NULL : "sync=off");
    ckpt_writer *w = begin_checkpoint(c, 1);
    if (ragged)
        ckpt_put_ragged(w, "u", CKPT_U8, total, list.ids, list.count, offsets, data, 0);
    else
        ckpt_put_rows(w, "u", CKPT_U8, total, width, list.ids, list.count, data, 0);
    CHECK_OK(ckpt_commit(w, true));
    memset(data, 0xEE, list.count * width);
    ckpt_reader *r = select_step(c, 1);
    if (ragged)
        ckpt_get_ragged(r, "u", CKPT_U8, list.ids, list.count, offsets, data, list.count * width,
                        0);
    else
        ckpt_get_rows(r, "u", CKPT_U8, width, list.ids, list.count, data, 0);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
    check_growth(ragged ? "ragged rows" : "rows", before, list.count);
    for (size_t i = 0; i < list.count; i++)
        CHECK_EQ(data[i * width], value_at(0, (uint64_t)list.ids[i], 0));
}

/* Each rank hosts more than its budget, and one of them has no ids to raise that. */
CASE(memory, wide_rows_move_in_bounded_rounds) {
    enum { TOTAL = 40000, WIDTH = 4096 };
    job one = alone(j);
    id_list list = j->rank == 0 ? shuffled_part(&one, 1, TOTAL) : (id_list){0};
    round_trip(j, list, TOTAL, WIDTH, false);
    round_trip(j, list, TOTAL, WIDTH, true);
}

CASE(memory, many_ids_take_under_32_bytes_each) {
    uint64_t total = soaking() ? 40000000 : 8000000;
    id_list list = shuffled_part(j, 1, total);
    round_trip(j, list, total, 1, false);
    round_trip(j, list, total, 1, true);
}

static ckpt_status fill(void *moved, uint64_t offset, size_t size, void *bytes) {
    (void)offset;
    memset(bytes, 7, size);
    *(uint64_t *)moved += size;
    return CKPT_OK;
}

static ckpt_status take(void *moved, uint64_t offset, size_t size, void *bytes) {
    (void)offset;
    *(uint64_t *)moved += size;
    return ((uint8_t *)bytes)[size - 1] == 7 ? CKPT_OK : CKPT_EMISMATCH;
}

CASE(memory, a_mover_needs_no_whole_copy) {
    enum { ROWS = 128 };
    uint64_t size = (uint64_t)j->size, rank = (uint64_t)j->rank, moved = 0;
    uint64_t before = start_watching();
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_box rows = {2, {size * ROWS, MIB}, {rank * ROWS}, .count = {ROWS, MIB}};
    ckpt_put_array_from(w, "u", CKPT_U8, &rows, fill, &moved, 0);
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    ckpt_box columns = {2, .start = {0, rank * MIB / size}, .count = {size * ROWS, MIB / size}};
    ckpt_get_array_to(r, "u", CKPT_U8, &columns, take, &moved, 0);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
    CHECK_EQ(moved, 2 * ROWS * MIB);
    check_growth("movers", before, 0);
}

/* A plan is the only thing that grows with the list, so the heap shows how many there are. */
CASE(traffic, one_list_is_planned_once_for_all_its_arrays) {
    enum { TOTAL = 90000, ARRAYS = 4 };
    ckpt_container *c = open_metered(j->comm, j->path, CKPT_CREATE, "sync=off");
    id_list list = shuffled_part(j, 1, TOTAL);
    uint8_t *data = touched(list.count * ARRAYS);
    ckpt_writer *w = begin_checkpoint(c, 1);
    for (uint64_t width = 1; width <= ARRAYS; width++) {
        meter_reset();
        ckpt_put_rows(w, text("%" PRIu64, width), CKPT_U8, TOTAL, width, list.ids, list.count, data,
                      0);
        CHECK_EQ(meter_reading()->heap > (int64_t)list.count, width == 1);
    }
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    for (uint64_t width = 1; width <= ARRAYS; width++) {
        meter_reset();
        ckpt_get_rows(r, text("%" PRIu64, width), CKPT_U8, width, list.ids, list.count, data, 0);
        CHECK_EQ(meter_reading()->heap > (int64_t)list.count, width == 1);
    }
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
}

CASE(traffic, each_row_leaves_storage_once_and_crosses_between_ranks_once) {
    enum { TOTAL = 1500000, BYTES = TOTAL * 8 };
    ckpt_container *c = open_metered(j->comm, j->path, CKPT_CREATE, "sync=off");
    id_list list = shuffled_part(j, 1, TOTAL);
    double *rows = halves_of(list);
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_put_rows(w, "u", CKPT_F64, TOTAL, 1, list.ids, list.count, rows, 0);
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    meter_reset();
    ckpt_get_rows(r, "u", CKPT_F64, 1, list.ids, list.count, memset(rows, 0, list.count * 8), 0);
    CHECK_OK(ckpt_fetch(r));
    check_halves(list, rows);
    CHECK_BELOW(sum_over(j, meter_reading()->read_bytes), BYTES + BYTES / 10);
    /* Both ends count a message, and a row's slot goes with it. */
    CHECK_BELOW(sum_over(j, meter_reading()->message_bytes), 2 * TOTAL * (8 + 4));
    meter_reset();
    ckpt_get_rows(r, "u", CKPT_F64, 1, (int64_t[]){TOTAL - 1, 5}, 2, rows, 0);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_BELOW(sum_over(j, meter_reading()->read_bytes), MIB);
    CHECK_OK(ckpt_close(c));
}

CASE(traffic, every_rank_may_want_the_same_few_rows_many_times) {
    enum { TOTAL = 1000, COUNT = 400000 };
    ckpt_container *c = open_metered(j->comm, j->path, CKPT_CREATE, "sync=off");
    id_list own = shuffled_part(j, 1, TOTAL), list = {touched(COUNT * sizeof(int64_t)), COUNT};
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_put_rows(w, "u", CKPT_F64, TOTAL, 1, own.ids, own.count, halves_of(own), 0);
    CHECK_OK(ckpt_commit(w, true));
    for (size_t i = 0; i < COUNT; i++)
        list.ids[i] = (int64_t)(i * 7 % TOTAL);
    double *rows = touched(COUNT * sizeof *rows);
    ckpt_reader *r = select_step(c, 1);
    ckpt_get_rows(r, "u", CKPT_F64, 1, list.ids, list.count, rows, 0);
    meter_reset();
    CHECK_OK(ckpt_fetch(r));
    /* The one host keeps its window, and none of the questions. */
    CHECK_BELOW((uint64_t)meter_reading()->peak_heap, 9 * MIB);
    CHECK_OK(ckpt_finish(r, true));
    check_halves(list, rows);
    CHECK_OK(ckpt_close(c));
}
