/* Numbers, sizes and lists as users type them. Spaces round a value are ignored; anything else
 * that is not part of it gives CKPT_EARG, with a message that starts with `what` ("--after"). */
#ifndef CKPT_TOOLS_PARSE_H
#define CKPT_TOOLS_PARSE_H

#include "util/error.h"

/* Parses a decimal number from `least` to `most`. */
ckpt_status cli_parse_number(const char *what, const char *text, int64_t least, int64_t most,
                             int64_t *out);
/* Whether `text` is a decimal number that fits. Sets no error. */
bool cli_is_number(const char *text, int64_t *out);
/* Parses a finite number such as 0.5 or 1e-9. */
ckpt_status cli_parse_real(const char *what, const char *text, double *out);
/* "4096", "64k", "2 GiB", "1MB": each unit is a power of 1024, in any letter case. */
ckpt_status cli_parse_size(const char *what, const char *text, uint64_t *out);

typedef ckpt_status (*cli_item_visitor)(void *context, char *item);
/* Visits a trimmed copy of each item of a comma-separated list. An empty item is an error. */
ckpt_status cli_parse_list(const char *what, const char *text, cli_item_visitor visit,
                           void *context);

#endif
