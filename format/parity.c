#include "parity.h"

/* So that no position or address can wrap. */
#define MOST_COLUMNS (CKPT_MAX_SIZE / CKPT_MOST_DATA_CELLS)

uint64_t ckpt__parity_columns(const ckpt_parity *p) {
    size_t count = CKPT_COUNT(ckpt_band, p->bands);
    if (count == 0) return 0;
    const ckpt_band *last = &CKPT_ITEMS(ckpt_band, p->bands)[count - 1];
    return last->first + last->cell * last->groups;
}

ckpt_cells ckpt__parity_group(const ckpt_parity *p, uint64_t column) {
    const ckpt_band *band = CKPT_ITEMS(ckpt_band, p->bands);
    for (size_t count = CKPT_COUNT(ckpt_band, p->bands); count > 1; count -= count / 2)
        if (band[count / 2].first <= column) band += count / 2;
    return (ckpt_cells){column - (column - band->first) % band->cell, band->cell};
}

uint64_t ckpt__parity_locate(const ckpt_parity *p, int member, uint64_t column) {
    ckpt_cells group = ckpt__parity_group(p, column);
    uint64_t k = (uint64_t)p->code.data, m = (uint64_t)p->code.parity, i = (uint64_t)member;
    uint64_t start = i < k ? k * group.first + i * group.cell
                           : p->address + m * group.first + (i - k) * group.cell;
    return start + column - group.first;
}

size_t ckpt__parity_run_after(const ckpt_parity *p, uint64_t position) {
    const ckpt_run *runs = CKPT_ITEMS(ckpt_run, p->runs);
    size_t low = 0;
    for (size_t high = CKPT_COUNT(ckpt_run, p->runs); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (runs[middle].position + runs[middle].length <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ckpt__parity_add_band(ckpt_parity *p, uint64_t cell, uint64_t groups) {
    ckpt_band band = {ckpt__parity_columns(p), cell, groups};
    ckpt__buffer_add(&p->bands, &band, sizeof band);
}

void ckpt__parity_encode(ckpt_buffer *out, const ckpt_parity *p) {
    ckpt__put_varint(out, (uint64_t)p->code.data);
    ckpt__put_varint(out, (uint64_t)p->code.parity);
    ckpt__put_varint(out, p->twin);
    ckpt__put_varint(out, p->address);
    ckpt__put_varint(out, CKPT_COUNT(ckpt_band, p->bands));
    for (size_t i = 0; i < CKPT_COUNT(ckpt_band, p->bands); i++) {
        ckpt__put_varint(out, CKPT_ITEMS(ckpt_band, p->bands)[i].cell / CKPT_SECTOR_BYTES);
        ckpt__put_varint(out, CKPT_ITEMS(ckpt_band, p->bands)[i].groups);
    }
    ckpt__put_varint(out, CKPT_COUNT(ckpt_run, p->runs));
    uint64_t end = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_run, p->runs); i++) {
        const ckpt_run *run = &CKPT_ITEMS(ckpt_run, p->runs)[i];
        ckpt__put_varint(out, (run->position - end) / CKPT_SECTOR_BYTES);
        ckpt__put_varint(out, run->address);
        ckpt__put_varint(out, run->length);
        end = run->position + ckpt__padded(run->length);
    }
}

static uint64_t take_sectors(ckpt_cursor *in, uint64_t most_bytes) {
    return ckpt__take_at_most(in, most_bytes / CKPT_SECTOR_BYTES) * CKPT_SECTOR_BYTES;
}

static uint64_t not_zero(ckpt_cursor *in, uint64_t value) {
    return value > 0 ? value : ckpt__spoil(in) + 1;
}

ckpt_status ckpt__parity_decode(ckpt_slice bytes, ckpt_parity *p) {
    ckpt_cursor in = ckpt__cursor(bytes);
    p->code.data = (int)not_zero(&in, ckpt__take_at_most(&in, CKPT_MOST_DATA_CELLS));
    p->code.parity = (int)not_zero(&in, ckpt__take_at_most(&in, CKPT_MOST_PARITY_CELLS));
    p->twin = ckpt__take_size(&in);
    p->address = ckpt__take_size(&in);
    for (uint64_t left = ckpt__take_size(&in); left > 0 && !in.bad; left--) {
        uint64_t room = MOST_COLUMNS - ckpt__parity_columns(p);
        uint64_t cell = not_zero(&in, take_sectors(&in, room));
        ckpt__parity_add_band(p, cell, not_zero(&in, ckpt__take_at_most(&in, room / cell)));
    }
    CKPT_TRY(ckpt__buffer_status(&p->bands));
    uint64_t end = 0, line = (uint64_t)p->code.data * ckpt__parity_columns(p);
    for (uint64_t left = ckpt__take_size(&in); left > 0 && !in.bad; left--) {
        ckpt_run run = {.position = end + take_sectors(&in, line - end)};
        run.address = ckpt__take_size(&in);
        run.length = not_zero(&in, ckpt__take_at_most(&in, line - run.position));
        end = run.position + ckpt__padded(run.length);
        ckpt__buffer_add(&p->runs, &run, sizeof run);
    }
    if (in.bad) return CKPT_FAIL(CKPT_ECORRUPT, "the step record's account of parity is malformed");
    return ckpt__buffer_status(&p->runs);
}

void ckpt__parity_free(ckpt_parity *p) {
    ckpt__buffer_free(&p->bands);
    ckpt__buffer_free(&p->runs);
    *p = (ckpt_parity){0};
}
