#include "content.h"

#include "util/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A negative `offset` stands for the descriptor's own. */
static ckpt_status write_at(int fd, const char *target, off_t offset, const uint8_t *bytes,
                            size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = offset < 0 ? write(fd, bytes + done, size - done)
                                     : pwrite(fd, bytes + done, size - done, offset + (off_t)done);
        if (written < 0 && errno != EINTR)
            return ckpt__fail_errno(errno, "cannot write %s", target);
        if (written > 0) done += (size_t)written;
    }
    return CKPT_OK;
}

ckpt_status inspect_write_bytes(int fd, const char *target, const void *bytes, size_t size) {
    return write_at(fd, target, -1, bytes, size);
}

typedef struct {
    int fd;
    const char *target;
    uint64_t origin, done; /* in a file: where the box starts, and up to where it has no gap */
    ckpt_failure failure;
} transfer;

static ckpt_status stream_tile(void *context, const inspect_tile *tile) {
    const transfer *job = context;
    return inspect_write_bytes(job->fd, job->target, tile->pieces->bytes,
                               tile->count * ckpt_type_size(tile->pieces->type));
}

/* Leaves out the file's pages that would get only zeros. */
static ckpt_status write_sparsely(const transfer *job, uint64_t offset, const uint8_t *bytes,
                                  size_t size) {
    enum { PAGE = 4096 };
    size_t first = 0;
    for (size_t at = 0, length = 0; at < size; at += length) {
        length = ckpt__min(PAGE - (offset + at) % PAGE, size - at);
        if (bytes[at] != 0 || memcmp(bytes + at, bytes + at + 1, length - 1) != 0) continue;
        CKPT_TRY(
            write_at(job->fd, job->target, (off_t)(offset + first), bytes + first, at - first));
        first = at + length;
    }
    return write_at(job->fd, job->target, (off_t)(offset + first), bytes + first, size - first);
}

static ckpt_status place_tile(void *context, const inspect_tile *tile) {
    transfer *job = context;
    const ckpt_box *whole = &tile->subject->request.box;
    size_t width = ckpt_type_size(tile->pieces->type), run = cli_run_in(whole, tile->box);
    for (size_t at = 0; at < tile->count; at += run) {
        uint64_t offset = job->origin + cli_element_in(whole, tile->box, at) * width;
        CKPT_TRY(write_sparsely(job, offset, tile->pieces->bytes + at * width, run * width));
        if (offset == job->done) job->done += run * width;
    }
    return CKPT_OK;
}

static ckpt_status keep_outcome(void *context, inspect_subject *subject, ckpt_status status) {
    (void)subject;
    ckpt__remember(&((transfer *)context)->failure, status);
    return CKPT_OK;
}

static ckpt_status end_file(const transfer *job, uint64_t size, ckpt_status status) {
    /* After a failure, the gaps between tiles would pass for zeros. */
    off_t end = (off_t)(status == CKPT_OK ? job->origin + size : job->done);
    bool ended = ftruncate(job->fd, end) == 0 && lseek(job->fd, end, SEEK_SET) == end;
    return ended || status != CKPT_OK ? status
                                      : ckpt__fail_errno(errno, "cannot write %s", job->target);
}

/* Whether `fd` can be written in any order from here on, and reads as zeros where it is not. */
static bool is_at_end_of_file(int fd, uint64_t *offset) {
    struct stat info;
    if (fstat(fd, &info) != 0 || !S_ISREG(info.st_mode) || fcntl(fd, F_GETFL) & O_APPEND)
        return false;
    *offset = (uint64_t)info.st_size;
    return lseek(fd, 0, SEEK_CUR) == info.st_size;
}

ckpt_status inspect_write_content(inspect_scan *scan, const ckpt_entry *entry, const ckpt_box *box,
                                  ckpt_type type, int fd, const char *target) {
    if (inspect_volume(box) * ckpt_type_size(type) >= 0x1p62L)
        return CKPT_FAIL(CKPT_ELIMIT,
                         "entry \"%s\" with its holes is too large for a file; choose a part with "
                         "--box",
                         entry->name);
    transfer job = {fd, .target = target};
    bool any_order = is_at_end_of_file(fd, &job.origin);
    job.done = job.origin;
    inspect_request request = {.job = {.take = any_order ? place_tile : stream_tile,
                                       .end = keep_outcome,
                                       .context = &job,
                                       .covers = any_order ? INSPECT_NONZERO : INSPECT_ALL,
                                       .long_rows = true,
                                       .in_order = !any_order},
                               .entries = {*entry},
                               .box = *box,
                               .converted = type};
    ckpt__remember(&job.failure, inspect_scan_add(scan, &request));
    ckpt__remember(&job.failure, inspect_scan_wait(scan));
    ckpt_status status = ckpt__recall(&job.failure);
    return any_order ? end_file(&job, cli_box_elements(box) * ckpt_type_size(type), status)
                     : status;
}
