#include "encoder.h"

#include <stdlib.h>

/* Larger cells outlast longer bursts, but their sums leave the cache, and more is read back. */
enum { CELL_BYTES = 1 << 20, MOST_SUMS = 16 << 20, FEWEST_GROUPS = 2 };

static uint64_t group_bytes(const ckpt_encoder *e) {
    return (uint64_t)e->parity.code.data * e->cell;
}

static uint64_t sums_bytes(const ckpt_encoder *e) {
    return (uint64_t)e->parity.code.parity * e->cell;
}

uint64_t ckpt__encoder_plan(ckpt_encoder *e, uint64_t length, int ranks, uint64_t stripe) {
    if (!ckpt__has_parity(&e->parity)) return 0;
    e->cell = ckpt__round_up(CELL_BYTES, stripe);
    uint64_t groups = length / group_bytes(e);
    bool pays = groups >= FEWEST_GROUPS * (uint64_t)ranks && sums_bytes(e) <= MOST_SUMS;
    return pays ? groups * sums_bytes(e) : 0;
}

ckpt_status ckpt__encoder_open(ckpt_encoder *e, ckpt_range addresses, const ckpt_buffer *places) {
    ckpt_parity *p = &e->parity;
    ckpt__encoder_leave(e);
    if (!e->sums[0]) e->sums[0] = aligned_alloc(CKPT_SECTOR_BYTES, sums_bytes(e));
    if (!e->sums[0]) return CKPT_NO_MEMORY();
    for (int j = 1; j < p->code.parity; j++)
        e->sums[j] = e->sums[j - 1] + e->cell;
    ckpt_run run = {(uint64_t)p->code.data * ckpt__parity_columns(p), addresses.offset,
                    ckpt__round_down(addresses.length, group_bytes(e))};
    ckpt__parity_add_band(p, e->cell, run.length / group_bytes(e));
    ckpt__buffer_add(&p->runs, &run, sizeof run);
    ckpt__buffer_add(&e->places, places->data, places->size);
    return p->bands.failed || p->runs.failed ? CKPT_NO_MEMORY() : ckpt__buffer_status(&e->places);
}

void ckpt__encoder_leave(ckpt_encoder *e) {
    if (e->next > 0)
        ckpt__buffer_add(&e->left, &(ckpt_range){e->column, e->cell}, sizeof(ckpt_range));
    e->next = 0;
}

/* Parity gets its addresses only at the commit, so it is written by its place in the file. */
static ckpt_status write_sums(const ckpt_encoder *e, ckpt_store *s) {
    ckpt_cursor sums = ckpt__cursor((ckpt_slice){e->sums[0], sums_bytes(e)});
    uint64_t skip = (uint64_t)e->parity.code.parity * e->column;
    for (const ckpt_range *place = CKPT_ITEMS(ckpt_range, e->places); sums.left > 0; place++) {
        uint64_t passed = ckpt__min(skip, place->length);
        ckpt_slice part = ckpt__take_bytes(&sums, ckpt__min(sums.left, place->length - passed));
        if (part.size > 0) CKPT_TRY(ckpt__store_write_at(s, place->offset + passed, part));
        skip -= passed;
    }
    return CKPT_OK;
}

ckpt_status ckpt__encoder_add(ckpt_encoder *e, ckpt_store *s, uint64_t address, ckpt_slice bytes) {
    size_t bands = CKPT_COUNT(ckpt_run, e->parity.runs);
    uint64_t group = group_bytes(e);
    if (bands == 0 || group == 0) return CKPT_OK;
    const ckpt_run *run = &CKPT_ITEMS(ckpt_run, e->parity.runs)[bands - 1];
    if (address != e->next) ckpt__encoder_leave(e);
    for (ckpt_cursor in = ckpt__cursor(bytes);
         in.left > 0 && address - run->address < run->length;) {
        uint64_t skip = address - run->address, within = skip % group;
        ckpt_slice part = ckpt__take_bytes(&in, ckpt__min(in.left, e->cell - within % e->cell));
        if (within == 0) {
            e->column = (run->position + skip) / (uint64_t)e->parity.code.data;
            e->next = address;
            memset(e->sums[0], 0, sums_bytes(e));
        }
        address += part.size;
        if (e->next == 0) continue;
        ckpt__code_spread(e->parity.code, (int)(within / e->cell), part, e->sums, within % e->cell);
        e->next = within + part.size < group ? address : 0;
        if (e->next == 0) CKPT_TRY(write_sums(e, s));
    }
    return CKPT_OK;
}

void ckpt__encoder_free(ckpt_encoder *e) {
    ckpt__parity_free(&e->parity);
    ckpt__buffer_free(&e->places);
    ckpt__buffer_free(&e->left);
    free(e->sums[0]);
}
