/* Cuts a workload's data into one rank's pieces. */
#include "data.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCK_EDGE = 8,
    MOST_BLOCKS_ACROSS = 20,
    GHOST_CELLS = 2,
    STRUCT_FIELDS = 3,
    POINTS = 1000,
    MOST_IDS = 10000000, /* for each rank */
    TINY_ARRAYS = 12,
    TINY_LENGTH = 16,
    SMALL_FILE_LEAST = 3072,
    SMALL_FILE_RANGE = 2048
};

typedef struct {
    bench_data *data;
    const bench_sizes *sizes;
    uint64_t rank, ranks;
    ckpt_box whole;
} plan;

static uint64_t at_least(uint64_t value, uint64_t least) {
    return value > least ? value : least;
}

static uint64_t blocks_across(const bench_sizes *sizes) {
    uint64_t across = (uint64_t)cbrt((double)sizes->blocks);
    return across < MOST_BLOCKS_ACROSS ? at_least(across, 1) : MOST_BLOCKS_ACROSS;
}

/* Near to a cube, and with room for every rank along each axis. */
static ckpt_box whole_array(const plan *p) {
    uint64_t elements = p->sizes->bytes / ckpt_type_size(p->data->type);
    uint64_t edge = at_least((uint64_t)llround(cbrt((double)elements)), p->ranks);
    uint64_t rows = edge, columns = edge;
    if (p->data->kind.odd) {
        rows |= 1;
        columns = rows + 6;
    }
    uint64_t planes = at_least(elements / (rows * columns), p->ranks) | p->data->kind.odd;
    if (p->data->kind.layout == BENCH_BLOCKS) {
        uint64_t across = blocks_across(p->sizes);
        rows = columns = across * BLOCK_EDGE;
        planes = p->sizes->blocks / (across * across) * p->ranks * BLOCK_EDGE;
    }
    return (ckpt_box){3, .shape = {planes, rows, columns}, .count = {planes, rows, columns}};
}

static void add(const plan *p, uint64_t entry, ckpt_box box) {
    bench_data *data = p->data;
    bench_piece piece = {.entry = entry, .box = box, .size = ckpt_type_size(data->type)};
    (void)snprintf(piece.name, sizeof piece.name, "%s%" PRIu64,
                   bench_holds_files(data) ? "file" : "array", entry);
    for (int d = 0; d < box.ndims; d++)
        piece.size *= box.count[d];
    if (data->pieces) data->pieces[data->count] = piece;
    data->count++;
    data->bytes += piece.size;
}

/* Narrows `box` to one of `parts` even parts along an axis. */
static ckpt_box part_of(ckpt_box box, int axis, uint64_t part, uint64_t parts) {
    uint64_t first = box.count[axis] * part / parts, end = box.count[axis] * (part + 1) / parts;
    box.start[axis] += first;
    box.count[axis] = end - first;
    return box;
}

static ckpt_box line(uint64_t length) {
    return (ckpt_box){1, .shape = {length}, .count = {length}};
}

static void add_skewed(const plan *p) {
    ckpt_box first = p->whole, rest = p->whole;
    uint64_t others = p->ranks - 1;
    if (others == 0) {
        add(p, 0, first);
        return;
    }
    rest.count[0] = at_least(p->whole.count[0] / 10, others);
    rest.start[0] = first.count[0] -= rest.count[0];
    add(p, 0, p->rank == 0 ? first : part_of(rest, 0, p->rank - 1, others));
}

static void add_blocks(const plan *p) {
    uint64_t across = blocks_across(p->sizes), layers = p->whole.shape[0] / BLOCK_EDGE;
    for (uint64_t i = p->rank; i < layers * across * across; i += p->ranks) {
        ckpt_box layer = part_of(p->whole, 0, i / across / across, layers);
        add(p, 0, part_of(part_of(layer, 1, i / across % across, across), 2, i % across, across));
    }
}

static ckpt_box thinned(ckpt_box box, int axis, uint64_t seed) {
    return part_of(box, axis, bench_scramble(seed) % box.shape[axis], box.shape[axis]);
}

static void add_points(const plan *p) {
    for (uint64_t i = p->rank * POINTS; i < (p->rank + 1) * POINTS; i++)
        add(p, 0, thinned(thinned(thinned(p->whole, 0, 3 * i), 1, 3 * i + 1), 2, 3 * i + 2));
}

static void add_small_files(const plan *p) {
    ckpt_box mine = part_of(line(p->sizes->files), 0, p->rank, p->ranks);
    for (uint64_t i = mine.start[0]; i < mine.start[0] + mine.count[0]; i++)
        add(p, i, line(SMALL_FILE_LEAST + bench_scramble(i) % SMALL_FILE_RANGE));
}

/* The box is an even slab, which tells only how many values the rank holds. */
static void add_shuffled(const plan *p) {
    uint64_t each = at_least(p->sizes->bytes / sizeof(double) / p->ranks, 1);
    add(p, 0, part_of(line((each < MOST_IDS ? each : MOST_IDS) * p->ranks), 0, p->rank, p->ranks));
}

/* A permutation of the numbers below `total`: a Feistel network, applied until it lands there. */
static int64_t shuffled(uint64_t n, uint64_t total) {
    unsigned half = 1;
    while (total >> 2 * half > 0)
        half++;
    uint64_t mask = (UINT64_C(1) << half) - 1;
    do
        for (uint64_t round = 0; round < 4; round++)
            n = (n & mask) << half | ((n >> half ^ bench_scramble(4 * (n & mask) + round)) & mask);
    while (n >= total);
    return (int64_t)n;
}

static ckpt_status make_ids(bench_data *data) {
    const ckpt_box *box = &data->pieces->box;
    data->ids = malloc(box->count[0] * sizeof *data->ids);
    for (uint64_t i = 0; data->ids && i < box->count[0]; i++)
        data->ids[i] = shuffled(box->start[0] + i, box->shape[0]);
    return data->ids ? CKPT_OK : CKPT_NO_MEMORY();
}

static void add_pieces(const plan *p, bench_layout layout) {
    p->data->count = 0;
    p->data->bytes = 0;
    switch (layout) {
    case BENCH_SLABS:
    case BENCH_GHOSTS:
    case BENCH_FIELDS: add(p, 0, part_of(p->whole, 0, p->rank, p->ranks)); break;
    case BENCH_COLUMNS: add(p, 0, part_of(p->whole, 2, p->rank, p->ranks)); break;
    case BENCH_SKEWED: add_skewed(p); break;
    case BENCH_BLOCKS: add_blocks(p); break;
    case BENCH_SLICES:
        for (int axis = 0; axis < 3; axis++)
            add(p, 0, thinned(p->whole, axis, 3 * p->rank + (uint64_t)axis));
        break;
    case BENCH_POINTS: add_points(p); break;
    case BENCH_TINY:
        for (uint64_t i = 0; i < TINY_ARRAYS; i++)
            add(p, i, part_of(line(TINY_LENGTH * p->ranks), 0, p->rank, p->ranks));
        break;
    case BENCH_SHUFFLED: add_shuffled(p); break;
    case BENCH_SMALL_FILES: add_small_files(p); break;
    case BENCH_RANK_FILES: add(p, p->rank, line(at_least(p->sizes->bytes / p->ranks, 1))); break;
    }
}

/* Gives the one piece its strides, and returns the bytes that it then spans. */
static uint64_t spread_out(const bench_data *data) {
    ckpt_box *box = &data->pieces[0].box;
    uint64_t span = ckpt_type_size(data->type) * data->fields;
    for (int d = box->ndims - 1; d >= 0; d--) {
        box->stride[d] = (int64_t)span;
        span *= box->count[d] + 2 * data->margin;
    }
    return span;
}

ckpt_status bench_data_plan(bench_kind kind, bench_layout layout, const bench_sizes *sizes,
                            int rank, int ranks, bench_data *data) {
    bool files = layout == BENCH_SMALL_FILES || layout == BENCH_RANK_FILES;
    ckpt_type real = kind.single ? CKPT_F32 : CKPT_F64;
    *data = (bench_data){.kind = kind,
                         .type = files ? CKPT_U8 : real,
                         .margin = layout == BENCH_GHOSTS ? GHOST_CELLS : 0,
                         .fields = layout == BENCH_FIELDS ? STRUCT_FIELDS : 1};
    plan p = {data, sizes, (uint64_t)rank, (uint64_t)ranks, {0}};
    p.whole = whole_array(&p);
    add_pieces(&p, layout); /* only counts them */
    data->pieces = calloc(data->count + 1, sizeof *data->pieces);
    if (!data->pieces) return CKPT_NO_MEMORY();
    add_pieces(&p, layout);
    bool dense = data->margin == 0 && data->fields == 1;
    data->memory_size = (dense ? data->bytes : spread_out(data)) + 1;
    return CKPT_OK;
}

/* Plain malloc(), with no special alignment or pages: that is what programs hand to a library. */
ckpt_status bench_data_allocate(bench_data *data) {
    data->memory = malloc(data->memory_size);
    if (!data->memory) return CKPT_NO_MEMORY();
    bench_erase(data);
    uint8_t *next = data->origin = data->memory + data->kind.odd;
    for (size_t i = 0; i < data->count; i++) {
        const int64_t *stride = data->pieces[i].box.stride;
        data->pieces[i].first = next + data->margin * (uint64_t)(stride[0] + stride[1] + stride[2]);
        next += data->pieces[i].size;
    }
    return data->kind.layout == BENCH_SHUFFLED ? make_ids(data) : CKPT_OK;
}

void bench_data_free(bench_data *data) {
    free(data->pieces);
    free(data->ids);
    free(data->memory);
    *data = (bench_data){0};
}
