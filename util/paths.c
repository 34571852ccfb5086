#include "paths.h"

#include "caches.h"
#include "checksum.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_DIRECTORIES = 16, MOST_LINKS = 40, LONGEST_STEM = 200 };

char *ckpt__path_join(ckpt_arena *arena, const char *directory, const char *name) {
    size_t length = strlen(directory), size = length + strlen(name) + sizeof "/";
    bool needs_slash = length > 0 && directory[length - 1] != '/';
    char *path = ckpt__arena_alloc(arena, size);
    if (path) (void)snprintf(path, size, "%s%s%s", directory, needs_slash ? "/" : "", name);
    return path;
}

const char *ckpt__path_base(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *ckpt__path_directory(ckpt_arena *arena, const char *path) {
    size_t length = (size_t)(ckpt__path_base(path) - path);
    if (length == 0) return ckpt__arena_text(arena, ".");
    return ckpt__arena_copy(arena, path, length > 1 ? length - 1 : length);
}

ckpt_status ckpt__path_resolve(ckpt_arena *arena, const char *path, const char **out) {
    char buffer[PATH_MAX];
    for (int links = 0; links < MOST_LINKS; links++) {
        const char *directory = ckpt__path_directory(arena, path);
        if (!directory) return CKPT_NO_MEMORY();
        ssize_t size = readlink(path, buffer, sizeof buffer - 1);
        if (size < 0) {
            if (!realpath(directory, buffer))
                return ckpt__fail_errno(errno, "cannot find the directory %s", directory);
            *out = ckpt__path_join(arena, strcmp(buffer, "/") == 0 ? "/." : buffer,
                                   ckpt__path_base(path));
            return *out ? CKPT_OK : CKPT_NO_MEMORY();
        }
        buffer[size] = '\0';
        path = buffer[0] == '/' ? ckpt__arena_text(arena, buffer)
                                : ckpt__path_join(arena, directory, buffer);
        if (!path) return CKPT_NO_MEMORY();
    }
    return ckpt__fail_errno(ELOOP, "cannot follow the link");
}

char *ckpt__hidden_sibling(const char *path, const char *suffix) {
    const char *name = ckpt__path_base(path);
    char digest[20] = "";
    if (strlen(name) > LONGEST_STEM)
        (void)snprintf(digest, sizeof digest, "%016" PRIx64, ckpt__checksum(name, strlen(name)));
    size_t capacity = strlen(path) + sizeof digest + strlen(suffix) + 2;
    char *sibling = malloc(capacity);
    if (sibling)
        (void)snprintf(sibling, capacity, "%.*s.%.*s%s.%s", (int)(name - path), path, LONGEST_STEM,
                       name, digest, suffix);
    return sibling;
}

static bool is_directory(const char *path) {
    struct stat info;
    return ckpt__stat_afresh(path, &info) == 0 && S_ISDIR(info.st_mode);
}

static ckpt_status make_directory(const char *path) {
    if (is_directory(path) || ckpt__mkdir_afresh(path) == 0) return CKPT_OK;
    int cause = errno;
    if (is_directory(path)) return CKPT_OK;
    return ckpt__fail_errno(cause == EEXIST ? ENOTDIR : cause, "cannot make directory %s", path);
}

/* Makes the directories that the first `length` bytes of `path` name. */
static ckpt_status make_prefix(const char *path, size_t length) {
    char prefix[PATH_MAX];
    if (length >= sizeof prefix)
        return ckpt__fail_errno(ENAMETOOLONG, "cannot make the directories of %s", path);
    memcpy(prefix, path, length);
    prefix[length] = '\0';
    if (length == 0 || is_directory(prefix)) return CKPT_OK;
    for (size_t end = 1; end < length; end++) {
        if (prefix[end] != '/') continue;
        prefix[end] = '\0';
        CKPT_TRY(make_directory(prefix));
        prefix[end] = '/';
    }
    return make_directory(prefix);
}

ckpt_status ckpt__make_directories(const char *path) {
    return make_prefix(path, strlen(path));
}

ckpt_status ckpt__make_parents(const char *path) {
    return make_prefix(path, (size_t)(ckpt__path_base(path) - path));
}

/* Only the root, which comes last, can fail the walk, so a file that cannot be removed does not
 * keep the others in place. */
static int remove_visited(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info;
    (void)kind;
    int result = remove(path);
    return walk->level == 0 ? result : 0;
}

ckpt_status ckpt__remove_tree(const char *path) {
    if (nftw(path, remove_visited, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT)
        return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot remove %s", path);
}
