/* An open container: one file or a series of them, and the ranks that share it. */
#ifndef CKPT_CONTAINER_H
#define CKPT_CONTAINER_H

#include "refusals.h"
#include "reuse.h"
#include "src/catalog/catalog.h"
#include "src/comm/nodes.h"
#include "src/store/store.h"
#include "timing.h"
#include "util/signals.h"

struct ckpt_container {
    ckpt_group group;
    ckpt_nodes nodes;
    ckpt_setup setup;
    ckpt_mode mode;
    char *name;       /* the path as given, for messages */
    ckpt_buffer path; /* absolute, with links resolved, and a NUL */
    ckpt_catalog *catalog;
    ckpt_failure doom; /* agreed: a header write's outcome is unknown, so only closing is left */

    ckpt_writer *writer;     /* between begin and commit */
    ckpt_writer *background; /* between ckpt_commit_async() and its outcome */
    struct ckpt_tier *tier;  /* NULL without local_dir */
    ckpt_slabs slabs;        /* spare slabs, kept from one commit to the next */
    ckpt_coder *coder;
    ckpt_reuse bases[2]; /* incremental bases: [1] for checkpoints, [0] for other steps */
    uint64_t steps_begun;
    unsigned readers;
    bool stage_swept;
    ckpt_table verified; /* shared chunks that verification has found sound */

    ckpt_timing timing;
    ckpt_listener listener;
    bool must_stop; /* agreed: ckpt_due() has said so */

    ckpt_refusals refusals;
    ckpt_current offered; /* rank 0: since the last change, all above this one were refused */
    bool has_abandoned;
    ckpt_rows abandoned;          /* rank 0: what a restart passes over when it falls back */
    ckpt_failure restart_failure; /* agreed: one that an older checkpoint would not cure */

    bool has_listing;
    ckpt_rows listed, found;
    ckpt_buffer steps; /* ckpt_step, one for each of `listed` */
};

/* ckpt_open() on any group and driver. The container owns the group from here on, or frees it. */
ckpt_status ckpt__open(ckpt_group group, const ckpt_driver *driver, const char *path,
                       ckpt_mode mode, const char *options, ckpt_container **out);

static inline const char *ckpt__real_path(const ckpt_container *c) {
    return (const char *)c->path.data;
}

static inline bool ckpt__is_leader(const ckpt_container *c) {
    return c->group.rank == 0;
}

/* These put the container's name, and the step's number, before a failure's message. */
ckpt_status ckpt__in_container(const ckpt_container *c, ckpt_status status);
ckpt_status ckpt__in_step(const ckpt_container *c, int64_t number, ckpt_status status);

/* Gives each other rank its own volume for the file that rank 0's `*v` has open. */
ckpt_agreed ckpt__share_volume(ckpt_container *c, ckpt_status status, ckpt_volume **v);
/* Collective, with a local status. Brings the other ranks' catalogs up to date with rank 0's. */
ckpt_status ckpt__share_catalog(ckpt_container *c);
/* Agrees on the outcome of rank 0's change to `v`, which may be NULL. */
ckpt_agreed ckpt__after_change(ckpt_container *c, const ckpt_volume *v, ckpt_status status);

/* Collective. Has each node's leader sweep its directory for stages now, since it may never stage a
 * file itself. A rank that is alone, or has another directory, sweeps when it first stages one. */
void ckpt__sweep_once_a_node(ckpt_container *c);
/* Local. Gives the directory for stages, having removed those that crashed jobs left there. */
const char *ckpt__stage_ready(ckpt_container *c);

#endif
