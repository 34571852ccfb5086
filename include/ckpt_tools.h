/* ckpt for tools and language bindings: walking a step in bounded memory, reading at once,
 * writing on behalf of another job, verifying and editing.
 *
 * The conventions of ckpt.h hold, with two differences. Arguments are not checked for NULL, and a
 * local call that fails on a reader is not remembered, so the reader stays usable.
 *
 * A visitor's status other than CKPT_OK ends its walk, which returns that status. What a visitor
 * is given lives until it returns. It may make further local calls on the handle.
 *
 * This header makes no use of MPI, so it serves libckpt and libckpt_serial alike. */
#ifndef CKPT_TOOLS_H
#define CKPT_TOOLS_H

#include "ckpt.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Reports progress: `advance` gets each amount of bytes that this rank has dealt with. A zeroed
 *  meter reports nothing. */
typedef struct {
    void (*advance)(void *context, uint64_t bytes);
    void *context;
} ckpt_meter;

/* ---- Failures of the caller's own ---- */

/** Sets what ckpt_last_error() gives, with control characters escaped. A callback calls this
 *  before it returns a failure. `message` must not point into the last error. */
CKPT_API void ckpt_set_last_error(const char *message);
/** Local. Both return `status`. If that is a failure, the handle remembers it with the last error,
 *  as it would a failed put or get, so that the commit or finish fails on every rank. */
CKPT_API ckpt_status ckpt_fail_writer(ckpt_writer *w, ckpt_status status);
CKPT_API ckpt_status ckpt_fail_reader(ckpt_reader *r, ckpt_status status);

/* ---- Agreement among ranks ---- */

typedef enum { CKPT_SUM, CKPT_MAXIMUM } ckpt_reduction;

/** A set of ranks. Take a container's from ckpt_ranks_of(), or fill one in for a communicator that
 *  has no container yet. The two functions work in place, like MPI_Allreduce() and MPI_Bcast(), and
 *  return false if they fail. A set of one rank needs neither. */
typedef struct {
    int rank, size;
    bool anonymous; /**< An agreed message does not name the rank that failed. */
    bool (*reduce)(void *context, uint64_t *values, size_t count, ckpt_reduction how);
    bool (*broadcast)(void *context, void *data, size_t size, int root);
    void *context;
} ckpt_ranks;

/** Local. The ranks that opened `c`; valid until it is closed. */
CKPT_API ckpt_ranks ckpt_ranks_of(ckpt_container *c);

/** Collective. Takes each rank's own `status`, and gives all of them the status and message of the
 *  lowest rank that failed. CKPT_ECORRUPT outranks other failures, and they CKPT_EREJECTED. The
 *  next three calls do the same, and their results count only on success. */
CKPT_API ckpt_status ckpt_agree(ckpt_ranks ranks, ckpt_status status);
/** Collective. CKPT_EMISMATCH, naming `what`, unless all ranks pass the same bytes. */
CKPT_API ckpt_status ckpt_agree_same(ckpt_ranks ranks, ckpt_status status, const void *data,
                                     size_t size, const char *what);
/** Collective. Replaces each value by its sum or maximum over the ranks. Values are below 2^63. */
CKPT_API ckpt_status ckpt_reduce(ckpt_ranks ranks, ckpt_status status, uint64_t *values,
                                 size_t count, ckpt_reduction how);
/** Collective. Gives every rank the bytes of rank 0. */
CKPT_API ckpt_status ckpt_broadcast(ckpt_ranks ranks, ckpt_status status, void *data, size_t size);

/* ---- Ranks that talk through the caller's own MPI ---- */

/** Each kind is the MPI call that it names. Buffers are `size` bytes at `data`. */
typedef enum {
    CKPT_CALL_REDUCE,    /**< MPI_Allreduce() of uint64_t by `how`, in place. */
    CKPT_CALL_SCAN,      /**< MPI_Exscan(), likewise. */
    CKPT_CALL_BROADCAST, /**< MPI_Bcast() from `peer`. */
    CKPT_CALL_SEND,      /**< MPI_Issend() to `peer` with `tag`, which starts `request`. */
    CKPT_CALL_BARRIER,   /**< MPI_Ibarrier(), which starts `request`. */
    CKPT_CALL_TEST,      /**< MPI_Test() of `request`, which sets `done`. */
    /** MPI_Improbe() for `tag` from `peer` (-1: any). If a message waits, MPI_Mrecv() takes it, and
     *  `done`, `peer` and `size` are set. */
    CKPT_CALL_RECEIVE,
    /** MPI_Comm_split() of channel 0 by the colour `tag` (-1: none), which keeps the ranks' order
     *  and makes `channel`. If this rank joins that, `peer` is set to its rank, and `size`. */
    CKPT_CALL_SPLIT,
    CKPT_CALL_SPLIT_BY_NODE /**< MPI_Comm_split_type() by shared memory, likewise. */
} ckpt_call_kind;

typedef struct {
    ckpt_call_kind kind;
    int channel;   /**< A small number for a communicator. 0 is that of all ranks. */
    void *context; /**< The transport's. */
    void *data;
    size_t size;
    int peer, tag;
    int request; /**< A small number, which tells the channel's pending requests apart. */
    ckpt_reduction how;
    bool done;
} ckpt_call;

/** `perform` runs on the caller's thread, and returns false if it fails or does not know the kind.
 *  Its communicators must serve one container alone, until that is closed. */
typedef struct {
    int rank, size;
    bool (*perform)(ckpt_call *call);
    void *context;
} ckpt_transport;

/** Collective. As ckpt_open() with io=posix, for a language that has an MPI of its own. */
CKPT_API ckpt_status ckpt_open_with(const ckpt_transport *transport, const char *path,
                                    ckpt_mode mode, const char *options, ckpt_container **out);

/* ---- Paths: local calls that open no container and take no lock ---- */

/** Whether `path` names a series, by a %T in its last component. */
CKPT_API bool ckpt_is_series(const char *path);
/** Whether the file at `path` is a container, however damaged, or is empty. */
CKPT_API bool ckpt_may_be_container(const char *path);
/** CKPT_EBUSY if a job is writing the container, or may be where locks cannot tell. */
CKPT_API ckpt_status ckpt_check_idle(const char *path);

/** `number` is that of the one step that the file is named after, or else NULL. */
typedef ckpt_status (*ckpt_file_visitor)(void *context, const char *file, const int64_t *number);
/** Visits the files that `path` names: itself, or those of its series by ascending number. */
CKPT_API ckpt_status ckpt_each_file(const char *path, ckpt_file_visitor visit, void *context);
/** Renames a file that no job is writing. If it is a container, its subfiles move first, so after a
 *  crash the same call finishes the move. Those of a container that it replaces are removed.
 *  Without `replace`, CKPT_EEXIST if `to` exists. The caller syncs both directories. */
CKPT_API ckpt_status ckpt_rename(const char *from, const char *to, bool replace);
/** Removes the step that a dead job left unfinished or pending in a series, with its subfiles. */
CKPT_API ckpt_status ckpt_discard_draft(const char *series);

/* ---- The state of a container ---- */

typedef struct {
    int format_version;
    uint64_t length;    /**< Of the file that holds every step; 0 if each step has its own. */
    bool writer_active; /**< A job has the container open for writing. */
    char writer[128];   /**< The job that opened it for writing and has not closed it, or "". */
    bool has_pending;   /**< A background commit has begun, and its step is not listed yet. */
    int64_t pending_number;
    char pending_label[CKPT_MAX_LABEL + 1];
} ckpt_state;

/** Local. Reads no index and no payload. */
CKPT_API ckpt_status ckpt_get_state(ckpt_container *c, ckpt_state *out);
/** Local. Whether a job that has died left a pending step, which a handle for reading does not
 *  list. The next writer commits that step if it is whole. */
CKPT_API bool ckpt_has_orphan(ckpt_container *c);
/** Local. Copies the path of the file that holds a step, cut to `capacity`, or "" if that is not
 *  known. The path is given even with CKPT_ECORRUPT, which says that the file does not open. */
CKPT_API ckpt_status ckpt_locate_step(ckpt_container *c, int64_t number, char *path,
                                      size_t capacity);
/** Collective. Refreshes a handle for reading, and asks a job that is writing the container to
 *  leave the present steps in place until the handle is closed. */
CKPT_API ckpt_status ckpt_hold_steps(ckpt_container *c);

/* ---- Walking and reading a step: local calls that have their result when they return ---- */

/** Opens a step for this rank alone, and for local calls only. Unlike ckpt_select(), it has no
 *  bearing on which checkpoints the job descends from. If the container has one rank and
 *  threads=on, a large ckpt_read_array() uses all cores.
 *  End `*out` with ckpt_end_peek(), before the container is closed; it is NULL on failure. */
CKPT_API ckpt_status ckpt_peek(ckpt_container *c, int64_t number, ckpt_reader **out);
/** Accepts NULL. */
CKPT_API void ckpt_end_peek(ckpt_reader *r);
/** Collective. As ckpt_select(), but a step that is not drained, and that this job's nodes cannot
 *  give whole, is CKPT_ECORRUPT. */
CKPT_API ckpt_status ckpt_select_whole(ckpt_container *c, int64_t number, ckpt_reader **out);

/** One block of an array, as it was put. */
typedef struct {
    ckpt_box box; /**< Dense. */
    int writer;
    uint64_t sequence; /**< Orders one writer's blocks of the array. */
    uint64_t size;     /**< Bytes. */
} ckpt_block;

typedef ckpt_status (*ckpt_entry_visitor)(void *context, const ckpt_entry *entry);
typedef ckpt_status (*ckpt_block_visitor)(void *context, const ckpt_block *block);
/** `owner` is NULL for the step. `values` is aligned, and followed by a NUL. */
typedef ckpt_status (*ckpt_attr_visitor)(void *context, const char *owner, const ckpt_attr *attr,
                                         const void *values);

/** Visits the entries whose names begin with `prefix` (NULL: all), in byte order. */
CKPT_API ckpt_status ckpt_each_entry(ckpt_reader *r, const char *prefix, ckpt_entry_visitor visit,
                                     void *context);
/** Visits an array's blocks, by writer and then sequence. */
CKPT_API ckpt_status ckpt_each_block(ckpt_reader *r, const char *name, ckpt_block_visitor visit,
                                     void *context);
/** Visits the blocks that meet `box`, by position. */
CKPT_API ckpt_status ckpt_each_block_in(ckpt_reader *r, const char *name, const ckpt_box *box,
                                        ckpt_block_visitor visit, void *context);
/** Visits every attribute, by owner and then key. The step's own come first. */
CKPT_API ckpt_status ckpt_each_attr(ckpt_reader *r, ckpt_attr_visitor visit, void *context);
/** Visits the attributes of `owner` (NULL: of the step). */
CKPT_API ckpt_status ckpt_each_attr_of(ckpt_reader *r, const char *owner, ckpt_attr_visitor visit,
                                       void *context);
/** Visits one attribute, whatever its type. An absent one is not visited, and is no failure. */
CKPT_API ckpt_status ckpt_visit_attr(ckpt_reader *r, const char *owner, const char *key,
                                     ckpt_attr_visitor visit, void *context);

/** The size of the step's chunks, which are read and verified whole. */
CKPT_API uint64_t ckpt_chunk_bytes(const ckpt_reader *r);
/** For one of many readers in a process: it keeps a sixteenth of the usual cache of index pages,
 *  and reads shared storage 1 MiB at a time. With the option threads=off it then needs about
 *  1.5 MiB and three chunks. */
CKPT_API void ckpt_read_frugally(ckpt_reader *r);
/** As ckpt_stat(), but `out->name` is the caller's `name`, so the reader keeps no memory. */
CKPT_API ckpt_status ckpt_find_entry(ckpt_reader *r, const char *name, ckpt_entry *out);
/** As ckpt_get_file(). After a failure of any read, the contents of `data` are unspecified. */
CKPT_API ckpt_status ckpt_read_file(ckpt_reader *r, const char *name, uint64_t offset,
                                    uint64_t size, void *data);
/** As ckpt_get_array() with CKPT_CONVERT and CKPT_UNTILED: holes leave memory untouched. */
CKPT_API ckpt_status ckpt_read_array(ckpt_reader *r, const char *name, ckpt_type type,
                                     const ckpt_box *box, void *data);
/** Reads a range of one block's own bytes, whatever other block overlaps it. */
CKPT_API ckpt_status ckpt_read_block(ckpt_reader *r, const char *name, const ckpt_block *block,
                                     uint64_t offset, uint64_t size, void *data);
/** If a file lies whole in a read-only subfile that this rank can reach, verifies it and copies its
 *  path, for the caller to read in place. Otherwise `path` becomes "". The path serves until the
 *  step is removed or leaves the nodes. */
CKPT_API ckpt_status ckpt_file_in_place(ckpt_reader *r, const char *name, char *path,
                                        size_t capacity);
/** Writes a whole file to the empty regular file `fd`, leaving holes for chunks of zeros. The
 *  caller closes `fd`. After a failure it may hold a part of the file. */
CKPT_API ckpt_status ckpt_unpack_file(ckpt_reader *r, const char *name, int fd);

/* ---- Element types ---- */

/** True of every type but CKPT_TEXT. A CKPT_BOOL is the number 0 or 1. */
CKPT_API bool ckpt_is_numeric(ckpt_type type);
/** Converts `count` values as CKPT_CONVERT does, between dense buffers that do not overlap and need
 *  no alignment. Equal types are copied. CKPT_EMISMATCH names the first value that does not fit. */
CKPT_API ckpt_status ckpt_convert(ckpt_type to_type, void *to, ckpt_type from_type,
                                  const void *from, size_t count);

/* ---- Writing on behalf of another job: local calls ---- */

enum {
    /** A put: the caller vouches that its bytes will not change, which saves hashing them
     *  at the put. */
    CKPT_UNCHANGING = 1 << 12,
    /** ckpt_put_array(): the strides count as given, even if they are 0 or elements overlap. */
    CKPT_ANY_STRIDES = 1 << 13,
    /** ckpt_begin(), with CKPT_REPLACE: the old step goes whatever its role. */
    CKPT_ANY_ROLE = 1 << 12,
    /** ckpt_begin(): the step goes straight to the container, whatever `local_dir` says. */
    CKPT_NOT_LOCAL = 1 << 13,
    /** ckpt_put_path(), with CKPT_UNCHANGING: the file is the library's, which may rename it into
     *  a subfile and not copy it. The caller removes it afterwards if it is still there. */
    CKPT_MOVABLE = 1 << 14
};

/** Collective. Gives this step its own `redundancy`, `set_size` and `drain`, in place of those of
 *  the open; CKPT_OPTIONS still overrides them. `drain=1` has a checkpoint drained, and `drain=0`
 *  leaves it to ckpt_close(). A failure also fails the commit. */
CKPT_API ckpt_status ckpt_step_options(ckpt_writer *w, const char *options);
/** Records another job's rank count and time in the step. Every rank passes the same values. */
CKPT_API void ckpt_set_origin(ckpt_writer *w, int writers, int64_t time_ns);
/** Records this rank's later puts as those of `writer`. One writer's blocks of an array must all
 *  come from one rank. */
CKPT_API void ckpt_act_as(ckpt_writer *w, int writer);
/** Has the commit remove the step `number`, if there is one, in the same atomic change. Only
 *  rank 0's calls count. A series does not support it. */
CKPT_API ckpt_status ckpt_drop_at_commit(ckpt_writer *w, int64_t number);
/** The file that the step is being written to; valid until `w` ends. */
CKPT_API const char *ckpt_writer_path(const ckpt_writer *w);
/** Has flush and commit call `advance` with each amount of this rank's bytes that they take. */
CKPT_API void ckpt_on_progress(ckpt_writer *w, void (*advance)(void *context, uint64_t bytes),
                               void *context);

enum { CKPT_LEAST_SPILL = 32 << 10, CKPT_USUAL_SPILL = 2 << 20 };

/** Call it before any put. Keeps about `bytes` of the step's index in memory, at least
 *  CKPT_LEAST_SPILL, and the rest in scratch files beside the container. With a flush now and
 *  then, memory no longer grows with the number of entries. */
CKPT_API void ckpt_spill_index(ckpt_writer *w, size_t bytes);

/** Bytes that the next flush or commit asks for, once, in ascending pieces of at most a chunk.
 *  `context` is borrowed until then. A failure of `read` fails that call. */
typedef struct {
    ckpt_status (*read)(void *context, uint64_t offset, size_t size, void *data);
    void *context;
} ckpt_source;

/** As ckpt_put_file(), from a source. */
CKPT_API ckpt_status ckpt_put_file_source(ckpt_writer *w, const char *name, ckpt_source source,
                                          uint64_t size, unsigned flags);
/** As ckpt_put_array(), from a source that gives the block's bytes densely, in C order. */
CKPT_API ckpt_status ckpt_put_block_source(ckpt_writer *w, const char *name, ckpt_type type,
                                           const ckpt_box *box, ckpt_source source, unsigned flags);

/* ---- Verifying, in bounded memory ----
 * Each check gives CKPT_OK if all is sound, CKPT_ECORRUPT with the first finding as its message if
 * anything is damaged, and another status if it could not tell. None writes to the container. */

typedef struct {
    ckpt_status status; /**< CKPT_ECORRUPT, or CKPT_EIO for bytes that storage would not give. */
    const char *entry;  /**< The entry that is lost; NULL for a record, an index or a subfile. */
    const char *message;
    bool repairable; /**< Nothing is lost: reads heal it, and ckpt_repair() mends it. */
    bool of_subfile; /**< A subfile is missing or short. The entries in it get no findings. */
} ckpt_finding;

/** Zeroed, or a NULL pointer, is the default. The functions are called one at a time. */
typedef struct {
    void (*found)(void *context, const ckpt_finding *finding); /**< Once for each damaged entry. */
    void (*advance)(void *context, uint64_t bytes);            /**< Adds up to the step's bytes. */
    void *context;
    unsigned threads; /**< 0: one for each core. */
    bool skip_known;  /**< Skip the shared chunks that such a check of this handle found sound. */
} ckpt_verify_hooks;

/** As ckpt_open_serial() for reading, but it also accepts a file that has been cut short. */
CKPT_API ckpt_status ckpt_open_damaged(const char *path, ckpt_container **out);
/** Local. Checks both headers, both catalogs and the account of space. The loss of one copy is
 *  damage, though it costs no step. */
CKPT_API ckpt_status ckpt_verify_records(ckpt_container *c, const ckpt_verify_hooks *hooks);
/** Local. Checks a step's record, every index page and chunk, and that they agree. If the step
 *  has parity, checks that too. Damage that can be repaired is still CKPT_ECORRUPT. */
CKPT_API ckpt_status ckpt_verify_step(ckpt_container *c, int64_t number,
                                      const ckpt_verify_hooks *hooks);
/** Collective. The same, with the chunks shared between the ranks. Rank 0 gives the number, reads
 *  the index, and alone has its `found` and `advance` called. */
CKPT_API ckpt_status ckpt_verify_step_together(ckpt_container *c, int64_t number,
                                               const ckpt_verify_hooks *hooks);
/** Collective, on a handle for reading. Tells whether a job that has died left a pending step that
 *  is whole, and its number. One that is not whole was never committed, so it is no damage. */
CKPT_API ckpt_status ckpt_verify_pending(ckpt_container *c, bool *whole, int64_t *number);

/* ---- Editing ---- */

/** In bytes, summed over the container's files and subfiles. The catalog keeps its size. */
typedef struct {
    uint64_t length;       /**< Now. */
    uint64_t freed;        /**< What only the removed steps use. */
    uint64_t length_after; /**< Free space inside a file stays, for later steps to use. */
    uint64_t compacted;    /**< The length if ckpt_compact() followed. */
    bool has_current;      /**< Whether a checkpoint would be current, and its number. */
    int64_t current;
} ckpt_dry_run_result;

/** Local, on any handle. Works out what ckpt_drop_steps() would do. `count` may be 0. */
CKPT_API ckpt_status ckpt_dry_run(ckpt_container *c, const int64_t *numbers, size_t count,
                                  ckpt_dry_run_result *out);
/** Collective. As ckpt_drop(). If a number is not a step, it gives CKPT_ENOENT and removes none. */
CKPT_API ckpt_status ckpt_drop_steps(ckpt_container *c, const int64_t *numbers, size_t count);
/** Collective. Sets CKPT_FAILED on a step. If it was current, the next lower checkpoint is now. */
CKPT_API ckpt_status ckpt_mark_failed(ckpt_container *c, int64_t number);
/** Collective, with `local_dir`. Drains every output step that is only on the nodes, and the newest
 *  checkpoint that can be had, rebuilding what a lost node held. `drain=0` does not stop it.
 *  CKPT_ECORRUPT, naming the first, if some step was lost; it has then gone on with the others. */
CKPT_API ckpt_status ckpt_drain(ckpt_container *c);
/** Local. With `local_dir`, a thread frees the routed files of steps that have left the node. This
 *  waits for it, as ckpt_begin() does: call it before you fill that storage yourself. */
CKPT_API void ckpt_await_room(ckpt_container *c);
/** Collective. Rewrites the container without its free space, in a new file beside it that takes
 *  its name once it is whole and durable. Until then a failure leaves the old file as it was.
 *  Stored bytes, serials, owner and permissions stay, and `c` goes on in the new file. Subfiles
 *  stay too, unless `c` was opened with subfiles=0. That folds them into the container, or into
 * each file of a series. */
CKPT_API ckpt_status ckpt_compact(ckpt_container *c, ckpt_meter meter);
/** Collective over both containers, which have the same ranks. Adds the steps that rank 0 names to
 *  `to`, in the order of their commits, and checks every byte. Blocks, writers, attributes, labels,
 *  flags, times and the current checkpoint stay. The options of `to` apply; if they name no codec
 *  or no parity, each step keeps its own. After a failure, `to` holds the steps that were copied
 *  before it. */
CKPT_API ckpt_status ckpt_copy_steps(ckpt_container *from, ckpt_container *to,
                                     const int64_t *numbers, size_t count, ckpt_meter meter);

/** Zeroed, or a NULL pointer, reports nothing. Both are called on rank 0 alone. */
typedef struct {
    /** A finding that is `repairable` is being mended. `step` is NULL for the catalog's. */
    void (*found)(void *context, const ckpt_step *step, const ckpt_finding *finding);
    void *context;
    ckpt_meter meter; /**< Adds up to the bytes of all steps. */
} ckpt_repair_hooks;

/** Collective, though rank 0 does the work. Verifies every step, and mends in place what parity or
 *  a second copy can give back, lost subfiles included. Gives CKPT_OK if all is sound afterwards,
 *  and CKPT_ECORRUPT, or CKPT_EIO, with the first loss if not. A crash meanwhile loses nothing. */
CKPT_API ckpt_status ckpt_repair(ckpt_container *c, const ckpt_repair_hooks *hooks);

/** Chooses entries by name, in the same way on every rank. A zeroed filter chooses all. */
typedef struct {
    bool (*chooses)(void *context, const char *name);
    void *context;
} ckpt_filter;

/** As ckpt_copy_steps(), with only the chosen entries. Their attributes stay, as do those of the
 *  step, of the directories above them, and of any other owner that the filter chooses. */
CKPT_API ckpt_status ckpt_copy_entries(ckpt_container *from, ckpt_container *to,
                                       const int64_t *numbers, size_t count, ckpt_filter filter,
                                       ckpt_meter meter);

typedef enum {
    CKPT_RECOVERED,
    CKPT_RECOVERED_UNLISTED, /**< No catalog lists the step, so it is marked as failed. */
    CKPT_LOST
} ckpt_fate;

/** The functions may be NULL. All but the meter are called on rank 0 alone. */
typedef struct {
    /** Gets the steps that were found, by number, and sets `wanted[i]` for each one to recover.
     *  A number may occur more than once. Without this function, all steps are wanted. */
    ckpt_status (*choose)(void *context, const ckpt_step *steps, size_t count, bool *wanted);
    /** `why` is NULL unless the step is lost. */
    void (*judged)(void *context, const ckpt_step *step, ckpt_fate fate, const char *why);
    /** All or part of the last catalog is lost, so steps may be missing unreported. */
    void (*catalog_lost)(void *context);
    void *context;
    ckpt_meter meter;
} ckpt_salvage_hooks;

/** Collective. Fills `to`, a new container of one file, with the sound steps of the damaged file at
 *  `path`, which is only read. CKPT_ECORRUPT if there is none. The result has no subfiles. After a
 *  failure, discard `to`. */
CKPT_API ckpt_status ckpt_salvage(const char *path, ckpt_container *to,
                                  const ckpt_salvage_hooks *hooks);

/* ---- The layout of the files: local calls ---- */

typedef enum {
    CKPT_REGION_HEADERS,
    CKPT_REGION_CATALOG, /**< With the space that is kept for it. */
    CKPT_REGION_DATA,
    CKPT_REGION_INDEX, /**< With the step's record. */
    CKPT_REGION_DEAD,
    CKPT_REGION_UNKNOWN, /**< May belong to a step whose record is lost. */
    CKPT_REGION_UNCOMMITTED
} ckpt_region_kind;

typedef struct {
    uint64_t offset, length;
    ckpt_region_kind kind;
    const ckpt_step *step; /**< Data and index: the oldest step that uses it. Otherwise NULL. */
    size_t position;       /**< Of that step among those of the file, by number. */
} ckpt_map_region;

typedef struct {
    const char *name;               /**< Of the file, for people. */
    uint64_t length, mark;          /**< No committed step lies above the high-water mark. */
    uint64_t superseded;            /**< At most this much data served only removed steps. */
    const ckpt_map_region *regions; /**< They follow each other from 0 to `length`. */
    size_t count;
} ckpt_map;

/** Visits the map of each file. It goes on after a failure, and returns the first. A file with a
 *  damaged step is still visited, and one that cannot be read is not. */
CKPT_API ckpt_status ckpt_each_map(ckpt_container *c,
                                   void (*visit)(void *context, const ckpt_map *map),
                                   void *context);

typedef struct {
    const char *path;
    const char *root;  /**< The directory beside the container that holds all of its subfiles. */
    uint64_t length;   /**< As far as the step uses it. */
    bool is_inherited; /**< An earlier step wrote it. */
    bool is_lost;      /**< It is missing, too short, or does not open. */
    const char *why;   /**< That loss; NULL if an earlier subfile's `why` covers it. */
} ckpt_subfile_info;

typedef ckpt_status (*ckpt_subfile_visitor)(void *context, const ckpt_subfile_info *subfile);
/** Visits the subfiles that a step lists; none while it has CKPT_LOCAL. Reads its record, but no
 *  index and no payload. */
CKPT_API ckpt_status ckpt_each_subfile(ckpt_container *c, int64_t number,
                                       ckpt_subfile_visitor visit, void *context);

typedef enum {
    CKPT_RAW_FILE,    /**< `value` is the path of the file that holds the rest, with its NUL. */
    CKPT_RAW_CATALOG, /**< `value` is a catalog's frame. Its pages and records follow. */
    CKPT_RAW_STEP,    /**< `value` is a step's frame. The pages and records of its index follow. */
    CKPT_RAW_PAGE,    /**< The pointer to a page, which is yet to be read. */
    CKPT_RAW_RECORD   /**< A leaf record's key, bounds and value. */
} ckpt_raw_kind;

/** A structure of the file format, encoded as its specification says. */
typedef struct {
    ckpt_raw_kind kind;
    uint64_t at, length, checksum; /**< A page's pointer. */
    const uint8_t *key, *bounds, *value;
    size_t key_size, bounds_size, value_size;
} ckpt_raw;

typedef ckpt_status (*ckpt_raw_visitor)(void *context, const ckpt_raw *raw);
/** With `r` NULL, visits the structures that all steps of `c` share. Otherwise it visits those that
 *  only the reader's step has, which include a file and a catalog if the step has its own. */
CKPT_API ckpt_status ckpt_each_raw(ckpt_container *c, ckpt_reader *r, ckpt_raw_visitor visit,
                                   void *context);

#ifdef __cplusplus
}
#endif
#endif
