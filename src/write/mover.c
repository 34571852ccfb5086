/* ckpt_put_array_from(): a source that turns the engine's reads of chunks into fewer and larger
 * calls of the mover. Puts are packed one after another, so all share one buffer. */
#include "src/arguments/mover.h"
#include "src/arguments/checks.h"
#include "writer.h"

typedef struct {
    ckpt_bound_mover mover;
    ckpt_moved *moved;
    uint64_t put;  /* tells this put from all others of the writer */
    uint64_t size; /* of the box */
} moving;

static ckpt_status refill(const moving *m, uint64_t offset) {
    ckpt_moved *moved = m->moved;
    ckpt__buffer_clear(&moved->bytes);
    moved->put = m->put;
    moved->offset = offset;
    size_t size = ckpt__min(m->size - offset, CKPT_MOVE_BYTES);
    uint8_t *room = ckpt__buffer_extend(&moved->bytes, size);
    return room ? ckpt__move(m->mover, offset, size, room) : CKPT_NO_MEMORY();
}

static ckpt_status read_moved(void *context, uint64_t offset, size_t size, void *data) {
    const moving *m = context;
    const ckpt_moved *moved = m->moved;
    if (size == m->size) return ckpt__move(m->mover, 0, size, data);
    for (size_t done = 0, part = 0; done < size; done += part) {
        if (moved->put != m->put || offset + done - moved->offset >= moved->bytes.size)
            CKPT_TRY(refill(m, offset + done));
        size_t skip = offset + done - moved->offset;
        part = ckpt__min(size - done, moved->bytes.size - skip);
        memcpy((uint8_t *)data + done, moved->bytes.data + skip, part);
    }
    return CKPT_OK;
}

ckpt_status ckpt_put_array_from(ckpt_writer *w, const char *name, ckpt_type type,
                                const ckpt_box *box, ckpt_mover fill, void *context,
                                unsigned flags) {
    if (!w) return CKPT_NO_HANDLE("writer");
    CKPT_TRY(ckpt__end_put(w, name, ckpt__check_mover(fill, box, type)));
    moving *m = ckpt__arena_alloc(&w->flush_arena, sizeof *m);
    if (!m) return ckpt__end_put(w, name, CKPT_NO_MEMORY());
    *m = (moving){{fill, context}, &w->moved, .put = w->blocks};
    /* The put refuses a box that is too large. */
    (void)ckpt__array_bytes(box->ndims, box->count, ckpt_type_size(type), &m->size);
    return ckpt_put_block_source(w, name, type, box, (ckpt_source){fill ? read_moved : NULL, m},
                                 flags);
}
