#include "shelf.h"

#include "src/volume/lifetime.h"
#include "util/checksum.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* The key is of the path, so that a container that is made anew sweeps the old one's files. */
ckpt_status ckpt__shelf_name(ckpt_shelf *shelf, const char *container) {
    const char *base = shelf->setup->options.local_dir;
    char here[PATH_MAX] = "";
    bool is_absolute = base[0] == '/' || !getcwd(here, sizeof here);
    int length = snprintf(shelf->root.text, PATH_MAX, "%s%s%s/ckpt-%lu/%016" PRIx64, here,
                          is_absolute ? "" : "/", base, (unsigned long)geteuid(),
                          ckpt__checksum(container, strlen(container)));
    return length > 0 && length < PATH_MAX ? CKPT_OK
                                           : CKPT_FAIL(CKPT_ELIMIT, "local_dir is too long");
}

/* Makes `path`, and first the `above` directories that it lies in. */
static ckpt_status make_private(const ckpt_setup *setup, char *path, int above) {
    char *slash = strrchr(path, '/');
    *slash = '\0';
    ckpt_status status = above > 0 ? make_private(setup, path, above - 1) : CKPT_OK;
    *slash = '/';
    CKPT_TRY(status);
    bool is_new = !ckpt__exists(&setup->driver, path);
    CKPT_TRY(setup->driver.make_directory(&setup->driver, path, true));
    return is_new ? ckpt__sync_directory_of(&setup->driver, &setup->options, path) : CKPT_OK;
}

ckpt_status ckpt__shelf_make(const ckpt_shelf *shelf, ckpt_subfile id) {
    ckpt_path directory;
    CKPT_TRY(ckpt__subfile_directory(shelf->root.text, id, &directory));
    return make_private(shelf->setup, directory.text, 2);
}

/* Tells whether the file could be moved from the directory of `from` to that of `to`. */
static bool move(const ckpt_shelf *shelf, ckpt_subfile from, ckpt_subfile to) {
    const ckpt_driver *driver = &shelf->setup->driver;
    ckpt_path old_path, new_path;
    return ckpt__subfile_path(shelf->root.text, from, &old_path) == CKPT_OK &&
           ckpt__subfile_path(shelf->root.text, to, &new_path) == CKPT_OK &&
           ckpt__exists(driver, old_path.text) &&
           driver->rename(driver, old_path.text, new_path.text, true) == CKPT_OK;
}

static ckpt_subfile spare_for(ckpt_subfile id) {
    id.serial = id.nonce = 0;
    return id;
}

bool ckpt__shelf_take_spare(const ckpt_shelf *shelf, ckpt_subfile id) {
    return move(shelf, spare_for(id), id);
}

static void keep_spares(const ckpt_shelf *shelf, ckpt_subfile id) {
    if (ckpt__shelf_make(shelf, CKPT_SPARES) != CKPT_OK) return;
    (void)move(shelf, id, spare_for(id));
    id.part = CKPT_PARITY_PART;
    (void)move(shelf, id, spare_for(id));
}

static bool is_among(const ckpt_buffer *ids, ckpt_subfile id) {
    for (size_t i = 0; i < CKPT_COUNT(ckpt_subfile, *ids); i++)
        if (CKPT_ITEMS(ckpt_subfile, *ids)[i].serial == id.serial &&
            CKPT_ITEMS(ckpt_subfile, *ids)[i].nonce == id.nonce)
            return true;
    return false;
}

void ckpt__shelf_sweep(const ckpt_shelf *shelf, const ckpt_buffer *kept, int lane) {
    const ckpt_driver *driver = &shelf->setup->driver;
    ckpt_buffer found = {0};
    (void)ckpt__list_step_directories(driver, shelf->root.text, &found);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_subfile, found); i++) {
        ckpt_subfile id = CKPT_ITEMS(ckpt_subfile, found)[i];
        if (is_among(kept, id) || (lane >= 0 && id.serial == 0 && id.nonce == 0)) continue;
        id.lane = (uint32_t)lane;
        if (lane >= 0) keep_spares(shelf, id);
        (void)ckpt__remove_step_directory(driver, shelf->root.text, id);
    }
    if (lane < 0 && kept->size == 0) ckpt__remove_empty_root(driver, shelf->root.text);
    ckpt__buffer_free(&found);
}
