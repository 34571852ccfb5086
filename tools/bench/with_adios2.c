/* ADIOS2's default file engine, with deferred puts and gets. A file is a 1-D array of bytes.
 * Variables are looked up once, not in each step. ADIOS2 prints the causes of its own failures. */
#include "contestant.h"

#include <adios2_c.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT, EVERYONE_WRITES, ASYNCHRONOUS };

typedef struct {
    adios2_adios *adios;
    adios2_io *io;
    adios2_engine *engine;
    adios2_variable **variables; /* one for each piece */
    bool in_step, failed;
} stream;

typedef struct {
    size_t ndims, shape[3], start[3], count[3];
} selection;

static void note(stream *a, adios2_error error) {
    a->failed |= error != adios2_error_none;
}

static ckpt_status outcome(const stream *a) {
    return a->failed ? CKPT_FAIL(CKPT_EIO, "a call to ADIOS2 failed") : CKPT_OK;
}

static selection selection_of(const ckpt_box *box) {
    selection part = {.ndims = (size_t)box->ndims};
    for (int d = 0; d < box->ndims; d++) {
        part.shape[d] = box->shape[d];
        part.start[d] = box->start[d];
        part.count[d] = box->count[d];
    }
    return part;
}

static adios2_variable *find_variable(const bench_session *s, const bench_piece *piece) {
    const stream *a = s->state;
    if (!s->writing) return adios2_inquire_variable(a->io, piece->name);
    adios2_type real = s->data->type == CKPT_F32 ? adios2_type_float : adios2_type_double;
    selection part = selection_of(&piece->box);
    return adios2_define_variable(
        a->io, piece->name, bench_holds_files(s->data) ? adios2_type_uint8_t : real, part.ndims,
        part.shape, part.start, part.count, adios2_constant_dims_false);
}

static void tune(const bench_session *s) {
    stream *a = s->state;
    int ranks = 1;
    MPI_Comm_size(s->comm, &ranks);
    char aggregators[16];
    (void)snprintf(aggregators, sizeof aggregators, "%d", ranks);
    note(a, adios2_set_parameter(a->io, "AggregationType", "EveryoneWrites"));
    note(a, adios2_set_parameter(a->io, "NumAggregators", aggregators));
    if (s->setting == ASYNCHRONOUS) note(a, adios2_set_parameter(a->io, "AsyncWrite", "true"));
}

static ckpt_status open_stream(bench_session *s) {
    stream *a = s->state;
    a->adios = adios2_init_mpi(s->comm);
    a->io = a->adios ? adios2_declare_io(a->adios, "bench") : NULL;
    if (a->io && s->setting != DEFAULT) tune(s);
    adios2_mode mode = s->writing ? adios2_mode_write : adios2_mode_readRandomAccess;
    a->engine = a->io ? adios2_open(a->io, bench_path_of(s, "data.bp").text, mode) : NULL;
    a->variables = calloc(s->data->count + 1, sizeof(adios2_variable *));
    a->failed |= !a->engine || !a->variables;
    const bench_piece *pieces = s->data->pieces;
    for (size_t i = 0; i < s->data->count && !a->failed; i++) {
        bool known = i > 0 && pieces[i].entry == pieces[i - 1].entry;
        a->variables[i] = known ? a->variables[i - 1] : find_variable(s, &pieces[i]);
        a->failed = !a->variables[i];
    }
    return outcome(a);
}

/* Points piece i's variable at it, and gives the address to pass. */
static void *select_piece(const bench_session *s, size_t i) {
    stream *a = s->state;
    selection part = selection_of(&s->data->pieces[i].box);
    note(a, adios2_set_selection(a->variables[i], part.ndims, part.start, part.count));
    if (s->data->margin == 0) return s->data->pieces[i].first;
    for (size_t d = 0; d < part.ndims; d++) {
        part.start[d] = s->data->margin;
        part.count[d] += 2 * s->data->margin;
    }
    note(a, adios2_set_memory_selection(a->variables[i], part.ndims, part.start, part.count));
    return s->data->origin;
}

/* Beginning a step is also the only way to wait for an asynchronous write. */
static ckpt_status begin_step(bench_session *s) {
    stream *a = s->state;
    adios2_step_status unused;
    if (!a->in_step) note(a, adios2_begin_step(a->engine, adios2_step_mode_append, -1, &unused));
    a->in_step = true;
    return outcome(a);
}

static ckpt_status write_step(bench_session *s, uint64_t step) {
    (void)step;
    stream *a = s->state;
    (void)begin_step(s);
    for (size_t i = 0; i < s->data->count && !a->failed; i++)
        note(a, adios2_put(a->engine, a->variables[i], select_piece(s, i), adios2_mode_deferred));
    note(a, adios2_end_step(a->engine));
    a->in_step = false;
    return outcome(a);
}

static ckpt_status read_last_step(bench_session *s) {
    stream *a = s->state;
    for (size_t i = 0; i < s->data->count && !a->failed; i++) {
        note(a, adios2_set_step_selection(a->variables[i], s->steps - 1, 1));
        note(a, adios2_get(a->engine, a->variables[i], select_piece(s, i), adios2_mode_deferred));
    }
    note(a, adios2_perform_gets(a->engine));
    return outcome(a);
}

static ckpt_status close_stream(bench_session *s) {
    stream *a = s->state;
    if (a->engine) note(a, adios2_close(a->engine));
    if (a->adios) note(a, adios2_finalize(a->adios));
    free((void *)a->variables);
    return outcome(a);
}

static bool suits(const bench_row *row, int setting) {
    return setting != ASYNCHRONOUS || bench_times_hold_up(row);
}

const bench_contestant bench_adios2 = {.name = "adios2",
                                       .settings = {"default", "EveryoneWrites", "AsyncWrite"},
                                       .state_size = sizeof(stream),
                                       .suits = suits,
                                       .open = open_stream,
                                       .write_step = write_step,
                                       .settle = begin_step,
                                       .read_last_step = read_last_step,
                                       .close = close_stream};
