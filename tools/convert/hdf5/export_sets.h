/* Which datasets a step becomes. Mostly an entry is one. But where from-hdf5 has left a record
 * (original.h) that the chosen entries still fit, they become the dataset that they came from. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_SETS_H
#define CKPT_TOOLS_HDF5_EXPORT_SETS_H

#include "exporter.h"
#include "original.h"

/* The entry that holds a field. */
typedef struct {
    const char *name;
    const char *offsets; /* the entry of those, if the field is ragged rows */
    uint64_t width;      /* if it is padded text */
} set_column;

/* Zeroed is empty. */
typedef struct {
    const char *name;
    original original; /* of kind ORIGINAL_NONE unless it applies */
    bool has_record;   /* even one that does not apply */
    bool is_dataset;   /* if not, nothing below is set */
    record *element;
    ckpt_box whole;
    set_column *columns; /* for each field */
    ckpt_entry entry;    /* that of the first */
    uint64_t bytes;
    bool keeps_blocks; /* it is one entry, whose blocks are boxes of the dataset */
    record own;
    ckpt_table members; /* the names of the entries */
    ckpt_arena arena;
} export_set;

/* Looks up any name, or NULL for the step. End `out` with export_set_free(), also on failure. */
ckpt_status export_set_find(exporter *e, const char *name, export_set *out);
void export_set_free(export_set *set);

typedef ckpt_status (*export_set_visitor)(void *context, export_set *set);
/* Visits each dataset that is chosen and that HDF5 can hold, in the same order on all ranks. */
ckpt_status export_each_set(exporter *e, export_set_visitor visit, void *context);

/* A new dataspace for it, or for a bare dimension. */
hid_t export_set_space(const export_set *set);

#endif
