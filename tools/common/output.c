#include "output.h"

#include "ckpt_tools.h"
#include "util/caches.h"
#include "util/fd.h"
#include "util/paths.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { OPEN_DIRECTORIES = 16, SUBFILE_DEPTH = 2 };

static const char ROOT_SUFFIX[] = ".d";

static ckpt_status join(char path[PATH_MAX], const char *directory, const char *name) {
    if (snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX) return CKPT_OK;
    return ckpt__fail_errno(ENAMETOOLONG, "%s", directory);
}

static int is_child(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static bool is_empty_directory(const char *path) {
    DIR *directory = opendir(path);
    if (!directory) return false;
    const struct dirent *entry = readdir(directory);
    while (entry && !is_child(entry))
        entry = readdir(directory);
    bool empty = !entry;
    (void)closedir(directory);
    return empty;
}

static bool holds_other_steps(const char *path, int64_t number) {
    ckpt_container *c = NULL;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    if (ckpt_open_serial(path, CKPT_READ, NULL, &c) == CKPT_OK) ckpt_list_steps(c, &steps, &count);
    bool others = count > 1 || (count == 1 && steps[0].number != number);
    ckpt_close(c);
    return others;
}

static ckpt_status check_old_step(void *context, const char *old, const int64_t *number) {
    const cli_output *output = context;
    char made[PATH_MAX];
    CKPT_TRY(join(made, output->temporary_dir, ckpt__path_base(old)));
    if (access(made, F_OK) != 0)
        return CKPT_FAIL(CKPT_EEXIST,
                         "%s/%s is a series that has step %lld already, and two runs must not be "
                         "merged; remove its files, or give another name",
                         output->parent, ckpt__path_base(output->path), (long long)*number);
    if (!holds_other_steps(old, *number)) return CKPT_OK;
    return CKPT_FAIL(CKPT_EEXIST, "%s is a container of its own; give the series another name",
                     old);
}

/* A new series must replace every file of an old one, or those left would pass for its steps. */
static ckpt_status check_old_series(const cli_output *output) {
    char final_path[PATH_MAX];
    if (!ckpt_is_series(output->path)) return CKPT_OK;
    CKPT_TRY(join(final_path, output->parent, ckpt__path_base(output->path)));
    CKPT_TRY(ckpt_check_idle(final_path));
    ckpt_status status = ckpt_each_file(final_path, check_old_step, (void *)output);
    /* A step that a dead job left pending in the old series must not come back either. */
    char *pending_path = status == CKPT_OK ? ckpt__hidden_sibling(final_path, "new") : NULL;
    if (pending_path && access(pending_path, F_OK) == 0 &&
        (!output->force || ckpt_discard_draft(final_path) != CKPT_OK))
        status = CKPT_FAIL(CKPT_EEXIST, "a job left a step of %s pending; --force removes it",
                           final_path);
    free(pending_path);
    return status;
}

static ckpt_status check_vacant(const char *path, bool force) {
    CKPT_TRY(ckpt_check_idle(path));
    struct stat info;
    if (lstat(path, &info) != 0)
        return errno == ENOENT ? CKPT_OK : ckpt__fail_errno(errno, "%s", path);
    if (S_ISDIR(info.st_mode)) {
        if (is_empty_directory(path)) return CKPT_OK;
        return CKPT_FAIL(CKPT_EEXIST, "%s is a directory that is not empty; give a new name", path);
    }
    if (!S_ISREG(info.st_mode) && !S_ISLNK(info.st_mode))
        return CKPT_FAIL(CKPT_EEXIST, "%s is not a regular file; give a new name", path);
    return force ? CKPT_OK : CKPT_FAIL(CKPT_EEXIST, "%s exists; --force replaces it", path);
}

ckpt_status cli_output_begin(cli_output *output, const char *final_path, bool force) {
    *output = (cli_output){.force = force};
    char copy[PATH_MAX];
    if (!*final_path) return CKPT_FAIL(CKPT_EARG, "the output's name is empty");
    if (strlen(final_path) >= sizeof copy) return ckpt__fail_errno(ENAMETOOLONG, "%s", final_path);
    CKPT_TRY(check_vacant(final_path, force));
    (void)snprintf(copy, sizeof copy, "%s", final_path);
    (void)snprintf(output->parent, sizeof output->parent, "%s", dirname(copy));
    CKPT_TRY(join(output->temporary_dir, output->parent, "ckpt-partial.XXXXXX"));
    (void)snprintf(copy, sizeof copy, "%s", final_path);
    const char *name = basename(copy);
    if (strcmp(name, ".") == 0)
        return CKPT_FAIL(CKPT_EARG, "%s cannot be replaced; give the output a name", final_path);
    if (!mkdtemp(output->temporary_dir))
        return ckpt__fail_errno(errno, "cannot create %s", final_path);
    ckpt_status status = join(output->path, output->temporary_dir, name);
    return status == CKPT_OK ? status : cli_output_end(output, status);
}

static int sync_visitor(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info;
    return kind == FTW_SL || walk->level == 0 ? 0 : (int)ckpt__sync_path(path);
}

/* A directory's bits shield all that is in it. */
static ckpt_status restrict_child(const cli_output *output, const char *name) {
    char path[PATH_MAX];
    CKPT_TRY(join(path, output->temporary_dir, name));
    int fd = ckpt__open_afresh(path, O_RDONLY, 0);
    if (fd < 0) return ckpt__fail_errno(errno, "%s", path);
    ckpt_status status = cli_restrict(fd, &output->limit);
    (void)close(fd);
    return status;
}

/* Tells whether the child holds the subfiles of another, which moves them. */
static bool is_subfile_root(const cli_output *output, const char *name) {
    char path[PATH_MAX];
    size_t length = strlen(name);
    if (length < sizeof ROOT_SUFFIX ||
        strcmp(name + length - strlen(ROOT_SUFFIX), ROOT_SUFFIX) != 0 ||
        join(path, output->temporary_dir, name) != CKPT_OK)
        return false;
    path[strlen(path) - strlen(ROOT_SUFFIX)] = '\0';
    return access(path, F_OK) == 0;
}

/* Subfiles may join a directory that exists, whose bits would not shield them. */
static ckpt_status restrict_subfiles(const cli_output *output, const char *name, int depth) {
    if (depth == 0) return restrict_child(output, name);
    char path[PATH_MAX];
    struct dirent **children = NULL;
    CKPT_TRY(join(path, output->temporary_dir, name));
    int count = scandir(path, &children, is_child, NULL);
    ckpt_status status = count < 0 ? ckpt__fail_errno(errno, "cannot read %s", path) : CKPT_OK;
    for (int i = 0; i < count; i++) {
        if (status == CKPT_OK) status = join(path, name, children[i]->d_name);
        if (status == CKPT_OK) status = restrict_subfiles(output, path, depth - 1);
        free(children[i]);
    }
    free(children);
    return status;
}

static ckpt_status prepare_child(const cli_output *output, const char *name) {
    char to[PATH_MAX];
    if (is_subfile_root(output, name)) return restrict_subfiles(output, name, SUBFILE_DEPTH);
    CKPT_TRY(join(to, output->parent, name));
    CKPT_TRY(check_vacant(to, output->force));
    return restrict_child(output, name);
}

static ckpt_status move_child(const cli_output *output, const char *name) {
    char from[PATH_MAX], to[PATH_MAX];
    CKPT_TRY(join(from, output->temporary_dir, name));
    CKPT_TRY(join(to, output->parent, name));
    /* A root has gone with its container, whose name sorts before its own. */
    if (access(from, F_OK) != 0 && errno == ENOENT) return CKPT_OK;
    return ckpt_rename(from, to, output->force || is_empty_directory(to));
}

static ckpt_status sync_temporary_dir(const cli_output *output) {
    int walked = nftw(output->temporary_dir, sync_visitor, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    return walked < 0 ? ckpt__fail_errno(errno, "cannot read %s", output->temporary_dir)
                      : (ckpt_status)walked;
}

static ckpt_status publish(const cli_output *output) {
    struct dirent **children = NULL;
    int count = scandir(output->temporary_dir, &children, is_child, versionsort);
    if (count < 0) return ckpt__fail_errno(errno, "cannot read %s", output->temporary_dir);
    /* A series is refused as a whole, before any of its files moves. */
    ckpt_status status = check_old_series(output);
    for (int i = 0; i < count && status == CKPT_OK; i++)
        status = prepare_child(output, children[i]->d_name);
    if (status == CKPT_OK) status = sync_temporary_dir(output);
    for (int i = 0; i < count; i++) {
        if (status == CKPT_OK) status = move_child(output, children[i]->d_name);
        free(children[i]);
    }
    free(children);
    return status == CKPT_OK ? ckpt__sync_path(output->parent) : status;
}

ckpt_status cli_output_end(cli_output *output, ckpt_status status) {
    if (status == CKPT_OK) status = publish(output);
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, status);
    (void)ckpt__remove_tree(output->temporary_dir);
    return ckpt__recall(&failure);
}

ckpt_status cli_check_distinct(const char *input_path, const char *output_path) {
    if (strcmp(input_path, output_path) != 0 && !cli_is_source(input_path, output_path))
        return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "%s is the input; give the output another name", output_path);
}
