/* Questions that a step's index answers. All are local, and read only the pages that they need. */
#include "ckpt_tools.h"
#include "conversion.h"
#include "reader.h"
#include "src/arguments/checks.h"
#include "src/geometry/plan.h"

static ckpt_status find(ckpt_reader *r, const ckpt_record **record) {
    CKPT_TRY(ckpt__buffer_status(&r->key));
    return ckpt__tree_find(&r->contents.index, ckpt__slice_of(&r->key), record);
}

ckpt_status ckpt__lookup(ckpt_reader *r, const char *name, ckpt_entry_record *out) {
    if (!name) return CKPT_FAIL(CKPT_EARG, "the name is NULL");
    ckpt_slice bytes = ckpt__slice_of_text(name);
    const ckpt_record *record = NULL;
    ckpt__key_entry(&r->key, bytes);
    CKPT_TRY(find(r, &record));
    if (!record)
        return CKPT_FAIL(CKPT_ENOENT, "the step has no such entry; `ckpt-inspect ls` lists them");
    CKPT_TRY(ckpt__entry_decode(record, &r->contents.record, out));
    out->name = bytes;
    out->entry.name = name;
    return CKPT_OK;
}

ckpt_status ckpt__lookup_file(ckpt_reader *r, const char *name, ckpt_entry_record *out) {
    CKPT_TRY(ckpt__lookup(r, name, out));
    return out->entry.is_array ? CKPT_FAIL(CKPT_EMISMATCH, "it is an array, not a file") : CKPT_OK;
}

ckpt_status ckpt__lookup_array(ckpt_reader *r, const char *name, ckpt_entry_record *out) {
    CKPT_TRY(ckpt__lookup(r, name, out));
    return out->entry.is_array ? CKPT_OK : CKPT_FAIL(CKPT_EMISMATCH, "it is a file, not an array");
}

ckpt_status ckpt__payload_chunk(ckpt_reader *r, const ckpt_payload *payload, uint64_t index,
                                ckpt_held_list *held, ckpt_chunk *chunk, size_t *raw_size) {
    uint64_t chunk_bytes = r->contents.record.chunk_bytes, part = index / CKPT_LIST_CHUNKS;
    *raw_size = ckpt__min(chunk_bytes, payload->size - index * chunk_bytes);
    if (payload->size <= CKPT_INLINE_CHUNKS * chunk_bytes) {
        *chunk = payload->chunks[index];
        return CKPT_OK;
    }
    if (held->list.count == 0 || held->part != part) {
        const ckpt_record *record = NULL;
        held->list.count = 0;
        held->part = part;
        ckpt__key_list(&r->key, payload->list, part);
        CKPT_TRY(find(r, &record));
        if (record) CKPT_TRY(ckpt__list_decode(record, &held->list));
    }
    if (index % CKPT_LIST_CHUNKS >= held->list.count)
        return CKPT_FAIL(CKPT_ECORRUPT, "the index lacks a chunk");
    *chunk = held->list.chunks[index % CKPT_LIST_CHUNKS];
    return CKPT_OK;
}

uint64_t ckpt_chunk_bytes(const ckpt_reader *r) {
    return r->contents.record.chunk_bytes;
}

void ckpt_read_frugally(ckpt_reader *r) {
    r->contents.frugal = r->contents.index.frugal = true;
}

ckpt_status ckpt_find_entry(ckpt_reader *r, const char *name, ckpt_entry *out) {
    ckpt_entry_record found;
    CKPT_TRY(ckpt__context(ckpt__lookup(r, name, &found), "entry \"%s\"", name));
    *out = found.entry;
    return CKPT_OK;
}

ckpt_status ckpt_stat(ckpt_reader *r, const char *name, ckpt_entry *out) {
    if (!r) return CKPT_NO_HANDLE("reader");
    ckpt_entry_record found;
    ckpt_status status = ckpt__check_out(out);
    if (status == CKPT_OK) status = ckpt__lookup(r, name, &found);
    if (status == CKPT_OK) {
        *out = found.entry;
        out->name = ckpt__arena_text(&r->arena, name);
        if (!out->name) status = CKPT_NO_MEMORY();
    }
    return ckpt__end_get(r, name, CKPT_OPTIONAL, status);
}

/* One pass over a range of keys, which decodes each record for one of the three visitors. */
typedef struct {
    ckpt_reader *reader;
    ckpt_buffer from, to; /* `to` is `from` if it is empty */
    ckpt_entry_visitor on_entry;
    ckpt_block_visitor on_block;
    ckpt_attr_visitor on_attr;
    void *context;
    const ckpt_entry *array;
    const ckpt_bounds *window; /* if set, blocks that miss it are left out */
    ckpt_buffer text;
} pass;

/* Copies the slices to `text`, each aligned and followed by a NUL, and gives their addresses. */
static ckpt_status terminate(pass *p, const ckpt_slice *slices, size_t count, const char **copies) {
    enum { ALIGNMENT = 16 };
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += ckpt__round_up(slices[i].size + 1, ALIGNMENT);
    if (!ckpt__buffer_reserve(&p->text, size)) return CKPT_NO_MEMORY();
    char *at = (char *)p->text.data;
    for (size_t i = 0; i < count; i++) {
        copies[i] = memcpy(at, slices[i].data, slices[i].size);
        at[slices[i].size] = '\0';
        at += ckpt__round_up(slices[i].size + 1, ALIGNMENT);
    }
    return CKPT_OK;
}

static ckpt_status visit_entry(void *context, const ckpt_record *record) {
    pass *p = context;
    const ckpt_step_record *step = &p->reader->contents.record;
    ckpt_entry_record found;
    CKPT_TRY(record->key.data[0] == CKPT_KEY_ENTRY
                 ? ckpt__entry_decode(record, step, &found)
                 : ckpt__writer_file_decode(record, step, &found));
    CKPT_TRY(terminate(p, &found.name, 1, &found.entry.name));
    return p->on_entry(p->context, &found.entry);
}

static ckpt_status visit_block(void *context, const ckpt_record *record) {
    pass *p = context;
    ckpt_block_record found;
    CKPT_TRY(ckpt__block_decode(record, &p->reader->contents.record, p->array, &found));
    if (p->window && !ckpt__bounds_intersect(&found.bounds, p->window, &(ckpt_bounds){0}))
        return CKPT_OK;
    return p->on_block(p->context,
                       &(ckpt_block){ckpt__box_of_bounds(&found.bounds, p->array->shape),
                                     found.writer, found.sequence, found.payload.size});
}

static ckpt_status visit_attr(void *context, const ckpt_record *record) {
    pass *p = context;
    ckpt_attr_record found;
    const char *copies[3];
    CKPT_TRY(ckpt__attr_decode(record, &found));
    CKPT_TRY(terminate(p, (ckpt_slice[]){found.owner, found.key, found.values}, 3, copies));
    ckpt_attr attr = {copies[1], found.type, found.values.size / ckpt_type_size(found.type)};
    return p->on_attr(p->context, found.owner.size > 0 ? copies[0] : NULL, &attr, copies[2]);
}

static ckpt_status run(pass *p) {
    ckpt_search search = {.from = ckpt__slice_of(&p->from),
                          .to = ckpt__slice_of(p->to.size > 0 ? &p->to : &p->from),
                          .touching = p->window,
                          .visit = p->on_entry   ? visit_entry
                                   : p->on_block ? visit_block
                                                 : visit_attr,
                          .context = p};
    ckpt_status status = p->from.failed || p->to.failed
                             ? CKPT_NO_MEMORY()
                             : ckpt__tree_walk(&p->reader->contents.index, &search);
    ckpt__buffer_free(&p->from);
    ckpt__buffer_free(&p->to);
    ckpt__buffer_free(&p->text);
    return status;
}

ckpt_status ckpt_each_entry(ckpt_reader *r, const char *prefix, ckpt_entry_visitor visit,
                            void *context) {
    pass p = {.reader = r, .on_entry = visit, .context = context};
    ckpt__key_entry(&p.from, ckpt__slice_of_text(prefix ? prefix : ""));
    return run(&p);
}

ckpt_status ckpt__each_file_of(ckpt_reader *r, int writer, const char *prefix,
                               ckpt_entry_visitor visit, void *context) {
    pass p = {.reader = r, .on_entry = visit, .context = context};
    ckpt__key_writer_files(&p.from, (uint64_t)writer);
    ckpt__buffer_add(&p.from, prefix, strlen(prefix));
    return run(&p);
}

/* Of one writer or, for a negative one, of all. */
static ckpt_status each_block(ckpt_reader *r, const char *name, int writer,
                              ckpt_block_visitor visit, void *context) {
    ckpt_entry_record array;
    CKPT_TRY(ckpt__lookup_array(r, name, &array));
    pass p = {.reader = r, .on_block = visit, .context = context, .array = &array.entry};
    ckpt__key_under(&p.from, CKPT_KEY_WRITER_BLOCK, array.name);
    if (writer >= 0) ckpt__put_ordinal(&p.from, (uint64_t)writer);
    return run(&p);
}

ckpt_status ckpt_each_block(ckpt_reader *r, const char *name, ckpt_block_visitor visit,
                            void *context) {
    return each_block(r, name, -1, visit, context);
}

/* By position. With no `window`, all of them. */
static ckpt_status each_block_in(ckpt_reader *r, const ckpt_entry_record *array,
                                 const ckpt_bounds *window, ckpt_block_visitor visit,
                                 void *context) {
    pass p = {.reader = r,
              .on_block = visit,
              .context = context,
              .array = &array->entry,
              .window = window};
    ckpt__key_blocks_at(&p.from, array->name, 0, NULL);
    return run(&p);
}

ckpt_status ckpt_each_block_in(ckpt_reader *r, const char *name, const ckpt_box *box,
                               ckpt_block_visitor visit, void *context) {
    ckpt_entry_record array;
    CKPT_TRY(ckpt__lookup_array(r, name, &array));
    ckpt_bounds window = ckpt__bounds_of_box(box);
    return ckpt__context(each_block_in(r, &array, &window, visit, context), "entry \"%s\"", name);
}

ckpt_status ckpt_each_attr(ckpt_reader *r, ckpt_attr_visitor visit, void *context) {
    pass p = {.reader = r, .on_attr = visit, .context = context};
    ckpt__put_le(&p.from, CKPT_KEY_ATTR, 1);
    return run(&p);
}

ckpt_status ckpt_each_attr_of(ckpt_reader *r, const char *owner, ckpt_attr_visitor visit,
                              void *context) {
    pass p = {.reader = r, .on_attr = visit, .context = context};
    ckpt__key_under(&p.from, CKPT_KEY_ATTR, ckpt__slice_of_text(owner ? owner : ""));
    return run(&p);
}

ckpt_status ckpt_visit_attr(ckpt_reader *r, const char *owner, const char *key,
                            ckpt_attr_visitor visit, void *context) {
    pass p = {.reader = r, .on_attr = visit, .context = context};
    ckpt__key_attr(&p.from, ckpt__slice_of_text(owner ? owner : ""), ckpt__slice_of_text(key));
    /* No key holds a NUL here, so the range ends before any longer one. */
    ckpt__buffer_add(&p.to, p.from.data, p.from.size);
    ckpt__put_le(&p.to, '\0', 1);
    return run(&p);
}

/* An array for the caller, with all that it points to in the reader's arena. */
typedef struct {
    ckpt_reader *reader;
    ckpt_buffer items;
    size_t count;
    bool unshared_only;
} answer;

static ckpt_status add_item(answer *a, const void *item, size_t size) {
    ckpt__buffer_add(&a->items, item, size);
    a->count++;
    return ckpt__buffer_status(&a->items);
}

static ckpt_status add_entry(void *context, const ckpt_entry *entry) {
    answer *a = context;
    if (a->unshared_only && entry->shared) return CKPT_OK;
    ckpt_entry copy = *entry;
    copy.name = ckpt__arena_text(&a->reader->arena, entry->name);
    return copy.name ? add_item(a, &copy, sizeof copy) : CKPT_NO_MEMORY();
}

static ckpt_status add_box(void *context, const ckpt_block *block) {
    return add_item(context, &block->box, sizeof block->box);
}

static ckpt_status add_attr(void *context, const char *owner, const ckpt_attr *attr,
                            const void *values) {
    (void)owner;
    (void)values;
    answer *a = context;
    ckpt_attr copy = *attr;
    copy.key = ckpt__arena_text(&a->reader->arena, attr->key);
    return copy.key ? add_item(a, &copy, sizeof copy) : CKPT_NO_MEMORY();
}

/* `out` is the address of a pointer to the items' type. */
static ckpt_status give(answer *a, const char *name, ckpt_status status, void *out, size_t *count) {
    ckpt_reader *r = a->reader;
    if (status == CKPT_OK) status = ckpt__check_out(count ? out : NULL);
    if (status == CKPT_OK && !ckpt__buffer_reserve(&r->answers, sizeof a->items))
        status = CKPT_NO_MEMORY();
    if (status == CKPT_OK)
        ckpt__buffer_add(&r->answers, &a->items, sizeof a->items);
    else
        ckpt__buffer_free(&a->items);
    if (out) memcpy(out, &a->items.data, sizeof a->items.data);
    if (count) *count = status == CKPT_OK ? a->count : 0;
    return ckpt__end_read(r, name, status);
}

ckpt_status ckpt_list(ckpt_reader *r, const char *prefix, const ckpt_entry **out, size_t *count) {
    if (!r) return CKPT_NO_HANDLE("reader");
    answer a = {.reader = r};
    return give(&a, NULL, ckpt_each_entry(r, prefix, add_entry, &a), out, count);
}

ckpt_status ckpt_list_attrs(ckpt_reader *r, const char *owner, const ckpt_attr **out,
                            size_t *count) {
    if (!r) return CKPT_NO_HANDLE("reader");
    answer a = {.reader = r};
    return give(&a, owner, ckpt_each_attr_of(r, owner, add_attr, &a), out, count);
}

static ckpt_status list_files(answer *a, int first_writer, int end_writer) {
    if (first_writer == end_writer) return CKPT_OK;
    pass p = {.reader = a->reader, .on_entry = add_entry, .context = a};
    ckpt__key_writer_files(&p.from, (uint64_t)first_writer);
    ckpt__key_writer_files(&p.to, (uint64_t)end_writer - 1);
    return run(&p);
}

ckpt_status ckpt_assigned_files(ckpt_reader *r, const ckpt_entry **out, size_t *count) {
    if (!r) return CKPT_NO_HANDLE("reader");
    const ckpt_group *g = &r->container->group;
    int writers = r->contents.row.step.writers;
    answer a = {.reader = r, .unshared_only = true};
    ckpt_status status = list_files(&a, ckpt__plan_first_writer(g->rank, g->size, writers),
                                    ckpt__plan_first_writer(g->rank + 1, g->size, writers));
    return give(&a, NULL, status, out, count);
}

static ckpt_status check_writer(const ckpt_reader *r, int writer) {
    int writers = r->contents.row.step.writers;
    if (writer >= 0 && writer < writers) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "there is no writer %d; the step has %d", writer, writers);
}

ckpt_status ckpt_writer_files(ckpt_reader *r, int writer, const ckpt_entry **out, size_t *count) {
    if (!r) return CKPT_NO_HANDLE("reader");
    answer a = {.reader = r};
    ckpt_status status = check_writer(r, writer);
    return give(&a, NULL, status == CKPT_OK ? list_files(&a, writer, writer + 1) : status, out,
                count);
}

ckpt_status ckpt_writer_blocks(ckpt_reader *r, const char *name, int writer, const ckpt_box **out,
                               size_t *count) {
    if (!r) return CKPT_NO_HANDLE("reader");
    answer a = {.reader = r};
    ckpt_status status = check_writer(r, writer);
    return give(&a, name, status == CKPT_OK ? each_block(r, name, writer, add_box, &a) : status,
                out, count);
}

static ckpt_status list_blocks(answer *a, const char *name, const ckpt_box *within) {
    ckpt_entry_record array;
    CKPT_TRY(ckpt__lookup_array(a->reader, name, &array));
    if (!within) return each_block_in(a->reader, &array, NULL, add_box, a);
    CKPT_TRY(ckpt__check_dimensions(within));
    CKPT_TRY(ckpt__check_stored_as(&array.entry, array.entry.type, within, 0));
    /* A patch with its ghost cells may reach past the array. A start that has wrapped round below 0
     * counts as negative. */
    ckpt_bounds window = {.ndims = within->ndims};
    for (int d = 0; d < window.ndims; d++) {
        bool negative = within->start[d] > INT64_MAX;
        uint64_t below = negative ? ckpt__min(-within->start[d], within->count[d]) : 0;
        window.low[d] = negative ? 0 : within->start[d];
        window.high[d] = window.low[d] + ckpt__min(within->count[d] - below, CKPT_MAX_SIZE);
    }
    return each_block_in(a->reader, &array, &window, add_box, a);
}

ckpt_status ckpt_array_blocks(ckpt_reader *r, const char *name, const ckpt_box *within,
                              const ckpt_box **out, size_t *count) {
    if (!r) return CKPT_NO_HANDLE("reader");
    answer a = {.reader = r};
    return give(&a, name, list_blocks(&a, name, within), out, count);
}

static ckpt_status find_attr(ckpt_reader *r, const char *owner, const char *key, ckpt_type type,
                             unsigned flags, ckpt_attr_record *found) {
    const ckpt_record *record = NULL;
    if (!key) return CKPT_FAIL(CKPT_EARG, "an attribute's key is NULL");
    ckpt__key_attr(&r->key, ckpt__slice_of_text(owner ? owner : ""), ckpt__slice_of_text(key));
    CKPT_TRY(find(r, &record));
    if (!record) return CKPT_FAIL(CKPT_ENOENT, "there is no attribute \"%s\"", key);
    CKPT_TRY(ckpt__attr_decode(record, found));
    if (ckpt__may_get_as(found->type, type, flags)) return CKPT_OK;
    return CKPT_FAIL(CKPT_EMISMATCH, "attribute \"%s\" has type %s, not %s%s", key,
                     ckpt_type_name(found->type), ckpt_type_name(type),
                     ckpt__may_get_as(found->type, type, CKPT_CONVERT)
                         ? "; ckpt_read_attr converts it if given CKPT_CONVERT"
                         : "");
}

static ckpt_status get_attr(ckpt_reader *r, const char *owner, const char *key, ckpt_type type,
                            const void **values, size_t *count) {
    ckpt_attr_record found;
    CKPT_TRY(ckpt__check_out(values));
    *values = NULL;
    CKPT_TRY(find_attr(r, owner, key, type, 0, &found));
    *values = ckpt__arena_copy(&r->arena, found.values.data, found.values.size);
    if (count) *count = found.values.size / ckpt_type_size(type);
    return *values ? CKPT_OK : CKPT_NO_MEMORY();
}

ckpt_status ckpt_get_attr(ckpt_reader *r, const char *owner, const char *key, ckpt_type type,
                          const void **values, size_t *count) {
    if (!r) return CKPT_NO_HANDLE("reader");
    return ckpt__end_read(r, owner, get_attr(r, owner, key, type, values, count));
}

static ckpt_status read_attr(ckpt_reader *r, const char *owner, const char *key, ckpt_type type,
                             void *values, size_t count, unsigned flags) {
    ckpt_attr_record found;
    if (flags & ~(unsigned)(CKPT_CONVERT | CKPT_OPTIONAL))
        return CKPT_FAIL(CKPT_EARG, "this call takes no flags but CKPT_CONVERT and CKPT_OPTIONAL");
    if (count > 0) CKPT_TRY(ckpt__check_out(values));
    CKPT_TRY(find_attr(r, owner, key, type, flags, &found));
    size_t stored = found.values.size / ckpt_type_size(found.type);
    if (stored != count)
        return CKPT_FAIL(CKPT_EMISMATCH, "attribute \"%s\" has %zu values, not %zu", key, stored,
                         count);
    return ckpt__context(ckpt_convert(type, values, found.type, found.values.data, count),
                         "attribute \"%s\"", key);
}

ckpt_status ckpt_read_attr(ckpt_reader *r, const char *owner, const char *key, ckpt_type type,
                           void *values, size_t count, unsigned flags) {
    if (!r) return CKPT_NO_HANDLE("reader");
    return ckpt__end_get(r, owner, flags, read_attr(r, owner, key, type, values, count, flags));
}
