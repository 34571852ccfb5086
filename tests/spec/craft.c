/* Blocks: 0 and 1 headers; 2 and 3 the catalog; 4 and 5 free; 6 and 7 the catalog's leaf; then for
 * each step its first extent, a free block, its second extent and its record. */
#include "craft.h"

#include "tests/support/support.h"

#include <string.h>
#include <xxhash.h>

enum { BLOCK = 4096, ZONE_BLOCKS = 6, LEAF_BLOCK = 6, FIRST_STEP_BLOCK = 8, STEP_BLOCKS = 4 };
enum { BLOCKS = FIRST_STEP_BLOCK + 2 * STEP_BLOCKS, FIRST_EXTENT_BYTES = 40, FRAME_HEAD = 56 };
enum { STEP_BYTES = 5 + (4 * BLOCK + 3) + 12, STORED_BYTES = 5 + 3 + 12, LIST_ID = 9 };

static const uint8_t uuid[16] = "a crafted uuid!";

typedef struct {
    const craft_options *options;
    size_t size;
    uint8_t data[BLOCK];
} piece;

static piece *new_piece(const craft_options *options) {
    piece *p = test_alloc(sizeof *p);
    p->options = options;
    return p;
}

static piece *raw(piece *p, const void *data, size_t size) {
    if (size > sizeof p->data - p->size) give_up("a crafted piece is longer than a block");
    memcpy(p->data + p->size, data, size);
    p->size += size;
    return p;
}

static piece *fixed(piece *p, uint64_t value, size_t width) {
    for (size_t i = 0; i < width; i++)
        raw(p, &(uint8_t){(uint8_t)(value >> 8 * i)}, 1);
    return p;
}

static piece *varint(piece *p, uint64_t value) {
    for (int i = 0; value > 127 || (p->options->long_varints && i < 9); i++, value >>= 7)
        fixed(p, value | 128, 1);
    return fixed(p, value, 1);
}

static piece *varints(piece *p, const uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        varint(p, values[i]);
    return p;
}

#define VARINTS(p, ...)                                                                            \
    varints(p, (uint64_t[]){__VA_ARGS__}, LENGTH_OF(((uint64_t[]){__VA_ARGS__})))
#define KEY(options, literal) raw(new_piece(options), literal, sizeof(literal) - 1)

static piece *blob(piece *p, const piece *content) {
    return raw(varint(p, content->size), content->data, content->size);
}

static piece *flags(piece *p, uint64_t value) {
    return varint(p, p->options->other_flags ? value | 1U << 20 : value);
}

static piece *extend(piece *p) {
    if (!p->options->extensions) return p;
    return raw(varint(blob(varint(p, 77), KEY(p->options, "news")), 0), "\377pad", 4);
}

static uint64_t checksum(const void *data, size_t size) {
    return XXH3_128bits(data, size).low64;
}

typedef struct {
    uint64_t place, length, checksum;
} pointer;

static piece *put_pointer(piece *p, pointer to) {
    return fixed(VARINTS(p, to.place, to.length), to.checksum, 8);
}

static piece *new_page(const craft_options *options, unsigned level) {
    return fixed(fixed(new_piece(options), level, 1), 0, 3);
}

static void add_record(piece *page, const piece *key, const piece *box, piece *value) {
    page->data[1]++;
    blob(blob(blob(page, key), box ? box : new_piece(page->options)), extend(value));
}

static void place(uint8_t *file, uint64_t block, const piece *p) {
    memcpy(file + block * BLOCK, p->data, p->size);
}

static pointer place_frame(uint8_t *file, uint64_t block, const char *magic, uint64_t serial,
                           piece *body) {
    extend(body);
    piece *summed = fixed(new_piece(body->options), FRAME_HEAD + body->size, 8);
    raw(fixed(fixed(summed, block * BLOCK, 8), serial, 8), uuid, sizeof uuid);
    raw(summed, body->data, body->size);
    pointer self = {block * BLOCK, FRAME_HEAD + body->size, checksum(summed->data, summed->size)};
    piece *frame = fixed(raw(new_piece(body->options), magic, 8), self.checksum, 8);
    place(file, block, raw(frame, summed->data, summed->size));
    return self;
}

/* ---- A step ---- */

typedef struct {
    const craft_options *options;
    uint64_t number, address;
    piece *stored; /* both extents */
} step;

static pointer store(const step *s, const void *data, size_t size) {
    pointer to = {s->address + s->stored->size, size, checksum(data, size)};
    raw(s->stored, data, size);
    return to;
}

static piece *raw_chunk(const step *s, piece *p, const char *data, size_t size) {
    return put_pointer(varint(p, 1), store(s, data, size));
}

static piece *half_of_u(const craft_options *o, uint64_t row) {
    return VARINTS(new_piece(o), row, 1, 0, 3);
}

static piece *first_leaf(const step *s) {
    const craft_options *o = s->options;
    piece *page = new_page(o, 0);
    add_record(page, KEY(o, "Au\0unit"), NULL, blob(VARINTS(new_piece(o), 13, 1), KEY(o, "m")));
    add_record(page, KEY(o, "Bu\0\0\0\0\0"), half_of_u(o, 0),
               raw_chunk(s, varint(new_piece(o), 6), "\1\0\2\0\3\0", 6));
    add_record(page, KEY(o, "Bu\0\1\1\0\1\1\0"), half_of_u(o, 1),
               raw_chunk(s, varint(new_piece(o), 6), "\4\0\5\0\6\0", 6));
    add_record(page, KEY(o, "C\1\11\0"), NULL,
               raw_chunk(s, VARINTS(new_piece(o), 5, 0, 0, 0, 0), "end", 3));
    if (o->other_records) add_record(page, KEY(o, "Dnews"), NULL, KEY(o, "\377\377"));
    return page;
}

static piece *second_leaf(const step *s) {
    const craft_options *o = s->options;
    uint64_t codec = s->number == 2 ? o->codec : 0, type = s->number == 2 && o->type ? o->type : 2;
    piece *page = new_page(o, 0), *f = VARINTS(flags(new_piece(o), 0), 0, 5, codec ? codec : 1);
    put_pointer(f, store(s, s->number == 1 ? "first" : "later", 5));
    add_record(page, KEY(o, "Ef"), NULL, codec ? VARINTS(f, 1, 0) : f);
    add_record(page, KEY(o, "Elong"), NULL,
               VARINTS(flags(new_piece(o), 2), 1, 4 * BLOCK + 3, LIST_ID));
    add_record(page, KEY(o, "Eu"), NULL, VARINTS(flags(new_piece(o), 1), type, 2, 2, 2, 3, 12, 2));
    add_record(page, KEY(o, "F\0f"), NULL, varint(flags(new_piece(o), 0), 5));
    add_record(page, KEY(o, "F\1\1long"), NULL, varint(flags(new_piece(o), 2), 4 * BLOCK + 3));
    add_record(page, KEY(o, "Wu\0\0\0"), half_of_u(o, 0), new_piece(o));
    add_record(page, KEY(o, "Wu\0\1\1\0"), half_of_u(o, 1), new_piece(o));
    if (o->other_records) add_record(page, KEY(o, "znews"), half_of_u(o, 7), new_piece(o));
    return page;
}

static piece *put_summary(piece *p, uint64_t number) {
    VARINTS(flags(varint(p, number), 1), 2, 3, STEP_BYTES, STORED_BYTES);
    return blob(fixed(p, 1000 * number, 8), KEY(p->options, "crafted"));
}

/* Adds the step's row to `rows`, unless that is NULL. */
static pointer place_step(uint8_t *file, const craft_options *o, uint64_t number, piece *rows) {
    step s = {o, number, number * BLOCK, new_piece(o)};
    piece *root = new_page(o, 1), *first = first_leaf(&s), *second = second_leaf(&s);
    add_record(root, KEY(o, "Au\0unit"), NULL,
               put_pointer(new_piece(o), store(&s, first->data, first->size)));
    add_record(root, KEY(o, "Ef"), NULL,
               put_pointer(new_piece(o), store(&s, second->data, second->size)));

    uint64_t block = FIRST_STEP_BLOCK + (number - 1) * STEP_BLOCKS;
    uint64_t cut = FIRST_EXTENT_BYTES, rest = s.stored->size - cut;
    memcpy(file + block * BLOCK, s.stored->data, cut);
    memcpy(file + (block + 2) * BLOCK, s.stored->data + cut, rest);
    craft_features bits = number == 2 ? o->of_step_2 : (craft_features){0};
    piece *body =
        fixed(VARINTS(new_piece(o), bits.ignorable, bits.to_write, bits.to_read), number, 8);
    VARINTS(put_summary(body, number), BLOCK, BLOCK, 2);
    VARINTS(body, s.address, 0, block * BLOCK, cut, cut, 0);
    VARINTS(body, s.address + cut, 0, (block + 2) * BLOCK, rest, rest, 0);
    pointer record = place_frame(file, block + 3, "CKPTSTEP", number, blob(body, root));
    if (rows)
        add_record(rows, fixed(KEY(o, "\200\0\0\0\0\0\0"), number, 1),
                   VARINTS(new_piece(o), 3, 1, number, 1, s.address, s.stored->size),
                   put_summary(put_pointer(new_piece(o), record), number));
    return record;
}

/* ---- The catalog and the headers ---- */

static pointer place_catalog(uint8_t *file, const craft_options *o, const piece *rows) {
    place(file, LEAF_BLOCK, rows);
    place(file, LEAF_BLOCK + 1, rows);
    piece *root = new_page(o, 1);
    pointer leaf = {(uint64_t)LEAF_BLOCK * BLOCK, rows->size, checksum(rows->data, rows->size)};
    add_record(root, KEY(o, "\200\0\0\0\0\0\0\1"), NULL, put_pointer(new_piece(o), leaf));
    uint64_t steps = o->pending ? 1 : 2;
    piece *body = fixed(flags(new_piece(o), 1), steps, 8);
    VARINTS(body, steps, steps + 1, (steps + 1) * BLOCK, steps + 1, 4, 2, 3, 1);
    if (!o->pending) VARINTS(body, 3, 1);
    pointer record = place_frame(file, 2, "CKPTCATL", 3, blob(body, root));
    memcpy(file + (size_t)3 * BLOCK, file + (size_t)2 * BLOCK, BLOCK);
    return record;
}

static piece *put_fixed_pointer(piece *p, pointer to) {
    return fixed(fixed(fixed(p, to.place, 8), to.length, 8), to.checksum, 8);
}

void craft_container(const char *path, craft_options options) {
    uint8_t *file = test_alloc((size_t)BLOCKS * BLOCK);
    piece *rows = new_page(&options, 0);
    place_step(file, &options, 1, rows);
    pointer second = place_step(file, &options, 2, options.pending ? NULL : rows);
    pointer catalog = place_catalog(file, &options, rows);
    for (uint64_t copy = 0; copy < 2; copy++) {
        piece *h = KEY(&options, "\211CKPT\r\n\032");
        craft_features bits = options.of_container;
        fixed(h, copy == 1 && options.version_of_b ? options.version_of_b : 1, 4);
        fixed(fixed(fixed(h, bits.ignorable, 4), bits.to_write, 4), bits.to_read, 4);
        fixed(raw(h, uuid, sizeof uuid), 3, 8);
        fixed(h, (uint64_t)(options.pending ? BLOCKS - STEP_BLOCKS : BLOCKS) * BLOCK, 8);
        put_fixed_pointer(fixed(h, (uint64_t)ZONE_BLOCKS * BLOCK, 8), catalog);
        if (options.pending) fixed(put_fixed_pointer(h, second), 1, 8);
        h->size = 504;
        place(file, copy, fixed(h, checksum(h->data, h->size), 8));
    }
    write_file(path, file, (size_t)BLOCKS * BLOCK);
}
