/* ckpt-inspect stats: the range and mean of each numeric array, and its NaNs and infinities. */
#include "commands.h"
#include "describe.h"
#include "numbers.h"
#include "tools/common/globs.h"
#include "tools/common/json.h"
#include "tour.h"
#include "util/bytes.h"

#include <inttypes.h>
#include <math.h>

/* A long double holds every 64-bit integer, and a sum of doubles does not overflow it. */
typedef struct {
    long double min, max, sum; /* of the finite values */
    long double finite, nans, infs;
} summary;
_Static_assert(sizeof(summary) <= INSPECT_RESULT_BYTES, "a tile's result is a summary");

static void merge(summary *into, const summary *more) {
    if (more->finite > 0 && (into->finite == 0 || more->min < into->min)) into->min = more->min;
    if (more->finite > 0 && (into->finite == 0 || more->max > into->max)) into->max = more->max;
    into->sum += more->sum;
    into->finite += more->finite;
    into->nans += more->nans;
    into->infs += more->infs;
}

static void add_value(summary *s, long double value, long double times) {
    if (isfinite(value))
        merge(s, &(summary){value, value, value * times, .finite = times});
    else
        *(isnan(value) ? &s->nans : &s->infs) += times;
}

typedef struct {
    double min, max, sum;
} lane;

static inline void add_to_lane(lane *l, double value) {
    l->min = l->min < value ? l->min : value;
    l->max = l->max > value ? l->max : value;
    l->sum += value;
}

/* Adds nothing and gives false unless the values and their sum are finite. */
static bool add_finite(summary *s, const double *values, size_t count) {
    /* Independent lanes let the processor overlap its additions. */
    lane a = {values[0], values[0], 0}, b = a, c = a, d = a;
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        add_to_lane(&a, values[i]);
        add_to_lane(&b, values[i + 1]);
        add_to_lane(&c, values[i + 2]);
        add_to_lane(&d, values[i + 3]);
    }
    for (; i < count; i++)
        add_to_lane(&a, values[i]);
    double sum = (a.sum + b.sum) + (c.sum + d.sum);
    if (!isfinite(sum)) return false;
    merge(s, &(summary){fmin(fmin(a.min, b.min), fmin(c.min, d.min)),
                        fmax(fmax(a.max, b.max), fmax(c.max, d.max)), sum, .finite = count});
    return true;
}

static void add_reals(summary *s, const double *values, size_t count) {
    if (add_finite(s, values, count)) return;
    double finite[INSPECT_BATCH];
    size_t kept = 0, nans = 0;
    for (size_t i = 0; i < count; i++) {
        finite[kept] = values[i];
        kept += isfinite(values[i]) != 0;
        nans += isnan(values[i]) != 0;
    }
    merge(s, &(summary){.nans = nans, .infs = count - kept - nans});
    if (kept == 0 || add_finite(s, finite, kept)) return;
    for (size_t i = 0; i < kept; i++)
        add_value(s, finite[i], 1);
}

/* A signed value is ordered and summed as the unsigned one that is greater by 2^63. */
static void add_longs(summary *s, const uint64_t *values, size_t count, bool is_signed) {
    uint64_t bias = (uint64_t)is_signed << 63, min = UINT64_MAX, max = 0, high = 0, low = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = values[i] ^ bias;
        min = ckpt__min(min, value);
        max = ckpt__max(max, value);
        high += value >> 32;
        low += value & UINT32_MAX;
    }
    long double sum = ((long double)high - (long double)(count * (bias >> 32))) * 0x1p32L + low;
    merge(s, &(summary){(long double)min - bias, (long double)max - bias, sum, .finite = count});
}

static void add_run(summary *s, ckpt_type type, const uint8_t *bytes, size_t count) {
    double room[INSPECT_BATCH];
    for (size_t done = 0; done < count; done += INSPECT_BATCH) {
        const void *values = bytes + done * ckpt_type_size(type);
        size_t taken = ckpt__min(count - done, INSPECT_BATCH);
        if (inspect_is_long(type))
            add_longs(s, values, taken, type == CKPT_I64);
        else
            add_reals(s, inspect_reals(type, values, taken, room), taken);
    }
}

/* The first element from `from` on whose byte in the map of holes is `mark`. */
static size_t find_mark(const inspect_tile *tile, size_t from, bool mark) {
    const uint8_t *holes = tile->pieces->holes;
    if (!holes) return mark ? tile->count : from;
    const uint8_t *found = memchr(holes + from, mark, tile->count - from);
    return found ? (size_t)(found - holes) : tile->count;
}

static void summarise_tile(const inspect_tile *tile) {
    const inspect_piece *piece = tile->pieces;
    for (size_t first, end = 0; (first = find_mark(tile, end, false)) < tile->count;) {
        end = find_mark(tile, first, true);
        add_run(tile->result, piece->type, piece->bytes + first * ckpt_type_size(piece->type),
                end - first);
    }
}

typedef struct {
    inspect_tour tour;
    inspect_scan scan;
    cli_progress progress;
    const char *glob;
    bool json, matched, any_row;
    cli_json_array array;
} statistics;

static ckpt_status take_summary(void *context, const inspect_tile *tile) {
    (void)context;
    merge(tile->subject->state, tile->result);
    return CKPT_OK;
}

typedef struct {
    char text[160];
} number;

/* JSON gets every digit, and a table as many as fit its columns. */
static number format_number(const statistics *job, long double value, bool whole, bool exists) {
    number out;
    if (!exists)
        (void)snprintf(out.text, sizeof out.text, "%s", job->json ? "null" : "-");
    else if (whole)
        (void)snprintf(out.text, sizeof out.text, "%.0Lf", value);
    else if (job->json)
        (void)snprintf(out.text, sizeof out.text, "%s",
                       inspect_format_number(CKPT_F64, &(double){(double)value}).text);
    else
        (void)snprintf(out.text, sizeof out.text, "%.7g", (double)value);
    return out;
}

static ckpt_status print_row(statistics *job, const inspect_subject *subject, const summary *s) {
    const ckpt_entry *entry = subject->request.entries;
    bool whole = inspect_is_whole(entry->type), exists = s->finite > 0;
    /* Rounding must not carry the mean of equal values past them. */
    long double mean = exists ? fminl(fmaxl(s->sum / s->finite, s->min), s->max) : 0;
    number min = format_number(job, s->min, whole, exists);
    number max = format_number(job, s->max, whole, exists);
    number middle = format_number(job, mean, false, exists);
    number nans = format_number(job, s->nans, true, true);
    number infs = format_number(job, s->infs, true, true);
    cli_progress_clear(&job->progress);
    if (job->json) {
        char members[6 * sizeof(number)];
        (void)snprintf(members, sizeof members,
                       "\"min\": %s, \"max\": %s, \"mean\": %s, \"nans\": %s, \"infs\": %s",
                       min.text, max.text, middle.text, nans.text, infs.text);
        json_t *row = json_pack("{sI so}", "step", (json_int_t)subject->steps->number, "name",
                                cli_json_text(entry->name));
        return cli_json_add_with(&job->array, row, members);
    }
    if (!job->any_row)
        printf("%10s %14s %14s %14s %9s %9s  %s\n", "STEP", "MIN", "MAX", "MEAN", "NANS", "INFS",
               "NAME");
    job->any_row = true;
    printf("%10" PRId64 " %14s %14s %14s %9s %9s  ", subject->steps->number, min.text, max.text,
           middle.text, nans.text, infs.text);
    inspect_print_name(entry->name);
    putchar('\n');
    return CKPT_OK;
}

static ckpt_status end_array(void *context, inspect_subject *subject, ckpt_status status) {
    statistics *job = context;
    if (status != CKPT_OK) return inspect_end_on_tour(&job->tour, subject, status);
    summary *s = subject->state;
    long double holes = inspect_volume(&subject->request.box) - (s->finite + s->nans + s->infs);
    if (subject->fills->given && holes > 0)
        add_value(s, inspect_exact(subject->request.entries->type, subject->fills->value), holes);
    return print_row(job, subject, s);
}

static ckpt_status add_entry(void *context, const ckpt_entry *entry) {
    statistics *job = context;
    if (!entry->is_array || !ckpt_is_numeric(entry->type)) return CKPT_OK;
    job->matched = true;
    inspect_request request = {
        .job = {summarise_tile, take_summary, end_array, job, .maps_holes = true},
        .entries = {*entry},
        .box = inspect_whole_box(entry),
        .state = &(summary){0},
        .state_size = sizeof(summary)};
    return inspect_scan_add(&job->scan, &request);
}

static ckpt_status add_step(void *context, const inspect_view *view) {
    statistics *job = context;
    ckpt_status status = cli_each_match(view->reader, job->glob, add_entry, job);
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

static ckpt_status print_statistics(inspect_view *view) {
    const cli_call *call = view->call;
    statistics job = {.glob = call->operands[1], .json = cli_has(call, &cli_json_option)};
    job.scan = (inspect_scan){view, 1, .progress = &job.progress};
    job.tour = (inspect_tour){view, .scan = &job.scan};
    ckpt_status status = inspect_plan_tour(&job.tour, cli_value(call, &cli_steps_option), true);
    job.progress = cli_progress_start(call, "reading", job.glob ? 0 : job.tour.bytes);
    status = inspect_tour_steps(&job.tour, status, add_step, &job);
    if (job.json) cli_json_end(&job.array);
    if (status != CKPT_OK || job.matched) return status;
    if (job.glob) return CKPT_FAIL(CKPT_ENOENT, "no numeric array matches '%s'", job.glob);
    if (!job.json) cli_warn(call, "%s: there is no numeric array", view->path);
    return CKPT_OK;
}

static cli_exit run(const cli_call *call) {
    return inspect_with_container(call, print_statistics);
}

const cli_command inspect_stats = {
    .name = "stats",
    .operands = "FILE [GLOB]",
    .summary = "the range and mean of each array, and its NaNs and infinities",
    .details = "MIN, MAX and MEAN are those of the finite values, or of complex ones' magnitudes.\n"
               "A hole has no value, unless the array has the attribute _FillValue.",
    .examples = "ckpt-inspect stats run.ckpt\n"
                "ckpt-inspect stats run.ckpt 'fields/*' --steps 0..900:100 --json",
    .options = {&cli_steps_option, &cli_json_option, &inspect_threads_option},
    .run = run};
