/* What the parts of to-hdf5 share. */
#ifndef CKPT_TOOLS_HDF5_EXPORTER_H
#define CKPT_TOOLS_HDF5_EXPORTER_H

#include "ckpt_tools.h"
#include "h5.h"
#include "tools/common/progress.h"

/* Holds an entry's name with the suffix that sets it apart from a group, or an escaped key. */
enum { EXPORT_NAME_BYTES = CKPT_MAX_NAME + 32 };

typedef struct {
    const cli_call *call;
    cli_progress progress;
    hid_t file;
    void *tile;        /* TILE_BYTES */
    uint64_t dealt;    /* counts a step's tiles; each goes to the next rank */
    bool has_deferred; /* rank 0 left some dataset for all ranks to fill */

    /* The step that is being exported. */
    ckpt_reader *reader;
    hid_t group;
} exporter;

bool export_is_group(const exporter *e, const char *path);
ckpt_status export_probe_entry(const exporter *e, const char *name, bool *is_entry);
/* Where an entry's dataset is, below the step. That is its name, unless a group needs it. */
ckpt_status export_place(const exporter *e, const char *name, char place[EXPORT_NAME_BYTES]);

#endif
