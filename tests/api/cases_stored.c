/* How much a step stores: codecs, chunks of zeros and incremental steps. */
#include "tests/api/job.h"

enum { CHUNK = 16384, CHUNKS = 16, BYTES = CHUNK * CHUNKS };

static ckpt_box own_block(const job *j) {
    return (ckpt_box){
        1, {(uint64_t)j->size * BYTES / 8}, {(uint64_t)j->rank * BYTES / 8}, {BYTES / 8}, {0}};
}

static ckpt_container *open_chunked(const job *j, const char *options) {
    return open_container(j, CKPT_APPEND, text("sync=off chunk=%d %s", CHUNK, options));
}

/* Gives the bytes stored for each rank. */
static uint64_t store(const job *j, ckpt_container *c, int64_t number, const void *data) {
    ckpt_box box = own_block(j);
    ckpt_writer *w = begin_checkpoint(c, number);
    ckpt_put_array(w, "field", CKPT_F64, &box, data, 0);
    CHECK_OK(ckpt_commit(w, true));
    return find_step(c, number).stored_bytes / (uint64_t)j->size;
}

static ckpt_status load(const job *j, ckpt_reader *r, const void *expected) {
    static uint8_t got[BYTES];
    ckpt_box box = own_block(j);
    ckpt_get_array(r, "field", CKPT_F64, &box, memset(got, 0xA5, BYTES), 0);
    CKPT_TRY(AGREED(j, ckpt_finish(r, true)));
    CHECK(memcmp(got, expected, BYTES) == 0);
    return CKPT_OK;
}

static uint8_t *noise(const job *j) {
    return random_bytes((uint64_t)j->rank, BYTES);
}

CASE(stored, each_codec_shrinks_a_smooth_field_and_stores_noise_raw) {
    static const char *const codecs[] = {
        "zlib", "zlib:9",
#ifdef CKPT_HAVE_ZSTD
        "zstd", "zstd:9",
#endif
#ifdef CKPT_HAVE_LZ4
        "lz4",
#endif
    };
    double *smooth = test_alloc(BYTES);
    for (int i = 0; i < BYTES / 8; i++)
        smooth[i] = 1000 + j->rank + i / 64.0;
    for (int i = 0; i < (int)LENGTH_OF(codecs); i++) {
        ckpt_container *c = open_chunked(j, text("codec=%s", codecs[i]));
        /* LZ4 gets this far only on shuffled bytes. */
        CHECK_BELOW(store(j, c, i, smooth), BYTES / 4);
        CHECK_EQ(store(j, c, 100 + i, noise(j)), BYTES);
        CHECK_OK(ckpt_close(c));
        c = open_container(j, CKPT_READ, NULL);
        CHECK_OK(load(j, select_step(c, i), smooth));
        CHECK_OK(load(j, select_step(c, 100 + i), noise(j)));
        CHECK_OK(ckpt_close(c));
    }
}

CASE(stored, chunks_of_zeros_take_no_space) {
    uint8_t *data = test_alloc(BYTES);
    ckpt_container *c = open_chunked(j, "");
    CHECK_EQ(store(j, c, 1, data), 0);
    CHECK_BELOW(file_size(j->path), BYTES);
    CHECK_OK(load(j, select_step(c, 1), data));
    data[CHUNK - 1] = data[(size_t)5 * CHUNK] = 1;
    CHECK_EQ(store(j, c, 2, data), 2 * CHUNK);
    CHECK_OK(load(j, select_step(c, 2), data));
    CHECK_OK(ckpt_close(c));
}

CASE(stored, steps_share_nothing_unless_asked_to) {
    ckpt_container *c = open_chunked(j, "");
    store(j, c, 1, noise(j));
    CHECK_EQ(store(j, c, 2, noise(j)), BYTES);
    CHECK_OK(ckpt_close(c));
}

CASE(stored, an_incremental_step_stores_the_chunks_that_changed) {
    uint8_t *data = noise(j);
    ckpt_container *c = open_chunked(j, "incremental=on");
    CHECK_EQ(store(j, c, 1, data), BYTES);
    CHECK_EQ(store(j, c, 2, data), 0);
    data[3 * CHUNK + 5]++;
    CHECK_EQ(store(j, c, 3, data), CHUNK);
    CHECK_OK(load(j, select_step(c, 2), noise(j)));
    CHECK_OK(ckpt_drop(c, 1));
    CHECK_OK(ckpt_drop(c, 2));
    CHECK_OK(load(j, select_step(c, 3), data));
    CHECK_OK(ckpt_close(c));
}

CASE(stored, the_first_step_after_a_restart_is_incremental) {
    uint8_t *data = noise(j);
    for (int number = 1; number <= 3; number++) {
        ckpt_container *c = open_chunked(j, "incremental=on");
        ckpt_reader *r = NULL;
        if (ckpt_restart(c, &r) == CKPT_OK) CHECK_OK(load(j, r, data));
        data[(size_t)number * CHUNK]++;
        CHECK_EQ(store(j, c, number, data), number == 1 ? BYTES : CHUNK);
        CHECK_OK(ckpt_close(c));
    }
}

static void damage_start_of(const job *j, const uint8_t *data) {
    if (leads(j)) flip_byte(j->path, find_bytes(j->path, data, 64));
    meet(j);
}

CASE(stored, a_new_job_does_not_build_on_chunks_that_it_has_not_verified) {
    ckpt_container *c = open_chunked(j, "incremental=on");
    store(j, c, 1, noise(j));
    CHECK_OK(ckpt_close(c));
    damage_start_of(j, noise(j));
    for (int number = 2; number <= 3; number++) {
        c = open_chunked(j, "incremental=on");
        if (number == 3) CHECK_STATUS(load(j, select_step(c, 1), noise(j)), CKPT_ECORRUPT);
        store(j, c, number, noise(j));
        CHECK_OK(load(j, select_step(c, number), noise(j)));
        CHECK_OK(ckpt_drop(c, number));
        CHECK_OK(ckpt_close(c));
    }
}

CASE(stored, rot_in_an_old_chunk_leaves_the_newest_step_in_time) {
    enum { STEPS = 70 };
    const uint8_t *data = noise(j);
    ckpt_container *c = open_chunked(j, "incremental=on");
    uint64_t stored = store(j, c, 0, data);
    damage_start_of(j, data);
    for (int number = 1; number <= STEPS; number++)
        stored += store(j, c, number, data);
    CHECK_STATUS(load(j, select_step(c, 1), data), CKPT_ECORRUPT);
    CHECK_OK(load(j, select_step(c, STEPS), data));
    CHECK_BELOW(stored, (uint64_t)STEPS * BYTES / 4);
    CHECK_OK(ckpt_close(c));
}

CASE(stored, incremental_steps_under_keep_stay_exact_in_bounded_space) {
    uint8_t *data = noise(j);
    rng dice = {5};
    ckpt_container *c = open_chunked(j, "incremental=on keep=2");
    for (int number = 0; number < 60; number++) {
        for (int i = 0; i < 3; i++)
            data[rng_below(&dice, BYTES)]++;
        store(j, c, number, data);
        CHECK_OK(load(j, select_step(c, number), data));
        CHECK_BELOW(file_size(j->path), 6 * (uint64_t)j->size * BYTES);
    }
    CHECK_OK(ckpt_close(c));
}
