#include "content.h"

#include "ckpt_tools.h"
#include "util/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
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

void inspect_locate(const ckpt_box *box, uint64_t element, uint64_t at[CKPT_MAX_DIMS]) {
    for (int d = box->ndims - 1; d >= 0; d--) {
        uint64_t count = ckpt__max(box->count[d], 1);
        at[d] = box->start[d] + element % count;
        element /= count;
    }
}

uint64_t inspect_element_in(const ckpt_box *outer, const ckpt_box *inner, uint64_t element) {
    uint64_t at[CKPT_MAX_DIMS] = {0}, index = 0;
    inspect_locate(inner, element, at);
    for (int d = 0; d < inner->ndims; d++)
        index = index * outer->count[d] + at[d] - outer->start[d];
    return index;
}

/* How many elements of `inner` at a time follow each other in `outer`. */
static uint64_t run_in(const ckpt_box *outer, const ckpt_box *inner) {
    uint64_t run = 1;
    for (int d = inner->ndims - 1; d >= 0; d--) {
        run *= inner->count[d];
        if (inner->count[d] < outer->count[d]) break;
    }
    return run;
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
                              cli_tile_visitor visit, void *context) {
    uint64_t room =
        entry->is_array ? INSPECT_PIECE_BUDGET / copies / ckpt_type_size(entry->type) : FILE_SLAB;
    for (uint64_t done = 0, total = cli_box_elements(box); done < total;) {
        ckpt_box slab = slab_at(box, done, room);
        CKPT_TRY(visit(context, &slab));
        done += cli_box_elements(&slab);
    }
    return CKPT_OK;
}

ckpt_status inspect_each_stored(ckpt_reader *reader, ckpt_reader *other, const ckpt_entry *entries,
                                unsigned copies, cli_tile_visitor visit, void *context) {
    ckpt_box box = inspect_whole_box(entries);
    if (!entries->is_array) return inspect_each_slab(entries, &box, copies, visit, context);
    uint64_t room = INSPECT_PIECE_BUDGET / copies / ckpt_type_size(entries->type);
    return cli_each_tile(&(cli_tiling){{reader, other}, entries, room, visit, context}, &box);
}

static ckpt_status resize(ckpt_buffer *buffer, size_t size) {
    /* Growing in place could double the buffer past the budget. */
    if (size > buffer->capacity) ckpt__buffer_free(buffer);
    ckpt__buffer_clear(buffer);
    return ckpt__buffer_extend(buffer, size) ? CKPT_OK : CKPT_NO_MEMORY();
}

typedef struct {
    ckpt_reader *reader;
    const ckpt_entry *entry;
    const ckpt_box *box;
    uint8_t *bytes; /* of `box` */
} assembly;

static ckpt_status read_tile(void *context, const ckpt_box *tile) {
    const assembly *whole = context;
    ckpt_box strided = *tile;
    uint64_t stride = ckpt_type_size(whole->entry->type);
    uint8_t *corner = whole->bytes + inspect_element_in(whole->box, tile, 0) * stride;
    for (int d = tile->ndims - 1; d >= 0; stride *= whole->box->count[d--])
        strided.stride[d] = (int64_t)stride;
    return ckpt_read_array(whole->reader, whole->entry->name, whole->entry->type, &strided, corner);
}

static ckpt_status read_box(ckpt_reader *reader, const ckpt_entry *entry, const ckpt_box *box,
                            ckpt_buffer *out) {
    CKPT_TRY(resize(out, cli_box_elements(box) * ckpt_type_size(inspect_element_type(entry))));
    if (!entry->is_array)
        return ckpt_read_file(reader, entry->name, box->start[0], out->size, out->data);
    if (entry->untiled) memset(out->data, 0, out->size);
    /* The box is read in tiles, as one read holds a record of each untiled block that it meets. */
    assembly whole = {reader, entry, box, out->data};
    return cli_each_tile(&(cli_tiling){{reader}, entry, UINT64_MAX, read_tile, &whole}, box);
}

typedef struct {
    const ckpt_box *box;
    uint8_t *holes;
} hole_map;

static ckpt_status cover_holes(void *context, const ckpt_block *block) {
    const hole_map *map = context;
    ckpt_box part = cli_box_clip(&block->box, map->box);
    uint64_t run = run_in(map->box, &part);
    for (uint64_t done = 0, total = cli_box_elements(&part); done < total; done += run)
        memset(map->holes + inspect_element_in(map->box, &part, done), 0, run);
    return CKPT_OK;
}

ckpt_status inspect_read_with_holes(ckpt_reader *reader, const ckpt_entry *entry,
                                    const ckpt_box *box, inspect_piece *out) {
    CKPT_TRY(read_box(reader, entry, box, &out->bytes));
    ckpt__buffer_clear(&out->holes);
    if (!entry->untiled) return CKPT_OK;
    CKPT_TRY(resize(&out->holes, cli_box_elements(box)));
    memset(out->holes.data, 1, out->holes.size);
    return ckpt_each_block_in(reader, entry->name, box, cover_holes,
                              &(hole_map){box, out->holes.data});
}

void inspect_free_piece(inspect_piece *piece) {
    ckpt__buffer_free(&piece->bytes);
    ckpt__buffer_free(&piece->holes);
}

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
    ckpt_reader *reader;
    const ckpt_entry *entry;
    int fd;
    const char *target;
    cli_progress *progress;
    ckpt_buffer bytes;
    uint64_t origin, done; /* in a file: where the entry starts, and up to where it has no gap */
} transfer;

static ckpt_status stream_slab(void *context, const ckpt_box *slab) {
    transfer *job = context;
    CKPT_TRY(read_box(job->reader, job->entry, slab, &job->bytes));
    cli_progress_advance(job->progress, job->bytes.size);
    return inspect_write_bytes(job->fd, job->target, job->bytes.data, job->bytes.size);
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

static ckpt_status place_tile(void *context, const ckpt_box *tile) {
    transfer *job = context;
    CKPT_TRY(read_box(job->reader, job->entry, tile, &job->bytes));
    cli_progress_advance(job->progress, job->bytes.size);
    ckpt_box whole = inspect_whole_box(job->entry);
    size_t width = ckpt_type_size(inspect_element_type(job->entry));
    for (size_t at = 0, run = run_in(&whole, tile) * width; at < job->bytes.size; at += run) {
        uint64_t offset = job->origin + inspect_element_in(&whole, tile, at / width) * width;
        CKPT_TRY(write_sparsely(job, offset, job->bytes.data + at, run));
        if (offset == job->done) job->done += run;
    }
    return CKPT_OK;
}

static ckpt_status place_tiles(transfer *job, uint64_t size) {
    ckpt_status status = inspect_each_stored(job->reader, NULL, job->entry, 1, place_tile, job);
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

ckpt_status inspect_write_content(ckpt_reader *reader, const ckpt_entry *entry, int fd,
                                  const char *target, cli_progress *progress) {
    transfer job = {
        .reader = reader, .entry = entry, .fd = fd, .target = target, .progress = progress};
    ckpt_box box = inspect_whole_box(entry);
    bool any_order = is_at_end_of_file(fd, &job.origin);
    job.done = job.origin;
    ckpt_status status = any_order
                             ? place_tiles(&job, cli_box_elements(&box) *
                                                     ckpt_type_size(inspect_element_type(entry)))
                             : inspect_each_slab(entry, &box, 1, stream_slab, &job);
    ckpt__buffer_free(&job.bytes);
    return status;
}
