/* What the parts of to-hdf5 share. */
#ifndef CKPT_TOOLS_HDF5_EXPORTER_H
#define CKPT_TOOLS_HDF5_EXPORTER_H

#include "ckpt_tools.h"
#include "layout.h"
#include "tools/common/progress.h"
#include "values.h"

/* Holds an entry's name with the suffix that sets it apart from a group, or an escaped key. */
enum { EXPORT_NAME_BYTES = CKPT_MAX_NAME + 32 };

typedef struct {
    const cli_call *call;
    bool compress;
    bool bare; /* the one step lies at the root, with none of the attributes of layout.h */
    cli_progress progress;
    hid_t file;
    ckpt_buffer records, column; /* of one tile */
    record plain[CKPT_BOOL + 1]; /* for each type, once it has been needed */
    uint64_t dealt;              /* counts a step's tiles; each goes to the next rank */
    bool has_deferred;           /* rank 0 left some dataset for all ranks to fill */
    size_t left_out;             /* entries; counted on rank 0 */
    int32_t dimensions;          /* above the id of every netCDF dimension so far */

    /* The step that is being exported. */
    ckpt_reader *reader;
    hid_t group;
    char root[LAYOUT_NAME_BYTES]; /* the group's path; "" if that is "/" */
    int32_t first_dimension;      /* `dimensions` at its start */
    references refs;
} exporter;

void exporter_free(exporter *e);

bool export_exists(const exporter *e, const char *path);
bool export_is_group(const exporter *e, const char *path);
ckpt_status export_probe_entry(const exporter *e, const char *name, ckpt_entry *entry,
                               bool *is_entry);
/* Where an entry's dataset is, below the step. That is its name, unless a group needs it. */
ckpt_status export_place(const exporter *e, const char *name, char place[EXPORT_NAME_BYTES]);
/* Visits each name that has attributes, in byte order. The step itself comes first, as NULL. */
ckpt_status export_each_owner(const exporter *e,
                              ckpt_status (*visit)(void *context, const char *owner),
                              void *context);

/* Both write an attribute of layout.h, unless the export is bare. */
ckpt_status export_number(const exporter *e, hid_t object, const char *key, int64_t value);
ckpt_status export_text(const exporter *e, hid_t object, const char *key, const char *text);

void export_warn(exporter *e, const char *name, const char *what);

#endif
