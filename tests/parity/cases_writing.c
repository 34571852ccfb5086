/* However a step is written or moved, its parity matches its data, and heals it. */
#include "harm.h"

#include <sys/stat.h>
#include <unistd.h>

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

CASE(writing, an_incremental_step_does_not_inherit_what_a_restart_had_to_heal) {
    const char *options = "sync=off parity=8+1 incremental=on chunk=16K";
    ckpt_container *c = open_container(j, CKPT_CREATE, options);
    write_step(j, c, small, 1);
    CHECK_OK(ckpt_close(c));
    if (leads(j)) flip_byte(j->path, anatomy_of(j->path, 1).first + SECTOR);
    meet(j);
    ckpt_reader *r = NULL;
    c = open_container(j, CKPT_APPEND, options);
    CHECK_OK(ckpt_restart(c, &r));
    CHECK_OK(get_step(j, r, small));
    write_step(j, c, small, 2);
    CHECK_BELOW(find_step(c, 2).stored_bytes, find_step(c, 1).stored_bytes);
    CHECK_OK(ckpt_close(c));
    CHECK_OK(read_step(j, small, 2));
    if (!leads(j)) return;
    CHECK_OK(repair(j->path));
    CHECK(health_of(j->path, 1) == SOUND && health_of(j->path, 2) == SOUND);
}

CASE(writing, compaction_keeps_the_parity_and_may_fold_the_subfiles) {
    const char *const before[] = {"", "incremental=on chunk=16K", "subfiles=3", "subfiles=3"};
    for (size_t i = 0; i < LENGTH_OF(before); i++) {
        note_case("%zu", i);
        ckpt_container *c =
            open_container(j, CKPT_OVERWRITE, text("sync=off keep=2 parity=4+1 %s", before[i]));
        for (int64_t number = 1; number <= 4; number++)
            write_step(j, c, small, number);
        CHECK_OK(ckpt_close(c));
        c = open_container(j, CKPT_APPEND, i == 3 ? "sync=off subfiles=0" : "sync=off");
        CHECK_OK(ckpt_compact(c, (ckpt_meter){0}));
        CHECK_OK(ckpt_close(c));
        CHECK_EQ(anatomy_of(j->path, 4).subfile_count, i == 2 ? 3 : 0);
        check_protected(j, small, 3);
        check_protected(j, small, 4);
    }
}

CASE(writing, keep_bounds_the_file) {
    ckpt_container *c = open_container(j, CKPT_CREATE, "sync=off keep=2 parity=4+2 align=4096");
    rng r = {7};
    uint64_t largest = 0;
    for (int64_t number = 1; number <= 40; number++) {
        write_step(j, c, (content){100 * KIB + rng_below(&r, 100 * KIB), 5}, number);
        largest = ckpt__max(largest, find_step(c, number).stored_bytes * 3 / 2);
        CHECK_BELOW(file_size(j->path), 4 * largest + 200 * KIB);
    }
    CHECK_OK(ckpt_close(c));
}

CASE(writing, a_bad_value_of_the_option_is_refused) {
    const char *const values[] = {"on",  "16",    "0+1", "16+0", "33+1",
                                  "4+9", "4+1+1", "+1",  "4+",   "4+-1"};
    for (size_t i = 0; i < LENGTH_OF(values); i++) {
        CHECK_ALL(j,
                  ckpt_open(j->comm, j->path, CKPT_CREATE, text("parity=%s", values[i]),
                            &(ckpt_container *){0}),
                  CKPT_EARG);
        CHECK_ERROR_HAS("such as 16+1");
    }
}

CASE(writing, a_local_step_has_its_parity_once_it_is_drained) {
    if (leads(j)) make_dirs(text("%s/node", j->dir));
    meet(j);
    ckpt_container *c =
        open_container(j, CKPT_CREATE, text("sync=off parity=4+1 local_dir=\"%s/node\"", j->dir));
    write_step(j, c, small, 1);
    CHECK_OK(ckpt_repair(c, NULL));
    CHECK_OK(ckpt_close(c));
    check_protected(j, small, 1);
}

CASE(writing, repair_mends_a_routed_file_that_became_a_read_only_subfile) {
    enum { BYTES = 4 * MIB + 5 };
    ckpt_container *c = open_container(
        j, CKPT_CREATE, text("sync=off parity=4+1 subfiles=1 stage_dir=\"%s\"", j->dir));
    ckpt_writer *w = begin_checkpoint(c, 1);
    const char *path = NULL;
    if (j->rank == 0) CHECK_OK(ckpt_route_write(w, "large", 0, &path));
    if (path) write_file(path, random_bytes(1, BYTES), BYTES);
    CHECK_OK(ckpt_commit(w, true));
    CHECK_OK(ckpt_close(c));
    if (!leads(j)) return;
    obey_permissions();
    path = anatomy_of(j->path, 1).subfiles[0];
    for (int kind = 0; kind < 3; kind++) {
        struct stat info;
        CHECK(stat(path, &info) == 0 && chmod(path, 0600) == 0);
        if (kind == 0) flip_byte(path, MIB);
        if (kind == 1) CHECK(truncate(path, MIB) == 0);
        CHECK((kind == 2 ? unlink(path) : chmod(path, info.st_mode)) == 0);
        CHECK_EQ(health_of(j->path, 1), REPAIRABLE);
        CHECK_OK(repair(j->path));
        CHECK_EQ(health_of(j->path, 1), SOUND);
        CHECK(stat(path, &info) == 0 && (info.st_mode & 0222) == 0);
    }
}
