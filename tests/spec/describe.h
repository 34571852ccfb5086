/* All that a container holds, as text, read through the library. The second reader prints the same
 * text from the format's rules alone, so two containers or two readers compare with strcmp().
 * spec/golden/README.md explains the text.
 * What cannot be read gives a line that begins with "! " and the status, in place of its own. */
#ifndef CKPT_TESTS_SPEC_DESCRIBE_H
#define CKPT_TESTS_SPEC_DESCRIBE_H

#include "ckpt.h"

/* The caller frees the text. */
char *describe_container(const char *path);

#endif
