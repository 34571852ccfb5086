/* Puts: local calls that check their arguments and queue the work. */
#include "merge.h"
#include "src/arguments/checks.h"
#include "util/name.h"
#include "util/paths.h"
#include "writer.h"

enum {
    FILE_FLAGS = CKPT_COPY | CKPT_SHARED | CKPT_UNCHANGING | CKPT_MOVABLE,
    ARRAY_FLAGS =
        CKPT_COPY | CKPT_JOINED | CKPT_UNTILED | CKPT_SHARED | CKPT_UNCHANGING | CKPT_ANY_STRIDES
};

static ckpt_status check_put(const char *name, unsigned flags, unsigned allowed) {
    CKPT_TRY(ckpt__check_name(name));
    if (flags & ~allowed)
        return CKPT_FAIL(
            CKPT_EARG,
            "flags 0x%x do not apply to this call: CKPT_JOINED and CKPT_UNTILED are "
            "for arrays, CKPT_COPY for puts, and CKPT_CONVERT and CKPT_OPTIONAL for gets",
            flags & ~allowed);
    return CKPT_OK;
}

ckpt_status ckpt__end_put(ckpt_writer *w, const char *name, ckpt_status status) {
    if (status == CKPT_OK) return status;
    if (name && !ckpt__name_fault(ckpt__slice_of_text(name)))
        ckpt__context(status, "entry \"%s\"", name);
    return ckpt__in_step(w->container, w->record.step.number, ckpt__remember(&w->failure, status));
}

static ckpt_status queue(ckpt_writer *w, ckpt_item *item, unsigned flags) {
    if (item->input.size > CKPT_MAX_SIZE) return CKPT_FAIL(CKPT_ELIMIT, "it has over 2^62 bytes");
    if (flags & CKPT_COPY)
        CKPT_TRY(ckpt__input_copy(&item->input, &w->flush_arena));
    else if (!(flags & CKPT_UNCHANGING) && item->input.kind != CKPT_FROM_SOURCE)
        CKPT_TRY(ckpt__input_hash(&item->input, w->record.chunk_bytes, w->stream.hasher,
                                  &w->scratch, &w->flush_arena));
    item->writer = w->acting_as;
    /* An empty box only declares its array, so it must not become the copy that is stored. */
    item->shared = flags & CKPT_SHARED && (!item->block || item->input.size > 0);
    item->is_movable =
        flags & CKPT_MOVABLE && item->input.kind == CKPT_FROM_PATH && !item->input.hashes;
    ckpt__buffer_add(&w->items, item, sizeof *item);
    return ckpt__buffer_status(&w->items);
}

static ckpt_status queue_file(ckpt_writer *w, const char *name, const ckpt_input *input,
                              unsigned flags) {
    CKPT_TRY(check_put(name, flags, FILE_FLAGS));
    ckpt_item item = {.name = ckpt__arena_text(&w->flush_arena, name), .input = *input};
    return item.name ? queue(w, &item, flags) : CKPT_NO_MEMORY();
}

ckpt_status ckpt_put_file(ckpt_writer *w, const char *name, const void *data, uint64_t size,
                          unsigned flags) {
    if (!w) return CKPT_NO_HANDLE("writer");
    ckpt_input input;
    ckpt_status status = size <= CKPT_MAX_SIZE
                             ? ckpt__input_memory(&input, data, size, NULL, 1, &w->flush_arena)
                             : CKPT_FAIL(CKPT_ELIMIT, "it has over 2^62 bytes");
    return ckpt__end_put(w, name, status == CKPT_OK ? queue_file(w, name, &input, flags) : status);
}

static ckpt_status queue_path(ckpt_writer *w, const char *name, const char *path, unsigned flags) {
    ckpt_input input;
    CKPT_TRY(ckpt__input_path(&input, path, &w->flush_arena));
    return queue_file(w, name, &input, flags);
}

ckpt_status ckpt_put_path(ckpt_writer *w, const char *name, const char *path, unsigned flags) {
    return w ? ckpt__end_put(w, name, queue_path(w, name, path, flags)) : CKPT_NO_HANDLE("writer");
}

ckpt_status ckpt_put_file_source(ckpt_writer *w, const char *name, ckpt_source source,
                                 uint64_t size, unsigned flags) {
    ckpt_input input = {.kind = CKPT_FROM_SOURCE, .size = size, .source = source};
    return ckpt__end_put(w, name, queue_file(w, name, &input, flags));
}

/* A sparse level of a refined mesh may span more than any array could hold (IDX-5). */
static ckpt_status check_vast(const ckpt_box *box, unsigned flags) {
    if (!(flags & CKPT_UNTILED))
        return CKPT_FAIL(CKPT_ELIMIT,
                         "the array has over 2^62 bytes, which only a CKPT_UNTILED one may span");
    for (int d = 0; d < box->ndims; d++)
        if (box->shape[d] > CKPT_MAX_SIZE)
            return CKPT_FAIL(CKPT_ELIMIT, "shape[%d] is over 2^62", d);
    return CKPT_OK;
}

/* Checks that the box lies in its array. Until the commit, a joined block is its whole array. */
static ckpt_status check_box(ckpt_type type, const ckpt_box *given, unsigned flags, ckpt_box *box,
                             uint64_t *size) {
    CKPT_TRY(ckpt__check_type(type));
    CKPT_TRY(ckpt__check_dimensions(given));
    *box = *given;
    if (flags & CKPT_ANY_STRIDES) memset(box->stride, 0, sizeof box->stride);
    if (type == CKPT_TEXT && box->ndims == 0)
        return CKPT_FAIL(CKPT_EARG, "an array of text needs a dimension: its strings' width");
    if (flags & CKPT_SHARED && flags & (CKPT_JOINED | CKPT_UNTILED))
        return CKPT_FAIL(CKPT_EARG, "a CKPT_SHARED array cannot be CKPT_JOINED or CKPT_UNTILED");
    if (flags & CKPT_JOINED) {
        if (box->ndims == 0) return CKPT_FAIL(CKPT_EARG, "a joined array needs a dimension");
        box->start[0] = 0;
        box->shape[0] = box->count[0];
    }
    uint64_t whole = 0;
    if (!ckpt__array_bytes(box->ndims, box->shape, ckpt_type_size(type), &whole))
        CKPT_TRY(check_vast(box, flags));
    CKPT_TRY(ckpt__check_box(box, box->shape, ckpt_type_size(type), size));
    if (flags & CKPT_SHARED && *size > 0 && *size < whole)
        return CKPT_FAIL(CKPT_EARG,
                         "a CKPT_SHARED array is put whole, but the box is a part of it");
    return CKPT_OK;
}

static ckpt_status queue_block(ckpt_writer *w, const char *name, ckpt_type type,
                               const ckpt_box *box, const ckpt_input *input, unsigned flags) {
    ckpt_arena *arena = flags & CKPT_JOINED ? &w->arena : &w->flush_arena;
    size_t row = (size_t)box->ndims * sizeof(uint64_t);
    const char *kept_name = ckpt__arena_text(arena, name);
    ckpt_put_block *block = ckpt__arena_alloc(arena, sizeof *block + 3 * row);
    if (!kept_name || !block) return CKPT_NO_MEMORY();
    *block = (ckpt_put_block){.name = kept_name,
                              .type = type,
                              .flags = flags & (CKPT_JOINED | CKPT_UNTILED | CKPT_SHARED),
                              .ndims = box->ndims,
                              .writer = w->acting_as,
                              .sequence = w->blocks++};
    memcpy(block->numbers, box->shape, row);
    memcpy(block->numbers + box->ndims, box->start, row);
    memcpy(block->numbers + 2 * (size_t)box->ndims, box->count, row);
    if (flags & CKPT_JOINED) ckpt__buffer_add(&w->joined, &block, sizeof(ckpt_put_block *));
    CKPT_TRY(ckpt__buffer_status(&w->joined));
    return queue(w, &(ckpt_item){.name = kept_name, .block = block, .input = *input}, flags);
}

/* The bytes come from `source` if it has a function, and otherwise from `data`. */
static ckpt_status put_block(ckpt_writer *w, const char *name, ckpt_type type,
                             const ckpt_box *given, const void *data, ckpt_source source,
                             unsigned flags) {
    ckpt_box box;
    uint64_t size = 0;
    CKPT_TRY(check_put(name, flags, ARRAY_FLAGS));
    CKPT_TRY(check_box(type, given, flags, &box, &size));
    ckpt_input input = {.kind = CKPT_FROM_SOURCE, .size = size, .source = source};
    if (!source.read)
        CKPT_TRY(ckpt__input_memory(&input, data, box.ndims == 0 && !data ? 0 : size, &box,
                                    ckpt_type_size(type), &w->flush_arena));
    if (flags & CKPT_ANY_STRIDES)
        CKPT_TRY(ckpt__input_strides(&input, &box, given->stride, ckpt_type_size(type),
                                     &w->flush_arena));
    return queue_block(w, name, type, &box, &input, flags);
}

ckpt_status ckpt_put_array(ckpt_writer *w, const char *name, ckpt_type type, const ckpt_box *box,
                           const void *data, unsigned flags) {
    if (!w) return CKPT_NO_HANDLE("writer");
    return ckpt__end_put(w, name, put_block(w, name, type, box, data, (ckpt_source){0}, flags));
}

ckpt_status ckpt_put_block_source(ckpt_writer *w, const char *name, ckpt_type type,
                                  const ckpt_box *box, ckpt_source source, unsigned flags) {
    return ckpt__end_put(w, name, put_block(w, name, type, box, NULL, source, flags));
}

static ckpt_status put_attr(ckpt_writer *w, const char *owner, const char *key, ckpt_type type,
                            const void *values, size_t count) {
    size_t element_size = ckpt_type_size(type);
    if (owner) CKPT_TRY(ckpt__check_name(owner));
    if (!key || !key[0]) return CKPT_FAIL(CKPT_EARG, "an attribute's key is NULL or empty");
    if (strlen(key) > CKPT_MAX_NAME)
        return CKPT_FAIL(CKPT_ELIMIT, "an attribute's key is longer than %d bytes", CKPT_MAX_NAME);
    if (element_size == 0 || (count > 0 && !values))
        return CKPT_FAIL(CKPT_EARG, "attribute \"%s\" has no valid type, or NULL values", key);
    if (count > CKPT_MAX_ATTR / element_size)
        return CKPT_FAIL(CKPT_ELIMIT,
                         "attribute \"%s\" has over %d bytes; put it as an array or file", key,
                         CKPT_MAX_ATTR);
    ckpt__attr_encode(&w->builder,
                      &(ckpt_attr_record){.owner = ckpt__slice_of_text(owner ? owner : ""),
                                          .key = ckpt__slice_of_text(key),
                                          .type = type,
                                          .values = {values, count * element_size}});
    ckpt__attach_info(&w->builder, &(ckpt_put_info){.rank = w->container->group.rank});
    ckpt__builder_finish(&w->builder, &w->records.held);
    return ckpt__record_list_spill(&w->records);
}

ckpt_status ckpt_put_attr(ckpt_writer *w, const char *owner, const char *key, ckpt_type type,
                          const void *values, size_t count) {
    return w ? ckpt__end_put(w, owner, put_attr(w, owner, key, type, values, count))
             : CKPT_NO_HANDLE("writer");
}

static ckpt_status route_write(ckpt_writer *w, const char *name, unsigned flags,
                               const char **path) {
    ckpt_route *route = NULL;
    CKPT_TRY(ckpt__check_out(path));
    *path = NULL;
    CKPT_TRY(check_put(name, flags, CKPT_SHARED));
    CKPT_TRY(ckpt__routes_add(&w->routes, name, &route));
    if (!route->path)
        CKPT_TRY(ckpt__routes_place(&w->routes, route, ckpt__stage_ready(w->container)));
    route->flags = flags;
    route->writer = w->acting_as;
    *path = route->path;
    return CKPT_OK;
}

ckpt_status ckpt_route_write(ckpt_writer *w, const char *name, unsigned flags, const char **path) {
    return w ? ckpt__end_put(w, name, route_write(w, name, flags, path)) : CKPT_NO_HANDLE("writer");
}

static ckpt_status queue_routed(void *writer, ckpt_route *route, const char *name,
                                const char *path) {
    ckpt_writer *w = writer;
    w->acting_as = route->writer;
    CKPT_TRY(ckpt__context(queue_path(w, name, path, route->flags | CKPT_UNCHANGING | CKPT_MOVABLE),
                           "entry \"%s\"", name));
    /* Other ranks may store files under this route too, so a reader must look beyond one writer. */
    char next = name[strlen(route->name)];
    if (next == '\0' || next == '/' || route->has_companions) return CKPT_OK;
    route->has_companions = true;
    return put_attr(w, route->name, CKPT_COMPANIONS_KEY, CKPT_U8, &(uint8_t){1}, 1);
}

ckpt_status ckpt__put_routed(ckpt_writer *w) {
    return ckpt__routes_each_file(&w->routes, queue_routed, w);
}

void ckpt_set_origin(ckpt_writer *w, int writers, int64_t time_ns) {
    w->record.step.writers = writers;
    w->record.step.time_ns = time_ns;
    w->has_origin = true;
}

void ckpt_act_as(ckpt_writer *w, int writer) {
    w->acting_as = writer;
}

ckpt_status ckpt_drop_at_commit(ckpt_writer *w, int64_t number) {
    ckpt__buffer_add(&w->dropped, &number, sizeof number);
    return ckpt__end_put(w, NULL, ckpt__buffer_status(&w->dropped));
}

const char *ckpt_writer_path(const ckpt_writer *w) {
    return ckpt__file_location(&w->volume->file);
}

void ckpt_spill_index(ckpt_writer *w, size_t bytes) {
    const char *directory = ckpt__path_directory(&w->arena, w->volume->file.path);
    if (!directory) (void)ckpt__end_put(w, NULL, CKPT_NO_MEMORY());
    w->records.spill = (ckpt_spill){directory, bytes};
}

void ckpt_on_progress(ckpt_writer *w, void (*advance)(void *context, uint64_t bytes),
                      void *context) {
    w->advance = advance;
    w->advance_context = context;
}
