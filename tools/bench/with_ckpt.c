/* ckpt, through its public interface. */
#include "cache.h"
#include "system.h"

#include <stdio.h>
#include <stdlib.h>

static ckpt_container **container(const bench_session *s) {
    return s->state;
}

static ckpt_status open_with(bench_session *s, const char *overrides) {
    const bench_row *row = s->row;
    char *options = NULL, local[PATH_MAX + 100] = "";
    if (row->redundancy)
        (void)snprintf(local, sizeof local, "local_dir=\"%s\" redundancy=%s drain=0 local_keep=1",
                       bench_cache_of(s->directory).text, row->redundancy);
    if (row->stages_beside) (void)snprintf(local, sizeof local, "stage_dir=\"%s\"", s->directory);
    if (asprintf(&options, "%s %s%s %s %s %s", local, row->codec ? "codec=" : "",
                 row->codec ? row->codec : "", row->options ? row->options : "", s->options,
                 overrides) < 0)
        options = NULL;
    ckpt_status status = ckpt_open(s->comm, bench_path_of(s, "data.ckpt").text,
                                   s->writing ? CKPT_CREATE : CKPT_READ, options, container(s));
    if (!options) status = CKPT_NO_MEMORY();
    free(options);
    return status;
}

static ckpt_status open_container(bench_session *s) {
    return open_with(s, "");
}

static ckpt_status open_without_parity(bench_session *s) {
    return open_with(s, "parity=off");
}

static ckpt_status put(const bench_session *s, ckpt_writer *w, const bench_piece *piece) {
    if (s->data->ids)
        return ckpt_put_rows(w, piece->name, s->data->type, piece->box.shape[0], 1, s->data->ids,
                             piece->box.count[0], piece->first, 0);
    if (!bench_holds_files(s->data))
        return ckpt_put_array(w, piece->name, s->data->type, &piece->box, piece->first, 0);
    if (!s->row->routed) return ckpt_put_file(w, piece->name, piece->first, piece->size, 0);
    const char *path = NULL;
    CKPT_TRY(ckpt_route_write(w, piece->name, 0, &path));
    return bench_transfer_file(path, true, piece->first, piece->size);
}

static ckpt_status get(const bench_session *s, ckpt_reader *r, const bench_piece *piece) {
    if (s->data->ids)
        return ckpt_get_rows(r, piece->name, s->data->type, 1, s->data->ids, piece->box.count[0],
                             piece->first, 0);
    if (!bench_holds_files(s->data))
        return ckpt_get_array(r, piece->name, s->data->type, &piece->box, piece->first, 0);
    if (!s->row->routed) return ckpt_get_file(r, piece->name, 0, piece->size, piece->first);
    const char *path = NULL;
    CKPT_TRY(ckpt_route_read(r, piece->name, &path));
    return bench_transfer_file(path, false, piece->first, piece->size);
}

static ckpt_status write_step(bench_session *s, uint64_t step) {
    ckpt_writer *w = NULL;
    CKPT_TRY(ckpt_begin(*container(s), (int64_t)step, NULL, CKPT_CHECKPOINT, &w));
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < s->data->count && status == CKPT_OK; i++)
        status = put(s, w, &s->data->pieces[i]);
    ckpt_status (*commit)(ckpt_writer *, bool) =
        bench_times_hold_up(s->row) ? ckpt_commit_async : ckpt_commit;
    if (status == CKPT_OK) return commit(w, true);
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, status);
    (void)commit(w, false);
    return ckpt__recall(&failure);
}

static ckpt_status settle(bench_session *s) {
    return ckpt_wait(*container(s));
}

static ckpt_status read_last_step(bench_session *s) {
    ckpt_reader *r = NULL;
    CKPT_TRY(ckpt_restart(*container(s), &r));
    ckpt_failure failure = {0};
    for (size_t i = 0; i < s->data->count && failure.status == CKPT_OK; i++)
        (void)ckpt__remember(&failure, get(s, r, &s->data->pieces[i]));
    (void)ckpt__remember(&failure, ckpt_finish(r, failure.status == CKPT_OK));
    return ckpt__recall(&failure);
}

static ckpt_status close_container(bench_session *s) {
    return ckpt_close(*container(s));
}

const bench_contestant bench_ckpt = {.name = "ckpt",
                                     .suits = bench_has_scheme,
                                     .settings = {"default"},
                                     .state_size = sizeof(ckpt_container *),
                                     .open = open_container,
                                     .write_step = write_step,
                                     .settle = settle,
                                     .read_last_step = read_last_step,
                                     .close = close_container};

const bench_contestant bench_no_parity = {.name = "no-parity",
                                          .settings = {"default"},
                                          .state_size = sizeof(ckpt_container *),
                                          .open = open_without_parity,
                                          .write_step = write_step,
                                          .settle = settle,
                                          .read_last_step = read_last_step,
                                          .close = close_container};
