/* Stories: short runs of operations on a container of sample steps, and a model of what the
 * container holds after each. The fault and power-loss tests interrupt them. */
#ifndef CKPT_TESTS_STORY_H
#define CKPT_TESTS_STORY_H

#include "tests/api/sample.h"

enum { MAX_STEP = 15, MAX_ACTS = 8, LAST_VERSION = 9 };

typedef enum {
    THE_END,
    OPEN, /* `number` is the mode */
    CLOSE,
    COMMIT,
    ELABORATE, /* a commit with every other kind of put as well, and a spilled index */
    BULKY,     /* a commit that is large enough for direct I/O, and for the parity encoder */
    REPLACE,
    BACKGROUND, /* a background commit, and the wait for it */
    TRUNCATE,
    DROP,
    SET_CURRENT,
    COMPACT,
    REPAIR,
    RESTART,
    BROWSE, /* every other kind of read, of a step that ELABORATE wrote */
} verb;

typedef struct {
    verb verb;
    int number, version;
} act;

#define APPENDING(...)                                                                             \
    {                                                                                              \
        {OPEN, CKPT_APPEND, 0}, __VA_ARGS__, {                                                     \
            CLOSE, 0, 0                                                                            \
        }                                                                                          \
    }

typedef struct {
    const char *name;
    int prepared; /* the container starts with steps 1 to this; 0: it is absent */
    act acts[MAX_ACTS];
    const char *options;
    const char *prepared_with; /* further options for the first steps */
    int keep;
    bool series;
    bool on_nodes;     /* each rank has a local_dir, so it must be a node of its own */
    bool damaged;      /* the first steps are, within what their parity makes up for */
    bool removes_late; /* keep=N acts on a dead job's step only when that is recovered */
} story;

/* One for each operation of the library. */
extern const story stories[];
extern const size_t story_count;

typedef struct {
    bool exists, overwriting;
    int version[MAX_STEP + 1]; /* by step number; 0: absent */
    int serial[MAX_STEP + 1], serials;
    int current; /* 0: none */
} state;

state first_state(const story *s);
state state_after(const story *s, state before, act a);
bool same_state(const state *a, const state *b);
/* Whether an interrupted act may leave `found`. */
bool is_between(const story *s, const state *found, const state *before, const state *after);
/* Such as "1=1 2=7*": step 2 holds version 7 and is current. */
const char *state_text(const state *s);

/* The story's container, in the directory `folder` of the case's own. */
job stage_for(const job *j, const story *s, const char *folder);
/* This rank's local_dir. */
const char *node_of(const job *stage);
const char *options_of(const job *stage, const story *s);
/* Collective. Makes the first state in an empty directory. */
void prepare(const job *j, const story *s);
/* Collective. Checks that the ranks agree on the outcome. `*c` is NULL while nothing is open. */
ckpt_status perform(const job *j, const char *options, ckpt_container **c, act a);
/* Collective. Reads every byte of every step, and checks what a restart offers. */
ckpt_status observe(const job *j, state *found);
/* For a job of one. Appends step MAX_STEP of LAST_VERSION, and fails unless the container then
 * holds that and `found`, verifies, and has no needless file of the library's beside it. Opening it
 * may complete a dead job's commit, and so turn `found` into `in_flight`. */
ckpt_status go_on(const job *j, const story *s, state found, state in_flight);
/* Makes `to` hold the files of `from` and nothing else. */
void copy_folder(const char *from, const char *to);

#endif
