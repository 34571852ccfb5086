#include "subfile.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Enough for the members of a parity group, which are read in turn. */
enum { MOST_OPEN = 40 };

#define DIRECTORY_NAME "%" PRIu64 "-%016" PRIx64

static ckpt_status check_length(int length, const char *start) {
    if (length >= 0 && length < PATH_MAX) return CKPT_OK;
    return CKPT_FAIL(CKPT_ELIMIT, "the path of a subfile under %.200s is too long", start);
}

ckpt_status ckpt__subfile_root(const ckpt_file *container, ckpt_path *out) {
    return check_length(snprintf(out->text, PATH_MAX, "%s" CKPT_ROOT_SUFFIX, container->path),
                        container->path);
}

ckpt_status ckpt__subfile_directory(const char *root, ckpt_subfile id, ckpt_path *out) {
    return check_length(
        snprintf(out->text, PATH_MAX, "%s/" DIRECTORY_NAME, root, id.serial, id.nonce), root);
}

bool ckpt__subfile_directory_parse(const char *name, ckpt_subfile *out) {
    char *rest = NULL, again[48];
    *out = (ckpt_subfile){.serial = strtoull(name, &rest, 10)};
    if (*rest == '-') out->nonce = strtoull(rest + 1, NULL, 16);
    (void)snprintf(again, sizeof again, DIRECTORY_NAME, out->serial, out->nonce);
    return strcmp(again, name) == 0;
}

ckpt_status ckpt__subfile_path(const char *root, ckpt_subfile id, ckpt_path *out) {
    char part[16] = "";
    if (id.part == CKPT_PARITY_PART)
        strcpy(part, ".parity");
    else if (id.part > 0)
        (void)snprintf(part, sizeof part, ".%" PRIu32, id.part);
    return check_length(snprintf(out->text, PATH_MAX, "%s/" DIRECTORY_NAME "/%" PRIu32 "%s", root,
                                 id.serial, id.nonce, id.lane, part),
                        root);
}

ckpt_status ckpt__make_step_directory(ckpt_file *container, ckpt_subfile id) {
    const ckpt_driver *driver = container->driver;
    ckpt_path root, directory;
    CKPT_TRY(ckpt__subfile_root(container, &root));
    CKPT_TRY(ckpt__subfile_directory(root.text, id, &directory));
    /* Only a draft can tell the next job whose directory this is, so its header and its name, which
     * lies beside the root's, are durable first (WRT-19). */
    if (container->draft_path) CKPT_TRY(ckpt__file_sync(container));
    CKPT_TRY(driver->make_directory(driver, root.text, false));
    CKPT_TRY(ckpt__sync_directory_of(driver, container->descriptor.options, root.text));
    CKPT_TRY(driver->make_directory(driver, directory.text, false));
    return ckpt__sync_directory_of(driver, container->descriptor.options, directory.text);
}

static ckpt_status init_at(ckpt_file *f, const ckpt_file *container, const char *path,
                           ckpt_access access) {
    ckpt_status status =
        ckpt__file_init(f, container->driver, container->descriptor.options, path, access);
    f->descriptor.in_background = true;
    f->descriptor.is_private = true;
    return status;
}

ckpt_status ckpt__subfile_init(ckpt_file *f, const ckpt_file *container, const char *root,
                               ckpt_subfile id, ckpt_access access) {
    ckpt_path path;
    *f = (ckpt_file){0};
    CKPT_TRY(ckpt__subfile_path(root, id, &path));
    return init_at(f, container, path.text, access);
}

ckpt_status ckpt__subfiles_sync(const ckpt_file *container, const ckpt_buffer *extents) {
    ckpt_path root, path;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, *extents); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, *extents)[i];
        if (!ckpt__in_subfile(extent) || extent->age > 0 || extent->offset > 0) continue;
        CKPT_TRY(ckpt__subfile_root(container, &root));
        CKPT_TRY(ckpt__subfile_path(root.text, extent->file, &path));
        ckpt_file f;
        ckpt_status status = init_at(&f, container, path.text, CKPT_ACCESS_WRITE);
        if (status == CKPT_OK) status = ckpt__file_open(&f);
        f.dirty = true;
        if (status == CKPT_OK) status = ckpt__file_sync(&f);
        ckpt__file_free(&f);
        CKPT_TRY(ckpt__context(status, "subfile %s", path.text));
    }
    return CKPT_OK;
}

static ckpt_status explain_missing(const ckpt_file *f, const char *root, ckpt_subfile id) {
    ckpt_path directory;
    CKPT_TRY(ckpt__subfile_directory(root, id, &directory));
    if (ckpt__exists(f->driver, root))
        return CKPT_FAIL(CKPT_ECORRUPT, "its subfile %s is missing%s", f->path,
                         ckpt__exists(f->driver, directory.text) ? ""
                                                                 : ", and so is its directory");
    return CKPT_FAIL(CKPT_ECORRUPT,
                     "its subfile %s is missing, and so is the directory %s, which must be copied "
                     "or moved with the container",
                     f->path, root);
}

static ckpt_status find_or_add(ckpt_open_subfiles *open, const ckpt_file *container,
                               const char *path, ckpt_file **out) {
    size_t count = CKPT_COUNT(ckpt_file, open->files);
    for (size_t i = 0; i < count; i++) {
        *out = &CKPT_ITEMS(ckpt_file, open->files)[i];
        if ((*out)->path && strcmp((*out)->path, path) == 0) return CKPT_OK;
    }
    if (count == MOST_OPEN) {
        *out = &CKPT_ITEMS(ckpt_file, open->files)[open->oldest++ % MOST_OPEN];
        ckpt__file_free(*out);
    } else if ((*out = ckpt__buffer_extend(&open->files, sizeof **out)) == NULL) {
        return CKPT_NO_MEMORY();
    }
    return init_at(*out, container, path, CKPT_ACCESS_READ);
}

ckpt_status ckpt__subfile_open(ckpt_open_subfiles *open, const ckpt_file *container,
                               const char *root, ckpt_subfile id, ckpt_file **out) {
    ckpt_path beside, path;
    if (!root) CKPT_TRY(ckpt__subfile_root(container, &beside));
    if (!root) root = beside.text;
    CKPT_TRY(ckpt__subfile_path(root, id, &path));
    CKPT_TRY(find_or_add(open, container, path.text, out));
    ckpt_status status = ckpt__file_open(*out);
    return status == CKPT_ENOENT ? explain_missing(*out, root, id)
                                 : ckpt__context(status, "subfile %s", path.text);
}

void ckpt__subfiles_close(ckpt_open_subfiles *open) {
    for (size_t i = 0; i < CKPT_COUNT(ckpt_file, open->files); i++)
        ckpt__file_free(&CKPT_ITEMS(ckpt_file, open->files)[i]);
    ckpt__buffer_free(&open->files);
    open->oldest = 0;
}
