/* All that a container holds, as text, read through the library. The second reader prints the same
 * text from the format's rules alone, so two containers or two readers compare with strcmp().
 *
 *     step 20 "label" flags 1 writers 3 time 1700000000000000000
 *     20 file "a/b" writer 2 shared 3:616263
 *     20 block "u" writer 0 start [0,0] count [2,3]
 *     20 array "u" f64 [4,3] tiled 96:xxh128:0123...
 *     20 attr "u" "unit" text 1:6d
 *     current 20
 *
 * What cannot be read gives a line that begins with "! " and the status, in place of its own. */
#ifndef CKPT_TESTS_SPEC_DESCRIBE_H
#define CKPT_TESTS_SPEC_DESCRIBE_H

#include "ckpt.h"

/* The caller frees the text. */
char *describe_container(const char *path);

#endif
