/* Two jobs on one container, with the second let in at each point of the first in turn. */
#include "tests/faults/client.h"
#include "tests/faults/spy.h"
#include "tests/faults/story.h"

static void start_with_three_steps(const job *j) {
    static const story three = {.prepared = 3};
    prepare(j, &three);
}

/* ---- A reader, and a writer that acts just before the reader's nth read ---- */

static const job *interloper;
static const act *interruption;
static int reads_to_go;

static ckpt_status interrupt_a_read(const storage_call *call, size_t *transferred) {
    (void)transferred;
    if (call->kind != CALL_READ || --reads_to_go != 0) return CKPT_OK;
    ckpt_container *c = NULL;
    for (const act *a = interruption; a->verb != THE_END; a++)
        CHECK_OK(perform(interloper, NULL, &c, *a));
    return CKPT_OK;
}

static void read_all_three(const job *j) {
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    for (int number = 3; number > 0; number--) {
        ckpt_reader *r = NULL;
        ckpt_status status = AGREED(j, ckpt_select(c, number, &r));
        if (status == CKPT_OK) status = read_sample(j, r, &(int){0});
        if (number == 1 || (status != CKPT_ESTALE && status != CKPT_ENOENT)) CHECK_OK(status);
    }
    CHECK_OK(ckpt_close(c));
}

CASE(overlap, a_step_that_goes_between_any_two_reads_is_stale_and_never_damaged) {
    static const act interruptions[][8] = {
        {{OPEN, CKPT_APPEND, 0}, {TRUNCATE, 1, 0}, {CLOSE, 0, 0}},
        {{OPEN, CKPT_APPEND, 0}, {TRUNCATE, 1, 0}, {COMMIT, 2, 7}, {COMMIT, 3, 8}, {CLOSE, 0, 0}},
        {{OPEN, CKPT_APPEND, 0}, {REPLACE, 2, 7}, {REPLACE, 3, 8}, {REPLACE, 2, 9}, {CLOSE, 0, 0}},
        {{OPEN, CKPT_APPEND, 0}, {DROP, 2, 0}, {COMPACT, 0, 0}, {CLOSE, 0, 0}},
    };
    job one = alone(j);
    interloper = &one;
    set_spy((spy){.before = interrupt_a_read});
    for (size_t i = 0; i < LENGTH_OF(interruptions) * (size_t)j->size; i++) {
        bool mine = (int)(i / LENGTH_OF(interruptions)) == j->rank, interrupted = true;
        interruption = interruptions[i % LENGTH_OF(interruptions)];
        for (int nth = 1; interrupted; nth++) {
            start_with_three_steps(j);
            reads_to_go = mine ? nth : -1;
            read_all_three(j);
            interrupted = sum_over(j, mine && reads_to_go <= 0) > 0;
            reads_to_go = -1;
        }
    }
    set_spy((spy){0});
}

/* ---- Two writers ---- */

CASE(overlap, a_second_writer_is_told_who_the_first_is) {
    ckpt_container *first = open_container(j, CKPT_APPEND, NULL), *second = NULL;
    CHECK_ALL(j, ckpt_open(j->comm, j->path, CKPT_APPEND, NULL, &second), CKPT_EBUSY);
    CHECK_ERROR_HAS("process");
    CHECK_ALL(j, ckpt_open(j->comm, j->path, CKPT_OVERWRITE, NULL, &second), CKPT_EBUSY);
    CHECK_OK(write_sample(j, first, 1, 1, 0));
    CHECK_OK(ckpt_close(first));
}

/* One job's life, a call at a time: open, twice begin, flush and commit, and close. */
typedef struct {
    int number;
    ckpt_container *c;
    ckpt_writer *w;
} writing_job;

enum { CALLS_IN_A_LIFE = 8 };

static ckpt_status make_call(const job *j, writing_job *life, int call, int *committed) {
    if (call == 0) return ckpt_open(j->comm, j->path, CKPT_APPEND, NULL, &life->c);
    if (call == CALLS_IN_A_LIFE - 1) return ckpt_close(life->c);
    if (call % 3 == 1) return ckpt_begin(life->c, ++life->number, NULL, CKPT_CHECKPOINT, &life->w);
    if (!life->w) return CKPT_EBUSY;
    if (call % 3 == 2) {
        put_sample(j, life->w, life->number);
        return ckpt_flush(life->w);
    }
    CKPT_TRY(ckpt_commit(life->w, true));
    *committed = life->number;
    return CKPT_OK;
}

/* Lets two jobs take turns at random, and gives how many of their calls were refused. Each of
 * `teams` is the ranks of one job, or NULL on other ranks. */
static uint64_t take_turns(const job *j, const job *teams[2], uint64_t seed) {
    static const story with_a_hole = {.prepared = 3};
    rng dice = {seed};
    state acknowledged = state_after(&with_a_hole, first_state(&with_a_hole), (act){DROP, 2, 0});
    append_samples(j, NULL, 1, 3);
    ckpt_container *c = open_container(j, CKPT_APPEND, NULL);
    CHECK_OK(ckpt_drop(c, 2));
    CHECK_OK(ckpt_close(c));

    uint64_t refusals = 0;
    int calls[2] = {0};
    writing_job lives[2] = {{.number = 4}, {.number = 8}};
    for (uint64_t turn = 0; calls[0] + calls[1] < 2 * CALLS_IN_A_LIFE;) {
        turn = (turn + (rng_below(&dice, 3) == 0)) % 2;
        if (calls[turn] == CALLS_IN_A_LIFE) continue;
        int call = calls[turn]++, committed = 0;
        ckpt_status status = CKPT_OK;
        if (teams[turn]) {
            job team = *teams[turn];
            team.path = j->path;
            status = AGREED(&team, make_call(&team, &lives[turn], call, &committed));
        }
        if (status != CKPT_EBUSY) CHECK_OK(status);
        refusals += sum_over(j, status == CKPT_EBUSY) > 0;
        MPI_Allreduce(MPI_IN_PLACE, &committed, 1, MPI_INT, MPI_MAX, j->comm);
        if (committed) acknowledged.version[committed] = acknowledged.current = committed;
    }
    state found;
    CHECK_OK(observe(j, &found));
    CHECK_THAT(same_state(&found, &acknowledged), "seed %" PRIu64 ": found %s, not %s", seed,
               state_text(&found), state_text(&acknowledged));
    return refusals;
}

CASE(overlap, without_locks_two_writers_still_lose_no_acknowledged_step) {
    set_spy((spy){0});
    set_lockless(true);
    uint64_t refusals = 0;
    for (uint64_t seed = 0; seed < (soaking() ? 3000U : 60U); seed++) {
        prepare(j, &(story){0});
        refusals += take_turns(j, (const job *[]){j, j}, seed);
    }
    CHECK(refusals > 0);
    set_lockless(false);
}

CASE(stale, without_locks_two_writers_on_other_clients_lose_no_acknowledged_step) {
    int mine = j->rank % 2;
    job team = split_job(j, mine);
    const job *teams[2] = {NULL, NULL};
    teams[mine] = &team;
    set_lockless(true);
    uint64_t refusals = 0;
    for (uint64_t seed = 0; seed < (soaking() ? 3000U : 60U); seed++) {
        if (leads(j)) note_case("seed %" PRIu64, seed);
        prepare(j, &(story){0});
        mount_client((client_kind)(seed % FUSE_WITH_TIMED_NAMES), j->dir);
        refusals += take_turns(j, teams, seed);
        unmount_client();
    }
    CHECK(refusals > 0);
    set_lockless(false);
}
