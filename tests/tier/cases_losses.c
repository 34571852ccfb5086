/* Nodes that are lost or damaged, against a model of what each scheme promises. */
#include "allocation.h"
#include "ckpt_tools.h"

#include <stdio.h>
#include <unistd.h>

enum { NODES = 4 };

/* Every node has a rank with data. */
static const char writers[] = "abbcdd";

typedef struct {
    const char *options;
    int covered; /* any this many nodes of a set may be lost */
    int set_size;
    bool is_partner;
} scheme;

static const scheme schemes[] = {
    {"redundancy=none", 0, NODES, false},
    {"redundancy=partner", 1, NODES, true},
#ifdef CKPT_HAVE_ISAL
    {"", 1, NODES, false},
    {"redundancy=rs:2", 2, NODES, false},
    {"redundancy=xor set_size=2", 1, 2, false},
#endif
};

/* `lost` has a bit for each node. A partner's copy is on the node before it. */
static bool survives(const scheme *s, unsigned lost) {
    if (s->is_partner) return (lost & (lost >> 1 | lost << (NODES - 1))) == 0;
    for (int first = 0; first < NODES; first += s->set_size)
        if (__builtin_popcount(lost >> first & ((1U << s->set_size) - 1)) > s->covered)
            return false;
    return true;
}

/* Step 1 is in the container, and step 2 only on the nodes. */
static void prepare(const job *j, const char *options, step_kind kind) {
    start_afresh(j);
    allocation a = open_on(j, writers, CKPT_CREATE, text("drain=0 %s", options));
    write_step(&a, 1, CKPT_CHECKPOINT | CKPT_NOT_LOCAL, ONLY_ARRAY);
    write_step(&a, 2, CKPT_CHECKPOINT, kind);
    CHECK_TEXT(listing(&a), "1 2*");
    close_on(j, &a);
}

static void expect(const job *j, const char *machines, bool survived) {
    allocation a = open_on(j, machines, CKPT_APPEND, "drain=0");
    const char *why = NULL;
    check_restart_is(&a, survived ? 2 : 1, !survived);
    if (a.c && ckpt_refused(a.c, &why) > 0)
        CHECK_THAT(strstr(why, "step 2") && strstr(why, "never drained"), "%s", why);
    close_on(j, &a);
}

/* The survivors and as many spares, shuffled, with ranks as the writers had them or one each. */
static char *next_allocation(unsigned lost, rng *r) {
    char order[NODES + 1] = "", *machines = test_alloc(sizeof writers);
    for (int i = 0; i < NODES; i++) {
        int place = (int)rng_below(r, (uint64_t)i + 1);
        order[i] = order[place];
        order[place] = (char)((lost >> i & 1 ? 's' : 'a') + i);
    }
    for (size_t i = 0; writers[i]; i++)
        machines[i] = order[writers[i] - 'a'];
    return rng_below(r, 2) ? machines : text("%s", order);
}

CASE(losses, every_set_of_lost_nodes_gives_the_newest_checkpoint_that_can_be_had) {
    rng r = {1};
    for (const scheme *s = schemes; s < schemes + LENGTH_OF(schemes); s++)
        for (unsigned lost = 0; lost < 1U << NODES; lost++) {
            if (__builtin_popcount(lost) > s->covered + 2 && !soaking()) continue;
            const char *machines = next_allocation(lost, &r);
            note_case("[%s] without 0x%x, on %s", s->options, lost, machines);
            prepare(j, s->options, (step_kind)rng_below(&r, 2));
            expect(j, machines, survives(s, lost));
        }
}

CASE(losses, a_restart_restores_the_redundancy) {
    for (const scheme *s = schemes + 1; s < schemes + LENGTH_OF(schemes); s++) {
        note_case("[%s]", s->options);
        prepare(j, s->options, SMALL_FILES);
        expect(j, "sbbcdd", true);
        expect(j, "cttsdd", true);
        expect(j, "duutss", true);
        expect(j, "vuutss", true);
        for (const char *machine = "vuts"; *machine; machine++)
            CHECK_EQ(count_files(local_dir(j, *machine)), 2);
    }
}

CASE(losses, fewer_nodes_and_a_reader_can_rebuild) {
    prepare(j, "redundancy=partner", ONLY_ARRAY);
    allocation a = open_on(j, "bdd", CKPT_READ, "");
    check_restart_is(&a, 2, 0);
    close_on(j, &a);
    prepare(j, "redundancy=partner", LARGE_FILES);
    expect(j, "ca", true);
}

static char *nth_line(char *lines, int nth) {
    for (; nth > 0; nth--)
        lines = strchr(lines, '\n') + 1;
    return text("%.*s", (int)strcspn(lines, "\n"), lines);
}

CASE(losses, a_damaged_file_counts_as_lost_and_is_made_again) {
    rng r = {2};
    const scheme *last = &schemes[LENGTH_OF(schemes) > 3 ? 3 : 1];
    for (int round = 0; round < (soaking() ? 100 : 9); round++) {
        note_case("round %d", round);
        prepare(j, last->options, round % 3 == 0 ? LARGE_FILES : SMALL_FILES);
        char machine = (char)('a' + rng_below(&r, NODES));
        int files = count_files(local_dir(j, machine));
        const char *path = nth_line(files_on(j, machine), (int)rng_below(&r, (uint64_t)files));
        const char *pristine = text("%s/pristine", j->dir);
        uint64_t offset = rng_below(&r, file_size(path)), how = rng_below(&r, 3);
        if (leads(j)) {
            copy_file(path, pristine);
            CHECK(unlink(path) == 0);
            if (how > 0) copy_file(pristine, path);
            if (how == 1) flip_byte(path, offset);
            if (how == 2) CHECK(truncate(path, (off_t)offset) == 0);
        }
        meet(j);
        expect(j, writers, true);
        CHECK(same_content(path, pristine));
    }
}

CASE(losses, a_job_without_local_dir_says_where_the_step_is) {
    prepare(j, "", ONLY_ARRAY);
    allocation a = {*j, open_container(j, CKPT_READ, NULL)};
    const char *why = NULL;
    check_restart_is(&a, 1, 1);
    (void)ckpt_refused(a.c, &why);
    CHECK_THAT(strstr(why, "only on the nodes"), "%s", why);
    CHECK_OK(ckpt_close(a.c));
}

CASE(losses, a_drain_after_a_crash_rebuilds_or_says_what_is_lost) {
    for (int lost = 1; lost <= 2; lost++) {
        prepare(j, "redundancy=partner", LARGE_FILES);
        allocation a = open_on(j, lost == 1 ? "dcb" : "dc", CKPT_APPEND, "");
        if (a.c) CHECK_ALL(&a.job, ckpt_drain(a.c), lost == 1 ? CKPT_OK : CKPT_ECORRUPT);
        if (a.c) CHECK_TEXT(listing(&a), lost == 1 ? "1 2" : "1 2*");
        close_on(j, &a);
        expect(j, "xyz", lost == 1);
    }
}
