#include "origin.h"

#include "ckpt_tools.h"
#include "util/name.h"
#include "util/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>
#include <zlib.h>

static void close_if_open(int *fd) {
    if (*fd >= 0) (void)close(*fd);
    *fd = -1;
}

ckpt_status ckpt__origin_open(ckpt_origin *origin, const char *path, bool follow_links) {
    *origin = (ckpt_origin){
        .path = realpath(path, NULL), .follow_links = follow_links, .directory = -1, .fd = -1};
    return origin->path ? CKPT_OK : ckpt__fail_errno(errno, "%s", path);
}

void ckpt__origin_close(ckpt_origin *origin) {
    if (!origin->path) return;
    close_if_open(&origin->directory);
    close_if_open(&origin->fd);
    ckpt__buffer_free(&origin->directory_name);
    free(origin->path);
    *origin = (ckpt_origin){0};
}

static ckpt_status unreadable(const char *name) {
    if (errno == ENOENT || errno == ENOTDIR)
        return CKPT_FAIL(CKPT_EREJECTED, "%s is missing", name);
    bool our_fault = errno == ENOMEM || errno == EMFILE || errno == ENFILE;
    ckpt_status status = ckpt__fail_errno(errno, "cannot read %s", name);
    return our_fault ? status : CKPT_EREJECTED;
}

bool ckpt__is_inside(const char *root, const char *path) {
    size_t length = strlen(root);
    return strncmp(path, root, length) == 0 &&
           (length == 1 || path[length] == '/' || path[length] == '\0');
}

/* Checks where `part`, the file `name` or its directory, leads. Opens it if `fd` is given. */
static ckpt_status resolve(ckpt_origin *origin, const char *part, const char *name, int *fd) {
    ckpt_arena scratch = {0};
    const char *path = ckpt__path_join(&scratch, origin->path, part);
    if (!path) return CKPT_NO_MEMORY();
    char *target = realpath(path, NULL);
    ckpt_status status = target ? CKPT_OK : unreadable(name);
    if (target && !origin->follow_links && !ckpt__is_inside(origin->path, target))
        status = CKPT_FAIL(CKPT_EREJECTED,
                           "%s leaves %s by a symbolic link, to %s; --follow-links allows that",
                           name, origin->path, target);
    if (target && status == CKPT_OK) {
        const char *inside = fd ? ckpt__path_join(&scratch, target, ".") : target;
        if (inside) ckpt__privacy_note_parents(&origin->privacy, inside, strlen(origin->path));
    }
    if (target && status == CKPT_OK && fd) {
        *fd = open(target, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (*fd < 0) status = unreadable(name);
    }
    free(target);
    ckpt__arena_free(&scratch);
    return status;
}

/* Neighbours share a directory, so it is resolved once, and each file costs a one-step lookup. */
static ckpt_status enter_directory_of(ckpt_origin *origin, const char *name) {
    ckpt_buffer *entered = &origin->directory_name;
    size_t length = (size_t)(ckpt__path_base(name) - name);
    if (origin->directory >= 0 && entered->size == length + 1 &&
        memcmp(entered->data, name, length) == 0)
        return CKPT_OK;
    close_if_open(&origin->directory);
    ckpt__buffer_clear(entered);
    ckpt__buffer_add(entered, name, length);
    ckpt__buffer_add(entered, "", 1);
    CKPT_TRY(ckpt__buffer_status(entered));
    return resolve(origin, (const char *)entered->data, name, &origin->directory);
}

ckpt_status ckpt__origin_stat(ckpt_origin *origin, const char *name, struct stat *out) {
    if (ckpt__check_name(name) != CKPT_OK)
        return ckpt__context(CKPT_EREJECTED, "refused a path that could leave %s", origin->path);
    CKPT_TRY(enter_directory_of(origin, name));
    const char *leaf = ckpt__path_base(name);
    if (fstatat(origin->directory, leaf, out, AT_SYMLINK_NOFOLLOW) != 0) return unreadable(name);
    if (S_ISLNK(out->st_mode)) {
        CKPT_TRY(resolve(origin, name, name, NULL));
        if (fstatat(origin->directory, leaf, out, 0) != 0) return unreadable(name);
    }
    if (!S_ISREG(out->st_mode)) return CKPT_FAIL(CKPT_EREJECTED, "%s is not a regular file", name);
    ckpt__privacy_note(&origin->privacy, out);
    return CKPT_OK;
}

static ckpt_status start_reading(ckpt_origin *origin, const ckpt_origin_file *file) {
    if (origin->fd >= 0 && origin->reading == file) return CKPT_OK;
    close_if_open(&origin->fd);
    CKPT_TRY(enter_directory_of(origin, file->name));
    origin->reading = file;
    origin->fd =
        openat(origin->directory, ckpt__path_base(file->name), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return origin->fd >= 0 ? CKPT_OK : unreadable(file->name);
}

static ckpt_status read_piece(int fd, const ckpt_origin_file *file, uint64_t offset, size_t size,
                              uint8_t *data) {
    /* Asking for one byte past the end shows, with no further call, whether the file has grown. */
    uint8_t beyond;
    int parts = offset + size == file->size ? 2 : 1;
    for (size_t done = 0; done < size;) {
        struct iovec room[] = {{data + done, size - done}, {&beyond, 1}};
        ssize_t got = preadv(fd, room, parts, (off_t)(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return unreadable(file->name);
        done += (size_t)got;
        if (got == 0 || done > size)
            return CKPT_FAIL(CKPT_EREJECTED, "%s changed size while it was read", file->name);
    }
    return CKPT_OK;
}

ckpt_status ckpt__origin_read(ckpt_origin *origin, ckpt_origin_file *file, uint64_t offset,
                              size_t size, void *data) {
    ckpt_status status = start_reading(origin, file);
    if (status == CKPT_OK) status = read_piece(origin->fd, file, offset, size, data);
    if (status != CKPT_OK || offset + size == file->size) close_if_open(&origin->fd);
    if (status != CKPT_OK || file->crc < 0) return status;
    file->crc_so_far = (uint32_t)crc32_z(offset > 0 ? file->crc_so_far : 0, data, size);
    if (offset + size < file->size || file->crc_so_far == file->crc) return CKPT_OK;
    return CKPT_FAIL(CKPT_EREJECTED, "%s is damaged: its CRC is 0x%" PRIx32 ", not 0x%" PRIx64,
                     file->name, file->crc_so_far, (uint64_t)file->crc);
}
