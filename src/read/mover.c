/* ckpt_get_array_to(). Each round fetches the next pieces of the boxes into one buffer, and then
 * hands them to the movers. So a mover gets its box in order and in large pieces, however the array
 * was cut into blocks and chunks. */
#include "reader.h"
#include "src/arguments/checks.h"

enum {
    STAGE_BYTES = 16 << 20,
    MOST_PIECES = 1 << 14,
    MOST_MAPPED = 4 << 20 /* elements in a piece that needs a map of its holes */
};

/* A part of a get's box whose elements are consecutive in it. */
typedef struct {
    const ckpt_mover_get *get;
    ckpt_bounds bounds;
    uint64_t first; /* element of the box */
    uint8_t *bytes;
} piece;

typedef struct {
    ckpt_reader *reader;
    size_t next;        /* the first get that is not wholly staged */
    ckpt_buffer stage;  /* the pieces' bytes */
    ckpt_buffer pieces; /* piece */
    ckpt_buffer map;    /* for each element of a piece, whether any block has it */
} stager;

static ckpt_status queue_get(ckpt_reader *r, ckpt_mover_get get, const ckpt_box *box) {
    ckpt_entry_record array;
    uint64_t size = 0;
    CKPT_TRY(ckpt__check_get(r, get.name, get.type, box, get.flags, &array, &size));
    CKPT_TRY(ckpt__check_mover(get.mover.move, box, get.type));
    if (size == 0 || !get.mover.move) return CKPT_OK;
    get.box = *box;
    get.has_holes = array.entry.untiled && get.flags & CKPT_UNTILED;
    get.elements = size / ckpt_type_size(get.type);
    get.name = ckpt__arena_text(&r->staged.names, get.name);
    if (!get.name) return CKPT_NO_MEMORY();
    ckpt__buffer_add(&r->staged.movers, &get, sizeof get);
    return ckpt__buffer_status(&r->staged.movers);
}

ckpt_status ckpt_get_array_to(ckpt_reader *r, const char *name, ckpt_type type, const ckpt_box *box,
                              ckpt_mover take, void *context, unsigned flags) {
    if (!r) return CKPT_NO_HANDLE("reader");
    ckpt_mover_get get = {name, type, flags, .mover = {take, context}};
    return ckpt__end_get(r, name, flags, queue_get(r, get, box));
}

/* The largest box of at most `most` consecutive elements of `box` that starts at its element
 * `first`. */
static ckpt_bounds cut_piece(const ckpt_box *box, uint64_t first, uint64_t most) {
    ckpt_bounds bounds = ckpt__bounds_of_box(box);
    for (int d = box->ndims; d-- > 0;) {
        uint64_t index = first % box->count[d];
        uint64_t count = ckpt__min(box->count[d] - index, most);
        bounds.low[d] += index;
        bounds.high[d] = bounds.low[d] + count;
        first /= box->count[d];
        most = count < box->count[d] ? 1 : most / box->count[d];
    }
    return bounds;
}

static ckpt_status want_pieces(stager *s) {
    const ckpt_buffer *gets = &s->reader->staged.movers;
    s->stage.size = s->pieces.size = 0;
    /* The stage's last bytes stay empty, rather than cut a box into crumbs. */
    while (s->next < CKPT_COUNT(ckpt_mover_get, *gets) &&
           CKPT_COUNT(piece, s->pieces) < MOST_PIECES &&
           s->stage.size <= STAGE_BYTES - CKPT_MOVE_BYTES) {
        ckpt_mover_get *get = &CKPT_ITEMS(ckpt_mover_get, *gets)[s->next];
        size_t element_size = ckpt_type_size(get->type);
        uint64_t most = (STAGE_BYTES - s->stage.size) / element_size;
        if (!s->stage.data && !ckpt__buffer_reserve(&s->stage, STAGE_BYTES))
            return CKPT_NO_MEMORY();
        piece next = {
            get,
            cut_piece(&get->box, get->staged, get->has_holes ? ckpt__min(most, MOST_MAPPED) : most),
            get->staged, s->stage.data + s->stage.size};
        uint64_t elements = ckpt__bounds_volume(&next.bounds);
        s->stage.size += ckpt__round_up(elements * element_size, sizeof(max_align_t));
        get->staged += elements;
        s->next += get->staged == get->elements;
        ckpt_box box = ckpt__box_of_bounds(&next.bounds, get->box.shape);
        CKPT_TRY(ckpt__context(
            ckpt__want_array(s->reader, get->name, get->type, &box, next.bytes, get->flags),
            "entry \"%s\"", get->name));
        ckpt__buffer_add(&s->pieces, &next, sizeof next);
    }
    return ckpt__buffer_status(&s->pieces);
}

typedef struct {
    const ckpt_bounds *bounds;
    int64_t stride[CKPT_MAX_DIMS];
    uint8_t *map;
} mapper;

static ckpt_status map_block(void *context, const ckpt_block *block) {
    const mapper *m = context;
    ckpt_bounds part = ckpt__bounds_of_box(&block->box);
    (void)ckpt__bounds_intersect(&part, m->bounds, &part);
    ckpt_view view = ckpt__view_of(&part, m->stride, 1);
    uint8_t *corner = m->map + ckpt__corner_offset(m->bounds, &part, m->stride);
    for (uint64_t at = 0, volume = ckpt__bounds_volume(&part); at < volume; at += view.run)
        memset(corner + ckpt__view_offset(&view, at), 1, view.run);
    return CKPT_OK;
}

static ckpt_status map_holes(stager *s, const piece *p, uint64_t elements) {
    ckpt_box box = ckpt__box_of_bounds(&p->bounds, p->get->box.shape);
    ckpt__buffer_clear(&s->map);
    ckpt__put_zeros(&s->map, elements);
    CKPT_TRY(ckpt__buffer_status(&s->map));
    mapper m = {&p->bounds, .map = s->map.data};
    ckpt__dense_strides(box.ndims, box.count, 1, m.stride);
    return ckpt_each_block_in(s->reader, p->get->name, &box, map_block, &m);
}

/* The first element from `at` on that has this mark in the map, or else their count. */
static size_t find_mark(const ckpt_buffer *map, size_t at, int mark) {
    const uint8_t *found = memchr(map->data + at, mark, map->size - at);
    return found ? (size_t)(found - map->data) : map->size;
}

static ckpt_status hand_over(stager *s, const piece *p) {
    const ckpt_mover_get *get = p->get;
    size_t size = ckpt_type_size(get->type), elements = ckpt__bounds_volume(&p->bounds);
    if (get->has_holes) CKPT_TRY(map_holes(s, p, elements));
    for (size_t first = 0, end = 0; first < elements; first = end) {
        if (get->has_holes) first = find_mark(&s->map, first, 1);
        end = get->has_holes ? find_mark(&s->map, first, 0) : elements;
        CKPT_TRY(ckpt__context(ckpt__move(get->mover, (p->first + first) * size,
                                          (end - first) * size, p->bytes + first * size),
                               "entry \"%s\"", get->name));
    }
    return CKPT_OK;
}

static ckpt_agreed run_rounds(stager *s) {
    ckpt_reader *r = s->reader;
    for (uint64_t more = 1; more > 0;) {
        CKPT_TRY_ALL(ckpt__fetch_wants(r, want_pieces(s)));
        ckpt_status status = CKPT_OK;
        for (size_t i = 0; i < CKPT_COUNT(piece, s->pieces) && status == CKPT_OK; i++)
            status = hand_over(s, &CKPT_ITEMS(piece, s->pieces)[i]);
        more = s->next < CKPT_COUNT(ckpt_mover_get, r->staged.movers);
        CKPT_TRY_ALL(ckpt__agree_sum(&r->container->group, status, &more, 1));
    }
    return CKPT_ALL_OK;
}

ckpt_agreed ckpt__fetch_to_movers(ckpt_reader *r) {
    stager s = {.reader = r};
    ckpt_agreed all = run_rounds(&s);
    ckpt__buffer_free(&s.stage);
    ckpt__buffer_free(&s.pieces);
    ckpt__buffer_free(&s.map);
    return all;
}
