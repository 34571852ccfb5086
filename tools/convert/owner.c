#include "owner.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

static const char DIGITS[] = "0123456789";

ckpt_status owner_parse(const char *text, ckpt_arena *arena, owner_pattern *out) {
    const char *mark = strchr(text, '%');
    const char *letter = mark ? mark + 1 + strspn(mark + 1, DIGITS) : NULL;
    if (!letter || *letter != 'd' || strchr(letter, '%'))
        return CKPT_FAIL(CKPT_EARG, "the pattern '%s' needs one %%d, as in 'rank_%%d.dat'", text);
    size_t room = strlen(text) + sizeof "*";
    char *before = ckpt__arena_alloc(arena, room), *after = ckpt__arena_alloc(arena, room);
    if (!before || !after) return CKPT_NO_MEMORY();
    (void)snprintf(before, room, "*%.*s", (int)(mark - text), text);
    (void)snprintf(after, room, "%s*", letter + 1);
    *out = (owner_pattern){before, after};
    return CKPT_OK;
}

static bool fits(const owner_pattern *pattern, const char *before, const char *after) {
    if (!pattern->before)
        return fnmatch("*rank", before, FNM_CASEFOLD) == 0 ||
               fnmatch("*rank[_.-]", before, FNM_CASEFOLD) == 0;
    return fnmatch(pattern->before, before, 0) == 0 && fnmatch(pattern->after, after, 0) == 0;
}

int64_t owner_of(const owner_pattern *pattern, const char *name) {
    int64_t owner = -1;
    char before[CKPT_MAX_NAME + 1];
    for (const char *run = name + strcspn(name, DIGITS); *run; run += strcspn(run, DIGITS)) {
        char *end;
        int64_t number = strtoll(run, &end, 10);
        (void)snprintf(before, sizeof before, "%.*s", (int)(run - name), name);
        if (fits(pattern, before, end)) owner = number;
        run = end;
    }
    return owner;
}
