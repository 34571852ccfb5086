#include "exporter.h"

#include <inttypes.h>
#include <stdio.h>

bool export_is_group(const exporter *e, const char *path) {
    if (H5Lexists(e->group, path, H5P_DEFAULT) <= 0) return false;
    H5_SCOPED group = H5Gopen2(e->group, path, H5P_DEFAULT);
    return group >= 0;
}

ckpt_status export_probe_entry(const exporter *e, const char *name, bool *is_entry) {
    ckpt_entry entry;
    ckpt_status status =
        strlen(name) > CKPT_MAX_NAME ? CKPT_ENOENT : ckpt_find_entry(e->reader, name, &entry);
    *is_entry = status == CKPT_OK;
    return status == CKPT_ENOENT ? CKPT_OK : status;
}

ckpt_status export_place(const exporter *e, const char *name, char place[EXPORT_NAME_BYTES]) {
    (void)snprintf(place, EXPORT_NAME_BYTES, "%s", name);
    bool is_entry = false;
    for (uint64_t suffix = 1; is_entry || export_is_group(e, place); suffix++) {
        (void)snprintf(place, EXPORT_NAME_BYTES, "%s~%" PRIu64, name, suffix);
        CKPT_TRY(export_probe_entry(e, place, &is_entry));
    }
    return CKPT_OK;
}
