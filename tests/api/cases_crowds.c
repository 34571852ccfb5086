/* Reads in which more ranks want a chunk than its source serves itself, so that others relay it. */
#include "tests/api/job.h"

enum { ROWS = 700, COLUMNS = 1001, CELLS = ROWS * COLUMNS, TABLE_BYTES = 1300001 };

static const char *const options[] = {"chunk=4K", "chunk=1M", "chunk=64K codec=zlib"};

static uint32_t cell(uint64_t row, uint64_t column) {
    return (uint32_t)(row * COLUMNS + column + 1);
}

static ckpt_box part_along(const job *j, int axis) {
    ckpt_box box = {2, {ROWS, COLUMNS}, .count = {ROWS, COLUMNS}};
    box.start[axis] = box.shape[axis] * j->rank / j->size;
    box.count[axis] = box.shape[axis] * (j->rank + 1) / j->size - box.start[axis];
    return box;
}

static ckpt_container *with_step(const job *j, const char *how, const uint8_t *table) {
    ckpt_container *c = open_container(j, CKPT_OVERWRITE, text("sync=off %s", how));
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_box box = part_along(j, 0);
    uint32_t *u = test_alloc(box.count[0] * COLUMNS * sizeof *u);
    for (uint64_t i = 0; i < box.count[0] * COLUMNS; i++)
        u[i] = cell(box.start[0], i);
    ckpt_put_array(w, "u", CKPT_U32, &box, u, 0);
    ckpt_put_file(w, "table", table, TABLE_BYTES, CKPT_SHARED);
    CHECK_OK(ckpt_commit(w, true));
    return c;
}

static ckpt_box random_box(rng *r) {
    ckpt_box box = {2, .shape = {ROWS, COLUMNS}};
    for (int d = 0; d < 2; d++) {
        box.count[d] = 1 + rng_below(r, rng_below(r, 3) == 0 ? 3 : box.shape[d]);
        box.start[d] = rng_below(r, box.shape[d] - box.count[d] + 1);
    }
    return box;
}

CASE(crowds, each_rank_gets_its_own_part_of_chunks_that_many_want) {
    static uint32_t got[CELLS];
    static double converted[CELLS];
    static uint8_t bytes[TABLE_BYTES];
    const uint8_t *table = random_bytes(1, TABLE_BYTES);
    rng r = {(uint64_t)j->rank};
    for (size_t o = 0; o < LENGTH_OF(options); o++) {
        ckpt_container *c = with_step(j, options[o], table);
        ckpt_reader *reader = select_step(c, 1);
        for (int round = 0; round < 4; round++) {
            ckpt_box box = round == 0 ? part_along(j, 1) : random_box(&r), other = random_box(&r);
            uint64_t offset = round == 0 ? 0 : rng_below(&r, TABLE_BYTES);
            uint64_t size = round == 0 ? TABLE_BYTES : rng_below(&r, TABLE_BYTES - offset);
            memset(got, 0, box.count[0] * box.count[1] * sizeof *got);
            memset(bytes, 0, size);
            ckpt_get_array(reader, "u", CKPT_U32, &box, got, 0);
            ckpt_get_array(reader, "u", CKPT_F64, &other, converted, CKPT_CONVERT);
            ckpt_get_file(reader, "table", offset, size, bytes);
            CHECK_ALL(j, ckpt_fetch(reader), CKPT_OK);
            for (uint64_t i = 0, width = box.count[1]; i < box.count[0] * width; i++)
                CHECK_EQ(got[i], cell(box.start[0] + i / width, box.start[1] + i % width));
            for (uint64_t i = 0, width = other.count[1]; i < other.count[0] * width; i++)
                CHECK(converted[i] == cell(other.start[0] + i / width, other.start[1] + i % width));
            CHECK(memcmp(bytes, table + offset, size) == 0);
        }
        CHECK_OK(ckpt_finish(reader, true));
        CHECK_OK(ckpt_close(c));
    }
}

CASE(crowds, damage_names_its_entry_whichever_rank_reads_the_chunk) {
    static uint8_t bytes[TABLE_BYTES];
    const uint8_t *table = random_bytes(1, TABLE_BYTES);
    CHECK_OK(ckpt_close(with_step(j, "", table)));
    if (leads(j)) flip_byte(j->path, find_bytes(j->path, table + TABLE_BYTES / 2, 64));
    meet(j);
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    for (int wanters = 1; wanters <= j->size; wanters += j->size / 2 - 1) {
        ckpt_reader *r = select_step(c, 1);
        if (j->rank >= j->size - wanters) ckpt_get_file(r, "table", 0, TABLE_BYTES, bytes);
        CHECK_ALL(j, ckpt_finish(r, true), CKPT_ECORRUPT);
        CHECK_ERROR_HAS("entry \"table\": checksum mismatch");
    }
    CHECK_OK(ckpt_close(c));
}
