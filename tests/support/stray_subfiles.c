#include "tests/support/stray_subfiles.h"

#include "util/buffer.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static ckpt_status add_path(void *paths, const ckpt_subfile_info *subfile) {
    ckpt__buffer_add(paths, subfile->path, strlen(subfile->path));
    ckpt__buffer_add(paths, "/", 1);
    return ckpt__buffer_status(paths);
}

static ckpt_status check_needed(const ckpt_buffer *listed, const char *path) {
    char real[PATH_MAX + 1] = "";
    size_t length = realpath(path, real) ? strlen(real) : 0;
    real[length++] = '/';
    if (listed->size > 0 && memmem(listed->data, listed->size, real, length)) return CKPT_OK;
    return CKPT_FAIL(CKPT_EEXIST, "no step needs %s", path);
}

ckpt_status check_no_stray_subfiles(ckpt_container *c, const char *roots) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    ckpt_buffer listed = {0};
    ckpt_status status = ckpt_list_steps(c, &steps, &count);
    for (size_t i = 0; i < count && status == CKPT_OK; i++)
        status = ckpt_each_subfile(c, steps[i].number, add_path, &listed);
    char pattern[PATH_MAX];
    glob_t found = {0};
    (void)snprintf(pattern, sizeof pattern, "%s{,/*,/*/*}", roots);
    (void)glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc && status == CKPT_OK; i++)
        status = check_needed(&listed, found.gl_pathv[i]);
    globfree(&found);
    ckpt__buffer_free(&listed);
    return status;
}
