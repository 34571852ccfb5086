/* What removing steps would do, worked out without a write. */
#include "ckpt_tools.h"
#include "src/container/container.h"
#include "src/volume/space.h"
#include "src/volume/usage.h"
#include "subfile_list.h"

/* Sorts the ranges, and gives the size of their union and where it ends. */
static uint64_t measure(ckpt_buffer *ranges, uint64_t *end) {
    ckpt__buffer_sort(ranges, sizeof(ckpt_range), ckpt__range_order);
    uint64_t size = 0;
    *end = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, *ranges); i++) {
        ckpt_range range = CKPT_ITEMS(ckpt_range, *ranges)[i];
        uint64_t next_end = ckpt__max(*end, range.offset + range.length);
        size += next_end - ckpt__max(*end, range.offset);
        *end = next_end;
    }
    return size;
}

/* Adds the ranges of the steps that go, or of those that stay. A step whose record cannot be read
 * counts for nothing, so that it can still be removed. */
static ckpt_status add_usage(ckpt_volume *v, const ckpt_rows *all, const ckpt_rows *gone,
                             bool going, ckpt_buffer *ranges) {
    for (size_t i = 0; i < ckpt__rows_count(all); i++) {
        const ckpt_row *row = ckpt__rows_at(all, i);
        if (ckpt__rows_have(gone, row->step.number) != going) continue;
        if (ckpt__step_usage(v, row, ranges) == CKPT_ENOMEM) return CKPT_ENOMEM;
    }
    return ckpt__buffer_status(ranges);
}

static ckpt_status predict_file(ckpt_volume *v, const ckpt_rows *all, const ckpt_rows *gone,
                                ckpt_buffer *ranges, ckpt_dry_run_result *out) {
    uint64_t end = 0, unused = 0;
    CKPT_TRY(ckpt__file_open(&v->file));
    CKPT_TRY(ckpt__file_size(&v->file, &out->length));
    CKPT_TRY(ckpt__catalog_usage(v, ranges));
    uint64_t catalog = measure(ranges, &unused);
    ckpt__buffer_clear(ranges);
    ckpt__buffer_add(ranges, &(ckpt_range){0, v->header.zone_end}, sizeof(ckpt_range));
    CKPT_TRY(add_usage(v, all, gone, false, ranges));
    uint64_t staying = measure(ranges, &end);
    CKPT_TRY(add_usage(v, all, gone, true, ranges));
    out->freed = measure(ranges, &unused) - staying;
    out->compacted = ckpt__min(staying + catalog, out->length);
    out->length_after = ckpt__min(ckpt__max(end, out->compacted), out->length);
    return CKPT_OK;
}

/* A subfile goes or stays whole. */
static ckpt_status add_subfiles(ckpt_volume *v, const ckpt_rows *all, const ckpt_rows *gone,
                                ckpt_dry_run_result *out) {
    ckpt_path root;
    if (ckpt__subfile_root(&v->file, &root) != CKPT_OK ||
        ckpt__is_absent(v->file.driver, root.text))
        return CKPT_OK;
    ckpt_buffer list = {0};
    for (size_t i = 0, merged_size = 0; i < ckpt__rows_count(all); i++) {
        const ckpt_row *row = ckpt__rows_at(all, i);
        ckpt_loaded_record loaded = {0};
        if (ckpt__record_load(&loaded, v, row) == CKPT_OK)
            ckpt__subfile_list_add(&list, &loaded.record.extents,
                                   !ckpt__rows_have(gone, row->step.number));
        ckpt__record_unload(&loaded);
        if (list.size > 2 * merged_size && ckpt__subfile_list_merge(&list) == CKPT_OK)
            merged_size = list.size;
    }
    ckpt_status status = ckpt__subfile_list_merge(&list);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_listed_subfile, list); i++) {
        const ckpt_listed_subfile *file = &CKPT_ITEMS(ckpt_listed_subfile, list)[i];
        out->length += file->length;
        *(file->is_marked ? &out->length_after : &out->freed) += file->length;
        if (file->is_marked) out->compacted += file->length;
    }
    ckpt__buffer_free(&list);
    return status;
}

typedef struct {
    const ckpt_catalog *catalog;
    const ckpt_rows *gone;
    ckpt_dry_run_result *sum;
} prediction;

/* A file of a series goes or stays whole, whatever it holds. */
static ckpt_status add_volume(void *context, ckpt_volume *v, int64_t number, ckpt_status opened) {
    const prediction *f = context;
    ckpt_dry_run_result file = {0};
    ckpt_rows all = {0};
    ckpt_buffer ranges = {0};
    ckpt_status status = ckpt__is_lost(opened) ? CKPT_OK : opened;
    if (v == f->catalog->volume) {
        status = ckpt__volume_list(v, &all);
        if (status == CKPT_OK) status = predict_file(v, &all, f->gone, &ranges, &file);
    } else if (v->file.is_open && ckpt__file_size(&v->file, &file.length) == CKPT_OK) {
        file.freed = ckpt__rows_have(f->gone, number) ? file.length : 0;
        file.compacted = file.length_after = file.length - file.freed;
        if (opened == CKPT_OK) status = ckpt__volume_list(v, &all);
    }
    if (status == CKPT_OK) status = add_subfiles(v, &all, f->gone, &file);
    f->sum->length += file.length;
    f->sum->freed += file.freed;
    f->sum->length_after += file.length_after;
    f->sum->compacted += file.compacted;
    ckpt__buffer_free(&ranges);
    ckpt__rows_free(&all);
    return status;
}

ckpt_status ckpt_dry_run(ckpt_container *c, const int64_t *numbers, size_t count,
                         ckpt_dry_run_result *out) {
    ckpt_catalog *k = c->catalog;
    ckpt_rows gone = {0};
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < count && status == CKPT_OK; i++)
        status = ckpt__catalog_require(k, numbers[i], &gone);
    ckpt__rows_sort(&gone);
    ckpt_current current = {0};
    if (status == CKPT_OK) status = ckpt__catalog_current_without(k, &gone, &current);
    *out = (ckpt_dry_run_result){.has_current = current.found, .current = current.number};
    if (status == CKPT_OK)
        status = k->ops->each_volume(k, add_volume, &(prediction){k, &gone, out});
    ckpt__rows_free(&gone);
    return ckpt__in_container(c, status);
}
