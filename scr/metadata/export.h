/* Writes the metadata from which SCR 3.1 restarts. The caller places the user's files. */
#ifndef CKPT_SCR_EXPORT_H
#define CKPT_SCR_EXPORT_H

#include "prefix.h"

/* One dataset's rank2file, which is written a leaf at a time. Start it with the first three. */
typedef struct {
    const char *prefix;
    int64_t id;
    int ranks;
    int next_rank;
    ckpt_kvtree root, leaf;
    size_t leaf_bytes;
    int leaf_first_rank;
} ckpt_scr_export;

/* Lists the files of the next rank. Call it for each rank in turn, also one with no files. */
ckpt_status ckpt__scr_export_rank(ckpt_scr_export *writer, const ckpt_entry *files, size_t count);
/* If `status` is CKPT_OK, writes the root and the summary. Always frees `writer`. */
ckpt_status ckpt__scr_export_end(ckpt_scr_export *writer, const ckpt_scr_descriptor *descriptor,
                                 ckpt_status status);

/* Writes index.scr for complete datasets with distinct ids and names. `current` may be NULL. */
ckpt_status ckpt__scr_export_index(const char *prefix, const ckpt_scr_dataset *datasets,
                                   size_t count, const char *current);

#endif
