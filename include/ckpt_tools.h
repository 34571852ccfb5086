/* What the tools and the SCR layer need beyond ckpt.h: writing on behalf of another job, and
 * reading in bounded memory. None of it is exported. */
#ifndef CKPT_TOOLS_H
#define CKPT_TOOLS_H

#include "src/arguments/checks.h"

/* Told of each amount of bytes that this rank has dealt with. Zeroed tells no one. */
typedef struct {
    void (*advance)(void *context, uint64_t bytes);
    void *context;
} ckpt_meter;

static inline void ckpt__meter_advance(ckpt_meter m, uint64_t bytes) {
    if (m.advance) m.advance(m.context, bytes);
}

/* ---- Writing ---- */

/* A flag for a file's put: the caller vouches that nothing writes to its bytes any more, which
 * saves the pass that hashes them at the put. */
enum { CKPT_UNCHANGING = 1 << 12 };
/* A flag for ckpt_begin(), beside CKPT_REPLACE: the old step goes whatever its role. */
enum { CKPT_ANY_ROLE = 1 << 12 };

/* Records another job's rank count and time in the step. Every rank passes the same values. */
void ckpt_set_origin(ckpt_writer *w, int writers, int64_t time_ns);
/* Local. Later puts of this rank are recorded as `writer`'s. One writer's blocks of an array must
 * all come from one rank. */
void ckpt_act_as(ckpt_writer *w, int writer);
/* The step `number`, if there is one, goes in the header write that adds w's step. Only
 * rank 0's calls count. Not for a series. */
ckpt_status ckpt_drop_at_commit(ckpt_writer *w, int64_t number);
/* Local. The file that the step is being written to. */
const char *ckpt_writer_path(const ckpt_writer *w);
/* Local. Flush and commit call `advance` with each amount of this rank's bytes that they take. */
void ckpt_on_progress(ckpt_writer *w, void (*advance)(void *context, uint64_t bytes),
                      void *context);

enum { CKPT_LEAST_SPILL = 32 << 10, CKPT_USUAL_SPILL = 2 << 20 };

/* Local, before any put. Keeps the step's index in pieces of about `bytes`, at least
 * CKPT_LEAST_SPILL, and the rest in scratch files beside the container. With a flush now and then,
 * memory then no longer grows with the step. A program's own steps never need such files. */
void ckpt_spill_index(ckpt_writer *w, size_t bytes);

/* Bytes that the next flush or commit asks for, once, in ascending pieces of at most a chunk. */
typedef struct {
    ckpt_status (*read)(void *context, uint64_t offset, size_t size, void *data);
    void *context;
} ckpt_source;

/* As ckpt_put_file() and ckpt_put_array(), from a source. A block's bytes are dense, in C order. */
ckpt_status ckpt_put_file_source(ckpt_writer *w, const char *name, ckpt_source source,
                                 uint64_t size, unsigned flags);
ckpt_status ckpt_put_block_source(ckpt_writer *w, const char *name, ckpt_type type,
                                  const ckpt_box *box, ckpt_source source, unsigned flags);

/* ---- Editing: collective, and each one atomic ---- */

/* As ckpt_drop(). If a number is not a step, nothing is removed. */
ckpt_status ckpt_drop_steps(ckpt_container *c, const int64_t *numbers, size_t count);
/* Sets CKPT_FAILED on a step. If it was current, the next lower checkpoint takes over. */
ckpt_status ckpt_mark_failed(ckpt_container *c, int64_t number);

/* Collective. Refreshes a handle for reading, and asks a job that is writing the container to
 * leave the steps that it now has in place until the handle is closed. */
ckpt_status ckpt_hold_steps(ckpt_container *c);

/* ---- Reading: local and immediate; a failure is not remembered ----
 * A visitor's status other than CKPT_OK ends the walk, and is returned. What a visitor is given
 * lives until it returns. It may make further calls on the reader. */

/* Whether a job that has died left a pending step, which a handle that only reads does not list. */
bool ckpt_has_orphan(ckpt_container *c);

/* One block as it was put. */
typedef struct {
    ckpt_box box; /* dense */
    int writer;
    uint64_t sequence; /* orders one writer's blocks of an array */
    uint64_t size;     /* bytes */
} ckpt_block;

typedef ckpt_status (*ckpt_entry_visitor)(void *context, const ckpt_entry *entry);
typedef ckpt_status (*ckpt_block_visitor)(void *context, const ckpt_block *block);
/* `owner` is NULL for the step. `values` is aligned, and followed by a NUL. */
typedef ckpt_status (*ckpt_attr_visitor)(void *context, const char *owner, const ckpt_attr *attr,
                                         const void *values);

/* In byte order of name. `prefix` may be NULL. */
ckpt_status ckpt_each_entry(ckpt_reader *r, const char *prefix, ckpt_entry_visitor visit,
                            void *context);
/* By writer, then sequence. */
ckpt_status ckpt_each_block(ckpt_reader *r, const char *name, ckpt_block_visitor visit,
                            void *context);
/* Those that meet `box`, by position. */
ckpt_status ckpt_each_block_in(ckpt_reader *r, const char *name, const ckpt_box *box,
                               ckpt_block_visitor visit, void *context);
/* Every attribute of the step, by owner and then key; the step's own come first. */
ckpt_status ckpt_each_attr(ckpt_reader *r, ckpt_attr_visitor visit, void *context);
/* The same for one owner (NULL: the step). */
ckpt_status ckpt_each_attr_of(ckpt_reader *r, const char *owner, ckpt_attr_visitor visit,
                              void *context);
/* The same for one attribute. An absent one is not visited. */
ckpt_status ckpt_visit_attr(ckpt_reader *r, const char *owner, const char *key,
                            ckpt_attr_visitor visit, void *context);

/* The unit in which the step's bytes are read. */
uint64_t ckpt_chunk_bytes(const ckpt_reader *r);
ckpt_status ckpt_find_entry(ckpt_reader *r, const char *name, ckpt_entry *out);
ckpt_status ckpt_read_file(ckpt_reader *r, const char *name, uint64_t offset, uint64_t size,
                           void *data);
/* Holes leave memory untouched. */
ckpt_status ckpt_read_array(ckpt_reader *r, const char *name, ckpt_type type, const ckpt_box *box,
                            void *data);
/* A range of one block's own bytes, whatever overlaps it. */
ckpt_status ckpt_read_block(ckpt_reader *r, const char *name, const ckpt_block *block,
                            uint64_t offset, uint64_t size, void *data);
/* Writes a whole file to the empty regular file `fd`, leaving holes for chunks of zeros. */
ckpt_status ckpt_unpack_file(ckpt_reader *r, const char *name, int fd);

#endif
