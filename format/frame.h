/* Frames: the wrapping that lets a catalog or step record check itself, so that a scan can find
 * it and a stray copy is invalid. */
#ifndef CKPT_FORMAT_FRAME_H
#define CKPT_FORMAT_FRAME_H

#include "header.h"

enum { CKPT_FRAME_BYTES = 56, CKPT_MAX_FRAME = 16 << 20 };

typedef enum { CKPT_FRAME_CATALOG, CKPT_FRAME_STEP } ckpt_frame_kind;

typedef struct {
    ckpt_frame_kind kind;
    ckpt_pointer self;
    uint64_t serial; /* a step's serial, or a catalog's generation */
    uint8_t uuid[CKPT_UUID_BYTES];
} ckpt_frame;

/* Empties `out` and leaves room for a frame. The body follows. */
void ckpt__frame_begin(ckpt_buffer *out);
/* Fills in the frame, and its own length and checksum in `frame->self`. */
void ckpt__frame_seal(ckpt_buffer *out, ckpt_frame *frame);
/* Tells whether the bytes start like a frame of a possible length. Checks nothing else. */
bool ckpt__frame_peek(ckpt_slice bytes, ckpt_frame *frame);
/* Checks that the bytes are the whole frame that `pointer` names in the container `uuid`. */
ckpt_status ckpt__frame_open(ckpt_slice bytes, ckpt_frame_kind kind, const uint8_t *uuid,
                             const ckpt_pointer *pointer);
/* For a frame that has been checked. */
ckpt_cursor ckpt__frame_body(ckpt_slice bytes);

#endif
