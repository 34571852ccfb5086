/* A step being read. restart.c opens and ends it, lookup.c answers questions from its index, get.c
 * turns requests into wanted chunks, fetch.c brings those, and unpack.c makes files of them.
 * get_rows.c, fetch_rows.c and mover.c have the staged gets. */
#ifndef CKPT_READER_H
#define CKPT_READER_H

#include "ckpt_tools.h"
#include "fetch.h"
#include "format/index.h"
#include "src/container/container.h"
#include "src/container/routes.h"
#include "src/rows/ragged.h"
#include "staged.h"

struct ckpt_reader {
    ckpt_container *container;
    ckpt_contents contents;
    ckpt_loader loader;
    bool restarting;
    bool has_cores; /* its immediate reads of arrays may use every core */
    ckpt_failure failure;
    ckpt_arena arena;    /* what has been returned to the caller */
    ckpt_buffer answers; /* ckpt_buffer: the arrays that were returned to the caller */
    ckpt_buffer key;
    ckpt_wants wants;
    ckpt_staged_gets staged;
    ckpt_routes routes;
    ckpt_reuse learned; /* what an incremental step may inherit of this restart */
};

/* Local. Opens a step for this rank alone. Close `step` whatever the outcome. */
ckpt_status ckpt__open_step_here(ckpt_container *c, int64_t number, ckpt_contents *step);
/* Opens on the other ranks the step that rank 0 has opened, with the outcome `status`. */
ckpt_agreed ckpt__share_step(ckpt_container *c, ckpt_status status, ckpt_contents *step);

/* Ends a local public call: names the entry, if there is one, and remembers a failure. */
ckpt_status ckpt__end_read(ckpt_reader *r, const char *name, ckpt_status status);
/* The same for a get, whose CKPT_ENOENT is not remembered if `flags` has CKPT_OPTIONAL. */
ckpt_status ckpt__end_get(ckpt_reader *r, const char *name, unsigned flags, ckpt_status status);
/* Ends a collective public call, whose agreed failure replaces any local one. */
ckpt_status ckpt__end_read_together(ckpt_reader *r, ckpt_agreed all);

/* Local. `out->name` and `out->entry.name` are the caller's `name`. */
ckpt_status ckpt__lookup(ckpt_reader *r, const char *name, ckpt_entry_record *out);
ckpt_status ckpt__lookup_file(ckpt_reader *r, const char *name, ckpt_entry_record *out);
ckpt_status ckpt__lookup_array(ckpt_reader *r, const char *name, ckpt_entry_record *out);
/* Local. The files of one writer whose names begin with `prefix`. */
ckpt_status ckpt__each_file_of(ckpt_reader *r, int writer, const char *prefix,
                               ckpt_entry_visitor visit, void *context);
/* Local. One chunk of a payload, and its raw size. `held` starts zeroed, and saves lookups. */
typedef struct {
    uint64_t part;
    ckpt_list_record list;
} ckpt_held_list;
ckpt_status ckpt__payload_chunk(ckpt_reader *r, const ckpt_payload *payload, uint64_t index,
                                ckpt_held_list *held, ckpt_chunk *chunk, size_t *raw_size);

/* ---- For staged gets ---- */

/* Local. Checks that a get may ask for the array with this type and the box's shape. */
ckpt_status ckpt__check_stored_as(const ckpt_entry *array, ckpt_type type, const ckpt_box *box,
                                  unsigned flags);
/* Local. Checks the arguments of a get, and gives its array and its size in memory. */
ckpt_status ckpt__check_get(ckpt_reader *r, const char *name, ckpt_type type, const ckpt_box *box,
                            unsigned flags, ckpt_entry_record *array, uint64_t *size);
/* Local. As ckpt_get_array(), but leaves a failure to the caller. */
ckpt_status ckpt__want_array(ckpt_reader *r, const char *name, ckpt_type type, const ckpt_box *box,
                             void *data, unsigned flags);
/* Runs the read engine on the reader's wants, and drops them. */
ckpt_agreed ckpt__fetch_wants(ckpt_reader *r, ckpt_status status);

/* An array whose first dimension is indexed by ids. */
typedef struct {
    ckpt_entry array;
    uint64_t row_size;
    bool one_by_one; /* its rows are wanted singly, and it has no windows */
    ckpt_windows windows;
} ckpt_stored_rows;

typedef struct {
    ckpt_ragged_names names;
    ckpt_stored_rows offsets, values;
} ckpt_stored_ragged;

/* Local. */
ckpt_status ckpt__lookup_rows(ckpt_reader *r, const char *name, ckpt_stored_rows *out);
ckpt_status ckpt__lookup_ragged(ckpt_reader *r, const char *name, ckpt_stored_ragged *out);
/* Each carries out one kind of the reader's staged gets. */
ckpt_agreed ckpt__fetch_rows(ckpt_reader *r);
ckpt_agreed ckpt__fetch_to_movers(ckpt_reader *r);

#endif
