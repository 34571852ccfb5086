/* The routed files of one writer or reader: names, and their paths in its stage. Local.
 * A route covers every name that begins with its own, since I/O libraries write `mesh.info` beside
 * `mesh`, or make `mesh` a directory. But it cuts no number: `rank_1` does not cover `rank_10`. */
#ifndef CKPT_ROUTES_H
#define CKPT_ROUTES_H

#include "util/stage.h"
#include "util/table.h"

/* An attribute of a route's name, which says that files lie beside it under longer names. */
#define CKPT_COMPANIONS_KEY "ckpt.companions"

typedef struct {
    const char *name;
    const char *path;
    unsigned flags;
    int writer;
    bool present;        /* a writer's route covers a file; a reader's stage has a copy at `path` */
    bool has_companions; /* a writer's: CKPT_COMPANIONS_KEY has been put */
    bool open;           /* a reader's: the caller has this path, and has not released it */
    unsigned users;      /* a reader's: the open routes and broadcasts that need the copy */
    const char *node_path; /* a reader's: after a broadcast, the copy that its node shares */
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
/* Tells whether a route of `length` bytes covers `name`, which begins with it. */
bool ckpt__route_covers(size_t length, const char *name);

typedef ckpt_status (*ckpt_routed_visitor)(void *context, ckpt_route *route, const char *name,
                                           const char *path);
/* Visits every file in the stage, in order of name, with the longest route that covers it. A file
 * that no route covers is a failure, and so is a route that covers no file. */
ckpt_status ckpt__routes_each_file(ckpt_routes *routes, ckpt_routed_visitor visit, void *context);
/* Removes the stage with all its files. */
void ckpt__routes_free(ckpt_routes *routes);

#endif
