#include "tests/scr/program.h"

#include "util/checksum.h"

#include <inttypes.h>

enum { MAX_CASES = 200 };

worker me;
const char *prefix;
char **arguments;

static struct {
    const char *name;
    void (*body)(void);
} cases[MAX_CASES];
static size_t case_count;

void add_case(const char *name, void (*body)(void)) {
    cases[case_count].name = name;
    cases[case_count++].body = body;
}

int main(int argc, char **argv) {
    me = worker_start(&argc, &argv);
    static char working[SCR_MAX_FILENAME];
    CHECK(argc > 1 && getcwd(working, sizeof working));
    prefix = working;
    arguments = argv + 2;
    size_t i = 0;
    while (i < case_count && strcmp(cases[i].name, argv[1]) != 0)
        i++;
    CHECK_THAT(i < case_count, "no case is named %s", argv[1]);
    cases[i].body();
    return worker_finish();
}

void check_text(const char *file, int line, const char *got, const char *expected) {
    if (got == expected || (got && expected && strcmp(got, expected) == 0)) return;
    worker_fail(file, line, "got \"%s\", not \"%s\"", got ? got : "NULL",
                expected ? expected : "NULL");
}

void begin(const char *settings) {
    CHECK(!SCR_Configf("SCR_CACHE_BASE=%s/cache", prefix));
    char *rest = text("%s", settings);
    while (rest)
        CHECK(!SCR_Config(strsep(&rest, ";")));
    SUCCEEDS(SCR_Init());
}

void begin_asking(const char *settings) {
    begin(settings);
    (void)offered();
}

void check_unstaged(void) {
    const char *places[] = {text("%s/.scr/stage", prefix), text("%s/cache", prefix)};
    MPI_Barrier(MPI_COMM_WORLD);
    const char *checkpoints = text("ckpt-%d", (int)geteuid());
    for (size_t i = 0; i < LENGTH_OF(places); i++)
        if (file_exists(places[i]) && strcmp(list_dir(places[i]), checkpoints) != 0)
            CHECK_TEXT(list_dir(places[i]), "");
    MPI_Barrier(MPI_COMM_WORLD);
}

void end(void) {
    SUCCEEDS(SCR_Finalize());
    check_unstaged();
}

char *rank_file(const char *dataset, int rank) {
    return text("%s/rank_%d", dataset, rank);
}

char *routed(const char *name) {
    char path[SCR_MAX_FILENAME];
    CHECK_THAT(SCR_Route_file(name, path) == SCR_SUCCESS, "cannot route %s", name);
    return text("%s", path);
}

static void *content(const char *name, int version, size_t *size) {
    uint64_t seed = ckpt__checksum(name, strlen(name));
    *size = 1000 + seed % 5000; /* the same in each version, so that only the bytes tell */
    return random_bytes(seed + (uint64_t)version, *size);
}

void fill(const char *path, const char *name, int version) {
    size_t size = 0;
    const void *bytes = content(name, version, &size);
    write_file(path, bytes, size);
}

bool holds(const char *path, const char *name, int version) {
    size_t size = 0;
    const void *bytes = content(name, version, &size);
    return file_exists(path) && file_size(path) == size &&
           memcmp(read_file(path, NULL), bytes, size) == 0;
}

bool is_real(const char *name, int version) {
    return holds(text("%s/%s", prefix, name), name, version);
}

void put(const char *name, int version) {
    fill(routed(name), name, version);
}

void expect(const char *name, int version) {
    CHECK_THAT(holds(routed(name), name, version), "%s is not version %d", name, version);
}

void write_dataset(const char *dataset, int flags, int version) {
    SUCCEEDS(SCR_Start_output(dataset, flags));
    put(rank_file(dataset, me.rank), version);
    SUCCEEDS(SCR_Complete_output(1));
    check_unstaged();
}

char *offered(void) {
    char name[SCR_MAX_FILENAME] = "";
    int flag = -1;
    SUCCEEDS(SCR_Have_restart(&flag, name));
    CHECK(flag == (*name != '\0'));
    return text("%s", name);
}

void restart_from(const char *dataset, int version) {
    char name[SCR_MAX_FILENAME];
    CHECK_TEXT(offered(), dataset);
    SUCCEEDS(SCR_Start_restart(name));
    CHECK_TEXT(name, dataset);
    expect(rank_file(dataset, me.rank), version);
    SUCCEEDS(SCR_Complete_restart(1));
    check_unstaged();
}

void reject(const char *dataset) {
    CHECK_TEXT(offered(), dataset);
    SUCCEEDS(SCR_Start_restart(NULL));
    FAILS(SCR_Complete_restart(me.rank != me.size - 1));
    check_unstaged();
}

char *datasets(void) {
    ckpt_container *c = NULL;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    int64_t current = -1;
    CHECK_OK(ckpt_open_serial(text("%s/scr.ckpt", prefix), CKPT_READ, NULL, &c));
    CHECK_OK(ckpt_list_steps(c, &steps, &count));
    if (ckpt_get_current(c, &current) != CKPT_OK) current = -1;
    char *list = text("%s", "");
    for (size_t i = 0; i < count; i++)
        list =
            text("%s%s%" PRId64 ":%s%s%s", list, i > 0 ? " " : "", steps[i].number, steps[i].label,
                 steps[i].flags & CKPT_FAILED ? "!" : "", steps[i].number == current ? "*" : "");
    CHECK_OK(ckpt_close(c));
    MPI_Barrier(MPI_COMM_WORLD);
    return list;
}

static void flip(const char *name, int version) {
    size_t size = 0, total = 0;
    const void *bytes = content(name, version, &size);
    const char *container = read_file("scr.ckpt", &total);
    const char *found = memmem(container, total, bytes, size);
    CHECK(found);
    flip_byte("scr.ckpt", (uint64_t)(found - container) + size / 2);
}

void damage(const char *name, int version) {
    ALONE(flip(name, version));
    ALONE(remove_tree(text("%s/cache/ckpt-%d", prefix, (int)geteuid())));
}
