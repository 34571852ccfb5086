/* A hash table whose keys are 128-bit hashes, which stand for what was hashed. */
#ifndef CKPT_TABLE_H
#define CKPT_TABLE_H

#include "checksum.h"
#include "error.h"

/* Zeroed is empty. Every call on one table passes the same `value_size`, a multiple of 8. */
typedef struct {
    uint8_t *slots;
    size_t capacity, count;
} ckpt_table;

/* The value, or NULL. It stays in place until the next addition. */
void *ckpt__table_find(const ckpt_table *table, ckpt_hash key, size_t value_size);
/* Adds the key, or replaces its value. */
ckpt_status ckpt__table_set(ckpt_table *table, ckpt_hash key, const void *value, size_t value_size);
void ckpt__table_free(ckpt_table *table);

#endif
