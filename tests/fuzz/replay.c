/* Gives a fuzz target the files that are named, for builds without libFuzzer. */
#include "fuzz.h"

#include "tests/support/support.h"

#include <stdio.h>

int main(int argc, char **argv) {
    if (argc < 2) give_up("usage: %s INPUT...", argv[0]);
    for (int i = 1; i < argc; i++) {
        size_t size;
        const char *bytes = read_file(argv[i], &size);
        puts(argv[i]);
        (void)fflush(stdout);
        (void)LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    }
    return 0;
}
