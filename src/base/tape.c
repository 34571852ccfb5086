#include "tape.h"

#include "directory.h"
#include "storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static ckpt_status in_scratch_file(const ckpt_tape *tape, ckpt_status status) {
    return ckpt__context(status, "the index's scratch file in %s", tape->spill.directory);
}

static ckpt_status create_file(ckpt_tape *tape) {
    ckpt_arena arena = {0};
    char *path = ckpt__path_join(&arena, tape->spill.directory, "ckpt-scratch.XXXXXX");
    if (!path) return CKPT_NO_MEMORY();
    ckpt__plug_standard_fds();
    tape->fd = mkostemp(path, O_CLOEXEC);
    ckpt_status status = tape->fd >= 0 ? CKPT_OK : ckpt__fail_errno(errno, "cannot create it");
    if (status == CKPT_OK) (void)unlink(path);
    ckpt__arena_free(&arena);
    return status;
}

static ckpt_status spill(ckpt_tape *tape) {
    if (tape->spilled == 0) CKPT_TRY(create_file(tape));
    ckpt_status status = ckpt__write_fd(tape->fd, tape->spilled, tape->held.data, tape->held.size);
    if (status != CKPT_OK && tape->spilled == 0) close(tape->fd);
    CKPT_TRY(status);
    tape->spilled += tape->held.size;
    tape->held.size = 0;
    return CKPT_OK;
}

ckpt_status ckpt__tape_ease(ckpt_tape *tape) {
    CKPT_TRY(ckpt__buffer_status(&tape->held));
    if (!tape->spill.directory || tape->held.size < tape->spill.bytes) return CKPT_OK;
    return in_scratch_file(tape, spill(tape));
}

ckpt_status ckpt__tape_add(ckpt_tape *tape, ckpt_slice bytes) {
    ckpt__buffer_add(&tape->held, bytes.data, bytes.size);
    return ckpt__tape_ease(tape);
}

void ckpt__tape_expect(ckpt_tape *tape, uint64_t size) {
    ckpt__buffer_reserve(&tape->held,
                         tape->spill.directory ? ckpt__min(size, tape->spill.bytes) : size);
}

void ckpt__tape_free(ckpt_tape *tape) {
    if (tape->spilled > 0) close(tape->fd);
    ckpt__buffer_free(&tape->held);
    tape->spilled = 0;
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
static ckpt_status load_window(ckpt_playback *p) {
    ckpt_tape *tape = p->tape;
    if (tape->held.size > 0) CKPT_TRY(spill(tape));
    ckpt__buffer_free(&tape->held);
    for (size_t wanted = tape->spill.bytes;; wanted *= 2) {
        size_t got = 0;
        if (!ckpt__buffer_reserve(&p->room, wanted)) return CKPT_NO_MEMORY();
        CKPT_TRY(ckpt__read_fd(tape->fd, p->played, p->room.data, wanted, &got));
        p->window = ckpt__cursor(
            (ckpt_slice){p->room.data, whole_records((ckpt_slice){p->room.data, got})});
        if (p->window.left > 0) return CKPT_OK;
        if (got < wanted) return CKPT_FAIL(CKPT_EIO, "it has been cut short");
    }
}

bool ckpt__playback_is_last(const ckpt_playback *p) {
    return p->failure->status != CKPT_OK || p->played == ckpt__tape_size(p->tape);
}

bool ckpt__playback_advance(ckpt_playback *p) {
    p->window.left = 0;
    ckpt__remember(p->failure, ckpt__buffer_status(&p->tape->held));
    if (ckpt__playback_is_last(p)) return false;
    if (p->tape->spilled == 0)
        p->window = ckpt__cursor(ckpt__slice_of(&p->tape->held));
    else
        ckpt__remember(p->failure, in_scratch_file(p->tape, load_window(p)));
    p->played += p->window.left;
    return p->window.left > 0;
}

void ckpt__playback_free(ckpt_playback *p) {
    ckpt__buffer_free(&p->room);
}
