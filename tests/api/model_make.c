/* Makes a random step from a seed. */
#include "tests/api/model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    model *m;
    rng r;
    int version;
    unsigned active;
} maker;

void *model_alloc(model *m, size_t size) {
    void *data = ckpt__arena_alloc(&m->memory, size + 1);
    CHECK(data);
    return memset(data, 0, size + 1);
}

static uint64_t below(maker *k, uint64_t bound) {
    return rng_below(&k->r, bound);
}

static int active_rank(maker *k) {
    for (;;) {
        int rank = (int)below(k, (uint64_t)k->m->writers);
        if (k->active >> rank & 1) return rank;
    }
}

static unsigned some_active_ranks(maker *k) {
    unsigned one = 1U << active_rank(k);
    return one | ((unsigned)rng_next(&k->r) & k->active);
}

/* Runs of zeros, of bytes that compress and of bytes that do not. Some change with the version. */
static uint8_t *make_bytes(maker *k, size_t size) {
    uint8_t *data = model_alloc(k->m, size);
    for (size_t at = 0, run = 0; at < size; at += run) {
        run = 1 + below(k, 8192 + size / 2);
        if (run > size - at) run = size - at;
        rng bytes = {rng_next(&k->r)};
        if (one_in(&k->r, 3)) bytes.state += (uint64_t)k->version;
        uint64_t kind = rng_below(&bytes, 4);
        if (kind > 0) rng_fill(&bytes, data + at, run);
        for (size_t i = 0; kind == 1 && i < run; i++)
            data[at + i] &= i % 8 == 0 ? 3 : 0;
    }
    return data;
}

static uint64_t make_size(maker *k) {
    static const uint64_t bounds[] = {1, 10, 300, 300, 5000, 5000, 20000, 20000, 70000, 700000};
    uint64_t size = below(k, bounds[below(k, LENGTH_OF(bounds))]);
    return one_in(&k->r, 6) ? size / 4096 * 4096 : size;
}

static const char *make_name(maker *k, const char *format, int index) {
    static const char *const folders[] = {"", "", "a/", "a/b/", "a.", "a b/", "\xc3\xa9/", "~/"};
    char name[64];
    snprintf(name, sizeof name, format, folders[below(k, LENGTH_OF(folders))], index);
    return ckpt__arena_text(&k->m->memory, name);
}

static ckpt_type make_type(maker *k) {
    return (ckpt_type)(CKPT_I8 + below(k, CKPT_BOOL));
}

static void make_file(maker *k, model_entry *e) {
    e->entry.shared = one_in(&k->r, 4);
    e->entry.writer = active_rank(k);
    e->entry.size = make_size(k);
    e->flags = e->entry.shared ? CKPT_SHARED : 0;
    e->putters = e->entry.shared ? some_active_ranks(k) : 1U << e->entry.writer;
    e->round = (int)below(k, ROUNDS);
    e->data = make_bytes(k, e->entry.size);
}

static ckpt_box make_shape(maker *k, ckpt_entry *array) {
    array->type = make_type(k);
    array->ndims = (int)below(k, one_in(&k->r, 3) ? CKPT_MAX_DIMS + 1 : 4);
    if (array->type == CKPT_TEXT && array->ndims == 0) array->ndims = 1;
    uint64_t elements = 1 + make_size(k) / ckpt_type_size(array->type);
    ckpt_box whole = {.ndims = array->ndims};
    for (int d = 0; d < array->ndims; d++) {
        double side = pow((double)elements, 1.0 / (array->ndims - d));
        uint64_t extent = 1 + below(k, (uint64_t)(2 * side));
        elements = 1 + elements / extent;
        array->shape[d] = whole.shape[d] = whole.count[d] = one_in(&k->r, 60) ? 0 : extent;
    }
    return whole;
}

/* Cuts a random block in two along one of the first `ndims` dimensions. A half may be empty. */
static void split_block(maker *k, model_entry *e, int ndims) {
    ckpt_box *low = &e->blocks[below(k, (uint64_t)e->block_count)].box;
    ckpt_box *high = &e->blocks[e->block_count++].box;
    uint64_t d = below(k, (uint64_t)ndims);
    *high = *low;
    low->count[d] = below(k, low->count[d] + 1);
    high->start[d] += low->count[d];
    high->count[d] -= low->count[d];
}

static void make_boxes(maker *k, model_entry *e, const ckpt_box *whole) {
    e->blocks[e->block_count++].box = *whole;
    if (whole->ndims == 0) return;
    int blocks = 1 + (int)below(k, one_in(&k->r, 3) ? MAX_BLOCKS : 8);
    uint64_t kind = below(k, 4);
    e->flags = kind == 0 ? CKPT_JOINED : kind == 1 ? CKPT_UNTILED : 0;
    while (e->block_count < blocks)
        split_block(k, e, e->flags == CKPT_JOINED ? 1 : whole->ndims);
    for (int i = 0; i < blocks && e->flags == CKPT_UNTILED; i++)
        e->blocks[i].box = random_box(&k->r, &e->entry);
}

static void deal_blocks(maker *k, model_entry *e) {
    for (int i = 0; i < e->block_count; i++) {
        model_block block = e->blocks[i];
        block.writer = active_rank(k);
        block.round = (int)below(k, ROUNDS);
        int at = i;
        for (; at > 0 && e->blocks[at - 1].writer * ROUNDS + e->blocks[at - 1].round >
                             block.writer * ROUNDS + block.round;
             at--)
            e->blocks[at] = e->blocks[at - 1];
        e->blocks[at] = block;
    }
}

static void make_array(maker *k, model_entry *e) {
    e->entry.is_array = true;
    e->entry.writer = -1;
    ckpt_box whole = make_shape(k, &e->entry);
    make_boxes(k, e, &whole);
    deal_blocks(k, e);

    size_t element = ckpt_type_size(e->entry.type), size = box_elements(&whole) * element;
    e->data = model_alloc(k->m, size);
    e->covered = model_alloc(k->m, size);
    uint8_t one[16];
    view ones = {memset(one, 1, sizeof one), one, sizeof one, {0}};
    uint64_t rows = 0;
    for (model_block *b = e->blocks; b < e->blocks + e->block_count; b++) {
        if (e->flags == CKPT_JOINED) b->box.start[0] = rows;
        rows += b->box.count[0];
        b->data = make_bytes(k, box_elements(&b->box) * element);
        e->entry.size += box_elements(&b->box) * element;
        copy_box(&b->box, element, global_view(&b->box, element, e->data),
                 dense_view(&b->box, element, b->data), NULL);
        copy_box(&b->box, element, global_view(&b->box, element, e->covered), ones, NULL);
    }
    e->entry.untiled = e->entry.size != size || memchr(e->covered, 0, size);
}

static void make_attr(maker *k, model_attr *a, int index) {
    model *m = k->m;
    if (m->entry_count > 0 && one_in(&k->r, 2))
        a->owner = m->entries[below(k, (uint64_t)m->entry_count)].entry.name;
    a->attr.key = ckpt__arena_text(&m->memory, (char[]){'k', (char)('0' + index), '\0'});
    a->attr.type = make_type(k);
    a->attr.count = make_size(k) / 16;
    a->values = make_bytes(k, a->attr.count * ckpt_type_size(a->attr.type));
    a->putters = some_active_ranks(k);
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const model_entry *)a)->entry.name, ((const model_entry *)b)->entry.name);
}

model *make_model(uint64_t seed, int version, int writers, unsigned active) {
    model *m = calloc(1, sizeof *m);
    CHECK(m);
    m->seed = seed;
    m->writers = writers;
    maker k = {m, {seed}, version, active & ((1U << writers) - 1)};
    if (k.active == 0) return m;

    m->entry_count = 1 + (int)below(&k, MAX_ENTRIES);
    for (int i = 0; i < m->entry_count; i++) {
        m->entries[i].entry.name = make_name(&k, "%sentry%d", i);
        (one_in(&k.r, 2) ? make_file : make_array)(&k, &m->entries[i]);
    }
    qsort(m->entries, (size_t)m->entry_count, sizeof m->entries[0], by_name);
    m->attr_count = (int)below(&k, MAX_ATTRS + 1);
    for (int i = 0; i < m->attr_count; i++)
        make_attr(&k, &m->attrs[i], i);
    return m;
}

void free_model(model *m) {
    ckpt__arena_free(&m->memory);
    free(m);
}
