#include "mover.h"

#include "checks.h"
#include "ckpt_tools.h"
#include "src/geometry/view.h"

#include <inttypes.h>

ckpt_status ckpt__check_mover(ckpt_mover move, const ckpt_box *box, ckpt_type type) {
    CKPT_TRY(ckpt__check_dimensions(box));
    for (int d = 0; d < box->ndims; d++)
        if (box->count[d] == 0) return CKPT_OK;
    if (!move && box->ndims > 0) return CKPT_FAIL(CKPT_EARG, "the mover is NULL");
    int64_t given[CKPT_MAX_DIMS], dense[CKPT_MAX_DIMS];
    ckpt__box_strides(box, ckpt_type_size(type), given);
    ckpt__dense_strides(box->ndims, box->count, ckpt_type_size(type), dense);
    for (int d = 0; d < box->ndims; d++)
        if (box->count[d] > 1 && given[d] != dense[d])
            return CKPT_FAIL(CKPT_EARG, "a mover's box is dense, so leave its strides 0; the mover "
                                        "itself steps over ghost cells");
    return CKPT_OK;
}

ckpt_status ckpt__move(ckpt_bound_mover mover, uint64_t offset, size_t size, uint8_t *bytes) {
    for (size_t done = 0, part = 0; done < size; done += part) {
        part = ckpt__min(size - done, CKPT_MOVE_BYTES);
        ckpt_set_last_error("");
        ckpt_status status = mover.move(mover.context, offset + done, part, bytes + done);
        if (status == CKPT_OK) continue;
        /* A device's own error code must not pass for one of the library's private statuses. */
        bool known = strcmp(ckpt_status_name(status), "?") != 0;
        return CKPT_FAIL(known ? status : CKPT_EIO,
                         "the mover returned %d (%s) for the %zu bytes at offset %" PRIu64 "%s%s",
                         (int)status, known ? ckpt_status_name(status) : "no ckpt_status", part,
                         offset + done, *ckpt_last_error() ? ": " : "", ckpt_last_error());
    }
    return CKPT_OK;
}
