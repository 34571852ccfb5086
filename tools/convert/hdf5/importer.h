/* What the parts of from-hdf5 share.
 * Invariant: every rank walks the same tree in the same order and makes the same decisions, so the
 * work is shared out, and flushes line up, with no message between ranks. */
#ifndef CKPT_TOOLS_HDF5_IMPORTER_H
#define CKPT_TOOLS_HDF5_IMPORTER_H

#include "ckpt_tools.h"
#include "layout.h"
#include "original.h"
#include "reader.h"
#include "tools/common/progress.h"
#include "values.h"

/* Room for a step's group, and the longest name with its suffix. */
enum { IMPORT_PATH_BYTES = CKPT_MAX_NAME + 2 * LAYOUT_NAME_BYTES };

typedef struct {
    const cli_call *call;
    const char *input;
    hid_t file;
    cli_progress progress;
    dataset_reader reader;
    uint64_t notes, noted; /* warnings of this attempt at the step, and of any attempt */
    bool exported;         /* to-hdf5 wrote the file, so "ckpt." attributes have their meaning */
    bool lossy;            /* something was named as left out */
    bool checks_values;    /* read each dataset through before putting it */

    /* The step that is being imported. */
    ckpt_writer *writer;
    uint64_t dealt;     /* turns taken, for sharing out the work */
    ckpt_arena parts;   /* what the next flush reads */
    uint64_t unflushed; /* puts since the last one, by all ranks */
    uint64_t copied;    /* bytes that those hold */
    references refs;
    int writers;
    bool has_loss;       /* this attempt has left something out */
    bool failure_agreed; /* a flush has told every rank of the failure in hand */
} importer;

/* An object whose attributes and record are being put. */
typedef struct {
    original_kind kind;
    hid_t id, creation;
    const char *path, *owner;
    dataset *set;    /* NULL unless it is one */
    bool is_foreign; /* to-hdf5 did not choose its form */
    bool shows_attrs;
    ckpt_buffer parts, part; /* of its record, and the one that is being built */
} import_object;

/* Whether the next import_flush_if_due() flushes, and so frees `parts`. */
bool import_flush_is_due(const importer *im);
/* Collective, now and then. It starts with an agreement, which pairs with the one that a rank
 * makes when it fails between two flushes. */
ckpt_status import_flush_if_due(importer *im);

/* Warns of something that is no loss. */
void import_remark(importer *im, const char *format, ...) CKPT_PRINTF(2, 3);
/* Names what cannot be carried over. A second attempt at a step does not repeat it. */
void import_note(importer *im, const char *format, ...) CKPT_PRINTF(2, 3);
/* Handles a failure to read `path`. If another program's file merely loses that object, this names
 * it and gives CKPT_OK. An exported step is a checkpoint, which is of no use with a part
 * missing. */
ckpt_status import_tolerate(importer *im, ckpt_status status, const char *path);

#endif
