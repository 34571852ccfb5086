/* Brings the rows that were asked for by id. For one array after another, and round by round, the
 * hosts fetch the wanted parts of their windows, and the ranks pull their rows from them. */
#include "reader.h"
#include "src/rows/round.h"
#include "src/sort/name_set.h"

#include <inttypes.h>

enum { ROWS_AT_ONCE = 1 << 14 }; /* of an array whose rows are wanted one by one */

typedef struct {
    ckpt_reader *reader;
    ckpt_round round;
    ckpt_mapping window;
    ckpt_name_set arrays; /* a name, its NUL, and a byte that tells whether its rows are ragged */

    /* The array that is being read, and this rank's gets of it. */
    const char *name;
    ckpt_row_get *gets;
    size_t get_count;
    ckpt_buffer sets;   /* ckpt_row_set: for the next pulls */
    ckpt_mapping spans; /* ckpt_span: of the ragged rows of all those gets, in the stored values */
} row_fetcher;

static ckpt_status in_entry(const row_fetcher *f, ckpt_status status) {
    return ckpt__context(status, "entry \"%s\"", f->name);
}

static ckpt_agreed agree(const row_fetcher *f, ckpt_status status) {
    return ckpt__agree(&f->reader->container->group, in_entry(f, status));
}

static ckpt_status want_rows(row_fetcher *f, const ckpt_entry *array, ckpt_span rows,
                             ckpt_type type, void *data) {
    ckpt_box box = {array->ndims, .start = {rows.first}};
    memcpy(box.count, array->shape, sizeof box.count);
    box.count[0] = rows.end - rows.first;
    return ckpt__want_array(f->reader, array->name, type, &box, data, CKPT_CONVERT);
}

/* Wants each run of the window's parts that has its bits set. A unit may be longer than the stride,
 * and then reaches into the rows after it. */
static ckpt_status want_parts(row_fetcher *f, const ckpt_entry *array, uint64_t parts) {
    const ckpt_round *round = &f->round;
    ckpt_span own = ckpt__own_window(round);
    unsigned shift = ckpt__part_shift(&round->windows);
    for (uint64_t first = 0, end = 0; first < 64; first = end + 1) {
        for (end = first; end < 64 && parts >> end & 1;)
            end++;
        if (end == first) continue;
        ckpt_span rows = {own.first + (first << shift),
                          ckpt__min(own.first + (end << shift), own.end)};
        rows.end += round->size / round->stride - 1;
        CKPT_TRY(want_rows(f, array, rows, array->type,
                           round->window + (first << shift) * round->stride));
    }
    return CKPT_OK;
}

/* Fills `sets`, with `rows` stored rows to a unit. */
static ckpt_agreed pull_units(row_fetcher *f, const ckpt_stored_rows *stored, size_t rows) {
    ckpt_round *round = &f->round;
    round->windows = stored->windows;
    round->sets = CKPT_ITEMS(ckpt_row_set, f->sets);
    round->set_count = CKPT_COUNT(ckpt_row_set, f->sets);
    round->window = f->window.data;
    round->type = stored->array.type;
    round->stride = stored->row_size;
    round->size = rows * stored->row_size;
    for (round->number = 0; ckpt__round_seek(round); round->number++) {
        ckpt_status status = want_parts(f, &stored->array, ckpt__round_wanted_parts(round));
        CKPT_TRY_ALL(ckpt__fetch_wants(f->reader, in_entry(f, status)));
        CKPT_TRY_ALL(agree(f, ckpt__round_pull(round)));
    }
    return CKPT_ALL_OK;
}

/* A window cannot serve rows that exceed a message, or that may lie beside a hole. */
static ckpt_agreed fetch_one_by_one(row_fetcher *f, const ckpt_stored_rows *stored) {
    uint64_t chunks = 1 + stored->row_size / f->reader->contents.record.chunk_bytes;
    size_t get = 0, at = 0;
    for (uint64_t more = 1; more > 0;) {
        ckpt_status status = CKPT_OK;
        for (uint64_t wanted = 0; wanted < ROWS_AT_ONCE && get < f->get_count && status == CKPT_OK;
             wanted += chunks) {
            const ckpt_row_set *set = &f->gets[get].set;
            status = want_rows(f, &stored->array, ckpt__span_at(set, at), set->type,
                               set->data + set->plan->sorted[at].row * set->stride);
            if (status == CKPT_ETILING)
                status = CKPT_FAIL(status, "part of the row with id %" PRIu64 " was never written",
                                   set->plan->sorted[at].id + set->plan->base);
            at = (at + 1) % set->plan->count;
            get += at == 0;
        }
        CKPT_TRY_ALL(ckpt__fetch_wants(f->reader, in_entry(f, status)));
        more = get < f->get_count;
        ckpt__reduce(f->round.group, &more, 1, CKPT_SUM);
    }
    return CKPT_ALL_OK;
}

static ckpt_agreed fetch_plain(row_fetcher *f) {
    ckpt_stored_rows stored = {0};
    for (size_t i = 0; i < f->get_count; i++)
        ckpt__buffer_add(&f->sets, &f->gets[i].set, sizeof f->gets[i].set);
    ckpt_status status = ckpt__buffer_status(&f->sets);
    if (status == CKPT_OK) status = ckpt__lookup_rows(f->reader, f->name, &stored);
    CKPT_TRY_ALL(agree(f, status));
    return stored.one_by_one ? fetch_one_by_one(f, &stored) : pull_units(f, &stored, 1);
}

/* ---- Ragged rows ---- */

static ckpt_status prepare_spans(row_fetcher *f) {
    size_t rows = 0;
    for (size_t i = 0; i < f->get_count; i++)
        rows += f->gets[i].set.plan->count;
    if (!ckpt__mapping_allocate(&f->spans, rows * sizeof(ckpt_span))) return CKPT_NO_MEMORY();
    ckpt_span *spans = f->spans.data;
    for (size_t i = 0; i < f->get_count; spans += f->gets[i++].set.plan->count) {
        ckpt_row_set set = {f->gets[i].set.plan, CKPT_I64, (uint8_t *)spans,
                            .stride = sizeof *spans};
        f->gets[i].set.spans = spans;
        ckpt__buffer_add(&f->sets, &set, sizeof set);
    }
    return ckpt__buffer_status(&f->sets);
}

/* Any program can put arrays of these names, so the offsets are checked before they are used. */
static ckpt_status check_spans(const ckpt_row_get *get, uint64_t values) {
    const ckpt_id_plan *plan = get->set.plan;
    for (uint64_t at = 0, end = 0; at < plan->count; at++) {
        ckpt_span span = ckpt__span_at(&get->set, at);
        bool repeats = at > 0 && plan->sorted[at].id == plan->sorted[at - 1].id;
        if ((span.first < end && !repeats) || span.end < span.first || span.end > values)
            return CKPT_FAIL(CKPT_EMISMATCH,
                             "its offsets fall, or leave its %" PRIu64 " values, at id %" PRIu64,
                             values, plan->sorted[at].id + get->base);
        end = span.end;
    }
    return CKPT_OK;
}

static ckpt_status fill_offsets(const ckpt_row_get *get) {
    uint64_t values = 0;
    *get->offsets = (int64_t)get->base;
    for (size_t i = 0; i < get->set.plan->count; i++) {
        values += get->set.spans[i].end - get->set.spans[i].first;
        if (values > CKPT_MAX_SIZE) return CKPT_FAIL(CKPT_ELIMIT, "the rows have over 2^62 values");
        get->offsets[i + 1] = (int64_t)(get->base + values);
    }
    if (!get->set.data || values <= get->capacity) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG,
                     "the rows have %" PRIu64 " values, but there is room for %" PRIu64
                     "; get the offsets alone first, to learn how many",
                     values, get->capacity);
}

static ckpt_status prepare_values(row_fetcher *f, uint64_t values) {
    ckpt__buffer_clear(&f->sets);
    for (size_t i = 0; i < f->get_count; i++) {
        ckpt_row_get *get = &f->gets[i];
        CKPT_TRY(check_spans(get, values));
        CKPT_TRY(fill_offsets(get));
        get->set.offsets = get->offsets;
        if (get->set.data) ckpt__buffer_add(&f->sets, &get->set, sizeof get->set);
    }
    return ckpt__buffer_status(&f->sets);
}

static ckpt_agreed fetch_ragged(row_fetcher *f) {
    ckpt_stored_ragged stored = {0};
    ckpt_status status = prepare_spans(f);
    if (status == CKPT_OK) status = ckpt__lookup_ragged(f->reader, f->name, &stored);
    CKPT_TRY_ALL(agree(f, status));
    CKPT_TRY_ALL(pull_units(f, &stored.offsets, 2));
    CKPT_TRY_ALL(agree(f, prepare_values(f, stored.values.windows.units)));
    f->round.of_values = true;
    return pull_units(f, &stored.values, 1);
}

/* ---- All arrays ---- */

static int order_of(const ckpt_row_get *get, const char *name, bool ragged) {
    int order = strcmp(get->name, name);
    return order != 0 ? order : (get->offsets != NULL) - ragged;
}

static int by_array(const void *a, const void *b) {
    const ckpt_row_get *other = b;
    return order_of(a, other->name, other->offsets != NULL);
}

static ckpt_agreed fetch_arrays(row_fetcher *f) {
    ckpt_buffer *all = &f->reader->staged.rows;
    ckpt_group *g = &f->reader->container->group;
    ckpt__buffer_sort(all, sizeof(ckpt_row_get), by_array);
    ckpt_row_get *gets = CKPT_ITEMS(ckpt_row_get, *all);
    size_t count = CKPT_COUNT(ckpt_row_get, *all);
    for (size_t i = 0; i < count; i++) {
        uint8_t key[CKPT_MAX_NAME + 2];
        size_t size = strlen(gets[i].name) + 1;
        memcpy(key, gets[i].name, size);
        key[size] = gets[i].offsets != NULL;
        ckpt__name_set_add_key(&f->arrays, g, (ckpt_slice){key, size + 1});
    }
    CKPT_TRY_ALL(ckpt__name_set_allgather(&f->arrays, g));
    ckpt_status status = ckpt__mapping_allocate(&f->window, CKPT_WINDOW_BYTES + sizeof(int64_t))
                             ? CKPT_OK
                             : CKPT_NO_MEMORY();
    CKPT_TRY_ALL(ckpt__agree(g, status == CKPT_OK ? ckpt__round_open(&f->round, g) : status));
    for (size_t index = 0, next = 0; index < ckpt__name_set_count(&f->arrays); index++) {
        ckpt_slice key = ckpt__name_set_key(&f->arrays, index);
        bool ragged = key.data[key.size - 1];
        f->name = (const char *)key.data;
        f->gets = next < count ? &gets[next] : NULL;
        for (f->get_count = 0; next < count && order_of(&gets[next], f->name, ragged) == 0; next++)
            f->get_count++;
        f->round.of_values = false;
        ckpt__buffer_clear(&f->sets);
        CKPT_TRY_ALL(ragged ? fetch_ragged(f) : fetch_plain(f));
        ckpt__mapping_free(&f->spans);
    }
    return CKPT_ALL_OK;
}

ckpt_agreed ckpt__fetch_rows(ckpt_reader *r) {
    row_fetcher f = {.reader = r};
    ckpt_agreed all = fetch_arrays(&f);
    ckpt__round_close(&f.round);
    ckpt__mapping_free(&f.window);
    ckpt__name_set_free(&f.arrays);
    ckpt__buffer_free(&f.sets);
    ckpt__mapping_free(&f.spans);
    return all;
}
