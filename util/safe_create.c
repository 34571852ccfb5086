#include "safe_create.h"

#include "fd.h"
#include "name.h"
#include "paths.h"
#include "util/caches.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

ckpt_status ckpt__open_root(const char *path, int *root) {
    if (!*path) return CKPT_FAIL(CKPT_EARG, "the directory's name is empty");
    CKPT_TRY(ckpt__make_directories(path));
    *root = ckpt__open_fd(path, O_RDONLY | O_DIRECTORY, 0);
    return *root >= 0 ? CKPT_OK : ckpt__fail_errno(errno, "%s", path);
}

static int open_or_make(int parent, const char *name) {
    const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(parent, name, flags);
    if (fd >= 0 || errno != ENOENT) return fd;
    if (mkdirat(parent, name, ACCESSPERMS) != 0 && errno != EEXIST && errno != ESTALE) return -1;
    fd = openat(parent, name, flags);
    if (fd >= 0 || (errno != ENOENT && errno != ESTALE)) return fd;
    /* Another node has made it at the same time, and this one does not see it yet. */
    char path[sizeof(ckpt_alias) + NAME_MAX + 2];
    (void)snprintf(path, sizeof path, "%s/%s", ckpt__alias_of(parent).text, name);
    (void)ckpt__mkdir_afresh(path);
    return openat(parent, name, flags);
}

/* Opens the directory that holds `name`, one component at a time. */
static ckpt_status descend(int root, const char *name, int *out) {
    int directory = fcntl(root, F_DUPFD_CLOEXEC, 0);
    if (directory < 0) return ckpt__fail_errno(errno, "cannot create %s", name);
    for (const char *at = name, *slash; (slash = strchr(at, '/')); at = slash + 1) {
        char component[NAME_MAX + 2]; /* one too long stays too long */
        (void)snprintf(component, sizeof component, "%.*s", (int)(slash - at), at);
        int child = open_or_make(directory, component), cause = errno, shown = (int)(slash - name);
        (void)close(directory);
        if (child < 0 && (cause == ENOTDIR || cause == ELOOP))
            return CKPT_FAIL(CKPT_EEXIST, "cannot create %s: %.*s is a file or a symbolic link",
                             name, shown, name);
        if (child < 0) return ckpt__fail_errno(cause, "cannot make directory %.*s", shown, name);
        directory = child;
    }
    *out = directory;
    return CKPT_OK;
}

/* Gives 0 if nothing has this name, or else -1 with errno set. */
static int check_vacant(int directory, const char *name) {
    struct stat info;
    if (fstatat(directory, name, &info, AT_SYMLINK_NOFOLLOW) == 0) errno = EEXIST;
    return errno == ENOENT ? 0 : -1;
}

static int open_temporary(ckpt_new_file *file) {
    uint64_t unique = 0;
    if (!file->replace && check_vacant(file->directory, file->leaf) != 0) return -1;
    if (getentropy(&unique, sizeof unique) != 0) return -1;
    (void)snprintf(file->temporary, sizeof file->temporary, "ckpt-partial.%016" PRIx64, unique);
    return ckpt__open_at(file->directory, file->temporary, O_RDWR | O_CREAT | O_EXCL, 0666);
}

ckpt_status ckpt__create_below(int root, const char *name, bool replace, ckpt_new_file *file) {
    CKPT_TRY(ckpt__check_name(name));
    *file = (ckpt_new_file){.name = name, .leaf = ckpt__path_base(name), .replace = replace};
    CKPT_TRY(descend(root, name, &file->directory));
    file->fd = open_temporary(file);
    if (file->fd >= 0) return CKPT_OK;
    ckpt_status status = ckpt__fail_errno(errno, "cannot create %s", name);
    (void)close(file->directory);
    return status;
}

ckpt_status ckpt__rename_in(int directory, const char *from, const char *to, bool replace) {
    int result = ckpt__rename_at(directory, from, to, replace);
    /* NFS and Lustre refuse RENAME_NOREPLACE, so there the check is a separate call. */
    if (result != 0 && errno == EINVAL && !replace && check_vacant(directory, to) == 0)
        result = renameat(directory, from, directory, to);
    return result == 0 ? CKPT_OK : ckpt__fail_errno(errno, "cannot create %s", to);
}

ckpt_status ckpt__finish_below(ckpt_new_file *file, ckpt_status status) {
    if (close(file->fd) != 0 && status == CKPT_OK)
        status = ckpt__fail_errno(errno, "cannot write %s", file->name);
    if (status == CKPT_OK)
        status = ckpt__rename_in(file->directory, file->temporary, file->leaf, file->replace);
    if (status != CKPT_OK) (void)unlinkat(file->directory, file->temporary, 0);
    (void)close(file->directory);
    return status;
}
