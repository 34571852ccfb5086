#include "windows.h"

/* Windows shrink until each rank has this many, for balance, but not below CKPT_UNIT_BYTES. */
enum { FEWEST_ROUNDS = 2 };

ckpt_windows ckpt__windows_of(uint64_t units, size_t unit_bytes, int ranks) {
    unsigned shift = 0;
    for (size_t bytes = 2 * unit_bytes; bytes <= CKPT_WINDOW_BYTES; bytes *= 2, shift++)
        if (bytes > CKPT_UNIT_BYTES && units >> (shift + 1) < FEWEST_ROUNDS * (uint64_t)ranks)
            break;
    uint64_t count = (units + (UINT64_C(1) << shift) - 1) >> shift;
    return (ckpt_windows){units, count, (count + (uint64_t)ranks - 1) / (uint64_t)ranks, shift};
}

static ckpt_span span_of(const ckpt_windows *windows, uint64_t window) {
    if (window >= windows->count) return (ckpt_span){windows->units, windows->units};
    return (ckpt_span){window << windows->shift,
                       ckpt__min((window + 1) << windows->shift, windows->units)};
}

ckpt_span ckpt__window_at(const ckpt_windows *windows, int rank, uint64_t round) {
    return span_of(windows, (uint64_t)rank * windows->rounds + round);
}

/* The first row that ends after `unit` or, if `wholly`, that starts at or after it. The unit is the
 * edge of a window, so a plan that is sorted by windows is sorted enough. */
static size_t first_beyond(const ckpt_row_set *set, uint64_t unit, bool wholly) {
    size_t low = 0;
    for (size_t high = set->plan->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        ckpt_span row = ckpt__span_at(set, middle);
        if (wholly ? row.first >= unit : row.end > unit)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The first window from `window` on that the set meets, or else their count. */
static uint64_t next_window(const ckpt_windows *windows, const ckpt_row_set *set, uint64_t window,
                            size_t *first) {
    *first = first_beyond(set, span_of(windows, window).first, false);
    if (*first == set->plan->count) return windows->count;
    return ckpt__max(window, ckpt__span_at(set, *first).first >> windows->shift);
}

static void visit_hosts(const ckpt_windows *windows, ckpt_share *share, uint64_t round,
                        ckpt_span hosts, void (*visit)(void *, const ckpt_share *), void *context) {
    for (uint64_t host = hosts.first; host < hosts.end;) {
        uint64_t window = host * windows->rounds + round;
        uint64_t met = next_window(windows, share->set, window, &share->first);
        if (met >= windows->count) return;
        if (met == window) {
            share->host = (int)host;
            share->window = span_of(windows, window);
            share->end = first_beyond(share->set, share->window.end, true);
            visit(context, share);
        }
        host = ckpt__max(host + 1, met / windows->rounds);
    }
}

void ckpt__each_share(const ckpt_windows *windows, const ckpt_row_set *set, uint64_t round,
                      int rank, void (*visit)(void *context, const ckpt_share *share),
                      void *context) {
    ckpt_share share = {.set = set};
    uint64_t above = (uint64_t)rank + 1;
    visit_hosts(windows, &share, round, (ckpt_span){above, windows->count}, visit, context);
    visit_hosts(windows, &share, round, (ckpt_span){0, above}, visit, context);
}

uint64_t ckpt__next_round(const ckpt_windows *windows, const ckpt_row_set *set, uint64_t round) {
    uint64_t rounds = windows->rounds, best = rounds;
    size_t first = 0;
    for (uint64_t window = round; best > round;) {
        uint64_t met = next_window(windows, set, window, &first);
        if (met >= windows->count) break;
        bool is_past = met % rounds < round;
        if (!is_past) best = ckpt__min(best, met % rounds);
        window = ckpt__round_down(met, rounds) + round + (is_past ? 0 : rounds);
    }
    return best;
}
