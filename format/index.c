#include "index.h"

#include "util/name.h"

#include <inttypes.h>

enum { IS_ARRAY = 1, IS_SHARED = 2, IS_UNTILED = 4 };

#define MALFORMED(what) CKPT_FAIL(CKPT_ECORRUPT, "the index has a malformed " what " record")

static void start_key(ckpt_buffer *key, ckpt_key_kind kind) {
    ckpt__buffer_clear(key);
    ckpt__put_le(key, kind, 1);
}

void ckpt__key_entry(ckpt_buffer *key, ckpt_slice name) {
    start_key(key, CKPT_KEY_ENTRY);
    ckpt__buffer_add(key, name.data, name.size);
}

void ckpt__key_under(ckpt_buffer *key, ckpt_key_kind kind, ckpt_slice name) {
    start_key(key, kind);
    ckpt__buffer_add(key, name.data, name.size);
    ckpt__put_le(key, '\0', 1);
}

void ckpt__key_blocks_at(ckpt_buffer *key, ckpt_slice name, int ndims, const uint64_t *start) {
    ckpt__key_under(key, CKPT_KEY_BLOCK, name);
    for (int d = 0; d < ndims; d++)
        ckpt__put_ordinal(key, start[d]);
}

void ckpt__key_writer_files(ckpt_buffer *key, uint64_t writer) {
    start_key(key, CKPT_KEY_WRITER_FILE);
    ckpt__put_ordinal(key, writer);
}

void ckpt__key_list(ckpt_buffer *key, uint64_t list, uint64_t part) {
    start_key(key, CKPT_KEY_LIST);
    ckpt__put_ordinal(key, list);
    ckpt__put_ordinal(key, part);
}

void ckpt__key_attr(ckpt_buffer *key, ckpt_slice owner, ckpt_slice name) {
    ckpt__key_under(key, CKPT_KEY_ATTR, owner);
    ckpt__buffer_add(key, name.data, name.size);
}

static ckpt_cursor after_kind(const ckpt_record *record) {
    ckpt_cursor key = ckpt__cursor(record->key);
    ckpt__take_bytes(&key, 1);
    return key;
}

static ckpt_slice take_terminated(ckpt_cursor *key) {
    size_t size = key->left > 0 ? strnlen((const char *)key->at, key->left) : 0;
    ckpt_slice text = ckpt__take_bytes(key, size);
    ckpt__take_bytes(key, 1);
    return text;
}

static int valid_writer(ckpt_cursor *in, uint64_t writer, const ckpt_step_record *step) {
    return (int)(writer < (uint64_t)step->step.writers ? writer : ckpt__spoil(in));
}

/* Version 1.0 takes an array of CKPT_TEXT for damage, so such arrays have their own code
 * (TYP-3). */
enum { STRINGS_CODE = 17 };

static uint64_t code_of(ckpt_type type, bool in_array) {
    return in_array && type == CKPT_TEXT ? STRINGS_CODE : (uint64_t)type;
}

static void put_type(ckpt_buffer *out, ckpt_type type, bool in_array) {
    ckpt__put_varint(out, code_of(type, in_array));
    ckpt__put_varint(out, ckpt_type_size(type));
}

static ckpt_status take_type(ckpt_cursor *in, bool in_array, ckpt_type *type) {
    uint64_t code = ckpt__take_varint(in), size = ckpt__take_varint(in);
    if (code > STRINGS_CODE)
        return CKPT_FAIL(CKPT_EVERSION, "element type %" PRIu64 " needs a newer ckpt", code);
    *type = code == STRINGS_CODE ? CKPT_TEXT : (ckpt_type)code;
    bool sound = code == code_of(*type, in_array) && size > 0 && size == ckpt_type_size(*type);
    return sound ? CKPT_OK : MALFORMED("typed");
}

static unsigned flags_of(const ckpt_entry *entry) {
    return (entry->is_array ? IS_ARRAY : 0U) | (entry->shared ? IS_SHARED : 0U) |
           (entry->untiled ? IS_UNTILED : 0U);
}

void ckpt__entry_encode(ckpt_record_builder *builder, const ckpt_entry_record *in,
                        uint64_t chunk_bytes) {
    const ckpt_entry *entry = &in->entry;
    ckpt_buffer *value = &builder->value;
    ckpt__key_entry(&builder->key, in->name);
    ckpt__put_varint(value, flags_of(entry));
    if (!entry->is_array) {
        ckpt__put_varint(value, (uint64_t)entry->writer);
        ckpt__put_payload(value, &in->payload, chunk_bytes);
        return;
    }
    put_type(value, entry->type, true);
    ckpt__put_varint(value, (uint64_t)entry->ndims);
    for (int d = 0; d < entry->ndims; d++)
        ckpt__put_varint(value, entry->shape[d]);
    ckpt__put_varint(value, entry->size);
    ckpt__put_varint(value, in->blocks);
}

bool ckpt__is_vast(const ckpt_entry *array) {
    uint64_t bytes = 0;
    return !ckpt__array_bytes(array->ndims, array->shape, ckpt_type_size(array->type), &bytes);
}

static ckpt_status take_array(ckpt_cursor *in, const ckpt_step_record *step,
                              ckpt_entry_record *out) {
    ckpt_entry *entry = &out->entry;
    CKPT_TRY(take_type(in, true, &entry->type));
    entry->ndims = (int)ckpt__take_at_most(in, CKPT_MAX_DIMS);
    for (int d = 0; d < entry->ndims; d++)
        entry->shape[d] = ckpt__take_size(in);
    entry->size = ckpt__take_size(in);
    out->blocks = ckpt__take_size(in);
    uint64_t whole = 0;
    bool sound = ckpt__array_bytes(entry->ndims, entry->shape, ckpt_type_size(entry->type), &whole)
                     ? entry->untiled || whole == entry->size
                     : entry->untiled && step->features.to_read & CKPT_FEATURE_VAST_ARRAYS;
    return sound && (entry->type != CKPT_TEXT || entry->ndims > 0) ? CKPT_OK : MALFORMED("array");
}

ckpt_status ckpt__entry_decode(const ckpt_record *record, const ckpt_step_record *step,
                               ckpt_entry_record *out) {
    ckpt_cursor key = after_kind(record), in = ckpt__cursor(record->value);
    uint64_t flags = ckpt__take_varint(&in);
    out->name = ckpt__take_bytes(&key, key.left);
    out->blocks = out->payload.size = out->payload.list = 0;
    if (flags & IS_ARRAY) {
        out->entry = (ckpt_entry){.is_array = true,
                                  .shared = flags & IS_SHARED,
                                  .writer = -1,
                                  .untiled = flags & IS_UNTILED};
        CKPT_TRY(take_array(&in, step, out));
    } else {
        out->entry = (ckpt_entry){.shared = flags & IS_SHARED};
        out->entry.writer = valid_writer(&in, ckpt__take_varint(&in), step);
        ckpt__take_payload(&in, step->chunk_bytes, &out->payload);
        out->entry.size = out->payload.size;
    }
    return in.bad || ckpt__name_fault(out->name) ? MALFORMED("entry") : CKPT_OK;
}

void ckpt__writer_file_encode(ckpt_record_builder *builder, const ckpt_entry_record *in) {
    ckpt__key_writer_files(&builder->key, (uint64_t)in->entry.writer);
    ckpt__buffer_add(&builder->key, in->name.data, in->name.size);
    ckpt__put_varint(&builder->value, flags_of(&in->entry));
    ckpt__put_varint(&builder->value, in->entry.size);
}

ckpt_status ckpt__writer_file_decode(const ckpt_record *record, const ckpt_step_record *step,
                                     ckpt_entry_record *out) {
    ckpt_cursor key = after_kind(record), in = ckpt__cursor(record->value);
    out->entry = (ckpt_entry){.writer = valid_writer(&key, ckpt__take_ordinal(&key), step)};
    out->name = ckpt__take_bytes(&key, key.left);
    out->entry.shared = ckpt__take_varint(&in) & IS_SHARED;
    out->entry.size = ckpt__take_size(&in);
    out->blocks = out->payload.size = out->payload.list = 0;
    return key.bad || in.bad || ckpt__name_fault(out->name) ? MALFORMED("file") : CKPT_OK;
}

static void put_origin(ckpt_buffer *key, const ckpt_block_record *block) {
    ckpt__put_ordinal(key, (uint64_t)block->writer);
    ckpt__put_ordinal(key, block->sequence);
}

void ckpt__key_block(ckpt_buffer *key, const ckpt_block_record *block) {
    ckpt__key_blocks_at(key, block->name, block->bounds.ndims, block->bounds.low);
    put_origin(key, block);
}

void ckpt__block_encode(ckpt_record_builder *builder, const ckpt_block_record *in,
                        uint64_t chunk_bytes) {
    ckpt__key_block(&builder->key, in);
    ckpt__bounds_encode(&builder->bounds, &in->bounds);
    ckpt__put_payload(&builder->value, &in->payload, chunk_bytes);
}

void ckpt__writer_block_encode(ckpt_record_builder *builder, const ckpt_block_record *in) {
    ckpt__key_under(&builder->key, CKPT_KEY_WRITER_BLOCK, in->name);
    put_origin(&builder->key, in);
    ckpt__bounds_encode(&builder->bounds, &in->bounds);
}

static bool fits(const ckpt_bounds *bounds, const ckpt_entry *array) {
    if (!array->is_array || bounds->ndims != array->ndims) return false;
    uint64_t size = ckpt_type_size(array->type);
    for (int d = 0; d < bounds->ndims; d++)
        if (bounds->low[d] == bounds->high[d] || bounds->high[d] > array->shape[d] ||
            __builtin_mul_overflow(size, bounds->high[d] - bounds->low[d], &size))
            return false;
    return size <= CKPT_MAX_SIZE;
}

ckpt_status ckpt__block_decode(const ckpt_record *record, const ckpt_step_record *step,
                               const ckpt_entry *array, ckpt_block_record *out) {
    ckpt_cursor key = after_kind(record), in = ckpt__cursor(record->value);
    bool by_position = record->key.data[0] == CKPT_KEY_BLOCK;
    out->name = take_terminated(&key);
    if (!ckpt__bounds_decode(record->bounds, &out->bounds) || (array && !fits(&out->bounds, array)))
        return MALFORMED("block");
    for (int d = 0; by_position && d < out->bounds.ndims; d++)
        if (ckpt__take_ordinal(&key) != out->bounds.low[d]) ckpt__spoil(&key);
    out->writer = valid_writer(&key, ckpt__take_ordinal(&key), step);
    out->sequence = ckpt__take_ordinal(&key);
    uint64_t size = array ? ckpt__bounds_volume(&out->bounds) * ckpt_type_size(array->type) : 0;
    out->payload.size = size;
    if (by_position) ckpt__take_payload(&in, step->chunk_bytes, &out->payload);
    if (key.bad || key.left > 0 || in.bad || (array && out->payload.size != size))
        return MALFORMED("block");
    return CKPT_OK;
}

void ckpt__list_encode(ckpt_record_builder *builder, uint64_t list, uint64_t part,
                       const ckpt_chunk *chunks, size_t count) {
    ckpt__key_list(&builder->key, list, part);
    ckpt__put_varint(&builder->value, count);
    ckpt__put_chunks(&builder->value, chunks, count);
}

ckpt_status ckpt__list_decode(const ckpt_record *record, ckpt_list_record *out) {
    ckpt_cursor in = ckpt__cursor(record->value);
    out->count = ckpt__take_at_most(&in, CKPT_LIST_CHUNKS);
    ckpt__take_chunks(&in, out->chunks, out->count);
    return in.bad ? MALFORMED("chunk list") : CKPT_OK;
}

static void inline_chunks(const ckpt_payload *payload, uint64_t chunk_bytes,
                          ckpt_list_record *out) {
    uint64_t count = ckpt__chunk_count(payload->size, chunk_bytes);
    out->count = count <= CKPT_INLINE_CHUNKS ? count : 0;
    memcpy(out->chunks, payload->chunks, out->count * sizeof *out->chunks);
}

ckpt_status ckpt__record_chunks(const ckpt_record *record, const ckpt_step_record *step,
                                ckpt_list_record *out) {
    out->count = 0;
    if (record->key.data[0] == CKPT_KEY_LIST) return ckpt__list_decode(record, out);
    if (record->key.data[0] == CKPT_KEY_ENTRY) {
        ckpt_entry_record entry;
        CKPT_TRY(ckpt__entry_decode(record, step, &entry));
        inline_chunks(&entry.payload, step->chunk_bytes, out);
    } else if (record->key.data[0] == CKPT_KEY_BLOCK) {
        ckpt_block_record block;
        CKPT_TRY(ckpt__block_decode(record, step, NULL, &block));
        inline_chunks(&block.payload, step->chunk_bytes, out);
    }
    return CKPT_OK;
}

void ckpt__attr_encode(ckpt_record_builder *builder, const ckpt_attr_record *in) {
    ckpt__key_attr(&builder->key, in->owner, in->key);
    put_type(&builder->value, in->type, false);
    ckpt__put_blob(&builder->value, in->values);
}

ckpt_status ckpt__attr_decode(const ckpt_record *record, ckpt_attr_record *out) {
    ckpt_cursor key = after_kind(record), in = ckpt__cursor(record->value);
    out->owner = take_terminated(&key);
    out->key = ckpt__take_bytes(&key, key.left);
    CKPT_TRY(take_type(&in, false, &out->type));
    out->values = ckpt__take_blob(&in);
    if (key.bad || in.bad || (out->owner.size > 0 && ckpt__name_fault(out->owner)) ||
        out->key.size == 0 || out->key.size > CKPT_MAX_NAME ||
        memchr(out->key.data, '\0', out->key.size) || out->values.size > CKPT_MAX_ATTR ||
        out->values.size % ckpt_type_size(out->type) != 0)
        return MALFORMED("attribute");
    return CKPT_OK;
}
