/* Power loss. A story is recorded once. Then, at every moment of it, each disk that could be left
 * must hold every acknowledged change, and take a further step. The ranks share out the disks.
 * A story's name after the claim runs that story alone. */
#include "ckpt_tools.h"
#include "format/header.h"
#include "tests/faults/disk.h"
#include "tests/faults/story.h"

#include <stdio.h>

typedef struct {
    const story *s;
    journal log;
    size_t start;               /* the first moment of the story proper */
    state states[MAX_ACTS + 1]; /* by the number of finished acts */
    state fallback;             /* also allowed until a change is acknowledged */
    job bench;                  /* this rank alone, in a directory of its own */
    bool repairs;               /* the second act does */
    disk d;
} recording;

static void record_acts(const job *j, recording *r, const act *acts, state first) {
    ckpt_container *c = NULL;
    const char *options = options_of(j, r->s);
    r->states[0] = r->fallback = first;
    r->repairs = acts[1].verb == REPAIR;
    meet(j);
    acknowledge(0);
    for (int done = 0; acts[done].verb != THE_END; done++) {
        CHECK_OK(perform(j, options, &c, acts[done]));
        acknowledge(done + 1);
        r->states[done + 1] = r->states[done + 2] = state_after(r->s, r->states[done], acts[done]);
    }
    size_t inherited = event_count(&r->log);
    stop_recording(j, &r->log);
    for (r->start = inherited; event_at(&r->log, r->start)->kind != ACKNOWLEDGED;)
        r->start++;
}

static void record_story(const job *j, const story *s, recording *r) {
    job stage = stage_for(j, s, "stage"), one = alone(j);
    *r = (recording){s, .bench = stage_for(&one, s, text("bench%d", j->rank))};
    start_recording(&stage);
    prepare(&stage, s);
    record_acts(&stage, r, s->acts, first_state(s));

    /* Nothing went round the driver, or the journal would prove nothing. */
    build_disk(&r->log, event_count(&r->log), ALL_KEPT, &r->d);
    mount_disk(&r->d, r->bench.dir);
    CHECK_TEXT(list_dir(r->bench.dir), list_dir(stage.dir));
    if (!s->series) CHECK(same_content(r->bench.path, stage.path));
}

static void end_recording(recording *r) {
    free_journal(&r->log);
    free_disk(&r->d);
}

/* An act counts from when the first rank returns from it. */
static uint64_t acts_done(const recording *r, size_t moment) {
    uint64_t done = 0;
    for (size_t i = r->start; i < moment; i++)
        if (event_at(&r->log, i)->kind == ACKNOWLEDGED)
            done = ckpt__max(done, event_at(&r->log, i)->offset);
    return done;
}

/* Healing would hide bytes that a commit or a finished repair has failed to make durable. Nor does
 * an observer read the bulk of a step. */
static ckpt_status verify_steps(const recording *r, size_t moment) {
    bool has_parity = r->s->options && strstr(r->s->options, "parity");
    if (!has_parity && r->s->acts[1].verb != BULKY) return CKPT_OK;
    if (r->s->damaged && (!r->repairs || acts_done(r, moment) < 2)) return CKPT_OK;
    ckpt_container *c = NULL;
    ckpt_failure outcome = {0};
    const ckpt_step *steps = NULL;
    size_t count = 0;
    ckpt_status status = ckpt_open_serial(r->bench.path, CKPT_READ, NULL, &c);
    if (status != CKPT_OK) return status == CKPT_ENOENT ? CKPT_OK : status;
    CHECK_OK(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        ckpt__remember(&outcome,
                       ckpt_verify_step(c, steps[i].number, &(ckpt_verify_hooks){.threads = 1}));
    CHECK_OK(ckpt_close(c));
    return ckpt__recall(&outcome);
}

/* Mounts the disk that has been built, and tells what is wrong with it. */
static ckpt_status judge(recording *r, size_t moment, state *found) {
    const state *before = &r->states[acts_done(r, moment)];
    mount_disk(&r->d, r->bench.dir);
    CKPT_TRY(observe(&r->bench, found));
    CKPT_TRY(verify_steps(r, moment));
    if (is_between(r->s, found, before, before + 1)) return CKPT_OK;
    if (same_state(before, &r->states[0]) && is_between(r->s, found, &r->fallback, before))
        return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "found %s, not %s or %s", state_text(found), state_text(before),
                     state_text(before + 1));
}

static bool acknowledges_a_change(const recording *r, size_t at) {
    uint64_t done = acts_done(r, at);
    bool folds = r->s->prepared_with && r->s->acts[done].verb == COMPACT;
    return acts_done(r, at + 1) > done &&
           (folds || !same_state(&r->states[done], &r->states[done + 1]));
}

/* Once a change is acknowledged, it survives a power loss together with the loss of either
 * header. */
static ckpt_status judge_without_a_header(recording *r, size_t moment) {
    if (moment <= r->start || !acknowledges_a_change(r, moment - 1)) return CKPT_OK;
    for (size_t copy = 0; copy < 2; copy++) {
        build_disk(&r->log, moment, ALL_LOST, &r->d);
        for (int i = 0; i < r->d.link_count; i++) {
            if (r->d.links[i].file == DIRECTORY || !lies_in(r->d.links[i].name, "")) continue;
            ckpt_buffer *content = &r->d.contents[r->d.links[i].file];
            if (content->size >= CKPT_HEADERS_BYTES)
                content->data[copy * CKPT_SECTOR_BYTES + 40] ^= 1;
        }
        CKPT_TRY(judge(r, moment, &(state){0}));
    }
    return CKPT_OK;
}

/* Tells whether this is the first time. */
static bool note_digest(ckpt_buffer *seen, uint64_t digest) {
    for (size_t i = 0; i < CKPT_COUNT(uint64_t, *seen); i++)
        if (CKPT_ITEMS(uint64_t, *seen)[i] == digest) return false;
    ckpt__buffer_add(seen, &digest, sizeof digest);
    return true;
}

typedef struct {
    unsigned mixtures; /* random disks at each moment, after the plain ones */
    uint64_t share, shares;
} effort;

/* Gives the number of different disks that were checked. */
static uint64_t check_disks(recording *r, effort e) {
    ckpt_buffer seen = {0};
    /* Backwards, so that a disk that recurs meets the strictest demand. */
    for (size_t moment = event_count(&r->log); moment >= r->start && moment > 0; moment--) {
        if (moment % e.shares == e.share) CHECK_OK(judge_without_a_header(r, moment));
        unsigned variants = plain_variants(&r->log, moment) + e.mixtures;
        for (unsigned variant = 0; variant < variants; variant++) {
            build_disk(&r->log, moment, variant, &r->d);
            uint64_t digest = disk_digest(&r->d) + acts_done(r, moment);
            if (digest % e.shares != e.share || !note_digest(&seen, digest)) continue;
            state found;
            ckpt_status status = judge(r, moment, &found);
            if (status == CKPT_OK)
                status = go_on(&r->bench, r->s, found, r->states[acts_done(r, moment) + 1]);
            CHECK_THAT(status == CKPT_OK, "%s, moment %zu, variant %u: %s", r->s->name,
                       moment - r->start, variant, ckpt_last_error());
        }
    }
    uint64_t count = CKPT_COUNT(uint64_t, seen);
    ckpt__buffer_free(&seen);
    return count;
}

static bool is_chosen(const job *j, const story *s) {
    return !j->arguments[0] || strcmp(j->arguments[0], s->name) == 0;
}

static void report(const job *j, uint64_t count, const char *what, uint64_t least) {
    count = sum_over(j, count);
    if (j->rank == 0) printf("%" PRIu64 " %s\n", count, what);
    CHECK(j->arguments[0] || count >= least);
}

CASE(power, every_disk_holds_every_acknowledged_change) {
    uint64_t disks = 0;
    effort shared = {soaking() ? 150 : 4, (uint64_t)j->rank, (uint64_t)j->size};
    for (const story *s = stories; s < stories + story_count; s++) {
        if (!is_chosen(j, s)) continue;
        recording r;
        record_story(j, s, &r);
        disks += check_disks(&r, shared);
        end_recording(&r);
    }
    report(j, disks, "disks", soaking() ? 10000 : 500);
}

/* The next job starts from a disk of `past`, with or without its unsynced changes still at risk. */
static uint64_t check_next_job(recording *past, size_t moment, unsigned variant) {
    static const act acts[] = {
        {OPEN, CKPT_APPEND, 0}, {COMMIT, MAX_STEP - 1, 8}, {CLOSE, 0, 0}, {THE_END, 0, 0}};
    state found, recovered;
    build_disk(&past->log, moment, variant, &past->d);
    CHECK_OK(judge(past, moment, &found));
    /* A writer may complete a commit that a reader does not see. */
    CHECK_OK(
        ckpt_close(open_container(&past->bench, CKPT_APPEND, options_of(&past->bench, past->s))));
    CHECK_OK(observe(&past->bench, &recovered));
    mount_disk(&past->d, past->bench.dir);

    bool killed = variant == ALL_KEPT;
    recording next = {
        past->s, .bench = past->bench,
        .log = inherit_journal(killed ? &past->log : NULL, moment, &past->d, past->bench.dir)};
    start_recording(&next.bench);
    record_acts(&next.bench, &next, acts, recovered);
    next.fallback = killed ? past->states[acts_done(past, moment)] : found;
    note_case("%s: the job after moment %zu, variant %u", past->s->name, moment - past->start,
              variant);
    uint64_t disks = check_disks(&next, (effort){.shares = 1});
    end_recording(&next);
    return disks;
}

CASE(power_twice, a_power_loss_during_recovery_from_a_kill_or_a_power_loss_loses_nothing) {
    uint64_t disks = 0;
    rng dice = {(uint64_t)j->rank};
    for (const story *s = stories; s < stories + story_count; s++) {
        if (!is_chosen(j, s)) continue;
        recording r;
        record_story(j, s, &r);
        for (size_t moment = r.start + (size_t)j->rank; moment < event_count(&r.log);
             moment += (size_t)j->size) {
            if (event_at(&r.log, moment)->kind == ACKNOWLEDGED) continue;
            for (unsigned variant = ALL_KEPT; variant <= ALL_GARBAGE; variant++)
                if (soaking() || rng_below(&dice, 20) == 0 ||
                    (variant == ALL_KEPT &&
                     (s == stories || event_at(&r.log, moment)->kind == CALL_SYNC_DIRECTORY)))
                    disks += check_next_job(&r, moment, variant);
        }
        end_recording(&r);
    }
    report(j, disks, "disks", 200);
}

/* ---- Can the test fail? ---- */

static bool is_a_draft(const journal *log, size_t at) {
    for (size_t i = at; i < event_count(log); i++)
        if (event_at(log, i)->kind == CALL_RENAME &&
            event_at(log, i)->file == event_at(log, at)->file)
            return true;
    return false;
}

static bool is_of_a_subfile(const journal *log, size_t at) {
    const event *e = event_at(log, at);
    for (size_t i = 0; i < at && e->inode != 0; i++)
        if (event_at(log, i)->kind == CALL_CREATE && event_at(log, i)->file == e->file)
            return !lies_in(event_at(log, i)->name, "");
    return false;
}

/* A header that names a pending step promises nothing, since a restart checks all of that step. */
static bool commits_by_header(const journal *log, size_t at) {
    const event *e = event_at(log, at);
    ckpt_header header;
    if (e->kind != CALL_WRITE || e->offset >= CKPT_HEADERS_BYTES || is_a_draft(log, at) ||
        is_of_a_subfile(log, at))
        return false;
    CHECK_OK(ckpt__header_decode((ckpt_slice){e->data, CKPT_SECTOR_BYTES}, &header));
    return header.pending.length == 0 || e->offset > 0;
}

static bool covers_a_change(recording *r, size_t sync) {
    trace_syncs(&r->log, SIZE_MAX);
    for (size_t i = 0; i < sync; i++)
        if (event_at(&r->log, i)->synced_by == sync) return true;
    return false;
}

/* The protocol needs a sync if anything builds on it before the next one that covers as much. */
static bool is_needed(const recording *r, size_t at) {
    const event *sync = event_at(&r->log, at);
    for (size_t i = at + 1; i < event_count(&r->log); i++) {
        const event *e = event_at(&r->log, i);
        bool is_apart = is_of_a_subfile(&r->log, at) || is_of_a_subfile(&r->log, i)
                            ? e->file != sync->file
                            : strcmp(e->name, sync->name) != 0;
        bool is_own = e->rank == sync->rank || e->kind == CALL_SYNC_DIRECTORY;
        if (e->kind == sync->kind && is_own && !is_apart) return false;
        if (acknowledges_a_change(r, i)) return true;
        if (sync->kind == CALL_SYNC_DIRECTORY
                ? e->kind == CALL_REMOVE
                : e->kind == CALL_RENAME || commits_by_header(&r->log, i))
            return true;
    }
    return false;
}

/* A sync of a root may serve only to keep subfiles from being left behind. */
static bool leaks_without(recording *r, size_t sync) {
    size_t end = event_count(&r->log);
    for (size_t moment = sync + 1; moment <= end; moment++)
        for (unsigned variant = ALL_LOST; variant < plain_variants(&r->log, moment); variant++) {
            state found;
            build_disk(&r->log, moment, variant, &r->d);
            if (judge(r, moment, &found) == CKPT_OK &&
                go_on(&r->bench, r->s, found, r->states[acts_done(r, moment) + 1]) == CKPT_EEXIST)
                return true;
        }
    return false;
}

static bool turns_red_without(recording *r, size_t sync) {
    trace_syncs(&r->log, sync);
    for (size_t moment = sync + 1; moment <= event_count(&r->log); moment++) {
        if (judge_without_a_header(r, moment) != CKPT_OK) return true;
        for (unsigned variant = ALL_LOST; variant < plain_variants(&r->log, moment); variant++) {
            build_disk(&r->log, moment, variant, &r->d);
            if (judge(r, moment, &(state){0}) != CKPT_OK) return true;
        }
    }
    return leaks_without(r, sync);
}

CASE(power, leaving_out_any_needed_sync_turns_the_test_red) {
    uint64_t needed = 0, spare = 0;
    for (const story *s = stories; s < stories + story_count; s++) {
        if (!is_chosen(j, s)) continue;
        recording r;
        record_story(j, s, &r);
        for (size_t i = r.start + (size_t)j->rank; i < event_count(&r.log); i += (size_t)j->size) {
            int kind = event_at(&r.log, i)->kind;
            if (kind != CALL_SYNC && kind != CALL_SYNC_DIRECTORY) continue;
            bool must_be_red = covers_a_change(&r, i) && is_needed(&r, i);
            *(must_be_red ? &needed : &spare) += 1;
            CHECK_THAT(!must_be_red || turns_red_without(&r, i),
                       "%s: every disk is sound without the sync at moment %zu", s->name,
                       i - r.start);
        }
        end_recording(&r);
    }
    report(j, needed, "syncs are needed", 80);
    report(j, spare, "are not", 0);
}
