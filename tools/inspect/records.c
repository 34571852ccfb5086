#include "records.h"

#include "describe.h"
#include "src/catalog/pattern.h"
#include "src/read/reader.h"
#include "tools/common/text.h"
#include "view.h"

#include <inttypes.h>

static void print_pointer(const char *title, const ckpt_pointer *pointer) {
    printf("%s at %" PRIu64 ", length %" PRIu64 ", checksum %016" PRIx64, title, pointer->at,
           pointer->length, pointer->checksum);
}

static void print_features(const ckpt_features *features) {
    printf("  features: ignorable %#" PRIx32 ", to_write %#" PRIx32 ", to_read %#" PRIx32 "\n",
           features->ignorable, features->to_write, features->to_read);
}

static void print_header(ckpt_slice block) {
    ckpt_header header;
    if (ckpt__header_decode(block, &header) != CKPT_OK) {
        printf("  not valid: %s\n", ckpt_last_error());
        return;
    }
    printf("  version %d, uuid ", CKPT_FORMAT_VERSION);
    for (size_t i = 0; i < sizeof header.uuid; i++)
        printf("%02x", header.uuid[i]);
    printf("\n  generation %" PRIu64 ", mark %" PRIu64 ", zone_end %" PRIu64 "\n",
           header.generation, header.mark, header.zone_end);
    print_features(&header.features);
    print_pointer("  catalog", &header.catalog);
    if (header.pending.length > 0) print_pointer("\n  pending", &header.pending);
    printf("\n  job %016" PRIx64 ", holder \"%s\"\n", header.job, CLI_ESCAPED(header.holder));
}

/* Needs no more of the file than it prints. Opening the container reports what fails here. */
static void print_headers(const char *path) {
    const ckpt_setup setup = {.driver = ckpt__posix_driver};
    uint8_t start[CKPT_HEADERS_BYTES];
    size_t size = 0;
    ckpt_volume *v = NULL;
    if (ckpt__volume_new(&setup, path, CKPT_ACCESS_READ, &v) == CKPT_OK &&
        ckpt__volume_read_start(v, start, &size) == CKPT_OK && size == sizeof start) {
        ckpt_slice copies[2];
        ckpt__header_copies((ckpt_slice){start, sizeof start}, copies);
        printf("file %s\nheader A\n", CLI_ESCAPED(path));
        print_header(copies[0]);
        if (ckpt__slice_compare(copies[0], copies[1]) == 0) {
            puts("header B\n  the same");
        } else {
            puts("header B");
            print_header(copies[1]);
        }
    }
    ckpt__volume_free(v);
}

static void print_summary(const ckpt_step *step) {
    inspect_print_step_name(step->number, step->label);
    printf(": serial %" PRIu64 ", flags %u, writers %d, entries %" PRIu64 ", bytes %" PRIu64
           ", stored_bytes %" PRIu64 ", time %" PRId64 "\n",
           step->serial, step->flags, step->writers, step->entries, step->bytes, step->stored_bytes,
           step->time_ns);
}

static ckpt_status print_page(void *context, const ckpt_pointer *page) {
    (void)context;
    print_pointer("  page", page);
    putchar('\n');
    return CKPT_OK;
}

static ckpt_status print_row(void *context, const ckpt_record *record) {
    (void)context;
    ckpt_arena label = {0};
    ckpt_row row;
    ckpt_status status = ckpt__row_decode(record, &label, &row);
    if (status == CKPT_OK) {
        printf("  ");
        print_summary(&row.step);
        print_pointer("    record", &row.record);
        putchar('\n');
    }
    ckpt__arena_free(&label);
    return status;
}

static ckpt_status print_catalog(ckpt_volume *v) {
    const ckpt_catalog_record *catalog = &v->catalog;
    CKPT_TRY(ckpt__volume_need_catalog(v));
    printf("catalog\n  steps %" PRIu64 ", next_serial %" PRIu64 ", next_address %" PRIu64,
           catalog->steps, catalog->next_serial, catalog->next_address);
    if (catalog->current.found) printf(", current %" PRId64, catalog->current.number);
    puts(catalog->holes_incomplete ? ", holes incomplete" : "");
    const ckpt_range *holes = CKPT_ITEMS(ckpt_range, catalog->holes);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, catalog->holes); i++)
        printf("  hole at %" PRIu64 ", length %" PRIu64 "\n", holes[i].offset, holes[i].length);
    return ckpt__tree_walk(&v->rows, &(ckpt_search){.visit = print_row, .visit_page = print_page});
}

static void print_step_record(const ckpt_step_record *record) {
    printf("record of ");
    print_summary(&record->step);
    print_features(&record->features);
    printf("  chunk_size %" PRIu64 ", align %" PRIu64 "\n", record->chunk_bytes, record->align);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, record->extents); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, record->extents)[i];
        printf("  extent: address %" PRIu64 ", offset %" PRIu64 ", length %" PRIu64
               ", used %" PRIu64 ", age %" PRIu64 "\n",
               extent->address, extent->offset, extent->length, extent->used, extent->age);
    }
}

static void print_slice(ckpt_slice text) {
    cli_print_escaped(stdout, (const char *)text.data, text.size);
}

static void print_payload(const ckpt_payload *payload, const ckpt_step_record *step) {
    printf(", size %" PRIu64, payload->size);
    if (ckpt__chunk_count(payload->size, step->chunk_bytes) > CKPT_INLINE_CHUNKS)
        printf(", list %" PRIu64, payload->list);
}

static ckpt_status print_attr(const ckpt_record *record) {
    ckpt_attr_record attr;
    CKPT_TRY(ckpt__attr_decode(record, &attr));
    print_slice(attr.owner.size > 0 ? attr.owner : ckpt__slice_of_text("(step)"));
    printf(": ");
    print_slice(attr.key);
    printf(" = ");
    inspect_print_attr_values(
        &(ckpt_attr){.type = attr.type, .count = attr.values.size / ckpt_type_size(attr.type)},
        attr.values.data);
    return CKPT_OK;
}

static ckpt_status print_entry(const ckpt_record *record, const ckpt_step_record *step) {
    ckpt_entry_record found;
    CKPT_TRY(record->key.data[0] == CKPT_KEY_ENTRY
                 ? ckpt__entry_decode(record, step, &found)
                 : ckpt__writer_file_decode(record, step, &found));
    print_slice(found.name);
    printf(": ");
    inspect_print_kind(&found.entry);
    if (found.entry.shared) printf(", writer %d", found.entry.writer);
    if (found.entry.is_array) printf(", blocks %" PRIu64, found.blocks);
    if (found.payload.size > 0)
        print_payload(&found.payload, step);
    else
        printf(", size %" PRIu64, found.entry.size);
    return CKPT_OK;
}

static ckpt_status print_block(const ckpt_record *record, const ckpt_step_record *step) {
    ckpt_block_record block;
    CKPT_TRY(ckpt__block_decode(record, step, NULL, &block));
    print_slice(block.name);
    printf(": box ");
    ckpt_box box = ckpt__box_of_bounds(&block.bounds, block.bounds.high);
    inspect_print_box(&box);
    printf(", writer %d, sequence %" PRIu64, block.writer, block.sequence);
    if (block.payload.size > 0) print_payload(&block.payload, step);
    return CKPT_OK;
}

static ckpt_status print_list(const ckpt_record *record) {
    ckpt_cursor key = ckpt__cursor(record->key);
    ckpt__take_bytes(&key, 1);
    uint64_t list = ckpt__take_ordinal(&key), part = ckpt__take_ordinal(&key);
    printf("list %" PRIu64 ", part %" PRIu64, list, part);
    return CKPT_OK;
}

static ckpt_status print_fields(const ckpt_record *record, const ckpt_step_record *step) {
    switch (record->key.data[0]) {
    case CKPT_KEY_ATTR: return print_attr(record);
    case CKPT_KEY_LIST: return print_list(record);
    case CKPT_KEY_BLOCK:
    case CKPT_KEY_WRITER_BLOCK: return print_block(record, step);
    case CKPT_KEY_ENTRY:
    case CKPT_KEY_WRITER_FILE: return print_entry(record, step);
    default: printf("(of a later version)"); return CKPT_OK;
    }
}

static void print_chunk(const ckpt_chunk *chunk) {
    if (chunk->pipeline.codec == CKPT_CODEC_ZERO) {
        puts("    chunk of zeros");
        return;
    }
    print_pointer("    chunk",
                  &(ckpt_pointer){chunk->address, chunk->stored_size, chunk->checksum});
    if (chunk->pipeline.codec != CKPT_CODEC_NONE)
        printf(", %s, width %u, plain %#x", ckpt__codec_name((ckpt_codec)chunk->pipeline.codec),
               chunk->pipeline.width, chunk->pipeline.plain_planes);
    putchar('\n');
}

static ckpt_status print_index_record(void *step, const ckpt_record *record) {
    printf("  ");
    print_slice((ckpt_slice){record->key.data, 1});
    putchar(' ');
    ckpt_status status = print_fields(record, step);
    putchar('\n');
    CKPT_TRY(status);
    ckpt_list_record held;
    CKPT_TRY(ckpt__record_chunks(record, step, &held));
    for (size_t i = 0; i < held.count; i++)
        print_chunk(&held.chunks[i]);
    return CKPT_OK;
}

static ckpt_status print_records(inspect_view *view) {
    ckpt_volume *v = view->container->catalog->volume;
    const char *word = cli_value(view->call, &cli_step_option);
    if (v) CKPT_TRY(print_catalog(v));
    if (v && v->catalog.steps == 0 && !word) return CKPT_OK;
    CKPT_TRY(inspect_select(view, word));
    ckpt_contents *step = &view->reader->contents;
    if (!v) {
        print_headers(step->volume->path);
        CKPT_TRY(print_catalog(step->volume));
    }
    print_step_record(&step->record);
    puts("index (places are addresses)");
    return ckpt__tree_walk(&step->index, &(ckpt_search){.visit = print_index_record,
                                                        .visit_page = print_page,
                                                        .context = &step->record});
}

cli_exit inspect_dump_records(const cli_call *call) {
    if (!ckpt__is_series(call->operands[0])) print_headers(call->operands[0]);
    return inspect_with_container(call, print_records);
}
