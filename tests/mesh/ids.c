#include "tests/mesh/ids.h"

id_list shuffled_part(const job *j, uint64_t seed, uint64_t total) {
    int64_t *all = test_alloc(total * sizeof *all + 1);
    rng dice = {seed};
    for (uint64_t i = 0; i < total; i++) {
        uint64_t other = rng_below(&dice, i + 1);
        all[i] = all[other];
        all[other] = (int64_t)i;
    }
    uint64_t first = total * (uint64_t)j->rank / (uint64_t)j->size;
    return (id_list){all + first, total * (uint64_t)(j->rank + 1) / (uint64_t)j->size - first};
}

double *halves_of(id_list list) {
    double *rows = test_alloc(list.count * sizeof *rows + 1);
    for (size_t i = 0; i < list.count; i++)
        rows[i] = (double)list.ids[i] / 2;
    return rows;
}

void check_halves(id_list list, const double *got) {
    for (size_t i = 0; i < list.count; i++)
        CHECK_THAT(got[i] == (double)list.ids[i] / 2, "id %" PRId64 " has %g", list.ids[i], got[i]);
}
