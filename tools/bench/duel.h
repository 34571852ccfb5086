/* Decides from noisy times whether a setting is worth having: it must save a tenth of the time in
 * each of three rounds. So one round that it loses ends the duel. */
#ifndef CKPT_BENCH_DUEL_H
#define CKPT_BENCH_DUEL_H

#include <stdbool.h>

enum { BENCH_DUEL_ROUNDS = 3 };

typedef struct {
    int rounds;
    double with[BENCH_DUEL_ROUNDS], without[BENCH_DUEL_ROUNDS]; /* seconds */
} bench_duel;

static inline bool bench_duel_is_lost(const bench_duel *duel) {
    for (int i = 0; i < duel->rounds; i++) {
        if (duel->with[i] > 0.9 * duel->without[i]) return true;
    }
    return false;
}

static inline bool bench_duel_is_won(const bench_duel *duel) {
    return duel->rounds == BENCH_DUEL_ROUNDS && !bench_duel_is_lost(duel);
}

static inline bool bench_duel_is_open(const bench_duel *duel) {
    return !bench_duel_is_won(duel) && !bench_duel_is_lost(duel);
}

/* How many times as fast the setting was in its worst round. */
static inline double bench_duel_ratio(const bench_duel *duel) {
    double least = duel->without[0] / duel->with[0];
    for (int i = 1; i < duel->rounds; i++) {
        double ratio = duel->without[i] / duel->with[i];
        if (ratio < least) least = ratio;
    }
    return least;
}

#endif
