/* The six kinds of record in a step's index. A key's first byte is its kind. Encoders fill a
 * builder; decoders check all that one record can show, and point into it. */
#ifndef CKPT_FORMAT_INDEX_H
#define CKPT_FORMAT_INDEX_H

#include "chunk.h"
#include "page.h"
#include "step.h"

typedef enum {
    CKPT_KEY_ATTR = 'A',        /* owner, key */
    CKPT_KEY_BLOCK = 'B',       /* array, start, writer, sequence */
    CKPT_KEY_LIST = 'C',        /* list id, part */
    CKPT_KEY_ENTRY = 'E',       /* name */
    CKPT_KEY_WRITER_FILE = 'F', /* writer, name */
    CKPT_KEY_WRITER_BLOCK = 'W' /* array, writer, sequence */
} ckpt_key_kind;

/* Keys and their prefixes. Each empties `key` first. */
void ckpt__key_entry(ckpt_buffer *key, ckpt_slice name);
/* The prefix of an owner's attributes, or of an array's blocks of either kind. */
void ckpt__key_under(ckpt_buffer *key, ckpt_key_kind kind, ckpt_slice name);
/* The prefix of the blocks whose first `ndims` coordinates start at `start`. */
void ckpt__key_blocks_at(ckpt_buffer *key, ckpt_slice name, int ndims, const uint64_t *start);
void ckpt__key_writer_files(ckpt_buffer *key, uint64_t writer);
void ckpt__key_list(ckpt_buffer *key, uint64_t list, uint64_t part);
void ckpt__key_attr(ckpt_buffer *key, ckpt_slice owner, ckpt_slice name);

typedef struct {
    ckpt_slice name;
    ckpt_entry entry;     /* but for its name */
    ckpt_payload payload; /* a file's */
    uint64_t blocks;      /* an array's */
} ckpt_entry_record;

/* Whether the array's shape passes 2^62 bytes (IDX-5). */
bool ckpt__is_vast(const ckpt_entry *array);
void ckpt__entry_encode(ckpt_record_builder *builder, const ckpt_entry_record *in,
                        uint64_t chunk_bytes);
ckpt_status ckpt__entry_decode(const ckpt_record *record, const ckpt_step_record *step,
                               ckpt_entry_record *out);
/* The same file, by writer, without its payload. */
void ckpt__writer_file_encode(ckpt_record_builder *builder, const ckpt_entry_record *in);
ckpt_status ckpt__writer_file_decode(const ckpt_record *record, const ckpt_step_record *step,
                                     ckpt_entry_record *out);

typedef struct {
    ckpt_slice name;
    ckpt_bounds bounds;
    int writer;
    uint64_t sequence;
    ckpt_payload payload;
} ckpt_block_record;

void ckpt__key_block(ckpt_buffer *key, const ckpt_block_record *block);
void ckpt__block_encode(ckpt_record_builder *builder, const ckpt_block_record *in,
                        uint64_t chunk_bytes);
/* The same block, by writer, without its payload. */
void ckpt__writer_block_encode(ckpt_record_builder *builder, const ckpt_block_record *in);
/* Either kind. Unless `array` is NULL, also checks that the block fits it. */
ckpt_status ckpt__block_decode(const ckpt_record *record, const ckpt_step_record *step,
                               const ckpt_entry *array, ckpt_block_record *out);

typedef struct {
    size_t count;
    ckpt_chunk chunks[CKPT_LIST_CHUNKS];
} ckpt_list_record;

void ckpt__list_encode(ckpt_record_builder *builder, uint64_t list, uint64_t part,
                       const ckpt_chunk *chunks, size_t count);
ckpt_status ckpt__list_decode(const ckpt_record *record, ckpt_list_record *out);
/* The chunks that a record of any kind holds itself. */
ckpt_status ckpt__record_chunks(const ckpt_record *record, const ckpt_step_record *step,
                                ckpt_list_record *out);

typedef struct {
    ckpt_slice owner; /* empty for the step */
    ckpt_slice key;
    ckpt_type type;
    ckpt_slice values;
} ckpt_attr_record;

void ckpt__attr_encode(ckpt_record_builder *builder, const ckpt_attr_record *in);
ckpt_status ckpt__attr_decode(const ckpt_record *record, ckpt_attr_record *out);

#endif
