/* Commits and restarts with io=collective, on each MPI-IO layer of this MPI. */
#include "tests/support/test.h"

static const char *const layers[] = {"ompio", "romio321"};

static size_t layer_count(void) {
    return strcmp(MPI_FAMILY, "openmpi") == 0 ? LENGTH_OF(layers) : 1;
}

/* Open MPI aggregates only from three ranks up. */
static run_result restart(size_t layer, const char *options, const char *word, bool bad_sector) {
    run_options how = {.ranks = 4,
                       .timeout_s = 60,
                       .env = LIST(text("OMPI_MCA_io=%s", layers[layer]), "LD_PRELOAD=" BAD_SECTOR,
                                   bad_sector ? "BAD_BYTE=30000000" : "BAD_BYTE=-1")};
    return run_with(how, LIST("collective_worker", text("io=collective %s", options), word));
}

static void expect(run_result job, const char *part) {
    ASSERT_RAN(job);
    ASSERT_CONTAINS(job.out, part);
}

Test(collective_read, moves_all_the_payload_and_an_unchanged_layout_takes_one_call) {
    for (size_t layer = 0; layer < layer_count(); layer++)
        for (int aggregates = 0; aggregates < 2; aggregates++) {
            run_result job = restart(layer, aggregates ? "mpi.romio_cb_read=enable" : "",
                                     aggregates ? "no-alias" : "", false);
            expect(job, "axis 0: 100% collective in 1 calls, 0% independent;");
            expect(job, "axis 1: 100% collective");
        }
}

Test(collective_read, a_file_that_mpi_refuses_is_read_anyway_unless_there_are_hints) {
    expect(restart(0, "", "refused", false), "axis 1: 0% collective");
    expect(restart(0, "mpi.cb_nodes=2", "refused", false), "leave out the mpi.KEY options");
}

Test(collective_read, a_short_file_is_reported_on_all_ranks) {
    for (size_t layer = 0; layer < layer_count(); layer++)
        expect(restart(layer, "mpi.romio_cb_read=enable", "short", false), "the file ends before");
}

Test(collective_read, a_read_error_is_reported_or_ends_a_job_whose_ranks_mpi_has_stranded) {
    if (strcmp(MPI_FAMILY, "mpich") == 0)
        expect(restart(0, "mpi.romio_cb_read=disable", "", true), "entry \"u\": cannot read");
    for (size_t layer = 0; layer < layer_count(); layer++) {
        run_result job = restart(layer, "mpi.romio_cb_read=enable", "hurried", true);
        cr_assert_neq(job.status, RUN_TIMED_OUT, "%s", job.report);
        cr_assert(job.status != 0 || strstr(job.out, "cannot read"), "%s", job.report);
    }
}

Test(collective_write, moves_all_the_payload_but_what_follows_the_last_stripe) {
    for (size_t layer = 0; layer < layer_count(); layer++)
        for (int aggregates = 0; aggregates < 2; aggregates++) {
            const char *options = aggregates ? "align=64K mpi.romio_cb_write=enable" : "align=4K";
            run_result job = restart(layer, options, "writing", false);
            expect(job, "written: 100% collective;");
            expect(job, "axis 1: ");
        }
}

Test(collective_write, bytes_that_mpi_loses_in_silence_fail_the_commit_on_all_ranks) {
    run_result job = restart(0, "", "lying", false);
    for (int rank = 0; rank < 4; rank++)
        expect(job, text("rank %d failed: a.ckpt: step 1: rank 3: MPI_File_write_at_all has lost",
                         rank));
}
