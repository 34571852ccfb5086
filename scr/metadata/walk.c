#include "walk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    DIR *directory;
    size_t path_length; /* of its own name and a slash */
} level;

static level *innermost(const ckpt_walk *walk) {
    return &CKPT_ITEMS(level, walk->levels)[CKPT_COUNT(level, walk->levels) - 1];
}

static ckpt_status push(ckpt_walk *walk, int fd, const char *name) {
    level entered = {fd < 0 ? NULL : fdopendir(fd), walk->path.size};
    if (!entered.directory) {
        ckpt_status status =
            ckpt__fail_errno(errno, "cannot read %s%s%s", walk->root, *name ? "/" : "", name);
        if (fd >= 0) (void)close(fd);
        return status;
    }
    ckpt__buffer_add(&walk->levels, &entered, sizeof entered);
    if (walk->levels.failed) (void)closedir(entered.directory);
    return ckpt__buffer_status(&walk->levels);
}

static void pop(ckpt_walk *walk) {
    (void)closedir(innermost(walk)->directory);
    walk->levels.size -= sizeof(level);
}

ckpt_status ckpt__walk_open(ckpt_walk *walk, const char *root) {
    *walk = (ckpt_walk){.root = root};
    return push(walk, open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC), "");
}

ckpt_status ckpt__walk_enter(ckpt_walk *walk) {
    const level *parent = innermost(walk);
    int fd = openat(dirfd(parent->directory), walk->name + parent->path_length,
                    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return push(walk, fd, walk->name);
}

static bool is_directory(DIR *parent, const struct dirent *entry) {
    if (entry->d_type != DT_UNKNOWN) return entry->d_type == DT_DIR;
    struct stat info;
    return fstatat(dirfd(parent), entry->d_name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(info.st_mode);
}

ckpt_status ckpt__walk_next(ckpt_walk *walk) {
    walk->name = NULL;
    while (walk->levels.size > 0) {
        const level *at = innermost(walk);
        errno = 0;
        const struct dirent *entry = readdir(at->directory);
        if (!entry && errno != 0)
            return ckpt__fail_errno(errno, "cannot read under %s", walk->root);
        if (!entry) pop(walk);
        if (!entry || strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;

        walk->path.size = at->path_length;
        if (at->path_length > 0) walk->path.data[at->path_length - 1] = '/';
        ckpt__buffer_add(&walk->path, entry->d_name, strlen(entry->d_name) + 1);
        CKPT_TRY(ckpt__buffer_status(&walk->path));
        walk->name = (const char *)walk->path.data;
        walk->is_directory = is_directory(at->directory, entry);
        break;
    }
    return CKPT_OK;
}

void ckpt__walk_close(ckpt_walk *walk) {
    while (walk->levels.size > 0)
        pop(walk);
    ckpt__buffer_free(&walk->levels);
    ckpt__buffer_free(&walk->path);
    walk->name = NULL;
}

void ckpt__path_shape(const char *path, char *shape) {
    while (*path) {
        size_t digits = strspn(path, "0123456789");
        *shape++ = (char)(digits > 0 ? '0' : *path);
        path += digits > 0 ? digits : 1;
    }
    *shape = '\0';
}
