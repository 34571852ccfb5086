/* ckpt-inspect steps: lists the catalog, with chosen attributes, and follows it as it grows. */
#include "tools/common/steps.h"
#include "commands.h"
#include "describe.h"
#include "numbers.h"
#include "tools/common/json.h"
#include "tools/common/progress.h"
#include "tools/common/text.h"
#include "util/bytes.h"
#include "util/schedule.h"
#include "view.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { ATTR_COLUMN = 12, MOST_SHOWN_VALUES = 8, MOST_SHOWN_TEXT = 80 };

static const cli_option attr_option = {
    .name = "attr",
    .value = "KEY",
    .help = "add this attribute of each step, such as time; may be given again",
    .repeats = true};
static const cli_option follow_option = {
    .name = "follow", .help = "go on to list each new step, until the job that writes ends"};

typedef struct {
    inspect_view *view;
    bool json, follows;
    cli_json_array array;
    ckpt_buffer shown;  /* shown_step, by number: the steps of the last listing */
    ckpt_failure first; /* of the steps whose attributes could not be read */
} listing;

/* A step that replaces another has its number, and a new serial. */
typedef struct {
    int64_t number, time_ns;
    uint64_t serial;
} shown_step;

static const char *nth_key(const listing *job, size_t index) {
    return cli_nth_value(job->view->call, &attr_option, index);
}

/* ---- Attributes as text ---- */

static ckpt_status print_values(void *out, const char *owner, const ckpt_attr *attr,
                                const void *values) {
    (void)owner;
    size_t most = attr->type == CKPT_TEXT ? MOST_SHOWN_TEXT : MOST_SHOWN_VALUES;
    size_t count = ckpt__min(attr->count, most), width = ckpt_type_size(attr->type);
    if (attr->type == CKPT_TEXT) cli_print_escaped(out, values, count);
    for (size_t i = 0; attr->type != CKPT_TEXT && i < count; i++)
        (void)fprintf(out, "%s%s", i > 0 ? "," : "",
                      inspect_format_number(attr->type, (const char *)values + i * width).text);
    if (count < attr->count) (void)fputs("...", out);
    return CKPT_OK;
}

static void print_column(FILE *out, const char *text, const char *key) {
    (void)fprintf(out, "  %*s", (int)ckpt__max(strlen(key), ATTR_COLUMN), text);
}

static ckpt_status print_attr_column(FILE *out, ckpt_reader *reader, const char *key) {
    char text[4 * MOST_SHOWN_TEXT + MOST_SHOWN_VALUES * sizeof(inspect_number)] = "";
    FILE *cell = fmemopen(text, sizeof text - 1, "w");
    if (!cell) return CKPT_NO_MEMORY();
    ckpt_status status = reader ? ckpt_visit_attr(reader, NULL, key, print_values, cell) : CKPT_OK;
    (void)fclose(cell);
    print_column(out, *text ? text : "-", key);
    return status;
}

/* ---- Attributes as JSON. Jansson has no unsigned integers, and prints 0.1 with 17 digits. ---- */

static void print_json_real(FILE *out, ckpt_type type, const void *value) {
    inspect_number number = inspect_format_number(type, value);
    (void)fprintf(out, isfinite(inspect_exact(type, value)) ? "%s" : "\"%s\"",
                  number.text + (strcmp(number.text, "-nan") == 0));
}

static ckpt_status print_json_values(void *out, const char *owner, const ckpt_attr *attr,
                                     const void *values) {
    (void)owner;
    if (attr->type == CKPT_TEXT) return cli_json_write(out, cli_json_text(values));
    size_t width = ckpt_type_size(attr->type);
    bool pairs = inspect_is_complex(attr->type);
    ckpt_type part = !pairs ? attr->type : attr->type == CKPT_C64 ? CKPT_F32 : CKPT_F64;
    if (attr->count != 1) (void)fputc('[', out);
    for (size_t i = 0; i < attr->count; i++) {
        (void)fprintf(out, "%s%s", i > 0 ? ", " : "", pairs ? "[" : "");
        print_json_real(out, part, (const char *)values + i * width);
        if (!pairs) continue;
        (void)fputs(", ", out);
        print_json_real(out, part, (const char *)values + i * width + width / 2);
        (void)fputc(']', out);
    }
    if (attr->count != 1) (void)fputc(']', out);
    return CKPT_OK;
}

static ckpt_status print_attr_member(FILE *out, ckpt_reader *reader, const char *key, bool first) {
    (void)fputs(first ? "" : ", ", out);
    CKPT_TRY(cli_json_write(out, cli_json_text(key)));
    (void)fputs(": ", out);
    long start = ftell(out);
    ckpt_status status =
        reader ? ckpt_visit_attr(reader, NULL, key, print_json_values, out) : CKPT_OK;
    if (ftell(out) == start) (void)fputs("null", out);
    return status;
}

/* ---- The rows ---- */

static bool repeats_a_key(const listing *job, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (strcmp(nth_key(job, i), nth_key(job, index)) == 0) return true;
    return false;
}

/* A step that cannot be read is still listed. One that a writer has just removed is no failure. */
static ckpt_status note_unread(listing *job, ckpt_status status) {
    if (status == CKPT_ENOMEM) return status;
    if (status != CKPT_ENOENT && status != CKPT_ESTALE) ckpt__remember(&job->first, status);
    return CKPT_OK;
}

/* With a NULL step, prints the headings. */
static ckpt_status print_attrs(listing *job, const ckpt_step *step, FILE *out) {
    if (!nth_key(job, 0)) return CKPT_OK;
    inspect_view *view = job->view;
    if (step) CKPT_TRY(note_unread(job, inspect_select_number(view, step->number)));
    if (job->json) (void)fputs("\"attrs\": {", out);
    for (size_t i = 0; nth_key(job, i); i++) {
        const char *key = nth_key(job, i);
        if (repeats_a_key(job, i)) continue;
        if (!step) print_column(out, CLI_ESCAPED(key), key);
        ckpt_status status = !step       ? CKPT_OK
                             : job->json ? print_attr_member(out, view->reader, key, i == 0)
                                         : print_attr_column(out, view->reader, key);
        CKPT_TRY(note_unread(job, inspect_locate_error(view, status)));
    }
    if (job->json) (void)fputc('}', out);
    inspect_deselect(view);
    return CKPT_OK;
}

static json_t *step_json(const ckpt_step *step, bool current) {
    json_t *json = json_pack("{sI sI so sb sb sb sb si sI sI sI ss}",            //
                             "number", (json_int_t)step->number,                 //
                             "serial", (json_int_t)step->serial,                 //
                             "label", cli_json_text(step->label),                //
                             "checkpoint", (step->flags & CKPT_CHECKPOINT) != 0, //
                             "output", (step->flags & CKPT_OUTPUT) != 0,         //
                             "failed", (step->flags & CKPT_FAILED) != 0,         //
                             "current", current,                                 //
                             "writers", step->writers,                           //
                             "entries", (json_int_t)step->entries,               //
                             "bytes", (json_int_t)step->bytes,                   //
                             "stored_bytes", (json_int_t)step->stored_bytes,     //
                             "time", cli_time(step->time_ns).text);
    if (json && step->flags & CKPT_PINNED) (void)json_object_set_new(json, "pinned", json_true());
    if (json && step->flags & CKPT_LOCAL) (void)json_object_set_new(json, "local", json_true());
    return json;
}

/* With a NULL step, prints the heading. */
static ckpt_status print_row(listing *job, const ckpt_step *step, bool current) {
    char *attrs = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&attrs, &size);
    if (!out) return CKPT_NO_MEMORY();
    ckpt_status status = print_attrs(job, step, out);
    bool failed = ferror(out);
    if ((fclose(out) != 0 || failed) && status == CKPT_OK) status = CKPT_NO_MEMORY();
    if (status == CKPT_OK && !step)
        inspect_print_step_heading(attrs);
    else if (status == CKPT_OK && job->json)
        status = cli_json_add_with(&job->array, step_json(step, current), attrs);
    else if (status == CKPT_OK)
        inspect_print_step_row(step, current, attrs);
    free(attrs);
    return status;
}

static bool was_shown(const ckpt_buffer *shown, const shown_step *step) {
    const shown_step *found = shown->size == 0
                                  ? NULL
                                  : bsearch(step, shown->data, CKPT_COUNT(shown_step, *shown),
                                            sizeof *step, ckpt__ascending);
    return found && found->serial == step->serial && found->time_ns == step->time_ns;
}

static ckpt_status print_new_rows(listing *job) {
    ckpt_container *c = job->view->container;
    int64_t current = 0;
    bool has_current = ckpt_get_current(c, &current) == CKPT_OK;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    ckpt_buffer before = job->shown;
    job->shown = (ckpt_buffer){0};
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < count && status == CKPT_OK; i++) {
        shown_step step = {steps[i].number, steps[i].time_ns, steps[i].serial};
        if (job->follows) ckpt__buffer_add(&job->shown, &step, sizeof step);
        if (!was_shown(&before, &step))
            status = print_row(job, &steps[i], has_current && step.number == current);
    }
    ckpt__buffer_free(&before);
    return status == CKPT_OK ? ckpt__buffer_status(&job->shown) : status;
}

/* Looks again five times a second, or less often if looking would take a twentieth of the time. */
static ckpt_status follow(listing *job) {
    const double least_pause = 0.2, longest_pause = 60;
    for (;;) {
        bool active = false;
        double start = ckpt__clock();
        CKPT_TRY(ckpt_refresh(job->view->container, &active));
        ckpt_status status =
            ckpt_list_steps(job->view->container, &(const ckpt_step *){NULL}, &(size_t){0});
        double pause = fmin(fmax(least_pause, 20 * (ckpt__clock() - start)), longest_pause);
        if (status == CKPT_OK) status = print_new_rows(job);
        /* The writer has changed the catalog under this listing, so the next one is tried. */
        if (status != CKPT_OK && status != CKPT_ESTALE) return status;
        (void)fflush(stdout);
        CKPT_TRY(inspect_check_output());
        if (!active && status == CKPT_OK) return CKPT_OK;
        (void)usleep((useconds_t)(pause * 1e6));
    }
}

static ckpt_status list_steps(inspect_view *view) {
    const cli_call *call = view->call;
    listing job = {view, cli_has(call, &cli_json_option), .follows = cli_has(call, &follow_option)};
    job.array.as_lines = job.follows;
    ckpt_status status = job.json ? CKPT_OK : print_row(&job, NULL, false);
    if (status == CKPT_OK) status = job.follows ? follow(&job) : print_new_rows(&job);
    if (job.json) cli_json_end(&job.array);
    ckpt__buffer_free(&job.shown);
    inspect_deselect(view);
    CKPT_TRY(status);
    cli_warn_of_pending_step(call, view->container);
    CKPT_TRY(inspect_check_listing(view->container));
    return ckpt__recall(&job.first);
}

static cli_exit run(const cli_call *call) {
    return inspect_with_container(call, list_steps);
}

const cli_command inspect_steps = {
    .name = "steps",
    .operands = "FILE",
    .summary = "list the steps",
    .details = "Flags: C checkpoint, O output, F failed, P pinned, L only on the nodes.\n"
               "A * marks the current checkpoint.\n"
               "SIZE is what was put, and STORED what the step added to the container.\n"
               "With --follow, --json prints one object a line, and no array round them.",
    .examples = "ckpt-inspect steps run.ckpt\n"
                "ckpt-inspect steps run.ckpt --attr time --follow\n"
                "ckpt-inspect steps 'run.%T.ckpt' --json",
    .options = {&attr_option, &follow_option, &cli_json_option},
    .run = run};
