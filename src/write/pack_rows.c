/* Stores the rows that were put by id. For one array after another, and round by round, the ranks
 * push their rows to the hosts of the windows, which put each window as an ordinary block.
 * Invariant: a window is put only if each of its rows has come exactly once. */
#include "src/comm/exchange.h"
#include "src/rows/ragged.h"
#include "src/rows/round.h"
#include "src/sort/name_set.h"
#include "writer.h"

#include <inttypes.h>

typedef struct {
    ckpt_writer *writer;
    ckpt_round round;
    ckpt_mapping room;    /* the windows that wait for ckpt__pack() */
    size_t used;          /* of the room; the same on all ranks */
    ckpt_name_set arrays; /* a name, its NUL, and a ckpt_row_array */
    ckpt_buffer counts;   /* uint64_t: for each of those, its rows on all ranks */

    /* The array that is being stored, and this rank's puts of it. */
    const char *name;
    ckpt_row_array array;
    ckpt_row_put *puts;
    size_t put_count;
    ckpt_buffer sets;   /* ckpt_row_set: one for each put, for the next push or pull */
    ckpt_mapping spans; /* ckpt_span: of the ragged rows of all those puts, in the stored values */
} row_packer;

static ckpt_agreed agree(row_packer *p, ckpt_status status) {
    ckpt_writer *w = p->writer;
    ckpt__remember(&w->failure, ckpt__context(status, "entry \"%s\"", p->name));
    return ckpt__agree(&w->container->group, ckpt__recall(&w->failure));
}

static ckpt_agreed pack_windows(row_packer *p) {
    p->used = 0;
    return ckpt__pack(p->writer, ckpt__recall(&p->writer->failure));
}

/* Fills this rank's window of a round. Small arrays share the room, and so one ckpt__pack(). */
static ckpt_agreed fill_window(row_packer *p, uint64_t number) {
    ckpt_round *round = &p->round;
    ckpt_span largest = ckpt__window_at(&round->windows, 0, 0);
    size_t size = ckpt__round_up(largest.end * round->size, sizeof(ckpt_span));
    if (size > CKPT_WINDOW_BYTES - p->used) CKPT_TRY_ALL(pack_windows(p));
    round->window = (uint8_t *)p->room.data + p->used;
    p->used += size;
    round->number = number;
    return agree(p, ckpt__round_push(round));
}

/* Puts this rank's window, as the part of `box` that it spans in dimension 0. The writer remembers
 * a failure for the next agreement. */
static void put_window(row_packer *p, const char *name, ckpt_box box) {
    ckpt_span own = ckpt__own_window(&p->round);
    box.start[0] = own.first;
    box.count[0] = own.end - own.first;
    if (box.count[0] > 0)
        (void)ckpt_put_array(p->writer, name, p->round.type, &box, p->round.window,
                             CKPT_UNCHANGING);
}

/* An array with no elements has no window to create it. */
static void put_empty(row_packer *p, const char *name, ckpt_box box) {
    if (p->round.group->rank == 0)
        (void)ckpt_put_array(p->writer, name, p->array.type, &box, NULL, 0);
}

static ckpt_row_set *set_at(const row_packer *p, size_t index) {
    return &CKPT_ITEMS(ckpt_row_set, p->sets)[index];
}

static void set_units(row_packer *p, ckpt_windows windows, ckpt_type type, uint64_t width) {
    p->round.windows = windows;
    p->round.type = type;
    p->round.stride = p->round.size = width * ckpt_type_size(type);
}

static ckpt_agreed store_rows(row_packer *p) {
    const ckpt_row_array *array = &p->array;
    ckpt_windows windows = ckpt__row_windows(array, p->round.group->size);
    ckpt_box box = {2, .shape = {array->total, array->width}};
    if (array->total == 0 || array->width == 0) put_empty(p, p->name, box);
    for (; array->total > 0 && box.start[1] < array->width; box.start[1] += box.count[1]) {
        box.count[1] = ckpt__min(ckpt__strip_width(array), array->width - box.start[1]);
        set_units(p, windows, array->type, box.count[1]);
        for (size_t i = 0; i < p->put_count; i++) {
            *set_at(p, i) = p->puts[i].set;
            if (p->puts[i].size > 0)
                set_at(p, i)->data += box.start[1] * ckpt_type_size(array->type);
        }
        for (uint64_t number = 0; number < windows.rounds; number++) {
            CKPT_TRY_ALL(fill_window(p, number));
            put_window(p, p->name, box);
        }
    }
    return CKPT_ALL_OK;
}

/* ---- Ragged rows ---- */

static ckpt_status add_lengths(void *sum, int from, ckpt_slice message) {
    (void)from;
    for (size_t i = 0; i < message.size / sizeof(uint64_t); i++)
        *(uint64_t *)sum += ((const uint64_t *)message.data)[i];
    return CKPT_OK;
}

/* Collective. Gives how many values the rows in all of this rank's windows have. */
static uint64_t count_hosted_values(row_packer *p) {
    const ckpt_windows *windows = &p->round.windows;
    uint64_t hosted = 0;
    ckpt_exchange exchange;
    ckpt__exchange_begin(&exchange, p->round.group, add_lengths, &hosted);
    for (const ckpt_row_put *put = p->puts; put < p->puts + p->put_count; put++) {
        const ckpt_id_row *sorted = put->set.plan->sorted;
        const int64_t *offsets = put->set.offsets;
        for (size_t at = 0, count = put->set.plan->count; at < count;) {
            uint64_t host = (sorted[at].id >> windows->shift) / windows->rounds, sum = 0;
            uint64_t end = (host + 1) * windows->rounds << windows->shift;
            for (; at < count && sorted[at].id < end; at++)
                sum += (uint64_t)(offsets[sorted[at].row + 1] - offsets[sorted[at].row]);
            *(uint64_t *)ckpt__exchange_item(&exchange, (int)host, sizeof sum) = sum;
        }
    }
    (void)ckpt__exchange_end(&exchange);
    return hosted;
}

typedef enum { GIVING_OFFSETS, TAKING_SPANS, GIVING_VALUES } ragged_phase;

static void choose_sets(row_packer *p, ragged_phase phase) {
    ckpt_span *spans = p->spans.data;
    for (size_t i = 0; i < p->put_count; spans += p->puts[i++].set.plan->count) {
        ckpt_row_set own = p->puts[i].set;
        own.spans = spans;
        /* A row's two offsets overlap those of its neighbours. */
        ckpt_row_set offsets = {own.plan, CKPT_I64, (uint8_t *)own.offsets,
                                .stride = sizeof *own.offsets};
        ckpt_row_set placed = {own.plan, CKPT_I64, (uint8_t *)spans, .stride = sizeof *spans};
        *set_at(p, i) = phase == GIVING_OFFSETS ? offsets : phase == TAKING_SPANS ? placed : own;
    }
    p->round.of_values = phase == GIVING_VALUES;
}

/* A host gets each row's offsets in its sender's memory, turns them into the row's span in the
 * stored values by a prefix sum, and hands that back. Gives how many values there are. */
static ckpt_agreed store_offsets(row_packer *p, const char *name, uint64_t *values) {
    ckpt_round *round = &p->round;
    set_units(p, ckpt__row_windows(&p->array, round->group->size), CKPT_I64, 2);
    uint64_t next = *values = count_hosted_values(p);
    ckpt__scan(round->group, &next, 1, CKPT_SUM);
    ckpt__reduce(round->group, values, 1, CKPT_SUM);
    ckpt_box box = {1, {p->array.total + 1}, {p->array.total}, {1}, {sizeof(ckpt_span)}};
    for (uint64_t number = 0; number < round->windows.rounds; number++) {
        choose_sets(p, GIVING_OFFSETS);
        CKPT_TRY_ALL(fill_window(p, number));
        ckpt_span own = ckpt__own_window(round), *spans = (ckpt_span *)round->window;
        for (size_t i = 0; i < own.end - own.first; next = spans[i++].end)
            spans[i] = (ckpt_span){next, next + spans[i].end - spans[i].first};
        choose_sets(p, TAKING_SPANS);
        CKPT_TRY_ALL(agree(p, ckpt__round_pull(round)));
        put_window(p, name, box);
    }
    if (round->group->rank == 0)
        (void)ckpt_put_array(p->writer, name, CKPT_I64, &box, values, CKPT_COPY);
    return CKPT_ALL_OK;
}

static ckpt_agreed store_ragged(row_packer *p) {
    ckpt_ragged_names names;
    ckpt_box box = {.ndims = 1};
    (void)ckpt__ragged_names(p->name, &names);
    CKPT_TRY_ALL(store_offsets(p, names.offsets, &box.shape[0]));
    ckpt_type type = p->array.type;
    set_units(p, ckpt__windows_of(box.shape[0], ckpt_type_size(type), p->round.group->size), type,
              1);
    choose_sets(p, GIVING_VALUES);
    if (box.shape[0] == 0) put_empty(p, names.values, box);
    for (uint64_t number = 0; number < p->round.windows.rounds; number++) {
        CKPT_TRY_ALL(fill_window(p, number));
        put_window(p, names.values, box);
    }
    return CKPT_ALL_OK;
}

/* ---- One array ---- */

static ckpt_hash name_hash(const row_packer *p) {
    return ckpt__hash(p->name, strlen(p->name));
}

static ckpt_status prepare(row_packer *p) {
    size_t ragged_rows = 0;
    for (size_t i = 0; p->array.ragged && i < p->put_count; i++) {
        CKPT_TRY(ckpt__check_offsets_unchanged(&p->puts[i]));
        ragged_rows += p->puts[i].set.plan->count;
    }
    if (!ckpt__buffer_reserve(&p->sets, p->put_count * sizeof(ckpt_row_set)))
        return CKPT_NO_MEMORY();
    if (!ckpt__mapping_allocate(&p->spans, ragged_rows * sizeof(ckpt_span)))
        return CKPT_NO_MEMORY();
    p->round.sets = set_at(p, 0);
    p->round.set_count = p->put_count;
    p->round.base = p->array.base;
    p->round.of_values = false;
    return ckpt__table_set(&p->writer->rows.stored, name_hash(p), &(uint64_t){0}, 0);
}

static ckpt_status check_unchanged(const row_packer *p) {
    for (size_t i = 0; i < p->put_count; i++)
        CKPT_TRY(ckpt__check_rows_unchanged(&p->puts[i]));
    return CKPT_OK;
}

static ckpt_status hold(const row_packer *p) {
    CKPT_TRY(check_unchanged(p));
    for (size_t i = 0; i < p->put_count; i++)
        CKPT_TRY(ckpt__copy_rows(&p->puts[i]));
    return CKPT_OK;
}

static ckpt_status refuse_latecomers(const row_packer *p) {
    for (const ckpt_row_put *put = p->puts; put < p->puts + p->put_count; put++)
        if (put->set.plan->count > 0)
            return CKPT_FAIL(CKPT_ETILING,
                             "id %" PRIu64 " is repeated: an earlier flush has stored every row",
                             put->set.plan->sorted->id + put->array.base);
    return CKPT_OK;
}

/* `rows`: how many have been put, by all ranks. */
static ckpt_agreed pack_array(row_packer *p, uint64_t rows, bool committing) {
    ckpt_status status = CKPT_OK;
    if (ckpt__table_find(&p->writer->rows.stored, name_hash(p), 0)) {
        status = refuse_latecomers(p);
    } else if (rows < p->array.total && !committing) {
        /* The other rows may come after this flush. */
        return agree(p, hold(p));
    } else {
        CKPT_TRY_ALL(agree(p, prepare(p)));
        CKPT_TRY_ALL(p->array.ragged ? store_ragged(p) : store_rows(p));
        ckpt__mapping_free(&p->spans);
        status = check_unchanged(p);
    }
    for (size_t i = 0; i < p->put_count; i++)
        ckpt__row_put_end(&p->puts[i]);
    return agree(p, status);
}

/* ---- All arrays ---- */

static int by_name(const void *a, const void *b) {
    return strcmp(((const ckpt_row_put *)a)->name, ((const ckpt_row_put *)b)->name);
}

static const char *name_at(const row_packer *p, size_t index, ckpt_row_array *array) {
    ckpt_slice key = ckpt__name_set_key(&p->arrays, index);
    memcpy(array, key.data + key.size - sizeof *array, sizeof *array);
    return (const char *)key.data;
}

/* Moves on to the array at `index`, from the one before it. */
static void choose_array(row_packer *p, size_t index) {
    const ckpt_buffer *all = &p->writer->rows.puts;
    ckpt_row_put *puts = CKPT_ITEMS(ckpt_row_put, *all);
    p->name = name_at(p, index, &p->array);
    if (!puts) return;
    p->puts = index == 0 ? puts : p->puts + p->put_count;
    for (p->put_count = 0; p->puts + p->put_count < puts + CKPT_COUNT(ckpt_row_put, *all) &&
                           strcmp(p->puts[p->put_count].name, p->name) == 0;)
        p->put_count++;
}

static ckpt_status check_agreement(const row_packer *p, size_t index) {
    ckpt_row_array both[2];
    const char *name = name_at(p, index, &both[1]);
    if (index == 0 || strcmp(name, name_at(p, index - 1, &both[0])) != 0) return CKPT_OK;
    char words[2][sizeof(ckpt_shape_text) + 64];
    for (size_t i = 0; i < 2; i++)
        (void)snprintf(words[i], sizeof words[i], "%s%s%s", both[i].ragged ? "ragged " : "",
                       ckpt__describe_shape(both[i].type, both[i].ragged ? 1 : 2,
                                            (uint64_t[]){both[i].total, both[i].width})
                           .text,
                       both[i].base > 0 ? " with CKPT_FROM_ONE" : "");
    return CKPT_FAIL(CKPT_EMISMATCH,
                     "rank %d put rows of \"%s\" as %s, but rank %d as %s; all of its puts must "
                     "agree on type, total, width and CKPT_FROM_ONE",
                     ckpt__name_set_lowest_rank(&p->arrays, index - 1), name, words[0],
                     ckpt__name_set_lowest_rank(&p->arrays, index), words[1]);
}

static ckpt_status count_rows(row_packer *p) {
    for (size_t index = 0; index < ckpt__name_set_count(&p->arrays); index++) {
        uint64_t rows = 0;
        CKPT_TRY(check_agreement(p, index));
        choose_array(p, index);
        for (size_t i = 0; i < p->put_count; i++)
            rows += p->puts[i].set.plan->count;
        ckpt__buffer_add(&p->counts, &rows, sizeof rows);
    }
    CKPT_TRY(ckpt__buffer_status(&p->counts));
    if (!ckpt__mapping_allocate(&p->room, CKPT_WINDOW_BYTES)) return CKPT_NO_MEMORY();
    return ckpt__round_open(&p->round, &p->writer->container->group);
}

static ckpt_agreed pack_arrays(row_packer *p, bool committing) {
    ckpt_buffer *puts = &p->writer->rows.puts;
    ckpt_group *g = &p->writer->container->group;
    ckpt__buffer_sort(puts, sizeof(ckpt_row_put), by_name);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_row_put, *puts); i++) {
        const ckpt_row_put *put = &CKPT_ITEMS(ckpt_row_put, *puts)[i];
        uint8_t key[CKPT_MAX_NAME + 1 + sizeof put->array];
        size_t size = strlen(put->name) + 1;
        memcpy(key, put->name, size);
        memcpy(key + size, &put->array, sizeof put->array);
        ckpt__name_set_add_key(&p->arrays, g, (ckpt_slice){key, size + sizeof put->array});
    }
    CKPT_TRY_ALL(ckpt__name_set_allgather(&p->arrays, g));
    CKPT_TRY_ALL(ckpt__agree(g, count_rows(p)));
    uint64_t *counts = CKPT_ITEMS(uint64_t, p->counts);
    ckpt__reduce(g, counts, CKPT_COUNT(uint64_t, p->counts), CKPT_SUM);
    for (size_t index = 0; index < CKPT_COUNT(uint64_t, p->counts); index++) {
        choose_array(p, index);
        CKPT_TRY_ALL(pack_array(p, counts[index], committing));
    }
    return pack_windows(p);
}

static void keep_held_puts(ckpt_buffer *all) {
    ckpt_row_put *puts = CKPT_ITEMS(ckpt_row_put, *all);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_row_put, *all); i++)
        if (puts[i].name) puts[kept++] = puts[i];
    all->size = kept * sizeof *puts;
}

ckpt_agreed ckpt__pack_rows(ckpt_writer *w, bool committing) {
    row_packer p = {.writer = w};
    ckpt_agreed all = w->rows.on_any_rank ? pack_arrays(&p, committing) : CKPT_ALL_OK;
    keep_held_puts(&w->rows.puts);
    if (committing) ckpt__row_puts_free(&w->rows);
    ckpt__round_close(&p.round);
    ckpt__mapping_free(&p.room);
    ckpt__name_set_free(&p.arrays);
    ckpt__buffer_free(&p.counts);
    ckpt__buffer_free(&p.sets);
    ckpt__mapping_free(&p.spans);
    return all;
}
