/* The programs of examples/meshes are killed, and resume on other numbers of ranks. */
#include "ckpt_tools.h"
#include "tests/support/test.h"

static const char *result_of(run_result job) {
    ASSERT_RAN(job);
    ASSERT_CONTAINS(job.out, "result at step");
    return strstr(job.out, "result at step");
}

static void assert_resumes_bit_for_bit(const char *program) {
    run_result killed = RUN_MPI(4, program, "run.ckpt", "50", "25");
    cr_assert_gt(killed.status, 0, "%s", killed.report);
    killed = RUN_MPI(3, program, "run.ckpt", "50", "37");
    cr_assert_gt(killed.status, 0, "%s", killed.report);
    run_result resumed = RUN_MPI(5, program, "run.ckpt", "50");
    ASSERT_CONTAINS(resumed.out, "from step 30 on 5 ranks");
    cr_assert_str_eq(result_of(resumed), result_of(RUN_MPI(1, program, "whole.ckpt", "50")));
}

/* What is stored owes nothing to the ranks, so this does not rest on the program's own digest. */
static void assert_stores_the_same(void) {
    ASSERT_RAN(RUN("ckpt-inspect", "diff", "run.ckpt", "whole.ckpt"));
    ASSERT_EXIT(RUN("ckpt-inspect", "diff", "run.ckpt", "whole.ckpt", "--step-b", "40"), 1);
}

Test(meshes, an_unstructured_mesh_is_partitioned_afresh_with_its_ghosts) {
    assert_resumes_bit_for_bit("unstructured");
    assert_stores_the_same();
}

Test(meshes, a_damaged_list_of_neighbours_sends_the_restart_to_the_checkpoint_before) {
    ASSERT_RAN(RUN_MPI(2, "unstructured", "run.%T.ckpt", "20"));
    run_result list = RUN("ckpt-inspect", "cat", "run.20.ckpt", "neighbours/values");
    size_t size = 0;
    const char *bytes = read_file(scratch("run.20.ckpt"), &size);
    const char *found = memmem(bytes, size, list.out, 64);
    cr_assert_not_null(found);
    flip_byte(scratch("run.20.ckpt"), (uint64_t)(found - bytes));
    run_result resumed = RUN_MPI(3, "unstructured", "run.%T.ckpt", "20");
    ASSERT_CONTAINS(resumed.out, "from step 10 ");
    cr_assert_str_eq(result_of(resumed), result_of(RUN_MPI(1, "unstructured", "whole.ckpt", "20")));
}

static ckpt_status count_block(void *patches, const ckpt_block *block) {
    ((int *)patches)[block->writer]++;
    return CKPT_OK;
}

/* Gives where the finest level starts, having checked that 5 ranks had equal shares of patches. */
static uint64_t check_balance(ckpt_container *c, int64_t step) {
    ckpt_reader *r = NULL;
    int patches[5] = {0};
    ASSERT_OK(ckpt_select(c, step, &r));
    for (int level = 0; level < 4; level++)
        ASSERT_OK(ckpt_each_block(r, text("level/%d", level), count_block, patches));
    for (int rank = 1; rank < 5; rank++)
        cr_assert(patches[rank] >= patches[0] - 1 && patches[rank] <= patches[0] + 1);
    const ckpt_box *finest = NULL;
    size_t count = 0;
    ASSERT_OK(ckpt_array_blocks(r, "level/3", NULL, &finest, &count));
    cr_assert_gt(count, 0);
    uint64_t start = finest->start[0];
    ASSERT_OK(ckpt_finish(r, true));
    return start;
}

Test(meshes, a_refined_mesh_regrids_and_rebalances) {
    assert_resumes_bit_for_bit("refined");
    assert_stores_the_same();
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(scratch("run.ckpt"), CKPT_READ, NULL, &c));
    cr_assert_lt(check_balance(c, 40), check_balance(c, 50), "the mesh did not follow the laser");
    ASSERT_OK(ckpt_close(c));
}

Test(meshes, particles_go_to_their_owners) {
    assert_resumes_bit_for_bit("particles");
}

Test(meshes, a_field_on_a_device_goes_through_movers) {
    assert_resumes_bit_for_bit("device");
    assert_stores_the_same();
}
