/* The stories, their model, and how to play them. */
#include "tests/faults/story.h"

#include "ckpt_tools.h"
#include "src/read/reader.h"
#include "tests/support/stray_subfiles.h"
#include "tests/support/verify_whole.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

const story stories[] = {
    {"create", 0, .acts = {{OPEN, CKPT_CREATE, 0}, {COMMIT, 1, 1}, {CLOSE, 0, 0}}},
    {"overwrite", 2, .acts = {{OPEN, CKPT_OVERWRITE, 0}, {COMMIT, 1, 7}, {CLOSE, 0, 0}}},
    {"commit", 2, .acts = APPENDING({COMMIT, 3, 3})},
    {"commit by several writers", 1, APPENDING({COMMIT, 2, 2}),
     .options = "io=posix align=4096 aggregators=8"},
    {"direct commit", 1, APPENDING({BULKY, 2, 2}), .options = "direct=on"},
    {"compressed commit", 1, APPENDING({COMMIT, 2, 2}), .options = "codec=zlib:1 chunk=4096"},
    {"incremental commit", 1, APPENDING({RESTART, 0, 0}, {COMMIT, 2, 2}, {DROP, 1, 0}),
     .options = "incremental=on chunk=4096"},
    {"background commit", 1, APPENDING({BACKGROUND, 2, 2}), .options = "align=4096 aggregators=8"},
    {"background commit under keep", 2, APPENDING({BACKGROUND, 3, 3}), .keep = 1,
     .removes_late = true},
    {"replace", 3, .acts = APPENDING({REPLACE, 2, 7})},
    {"truncate", 3, .acts = APPENDING({TRUNCATE, 1, 0})},
    {"drop", 3, .acts = APPENDING({DROP, 2, 0})},
    {"set current", 2, .acts = APPENDING({SET_CURRENT, 1, 0})},
    {"keep", 2, APPENDING({COMMIT, 3, 3}, {COMMIT, 4, 4}), .keep = 2},
    {"compact", 3, .acts = APPENDING({DROP, 1, 0}, {COMPACT, 0, 0}, {COMMIT, 4, 4})},
    {"restart", 2, .acts = {{OPEN, CKPT_READ, 0}, {RESTART, 0, 0}, {CLOSE, 0, 0}}},
    {"every kind of put and read", 0, .acts = APPENDING({ELABORATE, 1, 1}, {BROWSE, 1, 0})},
#ifdef CKPT_HAVE_ISAL
    {"commit with parity", 1, APPENDING({COMMIT, 2, 2}),
     .options = "parity=2+1 align=4096 aggregators=8"},
    {"background commit with parity", 0, APPENDING({BACKGROUND, 1, 1}), .options = "parity=3+2"},
    {"repair", 2, APPENDING({REPAIR, 0, 0}), .options = "parity=4+1", .damaged = true},
    {"repair of a subfile", 1, APPENDING({REPAIR, 0, 0}), .options = "parity=2+1 subfiles=2",
     .damaged = true},
#endif
    {"series commit", 2, APPENDING({COMMIT, 3, 3}), .keep = 2, .series = true},
    {"series background commit", 1, APPENDING({BACKGROUND, 2, 2}, {COMMIT, 3, 3}), .series = true},
    {"series replace", 2, APPENDING({REPLACE, 1, 7}), .series = true},
    {"series set current", 2, APPENDING({SET_CURRENT, 1, 0}), .series = true},
    {"series truncate", 3, APPENDING({TRUNCATE, 1, 0}), .series = true},
    {"subfiles under keep", 1, APPENDING({COMMIT, 2, 2}), .options = "subfiles=2", .keep = 1},
    {"incremental subfiles", 1,
     APPENDING({RESTART, 0, 0}, {COMMIT, 2, 2}, {DROP, 1, 0}, {DROP, 2, 0}),
     .options = "subfiles=1 incremental=on chunk=4096"},
    {"background subfiles", 0, APPENDING({BACKGROUND, 1, 1}), .options = "subfiles=2"},
    {"overwrite subfiles", 1, .acts = {{OPEN, CKPT_OVERWRITE, 0}, {COMMIT, 1, 7}, {CLOSE, 0, 0}},
     .options = "subfiles=1"},
    {"fold subfiles", 1, APPENDING({COMPACT, 0, 0}), .options = "subfiles=0",
     .prepared_with = "subfiles=2"},
    {"series subfiles under keep", 1, APPENDING({BACKGROUND, 2, 2}), .options = "subfiles=1",
     .keep = 1, .series = true},
    {"series replace subfiles", 2, APPENDING({REPLACE, 1, 7}, {DROP, 2, 0}),
     .options = "subfiles=1", .series = true},
    {"series fold subfiles", 1, APPENDING({COMPACT, 0, 0}), .options = "subfiles=0",
     .prepared_with = "subfiles=1", .series = true},
};
const size_t story_count = LENGTH_OF(stories);

/* ---- The model ---- */

static void remove_step(state *s, int number) {
    s->version[number] = 0;
    while (s->current > 0 && s->version[s->current] == 0)
        s->current--;
}

static void add_step(state *s, int number, int version, int keep) {
    if (s->overwriting) *s = (state){.exists = true};
    s->version[number] = version;
    s->serial[number] = ++s->serials;
    s->current = number;
    for (int old = 1; old <= MAX_STEP && keep > 0; old++) {
        int newer = 0;
        for (int other = 1; other <= MAX_STEP; other++)
            newer += s->version[other] != 0 && s->serial[other] > s->serial[old];
        if (newer >= keep) remove_step(s, old);
    }
}

state first_state(const story *s) {
    state first = {.exists = s->prepared > 0};
    for (int number = 1; number <= s->prepared; number++)
        add_step(&first, number, number, 0);
    return first;
}

state state_after(const story *s, state before, act a) {
    state after = before;
    switch (a.verb) {
    case OPEN:
        after.exists = true;
        after.overwriting = a.number == CKPT_OVERWRITE;
        break;
    case COMMIT:
    case ELABORATE:
    case BULKY:
    case REPLACE:
    case BACKGROUND: add_step(&after, a.number, a.version, s->keep); break;
    case TRUNCATE:
        for (int number = MAX_STEP; number > a.number; number--)
            remove_step(&after, number);
        break;
    case DROP: remove_step(&after, a.number); break;
    case SET_CURRENT: after.current = a.number; break;
    default: break;
    }
    return after;
}

bool same_state(const state *a, const state *b) {
    return a->exists == b->exists && a->current == b->current &&
           memcmp(a->version, b->version, sizeof a->version) == 0;
}

bool is_between(const story *s, const state *found, const state *before, const state *after) {
    bool same_steps = memcmp(before->version, after->version, sizeof after->version) == 0;
    if ((!s->series && !s->removes_late) || same_steps)
        return same_state(found, before) || same_state(found, after);
    /* Steps change one at a time: first the new one comes, then the others go, highest first. */
    bool added_all = true, removed_any = false;
    for (int number = 1; number <= MAX_STEP; number++) {
        int version = found->version[number];
        if (version != before->version[number] && version != after->version[number]) return false;
        if (version != after->version[number] && after->version[number] != 0) added_all = false;
        if (removed_any && version != 0 && after->version[number] == 0) return false;
        if (version == 0 && before->version[number] != 0) removed_any = true;
    }
    return added_all || !removed_any;
}

const char *state_text(const state *s) {
    const char *steps = s->exists ? "" : "absent ";
    for (int number = 1; number <= MAX_STEP; number++)
        if (s->version[number] != 0)
            steps = text("%s%d=%d%s ", steps, number, s->version[number],
                         number == s->current ? "*" : "");
    return text("[ %s]", steps);
}

/* ---- The real thing ---- */

job stage_for(const job *j, const story *s, const char *folder) {
    job stage = *j;
    stage.dir = text("%s/%s", j->dir, folder);
    return with_file(&stage, s->series ? "run.%T.ckpt" : "run.ckpt");
}

const char *node_of(const job *stage) {
    return text("%s.node%d", stage->dir, stage->rank);
}

const char *options_of(const job *stage, const story *s) {
    const char *routed = text("%s.routed", stage->dir);
    make_dirs(routed);
    const char *options =
        text("%s keep=%d stage_dir=\"%s\"", s->options ? s->options : "", s->keep, routed);
    if (!s->on_nodes) return options;
    make_dirs(node_of(stage));
    return text("%s local_dir=\"%s\"", options, node_of(stage));
}

static void spoil_sector(ckpt_file *f, uint64_t offset) {
    CHECK_OK(
        ckpt__file_write(f, offset, random_bytes(offset, CKPT_SECTOR_BYTES), CKPT_SECTOR_BYTES));
}

/* Step 1 loses a sector of data, or a subfile, and its record. Step 2 loses parity and its twin.
 * All goes through the driver, so that the journal has it. */
static void damage(const job *j, const story *s) {
    job one = alone(j);
    ckpt_container *c = open_container(&one, CKPT_APPEND, "io=posix");
    for (int number = 1; number <= s->prepared; number++) {
        ckpt_contents step = {0};
        CHECK_OK(ckpt__open_step_here(c, number, &step));
        ckpt_file *f = &step.volume->file;
        uint64_t first = CKPT_ITEMS(ckpt_extent, step.record.extents)->address;
        ckpt_place place =
            ckpt__store_locate(&step.store, number == 1 ? first : step.record.parity.address, 1);
        ckpt_path root, path;
        if (place.file) {
            spoil_sector(f, place.offset);
        } else {
            CHECK_OK(ckpt__subfile_root(f, &root));
            CHECK_OK(ckpt__subfile_path(root.text, place.subfile, &path));
            CHECK_OK(f->driver->remove(f->driver, path.text));
            CHECK_OK(ckpt__sync_directory_of(f->driver, &c->setup.options, path.text));
        }
        spoil_sector(f, number == 1 ? step.row.record.at : step.row.twin);
        CHECK_OK(ckpt__file_sync(f));
        ckpt__contents_close(&step);
    }
    CHECK_OK(ckpt_close(c));
}

void prepare(const job *j, const story *s) {
    if (leads(j)) {
        remove_tree(j->dir);
        make_dirs(j->dir);
    }
    meet(j);
    const char *further = s->prepared_with ? s->prepared_with : "";
    if (s->prepared > 0)
        append_samples(j, text("%s %s keep=0", options_of(j, s), further), 1, s->prepared);
    if (leads(j) && s->damaged) damage(j, s);
    meet(j);
}

static ckpt_status commit_in_background(const job *j, ckpt_container *c, act a) {
    ckpt_writer *w = NULL;
    CKPT_TRY(AGREED(j, ckpt_begin(c, a.number, NULL, CKPT_CHECKPOINT, &w)));
    put_sample(j, w, a.version);
    CKPT_TRY(AGREED(j, ckpt_commit_async(w, true)));
    return ckpt_wait(c);
}

static uint8_t bulk[70000] = {1};

static ckpt_status move_ones(void *context, uint64_t offset, size_t size, void *bytes) {
    (void)context, (void)offset;
    memset(bytes, 1, size);
    return CKPT_OK;
}

static ckpt_status commit_elaborately(const job *j, ckpt_container *c, act a) {
    ckpt_writer *w = NULL;
    CKPT_TRY(AGREED(j, ckpt_begin(c, a.number, NULL, CKPT_CHECKPOINT, &w)));
    ckpt_spill_index(w, CKPT_LEAST_SPILL);
    put_sample(j, w, a.version);
    for (char key[] = "a"; *key < 'f'; ++*key)
        ckpt_put_attr(w, "patches", key, CKPT_U8, bulk, CKPT_LEAST_SPILL / 2);
    ckpt_put_array(w, "patches", CKPT_U8, &(ckpt_box){1, {100}, {(uint64_t)j->rank}, {10}, {3}},
                   bulk, CKPT_UNTILED);
    const int64_t id = j->size - 1 - j->rank, offsets[] = {0, 2};
    if (j->rank == 0) ckpt_put_rows(w, "rows", CKPT_U8, (uint64_t)j->size, 2, &id, 1, bulk, 0);
    ckpt_put_ragged(w, "ragged", CKPT_U8, (uint64_t)j->size, &id, 1, offsets, bulk, 0);
    ckpt_put_array_from(w, "moved", CKPT_U8, &(ckpt_box){1, .count = {10}}, move_ones, NULL,
                        CKPT_JOINED);
    AGREED(j, ckpt_flush(w));
    if (j->rank > 0) ckpt_put_rows(w, "rows", CKPT_U8, (uint64_t)j->size, 2, &id, 1, bulk, 0);
    const char *path = NULL;
    if (ckpt_route_write(w, "routed", CKPT_SHARED, &path) == CKPT_OK) {
        int fd = open(path, O_WRONLY | O_CREAT, 0600);
        CHECK(write(fd, bulk, sizeof bulk) == sizeof bulk && close(fd) == 0);
        ckpt_put_path(w, "copied", path, CKPT_SHARED | CKPT_COPY);
    }
    return ckpt_commit(w, true);
}

static ckpt_status commit_in_bulk(const job *j, ckpt_container *c, act a) {
    enum { BYTES = 9 << 18 };
    memset(bulk, 1, sizeof bulk);
    ckpt_writer *w = NULL;
    CKPT_TRY(AGREED(j, ckpt_begin(c, a.number, NULL, CKPT_CHECKPOINT, &w)));
    put_sample(j, w, a.version);
    /* The rows overlap in memory. */
    ckpt_box rows = {2, {0, 1 << 16}, {0}, {BYTES >> 16, 1 << 16}, {1, 1}};
    ckpt_put_array(w, "bulk", CKPT_U8, &rows, bulk, CKPT_JOINED);
    return ckpt_commit(w, true);
}

static ckpt_status browse(const job *j, ckpt_container *c, act a) {
    ckpt_reader *r = NULL;
    CKPT_TRY(AGREED(j, ckpt_select(c, a.number, &r)));
    const ckpt_entry *entries = NULL;
    const char *path = NULL;
    size_t count = 0;
    uint8_t patches[100];
    ckpt_list(r, NULL, &entries, &count);
    ckpt_assigned_files(r, &entries, &count);
    ckpt_list_attrs(r, NULL, &(const ckpt_attr *){0}, &count);
    ckpt_writer_blocks(r, "field", 0, &(const ckpt_box *){0}, &count);
    ckpt_route_read(r, "copied", &path);
    AGREED(j, ckpt_bcast_file(r, "routed"));
    ckpt_get_array(r, "patches", CKPT_U8, &(ckpt_box){1, {0}, {0}, {50}, {2}}, patches,
                   CKPT_UNTILED);
    ckpt_box some = {1, .count = {50}};
    int64_t id = j->rank, offsets[2];
    float values[2][2];
    ckpt_array_blocks(r, "patches", &some, &(const ckpt_box *){0}, &count);
    ckpt_get_array_to(r, "patches", CKPT_U8, &some, move_ones, NULL, CKPT_UNTILED);
    ckpt_get_rows(r, "rows", CKPT_F32, 2, &id, 1, values[0], CKPT_CONVERT);
    ckpt_get_ragged(r, "ragged", CKPT_F32, &id, 1, offsets, values[1], 2, CKPT_CONVERT);
    return ckpt_finish(r, true);
}

static ckpt_status close_and_forget(ckpt_container **c) {
    ckpt_container *closing = *c;
    *c = NULL;
    return ckpt_close(closing);
}

static ckpt_status restart_from_current(const job *j, ckpt_container *c) {
    ckpt_status status = restart_sample(j, c, &(int){0});
    const char *why = NULL;
    CHECK_THAT(ckpt_refused(c, &why) == 0, "a sound checkpoint was refused: %s", why);
    return status;
}

static ckpt_status call(const job *j, const char *options, ckpt_container **c, act a) {
    switch (a.verb) {
    case OPEN: return ckpt_open(j->comm, j->path, (ckpt_mode)a.number, options, c);
    case CLOSE: return close_and_forget(c);
    case COMMIT: return write_sample(j, *c, a.number, a.version, 0);
    case REPLACE: return write_sample(j, *c, a.number, a.version, CKPT_REPLACE);
    case ELABORATE: return commit_elaborately(j, *c, a);
    case BULKY: return commit_in_bulk(j, *c, a);
    case BROWSE: return browse(j, *c, a);
    case BACKGROUND: return commit_in_background(j, *c, a);
    case TRUNCATE: return ckpt_truncate(*c, a.number);
    case DROP: return ckpt_drop(*c, a.number);
    case SET_CURRENT: return ckpt_set_current(*c, a.number);
    case COMPACT: return ckpt_compact(*c, (ckpt_meter){0});
    case REPAIR: return ckpt_repair(*c, NULL);
    case RESTART: return restart_from_current(j, *c);
    default: give_up("no such act");
    }
}

ckpt_status perform(const job *j, const char *options, ckpt_container **c, act a) {
    return AGREED(j, call(j, options, c, a));
}

static ckpt_status read_step(const job *j, ckpt_reader *r, state *found) {
    const ckpt_step *step = ckpt_reader_step(r);
    CHECK(step->number >= 1 && step->number <= MAX_STEP);
    found->serial[step->number] = (int)step->serial;
    if ((int)step->serial > found->serials) found->serials = (int)step->serial;
    return read_sample(j, r, &found->version[step->number]);
}

static ckpt_status read_steps(const job *j, ckpt_container *c, state *found) {
    /* A dead job's background step is offered, though not yet listed. */
    ckpt_reader *r = NULL;
    ckpt_status status = ckpt_restart(c, &r);
    if (status == CKPT_OK) {
        found->current = (int)ckpt_reader_step(r)->number;
        status = read_step(j, r, found);
    }
    if (status != CKPT_ENOENT || r) CKPT_TRY(status);

    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++) {
        if (steps[i].number == found->current) continue;
        CKPT_TRY(ckpt_select(c, steps[i].number, &r));
        CKPT_TRY(read_step(j, r, found));
    }
    return CKPT_OK;
}

ckpt_status observe(const job *j, state *found) {
    *found = (state){0};
    ckpt_container *c = NULL;
    ckpt_status status = ckpt_open(j->comm, j->path, CKPT_READ, "io=posix", &c);
    if (status != CKPT_OK) return status == CKPT_ENOENT ? CKPT_OK : status;
    found->exists = true;
    ckpt_failure failure = {0};
    ckpt__remember(&failure, read_steps(j, c, found));
    CHECK_OK(ckpt_close(c));
    return ckpt__recall(&failure);
}

ckpt_status go_on(const job *j, const story *s, state found, state in_flight) {
    act last = {COMMIT, MAX_STEP, LAST_VERSION};
    ckpt_container *c = NULL;
    CKPT_TRY(ckpt_open(j->comm, j->path, CKPT_APPEND, "io=posix", &c));
    if (s->damaged) CHECK_OK(ckpt_repair(c, NULL));
    CHECK_OK(perform(j, NULL, &c, last));
    CHECK_OK(verify_whole(c, &(ckpt_verify_hooks){.threads = 1}));
    ckpt_failure stray = {0};
    ckpt__remember(&stray, check_no_stray_subfiles(c, text("%s/*.d", j->dir)));
    CHECK_OK(ckpt_close(c));
    CKPT_TRY(ckpt__recall(&stray));

    found.exists = true;
    const story keeping_all = {.series = s->series};
    state expected = state_after(&keeping_all, found, last);
    state completed = state_after(&keeping_all, in_flight, last);
    CKPT_TRY(observe(j, &found));
    if (!same_state(&found, &expected) && !(s->series && same_state(&found, &completed)))
        return CKPT_FAIL(CKPT_ECORRUPT, "one more commit gave %s, not %s", state_text(&found),
                         state_text(&expected));
    const char *names = list_dir(j->dir);
    if (names[0] == '.' || strstr(names, " ."))
        return CKPT_FAIL(CKPT_EEXIST, "files are left behind: %s", names);
    return CKPT_OK;
}

void copy_folder(const char *from, const char *to) {
    remove_tree(to);
    make_dirs(to);
    char *rest = list_dir(from);
    for (const char *name = NULL; (name = strsep(&rest, " ")) && *name;) {
        struct stat info;
        CHECK(stat(text("%s/%s", from, name), &info) == 0);
        (S_ISDIR(info.st_mode) ? copy_folder : copy_file)(text("%s/%s", from, name),
                                                          text("%s/%s", to, name));
    }
}
