/* Step records (section 6) and the index (section 7). */
#include "reader.h"

#include "tests/spec/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { ARRAY = 1, SHARED = 2, UNTILED = 4, TEXT = 13, STRINGS = 17, VAST_ARRAYS = 1024 };
enum { SUBFILES = 512 };

summary take_summary(bytes *b) {
    summary s;
    s.serial = take_count(b);
    s.flags = take_varint(b) & (7 | LOCAL | PINNED);
    s.writers = take_count(b);
    s.entries = take_count(b);
    s.total_bytes = take_count(b);
    take_count(b);
    s.time = (int64_t)take_fixed(b, 8);
    s.label = take_blob(b);
    require(s.writers >= 1 && !memchr(s.label.at, 0, s.label.size), "the fields of a summary");
    return s;
}

/* SUB-1 and SUB-2. Links in the container's path are not resolved. */
static const char *take_subfile(const char *container, const step *s, bytes *b) {
    uint64_t serial = take_count(b);
    if (serial == 0) return NULL;
    require(s->to_read & SUBFILES, "SUB-1");
    uint64_t nonce = take_fixed(b, 8), lane = take_count(b), part = take_count(b);
    require(lane <= INT32_MAX && part <= INT32_MAX, "SUB-1");
    size_t room = strlen(container) + 80;
    char *path = allocate(room), suffix[24] = "";
    if (part > 0) snprintf(suffix, sizeof suffix, ".%" PRIu64, part);
    snprintf(path, room, "%s.d/%" PRIu64 "-%016" PRIx64 "/%" PRIu64 "%s", container, serial, nonce,
             lane, suffix);
    uses(serial == s->summary.serial ? "subfile" : "inherited subfile");
    if (lane > 0) uses("several lanes");
    return path;
}

step read_step(const char *path, bytes file, bytes body) {
    step s = {.file = file};
    take_varint(&body);
    bool has_parity = take_varint(&body) & 8192;
    s.to_read = take_varint(&body);
    require_known((s.to_read & ~(uint64_t)(VAST_ARRAYS | SUBFILES)) == 0, "feature of a step");
    s.number = (int64_t)take_fixed(&body, 8);
    s.summary = take_summary(&body);
    s.chunk_size = take_count(&body);
    require(s.chunk_size > 0 && s.chunk_size % BLOCK == 0, "chunk_size");
    take_count(&body);
    s.extent_count = take_count(&body);
    require(s.extent_count <= body.size, "ENC-1");
    s.extents = allocate(s.extent_count * sizeof(extent));
    for (uint64_t i = 0, end = 0; i < s.extent_count; i++) {
        extent *e = &s.extents[i];
        e->address = take_count(&body);
        e->subfile = take_subfile(path, &s, &body);
        e->offset = take_count(&body);
        e->length = take_count(&body);
        require(take_count(&body) <= e->length, "STP-3");
        e->age = take_count(&body);
        require(e->length > 0 && e->address >= end &&
                    (e->subfile || (e->offset % BLOCK == 0 && e->offset >= 2 * BLOCK)),
                "STP-1");
        end = e->address + e->length;
    }
    bytes root = take_blob(&body);
    if (has_parity) take_parity(&s, body);
    take_copies(&s, body);
    s.index = read_tree(root, load_address, &s);
    if (s.index.levels > 1) uses("index of two levels");
    if (s.index.levels > 2) uses("index of three levels");
    return s;
}

/* ---- The index ---- */

typedef struct {
    FILE *out;
    const step *step;
    bool in_full;
    size_t files, blocks; /* seen so far */
} printer;

typedef struct {
    const char *name;
    uint64_t size;
} element_type;

static element_type take_type(bytes *b, bool in_attribute) {
    static const element_type types[] = {
        {"i8", 1},   {"i16", 2}, {"i32", 4},  {"i64", 8},  {"u8", 1},  {"u16", 2},
        {"u32", 4},  {"u64", 8}, {"f32", 4},  {"f64", 8},  {"c64", 8}, {"c128", 16},
        {"text", 1}, {"f16", 2}, {"bf16", 2}, {"bool", 1}, {"text", 1}};
    uint64_t code = take_varint(b);
    require_known(code >= 1 && code <= STRINGS, "type");
    require(take_count(b) == types[code - 1].size && code != (in_attribute ? STRINGS : TEXT),
            "a type");
    if (code == STRINGS) uses("array of text");
    uses(types[code - 1].name);
    return types[code - 1];
}

static void check_name(bytes name) {
    require(!memchr(name.at, 0, name.size), "IDX-1");
    for (size_t from = 0, i = 0; i <= name.size; i++) {
        if (i < name.size && name.at[i] != '/') continue;
        require(i - from > 2 || memcmp(name.at + from, "..", i - from) != 0, "IDX-1");
        from = i + 1;
    }
}

static void begin_line(const printer *p, const char *kind, bytes name) {
    fprintf(p->out, "%" PRId64 " %s ", p->step->number, kind);
    print_quoted(p->out, name.at, name.size);
}

/* The records whose keys begin with `kind`, `name` and a NUL, with that cut off their keys. */
static records records_of(const step *s, char kind, bytes name) {
    uint8_t *key = allocate(name.size + 2);
    key[0] = (uint8_t)kind;
    memcpy(key + 1, name.at, name.size);
    size_t first = lower_bound(s->index, (bytes){key, name.size + 2});
    key[name.size + 1] = 1;
    records found = {.count = lower_bound(s->index, (bytes){key, name.size + 2}) - first};
    found.at = allocate(found.count * sizeof(record));
    for (size_t i = 0; i < found.count; i++) {
        found.at[i] = s->index.at[first + i];
        take(&found.at[i].key, name.size + 2);
    }
    return found;
}

typedef struct {
    box box;
    uint64_t writer, sequence;
    bytes data;
} block;

static int compare_blocks(const void *a, const void *b) {
    const block *x = a, *y = b;
    if (x->writer != y->writer) return x->writer < y->writer ? -1 : 1;
    return (x->sequence > y->sequence) - (x->sequence < y->sequence);
}

/* By writer and sequence, which is the order of the W records. */
static block *read_blocks(const step *s, bytes name, size_t ndims, uint64_t count) {
    records by_position = records_of(s, 'B', name), by_writer = records_of(s, 'W', name);
    require(by_position.count == count && by_writer.count == count, "IDX-2");
    block *blocks = allocate(count * sizeof(block));
    for (size_t i = 0; i < count; i++) {
        record r = by_position.at[i];
        require(r.box.ndims == ndims, "IDX-3");
        for (size_t d = 0; d < ndims; d++)
            require(take_ordinal(&r.key) == r.box.start[d], "IDX-2");
        blocks[i].box = r.box;
        blocks[i].writer = take_ordinal(&r.key);
        blocks[i].sequence = take_ordinal(&r.key);
        blocks[i].data = take_payload(s, &r.value);
        require(blocks[i].writer < s->summary.writers, "IDX-2");
    }
    qsort(blocks, count, sizeof(block), compare_blocks);
    for (size_t i = 0; i < count; i++) {
        record r = by_writer.at[i];
        require(take_ordinal(&r.key) == blocks[i].writer, "IDX-2");
        require(take_ordinal(&r.key) == blocks[i].sequence, "IDX-2");
        require(memcmp(&r.box, &blocks[i].box, sizeof(box)) == 0, "IDX-2");
    }
    return blocks;
}

typedef struct {
    size_t ndims;
    uint64_t shape[MAX_DIMS], elements, element_size;
    uint8_t *data, *covered;
    bool overlaps, vast;
} array;

/* The blocks of a vast array are only laid end to end, this one at `offset`. */
static void place_block(array *a, const block *b, uint64_t offset) {
    uint64_t elements = 1;
    for (size_t d = 0; d < a->ndims; d++) {
        require(b->box.count[d] > 0 && b->box.start[d] + b->box.count[d] <= a->shape[d], "IDX-3");
        require(!__builtin_mul_overflow(elements, b->box.count[d], &elements), "IDX-5");
    }
    require(elements <= b->data.size && b->data.size == elements * a->element_size, "IDX-3");
    if (a->vast) {
        require(offset + b->data.size <= a->elements * a->element_size, "the size of an array");
        memcpy(a->data + offset, b->data.at, b->data.size);
        return;
    }
    for (uint64_t i = 0; i < elements; i++) {
        uint64_t at = 0, stride = 1, rest = i;
        for (size_t d = a->ndims; d-- > 0; stride *= a->shape[d]) {
            at += (b->box.start[d] + rest % b->box.count[d]) * stride;
            rest /= b->box.count[d];
        }
        memcpy(a->data + at * a->element_size, b->data.at + i * a->element_size, a->element_size);
        a->overlaps |= a->covered[at];
        a->covered[at] = 1;
    }
}

static uint64_t print_array_entry(printer *p, bytes name, uint64_t flags, bytes value) {
    bool untiled = flags & UNTILED;
    element_type type = take_type(&value, false);
    array a = {.ndims = take_count(&value), .elements = 1, .element_size = type.size};
    require(a.ndims <= MAX_DIMS, "the limit on dimensions");
    require(a.ndims > 0 || strcmp(type.name, "text") != 0, "TYP-3");
    for (uint64_t d = 0, span = type.size; d < a.ndims; d++) {
        a.shape[d] = take_count(&value);
        a.elements *= a.shape[d];
        a.vast |= __builtin_mul_overflow(span, a.shape[d] + (a.shape[d] == 0), &span) ||
                  span > (uint64_t)1 << 62;
    }
    uint64_t size = take_count(&value), count = take_count(&value), found = 0;
    if (a.vast) {
        require(untiled && p->step->to_read & VAST_ARRAYS, "IDX-5");
        uses("vast array");
        a.elements = size / type.size;
    }
    a.covered = allocate(a.elements);
    a.data = allocate(a.elements * type.size);
    const block *blocks = read_blocks(p->step, name, a.ndims, count);
    for (const block *b = blocks; b < blocks + count; b++) {
        place_block(&a, b, found);
        found += b->data.size;
        begin_line(p, "block", name);
        print_block(p->out, b->writer, a.ndims, b->box.start, b->box.count);
    }
    bool has_hole = memchr(a.covered, 0, a.elements) != NULL;
    require(found == size, "the size of an array");
    require(untiled || (!has_hole && !a.overlaps), "IDX-4");
    require(!(flags & SHARED) || count == (a.elements > 0), "IDX-2");
    if (flags & SHARED) uses("shared array");
    if (has_hole) uses("array with a hole");
    if (a.overlaps) uses("array with an overlap");
    if (a.elements == 0) uses("empty array");
    static const char *const ranks[] = {"0-D", "1-D", "2-D", "3-D", "4-D",
                                        "5-D", "6-D", "7-D", "8-D"};
    uses(ranks[a.ndims]);
    p->blocks += count;
    begin_line(p, "array", name);
    print_array(p->out, type.name, a.ndims, a.shape, untiled);
    print_content(p->out, a.data, a.elements * type.size, p->in_full);
    return size;
}

static uint64_t print_file_entry(printer *p, bytes name, bool shared, bytes value) {
    uint64_t writer = take_count(&value);
    require(writer < p->step->summary.writers, "IDX-2");
    bytes data = take_payload(p->step, &value);
    if (shared) uses("shared file");
    if (data.size == 0) uses("empty file");
    p->files++;
    begin_line(p, "file", name);
    print_file(p->out, writer, shared);
    print_content(p->out, data.at, data.size, p->in_full);
    return data.size;
}

static void print_attribute(const printer *p, record r) {
    bytes owner = take_string(&r.key);
    if (owner.size > 0) check_name(owner);
    require(r.key.size > 0 && !memchr(r.key.at, 0, r.key.size), "IDX-1");
    element_type type = take_type(&r.value, true);
    bytes values = take_blob(&r.value);
    require(values.size % type.size == 0, "the size of an attribute");
    uses(owner.size > 0 ? "attribute with an owner" : "attribute of a step");
    begin_line(p, "attr", owner);
    print_attr(p->out, r.key.at, r.key.size, type.name);
    print_content(p->out, values.at, values.size, p->in_full);
}

static void check_file_record(const step *s, record r) {
    uint64_t writer = take_ordinal(&r.key), flags = take_varint(&r.value);
    uint8_t *key = allocate(r.key.size + 1);
    key[0] = 'E';
    memcpy(key + 1, r.key.at, r.key.size);
    bytes wanted = {key, r.key.size + 1};
    size_t found = lower_bound(s->index, wanted);
    require(found < s->index.count && compare(s->index.at[found].key, wanted) == 0, "IDX-2");
    bytes entry = s->index.at[found].value;
    require(take_varint(&entry) == flags && take_count(&entry) == writer &&
                take_count(&entry) == take_count(&r.value),
            "IDX-2");
}

void print_contents(FILE *out, const step *s, bool in_full) {
    printer p = {.out = out, .step = s, .in_full = in_full};
    uint64_t of_kind[UINT8_MAX + 1] = {0}, total = 0;
    for (size_t i = 0; i < s->index.count; i++) {
        record r = s->index.at[i];
        uint64_t kind = take_fixed(&r.key, 1);
        of_kind[kind]++;
        if (kind == 'F') check_file_record(s, r);
        if (kind != 'E') continue;
        check_name(r.key);
        uint64_t flags = take_varint(&r.value);
        total += flags & ARRAY ? print_array_entry(&p, r.key, flags, r.value)
                               : print_file_entry(&p, r.key, flags & SHARED, r.value);
    }
    require(of_kind['F'] == p.files && of_kind['B'] == p.blocks && of_kind['W'] == p.blocks,
            "IDX-2");
    require(of_kind['E'] == s->summary.entries && total == s->summary.total_bytes, "the summary");
    for (size_t i = 0; i < s->index.count; i++) {
        record r = s->index.at[i];
        if (take_fixed(&r.key, 1) == 'A') print_attribute(&p, r);
    }
}
