/* ckpt-inspect diff: compares the content of two steps, bit for bit. Who wrote which part, and how
 * it is stored, do not count. Each side is walked once and looked up in the other, so memory does
 * not grow with the number of entries. */
#include "commands.h"
#include "content.h"
#include "describe.h"
#include "tools/common/text.h"
#include "view.h"

#include <inttypes.h>

enum { SIDES = 2, LONGEST_SHOWN_ATTR = 64, COMPARED_AT_ONCE = 1024 };

static const cli_option step_b_option = {
    .name = "step-b", .value = "S", .help = "the step of B (default: as for A)"};

typedef struct {
    inspect_view views[SIDES];
    int walked; /* the side whose entries or attributes are being visited */
    cli_progress progress;
    uint64_t differences, unreadable;
} comparison;

/* One name in both steps. */
typedef struct {
    comparison *job;
    ckpt_entry entries[SIDES];
    inspect_piece pieces[SIDES];
    ckpt_box whole;
    uint64_t unequal, first; /* elements; `first` is in C order */
    uint8_t first_value[SIDES][2 * sizeof(double)];
    bool first_is_hole[SIDES];
} entry_pair;

static void start_line(comparison *job, const char *name) {
    cli_progress_clear(&job->progress);
    job->differences++;
    inspect_print_name(name);
    printf(": ");
}

static void keep_if_first(entry_pair *pair, const ckpt_box *tile, size_t element, size_t width) {
    uint64_t place = inspect_element_in(&pair->whole, tile, element);
    if (place > pair->first) return;
    pair->first = place;
    for (int side = 0; side < SIDES; side++) {
        pair->first_is_hole[side] = inspect_is_hole(&pair->pieces[side], element);
        memcpy(pair->first_value[side], pair->pieces[side].bytes.data + element * width, width);
    }
}

static void print_unequal(const entry_pair *pair, const ckpt_box *box) {
    start_line(pair->job, pair->entries->name);
    printf("differs in %" PRIu64 " of %" PRIu64 " %s, first at ", pair->unequal,
           cli_box_elements(box), pair->entries->is_array ? "elements" : "bytes");
    inspect_print_position(box, pair->first);
    for (int side = 0; side < SIDES; side++) {
        printf(side == 0 ? ": " : " in A, ");
        if (pair->first_is_hole[side])
            printf("a hole");
        else
            inspect_print_value(inspect_element_type(pair->entries), pair->first_value[side]);
    }
    puts(" in B");
}

static bool same_elements(const inspect_piece *a, const inspect_piece *b, size_t width,
                          size_t first, size_t count) {
    if (memcmp(a->bytes.data + first * width, b->bytes.data + first * width, count * width) != 0)
        return false;
    if (a->holes.size > 0 && b->holes.size > 0)
        return memcmp(a->holes.data + first, b->holes.data + first, count) == 0;
    const ckpt_buffer *holes = a->holes.size > 0 ? &a->holes : &b->holes;
    return holes->size == 0 || !memchr(holes->data + first, 1, count);
}

static ckpt_status compare_tile(void *context, const ckpt_box *tile) {
    entry_pair *pair = context;
    for (int side = 0; side < SIDES; side++) {
        const inspect_view *view = &pair->job->views[side];
        CKPT_TRY(
            inspect_locate_error(view, inspect_read_with_holes(view->reader, &pair->entries[side],
                                                               tile, &pair->pieces[side])));
    }
    const inspect_piece *a = &pair->pieces[0], *b = &pair->pieces[1];
    size_t width = ckpt_type_size(inspect_element_type(pair->entries));
    uint64_t before = pair->unequal;
    for (size_t run = 0, count = a->bytes.size / width; run < count; run += COMPARED_AT_ONCE) {
        size_t end = count - run < COMPARED_AT_ONCE ? count : run + COMPARED_AT_ONCE;
        if (same_elements(a, b, width, run, end - run)) continue;
        for (size_t at = run; at < end; at++)
            if (!same_elements(a, b, width, at, 1) && pair->unequal++ == before)
                keep_if_first(pair, tile, at, width);
    }
    cli_progress_advance(&pair->job->progress, a->bytes.size);
    return CKPT_OK;
}

static ckpt_status compare_content(entry_pair *pair) {
    const inspect_view *views = pair->job->views;
    pair->whole = inspect_whole_box(pair->entries);
    pair->first = UINT64_MAX;
    unsigned copies = SIDES + pair->entries[0].untiled + pair->entries[1].untiled;
    ckpt_status status = inspect_each_stored(views[0].reader, views[1].reader, pair->entries,
                                             copies, compare_tile, pair);
    if (status == CKPT_OK && pair->unequal > 0) print_unequal(pair, &pair->whole);
    for (int side = 0; side < SIDES; side++)
        inspect_free_piece(&pair->pieces[side]);
    return status;
}

static bool same_form(const ckpt_entry *a, const ckpt_entry *b) {
    if (!a->is_array || !b->is_array) return a->is_array == b->is_array && a->size == b->size;
    return a->type == b->type && a->ndims == b->ndims &&
           memcmp(a->shape, b->shape, (size_t)a->ndims * sizeof *a->shape) == 0;
}

static void print_forms(entry_pair *pair) {
    start_line(pair->job, pair->entries->name);
    for (int side = 0; side < SIDES; side++) {
        const ckpt_entry *entry = &pair->entries[side];
        if (entry->is_array)
            inspect_print_kind(entry);
        else
            printf("a file of %s", cli_count(entry->size, "byte", "bytes").text);
        printf(side == 0 ? " in A, " : " in B\n");
    }
}

static ckpt_status compare_entry(void *context, const ckpt_entry *entry) {
    comparison *job = context;
    entry_pair pair = {.job = job, .entries = {*entry}};
    ckpt_status status =
        ckpt_find_entry(job->views[!job->walked].reader, entry->name, &pair.entries[1]);
    if (status == CKPT_ENOENT) {
        start_line(job, entry->name);
        printf("only in %c\n", 'A' + job->walked);
        return CKPT_OK;
    }
    if (status != CKPT_OK || job->walked == 1) return status;
    pair.entries[1].name = entry->name;
    if (!same_form(&pair.entries[0], &pair.entries[1])) {
        print_forms(&pair);
        return CKPT_OK;
    }
    status = compare_content(&pair);
    if (status != CKPT_ECORRUPT) return status;
    cli_warn(job->views->call, "%s", ckpt_last_error());
    job->unreadable++;
    return CKPT_OK;
}

typedef struct {
    comparison *job;
    const ckpt_attr *attr;
    const void *values;
    bool found;
} attr_probe;

static void start_attr_line(comparison *job, const char *owner, const char *key) {
    start_line(job, owner ? owner : "(step)");
    printf("attribute '%s' ", CLI_ESCAPED(key));
}

static ckpt_status compare_attr_values(void *context, const char *owner, const ckpt_attr *attr,
                                       const void *values) {
    attr_probe *a = context;
    a->found = true;
    size_t size = attr->count * ckpt_type_size(attr->type);
    if (a->job->walked == 1 || (a->attr->type == attr->type && a->attr->count == attr->count &&
                                memcmp(a->values, values, size) == 0))
        return CKPT_OK;
    start_attr_line(a->job, owner, attr->key);
    printf("differs");
    if (a->attr->count <= LONGEST_SHOWN_ATTR && attr->count <= LONGEST_SHOWN_ATTR) {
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
    attr_probe probe = {.job = job, .attr = attr, .values = values};
    ckpt_status status = ckpt_visit_attr(job->views[!job->walked].reader, owner, attr->key,
                                         compare_attr_values, &probe);
    if (status != CKPT_OK || probe.found) return status;
    start_attr_line(job, owner, attr->key);
    printf("only in %c\n", 'A' + job->walked);
    return CKPT_OK;
}

static ckpt_status compare_steps(comparison *job) {
    const ckpt_step *a = ckpt_reader_step(job->views[0].reader);
    const ckpt_step *b = ckpt_reader_step(job->views[1].reader);
    job->progress = cli_progress_start(job->views->call, "comparing", a->bytes);
    ckpt_status status = CKPT_OK;
    for (job->walked = 0; job->walked < SIDES && status == CKPT_OK; job->walked++) {
        ckpt_reader *reader = job->views[job->walked].reader;
        status = ckpt_each_entry(reader, NULL, compare_entry, job);
        if (status == CKPT_OK) status = ckpt_each_attr(reader, compare_attr, job);
    }
    cli_progress_clear(&job->progress);
    CKPT_TRY(status);
    if (job->differences > 0)
        printf("%s between step %" PRId64 " of %s (A) and step %" PRId64 " of %s (B)\n",
               cli_count(job->differences, "difference", "differences").text, a->number,
               CLI_ESCAPED(job->views[0].path), b->number, CLI_ESCAPED(job->views[1].path));
    if (job->unreadable > 0)
        cli_warn(job->views->call, "%s damaged, and could not be compared",
                 cli_count(job->unreadable, "entry is", "entries are").text);
    return CKPT_OK;
}

static cli_exit run(const cli_call *call) {
    const char *step = cli_value(call, &cli_step_option), *step_b = cli_value(call, &step_b_option);
    const char *words[SIDES] = {step, step_b ? step_b : step};
    comparison job = {0};
    cli_exit outcome = CLI_SOUND;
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
    .operands = "A B",
    .summary = "compare the content of two steps",
    .details = "Entries and attributes are compared bit for bit. Decomposition, writers, codec,\n"
               "label and time do not count. Equal steps print nothing.",
    .examples = "ckpt-inspect diff whole.ckpt resumed.ckpt\n"
                "ckpt-inspect diff run.ckpt run.ckpt --step 100 --step-b 200",
    .options = {&cli_step_option, &step_b_option},
    .run = run};
