/* Random jobs that mix every way to put and get with every place for the bytes. A seed after the
 * claim runs that history alone. */
#include "allocation.h"
#include "src/tier/tier.h"
#include "tests/support/stray_subfiles.h"
#include "tests/support/verify_whole.h"

#include <stdlib.h>

enum { WIDTH = 3, LONGEST_ROW = 4, STRIDE = 7919 };

#define PICK(r, ...)                                                                               \
    ((const char *[]){__VA_ARGS__})[rng_below(r, LENGTH_OF(((const char *[]){__VA_ARGS__})))]

/* Every fifth step is large enough for the parity encoder, and for several windows. */
static uint64_t rows_in(int number) {
    return number % 5 == 4 && soaking() ? 400000 : 9000;
}

/* The first half stays the same, for incremental steps. */
static int64_t value_at(int number, uint64_t index) {
    return (int64_t)(index * index % 1000003) + (index < 13000 ? 0 : number);
}

/* One rank's share of the rows, in no order, and their values. */
typedef struct {
    size_t count;
    int64_t *ids, *rows, *offsets, *values;
} share;

static share empty_share(size_t count) {
    int64_t *all = calloc((2 + WIDTH + LONGEST_ROW) * count + 1, sizeof *all);
    return (share){count, all, all + count, all + (1 + WIDTH) * count,
                   all + (2 + WIDTH) * count + 1};
}

static share share_of(const job *j, int number) {
    uint64_t total = rows_in(number), first = total * (uint64_t)j->rank / (uint64_t)j->size;
    share s = empty_share(total * (uint64_t)(j->rank + 1) / (uint64_t)j->size - first);
    for (size_t i = 0; i < s.count; i++) {
        uint64_t id = (first + i) * STRIDE % total, length = id % (LONGEST_ROW + 1);
        s.ids[i] = (int64_t)id;
        s.offsets[i + 1] = s.offsets[i] + (int64_t)length;
        for (size_t k = 0; k < WIDTH; k++)
            s.rows[WIDTH * i + k] = value_at(number, WIDTH * id + k);
        for (size_t k = 0; k < length; k++)
            s.values[(size_t)s.offsets[i] + k] = value_at(number, id + k);
    }
    return s;
}

typedef struct {
    int number;
    uint64_t first, moved; /* elements */
} cursor;

static ckpt_status fill(void *context, uint64_t offset, size_t size, void *bytes) {
    const cursor *at = context;
    for (size_t i = 0; i < size / sizeof(int64_t); i++) {
        int64_t value = value_at(at->number, at->first + offset / sizeof value + i);
        memcpy((char *)bytes + i * sizeof value, &value, sizeof value);
    }
    return CKPT_OK;
}

static ckpt_status take(void *context, uint64_t offset, size_t size, void *bytes) {
    cursor *at = context;
    void *expected = malloc(size);
    CHECK(fill(at, offset, size, expected) == CKPT_OK && memcmp(bytes, expected, size) == 0);
    at->moved += size / sizeof(int64_t);
    free(expected);
    return CKPT_OK;
}

static ckpt_box slab_of(const job *j, int number) {
    uint64_t total = WIDTH * rows_in(number), first = total * (uint64_t)j->rank / (uint64_t)j->size;
    return (ckpt_box){
        1, {total}, {first}, {total * (uint64_t)(j->rank + 1) / (uint64_t)j->size - first}, {0}};
}

static void write_mixed(const allocation *a, rng *dice, int number, unsigned flags) {
    share s = share_of(&a->job, number);
    ckpt_box box = slab_of(&a->job, number);
    cursor at = {number, .first = box.start[0]};
    ckpt_writer *w = NULL;
    CHECK_OK(ckpt_begin(a->c, number, NULL, flags, &w));
    ckpt_put_rows(w, "rows", CKPT_I64, rows_in(number), WIDTH, s.ids, s.count, s.rows, 0);
    if (rng_below(dice, 3) == 0) CHECK_OK(ckpt_flush(w));
    ckpt_put_array_from(w, "moved", CKPT_I64, &box, fill, &at, 0);
    put_step(a, w, number, rng_below(dice, soaking() ? 4 : 16) ? SMALL_FILES : LARGE_FILES);
    if (rng_below(dice, 3) == 0) CHECK_OK(ckpt_flush(w));
    ckpt_put_ragged(w, "ragged", CKPT_I64, rows_in(number), s.ids, s.count, s.offsets, s.values, 0);
    CHECK_OK(rng_below(dice, 2) ? ckpt_commit(w, true) : ckpt_commit_async(w, true));
    free(s.ids);
}

static void read_mixed(const allocation *a, ckpt_reader *r) {
    int number = (int)ckpt_reader_step(r)->number;
    job reversed = {.rank = a->job.size - 1 - a->job.rank, .size = a->job.size};
    share s = share_of(&reversed, number), got = empty_share(s.count);
    ckpt_box box = slab_of(&reversed, number);
    cursor at = {number, .first = box.start[0]};
    ckpt_get_rows(r, "rows", CKPT_I64, WIDTH, s.ids, s.count, got.rows, 0);
    ckpt_get_ragged(r, "ragged", CKPT_I64, s.ids, s.count, got.offsets, got.values,
                    LONGEST_ROW * s.count, 0);
    ckpt_get_array_to(r, "moved", CKPT_I64, &box, take, &at, 0);
    CHECK_OK(read_step(a, r));
    CHECK_EQ(at.moved, box.count[0]);
    CHECK(memcmp(got.rows, s.rows, ((1 + WIDTH + LONGEST_ROW) * s.count + 1) * sizeof *s.rows) ==
          0);
    free(s.ids);
    free(got.ids);
}

static const char *random_options(rng *r, bool series) {
    const char *all = PICK(r, "", "subfiles=node", "subfiles=3");
    all = text("%s %s", all, PICK(r, "", "io=posix", "io=collective"));
    all = text("%s %s", all, PICK(r, "", "", "codec=zlib:1"));
    all = text("%s %s", all, PICK(r, "", series ? "" : "incremental=on"));
    all = text("%s %s", all, PICK(r, "", "", "align=4096", "align=192K", "aggregators=2"));
    all = text("%s %s", all, PICK(r, "", "", "threads=off", "direct=on"));
    all = text("%s %s", all, PICK(r, "", "drain=0", "drain=2", "local_keep=1"));
#ifdef CKPT_HAVE_ISAL
    all = text("%s %s", all, PICK(r, "", "parity=1+1", "parity=3+2"));
    all = text("%s %s", all, PICK(r, "", "redundancy=partner", "redundancy=rs:2"));
#endif
    return text("%s keep=%s", all, PICK(r, "0", "1", "2"));
}

typedef struct {
    int last, current;   /* step numbers */
    const char *lasting; /* those that are output or pinned */
} history;

static void run_job(const allocation *a, rng *dice, history *h) {
    ckpt_reader *r = NULL;
    if (h->current > 0) {
        CHECK_ALL(&a->job, ckpt_restart(a->c, &r), CKPT_OK);
        CHECK_EQ(ckpt_reader_step(r)->number, h->current);
        read_mixed(a, r);
    }
    unsigned where = rng_below(dice, 3) ? 0 : CKPT_NOT_LOCAL;
    for (uint64_t left = 1 + rng_below(dice, 3); left > 0; left--) {
        uint64_t act = rng_below(dice, 10);
        write_mixed(a, dice, ++h->last, where | (act == 0 ? CKPT_OUTPUT : CKPT_CHECKPOINT));
        if (act != 0) h->current = h->last;
        if (act <= 1) h->lasting = text("%s%d ", h->lasting, h->last);
        if (act == 1) CHECK_OK(ckpt_pin(a->c, h->last, true));
        if (act == 2) write_mixed(a, dice, h->last, CKPT_CHECKPOINT | CKPT_REPLACE);
        if (act == 3) CHECK_OK(ckpt_compact(a->c, (ckpt_meter){0}));
        if (act == 4) CHECK_OK(ckpt_repair(a->c, NULL));
        if (act == 5) CHECK_OK(ckpt_wait(a->c));
        if (act == 5) read_mixed(a, select_step(a->c, h->last));
    }
    if (rng_below(dice, 2)) return;
    /* The job dies, once its last commit counts. */
    CHECK_OK(ckpt_drop_steps(a->c, NULL, 0));
    ckpt__tier_free(a->c);
}

static void check_the_end(const job *j, const history *h) {
    allocation a = open_on(j, "cabb", CKPT_APPEND, "");
    CHECK_ALL(j, ckpt_drain(a.c), CKPT_OK);
    close_on(j, &a);
    lose(j, "abc");
    a = open_on(j, "xxy", CKPT_READ, "");
    for (char *rest = text("%s%d", h->lasting, h->current ? h->current : h->last); a.c && *rest;)
        read_mixed(&a, select_step(a.c, strtol(rest, &rest, 10)));
    if (j->rank == 0) {
        CHECK_OK(verify_whole(a.c, &(ckpt_verify_hooks){.threads = 1}));
        CHECK_OK(check_no_stray_subfiles(a.c, text("%s/*.d", j->dir)));
    }
    close_on(j, &a);
}

CASE(mixtures, rows_and_movers_come_back_from_any_place_under_any_options) {
    uint64_t first = getenv("PRETEND_SHARED") ? 1000 : 0;
    if (j->arguments[0]) first = strtoull(j->arguments[0], NULL, 10);
    for (uint64_t seed = first; seed < first + (j->arguments[0] ? 1
                                                : soaking()     ? 150
                                                                : 8);
         seed++) {
        rng dice = {seed};
        bool series = seed % 4 == 3;
        job named = with_file(j, series ? "run.%T.ckpt" : "run.ckpt");
        history h = {.lasting = ""};
        const char *story = text("seed %" PRIu64, seed);
        start_afresh(j);
        for (int jobs = 0; jobs < 3; jobs++) {
            const char *machines = PICK(&dice, "aabc", "aabc", "cbba", "abca");
            const char *options = random_options(&dice, series);
            story = text("%s\n%s: %s", story, machines, options);
            note_case("%s", story);
            allocation a = open_on(&named, machines, CKPT_APPEND, options);
            run_job(&a, &dice, &h);
            close_on(j, &a);
        }
        check_the_end(&named, &h);
    }
}
