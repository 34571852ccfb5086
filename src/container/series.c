#include "series.h"

#include "src/base/directory.h"
#include "src/volume/contents.h"
#include "src/volume/publish.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WIDEST_NUMBER = 20 };

struct ckpt_series {
    size_t name_at, field_at, field_end; /* in the container's path */
    int width;
    char *draft_path;
    ckpt_buffer numbers;  /* int64_t: what a reader saw when it last looked */
    size_t other_width;   /* unless 0, the digits in a name that differs only in its padding */
    bool outdated;        /* one of those files has gone since */
    uint64_t next_serial; /* 0 until it is needed */
    ckpt_table roles; /* by number: what a writer last knew a file to be; CKPT_ROLES if nothing */
};

/* Finds "%T" or "%06T". */
static const char *find_field(const char *name, const char **end) {
    for (const char *at = strchr(name, '%'); at; at = strchr(at + 1, '%')) {
        *end = at + 1 + strspn(at + 1, "0123456789");
        if (*(*end)++ == 'T') return at;
    }
    return NULL;
}

bool ckpt__is_series(const char *path) {
    const char *end = NULL;
    return find_field(ckpt__path_base(path), &end) != NULL;
}

static ckpt_status path_of(const ckpt_container *c, int64_t number, char path[PATH_MAX]) {
    const ckpt_series *s = c->series;
    const char *pattern = ckpt__real_path(c);
    int size = snprintf(path, PATH_MAX, "%.*s%0*" PRId64 "%s", (int)s->field_at, pattern, s->width,
                        number, pattern + s->field_end);
    return size < PATH_MAX ? CKPT_OK : ckpt__fail_errno(ENAMETOOLONG, "cannot name a step's file");
}

/* A name belongs to the series only if its number gives that very name again. */
static bool number_in(const ckpt_container *c, const char *name, int64_t *number) {
    ckpt_series *s = c->series;
    size_t before = s->field_at - s->name_at;
    char path[PATH_MAX];
    if (strncmp(name, ckpt__real_path(c) + s->name_at, before) != 0) return false;
    char digits[WIDEST_NUMBER + 2];
    size_t after = strlen(ckpt__real_path(c) + s->field_end), size = strlen(name);
    if (size <= before + after || size - before - after >= sizeof digits) return false;
    (void)snprintf(digits, sizeof digits, "%.*s", (int)(size - before - after), name + before);
    *number = strtoll(digits, NULL, 10);
    if (path_of(c, *number, path) == CKPT_OK && strcmp(path + s->name_at, name) == 0) return true;
    if (!digits[strspn(digits, "0123456789")] &&
        strcmp(name + size - after, ckpt__real_path(c) + s->field_end) == 0)
        s->other_width = strlen(digits);
    return false;
}

static int ascending(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static ckpt_status scan(const ckpt_container *c, ckpt_buffer *numbers) {
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s", (int)c->series->name_at,
                   ckpt__real_path(c));
    ckpt__buffer_clear(numbers);
    DIR *listing = opendir(directory);
    if (!listing) return ckpt__fail_errno(errno, "cannot list %s", directory);
    for (;;) {
        int64_t number = 0;
        errno = 0;
        const struct dirent *file = readdir(listing);
        if (!file) break;
        if (number_in(c, file->d_name, &number)) ckpt__buffer_add(numbers, &number, sizeof number);
    }
    ckpt_status status =
        errno ? ckpt__fail_errno(errno, "cannot list %s", directory) : ckpt__buffer_status(numbers);
    closedir(listing);
    ckpt__buffer_sort(numbers, sizeof(int64_t), ascending);
    return status;
}

static ckpt_status parse(ckpt_container *c) {
    const char *path = ckpt__real_path(c), *name = ckpt__path_base(path), *end = NULL,
               *other = NULL;
    const char *field = find_field(name, &end);
    long width = field ? strtol(field + 1, NULL, 10) : 0;
    if (!field || find_field(end, &other) || width > WIDEST_NUMBER)
        return CKPT_FAIL(CKPT_EARG, "a series has one %%T in its file name, at most %%0%dT wide",
                         WIDEST_NUMBER);
    if (c->mode == CKPT_OVERWRITE)
        return CKPT_FAIL(CKPT_EARG, "a series cannot be overwritten atomically; open it with "
                                    "CKPT_APPEND and truncate it");
    if (c->setup.options.incremental && c->mode != CKPT_READ)
        return CKPT_FAIL(CKPT_EARG, "a series cannot be incremental, since each file stands alone");
    ckpt_series *s = c->series = calloc(1, sizeof *s);
    if (!s) return CKPT_NO_MEMORY();
    *s = (ckpt_series){.name_at = (size_t)(name - path),
                       .field_at = (size_t)(field - path),
                       .field_end = (size_t)(end - path),
                       .width = (int)width,
                       .draft_path = ckpt__hidden_sibling(path, "new")};
    return s->draft_path ? CKPT_OK : CKPT_NO_MEMORY();
}

ckpt_status ckpt__series_refresh(ckpt_container *c) {
    ckpt_buffer *numbers = &c->series->numbers;
    c->series->outdated = false;
    return ckpt__share_buffer(&c->group, ckpt__is_leader(c) ? scan(c, numbers) : CKPT_OK, numbers);
}

static ckpt_status check_mode(ckpt_container *c) {
    ckpt_series *s = c->series;
    bool being_written = false;
    /* A job that died may have left a rename or a removal in memory only. */
    if (c->mode != CKPT_READ) CKPT_TRY(ckpt__sync_directory_of(&c->setup, ckpt__real_path(c)));
    if (c->mode != CKPT_READ) CKPT_TRY(scan(c, &s->numbers));
    /* Or a job would start afresh beside its own checkpoints. */
    if (s->numbers.size == 0 && s->other_width > 0)
        return CKPT_FAIL(CKPT_EARG,
                         "no file matches this pattern, but some would with %%0%zuT; use that, or "
                         "move them away",
                         s->other_width);
    if (c->mode == CKPT_CREATE && s->numbers.size > 0)
        return CKPT_FAIL(CKPT_EEXIST, "already has steps; open it with CKPT_APPEND");
    if (c->mode != CKPT_READ || s->numbers.size > 0 || access(s->draft_path, F_OK) == 0)
        return CKPT_OK;
    CKPT_TRY(ckpt__lock_probe(ckpt__real_path(c), false, &being_written));
    return being_written ? CKPT_OK : CKPT_FAIL(CKPT_ENOENT, "no file matches this pattern");
}

ckpt_status ckpt__series_open(ckpt_container *c) {
    CKPT_TRY(ckpt__agree(&c->group, parse(c)));
    if (c->mode == CKPT_READ) CKPT_TRY(ckpt__series_refresh(c));
    return ckpt__agree(&c->group, ckpt__is_leader(c) ? check_mode(c) : CKPT_OK);
}

void ckpt__series_free(ckpt_series *series) {
    if (!series) return;
    ckpt__buffer_free(&series->numbers);
    ckpt__table_free(&series->roles);
    free(series->draft_path);
    free(series);
}

ckpt_status ckpt__series_step(ckpt_container *c, int64_t number, ckpt_volume **v, ckpt_rows *rows) {
    char path[PATH_MAX];
    size_t before = ckpt__rows_count(rows);
    ckpt_query query = ckpt__query_numbers(number, number);
    CKPT_TRY(path_of(c, number, path));
    ckpt_status status = ckpt__volume_open(&c->setup, path, CKPT_ACCESS_READ, v);
    if (status == CKPT_OK) status = ckpt__volume_query(*v, &query, rows);
    if (status == CKPT_OK && ckpt__rows_count(rows) == before)
        status =
            CKPT_FAIL(CKPT_ECORRUPT, "does not hold step %" PRId64 "; was it renamed?", number);
    return ckpt__context(status, "%s", ckpt__path_base(path));
}

ckpt_status ckpt__series_length(ckpt_container *c, int64_t number, uint64_t *length) {
    char path[PATH_MAX];
    struct stat info;
    CKPT_TRY(path_of(c, number, path));
    *length = stat(path, &info) == 0 ? (uint64_t)info.st_size : 0;
    return CKPT_OK;
}

static ckpt_status note_role(ckpt_container *c, int64_t number, uint64_t role) {
    if (c->mode == CKPT_READ) return CKPT_OK;
    return ckpt__table_set(&c->series->roles, ckpt__hash(&number, sizeof number), &role,
                           sizeof role);
}

/* Spares keep=N the opening of every output file at every commit. If a user has since put a
 * checkpoint in the place of one, keep only removes less. */
static bool is_passed_over(const ckpt_container *c, int64_t number, const ckpt_query *query) {
    const uint64_t *role =
        ckpt__table_find(&c->series->roles, ckpt__hash(&number, sizeof number), sizeof *role);
    return query->limit == 0 && role && *role < query->box.low[CKPT_BY_ROLE];
}

static ckpt_status query_step(ckpt_container *c, int64_t number, const ckpt_query *query,
                              ckpt_rows *rows) {
    ckpt_volume *v = NULL;
    size_t before = ckpt__rows_count(rows);
    ckpt_status status = ckpt__series_step(c, number, &v, rows);
    ckpt__volume_free(v);
    c->series->outdated |= status == CKPT_ENOENT && query->low != query->high;
    if (status == CKPT_ENOENT) return CKPT_OK;
    if (status == CKPT_ECORRUPT)
        status = ckpt__rows_add(
            rows, &(ckpt_row){.step = {.number = number, .label = "", .flags = CKPT_CHECKPOINT}});
    if (status == CKPT_OK)
        status = note_role(c, number, ckpt__role(ckpt__rows_at(rows, before)->step.flags));
    if (status == CKPT_OK && !ckpt__query_matches(query, ckpt__rows_at(rows, before)))
        rows->rows.size -= sizeof(ckpt_row);
    return status;
}

ckpt_status ckpt__series_query(ckpt_container *c, const ckpt_query *query, ckpt_rows *rows) {
    if (query->low == query->high) return query_step(c, query->low, query, rows);
    ckpt_buffer *numbers = &c->series->numbers;
    if (c->mode != CKPT_READ) CKPT_TRY(scan(c, numbers));
    size_t count = CKPT_COUNT(int64_t, *numbers), before = ckpt__rows_count(rows);
    for (size_t i = 0;
         i < count && (query->limit == 0 || ckpt__rows_count(rows) - before < query->limit); i++) {
        int64_t number = CKPT_ITEMS(int64_t, *numbers)[query->descending ? count - 1 - i : i];
        if (number >= query->low && number <= query->high && !is_passed_over(c, number, query))
            CKPT_TRY(query_step(c, number, query, rows));
    }
    return CKPT_OK;
}

bool ckpt__series_outdated(const ckpt_container *c) {
    return c->series && c->mode == CKPT_READ && c->series->outdated;
}

static ckpt_status find_next_serial(ckpt_container *c) {
    ckpt_query all = ckpt__query_numbers(INT64_MIN, INT64_MAX);
    ckpt_rows rows = {0};
    ckpt_status status = ckpt__series_query(c, &all, &rows);
    uint64_t highest = 0;
    for (size_t i = 0; i < ckpt__rows_count(&rows); i++)
        highest = ckpt__max(highest, ckpt__rows_at(&rows, i)->step.serial);
    if (status == CKPT_OK) c->series->next_serial = highest + 1;
    ckpt__rows_free(&rows);
    return status;
}

static ckpt_status check_removable(ckpt_container *c, const char *path) {
    return ckpt__context(ckpt__check_replaceable(&c->setup, path, CKPT_ACCESS_READ), "%s",
                         ckpt__path_base(path));
}

ckpt_status ckpt__series_start(ckpt_container *c, int64_t number, ckpt_volume **v,
                               uint64_t *serial) {
    char path[PATH_MAX];
    CKPT_TRY(path_of(c, number, path));
    CKPT_TRY(check_removable(c, path));
    if (c->series->next_serial == 0) CKPT_TRY(find_next_serial(c));
    *serial = c->series->next_serial++;
    return ckpt__volume_create(&c->setup, path, c->series->draft_path, CKPT_SMALL_ZONE_END, NULL,
                               v);
}

/* A draft that was committed but not renamed lists its step, which is then as good as pending. */
static ckpt_status point_at_step(ckpt_volume *draft) {
    if (draft->header.pending.length > 0) return CKPT_OK;
    ckpt_query all = ckpt__query_numbers(INT64_MIN, INT64_MAX);
    ckpt_rows rows = {0};
    ckpt_status status = ckpt__volume_query(draft, &all, &rows);
    if (status == CKPT_OK && ckpt__rows_count(&rows) != 1) status = CKPT_ENOENT;
    if (status == CKPT_OK) draft->header.pending = ckpt__rows_at(&rows, 0)->record;
    ckpt__rows_free(&rows);
    return status;
}

/* Gives the name that the draft's step would have had. */
static ckpt_status name_orphan(ckpt_container *c, ckpt_volume *draft, char path[PATH_MAX]) {
    CKPT_TRY(point_at_step(draft));
    ckpt_contents step = {0};
    ckpt_status status = ckpt__contents_open_unlisted(&step, draft, &draft->header.pending);
    if (status == CKPT_OK) status = path_of(c, step.row.step.number, path);
    ckpt__contents_close(&step);
    /* Where a hard link stands in for the rename, a crash can leave both names. */
    return status == CKPT_OK && ckpt__file_is_at(&draft->file, path) ? CKPT_ENOENT : status;
}

ckpt_status ckpt__series_orphan(ckpt_container *c, ckpt_access access, ckpt_volume **v) {
    const char *draft_path = c->series->draft_path;
    char path[PATH_MAX];
    ckpt_volume *draft = NULL;
    ckpt_status status = ckpt__volume_open(&c->setup, draft_path, CKPT_ACCESS_READ, &draft);
    bool exists = status != CKPT_ENOENT;
    if (status == CKPT_OK) status = name_orphan(c, draft, path);
    ckpt__volume_free(draft);
    if (status == CKPT_ENOENT || status == CKPT_ECORRUPT)
        return exists && access != CKPT_ACCESS_READ
                   ? c->setup.driver.remove(&c->setup.driver, draft_path)
                   : CKPT_OK;
    CKPT_TRY(status);
    CKPT_TRY(ckpt__volume_new(&c->setup, path, access, v));
    (*v)->draft_path = strdup(draft_path);
    if (!(*v)->draft_path) return CKPT_NO_MEMORY();
    CKPT_TRY(ckpt__volume_reload(*v));
    CKPT_TRY(point_at_step(*v));
    return access == CKPT_ACCESS_READ ? CKPT_OK : ckpt__volume_lead(*v);
}

static ckpt_status remove_files(ckpt_container *c, const ckpt_rows *removed, const char *except) {
    const ckpt_driver *driver = &c->setup.driver;
    for (size_t i = ckpt__rows_count(removed); i-- > 0;) {
        char path[PATH_MAX];
        CKPT_TRY(path_of(c, ckpt__rows_at(removed, i)->step.number, path));
        if (strcmp(path, except) == 0) continue;
        CKPT_TRY(driver->remove(driver, path));
        CKPT_TRY(ckpt__sync_directory_of(&c->setup, path));
    }
    return CKPT_OK;
}

ckpt_status ckpt__series_install(ckpt_container *c, ckpt_volume *v, const ckpt_rows *removed) {
    int64_t number = 0;
    bool replace =
        number_in(c, ckpt__path_base(v->path), &number) && ckpt__rows_have(removed, number);
    CKPT_TRY(note_role(c, number, CKPT_ROLES));
    CKPT_TRY(ckpt__volume_install(v, replace));
    /* The step stands. What keep fails to remove now, the next commit will. */
    (void)remove_files(c, removed, v->path);
    return CKPT_OK;
}

ckpt_status ckpt__series_remove(ckpt_container *c, const ckpt_rows *removed) {
    for (size_t i = 0; i < ckpt__rows_count(removed); i++) {
        char path[PATH_MAX];
        CKPT_TRY(path_of(c, ckpt__rows_at(removed, i)->step.number, path));
        CKPT_TRY(check_removable(c, path));
    }
    return remove_files(c, removed, "");
}
