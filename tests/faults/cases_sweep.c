/* The fault sweeps. Each story is played with the 1st, 2nd, ... call failing on one rank, until it
 * meets no fault. Each time, the ranks must agree, the container must hold what the outcome says,
 * a retry must finish the story, and no memory, descriptor or file may be left behind.
 * A story's name after the claim runs that story alone. */
#include "src/read/reader.h"
#include "tests/faults/heap.h"
#include "tests/faults/spy.h"
#include "tests/faults/story.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

typedef enum { NO_SPACE, IO_ERROR, SHORT_TRANSFER, NO_MEMORY } fault_kind;

typedef struct {
    fault_kind kind;
    bool lasting; /* every later call fails too */
    int victim;
    unsigned nth;
} fault;

static fault planned;
static atomic_bool armed, fired;
static atomic_uint calls;

static bool strikes(void) {
    if (!armed) return false;
    unsigned call = ++calls;
    if (call < planned.nth || (call > planned.nth && !planned.lasting)) return false;
    fired = true;
    return true;
}

static ckpt_status fail_storage(const storage_call *call, size_t *transferred) {
    if (planned.kind == NO_MEMORY || !strikes()) return CKPT_OK;
    if (planned.kind == SHORT_TRANSFER) *transferred = call->size / 3;
    return ckpt__fail_errno(planned.kind == NO_SPACE ? ENOSPC : EIO, "injected fault");
}

static bool fail_allocation(void) {
    return planned.kind == NO_MEMORY && strikes();
}

/* One playing of a story. */
typedef struct {
    job j;
    const story *s;
    const char *options;
    ckpt_container *c;
    const act *next;
    state now;
} play;

static ckpt_status play_on(play *p) {
    ckpt_status status = CKPT_OK;
    watch_heap(fail_allocation);
    for (; p->next->verb != THE_END; p->next++) {
        status = perform(&p->j, p->options, &p->c, *p->next);
        if (status != CKPT_OK) break;
        p->now = state_after(p->s, p->now, *p->next);
    }
    watch_heap(NULL);
    return status;
}

static state observe_on_first(const job *j) {
    state found = {0};
    job one = alone(j);
    if (leads(j)) CHECK_OK(observe(&one, &found));
    MPI_Bcast(&found, sizeof found, MPI_BYTE, 0, j->comm);
    return found;
}

static void check_cause(ckpt_status status) {
    static const ckpt_status expected[] = {CKPT_ENOSPC, CKPT_EIO, CKPT_EIO, CKPT_ENOMEM};
    CHECK_STATUS(status, expected[planned.kind]);
    if (planned.kind != NO_MEMORY) CHECK_ERROR_HAS("injected fault");
}

static void reopen(play *p) {
    if (p->next->verb == OPEN || p->next->verb == THE_END) return;
    ckpt_mode mode = p->now.overwriting ? CKPT_OVERWRITE : CKPT_APPEND;
    p->c = open_container(&p->j, mode, p->options);
}

/* Brings the play to where it can go on: on the same handle, or on a new one. */
static void recover(play *p) {
    const char *message = text("%s", ckpt_last_error());
    bool unknown = strstr(message, "outcome is unknown");
    /* A handle keeps the failure of its restart. */
    bool same_handle = p->c && !unknown && !planned.lasting && p->next->verb != RESTART;
    if (p->c && !same_handle) {
        watch_heap(fail_allocation);
        perform(&p->j, p->options, &p->c, (act){.verb = CLOSE});
        watch_heap(NULL);
    }
    armed = false;

    state after = state_after(p->s, p->now, *p->next), found = observe_on_first(&p->j);
    CHECK_THAT(unknown || p->s->series ? is_between(p->s, &found, &p->now, &after)
                                       : same_state(&found, &p->now),
               "found %s after %s and the failure: %s", state_text(&found), state_text(&p->now),
               message);
    int number = p->next->number;
    if (p->next->verb == OPEN && found.exists && !p->now.exists) {
        p->now = after;
        p->next++;
    } else if (!same_state(&found, &p->now) && found.version[number] == after.version[number] &&
               p->next->verb != TRUNCATE) {
        /* The change took effect, so there is nothing to retry. */
        CHECK_THAT(unknown, "the change was made, but the call failed: %s", message);
        p->now = after;
        p->next++;
    }
    if (!same_handle) reopen(p);
}

static size_t open_descriptors(void) {
    size_t count = 0;
    for (const char *at = list_dir("/proc/self/fd"); *at; at++)
        count += *at == ' ';
    return count;
}

static bool only_keep_is_behind(const story *s, const state *found, const state *expected) {
    state first = first_state(s);
    return s->keep > 0 && found->current == expected->current &&
           is_between(s, found, &first, expected);
}

static void arm(const job *j) {
    calls = 0;
    fired = false;
    armed = j->rank == planned.victim;
}

/* Tells whether the fault struck. */
static bool play_with_fault(const job *stage, const job *pristine, const story *s) {
    play p = {*stage, s, options_of(stage, s), .next = s->acts, .now = first_state(s)};
    if (leads(stage)) copy_folder(pristine->dir, stage->dir);
    meet(stage);
    size_t descriptors = open_descriptors();
    arm(stage);
    ckpt_status status = play_on(&p);
    bool struck = sum_over(stage, fired) > 0;
    if (status != CKPT_OK) {
        check_cause(status);
        recover(&p);
        CHECK_OK(play_on(&p));
    }
    armed = false;
    CHECK_EQ(live_allocations(), 0);
    CHECK_EQ(open_descriptors(), descriptors);

    state found = observe_on_first(stage);
    job one = alone(stage);
    CHECK_THAT(same_state(&found, &p.now) || (struck && only_keep_is_behind(s, &found, &p.now)),
               "ended with %s, not %s", state_text(&found), state_text(&p.now));
    if (stage->rank == 0) CHECK_OK(go_on(&one, s, found, found));
    return struck;
}

typedef struct {
    const fault *faults;
    unsigned count;
    unsigned stride; /* the short form tries one of the faults at about every so many calls */
    bool (*play)(const job *stage, const job *pristine, const story *s);
} campaign;

static void sweep(const job *j, campaign how, const story *first, size_t count) {
    uint64_t plays = 0;
    set_spy((spy){.before = fail_storage});
    for (const story *s = first; s < first + count; s++) {
        if (j->arguments[0] && strcmp(j->arguments[0], s->name) != 0) continue;
        job stage = stage_for(j, s, "stage"), pristine = stage_for(j, s, "pristine");
        prepare(&pristine, s);
        rng dice = {(uint64_t)(s - first)};
        for (int victim = 0; victim < j->size; victim++) {
            bool struck = true;
            for (unsigned nth = 0; struck;) {
                nth += 1 + (soaking() ? 0 : (unsigned)rng_below(&dice, 2 * how.stride - 1));
                uint64_t chosen = rng_below(&dice, how.count);
                for (unsigned i = 0; i < how.count; i++) {
                    if (!soaking() && i != chosen) continue;
                    planned = (fault){how.faults[i].kind, how.faults[i].lasting, victim, nth};
                    if (j->rank == 0)
                        note_case("%s: fault of kind %d%s at call %u of rank %d", s->name,
                                  planned.kind, planned.lasting ? ", lasting," : "", nth, victim);
                    struck = how.play(&stage, &pristine, s);
                    plays += struck;
                }
            }
        }
    }
    CHECK(plays > 0);
    if (j->rank == 0) printf("%" PRIu64 " faults\n", plays);
}

static const fault storage_faults[] = {
    {.kind = NO_SPACE},       {.kind = NO_SPACE, .lasting = true},
    {.kind = IO_ERROR},       {.kind = IO_ERROR, .lasting = true},
    {.kind = SHORT_TRANSFER}, {.kind = SHORT_TRANSFER, .lasting = true},
};
static const fault memory_faults[] = {{.kind = NO_MEMORY}, {.kind = NO_MEMORY, .lasting = true}};

#define FAULTS(kinds) kinds, LENGTH_OF(kinds)

CASE(storage, a_storage_fault_on_any_rank_loses_nothing) {
    sweep(j, (campaign){FAULTS(storage_faults), 1, play_with_fault}, stories, story_count);
}

CASE(memory, a_failed_allocation_on_any_rank_loses_and_leaks_nothing) {
    sweep(j, (campaign){FAULTS(memory_faults), 12, play_with_fault}, stories, story_count);
}

#ifdef CKPT_HAVE_ISAL
CASE(encoder, a_fault_in_parity_that_is_computed_on_the_way_loses_nothing) {
    static const story s = {"encode", 0, APPENDING({BULKY, 1, 1}), .options = "parity=1+1"};
    sweep(j, (campaign){FAULTS(storage_faults), 3, play_with_fault}, &s, 1);
    sweep(j, (campaign){FAULTS(memory_faults), 24, play_with_fault}, &s, 1);
    job stage = stage_for(j, &s, "stage");
    ckpt_container *c = open_container(&stage, CKPT_READ, NULL);
    ckpt_reader *r = select_step(c, 1);
    CHECK_EQ(CKPT_COUNT(ckpt_band, r->contents.record.parity.bands), 2);
    CHECK_OK(ckpt_finish(r, true));
    CHECK_OK(ckpt_close(c));
}

/* Step 1 is only on the nodes, of which one is lost, and the victim may seem so. A fault may fail
 * any later call, or send a step straight to the container, so only this is sure: what a job was
 * told is there, is. */
static bool play_on_nodes(const job *stage, const job *pristine, const story *s) {
    (void)pristine;
    remove_tree(node_of(stage));
    prepare(stage, s);
    play p = {*stage, s, options_of(stage, s), .next = s->acts, .now = first_state(s)};
    append_samples(stage, text("%s drain=0", p.options), 1, 1);
    if (stage->rank == 1) remove_tree(text("%s/ckpt-%d", node_of(stage), (int)geteuid()));
    size_t descriptors = open_descriptors();
    arm(stage);
    if (play_on(&p) != CKPT_OK) {
        watch_heap(fail_allocation);
        perform(stage, p.options, &p.c, (act){.verb = CLOSE});
        watch_heap(NULL);
    }
    armed = false;
    CHECK_EQ(live_allocations(), 0);
    CHECK_EQ(open_descriptors(), descriptors);

    int version = 0;
    ckpt_container *c = open_container(stage, CKPT_APPEND, p.options);
    CHECK_ALL(stage, restart_sample(stage, c, &version), CKPT_OK);
    CHECK_THAT(version >= p.now.current, "step %d is lost", p.now.current);
    CHECK_EQ(ckpt_refused(c, NULL), 0);
    CHECK_OK(ckpt_close(c));
    state found = observe_on_first(stage);
    job one = alone(stage);
    CHECK_EQ(found.current, version);
    if (stage->rank == 0) CHECK_OK(go_on(&one, s, found, found));
    return sum_over(stage, fired) > 0;
}

CASE(nodes, a_fault_in_a_rebuild_a_local_commit_or_a_drain_loses_and_leaks_nothing) {
    static const story local[] = {
        {"rebuild and drain", 0, APPENDING({RESTART, 0, 0}, {BACKGROUND, 2, 2}), "redundancy=rs:2",
         .on_nodes = true},
        {"rebuild and drain a series", 0, APPENDING({RESTART, 0, 0}, {BACKGROUND, 2, 2}),
         "redundancy=rs:2 parity=2+1 subfiles=node", .series = true, .on_nodes = true},
    };
    sweep(j, (campaign){FAULTS(storage_faults), 12, play_on_nodes}, local, LENGTH_OF(local));
    sweep(j, (campaign){FAULTS(memory_faults), 36, play_on_nodes}, local, LENGTH_OF(local));
}
#endif

CASE(storage, short_and_interrupted_system_calls_are_no_fault) {
    set_dribbling(true);
    for (const story *s = stories; s < stories + story_count; s++) {
        job stage = stage_for(j, s, "stage");
        prepare(&stage, s);
        play p = {stage, s, options_of(&stage, s), .next = s->acts, .now = first_state(s)};
        CHECK_OK(play_on(&p));
        state found = observe_on_first(&stage);
        CHECK(same_state(&found, &p.now));
    }
    set_dribbling(false);
}

CASE(memory, a_listing_after_one_that_ran_out_of_memory_is_freed_once) {
    append_samples(j, NULL, 1, 1);
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    fired = true;
    for (unsigned nth = 1; sum_over(j, fired) > 0; nth++) {
        ckpt_reader *r = select_step(c, 1);
        planned = (fault){.kind = NO_MEMORY, .nth = nth};
        calls = 0;
        fired = false;
        armed = true;
        watch_heap(fail_allocation);
        for (int i = 0; i < 2; i++)
            ckpt_list(r, NULL, &(const ckpt_entry *){0}, &(size_t){0});
        watch_heap(NULL);
        armed = false;
        CHECK_ALL(j, ckpt_finish(r, true), sum_over(j, fired) > 0 ? CKPT_ENOMEM : CKPT_OK);
    }
    CHECK_OK(ckpt_close(c));
    CHECK_EQ(live_allocations(), 0);
}
