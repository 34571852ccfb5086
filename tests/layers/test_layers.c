/* The layers of docs/architecture.md. A room of the library includes only the rooms below it, a
 * client only the public headers and util/, and no modules include each other in a circle. */
#include "tests/support/test.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

/* From the bottom up. */
static const char *const rooms[] = {
    "include/",   "util/",       "format/",       "src/geometry/",  "src/arguments/",
    "src/comm/",  "src/sort/",   "src/rows/",     "src/storage/",   "src/tree/",
    "src/store/", "src/volume/", "src/catalog/",  "src/container/", "src/tier/",
    "src/read/",  "src/write/",  "src/maintain/", "src/api/",       "src/mpi/"};

/* What each client may include besides its own files and the public headers. The first match
 * counts. */
static const struct {
    const char *path, *uses[3];
} clients[] = {
    {"examples/", {NULL}},
    {"bindings/", {"util/"}},
    {"scr/metadata/", {"util/"}},
    {"scr/api/", {"util/", "scr/metadata/"}},
    {"tools/common/", {"util/"}},
    {"tools/inspect/map.c", {"util/", "tools/", "format/"}},
    {"tools/inspect/records.c", {"util/", "tools/", "format/"}}, /* dump */
    {"tools/inspect/", {"util/", "tools/common/"}},
    {"tools/edit/", {"util/", "tools/common/"}},
    {"tools/convert/", {"util/", "tools/common/", "scr/metadata/"}},
    {"tools/bench/", {"util/", "tools/common/"}},
};

/* One #include, as two paths from the root of the sources. */
typedef struct {
    const char *from, *to;
} edge;

typedef struct {
    edge edges[8192];
    size_t count;
} graph;

static bool starts_with(const char *path, const char *start) {
    return strncmp(path, start, strlen(start)) == 0;
}

/* Looks for a header where the compiler would. NULL if it is none of this project's. */
static const char *resolve(const char *file, const char *name) {
    const char *places[] = {text("%.*s/%s", (int)(strrchr(file, '/') - file), file, name), name,
                            text("include/%s", name)};
    for (size_t i = 0; i < LENGTH_OF(places); i++)
        if (access(text(SOURCE_DIR "/%s", places[i]), F_OK) == 0) return places[i];
    return NULL;
}

static graph *read_includes(void) {
    graph *g = test_alloc(sizeof *g);
    g->count = 0;
    glob_t found;
    cr_assert_eq(glob(SOURCE_DIR "/{include,util,format,src,scr,tools,bindings,examples}/"
                                 "{,*/,*/*/,*/*/*/}*.[ch]",
                      GLOB_BRACE, NULL, &found),
                 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *file = text("%s", found.gl_pathv[i] + sizeof SOURCE_DIR);
        char *rest = read_file(found.gl_pathv[i], NULL), name[256];
        for (const char *line; (line = strsep(&rest, "\n"));) {
            if (sscanf(line, " # include %*[\"<]%255[^\">]", name) != 1) continue;
            cr_assert_null(strstr(name, ".."), "%s climbs to %s", file, name);
            const char *header = resolve(file, text("%s", name));
            cr_assert_lt(g->count, LENGTH_OF(g->edges));
            if (header) g->edges[g->count++] = (edge){file, header};
        }
    }
    globfree(&found);
    cr_assert_gt(g->count, 0);
    return g;
}

/* LENGTH_OF(rooms) if the file lies in none. */
static size_t room_of(const char *file) {
    size_t room = 0;
    while (room < LENGTH_OF(rooms) && !starts_with(file, rooms[room]))
        room++;
    return room;
}

static bool is_allowed(edge e) {
    if (room_of(e.from) < LENGTH_OF(rooms)) return room_of(e.to) <= room_of(e.from);
    for (size_t i = 0; i < LENGTH_OF(clients); i++) {
        if (!starts_with(e.from, clients[i].path)) continue;
        bool allowed = starts_with(e.to, clients[i].path) || starts_with(e.to, "include/");
        for (size_t j = 0; j < LENGTH_OF(clients[i].uses) && clients[i].uses[j]; j++)
            allowed |= starts_with(e.to, clients[i].uses[j]);
        return allowed;
    }
    return false; /* a new directory needs its place in one of the two tables */
}

/* A module is x.c with x.h. */
static bool is_same_module(const char *a, const char *b) {
    return strlen(a) == strlen(b) && strncmp(a, b, strlen(a) - 1) == 0;
}

/* Keeps only the includes that lie on a circle of modules, or between two. It strikes out those
 * that nothing leads to, or that lead nowhere, until none is left to strike. */
static void keep_circles(graph *g) {
    for (size_t before = 0; before != g->count;) {
        before = g->count;
        for (size_t i = g->count; i-- > 0;) {
            edge e = g->edges[i];
            bool entered = false, left = false;
            for (size_t j = 0; j < g->count && !is_same_module(e.from, e.to); j++) {
                entered |= is_same_module(g->edges[j].to, e.from);
                left |= is_same_module(g->edges[j].from, e.to);
            }
            if (!entered || !left) g->edges[i] = g->edges[--g->count];
        }
    }
}

Test(rules, refuse_what_they_should) {
    cr_assert(is_allowed((edge){"src/read/a.c", "src/volume/b.h"}));
    cr_assert_not(is_allowed((edge){"src/volume/b.c", "src/read/a.h"}));
    cr_assert_not(is_allowed((edge){"src/api/a.c", "tools/common/b.h"}));
    cr_assert_not(is_allowed((edge){"scr/api/a.c", "src/comm/b.h"}));
    cr_assert_not(is_allowed((edge){"tools/inspect/ls.c", "format/b.h"}));
    cr_assert_not(is_allowed((edge){"src/attic/a.c", "util/b.h"}));

    graph *g = test_alloc(sizeof *g);
    const edge edges[] = {{"a.c", "b.h"}, {"b.h", "c.h"}, {"c.c", "a.h"},
                          {"d.c", "a.h"}, {"d.c", "d.h"}, {"c.c", "e.h"}};
    memcpy(g->edges, edges, sizeof edges);
    g->count = LENGTH_OF(edges);
    keep_circles(g);
    cr_assert_eq(g->count, 3);
}

Test(includes, keep_to_the_layers) {
    const graph *g = read_includes();
    for (const edge *e = g->edges; e < g->edges + g->count; e++)
        cr_expect(is_allowed(*e), "%s may not include %s", e->from, e->to);
}

Test(includes, make_no_circle) {
    graph *g = read_includes();
    keep_circles(g);
    for (const edge *e = g->edges; e < g->edges + g->count; e++)
        cr_expect_fail("on a circle: %s includes %s", e->from, e->to);
}

/* A client could declare an internal function itself, which no #include would show. */
Test(symbols, clients_call_only_what_the_library_exports) {
    ASSERT_RAN(RUN_SHELL(
        "names() { xargs -d'\\n' nm -P \"$@\" | cut -d' ' -f1 | grep '^ckpt_' | sort -u; };"
        "names -g --defined-only <'%s' | grep -vxFf '%s' >internal; names -u <'%s' >used",
        BUILD_DIR "/tests/layers/library.txt", SOURCE_DIR "/tests/package/exports.txt",
        BUILD_DIR "/tests/layers/clients.txt"));
    ASSERT_CONTAINS(read_file(scratch("internal"), NULL), "ckpt__open\n");
    ASSERT_CONTAINS(read_file(scratch("used"), NULL), "ckpt_each_entry\n");
    run_result both = RUN("comm", "-12", "internal", "used");
    ASSERT_RAN(both);
    cr_assert_str_empty(both.out, "clients call internal functions:\n%s", both.out);
}

/* Without -Werror: a wrong use must be an error under any flags. */
static run_result compile_collective(const char *body) {
    write_text(scratch("use.c"),
               text("#include \"src/comm/group.h\"\n"
                    "ckpt_agreed f(ckpt_group *g, ckpt_status local) { %s; return CKPT_ALL_OK; }\n",
                    body));
    return RUN(C_COMPILER, "-fsyntax-only", "-DCKPT_NO_MPI", text("-I%s", SOURCE_DIR),
               text("-I%s/include", SOURCE_DIR), scratch("use.c"));
}

Test(collectives, return_early_only_on_an_agreed_status) {
    ASSERT_RAN(compile_collective("CKPT_TRY_ALL(ckpt__agree(g, local))"));
    const char *wrong[] = {"CKPT_TRY(local)", "CKPT_TRY_ALL(local)", "if (local) return local"};
    for (size_t i = 0; i < LENGTH_OF(wrong); i++)
        cr_expect_eq(compile_collective(wrong[i]).status, 1, "%s compiles", wrong[i]);
}
