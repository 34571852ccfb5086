#include "compare.h"

#include "numbers.h"
#include "util/bytes.h"

#include <math.h>

static bool is_quantity(ckpt_type type) {
    return ckpt_is_numeric(type) && type != CKPT_BOOL;
}

bool inspect_tolerates(const inspect_tolerance *tolerance, ckpt_type a, ckpt_type b) {
    return tolerance->given && is_quantity(a) && is_quantity(b);
}

/* Positions are elements of the pieces. */
typedef struct {
    inspect_tolerance tolerance;
    const inspect_piece *a, *b;
    size_t string;      /* elements in a string; 1 for numbers */
    size_t next_string; /* where the last one that was counted ends */
    uint64_t count;
    size_t first, worst;
    double error; /* 0 while there is no worst */
    bool worst_differs;
} comparer;

static const uint8_t *element_of(const inspect_piece *piece, size_t at) {
    return piece->bytes + at * ckpt_type_size(piece->type);
}

static inline void count_difference(comparer *c, size_t at) {
    if (at < c->next_string) return;
    if (c->string > 1) c->next_string = at - at % c->string + c->string;
    if (c->count++ == 0) c->first = at;
}

/* Tells whether holes decide this element, so that its values do not count. */
static inline bool decided_by_holes(comparer *c, size_t at) {
    if (inspect_is_hole(c->a, at) && inspect_is_hole(c->b, at)) return true;
    if (!inspect_lacks_value(c->a, at) && !inspect_lacks_value(c->b, at)) return false;
    count_difference(c, at);
    return true;
}

static bool is_identical(const comparer *c, size_t first, size_t count) {
    const inspect_piece *a = c->a, *b = c->b;
    if (a->type != b->type ||
        memcmp(element_of(a, first), element_of(b, first), count * ckpt_type_size(a->type)) != 0)
        return false;
    if (a->holes && b->holes) return memcmp(a->holes + first, b->holes + first, count) == 0;
    const uint8_t *holes = a->holes ? a->holes : b->holes;
    return !holes || !memchr(holes + first, 1, count);
}

static inline void compare_bits_of(size_t width, comparer *c, size_t first, size_t count) {
    const uint8_t *a = c->a->bytes, *b = c->b->bytes;
    bool holes = c->a->holes || c->b->holes;
    for (size_t at = first; at < first + count; at++)
        if (!(holes && decided_by_holes(c, at)) &&
            memcmp(a + at * width, b + at * width, width) != 0)
            count_difference(c, at);
}

/* With a constant width, comparing an element compiles to one instruction. */
static void compare_bits(comparer *c, size_t first, size_t count) {
    size_t width = ckpt_type_size(c->a->type);
    switch (width) {
    case 1: compare_bits_of(1, c, first, count); break;
    case 4: compare_bits_of(4, c, first, count); break;
    case 8: compare_bits_of(8, c, first, count); break;
    default: compare_bits_of(width, c, first, count); break;
    }
}

static bool outranks(bool differs, double error, bool other_differs, double other_error) {
    return differs != other_differs ? differs : error > other_error;
}

static inline void judge(comparer *c, size_t at, double error, double size) {
    bool differs = error > c->tolerance.absolute + c->tolerance.relative * size;
    if (differs) count_difference(c, at);
    if (!outranks(differs, error, c->worst_differs, c->error)) return;
    c->worst = at;
    c->error = error;
    c->worst_differs = differs;
}

static bool is_same_part(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

/* Of any numeric types, as real and imaginary parts. */
static void compare_one(comparer *c, size_t at, const double a[2], const double b[2]) {
    if (!isfinite(a[0]) || !isfinite(a[1]) || !isfinite(b[0]) || !isfinite(b[1])) {
        if (!is_same_part(a[0], b[0]) || !is_same_part(a[1], b[1])) count_difference(c, at);
        return;
    }
    ckpt_type x = c->a->type, y = c->b->type;
    double apart = a[0] - b[0];
    if ((inspect_is_long(x) || inspect_is_long(y)) && !inspect_is_complex(x) &&
        !inspect_is_complex(y))
        apart = (double)(inspect_exact(x, element_of(c->a, at)) -
                         inspect_exact(y, element_of(c->b, at)));
    judge(c, at, inspect_magnitude(apart, a[1] - b[1]), inspect_magnitude(b[0], b[1]));
}

static void compare_complex(comparer *c, size_t first, size_t count) {
    double a[INSPECT_BATCH][2], b[INSPECT_BATCH][2];
    /* Every number fits this type, so neither conversion fails. */
    (void)ckpt_convert(CKPT_C128, a, c->a->type, element_of(c->a, first), count);
    (void)ckpt_convert(CKPT_C128, b, c->b->type, element_of(c->b, first), count);
    for (size_t i = 0; i < count; i++)
        if (!decided_by_holes(c, first + i)) compare_one(c, first + i, a[i], b[i]);
}

static void compare_reals(comparer *c, size_t first, size_t count) {
    double room[2][INSPECT_BATCH];
    const double *a = inspect_reals(c->a->type, element_of(c->a, first), count, room[0]);
    const double *b = inspect_reals(c->b->type, element_of(c->b, first), count, room[1]);
    bool holes = c->a->holes || c->b->holes;
    bool rounded = inspect_is_long(c->a->type) || inspect_is_long(c->b->type);
    for (size_t i = 0; i < count; i++) {
        if (holes && decided_by_holes(c, first + i)) continue;
        double error = fabs(a[i] - b[i]);
        if (isfinite(error) && !rounded)
            judge(c, first + i, error, fabs(b[i]));
        else
            compare_one(c, first + i, (double[]){a[i], 0}, (double[]){b[i], 0});
    }
}

static inspect_spot spot_at(const inspect_piece pieces[2], const ckpt_box *box, size_t at) {
    inspect_spot spot = {.found = true};
    cli_box_locate(box, at, spot.at);
    for (int side = 0; side < 2; side++) {
        spot.lacks_value[side] = inspect_lacks_value(&pieces[side], at);
        memcpy(spot.values[side], element_of(&pieces[side], at), ckpt_type_size(pieces[side].type));
    }
    return spot;
}

void inspect_compare(const inspect_tolerance *tolerance, const inspect_piece pieces[2],
                     const ckpt_box *box, inspect_differences *out) {
    comparer c = {*tolerance, &pieces[0], &pieces[1], .string = 1};
    if (c.a->type == CKPT_TEXT && box->ndims > 0) c.string = box->count[box->ndims - 1];
    void (*compare)(comparer *, size_t, size_t) =
        !inspect_tolerates(tolerance, c.a->type, c.b->type)              ? compare_bits
        : inspect_is_complex(c.a->type) || inspect_is_complex(c.b->type) ? compare_complex
                                                                         : compare_reals;
    for (size_t first = 0, total = cli_box_elements(box); first < total; first += INSPECT_BATCH) {
        size_t count = ckpt__min(total - first, INSPECT_BATCH);
        if (!is_identical(&c, first, count)) compare(&c, first, count);
    }
    *out =
        (inspect_differences){.count = c.count, .error = c.error, .worst_differs = c.worst_differs};
    if (c.count > 0) out->first = spot_at(pieces, box, c.first);
    if (c.error > 0) out->worst = spot_at(pieces, box, c.worst);
}

static bool precedes(const inspect_spot *a, const inspect_spot *b) {
    if (!a->found || !b->found) return a->found;
    int d = 0;
    while (d + 1 < CKPT_MAX_DIMS && a->at[d] == b->at[d])
        d++;
    return a->at[d] < b->at[d];
}

void inspect_merge_differences(inspect_differences *into, const inspect_differences *more) {
    into->count += more->count;
    if (precedes(&more->first, &into->first)) into->first = more->first;
    bool ties = more->worst_differs == into->worst_differs && more->error == into->error;
    if (ties ? !precedes(&more->worst, &into->worst)
             : !outranks(more->worst_differs, more->error, into->worst_differs, into->error))
        return;
    into->worst = more->worst;
    into->error = more->error;
    into->worst_differs = more->worst_differs;
}
