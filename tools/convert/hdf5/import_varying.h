/* Imports a dataset that holds strings, references or sequences. The shapes of its arrays depend on
 * its values, so it is read twice: to measure, and then to put.
 *
 * Strings and references are padded to the longest, as an array of text. Any other such field, and
 * one that would be mostly padding, becomes ragged rows: NAME/values, and NAME/offsets, which says
 * where each row starts and the last ends. */
#ifndef CKPT_TOOLS_HDF5_IMPORT_VARYING_H
#define CKPT_TOOLS_HDF5_IMPORT_VARYING_H

#include "importer.h"

typedef struct {
    uint64_t longest, total; /* bytes */
    uint64_t done;           /* of `total`, while putting */
    bool is_ragged;
} varying_field;

/* Set the first three, and zero the rest. */
typedef struct {
    importer *im;
    dataset *set;
    const char *const *names; /* of each field's entry; NULL for one that is left out */
    varying_field *fields;
    ckpt_buffer records, bytes, offsets;
} varying_job;

ckpt_status varying_measure(varying_job *job);
/* Collective, since it flushes. */
ckpt_status varying_put(varying_job *job);
void varying_free(varying_job *job);

#endif
