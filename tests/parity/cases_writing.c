/* However a step is written or moved, its parity matches its data, and heals it. */
#include "harm.h"

static const content small = {300 * KIB, 150};

/* The step is sound. It survives damage to its middle, and repair makes it sound again. */
static void check_protected(const job *j, content what, int64_t number) {
    if (leads(j)) {
        anatomy a = anatomy_of(j->path, number);
        CHECK_EQ(health_of(j->path, number), SOUND);
        if (a.subfile_count > 0)
            remove_tree(a.subfiles[0]);
        else
            flip_byte(a.file, a.first + SECTOR + 100);
        CHECK_EQ(health_of(j->path, number), REPAIRABLE);
    }
    meet(j);
    CHECK_OK(read_step(j, what, number));
    if (leads(j)) {
        CHECK_OK(repair(j->path));
        CHECK_EQ(health_of(j->path, number), SOUND);
    }
    meet(j);
}

CASE(writing, every_way_to_commit_gives_parity) {
    const char *const options[] = {
        "",           "codec=zlib:1",  "incremental=on chunk=16K",
        "subfiles=3", "aggregators=1", "subfiles=2 incremental=on chunk=16K",
        "align=64K",  "threads=off",   "io=collective"};
    for (size_t i = 0; i < 4 * LENGTH_OF(options); i++) {
        const char *all =
            text("sync=off keep=2 parity=%s %s", i % 3 ? "5+2" : "16+1", options[i / 4]);
        job own = with_file(j, text(i % 2 ? "%zu-%%T.ckpt" : "%zu.ckpt", i));
        note_case("%zu: %s", i, all);
        if (i % 2 && strstr(all, "incremental")) continue;
        ckpt_container *c = open_container(&own, CKPT_CREATE, all);
        for (int64_t number = 1; number <= 4; number++) {
            ckpt_writer *w = put_step(&own, c, small, number);
            if (number == 3) CHECK_OK(ckpt_flush(w));
            CHECK_OK(i % 4 < 2 ? ckpt_commit(w, true) : ckpt_commit_async(w, true));
        }
        CHECK_OK(ckpt_close(c));
        check_protected(&own, small, 3);
        check_protected(&own, small, 4);
    }
}

CASE(writing, a_large_step_is_encoded_as_it_goes_by) {
    const char *const options[] = {"direct=on", "direct=off aggregators=1", "align=192K"};
    const content large = {7 * MIB + 12345, 10};
    for (size_t i = 0; i < LENGTH_OF(options); i++) {
        note_case("%s", options[i]);
        ckpt_container *c =
            open_container(j, CKPT_OVERWRITE, text("sync=off parity=3+2 %s", options[i]));
        write_step(j, c, large, 1);
        CHECK_OK(ckpt_commit_async(put_step(j, c, large, 2), true));
        CHECK_OK(ckpt_close(c));
        CHECK_EQ(anatomy_of(j->path, 1).bands, 2);
        check_protected(j, large, 1);
        check_protected(j, large, 2);
    }
}

CASE(writing, an_empty_step_has_a_twin) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "parity=16+1");
    CHECK_OK(ckpt_commit(begin_checkpoint(c, 1), true));
    CHECK_OK(ckpt_close(c));
    if (!leads(j)) return;
    CHECK_EQ(health_of(j->path, 1), SOUND);
    flip_byte(j->path, anatomy_of(j->path, 1).record + 60);
    CHECK_EQ(health_of(j->path, 1), REPAIRABLE);
    CHECK_OK(repair(j->path));
    CHECK_EQ(health_of(j->path, 1), SOUND);
}
