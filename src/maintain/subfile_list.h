/* The subfiles that steps list, and whether each is there. Local. */
#ifndef CKPT_SUBFILE_LIST_H
#define CKPT_SUBFILE_LIST_H

#include "src/store/subfile.h"
#include "util/table.h"

typedef struct {
    ckpt_subfile id;
    uint64_t length; /* up to the end of the last extent in it */
    bool is_marked;
} ckpt_listed_subfile;

/* Adds the subfiles of these extents to `list`, in which a file may then occur several times. */
void ckpt__subfile_list_add(ckpt_buffer *list, const ckpt_buffer *extents, bool mark);
/* Sorts the list, and leaves each file once. It is marked if any of its occurrences was. */
ckpt_status ckpt__subfile_list_merge(ckpt_buffer *list);

/* Measures subfiles, and asks storage once for each. Zeroed, it knows nothing. */
typedef struct {
    ckpt_table known;
} ckpt_subfile_sizes;

typedef struct {
    uint64_t size;    /* 0 if it does not open */
    bool is_new_loss; /* the last error describes a loss that no earlier call has */
} ckpt_measure;

/* CKPT_ECORRUPT if the subfile is missing or shorter than `length`, and CKPT_EIO if it does not
 * open. The loss of a directory is new only for the first of its files. */
ckpt_status ckpt__measure_subfile(ckpt_subfile_sizes *sizes, const ckpt_file *container,
                                  ckpt_subfile id, uint64_t length, ckpt_measure *out);
void ckpt__subfile_sizes_free(ckpt_subfile_sizes *sizes);

#endif
