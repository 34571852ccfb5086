/* Reads, verifies, repairs, copies, salvages and changes a container whose checksums always match;
 * sparse.h has the input's form. Besides having no crash, leak, hang or huge allocation, it holds
 * the library to this: what verifies can be read, a committed step reads back, and changes keep a
 * sound file sound. */
#include "fuzz.h"

#include "ckpt_tools.h"
#include "sparse.h"
#include "src/read/reader.h"
#include "src/tier/tier.h"
#include "tests/support/verify_whole.h"
#include "util/bytes.h"
#include "util/paths.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SAMPLE_BYTES = 3 * SPARSE_BLOCK,
    NEW_STEP = 777,
    MOST_OFFERS = 1000,
    MOST_SUBFILES = 12,
    ROWS = 4,
    MOST_GROWTH = 16 << 20
};

static char path[SCRATCH_PATH_BYTES], root[SCRATCH_PATH_BYTES], rescue_path[SCRATCH_PATH_BYTES],
    node[SCRATCH_PATH_BYTES];

/* What is done with an input. It follows from the size, which a fuzzer varies anyway. */
typedef struct {
    bool rebuilds; /* copies, salvages and compacts, which takes longer than all the rest */
    bool has_subfiles, has_node, has_parity;
    size_t lost; /* this subfile is missing, and this bundle of each local step */
} variant;

static variant variant_for(size_t size) {
    return (variant){size % 8 == 0, size % 3 == 1, size % 5 < 2, size % 11 < 3, size % 7};
}

static const char *options_for(variant how) {
    static char options[PATH_MAX + 200];
    bool has_parity = how.has_parity && ckpt__code_check((ckpt_code){2, 1}) == CKPT_OK;
    (void)snprintf(options, sizeof options,
                   "sync=off chunk=4096 align=4096 incremental=on keep=2 subfiles=%d %s %s%s",
                   how.has_subfiles, has_parity ? "parity=2+1" : "",
                   how.has_node ? "threads=off local_dir=" : "", how.has_node ? node : "");
    return options;
}

static void name_files(void) {
    name_scratch(path, "a.ckpt");
    name_scratch(root, "a.ckpt.d");
    name_scratch(rescue_path, "b.ckpt");
    name_scratch(node, "node");
}

typedef struct {
    size_t seen, lost;
} subfile_maker;

/* The first few subfiles that the input lists exist, at most a few sectors long. */
static ckpt_status make_subfile(void *context, const ckpt_subfile_info *subfile) {
    subfile_maker *maker = context;
    if (maker->seen == MOST_SUBFILES) return CKPT_ELIMIT;
    if (maker->seen++ == maker->lost) return CKPT_OK;
    FILE *out = ckpt__make_parents(subfile->path) == CKPT_OK ? fopen(subfile->path, "wb") : NULL;
    off_t length = (off_t)ckpt__min(subfile->length, (uint64_t)2 * SAMPLE_BYTES);
    insist(out && fclose(out) == 0 && truncate(subfile->path, length) == 0, "a subfile is made");
    return CKPT_OK;
}

/* The one node has the small ones among a step's first bundles. */
static void make_bundles(ckpt_container *c, int64_t number, size_t lost) {
    ckpt_contents step = {0};
    ckpt_holdings h = {0};
    const ckpt_shelf *shelf = &c->tier->shelf;
    if (ckpt__open_step_here(c, number, &step) == CKPT_OK && step.record.copies.extents.size > 0 &&
        ckpt__holdings_init(&h, c, shelf, step.volume, &step.record) == CKPT_OK &&
        ckpt__shelf_make(shelf, ckpt__holdings_id(&h, 0)) == CKPT_OK)
        for (size_t i = 0; i < ckpt__min(2 * h.lanes, MOST_SUBFILES); i++) {
            ckpt_bundle bundle = ckpt__holdings_bundle(&h, i);
            bundle.access = CKPT_ACCESS_WRITE;
            if (i != lost && bundle.length <= (uint64_t)8 * SAMPLE_BYTES)
                (void)ckpt__bundle_create(&bundle);
            ckpt__bundle_free(&bundle);
        }
    ckpt__holdings_free(&h);
    ckpt__contents_close(&step);
}

static void make_other_files(variant how) {
    ckpt_container *c = NULL;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    subfile_maker maker = {.lost = how.lost};
    insist(ckpt__remove_tree(root) == CKPT_OK && ckpt__remove_tree(node) == CKPT_OK &&
               mkdir(node, 0700) == 0,
           "the last input's files go");
    if (ckpt_open_serial(path, CKPT_READ, options_for(how), &c) == CKPT_OK)
        (void)ckpt_list_steps(c, &steps, &count);
    for (size_t i = 0; i < count; i++) {
        (void)ckpt_each_subfile(c, steps[i].number, make_subfile, &maker);
        if (how.has_node) make_bundles(c, steps[i].number, how.lost);
    }
    (void)ckpt_close(c);
}

/* ---- Reading ---- */

typedef struct {
    ckpt_reader *reader;
    bool verified;
    const ckpt_entry *entry;
} visit;

static uint8_t sample[SAMPLE_BYTES];

static void note(const visit *v, ckpt_status status) {
    insist(!v->verified || status == CKPT_OK, "what verifies can be read");
}

/* At most SAMPLE_BYTES at the start or the end of the array. */
static ckpt_box corner_of(const ckpt_entry *array, bool at_end) {
    ckpt_box box = {.ndims = array->ndims};
    uint64_t room = SAMPLE_BYTES / ckpt_type_size(array->type);
    for (int d = array->ndims - 1; d >= 0; d--) {
        box.count[d] = ckpt__min(array->shape[d], d > 0 ? ckpt__min(room, 40) : room);
        box.start[d] = at_end ? array->shape[d] - box.count[d] : 0;
        room /= ckpt__max(box.count[d], 1);
    }
    return box;
}

static ckpt_status read_block(void *context, const ckpt_block *block) {
    visit *v = context;
    uint64_t size = ckpt__min(block->size, SAMPLE_BYTES);
    return ckpt_read_block(v->reader, v->entry->name, block, block->size - size, size, sample);
}

static ckpt_status take_bytes(void *context, uint64_t offset, size_t size, void *bytes) {
    (void)context;
    insist(offset + size <= SAMPLE_BYTES, "a mover gets only the bytes of its box");
    memcpy(sample + offset, bytes, size);
    return CKPT_OK;
}

static ckpt_status read_entry(void *context, const ckpt_entry *entry) {
    visit *v = context;
    ckpt_entry found;
    note(v, ckpt_stat(v->reader, entry->name, &found));
    if (!entry->is_array) {
        uint64_t size = ckpt__min(entry->size, SAMPLE_BYTES);
        note(v, ckpt_read_file(v->reader, entry->name, 0, size, sample));
        note(v, ckpt_get_file(v->reader, entry->name, entry->size - size, size, sample));
        return CKPT_OK;
    }
    ckpt_box first = corner_of(entry, false), last = corner_of(entry, true);
    note(v, ckpt_read_array(v->reader, entry->name, entry->type, &first, sample));
    note(v, ckpt_get_array(v->reader, entry->name, entry->type, &last, sample,
                           entry->untiled ? CKPT_UNTILED : 0));
    note(v, ckpt_get_array_to(v->reader, entry->name, entry->type, &first, take_bytes, NULL,
                              entry->untiled ? CKPT_UNTILED : 0));
    v->entry = entry;
    note(v, ckpt_each_block(v->reader, entry->name, read_block, v));
    const ckpt_box *boxes = NULL;
    size_t count = 0;
    note(v, ckpt_writer_blocks(v->reader, entry->name, 0, &boxes, &count));
    note(v, ckpt_array_blocks(v->reader, entry->name, &last, &boxes, &count));
    return CKPT_OK;
}

static ckpt_status read_attr(void *context, const char *owner, const ckpt_attr *attr,
                             const void *values) {
    const visit *v = context;
    const ckpt_attr *all = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_attrs(v->reader, owner, &all, &count));
    return ckpt_get_attr(v->reader, owner, attr->key, attr->type, &values, &count);
}

static void read_and_finish(visit *v) {
    const ckpt_entry *entries = NULL;
    size_t count = 0;
    note(v, ckpt_each_entry(v->reader, NULL, read_entry, v));
    note(v, ckpt_each_attr(v->reader, read_attr, v));
    note(v, ckpt_list(v->reader, NULL, &entries, &count));
    note(v, ckpt_assigned_files(v->reader, &entries, &count));
    note(v, ckpt_finish(v->reader, true));
}

/* A sound array need not be ragged rows, nor have values that fit, so these gets may fail. Each has
 * a fetch of its own, and the first failure ends them. */
static ckpt_status get_by_id(ckpt_reader *reader, const ckpt_entry *entry) {
    static const char suffix[] = "/offsets";
    static char name[CKPT_MAX_NAME + 1];
    static int64_t offsets[ROWS + 1];
    if (!entry->is_array || entry->ndims == 0 || entry->shape[0] < 2 || entry->untiled)
        return CKPT_OK;
    int64_t last = (int64_t)entry->shape[0] - 2, ids[ROWS] = {last, 0, last / 2, last};
    const char *base = ckpt__path_base(entry->name);
    uint64_t width = 1, room = SAMPLE_BYTES / sizeof(double[2]);
    for (int d = 1; d < entry->ndims; d++)
        width = ckpt__min(width, room) * ckpt__min(entry->shape[d], room);
    ckpt_type type = ckpt_is_numeric(entry->type) ? CKPT_C128 : entry->type;
    if (base > entry->name && strcmp(base - 1, suffix) == 0) {
        (void)snprintf(name, sizeof name, "%.*s", (int)(base - 1 - entry->name), entry->name);
        CKPT_TRY(
            ckpt_get_ragged(reader, name, type, ids, ROWS, offsets, sample, room, CKPT_CONVERT));
        CKPT_TRY(ckpt_fetch(reader));
        for (int i = 0; i < ROWS; i++)
            insist(offsets[i] <= offsets[i + 1] && offsets[i + 1] <= (int64_t)room,
                   "ragged rows lie in their buffer");
    } else if (width < room / ROWS) {
        CKPT_TRY(ckpt_get_rows(reader, entry->name, type, width, ids, ROWS, sample, CKPT_CONVERT));
    }
    return ckpt_fetch(reader);
}

static void get_rows_and_finish(ckpt_reader *r) {
    const ckpt_entry *entries = NULL;
    size_t count = 0;
    ckpt_status status = ckpt_list(r, NULL, &entries, &count);
    for (size_t i = 0; status == CKPT_OK && i < count; i++)
        status = get_by_id(r, &entries[i]);
    (void)ckpt_finish(r, true);
}

static void check_map(void *context, const ckpt_map *map) {
    (void)context;
    uint64_t end = 0;
    for (size_t i = 0; i < map->count && map->regions[i].offset == end; i++)
        end += map->regions[i].length;
    insist(end == map->length, "the regions of a map follow each other");
}

static bool is_sound(ckpt_container *c) {
    return verify_whole(c, &(ckpt_verify_hooks){.threads = 1}) == CKPT_OK;
}

/* Tells whether the container verifies. */
static bool read_container(variant how) {
    ckpt_container *c = NULL;
    if (ckpt_open_serial(path, CKPT_READ, options_for(how), &c) != CKPT_OK) return false;
    bool sound = is_sound(c);
    visit v = {.verified = sound};
    const ckpt_step *steps = NULL;
    size_t count = 0;
    note(&v, ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++) {
        v.verified = sound && !(steps[i].flags & CKPT_LOCAL);
        note(&v, ckpt_select(c, steps[i].number, &v.reader));
        if (v.reader) read_and_finish(&v);
        if (ckpt_select(c, steps[i].number, &v.reader) == CKPT_OK) get_rows_and_finish(v.reader);
    }
    (void)ckpt_each_map(c, check_map, NULL);
    if (count > 0) (void)ckpt_dry_run(c, &steps->number, 1, &(ckpt_dry_run_result){0});
    /* Verification does not cover a pending step, which a restart may offer. */
    v.verified = false;
    if (ckpt_restart(c, &v.reader) == CKPT_OK) read_and_finish(&v);
    for (size_t offers = 0; ckpt_restart(c, &v.reader) == CKPT_OK; offers++) {
        insist(offers < MOST_OFFERS, "restart runs out of steps to offer");
        (void)ckpt_finish(v.reader, false);
    }
    insist(ckpt_close(c) == CKPT_OK, "a reader closes");
    return sound;
}

/* ---- Writing ---- */

static void append_step(ckpt_container *c, bool sound) {
    uint8_t written[SAMPLE_BYTES];
    memset(written, 0, sizeof written);
    written[0] = 1;
    written[SAMPLE_BYTES - 1] = 2;
    ckpt_writer *w = NULL;
    if (ckpt_begin(c, NEW_STEP, NULL, CKPT_CHECKPOINT | CKPT_REPLACE, &w) != CKPT_OK) return;
    (void)ckpt_put_file(w, "state", written, sizeof written, 0);
    if (ckpt_commit(w, true) != CKPT_OK || !sound) return;
    visit v = {.verified = true};
    memset(sample, 0, sizeof sample);
    note(&v, ckpt_select(c, NEW_STEP, &v.reader));
    note(&v, ckpt_get_file(v.reader, "state", 0, sizeof written, sample));
    note(&v, ckpt_finish(v.reader, true));
    insist(memcmp(sample, written, sizeof written) == 0, "a committed step reads back");
}

static void check_growth(const char *file) {
    struct stat info;
    insist(stat(file, &info) == 0 && info.st_size < MOST_GROWTH, "the file stays small");
}

static void salvage_container(void) {
    ckpt_container *to = NULL;
    insist(ckpt_open_serial(rescue_path, CKPT_CREATE, "sync=off", &to) == CKPT_OK,
           "a new container opens");
    /* It goes by checksums, so what it takes from this input need not verify. */
    (void)ckpt_salvage(path, to, &(ckpt_salvage_hooks){0});
    (void)ckpt_close(to);
    check_growth(rescue_path);
    (void)unlink(rescue_path);
}

/* A small file can hold a large entry, which a copy may have to write out. */
static void copy_container(void) {
    ckpt_container *from = NULL, *to = NULL;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    insist(ckpt_open_serial(rescue_path, CKPT_CREATE, "sync=off align=4096", &to) == CKPT_OK,
           "a new container opens");
    if (ckpt_open_serial(path, CKPT_READ, NULL, &from) == CKPT_OK &&
        ckpt_list_steps(from, &steps, &count) == CKPT_OK && count > 0 && steps->bytes < MOST_GROWTH)
        (void)ckpt_copy_steps(from, to, &steps->number, 1, (ckpt_meter){0});
    insist(is_sound(to), "a copy is sound");
    (void)ckpt_close(from);
    (void)ckpt_close(to);
    (void)unlink(rescue_path);
}

static void change_container(bool sound, variant how) {
    ckpt_container *c = NULL;
    if (ckpt_open_serial(path, CKPT_APPEND, options_for(how), &c) != CKPT_OK) return;
    /* Opening may have committed a pending step. */
    sound = sound && is_sound(c);
    if (!sound && ckpt_repair(c, NULL) == CKPT_OK) sound = is_sound(c);
    /* A drained step has the zeros of the made-up bundles. */
    const ckpt_step *steps = NULL;
    size_t count = 0;
    (void)ckpt_list_steps(c, &steps, &count);
    for (size_t i = 0; i < count; i++)
        sound &= !how.has_node || !(steps[i].flags & CKPT_LOCAL);
    if (how.has_node) (void)ckpt_drain(c);
    visit v = {0};
    if (ckpt_restart(c, &v.reader) == CKPT_OK) read_and_finish(&v);
    append_step(c, sound);
    insist(!sound || is_sound(c), "appending keeps a container sound");
    (void)ckpt_set_current(c, 2);
    (void)ckpt_truncate(c, 2);
    insist(!sound || is_sound(c), "truncating keeps a container sound");
    if (how.rebuilds) (void)ckpt_compact(c, (ckpt_meter){0});
    insist(!how.rebuilds || !sound || is_sound(c), "compacting keeps a container sound");
    (void)ckpt_close(c);
    check_growth(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!path[0]) name_files();
    if (size == 0) return 0;
    write_container(path, data, size);
    variant how = variant_for(size);
    make_other_files(how);
    bool sound = read_container(how);
    if (how.rebuilds && sound) copy_container();
    if (how.rebuilds) salvage_container();
    change_container(sound, how);
    return 0;
}
