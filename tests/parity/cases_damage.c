/* Seeded random damage against the manual's promise. Within it, reads give every byte, verify says
 * "repairable", and repair brings the bytes back. Past it, they give the right bytes or an
 * error. */
#include "harm.h"

#include <unistd.h>

static const char *copy_of(const job *j, const char *file) {
    const char *copy = text("%s/copy-of-%s", j->dir, strrchr(file, '/') + 1);
    copy_file(file, copy);
    return copy;
}

static void check_survives(const job *j, content what, int64_t number) {
    CHECK_OK(read_step(j, what, number));
    CHECK(health_of(j->path, number) != LOST);
    CHECK_OK(repair(j->path));
    CHECK_EQ(health_of(j->path, number), SOUND);
    CHECK_OK(read_step(j, what, number));
}

/* Tells whether the step is lost. Reading, verifying and repairing must agree on that. */
static bool check_honest(const job *j, content what, int64_t number) {
    ckpt_status status = read_step(j, what, number);
    CHECK(status == CKPT_OK || status == CKPT_ECORRUPT);
    CHECK_EQ(health_of(j->path, number) == LOST, status != CKPT_OK);
    return status != CKPT_OK;
}

/* Steps come and go, so that the last lies in pieces, in no order. */
static int64_t write_history(const job *j, rng *r, const char *options, content *what) {
    ckpt_container *c = open_container(j, CKPT_OVERWRITE, text("sync=off align=4096 %s", options));
    int64_t last = 1 + (int64_t)rng_below(r, 5);
    size_t bytes = what->bytes;
    for (int64_t number = 1; number <= last; number++) {
        if (!strstr(options, "incremental")) what->bytes = bytes / 2 + rng_below(r, bytes);
        write_step(j, c, *what, number);
        if (number > 2) CHECK_OK(ckpt_drop(c, number - 2));
    }
    if (last > 1) CHECK_OK(ckpt_drop(c, last - 1));
    if (rng_below(r, 3) == 0) CHECK_OK(ckpt_compact(c, (ckpt_meter){0}));
    CHECK_OK(ckpt_close(c));
    return last;
}

static void try_bursts(const job *j, rng *r, content what, int64_t number, int m, int count) {
    anatomy a = anatomy_of(j->path, number);
    const char *pristine = copy_of(j, j->path);
    uint64_t longest = ckpt__min((uint64_t)m * a.cell, a.end - a.first) / SECTOR;
    for (int i = 0; i < count; i++) {
        uint64_t size = SECTOR * (i % 3 == 2 ? 1 + rng_below(r, longest) : longest);
        uint64_t offset = a.first + SECTOR * rng_below(r, (a.end - a.first - size) / SECTOR + 1);
        /* Every other burst takes the border between the data and the parity. */
        if (i % 2 == 1) offset = ckpt__max(a.parity + SECTOR, a.first + size) - size;
        if (i % 4 == 3)
            offset = ckpt__min(offset + SECTOR * rng_below(r, size / SECTOR), a.end - size);
        harm(r, j->path, offset, size);
        check_survives(j, what, number);
        copy_file(pristine, j->path);
    }
}

CASE(damage, any_burst_of_m_cells_is_survived) {
    const char *const kinds[] = {"", "chunk=4096", "codec=zlib:1 chunk=64K",
                                 "incremental=on chunk=8K"};
    const int ks[] = {1, 2, 3, 7, 16, 32}, ms[] = {1, 1, 2, 3, 8};
    job own = alone(j);
    own = with_file(&own, text("%d.ckpt", j->rank));
    for (int seed = j->rank; seed < (soaking() ? 2000 : 60); seed += j->size) {
        rng r = {(uint64_t)seed};
        int m = ms[rng_below(&r, LENGTH_OF(ms))];
        const char *options =
            text("parity=%d+%d %s", ks[rng_below(&r, LENGTH_OF(ks))], m, kinds[seed % 4]);
        content what = {(size_t)(3 * KIB) << rng_below(&r, 9), (int)rng_below(&r, 300)};
        note_case("seed %d: %s, about %zu bytes", seed, options, what.bytes);
        int64_t last = write_history(&own, &r, options, &what);
        try_bursts(&own, &r, what, last, m, 6);
    }
}

CASE(damage, so_is_one_in_a_step_that_was_encoded_as_it_went_by) {
    job own = alone(j);
    own = with_file(&own, text("%d.ckpt", j->rank));
    rng r = {(uint64_t)j->rank};
    const content what = {9 * MIB + 777, 20};
    int m = 1 + j->rank % 2;
    ckpt_container *c =
        open_container(&own, CKPT_CREATE, text("sync=off align=4096 parity=4+%d", m));
    write_step(&own, c, what, 1);
    CHECK_OK(ckpt_close(c));
    anatomy a = anatomy_of(own.path, 1);
    CHECK(a.bands == 2 && a.cell == MIB);
    try_bursts(&own, &r, what, 1, m, soaking() ? 60 : 4);
    /* Across the border of two groups, and of the two bands. */
    for (uint64_t border = 4 * MIB; border <= 8 * MIB; border += 4 * MIB) {
        harm(&r, own.path, a.first + border - (uint64_t)m * MIB / 2, (uint64_t)m * MIB);
        check_survives(&own, what, 1);
    }
}

CASE(damage, any_m_sectors_are_survived_and_more_give_no_wrong_byte) {
    job own = alone(j);
    own = with_file(&own, text("%d.ckpt", j->rank));
    uint64_t losses = 0;
    for (int seed = j->rank; seed < (soaking() ? 2000 : 40); seed += j->size) {
        rng r = {(uint64_t)seed};
        int m = 1 + seed % 3;
        content what = {(size_t)(20 * KIB) << rng_below(&r, 4), 100};
        note_case("seed %d", seed);
        int64_t last =
            write_history(&own, &r, text("parity=6+%d chunk=%dK", m, 4 << seed % 7), &what);
        anatomy a = anatomy_of(own.path, last);
        for (int round = 0; round < 2; round++) {
            for (int i = 0; i < m + 6 * round; i++) {
                uint64_t offset = a.first + SECTOR * rng_below(&r, (a.end - a.first) / SECTOR);
                /* The record has one twin, whatever M is. */
                if (offset < a.twin || offset >= a.parity) harm(&r, own.path, offset, SECTOR);
            }
            if (round == 0)
                check_survives(&own, what, last);
            else
                losses += check_honest(&own, what, last);
        }
    }
    CHECK(sum_over(j, losses) > 0);
}

/* Flips the same bytes each time. One wrong byte alone could be guessed. */
static void flip_some(const char *path, const anatomy *a, int member) {
    rng r = {(uint64_t)member};
    for (uint64_t i = 0; i < 64; i++)
        if (rng_below(&r, 2)) flip_byte(path, a->first + (uint64_t)member * a->cell + 5000 + i);
}

CASE(damage, one_cell_more_is_lost_and_repair_leaves_the_parity_alone) {
    job one = alone(j);
    const content what = {MIB, 0};
    for (int m = 1; m <= 3 && j->rank == 0; m++) {
        ckpt_container *c =
            open_container(&one, CKPT_OVERWRITE, text("sync=off align=4096 parity=8+%d", m));
        write_step(&one, c, what, 1);
        CHECK_OK(ckpt_close(c));
        anatomy a = anatomy_of(j->path, 1);
        for (int member = 0; member <= m; member++)
            flip_some(j->path, &a, member);
        const char *damaged = copy_of(j, j->path);
        CHECK(check_honest(&one, what, 1));
        CHECK_STATUS(repair(j->path), CKPT_ECORRUPT);
        CHECK_ERROR_HAS("the parity cannot rebuild it");
        CHECK(same_between(damaged, j->path, a.first, a.end));
        flip_some(j->path, &a, 0);
        check_survives(&one, what, 1);
    }
}

CASE(damage, damaged_parity_is_noticed_and_repair_restores_the_very_bytes) {
    job one = alone(j);
    const content what = {500 * KIB, 200};
    if (j->rank > 0) return;
    ckpt_container *c = open_container(&one, CKPT_CREATE, "sync=off align=4096 parity=8+2");
    write_step(&one, c, what, 1);
    CHECK_OK(ckpt_close(c));
    anatomy a = anatomy_of(j->path, 1);
    const char *pristine = copy_of(j, j->path);
    const uint64_t places[] = {a.first + 100, a.twin - SECTOR,           a.twin + 60,
                               a.parity,      a.parity + 2 * a.cell - 1, a.record + 60};
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        flip_byte(j->path, places[i]);
        CHECK_EQ(health_of(j->path, 1), REPAIRABLE);
        check_survives(&one, what, 1);
        CHECK(same_between(pristine, j->path, a.first, a.end));
    }
}

static void lose(rng *r, const char *subfile) {
    uint64_t how = rng_below(r, 4);
    if (how < 2) remove_tree(subfile);
    if (how == 2) CHECK(truncate(subfile, (off_t)(file_size(subfile) / 3)) == 0);
    if (how == 3) harm(r, subfile, 0, file_size(subfile));
}

CASE(subfiles, every_set_of_m_lost_subfiles_is_survived_and_one_more_is_reported) {
    const content what = {150 * KIB, 20};
    rng r = {1};
    for (int m = 1; m <= 3; m++) {
        ckpt_container *c =
            open_container(j, CKPT_OVERWRITE, text("sync=off subfiles=4 chunk=64K parity=8+%d", m));
        write_step(j, c, what, 1);
        CHECK_OK(ckpt_close(c));
        anatomy a = anatomy_of(j->path, 1);
        const char *copies[4] = {0};
        CHECK_EQ(a.subfile_count, 4);
        for (int i = 0; i < 4 && j->rank == 0; i++)
            copies[i] = copy_of(j, a.subfiles[i]);
        for (unsigned set = 1; set < 16; set++) {
            if (__builtin_popcount(set) > m + 1) continue;
            bool survives = __builtin_popcount(set) <= m;
            note_case("8+%d, set %u", m, set);
            bool leader = leads(j);
            for (int i = 0; i < 4 && leader; i++)
                if (set >> i & 1) survives ? lose(&r, a.subfiles[i]) : remove_tree(a.subfiles[i]);
            meet(j);
            CHECK_STATUS(read_step(j, what, 1), survives ? CKPT_OK : CKPT_ECORRUPT);
            if (!leads(j)) continue;
            CHECK_EQ(health_of(j->path, 1), survives ? REPAIRABLE : LOST);
            CHECK_STATUS(repair(j->path), survives ? CKPT_OK : CKPT_ECORRUPT);
            for (int i = 0; i < 4; i++) {
                CHECK(!survives || same_content(copies[i], a.subfiles[i]));
                copy_file(copies[i], a.subfiles[i]);
            }
        }
        meet(j);
    }
}

CASE(subfiles, repair_brings_back_the_whole_directory_if_there_is_parity_enough) {
    const content what = {1300 * KIB, 20};
    ckpt_container *c =
        open_container(j, CKPT_CREATE, "sync=off subfiles=2 parity=2+2 incremental=on");
    for (int64_t number = 1; number <= 3; number++)
        write_step(j, c, what, number);
    CHECK_OK(ckpt_drop(c, 1));
    CHECK_OK(ckpt_close(c));
    if (leads(j)) {
        remove_tree(text("%s.d", j->path));
        CHECK_OK(repair(j->path));
        CHECK(health_of(j->path, 2) == SOUND && health_of(j->path, 3) == SOUND);
    }
    meet(j);
    CHECK_OK(read_step(j, what, 3));
}
