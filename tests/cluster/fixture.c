#include "tests/cluster/fixture.h"

#include <stdlib.h>

enum { TIMEOUT_S = 30 };

/* A path in the directory that the cluster's script mounts everything under. */
static const char *in_cluster(const char *name) {
    const char *root = getenv("CKPT_CLUSTER");
    if (!root) give_up("these tests need the test cluster: run ./dev cluster");
    return text("%s/%s", root, name);
}

static const char *own_name(void) {
    return strrchr(scratch_dir(), '/') + 1;
}

/* Every node sees this directory, and none through a file system's client. */
static const char *cues(void) {
    return in_cluster(own_name());
}

static void use_clients(const char *mount) {
    setenv("CKPT_SCRATCH", in_cluster(mount), true);
    make_dirs(cues());
    setenv("CKPT_TEST_CUES", cues(), true);
}

void use_default_clients(void) {
    use_clients("fs");
}

void use_caching_clients(void) {
    use_clients("cached");
}

void mend_all_nodes(void) {
    ASSERT_RAN(RUN_SHELL("for node in n0 n1 n2; do '%s' mend $node; done", CLUSTER_SCRIPT));
}

run_options across(const char *nodes) {
    run_options options = alone_on(nodes);
    for (const char *comma = nodes; comma; comma = strchr(comma + 1, ','))
        options.ranks++;
    return options;
}

run_options alone_on(const char *node) {
    return (run_options){.nodes = node, .timeout_s = TIMEOUT_S};
}

run_options with_env(run_options options, const char *setting) {
    const char **env = test_alloc(2 * sizeof *env);
    env[0] = setting;
    options.env = env;
    return options;
}

void await_job(const process *job, const char *name) {
    if (!run_await_output(job, text("awaiting %s\n", name)))
        cr_assert_fail("the job never came to await %s: %s", name, run_wait(job).report);
}

void cue(const char *name) {
    write_text(text("%s/%s", cues(), name), "");
}

void await_all_ranks(void) {
    ASSERT_RAN(RUN("flock", cues(), "true"));
}

void cut_off(const char *node) {
    ASSERT_RAN(RUN(CLUSTER_SCRIPT, "cut", node));
}

void mend(const char *node) {
    ASSERT_RAN(RUN(CLUSTER_SCRIPT, "mend", node));
}
