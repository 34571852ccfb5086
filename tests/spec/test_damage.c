/* Cuts a small container and flips its bytes, one damage at a time. The library and the tools must
 * give the right bytes or a diagnosis, and lose no step whose own bytes are sound. */
#include "ckpt_tools.h"
#include "describe.h"
#include "tests/support/test.h"
#include "tests/support/verify_whole.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 3, BLOCK = 4096, STATE_BYTES = 700, CELLS = 1500, FILES = 8, NAME_BYTES = 300 };

typedef struct {
    const uint8_t *bytes;
    size_t size;
    char *content;
    /* Step N's own bytes lie between begin[N] and end[N]. Step 3 also uses those of step 2. */
    size_t begin[STEPS + 1], end[STEPS + 1];
    const uint8_t *state[STEPS + 1];
    uint32_t cells[CELLS];
    const char *damaged, *rescued; /* paths */
} specimen;

typedef struct {
    bool is_cut;
    size_t at;
} damage;

#define EXPECT(d, condition, what)                                                                 \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail("%s at %zu: %s (last error: %s)", (d).is_cut ? "cut" : "flip", (d).at,  \
                           what, ckpt_last_error());                                               \
    } while (0)

static const ckpt_box all_cells = {1, {CELLS}, {0}, {CELLS}, {0}};

/* Step 1 is raw, with an index of several pages. Step 2 is compressed, and step 3 incremental. */
static void add_step(specimen *s, ckpt_container *c, const char *path, int number) {
    ckpt_writer *w = NULL;
    s->begin[number] = file_size(path);
    s->state[number] = random_bytes((uint64_t)number, STATE_BYTES);
    ASSERT_OK(ckpt_begin(c, number, text("label %d", number), CKPT_CHECKPOINT, &w));
    ASSERT_OK(ckpt_put_file(w, "state", s->state[number], STATE_BYTES, 0));
    ASSERT_OK(ckpt_put_array(w, "cells", CKPT_U32, &all_cells, s->cells, 0));
    ASSERT_OK(ckpt_put_attr(w, "cells", "unit", CKPT_TEXT, "kg", 2));
    for (int i = 0; number == 1 && i < FILES; i++)
        ASSERT_OK(ckpt_put_file(w, text("%0*d", NAME_BYTES, i), "tiny", 4, 0));
    ASSERT_OK(ckpt_commit(w, true));
    s->end[number] = file_size(path);
}

/* A step's record is the last of its bytes, and has its length at offset 16. */
static size_t end_of_record(const specimen *s, int number) {
    const uint8_t *record =
        memmem(s->bytes + s->begin[number], s->end[number] - s->begin[number], "CKPTSTEP", 8);
    cr_assert_not_null(record);
    size_t end = (size_t)(record - s->bytes) + record[16] + 256U * record[17];
    cr_assert_gt(end + BLOCK, s->end[number]);
    return end;
}

static specimen *make_specimen(void) {
    specimen *s = test_alloc(sizeof *s);
    for (uint32_t i = 0; i < CELLS; i++)
        s->cells[i] = i * i;
    const char *path = scratch("sound.ckpt");
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(path, CKPT_CREATE, "sync=off chunk=4096 align=4096", &c));
    add_step(s, c, path, 1);
    ASSERT_OK(ckpt_close(c));
    ASSERT_OK(ckpt_open_serial(path, CKPT_APPEND,
                               "sync=off chunk=4096 align=4096 codec=zlib incremental=on", &c));
    add_step(s, c, path, 2);
    add_step(s, c, path, 3);
    ASSERT_OK(ckpt_close(c));
    s->bytes = (const uint8_t *)read_file(path, &s->size);
    for (int number = 1; number <= STEPS; number++)
        s->end[number] = end_of_record(s, number);
    char *content = describe_container(path);
    s->content = text("\n%s", content);
    free(content);
    cr_assert_null(strstr(s->content, "\n!"), "%s", s->content);
    s->damaged = scratch("damaged.ckpt");
    s->rescued = scratch("rescued.ckpt");
    return s;
}

static void inflict(const specimen *s, damage d) {
    /* Some file systems write out a file that is emptied and filled again. */
    (void)remove(s->damaged);
    (void)remove(s->rescued);
    write_file(s->damaged, s->bytes, d.is_cut ? d.at : s->size);
    if (!d.is_cut) flip_byte(s->damaged, d.at);
}

static bool is_spared(const specimen *s, damage d, int number) {
    if (d.is_cut) return d.at >= s->end[number];
    return d.at < s->begin[number == 3 ? 2 : number] || d.at >= s->end[number];
}

/* ---- The library ---- */

/* Tells whether all of it is there. */
static bool check_description(const specimen *s, damage d) {
    char *got = describe_container(s->damaged);
    bool whole = strcmp(got, s->content + 1) == 0, diagnosed = false;
    for (const char *line = got; !whole && *line; line = strchr(line, '\n') + 1) {
        size_t length = (size_t)(strchr(line, '\n') + 1 - line);
        diagnosed |= *line == '!';
        if (*line == '!')
            EXPECT(d, strncmp(line, "! CKPT_ECORRUPT ", 16) == 0, got);
        else
            EXPECT(d, memmem(s->content, strlen(s->content), line, length), got);
    }
    EXPECT(d, whole || diagnosed, "something is missing without a word");
    free(got);
    return whole;
}

/* As a program would. Finishes `r`. */
static ckpt_status read_step(const specimen *s, damage d, ckpt_reader *r) {
    int64_t number = ckpt_reader_step(r)->number;
    uint8_t state[STATE_BYTES];
    uint32_t cells[CELLS];
    (void)ckpt_get_file(r, "state", 0, sizeof state, state);
    (void)ckpt_get_array(r, "cells", CKPT_U32, &all_cells, cells, 0);
    ckpt_status status = ckpt_finish(r, true);
    if (status != CKPT_OK) return status;
    EXPECT(d, memcmp(state, s->state[number], sizeof state) == 0, "the file has other bytes");
    EXPECT(d, memcmp(cells, s->cells, sizeof cells) == 0, "the array has other bytes");
    return CKPT_OK;
}

static void check_restart(const specimen *s, damage d, ckpt_container *c) {
    int64_t number = 0;
    ckpt_reader *r = NULL;
    ckpt_status status = CKPT_ECORRUPT;
    while (status != CKPT_OK && (status = ckpt_restart(c, &r)) == CKPT_OK) {
        number = ckpt_reader_step(r)->number;
        status = read_step(s, d, r);
    }
    EXPECT(d, status == CKPT_OK || status == CKPT_ECORRUPT, "restart does not call it damage");
    if (status != CKPT_OK) number = 0;
    EXPECT(d, ckpt_refused(c, NULL) == (size_t)(STEPS - number), "restart goes back in silence");
    for (int newer = (int)number + 1; newer <= STEPS; newer++)
        EXPECT(d, !is_spared(s, d, newer), "restart passes over a sound step");
}

/* Sets `sound` for each step that verifies. */
static void check_reading(const specimen *s, damage d, bool sound[STEPS + 1]) {
    bool whole = check_description(s, d);
    ckpt_container *c = NULL;
    ckpt_status status = ckpt_open_serial(s->damaged, CKPT_READ, NULL, &c);
    EXPECT(d, status == CKPT_OK || (d.is_cut && status == CKPT_ECORRUPT), "it does not open");
    if (status != CKPT_OK) return;
    const ckpt_verify_hooks alone = {.threads = 1};
    bool all_sound = true;
    for (int number = 1; number <= STEPS; number++) {
        sound[number] = ckpt_verify_step(c, number, &alone) == CKPT_OK;
        EXPECT(d, sound[number] || !is_spared(s, d, number), "the damage spreads to another step");
        all_sound &= sound[number];
    }
    EXPECT(d, whole || !all_sound, "verify misses the damage");
    EXPECT(d, !d.is_cut || ckpt_verify_records(c, &alone) == CKPT_ECORRUPT, "a cut goes unseen");
    check_restart(s, d, c);
    EXPECT(d, ckpt_close(c) == CKPT_OK, "it does not close");
}

static void check_rescued(const specimen *s, damage d, const bool sound[STEPS + 1]) {
    ckpt_container *c = NULL;
    ckpt_status status = ckpt_open_serial(s->rescued, CKPT_READ, NULL, &c);
    EXPECT(d, status == CKPT_OK && verify_whole(c, &(ckpt_verify_hooks){.threads = 1}) == CKPT_OK,
           "what salvage wrote is damaged");
    for (int number = 1; number <= STEPS; number++) {
        ckpt_reader *r = NULL;
        if (ckpt_select(c, number, &r) == CKPT_OK)
            EXPECT(d, read_step(s, d, r) == CKPT_OK, "a salvaged step cannot be read");
        else
            EXPECT(d, !sound[number] && !is_spared(s, d, number), "salvage loses a sound step");
    }
    EXPECT(d, ckpt_close(c) == CKPT_OK, "it does not close");
}

static void check_salvage(const specimen *s, damage d, const bool sound[STEPS + 1]) {
    ckpt_container *to = NULL;
    EXPECT(d, ckpt_open_serial(s->rescued, CKPT_CREATE, "sync=off", &to) == CKPT_OK, "no output");
    ckpt_status status = ckpt_salvage(s->damaged, to, &(ckpt_salvage_hooks){0});
    EXPECT(d, status == CKPT_OK || status == CKPT_ECORRUPT, "salvage fails");
    EXPECT(d, ckpt_close(to) == CKPT_OK, "it does not close");
    check_rescued(s, d, sound);
}

/* A flip stops no job from going on. A file that was cut is not written to. */
static void check_appending(const specimen *s, damage d) {
    ckpt_container *c = NULL;
    ckpt_writer *w = NULL;
    ckpt_status status = ckpt_open_serial(s->damaged, CKPT_APPEND, "sync=off", &c);
    EXPECT(d, status == (d.is_cut ? CKPT_ECORRUPT : CKPT_OK), "opening it to append goes wrong");
    if (d.is_cut) return;
    EXPECT(d, ckpt_begin(c, STEPS, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w) == CKPT_OK, "no step");
    (void)ckpt_put_file(w, "state", s->state[STEPS], STATE_BYTES, 0);
    (void)ckpt_put_array(w, "cells", CKPT_U32, &all_cells, s->cells, 0);
    EXPECT(d, ckpt_commit(w, true) == CKPT_OK, "the last step cannot be replaced");
    ckpt_reader *r = NULL;
    EXPECT(d, ckpt_restart(c, &r) == CKPT_OK && ckpt_reader_step(r)->number == STEPS, "no restart");
    EXPECT(d, read_step(s, d, r) == CKPT_OK && ckpt_close(c) == CKPT_OK, "the new step is damaged");
}

static void check_library(const specimen *s, damage d) {
    bool sound[STEPS + 1] = {false};
    inflict(s, d);
    check_reading(s, d, sound);
    check_salvage(s, d, sound);
    check_appending(s, d);
}

/* Most of a small container is padding, so a sample favours the other bytes. */
static size_t pick_offset(const specimen *s, rng *r) {
    for (;;) {
        size_t at = rng_below(r, s->size);
        if (s->bytes[at] != 0 || rng_below(r, 50) == 0) return at;
    }
}

static void sweep(bool is_cut, size_t sample) {
    const specimen *s = make_specimen();
    rng r = {sample};
    for (size_t i = 0; i < (soaking() ? s->size : sample); i++)
        check_library(s, (damage){is_cut, soaking() ? i : pick_offset(s, &r)});
    for (size_t at = 0; at < s->size; at += BLOCK) {
        check_library(s, (damage){is_cut, at});
        check_library(s, (damage){is_cut, at + BLOCK - 1});
    }
    for (int number = 1; number <= STEPS; number++) {
        check_library(s, (damage){is_cut, s->end[number] - 1});
        check_library(s, (damage){is_cut, s->end[number]});
    }
}

Test(damage, a_flipped_byte_costs_at_most_the_steps_that_use_it_and_never_gives_other_bytes) {
    sweep(false, 1200);
}

Test(damage, a_cut_is_diagnosed_and_salvage_recovers_every_step_before_it) {
    sweep(true, 400);
}

/* ---- The tools ---- */

static bool prints_state(const specimen *s, run_result cat, int number) {
    return cat.status == 0 && cat.out_size == STATE_BYTES &&
           memcmp(cat.out, s->state[number], STATE_BYTES) == 0;
}

static void check_tools(const specimen *s, damage d) {
    bool sound[STEPS + 1] = {false}, all_sound = !d.is_cut;
    inflict(s, d);
    check_reading(s, d, sound);
    for (int number = 1; number <= STEPS; number++) {
        /* With no --step, it must be the last step or nothing. */
        run_result cat = RUN("ckpt-inspect", "cat", s->damaged, "state",
                             number < STEPS ? text("--step=%d", number) : NULL);
        EXPECT(d, prints_state(s, cat, number) || (cat.status == 1 && *cat.err && !sound[number]),
               cat.report);
        all_sound &= sound[number];
    }
    run_result verify = RUN("ckpt-inspect", "verify", s->damaged);
    EXPECT(d, verify.status == 1 || (verify.status == 0 && all_sound), verify.report);
    const char *const *const others[] = {
        LIST("ckpt-inspect", s->damaged),
        LIST("ckpt-inspect", "steps", s->damaged, "--json"),
        LIST("ckpt-inspect", "ls", s->damaged, "--step=1"),
        LIST("ckpt-inspect", "dump", s->damaged),
        LIST("ckpt-inspect", "map", s->damaged),
        LIST("ckpt-inspect", "diff", s->damaged, "sound.ckpt"),
        LIST("ckpt-inspect", "extract", s->damaged, text("out-%d-%zu", d.is_cut, d.at), "--force"),
        LIST("ckpt-edit", "salvage", s->damaged, s->rescued)};
    for (size_t i = 0; i < LENGTH_OF(others); i++) {
        run_result result = run_with((run_options){0}, others[i]);
        EXPECT(d, result.status == 0 || result.status == 1, result.report);
    }
    if (file_exists(s->rescued) || is_spared(s, d, 1)) check_rescued(s, d, sound);
}

Test(damage, the_tools_give_the_right_bytes_or_a_diagnosis) {
    const specimen *s = make_specimen();
    rng r = {7};
    for (int i = 0; i < (soaking() ? 1000 : 24); i++)
        check_tools(s, (damage){i % 4 == 0, pick_offset(s, &r)});
}
