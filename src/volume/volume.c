#include "volume.h"

#include "util/checksum.h"

#include <inttypes.h>
#include <stdlib.h>

/* A reader loses a race only to a commit, so it tries again for as long as commits keep coming. */
enum { RELOAD_ATTEMPTS = 1000 };

ckpt_status ckpt__volume_new(const ckpt_setup *setup, const char *path, ckpt_access access,
                             ckpt_volume **out) {
    ckpt_volume *v = *out = malloc(sizeof *v);
    if (!v) return CKPT_NO_MEMORY();
    *v = (ckpt_volume){.references = 1, .setup = setup, .accepts_short = setup->accepts_short};
    ckpt_status status = ckpt__file_init(&v->file, &setup->driver, &setup->options, path, access);
    if (status == CKPT_OK) return status;
    free(v);
    *out = NULL;
    return status;
}

ckpt_status ckpt__volume_open(const ckpt_setup *setup, const char *path, ckpt_access access,
                              ckpt_volume **out) {
    CKPT_TRY(ckpt__volume_new(setup, path, access, out));
    return ckpt__volume_reload(*out);
}

ckpt_volume *ckpt__volume_hold(ckpt_volume *v) {
    v->references++;
    return v;
}

void ckpt__volume_free(ckpt_volume *v) {
    if (!v || --v->references > 0) return;
    ckpt__file_free(&v->file);
    ckpt__volume_forget_catalog(v);
    ckpt__buffer_free(&v->catalog_frame);
    ckpt__buffer_free(&v->lease.quarantined);
    ckpt__buffer_free(&v->lease.leaving);
    free(v);
}

static uint64_t copy_offset(const ckpt_pointer *pointer, bool twin) {
    return pointer->at + (twin ? ckpt__padded(pointer->length) : 0);
}

ckpt_status ckpt__volume_read_copy(ckpt_volume *v, ckpt_frame_kind kind,
                                   const ckpt_pointer *pointer, uint64_t offset,
                                   ckpt_buffer *frame) {
    if (pointer->length > CKPT_MAX_FRAME)
        return CKPT_FAIL(CKPT_ELIMIT, "a record is longer than %d bytes", CKPT_MAX_FRAME);
    ckpt__buffer_clear(frame);
    if (!ckpt__buffer_extend(frame, pointer->length)) return CKPT_NO_MEMORY();
    ckpt_status status = ckpt__file_read(&v->file, offset, frame->data, frame->size);
    if (status == CKPT_OK)
        status = ckpt__frame_open(ckpt__slice_of(frame), kind, v->header.uuid, pointer);
    return ckpt__context(status, "%s record at byte %" PRIu64,
                         kind == CKPT_FRAME_STEP ? "step" : "catalog", offset);
}

ckpt_status ckpt__volume_read_frame(ckpt_volume *v, ckpt_frame_kind kind,
                                    const ckpt_pointer *pointer, bool twin, ckpt_buffer *frame) {
    return ckpt__volume_read_copy(v, kind, pointer, copy_offset(pointer, twin), frame);
}

ckpt_status ckpt__volume_read_record(ckpt_volume *v, const ckpt_row *row, ckpt_buffer *frame) {
    ckpt_status status = ckpt__volume_read_frame(v, CKPT_FRAME_STEP, &row->record, false, frame);
    if (!ckpt__is_lost(status) || row->twin == 0) return status;
    status = ckpt__volume_read_copy(v, CKPT_FRAME_STEP, &row->record, row->twin, frame);
    return ckpt__context(status, "both copies of the record are lost");
}

ckpt_status ckpt__volume_read_page(ckpt_volume *v, const ckpt_pointer *pointer, bool twin,
                                   void *data) {
    uint64_t offset = copy_offset(pointer, twin);
    ckpt_status status = ckpt__file_read(&v->file, offset, data, pointer->length);
    if (status == CKPT_OK &&
        (pointer->at % CKPT_SECTOR_BYTES != 0 ||
         !ckpt__checksums_match(pointer->checksum, ckpt__checksum(data, pointer->length))))
        status = CKPT_FAIL(CKPT_ECORRUPT, "checksum mismatch");
    return ckpt__context(status, "catalog page at byte %" PRIu64, offset);
}

static ckpt_status explain_twins(ckpt_status status) {
    if (status != CKPT_ECORRUPT) return status;
    return CKPT_FAIL(status, "both copies of the catalog are damaged (%s); try `ckpt-edit salvage`",
                     ckpt_last_error());
}

static ckpt_status read_either_page(void *context, const ckpt_pointer *pointer, void *data) {
    ckpt_status status = ckpt__volume_read_page(context, pointer, false, data);
    if (ckpt__is_lost(status)) status = ckpt__volume_read_page(context, pointer, true, data);
    return explain_twins(status);
}

void ckpt__volume_forget_catalog(ckpt_volume *v) {
    ckpt__tree_close(&v->rows);
    ckpt__buffer_free(&v->catalog.holes);
    v->has_catalog = false;
}

ckpt_status ckpt__volume_decode_catalog(ckpt_volume *v) {
    ckpt__volume_forget_catalog(v);
    CKPT_TRY(ckpt__catalog_decode(ckpt__slice_of(&v->catalog_frame), &v->catalog));
    size_t count = CKPT_COUNT(ckpt_range, v->catalog.holes);
    const ckpt_range *holes = CKPT_ITEMS(ckpt_range, v->catalog.holes);
    if (count > 0 && holes[count - 1].offset + holes[count - 1].length > v->header.mark)
        return CKPT_FAIL(CKPT_ECORRUPT, "the catalog lists free space above the mark");
    CKPT_TRY(ckpt__tree_open(&v->rows, v->catalog.root, read_either_page, v));
    v->has_catalog = true;
    return CKPT_OK;
}

static ckpt_status read_catalog(ckpt_volume *v) {
    const ckpt_pointer *pointer = &v->header.catalog;
    ckpt_buffer *frame = &v->catalog_frame;
    ckpt__volume_forget_catalog(v);
    ckpt_status status = ckpt__volume_read_frame(v, CKPT_FRAME_CATALOG, pointer, false, frame);
    if (ckpt__is_lost(status))
        status = ckpt__volume_read_frame(v, CKPT_FRAME_CATALOG, pointer, true, frame);
    CKPT_TRY(explain_twins(status));
    return ckpt__volume_decode_catalog(v);
}

void ckpt__volume_describe(const ckpt_volume *v, bool with_catalog, ckpt_buffer *out) {
    const char *draft_path = v->file.draft_path ? v->file.draft_path : "";
    ckpt__buffer_add(out, &v->header, sizeof v->header);
    ckpt__put_blob(out, (ckpt_slice){(const uint8_t *)v->file.path, strlen(v->file.path) + 1});
    ckpt__put_blob(out, (ckpt_slice){(const uint8_t *)draft_path, strlen(draft_path) + 1});
    ckpt__put_varint(out, v->file.descriptor.access != CKPT_ACCESS_READ);
    if (with_catalog && v->has_catalog)
        ckpt__buffer_add(out, v->catalog_frame.data, v->catalog_frame.size);
}

ckpt_status ckpt__volume_follow(const ckpt_setup *setup, ckpt_slice description,
                                ckpt_volume **out) {
    ckpt_cursor in = ckpt__cursor(description);
    ckpt_slice header = ckpt__take_bytes(&in, sizeof(ckpt_header));
    const char *path = (const char *)ckpt__take_blob(&in).data;
    const char *draft_path = (const char *)ckpt__take_blob(&in).data;
    ckpt_access access = ckpt__take_varint(&in) ? CKPT_ACCESS_WRITE : CKPT_ACCESS_READ;
    if (!*out) CKPT_TRY(ckpt__volume_new(setup, path, access, out));
    ckpt_volume *v = *out;
    ckpt__volume_forget_catalog(v);
    ckpt__buffer_clear(&v->catalog_frame);
    v->file.known = &v->header;
    ckpt__file_revalidate(&v->file, 0);
    memcpy(&v->header, header.data, header.size);
    if (draft_path[0]) CKPT_TRY(ckpt__file_set_draft(&v->file, draft_path));
    if (in.left == 0) return CKPT_OK;
    ckpt__buffer_add(&v->catalog_frame, in.at, in.left);
    CKPT_TRY(ckpt__buffer_status(&v->catalog_frame));
    return ckpt__volume_decode_catalog(v);
}

uint64_t ckpt__own_nonce(const ckpt_header *header) {
    ckpt_cursor uuid = ckpt__cursor((ckpt_slice){header->uuid, sizeof header->uuid});
    return __builtin_bswap64(ckpt__take_le(&uuid, sizeof(uint64_t)));
}

uint64_t ckpt__volume_nonce(const ckpt_volume *v, uint64_t nth) {
    uint64_t own = ckpt__own_nonce(&v->header);
    if (ckpt__is_member_draft(v)) return own;
    return (own & CKPT_TAG_MASK) | (uint32_t)((v->setup->job >> 32) + nth);
}

ckpt_status ckpt__volume_check_length(ckpt_volume *v) {
    uint64_t size = 0;
    CKPT_TRY(ckpt__file_size(&v->file, &size));
    if (size >= v->header.mark) return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT,
                     "has been cut short: it has %" PRIu64 " of its %" PRIu64
                     " bytes; if it is a copy, copy it again, or else `ckpt-edit salvage` recovers "
                     "the steps that are whole",
                     size, v->header.mark);
}

ckpt_status ckpt__volume_reload(ckpt_volume *v) {
    ckpt_failure damage = {0};
    ckpt__volume_forget_catalog(v);
    for (int attempt = 0; attempt < RELOAD_ATTEMPTS; attempt++) {
        ckpt_header header;
        CKPT_TRY(ckpt__file_read_header(&v->file, &header, &v->headers_equal));
        /* It is damage only if the header stood from before the failed read until after it. */
        if (attempt > 0 && header.generation == v->header.generation) return ckpt__recall(&damage);
        v->header = header;
        CKPT_TRY(
            ckpt__check_features(&header.features, v->file.descriptor.access != CKPT_ACCESS_READ));
        ckpt_status status = v->accepts_short ? CKPT_OK : ckpt__volume_check_length(v);
        if (status == CKPT_OK) status = read_catalog(v);
        if (status != CKPT_ECORRUPT) return status;
        damage.status = CKPT_OK;
        ckpt__remember(&damage, status);
    }
    return CKPT_FAIL(CKPT_ESTALE, "a writer commits faster than its catalog can be read");
}

ckpt_status ckpt__volume_need_catalog(ckpt_volume *v) {
    if (v->has_catalog) return CKPT_OK;
    return v->lease.held ? read_catalog(v) : ckpt__volume_reload(v);
}
