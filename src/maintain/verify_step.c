/* Verifying one step: a single walk of its index decodes every record, checks that the kinds of
 * record agree with each other, and hands each entry's chunks to verify_chunks.c. */
#include "src/read/reader.h"
#include "src/read/threads.h"
#include "src/write/merge.h"
#include "verify_chunks.h"
#include "verify_parity.h"
#include "verify_share.h"

typedef struct {
    ckpt_reader *reader;
    ckpt_chunk_checker *chunks;
    ckpt_buffer scratch;
    uint64_t entries, bytes;
    /* Each rises with one kind of record and falls with its counterpart, so it ends at 0. Files and
     * blocks count with a hash of their description, which the order of records does not affect. */
    uint64_t file_balance, block_balance, block_count_balance, list_balance;
} walk;

/* An array whose blocks are being walked. */
typedef struct {
    walk *walk;
    const ckpt_entry *array;
    uint64_t blocks, bytes, corners;
} array_walk;

static uint64_t fingerprint(walk *w, ckpt_slice name, ckpt_slice box, uint64_t first,
                            uint64_t second) {
    ckpt__buffer_clear(&w->scratch);
    ckpt__put_blob(&w->scratch, name);
    ckpt__put_blob(&w->scratch, box);
    ckpt__put_varint(&w->scratch, first);
    ckpt__put_varint(&w->scratch, second);
    return ckpt__checksum(w->scratch.data, w->scratch.size);
}

static uint64_t file_fingerprint(walk *w, const ckpt_entry_record *file) {
    return fingerprint(w, file->name, (ckpt_slice){0}, (uint64_t)file->entry.writer,
                       file->entry.size << 1 | file->entry.shared);
}

static ckpt_status add_payload(walk *w, const ckpt_payload *payload) {
    uint64_t count = ckpt__chunk_count(payload->size, w->reader->contents.record.chunk_bytes);
    /* Lists sort before entries, so all are counted by now. A list that many entries shared would
     * take quadratic time. */
    uint64_t listed = count > CKPT_INLINE_CHUNKS ? count : 0;
    if (listed > w->list_balance)
        return CKPT_FAIL(CKPT_ECORRUPT, "it has more chunks than the index lists");
    w->list_balance -= listed;
    ckpt_held_list held;
    held.list.count = 0;
    for (uint64_t i = 0; i < count; i++) {
        ckpt_chunk chunk;
        size_t raw_size = 0;
        CKPT_TRY(ckpt__payload_chunk(w->reader, payload, i, &held, &chunk, &raw_size));
        CKPT_TRY(ckpt__checker_add(w->chunks, &chunk, raw_size));
    }
    return CKPT_OK;
}

static ckpt_status add_block(void *context, const ckpt_record *record) {
    array_walk *a = context;
    ckpt_block_record block;
    CKPT_TRY(ckpt__block_decode(record, &a->walk->reader->contents.record, a->array, &block));
    a->blocks++;
    a->bytes += block.payload.size;
    a->corners = ckpt__corner_add(a->corners, ckpt__corner_sum(&block.bounds));
    return add_payload(a->walk, &block.payload);
}

static ckpt_status check_array(walk *w, const ckpt_entry_record *array) {
    array_walk a = {.walk = w, .array = &array->entry};
    ckpt__key_under(&w->scratch, CKPT_KEY_BLOCK, array->name);
    CKPT_TRY(ckpt__buffer_status(&w->scratch));
    ckpt_slice prefix = ckpt__slice_of(&w->scratch);
    CKPT_TRY(ckpt__tree_walk(
        &w->reader->contents.index,
        &(ckpt_search){.from = prefix, .to = prefix, .visit = add_block, .context = &a}));
    w->block_count_balance += a.blocks;
    if (a.blocks != array->blocks || a.bytes != array->entry.size)
        return CKPT_FAIL(CKPT_ECORRUPT, "its blocks do not add up to what its record says");
    if (!array->entry.untiled && !ckpt__blocks_tile(&array->entry, a.corners))
        return CKPT_FAIL(CKPT_ECORRUPT, "its blocks overlap or leave a hole");
    return CKPT_OK;
}

static ckpt_status check_entry(walk *w, const ckpt_record *record) {
    ckpt_entry_record found;
    CKPT_TRY(ckpt__entry_decode(record, &w->reader->contents.record, &found));
    w->entries++;
    w->bytes += found.entry.size;
    if (!found.entry.is_array) w->file_balance += file_fingerprint(w, &found);
    CKPT_TRY(ckpt__checker_begin_entry(w->chunks, found.name));
    ckpt_status status =
        found.entry.is_array ? check_array(w, &found) : add_payload(w, &found.payload);
    return ckpt__context(status, "entry \"%.*s\"", (int)found.name.size,
                         (const char *)found.name.data);
}

static ckpt_status check_block(walk *w, const ckpt_record *record) {
    ckpt_block_record block;
    CKPT_TRY(ckpt__block_decode(record, &w->reader->contents.record, NULL, &block));
    uint64_t print =
        fingerprint(w, block.name, record->bounds, (uint64_t)block.writer, block.sequence);
    bool by_position = record->key.data[0] == CKPT_KEY_BLOCK;
    w->block_balance += by_position ? print : -print;
    w->block_count_balance -= by_position;
    return CKPT_OK;
}

static ckpt_status check_record(void *context, const ckpt_record *record) {
    walk *w = context;
    ckpt_entry_record file;
    ckpt_list_record list;
    CKPT_TRY(ckpt__buffer_status(&w->scratch));
    switch (record->key.data[0]) {
    case CKPT_KEY_ATTR: return ckpt__attr_decode(record, &(ckpt_attr_record){0});
    case CKPT_KEY_ENTRY: return check_entry(w, record);
    case CKPT_KEY_BLOCK:
    case CKPT_KEY_WRITER_BLOCK: return check_block(w, record);
    case CKPT_KEY_LIST:
        CKPT_TRY(ckpt__list_decode(record, &list));
        w->list_balance += list.count;
        return CKPT_OK;
    case CKPT_KEY_WRITER_FILE:
        CKPT_TRY(ckpt__writer_file_decode(record, &w->reader->contents.record, &file));
        w->file_balance -= file_fingerprint(w, &file);
        return CKPT_OK;
    default: return CKPT_OK; /* of a later version */
    }
}

static ckpt_status check_totals(const walk *w) {
    const ckpt_contents *step = &w->reader->contents;
    ckpt_row own = ckpt__row_of(&step->record, &step->row.record);
    const char *fault = NULL;
    CKPT_TRY(ckpt__buffer_status(&w->scratch));
    if (w->entries != own.step.entries || w->bytes != own.step.bytes)
        fault = "the index does not add up to the step's totals";
    else if (w->entries != step->row.step.entries || w->bytes != step->row.step.bytes ||
             own.first_address < step->row.first_address || own.end_address > step->row.end_address)
        fault = "the catalog and the step record disagree";
    else if (w->file_balance != 0)
        fault = "the index lists other files by writer than by name";
    else if (w->block_balance != 0)
        fault = "the index lists other blocks by writer than by position";
    else if (w->block_count_balance != 0)
        fault = "the index has blocks of no array";
    else if (w->list_balance != 0)
        fault = "the index has chunks of no entry";
    return fault ? CKPT_FAIL(CKPT_ECORRUPT, "%s", fault) : CKPT_OK;
}

static ckpt_status check_step(ckpt_reader *r, ckpt_report *report) {
    walk w = {.reader = r};
    CKPT_TRY(ckpt__checker_new(&r->contents, report, &w.chunks));
    ckpt_search all = {.checks_boxes = true, .visit = check_record, .context = &w};
    ckpt_status status = ckpt__tree_walk(&r->contents.index, &all);
    if (status == CKPT_OK) status = check_totals(&w);
    ckpt__buffer_free(&w.scratch);
    return ckpt__checker_end(w.chunks, ckpt__report(report, NULL, status));
}

ckpt_status ckpt__verify_data(ckpt_reader *r, ckpt_report *report) {
    ckpt_healing healing;
    ckpt_failure failure = {0};
    ckpt__healing_begin(&healing, &r->contents);
    ckpt__remember(&failure, check_step(r, report));
    ckpt__healing_end(&healing, &r->contents, report);
    return ckpt__recall(&failure);
}

static ckpt_status check_with_parity(ckpt_reader *r, ckpt_report *report) {
    CKPT_TRY(ckpt__verify_data(r, report));
    if (!ckpt__has_parity(&r->contents.record.parity) || r->contents.is_pending ||
        r->contents.row.step.flags & CKPT_LOCAL)
        return CKPT_OK;
    /* Parity would not match data that is damaged. */
    if (report->verdict.status == CKPT_OK)
        CKPT_TRY(ckpt__check_parity(&r->contents, false, report));
    return ckpt__check_twin(&r->contents, false, report);
}

static ckpt_status check_and_report(ckpt_reader *r, ckpt_report *report) {
    if (report->hooks.skip_known) report->shared = &r->container->verified;
    ckpt_status status = check_with_parity(r, report);
    ckpt_failure outcome = {0};
    ckpt__remember(&outcome, ckpt__report_end(report, status));
    if (report->helpers) ckpt__end_rounds(report->helpers);
    return ckpt__recall(&outcome);
}

/* Gives the other ranks the step, if rank 0 has `opened` it. If they cannot take it, rank 0 works
 * alone. Tells whether they could. */
static bool share_with_helpers(ckpt_reader *r, ckpt_status opened, ckpt_report *report) {
    ckpt_container *c = r->container;
    if (ckpt__share_step(c, opened, &r->contents).status != CKPT_OK) return false;
    report->helpers = &c->group;
    unsigned *threads = &report->hooks.threads, sharers = (unsigned)c->nodes.node->size;
    if (*threads == 0) *threads = (ckpt__choose_threads(&r->contents, 0) + sharers - 1) / sharers;
    *threads = ckpt__choose_threads(&r->contents, *threads);
    return true;
}

static ckpt_status verify_step(ckpt_container *c, int64_t number, const ckpt_verify_hooks *hooks,
                               bool together) {
    ckpt_reader r = {.container = c};
    ckpt_report report = ckpt__report_begin(hooks);
    bool leads = !together || ckpt__is_leader(c);
    ckpt_failure opening = {0};
    if (leads) ckpt__remember(&opening, ckpt__open_step_here(c, number, &r.contents));
    if (together && share_with_helpers(&r, opening.status, &report) && !leads)
        ckpt__help_with_rounds(&c->group, &r.contents, report.hooks.threads);
    ckpt_status status = ckpt__recall(&opening);
    if (leads)
        status =
            status == CKPT_OK ? check_and_report(&r, &report) : ckpt__report_end(&report, status);
    ckpt__contents_close(&r.contents);
    ckpt__buffer_free(&r.key);
    return ckpt__in_step(c, number, status);
}

ckpt_status ckpt_verify_step(ckpt_container *c, int64_t number, const ckpt_verify_hooks *hooks) {
    return verify_step(c, number, hooks, false);
}

ckpt_status ckpt_verify_step_together(ckpt_container *c, int64_t number,
                                      const ckpt_verify_hooks *hooks) {
    ckpt_failure outcome = {0};
    ckpt__remember(&outcome, verify_step(c, number, hooks, c->group.size > 1));
    /* The finding is about the file, so its message names no rank. */
    CKPT_TRY(ckpt__share(&c->group, CKPT_OK, &outcome, sizeof outcome).status);
    return ckpt__recall(&outcome);
}
