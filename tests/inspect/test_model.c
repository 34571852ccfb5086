/* Seeded arrays of every numeric type and layout, beside a model that is a plain array of doubles.
 * Their values are small integers, which every type holds exactly. */
#include "fixture.h"
#include "tools/common/tiles.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { DIMS = 3, FILL = 77 };

static const ckpt_type types[] = {CKPT_F64,  CKPT_F32, CKPT_F16, CKPT_BF16, CKPT_C64,
                                  CKPT_C128, CKPT_I8,  CKPT_I16, CKPT_I32,  CKPT_I64,
                                  CKPT_U8,   CKPT_U16, CKPT_U32, CKPT_U64};

typedef struct {
    ckpt_type type;
    ckpt_box whole; /* always three dimensions */
    size_t size;
    bool untiled, has_fill;
    double *values;
    bool *stored;
} model;

static bool has_value(const model *m, size_t i) {
    return m->stored[i] || m->has_fill;
}

static double value_of(const model *m, size_t i) {
    return m->stored[i] ? m->values[i] : m->has_fill ? FILL : 0;
}

/* Gives the model's index of a box's `n`th element, and its coordinates. */
static size_t locate(const ckpt_box *box, size_t n, uint64_t at[DIMS]) {
    for (int d = DIMS - 1; d >= 0; n /= box->count[d--])
        at[d] = box->start[d] + n % box->count[d];
    return (at[0] * box->shape[1] + at[1]) * box->shape[2] + at[2];
}

static size_t index_of(const ckpt_box *box, size_t n) {
    return locate(box, n, (uint64_t[DIMS]){0});
}

static ckpt_box random_box(rng *r, const model *m, uint64_t longest) {
    ckpt_box box = m->whole;
    for (int d = 0; d < DIMS; d++) {
        box.count[d] = 1 + rng_below(r, box.shape[d] < longest ? box.shape[d] : longest);
        box.start[d] = rng_below(r, box.shape[d] - box.count[d] + 1);
    }
    return box;
}

static char *box_text(const ckpt_box *box) {
    char *all = text("%s", "");
    for (int d = 0; d < DIMS; d++)
        all = text("%s%s%" PRIu64 ":%" PRIu64, all, d > 0 ? "," : "", box->start[d],
                   box->start[d] + box->count[d]);
    return all;
}

/* As the array's type, with the fill or zeros for holes. The caller frees it. */
static void *bytes_of(const model *m, const ckpt_box *box, ckpt_type type) {
    size_t count = cli_box_elements(box);
    double *values = malloc(count * sizeof *values);
    void *bytes = malloc(count * ckpt_type_size(type));
    for (size_t n = 0; n < count; n++)
        values[n] = value_of(m, index_of(box, n));
    ASSERT_OK(ckpt_convert(type, bytes, CKPT_F64, values, count));
    free(values);
    return bytes;
}

static void put_box(draft step, model *m, const ckpt_box *box) {
    for (size_t n = 0, count = cli_box_elements(box); n < count; n++)
        m->stored[index_of(box, n)] = true;
    void *bytes = bytes_of(m, box, m->type);
    put_values(step, "u", m->type, *box, bytes, m->untiled ? CKPT_UNTILED : 0);
    free(bytes);
}

static void put_halves(rng *r, draft step, model *m, ckpt_box box, int depth) {
    int d = (int)rng_below(r, DIMS);
    if (depth == 0 || box.count[d] == 1) {
        put_box(step, m, &box);
        return;
    }
    ckpt_box upper = box;
    box.count[d] = 1 + rng_below(r, box.count[d] - 1);
    upper.start[d] += box.count[d];
    upper.count[d] -= box.count[d];
    put_halves(r, step, m, box, depth - 1);
    put_halves(r, step, m, upper, depth - 1);
}

static void store(rng *r, model *m, const char *path) {
    static const char *const options[] = {"", "chunk=4096", "codec=zlib:1 chunk=16k"};
    (void)remove(scratch("%s", path));
    draft step = begin_step(path, options[rng_below(r, LENGTH_OF(options))], 1, NULL);
    m->stored = test_alloc(m->size);
    if (!m->untiled) put_halves(r, step, m, m->whole, (int)rng_below(r, 7));
    uint64_t longest = rng_below(r, 2) ? 4 : 1000;
    for (uint64_t left = m->untiled ? 1 + rng_below(r, longest == 4 ? 2000 : 9) : 0; left > 0;
         left--) {
        ckpt_box box = random_box(r, m, longest);
        put_box(step, m, &box);
    }
    if (m->has_fill)
        ASSERT_OK(ckpt_put_attr(step.w, "u", "_FillValue", CKPT_I32, &(int32_t){FILL}, 1));
    commit_step(step);
}

/* Every seventh is large enough for several tiles. */
static model make_model(rng *r, int round) {
    model m = {types[(size_t)(round / 2) % LENGTH_OF(types)], .whole.ndims = DIMS, .size = 1};
    for (int d = 0; d < DIMS; d++) {
        uint64_t side = round % 7 == 0 ? 90 + rng_below(r, 30) : 1 + rng_below(r, 24);
        m.size *= m.whole.shape[d] = m.whole.count[d] = side;
    }
    m.untiled = round % 2;
    m.has_fill = m.untiled && rng_below(r, 2);
    m.values = test_alloc(m.size * sizeof *m.values);
    bool is_real = m.type > CKPT_U64;
    bool has_sign = m.type <= CKPT_I64 || (is_real && m.type != CKPT_C64 && m.type != CKPT_C128);
    for (size_t i = 0; i < m.size; i++) {
        uint64_t pick = rng_below(r, 5000);
        m.values[i] = is_real && pick < 9    ? NAN
                      : is_real && pick < 14 ? INFINITY
                                             : (double)(pick % 50) + (has_sign ? -20 : 10);
    }
    return m;
}

static int rounds(void) {
    return (soaking() ? 20 : 2) * (int)LENGTH_OF(types);
}

static double number_in(json_t *row, const char *key) {
    cr_assert(json_is_number(json_object_get(row, key)), "%s is no number", key);
    return json_number_value(json_object_get(row, key));
}

Test(model, stats_are_those_of_the_values_on_any_number_of_threads) {
    rng r = {1};
    for (int round = 0; round < rounds(); round++) {
        model m = make_model(&r, round);
        store(&r, &m, "a");
        double min = INFINITY, max = -INFINITY, sum = 0, finite = 0, nans = 0, infs = 0;
        for (size_t i = 0; i < m.size; i++) {
            if (!has_value(&m, i)) continue;
            double value = value_of(&m, i);
            *(isnan(value) ? &nans : isinf(value) ? &infs : &finite) += 1;
            if (!isfinite(value)) continue;
            min = fmin(min, value);
            max = fmax(max, value);
            sum += value;
        }
        run_result result = INSPECT("stats", "a", "--json", "--threads", "5");
        ASSERT_RAN(result);
        json_t *row = json_array_get(parsed(result), 0);
        cr_assert(number_in(row, "min") == min && number_in(row, "max") == max &&
                      fabs(number_in(row, "mean") - sum / finite) < 1e-13 &&
                      number_in(row, "nans") == nans && number_in(row, "infs") == infs,
                  "round %d: %s", round, result.report);
        cr_assert_str_eq(INSPECT("stats", "a", "--json", "--threads", "1").out, result.out);
    }
}

static void assert_ends_with(const char *path, const void *bytes, size_t size, size_t head) {
    size_t length = 0;
    const char *content = read_file(scratch("%s", path), &length);
    cr_assert_eq(length, head + size, "%s", path);
    cr_assert_eq(memcmp(content + head, bytes, size), 0, "%s", path);
}

Test(model, cat_and_extract_give_a_box_with_the_fill_in_its_holes) {
    rng r = {2};
    for (int round = 0; round < rounds(); round++) {
        model m = make_model(&r, round);
        store(&r, &m, "a");
        ckpt_box box = round % 14 == 0 ? m.whole : random_box(&r, &m, 1000);
        const char *options = text("--box %s --threads 3", box_text(&box));
        ASSERT_RAN(RUN_SHELL("ckpt-inspect cat a u %s >placed && ckpt-inspect cat a u %s | "
                             "cmp - placed && ckpt-inspect extract a out --force %s",
                             options, options, options));
        void *bytes = bytes_of(&m, &box, m.type);
        assert_ends_with("placed", bytes, cli_box_elements(&box) * ckpt_type_size(m.type), 0);
        free(bytes);
        ckpt_type in_npy = m.type == CKPT_BF16 ? CKPT_F32 : m.type;
        bytes = bytes_of(&m, &box, in_npy);
        assert_ends_with("out/u.npy", bytes, cli_box_elements(&box) * ckpt_type_size(in_npy), 128);
        free(bytes);
        ASSERT_CONTAINS(read_file(scratch("out/u.npy"), NULL) + 10,
                        text("(%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",)", box.count[0], box.count[1],
                             box.count[2]));
    }
}

static bool is_complex(ckpt_type type) {
    return type == CKPT_C64 || type == CKPT_C128;
}

Test(model, csv_has_a_row_for_each_value_of_the_box_in_c_order) {
    rng r = {3};
    for (int round = 0; round < rounds(); round++) {
        model m = make_model(&r, round);
        store(&r, &m, "a");
        ckpt_box box = random_box(&r, &m, 30);
        run_result result = INSPECT("dump", "a", "u", "--csv", "--box", box_text(&box));
        ASSERT_RAN(result);
        char *rest = result.out, row[128];
        cr_assert_str_eq(strsep(&rest, "\n"), is_complex(m.type)
                                                  ? "step,time,dim0,dim1,dim2,u.real,u.imag"
                                                  : "step,time,dim0,dim1,dim2,u");
        for (size_t n = 0; n < cli_box_elements(&box); n++) {
            uint64_t at[DIMS];
            size_t i = locate(&box, n, at);
            if (!has_value(&m, i)) continue;
            (void)snprintf(row, sizeof row, "1,,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%g%s", at[0],
                           at[1], at[2], value_of(&m, i), is_complex(m.type) ? ",0" : "");
            const char *line = strsep(&rest, "\n");
            if (!line || strcmp(line, row) != 0) cr_assert_fail("round %d lacks %s", round, row);
        }
        cr_assert_str_empty(rest);
    }
}

static char *position_of(const model *m, size_t i) {
    uint64_t at[DIMS];
    (void)locate(&m->whole, i, at);
    return text("at [%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]: ", at[0], at[1], at[2]);
}

/* What diff must find. The largest errors are of the numbers that agree, and that do not. */
typedef struct {
    size_t count, first, worst[2];
    double error[2];
} verdict;

static verdict judge(const model *a, const model *b, double rtol, double atol) {
    verdict v = {0};
    for (size_t i = 0; i < a->size; i++) {
        if (!a->stored[i] && !b->stored[i]) continue;
        double x = value_of(a, i), y = value_of(b, i), error = fabs(x - y);
        bool both = has_value(a, i) && has_value(b, i), finite = both && isfinite(error);
        bool differs =
            finite ? error > atol + rtol * fabs(y) : !both || (x != y && !(isnan(x) && isnan(y)));
        if (differs && v.count++ == 0) v.first = i;
        if (!finite || error <= v.error[differs]) continue;
        v.error[differs] = error;
        v.worst[differs] = i;
    }
    return v;
}

static void assert_verdict(const model *m, run_result result, verdict v, bool tolerant) {
    ASSERT_EXIT(result, v.count > 0);
    if (v.count > 0)
        ASSERT_CONTAINS(result.out, text("u: differs in %zu of %zu elements, first %s", v.count,
                                         m->size, position_of(m, v.first)));
    bool differs = v.count > 0;
    const char *line = strstr(result.out, text("largest error %g ", v.error[differs]));
    cr_assert_eq(line != NULL, tolerant && v.error[differs] > 0, "%s", result.report);
    if (line) ASSERT_CONTAINS(line, position_of(m, v.worst[differs]));
}

Test(model, diff_counts_what_differs_and_finds_the_largest_error) {
    rng r = {4};
    for (int round = 0; round < rounds(); round++) {
        model a = make_model(&r, round), b = a;
        store(&r, &a, "a");
        b.values =
            memcpy(test_alloc(b.size * sizeof *b.values), a.values, b.size * sizeof *b.values);
        for (uint64_t left = rng_below(&r, 30); left > 0; left--)
            b.values[rng_below(&r, b.size)] += (double)(1 + rng_below(&r, 9));
        if (round % 4 == 2) b.values[rng_below(&r, b.size)] = 12;
        store(&r, &b, "b");
        assert_verdict(&a, INSPECT("diff", "a", "b", "--threads", "4"), judge(&a, &b, 0, 0), false);
        b.type = types[rng_below(&r, 2)];
        store(&r, &b, "b");
        assert_verdict(&a, INSPECT("diff", "a", "b", "--rtol", "0.125", "--atol", "1"),
                       judge(&a, &b, 0.125, 1), true);
        assert_verdict(&a, INSPECT("diff", "a", "b", "--atol", "99"), judge(&a, &b, 0, 99), true);
    }
}

typedef struct {
    const model *m;
    cli_tiling tiling;
    ckpt_box box;
    uint8_t *visits;
    size_t next; /* no tile in order starts before this index */
} tile_check;

static ckpt_status check_tile(void *context, const cli_tile *tile) {
    tile_check *check = context;
    size_t count = cli_box_elements(&tile->box);
    ckpt_box inside = cli_box_clip(&tile->box, &check->box);
    cr_assert(count > 0 && count <= check->tiling.room && cli_box_elements(&inside) == count);
    cr_assert(!check->tiling.in_order || index_of(&tile->box, 0) >= check->next);
    check->next = index_of(&tile->box, count - 1) + 1;
    for (size_t n = 0; n < count; n++)
        check->visits[index_of(&tile->box, n)]++;
    return CKPT_OK;
}

Test(model, tiles_keep_their_order_and_cover_what_they_must_once) {
    rng r = {5};
    for (int round = 1; round < 4 * rounds(); round += round % 7 == 6 ? 2 : 1) {
        model m = make_model(&r, round);
        store(&r, &m, "a");
        ckpt_container *c = NULL;
        ckpt_entry entry;
        tile_check check = {&m, .box = random_box(&r, &m, 1000), .visits = test_alloc(m.size)};
        check.tiling = (cli_tiling){.entries = &entry,
                                    .room = 1 + rng_below(&r, 400),
                                    .visit = check_tile,
                                    .context = &check,
                                    .preferred = rng_below(&r, 50),
                                    .long_rows = rng_below(&r, 2),
                                    .in_order = rng_below(&r, 2),
                                    .with_holes = rng_below(&r, 2)};
        ASSERT_OK(ckpt_open_serial(scratch("a"), CKPT_READ, NULL, &c));
        ASSERT_OK(ckpt_select(c, 1, check.tiling.readers));
        ASSERT_OK(ckpt_stat(check.tiling.readers[0], "u", &entry));
        ASSERT_OK(cli_each_tile(&check.tiling, &check.box));
        size_t wrong = 0;
        for (size_t n = 0; n < cli_box_elements(&check.box); n++) {
            size_t i = index_of(&check.box, n);
            wrong += check.visits[i] > 1 ||
                     (!check.visits[i] && (m.stored[i] || check.tiling.with_holes));
        }
        cr_assert_eq(wrong, 0, "round %d", round);
        ASSERT_OK(ckpt_finish(check.tiling.readers[0], true));
        ASSERT_OK(ckpt_close(c));
    }
}
