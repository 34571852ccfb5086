#include "record_list.h"

#include "util/fd.h"
#include "util/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static ckpt_status in_scratch_file(const ckpt_record_list *list, ckpt_status status) {
    return ckpt__context(status, "the index's scratch file in %s", list->spill.directory);
}

static ckpt_status create_file(ckpt_record_list *list) {
    ckpt_arena arena = {0};
    char *path = ckpt__path_join(&arena, list->spill.directory, "ckpt-scratch.XXXXXX");
    if (!path) return CKPT_NO_MEMORY();
    ckpt__plug_standard_fds();
    list->fd = mkostemp(path, O_CLOEXEC);
    ckpt_status status = list->fd >= 0 ? CKPT_OK : ckpt__fail_errno(errno, "cannot create it");
    if (status == CKPT_OK) (void)unlink(path);
    ckpt__arena_free(&arena);
    return status;
}

static ckpt_status spill(ckpt_record_list *list) {
    if (list->spilled == 0) CKPT_TRY(create_file(list));
    ckpt_status status = ckpt__write_fd(list->fd, list->spilled, list->held.data, list->held.size);
    if (status != CKPT_OK && list->spilled == 0) close(list->fd);
    CKPT_TRY(status);
    list->spilled += list->held.size;
    list->held.size = 0;
    return CKPT_OK;
}

ckpt_status ckpt__record_list_spill(ckpt_record_list *list) {
    CKPT_TRY(ckpt__buffer_status(&list->held));
    if (!list->spill.directory || list->held.size < list->spill.bytes) return CKPT_OK;
    return in_scratch_file(list, spill(list));
}

ckpt_status ckpt__record_list_add(ckpt_record_list *list, ckpt_slice bytes) {
    ckpt__buffer_add(&list->held, bytes.data, bytes.size);
    return ckpt__record_list_spill(list);
}

void ckpt__record_list_expect(ckpt_record_list *list, uint64_t size) {
    ckpt__buffer_reserve(&list->held,
                         list->spill.directory ? ckpt__min(size, list->spill.bytes) : size);
}

void ckpt__record_list_free(ckpt_record_list *list) {
    if (list->spilled > 0) close(list->fd);
    ckpt__buffer_free(&list->held);
    list->spilled = 0;
}

static size_t whole_records(ckpt_slice bytes) {
    size_t size = 0;
    for (ckpt_cursor in = ckpt__cursor(bytes); in.left > 0 && !in.bad;) {
        ckpt_record record;
        size_t next = ckpt__take_record(&in, &record).size;
        if (!in.bad) size += next;
    }
    return size;
}

/* A record may be longer than the spill's size, so this reads more until it has one. */
static ckpt_status load_window(ckpt_record_scan *p) {
    ckpt_record_list *list = p->list;
    if (list->held.size > 0) CKPT_TRY(spill(list));
    ckpt__buffer_free(&list->held);
    for (size_t wanted = list->spill.bytes;; wanted *= 2) {
        size_t got = 0;
        if (!ckpt__buffer_reserve(&p->room, wanted)) return CKPT_NO_MEMORY();
        CKPT_TRY(ckpt__read_fd(list->fd, p->scanned, p->room.data, wanted, &got));
        p->window = ckpt__cursor(
            (ckpt_slice){p->room.data, whole_records((ckpt_slice){p->room.data, got})});
        if (p->window.left > 0) return CKPT_OK;
        if (got < wanted) return CKPT_FAIL(CKPT_EIO, "it has been cut short");
    }
}

bool ckpt__record_scan_is_last(const ckpt_record_scan *p) {
    return p->failure->status != CKPT_OK || p->scanned == ckpt__record_list_size(p->list);
}

bool ckpt__record_scan_advance(ckpt_record_scan *p) {
    p->window.left = 0;
    ckpt__remember(p->failure, ckpt__buffer_status(&p->list->held));
    if (ckpt__record_scan_is_last(p)) return false;
    if (p->list->spilled == 0)
        p->window = ckpt__cursor(ckpt__slice_of(&p->list->held));
    else
        ckpt__remember(p->failure, in_scratch_file(p->list, load_window(p)));
    p->scanned += p->window.left;
    return p->window.left > 0;
}

void ckpt__record_scan_free(ckpt_record_scan *p) {
    ckpt__buffer_free(&p->room);
}
