/* What the parts of to-hdf5 share. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_H
#define CKPT_TOOLS_HDF5_EXPORT_H

#include "h5.h"
#include "src/tooling.h"
#include "tools/common/progress.h"

/* Holds an entry's name with the suffix that sets it apart from a group, or an escaped key. */
enum { EXPORT_NAME_BYTES = CKPT_MAX_NAME + 32 };

typedef struct {
    const cli_call *call;
    cli_progress progress;
    hid_t file;
    void *tile;        /* TILE_BYTES */
    uint64_t dealt;    /* tiles so far; each goes to the next rank */
    bool has_deferred; /* rank 0 left some dataset for all ranks to fill */

    /* The step in hand. */
    ckpt_reader *reader;
    hid_t group;
} exporter;

/* ---- export_tree.c ---- */

/* Creates the step's groups, datasets and attributes, and fills the datasets that are not
 * deferred. One process does this, with the file to itself. */
ckpt_status export_tree(exporter *e);
/* Where an entry's dataset is, below the step. That is its name, unless a group needs it. */
ckpt_status export_place(const exporter *e, const char *name, char place[EXPORT_NAME_BYTES]);

/* ---- export_data.c ---- */

/* An entry as an array: a file is one of bytes. */
ckpt_box export_box(const ckpt_entry *entry);
ckpt_type export_type(const ckpt_entry *entry);
bool export_is_deferred(const exporter *e, const ckpt_entry *entry);
/* Writes all of an entry. */
ckpt_status export_fill(exporter *e, const ckpt_entry *entry, hid_t dataset);
/* Writes this rank's share of the step's deferred entries. */
ckpt_status export_fill_deferred(exporter *e);

/* ---- export_attrs.c ---- */

ckpt_status export_number(hid_t object, const char *key, int64_t value);
ckpt_status export_text(hid_t object, const char *key, const char *text);
/* One of the user's attributes. */
ckpt_status export_attr(hid_t object, const ckpt_attr *attr, const void *values);
/* Records who put which block of an array. */
ckpt_status export_blocks(const exporter *e, const ckpt_entry *entry, hid_t dataset);

#endif
