/* A bundle on this node: a lane's data or its parity (format/copies.h), as one range of bytes over
 * its files. Each file takes whole sectors of it, and what they lack reads as zeros. Local. */
#ifndef CKPT_BUNDLE_H
#define CKPT_BUNDLE_H

#include "src/store/subfile.h"

typedef struct {
    uint32_t part;
    uint64_t start, length;
} ckpt_bundle_file;

/* Set the first four, and add the files. */
typedef struct {
    const ckpt_file *container; /* for its driver and options */
    const char *root;
    ckpt_subfile id; /* of its files, but for their part */
    ckpt_access access;
    ckpt_buffer files; /* ckpt_bundle_file, by part */
    uint64_t length;
    ckpt_file file; /* the one that is open */
    uint32_t open_part;
} ckpt_bundle;

/* Parts come in ascending order. One that comes again grows. */
void ckpt__bundle_add(ckpt_bundle *bundle, uint32_t part, uint64_t length);

static inline size_t ckpt__bundle_files(const ckpt_bundle *bundle) {
    return CKPT_COUNT(ckpt_bundle_file, bundle->files);
}

static inline const ckpt_bundle_file *ckpt__bundle_file(const ckpt_bundle *bundle, size_t index) {
    return &CKPT_ITEMS(ckpt_bundle_file, bundle->files)[index];
}

/* Tells whether all of its files are there, with their lengths. */
bool ckpt__bundle_is_present(const ckpt_bundle *bundle);
/* Makes its files, or takes over those that are there, and gives them their lengths. */
ckpt_status ckpt__bundle_create(ckpt_bundle *bundle);
/* Transfers start and end at sectors. */
ckpt_status ckpt__bundle_read(ckpt_bundle *bundle, uint64_t position, size_t size, uint8_t *data);
ckpt_status ckpt__bundle_write(ckpt_bundle *bundle, uint64_t position, ckpt_slice bytes);
/* What these bytes add to the bundle's sum. */
uint64_t ckpt__bundle_sum(const ckpt_bundle *bundle, uint64_t position, ckpt_slice bytes);
/* Syncs its files, and durably renames them into the directory of `id`. */
ckpt_status ckpt__bundle_install(ckpt_bundle *bundle, ckpt_subfile id);
void ckpt__bundle_remove(const ckpt_bundle *bundle);
void ckpt__bundle_free(ckpt_bundle *bundle);

#endif
