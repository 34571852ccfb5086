#include "tests/history/fixture.h"

#include "src/write/writer.h"

#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

ckpt_container *opened(const char *path, ckpt_mode mode, const char *options) {
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(path, mode, options, &c));
    return c;
}

void add_checkpoints(ckpt_container *c, int64_t first, int64_t last) {
    for (int64_t number = first; number <= last; number++)
        ASSERT_OK(content_write(c, CHECKPOINT(number), 0));
}

const char *container_of(const char *name, int64_t last, const char *options) {
    const char *path = scratch("%s", name);
    ckpt_container *c = opened(path, CKPT_CREATE, options);
    add_checkpoints(c, 1, last);
    ASSERT_OK(ckpt_close(c));
    return path;
}

static bool write_without_ending(const char *path, ckpt_mode mode, const char *options,
                                 const content *step, bool in_background) {
    ckpt_container *c = NULL;
    ckpt_writer *w = NULL;
    if (ckpt_open_serial(path, mode, options, &c) != CKPT_OK ||
        content_put(c, step, 0, &w) != CKPT_OK)
        return false;
    if (!in_background) return ckpt_flush(w) == CKPT_OK;
    return ckpt_commit_async(w, true) == CKPT_OK &&
           ckpt__store_drain(&w->stream.store) == CKPT_OK &&
           ckpt__store_drain(&w->lane.stream.store) == CKPT_OK;
}

void crash_while_writing(const char *path, const content *step, bool in_background) {
    crash_with_options(path, CKPT_APPEND, NULL, step, in_background);
}

void crash_with_options(const char *path, ckpt_mode mode, const char *options, const content *step,
                        bool in_background) {
    pid_t child = fork();
    if (child == 0) _exit(!write_without_ending(path, mode, options, step, in_background));
    int status = -1;
    waitpid(child, &status, 0);
    cr_assert_eq(status, 0);
}

const char *history(ckpt_container *c) {
    int64_t current = 0;
    bool has_current = ckpt_get_current(c, &current) == CKPT_OK;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    ASSERT_OK(ckpt_list_steps(c, &steps, &count));
    const char *all = "";
    for (size_t i = 0; i < count; i++)
        all = text("%s%s%" PRId64 "%s%s", all, i > 0 ? " " : "", steps[i].number,
                   has_current && steps[i].number == current ? "*" : "",
                   steps[i].flags & CKPT_FAILED ? "!" : "");
    return all;
}

static content content_of(ckpt_container *c, const ckpt_step *step) {
    ckpt_reader *r = NULL;
    ckpt_entry grid;
    ASSERT_OK(ckpt_select(c, step->number, &r));
    ASSERT_OK(ckpt_stat(r, "grid", &grid));
    ASSERT_OK(ckpt_finish(r, true));
    return (content){.number = step->number,
                     .version = strtoull(strchr(step->label, 'v') + 1, NULL, 10),
                     .flags = step->flags,
                     .writers = step->writers,
                     .rows = (int)grid.shape[0]};
}

const char *checked_history(const char *path) {
    ckpt_container *c = opened(path, CKPT_READ, NULL);
    const ckpt_step *steps = NULL;
    size_t count = 0;
    ASSERT_OK(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++) {
        content expected = content_of(c, &steps[i]);
        ASSERT_OK(content_check(c, &expected));
    }
    const char *all = history(c);
    ASSERT_OK(ckpt_close(c));
    return all;
}

const char *subfile_serials(const char *path) {
    const char *all = "";
    char *names = file_exists(text("%s.d", path)) ? list_dir(text("%s.d", path)) : text("none");
    for (char *name; (name = strsep(&names, " ")) != NULL;)
        all = text("%s%s%.*s", all, all[0] ? " " : "", (int)strcspn(name, "-"), name);
    return all;
}

const char *subfile_of(const char *path, int serial, int lane) {
    glob_t found;
    cr_assert_eq(glob(text("%s.d/%d-*/%d", path, serial, lane), 0, NULL, &found), 0);
    cr_assert_eq(found.gl_pathc, 1);
    const char *subfile = text("%s", found.gl_pathv[0]);
    globfree(&found);
    return subfile;
}

const char *snapshot(const char *path) {
    const char *copy = scratch("snapshots/%s", strrchr(path, '/') + 1);
    copy_file(path, copy);
    return copy;
}

uint64_t offset_of_step(const char *path, const content *step) {
    uint8_t mark[CONTENT_MARK_BYTES];
    content_mark(step, mark);
    size_t size = 0;
    const char *bytes = read_file(path, &size), *found = memmem(bytes, size, mark, sizeof mark);
    cr_assert_not_null(found);
    return (uint64_t)(found - bytes);
}

ckpt_pointer record_of(const char *path, int64_t number) {
    ckpt_container *c = opened(path, CKPT_READ, NULL);
    ckpt_rows rows = {0};
    ASSERT_OK(ckpt__catalog_require(c->catalog, number, &rows));
    ckpt_pointer place = ckpt__rows_at(&rows, 0)->record;
    ckpt__rows_free(&rows);
    ASSERT_OK(ckpt_close(c));
    return place;
}
