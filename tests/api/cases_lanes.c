/* Steps that take many rounds, on pretended nodes that share a file system. */
#include "src/container/container.h"
#include "tests/api/job.h"

#include <stdlib.h>

enum { MIB = 1 << 20, SMALL = 24 * MIB, LARGE = 72 * MIB };

typedef enum { DENSE, STRIDED, COMPRESSED, ROUTED, FROM_SOURCE, KINDS } kind;

static ckpt_group_ops real_ops, counting_ops;
static uint64_t reductions;

static void count_reduce(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    reductions++;
    real_ops.reduce(g, values, count, how);
}

/* A third each of noise, of zeros, and of numbers that compress well. */
static void fill(uint64_t *values, size_t size, int rank) {
    size_t third = size / 3 / sizeof *values;
    rng r = {(uint64_t)rank};
    for (size_t i = 0; i < 3 * third; i++)
        values[i] = i < third ? rng_next(&r) : i < 2 * third ? 0 : i + rng_next(&r) % 16;
}

static ckpt_status read_memory(void *context, uint64_t offset, size_t size, void *data) {
    memcpy(data, (const uint8_t *)context + offset, size);
    return CKPT_OK;
}

static ckpt_box box_of(const job *j, size_t size, kind how) {
    uint64_t count = size / sizeof(uint64_t) / (how == STRIDED ? 2 : 1);
    return (ckpt_box){1,
                      {count * (uint64_t)j->size},
                      {count * (uint64_t)j->rank},
                      {count},
                      {how == STRIDED ? 2 * sizeof(uint64_t) : 0}};
}

static void put(const job *j, ckpt_writer *w, kind how, uint64_t *values, size_t size) {
    ckpt_box box = box_of(j, size, how);
    const char *path = NULL;
    if (how == ROUTED) {
        CHECK_OK(ckpt_route_write(w, text("%d", j->rank), 0, &path));
        write_file(path, values, size);
    } else if (how == FROM_SOURCE) {
        CHECK_OK(
            ckpt_put_block_source(w, "u", CKPT_U64, &box, (ckpt_source){read_memory, values}, 0));
    } else {
        CHECK_OK(ckpt_put_array(w, "u", CKPT_U64, &box, values, 0));
    }
}

static void check(const job *j, ckpt_container *c, kind how, const uint64_t *values, size_t size) {
    uint64_t *found = malloc(size);
    ckpt_box box = box_of(j, size, how);
    ckpt_reader *r = select_step(c, 1);
    for (size_t i = 0; i < size / sizeof *found; i++)
        found[i] = how == STRIDED && i % 2 ? values[i] : 1;
    CHECK_OK(how == ROUTED ? ckpt_get_file(r, text("%d", j->rank), 0, size, found)
                           : ckpt_get_array(r, "u", CKPT_U64, &box, found, 0));
    CHECK_OK(ckpt_finish(r, true));
    CHECK(memcmp(found, values, size) == 0);
    free(found);
}

/* Gives the number of reductions over the whole job that the commit took. */
static uint64_t round_trip(const job *j, const char *options, kind how, size_t size) {
    uint64_t *values = malloc(size);
    fill(values, size, j->rank);
    ckpt_container *c =
        open_container(j, CKPT_OVERWRITE,
                       text("sync=off %s %s", options, how == COMPRESSED ? "codec=zlib:1" : ""));
    counting_ops = real_ops = *c->group.ops;
    counting_ops.reduce = count_reduce;
    c->group.ops = &counting_ops;
    ckpt_writer *w = begin_checkpoint(c, 1);
    put(j, w, how, values, size);
    reductions = 0;
    CHECK_OK(ckpt_commit(w, true));
    uint64_t count = reductions, stored = find_step(c, 1).stored_bytes;
    check(j, c, how, values, size);
    CHECK_OK(ckpt_close(c));
    /* A source can end in zeros, for which room has been reserved. */
    if (how != FROM_SOURCE)
        CHECK_BELOW(file_size(j->path), stored + stored / 16 + 2 * (uint64_t)MIB);
    free(values);
    return count;
}

CASE(lanes, collectives_do_not_grow_with_the_bytes_and_little_space_is_dead) {
    const char *const layouts[] = {"", "subfiles=node"};
    for (size_t i = 0; i < LENGTH_OF(layouts); i++)
        for (kind how = DENSE; how < KINDS; how++) {
            note_case("kind %d with [%s]", how, layouts[i]);
            uint64_t small = round_trip(j, layouts[i], how, SMALL);
            /* One append more takes at most four reductions. What a source will store cannot be
             * known, so its reservations grow by a factor. */
            if (i == 0 || how == COMPRESSED)
                CHECK_BELOW(round_trip(j, layouts[i], how, LARGE),
                            small + (how == FROM_SOURCE ? 9 : 5));
        }
}
