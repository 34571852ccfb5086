/* KVTrees in files. */
#include "kvtree_encoding.h"

#include "util/caches.h"
#include "util/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static ckpt_status read_bytes(int fd, uint64_t offset, size_t size, uint8_t *data) {
    size_t got = 0;
    CKPT_TRY(ckpt__read_fd(fd, offset, data, size, &got));
    return got == size ? CKPT_OK : CKPT_FAIL(CKPT_ECORRUPT, "cut short while it was read");
}

ckpt_status ckpt__kvtree_read(ckpt_kvtree *tree, int fd, uint64_t offset) {
    struct stat file;
    if (fstat(fd, &file) != 0) return ckpt__fail_errno(errno, "cannot read");
    if (!S_ISREG(file.st_mode)) return CKPT_FAIL(CKPT_ECORRUPT, "not a regular file");
    if (file.st_size == 0 && offset == 0) return CKPT_OK;

    uint64_t available = offset < (uint64_t)file.st_size ? (uint64_t)file.st_size - offset : 0;
    uint8_t header[CKPT_KVTREE_HEADER_BYTES] = {0};
    size_t length;
    CKPT_TRY(read_bytes(fd, offset, available < sizeof header ? available : sizeof header, header));
    CKPT_TRY(ckpt__kvtree_length(header, available, &length));

    uint8_t *bytes = ckpt__arena_alloc(&tree->arena, length);
    if (!bytes) return CKPT_NO_MEMORY();
    memcpy(bytes, header, sizeof header);
    ckpt_status status =
        read_bytes(fd, offset + sizeof header, length - sizeof header, bytes + sizeof header);
    if (status == CKPT_OK) status = ckpt__kvtree_decode(tree, bytes, length);
    if (status != CKPT_OK) ckpt__kvtree_free(tree);
    return status;
}

ckpt_status ckpt__kvtree_load(ckpt_kvtree *tree, const char *path, uint64_t offset) {
    /* Without O_NONBLOCK, a FIFO under this name would stall the open. */
    int fd = ckpt__open_afresh(path, O_RDONLY | O_NONBLOCK, 0);
    if (fd < 0) return ckpt__fail_errno(errno, "%s", path);
    ckpt_status status = ckpt__kvtree_read(tree, fd, offset);
    (void)close(fd);
    return ckpt__context(status, "%s", path);
}

ckpt_status ckpt__kvtree_write(const ckpt_kvtree *tree, int fd) {
    ckpt_buffer bytes = {0};
    ckpt_status status = ckpt__kvtree_encode(tree, &bytes);
    if (status == CKPT_OK) status = ckpt__write_fd(fd, 0, bytes.data, bytes.size);
    if (status == CKPT_OK && (ftruncate(fd, (off_t)bytes.size) != 0 || fdatasync(fd) != 0))
        status = ckpt__fail_errno(errno, "cannot write");
    ckpt__buffer_free(&bytes);
    return status;
}

ckpt_status ckpt__kvtree_save(const ckpt_kvtree *tree, const char *path) {
    char temporary[2 * CKPT_MAX_NAME]; /* any longer path is too long for open() too */
    (void)snprintf(temporary, sizeof temporary, "%s.%ld.partial", path, (long)getpid());
    int fd = ckpt__open_afresh(temporary, O_WRONLY | O_CREAT | O_NOFOLLOW, 0666);
    if (fd < 0) return ckpt__fail_errno(errno, "cannot create %s", path);
    ckpt_status status = ckpt__kvtree_write(tree, fd);
    (void)close(fd);
    if (status == CKPT_OK && rename(temporary, path) != 0)
        status = ckpt__fail_errno(errno, "cannot replace");
    if (status != CKPT_OK) (void)unlink(temporary);
    return ckpt__context(status, "%s", path);
}
