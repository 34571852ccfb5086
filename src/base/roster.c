#include "roster.h"

#include "records.h"

#include <stdlib.h>

static int rank_in(const ckpt_record *record) {
    int rank = 0;
    memcpy(&rank, record->value.data, sizeof rank);
    return rank;
}

void ckpt__roster_add(ckpt_roster *roster, const ckpt_group *g, const char *name) {
    ckpt__put_record(&roster->list,
                     &(ckpt_record){.key = ckpt__slice_of_text(name),
                                    .value = {(const uint8_t *)&g->rank, sizeof g->rank}});
}

static ckpt_status keep_lowest(void *context, const ckpt_record *a, const ckpt_record *b,
                               ckpt_buffer *out) {
    (void)context;
    ckpt__put_record(out, rank_in(a) < rank_in(b) ? a : b);
    return CKPT_OK;
}

ckpt_status ckpt__roster_call(ckpt_roster *roster, ckpt_group *g) {
    ckpt_records all = {.group = g, .combine = keep_lowest, .list.held = roster->list};
    ckpt__records_sort(&all);
    ckpt__records_spread(&all, 1);
    roster->list = all.list.held;
    CKPT_TRY(ckpt__share_buffer(g, ckpt__recall(&all.failure), &roster->list));
    for (ckpt_cursor in = ckpt__cursor(ckpt__slice_of(&roster->list)); in.left > 0;) {
        ckpt_record record;
        ckpt__take_record(&in, &record);
        ckpt__buffer_add(&roster->names, &record, sizeof record);
    }
    return ckpt__agree(g, ckpt__buffer_status(&roster->names));
}

void ckpt__roster_free(ckpt_roster *roster) {
    ckpt__buffer_free(&roster->list);
    ckpt__buffer_free(&roster->names);
}

static int by_key(const void *a, const void *b) {
    return ckpt__slice_compare(((const ckpt_record *)a)->key, ((const ckpt_record *)b)->key);
}

size_t ckpt__roster_index(const ckpt_roster *roster, const char *name) {
    const ckpt_record key = {.key = ckpt__slice_of_text(name)};
    const ckpt_record *names = CKPT_ITEMS(ckpt_record, roster->names);
    const ckpt_record *found = bsearch(&key, names, ckpt__roster_count(roster), sizeof key, by_key);
    return (size_t)(found - names);
}

int ckpt__roster_lowest_rank(const ckpt_roster *roster, size_t index) {
    return rank_in(&CKPT_ITEMS(ckpt_record, roster->names)[index]);
}
