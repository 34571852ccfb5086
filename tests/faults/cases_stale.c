/* Each rank is a separate client of a file system that gives only close-to-open consistency.
 * A story's name after the claim runs that story alone. */
#include "tests/faults/client.h"
#include "tests/faults/spy.h"
#include "tests/faults/story.h"
#include "util/fd.h"
#include "util/paths.h"

#include <unistd.h>

/* Collective. Gives the job an empty directory, in which its clients have cached nothing. */
static job mount_stage(const job *j, client_kind kind, const story *s) {
    static int folders;
    job stage = stage_for(j, s, text("%d", folders++));
    if (leads(j)) make_dirs(stage.dir);
    meet(j);
    mount_client(kind, stage.dir);
    return stage;
}

static void check_state(const state *found, const state *expected) {
    CHECK_THAT(same_state(found, expected), "found %s, not %s", state_text(found),
               state_text(expected));
}

static void check_as_a_new_job(const job *j, const state *expected) {
    state found;
    let_time_pass();
    CHECK_OK(observe(j, &found));
    /* A series without files is absent. */
    if (!found.exists && expected->current == 0) found.exists = expected->exists;
    check_state(&found, expected);
}

static void check_steps_of(const job *j, ckpt_container *c, const state *expected) {
    const ckpt_step *steps = NULL;
    size_t listed = 0;
    CHECK_OK(ckpt_list_steps(c, &steps, &listed));
    for (int number = 1; number <= MAX_STEP; number++) {
        if (expected->version[number] == 0) continue;
        check_sample(j, c, number, expected->version[number]);
        listed--;
    }
    CHECK_EQ(listed, 0);
}

/* A reader that stays open from when there first is a step. */
static void watch(const job *j, ckpt_container **c, const state *expected) {
    let_time_pass();
    if (*c) CHECK_OK(ckpt_refresh(*c, NULL));
    if (!*c && expected->current > 0) *c = open_container(j, CKPT_READ, NULL);
    if (*c) check_steps_of(j, *c, expected);
}

/* The last rank watches the others play, and then carries on. Whoever reads fills its caches with
 * what the next act makes stale. */
static void play(const job *all, const job *team, const story *s, const char *more_options) {
    bool watches = all->rank == all->size - 1;
    job own = *team, one = alone(all);
    own.dir = all->dir;
    own.path = all->path;
    const char *options = text("%s %s", options_of(all, s), more_options);
    state now = first_state(s);
    check_as_a_new_job(&one, &(state){0});
    meet(all);
    if (s->prepared > 0) append_samples(all, text("%s keep=0", options), 1, s->prepared);
    check_as_a_new_job(&one, &now);
    meet(all);

    ckpt_container *c = NULL;
    for (const act *a = s->acts; a->verb != THE_END; a++) {
        now = state_after(s, now, *a);
        if (!watches) CHECK_OK(perform(&own, options, &c, *a));
        if (!watches && c && !now.overwriting) check_steps_of(&own, c, &now);
        meet(all);
        /* With sync=off, other jobs see a change only once the writer has closed. */
        if (watches && !*more_options) watch(&own, &c, &now);
        meet(all);
    }
    CHECK_OK(ckpt_close(c));
    check_as_a_new_job(all, &now);
    if (watches) CHECK_OK(go_on(&one, s, now, now));
    meet(all);
    now = state_after(&(story){0}, now, (act){COMMIT, MAX_STEP, LAST_VERSION});
    check_as_a_new_job(all, &now);
}

/* The short form gives each play to one kind of client, in turn. */
static void play_all(const job *j, const story *first, size_t count) {
    job team = split_job(j, j->rank == j->size - 1);
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++)
        for (const story *s = first; s < first + count; s++)
            for (int skips_sync = 0; skips_sync < 2; skips_sync++) {
                if (j->arguments[0] && strcmp(j->arguments[0], s->name) != 0) continue;
                if (!soaking() && (s - first + 2L * skips_sync) % CLIENT_KINDS != kind) continue;
                if (leads(j)) note_case("%s, client %d, sync=off %d", s->name, kind, skips_sync);
                job stage = mount_stage(j, kind, s);
                play(&stage, &team, s, skips_sync ? "sync=off align=4096 aggregators=8" : "");
                unmount_client();
            }
}

CASE(stale, every_client_sees_each_act_of_every_story) {
    play_all(j, stories, story_count);
}

/* The wait of a background commit is for its drain. */
#define DRAINING                                                                                   \
    APPENDING({RESTART, 0, 0}, {BACKGROUND, 2, 2}, {BACKGROUND, 3, 3}, {BACKGROUND, 4, 4})

CASE(stale_nodes, every_client_sees_what_the_nodes_have_drained) {
    static const story drains[] = {
        {"drain", 1, DRAINING, "local_keep=1 align=4096", .keep = 2, .on_nodes = true},
        {"incremental drain", 1, DRAINING, "incremental=on chunk=4096 align=64K", .on_nodes = true},
        {"drain into subfiles", 1, DRAINING, "subfiles=node", .keep = 1, .on_nodes = true},
        {"drain into a series", 1, DRAINING, "align=4096", .keep = 2, .series = true,
         .on_nodes = true},
#ifdef CKPT_HAVE_ISAL
        {"drain with parity", 1, DRAINING, "parity=2+1 align=4096", .keep = 1, .on_nodes = true},
        {"drain with parity into subfiles", 1, DRAINING, "parity=2+1 subfiles=node", .keep = 1,
         .series = true, .on_nodes = true},
#endif
    };
    play_all(j, drains, LENGTH_OF(drains));
}

enum { RESERVED_END = 1 << 20 };
static const char *contested_path;

static void reserve_as_the_old_job(void) {
    CHECK(truncate(contested_path, RESERVED_END) == 0);
}

/* Without locks, the old job may reserve space between the new one's last check and its claim. */
CASE(stale, a_job_that_takes_over_avoids_what_was_reserved_until_its_claim) {
    set_lockless(true);
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++) {
        job stage = mount_stage(j, kind, &(story){0}), one = alone(&stage);
        ckpt_container *old = j->rank == 1 ? open_container(&one, CKPT_APPEND, NULL) : NULL;
        if (leads(j)) {
            ckpt_container *c = open_container(&one, CKPT_APPEND, NULL);
            contested_path = stage.path;
            before_next_write(reserve_as_the_old_job);
            CHECK_OK(write_sample(&one, c, 1, 1, 0));
            CHECK_OK(ckpt_close(c));
            CHECK_BELOW(RESERVED_END, find_bytes(stage.path, "rank/0", strlen("rank/0")));
        }
        meet(j);
        CHECK_OK(ckpt_close(old));
        unmount_client();
    }
    set_lockless(false);
}

static void write_at_end(const char *path, const char *words) {
    int fd = ckpt__open_fd(path, O_RDWR | O_CREAT, 0600);
    CHECK_OK(ckpt__write_fd(fd, (uint64_t)lseek(fd, 0, SEEK_END), words, strlen(words)));
    CHECK(close(fd) == 0);
}

static ckpt_status commit_file(const job *one, int number, const char *path) {
    ckpt_container *c = open_container(one, CKPT_APPEND, NULL);
    ckpt_writer *w = begin_checkpoint(c, number);
    ckpt_put_path(w, "log", path, 0);
    ckpt_status status = ckpt_commit(w, true);
    CHECK_OK(ckpt_close(c));
    return status;
}

CASE(stale, a_file_that_another_node_makes_and_extends_is_put_whole) {
    for (client_kind kind = 0; kind < CLIENT_KINDS; kind++) {
        job stage = mount_stage(j, kind, &(story){0}), one = alone(&stage);
        const char *log = text("%s/logs/log", stage.dir);
        if (leads(j)) {
            CHECK_OK(ckpt__make_parents(log));
            CHECK_STATUS(commit_file(&one, 1, log), CKPT_ENOENT);
        }
        for (int number = 1; number <= 2; number++) {
            meet(j);
            if (j->rank == 1) write_at_end(log, "ten bytes ");
            if (!leads(j)) continue;
            CHECK_OK(commit_file(&one, number, log));
            ckpt_container *c = open_container(&one, CKPT_READ, NULL);
            CHECK_EQ(find_step(c, number).bytes, 10 * number);
            CHECK_OK(ckpt_close(c));
        }
        unmount_client();
    }
}

CASE(stale, a_directory_that_another_node_removed_is_made_again) {
    for (client_kind kind = 0; kind < FUSE_WITH_TIMED_NAMES; kind++) {
        job stage = mount_stage(j, kind, &(story){0});
        const char *directory = text("%s/output", stage.dir);
        for (int turn = 0; turn < 3; turn++) {
            if (j->rank == 1) CHECK_OK(ckpt__make_directories(directory));
            if (j->rank == 1) CHECK_OK(ckpt__make_directories(directory));
            if (leads(j)) CHECK(rmdir(directory) == 0);
            meet(j);
        }
        unmount_client();
    }
}
