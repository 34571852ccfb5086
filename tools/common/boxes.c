#include "boxes.h"

ckpt_box cli_box_whole(int ndims, const uint64_t *shape) {
    ckpt_box box = {.ndims = ndims};
    for (int d = 0; d < ndims; d++)
        box.shape[d] = box.count[d] = shape[d];
    return box;
}

ckpt_box cli_box_clip(const ckpt_box *box, const ckpt_box *window) {
    ckpt_box part = *box;
    for (int d = 0; d < box->ndims; d++) {
        part.start[d] = ckpt__max(box->start[d], window->start[d]);
        uint64_t end =
            ckpt__min(box->start[d] + box->count[d], window->start[d] + window->count[d]);
        part.count[d] = end > part.start[d] ? end - part.start[d] : 0;
    }
    return part;
}

uint64_t cli_box_bytes(const ckpt_box *box, uint64_t element_size) {
    uint64_t bytes = element_size;
    for (int d = 0; d < box->ndims; d++)
        if (__builtin_mul_overflow(bytes, box->count[d], &bytes)) bytes = UINT64_MAX;
    return bytes;
}

void cli_box_locate(const ckpt_box *box, uint64_t element, uint64_t at[CKPT_MAX_DIMS]) {
    for (int d = box->ndims - 1; d >= 0; d--) {
        uint64_t count = ckpt__max(box->count[d], 1);
        at[d] = box->start[d] + element % count;
        element /= count;
    }
}

void cli_box_advance(const ckpt_box *box, uint64_t at[CKPT_MAX_DIMS]) {
    for (int d = box->ndims - 1; d >= 0 && ++at[d] == box->start[d] + box->count[d]; d--)
        at[d] = box->start[d];
}

uint64_t cli_element_in(const ckpt_box *outer, const ckpt_box *inner, uint64_t element) {
    uint64_t at[CKPT_MAX_DIMS] = {0}, index = 0;
    cli_box_locate(inner, element, at);
    for (int d = 0; d < inner->ndims; d++)
        index = index * outer->count[d] + at[d] - outer->start[d];
    return index;
}

uint64_t cli_run_in(const ckpt_box *outer, const ckpt_box *inner) {
    uint64_t run = 1;
    for (int d = inner->ndims - 1; d >= 0; d--) {
        run *= inner->count[d];
        if (inner->count[d] < outer->count[d]) break;
    }
    return run;
}
