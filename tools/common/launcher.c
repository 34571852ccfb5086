#include "launcher.h"

#include <stdlib.h>

/* The first variable that is set decides. Sizes come before ranks, since they tell more. Slurm's
 * come last, since an mpiexec inside a Slurm job passes on those of the step that runs its daemons.
 * SLURM_NTASKS and SLURM_PROCID would not do: a batch script has them too, and is one process. */
static const struct {
    const char *name;
    bool is_size; /* otherwise it is this process's rank */
} variables[] = {
    {"OMPI_COMM_WORLD_SIZE", true}, {"PMI_SIZE", true},     {"MV2_COMM_WORLD_SIZE", true},
    {"PMIX_RANK", false},           {"PMI_RANK", false},    {"PMI_ID", false},
    {"PALS_RANKID", false},         {"ALPS_APP_PE", false}, {"SLURM_STEP_NUM_TASKS", true},
};

cli_launcher cli_find_launcher(void) {
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *text = getenv(variables[i].name);
        if (!text || !*text) continue;
        long value = strtol(text, NULL, 10);
        if (variables[i].is_size && value == 1) break;
        return (cli_launcher){variables[i].name, value > 0};
    }
    return (cli_launcher){0};
}
