/* Steps at the edges: very large, very many, and exactly at a limit. */
#include "tests/api/job.h"

#include <sys/mman.h>

CASE(sizes, a_file_over_4_gib_keeps_its_bytes_in_place) {
    const uint64_t size = (UINT64_C(4) << 30) + 70000;
    const uint64_t marks[] = {0, (UINT64_C(2) << 30) - 4, (UINT64_C(4) << 30) - 4, size - 8};
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    ckpt_writer *w = begin_checkpoint(c, 1);
    if (j->rank == 1) {
        /* Untouched pages read as zeros and take no memory. */
        uint8_t *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        CHECK(data != MAP_FAILED);
        madvise(data, size, MADV_HUGEPAGE);
        for (size_t i = 0; i < LENGTH_OF(marks); i++)
            memcpy(data + marks[i], random_bytes(i, 8), 8);
        ckpt_put_file(w, "huge", data, size, 0);
    }
    CHECK_OK(ckpt_commit(w, true));
    CHECK_BELOW(file_size(j->path), 16 << 20);

    ckpt_reader *r = select_step(c, 1);
    ckpt_entry entry;
    CHECK_OK(ckpt_stat(r, "huge", &entry));
    CHECK_EQ(entry.size, size);
    uint8_t got[LENGTH_OF(marks)][8];
    uint64_t between = 1;
    for (size_t i = 0; i < LENGTH_OF(marks); i++)
        ckpt_get_file(r, "huge", marks[i], 8, got[i]);
    ckpt_get_file(r, "huge", UINT64_C(3) << 30, 8, &between);
    CHECK_OK(ckpt_finish(r, true));
    for (size_t i = 0; i < LENGTH_OF(marks); i++)
        CHECK(memcmp(got[i], random_bytes(i, 8), 8) == 0);
    CHECK_EQ(between, 0);
    CHECK_OK(ckpt_close(c));
}

CASE(sizes, thousands_of_interleaved_files_and_blocks_are_all_found) {
    const uint64_t total = 20000;
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    ckpt_writer *w = begin_checkpoint(c, 1);
    for (uint64_t i = (uint64_t)j->rank; i < total; i += (uint64_t)j->size) {
        ckpt_put_file(w, text("cell/%05" PRIu64, i), &i, sizeof i, CKPT_COPY);
        ckpt_box box = {2, {100, total / 100}, {i % 100, i / 100}, {1, 1}, {0}};
        ckpt_put_array(w, "cells", CKPT_U64, &box, &i, CKPT_COPY);
    }
    CHECK_OK(ckpt_commit(w, true));

    ckpt_reader *r = select_step(c, 1);
    const ckpt_entry *entries = NULL;
    size_t count = 0;
    CHECK_OK(ckpt_list(r, "cell/", &entries, &count));
    CHECK_EQ(count, total);
    uint64_t *files = test_alloc(total * 8), *cells = test_alloc(total * 8);
    for (size_t i = 0; i < count; i++)
        ckpt_get_file(r, entries[i].name, 0, 8, &files[i]);
    ckpt_box transposed = {2, {0}, {0}, {100, total / 100}, {8, 800}};
    ckpt_get_array(r, "cells", CKPT_U64, &transposed, cells, 0);
    CHECK_OK(ckpt_finish(r, true));
    for (uint64_t i = 0; i < total; i++)
        CHECK(files[i] == i && cells[i] == i);
    CHECK_OK(ckpt_close(c));
}

CASE(sizes, one_rank_may_hold_more_than_a_round_of_data_that_all_then_read) {
    const size_t words = 10 << 20, size = words * 8;
    uint64_t *data = test_alloc(size);
    for (size_t i = 0; i < words && j->rank == 2; i++)
        data[i] = i * 0x9E3779B97F4A7C15U;
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off direct=on aggregators=1");
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_put_file(w, text("%d", j->rank), data, j->rank == 2 ? size : 1, 0);
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    ckpt_get_file(r, "2", 0, size, memset(data, 0, size));
    CHECK_OK(ckpt_finish(r, true));
    for (size_t i = 0; i < words; i++)
        CHECK(data[i] == i * 0x9E3779B97F4A7C15U);
    CHECK_OK(ckpt_close(c));
}

CASE(sizes, names_labels_attributes_and_numbers_work_up_to_their_limits) {
    const char *label = text("%0*d", CKPT_MAX_LABEL, 1), *key = text("%0*d", CKPT_MAX_NAME, 2);
    const void *values = random_bytes(1, CKPT_MAX_ATTR), *got = NULL;
    const int64_t numbers[] = {INT64_MIN, -1, INT64_MAX};
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    for (size_t i = 0; i < LENGTH_OF(numbers); i++) {
        ckpt_writer *w = NULL;
        CHECK_OK(ckpt_begin(c, numbers[i], label, CKPT_CHECKPOINT, &w));
        for (int file = j->rank; file < 200; file += j->size)
            ckpt_put_file(w, text("%0*d", CKPT_MAX_NAME, file), values, (uint64_t)file, 0);
        ckpt_put_attr(w, key, key, CKPT_U8, values, CKPT_MAX_ATTR);
        CHECK_OK(ckpt_commit(w, true));

        ckpt_reader *r = select_step(c, numbers[i]);
        ckpt_entry entry;
        CHECK_TEXT(ckpt_reader_step(r)->label, label);
        CHECK_OK(ckpt_stat(r, text("%0*d", CKPT_MAX_NAME, 199), &entry));
        CHECK_EQ(entry.size, 199);
        CHECK_OK(ckpt_get_attr(r, key, key, CKPT_U8, &got, NULL));
        CHECK(memcmp(got, values, CKPT_MAX_ATTR) == 0);
        CHECK_OK(ckpt_finish(r, true));
    }
    CHECK_TEXT(step_numbers(c), "-9223372036854775808 -1 9223372036854775807");
    CHECK_OK(ckpt_close(c));
}

CASE(sizes, one_rank_puts_a_scalar_that_the_others_only_name) {
    double time = 2.5, got = 0;
    ckpt_container *c = open_container(j, CKPT_CREATE, NULL);
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_put_array(w, "time", CKPT_F64, &(ckpt_box){0}, j->rank == 2 ? &time : NULL, 0);
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    ckpt_get_array(r, "time", CKPT_F64, &(ckpt_box){0}, j->rank % 2 ? &got : NULL, 0);
    CHECK_OK(ckpt_finish(r, true));
    CHECK(got == (j->rank % 2 ? time : 0));
    CHECK_OK(ckpt_close(c));
}
