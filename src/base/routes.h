/* The routed files of one writer or reader: names, and their paths in its stage. Local. */
#ifndef CKPT_ROUTES_H
#define CKPT_ROUTES_H

#include "stage.h"
#include "table.h"

typedef struct {
    const char *name;
    const char *path;
    unsigned flags;
    int writer;
    bool present; /* a reader's copy is there */
} ckpt_route;

/* Zeroed is empty. */
typedef struct {
    ckpt_stage stage;
    ckpt_arena arena;
    ckpt_buffer all; /* ckpt_route, in order of first use */
    ckpt_table by_name;
} ckpt_routes;

/* NULL if there is none. A route stays in place until the next is added. */
ckpt_route *ckpt__routes_find(const ckpt_routes *routes, const char *name);
/* Finds the route, or adds it with no path. */
ckpt_status ckpt__routes_add(ckpt_routes *routes, const char *name, ckpt_route **out);
/* Gives the route a path in the stage, under `base`. */
ckpt_status ckpt__routes_place(ckpt_routes *routes, ckpt_route *route, const char *base);
/* Removes the stage with all its files. */
void ckpt__routes_free(ckpt_routes *routes);

#endif
