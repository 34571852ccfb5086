/* The ranks of the job: how they agree, and how they speak to the user. SCR's calls give no cause
 * and programs seldom check them, so unlike libckpt this layer prints, and sometimes aborts. */
#ifndef CKPT_SCR_WORLD_H
#define CKPT_SCR_WORLD_H

#include "util/bytes.h"
#include "util/ranks.h"

#include <mpi.h>

/* MPI errors on `comm` are fatal. */
typedef struct {
    MPI_Comm comm;
    int rank, size;
} ckpt_scr_world;

/* Makes a world that owns `comm`. */
ckpt_scr_world ckpt__scr_world(MPI_Comm comm);
bool ckpt__scr_mpi_is_running(void);

/* The world's ranks, for the agreement calls of ckpt_tools.h; valid while `world` stays in
 * place. */
ckpt_ranks ckpt__scr_ranks(const ckpt_scr_world *world);

/* Collective; see ckpt_agree(). */
static inline ckpt_status ckpt__scr_agree(const ckpt_scr_world *world, ckpt_status status) {
    return ckpt_agree(ckpt__scr_ranks(world), status);
}

bool ckpt__scr_any(const ckpt_scr_world *world, bool mine);
/* Collective. Rank 0's bytes replace the others'. */
void ckpt__scr_from_root(const ckpt_scr_world *world, void *data, size_t size);

/* Each writes one line to stderr, with control characters escaped. */
void ckpt__scr_say(const char *format, ...) CKPT_PRINTF(1, 2);
_Noreturn void ckpt__scr_abort(const char *format, ...) CKPT_PRINTF(1, 2);
/* Collective. Aborts with rank 0's last error. */
_Noreturn void ckpt__scr_stop(const ckpt_scr_world *world);
/* Prints, on rank 0 alone, a message that all ranks have. */
#define CKPT_SCR_SAY_ONCE(world, ...) ((world)->rank == 0 ? ckpt__scr_say(__VA_ARGS__) : (void)0)

/* The layer's own allocations are a few bytes for each file, and it aborts without them. */
void *ckpt__scr_allocated(void *memory);
void ckpt__scr_append(ckpt_buffer *buffer, const void *item, size_t size);
char *ckpt__scr_keep(ckpt_arena *arena, const char *text);

#endif
