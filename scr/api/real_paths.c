#include "real_paths.h"

#include "ckpt_tools.h"
#include "util/caches.h"
#include "util/fd.h"
#include "util/paths.h"
#include "util/safe_create.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE_BYTES = 4 << 20, SEND_BYTES = 1 << 30, SMALLEST_LINKED = 1 << 20 };

/* ---- Contents ---- */

static ckpt_status write_stored(const void *context, int fd) {
    const ckpt_scr_stored *file = context;
    int cause = ckpt__privacy_restrict(file->privacy, fd, NULL);
    if (cause) return ckpt__fail_errno(cause, "cannot make a file as private as the container");
    return ckpt_unpack_file(file->reader, file->entry->name, fd);
}

ckpt_scr_content ckpt__scr_stored_content(const ckpt_scr_stored *file) {
    return (ckpt_scr_content){write_stored, .context = file};
}

static bool find_stored(const void *context, ckpt_scr_path *path) {
    const ckpt_scr_stored *file = context;
    return file->entry->size >= SMALLEST_LINKED &&
           ckpt_file_in_place(file->reader, file->entry->name, path->text, sizeof path->text) ==
               CKPT_OK &&
           *path->text;
}

ckpt_scr_content ckpt__scr_content_to_read(const ckpt_scr_stored *file) {
    return (ckpt_scr_content){write_stored, file, find_stored};
}

static ckpt_status write_copy(const void *context, int fd) {
    const char *path = context;
    int from = ckpt__open_afresh(path, O_RDONLY, 0);
    if (from < 0) return ckpt__fail_errno(errno, "cannot read %s", path);
    struct stat info;
    if (fstat(from, &info) == 0) (void)fchmod(fd, info.st_mode & 0777);
    ssize_t sent = 0;
    do
        sent = sendfile(fd, from, NULL, SEND_BYTES);
    while (sent > 0 || (sent < 0 && errno == EINTR));
    ckpt_status status = sent == 0 ? CKPT_OK : ckpt__fail_errno(errno, "cannot copy %s", path);
    (void)close(from);
    return status;
}

ckpt_scr_content ckpt__scr_file_content(const char *path) {
    return (ckpt_scr_content){write_copy, .context = path};
}

/* Reads the stored file through. If there is a `copy`, stops with CKPT_EMISMATCH where it
 * differs. */
static ckpt_status scan(ckpt_scr_stored file, FILE *copy) {
    uint64_t size = file.entry->size;
    size_t piece = size < PIECE_BYTES ? (size_t)size : PIECE_BYTES;
    char *stored = ckpt__scr_allocated(malloc(2 * piece + 1)), *found = stored + piece;
    ckpt_status status = CKPT_OK;
    for (uint64_t at = 0; at < size && status == CKPT_OK; at += piece) {
        if (piece > size - at) piece = (size_t)(size - at);
        status = ckpt_read_file(file.reader, file.entry->name, at, piece, stored);
        if (status == CKPT_OK && copy &&
            (fread(found, 1, piece, copy) != piece || memcmp(stored, found, piece) != 0))
            status = CKPT_EMISMATCH;
    }
    free(stored);
    return status;
}

ckpt_status ckpt__scr_verify(ckpt_scr_stored file) {
    return scan(file, NULL);
}

bool ckpt__scr_is_copy(ckpt_scr_stored file, const char *real) {
    struct stat info;
    if (ckpt__stat_afresh(real, &info) != 0 || !S_ISREG(info.st_mode) ||
        (uint64_t)info.st_size != file.entry->size)
        return false;
    FILE *copy = ckpt__scr_read_afresh(real);
    if (!copy) return false;
    bool same = scan(file, copy) == CKPT_OK;
    (void)fclose(copy);
    return same;
}

/* ---- Putting files there ---- */

static bool is_taken(const char *path) {
    struct stat info;
    return ckpt__stat_afresh(path, &info) == 0 || lstat(path, &info) == 0;
}

/* The file that a write to `real` would change. */
static ckpt_status find_target(const char *real, ckpt_scr_path *target) {
    struct stat info;
    *target = ckpt__scr_join("", real);
    if (stat(real, &info) != 0) return ckpt__make_parents(real);
    if (!S_ISREG(info.st_mode))
        return CKPT_FAIL(CKPT_EEXIST, "%s is not a regular file; move it away", real);
    return realpath(real, target->text) ? CKPT_OK : ckpt__fail_errno(errno, "%s", real);
}

static ckpt_status displace(const char *path) {
    ckpt_scr_path aside;
    const char *leaf = ckpt__path_base(path);
    (void)snprintf(aside.text, sizeof aside.text, "%.*s.%.200s.displaced-XXXXXX",
                   (int)(leaf - path), path, leaf);
    int fd = mkstemp(aside.text);
    if (fd >= 0) (void)close(fd);
    if (fd < 0 || rename(path, aside.text) != 0)
        return ckpt__fail_errno(errno, "cannot move %s aside", path);
    ckpt__scr_say("%s differs from the checkpoint's file, and is now %s", path, aside.text);
    return CKPT_OK;
}

static ckpt_status write_whole(const char *path, ckpt_scr_content content,
                               ckpt_scr_conflict conflict) {
    ckpt_scr_path parent = ckpt__scr_join("", path);
    parent.text[ckpt__scr_parent_length(path) + 1] = '\0';
    int root = -1;
    CKPT_TRY(ckpt__open_root(parent.text, &root));
    ckpt_new_file file;
    bool yields = conflict == CKPT_SCR_YIELD;
    ckpt_status status = ckpt__create_below(root, ckpt__path_base(path), !yields, &file);
    if (status == CKPT_OK) {
        status = content.write(content.context, file.fd);
        if (status == CKPT_OK && yields && fsync(file.fd) != 0)
            status = ckpt__fail_errno(errno, "cannot sync it");
        if (status == CKPT_OK && conflict == CKPT_SCR_DISPLACE && is_taken(path))
            status = displace(path);
        status = ckpt__finish_below(&file, status);
    }
    if (status == CKPT_OK && yields) status = ckpt__sync_path(parent.text);
    (void)close(root);
    return ckpt__context(status, "%s", path);
}

static ckpt_status place_link(const char *staged, const char *real) {
    char target[PATH_MAX] = "";
    CKPT_TRY(ckpt__make_parents(real));
    if (rename(staged, real) == 0) return CKPT_OK;
    if (errno == EXDEV && readlink(staged, target, sizeof target - 1) > 0) {
        (void)unlink(real);
        if (symlink(target, real) == 0) return CKPT_OK;
    }
    return ckpt__fail_errno(errno, "cannot create %s", real);
}

ckpt_status ckpt__scr_place(const char *staged, const char *real, ckpt_scr_conflict conflict) {
    if (conflict == CKPT_SCR_YIELD && is_taken(real)) return CKPT_OK;
    struct stat info = {0};
    if (lstat(staged, &info) == 0 && !S_ISREG(info.st_mode)) return place_link(staged, real);
    ckpt_scr_path target;
    CKPT_TRY(find_target(real, &target));
    /* The new file takes the old one's permissions, as if the program had written to the old
     * one. */
    struct stat old;
    if (stat(target.text, &old) == 0 && (info.st_mode & ~old.st_mode & (S_IRWXG | S_IRWXO)) &&
        chmod(staged, info.st_mode & (old.st_mode | S_IRWXU) & ACCESSPERMS) != 0)
        return ckpt__fail_errno(errno, "cannot keep the permissions of %s", real);
    if (rename(staged, target.text) == 0) return CKPT_OK;
    if (errno != EXDEV) return ckpt__fail_errno(errno, "cannot create %s", real);
    return write_whole(target.text, ckpt__scr_file_content(staged), conflict);
}

ckpt_status ckpt__scr_unpack(ckpt_scr_stored file, const char *real, ckpt_scr_conflict conflict) {
    if (conflict == CKPT_SCR_YIELD ? is_taken(real) : ckpt__scr_is_copy(file, real)) return CKPT_OK;
    ckpt_scr_path target;
    CKPT_TRY(find_target(real, &target));
    return write_whole(target.text, ckpt__scr_stored_content(&file), conflict);
}
