/* Puts and gets through a mover. */
#include "ckpt_tools.h"
#include "tests/mesh/ids.h"

#include <pthread.h>

enum { LARGEST_PIECE = 4 << 20 };

/* Stands for a device: the element at each place of the array is a function of that place. */
typedef struct {
    ckpt_box box;
    ckpt_type type; /* CKPT_U32 or CKPT_F64 */
    pthread_t thread;
    uint64_t next, moved, calls;
    uint64_t fails_at; /* unless 0, a call that reaches this offset fails */
    ckpt_status failure;
} device;

static device device_of(ckpt_box box, ckpt_type type) {
    return (device){box, type, .thread = pthread_self()};
}

/* The first third of the array is zero, so that some chunks are not stored. */
static uint32_t element_at(const ckpt_box *box, uint64_t element) {
    uint64_t place = 0, stride = 1;
    for (int d = box->ndims; d-- > 0; stride *= box->shape[d]) {
        place += (box->start[d] + element % box->count[d]) * stride;
        element /= box->count[d];
    }
    return place < stride / 3 ? 0 : (uint32_t)place + 1;
}

static ckpt_status note_call(device *d, uint64_t offset, size_t size) {
    size_t width = ckpt_type_size(d->type);
    CHECK(pthread_equal(d->thread, pthread_self()));
    CHECK(offset >= d->next && size > 0 && size <= LARGEST_PIECE);
    CHECK(offset % width == 0 && size % width == 0);
    d->next = offset + size;
    d->moved += size;
    d->calls++;
    if (d->fails_at == 0 || d->next < d->fails_at) return CKPT_OK;
    ckpt_set_last_error("the device is lost");
    return d->failure;
}

static ckpt_status fill(void *context, uint64_t offset, size_t size, void *bytes) {
    device *d = context;
    for (size_t i = 0; i < size / 4; i++)
        ((uint32_t *)bytes)[i] = element_at(&d->box, offset / 4 + i);
    return note_call(d, offset, size);
}

static ckpt_status take(void *context, uint64_t offset, size_t size, void *bytes) {
    device *d = context;
    size_t width = ckpt_type_size(d->type);
    for (size_t i = 0; i < size / width; i++)
        CHECK_EQ(d->type == CKPT_U32 ? ((uint32_t *)bytes)[i] : ((double *)bytes)[i],
                 element_at(&d->box, offset / width + i));
    return note_call(d, offset, size);
}

static uint64_t bytes_of(const device *d) {
    uint64_t bytes = ckpt_type_size(d->type);
    for (int i = 0; i < d->box.ndims; i++)
        bytes *= d->box.count[i];
    return bytes;
}

static void check_moved_once(const device *d) {
    CHECK_EQ(d->moved, bytes_of(d));
    CHECK_EQ(d->next, d->moved);
    CHECK_BELOW(d->calls, 3 + d->moved / (LARGEST_PIECE / 2));
}

static ckpt_box part_along(const job *j, ckpt_box box, int d) {
    memcpy(box.count, box.shape, sizeof box.count);
    if (box.ndims == 0) return box;
    box.start[d] = box.shape[d] * (uint64_t)j->rank / (uint64_t)j->size;
    box.count[d] = box.shape[d] * (uint64_t)(j->rank + 1) / (uint64_t)j->size - box.start[d];
    return box;
}

CASE(movers, random_boxes_move_once_in_order_and_in_large_pieces) {
    static const char *const options[] = {"", "chunk=12288", "codec=zlib:1", "incremental=on"};
    static const ckpt_box shapes[] = {{0, .shape = {0}},        {1, .shape = {2}},
                                      {2, .shape = {0, 4}},     {3, .shape = {5, 6, 7}},
                                      {2, .shape = {70, 9001}}, {3, .shape = {3, 1500, 1100}}};
    job ranks[] = {first_ranks(j, 1), first_ranks(j, 2), *j};
    for (uint64_t seed = 0; seed < (soaking() ? 180 : 18); seed++) {
        note_case("seed %" PRIu64, seed);
        rng dice = {seed};
        ckpt_box shape = shapes[seed % LENGTH_OF(shapes)];
        job writers = ranks[rng_below(&dice, 3)], readers = ranks[seed / LENGTH_OF(shapes) % 3];
        int cuts[2];
        for (int i = 0; i < 2; i++)
            cuts[i] = (int)rng_below(&dice, shape.ndims > 0 ? (uint64_t)shape.ndims : 1);
        unsigned flags = (seed % 5 == 0 ? CKPT_COPY : 0) | (shape.ndims == 0 ? CKPT_SHARED : 0);
        ckpt_type type = rng_below(&dice, 2) == 0 ? CKPT_U32 : CKPT_F64;
        if (writers.size > 0) {
            const char *chosen = text("sync=off %s", options[rng_below(&dice, LENGTH_OF(options))]);
            ckpt_container *c = open_container(&writers, CKPT_APPEND, chosen);
            ckpt_writer *w = begin_checkpoint(c, (int64_t)seed);
            device d[2];
            for (int i = 0; i < 2; i++) {
                d[i] = device_of(part_along(&writers, shape, cuts[i]), CKPT_U32);
                CHECK_OK(
                    ckpt_put_array_from(w, i ? "v" : "u", CKPT_U32, &d[i].box, fill, &d[i], flags));
                CHECK_EQ(d[i].moved, flags & CKPT_COPY ? bytes_of(&d[i]) : 0);
                if (rng_below(&dice, 3) == 0) CHECK_OK(ckpt_flush(w));
            }
            CHECK_OK(rng_below(&dice, 2) ? ckpt_commit(w, true) : ckpt_commit_async(w, true));
            check_moved_once(&d[0]);
            check_moved_once(&d[1]);
            CHECK_OK(ckpt_close(c));
        }
        meet(j);
        if (readers.size > 0) {
            ckpt_container *c = open_container(&readers, CKPT_READ, NULL);
            ckpt_reader *r = select_step(c, (int64_t)seed);
            device u = device_of(part_along(&readers, shape, cuts[1]), type), v = u;
            CHECK_OK(ckpt_get_array_to(r, "u", type, &u.box, take, &u, CKPT_CONVERT));
            if (readers.rank == 0)
                CHECK_OK(ckpt_get_array_to(r, "v", type, &v.box, take, &v, CKPT_CONVERT));
            CHECK_EQ(u.moved, 0);
            CHECK_OK(ckpt_finish(r, true));
            check_moved_once(&u);
            if (readers.rank == 0) check_moved_once(&v);
            CHECK_OK(ckpt_close(c));
        }
        meet(j);
    }
}

static const ckpt_box plate = {2, .shape = {300, 400}};

static void commit_plate(const job *j, ckpt_container *c, int64_t number) {
    device d = device_of(part_along(j, plate, 0), CKPT_U32);
    ckpt_writer *w = begin_checkpoint(c, number);
    ckpt_put_array_from(w, "u", CKPT_U32, &d.box, fill, &d, CKPT_JOINED);
    CHECK_OK(ckpt_commit(w, true));
}

CASE(movers, a_failure_on_one_rank_fails_the_call_on_all) {
    static const ckpt_status given[] = {CKPT_ENOMEM, (ckpt_status)700};
    static const ckpt_status reported[] = {CKPT_ENOMEM, CKPT_EIO};
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    commit_plate(j, c, 1);
    for (size_t i = 0; i < 2 * LENGTH_OF(given); i++) {
        device d = device_of(part_along(j, plate, 1), CKPT_U32);
        d.fails_at = j->rank == 1;
        d.failure = given[i / 2];
        if (i % 2 == 0) {
            ckpt_writer *w = begin_checkpoint(c, 2);
            CHECK_OK(ckpt_put_array_from(w, "u", CKPT_U32, &d.box, fill, &d, 0));
            CHECK_ALL(j, ckpt_commit(w, true), reported[i / 2]);
        } else {
            ckpt_reader *r = select_step(c, 1);
            CHECK_OK(ckpt_get_array_to(r, "u", CKPT_U32, &d.box, take, &d, 0));
            CHECK_ALL(j, ckpt_finish(r, true), reported[i / 2]);
        }
        CHECK_ERROR_HAS(text("rank 1: entry \"u\": the mover returned %d", (int)d.failure));
        CHECK_ERROR_HAS("the device is lost");
    }
    CHECK_TEXT(step_numbers(c), "1");
    CHECK_OK(ckpt_close(c));
}

CASE(movers, a_mover_needs_a_dense_box_and_a_function) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    commit_plate(j, c, 1);
    device d = device_of(part_along(j, plate, 0), CKPT_U32);
    ckpt_box ghosted = d.box;
    ghosted.stride[0] = 402 * 4;
    ghosted.stride[1] = 4;
    ckpt_writer *w = begin_checkpoint(c, 2);
    CHECK_STATUS(ckpt_put_array_from(w, "u", CKPT_U32, &ghosted, fill, &d, 0), CKPT_EARG);
    CHECK_ERROR_HAS("dense");
    CHECK_STATUS(ckpt_put_array_from(w, "u", CKPT_U32, &d.box, NULL, &d, 0), CKPT_EARG);
    CHECK_ALL(j, ckpt_commit(w, true), CKPT_EARG);
    ckpt_reader *r = select_step(c, 1);
    CHECK_STATUS(ckpt_get_array_to(r, "new", CKPT_U32, &d.box, take, &d, CKPT_OPTIONAL),
                 CKPT_ENOENT);
    CHECK_OK(ckpt_fetch(r));
    CHECK_STATUS(ckpt_get_array_to(r, "u", CKPT_U32, &ghosted, take, &d, 0), CKPT_EARG);
    CHECK_STATUS(ckpt_get_array_to(r, "u", CKPT_U32, &d.box, NULL, &d, 0), CKPT_EARG);
    CHECK_STATUS(ckpt_get_array_to(r, "u", CKPT_F64, &d.box, take, &d, 0), CKPT_EMISMATCH);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_EARG);
    CHECK_EQ(d.calls, 0);
    CHECK_OK(ckpt_close(c));
}

CASE(movers, a_mover_is_not_given_holes) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off");
    uint64_t rank = (uint64_t)j->rank;
    device patch =
        device_of((ckpt_box){2, {300, 400}, {200 + rank, 8 * rank}, {2, 10}, {0}}, CKPT_U32);
    ckpt_writer *w = begin_checkpoint(c, 1);
    ckpt_put_array_from(w, "u", CKPT_U32, &patch.box, fill, &patch, CKPT_UNTILED);
    CHECK_OK(ckpt_commit(w, true));
    ckpt_reader *r = select_step(c, 1);
    device d = device_of((ckpt_box){2, {300, 400}, {100, 1}, {150, 300}, {0}}, CKPT_F64);
    ckpt_get_array_to(r, "u", CKPT_F64, &d.box, take, &d, CKPT_UNTILED | CKPT_CONVERT);
    CHECK_OK(ckpt_fetch(r));
    CHECK_EQ(d.moved / sizeof(double), 9 + 17 + 18 + 10);
    CHECK_EQ(d.calls, 4);
    ckpt_get_array_to(r, "u", CKPT_F64, &d.box, take, &d, CKPT_CONVERT);
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_ETILING);
    CHECK_OK(ckpt_close(c));
}

CASE(movers, a_restart_falls_back_and_no_mover_sees_damaged_bytes) {
    job series = with_file(j, "run.%T.ckpt");
    ckpt_container *c = open_container(&series, CKPT_CREATE, "sync=off");
    commit_plate(j, c, 1);
    commit_plate(j, c, 2);
    const char *newest = with_file(j, "run.2.ckpt").path;
    if (leads(j)) flip_byte(newest, find_bytes(newest, (uint32_t[]){100000, 100001}, 8));
    meet(j);
    for (int number = 2; number > 0; number--) {
        ckpt_reader *r = NULL;
        device d = device_of(part_along(j, plate, 1), CKPT_U32);
        CHECK_OK(ckpt_restart(c, &r));
        CHECK_EQ(ckpt_reader_step(r)->number, number);
        ckpt_get_array_to(r, "u", CKPT_U32, &d.box, take, &d, 0);
        CHECK_ALL(j, ckpt_finish(r, true), number == 2 ? CKPT_ECORRUPT : CKPT_OK);
        if (number == 1) check_moved_once(&d);
    }
    CHECK_OK(ckpt_close(c));
}
