/* Parity has no checksums of its own, so it shows which columns are wrong, and not in which of
 * their members. Any M members can be rebuilt from the rest. So healing guesses at those, for each
 * group that the bytes lie in, until the checksum fits. The group is read only once: a guess is a
 * weighted sum of its syndromes. */
#include "heal.h"

#include "util/checksum.h"

#include <stdlib.h>

enum { MOST_SETS = 1024, MOST_TRIES = 1 << 15 };

/* The wanted bytes that lie together in one cell. */
typedef struct {
    ckpt_range columns;
    int member;
    size_t at; /* among the wanted bytes */
    size_t suspect;
} piece;

/* The members that are wrong, in the columns below `split` and in the others. */
typedef struct {
    ckpt_members below, above;
    uint64_t split;
} guess;

/* A group that has some of the pieces. */
typedef struct {
    ckpt_cells cells;
    ckpt_members own; /* they have pieces */
    ckpt_survey survey;
    bool is_wrong;            /* in the columns of those */
    size_t first, end, tried; /* among the guesses */
} suspect;

typedef struct {
    ckpt_store *store;
    const ckpt_parity *parity;
    ckpt_range addresses;
    ckpt_buffer pieces, suspects, guesses;
    uint8_t *raw, *syndromes[CKPT_MOST_PARITY_CELLS]; /* each is laid out as the wanted bytes are */
} healer;

static ckpt_members only(int member) {
    return (ckpt_members)1 << member;
}

static bool is_in(const suspect *group, const piece *part) {
    return part->columns.offset - group->cells.first < group->cells.cell;
}

static const ckpt_run *run_of(const ckpt_parity *p, uint64_t address) {
    for (size_t i = 0; i < CKPT_COUNT(ckpt_run, p->runs); i++) {
        const ckpt_run *run = &CKPT_ITEMS(ckpt_run, p->runs)[i];
        if (address - run->address < run->length) return run;
    }
    return NULL;
}

static ckpt_status beyond_help(void) {
    return CKPT_FAIL(CKPT_ECORRUPT, "the parity cannot rebuild them");
}

static ckpt_status cut_into_pieces(healer *h) {
    const ckpt_parity *p = h->parity;
    uint64_t k = (uint64_t)p->code.data;
    for (size_t at = 0, size = 0; at < h->addresses.length; at += size) {
        const ckpt_run *run = run_of(p, h->addresses.offset + at);
        if (!run) return beyond_help();
        uint64_t skip = h->addresses.offset + at - run->address;
        ckpt_cells group = ckpt__parity_group(p, (run->position + skip) / k);
        uint64_t within = run->position + skip - k * group.first, column = within % group.cell;
        size =
            ckpt__min(h->addresses.length - at, ckpt__min(run->length - skip, group.cell - column));
        piece part = {{group.first + column, size}, (int)(within / group.cell), .at = at};
        ckpt__buffer_add(&h->pieces, &part, sizeof part);
    }
    return ckpt__buffer_status(&h->pieces);
}

/* Notes the piece's group in it. NULL if there is no memory. */
static suspect *find_suspect(healer *h, piece *part) {
    for (; part->suspect < CKPT_COUNT(suspect, h->suspects); part->suspect++)
        if (is_in(&CKPT_ITEMS(suspect, h->suspects)[part->suspect], part))
            return &CKPT_ITEMS(suspect, h->suspects)[part->suspect];
    suspect *group = ckpt__buffer_extend(&h->suspects, sizeof *group);
    if (group) *group = (suspect){.cells = ckpt__parity_group(h->parity, part->columns.offset)};
    return group;
}

static ckpt_status examine(healer *h, piece *part, uint8_t *scratch) {
    suspect *group = find_suspect(h, part);
    if (!group) return CKPT_NO_MEMORY();
    int m = h->parity->code.parity;
    uint8_t *sums[CKPT_MOST_PARITY_CELLS];
    for (int j = 0; j < m; j++)
        sums[j] = h->syndromes[j] + part->at;
    CKPT_TRY(
        ckpt__parity_syndromes(h->store, h->parity, part->columns, sums, scratch, &group->survey));
    group->own |= only(part->member);
    for (int j = 0; j < m; j++)
        group->is_wrong |=
            sums[j][0] != 0 || memcmp(sums[j], sums[j] + 1, part->columns.length - 1) != 0;
    return CKPT_OK;
}

/* ---- Guesses ---- */

static void add_guess(healer *h, guess next) {
    ckpt__buffer_add(&h->guesses, &next, sizeof next);
}

/* Guesses each way to make `chosen` up to M members from `others`, until there are `limit` guesses.
 * A set without any of the group's own pieces would change nothing. */
static void add_sets(healer *h, const suspect *group, ckpt_members chosen, ckpt_members others,
                     size_t limit) {
    if (__builtin_popcountll(chosen) == h->parity->code.parity) {
        if (chosen & group->own) add_guess(h, (guess){.above = chosen});
        return;
    }
    while (__builtin_popcountll(chosen | others) >= h->parity->code.parity &&
           (chosen | others) & group->own && CKPT_COUNT(guess, h->guesses) < limit) {
        ckpt_members next =
            only(__builtin_ctzll(others & group->own ? others & group->own : others));
        others &= ~next;
        add_sets(h, group, chosen | next, others, limit);
    }
}

/* M members in a row, in the ring of a group's data and parity. */
static ckpt_members in_a_row(ckpt_code code, int first) {
    ckpt_members members = 0;
    for (int i = 0, all = code.data + code.parity; i < code.parity; i++)
        members |= only((first + i + all) % all);
    return members;
}

/* A burst of M cells that begins in the middle of a member ends in the middle of another. Its start
 * matters only among the columns of a piece, and it begins at a sector (PAR-5). */
static void add_bursts(healer *h, const piece *part) {
    ckpt_code code = h->parity->code;
    uint64_t end = part->columns.offset + part->columns.length;
    for (uint64_t split = ckpt__round_down(part->columns.offset, CKPT_SECTOR_BYTES); split < end;
         split += CKPT_SECTOR_BYTES)
        for (int first = part->member - code.parity; first <= part->member; first++)
            add_guess(h, (guess){in_a_row(code, first + 1), in_a_row(code, first), split});
}

/* The likeliest come first. */
static void add_corrections(healer *h, const suspect *group) {
    ckpt_code code = h->parity->code;
    ckpt_members known = group->survey.unreadable, present = group->survey.present;
    if (known && __builtin_popcountll(known) <= code.parity)
        add_sets(h, group, known, present & ~known, CKPT_COUNT(guess, h->guesses) + MOST_SETS);
    for (int first = 0; first < code.data + code.parity; first++)
        if (in_a_row(code, first) & group->own)
            add_guess(h, (guess){.above = in_a_row(code, first)});
    add_sets(h, group, 0, present, CKPT_COUNT(guess, h->guesses) + MOST_SETS);
    for (size_t i = 0; i < CKPT_COUNT(piece, h->pieces); i++)
        if (is_in(group, &CKPT_ITEMS(piece, h->pieces)[i]))
            add_bursts(h, &CKPT_ITEMS(piece, h->pieces)[i]);
}

static void list_guesses(healer *h, suspect *group) {
    group->first = group->tried = CKPT_COUNT(guess, h->guesses);
    if (group->is_wrong) add_corrections(h, group);
    /* Nothing may be wrong with the pieces themselves. */
    add_guess(h, (guess){0});
    group->end = CKPT_COUNT(guess, h->guesses);
}

/* Counts through every combination of the groups' guesses. False after the last. */
static bool next_guesses(healer *h) {
    for (size_t i = CKPT_COUNT(suspect, h->suspects); i-- > 0;) {
        suspect *group = &CKPT_ITEMS(suspect, h->suspects)[i];
        if (++group->tried < group->end) return true;
        group->tried = group->first;
    }
    return false;
}

/* ---- Trying them ---- */

static void correct(const healer *h, ckpt_members wrong, int member, size_t at, size_t size,
                    uint8_t *data) {
    uint8_t weights[CKPT_MOST_PARITY_CELLS];
    if (size == 0 || !(wrong & only(member))) return;
    ckpt__code_corrections(h->parity->code, wrong, member, weights);
    for (int j = 0; j < h->parity->code.parity; j++)
        ckpt__code_add(weights[j], (ckpt_slice){h->syndromes[j] + at, size}, data + at);
}

static void apply_guesses(const healer *h, uint8_t *data) {
    memcpy(data, h->raw, h->addresses.length);
    for (size_t i = 0; i < CKPT_COUNT(piece, h->pieces); i++) {
        const piece *part = &CKPT_ITEMS(piece, h->pieces)[i];
        guess now =
            CKPT_ITEMS(guess, h->guesses)[CKPT_ITEMS(suspect, h->suspects)[part->suspect].tried];
        uint64_t first = part->columns.offset, size = part->columns.length;
        size_t below = now.split > first ? ckpt__min(now.split - first, size) : 0;
        correct(h, now.below, part->member, part->at, below, data);
        correct(h, now.above, part->member, part->at + below, size - below, data);
    }
}

/* Reads all that healing needs, with `data` as scratch, and lists the guesses. */
static ckpt_status prepare(healer *h, uint8_t *data) {
    size_t size = h->addresses.length;
    int m = h->parity->code.parity;
    if (size == 0 || ckpt__code_check(h->parity->code) != CKPT_OK) return beyond_help();
    CKPT_TRY(cut_into_pieces(h));
    h->raw = malloc((size_t)(m + 1) * size);
    if (!h->raw) return CKPT_NO_MEMORY();
    for (int j = 0; j < m; j++)
        h->syndromes[j] = h->raw + (size_t)(j + 1) * size;
    CKPT_TRY(ckpt__store_read_remains(h->store, h->addresses.offset, size, h->raw, &(bool){false}));
    for (size_t i = 0; i < CKPT_COUNT(piece, h->pieces); i++)
        CKPT_TRY(examine(h, &CKPT_ITEMS(piece, h->pieces)[i], data));
    for (size_t i = 0; i < CKPT_COUNT(suspect, h->suspects); i++)
        list_guesses(h, &CKPT_ITEMS(suspect, h->suspects)[i]);
    return ckpt__buffer_status(&h->guesses);
}

static ckpt_status finish(healer *h, ckpt_status status) {
    ckpt__buffer_free(&h->pieces);
    ckpt__buffer_free(&h->suspects);
    ckpt__buffer_free(&h->guesses);
    free(h->raw);
    return status;
}

static ckpt_status search(healer *h, uint64_t checksum, uint8_t *data) {
    int tries = 0;
    do {
        apply_guesses(h, data);
        if (ckpt__checksums_match(checksum, ckpt__checksum(data, h->addresses.length)))
            return CKPT_OK;
    } while (++tries < MOST_TRIES && next_guesses(h));
    return beyond_help();
}

ckpt_status ckpt__heal(ckpt_store *s, const ckpt_parity *p, const ckpt_pointer *pointer,
                       uint8_t *data) {
    healer h = {s, p, .addresses = {pointer->at, pointer->length}};
    ckpt_status status = prepare(&h, data);
    return finish(&h, status == CKPT_OK ? search(&h, pointer->checksum, data) : status);
}

ckpt_status ckpt__heal_unchecked(ckpt_store *s, const ckpt_parity *p, ckpt_range addresses,
                                 uint8_t *data) {
    healer h = {s, p, .addresses = addresses};
    ckpt_status status = prepare(&h, data);
    for (size_t i = 0; status == CKPT_OK && i < CKPT_COUNT(suspect, h.suspects); i++)
        if (__builtin_popcountll(CKPT_ITEMS(suspect, h.suspects)[i].survey.unreadable) >
            p->code.parity)
            status = beyond_help();
    if (status == CKPT_OK) apply_guesses(&h, data);
    return finish(&h, status);
}
