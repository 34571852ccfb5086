#include "name_set.h"

#include "record_sort.h"

#include <stdlib.h>

static int rank_in(const ckpt_record *record) {
    int rank = 0;
    memcpy(&rank, record->value.data, sizeof rank);
    return rank;
}

void ckpt__name_set_add_key(ckpt_name_set *names, const ckpt_group *g, ckpt_slice key) {
    ckpt__put_record(
        &names->list,
        &(ckpt_record){.key = key, .value = {(const uint8_t *)&g->rank, sizeof g->rank}});
}

static ckpt_status keep_lowest(void *context, const ckpt_record *a, const ckpt_record *b,
                               ckpt_buffer *out) {
    (void)context;
    ckpt__put_record(out, rank_in(a) < rank_in(b) ? a : b);
    return CKPT_OK;
}

ckpt_agreed ckpt__name_set_allgather(ckpt_name_set *names, ckpt_group *g) {
    ckpt_sorter all = {.group = g, .combine = keep_lowest, .list.held = names->list};
    ckpt__sorter_sort(&all);
    ckpt__sorter_partition(&all, 1);
    names->list = all.list.held;
    CKPT_TRY_ALL(ckpt__share_buffer(g, ckpt__recall(&all.failure), &names->list));
    for (ckpt_cursor in = ckpt__cursor(ckpt__slice_of(&names->list)); in.left > 0;) {
        ckpt_record record;
        ckpt__take_record(&in, &record);
        ckpt__buffer_add(&names->names, &record, sizeof record);
    }
    return ckpt__agree(g, ckpt__buffer_status(&names->names));
}

void ckpt__name_set_free(ckpt_name_set *names) {
    ckpt__buffer_free(&names->list);
    ckpt__buffer_free(&names->names);
}

static int by_key(const void *a, const void *b) {
    return ckpt__slice_compare(((const ckpt_record *)a)->key, ((const ckpt_record *)b)->key);
}

size_t ckpt__name_set_index(const ckpt_name_set *names, const char *name) {
    const ckpt_record key = {.key = ckpt__slice_of_text(name)};
    const ckpt_record *all = CKPT_ITEMS(ckpt_record, names->names);
    const ckpt_record *found = bsearch(&key, all, ckpt__name_set_count(names), sizeof key, by_key);
    return (size_t)(found - all);
}

int ckpt__name_set_lowest_rank(const ckpt_name_set *names, size_t index) {
    return rank_in(&CKPT_ITEMS(ckpt_record, names->names)[index]);
}
