#include "lock.h"

#include "util/caches.h"
#include "util/fd.h"
#include "util/paths.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    ATTEMPTS = 100,
    /* How long to wait for a holder, in tenths of a second. */
    FOR_RELEASE = 10, /* FUSE lets go of a closed file's locks a moment later */
    FOR_OTHER_HOST = 100,
    FOR_EVICTION = 1800, /* Lustre gives up on a silent client after about 150 s */
    NAME_BYTE = 0,       /* of the lock file: the writer's */
    FIRST_HOLD_BYTE = 1  /* of the lock file: readers' holds */
};

#define FILE_BYTE ((off_t)CKPT_MAX_SIZE)
#define ON_HOST " on host "
#define AMONG_RANKS " (rank 0)"

typedef enum { FREE, TAKEN, UNKNOWN } lock_state;

void ckpt__describe_holder(char holder[CKPT_HOLDER_BYTES], bool has_peers) {
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    (void)snprintf(holder, CKPT_HOLDER_BYTES, "process %ld of user %ld%s" ON_HOST "%s",
                   (long)getpid(), (long)getuid(), has_peers ? AMONG_RANKS : "", host);
}

static bool is_on_other_host(const char *holder) {
    char self[CKPT_HOLDER_BYTES];
    ckpt__describe_holder(self, false);
    return strstr(holder, ON_HOST) && strcmp(strstr(holder, ON_HOST), strstr(self, ON_HOST)) != 0;
}

bool ckpt__may_span_nodes(const char *holder) {
    return strstr(holder, AMONG_RANKS) || is_on_other_host(holder);
}

/* A zombie has no program. In a container, each job may get the process id of the one before. */
static bool is_running_here(const char *holder) {
    char program[64];
    long process = strtol(holder + strcspn(holder, " "), NULL, 10);
    (void)snprintf(program, sizeof program, "/proc/%ld/exe", process);
    return !is_on_other_host(holder) && process != getpid() && access(program, F_OK) == 0;
}

/* Takes the byte if `command` is F_OFD_SETLK, and gives its state before. */
static lock_state lock_byte(int fd, int command, off_t byte) {
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    if (fcntl(fd, command, &range) != 0)
        return errno == EAGAIN || errno == EACCES ? TAKEN : UNKNOWN;
    return command == F_OFD_SETLK || range.l_type == F_UNLCK ? FREE : TAKEN;
}

/* A lock belongs to the open file, which a mapping keeps open as well as a descriptor does. */
static ckpt_anchor anchor(int fd) {
    void *mapping = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (mapping == MAP_FAILED) return (ckpt_anchor){.fd = fd};
    (void)madvise(mapping, 1, MADV_DONTFORK);
    close(fd);
    return (ckpt_anchor){.mapping = mapping};
}

static bool is_anchored(ckpt_anchor a) {
    return a.mapping || a.fd > 0;
}

static void let_go(ckpt_anchor *a) {
    if (a->mapping) munmap(a->mapping, 1);
    if (a->fd > 0) close(a->fd);
    *a = (ckpt_anchor){0};
}

static bool is_at(int fd, const char *path) {
    struct stat ours, named;
    return fstat(fd, &ours) == 0 && stat(path, &named) == 0 && ours.st_dev == named.st_dev &&
           ours.st_ino == named.st_ino;
}

static void nap(long milliseconds) {
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

/* Gives the text of a lock file. A live holder writes it just after it locks. */
static void read_holder(int fd, lock_state state, char holder[CKPT_HOLDER_BYTES]) {
    memset(holder, 0, CKPT_HOLDER_BYTES);
    for (int attempt = 0;
         pread(fd, holder, CKPT_HOLDER_BYTES - 1, 0) == 0 && state == TAKEN && attempt < ATTEMPTS;
         attempt++)
        nap(1);
}

static ckpt_status busy(const char *holder) {
    return CKPT_FAIL(CKPT_EBUSY,
                     "is being written by %s; until that job ends it can only be read%s",
                     holder[0] ? holder : "another job",
                     is_on_other_host(holder) ? ". If that host has died, try again once the file "
                                                "system has given up on it"
                                              : "");
}

static ckpt_status perhaps_busy(const char *holder, const char *lock_path) {
    return CKPT_FAIL(CKPT_EBUSY,
                     "may still be being written by %s, which its lock cannot show here; if that "
                     "job has ended, remove %s",
                     holder[0] ? holder : "another job", lock_path);
}

/* The far byte of a container. With `out`, takes it if it is free. */
static lock_state lock_file_itself(const char *path, const ckpt_lock_traits *traits,
                                   ckpt_anchor *out, char holder[CKPT_HOLDER_BYTES]) {
    struct stat info;
    /* The last writer may have made or replaced the file from another node. This look also renews
     * the name for the rest of the open. */
    if (ckpt__stat_afresh(path, &info) != 0 || !S_ISREG(info.st_mode) || traits->used_by_mpi)
        return UNKNOWN;
    int fd = ckpt__open_afresh(path, (out ? O_RDWR : O_RDONLY) | O_NONBLOCK, 0);
    if (fd < 0) return UNKNOWN;
    lock_state state = lock_byte(fd, out ? F_OFD_SETLK : F_OFD_GETLK, FILE_BYTE);
    uint8_t block[CKPT_HEADER_BYTES];
    ckpt_header header;
    if (state == TAKEN && pread(fd, block, sizeof block, 0) == sizeof block &&
        ckpt__header_decode((ckpt_slice){block, sizeof block}, &header) == CKPT_OK && header.job)
        memcpy(holder, header.holder, CKPT_HOLDER_BYTES);
    if (state == FREE && out)
        *out = anchor(fd);
    else
        close(fd);
    return state;
}

static int open_lock_file(const char *path, int flags) {
    return ckpt__open_afresh(path, flags | O_NOFOLLOW | O_NONBLOCK, 0666);
}

/* UNKNOWN if there is a lock file that this user can neither read nor lock. FREE without a lock if
 * no lock file can be made. */
static lock_state lock_name(ckpt_lock *lock, const char *path, char holder[CKPT_HOLDER_BYTES]) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int fd = open_lock_file(path, O_RDWR | O_CREAT);
        /* Another user's lock file can still be asked whether it is held. */
        bool ours = fd >= 0;
        if (!ours) fd = open_lock_file(path, O_RDONLY);
        if (fd < 0) return errno == EACCES && access(path, F_OK) == 0 ? UNKNOWN : FREE;
        lock_state state = lock_byte(fd, ours ? F_OFD_SETLK : F_OFD_GETLK, NAME_BYTE);
        read_holder(fd, state, holder);
        if (state == FREE && holder[0]) memcpy(lock->predecessor, holder, CKPT_HOLDER_BYTES);
        /* The last holder may have removed the file between our open and our lock. */
        if (ours && state != TAKEN && is_at(fd, path)) {
            lock->fd = open_lock_file(path, O_RDWR);
            lock->name = anchor(fd);
            return FREE;
        }
        close(fd);
        if (state == TAKEN) return TAKEN;
        if (!ours && unlink(path) != 0) return FREE;
    }
    holder[0] = '\0';
    return TAKEN;
}

static int patience(const ckpt_lock *lock, const char *holder, int on_this_host) {
    if (!is_on_other_host(holder)) return on_this_host;
    return lock->traits.outlive_node ? FOR_EVICTION : FOR_OTHER_HOST;
}

ckpt_status ckpt__lock_extend(ckpt_lock *lock, const char *draft) {
    char holder[CKPT_HOLDER_BYTES] = "";
    ckpt_anchor taken = {0};
    for (int waited = 0; lock_file_itself(draft, &lock->traits, &taken, holder) == TAKEN; nap(100))
        if (waited++ >= patience(lock, holder, FOR_RELEASE)) return busy(holder);
    if (!is_anchored(taken)) return CKPT_OK;
    /* Of the two files that are locked, at most one still has a name of ours. */
    let_go(&lock->files[1]);
    lock->files[1] = lock->files[0];
    lock->files[0] = taken;
    return CKPT_OK;
}

ckpt_status ckpt__lock_take(ckpt_lock *lock, const char *container, const char *holder) {
    char *path = ckpt__hidden_sibling(container, "lock"), other[CKPT_HOLDER_BYTES] = "";
    if (!path) return CKPT_NO_MEMORY();
    *lock = (ckpt_lock){.fd = -1, .traits = ckpt__lock_traits(container)};
    lock_state state = lock_name(lock, path, other);
    for (int waited = 0; state == TAKEN && waited++ < patience(lock, other, 0);) {
        nap(100);
        state = lock_name(lock, path, other);
    }
    if (is_anchored(lock->name)) {
        lock->path = path;
        /* On a full disk the lock stands without its text. Every user must be able to ask it. */
        (void)ckpt__write_fd(lock->fd, 0, holder, strlen(holder) + 1);
        (void)fchmod(lock->fd, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    }
    ckpt_status status = state == TAKEN ? busy(other) : ckpt__lock_extend(lock, container);
    if (status == CKPT_OK && state == UNKNOWN && !is_anchored(lock->files[0]))
        status = perhaps_busy("", path);
    if (!lock->path) free(path);
    return status;
}

ckpt_status ckpt__lock_judge(const ckpt_lock *lock, const char *container, const char *holder,
                             bool *ended) {
    bool succeeded = strcmp(lock->predecessor, holder) == 0 || is_anchored(lock->files[0]);
    *ended = succeeded &&
             (is_on_other_host(holder) ? lock->traits.span_nodes : !is_running_here(holder));
    struct stat info;
    if (succeeded || !lock->traits.used_by_mpi || stat(container, &info) != 0 || info.st_nlink == 1)
        return CKPT_OK;
    return CKPT_FAIL(
        CKPT_EBUSY, "has several hard links, and %s opened it by another; use that name, or a copy",
        holder);
}

ckpt_status ckpt__lock_check_shared(const char *container, const char *holder) {
    if (!is_on_other_host(holder)) return CKPT_OK;
    char *path = ckpt__hidden_sibling(container, "lock"), found[CKPT_HOLDER_BYTES] = "";
    if (!path) return CKPT_NO_MEMORY();
    int fd = open_lock_file(path, O_RDONLY);
    free(path);
    if (fd >= 0) read_holder(fd, FREE, found);
    if (fd >= 0) close(fd);
    /* On a full disk the lock file has no text. */
    if (fd >= 0 && (!found[0] || strcmp(found, holder) == 0)) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG,
                     "is on the own storage of rank 0's node, which this rank's node cannot reach; "
                     "use a file system that all ranks share");
}

void ckpt__lock_release(ckpt_lock *lock) {
    let_go(&lock->files[0]);
    let_go(&lock->files[1]);
    if (lock->path && is_at(lock->fd, lock->path)) (void)unlink(lock->path);
    if (lock->path && lock->fd >= 0) close(lock->fd);
    if (lock->hold > 0) close(lock->hold);
    let_go(&lock->name);
    free(lock->path);
    *lock = (ckpt_lock){0};
}

static ckpt_status check_idle(const char *container, const char *path) {
    char holder[CKPT_HOLDER_BYTES] = "";
    int fd = open_lock_file(path, O_RDONLY);
    lock_state name = fd >= 0 ? lock_byte(fd, F_OFD_GETLK, NAME_BYTE) : FREE;
    if (fd < 0 && errno == EACCES && access(path, F_OK) == 0) name = UNKNOWN;
    if (fd >= 0) read_holder(fd, name, holder);
    if (fd >= 0) close(fd);
    if (name == TAKEN) return busy(holder);
    ckpt_lock_traits traits = ckpt__lock_traits(container);
    lock_state file = lock_file_itself(container, &traits, NULL, holder);
    if (file == TAKEN) return busy(holder);
    bool doubt = is_on_other_host(holder) ? name == UNKNOWN || !traits.span_nodes
                                          : name == UNKNOWN && file == UNKNOWN &&
                                                (!holder[0] || is_running_here(holder));
    return doubt ? perhaps_busy(holder, path) : CKPT_OK;
}

ckpt_status ckpt__check_idle(const char *path) {
    ckpt_arena arena = {0};
    ckpt_status status = ckpt__path_resolve(&arena, path, &path);
    char *lock_path = status == CKPT_OK ? ckpt__hidden_sibling(path, "lock") : NULL;
    if (status == CKPT_OK)
        status = lock_path ? check_idle(path, lock_path) : CKPT_NO_MEMORY();
    else if (status != CKPT_ENOMEM)
        status = CKPT_OK; /* what cannot be reached has no writer that we could disturb */
    free(lock_path);
    ckpt__arena_free(&arena);
    return status;
}

void ckpt__hold(ckpt_lock *lock, const char *container, uint64_t limit) {
    int *fd = &lock->hold;
    char *path = *fd <= 0 ? ckpt__hidden_sibling(container, "lock") : NULL;
    if (path) *fd = open_lock_file(path, O_RDONLY);
    free(path);
    struct flock below = {F_RDLCK, SEEK_SET, FIRST_HOLD_BYTE, .l_len = (off_t)limit};
    struct flock above = {F_UNLCK, SEEK_SET, .l_start = FIRST_HOLD_BYTE + (off_t)limit};
    if (*fd > 0 && limit > 0) (void)fcntl(*fd, F_OFD_SETLK, &below);
    if (*fd > 0) (void)fcntl(*fd, F_OFD_SETLK, &above);
}

uint64_t ckpt__held_below(const ckpt_lock *lock) {
    uint64_t limit = 0;
    while (lock && lock->path) {
        struct flock range = {F_WRLCK, SEEK_SET, .l_start = FIRST_HOLD_BYTE + (off_t)limit};
        if (fcntl(lock->fd, F_OFD_GETLK, &range) != 0 || range.l_type != F_RDLCK ||
            range.l_start + range.l_len <= FIRST_HOLD_BYTE + (off_t)limit)
            break;
        limit = (uint64_t)(range.l_start + range.l_len - FIRST_HOLD_BYTE);
    }
    return limit;
}
