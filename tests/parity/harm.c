#include "harm.h"

#include "src/read/reader.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { FILE_BYTES = 5000, TINY_BYTES = 40, GROWTH = 3001 };

static size_t size_on(content what, int rank) {
    return what.bytes + (size_t)rank * GROWTH;
}

static ckpt_box box_of(const job *j, content what) {
    ckpt_box box = {1, .count = {size_on(what, j->rank)}};
    for (int rank = 0; rank < j->size; rank++) {
        box.shape[0] += size_on(what, rank);
        if (rank < j->rank) box.start[0] += size_on(what, rank);
    }
    return box;
}

/* Half of each byte is noise, so that the array compresses. Free the result. */
static uint8_t *array_of(const job *j, content what, int64_t number) {
    size_t size = size_on(what, j->rank);
    uint8_t *bytes = malloc(size);
    rng_fill(&(rng){(uint64_t)j->rank + 1}, bytes, size);
    rng_fill(&(rng){(uint64_t)(100 * number + j->rank)}, bytes + size / 2, size / 4);
    for (size_t i = 0; i < size; i++)
        bytes[i] &= 0x1e;
    return bytes;
}

/* File 0 is the larger one. */
static size_t make_file(const job *j, int64_t number, int index, char name[64],
                        uint8_t bytes[FILE_BYTES]) {
    size_t size = index == 0 ? FILE_BYTES : TINY_BYTES;
    (void)snprintf(name, 64, "files/of/rank-%d/number-%d", j->rank, index);
    rng_fill(&(rng){(uint64_t)(((number * 64) + j->rank) * 100000 + index)}, bytes, size);
    return size;
}

ckpt_writer *put_step(const job *j, ckpt_container *c, content what, int64_t number) {
    static uint8_t *borrowed;
    ckpt_writer *w = begin_checkpoint(c, number);
    ckpt_box box = box_of(j, what);
    free(borrowed);
    borrowed = array_of(j, what, number);
    CHECK_OK(ckpt_put_array(w, "u", CKPT_U8, &box, borrowed, 0));
    for (int i = 0; i <= what.tiny_files; i++) {
        char name[64];
        uint8_t bytes[FILE_BYTES];
        size_t size = make_file(j, number, i, name, bytes);
        CHECK_OK(ckpt_put_file(w, name, bytes, size, CKPT_COPY));
    }
    return w;
}

void write_step(const job *j, ckpt_container *c, content what, int64_t number) {
    CHECK_OK(ckpt_commit(put_step(j, c, what, number), true));
}

ckpt_status get_step(const job *j, ckpt_reader *r, content what) {
    int64_t number = ckpt_reader_step(r)->number;
    ckpt_box box = box_of(j, what);
    size_t size = box.count[0];
    uint8_t *found = calloc(size + FILE_BYTES + (size_t)what.tiny_files * TINY_BYTES, 1);
    char name[64];
    uint8_t bytes[FILE_BYTES], *at = found + size;
    ckpt_status status = ckpt_get_array(r, "u", CKPT_U8, &box, found, 0);
    for (int i = 0; i <= what.tiny_files && status == CKPT_OK; i++) {
        size_t file_bytes = make_file(j, number, i, name, bytes);
        status = ckpt_get_file(r, name, 0, file_bytes, at);
        at += file_bytes;
    }
    status = AGREED(j, ckpt_finish(r, true));
    uint8_t *expected = array_of(j, what, number);
    CHECK(status != CKPT_OK || memcmp(found, expected, size) == 0);
    at = found + size;
    for (int i = 0; i <= what.tiny_files && status == CKPT_OK; i++) {
        size_t file_bytes = make_file(j, number, i, name, bytes);
        CHECK(memcmp(at, bytes, file_bytes) == 0);
        at += file_bytes;
    }
    free(expected);
    free(found);
    return status;
}

ckpt_status read_step(const job *j, content what, int64_t number) {
    ckpt_container *c = open_container(j, CKPT_READ, NULL);
    ckpt_reader *r = NULL;
    ckpt_failure outcome = {0};
    if (ckpt__remember(&outcome, ckpt_select(c, number, &r)) == CKPT_OK)
        ckpt__remember(&outcome, get_step(j, r, what));
    CHECK_OK(ckpt_close(c));
    return ckpt__recall(&outcome);
}

static void add_subfile(anatomy *a, const ckpt_contents *step, ckpt_subfile id) {
    ckpt_path root, path;
    CHECK_OK(ckpt__subfile_root(&step->volume->file, &root));
    CHECK_OK(ckpt__subfile_path(root.text, id, &path));
    for (size_t i = 0; i < a->subfile_count; i++)
        if (strcmp(a->subfiles[i], path.text) == 0) return;
    CHECK_BELOW(a->subfile_count, LENGTH_OF(a->subfiles));
    a->subfiles[a->subfile_count++] = text("%s", path.text);
}

anatomy anatomy_of(const char *path, int64_t number) {
    ckpt_container *c = NULL;
    ckpt_contents step = {0};
    CHECK_OK(ckpt_open_serial(path, CKPT_READ, NULL, &c));
    CHECK_OK(ckpt__open_step_here(c, number, &step));
    const ckpt_parity *p = &step.record.parity;
    const ckpt_pointer *record = &step.row.record;
    anatomy a = {text("%s", step.volume->file.path),
                 UINT64_MAX,
                 record->at,
                 record->at + ckpt__padded(record->length),
                 record->at,
                 step.row.twin,
                 ckpt__store_locate(&step.store, p->address, 1).offset,
                 .bands = CKPT_COUNT(ckpt_band, p->bands)};
    for (size_t i = 0; i < a.bands; i++)
        a.cell = ckpt__min(a.cell, CKPT_ITEMS(ckpt_band, p->bands)[i].cell);
    for (size_t i = 0; i < CKPT_COUNT(ckpt_extent, step.record.extents); i++) {
        const ckpt_extent *extent = &CKPT_ITEMS(ckpt_extent, step.record.extents)[i];
        if (ckpt__in_subfile(extent)) {
            add_subfile(&a, &step, extent->file);
            continue;
        }
        a.first = ckpt__min(a.first, extent->offset);
        a.end = ckpt__max(a.end, extent->offset + ckpt__padded(extent->length));
    }
    ckpt__contents_close(&step);
    CHECK_OK(ckpt_close(c));
    return a;
}

static void note_health(void *context, const ckpt_finding *finding) {
    health *worst = context;
    if (*worst != LOST) *worst = finding->repairable ? REPAIRABLE : LOST;
}

health health_of(const char *path, int64_t number) {
    ckpt_container *c = NULL;
    health worst = SOUND;
    CHECK_OK(ckpt_open_serial(path, CKPT_READ, NULL, &c));
    ckpt_status status =
        ckpt_verify_step(c, number, &(ckpt_verify_hooks){note_health, .context = &worst});
    CHECK_STATUS(status, worst == SOUND ? CKPT_OK : CKPT_ECORRUPT);
    CHECK_OK(ckpt_close(c));
    return worst;
}

ckpt_status repair(const char *path) {
    ckpt_container *c = NULL;
    ckpt_failure outcome = {0};
    CHECK_OK(ckpt_open_serial(path, CKPT_APPEND, "sync=off", &c));
    ckpt__remember(&outcome, ckpt_repair(c, NULL));
    CHECK_OK(ckpt_close(c));
    return ckpt__recall(&outcome);
}

static uint8_t *read_range(const char *file, uint64_t offset, uint64_t size) {
    uint8_t *bytes = malloc(size + 1);
    int fd = open(file, O_RDONLY | O_CLOEXEC);
    CHECK(pread(fd, bytes, size, (off_t)offset) == (ssize_t)size);
    close(fd);
    return bytes;
}

void harm(rng *r, const char *file, uint64_t offset, uint64_t size) {
    uint8_t *bytes = read_range(file, offset, size);
    uint64_t kind = rng_below(r, 4);
    if (kind < 2) rng_fill(r, bytes, size);
    if (kind == 2) memset(bytes, 0, size);
    for (uint64_t at = 0; kind == 3 && at < size; at += SECTOR)
        bytes[at + rng_below(r, ckpt__min(SECTOR, size - at))] ^= (uint8_t)(1 << rng_below(r, 8));
    int fd = open(file, O_WRONLY | O_CLOEXEC);
    CHECK(pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size);
    close(fd);
    free(bytes);
}

bool same_between(const char *a, const char *b, uint64_t first, uint64_t end) {
    uint8_t *x = read_range(a, first, end - first), *y = read_range(b, first, end - first);
    bool same = memcmp(x, y, end - first) == 0;
    free(x);
    free(y);
    return same;
}
