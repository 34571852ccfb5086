/* Chunks are gathered into rounds, and each round is one fetch whose sink notes what is lost. */
#include "verify_chunks.h"

#include "src/read/threads.h"
#include "subfile_list.h"
#include "verify_share.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ROUND_CHUNKS = 1 << 17, /* names are not in file order, so fewer would scatter the reads */
    ROUND_NAME_BYTES = 4 << 20,
    ROUND_BYTES_PER_THREAD = 128 << 20,
    MOST_SHARED = 3 << 17
};

/* What is lost of one entry. Its wants point at its name. */
typedef struct entry {
    struct entry *next;
    uint64_t lost_chunks, lost_bytes;
    ckpt_status cause;
    const char *message; /* of the first loss */
    char name[];
} entry;

struct ckpt_chunk_checker {
    ckpt_sink sink;
    ckpt_region region;
    ckpt_loader loader;
    ckpt_report *report;
    ckpt_subfile_sizes subfiles;
    bool is_past_healing; /* parity has failed to make up for a subfile */
    /* Of the round. The last entry may go on in the next. */
    ckpt_wants wants;
    entry *first, *last;
    uint64_t bytes, name_bytes;
};

static entry *entry_of(const ckpt_want *want) {
    return (entry *)(want->name - offsetof(entry, name));
}

static ckpt_status note_loss(const ckpt_sink *sink, const ckpt_want *want, ckpt_status cause) {
    entry *e = entry_of(want);
    e->lost_bytes += want->raw_size;
    if (e->lost_chunks++ > 0) return CKPT_OK;
    e->cause = cause;
    e->message = ckpt__arena_text(&((ckpt_chunk_checker *)sink)->wants.arena, ckpt_last_error());
    return e->message ? CKPT_OK : CKPT_NO_MEMORY();
}

ckpt_status ckpt__checker_new(ckpt_contents *step, ckpt_report *report, ckpt_chunk_checker **out) {
    ckpt_chunk_checker *c = *out = malloc(sizeof *c);
    if (!c) return CKPT_NO_MEMORY();
    *c = (ckpt_chunk_checker){.sink.lost = note_loss,
                              .region = ckpt__sink_region(&c->sink),
                              .loader.step = step,
                              .report = report,
                              .wants.threads = ckpt__choose_threads(step, report->hooks.threads)};
    return CKPT_OK;
}

/* Gives a hash that two chunks share only if they are the same bytes of the file, decoded in the
 * same way. Tells whether other steps can share the chunk. */
static bool identify(const ckpt_chunk_checker *c, const ckpt_chunk *chunk, size_t raw_size,
                     ckpt_hash *identity) {
    const ckpt_store *store = &c->loader.step->store;
    ckpt_place first = ckpt__store_locate(store, chunk->address, chunk->stored_size);
    ckpt_place rest = {0};
    if (first.size < chunk->stored_size)
        rest =
            ckpt__store_locate(store, chunk->address + first.size, chunk->stored_size - first.size);
    const uint64_t facts[] = {first.offset,
                              first.subfile.nonce,
                              first.subfile.lane,
                              first.subfile.part,
                              first.size,
                              rest.offset,
                              rest.size,
                              chunk->checksum,
                              chunk->stored_size,
                              raw_size,
                              chunk->pipeline.codec,
                              chunk->pipeline.width,
                              chunk->pipeline.plain_planes};
    *identity = ckpt__hash(facts, sizeof facts);
    return first.inherited && first.size + rest.size == chunk->stored_size;
}

static ckpt_status remember_shared(ckpt_chunk_checker *c) {
    /* Another step may not be able to heal what this one could. */
    ckpt_table *shared = c->loader.step->healed == 0 ? c->report->shared : NULL;
    for (size_t i = 0; shared && i < CKPT_COUNT(ckpt_want, c->wants.all); i++) {
        const ckpt_want *want = &CKPT_ITEMS(ckpt_want, c->wants.all)[i];
        ckpt_hash identity;
        if (shared->count < MOST_SHARED && entry_of(want)->lost_chunks == 0 &&
            identify(c, &want->chunk, want->raw_size, &identity))
            CKPT_TRY(ckpt__table_set(shared, identity, "", 0));
    }
    return CKPT_OK;
}

static bool is_known_sound(const ckpt_chunk_checker *c, const ckpt_chunk *chunk, size_t raw_size) {
    const ckpt_table *shared = c->report->shared;
    ckpt_hash identity;
    if (chunk->pipeline.codec == CKPT_CODEC_ZERO) return true;
    if (!shared || shared->count == 0) return false;
    (void)identify(c, chunk, raw_size, &identity);
    return ckpt__table_find(shared, identity, 0) != NULL;
}

static void advance(const ckpt_chunk_checker *c, uint64_t bytes) {
    const ckpt_verify_hooks *hooks = &c->report->hooks;
    if (hooks->advance) hooks->advance(hooks->context, bytes);
}

static ckpt_status report_entry(ckpt_chunk_checker *c, const entry *e) {
    if (e->lost_chunks == 0) return CKPT_OK;
    ckpt__set_error("%s", e->message);
    if (e->lost_chunks > 1)
        ckpt__context(e->cause, "%" PRIu64 " chunks (%" PRIu64 " bytes) are lost; the first",
                      e->lost_chunks, e->lost_bytes);
    return ckpt__report(c->report, e->name, e->cause);
}

static ckpt_status add_entry(ckpt_chunk_checker *c, const entry *so_far, ckpt_slice name) {
    entry *e = ckpt__arena_alloc(&c->wants.arena, sizeof *e + name.size + 1);
    if (!e) return CKPT_NO_MEMORY();
    *e = *so_far;
    memcpy(e->name, name.data, name.size);
    e->name[name.size] = '\0';
    c->name_bytes += sizeof *e + name.size;
    *(c->last ? &c->last->next : &c->first) = e;
    c->last = e;
    if (e->message) e->message = ckpt__arena_text(&c->wants.arena, e->message);
    return e->message || !so_far->message ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status check_round(ckpt_chunk_checker *c) {
    ckpt_group **helpers = &c->report->helpers;
    if (!*helpers) return ckpt__fetch(&c->loader, &CKPT_ALONE, &c->wants, CKPT_OK).status;
    CKPT_TRY(ckpt__buffer_status(&c->wants.all));
    ckpt_wants doubtful = {.threads = c->wants.threads};
    ckpt_status status = ckpt__deal_round(*helpers, &c->loader, &c->wants, &doubtful.all).status;
    if (status != CKPT_OK) *helpers = NULL;
    if (status == CKPT_OK) status = ckpt__buffer_status(&doubtful.all);
    if (status == CKPT_OK) status = ckpt__fetch(&c->loader, &CKPT_ALONE, &doubtful, CKPT_OK).status;
    ckpt__wants_free(&doubtful);
    return status;
}

/* Reports the round's entries, but for a last one that `goes_on`. */
static ckpt_status finish_round(ckpt_chunk_checker *c, bool goes_on) {
    CKPT_TRY(check_round(c));
    CKPT_TRY(remember_shared(c));
    advance(c, c->bytes);
    const entry *unfinished = goes_on ? c->last : NULL;
    for (const entry *e = c->first; e != unfinished; e = e->next)
        CKPT_TRY(report_entry(c, e));
    ckpt_arena old = c->wants.arena;
    c->wants.arena = (ckpt_arena){0};
    ckpt__buffer_clear(&c->wants.all);
    c->first = c->last = NULL;
    c->bytes = c->name_bytes = 0;
    ckpt_status status =
        unfinished ? add_entry(c, unfinished, ckpt__slice_of_text(unfinished->name)) : CKPT_OK;
    ckpt__arena_free(&old);
    return status;
}

ckpt_status ckpt__checker_begin_entry(ckpt_chunk_checker *c, ckpt_slice name) {
    if (c->name_bytes >= ROUND_NAME_BYTES) CKPT_TRY(finish_round(c, false));
    return add_entry(c, &(const entry){0}, name);
}

static ckpt_status try_to_heal(ckpt_chunk_checker *c, const ckpt_chunk *chunk) {
    const uint8_t *stored = NULL;
    ckpt_status status = ckpt__load(&c->loader, chunk, 0, NULL, &stored);
    c->is_past_healing = ckpt__is_lost(status);
    return ckpt__report_subfile(c->report, status);
}

/* Deals with a chunk that lies in what a subfile lacks. That is one finding for the subfile, and
 * none for its entries, of which there may be millions. */
static ckpt_status check_present(ckpt_chunk_checker *c, const ckpt_chunk *chunk, bool *is_lost) {
    ckpt_contents *step = c->loader.step;
    ckpt_place place = ckpt__store_locate(&step->store, chunk->address, chunk->stored_size);
    if (place.subfile.serial == 0 || place.root || step->row.step.flags & CKPT_LOCAL)
        return CKPT_OK;
    ckpt_measure measure;
    ckpt_status status = ckpt__measure_subfile(&c->subfiles, &step->volume->file, place.subfile,
                                               place.offset + place.size, &measure);
    *is_lost = ckpt__is_lost(status);
    if (*is_lost && ckpt__has_parity(&step->record.parity) && !c->is_past_healing)
        return try_to_heal(c, chunk);
    if (status == CKPT_ECORRUPT && measure.is_new_loss) status = ckpt__contents_diagnose(step);
    *is_lost = ckpt__is_lost(status);
    return *is_lost && !measure.is_new_loss ? CKPT_OK : ckpt__report_subfile(c->report, status);
}

ckpt_status ckpt__checker_add(ckpt_chunk_checker *c, const ckpt_chunk *chunk, size_t raw_size) {
    bool needs_no_read = is_known_sound(c, chunk, raw_size);
    if (!needs_no_read) CKPT_TRY(check_present(c, chunk, &needs_no_read));
    if (needs_no_read) {
        advance(c, raw_size);
        return CKPT_OK;
    }
    ckpt_want want = {*chunk, (uint32_t)raw_size, .region = &c->region, .name = c->last->name};
    ckpt__buffer_add(&c->wants.all, &want, sizeof want);
    c->bytes += raw_size;
    uint64_t ranks = c->report->helpers ? (uint64_t)c->report->helpers->size : 1;
    bool full = CKPT_COUNT(ckpt_want, c->wants.all) == ROUND_CHUNKS ||
                c->bytes >= ranks * c->wants.threads * ROUND_BYTES_PER_THREAD;
    return full ? finish_round(c, true) : CKPT_OK;
}

ckpt_status ckpt__checker_end(ckpt_chunk_checker *c, ckpt_status status) {
    if (status == CKPT_OK) status = finish_round(c, false);
    ckpt__wants_free(&c->wants);
    ckpt__loader_free(&c->loader);
    ckpt__subfile_sizes_free(&c->subfiles);
    free(c);
    return status;
}
