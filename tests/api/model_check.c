/* Compares a step with its model: every listing, and random ranges and boxes. */
#include "tests/api/model.h"

static void check_entry(const ckpt_entry *got, const model_entry *e) {
    CHECK_TEXT(got->name, e->entry.name);
    CHECK_EQ(got->is_array, e->entry.is_array);
    CHECK_EQ(got->shared, e->entry.shared);
    CHECK_EQ(got->size, e->entry.size);
    if (got->shared)
        CHECK(got->writer >= 0 && e->putters >> got->writer & 1);
    else
        CHECK_EQ(got->writer, e->entry.writer);
    if (!got->is_array) return;
    CHECK_EQ(got->type, e->entry.type);
    CHECK_EQ(got->ndims, e->entry.ndims);
    CHECK_EQ(got->untiled, e->entry.untiled);
    for (int d = 0; d < got->ndims; d++)
        CHECK_EQ(got->shape[d], e->entry.shape[d]);
}

/* What a call listed, to be matched item by item. */
typedef struct {
    const ckpt_entry *entries;
    size_t count, matched;
} listing;

static void match_next(listing *list, const model_entry *e) {
    CHECK_THAT(list->matched < list->count, "%s is not listed", e->entry.name);
    check_entry(&list->entries[list->matched++], e);
}

static void check_list(ckpt_reader *r, const model *m, const char *prefix) {
    listing list = {0};
    CHECK_OK(ckpt_list(r, prefix, &list.entries, &list.count));
    for (const model_entry *e = m->entries; e < m->entries + m->entry_count; e++)
        if (!prefix || strncmp(e->entry.name, prefix, strlen(prefix)) == 0) match_next(&list, e);
    CHECK_EQ(list.count, list.matched);
}

static void check_files_by_writer(const job *j, ckpt_reader *r, const model *m) {
    listing assigned = {0};
    CHECK_OK(ckpt_assigned_files(r, &assigned.entries, &assigned.count));
    for (int writer = 0; writer < m->writers; writer++) {
        listing own = {0};
        CHECK_OK(ckpt_writer_files(r, writer, &own.entries, &own.count));
        for (const model_entry *e = m->entries; e < m->entries + m->entry_count; e++) {
            ckpt_entry stored;
            CHECK_OK(ckpt_stat(r, e->entry.name, &stored));
            check_entry(&stored, e);
            if (stored.writer != writer) continue;
            match_next(&own, e);
            if (!stored.shared && writer * j->size / m->writers == j->rank)
                match_next(&assigned, e);
        }
        CHECK_EQ(own.count, own.matched);
    }
    CHECK_EQ(assigned.count, assigned.matched);
}

static void check_blocks(ckpt_reader *r, const model_entry *e, int writer) {
    const ckpt_box *boxes = NULL;
    size_t count = 0, matched = 0;
    CHECK_OK(ckpt_writer_blocks(r, e->entry.name, writer, &boxes, &count));
    for (const model_block *b = e->blocks; b < e->blocks + e->block_count; b++) {
        if (b->writer != writer || box_elements(&b->box) == 0) continue;
        CHECK_THAT(matched < count, "%s lacks a block", e->entry.name);
        const ckpt_box *box = &boxes[matched++];
        CHECK_EQ(box->ndims, b->box.ndims);
        for (int d = 0; d < box->ndims; d++) {
            CHECK_EQ(box->shape[d], b->box.shape[d]);
            CHECK_EQ(box->start[d], b->box.start[d]);
            CHECK_EQ(box->count[d], b->box.count[d]);
        }
    }
    CHECK_EQ(count, matched);
}

static void check_attrs(ckpt_reader *r, const model *m, const char *owner) {
    const ckpt_attr *listed = NULL;
    size_t count = 0, matched = 0;
    CHECK_OK(ckpt_list_attrs(r, owner, &listed, &count));
    for (const model_attr *a = m->attrs; a < m->attrs + m->attr_count; a++) {
        if (a->owner != owner) continue;
        CHECK_THAT(matched < count, "attribute %s is not listed", a->attr.key);
        const ckpt_attr *attr = &listed[matched++];
        CHECK_TEXT(attr->key, a->attr.key);
        CHECK_EQ(attr->type, a->attr.type);
        CHECK_EQ(attr->count, a->attr.count);

        const void *values = NULL;
        size_t length = 0, element = ckpt_type_size(attr->type);
        CHECK_OK(ckpt_get_attr(r, owner, attr->key, attr->type, &values, &length));
        CHECK_EQ(length, attr->count);
        CHECK_EQ((uintptr_t)values % (element < 8 ? element : 8), 0);
        size_t size = length * element + (attr->type == CKPT_TEXT);
        CHECK(size == 0 || memcmp(values, a->values, size) == 0);
    }
    CHECK_EQ(count, matched);
}

static void check_index(const job *j, ckpt_reader *r, const model *m) {
    uint64_t bytes = 0;
    for (const model_entry *e = m->entries; e < m->entries + m->entry_count; e++) {
        bytes += e->entry.size;
        check_attrs(r, m, e->entry.name);
        for (int writer = 0; writer < m->writers && e->entry.is_array; writer++)
            check_blocks(r, e, writer);
    }
    CHECK_EQ(ckpt_reader_step(r)->writers, m->writers);
    CHECK_EQ(ckpt_reader_step(r)->entries, m->entry_count);
    CHECK_EQ(ckpt_reader_step(r)->bytes, bytes);
    static const char *const prefixes[] = {NULL, "", "a", "a/", "a/b/entry1", "\xc3", "none"};
    for (size_t i = 0; i < LENGTH_OF(prefixes); i++)
        check_list(r, m, prefixes[i]);
    check_files_by_writer(j, r, m);
    check_attrs(r, m, NULL);
    CHECK_STATUS(ckpt_stat(r, "a/entry", &(ckpt_entry){0}), CKPT_ENOENT);
}

/* Memory that a fetch should turn into `expected`, gaps and margins included. */
typedef struct {
    const char *name;
    const uint8_t *got, *expected;
    size_t size;
} request;

static request request_range(ckpt_reader *r, model *m, rng *dice, const model_entry *e) {
    uint64_t offset = 0, size = e->entry.size;
    if (one_in(dice, 2)) {
        offset = rng_below(dice, size + 1);
        size = rng_below(dice, size - offset + 1);
    }
    uint8_t *got = memset(model_alloc(m, size), 0xA5, size);
    CHECK_OK(ckpt_get_file(r, e->entry.name, offset, size, got));
    return (request){e->entry.name, got, e->data + offset, size};
}

static request request_box(ckpt_reader *r, model *m, rng *dice, const model_entry *e) {
    size_t element = ckpt_type_size(e->entry.type);
    ckpt_box box = random_box(dice, &e->entry);
    rng same_dice = *dice;
    view got = random_view(m, dice, &box, element);
    view expected = random_view(m, &same_dice, &box, element);
    copy_box(&box, element, expected, global_view(&box, element, e->data), e->covered);
    if (one_in(dice, 2)) memset(box.shape, 0, sizeof box.shape);
    CHECK_OK(ckpt_get_array(r, e->entry.name, e->entry.type, &box,
                            box_elements(&box) > 0 ? got.first : NULL, e->flags & CKPT_UNTILED));
    return (request){e->entry.name, got.memory, expected.memory, got.size};
}

static void check_routed(ckpt_reader *r, const model_entry *e) {
    const char *path = NULL;
    CHECK_OK(ckpt_route_read(r, e->entry.name, &path));
    CHECK_EQ(file_size(path), e->entry.size);
    CHECK(memcmp(read_file(path, NULL), e->data, e->entry.size) == 0);
}

static void check_fetch(ckpt_reader *r, model *m, rng *dice, bool last) {
    request requests[2 * MAX_ENTRIES];
    int count = one_in(dice, 6) ? 0 : 2 * m->entry_count;
    for (int i = 0; i < count; i++) {
        const model_entry *e = &m->entries[rng_below(dice, (uint64_t)m->entry_count)];
        requests[i] = (e->entry.is_array ? request_box : request_range)(r, m, dice, e);
        if (!e->entry.is_array && one_in(dice, 20)) check_routed(r, e);
    }
    CHECK_OK(last ? ckpt_finish(r, true) : ckpt_fetch(r));
    for (int i = 0; i < count; i++)
        CHECK_THAT(memcmp(requests[i].got, requests[i].expected, requests[i].size) == 0,
                   "seed %" PRIu64 ": wrong bytes from %s", m->seed, requests[i].name);
}

void check_model(const job *j, ckpt_reader *r, model *m) {
    rng dice = {m->seed * 64 + (uint64_t)j->size * 8 + (uint64_t)j->rank};
    check_index(j, r, m);
    check_fetch(r, m, &dice, false);
    check_fetch(r, m, &dice, true);
}
