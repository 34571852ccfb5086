/* Lustre's layouts: how a file is striped over storage targets. */
#ifndef CKPT_LUSTRE_H
#define CKPT_LUSTRE_H

#include "src/arguments/options.h"

enum { CKPT_ALL_TARGETS = 0xFFE0 };

/* Either is 0 if Lustre does not say. A count from CKPT_ALL_TARGETS up stands for all. */
typedef struct {
    uint32_t size;
    uint16_t count;
} ckpt_stripes;

/* Of an open file. In a progressive layout, those of the last component, which holds most of a
 * large file. */
ckpt_stripes ckpt__lustre_stripes(int fd);
/* Tells whether a file created as `path` would be on Lustre. */
bool ckpt__is_on_lustre(const char *path);
/* Tells whether ckpt__lustre_create() applies the MPI-IO hint of this name. */
bool ckpt__is_layout_hint(const char *key);
/* Creates `path` on Lustre as the hints say. Without hints it takes all targets, unless someone has
 * chosen a layout for its directory. `*fd` is -1 if the caller is to create the file as usual,
 * which is also what follows if Lustre refuses a layout that no hint asked for. */
ckpt_status ckpt__lustre_create(const char *path, int flags, unsigned mode,
                                const ckpt_options *options, int *fd);

#endif
