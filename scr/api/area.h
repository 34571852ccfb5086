/* The staging area of one output or restart: a directory that all ranks share, hidden in the
 * prefix, or one for each node. Files lie in it by their names, so it mirrors the prefix.
 * Each rank removes the files that it answers for, so that none has to walk them all. */
#ifndef CKPT_SCR_AREA_H
#define CKPT_SCR_AREA_H

#include "config.h"
#include "paths.h"
#include "util/stage.h"

/* Zeroed is closed. */
typedef struct {
    const ckpt_scr_world *sharers; /* the ranks that see it; the first holds `stage` */
    ckpt_stage stage;
    int place; /* the world rank of that first one */
    char directory[PATH_MAX];
    const char *files;     /* the mirror of the prefix, in `directory` */
    const char *last_made; /* a path whose directories exist */
    ckpt_buffer removals;  /* const char *: paths */
    ckpt_arena arena;
    bool has_stale_caches; /* it is in a prefix that promises only close-to-open consistency */
} ckpt_scr_area;

/* Local. Removes what killed runs left in the prefix, and on this node. One rank calls each. */
void ckpt__scr_sweep_prefix(const ckpt_scr_settings *settings);
void ckpt__scr_sweep_node(const ckpt_scr_settings *settings);

/* Collective. `node` is NULL for an area in the prefix. Close the area whatever the outcome. */
ckpt_status ckpt__scr_area_open(ckpt_scr_area *area, const ckpt_scr_settings *settings,
                                const ckpt_scr_world *world, const ckpt_scr_world *node);
/* Local. As stat(), of a file in the area or at its real path, which another node may have changed.
 * It is called for every file, so it asks the server only where that is needed. */
int ckpt__scr_area_stat(const ckpt_scr_area *area, const char *path, struct stat *info);
/* Collective. Once the adopted files are gone, `leftover`, unless NULL, is shown what remains. Its
 * failure is returned, on one rank. */
ckpt_status ckpt__scr_area_close(ckpt_scr_area *area, ckpt_scr_tree_visitor leftover,
                                 void *context);

/* The path of a file in the area. It fits a program's buffer if the area's own path leaves any
 * room. */
ckpt_scr_path ckpt__scr_area_path(const ckpt_scr_area *area, const char *name);
/* Gives that path, kept until the area closes, and makes its directories. */
ckpt_status ckpt__scr_area_prepare(ckpt_scr_area *area, const char *name, const char **path);
/* This rank will remove `path`, which must live until the area closes. */
void ckpt__scr_area_adopt(ckpt_scr_area *area, const char *path);

/* Writes a file's content to the empty file `fd`. */
typedef struct {
    ckpt_status (*write)(const void *context, int fd);
    const void *context;
    /* May be NULL. Tells whether a read-only file has that content, so that a link will do. */
    bool (*find)(const void *context, ckpt_scr_path *path);
} ckpt_scr_content;

/* Creates and adopts a file that no other rank creates. */
ckpt_status ckpt__scr_area_create(ckpt_scr_area *area, const char *name, ckpt_scr_content content);
/* Local. Any ranks that share the area may call this for one name: the first runs `task`, and the
 * rest wait for its outcome. */
ckpt_status ckpt__scr_area_once(ckpt_scr_area *area, const char *name,
                                ckpt_status (*task)(void *context), void *context);
/* The same, with the task of creating the file. */
ckpt_status ckpt__scr_area_create_once(ckpt_scr_area *area, const char *name,
                                       ckpt_scr_content content);

#endif
