/* The spy's driver, and the wrapped system calls. */
#include "tests/faults/spy.h"

#include "src/container/container.h"
#include "tests/faults/client.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

static bool spying;
static spy current;
static ckpt_driver real;

void set_spy(spy hooks) {
    spying = true;
    current = hooks;
}

static ckpt_status before(const storage_call *call, size_t *transferred) {
    size_t unused = 0;
    return current.before ? current.before(call, transferred ? transferred : &unused) : CKPT_OK;
}

static ckpt_status after(const storage_call *call, ckpt_status status) {
    if (status == CKPT_OK && current.succeeded) current.succeeded(call);
    return status;
}

static ckpt_status spy_open(const ckpt_driver *d, const char *path, ckpt_descriptor *file) {
    storage_call call = {file->access == CKPT_ACCESS_CREATE ? CALL_CREATE : CALL_OPEN,
                         .path = path};
    CKPT_TRY(before(&call, NULL));
    CKPT_TRY(real.open(d, path, file));
    call.fd = file->fd;
    return after(&call, CKPT_OK);
}

static ckpt_status spy_read(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                            void *data, size_t size, size_t *got) {
    storage_call call = {CALL_READ, file->fd, offset, .size = size};
    size_t part = 0;
    ckpt_status status = before(&call, &part);
    if (status == CKPT_OK) return after(&call, real.read(d, file, offset, data, size, got));
    if (part > 0) CKPT_TRY(real.read(d, file, offset, data, part, got));
    return status;
}

static ckpt_status spy_write(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                             const void *data, size_t size) {
    storage_call call = {CALL_WRITE, file->fd, offset, size, .data = data};
    size_t part = 0;
    ckpt_status status = before(&call, &part);
    if (status == CKPT_OK) return after(&call, real.write(d, file, offset, data, size));
    if (file->direct) part -= part % CKPT_SECTOR_BYTES;
    if (part > 0) CKPT_TRY(real.write(d, file, offset, data, part));
    return status;
}

static ckpt_status spy_sync(const ckpt_driver *d, ckpt_descriptor *file) {
    (void)d;
    storage_call call = {CALL_SYNC, .fd = file->fd};
    return after(&call, before(&call, NULL));
}

static ckpt_status spy_resize(const ckpt_driver *d, ckpt_descriptor *file, uint64_t size) {
    storage_call call = {CALL_RESIZE, file->fd, .offset = size};
    CKPT_TRY(before(&call, NULL));
    return after(&call, real.resize(d, file, size));
}

/* A file system may ignore advice, so nothing may depend on it. */
static void spy_advise(const ckpt_driver *d, ckpt_descriptor *file, ckpt_advice advice,
                       uint64_t offset, uint64_t size) {
    (void)d, (void)file, (void)advice, (void)offset, (void)size;
}

static ckpt_status spy_rename(const ckpt_driver *d, const char *from, const char *to,
                              bool replace) {
    storage_call call = {CALL_RENAME, .path = from, .new_path = to};
    CKPT_TRY(before(&call, NULL));
    return after(&call, real.rename(d, from, to, replace));
}

static ckpt_status spy_remove(const ckpt_driver *d, const char *path) {
    storage_call call = {CALL_REMOVE, .path = path};
    CKPT_TRY(before(&call, NULL));
    return after(&call, real.remove(d, path));
}

static ckpt_status spy_sync_directory(const ckpt_driver *d, const char *directory) {
    (void)d;
    storage_call call = {CALL_SYNC_DIRECTORY, .path = directory};
    return after(&call, before(&call, NULL));
}

static ckpt_status spy_make_directory(const ckpt_driver *d, const char *path, bool is_private) {
    storage_call call = {CALL_MAKE_DIRECTORY, .path = path};
    CKPT_TRY(before(&call, NULL));
    bool is_new = access(path, F_OK) != 0;
    ckpt_status status = real.make_directory(d, path, is_private);
    return is_new ? after(&call, status) : status;
}

static ckpt_status spy_list(const ckpt_driver *d, const char *directory,
                            void (*visit)(void *context, const char *name), void *context) {
    storage_call call = {CALL_LIST, .path = directory};
    CKPT_TRY(before(&call, NULL));
    return after(&call, real.list(d, directory, visit, context));
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
__typeof__(ckpt__open) __real_ckpt__open, __wrap_ckpt__open;
__typeof__(pread64) __wrap_pread64;
__typeof__(pwrite64) __wrap_pwrite64;
__typeof__(fcntl64) __real_fcntl64, __wrap_fcntl64;

ckpt_status __wrap_ckpt__open(ckpt_group group, const ckpt_driver *driver, const char *path,
                              ckpt_mode mode, const char *options, ckpt_container **out) {
    if (!spying) return __real_ckpt__open(group, driver, path, mode, options, out);
    if (!real.open) real = *driver;
    ckpt_driver spied = real;
    spied.open = spy_open;
    spied.read = spy_read;
    spied.write = spy_write;
    spied.sync = spy_sync;
    spied.resize = spy_resize;
    spied.advise = spy_advise;
    spied.rename = spy_rename;
    spied.remove = spy_remove;
    spied.sync_directory = spy_sync_directory;
    spied.make_directory = spy_make_directory;
    spied.list = spy_list;
    return __real_ckpt__open(group, &spied, path, mode, options, out);
}

static bool dribbling, lockless;

void set_dribbling(bool on) {
    dribbling = on;
}

void set_lockless(bool on) {
    lockless = on;
}

/* Shortens a transfer; false if it is interrupted instead. */
static bool dribble(size_t *size) {
    static atomic_uint calls;
    if (!dribbling) return true;
    if (*size > CKPT_SECTOR_BYTES) *size = CKPT_SECTOR_BYTES;
    if (calls++ % 3 != 0) return true;
    errno = EINTR;
    return false;
}

ssize_t __wrap_pread64(int fd, void *data, size_t size, off64_t offset) {
    return dribble(&size) ? read_through_client(fd, data, size, offset) : -1;
}

ssize_t __wrap_pwrite64(int fd, const void *data, size_t size, off64_t offset) {
    return dribble(&size) ? write_through_client(fd, data, size, offset) : -1;
}

int __wrap_fcntl64(int fd, int command, ...) {
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (!lockless || (command != F_OFD_SETLK && command != F_OFD_GETLK))
        return __real_fcntl64(fd, command, argument);
    errno = ENOSYS;
    return -1;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
