#include "pattern.h"

#include "ckpt_tools.h"
#include "util/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDEST_NUMBER = 20 };

/* Finds "%T" or "%06T". */
static const char *find_field(const char *name, const char **end) {
    for (const char *at = strchr(name, '%'); at; at = strchr(at + 1, '%')) {
        *end = at + 1 + strspn(at + 1, "0123456789");
        if (*(*end)++ == 'T') return at;
    }
    return NULL;
}

bool ckpt_is_series(const char *path) {
    const char *end = NULL;
    return find_field(ckpt__path_base(path), &end) != NULL;
}

ckpt_status ckpt__pattern_parse(const char *path, ckpt_pattern *out) {
    const char *name = ckpt__path_base(path), *end = NULL, *other = NULL;
    const char *field = find_field(name, &end);
    long width = field ? strtol(field + 1, NULL, 10) : 0;
    if (!field || find_field(end, &other) || width > WIDEST_NUMBER)
        return CKPT_FAIL(CKPT_EARG, "a series has one %%T in its file name, at most %%0%dT wide",
                         WIDEST_NUMBER);
    *out = (ckpt_pattern){path, (size_t)(name - path), (size_t)(field - path), (size_t)(end - path),
                          (int)width};
    return CKPT_OK;
}

ckpt_status ckpt__pattern_path(const ckpt_pattern *p, int64_t number, char path[PATH_MAX]) {
    int size = snprintf(path, PATH_MAX, "%.*s%0*" PRId64 "%s", (int)p->field_at, p->text, p->width,
                        number, p->text + p->field_end);
    return size < PATH_MAX ? CKPT_OK : ckpt__fail_errno(ENAMETOOLONG, "cannot name a step's file");
}

bool ckpt__pattern_matches(const ckpt_pattern *p, const char *name, int64_t *number,
                           size_t *other_width) {
    const char *suffix = p->text + p->field_end;
    size_t before = p->field_at - p->name_at, after = strlen(suffix), size = strlen(name);
    char path[PATH_MAX], digits[WIDEST_NUMBER + 2];
    if (strncmp(name, p->text + p->name_at, before) != 0 || size <= before + after ||
        size - before - after >= sizeof digits)
        return false;
    (void)snprintf(digits, sizeof digits, "%.*s", (int)(size - before - after), name + before);
    *number = strtoll(digits, NULL, 10);
    if (ckpt__pattern_path(p, *number, path) == CKPT_OK && strcmp(path + p->name_at, name) == 0)
        return true;
    if (other_width && !digits[strspn(digits, "0123456789")] &&
        strcmp(name + size - after, suffix) == 0)
        *other_width = strlen(digits);
    return false;
}

typedef struct {
    const ckpt_pattern *pattern;
    ckpt_buffer *numbers;
    size_t *other_width;
} scan;

static void add_if_matching(void *context, const char *name) {
    const scan *s = context;
    int64_t number = 0;
    if (ckpt__pattern_matches(s->pattern, name, &number, s->other_width))
        ckpt__buffer_add(s->numbers, &number, sizeof number);
}

ckpt_status ckpt__pattern_scan(const ckpt_pattern *p, const ckpt_driver *driver,
                               ckpt_buffer *numbers, size_t *other_width) {
    char directory[PATH_MAX] = ".";
    if (p->name_at > 0)
        (void)snprintf(directory, sizeof directory, "%.*s", (int)p->name_at, p->text);
    ckpt__buffer_clear(numbers);
    CKPT_TRY(driver->list(driver, directory, add_if_matching, &(scan){p, numbers, other_width}));
    ckpt__buffer_sort(numbers, sizeof(int64_t), ckpt__ascending);
    return ckpt__buffer_status(numbers);
}
