/* A stage is a directory "ckpt-UID-HOST-XXXXXX" under a flock() of its own. Naming the host keeps
 * a sweep away from other nodes' stages, whose locks it may not see on a shared file system. */
#include "stage.h"

#include "fd.h"
#include "paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define UNIQUE_PART "XXXXXX"

enum { MAX_ATTEMPTS = 100 };

typedef struct {
    char text[NAME_MAX + 1];
} name_pattern;

static name_pattern own_pattern(void) {
    struct utsname host = {0};
    (void)uname(&host);
    name_pattern pattern;
    (void)snprintf(pattern.text, sizeof pattern.text, "ckpt-%lu-%s-" UNIQUE_PART,
                   (unsigned long)geteuid(), host.nodename);
    for (char *slash = strchr(pattern.text, '/'); slash; slash = strchr(slash, '/'))
        *slash = '_';
    return pattern;
}

static bool matches(const name_pattern *pattern, const char *name) {
    size_t length = strlen(pattern->text);
    return strlen(name) == length && memcmp(name, pattern->text, length - strlen(UNIQUE_PART)) == 0;
}

const char *ckpt__stage_choose_base(const char *base) {
    if (!base) base = getenv("TMPDIR");
    return base && *base ? base : "/dev/shm";
}

static int open_directory(const char *path) {
    return ckpt__open_fd(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
}

/* A lock proves nothing if its last holder removed the directory. */
static bool is_in_place(int fd, const char *path) {
    struct stat held, named;
    return fstat(fd, &held) == 0 && lstat(path, &named) == 0 && held.st_dev == named.st_dev &&
           held.st_ino == named.st_ino;
}

static void remove_if_abandoned(const char *path) {
    int fd = open_directory(path);
    if (fd < 0) return;
    struct stat info;
    if (fstat(fd, &info) == 0 && info.st_uid == geteuid() && flock(fd, LOCK_EX | LOCK_NB) == 0 &&
        is_in_place(fd, path))
        (void)ckpt__remove_tree(path);
    (void)close(fd);
}

void ckpt__stage_sweep(const char *base) {
    base = ckpt__stage_choose_base(base);
    DIR *listing = opendir(base);
    if (!listing) return;
    name_pattern pattern = own_pattern();
    ckpt_arena arena = {0};
    for (const struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        if (!matches(&pattern, entry->d_name)) continue;
        const char *path = ckpt__path_join(&arena, base, entry->d_name);
        if (path) remove_if_abandoned(path);
    }
    ckpt__arena_free(&arena);
    (void)closedir(listing);
}

/* Until it is locked, a new directory looks abandoned. If a sweep took it, `*lock` is -1. Where
 * locks are not supported, no sweep can take one either. */
static ckpt_status lock_new_directory(const char *path, int *lock) {
    *lock = open_directory(path);
    if (*lock < 0) {
        int cause = errno;
        (void)rmdir(path);
        return cause == ENOENT ? CKPT_OK : ckpt__fail_errno(cause, "cannot open %s", path);
    }
    bool contested = flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (contested || !is_in_place(*lock, path)) {
        (void)close(*lock);
        *lock = -1;
    }
    return CKPT_OK;
}

/* `path` is a template for mkdtemp(), and becomes the directory's path. */
static ckpt_status make_locked_directory(char *path, int *lock) {
    char *unique = path + strlen(path) - strlen(UNIQUE_PART);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        memcpy(unique, UNIQUE_PART, sizeof UNIQUE_PART);
        if (!mkdtemp(path)) return ckpt__fail_errno(errno, "cannot make directory %s", path);
        CKPT_TRY(lock_new_directory(path, lock));
        if (*lock >= 0) return CKPT_OK;
    }
    return CKPT_FAIL(CKPT_EIO, "another process keeps removing %s", path);
}

static ckpt_status make_stage(ckpt_stage *stage, const char *base, ckpt_arena *arena) {
    char absolute[PATH_MAX];
    CKPT_TRY(ckpt__make_directories(base));
    if (!realpath(base, absolute)) return ckpt__fail_errno(errno, "cannot resolve %s", base);
    name_pattern pattern = own_pattern();
    const char *joined = ckpt__path_join(arena, absolute, pattern.text);
    char *directory = joined ? strdup(joined) : NULL;
    if (!directory) return CKPT_NO_MEMORY();
    int lock = -1;
    ckpt_status status = make_locked_directory(directory, &lock);
    if (status == CKPT_OK)
        *stage = (ckpt_stage){.directory = directory, .lock = lock};
    else
        free(directory);
    return status;
}

ckpt_status ckpt__stage_path(ckpt_stage *stage, const char *base, const char *name,
                             ckpt_arena *arena, const char **path) {
    *path = NULL;
    if (!stage->directory)
        CKPT_TRY(ckpt__context(make_stage(stage, ckpt__stage_choose_base(base), arena),
                               "cannot stage routed files; set the option stage_dir to a "
                               "writable directory"));
    const char *joined = ckpt__path_join(arena, stage->directory, name);
    if (!joined) return CKPT_NO_MEMORY();
    if (strlen(joined) >= PATH_MAX)
        return ckpt__fail_errno(ENAMETOOLONG, "cannot stage %s", joined);
    CKPT_TRY(ckpt__make_parents(joined));
    *path = joined;
    return CKPT_OK;
}

void ckpt__stage_remove(ckpt_stage *stage) {
    if (!stage->directory) return;
    /* A stage is removed while a failed step is being ended, so the step's message must be kept. */
    ckpt_failure earlier = {0};
    (void)ckpt__remember(&earlier, CKPT_EIO);
    if (ckpt__remove_tree(stage->directory) != CKPT_OK) (void)ckpt__recall(&earlier);
    (void)close(stage->lock);
    free(stage->directory);
    *stage = (ckpt_stage){0};
}
