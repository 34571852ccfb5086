#include "values.h"

#include "util/paths.h"

static ckpt_status malformed(void) {
    return CKPT_FAIL(CKPT_ECORRUPT, "a value does not suit its recorded HDF5 type");
}

/* ---- References ---- */

static ckpt_status note_path(references *refs, const char *name) {
    hobj_ref_t reference = 0;
    /* An object that cannot be read is named when the walk comes to it. */
    if (H5Rcreate(&reference, refs->group, name, H5R_OBJECT, -1) < 0) return CKPT_OK;
    ckpt_hash key = ckpt__hash(&reference, sizeof reference);
    if (ckpt__table_find(&refs->paths, key, sizeof(char *))) return CKPT_OK;
    const char *path = strcmp(name, ".") == 0 ? "/" : ckpt__path_join(&refs->arena, "/", name);
    return path ? ckpt__table_set(&refs->paths, key, &path, sizeof path) : CKPT_NO_MEMORY();
}

static herr_t visit_link(hid_t group, const char *name, const H5L_info_t *info, void *refs) {
    (void)group;
    return info->type == H5L_TYPE_HARD ? (herr_t)note_path(refs, name) : H5_ITER_CONT;
}

/* HDF5 would search the whole file for each name. */
ckpt_status references_find(references *refs, const void *reference, const char **path) {
    if (!refs->listed) {
        CKPT_TRY(note_path(refs, "."));
        herr_t stopped = H5Lvisit(refs->group, H5_INDEX_NAME, H5_ITER_NATIVE, visit_link, refs);
        H5_TRY_READ(stopped);
        CKPT_TRY((ckpt_status)stopped);
        refs->listed = true;
    }
    const char **found =
        ckpt__table_find(&refs->paths, ckpt__hash(reference, sizeof(hobj_ref_t)), sizeof *found);
    *path = found ? *found : "";
    return CKPT_OK;
}

void references_free(references *refs) {
    ckpt__table_free(&refs->paths);
    ckpt__arena_free(&refs->arena);
    *refs = (references){0};
}

static ckpt_status encode_region(references *refs, const void *value, ckpt_buffer *out) {
    static const hdset_reg_ref_t null;
    hdset_reg_ref_t region;
    memcpy(&region, value, sizeof region);
    if (memcmp(&region, &null, sizeof null) == 0) return CKPT_OK;
    H5_SCOPED object = H5Rdereference2(refs->group, H5P_DEFAULT, H5R_DATASET_REGION, &region);
    hobj_ref_t reference = 0;
    if (object < 0 || H5Rcreate(&reference, object, ".", H5R_OBJECT, -1) < 0) return CKPT_OK;
    const char *path = NULL;
    CKPT_TRY(references_find(refs, &reference, &path));
    H5_SCOPED selection = H5Rget_region(refs->group, H5R_DATASET_REGION, &region);
    H5_TRY_READ(selection);
    ckpt__put_blob(out, ckpt__slice_of_text(path));
    return h5_encode(selection, out);
}

/* A `selection` below 0 makes a reference to the whole object. */
static ckpt_status decode_reference(references *refs, ckpt_slice path, hid_t selection,
                                    ckpt_arena *arena, void *value) {
    if (path.size == 0) return CKPT_OK;
    const char *name = path.size > 1 ? ckpt__arena_copy(arena, path.data + 1, path.size - 1) : ".";
    if (!name) return CKPT_NO_MEMORY();
    union {
        hobj_ref_t object;
        hdset_reg_ref_t region;
    } made;
    if (H5Rcreate(&made, refs->group, name, selection < 0 ? H5R_OBJECT : H5R_DATASET_REGION,
                  selection) < 0)
        refs->dangling = true;
    else
        memcpy(value, &made, selection < 0 ? sizeof made.object : sizeof made.region);
    return CKPT_OK;
}

static ckpt_status decode_region(references *refs, ckpt_slice bytes, ckpt_arena *arena,
                                 void *value) {
    if (bytes.size == 0) return CKPT_OK;
    ckpt_cursor in = ckpt__cursor(bytes);
    ckpt_slice path = ckpt__take_blob(&in);
    H5_SCOPED selection = h5_decode(H5I_DATASPACE, &in);
    return selection < 0 ? malformed() : decode_reference(refs, path, selection, arena, value);
}

/* ---- Sequences ---- */

static ckpt_status decode_sequence(references *refs, record *element, ckpt_slice bytes,
                                   ckpt_arena *arena, void *value) {
    ckpt_cursor in = ckpt__cursor(bytes);
    hvl_t sequence = {.len = record_has_one_column(element)
                                 ? bytes.size / record_at(element, 0)->size
                                 : ckpt__take_at_most(&in, bytes.size)};
    CKPT_TRY(records_decode(refs, element, (ckpt_slice){in.at, in.left}, sequence.len, arena,
                            &sequence.p));
    memcpy(value, &sequence, sizeof sequence);
    return CKPT_OK;
}

/* ---- Any value. A record need not align it. ---- */

ckpt_status value_encode(references *refs, const record_field *field, const void *value,
                         ckpt_buffer *out) {
    const char *text = NULL;
    if (field->kind == FIELD_REGION) return encode_region(refs, value, out);
    if (field->kind == FIELD_SEQUENCE) {
        hvl_t sequence;
        memcpy(&sequence, value, sizeof sequence);
        if (!record_has_one_column(field->element)) ckpt__put_varint(out, sequence.len);
        return records_encode(refs, field->element, sequence.p, sequence.len, out);
    }
    if (field->kind == FIELD_REFERENCE)
        CKPT_TRY(references_find(refs, value, &text));
    else
        memcpy(&text, value, sizeof text);
    if (text) ckpt__buffer_add(out, text, strlen(text));
    return ckpt__buffer_status(out);
}

ckpt_status value_decode(references *refs, const record_field *field, ckpt_slice bytes,
                         ckpt_arena *arena, void *value) {
    if (field->kind == FIELD_REFERENCE) return decode_reference(refs, bytes, -1, arena, value);
    if (field->kind == FIELD_REGION) return decode_region(refs, bytes, arena, value);
    if (field->kind == FIELD_SEQUENCE)
        return decode_sequence(refs, field->element, bytes, arena, value);
    const char *text = bytes.size > 0 ? ckpt__arena_copy(arena, bytes.data, bytes.size) : "";
    memcpy(value, &text, sizeof text);
    return text ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status encode_field(references *refs, record *r, const record_field *field,
                                const uint8_t *records, size_t count, ckpt_buffer *out) {
    if (!field_varies(field)) {
        void *column = ckpt__buffer_extend(out, count * field->size);
        return column ? record_gather(r, field, records, 0, count * field->size, column)
                      : CKPT_NO_MEMORY();
    }
    ckpt_buffer one = {0};
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < count * field->values && status == CKPT_OK; i++) {
        ckpt__buffer_clear(&one);
        status = value_encode(refs, field, records + record_locate(r, field, i), &one);
        ckpt__put_blob(out, ckpt__slice_of(&one));
    }
    ckpt__buffer_free(&one);
    return status;
}

ckpt_status records_encode(references *refs, record *r, const void *records, size_t count,
                           ckpt_buffer *out) {
    for (size_t i = 0; count > 0 && i < record_count(r); i++)
        CKPT_TRY(encode_field(refs, r, record_at(r, i), records, count, out));
    return ckpt__buffer_status(out);
}

ckpt_status records_decode(references *refs, record *r, ckpt_slice bytes, size_t count,
                           ckpt_arena *arena, void **records) {
    /* Each record takes a byte at least. */
    if (count > bytes.size) return malformed();
    uint8_t *all = *records = ckpt__arena_alloc(arena, count * r->size + 1);
    if (!all) return CKPT_NO_MEMORY();
    memset(all, 0, count * r->size);
    ckpt_cursor in = ckpt__cursor(bytes);
    for (size_t f = 0; f < record_count(r); f++) {
        const record_field *field = record_at(r, f);
        ckpt_slice column = ckpt__take_bytes(&in, count * field->size);
        if (in.bad) return malformed();
        if (!field_varies(field)) CKPT_TRY(record_scatter(r, field, column.data, count, all));
        for (size_t i = 0; field_varies(field) && i < count * field->values; i++)
            CKPT_TRY(value_decode(refs, field, ckpt__take_blob(&in), arena,
                                  all + record_locate(r, field, i)));
    }
    return in.bad || in.left > 0 ? malformed() : CKPT_OK;
}

void records_reclaim(const record *r, void *records, size_t count) {
    for (size_t f = 0; f < record_count(r); f++) {
        const record_field *field = record_at(r, f);
        if (field->kind != FIELD_STRING && field->kind != FIELD_SEQUENCE) continue;
        for (size_t i = 0; i < count * field->values; i++) {
            const uint8_t *value = (uint8_t *)records + record_locate(r, field, i);
            hvl_t held = {0};
            if (field->kind == FIELD_STRING) {
                memcpy(&held.p, value, sizeof held.p);
            } else {
                memcpy(&held, value, sizeof held);
                records_reclaim(field->element, held.p, held.len);
            }
            (void)H5free_memory(held.p);
        }
    }
}
