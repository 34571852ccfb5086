/* ckpt-inspect diff: compares the content of two steps, bit for bit or within a tolerance. Who
 * wrote which part, and how it is stored, do not count. Each side is walked once and looked up in
 * the other, so memory does not grow with the number of entries. */
#include "commands.h"
#include "compare.h"
#include "describe.h"
#include "numbers.h"
#include "spill.h"
#include "tools/common/globs.h"
#include "tools/common/parse.h"
#include "tools/common/text.h"
#include "util/bytes.h"

#include <inttypes.h>
#include <math.h>

enum { SIDES = INSPECT_SIDES, LONGEST_SHOWN = 64 };
_Static_assert(sizeof(inspect_differences) <= INSPECT_RESULT_BYTES, "they are a tile's result");

static const cli_option step_b_option = {
    .name = "step-b", .value = "S", .help = "the step of B (default: as for A)"};
static const cli_option rtol_option = {
    .name = "rtol", .value = "X", .help = "allow an error of X times the size of B's value"};
static const cli_option atol_option = {
    .name = "atol", .value = "X", .help = "allow an error of X, on top of that"};

typedef struct {
    inspect_view views[SIDES];
    const char *glob;
    inspect_tolerance tolerance;
    inspect_scan scan;
    int walked; /* the side whose entries or attributes are being visited */
    bool matched;
    cli_progress progress;
    uint64_t differences, unreadable;
} comparison;

/* The state of one name that both steps have. */
typedef struct {
    inspect_tolerance tolerance;
    inspect_differences found;
} entry_pair;

static void print_subject(comparison *job, const char *name) {
    cli_progress_clear(&job->progress);
    inspect_print_name(name);
    printf(": ");
}

/* Counts a difference, and starts its line after those of the entries that are being read. */
static ckpt_status start_line(comparison *job, const char *name) {
    CKPT_TRY(inspect_scan_wait(&job->scan));
    job->differences++;
    print_subject(job, name);
    return CKPT_OK;
}

/* Reads the start of the string again, since a spot holds one element. */
static void print_string(ckpt_reader *reader, const ckpt_entry *entry, const inspect_spot *spot) {
    uint8_t text[LONGEST_SHOWN] = {0};
    ckpt_box box = {.ndims = entry->ndims};
    int last = entry->ndims - 1;
    for (int d = 0; d < last; d++) {
        box.start[d] = spot->at[d];
        box.count[d] = 1;
    }
    box.count[last] = ckpt__min(entry->shape[last], sizeof text);
    bool whole = ckpt_read_array(reader, entry->name, CKPT_TEXT, &box, text) == CKPT_OK &&
                 (entry->shape[last] <= sizeof text || !text[sizeof text - 1]);
    inspect_print_text(text, inspect_unpadded(text, sizeof text));
    if (!whole) printf("...");
}

static void print_spot(const comparison *job, const ckpt_entry *entries, const inspect_spot *spot) {
    bool strings = inspect_holds_strings(entries);
    inspect_print_position(inspect_whole_box(entries).ndims - strings, spot->at);
    for (int side = 0; side < SIDES; side++) {
        ckpt_type type = inspect_element_type(&entries[side]);
        printf(side == 0 ? ": " : " in A, ");
        if (spot->lacks_value[side])
            printf("a hole");
        else if (strings)
            print_string(job->views[side].reader, &entries[side], spot);
        else
            fputs(inspect_format_number(type, spot->values[side]).text, stdout);
    }
    puts(" in B");
}

static void print_differences(comparison *job, const ckpt_entry *entries,
                              const inspect_differences *found) {
    if (found->count > 0) {
        bool strings = inspect_holds_strings(entries);
        ckpt_box all = inspect_whole_box(entries);
        all.ndims -= strings;
        job->differences++;
        print_subject(job, entries->name);
        printf("differs in %" PRIu64 " of %.20Lg %s, first at ", found->count, inspect_volume(&all),
               strings             ? "strings"
               : entries->is_array ? "elements"
                                   : "bytes");
        print_spot(job, entries, &found->first);
    }
    if (!found->worst.found || (found->count > 0 && !found->worst_differs)) return;
    print_subject(job, entries->name);
    printf("%slargest error %.6g", found->count > 0 ? "" : "within tolerance, ", found->error);
    long double size = fabsl(inspect_exact(entries[1].type, found->worst.values[1]));
    if (size > 0) printf(" (relative %.3Lg)", found->error / size);
    printf(" at ");
    print_spot(job, entries, &found->worst);
}

static void compare_tile(const inspect_tile *tile) {
    const entry_pair *pair = tile->subject->state;
    inspect_compare(&pair->tolerance, tile->pieces, tile->box, tile->result);
}

static ckpt_status take_differences(void *context, const inspect_tile *tile) {
    (void)context;
    inspect_merge_differences(&((entry_pair *)tile->subject->state)->found, tile->result);
    return CKPT_OK;
}

static ckpt_status end_pair(void *context, inspect_subject *subject, ckpt_status status) {
    comparison *job = context;
    if (status == CKPT_OK)
        print_differences(job, subject->request.entries, &((entry_pair *)subject->state)->found);
    if (inspect_locate_failure(&job->scan, subject, status) != CKPT_ECORRUPT) return status;
    cli_warn(job->views->call, "%s", ckpt_last_error());
    job->unreadable++;
    return CKPT_OK;
}

static bool same_form(const comparison *job, const ckpt_entry *a, const ckpt_entry *b) {
    if (!a->is_array || !b->is_array) return a->is_array == b->is_array && a->size == b->size;
    return (a->type == b->type || inspect_tolerates(&job->tolerance, a->type, b->type)) &&
           a->ndims == b->ndims &&
           memcmp(a->shape, b->shape, (size_t)a->ndims * sizeof *a->shape) == 0;
}

static ckpt_status print_forms(comparison *job, const ckpt_entry *entries) {
    CKPT_TRY(start_line(job, entries->name));
    for (int side = 0; side < SIDES; side++) {
        const ckpt_entry *entry = &entries[side];
        if (entry->is_array)
            inspect_print_kind(entry);
        else
            printf("a file of %s", cli_count(entry->size, "byte", "bytes").text);
        printf(side == 0 ? " in A, " : " in B\n");
    }
    return CKPT_OK;
}

static ckpt_status compare_entry(void *context, const ckpt_entry *entry) {
    comparison *job = context;
    job->matched = true;
    entry_pair pair = {.tolerance = entry->is_array ? job->tolerance : (inspect_tolerance){0}};
    inspect_request request = {
        .job = {compare_tile, take_differences, end_pair, job, .maps_holes = true},
        .entries = {*entry},
        .box = inspect_whole_box(entry),
        .state = &pair,
        .state_size = sizeof pair};
    ckpt_status status =
        ckpt_find_entry(job->views[!job->walked].reader, entry->name, &request.entries[1]);
    if (status == CKPT_ENOENT) {
        CKPT_TRY(start_line(job, entry->name));
        printf("only in %c\n", 'A' + job->walked);
        return CKPT_OK;
    }
    if (status != CKPT_OK || job->walked == 1) return status;
    return same_form(job, entry, &request.entries[1]) ? inspect_scan_crossing(&job->scan, &request)
                                                      : print_forms(job, request.entries);
}

typedef struct {
    comparison *job;
    const ckpt_attr *attr;
    const void *values;
    bool found;
} attr_probe;

static ckpt_status start_attr_line(comparison *job, const char *owner, const char *key) {
    CKPT_TRY(start_line(job, owner ? owner : "(step)"));
    printf("attribute '%s' ", CLI_ESCAPED(key));
    return CKPT_OK;
}

static bool same_attr(const attr_probe *a, const ckpt_attr *attr, const void *values) {
    const inspect_tolerance *tolerance = &a->job->tolerance;
    if (a->attr->count != attr->count ||
        (a->attr->type != attr->type && !inspect_tolerates(tolerance, a->attr->type, attr->type)))
        return false;
    inspect_piece pieces[SIDES] = {{a->attr->type, .bytes = (uint8_t *)a->values},
                                   {attr->type, .bytes = (uint8_t *)values}};
    inspect_differences found;
    inspect_compare(tolerance, pieces, &(ckpt_box){.ndims = 1, .count = {attr->count}}, &found);
    return found.count == 0;
}

static ckpt_status compare_attr_values(void *context, const char *owner, const ckpt_attr *attr,
                                       const void *values) {
    attr_probe *a = context;
    a->found = true;
    if (a->job->walked == 1 || same_attr(a, attr, values)) return CKPT_OK;
    CKPT_TRY(start_attr_line(a->job, owner, attr->key));
    printf("differs");
    if (a->attr->count <= LONGEST_SHOWN && attr->count <= LONGEST_SHOWN) {
        printf(": ");
        inspect_print_attr_values(a->attr, a->values);
        printf(" in A, ");
        inspect_print_attr_values(attr, values);
        printf(" in B");
    }
    putchar('\n');
    return CKPT_OK;
}

static ckpt_status compare_attr(void *context, const char *owner, const ckpt_attr *attr,
                                const void *values) {
    comparison *job = context;
    if (job->glob && (!owner || !cli_matches(job->glob, owner))) return CKPT_OK;
    attr_probe probe = {.job = job, .attr = attr, .values = values};
    ckpt_status status = ckpt_visit_attr(job->views[!job->walked].reader, owner, attr->key,
                                         compare_attr_values, &probe);
    if (status != CKPT_OK || probe.found) return status;
    CKPT_TRY(start_attr_line(job, owner, attr->key));
    printf("only in %c\n", 'A' + job->walked);
    return CKPT_OK;
}

static ckpt_status compare_steps(comparison *job) {
    const ckpt_step *a = ckpt_reader_step(job->views[0].reader);
    const ckpt_step *b = ckpt_reader_step(job->views[1].reader);
    job->progress = cli_progress_start(job->views->call, "comparing", job->glob ? 0 : a->bytes);
    job->scan = (inspect_scan){job->views, SIDES, .progress = &job->progress};
    ckpt_status status = CKPT_OK;
    for (job->walked = 0; job->walked < SIDES && status == CKPT_OK; job->walked++) {
        ckpt_reader *reader = job->views[job->walked].reader;
        status = cli_each_match(reader, job->glob, compare_entry, job);
        /* One side may lack what the glob names. */
        if (status == CKPT_ENOENT && job->glob && (job->matched || job->walked == 0))
            status = CKPT_OK;
        if (status == CKPT_OK) status = ckpt_each_attr(reader, compare_attr, job);
    }
    CKPT_TRY(inspect_scan_end(&job->scan, status));
    if (job->differences > 0)
        printf("%s between step %" PRId64 " of %s (A) and step %" PRId64 " of %s (B)\n",
               cli_count(job->differences, "difference", "differences").text, a->number,
               CLI_ESCAPED(job->views[0].path), b->number, CLI_ESCAPED(job->views[1].path));
    if (job->unreadable > 0)
        cli_warn(job->views->call, "%s damaged, and could not be compared",
                 cli_count(job->unreadable, "entry is", "entries are").text);
    return CKPT_OK;
}

static ckpt_status parse_tolerance(const cli_call *call, const cli_option *option, const char *what,
                                   double *out) {
    const char *text = cli_value(call, option);
    if (text) CKPT_TRY(cli_parse_real(what, text, out));
    return *out < 0 ? CKPT_FAIL(CKPT_EARG, "%s: '%s' is negative", what, text) : CKPT_OK;
}

static ckpt_status choose_tolerance(const cli_call *call, inspect_tolerance *out) {
    out->given = cli_has(call, &rtol_option) || cli_has(call, &atol_option);
    CKPT_TRY(parse_tolerance(call, &rtol_option, "--rtol", &out->relative));
    return parse_tolerance(call, &atol_option, "--atol", &out->absolute);
}

static cli_exit run(const cli_call *call) {
    const char *step = cli_value(call, &cli_step_option), *step_b = cli_value(call, &step_b_option);
    const char *words[SIDES] = {step, step_b ? step_b : step};
    comparison job = {.glob = call->operands[2]};
    cli_exit outcome = cli_report(call, choose_tolerance(call, &job.tolerance));
    for (int side = 0; side < SIDES && outcome == CLI_SOUND; side++) {
        ckpt_status status = inspect_open(&job.views[side], call, call->operands[side]);
        if (status == CKPT_OK) status = inspect_select(&job.views[side], words[side]);
        outcome = inspect_report(&job.views[side], status);
    }
    if (outcome == CLI_SOUND) outcome = cli_report(call, compare_steps(&job));
    for (int side = 0; side < SIDES; side++)
        inspect_close(&job.views[side]);
    return outcome == CLI_SOUND && job.differences + job.unreadable > 0 ? CLI_DAMAGED : outcome;
}

const cli_command inspect_diff = {
    .name = "diff",
    .operands = "A B [GLOB]",
    .summary = "compare the content of two steps",
    .details =
        "Entries and attributes are compared bit for bit. Decomposition, writers, codec,\n"
        "label and time do not count. Equal steps print nothing.\n"
        "With a tolerance, numbers a and b of any types agree if |a - b| <= atol + rtol |b|,\n"
        "and the largest error of each array is printed.",
    .examples = "ckpt-inspect diff whole.ckpt resumed.ckpt\n"
                "ckpt-inspect diff new.ckpt old.ckpt 'fields/*' --rtol 1e-12 --atol 1e-15\n"
                "ckpt-inspect diff run.ckpt run.ckpt --step 100 --step-b 200",
    .options = {&cli_step_option, &step_b_option, &rtol_option, &atol_option,
                &inspect_threads_option},
    .run = run};
