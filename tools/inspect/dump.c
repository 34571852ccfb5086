/* ckpt-inspect dump: an entry's attributes, blocks and values as text. */
#include "commands.h"
#include "csv.h"
#include "describe.h"
#include "records.h"
#include "tools/common/text.h"

#include <inttypes.h>

enum { VALUES_PER_LINE = 8, BYTES_PER_LINE = 16 };

static const cli_option csv_option = {
    .name = "csv", .help = "print a row for each value: step, time, position and value"};
static const cli_option steps_option = {
    .name = "steps", .value = "LIST", .help = "several steps, such as 10,final,0..900:100"};

static ckpt_status print_attr(void *any, const char *owner, const ckpt_attr *attr,
                              const void *values) {
    (void)owner;
    printf("%s  %s = ", *(bool *)any ? "" : "attributes:\n", CLI_ESCAPED(attr->key));
    *(bool *)any = true;
    inspect_print_attr_values(attr, values);
    putchar('\n');
    return CKPT_OK;
}

static ckpt_status print_block(void *window, const ckpt_block *block) {
    ckpt_box part = cli_box_clip(&block->box, window);
    if (cli_box_elements(&part) == 0) return CKPT_OK;
    printf("  writer %d: ", block->writer);
    inspect_print_box(&block->box);
    putchar('\n');
    return CKPT_OK;
}

typedef struct {
    inspect_tour tour;
    inspect_scan scan;
    inspect_csv csv;
    bool found;
    ckpt_failure missing;
    /* Of the entry being printed as text. */
    bool skips_holes;
    int on_line;                  /* values so far; 0 if no line is open */
    uint64_t next[CKPT_MAX_DIMS]; /* the position that goes on with the line */
} dumper;

static ckpt_status print_hex_lines(void *context, const inspect_tile *tile) {
    (void)context;
    for (size_t line = 0; line < tile->count; line += BYTES_PER_LINE) {
        char shown[BYTES_PER_LINE + 1] = "";
        printf("  %08" PRIx64 " ", tile->box->start[0] + line);
        size_t i = 0;
        for (; i < BYTES_PER_LINE && line + i < tile->count; i++) {
            uint8_t byte = tile->pieces->bytes[line + i];
            printf(" %02x", byte);
            shown[i] = (char)(byte >= ' ' && byte <= '~' ? byte : '.');
        }
        printf("%*s  |%s|\n", 3 * (int)(BYTES_PER_LINE - i), "", shown);
    }
    return inspect_check_output();
}

static void end_line(dumper *job) {
    if (job->on_line > 0) putchar('\n');
    job->on_line = 0;
}

/* Gives the next value its place: on the open line, if it follows on from that. */
static void start_value(dumper *job, int ndims, const uint64_t at[CKPT_MAX_DIMS]) {
    if (job->on_line == VALUES_PER_LINE || memcmp(at, job->next, sizeof job->next) != 0)
        end_line(job);
    if (job->on_line++ == 0) {
        fputs("  ", stdout);
        inspect_print_position(ndims, at);
    }
    putchar(' ');
    memcpy(job->next, at, sizeof job->next);
    if (ndims > 0) job->next[ndims - 1]++;
}

/* A string has a line of its own, and comes without its padding. */
static ckpt_status print_value_lines(void *context, const inspect_tile *tile) {
    dumper *job = context;
    inspect_piece piece = *tile->pieces;
    piece.filled &= !job->skips_holes;
    ckpt_box values = *tile->box;
    values.ndims -= inspect_holds_strings(tile->subject->request.entries);
    size_t each = tile->count / cli_box_elements(&values), width = ckpt_type_size(piece.type);
    uint64_t at[CKPT_MAX_DIMS];
    memcpy(at, values.start, sizeof at);
    for (size_t i = 0; i < tile->count; i += each, cli_box_advance(&values, at)) {
        const uint8_t *value = piece.bytes + i * width;
        bool is_hole = inspect_lacks_values(&piece, i, each);
        if (is_hole && job->skips_holes) continue;
        start_value(job, tile->box->ndims, at);
        if (is_hole)
            putchar('-');
        else if (piece.type == CKPT_TEXT)
            inspect_print_text(value, inspect_unpadded(value, each));
        else
            fputs(inspect_format_number(piece.type, value).text, stdout);
        if (piece.type == CKPT_TEXT) end_line(job);
    }
    return inspect_check_output();
}

static ckpt_status end_values(void *context, inspect_subject *subject, ckpt_status status) {
    dumper *job = context;
    end_line(job);
    return inspect_end_on_tour(&job->tour, subject, status);
}

static bool is_mostly_holes(const ckpt_entry *entry, const ckpt_box *box) {
    enum { SPREAD = 16, ALWAYS_SHOWN = 1 << 16 };
    long double stored = (long double)entry->size / ckpt_type_size(inspect_element_type(entry));
    return inspect_volume(box) > SPREAD * stored + ALWAYS_SHOWN;
}

static ckpt_status dump_entry(dumper *job, ckpt_reader *reader, const ckpt_entry *entry,
                              ckpt_box box) {
    printf("%s: ", CLI_ESCAPED(entry->name));
    inspect_print_kind(entry);
    printf(", %s\n", cli_count(entry->size, "byte", "bytes").text);
    CKPT_TRY(ckpt_each_attr_of(reader, entry->name, print_attr, &(bool){false}));
    if (entry->is_array) {
        puts("blocks:");
        CKPT_TRY(ckpt_each_block(reader, entry->name, print_block, &box));
    }
    job->skips_holes = is_mostly_holes(entry, &box);
    puts(job->skips_holes ? "values, without the holes:" : "values:");
    inspect_request request = {
        .job = {.take = entry->is_array ? print_value_lines : print_hex_lines,
                .end = end_values,
                .context = job,
                .covers = job->skips_holes ? INSPECT_STORED : INSPECT_ALL,
                .in_order = true,
                .maps_holes = true},
        .entries = {*entry},
        .box = box};
    CKPT_TRY(inspect_scan_add(&job->scan, &request));
    return inspect_scan_wait(&job->scan);
}

static ckpt_status dump_step(void *context, const inspect_view *view) {
    dumper *job = context;
    const char *name = view->call->operands[1];
    const ckpt_step *step = ckpt_reader_step(view->reader);
    bool csv = cli_has(view->call, &csv_option);
    if (!csv && cli_has(view->call, &steps_option)) {
        inspect_print_step_name(step->number, step->label);
        puts(":");
    }
    ckpt_entry entry;
    ckpt_status status = ckpt_find_entry(view->reader, name, &entry);
    if (status == CKPT_ENOENT) {
        ckpt__remember(&job->missing, inspect_locate_error(view, status));
        /* A directory is no entry, but may own attributes. */
        bool any = false;
        if (!csv) CKPT_TRY(ckpt_each_attr_of(view->reader, name, print_attr, &any));
        job->found |= any;
        return CKPT_OK;
    }
    CKPT_TRY(status);
    job->found = true;
    ckpt_box box;
    CKPT_TRY(inspect_chosen_box(view->call, &entry, &box));
    return csv ? inspect_add_to_csv(&job->csv, &entry, &box)
               : dump_entry(job, view->reader, &entry, box);
}

static ckpt_status dump_named(inspect_view *view) {
    dumper job = {.scan = {view, .sides = 1}};
    job.tour = (inspect_tour){view, .scan = &job.scan};
    job.csv.tour = &job.tour;
    ckpt_status status = inspect_plan_tour(&job.tour, cli_value(view->call, &steps_option), false);
    CKPT_TRY(inspect_tour_steps(&job.tour, status, dump_step, &job));
    return job.found ? CKPT_OK : ckpt__recall(&job.missing);
}

static cli_exit run(const cli_call *call) {
    if (call->operands[1]) return inspect_with_container(call, dump_named);
    const cli_option *needy[] = {&inspect_box_option, &steps_option, &csv_option};
    for (size_t i = 0; i < sizeof needy / sizeof needy[0]; i++)
        if (cli_has(call, needy[i]))
            return cli_misuse(call, "--%s needs the NAME of an entry", needy[i]->name);
    return inspect_dump_records(call);
}

const cli_command inspect_dump = {
    .name = "dump",
    .operands = "FILE [NAME]",
    .summary = "print an entry as text or CSV, or the container's own records",
    .details = "A range leaves out its END, and either bound may be omitted, as may the last\n"
               "dimensions. For a file, --box is a range of bytes. A hole prints as -, and\n"
               "has no row in CSV, unless the array has a _FillValue.\n"
               "With no NAME: the headers, the catalog, and the step's record and index.",
    .examples = "ckpt-inspect dump run.ckpt temperature --box 0:4,8:16\n"
                "ckpt-inspect dump run.ckpt temperature --box 4,8 --steps 0.. --csv\n"
                "ckpt-inspect dump run.ckpt --step 100",
    .options = {&cli_step_option, &steps_option, &inspect_box_option, &csv_option,
                &inspect_threads_option},
    .run = run};
