/* The pieces of the text that describe.h shows. They know nothing of the format or the library. */
#ifndef CKPT_TESTS_SPEC_PRINT_H
#define CKPT_TESTS_SPEC_PRINT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* All but printable ASCII becomes \xNN. */
void print_quoted(FILE *out, const void *text, size_t length);
/* A whole line. */
void print_step(FILE *out, int64_t number, const void *label, size_t label_length, unsigned flags,
                uint64_t writers, int64_t time_ns);

/* Each follows the step's number, the kind of line and the quoted name. */
void print_block(FILE *out, uint64_t writer, size_t ndims, const uint64_t *start,
                 const uint64_t *count);
void print_array(FILE *out, const char *type, size_t ndims, const uint64_t *shape, bool untiled);
void print_file(FILE *out, uint64_t writer, bool shared);
void print_attr(FILE *out, const void *key, size_t key_length, const char *type);

/* Ends the line of an array, file or attribute. Long content is a digest, unless `in_full`. */
void print_content(FILE *out, const void *data, size_t size, bool in_full);

#endif
