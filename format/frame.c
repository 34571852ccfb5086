#include "frame.h"

#include "util/checksum.h"

enum { MAGIC_BYTES = 8, SUMMED_FROM = 16 };

static const char *const magics[] = {
    [CKPT_FRAME_CATALOG] = "CKPTCATL", [CKPT_FRAME_STEP] = "CKPTSTEP"};

void ckpt__frame_begin(ckpt_buffer *out) {
    ckpt__buffer_clear(out);
    ckpt__put_zeros(out, CKPT_FRAME_BYTES);
}

void ckpt__frame_seal(ckpt_buffer *out, ckpt_frame *frame) {
    if (out->failed) return;
    uint8_t *bytes = out->data;
    frame->self.length = out->size;
    memcpy(bytes, magics[frame->kind], MAGIC_BYTES);
    ckpt__store_le(bytes + 16, frame->self.length, 8);
    ckpt__store_le(bytes + 24, frame->self.at, 8);
    ckpt__store_le(bytes + 32, frame->serial, 8);
    memcpy(bytes + 40, frame->uuid, CKPT_UUID_BYTES);
    frame->self.checksum = ckpt__checksum(bytes + SUMMED_FROM, out->size - SUMMED_FROM);
    ckpt__store_le(bytes + MAGIC_BYTES, frame->self.checksum, 8);
}

bool ckpt__frame_peek(ckpt_slice bytes, ckpt_frame *frame) {
    if (bytes.size < CKPT_FRAME_BYTES) return false;
    bool is_step = memcmp(bytes.data, magics[CKPT_FRAME_STEP], MAGIC_BYTES) == 0;
    frame->kind = is_step ? CKPT_FRAME_STEP : CKPT_FRAME_CATALOG;
    if (memcmp(bytes.data, magics[frame->kind], MAGIC_BYTES) != 0) return false;
    ckpt_cursor in = {.at = bytes.data + MAGIC_BYTES, .left = CKPT_FRAME_BYTES - MAGIC_BYTES};
    frame->self.checksum = ckpt__take_le(&in, 8);
    frame->self.length = ckpt__take_le(&in, 8);
    frame->self.at = ckpt__take_le(&in, 8);
    frame->serial = ckpt__take_le(&in, 8);
    memcpy(frame->uuid, in.at, CKPT_UUID_BYTES);
    return frame->self.length >= CKPT_FRAME_BYTES && frame->self.length <= CKPT_MAX_FRAME &&
           frame->self.at <= CKPT_MAX_SIZE && frame->self.at % CKPT_SECTOR_BYTES == 0 &&
           frame->serial < CKPT_MAX_SIZE;
}

ckpt_status ckpt__frame_open(ckpt_slice bytes, ckpt_frame_kind kind, const uint8_t *uuid,
                             const ckpt_pointer *pointer) {
    ckpt_frame frame;
    if (!ckpt__frame_peek(bytes, &frame) || frame.kind != kind || frame.self.at != pointer->at ||
        frame.self.length != bytes.size || memcmp(frame.uuid, uuid, CKPT_UUID_BYTES) != 0)
        return CKPT_FAIL(CKPT_ECORRUPT, "other bytes are in its place");
    uint64_t checksum = ckpt__checksum(bytes.data + SUMMED_FROM, bytes.size - SUMMED_FROM);
    if (!ckpt__checksums_match(frame.self.checksum, checksum) ||
        !ckpt__checksums_match(pointer->checksum, checksum))
        return CKPT_FAIL(CKPT_ECORRUPT, "checksum mismatch");
    return CKPT_OK;
}

ckpt_cursor ckpt__frame_body(ckpt_slice bytes) {
    ckpt_cursor in = ckpt__cursor(bytes);
    ckpt__take_bytes(&in, CKPT_FRAME_BYTES);
    return in;
}
