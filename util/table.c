#include "table.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 64 };

/* Gives the key's slot, or the empty one where it would go. A bit of the key marks a slot as
 * used. */
static ckpt_hash *probe(const ckpt_table *table, ckpt_hash key, size_t value_size) {
    for (size_t at = key.low;; at++) {
        void *slot = table->slots + (at & (table->capacity - 1)) * (sizeof key + value_size);
        ckpt_hash *held = slot;
        if (held->high == 0 || (held->low == key.low && held->high == (key.high | 1))) return held;
    }
}

void *ckpt__table_find(const ckpt_table *table, ckpt_hash key, size_t value_size) {
    ckpt_hash *held = table->count > 0 ? probe(table, key, value_size) : NULL;
    return held && held->high != 0 ? held + 1 : NULL;
}

static ckpt_status grow(ckpt_table *table, size_t value_size) {
    size_t slot_size = sizeof(ckpt_hash) + value_size;
    ckpt_table grown = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
                        .count = table->count};
    grown.slots = calloc(grown.capacity, slot_size);
    if (!grown.slots) return CKPT_NO_MEMORY();
    for (size_t i = 0; i < table->capacity; i++) {
        const ckpt_hash *held = (const void *)(table->slots + i * slot_size);
        if (held->high != 0) memcpy(probe(&grown, *held, value_size), held, slot_size);
    }
    free(table->slots);
    *table = grown;
    return CKPT_OK;
}

ckpt_status ckpt__table_set(ckpt_table *table, ckpt_hash key, const void *value,
                            size_t value_size) {
    if (4 * table->count >= 3 * table->capacity) CKPT_TRY(grow(table, value_size));
    ckpt_hash *held = probe(table, key, value_size);
    table->count += held->high == 0;
    *held = (ckpt_hash){key.low, key.high | 1};
    memcpy(held + 1, value, value_size);
    return CKPT_OK;
}

void ckpt__table_free(ckpt_table *table) {
    free(table->slots);
    *table = (ckpt_table){0};
}
