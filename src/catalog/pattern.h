/* The pattern of a series, such as "run_%06T.ckpt", and the names that it gives. */
#ifndef CKPT_PATTERN_H
#define CKPT_PATTERN_H

#include "src/storage/driver.h"
#include "util/buffer.h"

#include <limits.h>

typedef struct {
    const char *text; /* borrowed */
    size_t name_at, field_at, field_end;
    int width;
} ckpt_pattern;

ckpt_status ckpt__pattern_parse(const char *path, ckpt_pattern *out);
ckpt_status ckpt__pattern_path(const ckpt_pattern *pattern, int64_t number, char path[PATH_MAX]);
/* Tells whether the pattern gives this very file name for some number. Otherwise, if it would with
 * other padding, `*other_width` (unless NULL) is set to that. */
bool ckpt__pattern_matches(const ckpt_pattern *pattern, const char *name, int64_t *number,
                           size_t *other_width);
/* Fills `numbers` with the int64_t numbers of the files that match, ascending. */
ckpt_status ckpt__pattern_scan(const ckpt_pattern *pattern, const ckpt_driver *driver,
                               ckpt_buffer *numbers, size_t *other_width);

#endif
