/* spec/local.md. It checks a step's files on the nodes, and rebuilds none. */
#include "reader.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COPIES_TAG = 2, MOST_LAYOUTS = 100000 };

#define PARITY_PART UINT32_MAX

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* ---- LOC-2 ---- */

/* Tries every way to deal out the writers from `rank` on, if there are few. Lanes are numbered in
 * the order of their lowest ranks, and `seen` have had one. */
static bool has_layout(const step *s, uint64_t rank, uint64_t seen, uint64_t sum, int *tries) {
    if (--*tries < 0) return true;
    if (rank == s->summary.writers) return seen == s->copies.lanes && sum == s->copies.layout;
    for (uint64_t lane = 0; lane <= seen && lane < s->copies.lanes; lane++) {
        uint8_t pair[16];
        for (size_t i = 0; i < 8; i++) {
            pair[i] = (uint8_t)(rank >> 8 * i);
            pair[8 + i] = (uint8_t)(lane >> 8 * i);
        }
        if (has_layout(s, rank + 1, seen + (lane == seen),
                       sum + checksum((bytes){pair, sizeof pair}), tries))
            return true;
    }
    return false;
}

static lane_extent take_copy(const step *s, bytes *b, uint64_t *nonce) {
    lane_extent next = {.extent.address = take_count(b)};
    require(take_count(b) == s->summary.serial, "LOC-2");
    *nonce = take_fixed(b, 8);
    next.lane = take_count(b);
    next.part = take_count(b);
    next.extent.offset = take_count(b);
    next.extent.length = take_count(b);
    require(take_count(b) <= next.extent.length && take_count(b) == 0, "LOC-2");
    require(next.lane < s->copies.lanes && next.part <= INT32_MAX && next.extent.length > 0,
            "LOC-2");
    return next;
}

void take_copies(step *s, bytes extensions) {
    copies *c = &s->copies;
    bytes b = find_extension(extensions, COPIES_TAG);
    if (b.size == 0) return;
    c->layout = take_fixed(&b, 8);
    c->set_size = take_count(&b);
    c->most_data = take_count(&b);
    c->most_parity = take_count(&b);
    c->lanes = take_count(&b);
    require(c->set_size >= 1 && c->set_size <= 128 && c->most_data >= 1 && c->most_data <= 255 &&
                c->most_parity <= 255 && c->lanes <= 131072,
            "LOC-2");
    c->sums = take(&b, 16 * c->lanes);
    c->count = take_count(&b);
    require(c->count > 0 && c->count <= b.size, "LOC-2");
    c->all = allocate(c->count * sizeof *c->all);
    for (uint64_t i = 0, end = 0, nonce = 0; i < c->count; i++, c->nonce = nonce) {
        c->all[i] = take_copy(s, &b, &nonce);
        require(c->all[i].extent.address >= end && (i == 0 || nonce == c->nonce), "LOC-2");
        end = c->all[i].extent.address + c->all[i].extent.length;
    }
    require(s->summary.writers > 16 || has_layout(s, 0, 0, 0, &(int){MOST_LAYOUTS}), "LOC-2");
    uses("copies");
}

/* ---- LOC-3 ---- */

typedef struct {
    const step *step;
    const char *const *nodes;
    uint64_t key;
} search;

static const char *find_file(const search *where, uint64_t lane, uint64_t part) {
    char *path = allocate(PATH_MAX), suffix[24] = "";
    if (part == PARITY_PART)
        strcpy(suffix, ".parity");
    else if (part > 0)
        snprintf(suffix, sizeof suffix, ".%" PRIu64, part);
    for (const char *const *node = where->nodes; *node; node++) {
        snprintf(path, PATH_MAX,
                 "%s/ckpt-%u/%016" PRIx64 "/%" PRIu64 "-%016" PRIx64 "/%" PRIu64 "%s", *node,
                 (unsigned)geteuid(), where->key, where->step->summary.serial,
                 where->step->copies.nonce, lane, suffix);
        if (access(path, R_OK) == 0) return path;
    }
    reject("LOC-3: a file is on none of the nodes");
}

static uint64_t sum_of(bytes file, uint64_t part) {
    uint64_t sum = 0;
    for (uint64_t n = part << 32; file.size > 0; n++)
        sum += (2 * n + 1) * checksum(take(&file, least(BLOCK, file.size)));
    return sum;
}

static void check_sum(const copies *c, uint64_t lane, bool of_parity, uint64_t sum) {
    bytes recorded = slice(c->sums, 16 * lane + 8 * (uint64_t)of_parity, 8);
    require(take_fixed(&recorded, 8) == sum, "LOC-3: a sum");
}

/* The lowest part of the lane from `part` on, or PARITY_PART if it has no more. */
static uint64_t next_part(const copies *c, uint64_t lane, uint64_t part) {
    uint64_t lowest = PARITY_PART;
    for (const lane_extent *e = c->all; e < c->all + c->count; e++)
        if (e->lane == lane && e->part >= part) lowest = least(lowest, e->part);
    return lowest;
}

static bytes load_data(const search *where, uint64_t lane) {
    const copies *c = &where->step->copies;
    bytes data = {allocate(0), 0};
    uint64_t sum = 0;
    for (uint64_t part = 0; (part = next_part(c, lane, part)) != PARITY_PART; part++) {
        const char *path = find_file(where, lane, part);
        uint64_t length = 0;
        for (lane_extent *e = c->all; e < c->all + c->count; e++) {
            if (e->lane != lane || e->part != part) continue;
            require(e->extent.offset == length, "LOC-3: a gap in a file");
            length += e->extent.length;
            e->extent.subfile = path;
        }
        bytes file = read_whole(path);
        require(file.at && file.size == length, "LOC-3: the length of a file");
        sum += sum_of(file, part);
        uint8_t *longer = memcpy(allocate(data.size + padded(length)), data.at, data.size);
        memcpy(longer + data.size, file.at, length);
        data = (bytes){longer, data.size + padded(length)};
        if (part > 0) uses("lane of several files");
    }
    if (data.size == 0) uses("empty lane");
    check_sum(c, lane, false, sum);
    return data;
}

/* ---- LOC-4 ---- */

static bytes segment(bytes data, uint64_t k, uint64_t i) {
    uint64_t each = padded((data.size + k - 1) / k), start = least(i * each, data.size);
    return slice(data, start, least(each, data.size - start));
}

/* Member K + p of a group. `data` is of the set's n lanes. */
static bytes parity_member(const bytes *data, uint64_t n, const layout *code, uint64_t group,
                           uint64_t p) {
    size_t longest = 0;
    for (uint64_t i = 0; i < code->k; i++) {
        bytes member = segment(data[(group + code->m + i) % n], code->k, i);
        if (member.size > longest) longest = member.size;
    }
    uint8_t *sum = allocate(longest);
    for (uint64_t i = 0; i < code->k; i++) {
        bytes member = segment(data[(group + code->m + i) % n], code->k, i);
        uint8_t factor = weight(code, p, i);
        for (size_t at = 0; at < member.size; at++)
            sum[at] ^= times(member.at[at], factor);
    }
    return (bytes){sum, longest};
}

static void check_set(const search *where, uint64_t first, uint64_t n) {
    const copies *c = &where->step->copies;
    layout code = {.m = least(c->most_parity, n - 1)};
    code.k = least(c->most_data, n - code.m);
    bytes *data = allocate(n * sizeof *data);
    for (uint64_t i = 0; i < n; i++)
        data[i] = load_data(where, first + i);
    for (uint64_t i = 0; i < n; i++) {
        bytes file = {0}, rest = {0};
        for (uint64_t p = 0; p < code.m; p++) {
            bytes member = parity_member(data, n, &code, (i + n - p) % n, p);
            if (member.size == 0) continue;
            if (!file.at) rest = file = read_whole(find_file(where, first + i, PARITY_PART));
            require(member.size <= rest.size && compare(take(&rest, member.size), member) == 0,
                    "LOC-4");
        }
        require(rest.size == 0, "LOC-4");
        check_sum(c, first + i, true, sum_of(file, PARITY_PART));
    }
    if (code.m > 0 && code.k > 1) uses("several segments in a lane");
    if (code.m > 1) uses("several members of parity in a lane");
}

void use_copies(step *s, const char *container, const char *const *nodes) {
    const copies *c = &s->copies;
    char path[PATH_MAX];
    require(c->count > 0 && realpath(container, path), "LOC-1");
    search where = {s, nodes, checksum((bytes){(const uint8_t *)path, strlen(path)})};
    uint64_t sets = c->lanes < c->set_size ? 1 : c->lanes / c->set_size;
    for (uint64_t set = 0; set < sets; set++)
        check_set(&where, set * c->lanes / sets,
                  (set + 1) * c->lanes / sets - set * c->lanes / sets);
    if (sets > 1) uses("several sets");
    /* The copies take the place of the extents that begin within them. */
    extent *merged = allocate((s->extent_count + c->count) * sizeof *merged);
    size_t count = 0, next = 0;
    uint64_t copied_to = 0;
    for (const extent *e = s->extents; e < s->extents + s->extent_count; e++) {
        for (; next < c->count && c->all[next].extent.address <= e->address; next++) {
            merged[count++] = c->all[next].extent;
            copied_to = c->all[next].extent.address + c->all[next].extent.length;
        }
        if (e->address >= copied_to) merged[count++] = *e;
    }
    require(next == c->count, "LOC-2: a copy has no final place");
    s->extents = merged;
    s->extent_count = count;
}
