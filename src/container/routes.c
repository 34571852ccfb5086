#include "routes.h"

#include "util/paths.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

static ckpt_route *find(const ckpt_routes *routes, const char *name, size_t length) {
    const uint64_t *index =
        ckpt__table_find(&routes->by_name, ckpt__hash(name, length), sizeof *index);
    return index ? &CKPT_ITEMS(ckpt_route, routes->all)[*index] : NULL;
}

ckpt_route *ckpt__routes_find(const ckpt_routes *routes, const char *name) {
    return find(routes, name, strlen(name));
}

ckpt_status ckpt__routes_add(ckpt_routes *routes, const char *name, ckpt_route **out) {
    *out = ckpt__routes_find(routes, name);
    if (*out) return CKPT_OK;
    uint64_t index = CKPT_COUNT(ckpt_route, routes->all);
    ckpt_route route = {.name = ckpt__arena_text(&routes->arena, name)};
    if (!route.name || !ckpt__buffer_reserve(&routes->all, sizeof route)) return CKPT_NO_MEMORY();
    CKPT_TRY(ckpt__table_set(&routes->by_name, ckpt__hash_text(name), &index, sizeof index));
    ckpt__buffer_add(&routes->all, &route, sizeof route);
    *out = &CKPT_ITEMS(ckpt_route, routes->all)[index];
    return CKPT_OK;
}

ckpt_status ckpt__routes_place(ckpt_routes *routes, ckpt_route *route, const char *base) {
    return ckpt__stage_path(&routes->stage, base, route->name, &routes->arena, &route->path);
}

bool ckpt__route_covers(size_t length, const char *name) {
    return !isdigit((unsigned char)name[length - 1]) || !isdigit((unsigned char)name[length]);
}

typedef struct {
    ckpt_routes *routes;
    ckpt_routed_visitor visit;
    void *context;
} stage_walk;

static ckpt_status visit_file(const stage_walk *walk, const char *path) {
    const char *name = path + strlen(walk->routes->stage.directory) + 1;
    for (size_t length = strlen(name); length > 0; length--) {
        ckpt_route *route = find(walk->routes, name, length);
        if (!route || !ckpt__route_covers(length, name)) continue;
        route->present = true;
        return walk->visit(walk->context, route, name, path);
    }
    return CKPT_FAIL(CKPT_EARG,
                     "\"%s\" was written beside the routed files, but no route covers it, so a "
                     "restart would lack it; route it too, or remove it before the commit",
                     name);
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

static ckpt_status visit_directory(const stage_walk *walk, const char *directory) {
    struct dirent **children = NULL;
    int count = scandir(directory, &children, NULL, by_bytes);
    ckpt_status status = count < 0 ? ckpt__fail_errno(errno, "cannot list %s", directory) : CKPT_OK;
    for (int i = 0; i < count; free(children[i++])) {
        const char *name = children[i]->d_name;
        if (status != CKPT_OK || strcmp(name, ".") == 0 || strcmp(name, "..") == 0) continue;
        const char *path = ckpt__path_join(&walk->routes->arena, directory, name);
        struct stat info;
        if (!path)
            status = CKPT_NO_MEMORY();
        else if (children[i]->d_type != DT_REG && lstat(path, &info) == 0 && S_ISDIR(info.st_mode))
            status = visit_directory(walk, path);
        else
            status = visit_file(walk, path);
    }
    free(children);
    return status;
}

/* A directory's route is in use if longer routes have all its files. */
static bool holds_files(const ckpt_route *route) {
    struct dirent **children = NULL;
    int count = scandir(route->path, &children, NULL, NULL);
    for (int i = 0; i < count; i++)
        free(children[i]);
    free(children);
    return count > 2; /* "." and ".." */
}

ckpt_status ckpt__routes_each_file(ckpt_routes *routes, ckpt_routed_visitor visit, void *context) {
    if (!routes->stage.directory) return CKPT_OK;
    CKPT_TRY(visit_directory(&(stage_walk){routes, visit, context}, routes->stage.directory));
    for (size_t i = 0; i < CKPT_COUNT(ckpt_route, routes->all); i++) {
        const ckpt_route *route = &CKPT_ITEMS(ckpt_route, routes->all)[i];
        if (!route->present && !holds_files(route))
            return CKPT_FAIL(CKPT_ENOENT, "entry \"%s\": it was routed to %s, but never created",
                             route->name, route->path);
    }
    return CKPT_OK;
}

void ckpt__routes_free(ckpt_routes *routes) {
    ckpt__stage_remove(&routes->stage);
    ckpt__arena_free(&routes->arena);
    ckpt__buffer_free(&routes->all);
    ckpt__table_free(&routes->by_name);
}
