/* ckpt-inspect dump: an entry's attributes, blocks and values as text. */
#include "commands.h"
#include "content.h"
#include "describe.h"
#include "records.h"
#include "tools/common/parse.h"
#include "tools/common/text.h"
#include "view.h"

#include <inttypes.h>

enum { VALUES_PER_LINE = 8, BYTES_PER_LINE = 16 };

static const cli_option box_option = {
    .name = "box",
    .value = "RANGES",
    .help = "only these values, and their blocks: START:END or INDEX for each dimension"};

typedef struct {
    ckpt_box box;
    int dimension; /* the next to be parsed */
} box_parser;

static ckpt_status parse_bound(const char *text, uint64_t least, uint64_t most, uint64_t *bound) {
    if (text[strspn(text, " ")] == '\0') return CKPT_OK;
    int64_t number = 0;
    CKPT_TRY(cli_parse_number("--box", text, (int64_t)least, (int64_t)most, &number));
    *bound = (uint64_t)number;
    return CKPT_OK;
}

static ckpt_status parse_range(void *context, char *item) {
    box_parser *parser = context;
    int d = parser->dimension++;
    if (strstr(item, "..")) return CKPT_FAIL(CKPT_EARG, "--box: write a range as START:END");
    if (d >= parser->box.ndims)
        return CKPT_FAIL(CKPT_EARG, "--box: the entry has only %s",
                         cli_count((uint64_t)parser->box.ndims, "dimension", "dimensions").text);
    uint64_t start = 0, size = parser->box.shape[d], end = size;
    const char *first = strsep(&item, ":");
    CKPT_TRY(parse_bound(first, 0, item ? size : size - 1, &start));
    if (item)
        CKPT_TRY(parse_bound(item, start, size, &end));
    else
        end = start + 1;
    parser->box.start[d] = start;
    parser->box.count[d] = end - start;
    return CKPT_OK;
}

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
    ckpt_reader *reader;
    const ckpt_entry *entry;
    inspect_piece values;
} value_printer;

static void print_hex_lines(const ckpt_buffer *bytes, uint64_t offset) {
    for (size_t line = 0; line < bytes->size; line += BYTES_PER_LINE) {
        char shown[BYTES_PER_LINE + 1] = "";
        printf("  %08" PRIx64 " ", offset + line);
        size_t i = 0;
        for (; i < BYTES_PER_LINE && line + i < bytes->size; i++) {
            uint8_t byte = bytes->data[line + i];
            printf(" %02x", byte);
            shown[i] = (char)(byte >= ' ' && byte <= '~' ? byte : '.');
        }
        printf("%*s  |%s|\n", 3 * (int)(BYTES_PER_LINE - i), "", shown);
    }
}

static void print_value_lines(const value_printer *printer, const ckpt_box *slab) {
    size_t width = ckpt_type_size(printer->entry->type);
    uint64_t row = slab->ndims > 0 ? slab->count[slab->ndims - 1] : 1;
    for (size_t i = 0, at = 0; at < printer->values.bytes.size; i++, at += width) {
        if (i % row % VALUES_PER_LINE == 0) {
            printf("%s  ", i > 0 ? "\n" : "");
            inspect_print_position(slab, i);
        }
        putchar(' ');
        if (inspect_is_hole(&printer->values, i))
            putchar('-');
        else
            inspect_print_value(printer->entry->type, printer->values.bytes.data + at);
    }
    putchar('\n');
}

/* One string a line, without its padding. A hole reads as NULs. */
static void print_string_lines(const inspect_piece *values, const ckpt_box *slab) {
    size_t width = slab->count[slab->ndims - 1];
    for (size_t at = 0; at < values->bytes.size; at += width) {
        size_t length = width;
        while (length > 0 && values->bytes.data[at + length - 1] == '\0')
            length--;
        printf("  ");
        inspect_print_position(slab, at);
        putchar(' ');
        if (length == 0 && inspect_is_hole(values, at))
            putchar('-');
        else
            inspect_print_text(values->bytes.data + at, length);
        putchar('\n');
    }
}

static ckpt_status print_slab(void *context, const ckpt_box *slab) {
    value_printer *printer = context;
    const ckpt_entry *entry = printer->entry;
    CKPT_TRY(inspect_read_with_holes(printer->reader, entry, slab, &printer->values));
    if (inspect_element_type(entry) == CKPT_TEXT)
        print_string_lines(&printer->values, slab);
    else if (entry->is_array)
        print_value_lines(printer, slab);
    else
        print_hex_lines(&printer->values.bytes, slab->start[0]);
    return CKPT_OK;
}

static ckpt_status dump_entry(const inspect_view *view, const ckpt_entry *entry) {
    box_parser parser = {.box = inspect_whole_box(entry)};
    const char *ranges = cli_value(view->call, &box_option);
    if (ranges) CKPT_TRY(cli_parse_list("--box", ranges, parse_range, &parser));

    printf("%s: ", CLI_ESCAPED(entry->name));
    inspect_print_kind(entry);
    printf(", %s\n", cli_count(entry->size, "byte", "bytes").text);
    CKPT_TRY(ckpt_each_attr_of(view->reader, entry->name, print_attr, &(bool){false}));
    if (entry->is_array) {
        puts("blocks:");
        CKPT_TRY(ckpt_each_block(view->reader, entry->name, print_block, &parser.box));
    }
    puts("values:");
    value_printer printer = {.reader = view->reader, .entry = entry};
    ckpt_status status = inspect_each_slab(entry, &parser.box, 2, print_slab, &printer);
    inspect_free_piece(&printer.values);
    return status;
}

static ckpt_status dump_named(inspect_view *view) {
    const char *name = view->call->operands[1];
    ckpt_entry entry;
    ckpt_failure missing = {0};
    ckpt_status status = ckpt__remember(&missing, ckpt_find_entry(view->reader, name, &entry));
    if (status != CKPT_ENOENT) return status == CKPT_OK ? dump_entry(view, &entry) : status;
    /* A directory is no entry, but may own attributes. */
    bool any = false;
    CKPT_TRY(ckpt_each_attr_of(view->reader, name, print_attr, &any));
    return any ? CKPT_OK : ckpt__recall(&missing);
}

static cli_exit run(const cli_call *call) {
    if (call->operands[1]) return inspect_with_step(call, dump_named);
    if (cli_has(call, &box_option)) return cli_misuse(call, "--box needs the NAME of an entry");
    return inspect_dump_records(call);
}

const cli_command inspect_dump = {
    .name = "dump",
    .operands = "FILE [NAME]",
    .summary = "print an entry as text, or the container's own records",
    .details = "A range leaves out its END, and either bound may be omitted, as may the last\n"
               "dimensions. For a file, --box is a range of bytes. A hole prints as -.\n"
               "With no NAME: the headers, the catalog, and the step's record and index.",
    .examples = "ckpt-inspect dump run.ckpt temperature --box 0:4,8:16\n"
                "ckpt-inspect dump run.ckpt --step 100",
    .options = {&cli_step_option, &box_option},
    .run = run};
