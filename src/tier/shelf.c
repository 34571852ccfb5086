#include "shelf.h"

#include "src/volume/lifetime.h"
#include "util/checksum.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { TRASH_PAUSE_NS = 10000000 };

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

bool ckpt__shelf_is_there(const ckpt_shelf *shelf) {
    ckpt_path root = shelf->root;
    return ckpt__exists(&shelf->setup->driver, root.text) &&
           make_private(shelf->setup, root.text, 1) == CKPT_OK;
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

/* Lists the directories that a sweep removes. */
static ckpt_buffer list_swept(const ckpt_shelf *shelf, const ckpt_buffer *kept, int lane) {
    ckpt_buffer found = {0};
    if (!ckpt__shelf_is_there(shelf)) return found;
    (void)ckpt__list_step_directories(&shelf->setup->driver, shelf->root.text, &found);
    ckpt_subfile *ids = CKPT_ITEMS(ckpt_subfile, found);
    size_t count = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_subfile, found); i++) {
        if (is_among(kept, ids[i]) || (lane >= 0 && ids[i].serial == 0 && ids[i].nonce == 0))
            continue;
        ids[count] = ids[i];
        ids[count++].lane = (uint32_t)lane;
    }
    found.size = count * sizeof *ids;
    return found;
}

/* Opens the routed files that this rank added to the lane of `id`. */
static void add_to_trash(ckpt_shelf *shelf, const ckpt_group *node, ckpt_subfile id) {
    ckpt_trash *trash = &shelf->trash;
    const ckpt_file like = {&shelf->setup->driver, .descriptor.options = &shelf->setup->options};
    for (size_t nth = 0; trash->count < CKPT_MOST_IN_TRASH; nth++, trash->count++) {
        ckpt_file *file = &trash->files[trash->count];
        id.part = ckpt__adopted_part(nth, node->rank, node->size);
        if (ckpt__subfile_init(file, &like, shelf->root.text, id, CKPT_ACCESS_READ) == CKPT_OK &&
            ckpt__exists(file->driver, file->path) && ckpt__file_open(file) == CKPT_OK)
            continue;
        ckpt__file_free(file);
        return;
    }
}

/* The thread may share its rank's core, and every rank would then wait for it in the collective
 * calls that end a commit. So it lets those pass first. */
static ckpt_status empty_trash(ckpt_task *task) {
    ckpt_trash *trash = (ckpt_trash *)task;
    nanosleep(&(struct timespec){.tv_nsec = TRASH_PAUSE_NS}, NULL);
    while (trash->count > 0)
        ckpt__file_free(&trash->files[--trash->count]);
    return CKPT_OK;
}

void ckpt__shelf_await_room(ckpt_shelf *shelf) {
    (void)ckpt__queue_drain(&shelf->trash.queue);
}

void ckpt__shelf_sweep(ckpt_shelf *shelf, ckpt_group *node, const ckpt_buffer *kept, int lane) {
    const ckpt_driver *driver = &shelf->setup->driver;
    bool uses_trash = lane >= 0 && !shelf->setup->options.no_threads;
    ckpt__shelf_await_room(shelf);
    ckpt_buffer swept =
        uses_trash || node->rank == 0 ? list_swept(shelf, kept, lane) : (ckpt_buffer){0};
    const ckpt_subfile *ids = CKPT_ITEMS(ckpt_subfile, swept);
    for (size_t i = 0; uses_trash && i < CKPT_COUNT(ckpt_subfile, swept); i++)
        add_to_trash(shelf, node, ids[i]);
    (void)ckpt__agree(node, CKPT_OK);
    for (size_t i = 0; node->rank == 0 && i < CKPT_COUNT(ckpt_subfile, swept); i++) {
        /* The serial 0 is of a reader's rebuild, which may still be writing. */
        if (lane >= 0 && ids[i].serial > 0) keep_spares(shelf, ids[i]);
        (void)ckpt__remove_step_directory(driver, shelf->root.text, ids[i]);
    }
    if (node->rank == 0 && lane < 0 && kept->size == 0)
        ckpt__remove_empty_root(driver, shelf->root.text);
    (void)ckpt__agree(node, CKPT_OK);
    shelf->trash.closing.run = empty_trash;
    if (shelf->trash.count > 0) ckpt__queue_add(&shelf->trash.queue, &shelf->trash.closing, 1);
    ckpt__buffer_free(&swept);
}
