/* A heat solver whose one command line serves the first start and every resume, on any number of
 * ranks. */
#include "checkpoint.h"

#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static const char USAGE[] =
    "usage: heat FILE [OPTION]...\n"
    "Resumes from the container FILE, or starts afresh if that holds no checkpoint.\n"
    "  --size N       cells along each edge of the cube (48)\n"
    "  --particles N  particles at the first start (10000)\n"
    "  --steps N      the step to stop at (100)\n"
    "  --every N      steps between checkpoints (20), or a time such as 30m\n"
    "  --kill-at N    send SIGKILL to one rank at this step, as a failing node would\n"
    "At SIGUSR1, or near the job's time limit, it saves a checkpoint and exits with status 75.\n";

enum { SIZE, PARTICLES, STEPS, EVERY, KILL_AT, SETTINGS };
enum { STOPPED_EARLY = 75 };

/* Gives the container's path, or NULL if the command line is wrong. */
static const char *parse(int argc, char **argv, long settings[SETTINGS], const char **interval) {
    static const struct option options[] = {{"size", required_argument, NULL, SIZE},
                                            {"particles", required_argument, NULL, PARTICLES},
                                            {"steps", required_argument, NULL, STEPS},
                                            {"every", required_argument, NULL, EVERY},
                                            {"kill-at", required_argument, NULL, KILL_AT},
                                            {NULL, 0, NULL, 0}};
    opterr = 0;
    for (int which; (which = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (which >= SETTINGS) return NULL;
        char *end;
        long value = strtol(optarg, &end, 10);
        if (which == EVERY) *interval = *end ? optarg : "0";
        if (which == EVERY && *end) {
            settings[EVERY] = INT32_MAX;
            continue;
        }
        if (end == optarg || *end || value < 0 || value > INT32_MAX) return NULL;
        settings[which] = value;
    }
    bool sensible = settings[EVERY] > 0 && settings[SIZE] <= 1 << 15;
    return sensible && optind == argc - 1 ? argv[optind] : NULL;
}

static ckpt_status start(ckpt_container *c, solver *s, long particles) {
    ckpt_status status = load_checkpoint(c, s);
    const char *why;
    if (ckpt_refused(c, &why) > 0 && s->rank == 0)
        fprintf(stderr, "heat: passed over a checkpoint: %s\n", why);

    if (status == CKPT_ENOENT)
        solver_initialize(s, particles);
    else if (status != CKPT_OK)
        return status;
    if (s->rank == 0)
        printf("%s at step %" PRId64 " on %d ranks\n", status == CKPT_OK ? "resuming" : "starting",
               s->step, s->ranks);
    return CKPT_OK;
}

static ckpt_status simulate(ckpt_container *c, solver *s, const long settings[SETTINGS]) {
    ckpt_status status = start(c, s, settings[PARTICLES]);
    for (bool stop = false; status == CKPT_OK && !stop && s->step < settings[STEPS];) {
        solver_advance(s);
        if (s->step == settings[KILL_AT] && s->rank == 0) raise(SIGKILL);
        bool due;
        status = ckpt_due(c, &due, &stop);
        due = due || s->step % settings[EVERY] == 0 || s->step == settings[STEPS];
        if (status != CKPT_OK || !due) continue;
        status = save_checkpoint(c, s);
        if (status == CKPT_OK && s->rank == 0) printf("saved step %" PRId64 "\n", s->step);
    }
    if (status != CKPT_OK) return status;

    uint64_t digest = solver_digest(s);
    if (s->rank == 0)
        printf("%s at step %" PRId64 ": %016" PRIx64 "\n",
               s->step < settings[STEPS] ? "stopped" : "result", s->step, digest);
    return CKPT_OK;
}

/* Gives main()'s result. All ranks come to the same one, so only the first explains it. */
static int run(int argc, char **argv, bool first_rank) {
    long settings[SETTINGS] = {[SIZE] = 48, [PARTICLES] = 10000, [STEPS] = 100, [EVERY] = 20};
    const char *interval = "0", *path = parse(argc, argv, settings, &interval);
    solver s;
    if (!path || solver_create(&s, (int)settings[SIZE]) != 0) {
        if (first_rank) fputs(path ? "heat: too many ranks; raise --size\n" : USAGE, stderr);
        return 2;
    }
    char options[100];
    snprintf(options, sizeof options, "signal=USR1 every=\"%s\"", interval);
    ckpt_container *c;
    ckpt_status status = ckpt_open(MPI_COMM_WORLD, path, CKPT_APPEND, options, &c);
    if (status == CKPT_OK) status = simulate(c, &s, settings);
    const char *why;
    if (ckpt_bypassed(c, &why) > 0 && first_rank)
        fprintf(stderr, "heat: the local tier was not used: %s\n", why);
    if (status == CKPT_OK) {
        status = ckpt_close(c);
        c = NULL;
    }
    if (status != CKPT_OK && first_rank) fprintf(stderr, "heat: %s\n", ckpt_last_error());
    ckpt_close(c);
    solver_destroy(&s);
    if (status != CKPT_OK) return 1;
    return s.step < settings[STEPS] ? STOPPED_EARLY : 0;
}

int main(int argc, char **argv) {
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    int result = run(argc, argv, rank == 0);
    MPI_Finalize();
    return result;
}
