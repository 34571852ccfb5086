/* Every rank walks a step's index, and puts the entries that fall in its share of the bytes. */
#include "ckpt_tools.h"
#include "selection.h"
#include "src/read/reader.h"

typedef struct {
    ckpt_reader *reader;
    ckpt_writer *writer;
    const ckpt_group *group;
    ckpt_selection selection;
    ckpt_failure unreadable; /* the commit would blame it on the container being written */
    ckpt_arena arena;
    uint64_t share, position; /* each rank's bytes, and those that have been dealt out */
    uint64_t attributes;
    /* Of the array being walked. */
    const ckpt_entry *array;
    const char *name;
    int last_writer;
    bool takes_writer;
} copier;

typedef struct {
    copier *copier;
    const char *name;
    ckpt_block block;
} block_source;

typedef struct {
    copier *copier;
    char name[];
} file_source;

static ckpt_status end_read(copier *c, ckpt_status status) {
    int64_t number = ckpt_reader_step(c->reader)->number;
    return ckpt__remember(&c->unreadable, ckpt__in_step(c->reader->container, number, status));
}

static ckpt_status read_block(void *context, uint64_t offset, size_t size, void *data) {
    const block_source *source = context;
    copier *c = source->copier;
    return end_read(c,
                    ckpt_read_block(c->reader, source->name, &source->block, offset, size, data));
}

static ckpt_status read_file(void *context, uint64_t offset, size_t size, void *data) {
    const file_source *source = context;
    copier *c = source->copier;
    return end_read(c, ckpt_read_file(c->reader, source->name, offset, size, data));
}

/* Deals out the next `size` bytes, to the rank whose share holds their middle. */
static bool deal(copier *c, uint64_t size) {
    uint64_t rank = (c->position + size / 2) / c->share;
    c->position += size;
    return ckpt__min(rank, (uint64_t)c->group->size - 1) == (uint64_t)c->group->rank;
}

static ckpt_status copy_file(copier *c, const ckpt_entry *entry) {
    if (!deal(c, entry->size)) return CKPT_OK;
    size_t name_size = strlen(entry->name) + 1;
    file_source *source = ckpt__arena_alloc(&c->arena, sizeof *source + name_size);
    if (!source) return CKPT_NO_MEMORY();
    source->copier = c;
    memcpy(source->name, entry->name, name_size);
    ckpt_act_as(c->writer, entry->writer);
    return ckpt_put_file_source(c->writer, entry->name, (ckpt_source){read_file, source},
                                entry->size, entry->shared ? CKPT_SHARED : 0);
}

static unsigned flags_of(const ckpt_entry *array) {
    return (array->untiled ? CKPT_UNTILED : 0U) | (array->shared ? CKPT_SHARED : 0U);
}

/* One writer's blocks stay on one rank, which keeps their order. */
static ckpt_status copy_block(void *context, const ckpt_block *block) {
    copier *c = context;
    bool takes = deal(c, block->size);
    if (block->writer != c->last_writer) c->takes_writer = takes;
    c->last_writer = block->writer;
    if (!c->takes_writer) return CKPT_OK;
    if (!c->name) c->name = ckpt__arena_text(&c->arena, c->array->name);
    block_source *source = ckpt__arena_alloc(&c->arena, sizeof *source);
    if (!c->name || !source) return CKPT_NO_MEMORY();
    *source = (block_source){c, c->name, *block};
    ckpt_act_as(c->writer, block->writer);
    return ckpt_put_block_source(c->writer, c->name, c->array->type, &block->box,
                                 (ckpt_source){read_block, source}, flags_of(c->array));
}

static ckpt_status copy_array(copier *c, const ckpt_entry *entry) {
    c->array = entry;
    c->name = NULL;
    c->last_writer = -1;
    CKPT_TRY(ckpt_each_block(c->reader, entry->name, copy_block, c));
    if (c->last_writer >= 0 || !deal(c, 0)) return CKPT_OK;
    ckpt_box empty = {.ndims = entry->ndims};
    memcpy(empty.shape, entry->shape, sizeof empty.shape);
    ckpt_act_as(c->writer, 0);
    return ckpt_put_array(c->writer, entry->name, entry->type, &empty, NULL, flags_of(entry));
}

static ckpt_status copy_entry(void *context, const ckpt_entry *entry) {
    copier *c = context;
    if (!ckpt__selects(&c->selection, entry->name)) return CKPT_OK;
    return entry->is_array ? copy_array(c, entry) : copy_file(c, entry);
}

static ckpt_status copy_attribute(void *context, const char *owner, const ckpt_attr *attr,
                                  const void *values) {
    copier *c = context;
    if (c->attributes++ % (uint64_t)c->group->size != (uint64_t)c->group->rank) return CKPT_OK;
    bool stays = false;
    CKPT_TRY(ckpt__selects_owner(&c->selection, c->reader, owner, &stays));
    return stays ? ckpt_put_attr(c->writer, owner, attr->key, attr->type, values, attr->count)
                 : CKPT_OK;
}

typedef struct {
    const ckpt_step_record *step;
    ckpt_codec codec;
} codec_search;

static ckpt_status note_codec(void *context, const ckpt_record *record) {
    codec_search *search = context;
    ckpt_list_record held;
    CKPT_TRY(ckpt__record_chunks(record, search->step, &held));
    for (size_t i = 0; i < held.count && search->codec == CKPT_CODEC_NONE; i++)
        if (held.chunks[i].pipeline.codec > CKPT_CODEC_NONE)
            search->codec = held.chunks[i].pipeline.codec;
    return search->codec == CKPT_CODEC_NONE ? CKPT_OK : CKPT_STOP;
}

/* The format records a codec for each chunk, and no level. */
static ckpt_status adopt_codec(ckpt_contents *step, ckpt_options *options) {
    codec_search search = {&step->record, CKPT_CODEC_NONE};
    CKPT_TRY(
        ckpt__tree_walk(&step->index, &(ckpt_search){.visit = note_codec, .context = &search}));
    return ckpt__codec_parse(ckpt__codec_name(search.codec), &options->codec, &options->level);
}

static ckpt_status put_step(copier *c, ckpt_container *to, ckpt_meter meter) {
    const ckpt_step *step = ckpt_reader_step(c->reader);
    uint64_t bytes = 0;
    CKPT_TRY(ckpt__selected_bytes(&c->selection, c->reader, &bytes));
    c->share = bytes / (uint64_t)c->group->size + 1;
    ckpt_set_origin(c->writer, step->writers, step->time_ns);
    ckpt_on_progress(c->writer, meter.advance, meter.context);
    if (!to->setup.options.codec_given)
        CKPT_TRY(adopt_codec(&c->reader->contents, &to->setup.options));
    CKPT_TRY(ckpt_each_entry(c->reader, NULL, copy_entry, c));
    return ckpt_each_attr(c->reader, copy_attribute, c);
}

static ckpt_status write_step(copier *c, ckpt_container *to, ckpt_meter meter) {
    const ckpt_step *step = ckpt_reader_step(c->reader);
    const ckpt_code *own = &c->reader->contents.record.parity.code;
    if (!to->setup.options.parity_given) {
        CKPT_TRY(ckpt__code_check(*own));
        to->setup.options.parity = *own;
    }
    CKPT_TRY(ckpt_begin(to, step->number, step->label,
                        (step->flags & ~(unsigned)CKPT_LOCAL) | CKPT_NOT_LOCAL, &c->writer));
    bool valid = end_read(c, put_step(c, to, meter)) == CKPT_OK;
    ckpt_status status = ckpt_commit(c->writer, valid);
    if (status != CKPT_OK) CKPT_TRY(ckpt__agree(&to->group, ckpt__recall(&c->unreadable)).status);
    return status;
}

/* Only the last step copied keeps its file's stamp (SER-2). An earlier step's stamp would raise
 * the serials of the steps that are copied after it. */
static ckpt_provenance provenance_of(const ckpt_contents *step, bool is_last) {
    const ckpt_volume *v = step->volume;
    bool has_stamp = is_last && v->has_catalog && v->catalog.steps == 1;
    return (ckpt_provenance){step->row.step.serial, step->row.skipped,
                             has_stamp ? v->catalog.next_serial : 0};
}

static ckpt_status copy_step(ckpt_container *from, ckpt_container *to, int64_t number, bool is_last,
                             ckpt_filter filter, ckpt_meter meter) {
    copier c = {.group = &to->group, .selection.filter = filter};
    ckpt_status status = ckpt_select(from, number, &c.reader);
    /* The step was listed, so a writer has removed it since. */
    CKPT_TRY(status == CKPT_ENOENT ? CKPT_ESTALE : status);
    ckpt_failure failure = {0};
    to->catalog->copied = provenance_of(&c.reader->contents, is_last);
    ckpt__remember(&failure, write_step(&c, to, meter));
    to->catalog->copied = (ckpt_provenance){0};
    ckpt__remember(&failure, ckpt_finish(c.reader, true));
    ckpt__arena_free(&c.arena);
    return ckpt__recall(&failure);
}

typedef struct {
    int64_t number;
    uint64_t serial;
} step_key;

static int by_serial(const void *a, const void *b) {
    return ckpt__order(((const step_key *)a)->serial, ((const step_key *)b)->serial);
}

/* Rank 0. */
static ckpt_status order_steps(ckpt_container *from, const int64_t *numbers, size_t count,
                               ckpt_buffer *order) {
    for (size_t i = 0; i < count; i++) {
        ckpt_step step;
        ckpt_status status = ckpt_find_step(from, numbers[i], &step);
        CKPT_TRY(status == CKPT_ENOENT ? CKPT_ESTALE : status);
        ckpt__buffer_add(order, &(step_key){step.number, step.serial}, sizeof(step_key));
    }
    ckpt__buffer_sort(order, sizeof(step_key), by_serial);
    return ckpt__buffer_status(order);
}

/* Rank 0. As if the steps that were not copied had been dropped. Gives none if that is current
 * already. */
static ckpt_status choose_current(ckpt_container *from, ckpt_container *to, ckpt_current *wanted) {
    ckpt_current now;
    CKPT_TRY(from->catalog->ops->current(from->catalog, wanted));
    if (wanted->found) CKPT_TRY(ckpt__catalog_successor(to->catalog, wanted->number, NULL, wanted));
    CKPT_TRY(to->catalog->ops->current(to->catalog, &now));
    wanted->found &= wanted->number != now.number;
    return CKPT_OK;
}

ckpt_status ckpt_copy_steps(ckpt_container *from, ckpt_container *to, const int64_t *numbers,
                            size_t count, ckpt_meter meter) {
    return ckpt_copy_entries(from, to, numbers, count, (ckpt_filter){0}, meter);
}

ckpt_status ckpt_copy_entries(ckpt_container *from, ckpt_container *to, const int64_t *numbers,
                              size_t count, ckpt_filter filter, ckpt_meter meter) {
    bool leader = ckpt__is_leader(to);
    ckpt_buffer order = {0};
    ckpt_status status = leader ? order_steps(from, numbers, count, &order) : CKPT_OK;
    status = ckpt__share_buffer(&to->group, status, &order).status;
    for (size_t i = 0; i < CKPT_COUNT(step_key, order) && status == CKPT_OK; i++)
        status = copy_step(from, to, CKPT_ITEMS(step_key, order)[i].number,
                           i + 1 == CKPT_COUNT(step_key, order), filter, meter);
    ckpt__buffer_free(&order);
    CKPT_TRY(status);
    ckpt_current current = {0};
    status = leader ? choose_current(from, to, &current) : CKPT_OK;
    CKPT_TRY(ckpt__share(&to->group, status, &current, sizeof current).status);
    return current.found ? ckpt_set_current(to, current.number) : CKPT_OK;
}
