/* main() of every Criterion program. It prepares the environment that the tests inherit, and fails
 * a run in which no test started, which Criterion alone would pass. */
#include "tests/support/support.h"

#include <criterion/criterion.h>
#include <criterion/hooks.h>
#include <stdio.h>
#include <stdlib.h>

/* Defaults only: the caller's environment wins. */
static const char *const settings[][2] = {
    /* Any number of ranks on one machine, under any account, with no network. */
    {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
    {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
    {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
    {"OMPI_MCA_hwloc_base_binding_policy", "none"},
    {"OMPI_MCA_mpi_yield_when_idle", "1"},
    {"OMPI_MCA_ess_singleton_isolated", "1"},
    {"OMPI_MCA_pml", "ob1"},
    {"OMPI_MCA_btl", "self,vader"},
    {"UCX_TLS", "self,sm"},
    /* hwloc's plug-ins slow each start, and leak where no suppression can name them. */
    {"HWLOC_PLUGINS_PATH", "/dev/null"},
    /* Preloaded libraries come before the sanitizer's own. */
    {"ASAN_OPTIONS", "verify_asan_link_order=0:allocator_may_return_null=1"},
    {"UBSAN_OPTIONS", "print_stacktrace=1"},
};

static size_t tests_started;

ReportHook(PRE_INIT)(struct criterion_test *test) {
    if (!test->data->disabled) tests_started++;
}

/* Criterion looks main() up by name in each process that it starts. */
__attribute__((visibility("default"))) int main(int argc, char **argv) {
    for (size_t i = 0; i < LENGTH_OF(settings); i++)
        setenv(settings[i][0], settings[i][1], false);
    unsetenv("CKPT_OPTIONS");
    /* Each test's directory lies inside this one, so even a crashed test leaves nothing. */
    setenv("CKPT_SCRATCH", scratch_dir(), true);

    struct criterion_test_set *tests = criterion_initialize();
    bool passed = true;
    if (criterion_handle_args(argc, argv, true)) {
        passed = criterion_run_all_tests(tests) && tests_started > 0;
        if (tests_started == 0) fprintf(stderr, "%s: no test ran\n", argv[0]);
    }
    criterion_finalize(tests);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
