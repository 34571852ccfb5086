#include "subfile_list.h"

#include "ckpt_tools.h"
#include "src/read/reader.h"

#include <inttypes.h>

void ckpt__subfile_list_add(ckpt_buffer *list, const ckpt_buffer *extents, bool mark) {
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *extents); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, *extents)[i];
        ckpt_listed_subfile file = {extent->file, extent->offset + extent->length, mark};
        if (ckpt__in_subfile(extent)) ckpt__buffer_add(list, &file, sizeof file);
    }
}

static int by_id(const void *a, const void *b) {
    return ckpt__subfile_order(&((const ckpt_listed_subfile *)a)->id,
                               &((const ckpt_listed_subfile *)b)->id);
}

ckpt_status ckpt__subfile_list_merge(ckpt_buffer *list) {
    ckpt__buffer_sort(list, sizeof(ckpt_listed_subfile), by_id);
    ckpt_listed_subfile *all = CKPT_ITEMS(ckpt_listed_subfile, *list);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_listed_subfile, *list); i++) {
        if (kept == 0 || by_id(&all[kept - 1], &all[i]) != 0) all[kept++] = all[i];
        all[kept - 1].length = ckpt__max(all[kept - 1].length, all[i].length);
        all[kept - 1].is_marked |= all[i].is_marked;
    }
    list->size = kept * sizeof *all;
    return ckpt__buffer_status(list);
}

/* ---- Measuring ---- */

/* Of a file, or of a directory that is missing. */
typedef struct {
    uint64_t size;
    ckpt_status opened;
    bool is_reported;
} known_size;

/* The keys of a subfile, of its directory, and of the root. */
enum { OF_FILE, OF_DIRECTORY, OF_ROOT, SCOPES };

static ckpt_hash key_of(ckpt_subfile id, int scope) {
    uint64_t facts[] = {id.serial, id.nonce, id.lane, id.part};
    size_t counts[SCOPES] = {4, 2, 0};
    return ckpt__hash(facts, counts[scope] * sizeof *facts);
}

static known_size *find_size(const ckpt_subfile_sizes *sizes, ckpt_subfile id) {
    known_size *found = NULL;
    for (int scope = 0; scope < SCOPES && !found; scope++)
        found = ckpt__table_find(&sizes->known, key_of(id, scope), sizeof *found);
    return found;
}

static ckpt_status learn_size(ckpt_subfile_sizes *sizes, const ckpt_file *container,
                              const char *root, ckpt_subfile id) {
    ckpt_open_subfiles open = {0};
    ckpt_file *file = NULL;
    ckpt_path directory;
    known_size taken = {0};
    CKPT_TRY(ckpt__subfile_directory(root, id, &directory));
    taken.opened = ckpt__subfile_open(&open, container, root, id, &file);
    if (taken.opened == CKPT_OK) taken.opened = ckpt__file_size(file, &taken.size);
    ckpt__subfiles_close(&open);
    if (!ckpt__is_lost(taken.opened)) CKPT_TRY(taken.opened);
    int scope = OF_FILE;
    if (taken.opened != CKPT_OK && ckpt__is_absent(container->driver, directory.text))
        scope = ckpt__is_absent(container->driver, root) ? OF_ROOT : OF_DIRECTORY;
    return ckpt__table_set(&sizes->known, key_of(id, scope), &taken, sizeof taken);
}

ckpt_status ckpt__measure_subfile(ckpt_subfile_sizes *sizes, const ckpt_file *container,
                                  ckpt_subfile id, uint64_t length, ckpt_measure *out) {
    ckpt_path root, path;
    *out = (ckpt_measure){0};
    if (!find_size(sizes, id)) {
        CKPT_TRY(ckpt__subfile_root(container, &root));
        CKPT_TRY(learn_size(sizes, container, root.text, id));
    }
    known_size *known = find_size(sizes, id);
    out->size = known->size;
    if (known->opened == CKPT_OK && known->size >= length) return CKPT_OK;
    out->is_new_loss = !known->is_reported;
    known->is_reported = true;
    if (known->opened != CKPT_OK) return known->opened;
    if (!out->is_new_loss) return CKPT_ECORRUPT;
    CKPT_TRY(ckpt__subfile_root(container, &root));
    CKPT_TRY(ckpt__subfile_path(root.text, id, &path));
    return CKPT_FAIL(CKPT_ECORRUPT, "its subfile %s has been cut short, to %" PRIu64 " bytes",
                     path.text, known->size);
}

void ckpt__subfile_sizes_free(ckpt_subfile_sizes *sizes) {
    ckpt__table_free(&sizes->known);
}

/* ---- For tools ---- */

static ckpt_status visit_subfile(const ckpt_contents *step, const ckpt_listed_subfile *file,
                                 ckpt_subfile_sizes *sizes, ckpt_subfile_visitor visit,
                                 void *context) {
    const ckpt_file *container = &step->volume->file;
    ckpt_path root, path;
    ckpt_measure measure;
    ckpt_failure loss = {0};
    CKPT_TRY(ckpt__subfile_root(container, &root));
    CKPT_TRY(ckpt__subfile_path(root.text, file->id, &path));
    ckpt__remember(&loss,
                   ckpt__measure_subfile(sizes, container, file->id, file->length, &measure));
    if (!ckpt__is_lost(loss.status)) CKPT_TRY(loss.status);
    return visit(context, &(ckpt_subfile_info){path.text, root.text, file->length,
                                               file->id.serial != step->row.step.serial,
                                               loss.status != CKPT_OK,
                                               measure.is_new_loss ? loss.message : NULL});
}

ckpt_status ckpt_each_subfile(ckpt_container *c, int64_t number, ckpt_subfile_visitor visit,
                              void *context) {
    ckpt_contents step = {0};
    ckpt_buffer list = {0};
    ckpt_subfile_sizes sizes = {0};
    ckpt_status status = ckpt__open_step_here(c, number, &step);
    if (status == CKPT_OK && !(step.row.step.flags & CKPT_LOCAL))
        ckpt__subfile_list_add(&list, &step.record.extents, false);
    if (status == CKPT_OK) status = ckpt__subfile_list_merge(&list);
    bool has_loss = false;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_listed_subfile, list) && status == CKPT_OK; i++) {
        const ckpt_listed_subfile *file = &CKPT_ITEMS(ckpt_listed_subfile, list)[i];
        has_loss |= ckpt__measure_subfile(&sizes, &step.volume->file, file->id, file->length,
                                          &(ckpt_measure){0}) != CKPT_OK;
    }
    /* What a writer has just removed or folded is no loss. */
    if (has_loss) {
        status = ckpt__contents_diagnose(&step);
        if (status == CKPT_OK) list.size = 0;
        if (status == CKPT_ECORRUPT) status = CKPT_OK;
        ckpt__subfile_sizes_free(&sizes);
    }
    for (size_t i = 0; i < CKPT_COUNT(ckpt_listed_subfile, list) && status == CKPT_OK; i++)
        status =
            visit_subfile(&step, &CKPT_ITEMS(ckpt_listed_subfile, list)[i], &sizes, visit, context);
    ckpt__subfile_sizes_free(&sizes);
    ckpt__buffer_free(&list);
    ckpt__contents_close(&step);
    return ckpt__in_step(c, number, status);
}
