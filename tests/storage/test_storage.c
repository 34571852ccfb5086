/* Storage that is not at hand: Lustre, large pages, and MPI-IO drivers that refuse a file. */
#include "tests/support/test.h"
#include "util/bytes.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

enum { KIB = 1 << 10, MIB = 1 << 20 };

static void expect(run_result job, const char *part) {
    ASSERT_RAN(job);
    ASSERT_CONTAINS(job.out, part);
}

static void expect_failure(run_result job, const char *part) {
    cr_assert_gt(job.status, 0, "%s", job.report);
    ASSERT_CONTAINS(job.err, part);
}

/* ---- Direct I/O ---- */

Test(direct, a_transfer_that_is_not_aligned_enough_goes_through_the_cache) {
    struct statfs system;
    if (statfs(scratch_dir(), &system) == 0 && system.f_type == TMPFS_MAGIC)
        cr_skip_test("tmpfs has nothing but the page cache");
    run_options paged = {.ranks = 1, .env = LIST("LD_PRELOAD=" LARGE_PAGES)};
    const char *options = "direct=on align=4K";
    run_result job = run_with(paged, LIST("storage_worker", "now.ckpt", options));
    expect(job, "refused a write");
    expect(job, "refused a read");
    expect(run_with(paged, LIST("storage_worker", "later.ckpt", options, "async")),
           "refused a write");
}

/* ---- MPI-IO ---- */

Test(mpi_io, moves_the_bytes_unless_it_refuses_the_alias) {
    const char *options = "direct=off sync=off";
    expect(RUN_MPI(1, "storage_worker", "a.ckpt", options), "written by MPI");
    expect(RUN_MPI(2, "storage_worker", "b.ckpt", options, "no-alias"), "written by POSIX");
}

Test(mpi_io, hints_reach_it_by_the_file_s_name_or_else_the_commit_says_why) {
    const char *options = "direct=off sync=off mpi.access_style=sequential";
    expect(RUN_MPI(1, "storage_worker", "a.ckpt", options, "no-alias"),
           "written by MPI; hinted opens 2;");
    expect_failure(RUN_MPI(1, "storage_worker", "a:b.ckpt", options, "no-alias"), "mpi.KEY");
}

Test(mpi_error, on_one_rank_ends_the_job_as_the_communicator_s_handler_says) {
    run_options three = {.ranks = 3, .timeout_s = 20};
    run_result job = run_with(three, LIST("storage_worker", "a.ckpt", "", "error"));
    cr_assert_gt(job.status, 0, "%s", job.report);
    ASSERT_EXIT(run_with(three, LIST("storage_worker", "b.ckpt", "", "error", "handler")), 42);
}

/* ---- Lustre: layouts are built field by field, as lustre_user.h lists them ---- */

enum { V1 = 0x0BD10BD0, V3 = 0x0BD30BD0, COMP_V1 = 0x0BD60BD0, INIT = 0x10, EXTENSION = 0x40 };

static ckpt_buffer plain(uint32_t magic, uint32_t size, uint16_t count) {
    ckpt_buffer out = {0};
    ckpt__put_le(&out, magic, 4);
    ckpt__put_le(&out, 1, 4);  /* lmm_pattern: RAID 0 */
    ckpt__put_zeros(&out, 16); /* lmm_oi */
    ckpt__put_le(&out, size, 4);
    ckpt__put_le(&out, count, 2);
    ckpt__put_le(&out, 0xFFFF, 2); /* lmm_stripe_offset */
    if (magic == V3) ckpt__buffer_add(&out, (char[16]){"flash"}, 16);
    return out;
}

typedef struct {
    uint32_t flags, size;
    uint16_t count;
} part;

static ckpt_buffer composite(const part *parts, size_t count) {
    ckpt_buffer out = {0};
    size_t first = 32 + 48 * count;
    ckpt__put_le(&out, COMP_V1, 4);
    ckpt__put_le(&out, first + 32 * count, 4);
    ckpt__put_zeros(&out, 6); /* lcm_layout_gen and lcm_flags */
    ckpt__put_le(&out, count, 2);
    ckpt__put_zeros(&out, 16);
    for (size_t i = 0; i < count; i++) {
        ckpt__put_le(&out, i + 1, 4);
        ckpt__put_le(&out, parts[i].flags, 4);
        ckpt__put_le(&out, i << 30, 8);
        ckpt__put_le(&out, i + 1 < count ? (i + 1) << 30 : UINT64_MAX, 8);
        ckpt__put_le(&out, first + 32 * i, 4);
        ckpt__put_le(&out, 32, 4);
        ckpt__put_zeros(&out, 16);
    }
    for (size_t i = 0; i < count; i++) {
        ckpt_buffer layout = plain(V1, parts[i].size, parts[i].count);
        ckpt__buffer_add(&out, layout.data, layout.size);
        ckpt__buffer_free(&layout);
    }
    return out;
}

static void give_layout(const char *owner, ckpt_buffer layout) {
    write_file(scratch("layouts/%s", owner), layout.data, layout.size);
    ckpt__buffer_free(&layout);
}

static void stripe_directory(ckpt_buffer layout) {
    struct stat info;
    cr_assert_eq(stat(scratch_dir(), &info), 0);
    give_layout(text("%llu", (unsigned long long)info.st_ino), layout);
}

/* MPI-IO cannot create the file, as with Open MPI on Lustre, nor could it read the name. */
static run_result on_lustre(const char *options, int refusal) {
    make_dirs(scratch("layouts"));
    remove_tree(scratch("a:b.ckpt"));
    return run_with(
        (run_options){.ranks = 1,
                      .env = LIST("LD_PRELOAD=" FAKE_LUSTRE, text("LAYOUTS=%s", scratch("layouts")),
                                  refusal ? text("REFUSAL=%d", refusal) : NULL)},
        LIST("storage_worker", "a:b.ckpt", text("sync=off %s", options), "no-name"));
}

Test(lustre, a_container_takes_all_targets_unless_a_layout_was_chosen) {
    expect(on_lustre("", 0), "48 stripes of 1048576;");
    give_layout("root", plain(V1, MIB, 1));
    expect(on_lustre("", 0), "48 stripes of 1048576;");
    give_layout("root", plain(V1, MIB, 4));
    expect(on_lustre("", 0), "\n4 stripes of 1048576;");
    stripe_directory(plain(V1, MIB, 1));
    expect(on_lustre("", 0), "\n1 stripes of 1048576;");
    stripe_directory(plain(V3, 2 * MIB, 1));
    expect(on_lustre("", 0), "align 2097152;\n1 stripes of 2097152;");
}

Test(lustre, a_refusal_of_wide_striping_costs_only_speed) {
    give_layout("root", plain(V1, MIB, 1));
    expect(on_lustre("", ENOSPC), "\n1 stripes of 1048576;");
    expect(on_lustre("", ENOTTY), "\n1 stripes of 1048576;");
    cr_assert_str_eq(list_dir(scratch_dir()), "a:b.ckpt layouts");
}

Test(lustre, hints_set_the_layout_or_fail_by_name) {
    stripe_directory(plain(V1, MIB, 2));
    expect(on_lustre("mpi.striping_factor=16 mpi.striping_unit=4194304", 0),
           "align 4194304;\n16 stripes of 4194304;");
    expect(on_lustre("io=posix MPI.Striping_Factor=-1", 0), "48 stripes");
    expect_failure(on_lustre("mpi.striping_unit=4M", 0), "mpi.striping_unit=4M");
    expect_failure(on_lustre("mpi.striping_unit=1000000", 0), "refuses the striping hints");
    cr_assert_str_eq(list_dir(scratch_dir()), "layouts");
}

Test(lustre, a_progressive_layout_is_aligned_to_its_last_component_with_data) {
    part parts[] = {{INIT, MIB, 1}, {0, 2 * MIB, 4}, {0, 8 * MIB, 32}, {EXTENSION, 64 * KIB, 0}};
    stripe_directory(composite(parts, 3));
    expect(on_lustre("", 0), "align 8388608;\n32 stripes of 8388608;");
    stripe_directory(composite(parts, 4));
    expect(on_lustre("", 0), "align 8388608;\n32 stripes of 8388608;");
    ckpt_buffer cut = composite(parts, 3);
    cut.size -= 8;
    stripe_directory(cut);
    expect(on_lustre("", 0), "align 1048576;\n0 stripes of 0;");
}

Test(lustre, very_small_and_very_large_stripes_keep_their_boundaries) {
    stripe_directory(plain(V1, 192 * KIB, 4));
    expect(on_lustre("", 0), text("align %d;", 6 * 192 * KIB));
    stripe_directory(plain(V1, 24 * MIB, 4));
    expect(on_lustre("", 0), text("align %d;", 12 * MIB));
}

Test(lustre, one_rank_of_each_node_writes_and_to_its_share_of_the_targets) {
    stripe_directory(plain(V1, MIB, 4));
    const char *const *env = LIST("LD_PRELOAD=" FAKE_LUSTRE ":" PRETEND_NODES, "PRETEND_NODES=2",
                                  text("LAYOUTS=%s", scratch("layouts")));
    run_result job = run_with((run_options){.ranks = 4, .env = env},
                              LIST("storage_worker", "a.ckpt", "sync=off"));
    for (int rank = 0; rank < 4; rank++)
        expect(job, text("rank %d wrote to %d targets;", rank, rank % 2 ? 0 : 2));
}
