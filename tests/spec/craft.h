/* Writes a small container by the specification alone, with things that the library never writes.
 *
 * It has the checkpoints 1 and 2. Each holds the files "f" and "long", the array "u" and one
 * attribute, in an index of two levels that runs from one extent into the next. */
#ifndef CKPT_TESTS_SPEC_CRAFT_H
#define CKPT_TESTS_SPEC_CRAFT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint32_t ignorable, to_write, to_read;
} craft_features;

/* Zeroed is a plain container of version 1. */
typedef struct {
    uint32_t version_of_b; /* header B's version, unless 0 */
    craft_features of_container, of_step_2;
    uint64_t codec, type; /* unless 0, the codes that step 2 gives for "f" and for "u" */
    bool extensions;      /* after every record and value */
    bool other_flags;     /* an undefined bit in every field of flags */
    bool other_records;   /* index records of undefined kinds */
    bool long_varints;    /* all of ten bytes, so that a fuzzer can change any number in place */
    bool pending;         /* step 2 is pending, and not in the catalog */
} craft_options;

void craft_container(const char *path, craft_options options);

#endif
