/* Starts programs through env(1), and keeps their output in memory files, which never fill up. */
#include "tests/support/run.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { GRACE_S = 5, CLUSTER_SLOWNESS = 5 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

static int memory_file(const char *content) {
    int fd = memfd_create("run", MFD_CLOEXEC);
    size_t size = strlen(content);
    if (fd < 0 || pwrite(fd, content, size, 0) != (ssize_t)size)
        give_up("cannot make a memory file: %s", strerror(errno));
    return fd;
}

static char *path_of(int fd) {
    return text("/proc/self/fd/%d", fd);
}

static size_t count_words(const char *const *words) {
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

static const char *const *concatenate(const char *const *head, const char *const *tail) {
    size_t heads = count_words(head), tails = count_words(tail);
    const char **words = test_alloc((heads + tails + 1) * sizeof *words);
    for (size_t i = 0; i < heads + tails; i++)
        words[i] = i < heads ? head[i] : tail[i - heads];
    return words;
}

/* The caller's own LD_PRELOAD, if any, with the shim added. */
static const char *preload_setting(const char *const *env) {
    for (; env && *env; env++)
        if (strstr(*env, "LD_PRELOAD=") == *env) return text("%s:%s", *env, YIELD_SHIM);
    return "LD_PRELOAD=" YIELD_SHIM;
}

static const char *const *command_line(run_options options, const char *const *argv) {
    const char *const *words = LIST("env", "-C", options.dir ? options.dir : scratch_dir(),
                                    text("PATH=%s:%s", BUILD_DIR "/bin", getenv("PATH")));
    if (options.ranks > 0) {
        words = concatenate(words, LIST(MPIEXEC, "-n", text("%d", options.ranks)));
        if (options.nodes) words = concatenate(words, LIST("-hosts", options.nodes));
        words = concatenate(words, LIST("env"));
    } else if (options.nodes) {
        words = concatenate(words, LIST(CLUSTER_SCRIPT, "on", options.nodes, "env"));
    }
    words = concatenate(words, options.env);
    if (options.ranks > 0)
        words = concatenate(
            words, LIST(preload_setting(options.env), text("CKPT_TEST_RANKS=%d", options.ranks),
                        text("CKPT_TEST_ALARM=%d", options.timeout_s + 2 * GRACE_S)));
    return concatenate(words, argv);
}

static const char *describe(run_options options, const char *const *argv) {
    const char *command = options.ranks > 0 ? text("mpiexec -n %d ", options.ranks) : "";
    if (options.nodes) command = text("on %s: %s", options.nodes, command);
    for (const char *const *word = concatenate(options.env, argv); *word; word++)
        command = text("%s%s ", command, *word);
    return command;
}

/* On the cluster, a test that has MPICH feign two nodes gets two real ones. One that
 * pretends to have nodes and coherent storage gets a single client, so that this is true. */
static const char *nodes_for(run_options options) {
    if (!getenv("CKPT_CLUSTER")) return NULL;
    for (const char *const *env = options.env; env && *env; env++) {
        if (strstr(*env, "_CLIQUES=")) return "n0,n1";
        if (strstr(*env, "PRETEND_NODES=")) return "n0";
    }
    return options.nodes;
}

process run_start(run_options options, const char *const *argv) {
    options.nodes = nodes_for(options);
    if (options.timeout_s == 0) options.timeout_s = soaking() ? 1200 : 120;
    /* On the cluster, most storage calls wait for a server that competes for the same cores. */
    if (getenv("CKPT_CLUSTER")) options.timeout_s *= CLUSTER_SLOWNESS;
    process p = {.command = describe(options, argv),
                 .out_fd = memory_file(""),
                 .err_fd = memory_file(""),
                 .deadline = now() + options.timeout_s};
    int in_fd = memory_file(options.input ? options.input : "");

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, in_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, p.out_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, p.err_fd, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    char *const *words = (char *const *)command_line(options, argv);
    int error = posix_spawnp(&p.pid, "env", &files, &attributes, words, environ);
    if (error) give_up("cannot start %s: %s", p.command, strerror(error));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(in_fd);
    return p;
}

/* Leaves the child unreaped, so that its id stays ours. */
static bool has_ended(const process *p) {
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)p->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

static bool ends_by(const process *p, double deadline) {
    while (!has_ended(p) && now() < deadline)
        nap();
    return has_ended(p);
}

char *run_await_output(const process *p, const char *expected) {
    for (off_t seen = -1;; nap()) {
        bool last_look = has_ended(p) || now() >= p->deadline;
        off_t size = lseek(p->out_fd, 0, SEEK_CUR);
        char *out = size > seen ? read_file(path_of(p->out_fd), NULL) : NULL;
        if (out && strstr(out, expected)) return out;
        if (last_look) return NULL;
        seen = size;
    }
}

run_result run_wait(const process *p) {
    bool timed_out = !ends_by(p, p->deadline);
    if (timed_out) {
        /* The ranks are outside the group, so mpiexec must get the chance to end them. */
        kill(-p->pid, SIGTERM);
        if (!ends_by(p, now() + GRACE_S)) kill(-p->pid, SIGKILL);
    }
    int status = 0;
    if (waitpid(p->pid, &status, 0) < 0) give_up("cannot wait for %s", p->command);

    run_result result = {.status =
                             WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
    if (timed_out) result.status = RUN_TIMED_OUT;
    result.out = read_file(path_of(p->out_fd), &result.out_size);
    result.err = read_file(path_of(p->err_fd), NULL);
    result.report = text("%s%s\n--- stdout\n%.4000s--- stderr\n%.8000s", p->command,
                         timed_out ? "timed out" : text("ended with status %d", result.status),
                         result.out, result.err);
    close(p->out_fd);
    close(p->err_fd);
    return result;
}

run_result run_with(run_options options, const char *const *argv) {
    process p = run_start(options, argv);
    return run_wait(&p);
}
