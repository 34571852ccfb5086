#include "bundle.h"

void ckpt__bundle_add(ckpt_bundle *bundle, uint32_t part, uint64_t length) {
    size_t count = ckpt__bundle_files(bundle);
    ckpt_bundle_file file = {part, bundle->length, length};
    if (count > 0 && ckpt__bundle_file(bundle, count - 1)->part == part) {
        file.start = ckpt__bundle_file(bundle, count - 1)->start;
        bundle->files.size -= sizeof file;
    }
    if (length > 0) ckpt__buffer_add(&bundle->files, &file, sizeof file);
    bundle->length = file.start + ckpt__padded(length);
}

static ckpt_subfile id_of(ckpt_subfile id, const ckpt_bundle_file *file) {
    id.part = file->part;
    return id;
}

static ckpt_status path_of(const ckpt_bundle *bundle, size_t index, ckpt_path *path) {
    return ckpt__subfile_path(bundle->root, id_of(bundle->id, ckpt__bundle_file(bundle, index)),
                              path);
}

bool ckpt__bundle_is_present(const ckpt_bundle *bundle) {
    const ckpt_driver *driver = bundle->container->driver;
    for (size_t i = 0; i < ckpt__bundle_files(bundle); i++) {
        ckpt_path path;
        ckpt_file_info info;
        if (path_of(bundle, i, &path) != CKPT_OK ||
            driver->stat(driver, NULL, path.text, &info) != 0 ||
            info.size != ckpt__bundle_file(bundle, i)->length)
            return false;
    }
    return !bundle->files.failed;
}

static void close_file(ckpt_bundle *bundle) {
    ckpt__file_free(&bundle->file);
    bundle->file = (ckpt_file){0};
}

static ckpt_status open_file(ckpt_bundle *bundle, const ckpt_bundle_file *file,
                             ckpt_access access) {
    if (bundle->file.is_open && bundle->open_part == file->part) return CKPT_OK;
    close_file(bundle);
    bundle->open_part = file->part;
    CKPT_TRY(ckpt__subfile_init(&bundle->file, bundle->container, bundle->root,
                                id_of(bundle->id, file), access));
    return ckpt__context(ckpt__file_open(&bundle->file), "%s", bundle->file.path);
}

ckpt_status ckpt__bundle_create(ckpt_bundle *bundle) {
    CKPT_TRY(ckpt__buffer_status(&bundle->files));
    for (size_t i = 0; i < ckpt__bundle_files(bundle); i++) {
        const ckpt_bundle_file *file = ckpt__bundle_file(bundle, i);
        ckpt_status status = open_file(bundle, file, CKPT_ACCESS_WRITE);
        CKPT_TRY(status == CKPT_ENOENT ? open_file(bundle, file, CKPT_ACCESS_CREATE) : status);
        CKPT_TRY(ckpt__file_resize(&bundle->file, file->length));
    }
    return CKPT_OK;
}

/* The part of a transfer that lies in one file. */
typedef struct {
    const ckpt_bundle_file *file;
    uint64_t offset; /* in the file */
    size_t done, size, padding;
} slice_of_file;

/* Goes on to the next such part; false after the last. `s` starts zeroed. */
static bool next_slice(const ckpt_bundle *bundle, uint64_t position, size_t size,
                       slice_of_file *s) {
    s->done += s->size + s->padding;
    position += s->done;
    if (s->done == size || position >= bundle->length) return false;
    size_t low = 0;
    for (size_t high = ckpt__bundle_files(bundle); high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        *(ckpt__bundle_file(bundle, middle)->start <= position ? &low : &high) = middle;
    }
    s->file = ckpt__bundle_file(bundle, low);
    s->offset = position - s->file->start;
    s->size = ckpt__min(size - s->done, s->file->length - s->offset);
    s->padding = ckpt__padded(s->size) - s->size;
    return true;
}

ckpt_status ckpt__bundle_read(ckpt_bundle *bundle, uint64_t position, size_t size, uint8_t *data) {
    CKPT_TRY(ckpt__buffer_status(&bundle->files));
    for (slice_of_file s = {0}; next_slice(bundle, position, size, &s);) {
        CKPT_TRY(open_file(bundle, s.file, bundle->access));
        CKPT_TRY(ckpt__context(ckpt__file_read(&bundle->file, s.offset, data + s.done, s.size),
                               "%s", bundle->file.path));
        memset(data + s.done + s.size, 0, s.padding);
    }
    return CKPT_OK;
}

ckpt_status ckpt__bundle_write(ckpt_bundle *bundle, uint64_t position, ckpt_slice bytes) {
    for (slice_of_file s = {0}; next_slice(bundle, position, bytes.size, &s);) {
        CKPT_TRY(open_file(bundle, s.file, bundle->access));
        CKPT_TRY(
            ckpt__context(ckpt__file_write(&bundle->file, s.offset, bytes.data + s.done, s.size),
                          "%s", bundle->file.path));
    }
    return CKPT_OK;
}

uint64_t ckpt__bundle_sum(const ckpt_bundle *bundle, uint64_t position, ckpt_slice bytes) {
    uint64_t sum = 0;
    for (slice_of_file s = {0};
         !bundle->files.failed && next_slice(bundle, position, bytes.size, &s);)
        sum += ckpt__sum_sectors(s.file->part, s.offset, (ckpt_slice){bytes.data + s.done, s.size});
    return sum;
}

ckpt_status ckpt__bundle_install(ckpt_bundle *bundle, ckpt_subfile id) {
    const ckpt_driver *driver = bundle->container->driver;
    ckpt_path from, to;
    for (size_t i = 0; i < ckpt__bundle_files(bundle); i++) {
        CKPT_TRY(open_file(bundle, ckpt__bundle_file(bundle, i), bundle->access));
        bundle->file.dirty = true;
        uint32_t part = ckpt__bundle_file(bundle, i)->part;
        if (part > 0 && part != CKPT_PARITY_PART) CKPT_TRY(ckpt__file_seal(&bundle->file, true));
        CKPT_TRY(ckpt__file_sync(&bundle->file));
        CKPT_TRY(path_of(bundle, i, &from));
        CKPT_TRY(ckpt__subfile_path(bundle->root, id_of(id, ckpt__bundle_file(bundle, i)), &to));
        CKPT_TRY(driver->rename(driver, from.text, to.text, true));
    }
    if (ckpt__bundle_files(bundle) == 0) return CKPT_OK;
    return ckpt__sync_directory_of(driver, bundle->container->descriptor.options, to.text);
}

void ckpt__bundle_remove(const ckpt_bundle *bundle) {
    const ckpt_driver *driver = bundle->container->driver;
    ckpt_path path;
    for (size_t i = 0; i < ckpt__bundle_files(bundle); i++)
        if (path_of(bundle, i, &path) == CKPT_OK) (void)driver->remove(driver, path.text);
}

void ckpt__bundle_free(ckpt_bundle *bundle) {
    close_file(bundle);
    ckpt__buffer_free(&bundle->files);
}
