#include "index_share.h"

#include "src/geometry/plan.h"

/* An array whose blocks each have more readers than this, on average, is of interest to all. */
enum { FEW_READERS = 4 };
/* Lookups alternate between a few runs of pages, each of which has a loader to read ahead in it. */
enum { RUNS = 4 };

/* While it lasts, each page that the index reads is appended to `pages`. */
typedef struct {
    ckpt_reader *reader;
    ckpt_loader loaders[RUNS];
    unsigned runs_begun;
    ckpt_buffer pages; /* each after its ckpt_pointer */
    ckpt_buffer ranks; /* int: of this node */
    ckpt_buffer from, to, key;
    ckpt_entry_record array;
    bool is_whole;
} rehearsal;

static ckpt_loader *loader_for(rehearsal *h, const ckpt_chunk *page) {
    for (ckpt_loader *l = h->loaders; l < h->loaders + RUNS; l++)
        if (l->step && (page->address == l->sequential.offset + l->sequential.length ||
                        ckpt__is_loaded(l, page)))
            return l;
    ckpt_loader *oldest = &h->loaders[h->runs_begun++ % RUNS];
    oldest->step = &h->reader->contents;
    return oldest;
}

static ckpt_status record_page(void *context, const ckpt_pointer *pointer, void *data) {
    rehearsal *h = context;
    ckpt_contents *step = &h->reader->contents;
    if (ckpt__contents_has_page(step, pointer, data)) return CKPT_OK;
    if (h->pages.size + pointer->length > CKPT_SHARED_INDEX_BYTES) return CKPT_ELIMIT;
    uint32_t size = (uint32_t)pointer->length;
    ckpt_wants wants = {.piecemeal = true};
    ckpt_chunk page = {pointer->at, pointer->checksum, size, {.codec = CKPT_CODEC_NONE}};
    ckpt_want want = {page, size, size, .into = data};
    ckpt__buffer_add(&wants.all, &want, sizeof want);
    ckpt_status status = ckpt__fetch(loader_for(h, &page), &CKPT_ALONE, &wants, CKPT_OK).status;
    ckpt__wants_free(&wants);
    CKPT_TRY(status);
    ckpt__buffer_add(&h->pages, pointer, sizeof *pointer);
    ckpt__buffer_add(&h->pages, data, size);
    return ckpt__buffer_status(&h->pages);
}

/* ---- Lookups ---- */

typedef ckpt_status (*visitor)(void *context, const ckpt_record *record);

/* Walks the keys from `from` to `to`, and those that begin with it. With no visitor, it reads only
 * inner pages. */
static ckpt_status walk(rehearsal *h, const ckpt_buffer *from, const ckpt_buffer *to,
                        visitor visit) {
    if (from->failed || to->failed) return CKPT_NO_MEMORY();
    ckpt_search search = {ckpt__slice_of(from), ckpt__slice_of(to), .visit = visit, .context = h};
    return ckpt__tree_walk(&h->reader->contents.index, &search);
}

static ckpt_status pass_over(void *context, const ckpt_record *record) {
    (void)context, (void)record;
    return CKPT_OK;
}

static ckpt_status look_up_chunks(rehearsal *h, const ckpt_payload *payload) {
    if (payload->size <= CKPT_INLINE_CHUNKS * h->reader->contents.record.chunk_bytes)
        return CKPT_OK;
    ckpt_buffer *last = &h->reader->key;
    ckpt__key_list(&h->key, payload->list, 0);
    ckpt__key_list(last, payload->list, CKPT_MAX_SIZE);
    return walk(h, &h->key, last, pass_over);
}

/* Finds the record whose key is in `key`. */
static ckpt_status find(rehearsal *h, const ckpt_record **found) {
    CKPT_TRY(ckpt__buffer_status(&h->key));
    CKPT_TRY(ckpt__tree_find(&h->reader->contents.index, ckpt__slice_of(&h->key), found));
    return *found ? CKPT_OK : CKPT_ECORRUPT;
}

static ckpt_status look_up_entry(rehearsal *h, ckpt_slice name, ckpt_entry_record *entry) {
    const ckpt_record *found = NULL;
    ckpt__key_entry(&h->key, name);
    CKPT_TRY(find(h, &found));
    CKPT_TRY(ckpt__entry_decode(found, &h->reader->contents.record, entry));
    entry->name = name;
    return CKPT_OK;
}

static ckpt_status look_up_file(void *context, const ckpt_record *by_writer) {
    rehearsal *h = context;
    ckpt_entry_record file;
    CKPT_TRY(ckpt__writer_file_decode(by_writer, &h->reader->contents.record, &file));
    CKPT_TRY(look_up_entry(h, file.name, &file));
    return file.entry.is_array ? CKPT_ECORRUPT : look_up_chunks(h, &file.payload);
}

static ckpt_status look_up_shared_file(void *context, const ckpt_record *by_writer) {
    const rehearsal *h = context;
    ckpt_entry_record file;
    CKPT_TRY(ckpt__writer_file_decode(by_writer, &h->reader->contents.record, &file));
    return file.entry.shared ? look_up_file(context, by_writer) : CKPT_OK;
}

static ckpt_status look_up_block(void *context, const ckpt_record *by_writer) {
    rehearsal *h = context;
    const ckpt_step_record *step = &h->reader->contents.record;
    const ckpt_record *found = NULL;
    ckpt_block_record block;
    CKPT_TRY(ckpt__block_decode(by_writer, step, NULL, &block));
    ckpt__key_block(&h->key, &block);
    CKPT_TRY(find(h, &found));
    CKPT_TRY(ckpt__block_decode(found, step, NULL, &block));
    return look_up_chunks(h, &block.payload);
}

/* Of the array or the step, if `name` is empty. */
static ckpt_status walk_under(rehearsal *h, ckpt_key_kind kind, ckpt_slice name, visitor visit) {
    ckpt__key_under(&h->from, kind, name);
    return walk(h, &h->from, &h->from, visit);
}

static ckpt_status keep_array_name(void *name, const ckpt_record *record) {
    ckpt_slice key = record->key;
    ckpt__buffer_add(name, key.data + 1, strnlen((const char *)key.data + 1, key.size - 1));
    return CKPT_STOP;
}

/* Arrays are found by skipping through their blocks, since entries may be mostly files. */
static ckpt_status each_array(rehearsal *h, ckpt_status (*rehearse)(rehearsal *h)) {
    static const uint8_t kind = CKPT_KEY_BLOCK;
    ckpt_buffer name = {0}, after = {0};
    ckpt_status status = CKPT_OK;
    do {
        ckpt__key_under(&after, kind, ckpt__slice_of(&name));
        ckpt__put_le(&after, UINT8_MAX, 1); /* above the first byte of any ordinal */
        ckpt__buffer_clear(&name);
        ckpt_search next = {
            ckpt__slice_of(&after), {&kind, 1}, .visit = keep_array_name, .context = &name};
        status = after.failed ? CKPT_ENOMEM : ckpt__tree_walk(&h->reader->contents.index, &next);
        if (status != CKPT_OK || name.size == 0) break;
        status = look_up_entry(h, ckpt__slice_of(&name), &h->array);
        if (status == CKPT_OK) status = rehearse(h);
    } while (status == CKPT_OK);
    ckpt__buffer_free(&name);
    ckpt__buffer_free(&after);
    return status;
}

/* ---- What every rank is likely to need ---- */

/* Reads the pages of one level, and adds up the sizes of their children. */
static ckpt_status read_level(ckpt_tree *tree, ckpt_page *page, unsigned level, uint64_t *below) {
    ckpt_status status = CKPT_OK;
    page->pins++;
    for (size_t i = 0; page->level > 0 && i < page->count && status == CKPT_OK; i++) {
        ckpt_pointer pointer = {0};
        ckpt_page *child = NULL;
        status = page->level == level ? ckpt__page_child(&page->records[i], &pointer)
                                      : ckpt__tree_child(tree, page, i, &child);
        if (status == CKPT_OK && child) status = read_level(tree, child, level, below);
        *below += pointer.length;
    }
    page->pins--;
    return status;
}

/* Whole levels, from the top. Inner ones leave half of the room for the leaves that all need. */
static ckpt_status read_levels(rehearsal *h) {
    ckpt_tree *tree = &h->reader->contents.index;
    for (unsigned level = tree->root->level;; level--) {
        uint64_t below = 0;
        CKPT_TRY(read_level(tree, tree->root, level, &below));
        h->is_whole = level == 0;
        if (level == 0 || h->pages.size + below > CKPT_SHARED_INDEX_BYTES / (level > 1 ? 2 : 1))
            return CKPT_OK;
    }
}

static ckpt_status read_attributes(rehearsal *h) {
    return walk_under(h, CKPT_KEY_ATTR, h->array.name, pass_over);
}

static ckpt_status read_ways_to_blocks(rehearsal *h) {
    CKPT_TRY(walk_under(h, CKPT_KEY_BLOCK, h->array.name, NULL));
    return walk_under(h, CKPT_KEY_WRITER_BLOCK, h->array.name, NULL);
}

static ckpt_status read_popular_blocks(rehearsal *h) {
    if (h->array.blocks >= (uint64_t)h->reader->container->group.size / FEW_READERS) return CKPT_OK;
    return walk_under(h, CKPT_KEY_WRITER_BLOCK, h->array.name, look_up_block);
}

/* The pages with the most readers come first, in case the room runs out. */
static ckpt_status rehearse_for_all(rehearsal *h) {
    CKPT_TRY(read_levels(h));
    if (h->is_whole) return CKPT_OK;
    CKPT_TRY(walk_under(h, CKPT_KEY_ATTR, ckpt__slice_of_text(""), pass_over));
    CKPT_TRY(each_array(h, read_attributes));
    CKPT_TRY(each_array(h, read_ways_to_blocks));
    ckpt__key_writer_files(&h->from, 0);
    CKPT_TRY(walk(h, &h->from, &h->from, look_up_shared_file));
    CKPT_TRY(each_array(h, read_popular_blocks));
    ckpt__key_entry(&h->from, ckpt__slice_of_text(""));
    ckpt__key_writer_files(&h->to, CKPT_MAX_SIZE);
    return walk(h, &h->from, &h->to, NULL);
}

/* ---- What the ranks of one node are likely to need ---- */

/* Walks the files, or with `array` its blocks, of the writers whose place this node's ranks
 * take. */
static ckpt_status walk_own_writers(rehearsal *h, const ckpt_slice *array, visitor visit) {
    int ranks = h->reader->container->group.size, writers = h->reader->contents.row.step.writers;
    for (size_t i = 0; i < CKPT_COUNT(int, h->ranks); i++) {
        int rank = CKPT_ITEMS(int, h->ranks)[i];
        /* A rank that takes no writer's place shares the blocks of the one before. */
        int last = ckpt__plan_first_writer(rank + 1, ranks, writers) - 1;
        int first = ckpt__plan_first_writer(rank, ranks, writers);
        if (array && first > last) first = last;
        if (first < 0 || first > last) continue;
        for (int end = 0; end < 2; end++) {
            ckpt_buffer *key = end ? &h->to : &h->from;
            uint64_t writer = (uint64_t)(end ? last : first);
            if (array) ckpt__key_under(key, CKPT_KEY_WRITER_BLOCK, *array);
            (array ? ckpt__put_ordinal : ckpt__key_writer_files)(key, writer);
        }
        CKPT_TRY(walk(h, &h->from, &h->to, visit));
    }
    return CKPT_OK;
}

static ckpt_status read_own_blocks(rehearsal *h) {
    return walk_own_writers(h, &h->array.name, look_up_block);
}

static ckpt_status rehearse_for_node(rehearsal *h) {
    CKPT_TRY(each_array(h, read_own_blocks));
    return walk_own_writers(h, NULL, look_up_file);
}

/* ---- Sharing ---- */

/* Rank 0 of `g` rehearses, and all keep the pages. A rehearsal that fails has only ended early. */
static ckpt_agreed share(rehearsal *h, ckpt_group *g, ckpt_status (*rehearse)(rehearsal *h)) {
    ckpt_contents *step = &h->reader->contents;
    ckpt__buffer_clear(&h->pages);
    if (g->rank == 0) {
        ckpt_tree plain = step->index;
        step->index.source = record_page;
        step->index.context = h;
        if (rehearse(h) != CKPT_OK) h->is_whole = false;
        step->index.source = plain.source;
        step->index.context = plain.context;
    }
    CKPT_TRY_ALL(ckpt__share_buffer(g, CKPT_OK, &h->pages));
    uint64_t is_whole = h->is_whole;
    ckpt_agreed all = ckpt__agree_sum(g, ckpt__contents_keep_pages(step, ckpt__slice_of(&h->pages)),
                                      &is_whole, 1);
    h->is_whole = is_whole;
    return all;
}

static ckpt_agreed share_in_node(rehearsal *h, ckpt_group *node) {
    if (node->size == 1) return CKPT_ALL_OK;
    ckpt__buffer_add(&h->ranks, &h->reader->container->group.rank, sizeof(int));
    CKPT_TRY_ALL(ckpt__allgather(node, CKPT_OK, &h->ranks));
    return share(h, node, rehearse_for_node);
}

ckpt_agreed ckpt__share_index(ckpt_reader *r) {
    ckpt_container *c = r->container;
    if (r->contents.index.root->level == 0) return CKPT_ALL_OK;
    rehearsal h = {.reader = r};
    ckpt_agreed all = share(&h, &c->group, rehearse_for_all);
    if (all.status == CKPT_OK && !h.is_whole)
        all = ckpt__agree(&c->group, share_in_node(&h, c->nodes.node).status);
    for (size_t i = 0; i < RUNS; i++)
        ckpt__loader_free(&h.loaders[i]);
    ckpt_buffer *buffers[] = {&h.pages, &h.ranks, &h.from, &h.to, &h.key};
    for (size_t i = 0; i < sizeof buffers / sizeof(ckpt_buffer *); i++)
        ckpt__buffer_free(buffers[i]);
    return all;
}
