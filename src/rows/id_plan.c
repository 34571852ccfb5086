/* A stable radix sort, from the highest digit down. It takes 12 bytes an id, and up to as much
 * again while it refines a plan. */
#include "id_plan.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, FEW_ROWS = 24 };

static unsigned bits_of(uint64_t value) {
    return value > 0 ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* The shift that leaves a digit of at most `bits` from values up to `highest`. */
static unsigned digit_shift(uint64_t highest, unsigned bits, unsigned least) {
    return bits_of(highest) > least + bits ? bits_of(highest) - bits : least;
}

static void counts_to_starts(uint32_t *counts, size_t digits) {
    for (uint32_t digit = 0, start = 0; digit < digits; digit++) {
        start += counts[digit];
        counts[digit] = start - counts[digit];
    }
}

static void insertion_sort(ckpt_id_row *rows, size_t count) {
    for (size_t i = 1; i < count; i++) {
        ckpt_id_row next = rows[i];
        size_t at = i;
        for (; at > 0 && rows[at - 1].id > next.id; at--)
            rows[at] = rows[at - 1];
        rows[at] = next;
    }
}

/* Takes rows that ascend by id >> from, and makes them ascend by id >> to. */
static ckpt_status refine(ckpt_id_row *rows, size_t count, unsigned from, unsigned to,
                          ckpt_mapping *scratch);

/* The same for rows that all have one id >> from. */
static ckpt_status refine_run(ckpt_id_row *rows, size_t count, unsigned from, unsigned to,
                              ckpt_mapping *scratch) {
    uint64_t mask = (UINT64_C(1) << from) - 1;
    unsigned shift = digit_shift(mask, (unsigned)ckpt__min(bits_of(count), DIGIT_BITS), to);
    size_t digits = (mask >> shift) + 1;
    uint32_t starts[DIGITS];
    memset(starts, 0, digits * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[(rows[i].id & mask) >> shift]++;
    if (starts[(rows[0].id & mask) >> shift] < count) {
        if (scratch->size < count * sizeof *rows)
            if (!ckpt__mapping_allocate(scratch, count * sizeof *rows)) return CKPT_NO_MEMORY();
        const ckpt_id_row *copy = memcpy(scratch->data, rows, count * sizeof *rows);
        counts_to_starts(starts, digits);
        for (size_t i = 0; i < count; i++)
            rows[starts[(copy[i].id & mask) >> shift]++] = copy[i];
    }
    return refine(rows, count, shift, to, scratch);
}

static ckpt_status refine(ckpt_id_row *rows, size_t count, unsigned from, unsigned to,
                          ckpt_mapping *scratch) {
    for (size_t first = 0, end = 0; from > to && first < count; first = end) {
        bool ascends = true;
        for (end = first + 1; end < count && (rows[end].id ^ rows[first].id) >> from == 0; end++)
            ascends &= rows[end - 1].id >> to <= rows[end].id >> to;
        if (ascends) continue;
        if (end - first <= FEW_ROWS)
            insertion_sort(rows + first, end - first);
        else
            CKPT_TRY(refine_run(rows + first, end - first, from, to, scratch));
    }
    return CKPT_OK;
}

static ckpt_status name_stray_id(ckpt_id_list list, ckpt_status outside) {
    size_t i = 0;
    while (i + 1 < list.count && (uint64_t)list.ids[i] - list.base < list.total)
        i++;
    return CKPT_FAIL(outside,
                     "id %" PRId64 ", at index %" PRIu64 " of the list, is out of range: there are "
                     "%" PRIu64 " rows, and ids count from %" PRIu64,
                     list.ids[i], i + list.base, list.total, list.base);
}

/* Sorts by the first digit, straight from the caller's list. */
static ckpt_status make_plan(ckpt_id_plan *plan, ckpt_id_list list, unsigned shift,
                             ckpt_status outside) {
    uint32_t starts[DIGITS] = {0};
    uint64_t highest = 0;
    plan->shift = shift = digit_shift(list.total - (list.total > 0), DIGIT_BITS, shift);
    if (list.count == 0) return CKPT_OK;
    for (size_t i = 0; i < list.count; i++) {
        uint64_t id = (uint64_t)list.ids[i] - list.base;
        highest = ckpt__max(highest, id);
        starts[(id >> shift) % DIGITS]++;
    }
    if (highest >= list.total) return name_stray_id(list, outside);
    plan->end = highest + 1;
    if (!ckpt__mapping_allocate(&plan->memory, list.count * sizeof(ckpt_id_row)))
        return CKPT_NO_MEMORY();
    ckpt_id_row *sorted = plan->sorted = plan->memory.data;
    counts_to_starts(starts, DIGITS);
    for (size_t i = 0; i < list.count; i++) {
        uint64_t id = (uint64_t)list.ids[i] - list.base;
        sorted[starts[id >> shift]++] = (ckpt_id_row){id, (uint32_t)i};
    }
    return CKPT_OK;
}

static void free_plans(ckpt_id_plan **link, bool even_if_used) {
    while (*link) {
        ckpt_id_plan *plan = *link;
        if (plan->users > 0 && !even_if_used) {
            link = &plan->next;
            continue;
        }
        *link = plan->next;
        ckpt__mapping_free(&plan->memory);
        free(plan);
    }
}

static ckpt_status find_or_make(ckpt_id_plan **plans, ckpt_id_list list, unsigned shift,
                                ckpt_status outside, ckpt_id_plan **out) {
    ckpt_id_plan made = {.hash = ckpt__hash(list.ids, list.count * sizeof *list.ids),
                         .base = list.base,
                         .count = list.count};
    for (*out = *plans; *out; *out = (*out)->next)
        if (memcmp(&(*out)->hash, &made.hash, sizeof made.hash) == 0 && (*out)->base == list.base)
            return (*out)->end <= list.total ? CKPT_OK : name_stray_id(list, outside);
    free_plans(plans, false);
    CKPT_TRY(make_plan(&made, list, shift, outside));
    *out = malloc(sizeof made);
    if (!*out) {
        ckpt__mapping_free(&made.memory);
        return CKPT_NO_MEMORY();
    }
    made.next = *plans;
    *(*plans = *out) = made;
    return CKPT_OK;
}

ckpt_status ckpt__plan_ids(ckpt_id_plan **plans, ckpt_id_list list, unsigned shift,
                           ckpt_status outside, ckpt_id_plan **out) {
    if (list.count > 0 && !list.ids) return CKPT_FAIL(CKPT_EARG, "the list of ids is NULL");
    if (list.count > UINT32_MAX)
        return CKPT_FAIL(CKPT_ELIMIT, "one call takes fewer than 2^32 ids; make several");
    ckpt_id_plan *plan = NULL;
    CKPT_TRY(find_or_make(plans, list, shift, outside, &plan));
    ckpt_mapping scratch = {0};
    ckpt_status status = refine(plan->sorted, plan->count, plan->shift, shift, &scratch);
    ckpt__mapping_free(&scratch);
    CKPT_TRY(status);
    plan->shift = (unsigned)ckpt__min(plan->shift, shift);
    plan->users++;
    *out = plan;
    return CKPT_OK;
}

void ckpt__id_plans_free(ckpt_id_plan **plans) {
    free_plans(plans, true);
}
