/* Plain files, with no index and no checksum: one for each file, or for each rank's part of an
 * array. Only for data without ghost cells that is read as it was written. */
#include "contestant.h"
#include "system.h"

enum { PACKED_VALUES = 32768 };

static int *rank_file(const bench_session *s) {
    return s->state;
}

static ckpt_status open_files(bench_session *s) {
    *rank_file(s) = -1;
    return bench_holds_files(s->data) ? CKPT_OK : bench_open_rank_file(s, 0, rank_file(s));
}

/* A struct's field goes through a small buffer, as a program would pack it by hand. */
static ckpt_status transfer_field(const bench_session *s) {
    double packed[PACKED_VALUES], *field = (void *)s->data->origin;
    size_t stride = s->data->fields;
    for (uint64_t left = s->data->bytes / sizeof *packed; left > 0;) {
        size_t count = left < PACKED_VALUES ? left : PACKED_VALUES;
        for (size_t i = 0; s->writing && i < count; i++)
            packed[i] = field[i * stride];
        CKPT_TRY(bench_transfer(*rank_file(s), s->writing, packed, count * sizeof *packed));
        for (size_t i = 0; !s->writing && i < count; i++)
            field[i * stride] = packed[i];
        field += count * stride;
        left -= count;
    }
    return CKPT_OK;
}

static ckpt_status transfer(bench_session *s) {
    const bench_data *data = s->data;
    if (data->fields > 1) return transfer_field(s);
    if (!bench_holds_files(data))
        return bench_transfer(*rank_file(s), s->writing, data->origin, data->bytes);
    for (const bench_piece *piece = data->pieces; piece < data->pieces + data->count; piece++) {
        CKPT_TRY(bench_transfer_file(bench_path_of(s, piece->name).text, s->writing, piece->first,
                                     piece->size));
    }
    return CKPT_OK;
}

static ckpt_status write_step(bench_session *s, uint64_t step) {
    (void)step;
    return transfer(s);
}

static ckpt_status close_files(bench_session *s) {
    return bench_close(*rank_file(s));
}

const bench_contestant bench_plain = {.name = "plain",
                                      .settings = {"default"},
                                      .state_size = sizeof(int),
                                      .open = open_files,
                                      .write_step = write_step,
                                      .read_last_step = transfer,
                                      .close = close_files};
