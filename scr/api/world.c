#include "world.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ABORT_STATUS = 255 };

ckpt_scr_world ckpt__scr_world(MPI_Comm comm) {
    ckpt_scr_world world = {.comm = comm};
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(comm, &world.rank);
    MPI_Comm_size(comm, &world.size);
    return world;
}

bool ckpt__scr_mpi_is_running(void) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    return started && !ended;
}

ckpt_ranks ckpt__scr_ranks(const ckpt_scr_world *world) {
    return ckpt__ranks_of_comm(&world->comm);
}

bool ckpt__scr_any(const ckpt_scr_world *world, bool mine) {
    int any = mine;
    MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, world->comm);
    return any;
}

void ckpt__scr_from_root(const ckpt_scr_world *world, void *data, size_t size) {
    MPI_Bcast(data, (int)size, MPI_BYTE, 0, world->comm);
}

static CKPT_PRINTF(1, 0) void say(const char *format, va_list arguments) {
    char line[CKPT_MESSAGE_BYTES];
    (void)vsnprintf(line, sizeof line, format, arguments);
    /* The thread's last error does the escaping, and is then put back. */
    ckpt_failure earlier = {0};
    (void)ckpt__remember(&earlier, CKPT_EIO);
    ckpt__set_error("%s", line);
    fprintf(stderr, "SCR (ckpt): %s\n", ckpt_last_error());
    fflush(stderr);
    (void)ckpt__recall(&earlier);
}

void ckpt__scr_say(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void ckpt__scr_abort(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    if (ckpt__scr_mpi_is_running()) {
        /* A launcher that hears of the abort first drops the output that it has not yet read. */
        (void)nanosleep(&(struct timespec){.tv_nsec = 100 * 1000 * 1000}, NULL);
        MPI_Abort(MPI_COMM_WORLD, ABORT_STATUS);
    }
    exit(ABORT_STATUS);
}

void ckpt__scr_stop(const ckpt_scr_world *world) {
    if (world->rank != 0) MPI_Barrier(world->comm); /* rank 0 never arrives */
    ckpt__scr_abort("%s", ckpt_last_error());
}

void *ckpt__scr_allocated(void *memory) {
    if (!memory) ckpt__scr_abort("out of memory");
    return memory;
}

void ckpt__scr_append(ckpt_buffer *buffer, const void *item, size_t size) {
    memcpy(ckpt__scr_allocated(ckpt__buffer_extend(buffer, size)), item, size);
}

char *ckpt__scr_keep(ckpt_arena *arena, const char *text) {
    return ckpt__scr_allocated(ckpt__arena_text(arena, text));
}
