/* The index records that one rank contributes for its files and blocks. */
#include "merge.h"
#include "src/sort/name_set.h"
#include "writer.h"

static uint64_t *shape_of(ckpt_put_block *block) {
    return block->numbers;
}

static uint64_t *start_of(ckpt_put_block *block) {
    return block->numbers + block->ndims;
}

static uint64_t *count_of(ckpt_put_block *block) {
    return block->numbers + 2 * (size_t)block->ndims;
}

/* Adds the block's two records, and an array record to be combined with those of other blocks. */
static void list_block(ckpt_writer *w, ckpt_put_block *put, const ckpt_payload *payload,
                       ckpt_hash digest) {
    ckpt_block_record block = {.name = ckpt__slice_of_text(put->name),
                               .bounds.ndims = put->ndims,
                               .writer = put->writer,
                               .sequence = put->sequence,
                               .payload = *payload};
    ckpt_entry_record array = {.name = block.name,
                               .entry = {.is_array = true,
                                         .shared = put->flags & CKPT_SHARED,
                                         .type = put->type,
                                         .ndims = put->ndims,
                                         .untiled = true}};
    ckpt_put_info info = {.rank = put->writer, .flags = put->flags, .digest = digest};
    for (int d = 0; d < put->ndims; d++) {
        array.entry.shape[d] = shape_of(put)[d];
        block.bounds.low[d] = start_of(put)[d];
        block.bounds.high[d] = start_of(put)[d] + count_of(put)[d];
    }
    if (payload->size > 0) {
        ckpt__block_encode(&w->builder, &block, w->record.chunk_bytes);
        ckpt__builder_finish(&w->builder, &w->records.held);
        ckpt__writer_block_encode(&w->builder, &block);
        ckpt__builder_finish(&w->builder, &w->records.held);
        array.blocks = 1;
        array.entry.size = block.payload.size;
        info.corners = ckpt__corner_sum(&block.bounds);
    }
    ckpt__entry_encode(&w->builder, &array, w->record.chunk_bytes);
    ckpt__attach_info(&w->builder, &info);
    ckpt__builder_finish(&w->builder, &w->records.held);
}

static void list_file(ckpt_writer *w, const ckpt_item *item, const ckpt_payload *payload) {
    ckpt_entry_record file = {
        .name = ckpt__slice_of_text(item->name),
        .entry = {.shared = item->shared, .writer = item->writer, .size = payload->size},
        .payload = *payload};
    ckpt__entry_encode(&w->builder, &file, w->record.chunk_bytes);
    if (item->shared)
        ckpt__attach_info(&w->builder, &(ckpt_put_info){.rank = item->writer,
                                                        .stored = !item->duplicate,
                                                        .digest = item->digest});
    ckpt__builder_finish(&w->builder, &w->records.held);
    if (!item->duplicate) {
        ckpt__writer_file_encode(&w->builder, &file);
        ckpt__builder_finish(&w->builder, &w->records.held);
    }
}

static uint64_t list_id(const ckpt_writer *w) {
    const ckpt_group *g = &w->container->group;
    return w->lists * (uint64_t)g->size + (uint64_t)g->rank;
}

static void list_chunks(ckpt_writer *w, const ckpt_item *item, const ckpt_chunk *chunks,
                        size_t count) {
    for (size_t first = 0; first < count && !item->duplicate; first += CKPT_LIST_CHUNKS) {
        ckpt__list_encode(&w->builder, list_id(w), (w->listed_chunks + first) / CKPT_LIST_CHUNKS,
                          chunks + first, ckpt__min(count - first, CKPT_LIST_CHUNKS));
        ckpt__builder_finish(&w->builder, &w->records.held);
    }
    w->listed_chunks += count;
}

size_t ckpt__list_some_chunks(ckpt_writer *w, const ckpt_item *item, const ckpt_chunk *chunks,
                              size_t count) {
    count = ckpt__round_down(count, CKPT_LIST_CHUNKS);
    list_chunks(w, item, chunks, count);
    return count;
}

ckpt_status ckpt__list_item(ckpt_writer *w, const ckpt_item *item, const ckpt_chunk *chunks,
                            size_t count) {
    ckpt_payload payload = {.size = item->duplicate ? 0 : item->input.size};
    if (ckpt__chunk_count(payload.size, w->record.chunk_bytes) > CKPT_INLINE_CHUNKS) {
        list_chunks(w, item, chunks, count);
        payload.list = list_id(w);
        w->lists++;
    } else if (payload.size > 0) {
        memcpy(payload.chunks, chunks, count * sizeof *chunks);
    }
    w->listed_chunks = 0;
    if (!item->block)
        list_file(w, item, &payload);
    else if (!(item->block->flags & CKPT_JOINED))
        list_block(w, item->block, &payload, item->digest);
    else if ((item->block->payload = ckpt__arena_copy(&w->arena, &payload, sizeof payload)) == NULL)
        return CKPT_NO_MEMORY();
    return ckpt__record_list_spill(&w->records);
}

static ckpt_put_block *joined_at(const ckpt_writer *w, size_t index) {
    return index < CKPT_COUNT(ckpt_put_block *, w->joined)
               ? CKPT_ITEMS(ckpt_put_block *, w->joined)[index]
               : NULL;
}

/* Places joined blocks by a prefix sum. `before` and `total` have a zero for each of the names. */
static void stack_joined(ckpt_writer *w, const ckpt_name_set *names, uint64_t *before,
                         uint64_t *total) {
    ckpt_group *g = &w->container->group;
    size_t count = ckpt__name_set_count(names);
    ckpt_put_block *block = NULL;
    for (size_t i = 0; (block = joined_at(w, i)) != NULL; i++)
        total[ckpt__name_set_index(names, block->name)] += *count_of(block);
    memcpy(before, total, count * sizeof *total);
    ckpt__scan(g, before, count, CKPT_SUM);
    ckpt__reduce(g, total, count, CKPT_SUM);
    for (size_t i = 0; (block = joined_at(w, i)) != NULL; i++) {
        size_t index = ckpt__name_set_index(names, block->name);
        *shape_of(block) = total[index];
        *start_of(block) = before[index];
        before[index] += *count_of(block);
    }
}

static ckpt_agreed place_joined(ckpt_writer *w) {
    ckpt_group *g = &w->container->group;
    ckpt_name_set names = {0};
    ckpt_buffer counts = {0};
    for (size_t i = 0; joined_at(w, i); i++)
        ckpt__name_set_add(&names, g, joined_at(w, i)->name);
    ckpt_agreed all = ckpt__name_set_allgather(&names, g);
    size_t count = ckpt__name_set_count(&names);
    ckpt__put_zeros(&counts, 2 * count * sizeof(uint64_t));
    if (all.status == CKPT_OK) all = ckpt__agree(g, ckpt__buffer_status(&counts));
    if (all.status == CKPT_OK)
        stack_joined(w, &names, CKPT_ITEMS(uint64_t, counts), CKPT_ITEMS(uint64_t, counts) + count);
    ckpt__buffer_free(&counts);
    ckpt__name_set_free(&names);
    return all;
}

ckpt_agreed ckpt__list_joined(ckpt_writer *w) {
    uint64_t joined = CKPT_COUNT(ckpt_put_block *, w->joined);
    CKPT_TRY_ALL(ckpt__agree_sum(&w->container->group, ckpt__recall(&w->failure), &joined, 1));
    if (joined > 0) CKPT_TRY_ALL(place_joined(w));
    for (size_t i = 0; joined_at(w, i); i++)
        list_block(w, joined_at(w, i), joined_at(w, i)->payload, (ckpt_hash){0});
    return CKPT_ALL_OK;
}
