/* The index records that one rank contributes for its files and blocks. */
#include "claims.h"
#include "src/base/roster.h"
#include "writer.h"

static ckpt_payload list_chunks(ckpt_writer *w, uint64_t size, const ckpt_chunk *chunks) {
    const ckpt_group *g = &w->container->group;
    ckpt_payload payload = {.size = size};
    uint64_t count = ckpt__chunk_count(size, w->record.chunk_bytes);
    if (count <= CKPT_INLINE_CHUNKS) {
        if (count > 0) memcpy(payload.chunks, chunks, count * sizeof *chunks);
        return payload;
    }
    payload.list = w->lists++ * (uint64_t)g->size + (uint64_t)g->rank;
    for (uint64_t first = 0; first < count; first += CKPT_LIST_CHUNKS) {
        ckpt__list_encode(&w->draft, payload.list, first / CKPT_LIST_CHUNKS, chunks + first,
                          ckpt__min(count - first, CKPT_LIST_CHUNKS));
        ckpt__draft_finish(&w->draft, &w->records);
    }
    return payload;
}

static ckpt_status keep_payload(ckpt_writer *w, ckpt_put_block *block,
                                const ckpt_payload *payload) {
    ckpt_buffer *encoded = &w->draft.value;
    ckpt__put_payload(encoded, payload, w->record.chunk_bytes);
    CKPT_TRY(ckpt__buffer_status(encoded));
    block->payload =
        (ckpt_slice){ckpt__arena_copy(&w->arena, encoded->data, encoded->size), encoded->size};
    ckpt__buffer_clear(encoded);
    return block->payload.data ? ckpt__buffer_status(&w->records) : CKPT_NO_MEMORY();
}

ckpt_status ckpt__list_item(ckpt_writer *w, const ckpt_item *item, const ckpt_chunk *chunks) {
    ckpt_payload payload = list_chunks(w, item->duplicate ? 0 : item->input.size, chunks);
    if (item->block) return keep_payload(w, item->block, &payload);
    ckpt_entry_record file = {
        .name = ckpt__slice_of_text(item->name),
        .entry = {.shared = item->shared, .writer = item->writer, .size = payload.size},
        .payload = payload};
    ckpt__entry_encode(&w->draft, &file, w->record.chunk_bytes);
    if (item->shared)
        ckpt__claim_attach(&w->draft, &(ckpt_claim){.rank = item->writer,
                                                    .stored = !item->duplicate,
                                                    .digest = item->digest});
    ckpt__draft_finish(&w->draft, &w->records);
    if (!item->duplicate) {
        ckpt__writer_file_encode(&w->draft, &file);
        ckpt__draft_finish(&w->draft, &w->records);
    }
    return ckpt__buffer_status(&w->records);
}

static ckpt_put_block *block_at(const ckpt_writer *w, size_t index) {
    return index < CKPT_COUNT(ckpt_put_block *, w->blocks)
               ? CKPT_ITEMS(ckpt_put_block *, w->blocks)[index]
               : NULL;
}

static uint64_t *shape_of(ckpt_put_block *block) {
    return block->numbers;
}

static uint64_t *start_of(ckpt_put_block *block) {
    return block->numbers + block->ndims;
}

static uint64_t *count_of(ckpt_put_block *block) {
    return block->numbers + 2 * (size_t)block->ndims;
}

/* `before` and `total` have a zeroed count for each name on the roster. */
static void stack_joined(ckpt_writer *w, const ckpt_roster *roster, uint64_t *before,
                         uint64_t *total) {
    ckpt_group *g = &w->container->group;
    size_t count = ckpt__roster_count(roster);
    ckpt_put_block *block = NULL;
    for (size_t i = 0; (block = block_at(w, i)) != NULL; i++)
        if (block->flags & CKPT_JOINED)
            total[ckpt__roster_index(roster, block->name)] += *count_of(block);
    memcpy(before, total, count * sizeof *total);
    ckpt__scan(g, before, count, CKPT_SUM);
    ckpt__reduce(g, total, count, CKPT_SUM);
    for (size_t i = 0; (block = block_at(w, i)) != NULL; i++) {
        if (!(block->flags & CKPT_JOINED)) continue;
        size_t index = ckpt__roster_index(roster, block->name);
        *shape_of(block) = total[index];
        *start_of(block) = before[index];
        before[index] += *count_of(block);
    }
}

static ckpt_status place_joined(ckpt_writer *w) {
    ckpt_group *g = &w->container->group;
    ckpt_roster roster = {0};
    ckpt_buffer counts = {0};
    for (size_t i = 0; block_at(w, i); i++)
        if (block_at(w, i)->flags & CKPT_JOINED) ckpt__roster_add(&roster, g, block_at(w, i)->name);
    ckpt_status status = ckpt__roster_call(&roster, g);
    size_t names = ckpt__roster_count(&roster);
    ckpt__put_zeros(&counts, 2 * names * sizeof(uint64_t));
    if (status == CKPT_OK) status = ckpt__agree(g, ckpt__buffer_status(&counts));
    if (status == CKPT_OK)
        stack_joined(w, &roster, CKPT_ITEMS(uint64_t, counts),
                     CKPT_ITEMS(uint64_t, counts) + names);
    ckpt__buffer_free(&counts);
    ckpt__roster_free(&roster);
    return status;
}

/* The block's own two records, and its claim on the array's. */
static void list_block(ckpt_writer *w, ckpt_put_block *put) {
    ckpt_block_record block = {.name = ckpt__slice_of_text(put->name),
                               .bounds.ndims = put->ndims,
                               .writer = put->writer,
                               .sequence = put->sequence};
    ckpt_entry_record array = {
        .name = block.name,
        .entry = {.is_array = true, .type = put->type, .ndims = put->ndims, .untiled = true}};
    ckpt_claim claim = {.rank = put->writer, .flags = put->flags};
    for (int d = 0; d < put->ndims; d++) {
        array.entry.shape[d] = shape_of(put)[d];
        block.bounds.low[d] = start_of(put)[d];
        block.bounds.high[d] = start_of(put)[d] + count_of(put)[d];
    }
    if (!put->empty) {
        ckpt_cursor payload = ckpt__cursor(put->payload);
        ckpt__take_payload(&payload, w->record.chunk_bytes, &block.payload);
        ckpt__block_encode(&w->draft, &block, w->record.chunk_bytes);
        ckpt__draft_finish(&w->draft, &w->records);
        ckpt__writer_block_encode(&w->draft, &block);
        ckpt__draft_finish(&w->draft, &w->records);
        array.blocks = 1;
        array.entry.size = block.payload.size;
        claim.corners = ckpt__corner_sum(&block.bounds);
    }
    ckpt__entry_encode(&w->draft, &array, w->record.chunk_bytes);
    ckpt__claim_attach(&w->draft, &claim);
    ckpt__draft_finish(&w->draft, &w->records);
}

ckpt_status ckpt__list_blocks(ckpt_writer *w) {
    uint64_t joined = 0;
    for (size_t i = 0; block_at(w, i); i++)
        joined += (block_at(w, i)->flags & CKPT_JOINED) != 0;
    CKPT_TRY(ckpt__agree_sum(&w->container->group, ckpt__recall(&w->failure), &joined, 1));
    if (joined > 0) CKPT_TRY(place_joined(w));
    for (size_t i = 0; block_at(w, i); i++)
        list_block(w, block_at(w, i));
    return CKPT_OK;
}
