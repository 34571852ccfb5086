#include "common.h"

#include "tests/spec/describe.h"

#include <stdlib.h>
#include <sys/resource.h>

const char *content_of(const char *name) {
    char *description = describe_container(scratch("%s", name));
    const char *kept = text("%s", description);
    free(description);
    cr_assert(kept[0] != '!' && !strstr(kept, "\n! "), "%s cannot be read:\n%s", name, kept);
    return kept;
}

void assert_same_text(const char *got, const char *expected) {
    size_t line = 0;
    for (size_t i = 0; got[i] && got[i] == expected[i]; i++)
        if (got[i] == '\n') line = i + 1;
    cr_assert(strcmp(got, expected) == 0, "got:\n%.300s\nexpected:\n%.300s", got + line,
              expected + line);
}

void damage_bytes(const char *name, const void *bytes, size_t size) {
    size_t length = 0;
    const char *file = read_file(scratch("%s", name), &length);
    const char *found = memmem(file, length, bytes, size);
    cr_assert_not_null(found);
    flip_byte(scratch("%s", name), (uint64_t)(found - file));
}

cost cost_of(const char *arguments) {
    run_result result = RUN_SHELL("%s %s && cat /proc/$$/io", built("ckpt-convert"), arguments);
    ASSERT_RAN(result);
    struct rusage usage = {0};
#ifndef __SANITIZE_ADDRESS__
    cr_assert_eq(getrusage(RUSAGE_CHILDREN, &usage), 0);
#endif
    return (cost){strtoull(strstr(result.out, "rchar:") + strlen("rchar:"), NULL, 10),
                  strtoull(strstr(result.out, "wchar:") + strlen("wchar:"), NULL, 10),
                  (uint64_t)usage.ru_maxrss * 1024};
}
