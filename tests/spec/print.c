#include "print.h"

#include <inttypes.h>
#include <xxhash.h>

enum { LONGEST_IN_HEX = 48 };

void print_quoted(FILE *out, const void *text, size_t length) {
    fputc('"', out);
    for (const uint8_t *at = text; length > 0; at++, length--) {
        bool plain = *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\';
        fprintf(out, plain ? "%c" : "\\x%02x", *at);
    }
    fputc('"', out);
}

static void print_list(FILE *out, const char *before, size_t count, const uint64_t *values) {
    fprintf(out, "%s [", before);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s%" PRIu64, i > 0 ? "," : "", values[i]);
    fputc(']', out);
}

void print_step(FILE *out, int64_t number, const void *label, size_t label_length, unsigned flags,
                uint64_t writers, int64_t time_ns) {
    fprintf(out, "step %" PRId64 " ", number);
    print_quoted(out, label, label_length);
    fprintf(out, " flags %u writers %" PRIu64 " time %" PRId64 "\n", flags, writers, time_ns);
}

void print_block(FILE *out, uint64_t writer, size_t ndims, const uint64_t *start,
                 const uint64_t *count) {
    fprintf(out, " writer %" PRIu64, writer);
    print_list(out, " start", ndims, start);
    print_list(out, " count", ndims, count);
    fputc('\n', out);
}

void print_array(FILE *out, const char *type, size_t ndims, const uint64_t *shape, bool untiled) {
    fputc(' ', out);
    print_list(out, type, ndims, shape);
    fputs(untiled ? " untiled" : " tiled", out);
}

void print_file(FILE *out, uint64_t writer, bool shared) {
    fprintf(out, " writer %" PRIu64 "%s", writer, shared ? " shared" : "");
}

void print_attr(FILE *out, const void *key, size_t key_length, const char *type) {
    fputc(' ', out);
    print_quoted(out, key, key_length);
    fprintf(out, " %s", type);
}

void print_content(FILE *out, const void *data, size_t size, bool in_full) {
    fprintf(out, " %zu:", size);
    if (size > LONGEST_IN_HEX && !in_full) {
        XXH128_hash_t digest = XXH3_128bits(data, size);
        fprintf(out, "xxh128:%016" PRIx64 "%016" PRIx64, digest.high64, digest.low64);
    } else {
        for (size_t i = 0; i < size; i++)
            fprintf(out, "%02x", ((const uint8_t *)data)[i]);
    }
    fputc('\n', out);
}
