#include "records.h"

#include "describe.h"
#include "format/catalog.h"
#include "format/index.h"
#include "tools/common/text.h"
#include "util/caches.h"
#include "util/fd.h"
#include "view.h"

#include <inttypes.h>
#include <unistd.h>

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

/* Reads the headers without the library, so that it shows those of a file that does not open. A
 * copy that storage will not give counts as zeros. Opening the container reports any failure. */
static void print_headers(const char *path) {
    uint8_t start[CKPT_HEADERS_BYTES] = {0};
    size_t size = 0, unreadable = 0;
    int fd = ckpt__open_afresh(path, O_RDONLY | O_NONBLOCK, 0);
    if (fd < 0) return;
    for (size_t at = 0; at < sizeof start; at += CKPT_SECTOR_BYTES) {
        size_t got = 0;
        bool failed = ckpt__read_fd(fd, at, start + at, CKPT_SECTOR_BYTES, &got) != CKPT_OK;
        *(failed ? &unreadable : &size) += failed ? CKPT_SECTOR_BYTES : got;
    }
    (void)close(fd);
    if (size == 0 || size + unreadable < sizeof start) return;
    ckpt_slice copies[2];
    ckpt__header_copies((ckpt_slice){start, sizeof start}, copies);
    printf("file %s\nheader A\n", CLI_ESCAPED(path));
    print_header(copies[0]);
    puts("header B");
    if (ckpt__slice_compare(copies[0], copies[1]) == 0)
        puts("  the same");
    else
        print_header(copies[1]);
}

static void print_summary(const ckpt_step *step) {
    inspect_print_step_name(step->number, step->label);
    printf(": serial %" PRIu64 ", flags %u, writers %d, entries %" PRIu64 ", bytes %" PRIu64
           ", stored_bytes %" PRIu64 ", time %" PRId64 "\n",
           step->serial, step->flags, step->writers, step->entries, step->bytes, step->stored_bytes,
           step->time_ns);
}

static ckpt_status print_row(const ckpt_record *record) {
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

static void print_catalog(const ckpt_catalog_record *catalog) {
    printf("catalog\n  steps %" PRIu64 ", next_serial %" PRIu64 ", next_address %" PRIu64,
           catalog->steps, catalog->next_serial, catalog->next_address);
    if (catalog->current.found) printf(", current %" PRId64, catalog->current.number);
    puts(catalog->holes_incomplete ? ", holes incomplete" : "");
    const ckpt_range *holes = CKPT_ITEMS(ckpt_range, catalog->holes);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, catalog->holes); i++)
        printf("  hole at %" PRIu64 ", length %" PRIu64 "\n", holes[i].offset, holes[i].length);
}

static void print_parity(const ckpt_parity *p) {
    if (!ckpt__has_parity(p)) return;
    printf("  parity %d+%d: address %" PRIu64 ", twin %" PRIu64 "\n", p->code.data, p->code.parity,
           p->address, p->twin);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_band, p->bands); i++) {
        const ckpt_band *band = &CKPT_ITEMS(ckpt_band, p->bands)[i];
        printf("  band: cell %" PRIu64 ", groups %" PRIu64 "\n", band->cell, band->groups);
    }
    for (size_t i = 0; i < CKPT_COUNT(ckpt_run, p->runs); i++) {
        const ckpt_run *run = &CKPT_ITEMS(ckpt_run, p->runs)[i];
        printf("  run: position %" PRIu64 ", address %" PRIu64 ", length %" PRIu64 "\n",
               run->position, run->address, run->length);
    }
}

static void print_step_record(const ckpt_step_record *record) {
    printf("record of ");
    print_summary(&record->step);
    print_features(&record->features);
    printf("  chunk_size %" PRIu64 ", align %" PRIu64 "\n", record->chunk_bytes, record->align);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, record->extents); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, record->extents)[i];
        const ckpt_subfile *file = &extent->file;
        printf("  extent: address %" PRIu64, extent->address);
        if (ckpt__in_subfile(extent))
            printf(", subfile %" PRIu64 "-%016" PRIx64 "/%" PRIu32, file->serial, file->nonce,
                   file->lane);
        if (file->part > 0) printf(".%" PRIu32, file->part);
        printf(", offset %" PRIu64 ", length %" PRIu64 ", used %" PRIu64 ", age %" PRIu64 "\n",
               extent->offset, extent->length, extent->used, extent->age);
    }
    print_parity(&record->parity);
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

static ckpt_status print_index_record(const ckpt_step_record *step, const ckpt_record *record) {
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

typedef struct {
    const inspect_view *view;
    bool has_no_step; /* a catalog has said so */
    bool in_index;    /* the records that come are those of `step`, and not a catalog's rows */
    ckpt_step_record step;
    ckpt_arena label;
} dump;

static ckpt_status print_raw(void *context, const ckpt_raw *raw) {
    dump *d = context;
    ckpt_record record = {
        {raw->key, raw->key_size}, {raw->bounds, raw->bounds_size}, {raw->value, raw->value_size}};
    ckpt_catalog_record catalog = {0};
    ckpt_status status = CKPT_OK;
    switch (raw->kind) {
    case CKPT_RAW_FILE:
        /* The headers of the file that the user named have been printed already. */
        if (d->view->reader) print_headers((const char *)raw->value);
        break;
    case CKPT_RAW_CATALOG:
        status = ckpt__catalog_decode(record.value, &catalog);
        if (status == CKPT_OK) print_catalog(&catalog);
        d->has_no_step = catalog.steps == 0;
        ckpt__buffer_free(&catalog.holes);
        break;
    case CKPT_RAW_STEP:
        CKPT_TRY(ckpt__step_decode(record.value, &d->label, &d->step));
        d->in_index = true;
        print_step_record(&d->step);
        puts("index (places are addresses)");
        break;
    case CKPT_RAW_PAGE:
        print_pointer("  page", &(ckpt_pointer){raw->at, raw->length, raw->checksum});
        putchar('\n');
        break;
    case CKPT_RAW_RECORD:
        return d->in_index ? print_index_record(&d->step, &record) : print_row(&record);
    }
    return status;
}

static ckpt_status print_records(inspect_view *view) {
    const char *word = cli_value(view->call, &cli_step_option);
    dump d = {.view = view};
    CKPT_TRY(ckpt_each_raw(view->container, NULL, print_raw, &d));
    if (d.has_no_step && !word) return CKPT_OK;
    CKPT_TRY(inspect_select(view, word));
    ckpt_status status = ckpt_each_raw(view->container, view->reader, print_raw, &d);
    ckpt__step_record_free(&d.step);
    ckpt__arena_free(&d.label);
    return status;
}

cli_exit inspect_dump_records(const cli_call *call) {
    print_headers(call->operands[0]);
    return inspect_with_container(call, print_records);
}
