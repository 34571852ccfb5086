#include "coordinates.h"

#include "tools/common/globs.h"

#include <stdio.h>

/* One that names its own axis otherwise merely happens to have the name. */
static ckpt_status is_coordinates(const exporter *e, const char *name, const char *axis,
                                  uint64_t length, bool *is_it) {
    ckpt_entry entry;
    axes own;
    CKPT_TRY(export_probe_entry(e, name, &entry, is_it));
    *is_it = *is_it && entry.is_array && entry.ndims == 1 && entry.shape[0] == length &&
             ckpt_is_numeric(entry.type) && cli_is_chosen(e->call, name);
    if (!*is_it) return CKPT_OK;
    CKPT_TRY(axes_read(e->reader, name, &own));
    *is_it = own.named == 0 || (own.named == 1 && strcmp(own.name[0], axis) == 0);
    return CKPT_OK;
}

ckpt_status axes_find_coordinates(const exporter *e, const char *array, const char *axis,
                                  uint64_t length, char found[EXPORT_NAME_BYTES]) {
    for (size_t end = strlen(array) + 1; end-- > 0;) {
        bool is_it = false;
        if ((end > 0 && array[end - 1] != '/') || end + strlen(axis) > CKPT_MAX_NAME) continue;
        (void)snprintf(found, EXPORT_NAME_BYTES, "%.*s%s", (int)end, array, axis);
        CKPT_TRY(is_coordinates(e, found, axis, length, &is_it));
        if (is_it) return CKPT_OK;
    }
    found[0] = '\0';
    return CKPT_OK;
}
