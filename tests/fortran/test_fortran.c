/* The Fortran module. Most checks are in fortran_worker.f90; those here see its files from C. */
#include "tests/support/test.h"

static void scenario(int ranks, const char *name) {
    run_result job = RUN_MPI(ranks, "fortran_worker", name);
    ASSERT_RAN(job);
    cr_assert_str_eq(job.out, text("ranks: %d\n", ranks));
}

Test(fortran, an_array_reads_in_c_with_its_dimensions_reversed) {
    scenario(3, "write_section");
    double u[7][4][5];
    ckpt_box whole = {.ndims = 3, .shape = {7, 4, 5}, .count = {7, 4, 5}};
    ckpt_container *c;
    ckpt_reader *r;
    ASSERT_OK(ckpt_open_serial(scratch("run.ckpt"), CKPT_READ, NULL, &c));
    ASSERT_OK(ckpt_restart(c, &r));
    ASSERT_OK(ckpt_get_array(r, "u", CKPT_F64, &whole, u, 0));
    ASSERT_OK(ckpt_finish(r, true));
    ASSERT_OK(ckpt_close(c));
    for (int k = 0; k < 7; k++)
        for (int j = 0; j < 4; j++)
            for (int i = 0; i < 5; i++)
                cr_assert_eq(u[k][j][i], 100 * (i + 1) + 10 * (j + 1) + k + 1);
}

Test(fortran, an_array_reads_in_hdf5_with_its_dimensions_reversed) {
#ifndef CKPT_HAVE_HDF5
    cr_skip_test("this build has no HDF5");
#endif
    if (RUN("h5dump", "--version").status != 0) cr_skip_test("h5dump is missing");
    scenario(3, "write_section");
    ASSERT_RAN(RUN("ckpt-convert", "to-hdf5", "run.ckpt", "run.h5"));
    run_result dump = RUN("h5dump", "-d", "/step_1/u", "-s", "5,2,1", "-c", "1,1,1", "run.h5");
    ASSERT_CONTAINS(dump.out, "( 7, 4, 5 )");
    ASSERT_CONTAINS(dump.out, "(5,2,1): 236");
}

Test(fortran, sections_of_ghosted_arrays_restart_on_other_rank_counts) {
    scenario(3, "write_section");
    scenario(2, "read_section");
    scenario(7, "read_section");
}

Test(fortran, a_program_learns_whether_its_step_is_local) {
    scenario(2, "local_tier");
}

Test(fortran, every_type_and_rank_is_stored) {
    scenario(1, "types");
}

Test(fortran, logicals_strings_and_halves_have_portable_forms_and_gets_convert) {
    scenario(2, "versions");
}

Test(fortran, fields_of_derived_types_are_borrowed_not_copied) {
    scenario(4, "fields");
}

Test(fortran, attributes_keep_their_type_and_lose_their_padding) {
    scenario(2, "attributes");
}

Test(fortran, files_go_through_memory_and_paths) {
    scenario(3, "files");
}

Test(fortran, history_is_edited_and_listed) {
    scenario(2, "history");
}

Test(fortran, one_ranks_bad_put_fails_the_commit_on_all_with_its_cause) {
    scenario(3, "bad_puts");
}

Test(fortran, a_variable_of_the_wrong_size_or_type_fails_the_finish) {
    scenario(2, "bad_gets");
}

Test(fortran, rows_patches_and_movers_restart_on_other_rank_counts) {
    ASSERT_RAN(RUN_MPI(3, "fortran_mesh_worker", "write"));
    ASSERT_RAN(RUN_MPI(2, "fortran_mesh_worker", "read"));
    ASSERT_RAN(RUN_MPI(2, "fortran_mesh_worker", "mistakes"));
    /* Fortran's id 1 is C's id 0. */
    ASSERT_CONTAINS(RUN("ckpt-inspect", "dump", "run.ckpt", "velocity", "--box", "0").out,
                    "[0,0] 1 -1\n");
}

Test(fortran, the_example_gives_the_same_bits_on_any_rank_counts) {
    make_dirs(scratch("steady"));
    run_options steady = {.ranks = 1, .dir = scratch("steady")};
    const int ranks[] = {4, 3, 7};
    for (size_t i = 0; i < LENGTH_OF(ranks); i++) {
        run_result moved = RUN_MPI(ranks[i], "plate");
        ASSERT_RAN(moved);
        ASSERT_CONTAINS(moved.out, text("step %zu: ", 10 * (i + 1)));
        ASSERT_RAN(run_with(steady, LIST("plate")));
    }
    ASSERT_RAN(RUN_SHELL("ckpt-inspect cat plate.ckpt u >moved.raw && "
                         "ckpt-inspect cat steady/plate.ckpt u >steady.raw"));
    cr_assert(same_content(scratch("moved.raw"), scratch("steady.raw")));
}
