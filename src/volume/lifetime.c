#include "lifetime.h"

#include "lease.h"
#include "usage.h"
#include "util/table.h"

#include <stdio.h>

/* ---- Directories ---- */

static void add_name(void *names, const char *name) {
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        ckpt__buffer_add(names, name, strlen(name) + 1);
}

/* Each name ends with a NUL. */
static ckpt_status list_names(const ckpt_driver *driver, const char *directory,
                              ckpt_buffer *names) {
    ckpt_status status = driver->list(driver, directory, add_name, names);
    return status == CKPT_OK || status == CKPT_ENOENT ? ckpt__buffer_status(names) : status;
}

static void add_directory(void *ids, const char *name) {
    ckpt_subfile id;
    if (ckpt__subfile_directory_parse(name, &id)) ckpt__buffer_add(ids, &id, sizeof id);
}

ckpt_status ckpt__list_step_directories(const ckpt_driver *driver, const char *root,
                                        ckpt_buffer *ids) {
    ckpt_status status = driver->list(driver, root, add_directory, ids);
    return status == CKPT_OK || status == CKPT_ENOENT ? ckpt__buffer_status(ids) : status;
}

static bool has_path(const ckpt_table *paths, const char *path) {
    return paths && ckpt__table_find(paths, ckpt__hash_text(path), sizeof(uint64_t)) != NULL;
}

/* Removes all files but those in `spared`, which may be NULL, and then the directory if it can. */
static ckpt_status prune(const ckpt_driver *driver, const char *directory,
                         const ckpt_table *spared) {
    ckpt_buffer names = {0};
    ckpt_status status = list_names(driver, directory, &names);
    bool is_empty = true;
    for (size_t at = 0; at < names.size && status == CKPT_OK;) {
        const char *name = (const char *)names.data + at;
        char path[PATH_MAX + NAME_MAX + 1];
        (void)snprintf(path, sizeof path, "%s/%s", directory, name);
        at += strlen(name) + 1;
        if (has_path(spared, path))
            is_empty = false;
        else
            status = driver->remove(driver, path);
    }
    ckpt__buffer_free(&names);
    return status == CKPT_OK && is_empty ? driver->remove(driver, directory) : status;
}

ckpt_status ckpt__remove_step_directory(const ckpt_driver *driver, const char *root,
                                        ckpt_subfile id) {
    ckpt_path directory;
    CKPT_TRY(ckpt__subfile_directory(root, id, &directory));
    return prune(driver, directory.text, NULL);
}

void ckpt__remove_empty_root(const ckpt_driver *driver, const char *root) {
    /* With the slash, the name stands for nothing but a directory. */
    char directory[PATH_MAX + 1];
    (void)snprintf(directory, sizeof directory, "%s/", root);
    (void)driver->remove(driver, directory);
}

ckpt_status ckpt__remove_by_nonce(const ckpt_setup *setup, const char *root, uint64_t nonce,
                                  uint64_t mask) {
    const ckpt_driver *driver = &setup->driver;
    if (ckpt__is_absent(driver, root)) return CKPT_OK;
    ckpt_buffer ids = {0};
    ckpt_status status = ckpt__list_step_directories(driver, root, &ids);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_subfile, ids) && status == CKPT_OK; i++)
        if (((CKPT_ITEMS(ckpt_subfile, ids)[i].nonce ^ nonce) & mask) == 0)
            status = ckpt__remove_step_directory(driver, root, CKPT_ITEMS(ckpt_subfile, ids)[i]);
    ckpt__buffer_free(&ids);
    /* Even if it finds none, a job that died may have removed them in memory only. */
    if (status != CKPT_OK || setup->options.skip_sync) return status;
    return driver->sync_directory(driver, root);
}

ckpt_status ckpt__read_own_nonce(const ckpt_setup *setup, const char *path, uint64_t *nonce) {
    ckpt_file file;
    ckpt_header header;
    ckpt_status status =
        ckpt__file_init(&file, &setup->driver, &setup->options, path, CKPT_ACCESS_READ);
    if (status == CKPT_OK) status = ckpt__file_read_header(&file, &header, &(bool){false});
    if (status == CKPT_OK) *nonce = ckpt__own_nonce(&header);
    ckpt__file_free(&file);
    return status;
}

/* ---- What steps list ---- */

/* The subfiles that the steps read so far refer to. */
typedef struct {
    ckpt_volume *volume;
    ckpt_path root;
    ckpt_table visited;   /* the records that have been read */
    ckpt_table paths;     /* of inherited subfiles, and of directories whose own step is there */
    uint64_t unsure_upto; /* a record is unreadable, and may list any serial up to this */
} references;

static ckpt_status load_known(ckpt_loaded_record *loaded, ckpt_volume *v, const ckpt_row *row) {
    CKPT_TRY(ckpt__record_load(loaded, v, row));
    return ckpt__check_features(&loaded->record.features, true);
}

static ckpt_status add_step(references *s, const ckpt_row *row) {
    ckpt_loaded_record loaded = {0};
    ckpt_status status = load_known(&loaded, s->volume, row);
    const ckpt_buffer *extents = &loaded.record.extents;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *extents) && status == CKPT_OK; i++) {
        ckpt_subfile id = CKPT_ITEMS(ckpt_extent, *extents)[i].file;
        ckpt_path path;
        if (id.serial == 0) continue;
        status = (id.serial == row->step.serial ? ckpt__subfile_directory
                                                : ckpt__subfile_path)(s->root.text, id, &path);
        if (status == CKPT_OK)
            status = ckpt__table_set(&s->paths, ckpt__hash_text(path.text), &id.serial,
                                     sizeof id.serial);
    }
    ckpt__record_unload(&loaded);
    return status;
}

/* Reads the steps that can list a subfile of this serial, whose addresses are below `end`. */
static ckpt_status add_steps(references *s, uint64_t serial, uint64_t end) {
    ckpt_rows rows = {0};
    ckpt_query query = ckpt__query_numbers(INT64_MIN, INT64_MAX);
    query.box.low[CKPT_BY_SERIAL] = serial;
    query.box.low[CKPT_BY_ADDRESS] = 1;
    query.box.high[CKPT_BY_ADDRESS] = end;
    ckpt_status status = ckpt__volume_query(s->volume, &query, &rows);
    for (size_t i = 0; i < ckpt__rows_count(&rows) && status == CKPT_OK; i++) {
        const ckpt_row *row = ckpt__rows_at(&rows, i);
        ckpt_hash key = ckpt__hash(&row->record, sizeof row->record);
        if (ckpt__table_find(&s->visited, key, sizeof serial)) continue;
        if (add_step(s, row) != CKPT_OK)
            s->unsure_upto = ckpt__max(s->unsure_upto, row->step.serial);
        status = ckpt__table_set(&s->visited, key, &serial, sizeof serial);
    }
    ckpt__rows_free(&rows);
    return status;
}

static bool is_in_use(const references *s, ckpt_subfile id, ckpt_path *directory) {
    return ckpt__subfile_directory(s->root.text, id, directory) != CKPT_OK ||
           has_path(&s->paths, directory->text);
}

/* Removes from a step's directory what none of the steps in `s` lists. */
static void remove_unlisted(references *s, ckpt_subfile id) {
    ckpt_path directory;
    if (is_in_use(s, id, &directory)) return;
    if (id.serial <= s->unsure_upto ||
        prune(s->volume->file.driver, directory.text, &s->paths) != CKPT_OK)
        s->volume->lease.has_orphans = true;
}

static void free_references(references *s) {
    ckpt__table_free(&s->visited);
    ckpt__table_free(&s->paths);
}

/* ---- After a change ---- */

/* A directory that a step has listed. */
typedef struct {
    uint64_t serial, nonce;
    uint64_t end_address; /* all extents in the directory lie below it */
    uint64_t record_at;   /* of that step, which a backup may hold */
} leaving;

static void note(ckpt_volume *v, leaving directory) {
    ckpt_buffer *all = &v->lease.leaving;
    if (all->size > 0 &&
        memcmp(all->data + all->size - sizeof directory, &directory, sizeof directory) == 0)
        return;
    ckpt__buffer_add(all, &directory, sizeof directory);
    v->lease.has_orphans |= all->failed;
}

static void note_step(ckpt_volume *v, const ckpt_row *row, const ckpt_buffer *extents) {
    const ckpt_extent *all = CKPT_ITEMS(ckpt_extent, *extents);
    size_t count = CKPT_COUNT(ckpt_extent, *extents);
    /* What a step wrote itself lies above all that its ancestors wrote, listed or not. */
    uint64_t end = count > 0 && all[count - 1].age == 0 ? row->end_address : UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        if (ckpt__in_subfile(&all[i]))
            note(v, (leaving){all[i].file.serial, all[i].file.nonce, end, row->record.at});
}

void ckpt__note_leaving(ckpt_volume *v, const ckpt_rows *rows) {
    for (size_t i = 0; i < ckpt__rows_count(rows); i++) {
        ckpt_loaded_record loaded = {0};
        if (load_known(&loaded, v, ckpt__rows_at(rows, i)) == CKPT_OK)
            note_step(v, ckpt__rows_at(rows, i), &loaded.record.extents);
        else
            v->lease.has_orphans = true;
        ckpt__record_unload(&loaded);
    }
}

void ckpt__note_failed(ckpt_volume *v, ckpt_subfile id) {
    note(v, (leaving){id.serial, id.nonce, UINT64_MAX, UINT64_MAX});
}

static int by_directory_then_record(const void *a, const void *b) {
    const leaving *x = a, *y = b;
    if (x->serial != y->serial) return ckpt__order(x->serial, y->serial);
    return x->nonce != y->nonce ? ckpt__order(x->nonce, y->nonce)
                                : ckpt__order(x->record_at, y->record_at);
}

void ckpt__release_subfiles(ckpt_volume *v) {
    ckpt_buffer *list = &v->lease.leaving;
    references s = {.volume = v};
    if (list->size == 0 || v->lease.doomed || ckpt__subfile_root(&v->file, &s.root) != CKPT_OK)
        return;
    ckpt__buffer_sort(list, sizeof(leaving), by_directory_then_record);
    leaving *all = CKPT_ITEMS(leaving, *list), previous = {0};
    uint64_t held = ckpt__held_below(&v->setup->lock);
    size_t waiting = 0;
    for (size_t i = 0; i < CKPT_COUNT(leaving, *list); i++) {
        if (all[i].serial == previous.serial && all[i].nonce == previous.nonce) continue;
        previous = all[i];
        if (previous.record_at < held)
            all[waiting++] = previous;
        else if (add_steps(&s, previous.serial, previous.end_address) == CKPT_OK)
            remove_unlisted(&s, (ckpt_subfile){previous.serial, .nonce = previous.nonce});
        else
            v->lease.has_orphans = true;
    }
    list->size = waiting * sizeof *all;
    ckpt__remove_empty_root(v->file.driver, s.root.text);
    free_references(&s);
}

/* ---- Sweeping ---- */

/* Leaves in `ids` the directories of this container that hold, or may hold, an orphan. */
static ckpt_status find_suspects(references *s, ckpt_buffer *ids) {
    const ckpt_volume *v = s->volume;
    CKPT_TRY(ckpt__list_step_directories(v->file.driver, s->root.text, ids));
    if (ids->size == 0) return CKPT_OK;
    CKPT_TRY(ckpt__volume_need_catalog(s->volume));
    CKPT_TRY(add_steps(s, 1, UINT64_MAX));
    /* Beside a member of a series, a later serial is that of the draft that will replace it. */
    uint64_t end = v->header.zone_end == CKPT_SMALL_ZONE_END ? v->catalog.next_serial : UINT64_MAX;
    ckpt_subfile *all = CKPT_ITEMS(ckpt_subfile, *ids);
    size_t kept = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_subfile, *ids); i++)
        if (ckpt__same_tag(all[i].nonce, ckpt__own_nonce(&v->header)) && all[i].serial < end &&
            !is_in_use(s, all[i], &(ckpt_path){""}))
            all[kept++] = all[i];
    ids->size = kept * sizeof *all;
    return CKPT_OK;
}

/* Tells whether no other job can write a header, which might list a subfile that ours does not. */
static bool has_final_header(ckpt_volume *v) {
    if (v->header.job != 0 && v->header.job != v->setup->job) return false;
    return ckpt__volume_check_name(v) == CKPT_OK && ckpt__lease_check(v) == CKPT_OK;
}

ckpt_status ckpt__sweep_subfiles(ckpt_volume *v, bool claims) {
    references s = {.volume = v};
    if (v->lease.doomed || ckpt__subfile_root(&v->file, &s.root) != CKPT_OK ||
        ckpt__is_absent(v->file.driver, s.root.text))
        return CKPT_OK;
    ckpt_buffer ids = {0};
    ckpt_status status = CKPT_OK;
    v->lease.has_orphans = find_suspects(&s, &ids) != CKPT_OK;
    if (!v->lease.has_orphans && ids.size > 0) {
        /* The claim stops a writer that is still alive, and clears a step that is not whole. */
        if (claims) status = ckpt__volume_claim(v);
        v->lease.has_orphans =
            status != CKPT_OK || ckpt__held_below(&v->setup->lock) > 0 || !has_final_header(v);
    }
    size_t count = v->lease.has_orphans ? 0 : CKPT_COUNT(ckpt_subfile, ids);
    for (size_t i = 0; i < count; i++)
        remove_unlisted(&s, CKPT_ITEMS(ckpt_subfile, ids)[i]);
    ckpt__remove_empty_root(v->file.driver, s.root.text);
    ckpt__buffer_free(&ids);
    free_references(&s);
    return status;
}
