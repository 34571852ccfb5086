/* Chooses entries by name. A glob matches a name that it spells out, and as a shell pattern whose *
 * also crosses "/". One that matches a directory matches all below it. NULL matches everything. */
#ifndef CKPT_TOOLS_GLOBS_H
#define CKPT_TOOLS_GLOBS_H

#include "ckpt_tools.h"
#include "cli.h"

bool cli_matches(const char *glob, const char *name);
/* Visits the entries that match, in byte order of name. CKPT_ENOENT if there is a glob and nothing
 * matches it. */
ckpt_status cli_each_match(ckpt_reader *reader, const char *glob, ckpt_entry_visitor visit,
                           void *context);

/* --only GLOB, which may be given several times. */
extern const cli_option cli_only_option;
/* Whether `name` matches one of the globs of --only, or there is none. */
bool cli_is_chosen(const cli_call *call, const char *name);
/* Local. Adds the size of the chosen entries of these steps (int64_t) of `c`, the first operand, to
 * `bytes`. CKPT_ENOENT if one of the globs matches in none of the steps. */
ckpt_status cli_measure_chosen(const cli_call *call, ckpt_container *c, const ckpt_buffer *numbers,
                               uint64_t *bytes);

#endif
