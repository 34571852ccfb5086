/* One source of configuration, and the two dialects in which SCR's settings are written:
 * "KEY=VALUE", or "KEY=VALUE CHILD=VALUE..." to describe one of several values of a key. */
#ifndef CKPT_SCR_TABLE_H
#define CKPT_SCR_TABLE_H

#include "scr/metadata/kvtree.h"

/* What a string without a last "=" asks for. `value` and `child` are NULL for a plain key. */
typedef struct {
    const char *key, *value, *child;
} ckpt_scr_query;

/* Applies a string from SCR_Config(). If it is a query, nothing changes, and `query`, whose key is
 * otherwise NULL, points into `arena`. CKPT_EARG if it is neither. */
ckpt_status ckpt__scr_table_apply(ckpt_kvtree *table, const char *text, ckpt_arena *arena,
                                  ckpt_scr_query *query);
/* Adds a file's settings. A bad line is reported and left out. CKPT_ENOENT if there is no file. */
ckpt_status ckpt__scr_table_load(ckpt_kvtree *table, const char *path);
/* `text` with $NAME and ${NAME} replaced, as in a string from SCR_Config(); in `arena`. */
const char *ckpt__scr_expand(const char *text, ckpt_arena *arena);
/* The node whose children are the values that were asked for; NULL if there are none. */
const ckpt_kv *ckpt__scr_table_find(const ckpt_kvtree *table, ckpt_scr_query query);

#endif
