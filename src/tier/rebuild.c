#include "rebuild.h"

#include "src/comm/exchange.h"
#include "src/volume/lifetime.h"

#include <stdlib.h>
#include <unistd.h>

enum { PIECE_BYTES = 1 << 20, SLOTS = 16 };

/* A piece goes to its member's home on the first channel, and to another node on the second. */
enum { HOMEWARD, TO_BE_SUMMED, CHANNELS };

/* One source of a member that is to be made. */
typedef struct {
    ckpt_segment source;
    uint8_t weight;
    size_t member; /* in `members` */
} term;

/* A bundle that this node reads or makes. */
typedef struct {
    size_t index;
    ckpt_bundle bundle;
    uint64_t sum;
} open_bundle;

/* A member that this node makes, or has a source of. */
typedef struct {
    ckpt_segment segment;
    int home;                          /* the node that makes it */
    size_t first_piece;                /* in `pieces` */
    size_t first_summer, summer_count; /* in `summers`: the nodes that sum its pieces, in turn */
} target;

/* Of one piece of such a member: how many sources reach it, and how many of them have arrived. */
typedef struct {
    uint8_t expected, arrived;
    uint8_t slot; /* 1 more than the one that has their sum so far; 0 if the file has it */
} piece_state;

typedef struct {
    ckpt_holdings *holdings;
    const uint64_t *targets;
    int here;
    bool relays;                          /* the sources' nodes do the sums */
    ckpt_exchange *channels;              /* NULL on a single node */
    ckpt_subfile scratch;                 /* the directory in which bundles are made */
    ckpt_buffer terms;                    /* those whose source is on this node */
    ckpt_buffer members, pieces, summers; /* target, piece_state, int */
    ckpt_buffer sources, made;            /* open_bundle */
    uint8_t *sum, *message;
    uint8_t *slots[SLOTS]; /* for unfinished sums; each is allocated when first needed */
    bool is_taken[SLOTS];
} builder;

/* In a message, this comes before the bytes. Its size keeps them aligned. */
typedef struct {
    uint64_t bundle, member_offset, skip, size, weight;
    uint64_t sources; /* how many the bytes are the sum of */
    uint64_t unused[2];
} piece_header;

/* ---- The plan ---- */

static bool is_at_hand(const ckpt_holdings *h, ckpt_segment member) {
    return member.length == 0 || h->holders[member.bundle] > 0;
}

/* Picks the first members of a group that are held, and tells whether there are enough. */
static bool choose_sources(const ckpt_holdings *h, ckpt_set set, size_t group, int *sources) {
    int found = 0;
    for (int i = 0; i < set.code.data + set.code.parity && found < set.code.data; i++)
        if (is_at_hand(h, ckpt__member_of(set, h->lengths, group, i))) sources[found++] = i;
    return found == set.code.data;
}

static ckpt_status explain_loss(const ckpt_holdings *h, ckpt_set set) {
    size_t lost = 0;
    for (size_t lane = set.first; lane < set.first + set.count; lane++)
        lost += ckpt__is_missing(h, ckpt__bundle_of(lane, false)) ||
                ckpt__is_missing(h, ckpt__bundle_of(lane, true));
    return CKPT_FAIL(
        CKPT_ECORRUPT,
        "it was never drained, and lacks the files of %zu of the %zu nodes in a set, of "
        "which its redundancy can replace %d; they are lost or damaged, or this job has "
        "other nodes or another local_dir",
        lost, set.count, set.code.parity);
}

ckpt_status ckpt__check_rebuildable(const ckpt_holdings *h) {
    int sources[CKPT_MOST_MEMBERS];
    for (size_t lane = 0; lane < h->lanes; lane++) {
        ckpt_set set = ckpt__set_of(&h->record->copies, lane);
        if (!choose_sources(h, set, lane - set.first, sources)) return explain_loss(h, set);
    }
    return CKPT_OK;
}

static open_bundle *find_bundle(const ckpt_buffer *bundles, size_t index) {
    for (size_t i = 0; i < CKPT_COUNT(open_bundle, *bundles); i++)
        if (CKPT_ITEMS(open_bundle, *bundles)[i].index == index)
            return &CKPT_ITEMS(open_bundle, *bundles)[i];
    return NULL;
}

static ckpt_status need_bundle(builder *b, ckpt_buffer *bundles, size_t index) {
    if (find_bundle(bundles, index)) return CKPT_OK;
    open_bundle *added = ckpt__buffer_extend(bundles, sizeof *added);
    if (!added) return CKPT_NO_MEMORY();
    *added = (open_bundle){index, .bundle = ckpt__holdings_bundle(b->holdings, index)};
    if (bundles == &b->sources) return CKPT_OK;
    added->bundle.id.serial = b->scratch.serial;
    added->bundle.id.nonce = b->scratch.nonce;
    added->bundle.access = CKPT_ACCESS_WRITE;
    CKPT_TRY(ckpt__shelf_make(b->holdings->shelf, b->scratch));
    return ckpt__bundle_create(&added->bundle);
}

static size_t pieces_in(uint64_t length) {
    return (length + PIECE_BYTES - 1) / PIECE_BYTES;
}

static bool is_source_here(const builder *b, const term *t) {
    return t->source.length > 0 && ckpt__is_held_here(b->holdings, t->source.bundle);
}

static ckpt_status plan_terms(builder *b, ckpt_segment made, term *terms, int count) {
    target member = {made, (int)b->targets[made.bundle] - 1, CKPT_COUNT(piece_state, b->pieces),
                     .first_summer = CKPT_COUNT(int, b->summers)};
    bool is_involved = member.home == b->here;
    for (int i = 0; i < count; i++)
        is_involved |= is_source_here(b, &terms[i]);
    if (!is_involved) return CKPT_OK;
    if (member.home == b->here) CKPT_TRY(need_bundle(b, &b->made, made.bundle));
    ckpt__put_zeros(&b->pieces, pieces_in(made.length) * sizeof(piece_state));
    CKPT_TRY(ckpt__buffer_status(&b->pieces));
    for (term *t = terms; t < terms + count; t++) {
        t->source.length = ckpt__min(t->source.length, made.length);
        t->member = CKPT_COUNT(target, b->members);
        for (size_t piece = 0; piece < pieces_in(t->source.length); piece++)
            CKPT_ITEMS(piece_state, b->pieces)[member.first_piece + piece].expected++;
        int holder = (int)b->holdings->holders[t->source.bundle] - 1;
        if (b->relays && count > 1 && t->source.length > 0)
            ckpt__buffer_add(&b->summers, &holder, sizeof holder);
        if (!is_source_here(b, t)) continue;
        ckpt__buffer_add(&b->terms, t, sizeof *t);
        CKPT_TRY(need_bundle(b, &b->sources, t->source.bundle));
    }
    member.summer_count = CKPT_COUNT(int, b->summers) - member.first_summer;
    ckpt__buffer_add(&b->members, &member, sizeof member);
    CKPT_TRY(ckpt__buffer_status(&b->members));
    CKPT_TRY(ckpt__buffer_status(&b->summers));
    return ckpt__buffer_status(&b->terms);
}

static ckpt_status plan_member(builder *b, ckpt_set set, size_t group, int member) {
    const ckpt_holdings *h = b->holdings;
    ckpt_segment made = ckpt__member_of(set, h->lengths, group, member);
    if (b->targets[made.bundle] == 0 || made.length == 0) return CKPT_OK;
    if (h->holders[made.bundle] > 0) return plan_terms(b, made, &(term){made, .weight = 1}, 1);
    int sources[CKPT_MOST_MEMBERS];
    uint8_t weights[CKPT_MOST_MEMBERS];
    term terms[CKPT_MOST_MEMBERS] = {0};
    if (!choose_sources(h, set, group, sources)) return explain_loss(h, set);
    CKPT_TRY(ckpt__code_weights(set.code, sources, member, weights));
    for (int i = 0; i < set.code.data; i++)
        terms[i] =
            (term){ckpt__member_of(set, h->lengths, group, sources[i]), .weight = weights[i]};
    return plan_terms(b, made, terms, set.code.data);
}

static bool takes_part(const builder *b, ckpt_set set) {
    uint64_t here = (uint64_t)b->here + 1;
    for (size_t bundle = 2 * set.first; bundle < 2 * (set.first + set.count); bundle++)
        if (b->holdings->holders[bundle] == here || b->targets[bundle] == here) return true;
    return false;
}

static ckpt_status plan(builder *b) {
    const ckpt_holdings *h = b->holdings;
    /* All nodes make an equal share of new parity. But a node that replaces a lost one would get
     * the bytes of its whole set, through its one link, if it did its own sums. */
    for (size_t lane = 0; lane < h->lanes; lane++)
        b->relays |= h->holders[ckpt__bundle_of(lane, true)] > 0 &&
                     ckpt__set_of(&h->record->copies, lane).code.data > 1;
    b->sum = malloc(2 * (size_t)PIECE_BYTES + sizeof(piece_header));
    if (!b->sum) return CKPT_NO_MEMORY();
    b->message = b->sum + PIECE_BYTES;
    for (ckpt_set set = {0}; set.first + set.count < h->lanes;) {
        set = ckpt__set_of(&h->record->copies, set.first + set.count);
        for (size_t group = 0, groups = takes_part(b, set) ? set.count : 0; group < groups; group++)
            for (int member = 0; member < set.code.data + set.code.parity; member++)
                CKPT_TRY(plan_member(b, set, group, member));
    }
    return CKPT_OK;
}

/* ---- The bytes ---- */

static const target *find_member(const builder *b, const piece_header *head) {
    const target *member = CKPT_ITEMS(target, b->members);
    while (member->segment.bundle != head->bundle || member->segment.offset != head->member_offset)
        member++;
    return member;
}

/* Gives 1 more than a free slot, or 0. */
static uint8_t take_slot(builder *b) {
    for (int i = 0; i < SLOTS; i++) {
        if (b->is_taken[i]) continue;
        if (!b->slots[i] && !(b->slots[i] = malloc(PIECE_BYTES))) break;
        b->is_taken[i] = true;
        return (uint8_t)(i + 1);
    }
    return 0;
}

static void send_home(builder *b, const target *member, piece_header head, const uint8_t *bytes) {
    uint8_t *room =
        ckpt__exchange_item(&b->channels[HOMEWARD], member->home, sizeof head + head.size);
    memcpy(room, &head, sizeof head);
    memcpy(room + sizeof head, bytes, head.size);
}

/* A sum that finds no slot is left to the member's home, and there builds up in the file itself. So
 * pieces may come in any order, and no rank waits for one. */
static ckpt_status add_piece(builder *b, piece_header head, ckpt_slice bytes) {
    const target *member = find_member(b, &head);
    open_bundle *made = member->home == b->here ? find_bundle(&b->made, head.bundle) : NULL;
    piece_state *state =
        &CKPT_ITEMS(piece_state, b->pieces)[member->first_piece + head.skip / PIECE_BYTES];
    uint64_t position = head.member_offset + head.skip;
    bool is_first = state->arrived == 0;
    state->arrived += (uint8_t)head.sources;
    bool is_whole = state->arrived == state->expected;
    if (is_first && !is_whole) state->slot = take_slot(b);
    if (!made && !state->slot) {
        send_home(b, member, head, bytes.data);
        return CKPT_OK;
    }
    uint8_t *room = state->slot ? b->slots[state->slot - 1] : b->sum;
    ckpt_slice sum = {room, ckpt__min(PIECE_BYTES, member->segment.length - head.skip)};
    if (is_first && head.weight == 1 && bytes.size == sum.size) {
        if (state->slot)
            memcpy(room, bytes.data, bytes.size);
        else
            sum = bytes;
    } else {
        if (is_first)
            memset(room, 0, sum.size);
        else if (!state->slot)
            CKPT_TRY(ckpt__bundle_read(&made->bundle, position, sum.size, room));
        ckpt__code_add((uint8_t)head.weight, bytes, room);
    }
    if (state->slot && !is_whole) return CKPT_OK;
    /* Sending may handle other pieces, so the slot stays taken until that is over. */
    if (!made)
        send_home(b, member,
                  (piece_header){head.bundle, head.member_offset, head.skip, sum.size, 1,
                                 .sources = state->expected},
                  sum.data);
    if (state->slot) b->is_taken[state->slot - 1] = false;
    if (!made) return CKPT_OK;
    if (is_whole) made->sum += ckpt__bundle_sum(&made->bundle, position, sum);
    return ckpt__bundle_write(&made->bundle, position, sum);
}

static ckpt_status add_pieces(void *context, int from, ckpt_slice message) {
    (void)from;
    for (ckpt_cursor in = ckpt__cursor(message); in.left > 0;) {
        piece_header head;
        memcpy(&head, ckpt__take_bytes(&in, sizeof head).data, sizeof head);
        CKPT_TRY(add_piece(context, head, ckpt__take_bytes(&in, head.size)));
    }
    return CKPT_OK;
}

static int summer_of(const builder *b, const target *member, uint64_t skip) {
    if (member->summer_count == 0) return member->home;
    return CKPT_ITEMS(int,
                      b->summers)[member->first_summer + skip / PIECE_BYTES % member->summer_count];
}

static ckpt_status send_piece(builder *b, const term *t, uint64_t skip) {
    const target *member = &CKPT_ITEMS(target, b->members)[t->member];
    size_t size = ckpt__min(PIECE_BYTES, t->source.length - skip);
    piece_header head = {
        member->segment.bundle, member->segment.offset, skip, size, t->weight, .sources = 1};
    int to = summer_of(b, member, skip);
    bool stays = to == b->here;
    uint8_t *room =
        stays ? b->message
              : ckpt__exchange_item(&b->channels[to == member->home ? HOMEWARD : TO_BE_SUMMED], to,
                                    sizeof head + size);
    memcpy(room, &head, sizeof head);
    CKPT_TRY(ckpt__bundle_read(&find_bundle(&b->sources, t->source.bundle)->bundle,
                               t->source.offset + skip, size, room + sizeof head));
    return stays ? add_pieces(b, to, (ckpt_slice){room, sizeof head + size}) : CKPT_OK;
}

/* Goes through all terms abreast, so that a node has several others to send to. */
static ckpt_status send_terms(builder *b, ckpt_exchange *exchange) {
    bool any = true;
    for (uint64_t skip = 0; any; skip += PIECE_BYTES) {
        any = false;
        for (size_t i = 0; i < CKPT_COUNT(term, b->terms); i++) {
            const term *t = &CKPT_ITEMS(term, b->terms)[i];
            if (skip >= t->source.length) continue;
            any = true;
            CKPT_TRY(send_piece(b, t, skip));
            if (exchange) ckpt__exchange_keep_pace(exchange);
        }
    }
    return CKPT_OK;
}

/* Collective over the leaders, with a local status. */
static ckpt_status exchange_terms(builder *b, ckpt_group *leaders) {
    if (leaders->size == 1) return send_terms(b, NULL);
    ckpt_exchange channels[CHANNELS], *highest = &channels[b->relays ? TO_BE_SUMMED : HOMEWARD];
    ckpt_failure failure = {0};
    ckpt__exchange_begin_bulk(channels, b->relays ? CHANNELS : 1, leaders, add_pieces, b);
    b->channels = channels;
    ckpt__remember(&failure, send_terms(b, highest));
    ckpt__remember(&failure, ckpt__exchange_end(highest));
    b->channels = NULL;
    return ckpt__recall(&failure);
}

static ckpt_status install(builder *b) {
    for (size_t i = 0; i < CKPT_COUNT(open_bundle, b->made); i++) {
        open_bundle *made = &CKPT_ITEMS(open_bundle, b->made)[i];
        ckpt_subfile id = ckpt__holdings_id(b->holdings, made->index / 2);
        CKPT_TRY(ckpt__shelf_make(b->holdings->shelf, id));
        CKPT_TRY(ckpt__bundle_install(&made->bundle, id));
    }
    return CKPT_OK;
}

static void free_bundles(ckpt_buffer *bundles, bool remove) {
    for (size_t i = 0; i < CKPT_COUNT(open_bundle, *bundles); i++) {
        if (remove) ckpt__bundle_remove(&CKPT_ITEMS(open_bundle, *bundles)[i].bundle);
        ckpt__bundle_free(&CKPT_ITEMS(open_bundle, *bundles)[i].bundle);
    }
    ckpt__buffer_free(bundles);
}

ckpt_agreed ckpt__make_bundles(ckpt_holdings *h, const uint64_t *targets, uint64_t *sums) {
    ckpt_container *c = h->container;
    ckpt_group *leaders = c->nodes.leaders;
    builder b = {h, targets, c->nodes.index, .scratch = CKPT_SPARES};
    /* The spares are the writer's. Each reader has a directory of its own. */
    bool reads = c->mode == CKPT_READ;
    if (reads) b.scratch.nonce = (uint64_t)getpid() << 40 ^ (uint64_t)(ckpt__clock() * 1e6);
    ckpt_agreed all = ckpt__agree(&c->group, leaders ? plan(&b) : CKPT_OK);
    if (all.status == CKPT_OK)
        all = ckpt__agree(&c->group, leaders ? exchange_terms(&b, leaders) : CKPT_OK);
    if (all.status == CKPT_OK) all = ckpt__agree(&c->group, install(&b));
    if (all.status == CKPT_OK) {
        for (size_t bundle = 0; bundle < 2 * h->lanes; bundle++) {
            const open_bundle *made = find_bundle(&b.made, bundle);
            sums[bundle] = made                                         ? made->sum
                           : ckpt__is_leader(c) && targets[bundle] == 0 ? sums[bundle]
                                                                        : 0;
            if (targets[bundle] > 0) h->holders[bundle] = targets[bundle];
        }
        ckpt__reduce(&c->group, sums, 2 * h->lanes, CKPT_SUM);
    }
    ckpt_failure outcome = {0};
    ckpt__remember(&outcome, all.status);
    bool has_scratch = reads && b.made.size > 0;
    free_bundles(&b.made, all.status != CKPT_OK);
    if (has_scratch)
        (void)ckpt__remove_step_directory(&c->setup.driver, h->shelf->root.text, b.scratch);
    free_bundles(&b.sources, false);
    ckpt__buffer_free(&b.terms);
    ckpt__buffer_free(&b.members);
    ckpt__buffer_free(&b.pieces);
    ckpt__buffer_free(&b.summers);
    free(b.sum);
    for (int i = 0; i < SLOTS; i++)
        free(b.slots[i]);
    (void)ckpt__recall(&outcome);
    return all;
}
