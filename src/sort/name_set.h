/* A name set: the union of the names that the ranks add, in the same order on all ranks. It lets
 * ranks that put different shared files or joined arrays reduce over them together. */
#ifndef CKPT_NAME_SET_H
#define CKPT_NAME_SET_H

#include "format/page.h"
#include "src/comm/group.h"

/* Zeroed is empty. */
typedef struct {
    ckpt_buffer list;
    ckpt_buffer names; /* ckpt_record, after the allgather */
} ckpt_name_set;

/* Local. A key is a name of any bytes. */
void ckpt__name_set_add_key(ckpt_name_set *names, const ckpt_group *g, ckpt_slice key);

static inline void ckpt__name_set_add(ckpt_name_set *names, const ckpt_group *g, const char *name) {
    ckpt__name_set_add_key(names, g, ckpt__slice_of_text(name));
}

ckpt_agreed ckpt__name_set_allgather(ckpt_name_set *names, ckpt_group *g);
void ckpt__name_set_free(ckpt_name_set *names);

static inline size_t ckpt__name_set_count(const ckpt_name_set *names) {
    return CKPT_COUNT(ckpt_record, names->names);
}

static inline ckpt_slice ckpt__name_set_key(const ckpt_name_set *names, size_t index) {
    return CKPT_ITEMS(ckpt_record, names->names)[index].key;
}

/* The position in the set of a name that this rank added. */
size_t ckpt__name_set_index(const ckpt_name_set *names, const char *name);
int ckpt__name_set_lowest_rank(const ckpt_name_set *names, size_t index);

#endif
