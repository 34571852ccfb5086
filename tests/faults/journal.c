/* Records storage calls. All ranks append to one file, which puts their events in order. */
#include "tests/faults/disk.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static int record_fd = -1, recording_rank;

static void append(event e) {
    e.rank = recording_rank;
    struct iovec parts[] = {{&e, sizeof e}, {(void *)e.data, e.size}};
    CHECK(writev(record_fd, parts, 2) == (ssize_t)(sizeof e + e.size));
}

/* Every name in the directory has ".ckpt" in it, and no name below those has. */
static void copy_name(char name[NAME_BYTES], const char *path) {
    const char *start = NULL;
    for (const char *at = path; at && (at = strstr(at, ".ckpt")) != NULL; at++)
        start = at;
    if (!start) return;
    while (start > path && start[-1] != '/')
        start--;
    int length = (int)strlen(start) - (start[strlen(start) - 1] == '/');
    CHECK(snprintf(name, NAME_BYTES, "%.*s", length, start) < NAME_BYTES);
}

static void record(const storage_call *call) {
    if (call->kind == CALL_OPEN || call->kind == CALL_READ || call->kind == CALL_LIST) return;
    event e = {(int)call->kind, .offset = call->offset, .size = call->size, .data = call->data};
    struct stat info;
    if (call->kind <= CALL_RESIZE) {
        CHECK(fstat(call->fd, &info) == 0);
        e.inode = info.st_ino;
    } else if (call->kind == CALL_RENAME) {
        CHECK(stat(call->new_path, &info) == 0);
        e.inode = info.st_ino;
    }
    copy_name(e.name, call->path);
    copy_name(e.new_name, call->new_path);
    append(e);
}

void acknowledge(int acts) {
    append((event){ACKNOWLEDGED, .offset = (uint64_t)acts});
}

void start_recording(const job *j) {
    const char *path = text("%s.journal", j->dir);
    if (leads(j)) write_text(path, "");
    meet(j);
    record_fd = open(path, O_RDWR | O_APPEND);
    CHECK(record_fd >= 0);
    recording_rank = j->rank;
    set_spy((spy){.succeeded = record});
}

static void add_event(journal *log, event e) {
    if (e.kind == CALL_CREATE) {
        CHECK(log->files < MAX_FILES);
        log->inodes[log->files++] = e.inode;
    }
    /* An inode can be used again, so the latest file that has it is the one. */
    for (e.file = log->files - 1; e.inode != 0 && log->inodes[e.file] != e.inode; e.file--)
        CHECK_THAT(e.file > 0, "a file was not created through the driver");
    e.job = log->jobs;
    ckpt__buffer_add(&log->events, &e, sizeof e);
}

void stop_recording(const job *j, journal *log) {
    set_spy((spy){0});
    meet(j);
    CHECK(lseek(record_fd, 0, SEEK_SET) == 0);
    for (event e; read(record_fd, &e, sizeof e) == sizeof e;) {
        uint8_t *data = ckpt__arena_alloc(&log->bytes, e.size + 1);
        CHECK(read(record_fd, data, e.size) == (ssize_t)e.size);
        e.data = data;
        add_event(log, e);
    }
    close(record_fd);
    log->jobs++;
    trace_syncs(log, SIZE_MAX);
}

void free_journal(journal *log) {
    ckpt__buffer_free(&log->events);
    ckpt__arena_free(&log->bytes);
}

bool lies_in(const char *name, const char *directory) {
    const char *slash = strrchr(name, '/');
    size_t length = slash ? (size_t)(slash - name) : 0;
    return strlen(directory) == length && strncmp(name, directory, length) == 0;
}

static bool covers(const event *sync, const event *change) {
    if (change->kind != CALL_WRITE && change->kind != CALL_RESIZE)
        return sync->kind == CALL_SYNC_DIRECTORY && lies_in(change->name, sync->name);
    return sync->kind == CALL_SYNC && sync->file == change->file &&
           (sync->rank == change->rank || sync->job > change->job);
}

void trace_syncs(journal *log, size_t omitted) {
    for (size_t i = 0; i < event_count(log); i++) {
        event *change = event_at(log, i);
        bool is_change = change->kind != ACKNOWLEDGED && change->kind != CALL_SYNC &&
                         change->kind != CALL_SYNC_DIRECTORY;
        change->synced_by = is_change ? SIZE_MAX : i;
        for (size_t at = i + 1; change->synced_by == SIZE_MAX && at < event_count(log); at++)
            if (at != omitted && covers(event_at(log, at), change)) change->synced_by = at;
    }
}

/* With no `content`, it is a directory. */
static void add_durable_file(journal *log, const char *name, uint64_t inode,
                             const ckpt_buffer *content) {
    event created = {content ? CALL_CREATE : CALL_MAKE_DIRECTORY, .inode = content ? inode : 0};
    event synced = {.kind = CALL_SYNC_DIRECTORY};
    const char *slash = strrchr(name, '/');
    copy_name(created.name, name);
    if (slash) memcpy(synced.name, name, (size_t)(slash - name));
    add_event(log, created);
    add_event(log, synced);
    if (!content) return;
    add_event(log, (event){CALL_WRITE, .inode = inode, .size = content->size,
                           .data = ckpt__arena_copy(&log->bytes, content->data, content->size)});
    add_event(log, (event){CALL_SYNC, .inode = inode});
}

journal inherit_journal(const journal *past, size_t moment, const disk *d, const char *dir) {
    journal log = {0};
    if (past) {
        log = (journal){.files = past->files, .jobs = past->jobs};
        ckpt__buffer_add(&log.events, past->events.data, moment * sizeof(event));
    }
    for (int i = 0; i < d->link_count; i++) {
        struct stat info;
        CHECK(stat(text("%s/%s", dir, d->links[i].name), &info) == 0);
        int file = d->links[i].file;
        if (!past)
            add_durable_file(&log, d->links[i].name, info.st_ino,
                             file == DIRECTORY ? NULL : &d->contents[file]);
        else if (file != DIRECTORY)
            log.inodes[file] = info.st_ino;
    }
    return log;
}
