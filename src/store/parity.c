#include "parity.h"

#include <stdlib.h>

enum { BLOCK_COLUMNS = 1 << 20 };

ckpt_range ckpt__parity_share(const ckpt_parity *p, uint64_t first, int part, int parts) {
    uint64_t count = ckpt__parity_columns(p) - first;
    uint64_t each = ckpt__round_up(count / (uint64_t)parts + 1, BLOCK_COLUMNS / 4);
    uint64_t skip = ckpt__min(each * (uint64_t)part, count);
    return (ckpt_range){first + skip, ckpt__min(each, count - skip)};
}

ckpt_status ckpt__store_read_remains(ckpt_store *s, uint64_t address, size_t size, uint8_t *data,
                                     bool *lost) {
    ckpt_status status = ckpt__store_read(s, address, size, data);
    if (!ckpt__is_lost(status)) return status;
    for (size_t done = 0, part = 0; done < size; done += part) {
        ckpt_place place = ckpt__store_locate(s, address + done, size - done);
        size_t rest = place.size > 0 ? place.size : size - done;
        part = ckpt__min(rest, CKPT_SECTOR_BYTES - place.offset % CKPT_SECTOR_BYTES);
        status = ckpt__store_read(s, address + done, part, data + done);
        if (status == CKPT_OK) continue;
        if (!ckpt__is_lost(status)) return status;
        /* The file is missing, or has ended. */
        if (status == CKPT_ECORRUPT) part = rest;
        memset(data + done, 0, part);
        *lost = true;
    }
    return CKPT_OK;
}

/* With no survey, bytes that cannot be read are a failure. */
static ckpt_status read_member(ckpt_store *s, int member, ckpt_range addresses, uint8_t *data,
                               ckpt_survey *survey) {
    if (!survey) return ckpt__store_read(s, addresses.offset, addresses.length, data);
    bool lost = false;
    CKPT_TRY(ckpt__store_read_remains(s, addresses.offset, addresses.length, data, &lost));
    survey->present |= (ckpt_members)1 << member;
    survey->unreadable |= (ckpt_members)lost << member;
    return CKPT_OK;
}

/* Adds the data of these columns to the sums, each member by its weight. */
static ckpt_status add_data(ckpt_store *s, const ckpt_parity *p, ckpt_range columns,
                            uint8_t *const *sums, uint8_t *scratch, ckpt_survey *survey) {
    const ckpt_run *runs = CKPT_ITEMS(ckpt_run, p->runs);
    for (int member = 0; member < p->code.data; member++) {
        uint64_t start = ckpt__parity_locate(p, member, columns.offset);
        uint64_t end = start + columns.length;
        for (size_t i = ckpt__parity_run_after(p, start);
             i < CKPT_COUNT(ckpt_run, p->runs) && runs[i].position < end; i++) {
            uint64_t from = ckpt__max(start, runs[i].position);
            ckpt_range part = {runs[i].address + from - runs[i].position,
                               ckpt__min(end, runs[i].position + runs[i].length) - from};
            CKPT_TRY(read_member(s, member, part, scratch, survey));
            ckpt__code_spread(p->code, member, (ckpt_slice){scratch, part.length}, sums,
                              from - start);
        }
    }
    return CKPT_OK;
}

ckpt_status ckpt__parity_syndromes(ckpt_store *s, const ckpt_parity *p, ckpt_range columns,
                                   uint8_t *const *sums, uint8_t *scratch, ckpt_survey *survey) {
    for (int j = 0, member = p->code.data; j < p->code.parity; j++, member++) {
        ckpt_range cell = {ckpt__parity_locate(p, member, columns.offset), columns.length};
        CKPT_TRY(read_member(s, member, cell, sums[j], survey));
    }
    return add_data(s, p, columns, sums, scratch, survey);
}

/* A pass over columns, a block of one group at a time. */
typedef struct pass {
    ckpt_store *store;
    const ckpt_parity *parity;
    /* Gets what parity should lie at `address`. */
    ckpt_status (*take)(struct pass *pass, uint64_t address, ckpt_slice bytes);
    ckpt_survey *survey;
    bool mends;
    uint64_t wrong;
    uint8_t *scratch, *sums[CKPT_MOST_PARITY_CELLS];
} pass;

static ckpt_status pass_block(pass *a, ckpt_range block) {
    const ckpt_parity *p = a->parity;
    for (int j = 0; j < p->code.parity; j++)
        memset(a->sums[j], 0, block.length);
    CKPT_TRY(add_data(a->store, p, block, a->sums, a->scratch, a->survey));
    for (int j = 0; j < p->code.parity; j++)
        CKPT_TRY(a->take(a, ckpt__parity_locate(p, p->code.data + j, block.offset),
                         (ckpt_slice){a->sums[j], block.length}));
    return CKPT_OK;
}

static ckpt_status pass_over(pass *a, ckpt_range columns) {
    const ckpt_parity *p = a->parity;
    if (columns.length == 0) return CKPT_OK;
    CKPT_TRY(ckpt__code_check(p->code));
    size_t most = ckpt__min(columns.length, BLOCK_COLUMNS);
    a->scratch = aligned_alloc(CKPT_SECTOR_BYTES, (size_t)(p->code.parity + 1) * most);
    if (!a->scratch) return CKPT_NO_MEMORY();
    for (int j = 0; j < p->code.parity; j++)
        a->sums[j] = a->scratch + (size_t)(j + 1) * most;
    ckpt_status status = CKPT_OK;
    for (uint64_t at = columns.offset, end = at + columns.length; at < end && status == CKPT_OK;) {
        ckpt_cells group = ckpt__parity_group(p, at);
        uint64_t next = ckpt__min(ckpt__min(at + most, end), group.first + group.cell);
        status = pass_block(a, (ckpt_range){at, next - at});
        at = next;
    }
    free(a->scratch);
    ckpt__store_push(a->store);
    return ckpt__context(status, "parity");
}

static ckpt_status write_parity(pass *a, uint64_t address, ckpt_slice bytes) {
    return ckpt__store_write(a->store, address, bytes);
}

ckpt_status ckpt__parity_fill(ckpt_store *s, const ckpt_parity *p, ckpt_range columns) {
    return pass_over(&(pass){s, p, .take = write_parity}, columns);
}

static ckpt_status compare_parity(pass *a, uint64_t address, ckpt_slice bytes) {
    bool lost = false;
    ckpt_status status = ckpt__store_read(a->store, address, bytes.size, a->scratch);
    /* Parity that is not in the file at all ends the pass, however long the record says it is. */
    if (status == CKPT_EIO)
        status = ckpt__store_read_remains(a->store, address, bytes.size, a->scratch, &lost);
    CKPT_TRY(status);
    for (size_t at = 0; at < bytes.size; at += CKPT_SECTOR_BYTES) {
        ckpt_slice sector = {bytes.data + at, CKPT_SECTOR_BYTES};
        if (memcmp(sector.data, a->scratch + at, sector.size) == 0) continue;
        a->wrong += sector.size;
        if (a->mends) CKPT_TRY(write_parity(a, address + at, sector));
    }
    return CKPT_OK;
}

ckpt_status ckpt__parity_check(ckpt_store *s, const ckpt_parity *p, bool mend, uint64_t *wrong) {
    pass a = {s, p, compare_parity, &(ckpt_survey){0}, .mends = mend};
    ckpt_status status = pass_over(&a, (ckpt_range){0, ckpt__parity_columns(p)});
    *wrong = a.wrong;
    return status;
}
