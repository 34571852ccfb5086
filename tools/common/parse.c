#include "parse.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char spaces[] = " \t\r\n";

/* Gives what follows the number and its spaces, or NULL. */
static const char *take_number(const char *text, int64_t *out) {
    char *end = NULL;
    errno = 0;
    *out = strtoll(text, &end, 10);
    return end == text || errno != 0 ? NULL : end + strspn(end, spaces);
}

bool cli_is_number(const char *text, int64_t *out) {
    const char *rest = take_number(text, out);
    return rest && *rest == '\0';
}

ckpt_status cli_parse_number(const char *what, const char *text, int64_t least, int64_t most,
                             int64_t *out) {
    if (cli_is_number(text, out) && *out >= least && *out <= most) return CKPT_OK;
    if (least == INT64_MIN && most == INT64_MAX)
        return CKPT_FAIL(CKPT_EARG, "%s: '%s' is not a whole number of 64 bits", what, text);
    return CKPT_FAIL(CKPT_EARG, "%s: '%s' is not a whole number from %" PRId64 " to %" PRId64, what,
                     text, least, most);
}

ckpt_status cli_parse_real(const char *what, const char *text, double *out) {
    char *end = NULL;
    *out = strtod(text, &end);
    if (end > text && end[strspn(end, spaces)] == '\0' && isfinite(*out)) return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "%s: '%s' is not a number such as 0.5 or 1e-9", what, text);
}

ckpt_status cli_parse_size(const char *what, const char *text, uint64_t *out) {
    static const char prefixes[] = "kmgtp";
    int64_t number = 0;
    const char *rest = take_number(text, &number);
    if (rest) {
        const char *prefix = *rest ? strchr(prefixes, tolower((unsigned char)*rest)) : NULL;
        int shift = prefix ? 10 * (int)(prefix - prefixes + 1) : 0;
        if (prefix) rest += strncasecmp(rest + 1, "i", 1) == 0 ? 2 : 1;
        if (strncasecmp(rest, "b", 1) == 0) rest++;
        if (rest[strspn(rest, spaces)] == '\0' && number >= 0 && number <= INT64_MAX >> shift) {
            *out = (uint64_t)number << shift;
            return CKPT_OK;
        }
    }
    return CKPT_FAIL(CKPT_EARG, "%s: '%s' is not a size such as 4096, 64K or 2GiB", what, text);
}

ckpt_status cli_parse_list(const char *what, const char *text, cli_item_visitor visit,
                           void *context) {
    char *copy = strdup(text);
    ckpt_status status = copy ? CKPT_OK : CKPT_NO_MEMORY();
    for (char *rest = copy; rest && status == CKPT_OK;) {
        char *item = strsep(&rest, ",");
        item += strspn(item, spaces);
        for (size_t length = strlen(item); length > 0 && strchr(spaces, item[length - 1]);)
            item[--length] = '\0';
        status = *item ? visit(context, item)
                       : CKPT_FAIL(CKPT_EARG, "%s: '%s' has an empty item", what, text);
    }
    free(copy);
    return status;
}
