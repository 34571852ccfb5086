/* The header, of which a container holds two copies: the root of every pointer. */
#ifndef CKPT_FORMAT_HEADER_H
#define CKPT_FORMAT_HEADER_H

#include "util/bytes.h"

enum {
    CKPT_FORMAT_VERSION = 1,
    CKPT_UUID_BYTES = 16,
    CKPT_HOLDER_BYTES = 128,
    CKPT_HEADER_BYTES = 512, /* which devices write whole; the rest of its sector is zero */
    CKPT_HEADERS_BYTES = 2 * CKPT_SECTOR_BYTES
};

/* A file offset or a step's address, with the length and checksum of what must be there. */
typedef struct {
    uint64_t at, length, checksum;
} ckpt_pointer;

void ckpt__put_pointer(ckpt_buffer *out, const ckpt_pointer *pointer);
ckpt_pointer ckpt__take_pointer(ckpt_cursor *in);

/* A container's bit in `to_write`: keep=N must spare the steps with CKPT_PINNED (CAT-6). */
enum { CKPT_FEATURE_PINS = 1 << 8 };
/* A step's bit in `to_read`: some of its extents lie in subfiles (SUB-1). */
enum { CKPT_FEATURE_SUBFILES = 1 << 9 };
/* A step's bit in `to_read`: the shape of an untiled array may pass 2^62 bytes (IDX-5). */
enum { CKPT_FEATURE_VAST_ARRAYS = 1 << 10 };
/* A step's bit in `to_write`: it has parity, which a writer must keep (PAR-2). */
enum { CKPT_FEATURE_PARITY = 1 << 13 };
/* A container's bit in `to_read`: a step may have the flag CKPT_LOCAL (LOC-1). */
enum { CKPT_FEATURE_LOCAL = 1 << 12 };

/* Feature bits, by what a build without one may do: all, only read, or nothing (ENC-3). */
typedef struct {
    uint32_t ignorable, to_write, to_read;
} ckpt_features;

/* CKPT_EVERSION if a feature is set that this build needs and lacks. */
ckpt_status ckpt__check_features(const ckpt_features *features, bool writing);

typedef struct {
    uint8_t uuid[CKPT_UUID_BYTES];
    ckpt_features features;
    uint64_t generation;
    uint64_t mark;     /* no committed byte lies at or past it */
    uint64_t zone_end; /* space below it is kept for the catalog */
    ckpt_pointer catalog;
    ckpt_pointer pending;           /* the record of a background commit; length 0 if none */
    uint64_t job;                   /* the writing job; 0 after a clean close */
    char holder[CKPT_HOLDER_BYTES]; /* names that job for people */
} ckpt_header;

/* Appends one copy, padded to a sector. */
void ckpt__header_encode(ckpt_buffer *out, const ckpt_header *header);
bool ckpt__header_has_magic(ckpt_slice sector);
/* Decodes one copy. Fails with CKPT_ECORRUPT or CKPT_EVERSION. */
ckpt_status ckpt__header_decode(ckpt_slice sector, ckpt_header *header);
/* The two copies in the first CKPT_HEADERS_BYTES of a file; a short file gives short slices. */
void ckpt__header_copies(ckpt_slice start, ckpt_slice copies[2]);
/* The valid copy of the highest generation. `equal` tells whether the other is the same. */
ckpt_status ckpt__header_choose(ckpt_slice start, ckpt_header *header, bool *equal);

#endif
