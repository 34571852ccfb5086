/* A scan reads entries tile by tile, on all cores and in bounded memory. It may run over many
 * entries and steps, and reads each in one container or side by side in two.
 * Invariant: the tiles, and the order in which a command gets them, do not depend on the number of
 * threads, so neither does any result. */
#ifndef CKPT_INSPECT_SCAN_H
#define CKPT_INSPECT_SCAN_H

#include "piece.h"
#include "tools/common/progress.h"
#include "view.h"

enum { INSPECT_SIDES = 2, INSPECT_RESULT_BYTES = 320 };

extern const cli_option inspect_threads_option;
/* The value of --threads, or 0. */
ckpt_status inspect_chosen_threads(const cli_call *call, unsigned *threads);

typedef struct inspect_subject inspect_subject;

typedef struct {
    inspect_subject *subject;
    const ckpt_box *box;
    size_t count; /* elements */
    inspect_piece pieces[INSPECT_SIDES];
    void *result; /* INSPECT_RESULT_BYTES of zeros, for `examine` to pass on to `take` */
} inspect_tile;

/* What the tiles must cover. */
typedef enum {
    INSPECT_STORED,
    INSPECT_NONZERO, /* also the holes, if they have a fill other than zeros */
    INSPECT_VALUES,  /* also the holes, if they have a fill */
    INSPECT_ALL
} inspect_cover;

/* What a command does with an entry. */
typedef struct {
    /* Unless NULL, works on a tile on any thread. It changes nothing but the tile's result. */
    void (*examine)(const inspect_tile *tile);
    /* Gets the tiles in order, on the caller's thread, up to the subject's first failure. */
    ckpt_status (*take)(void *context, const inspect_tile *tile);
    /* Unless NULL, then gets that failure or CKPT_OK. A failure that it gives ends the scan. */
    ckpt_status (*end)(void *context, inspect_subject *subject, ckpt_status status);
    void *context;
    inspect_cover covers;
    bool long_rows;  /* as in cli_tiling */
    bool in_order;   /* the elements come in C order */
    bool maps_holes; /* pieces tell where their holes are */
    bool coarse;     /* tiles are as large as memory allows */
} inspect_job;

/* Gives a side's elements in place of its container, on any thread. */
typedef struct {
    ckpt_status (*read)(void *context, const ckpt_box *box, uint8_t *bytes);
    void *context;
} inspect_stand_in;

typedef struct {
    inspect_job job;
    ckpt_entry entries[INSPECT_SIDES]; /* one for each view: of one name and shape */
    ckpt_box box;
    ckpt_type converted; /* unless 0, the type that the elements are given in */
    inspect_stand_in stand_ins[INSPECT_SIDES]; /* zeroed: none */
    const void *state;                         /* is copied, for the job to keep its sums in */
    size_t state_size;
} inspect_request;

/* A request under way. */
struct inspect_subject {
    inspect_request request;
    ckpt_step steps[INSPECT_SIDES]; /* without labels */
    inspect_fill fills[INSPECT_SIDES];
    void *state;
    int failed_side; /* the side that could not be read, or -1 */
    ckpt_failure failure;
};

/* Set the first three, and zero the rest. */
typedef struct {
    const inspect_view *views;
    int sides;
    cli_progress *progress; /* may be NULL */
    struct inspect_pipeline *pipeline;
} inspect_scan;

/* Starts on an entry of the views' present steps, and may finish earlier ones. The views may then
 * go on to other steps. Gives the failure that has ended the scan, if one has. */
ckpt_status inspect_scan_add(inspect_scan *scan, const inspect_request *request);
/* Finishes all that has been added. */
ckpt_status inspect_scan_wait(inspect_scan *scan);
/* The same, and frees the scan's threads and memory; it can then be used again. Gives the scan's
 * failure, which is the earlier one, or else `status`. */
ckpt_status inspect_scan_end(inspect_scan *scan, ckpt_status status);
/* Gives `status`. If the subject could not be read, a failure then names its container and step. */
ckpt_status inspect_locate_failure(const inspect_scan *scan, const inspect_subject *subject,
                                   ckpt_status status);

/* Cuts a request into tiles as inspect_scan_add() would, and reads none. */
ckpt_status inspect_plan(const inspect_scan *scan, const inspect_request *request,
                         cli_tile_visitor visit, void *context);

#endif
