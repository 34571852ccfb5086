#include "view.h"

#include "util/memory.h"

ckpt_view ckpt__view_of(const ckpt_bounds *box, const int64_t *stride, size_t element_size) {
    ckpt_view view = {.run = element_size};
    for (int d = 0; d < box->ndims; d++) {
        uint64_t count = box->high[d] - box->low[d];
        if (count == 1) continue;
        int last = view.ndims - 1;
        bool continues = last >= 0 && (uint64_t)view.stride[last] == (uint64_t)stride[d] * count;
        if (continues) count *= view.count[--view.ndims];
        view.count[view.ndims] = count;
        view.stride[view.ndims++] = stride[d];
    }
    if (view.ndims > 0 && view.stride[view.ndims - 1] == (int64_t)element_size)
        view.run *= view.count[--view.ndims];
    return view;
}

bool ckpt__same_view(const ckpt_view *a, const ckpt_view *b) {
    bool same = a->ndims == b->ndims && a->run == b->run;
    for (int d = 0; same && d < a->ndims; d++)
        same = a->count[d] == b->count[d] && a->stride[d] == b->stride[d];
    return same;
}

void ckpt__box_strides(const ckpt_box *box, size_t element_size, int64_t *stride) {
    bool dense = true;
    for (int d = 0; d < box->ndims; d++) {
        stride[d] = box->stride[d];
        dense &= stride[d] == 0;
    }
    if (dense) ckpt__dense_strides(box->ndims, box->count, element_size, stride);
}

int64_t ckpt__corner_offset(const ckpt_bounds *outer, const ckpt_bounds *inner,
                            const int64_t *stride) {
    int64_t offset = 0;
    for (int d = 0; d < inner->ndims; d++)
        offset += (int64_t)(inner->low[d] - outer->low[d]) * stride[d];
    return offset;
}

/* The offset of run number `run`, and its index along each dimension. */
static int64_t locate(const ckpt_view *view, uint64_t run, uint64_t *index) {
    int64_t offset = 0;
    for (int d = view->ndims; d-- > 0; run /= view->count[d]) {
        index[d] = run % view->count[d];
        offset += (int64_t)index[d] * view->stride[d];
    }
    return offset;
}

int64_t ckpt__view_offset(const ckpt_view *view, uint64_t position) {
    if (view->ndims == 0) return (int64_t)position;
    uint64_t index[CKPT_MAX_DIMS];
    return locate(view, position / view->run, index) + (int64_t)(position % view->run);
}

uint64_t ckpt__view_bytes_below(const ckpt_view *view, uint64_t offset) {
    uint64_t runs = 0;
    for (int d = 0; d < view->ndims; d++) {
        uint64_t index = ckpt__min(offset / (uint64_t)view->stride[d], view->count[d] - 1);
        runs = runs * view->count[d] + index;
        offset -= index * (uint64_t)view->stride[d];
    }
    return runs * view->run + ckpt__min(offset, view->run);
}

static inline void copy_runs_of(size_t run, uint8_t *to, int64_t to_stride, const uint8_t *from,
                                int64_t from_stride, uint64_t count) {
    for (int64_t i = 0; i < (int64_t)count; i++)
        memcpy(to + i * to_stride, from + i * from_stride, run);
}

/* Between runs of a few lines or more, the processor loses track of what to prefetch. */
static void copy_long_runs(size_t run, uint8_t *to, int64_t to_stride, const uint8_t *from,
                           int64_t from_stride, uint64_t count) {
    enum { AHEAD_BYTES = 4 << 10 };
    int64_t ahead = (int64_t)(AHEAD_BYTES / run + 1);
    size_t asked = ckpt__min(run, AHEAD_BYTES);
    for (int64_t i = 0; i < (int64_t)count; i++) {
        if (i + ahead < (int64_t)count) {
            ckpt__prefetch(to, (i + ahead) * to_stride, asked);
            ckpt__prefetch(from, (i + ahead) * from_stride, asked);
        }
        memcpy(to + i * to_stride, from + i * from_stride, run);
    }
}

/* With a constant size, the copy of a single element compiles to a move. */
static void copy_runs(size_t run, uint8_t *to, int64_t to_stride, const uint8_t *from,
                      int64_t from_stride, uint64_t count) {
    switch (run) {
    case 1: copy_runs_of(1, to, to_stride, from, from_stride, count); break;
    case 2: copy_runs_of(2, to, to_stride, from, from_stride, count); break;
    case 4: copy_runs_of(4, to, to_stride, from, from_stride, count); break;
    case 8: copy_runs_of(8, to, to_stride, from, from_stride, count); break;
    case 16: copy_runs_of(16, to, to_stride, from, from_stride, count); break;
    default: copy_long_runs(run, to, to_stride, from, from_stride, count); break;
    }
}

/* Equal runs along the last dimension: a whole row if possible, else part of one run. */
typedef struct {
    int64_t offset, stride;
    size_t run;
    uint64_t count;
} row;

static row row_at(const ckpt_view *view, uint64_t position, size_t left) {
    if (view->ndims == 0) return (row){(int64_t)position, 0, left, 1};
    uint64_t index[CKPT_MAX_DIMS], skip = position % view->run;
    int64_t offset = locate(view, position / view->run, index) + (int64_t)skip;
    if (skip > 0 || left < view->run) return (row){offset, 0, ckpt__min(view->run - skip, left), 1};
    int last = view->ndims - 1;
    return (row){offset, view->stride[last], view->run,
                 ckpt__min(view->count[last] - index[last], left / view->run)};
}

static void gather(const ckpt_view *view, const uint8_t *base, int64_t origin, uint64_t position,
                   size_t size, uint8_t *out, bool is_for_another_core) {
    enum { WORTH_BYPASSING = 512 };
    for (size_t done = 0; done < size;) {
        row next = row_at(view, position + done, size - done);
        const uint8_t *from = base + (origin + next.offset);
        if (is_for_another_core && next.run >= WORTH_BYPASSING && next.count > 1)
            ckpt__hand_over_runs(out + done, from, next.run, next.stride, next.count);
        else
            copy_runs(next.run, out + done, (int64_t)next.run, from, next.stride, next.count);
        done += next.run * next.count;
    }
}

void ckpt__view_gather(const ckpt_view *view, const void *base, int64_t origin, uint64_t position,
                       size_t size, void *out) {
    gather(view, base, origin, position, size, out, false);
}

void ckpt__view_gather_message(const ckpt_view *view, const void *base, int64_t origin,
                               uint64_t position, size_t size, void *out) {
    gather(view, base, origin, position, size, out, true);
}

void ckpt__view_scatter(const ckpt_view *view, void *base, uint64_t position, size_t size,
                        const void *in) {
    for (size_t done = 0; done < size;) {
        row next = row_at(view, position + done, size - done);
        copy_runs(next.run, (uint8_t *)base + next.offset, next.stride, (const uint8_t *)in + done,
                  (int64_t)next.run, next.count);
        done += next.run * next.count;
    }
}
