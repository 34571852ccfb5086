#include "routes.h"

ckpt_route *ckpt__routes_find(const ckpt_routes *routes, const char *name) {
    const uint64_t *index =
        ckpt__table_find(&routes->by_name, ckpt__hash(name, strlen(name)), sizeof *index);
    return index ? &CKPT_ITEMS(ckpt_route, routes->all)[*index] : NULL;
}

ckpt_status ckpt__routes_add(ckpt_routes *routes, const char *name, ckpt_route **out) {
    *out = ckpt__routes_find(routes, name);
    if (*out) return CKPT_OK;
    uint64_t index = CKPT_COUNT(ckpt_route, routes->all);
    ckpt_route route = {.name = ckpt__arena_text(&routes->arena, name)};
    if (!route.name || !ckpt__buffer_reserve(&routes->all, sizeof route)) return CKPT_NO_MEMORY();
    CKPT_TRY(
        ckpt__table_set(&routes->by_name, ckpt__hash(name, strlen(name)), &index, sizeof index));
    ckpt__buffer_add(&routes->all, &route, sizeof route);
    *out = &CKPT_ITEMS(ckpt_route, routes->all)[index];
    return CKPT_OK;
}

ckpt_status ckpt__routes_place(ckpt_routes *routes, ckpt_route *route, const char *base) {
    return ckpt__stage_path(&routes->stage, base, route->name, &routes->arena, &route->path);
}

void ckpt__routes_free(ckpt_routes *routes) {
    ckpt__stage_remove(&routes->stage);
    ckpt__arena_free(&routes->arena);
    ckpt__buffer_free(&routes->all);
    ckpt__table_free(&routes->by_name);
}
