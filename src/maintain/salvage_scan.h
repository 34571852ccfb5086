/* Finding what may be steps in a file whose headers and catalog cannot be relied on. */
#ifndef CKPT_SALVAGE_SCAN_H
#define CKPT_SALVAGE_SCAN_H

#include "ckpt_tools.h"
#include "src/container/container.h"

/* Zeroed is empty. */
typedef struct {
    ckpt_rows listed; /* by the newest catalog that can be read; sorted */
    ckpt_rows others; /* sound step records that it does not name; by number, then newest first */
    bool catalog_whole;
    ckpt_current current;
} ckpt_scan_result;

/* The ranks share a scan of the file at `path`, and each gets a
 * volume for it. Only rank 0 gets the result. Free both whatever the outcome. */
ckpt_agreed ckpt__salvage_scan(ckpt_container *c, const char *path, ckpt_meter meter,
                               ckpt_volume **v, ckpt_scan_result *result);
void ckpt__scan_result_free(ckpt_scan_result *result);

/* Whether a failure lies with the bytes that were read, and need not end a salvage. */
static inline bool ckpt__is_damage(ckpt_status status) {
    return status != CKPT_OK && status != CKPT_ENOMEM;
}

#endif
