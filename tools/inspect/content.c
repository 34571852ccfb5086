#include "content.h"

#include "format/bytes.h"
#include "src/tooling.h"

#include <errno.h>
#include <unistd.h>

/* A file is fastest in pieces that stay in the cache. */
enum { FILE_SLAB = 1 << 20 };

ckpt_type inspect_element_type(const ckpt_entry *entry) {
    return entry->is_array ? entry->type : CKPT_U8;
}

ckpt_box inspect_whole_box(const ckpt_entry *entry) {
    if (!entry->is_array)
        return (ckpt_box){.ndims = 1, .shape = {entry->size}, .count = {entry->size}};
    ckpt_box box = {.ndims = entry->ndims};
    for (int d = 0; d < box.ndims; d++)
        box.shape[d] = box.count[d] = entry->shape[d];
    return box;
}

uint64_t inspect_box_elements(const ckpt_box *box) {
    uint64_t elements = 1;
    for (int d = 0; d < box->ndims; d++)
        elements *= box->count[d];
    return elements;
}

void inspect_locate(const ckpt_box *box, uint64_t element, uint64_t at[CKPT_MAX_DIMS]) {
    for (int d = box->ndims - 1; d >= 0; d--) {
        uint64_t count = ckpt__max(box->count[d], 1);
        at[d] = box->start[d] + element % count;
        element /= count;
    }
}

/* The largest slab of at most `room` elements that starts at the box's `first` element. */
static ckpt_box slab_at(const ckpt_box *box, uint64_t first, uint64_t room) {
    ckpt_box slab = *box;
    inspect_locate(box, first, slab.start);
    for (int d = box->ndims - 1; d >= 0; d--) {
        uint64_t left = box->start[d] + box->count[d] - slab.start[d];
        slab.count[d] = ckpt__min(left, room);
        room = left > 0 && slab.count[d] == box->count[d] ? room / left : 1;
    }
    return slab;
}

ckpt_status inspect_each_slab(const ckpt_entry *entry, const ckpt_box *box, unsigned copies,
                              inspect_slab_visitor visit, void *context) {
    uint64_t room =
        entry->is_array ? INSPECT_SLAB_BUDGET / copies / ckpt_type_size(entry->type) : FILE_SLAB;
    for (uint64_t done = 0, total = inspect_box_elements(box); done < total;) {
        ckpt_box slab = slab_at(box, done, room);
        CKPT_TRY(visit(context, &slab));
        done += inspect_box_elements(&slab);
    }
    return CKPT_OK;
}

static ckpt_status read_slab(ckpt_reader *reader, const ckpt_entry *entry, const ckpt_box *slab,
                             uint8_t filler, ckpt_buffer *out) {
    size_t size = inspect_box_elements(slab) * ckpt_type_size(inspect_element_type(entry));
    /* Growing in place could double the buffer past the budget. */
    if (size > out->capacity) ckpt__buffer_free(out);
    ckpt__buffer_clear(out);
    void *data = ckpt__buffer_extend(out, size);
    if (!data) return CKPT_NO_MEMORY();
    if (!entry->is_array) return ckpt__read_file(reader, entry->name, slab->start[0], size, data);
    if (entry->untiled) memset(data, filler, size);
    return ckpt__read_array(reader, entry->name, entry->type, slab, data);
}

ckpt_status inspect_read_with_holes(ckpt_reader *reader, const ckpt_entry *entry,
                                    const ckpt_box *slab, inspect_slab *out) {
    CKPT_TRY(read_slab(reader, entry, slab, 0, &out->bytes));
    ckpt__buffer_clear(&out->contrast);
    return entry->untiled ? read_slab(reader, entry, slab, UINT8_MAX, &out->contrast) : CKPT_OK;
}

void inspect_free_slab(inspect_slab *slab) {
    ckpt__buffer_free(&slab->bytes);
    ckpt__buffer_free(&slab->contrast);
}

ckpt_status inspect_write_bytes(int fd, const char *target, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return ckpt__fail_errno(errno, "cannot write %s", target);
        if (written > 0) done += (size_t)written;
    }
    return CKPT_OK;
}

typedef struct {
    ckpt_reader *reader;
    const ckpt_entry *entry;
    int fd;
    const char *target;
    cli_progress *progress;
    ckpt_buffer bytes;
} transfer;

static ckpt_status write_slab(void *context, const ckpt_box *slab) {
    transfer *job = context;
    CKPT_TRY(read_slab(job->reader, job->entry, slab, 0, &job->bytes));
    CKPT_TRY(inspect_write_bytes(job->fd, job->target, job->bytes.data, job->bytes.size));
    cli_progress_advance(job->progress, job->bytes.size);
    return CKPT_OK;
}

ckpt_status inspect_write_content(ckpt_reader *reader, const ckpt_entry *entry, int fd,
                                  const char *target, cli_progress *progress) {
    transfer job = {
        .reader = reader, .entry = entry, .fd = fd, .target = target, .progress = progress};
    ckpt_box box = inspect_whole_box(entry);
    ckpt_status status = inspect_each_slab(entry, &box, 1, write_slab, &job);
    ckpt__buffer_free(&job.bytes);
    return status;
}
