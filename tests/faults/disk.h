/* A journal of what all ranks did in and below one directory, and the disks that a power loss could
 * leave.
 *
 * The disk keeps no more than it must. A sync covers only the writes of the rank that calls it, as
 * on separate nodes, and those of jobs that have ended. A change of name needs a sync of the
 * directory that holds it, and all in a directory goes with that one's own name. Until then each
 * change may be lost or kept, whatever happens to the others, and a write may be torn: each sector
 * old, new or garbage, out to the edges of its 4 KiB blocks. */
#ifndef CKPT_TESTS_DISK_H
#define CKPT_TESTS_DISK_H

#include "tests/faults/spy.h"
#include "util/bytes.h"

enum { NAME_BYTES = 64, MAX_FILES = 48, DIRECTORY = -1, ACKNOWLEDGED = -1 };

typedef struct {
    int kind; /* a call_kind, or ACKNOWLEDGED with the number of finished acts in `offset` */
    int rank, job, file;
    uint64_t inode, offset, size;
    char name[NAME_BYTES], new_name[NAME_BYTES]; /* below the directory, which itself is "" */
    const uint8_t *data;
    size_t synced_by; /* the event that makes it durable, or SIZE_MAX */
} event;

typedef struct {
    ckpt_buffer events;
    ckpt_arena bytes;
    uint64_t inodes[MAX_FILES]; /* by file */
    int files, jobs;
} journal;

static inline size_t event_count(const journal *log) {
    return CKPT_COUNT(event, log->events);
}

static inline event *event_at(const journal *log, size_t index) {
    return &CKPT_ITEMS(event, log->events)[index];
}

/* Collective. Between the two calls, all ranks' events are added to each rank's journal. */
void start_recording(const job *j);
void stop_recording(const job *j, journal *log);
void acknowledge(int acts);
void free_journal(journal *log);
/* Whether the name is directly in that directory. */
bool lies_in(const char *name, const char *directory);
/* Works out `synced_by` as if the event `omitted` (SIZE_MAX: none) had not happened. */
void trace_syncs(journal *log, size_t omitted);

typedef struct {
    struct {
        char name[NAME_BYTES];
        int file;       /* or DIRECTORY */
    } links[MAX_FILES]; /* a directory comes before what it holds */
    int link_count;
    ckpt_buffer contents[MAX_FILES];
} disk;

enum { ALL_KEPT, ALL_LOST, ALL_GARBAGE }; /* the first variants */

/* How many disks cover the plain outcomes of a power loss before the event `moment`: all unsynced
 * changes kept , lost or garbage, and each one alone kept, lost or garbage. */
unsigned plain_variants(const journal *log, size_t moment);
/* Higher variants are random mixtures. `d` is zeroed or has been used before. */
void build_disk(const journal *log, size_t moment, unsigned variant, disk *d);
uint64_t disk_digest(const disk *d);
/* Makes `dir` hold the disk's files and nothing else. */
void mount_disk(const disk *d, const char *dir);
void free_disk(disk *d);

/* A journal for a job that finds the mounted disk `d` in `dir`. It starts with the first `moment`
 * events of `past` if only the job died, or with all of `d` durable if `past` is NULL. */
journal inherit_journal(const journal *past, size_t moment, const disk *d, const char *dir);

#endif
