#include "input.h"

#include "format/chunk.h"
#include "util/caches.h"
#include "util/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

const uint8_t *ckpt__input_in_place(const ckpt_input *in, uint64_t offset) {
    return in->kind == CKPT_FROM_MEMORY && !in->view ? in->data + offset : NULL;
}

static uint64_t identity_of(const struct stat *info) {
    uint64_t facts[] = {(uint64_t)info->st_size, info->st_ino, (uint64_t)info->st_mtim.tv_sec,
                        (uint64_t)info->st_mtim.tv_nsec};
    return ckpt__checksum(facts, sizeof facts);
}

ckpt_status ckpt__input_memory(ckpt_input *in, const void *data, uint64_t size, const ckpt_box *box,
                               size_t element_size, ckpt_arena *arena) {
    *in = (ckpt_input){.kind = CKPT_FROM_MEMORY, .size = size, .data = data};
    if (size > 0 && !data) return CKPT_FAIL(CKPT_EARG, "the data pointer is NULL");
    if (!box) return CKPT_OK;
    int64_t stride[CKPT_MAX_DIMS];
    ckpt__box_strides(box, element_size, stride);
    return ckpt__input_strides(in, box, stride, element_size, arena);
}

ckpt_status ckpt__input_strides(ckpt_input *in, const ckpt_box *box, const int64_t *stride,
                                size_t element_size, ckpt_arena *arena) {
    if (in->size == 0) return CKPT_OK;
    ckpt_bounds bounds = ckpt__bounds_of_box(box);
    ckpt_view view = ckpt__view_of(&bounds, stride, element_size);
    in->view = view.ndims > 0 ? ckpt__arena_copy(arena, &view, sizeof view) : NULL;
    return view.ndims > 0 && !in->view ? CKPT_NO_MEMORY() : CKPT_OK;
}

ckpt_status ckpt__input_path(ckpt_input *in, const char *path, ckpt_arena *arena) {
    struct stat info;
    if (!path) return CKPT_FAIL(CKPT_EARG, "the path is NULL");
    if (ckpt__stat_afresh(path, &info) != 0) return ckpt__fail_errno(errno, "cannot read %s", path);
    if (!S_ISREG(info.st_mode)) return CKPT_FAIL(CKPT_EARG, "%s is not a regular file", path);
    *in = (ckpt_input){.kind = CKPT_FROM_PATH,
                       .fd = -1,
                       .size = (uint64_t)info.st_size,
                       .identity = identity_of(&info),
                       .path = ckpt__arena_text(arena, path)};
    return in->path ? CKPT_OK : CKPT_NO_MEMORY();
}

ckpt_status ckpt__input_copy(ckpt_input *in, ckpt_arena *arena) {
    void *copy = ckpt__arena_alloc(arena, in->size);
    if (!copy) return CKPT_NO_MEMORY();
    CKPT_TRY(ckpt__input_begin(in));
    CKPT_TRY(ckpt__input_end(in, ckpt__input_read(in, 0, in->size, copy)));
    return ckpt__input_memory(in, copy, in->size, NULL, 1, arena);
}

ckpt_hash ckpt__chunk_hash(const ckpt_input *in, ckpt_hasher *hasher, ckpt_slice bytes) {
    if (bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0)
        return (ckpt_hash){0};
    /* Bytes that had to be read or gathered are in cache. */
    return ckpt__input_in_place(in, 0) ? ckpt__hash_uncached(hasher, bytes.data, bytes.size)
                                       : ckpt__hash(bytes.data, bytes.size);
}

static ckpt_status hash_chunks(ckpt_input *in, size_t chunk_bytes, ckpt_hasher *hasher,
                               ckpt_buffer *scratch, ckpt_hash *hashes) {
    for (uint64_t offset = 0; offset < in->size; offset += chunk_bytes) {
        ckpt_slice bytes = {ckpt__input_in_place(in, offset),
                            ckpt__min(chunk_bytes, in->size - offset)};
        if (!bytes.data) {
            if (!ckpt__buffer_reserve(scratch, bytes.size)) return CKPT_NO_MEMORY();
            CKPT_TRY(ckpt__input_read(in, offset, bytes.size, scratch->data));
            bytes.data = scratch->data;
        }
        *hashes++ = ckpt__chunk_hash(in, hasher, bytes);
    }
    return CKPT_OK;
}

ckpt_status ckpt__input_hash(ckpt_input *in, size_t chunk_bytes, ckpt_hasher *hasher,
                             ckpt_buffer *scratch, ckpt_arena *arena) {
    ckpt_hash *hashes =
        ckpt__arena_alloc(arena, ckpt__chunk_count(in->size, chunk_bytes) * sizeof *hashes);
    if (!hashes || !hasher) return CKPT_NO_MEMORY();
    in->hashes = hashes;
    CKPT_TRY(ckpt__input_begin(in));
    return ckpt__input_end(in, hash_chunks(in, chunk_bytes, hasher, scratch, hashes));
}

ckpt_status ckpt__input_changed(const ckpt_input *in) {
    if (in && in->kind == CKPT_FROM_PATH)
        return CKPT_FAIL(CKPT_EARG, "%s changed after it was put; finish and close it first",
                         in->path);
    return CKPT_FAIL(CKPT_EARG, "its buffer changed after the put; leave it alone until the next "
                                "flush or commit, or pass CKPT_COPY");
}

ckpt_status ckpt__input_begin(ckpt_input *in) {
    if (in->kind != CKPT_FROM_PATH) return CKPT_OK;
    in->fd = ckpt__open_fd(in->path, O_RDONLY | O_NONBLOCK, 0);
    return in->fd >= 0 ? CKPT_OK : ckpt__fail_errno(errno, "cannot read %s", in->path);
}

ckpt_status ckpt__input_end(ckpt_input *in, ckpt_status status) {
    if (in->kind != CKPT_FROM_PATH || in->fd < 0) return status;
    struct stat info;
    if (status == CKPT_OK && (fstat(in->fd, &info) != 0 || identity_of(&info) != in->identity))
        status = ckpt__input_changed(in);
    close(in->fd);
    in->fd = -1;
    return status;
}

ckpt_status ckpt__input_read(ckpt_input *in, uint64_t offset, size_t size, void *out) {
    if (in->kind == CKPT_FROM_SOURCE) return in->source.read(in->source.context, offset, size, out);
    if (in->kind == CKPT_FROM_MEMORY) {
        if (in->view)
            ckpt__view_gather(in->view, in->data, 0, offset, size, out);
        else if (size > 0 && in->data)
            memcpy(out, in->data + offset, size);
        return CKPT_OK;
    }
    size_t got = 0;
    CKPT_TRY(ckpt__context(ckpt__read_fd(in->fd, offset, out, size, &got), "%s", in->path));
    return got == size ? CKPT_OK : ckpt__input_changed(in);
}
