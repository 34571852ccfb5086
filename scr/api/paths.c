#include "paths.h"

#include "scr/metadata/walk.h"
#include "util/caches.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

ckpt_scr_path ckpt__scr_join(const char *directory, const char *name) {
    ckpt_scr_path path;
    char *end = mempcpy(path.text, directory, strnlen(directory, PATH_MAX));
    if (end > path.text && end[-1] != '/' && *name) *end++ = '/';
    size_t room = (size_t)(path.text + sizeof path.text - end) - 1;
    *(char *)mempcpy(end, name, strnlen(name, room)) = '\0';
    return path;
}

ckpt_scr_path ckpt__scr_members(const char *directory) {
    ckpt_scr_path path = ckpt__scr_join(directory, "x");
    path.text[strlen(path.text) - 1] = '\0';
    return path;
}

static void fold(const char *path, char *out) {
    size_t length = 0;
    while (*path) {
        size_t span = strcspn(path, "/");
        if (span == 2 && memcmp(path, "..", 2) == 0) {
            const char *slash = memrchr(out, '/', length);
            length = slash ? (size_t)(slash - out) : 0;
        } else if (span > 1 || (span == 1 && *path != '.')) {
            out[length++] = '/';
            memcpy(out + length, path, span);
            length += span;
        }
        path += span + (path[span] == '/');
    }
    if (length == 0) out[length++] = '/';
    out[length] = '\0';
}

ckpt_status ckpt__scr_resolve(const char *path, ckpt_scr_path *out) {
    char working[PATH_MAX];
    working[0] = '\0';
    if (path[0] != '/' && !getcwd(working, sizeof working))
        return ckpt__fail_errno(errno, "cannot find the working directory");
    fold(ckpt__scr_join(working, path).text, out->text);
    return CKPT_OK;
}

/* What follows `directory` in `path`, or NULL if `path` is not in it. */
static const char *below(const char *directory, const char *path) {
    size_t length = strlen(directory);
    if (strncmp(path, directory, length) != 0) return NULL;
    if (path[length] == '/') return path + length + 1;
    return path[length] == '\0' ? path + length : NULL;
}

const char *ckpt__scr_name_in(const char *prefix, const char *path) {
    return strcmp(prefix, "/") == 0 ? path + 1 : below(prefix, path);
}

bool ckpt__scr_is_reserved(const char *name) {
    return below(CKPT_SCR_CONTAINER, name) || below(CKPT_SCR_SUBFILES, name) ||
           below(CKPT_SCR_HIDDEN, name);
}

size_t ckpt__scr_parent_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) : 0;
}

bool ckpt__scr_same_parent(const char *path, const char *other) {
    size_t length = ckpt__scr_parent_length(path);
    return length == ckpt__scr_parent_length(other) && memcmp(path, other, length) == 0;
}

static bool is_working_directory(const char *path) {
    struct stat named, working;
    return stat(path, &named) == 0 && stat(".", &working) == 0 && named.st_dev == working.st_dev &&
           named.st_ino == working.st_ino;
}

void ckpt__scr_prune(const char *root, const char *name) {
    ckpt_scr_path path = ckpt__scr_join(root, name);
    size_t floor = strlen(root), length = 0;
    while ((length = ckpt__scr_parent_length(path.text)) > floor) {
        path.text[length] = '\0';
        if (is_working_directory(path.text) || (rmdir(path.text) != 0 && errno != ENOENT)) return;
    }
}

ckpt_status ckpt__scr_walk(const char *root, const char *name, ckpt_scr_tree_visitor visit,
                           void *context) {
    ckpt_scr_path top = ckpt__scr_join(root, name);
    ckpt_walk walk = {0};
    ckpt_status status = ckpt__walk_open(&walk, top.text);
    while (status == CKPT_OK && (status = ckpt__walk_next(&walk)) == CKPT_OK && walk.name) {
        struct stat info;
        if (lstat(ckpt__scr_join(top.text, walk.name).text, &info) != 0)
            status = ckpt__fail_errno(errno, "%s/%s", top.text, walk.name);
        else
            status = visit(context, ckpt__scr_join(name, walk.name).text, &info);
        if (status == CKPT_OK && walk.is_directory) status = ckpt__walk_enter(&walk);
    }
    ckpt__walk_close(&walk);
    return status;
}

FILE *ckpt__scr_read_afresh(const char *path) {
    int fd = ckpt__open_afresh(path, O_RDONLY, 0);
    FILE *file = fd >= 0 ? fdopen(fd, "rb") : NULL;
    if (fd >= 0 && !file) (void)close(fd);
    return file;
}
