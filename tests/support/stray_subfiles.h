/* The bound on the space that subfiles take. */
#ifndef CKPT_TESTS_STRAY_SUBFILES_H
#define CKPT_TESTS_STRAY_SUBFILES_H

#include "ckpt_tools.h"

/* Local. CKPT_EEXIST, naming it, if a root that matches the shell pattern `roots` holds a file or
 * directory that no step of `c` needs, or is empty. */
ckpt_status check_no_stray_subfiles(ckpt_container *c, const char *roots);

#endif
