/* Random steps against their models. One seed can be run alone by giving it after the claim. */
#include "tests/api/model.h"

#include <stdlib.h>

static const int rank_counts[] = {1, 2, 3, 4, 7};
enum { COUNTS = LENGTH_OF(rank_counts) };

#define PICK(r, choices) (choices)[rng_below(r, LENGTH_OF(choices))]

static const char *random_options(rng *r) {
    static const char *const chunks[] = {"", "chunk=4096", "chunk=4096", "chunk=16384"};
    static const char *const aligns[] = {"", "align=4096", "align=65536", "align=1048576"};
    static const char *const aggregators[] = {"", "", "aggregators=1", "aggregators=2"};
    static const char *const ios[] = {"", "io=posix", "io=collective",
                                      "io=collective mpi.romio_cb_write=enable"};
    static const char *const codecs[] = {
        "",           "codec=none", "codec=zlib:1",
#ifdef CKPT_HAVE_ZSTD
        "codec=zstd",
#endif
#ifdef CKPT_HAVE_LZ4
        "codec=lz4",
#endif
    };
    static const char *const incrementals[] = {"", "incremental=on"};
    static const char *const subfiles[] = {"", "", "subfiles=node", "subfiles=3"};
    const char *options = text("sync=off %s", PICK(r, chunks));
    options = text("%s %s", options, PICK(r, aligns));
    options = text("%s %s", options, PICK(r, aggregators));
    options = text("%s %s", options, PICK(r, ios));
    options = text("%s %s", options, PICK(r, codecs));
    options = text("%s %s", options, PICK(r, subfiles));
    return text("%s %s", options, PICK(r, incrementals));
}

static void write_version(const job *j, ckpt_container *c, uint64_t seed, int version,
                          unsigned active) {
    model *m = make_model(seed, version, j->size, active);
    write_model(j, c, version, m);
    free_model(m);
}

static void check_version(const job *j, ckpt_container *c, uint64_t seed, int version,
                          unsigned active) {
    ckpt_reader *r = select_step(c, version);
    model *m = make_model(seed, version, ckpt_reader_step(r)->writers, active);
    check_model(j, r, m);
    free_model(m);
}

/* One job writes two steps; the next checks them, and appends a third with options of its own. */
static void round_trip(const job *all, const job *writers, const job *readers, uint64_t seed,
                       unsigned active) {
    rng r = {seed};
    const char *first_options = random_options(&r), *next_options = random_options(&r);
    if (leads(all)) {
        remove_tree(all->path);
        note_case("seed %" PRIu64 ": [%s] then [%s]", seed, first_options, next_options);
    }
    meet(all);
    if (writers->size > 0) {
        ckpt_container *c = open_container(writers, CKPT_CREATE, first_options);
        write_version(writers, c, seed, 1, active);
        write_version(writers, c, seed, 2, active);
        CHECK_OK(ckpt_close(c));
    }
    meet(all);
    if (readers->size == 0) return;
    ckpt_container *c = open_container(readers, CKPT_APPEND, next_options);
    check_version(readers, c, seed, 2, active);
    write_version(readers, c, seed, 3, active);
    check_version(readers, c, seed, 1, active);
    check_version(readers, c, seed, 3, active);
    CHECK_OK(ckpt_close(c));
}

static bool is_chosen(const job *j, uint64_t seed) {
    return !j->arguments[0] || strtoull(j->arguments[0], NULL, 10) == seed;
}

CASE(model, any_readers_get_the_bytes_of_any_writers) {
    job jobs[COUNTS];
    for (int i = 0; i < COUNTS; i++)
        jobs[i] = first_ranks(j, rank_counts[i]);
    for (uint64_t seed = 0; seed < (soaking() ? 40U : 2U) * COUNTS * COUNTS; seed++)
        if (is_chosen(j, seed) && (!in_brief() || seed % 11 == 3))
            round_trip(j, &jobs[seed / COUNTS % COUNTS], &jobs[seed % COUNTS], seed, ~0U);
}

CASE(empty_ranks, any_subset_of_four_writers_may_put_nothing) {
    job four = first_ranks(j, 4), three = first_ranks(j, 3);
    for (uint64_t seed = 0; seed < (soaking() ? 320U : 16U); seed++)
        if (is_chosen(j, seed)) round_trip(j, &four, seed % 3 ? &three : &four, seed, seed % 16);
}
