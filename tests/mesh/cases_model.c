/* Random steps of rows by id, written and read on different rank counts, against a model. */
#include "ckpt_tools.h"
#include "tests/mesh/ids.h"

enum { ARRAYS = 4, MOST_RANKS = 5 };

typedef struct {
    const char *name;
    uint64_t seed, total, width; /* ragged: `width` is the longest that most rows get */
    ckpt_type type;
    bool ragged;
    unsigned from_one;
} array;

static array random_array(rng *dice, int index) {
    static const ckpt_type types[] = {CKPT_U8, CKPT_I16, CKPT_F32, CKPT_I64, CKPT_F64, CKPT_C128};
    /* Rows and widths: none, few, several rounds, and rows that exceed a message. */
    static const uint64_t sizes[][2] = {{0, 3},     {5, 0},     {1, 1},     {3, 2},    {100, 7},
                                        {70000, 1}, {70000, 3}, {3001, 99}, {7, 40000}};
    const uint64_t *size = sizes[rng_below(dice, LENGTH_OF(sizes))];
    array a = {text("mesh/%d", index), rng_next(dice), size[0], .width = size[1]};
    a.type = types[rng_below(dice, LENGTH_OF(types))];
    a.ragged = rng_below(dice, 3) == 0;
    a.from_one = rng_below(dice, 4) == 0 ? CKPT_FROM_ONE : 0;
    return a;
}

static uint64_t length_of(const array *a, uint64_t id) {
    if (!a->ragged) return a->width;
    if (id == 77) return 100000; /* longer than a window */
    return ((id * 0x9E3779B97F4A7C15 + a->seed) >> 20) % (a->width + 1);
}

/* The rows of some ids as a program holds them. */
typedef struct {
    int64_t *ids, *offsets;
    uint8_t *data;
    uint64_t values, size;
} held;

static held hold(const array *a, id_list list, ckpt_type type, unsigned from_one) {
    held h = {test_alloc((list.count + 1) * 8), .offsets = test_alloc((list.count + 1) * 8)};
    h.offsets[0] = from_one != 0;
    for (size_t i = 0; i < list.count; i++) {
        h.ids[i] = list.ids[i] + h.offsets[0];
        h.values += length_of(a, (uint64_t)list.ids[i]);
        h.offsets[i + 1] = h.offsets[0] + (int64_t)h.values;
    }
    uint8_t *small = test_alloc(h.values + 1), *next = small;
    for (size_t i = 0; i < list.count; i++)
        for (uint64_t column = 0; column < length_of(a, (uint64_t)list.ids[i]); column++)
            *next++ = value_at(a->seed, (uint64_t)list.ids[i], column);
    h.size = h.values * ckpt_type_size(type);
    h.data = test_alloc(h.size + 1);
    CHECK_OK(ckpt_convert(type, h.data, CKPT_U8, small, h.values));
    return h;
}

static id_list range_of(uint64_t first, uint64_t end) {
    id_list list = {test_alloc((end - first + 1) * 8), end - first};
    for (size_t i = 0; i < list.count; i++)
        list.ids[i] = (int64_t)(first + i);
    return list;
}

/* Arrays of one total and kind of partition get the same list, and so share a plan. */
static id_list owned_ids(const job *j, uint64_t kind, uint64_t total) {
    uint64_t rank = (uint64_t)j->rank, size = (uint64_t)j->size;
    if (kind == 0) return range_of(total * rank / size, total * (rank + 1) / size);
    job one = alone(j);
    if (kind == 1) return rank + 1 == size ? shuffled_part(&one, 1, total) : range_of(0, 0);
    return shuffled_part(j, 2, total);
}

static void put_part(ckpt_writer *w, const array *a, id_list list, rng *own) {
    held h = hold(a, list, a->type, a->from_one);
    unsigned flags = a->from_one | (rng_below(own, 3) == 0 ? CKPT_COPY : 0);
    CHECK_OK(a->ragged ? ckpt_put_ragged(w, a->name, a->type, a->total, h.ids, list.count,
                                         h.offsets, h.data, flags)
                       : ckpt_put_rows(w, a->name, a->type, a->total, a->width, h.ids, list.count,
                                       h.data, flags));
    memset(h.ids, 0xEE, list.count * sizeof *h.ids);
    if (!(flags & CKPT_COPY)) return;
    memset(h.offsets, 0xEE, list.count * sizeof *h.offsets);
    memset(h.data, 0xEE, h.size);
}

static void write_step(const job *j, const array *arrays, const char *options, rng dice) {
    rng own = {rng_next(&dice) + (uint64_t)j->rank};
    uint64_t kind = rng_below(&dice, 4);
    ckpt_container *c = open_container(j, CKPT_APPEND, options);
    CHECK_OK(ckpt_truncate(c, INT64_MIN));
    ckpt_writer *w = begin_checkpoint(c, 1);
    for (const array *a = arrays; a < arrays + ARRAYS; a++) {
        id_list list = owned_ids(j, kind, a->total);
        size_t cut = rng_below(&own, 2) == 0 ? 0 : rng_below(&own, list.count + 1);
        if (cut > 0) put_part(w, a, (id_list){list.ids, cut}, &own);
        if (rng_below(&dice, 4) == 0) CHECK_ALL(j, ckpt_flush(w), CKPT_OK);
        /* A rank with no rows need not call at all. */
        if (list.count > cut || j->rank + 1 == j->size)
            put_part(w, a, (id_list){list.ids + cut, list.count - cut}, &own);
    }
    CHECK_ALL(j, rng_below(&dice, 3) == 0 ? ckpt_commit_async(w, true) : ckpt_commit(w, true),
              CKPT_OK);
    CHECK_OK(ckpt_close(c));
}

static id_list wanted_ids(rng *own, uint64_t total) {
    uint64_t kind = rng_below(own, 4), first = rng_below(own, total + 1);
    if (kind == 0 || total == 0) return range_of(first, first + rng_below(own, total - first + 1));
    id_list list = range_of(0, kind == 1 ? rng_below(own, 4) : total + total / 4);
    for (size_t i = 0; i < list.count; i++)
        list.ids[i] = (int64_t)rng_below(own, total);
    return list;
}

typedef struct {
    const char *name;
    held expected;
    size_t offset_count;
    int64_t *offsets;
    uint8_t *data;
} get;

static get start_get(ckpt_reader *r, const array *a, rng *own) {
    id_list list = wanted_ids(own, a->total);
    ckpt_type type = rng_below(own, 3) == 0 ? CKPT_I32 : a->type;
    unsigned from_one = rng_below(own, 4) == 0 ? CKPT_FROM_ONE : 0;
    unsigned flags = from_one | (type != a->type ? CKPT_CONVERT : 0);
    get g = {a->name, hold(a, list, type, from_one),
             .offset_count = a->ragged ? list.count + 1 : 0};
    g.offsets = test_alloc((list.count + 1) * sizeof *g.offsets);
    g.data = memset(test_alloc(g.expected.size + 1), 0xEE, g.expected.size + 1);
    if (a->ragged && rng_below(own, 4) == 0) g.data = NULL;
    int64_t *ids = g.expected.ids;
    CHECK_OK(a->ragged ? ckpt_get_ragged(r, a->name, type, ids, list.count, g.offsets, g.data,
                                         g.data ? g.expected.values : 0, flags)
                       : ckpt_get_rows(r, a->name, type, a->width, ids, list.count, g.data, flags));
    memset(ids, 0xEE, list.count * sizeof *ids);
    return g;
}

static void check_get(const get *g) {
    CHECK_THAT(memcmp(g->offsets, g->expected.offsets, g->offset_count * 8) == 0,
               "%s has the wrong offsets", g->name);
    CHECK_THAT(!g->data || (memcmp(g->data, g->expected.data, g->expected.size) == 0 &&
                            g->data[g->expected.size] == 0xEE),
               "%s has the wrong values", g->name);
}

static void check_whole(ckpt_reader *r, const char *name, ckpt_type type, ckpt_box box,
                        const void *expected, uint64_t size) {
    ckpt_entry entry;
    CHECK_OK(ckpt_stat(r, name, &entry));
    CHECK(!entry.untiled && entry.ndims == box.ndims);
    CHECK(memcmp(entry.shape, box.count, sizeof entry.shape) == 0);
    uint8_t *got = test_alloc(size + 1);
    CHECK_OK(ckpt_read_array(r, name, type, &box, got));
    CHECK_THAT(memcmp(got, expected, size) == 0, "%s is not stored in order of id", name);
}

static void check_stored_form(ckpt_reader *r, const array *a) {
    held all = hold(a, range_of(0, a->total), a->type, 0);
    if (!a->ragged) {
        check_whole(r, a->name, a->type, (ckpt_box){2, .count = {a->total, a->width}}, all.data,
                    all.size);
        return;
    }
    check_whole(r, text("%s/offsets", a->name), CKPT_I64, (ckpt_box){1, .count = {a->total + 1}},
                all.offsets, (a->total + 1) * 8);
    check_whole(r, text("%s/values", a->name), a->type, (ckpt_box){1, .count = {all.values}},
                all.data, all.size);
}

static void read_step(const job *j, const array *arrays, rng dice) {
    rng own = {rng_next(&dice) + (uint64_t)j->rank};
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    ckpt_reader *r = NULL;
    CHECK_OK(ckpt_restart(c, &r));
    get gets[2 * ARRAYS];
    size_t count = 0;
    for (int i = 0; i < ARRAYS; i++) {
        if (i % j->size == j->rank) check_stored_form(r, &arrays[i]);
        for (uint64_t calls = rng_below(&own, 3); calls > 0; calls--)
            gets[count++] = start_get(r, &arrays[i], &own);
        if (rng_below(&dice, 4) == 0) CHECK_ALL(j, ckpt_fetch(r), CKPT_OK);
    }
    CHECK_ALL(j, ckpt_finish(r, true), CKPT_OK);
    while (count > 0)
        check_get(&gets[--count]);
    CHECK_OK(ckpt_close(c));
}

CASE(model, rows_come_back_by_id_on_any_rank_count) {
    static const char *const options[] = {
        "",           "chunk=4096",    "codec=zlib", "incremental=on", "aggregators=1",
        "subfiles=2", "io=collective", "parity=4+1", "local_dir=local"};
    job ranks[MOST_RANKS];
    for (int size = 1; size <= MOST_RANKS; size++)
        ranks[size - 1] = first_ranks(j, size);
    for (uint64_t seed = 0; seed < (soaking() ? 250 : 25); seed++) {
        note_case("seed %" PRIu64, seed);
        rng dice = {seed};
        array arrays[ARRAYS];
        for (int i = 0; i < ARRAYS; i++)
            arrays[i] = random_array(&dice, i);
        const char *chosen = text("sync=off %s", options[seed % LENGTH_OF(options)]);
        bool series = seed % LENGTH_OF(options) < 3 && rng_below(&dice, 2) == 0;
        const char *file = series ? "run.%T.ckpt" : "run.ckpt";
        job writers = with_file(&ranks[seed % MOST_RANKS], file);
        job readers = with_file(&ranks[seed / MOST_RANKS % MOST_RANKS], file);
        if (writers.size > 0) write_step(&writers, arrays, chosen, dice);
        meet(j);
        if (readers.size > 0) read_step(&readers, arrays, dice);
        meet(j);
    }
}
