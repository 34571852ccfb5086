/* Verifying what the steps of a file share: both headers, both copies of the catalog, and the
 * account of space.
 * Invariant: a finding is reported only if the headers did not change during the check, so a writer
 * at work is never taken for damage. */
#include "layout.h"
#include "src/container/container.h"
#include "util/paths.h"
#include "verify_report.h"

#include <inttypes.h>
#include <stdio.h>

enum { ATTEMPTS = 200, MOST_FINDINGS = 256 };

typedef struct {
    ckpt_volume *volume;
    uint8_t headers[CKPT_HEADERS_BYTES]; /* as they were at the start */
    ckpt_buffer findings;                /* ckpt_failure */
    ckpt_buffer scratch;
} audit;

/* Keeps a finding and gives CKPT_OK, or gives any other status back. */
static ckpt_status note(audit *a, ckpt_status status) {
    if (!ckpt__is_lost(status)) return status;
    ckpt_failure finding = {0};
    ckpt__remember(&finding, status);
    if (CKPT_COUNT(ckpt_failure, a->findings) < MOST_FINDINGS)
        ckpt__buffer_add(&a->findings, &finding, sizeof finding);
    return ckpt__buffer_status(&a->findings);
}

static ckpt_status check_header(const audit *a, ckpt_slice copy) {
    const ckpt_header *chosen = &a->volume->header;
    ckpt_header header;
    CKPT_TRY(ckpt__header_decode(copy, &header));
    if (memcmp(header.uuid, chosen->uuid, sizeof header.uuid) != 0)
        return CKPT_FAIL(CKPT_ECORRUPT, "it belongs to another container");
    /* A crash between the two writes leaves one copy a generation behind. */
    if (header.generation + 1 == chosen->generation) return CKPT_OK;
    if (header.generation == chosen->generation && header.mark == chosen->mark &&
        header.catalog.checksum == chosen->catalog.checksum)
        return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "it is out of step with the other");
}

static ckpt_status note_copy(audit *a, bool twin, ckpt_status status) {
    return note(a, ckpt__context(status, "%s copy", twin ? "second" : "first"));
}

static ckpt_status check_page_copies(void *context, const ckpt_pointer *page) {
    audit *a = context;
    ckpt__buffer_clear(&a->scratch);
    if (!ckpt__buffer_reserve(&a->scratch, page->length)) return CKPT_NO_MEMORY();
    for (int twin = 0; twin < 2; twin++)
        CKPT_TRY(
            note_copy(a, twin, ckpt__volume_read_page(a->volume, page, twin, a->scratch.data)));
    return CKPT_OK;
}

static ckpt_status check_row_box(void *context, const ckpt_record *record) {
    ckpt_arena label = {0};
    ckpt_row row;
    ckpt_bounds stored;
    ckpt_status status = ckpt__row_decode(record, &label, &row);
    ckpt__arena_free(&label);
    CKPT_TRY(status);
    ckpt_bounds expected = ckpt__row_bounds(&row);
    if (ckpt__bounds_decode(record->bounds, &stored) && ckpt__bounds_contain(&stored, &expected))
        return CKPT_OK;
    return note(context, CKPT_FAIL(CKPT_ECORRUPT, "the catalog has a wrong box for step %" PRId64,
                                   row.step.number));
}

static ckpt_status check_copies(audit *a) {
    ckpt_volume *v = a->volume;
    ckpt_slice copies[2];
    ckpt__header_copies((ckpt_slice){a->headers, sizeof a->headers}, copies);
    for (int i = 0; i < 2; i++)
        CKPT_TRY(note(a, ckpt__context(check_header(a, copies[i]), "header %c", 'A' + i)));
    for (int twin = 0; twin < 2; twin++)
        CKPT_TRY(note_copy(
            a, twin,
            ckpt__volume_read_frame(v, CKPT_FRAME_CATALOG, &v->header.catalog, twin, &a->scratch)));
    return ckpt__tree_walk(&v->rows, &(ckpt_search){.checks_boxes = true,
                                                    .visit = check_row_box,
                                                    .visit_page = check_page_copies,
                                                    .context = a});
}

static ckpt_status check_totals(const ckpt_catalog_record *catalog, const ckpt_rows *rows) {
    bool has_checkpoint = false, current_is_one = false;
    for (size_t i = 0; i < ckpt__rows_count(rows); i++) {
        const ckpt_step *step = &ckpt__rows_at(rows, i)->step;
        if (step->serial >= catalog->next_serial)
            return CKPT_FAIL(CKPT_ECORRUPT, "the catalog would hand out a serial twice");
        if (ckpt__role(step->flags) < CKPT_ROLE_KEPT) continue;
        has_checkpoint = true;
        current_is_one |= step->number == catalog->current.number;
    }
    if (catalog->steps != ckpt__rows_count(rows))
        return CKPT_FAIL(CKPT_ECORRUPT, "the catalog counts %" PRIu64 " steps, but lists %zu",
                         catalog->steps, ckpt__rows_count(rows));
    if (catalog->current.found ? current_is_one : !has_checkpoint) return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT,
                     "the catalog's current checkpoint is not among its checkpoints");
}

typedef struct {
    char text[48];
} area_name;

static area_name name_area(const ckpt_layout *layout, const ckpt_area *area) {
    if (area->kind == CKPT_AREA_HEADERS) return (area_name){"the headers"};
    if (area->kind == CKPT_AREA_CATALOG) return (area_name){"the catalog"};
    if (area->kind == CKPT_AREA_HOLE) return (area_name){"free space"};
    area_name name;
    (void)snprintf(name.text, sizeof name.text, "step %" PRId64,
                   ckpt__rows_at(&layout->rows, area->row)->step.number);
    return name;
}

/* Areas must not overlap and, if all are known, must fill the file up to its mark. */
static ckpt_status check_space(const ckpt_volume *v, const ckpt_layout *layout) {
    const ckpt_area *areas = CKPT_ITEMS(ckpt_area, layout->areas);
    uint64_t end = 0, covered = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_area, layout->areas); i++) {
        const ckpt_area *area = &areas[i];
        if (area->range.offset < end)
            return CKPT_FAIL(CKPT_ECORRUPT, "byte %" PRIu64 " belongs both to %s and to %s",
                             area->range.offset, name_area(layout, area - 1).text,
                             name_area(layout, area).text);
        end = area->range.offset + area->range.length;
        covered += area->range.length;
        if (end > v->header.mark)
            return CKPT_FAIL(CKPT_ECORRUPT, "%s reaches past the high-water mark",
                             name_area(layout, area).text);
    }
    if (layout->end_address > v->catalog.next_address)
        return CKPT_FAIL(CKPT_ECORRUPT, "the catalog would hand out an address twice");
    if (covered == v->header.mark || v->catalog.holes_incomplete || layout->unreadable > 0)
        return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "%" PRIu64 " bytes are neither in use nor listed as free",
                     v->header.mark - covered);
}

static ckpt_status check_volume(audit *a) {
    ckpt_volume *v = a->volume;
    CKPT_TRY(ckpt__file_read_start(&v->file, a->headers, &(size_t){0}));
    CKPT_TRY(ckpt__volume_reload(v));
    CKPT_TRY(note(a, ckpt__volume_check_length(v)));
    CKPT_TRY(check_copies(a));
    ckpt_layout layout = {0};
    ckpt_status status = ckpt__layout_read(v, &layout);
    if (status == CKPT_OK) status = note(a, check_totals(&v->catalog, &layout.rows));
    if (status == CKPT_OK) status = check_space(v, &layout);
    ckpt__layout_free(&layout);
    return status;
}

static bool headers_moved(const audit *a) {
    uint8_t now[CKPT_HEADERS_BYTES] = {0};
    return ckpt__file_read_start(&a->volume->file, now, &(size_t){0}) == CKPT_OK &&
           memcmp(now, a->headers, sizeof now) != 0;
}

static ckpt_status check_at_rest(audit *a) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        ckpt__buffer_clear(&a->findings);
        CKPT_TRY(note(a, check_volume(a)));
        if (a->findings.size == 0 || !headers_moved(a)) return CKPT_OK;
    }
    return CKPT_FAIL(CKPT_ESTALE, "a writer commits faster than its catalog can be checked");
}

typedef struct {
    ckpt_container *container;
    ckpt_report report;
} auditor;

/* Looks at the file afresh, so that nothing is taken from a handle's memory. */
static ckpt_status verify_file(void *context, ckpt_volume *v, int64_t number, ckpt_status opened) {
    (void)number;
    auditor *all = context;
    ckpt_container *c = all->container;
    const char *path = ckpt__file_location(&v->file);
    bool is_member = v != c->catalog->volume;
    audit a = {0};
    /* A series file that does not open is its step's damage, and is reported there. */
    if (opened != CKPT_OK) return CKPT_OK;
    CKPT_TRY(ckpt__volume_new(&c->setup, path, CKPT_ACCESS_READ, &a.volume));
    ckpt_status status = check_at_rest(&a);
    for (size_t i = 0; status == CKPT_OK && i < CKPT_COUNT(ckpt_failure, a.findings); i++) {
        ckpt_status finding = ckpt__recall(&CKPT_ITEMS(ckpt_failure, a.findings)[i]);
        if (is_member) ckpt__context(finding, "%s", ckpt__path_base(path));
        status = ckpt__report(&all->report, NULL, finding);
    }
    ckpt__volume_free(a.volume);
    ckpt__buffer_free(&a.findings);
    ckpt__buffer_free(&a.scratch);
    return is_member && status == CKPT_ENOENT ? CKPT_OK : status;
}

ckpt_status ckpt_verify_records(ckpt_container *c, const ckpt_verify_hooks *hooks) {
    auditor all = {c, ckpt__report_begin(hooks)};
    ckpt_status status = c->catalog->ops->each_volume(c->catalog, verify_file, &all);
    return ckpt__in_container(c, ckpt__report_end(&all.report, status));
}
