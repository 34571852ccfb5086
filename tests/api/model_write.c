/* Writes a model through every kind of put. Memory is spoilt as soon as the library has no more
 * claim on it, so a late read shows as wrong bytes. */
#include "tests/api/model.h"

#include <unistd.h>

typedef struct {
    const job *j;
    ckpt_writer *w;
    model *m;
    rng r;
    ckpt_buffer lent;  /* of view */
    ckpt_buffer paths; /* of const char *, also lent */
} putter;

static void take_back(putter *p) {
    for (size_t i = 0; i < CKPT_COUNT(view, p->lent); i++)
        memset(CKPT_ITEMS(view, p->lent)[i].memory, 0xEE, CKPT_ITEMS(view, p->lent)[i].size);
    for (size_t i = 0; i < CKPT_COUNT(const char *, p->paths); i++)
        CHECK(unlink(CKPT_ITEMS(const char *, p->paths)[i]) == 0);
    ckpt__buffer_free(&p->lent);
    ckpt__buffer_free(&p->paths);
}

static void lend(putter *p, view v, unsigned flags) {
    if (flags & CKPT_COPY)
        memset(v.memory, 0xEE, v.size);
    else
        ckpt__buffer_add(&p->lent, &v, sizeof v);
}

static void put_from_memory(putter *p, const model_entry *e, unsigned flags) {
    view v = {.memory = model_alloc(p->m, e->entry.size), .size = e->entry.size};
    memcpy(v.memory, e->data, v.size);
    CHECK_OK(ckpt_put_file(p->w, e->entry.name, v.size > 0 ? v.memory : NULL, v.size, flags));
    lend(p, v, flags);
}

static void put_from_path(putter *p, const model_entry *e, unsigned flags) {
    const char *path = text("%s/source-%d-%td", p->j->dir, p->j->rank, e - p->m->entries);
    write_file(path, e->data, e->entry.size);
    CHECK_OK(ckpt_put_path(p->w, e->entry.name, path, flags));
    if (flags & CKPT_COPY)
        CHECK(unlink(path) == 0);
    else
        ckpt__buffer_add(&p->paths, &path, sizeof path);
}

static void put_routed(putter *p, const model_entry *e, unsigned flags) {
    const char *path = NULL;
    CHECK_OK(ckpt_route_write(p->w, e->entry.name, flags & CKPT_SHARED, &path));
    write_file(path, e->data, e->entry.size);
}

static unsigned flags_of(putter *p, const model_entry *e) {
    return e->flags | (one_in(&p->r, 4) ? CKPT_COPY : 0);
}

static void put_file(putter *p, const model_entry *e) {
    static void (*const ways[])(putter *, const model_entry *, unsigned) = {
        put_from_memory, put_from_memory, put_from_path, put_routed};
    uint64_t way = rng_below(&p->r, LENGTH_OF(ways));
    ways[way](p, e, flags_of(p, e));
}

static void put_block(putter *p, const model_entry *e, const model_block *block) {
    ckpt_box box = block->box;
    size_t element = ckpt_type_size(e->entry.type);
    view v = random_view(p->m, &p->r, &box, element);
    copy_box(&box, element, v, dense_view(&box, element, block->data), NULL);
    if (e->flags & CKPT_JOINED) {
        box.shape[0] = rng_next(&p->r);
        box.start[0] = rng_next(&p->r);
    }
    unsigned flags = flags_of(p, e);
    CHECK_OK(ckpt_put_array(p->w, e->entry.name, e->entry.type, &box,
                            box_elements(&box) > 0 ? v.first : NULL, flags));
    lend(p, v, flags);
}

static void put_round(putter *p, int round) {
    int rank = p->j->rank, count = p->m->entry_count;
    /* Each rank goes through the entries in an order of its own. */
    int first = (int)rng_below(&p->r, MAX_ENTRIES);
    for (int i = 0; i < count; i++) {
        const model_entry *e = &p->m->entries[(first + (rank % 2 ? count - i : i)) % count];
        if (e->round == round && e->putters >> rank & 1) put_file(p, e);
        for (const model_block *b = e->blocks; b < e->blocks + e->block_count; b++)
            if (b->writer == rank && b->round == round) put_block(p, e, b);
    }
    for (int i = round; i < p->m->attr_count; i += ROUNDS) {
        const model_attr *a = &p->m->attrs[i];
        if (a->putters >> rank & 1)
            CHECK_OK(
                ckpt_put_attr(p->w, a->owner, a->attr.key, a->attr.type, a->values, a->attr.count));
    }
}

void write_model(const job *j, ckpt_container *c, int64_t number, model *m) {
    rng together = {m->seed + 1};
    putter p = {j, begin_checkpoint(c, number), m, .r = {m->seed * 8 + (uint64_t)j->rank}};
    for (int round = 0; round < ROUNDS; round++) {
        put_round(&p, round);
        if (!one_in(&together, 3)) continue;
        CHECK_OK(ckpt_flush(p.w));
        take_back(&p);
    }
    CHECK_OK(one_in(&together, 3) ? ckpt_commit_async(p.w, true) : ckpt_commit(p.w, true));
    take_back(&p);
    CHECK_OK(ckpt_wait(c));
}
