/* Chooses how HDF5 stores a dataset. */
#ifndef CKPT_TOOLS_HDF5_EXPORT_STORAGE_H
#define CKPT_TOOLS_HDF5_EXPORT_STORAGE_H

#include "export_sets.h"

enum { EXPORT_DEFLATE_LEVEL = 4 };

typedef struct {
    bool chunked;
    uint64_t chunk[CKPT_MAX_DIMS];
    uint64_t unit[CKPT_MAX_DIMS]; /* of the tiles to write it in: whole chunks */
    bool packed;                  /* shuffled and then deflated, for --compress */
    bool padded;                  /* its chunks are largely holes, which deflate takes out */
    bool deferred;                /* all ranks fill it, once the tree is built */
} storage_plan;

/* Needs no file, and gives the same on every rank. */
ckpt_status export_plan_storage(const exporter *e, const export_set *set, storage_plan *plan);
/* Sets up the list `creation`. */
ckpt_status export_storage(exporter *e, export_set *set, const storage_plan *plan, hid_t creation);

#endif
