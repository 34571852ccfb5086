/* Headers, frames, the catalog, a pending step and series (sections 2, 3, 5, 8 and 9).
 *
 *     spec_reader [--node LOCAL_DIR]... [--full | --features] FILE...
 *
 * Prints the text that tests/spec/describe.h shows; with --full, long content too. --features lists
 * the parts of the format that the files use. Several files are a series, lowest first. The content
 * of a local step is read only if its nodes are given. No writer may be running. Exit status: 1
 * damaged, 2 bad usage, 3 too new or unreadable. */
#include "reader.h"

#include "tests/spec/print.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

enum { CHECKPOINT = 1, OUTPUT = 2, FAILED = 4, FRAME_HEAD = 56, MAX_FEATURES = 64 };
enum { LOCAL_STEPS = 4096 };

static jmp_buf *trial;
static const char *features[MAX_FEATURES];

void reject(const char *rule) {
    if (trial) longjmp(*trial, 1);
    fprintf(stderr, "damaged: %s\n", rule);
    exit(1);
}

bool is_on_trial(void) {
    return trial != NULL;
}

void require_known(bool known, const char *what) {
    if (known) return;
    fprintf(stderr, "too new: unknown %s\n", what);
    exit(3);
}

void uses(const char *feature) {
    size_t i = 0;
    while (i + 2 < MAX_FEATURES && features[i] && strcmp(features[i], feature) != 0)
        i++;
    features[i] = feature;
}

static uint64_t field(bytes b, size_t offset, size_t width) {
    bytes rest = slice(b, offset, width);
    return take_fixed(&rest, width);
}

static bool header_is_valid(bytes copy) {
    if (memcmp(copy.at, "\211CKPT\r\n\032", 8) != 0) return false;
    if (checksum(slice(copy, 0, 504)) != field(copy, 504, 8)) return false;
    require_known(field(copy, 8, 4) == 1, "version");
    uint64_t mark = field(copy, 48, 8), zone_end = field(copy, 56, 8);
    return mark % BLOCK == 0 && zone_end % BLOCK == 0 && 2 * BLOCK <= zone_end && zone_end <= mark;
}

static bytes choose_header(bytes file) {
    bytes a = slice(file, 0, BLOCK), b = slice(file, BLOCK, BLOCK);
    bool a_valid = header_is_valid(a), b_valid = header_is_valid(b);
    require(a_valid || b_valid, "HDR-1");
    bytes header = !b_valid || (a_valid && field(a, 40, 8) >= field(b, 40, 8)) ? a : b;
    require_known((field(header, 20, 4) & ~(uint64_t)LOCAL_STEPS) == 0, "feature of the container");
    require(file.size >= field(header, 48, 8), "HDR-4");
    return header;
}

typedef struct {
    const char *path;
    const char **nodes; /* ends with NULL */
    bytes file, header;
    FILE *out;
    bool in_full, has_current;
    int64_t current;
} container;

static pointer header_pointer(const container *c, size_t at) {
    return (pointer){field(c->header, at, 8), field(c->header, at + 8, 8),
                     field(c->header, at + 16, 8)};
}

static bool frame_is_sound(const container *c, bytes frame, pointer p, const char *magic) {
    return frame.size >= FRAME_HEAD && memcmp(frame.at, magic, 8) == 0 &&
           field(frame, 8, 8) == p.checksum && field(frame, 16, 8) == p.length &&
           field(frame, 24, 8) == p.place && memcmp(frame.at + 40, c->header.at + 24, 16) == 0 &&
           checksum(slice(frame, 16, frame.size - 16)) == p.checksum;
}

static bytes frame_body(const container *c, pointer p, const char *magic, uint64_t twin) {
    bytes frame = slice(c->file, p.place, p.length);
    if (twin > 0 && !frame_is_sound(c, frame, p, magic)) frame = slice(c->file, twin, p.length);
    require(frame_is_sound(c, frame, p, magic), "FRM-1");
    take(&frame, FRAME_HEAD);
    return frame;
}

static bytes load_catalog_page(const void *context, pointer p) {
    const container *c = context;
    bytes page = slice(c->file, p.place, p.length);
    if (checksum(page) != p.checksum) page = slice(c->file, p.place + padded(p.length), p.length);
    require(checksum(page) == p.checksum && p.place % BLOCK == 0, "CAT-1");
    return page;
}

static records read_catalog(container *c) {
    pointer place = header_pointer(c, 64);
    bytes body = frame_body(c, place, "CKPTCATL", place.place + padded(place.length));
    bool has_current = take_varint(&body) & 1;
    int64_t current = (int64_t)take_fixed(&body, 8);
    if (has_current) c->current = current;
    c->has_current |= has_current;
    uint64_t steps = take_count(&body);
    take_count(&body);
    take_count(&body);
    for (uint64_t holes = take_count(&body), end = 0; holes > 0; holes--) {
        end += take_count(&body);
        end += take_count(&body);
        if (end * BLOCK > field(c->header, 56, 8)) uses("hole between steps");
    }
    records rows = read_tree(take_blob(&body), load_catalog_page, c);
    require(rows.count == steps, "the number of steps");
    if (rows.count == 0) uses("no steps");
    if (rows.levels > 1) uses("catalog of two levels");
    return rows;
}

static int64_t number_of(record row) {
    require(row.key.size == 8, "the key of a row");
    uint64_t biased = 0;
    for (size_t i = 0; i < 8; i++)
        biased = biased << 8 | row.key.at[i];
    return (int64_t)(biased ^ (uint64_t)1 << 63);
}

static uint64_t role_of(uint64_t flags) {
    if (!(flags & CHECKPOINT)) return 0;
    if (flags & FAILED) return 1;
    return flags & OUTPUT ? 2 : 3;
}

static void print_whole_step(const container *c, const step *s, summary about) {
    print_step(c->out, s->number, about.label.at, about.label.size, (unsigned)about.flags,
               about.writers, about.time);
    print_contents(c->out, s, c->in_full);
}

/* PAR-6. Gives 0 if the row names none. */
static uint64_t twin_of(bytes extensions) {
    bytes value = find_extension(extensions, 3);
    return value.at ? take_fixed(&value, 8) : 0;
}

static void check_parity(const container *c, const step *s, pointer place, uint64_t twin) {
    require(*s->parity.healed || parity_matches(s), "PAR-4");
    if (twin == 0) return;
    bytes copy = load_unchecked(s, s->parity.twin, place.length);
    require(twin < place.place && compare(copy, slice(c->file, twin, place.length)) == 0 &&
                frame_is_sound(c, copy, place, "CKPTSTEP"),
            "PAR-6");
    uses("twin");
}

/* The container's parity is left to the drain (LOC-6). */
static void print_local_step(const container *c, step *s, summary about) {
    require(field(c->header, 20, 4) & LOCAL_STEPS, "LOC-1");
    uses("local step");
    s->parity.healed = NULL;
    print_step(c->out, s->number, about.label.at, about.label.size, (unsigned)about.flags,
               about.writers, about.time);
    if (!c->nodes[0]) {
        fprintf(c->out, "%" PRId64 " local\n", s->number);
        return;
    }
    use_copies(s, c->path, c->nodes);
    print_contents(c->out, s, c->in_full);
}

static void print_row(const container *c, record row) {
    pointer place = take_pointer(&row.value);
    summary about = take_summary(&row.value);
    uint64_t twin = twin_of(row.value);
    step s = read_step(c->path, c->file, frame_body(c, place, "CKPTSTEP", twin));
    require(s.number == number_of(row) && s.summary.serial == about.serial &&
                s.summary.writers == about.writers,
            "STP-4");
    box expected = {3, {role_of(about.flags), about.serial, 0}, {1, 1, 1}};
    if (s.extent_count > 0) {
        const extent *last = &s.extents[s.extent_count - 1];
        expected.start[2] = s.extents[0].address;
        expected.count[2] = last->address + last->length - expected.start[2];
    }
    require(memcmp(&row.box, &expected, sizeof(box)) == 0, "the box of a row");
    static const char *const roles[] = {"output", "failed step", "checkpoint and output",
                                        "checkpoint"};
    uses(roles[role_of(about.flags)]);
    if (about.flags & PINNED) {
        require(field(c->header, 16, 4) & 256, "CAT-6");
        uses("pinned step");
    }
    for (uint64_t tag; row.value.size > 0 && (tag = take_varint(&row.value)) != 0;) {
        bytes value = take_blob(&row.value);
        if (tag != 64) continue;
        require(take_fixed(&value, 8) < about.serial, "CAT-5");
        uses("abandoned checkpoint");
    }
    require(!(s.summary.flags & LOCAL), "LOC-1");
    if (about.flags & LOCAL) {
        print_local_step(c, &s, about);
        return;
    }
    if (s.copies.count > 0) uses("drained step");
    print_whole_step(c, &s, about);
    if (s.parity.m > 0) check_parity(c, &s, place, twin);
}

/* PND-2. NULL if there is no pending step, or it is not whole. */
static const step *try_pending(const container *c, FILE *nowhere) {
    if (header_pointer(c, 88).length == 0) return NULL;
    jmp_buf back;
    if (setjmp(back) != 0) {
        trial = NULL;
        uses("unfinished pending step");
        return NULL;
    }
    trial = &back;
    step *s = allocate(sizeof *s);
    *s = read_step(c->path, c->file, frame_body(c, header_pointer(c, 88), "CKPTSTEP", 0));
    print_contents(nowhere, s, false);
    trial = NULL;
    uses("pending step");
    return s;
}

static void print_container(container *c, FILE *nowhere) {
    c->header = choose_header(c->file);
    records rows = read_catalog(c);
    for (size_t i = 0; i < rows.count; i++)
        print_row(c, rows.at[i]);
    const step *pending = try_pending(c, nowhere);
    if (!pending || role_of(pending->summary.flags) < 2) return;
    fputs("pending ", c->out);
    print_whole_step(c, pending, pending->summary);
}

bytes read_whole(const char *path) {
    FILE *in = fopen(path, "rb");
    long size = in && fseek(in, 0, SEEK_END) == 0 ? ftell(in) : -1;
    uint8_t *data = size >= 0 && fseek(in, 0, SEEK_SET) == 0 ? allocate((uint64_t)size) : NULL;
    bool is_read = data && fread(data, 1, (size_t)size, in) == (size_t)size;
    if (in && fclose(in) != 0) is_read = false;
    return is_read ? (bytes){data, (size_t)size} : (bytes){0};
}

int main(int argc, char **argv) {
    const char **nodes = allocate((size_t)argc * sizeof *nodes);
    for (size_t i = 0; argc > 2 && strcmp(argv[1], "--node") == 0; argc -= 2, argv += 2)
        nodes[i++] = argv[2];
    bool in_full = argc > 1 && strcmp(argv[1], "--full") == 0;
    bool list_features = argc > 1 && strcmp(argv[1], "--features") == 0;
    int first = in_full || list_features ? 2 : 1;
    FILE *nowhere = fopen("/dev/null", "w");
    if (first >= argc || !nowhere) {
        fputs("usage: spec_reader [--node LOCAL_DIR]... [--full | --features] FILE...\n", stderr);
        return 2;
    }
    container c = {.nodes = nodes, .out = list_features ? nowhere : stdout, .in_full = in_full};
    for (int i = first; i < argc; i++) {
        c.file = read_whole(c.path = argv[i]);
        if (!c.file.at) {
            perror(c.path);
            return 3;
        }
        print_container(&c, nowhere);
    }
    if (c.has_current) fprintf(c.out, "current %" PRId64 "\n", c.current);
    for (size_t i = 0; list_features && features[i]; i++)
        puts(features[i]);
    return fclose(nowhere) == 0 && fflush(stdout) == 0 ? 0 : 3;
}
