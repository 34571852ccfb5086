/* Every entry of a sample is a window into one pool of bytes, so writing one allocates nothing. */
#include "tests/api/sample.h"

#include <stdio.h>

enum {
    POOL_BYTES = 1 << 20,
    ENTRY_BYTES = 16 << 10, /* the most in any entry */
    ROWS = 36,
    COLUMNS = 40,
    ROOT_BYTES = 300,
    MAX_WRITERS = 8,
};

/* Which window: those below are the writers' files. */
enum { ROOT = MAX_WRITERS, FIELD, MESH, PARTICLES };

static const uint8_t *window(int version, int entry) {
    static uint8_t pool[POOL_BYTES];
    static rng filler;
    if (filler.state == 0) rng_fill(&filler, pool, sizeof pool);
    if (entry == MESH) version = 0;
    /* The first few versions share no bytes, so that each can be found in a container. */
    size_t slot = (size_t)version * (PARTICLES + 1) + (size_t)entry;
    return pool + slot * (ENTRY_BYTES + 8) % (POOL_BYTES - ENTRY_BYTES);
}

static size_t file_bytes(int version, int writer) {
    return 500 + (size_t)(version * 2713 + writer * 1409) % 9000;
}

static uint64_t particle_count(int version) {
    return 100 + (uint64_t)version * 37 % 400;
}

/* This rank's share of the rows of an array. */
static ckpt_box rows_of(const job *j, uint64_t rows, uint64_t columns) {
    uint64_t first = rows * (uint64_t)j->rank / (uint64_t)j->size;
    uint64_t end = rows * (uint64_t)(j->rank + 1) / (uint64_t)j->size;
    return (ckpt_box){2, {rows, columns}, {first, 0}, {end - first, columns}, {0}};
}

static size_t first_byte(const ckpt_box *box) {
    return box->start[0] * box->shape[1] * sizeof(double);
}

typedef struct {
    const char *name;
    ckpt_box box;
    const uint8_t *data;
    unsigned flags;
} sample_array;

enum { ARRAYS = 3 };

static sample_array array_of(const job *j, int version, int index) {
    sample_array arrays[ARRAYS] = {
        {"field", rows_of(j, ROWS, COLUMNS), window(version, FIELD), 0},
        {"mesh", rows_of(j, ROWS, COLUMNS), window(version, MESH), CKPT_COPY},
        {"particles", rows_of(j, particle_count(version), 3), window(version, PARTICLES),
         CKPT_JOINED},
    };
    arrays[index].data += first_byte(&arrays[index].box);
    return arrays[index];
}

typedef struct {
    char text[32];
} file_name;

static file_name name_of(int writer) {
    file_name name;
    snprintf(name.text, sizeof name.text, "rank/%d", writer);
    return name;
}

void put_sample(const job *j, ckpt_writer *w, int version) {
    CHECK(j->size <= MAX_WRITERS);
    ckpt_put_attr(w, NULL, "version", CKPT_I32, &version, 1);
    ckpt_put_file(w, name_of(j->rank).text, window(version, j->rank), file_bytes(version, j->rank),
                  0);
    ckpt_put_file(w, "root", window(version, ROOT), ROOT_BYTES, CKPT_SHARED);
    for (int i = 0; i < ARRAYS; i++) {
        sample_array array = array_of(j, version, i);
        ckpt_put_array(w, array.name, CKPT_F64, &array.box, array.data, array.flags);
    }
}

ckpt_status write_sample(const job *j, ckpt_container *c, int64_t number, int version,
                         unsigned flags) {
    ckpt_writer *w = NULL;
    CKPT_TRY(AGREED(j, ckpt_begin(c, number, "sample", CKPT_CHECKPOINT | flags, &w)));
    put_sample(j, w, version);
    return AGREED(j, ckpt_commit(w, true));
}

void append_samples(const job *j, const char *options, int first, int last) {
    ckpt_container *c = open_container(j, CKPT_APPEND, options);
    for (int number = first; number <= last; number++)
        CHECK_OK(write_sample(j, c, number, number, 0));
    CHECK_OK(ckpt_close(c));
}

/* Bytes that were asked for, and what they should turn out to be. */
typedef struct {
    const uint8_t *expected;
    size_t size;
    uint8_t got[ENTRY_BYTES];
} request;

static void *expect(request *next, const uint8_t *expected, size_t size) {
    next->expected = expected;
    next->size = size;
    return memset(next->got, 0, size);
}

static request *request_all(const job *j, ckpt_reader *r, int version, request *next) {
    for (int writer = j->rank; writer < ckpt_reader_step(r)->writers; writer += j->size) {
        size_t size = file_bytes(version, writer);
        ckpt_get_file(r, name_of(writer).text, 0, size,
                      expect(next++, window(version, writer), size));
    }
    ckpt_get_file(r, "root", 0, ROOT_BYTES, expect(next++, window(version, ROOT), ROOT_BYTES));
    /* Reversed, so that what a rank wrote is not what it reads. */
    job mirror = *j;
    mirror.rank = j->size - 1 - j->rank;
    for (int i = 0; i < ARRAYS; i++) {
        sample_array array = array_of(&mirror, version, i);
        size_t size = array.box.count[0] * array.box.count[1] * sizeof(double);
        ckpt_get_array(r, array.name, CKPT_F64, &array.box, expect(next++, array.data, size), 0);
    }
    return next;
}

ckpt_status read_sample(const job *j, ckpt_reader *r, int *version) {
    request requests[MAX_WRITERS + 1 + ARRAYS], *end = requests;
    const void *value = NULL;
    if (ckpt_get_attr(r, NULL, "version", CKPT_I32, &value, NULL) == CKPT_OK) {
        *version = *(const int32_t *)value;
        end = request_all(j, r, *version, requests);
    }
    CKPT_TRY(AGREED(j, ckpt_finish(r, true)));
    CHECK_THAT(end > requests, "a failed read was forgotten");
    for (const request *each = requests; each < end; each++)
        CHECK_THAT(memcmp(each->got, each->expected, each->size) == 0,
                   "request %td of version %d gave wrong bytes", each - requests, *version);
    return CKPT_OK;
}

ckpt_status restart_sample(const job *j, ckpt_container *c, int *version) {
    ckpt_status status = CKPT_ECORRUPT;
    while (status == CKPT_ECORRUPT) {
        ckpt_reader *r = NULL;
        CKPT_TRY(AGREED(j, ckpt_restart(c, &r)));
        status = read_sample(j, r, version);
    }
    return status;
}

void check_sample(const job *j, ckpt_container *c, int64_t number, int version) {
    int found = -1;
    CHECK_OK(read_sample(j, select_step(c, number), &found));
    CHECK_EQ(found, version);
}

void check_restart(const job *j, ckpt_container *c, int version) {
    int found = -1;
    CHECK_OK(restart_sample(j, c, &found));
    CHECK_EQ(found, version);
}

void damage_sample(const job *j, int version) {
    if (leads(j)) flip_byte(j->path, find_bytes(j->path, window(version, j->size - 1), 64));
    meet(j);
}
