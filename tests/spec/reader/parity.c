/* spec/parity.md, with arithmetic of its own. It heals only bytes that are alone in being wrong in
 * their columns, which is less than the library does. */
#include "reader.h"

#include <string.h>

enum { PARITY_TAG = 3, MOST_MEMBERS = 40 };

/* ---- PAR-1 ---- */

uint8_t times(uint8_t a, uint8_t b) {
    unsigned product = 0;
    for (unsigned shifted = a; b > 0; b >>= 1) {
        if (b & 1) product ^= shifted;
        shifted <<= 1;
        if (shifted & 0x100) shifted ^= 0x11d;
    }
    return (uint8_t)product;
}

static uint8_t divided(uint8_t a, uint8_t b) {
    uint8_t quotient = 0;
    while (times(quotient, b) != a)
        quotient++;
    return quotient;
}

uint8_t weight(const layout *l, uint64_t parity_member, uint64_t data_member) {
    return divided((uint8_t)(l->k ^ data_member), (uint8_t)((l->k + parity_member) ^ data_member));
}

/* ---- PAR-2 to PAR-4 ---- */

void take_parity(step *s, bytes extensions) {
    layout *l = &s->parity;
    bytes b = find_extension(extensions, PARITY_TAG);
    l->k = take_count(&b);
    l->m = take_count(&b);
    require(l->k >= 1 && l->m >= 1 && l->k + l->m <= MOST_MEMBERS, "PAR-2");
    l->twin = take_count(&b);
    l->address = take_count(&b);
    l->band_count = take_count(&b);
    require(l->band_count <= b.size, "ENC-1");
    l->bands = allocate(l->band_count * sizeof *l->bands);
    uint64_t columns = 0;
    for (size_t i = 0; i < l->band_count; i++) {
        band *next = &l->bands[i];
        next->cell = take_count(&b) * BLOCK;
        next->groups = take_count(&b);
        require(next->cell > 0 && next->groups > 0, "PAR-2");
        columns += next->cell * next->groups;
    }
    l->run_count = take_count(&b);
    require(l->run_count <= b.size, "ENC-1");
    l->runs = allocate(l->run_count * sizeof *l->runs);
    for (uint64_t i = 0, end = 0; i < l->run_count; i++) {
        run *next = &l->runs[i];
        next->position = end + take_count(&b) * BLOCK;
        next->address = take_count(&b);
        next->length = take_count(&b);
        end = next->position + padded(next->length);
        require(next->length > 0 && end <= l->k * columns, "PAR-3");
    }
    /* PAR-8 */
    if (!is_on_trial()) l->healed = allocate(sizeof *l->healed);
    uses(l->m > 1 ? "several members of parity" : "parity");
    if (l->band_count > 1) uses("several bands");
}

/* Tells whether the parity matches. `*rebuilt` is the line, with each byte as it would be if it
 * alone were wrong in its column. */
static bool compute(const step *s, uint8_t **rebuilt) {
    const layout *l = &s->parity;
    uint64_t columns = 0, first = 0;
    bool matches = true;
    for (size_t i = 0; i < l->band_count; i++)
        columns += l->bands[i].cell * l->bands[i].groups;
    uint8_t *line = allocate(l->k * columns);
    for (size_t i = 0; i < l->run_count; i++)
        memcpy(line + l->runs[i].position,
               load_unchecked(s, l->runs[i].address, l->runs[i].length).at, l->runs[i].length);
    *rebuilt = memcpy(allocate(l->k * columns), line, l->k * columns);
    bytes stored = load_unchecked(s, l->address, l->m * columns);
    for (size_t i = 0; i < l->band_count; i++)
        for (uint64_t group = 0, cell = l->bands[i].cell; group < l->bands[i].groups;
             group++, first += cell)
            for (uint64_t j = 0; j < l->m; j++) {
                uint8_t *sum = memcpy(allocate(cell), stored.at + l->m * first + j * cell, cell);
                for (uint64_t member = 0; member < l->k; member++) {
                    uint8_t w = weight(l, j, member);
                    for (uint64_t c = 0; c < cell; c++)
                        sum[c] ^= times(line[l->k * first + member * cell + c], w);
                }
                for (uint64_t c = 0; c < cell; c++)
                    matches &= sum[c] == 0;
                for (uint64_t c = 0; j == 0 && c < l->k * cell; c++)
                    (*rebuilt)[l->k * first + c] ^= sum[c % cell];
            }
    return matches;
}

static bool is_covered(const layout *l, uint64_t address) {
    for (size_t i = 0; i < l->run_count; i++)
        if (address - l->runs[i].address < l->runs[i].length) return true;
    return false;
}

bool parity_matches(const step *s) {
    const layout *l = &s->parity;
    for (size_t i = 0; i < s->extent_count; i++) {
        extent e = s->extents[i];
        for (uint64_t at = e.address; at < e.address + e.length && at < l->twin; at++)
            require(is_covered(l, at), "PAR-3");
    }
    return compute(s, &(uint8_t *){0});
}

bytes heal(const step *s, pointer p) {
    const layout *l = &s->parity;
    uint8_t *rebuilt = NULL, *data = allocate(p.length);
    compute(s, &rebuilt);
    for (size_t i = 0; i < l->run_count; i++)
        for (uint64_t done = 0; done < p.length; done++)
            if (p.place + done - l->runs[i].address < l->runs[i].length)
                data[done] = rebuilt[l->runs[i].position + p.place + done - l->runs[i].address];
    *l->healed = true;
    uses("healed bytes");
    return (bytes){data, p.length};
}
