/* ckpt: checkpoints of MPI programs in one container, restartable on any number of ranks.
 *
 * Collective calls are made by every rank of the container's communicator, and give all of them
 * the same status and message. All other calls are local. A local call that fails on a writer or
 * reader is remembered: it fails the next collective call on that handle, and its commit or
 * finish. A program that checks only those is correct.
 *
 * The library never aborts, exits or prints. Names, labels and boxes are copied at the call.
 * A failed MPI communication goes to the error handler that the communicator had at ckpt_open().
 * A container and its writer and readers belong to one thread at a time. A call that ends one of
 * them frees it, as fclose() does, so the pointer must not be used again.
 *
 * Define CKPT_NO_MPI to use this header without <mpi.h>, through ckpt_open_serial(). */
#ifndef CKPT_H
#define CKPT_H

#ifndef CKPT_NO_MPI
#include <mpi.h>
#endif
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CKPT_VERSION "1.1.0"

#if defined(__GNUC__)
#define CKPT_API __attribute__((visibility("default")))
#else
#define CKPT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ckpt_container ckpt_container;
typedef struct ckpt_writer ckpt_writer; /**< One step being written. */
typedef struct ckpt_reader ckpt_reader; /**< One step being read. */

typedef enum {
    CKPT_OK = 0,
    CKPT_ENOENT,    /**< No such container, step or entry; no checkpoint yet. */
    CKPT_EEXIST,    /**< The container, step number or entry name is taken. */
    CKPT_EARG,      /**< Bad argument, option or call order. */
    CKPT_EMISMATCH, /**< Ranks disagree, or the type or shape asked for is not the stored one. */
    CKPT_ETILING,   /**< An array's blocks overlap or leave a hole. */
    CKPT_ECORRUPT,  /**< Damaged, or not a container. */
    CKPT_EVERSION,  /**< Written with a format feature or codec that this build lacks. */
    CKPT_ESTALE,    /**< A writer removed the step while it was being read. */
    CKPT_EBUSY,     /**< Another job is writing this container. */
    CKPT_EREJECTED, /**< Some rank passed valid = false. */
    CKPT_ELIMIT,    /**< Past a documented limit. */
    CKPT_ENOSPC,    /**< The file system or quota is full. */
    CKPT_EIO,       /**< Storage or MPI failed. */
    CKPT_ENOMEM     /**< Out of memory. */
} ckpt_status;

/** Limits. Past one, a call returns CKPT_ELIMIT. */
enum {
    CKPT_MAX_DIMS = 8,
    CKPT_MAX_NAME = 4095,   /**< Bytes in an entry name or attribute key. */
    CKPT_MAX_LABEL = 1023,  /**< Bytes in a step's label. */
    CKPT_MAX_ATTR = 4 << 20 /**< Bytes in one attribute's values. */
};

/** This thread's last failure: what, on which rank, in which file, step and entry. Control
 *  characters are escaped. Valid until the thread's next call into the library. */
CKPT_API const char *ckpt_last_error(void);
/** The enumerator's name, such as "CKPT_ENOENT". */
CKPT_API const char *ckpt_status_name(ckpt_status status);
/** CKPT_VERSION of the library that is linked. */
CKPT_API const char *ckpt_version(void);

/* ---- Containers ---- */

typedef enum {
    CKPT_READ,      /**< Must exist. Works on read-only storage, and leaves no file behind. */
    CKPT_CREATE,    /**< Must not exist. */
    CKPT_OVERWRITE, /**< Starts empty. The old container survives until the first commit. */
    CKPT_APPEND     /**< Keeps every step, and creates the container if it is absent. */
} ckpt_mode;

#ifndef CKPT_NO_MPI
/** Opens a container. Collective over `comm`, which is duplicated.
 *  `options` is NULL or "key=value key=value"; the variable CKPT_OPTIONS overrides it. A path with
 *  %T (or %06T) in its last component is a series: one self-contained file per step. Every mode
 *  can read. No mode touches a file that is not a container.
 *  End `*out` with ckpt_close(); it is NULL on failure. */
CKPT_API ckpt_status ckpt_open(MPI_Comm comm, const char *path, ckpt_mode mode, const char *options,
                               ckpt_container **out);
#endif
/** As ckpt_open(), for this process alone. Makes no MPI call, so MPI need not be initialised. */
CKPT_API ckpt_status ckpt_open_serial(const char *path, ckpt_mode mode, const char *options,
                                      ckpt_container **out);
/** Collective. Waits for a background commit, and returns its outcome. While a writer or reader is
 *  open, or after MPI_Finalize(), it returns CKPT_EARG and leaves `c` open; otherwise `c` is gone.
 *  Accepts NULL. */
CKPT_API ckpt_status ckpt_close(ckpt_container *c);
/** Collective. Sees another job's newer commits. `writer_active`, unless NULL, tells whether such
 *  a job still has the container open. */
CKPT_API ckpt_status ckpt_refresh(ckpt_container *c, bool *writer_active);

/** Local. How many steps went straight to the container, since `local_dir` was missing or full on
 *  some node. `*why`, unless `why` is NULL, says why the last one did. */
CKPT_API size_t ckpt_bypassed(const ckpt_container *c, const char **why);

/** Step flags. */
enum {
    CKPT_CHECKPOINT = 1, /**< Offered for restart; becomes current when committed. */
    CKPT_OUTPUT = 2,     /**< Never removed by keep=N. */
    CKPT_FAILED = 4,     /**< Not offered for restart. ckpt_set_current() clears it. */
    CKPT_REPLACE = 8,    /**< ckpt_begin() only: swap out the step of this number at commit. */
    CKPT_LOCAL = 16,     /**< Set by the library: the step is on the nodes, and not drained yet. */
    CKPT_PINNED = 32     /**< Neither counted nor removed by keep=N. See ckpt_pin(). */
};

typedef struct {
    int64_t number;        /**< The application's own. */
    uint64_t serial;       /**< Commit order. A replaced step gets a new one. */
    const char *label;     /**< "" if none. */
    unsigned flags;        /**< Step flags. */
    int writers;           /**< Ranks of the job that wrote it. */
    uint64_t entries;      /**< Files and arrays. */
    uint64_t bytes;        /**< Their size as put. */
    int64_t time_ns;       /**< Commit time, since the Unix epoch. */
    uint64_t stored_bytes; /**< Payload that the step added to the container. */
} ckpt_step;

/** Local. All steps by ascending number; valid until `c` is refreshed, changed or closed. */
CKPT_API ckpt_status ckpt_list_steps(ckpt_container *c, const ckpt_step **steps, size_t *count);
/** Local. One step, without listing the others. Its label is valid until the next such call. */
CKPT_API ckpt_status ckpt_find_step(ckpt_container *c, int64_t number, ckpt_step *out);
/** Local. The number of the current checkpoint; CKPT_ENOENT if there is none. */
CKPT_API ckpt_status ckpt_get_current(ckpt_container *c, int64_t *number);

/* The edits are collective, atomic under a crash, and refused while a writer is open. When
 * the current checkpoint goes, the next lower one becomes current. */

/** Removes every step with a greater number than `last_kept`, and shortens the file. `last_kept`
 *  need not be a step: INT64_MIN removes all others. */
CKPT_API ckpt_status ckpt_truncate(ckpt_container *c, int64_t last_kept);
/** Removes one step. CKPT_ENOENT if there is none of that number. */
CKPT_API ckpt_status ckpt_drop(ckpt_container *c, int64_t number);
/** Makes a checkpoint the one that ckpt_restart() offers first. */
CKPT_API ckpt_status ckpt_set_current(ckpt_container *c, int64_t number);
/** Sets or clears CKPT_PINNED on a step. */
CKPT_API ckpt_status ckpt_pin(ckpt_container *c, int64_t number, bool pinned);

/* ---- Entries ---- */

typedef enum {
    CKPT_I8 = 1,
    CKPT_I16,
    CKPT_I32,
    CKPT_I64,
    CKPT_U8,
    CKPT_U16,
    CKPT_U32,
    CKPT_U64,
    CKPT_F32,
    CKPT_F64,
    CKPT_C64,  /**< Two CKPT_F32: real, imaginary. */
    CKPT_C128, /**< Two CKPT_F64. */
    CKPT_TEXT, /**< Bytes of text. An array's last dimension is the width of its strings, and NULs
                    pad the shorter ones. */
    CKPT_F16,  /**< IEEE 754 half precision. */
    CKPT_BF16, /**< bfloat16: the upper half of a CKPT_F32. */
    CKPT_BOOL  /**< One byte, 0 or 1. */
} ckpt_type;

/** Bytes in one element; 0 if `type` is not a type. */
CKPT_API size_t ckpt_type_size(ckpt_type type);
/** "i8", "f64", "text" and so on; "?" if `type` is not a type. */
CKPT_API const char *ckpt_type_name(ckpt_type type);

/** A box of a global array (C order), and how it lies in the caller's memory. The data pointer
 *  that goes with it is the address of the box's first element. */
typedef struct {
    int ndims;                     /**< 0 is a scalar; NULL data then makes the box empty. */
    uint64_t shape[CKPT_MAX_DIMS]; /**< The whole array. A get checks each one that is not 0. */
    uint64_t start[CKPT_MAX_DIMS];
    uint64_t count[CKPT_MAX_DIMS]; /**< An empty box takes NULL data, and creates the entry. */
    int64_t stride[CKPT_MAX_DIMS]; /**< Bytes, for ghost cells or struct fields. All 0: dense.
                                        Otherwise give all, none less than an element. */
} ckpt_box;

/** Entry flags. */
enum {
    /** put: take the bytes now, so that the buffer or file may change at once. */
    CKPT_COPY = 1,
    /** put: a file or whole array that every rank may hold. If several put it, their bytes must
     *  match, and are stored once. */
    CKPT_SHARED = 2,
    /** put: stack blocks along dimension 0, by rank and then call order (across flushes too).
     *  shape[0] and start[0] are ignored. */
    CKPT_JOINED = 4,
    /** put: blocks may leave holes or overlap; the higher rank wins, then the later put. Holes
     *  cost nothing, so each dimension may be up to 2^62 long, whatever the others are.
     *  get: holes leave memory untouched. Without it, each gives CKPT_ETILING. */
    CKPT_UNTILED = 8,
    /** get: convert between numeric types. Floats round to nearest, and a value that does not fit
     *  gives CKPT_EMISMATCH. */
    CKPT_CONVERT = 16,
    /** get: if the entry or attribute is absent, leave memory alone and return CKPT_ENOENT, which
     *  is then not remembered. For checkpoints that outlive a version of the program. */
    CKPT_OPTIONAL = 32,
    /** rows: ids and offsets count from 1, as in Fortran. What is stored still counts from 0. */
    CKPT_FROM_ONE = 64
};

/** Moves the `size` bytes at `offset` of a dense box, for data that is on a GPU or is computed on
 *  the fly. It is called on the caller's thread during a flush, commit or fetch, for ascending
 *  pieces of whole elements and at most 4 MiB, and must not use the writer or reader. A status
 *  other than CKPT_OK fails that call on all ranks. */
typedef ckpt_status (*ckpt_mover)(void *context, uint64_t offset, size_t size, void *bytes);

typedef struct {
    const char *name;
    bool is_array, shared;
    int writer;    /**< Files: the rank that put it. Arrays: -1. */
    uint64_t size; /**< Bytes written. */
    ckpt_type type;
    int ndims;
    uint64_t shape[CKPT_MAX_DIMS];
    bool untiled; /**< The array's blocks leave holes or overlap. */
} ckpt_entry;

typedef struct {
    const char *key;
    ckpt_type type;
    size_t count;
} ckpt_attr;

/* ---- Writing a step ---- */

/** Collective. Starts a step; `label` may be NULL. A container has one writer at a time.
 *  CKPT_EEXIST if the number is taken, unless CKPT_REPLACE is given or this handle's restart
 *  refused that step. CKPT_REPLACE is the way to resume: it destroys nothing before the commit.
 *  Nor does it take a role away: the new step must be a checkpoint if the old one is, and output
 *  if that is, unless the old one has failed or lies above where this job resumed.
 *  End `*out` with ckpt_commit() or ckpt_commit_async(); it is NULL on failure. */
CKPT_API ckpt_status ckpt_begin(ckpt_container *c, int64_t number, const char *label,
                                unsigned flags, ckpt_writer **out);

/* Puts are local. A rank makes any number of them, or none, in any order. A name is a relative
 * path with no empty, "." or ".." component, and is unique in the step. Unless CKPT_COPY is given,
 * memory is borrowed, and must not change, until the next flush or commit returns. If it does, the
 * step holds the bytes as they were at the put, or that call fails and names the entry. */

/** A file from memory. Flags: CKPT_COPY, CKPT_SHARED. */
CKPT_API ckpt_status ckpt_put_file(ckpt_writer *w, const char *name, const void *data,
                                   uint64_t size, unsigned flags);
/** A file from the regular file at `path`, which is borrowed like memory. Flags as above. */
CKPT_API ckpt_status ckpt_put_path(ckpt_writer *w, const char *name, const char *path,
                                   unsigned flags);
/** One block of an array. All blocks of a name agree on type, shape, CKPT_JOINED, CKPT_UNTILED
 *  and CKPT_SHARED, and together cover the array exactly once. Flags: those and CKPT_COPY. */
CKPT_API ckpt_status ckpt_put_array(ckpt_writer *w, const char *name, ckpt_type type,
                                    const ckpt_box *box, const void *data, unsigned flags);
/** As ckpt_put_array(), but `fill` gives the bytes, once each. With CKPT_COPY it does so now. */
CKPT_API ckpt_status ckpt_put_array_from(ckpt_writer *w, const char *name, ckpt_type type,
                                         const ckpt_box *box, ckpt_mover fill, void *context,
                                         unsigned flags);
/** Rows by global id: row i of `data`, which has `width` elements, has the id ids[i]. The library
 *  moves the rows between ranks, and stores an ordinary array of shape {total, width} in order of
 *  id. The ids of all puts of a name together cover 0 to total - 1 exactly once, in any order;
 *  else CKPT_ETILING. `ids` is not borrowed. Flags: CKPT_COPY, CKPT_FROM_ONE. */
CKPT_API ckpt_status ckpt_put_rows(ckpt_writer *w, const char *name, ckpt_type type, uint64_t total,
                                   uint64_t width, const int64_t *ids, size_t count,
                                   const void *data, unsigned flags);
/** The same for rows of varying length. Row i is values[offsets[i]] up to values[offsets[i + 1]],
 *  so there are count + 1 offsets. They are stored as the arrays NAME/offsets and NAME/values. */
CKPT_API ckpt_status ckpt_put_ragged(ckpt_writer *w, const char *name, ckpt_type type,
                                     uint64_t total, const int64_t *ids, size_t count,
                                     const int64_t *offsets, const void *values, unsigned flags);
/** An attribute, copied at once. `owner` is an entry or directory name, or NULL for the step.
 *  Ranks that put the same key must put the same values. */
CKPT_API ckpt_status ckpt_put_attr(ckpt_writer *w, const char *owner, const char *key,
                                   ckpt_type type, const void *values, size_t count);
/** Gives a node-local path to create with any I/O library. The route covers every file whose path
 *  begins with it: "mesh" covers "mesh.info" and "mesh/0", though "rank_1" not "rank_10". They are
 *  packed at commit and then removed. The commit fails if there is none, or if a file that no route
 *  covers lies beside them. `*path` lives until then. The same name gives the same path again.
 *  Flags: CKPT_SHARED. */
CKPT_API ckpt_status ckpt_route_write(ckpt_writer *w, const char *name, unsigned flags,
                                      const char **path);

/** Collective. Takes what has been put, routed files aside; its buffers may then be reused.
 *  After a failure the step is lost, and ckpt_commit() only ends `w`. */
CKPT_API ckpt_status ckpt_flush(ckpt_writer *w);
/** Collective. Always ends `w`. The step is durable and visible or, on failure or if any rank
 *  passes false (CKPT_EREJECTED), absent. */
CKPT_API ckpt_status ckpt_commit(ckpt_writer *w, bool valid);

/** Collective. Like ckpt_commit(), but returns once buffers may be reused. It holds a copy of the
 *  data, which a thread that makes no MPI call writes out. The outcome comes from the first of:
 *  ckpt_test() with `done` set, ckpt_due(), ckpt_wait(), or a call that changes or closes the
 *  container. If the job dies before that, a step whose bytes all reached storage is still offered
 * by ckpt_restart(). */
CKPT_API ckpt_status ckpt_commit_async(ckpt_writer *w, bool valid);
/** Collective. Completes the background commit if every rank's bytes are on storage. */
CKPT_API ckpt_status ckpt_test(ckpt_container *c, bool *done);
/** Collective. Completes the background commit, if there is one. */
CKPT_API ckpt_status ckpt_wait(ckpt_container *c);

/* ---- When to checkpoint ---- */

/** Collective, on a container that is open for writing. It is cheap enough for every time step,
 *  and gives all ranks the same answers.
 *  `*checkpoint`: the option every=30m has passed since the last one; or with mtbf=12h, Daly's best
 *  interval for the measured cost of a checkpoint; or `*stop` is set.
 *  `*stop`: any rank got a signal that signal=USR1 names, or the time limit (walltime=4h, else
 *  Slurm's) leaves just room for one more time step and a checkpoint.
 *  It also completes a background commit that has finished, and returns its outcome. */
CKPT_API ckpt_status ckpt_due(ckpt_container *c, bool *checkpoint, bool *stop);

/** The times are this rank's own, from ckpt_begin() on. The bytes are those of all ranks. */
typedef struct {
    int64_t number;        /**< Of the step. */
    double seconds;        /**< For which the commit held the program up. */
    double total_seconds;  /**< Until it was complete, with any time in the background. */
    uint64_t bytes;        /**< As put. */
    uint64_t stored_bytes; /**< Payload that it added to the container. */
} ckpt_cost;

/** Local. The cost of the last commit that this handle completed; CKPT_ENOENT if there is none. */
CKPT_API ckpt_status ckpt_last_cost(ckpt_container *c, ckpt_cost *out);

/* ---- Reading a step, on any number of ranks ----
 * What a reader returns lives until ckpt_finish(). Several readers may be open at once. */

/** Collective. Offers the current checkpoint. If that proves damaged, or is rejected with no other
 *  error, the next call offers the next lower one that the run has not abandoned; such refusals
 *  last for this handle only. After any other failure (memory, I/O, a wrong type) the next call
 *  returns that failure, since an older step would be no better.
 *  CKPT_ENOENT only if the container holds no checkpoint at all. When all are refused or failed
 *  it is CKPT_ECORRUPT or CKPT_EREJECTED, so that a job never starts afresh by mistake.
 *  End `*out` with ckpt_finish(); it is NULL on failure. */
CKPT_API ckpt_status ckpt_restart(ckpt_container *c, ckpt_reader **out);
/** Local. How many checkpoints this handle's restarts have refused. `*why`, unless `why` is NULL,
 *  is the cause for the latest, or "". */
CKPT_API size_t ckpt_refused(const ckpt_container *c, const char **why);
/** Collective. Opens any step by number. */
CKPT_API ckpt_status ckpt_select(ckpt_container *c, int64_t number, ckpt_reader **out);
CKPT_API const ckpt_step *ckpt_reader_step(const ckpt_reader *r);

/** A probe: its CKPT_ENOENT is an answer, and is not remembered. */
CKPT_API ckpt_status ckpt_stat(ckpt_reader *r, const char *name, ckpt_entry *out);
/** Entries whose names begin with `prefix` (NULL: all), in byte order. */
CKPT_API ckpt_status ckpt_list(ckpt_reader *r, const char *prefix, const ckpt_entry **out,
                               size_t *count);
/** The attributes of `owner` (NULL: of the step), by key. */
CKPT_API ckpt_status ckpt_list_attrs(ckpt_reader *r, const char *owner, const ckpt_attr **out,
                                     size_t *count);
/** This rank's files, by writer and name. With N writers and M readers, those of writer w go to
 *  rank floor(w*M/N), so with M > N some ranks get none. Shared files go to nobody. */
CKPT_API ckpt_status ckpt_assigned_files(ckpt_reader *r, const ckpt_entry **out, size_t *count);
/** For a mapping of the caller's own: the files that one writer put, by name. A shared file is
 *  listed under one of the ranks that put it. */
CKPT_API ckpt_status ckpt_writer_files(ckpt_reader *r, int writer, const ckpt_entry **out,
                                       size_t *count);
/** The blocks of an array that one writer put, in call order and never merged, less empty ones. */
CKPT_API ckpt_status ckpt_writer_blocks(ckpt_reader *r, const char *name, int writer,
                                        const ckpt_box **out, size_t *count);
/** The blocks of an array that meet `within` (NULL: all), whoever wrote them, in C order of their
 *  starts. They are whole, as they were put. `within` may reach past the array on any side. */
CKPT_API ckpt_status ckpt_array_blocks(ckpt_reader *r, const char *name, const ckpt_box *within,
                                       const ckpt_box **out, size_t *count);
/** An attribute's values, aligned for their type. Text is followed by a NUL that `*count` leaves
 *  out. `count` may be NULL. */
CKPT_API ckpt_status ckpt_get_attr(ckpt_reader *r, const char *owner, const char *key,
                                   ckpt_type type, const void **values, size_t *count);
/** Copies an attribute that has exactly `count` values. Flags: CKPT_CONVERT, CKPT_OPTIONAL. */
CKPT_API ckpt_status ckpt_read_attr(ckpt_reader *r, const char *owner, const char *key,
                                    ckpt_type type, void *values, size_t count, unsigned flags);

/* Any rank asks for any bytes of any entry. They arrive, verified, in the next fetch or finish.
 * If that fails, the contents of the buffers are unspecified. */

CKPT_API ckpt_status ckpt_get_file(ckpt_reader *r, const char *name, uint64_t offset, uint64_t size,
                                   void *data);
/** Flags: CKPT_UNTILED, CKPT_CONVERT, CKPT_OPTIONAL. */
CKPT_API ckpt_status ckpt_get_array(ckpt_reader *r, const char *name, ckpt_type type,
                                    const ckpt_box *box, void *data, unsigned flags);
/** As ckpt_get_array(), but `take` is given the bytes. It is not called for holes. */
CKPT_API ckpt_status ckpt_get_array_to(ckpt_reader *r, const char *name, ckpt_type type,
                                       const ckpt_box *box, ckpt_mover take, void *context,
                                       unsigned flags);
/** Rows by global id: any ids in any order, with repeats for ghosts, from any array whose first
 *  dimension they index. `width` is the product of its other dimensions. `ids` is not borrowed.
 *  Flags: CKPT_CONVERT, CKPT_OPTIONAL, CKPT_FROM_ONE. */
CKPT_API ckpt_status ckpt_get_rows(ckpt_reader *r, const char *name, ckpt_type type, uint64_t width,
                                   const int64_t *ids, size_t count, void *data, unsigned flags);
/** The same for ragged rows. Fills in count + 1 offsets, and `values`, which has room for
 *  `capacity` of them; the fetch fails if that is too few. With NULL and 0 for those two it gives
 *  the offsets alone, and offsets[count] tells how much room a second call needs. */
CKPT_API ckpt_status ckpt_get_ragged(ckpt_reader *r, const char *name, ckpt_type type,
                                     const int64_t *ids, size_t count, int64_t *offsets,
                                     void *values, uint64_t capacity, unsigned flags);
/** Collective. Each chunk leaves storage once, and moves by MPI to the ranks that want it. */
CKPT_API ckpt_status ckpt_fetch(ckpt_reader *r);

/** A verified node-local copy of any file, whoever wrote it, with the other files that its route
 *  covered; removed by release or finish. */
CKPT_API ckpt_status ckpt_route_read(ckpt_reader *r, const char *name, const char **path);
/** Removes this rank's copy early. A node's copy from ckpt_bcast_file() stays until finish. */
CKPT_API ckpt_status ckpt_route_release(ckpt_reader *r, const char *name);
/** Collective. One read in all and one copy per node, which ckpt_route_read() then returns. */
CKPT_API ckpt_status ckpt_bcast_file(ckpt_reader *r, const char *name);

/** Collective. Fetches what is outstanding, removes all copies, and always ends `r`. Fails if any
 *  read failed or any rank passes false (CKPT_EREJECTED). */
CKPT_API ckpt_status ckpt_finish(ckpt_reader *r, bool valid);

#ifdef __cplusplus
}
#endif
#endif
