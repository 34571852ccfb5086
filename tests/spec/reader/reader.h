/* A second reader, written from spec/format.md and sharing no code with the library. It is plain
 * and slow: the file is held in memory, every rule is checked, and the first breach ends the
 * run. */
#ifndef CKPT_TESTS_SPEC_READER_H
#define CKPT_TESTS_SPEC_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { BLOCK = 4096, MAX_DIMS = 8 };

/* ---- bytes.c: section 1 ---- */

enum { LOCAL = 16, PINNED = 32 };

typedef struct {
    const uint8_t *at;
    size_t size;
} bytes;

typedef struct {
    uint64_t place, length, checksum;
} pointer;

typedef struct {
    size_t ndims;
    uint64_t start[MAX_DIMS], count[MAX_DIMS];
} box;

/* Zeroed memory that lasts until the run ends. */
void *allocate(uint64_t size);
uint64_t checksum(bytes b);
uint64_t padded(uint64_t size);
int compare(bytes a, bytes b);
bytes slice(bytes whole, uint64_t offset, uint64_t size);

/* Each takes its field off the front. */
bytes take(bytes *b, uint64_t size);
uint64_t take_fixed(bytes *b, size_t width);
uint64_t take_varint(bytes *b);
/* A varint that ENC-1 bounds. */
uint64_t take_count(bytes *b);
bytes take_blob(bytes *b);
uint64_t take_ordinal(bytes *b);
pointer take_pointer(bytes *b);
/* Up to a NUL, which is taken too. */
bytes take_string(bytes *b);
box parse_box(bytes b);
/* ENC-2. NULL at `at` if there is none. */
bytes find_extension(bytes extensions, uint64_t wanted);

/* ---- tree.c: section 4 ---- */

typedef struct {
    bytes key, value;
    box box;
} record;

typedef struct {
    record *at;
    size_t count;
    unsigned levels;
} records;

/* Gives the checked bytes of a child page. */
typedef bytes (*page_loader)(const void *context, pointer p);

/* All leaf records, in order. */
records read_tree(bytes root, page_loader load, const void *context);
/* The index of the first record whose key is not below `key`. */
size_t lower_bound(records all, bytes key);

/* ---- step.c and payload.c: sections 6 and 7 ---- */

typedef struct {
    uint64_t serial, flags, writers, entries, total_bytes;
    int64_t time;
    bytes label;
} summary;

typedef struct {
    uint64_t cell, groups;
} band;

typedef struct {
    uint64_t position, address, length;
} run;

typedef struct {
    uint64_t k, m, twin, address; /* m is 0 without parity */
    band *bands;
    run *runs;
    size_t band_count, run_count;
    bool *healed; /* NULL if it is not to be used */
} layout;

typedef struct {
    uint64_t address, offset, length, age;
    const char *subfile; /* its path; NULL in the container */
} extent;

typedef struct {
    extent extent;
    uint64_t lane, part;
} lane_extent;

typedef struct {
    uint64_t layout, set_size, most_data, most_parity, lanes, nonce;
    bytes sums;
    lane_extent *all;
    size_t count; /* 0 if the step was never on nodes */
} copies;

typedef struct {
    bytes file;
    int64_t number;
    summary summary;
    uint64_t to_read, chunk_size;
    extent *extents;
    size_t extent_count;
    layout parity;
    copies copies;
    records index;
} step;

summary take_summary(bytes *b);
step read_step(const char *path, bytes file, bytes body);
void print_contents(FILE *out, const step *s, bool in_full);

/* The checked bytes at an address of the step `context`. */
bytes load_address(const void *context, pointer p);
bytes load_unchecked(const step *s, uint64_t address, uint64_t length);
bytes take_payload(const step *s, bytes *b);

/* ---- parity.c ---- */

uint8_t times(uint8_t a, uint8_t b);
/* Parity members are counted from 0 here. Only the layout's K is used. */
uint8_t weight(const layout *l, uint64_t parity_member, uint64_t data_member);
void take_parity(step *s, bytes extensions);
bool parity_matches(const step *s);
/* Bytes that the caller has yet to check. */
bytes heal(const step *s, pointer p);

/* ---- local.c ---- */

void take_copies(step *s, bytes extensions);
/* Checks the step's files under the local directories `nodes`, which end with NULL, and has its
 * addresses read from them. */
void use_copies(step *s, const char *container, const char *const *nodes);

/* ---- main.c ---- */

/* Ends the run, or the trial of a pending step. */
_Noreturn void reject(const char *rule);
#define require(holds, rule) ((holds) ? (void)0 : reject(rule))
bool is_on_trial(void);
/* Ends the run. */
void require_known(bool known, const char *what);
/* NULL at `at` if it cannot be read. */
bytes read_whole(const char *path);
/* Records that the container uses a feature of the format. */
void uses(const char *feature);

#endif
