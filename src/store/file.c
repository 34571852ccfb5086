#include "file.h"

#include "util/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { HEADER_ATTEMPTS = 1000, OPEN_ATTEMPTS = 50, OPEN_PAUSE_NS = 100000000 };

ckpt_status ckpt__file_init(ckpt_file *f, const ckpt_driver *driver, const ckpt_options *options,
                            const char *path, ckpt_access access) {
    *f = (ckpt_file){driver, strdup(path), .descriptor = {-1, access, .options = options}};
    return f->path ? CKPT_OK : CKPT_NO_MEMORY();
}

ckpt_status ckpt__file_set_draft(ckpt_file *f, const char *draft_path) {
    free(f->draft_path);
    f->draft_path = draft_path ? strdup(draft_path) : NULL;
    return draft_path && !f->draft_path ? CKPT_NO_MEMORY() : CKPT_OK;
}

void ckpt__file_close(ckpt_file *f) {
    if (f->is_open) f->driver->close(f->driver, &f->descriptor);
    f->is_open = false;
    f->descriptor.extra = NULL;
}

void ckpt__file_free(ckpt_file *f) {
    ckpt__file_close(f);
    free(f->path);
    free(f->draft_path);
}

/* A path can name different files on two nodes, or at two moments. A compaction keeps the UUID, and
 * raises the generation. */
static ckpt_status check_same_file(ckpt_file *f) {
    ckpt_header found;
    CKPT_TRY(ckpt__file_read_header(f, &found, &(bool){false}));
    if (memcmp(found.uuid, f->known->uuid, sizeof found.uuid) == 0 &&
        found.generation >= f->known->generation)
        return CKPT_OK;
    return CKPT_FAIL(CKPT_EBUSY, "the path names another container here than on rank 0");
}

static bool has_stale_caches(const ckpt_file *f) {
    return f->descriptor.consistency == CKPT_CLOSE_TO_OPEN;
}

ckpt_status ckpt__file_open(ckpt_file *f) {
    bool reading = f->descriptor.access == CKPT_ACCESS_READ;
    for (int attempt = 1; !f->is_open; attempt++) {
        ckpt_status status = f->driver->open(f->driver, ckpt__file_location(f), &f->descriptor);
        f->is_open = status == CKPT_OK;
        if (status == CKPT_ENOENT && f->known)
            return CKPT_FAIL(
                reading ? CKPT_ESTALE : CKPT_EIO,
                "the file has been removed, or is not on a file system that all ranks share");
        if (status != CKPT_OK || !f->known || (reading && !has_stale_caches(f))) return status;
        /* A client may have caches of its own beside the kernel's, which only time clears. If the
         * file has truly been replaced, a reader learns that from its checksums. */
        bool is_last = !has_stale_caches(f) || attempt == OPEN_ATTEMPTS;
        status = check_same_file(f);
        if (status == CKPT_OK || (is_last && reading)) return CKPT_OK;
        ckpt__file_close(f);
        if (is_last) return status;
        nanosleep(&(struct timespec){.tv_nsec = OPEN_PAUSE_NS}, NULL);
    }
    return CKPT_OK;
}

static ckpt_status read_some(ckpt_file *f, uint64_t offset, void *data, size_t size, size_t *got) {
    CKPT_TRY(ckpt__file_open(f));
    return f->driver->read(f->driver, &f->descriptor, offset, data, size, got);
}

/* For direct I/O, `data` has room for whole sectors. */
static ckpt_status read_all(ckpt_file *f, uint64_t offset, void *data, size_t size) {
    size_t got = 0, asked = f->descriptor.direct ? ckpt__padded(size) : size;
    if (offset <= CKPT_MAX_SIZE) CKPT_TRY(read_some(f, offset, data, asked, &got));
    if (got >= size) return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT, "the file ends before byte %" PRIu64, offset + size);
}

/* The kernel copies from its cache with `rep movsb`. AMD processors run that at a third of its
 * speed if the target lies 1 to 31 bytes further into its page than the source, as a large buffer
 * from malloc() does. */
static bool copies_slowly(uint64_t offset, const void *data) {
#if defined(__x86_64__)
    uint64_t lead = ((uintptr_t)data - offset) % 4096;
    return lead > 0 && lead < 32 && __builtin_cpu_is("amd");
#else
    (void)offset, (void)data;
    return false;
#endif
}

ckpt_status ckpt__file_read(ckpt_file *f, uint64_t offset, void *data, size_t size) {
    enum { SHIFT = 64, WORTH_SHIFTING = 32 << 10 };
    if (size < WORTH_SHIFTING || offset > CKPT_MAX_SIZE || !copies_slowly(offset, data))
        return read_all(f, offset, data, size);
    /* The two reads go in file order, or the kernel would stop reading ahead. */
    uint8_t first[SHIFT];
    CKPT_TRY(read_all(f, offset, first, SHIFT));
    CKPT_TRY(read_all(f, offset + SHIFT, data, size - SHIFT));
    memmove((uint8_t *)data + SHIFT, data, size - SHIFT);
    memcpy(data, first, SHIFT);
    return CKPT_OK;
}

ckpt_status ckpt__file_read_start(ckpt_file *f, uint8_t start[CKPT_HEADERS_BYTES], size_t *size) {
    CKPT_TRY(ckpt__file_open(f));
    ckpt_status status = read_some(f, 0, start, CKPT_HEADERS_BYTES, size);
    if (status != CKPT_EIO) return status;
    for (size_t at = 0; at < CKPT_HEADERS_BYTES; at += CKPT_SECTOR_BYTES) {
        size_t got = 0;
        if (read_some(f, at, start + at, CKPT_SECTOR_BYTES, &got) != CKPT_OK) got = 0;
        memset(start + at + got, 0, CKPT_SECTOR_BYTES - got);
        if (ckpt__header_has_magic((ckpt_slice){start + at, got})) status = CKPT_OK;
    }
    *size = CKPT_HEADERS_BYTES;
    return status;
}

ckpt_status ckpt__file_read_header(ckpt_file *f, ckpt_header *header, bool *equal) {
    uint8_t reads[2][CKPT_HEADERS_BYTES];
    ckpt_slice last = {reads[1], 0};
    for (int attempt = 0;; attempt++) {
        ckpt_slice start = {reads[attempt % 2], 0};
        CKPT_TRY(ckpt__file_read_start(f, reads[attempt % 2], &start.size));
        ckpt_status status = ckpt__header_choose(start, header, equal);
        /* A slow read can catch a writer in each copy. Damage reads the same twice. */
        if (status != CKPT_ECORRUPT || ckpt__slice_compare(start, last) == 0 ||
            attempt == HEADER_ATTEMPTS)
            return status;
        last = start;
    }
}

ckpt_status ckpt__file_write(ckpt_file *f, uint64_t offset, const void *data, size_t size) {
    CKPT_TRY(ckpt__file_open(f));
    f->dirty = true;
    return f->driver->write(f->driver, &f->descriptor, offset, data, size);
}

ckpt_status ckpt__file_size(ckpt_file *f, uint64_t *size) {
    ckpt_file_info info;
    CKPT_TRY(ckpt__file_open(f));
    int cause = f->driver->stat(f->driver, &f->descriptor, NULL, &info);
    *size = info.size;
    return cause == 0 ? CKPT_OK : ckpt__fail_errno(cause, "cannot get the file's size");
}

ckpt_status ckpt__file_resize(ckpt_file *f, uint64_t size) {
    CKPT_TRY(ckpt__file_open(f));
    return f->driver->resize(f->driver, &f->descriptor, size);
}

/* Where allocating takes writes, they must not stay in this node's cache. */
ckpt_status ckpt__file_allocate(ckpt_file *f, uint64_t offset, uint64_t size) {
    CKPT_TRY(ckpt__file_open(f));
    f->dirty = true;
    CKPT_TRY(f->driver->allocate(f->driver, &f->descriptor, offset, size));
    return ckpt__file_show(f);
}

ckpt_status ckpt__file_seal(ckpt_file *f, bool is_private) {
    CKPT_TRY(ckpt__file_open(f));
    return f->driver->deny(f->driver, &f->descriptor, is_private ? 07377 : 07333);
}

ckpt_status ckpt__file_copy_permissions(ckpt_file *from, ckpt_file *to, bool any_owner) {
    CKPT_TRY(ckpt__file_open(from));
    CKPT_TRY(ckpt__file_open(to));
    return to->driver->copy_permissions(to->driver, &from->descriptor, &to->descriptor, any_owner);
}

static bool is_shared_through_caches(const ckpt_file *f) {
    return has_stale_caches(f) && f->descriptor.options->has_peers;
}

ckpt_status ckpt__file_sync(ckpt_file *f) {
    if (!f->dirty || (f->descriptor.options->skip_sync && !is_shared_through_caches(f)))
        return CKPT_OK;
    f->dirty = false;
    return f->driver->sync(f->driver, &f->descriptor);
}

ckpt_status ckpt__file_show(ckpt_file *f) {
    return is_shared_through_caches(f) ? ckpt__file_sync(f) : CKPT_OK;
}

void ckpt__file_revalidate(ckpt_file *f, uint64_t size) {
    if (has_stale_caches(f) && (size > 0 || !f->dirty))
        ckpt__file_advise(f, CKPT_WILL_READ, 0, size);
}

void ckpt__file_advise(ckpt_file *f, ckpt_advice advice, uint64_t offset, uint64_t size) {
    const ckpt_descriptor *d = &f->descriptor;
    if (!f->is_open || (advice == CKPT_WILL_SYNC && (d->options->skip_sync || d->direct))) return;
    f->driver->advise(f->driver, &f->descriptor, advice, offset, size);
}

ckpt_geometry ckpt__file_geometry(ckpt_file *f) {
    const ckpt_options *options = f->descriptor.options;
    if (f->geometry.stripe > 0) return f->geometry;
    f->geometry = f->driver->geometry(f->driver, &f->descriptor);
    if (options->align) f->geometry.stripe = options->align;
    if (options->direct_chosen) f->geometry.suits_direct = options->direct;
    f->geometry.suits_direct &= !options->no_threads;
    return f->geometry;
}

bool ckpt__file_is_at(const ckpt_file *f, const char *path) {
    ckpt_file_info ours, named;
    return f->is_open && f->driver->stat(f->driver, &f->descriptor, NULL, &ours) == 0 &&
           f->driver->stat(f->driver, NULL, path, &named) == 0 && ours.device == named.device &&
           ours.inode == named.inode;
}

ckpt_file ckpt__file_view(const ckpt_file *f, bool direct) {
    ckpt_file shared = *f, own = *f;
    const char *path = ckpt__file_location(f);
    ckpt_access access =
        f->descriptor.access == CKPT_ACCESS_READ ? CKPT_ACCESS_READ : CKPT_ACCESS_WRITE;
    shared.descriptor.in_background = true;
    own.descriptor = (ckpt_descriptor){-1, access, f->descriptor.options, true, .direct = true};
    own.is_open = direct && f->driver->open(f->driver, path, &own.descriptor) == CKPT_OK;
    if (own.is_open && ckpt__file_is_at(f, path) && ckpt__file_is_at(&own, path)) return own;
    ckpt__file_close(&own);
    return shared;
}

void ckpt__file_end_view(ckpt_file *view) {
    if (view->descriptor.direct) ckpt__file_close(view);
    *view = (ckpt_file){0};
}

bool ckpt__exists(const ckpt_driver *driver, const char *path) {
    return driver->stat(driver, NULL, path, &(ckpt_file_info){0}) == 0;
}

bool ckpt__is_absent(const ckpt_driver *driver, const char *path) {
    int cause = driver->stat(driver, NULL, path, &(ckpt_file_info){0});
    return cause == ENOENT || cause == ENAMETOOLONG;
}

ckpt_status ckpt__sync_directory_of(const ckpt_driver *driver, const ckpt_options *options,
                                    const char *path) {
    if (options->skip_sync) return CKPT_OK;
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s", (int)(ckpt__path_base(path) - path), path);
    return driver->sync_directory(driver, directory[0] ? directory : ".");
}
