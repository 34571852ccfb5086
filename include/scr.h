/* The interface of SCR 3.1, kept in a ckpt container. "Coming from SCR" in the manual lists what
 * differs.
 *
 * Collective calls are made by every rank of MPI_COMM_WORLD, with the same names and flags, and
 * give all of them the same result. An int result is SCR_SUCCESS or 1, and the cause of a failure
 * goes to stderr. A call out of order prints why and aborts the job. Every output buffer holds
 * SCR_MAX_FILENAME bytes. One thread at a time may make these calls. */
#ifndef SCR_H
#define SCR_H

#define SCR_SUCCESS (0)
#define SCR_MAX_FILENAME 1024

#define SCR_FLAG_NONE (0)
#define SCR_FLAG_CHECKPOINT (1) /**< Offered for restart. */
#define SCR_FLAG_OUTPUT (2)     /**< Its files also go to their real paths. */

#define SCR_MAJOR_VERSION "3"
#define SCR_MINOR_VERSION "1"
#define SCR_PATCH_VERSION "0"
#define SCR_VERSION "v3.1.0"

/** Defined when SCR_Bcast_file() and the SCR_Restart_ calls exist. */
#define SCR_CKPT_EXTENSIONS 1

#ifdef __cplusplus
extern "C" {
#endif

/** Collective, after MPI_Init(). Opens scr.ckpt in the prefix, or moves it aside if the user has
 *  removed .scr to start afresh. */
int SCR_Init(void);
/** Collective, before MPI_Finalize(). */
int SCR_Finalize(void);
/** Local. SCR_VERSION; do not free it. */
char *SCR_Get_version(void);

/** Collective. Before SCR_Init(), "KEY=VALUE" sets, "KEY=" unsets and "KEY=V A=1" sets a child;
 *  each returns NULL. At any time, "KEY" or "KEY=V A" returns a copy of the value, for the caller
 *  to free(), or NULL if nobody set it. */
const char *SCR_Config(const char *config);
/** As SCR_Config(), from a printf format. */
const char *SCR_Configf(const char *format, ...);

/** Local. Gives the path at which to open `name`: a file to create between the start and the
 *  completion of an output, and a verified copy in a restart, whichever rank wrote it. The path is
 *  good until that completion. At other times `name` is copied. */
int SCR_Route_file(const char *name, char *file);

/* ---- Writing: all collective ---- */

/** Whether the configured interval, or a halt condition, asks for a checkpoint. */
int SCR_Need_checkpoint(int *flag);
/** Starts a dataset. NULL or "" names it "scr.dataset.ID". */
int SCR_Start_output(const char *name, int flags);
/** Stores the routed files, and those written beside them. Fails if one is missing or still open
 *  for writing, or if any rank passes 0; an older dataset of the same name then stays. */
int SCR_Complete_output(int valid);
/** As SCR_Start_output(NULL, SCR_FLAG_CHECKPOINT). */
int SCR_Start_checkpoint(void);
int SCR_Complete_checkpoint(int valid);
/** Whether a halt condition holds. */
int SCR_Should_exit(int *flag);

/* ---- Restarting, on any number of ranks: all collective ---- */

/** Offers the current checkpoint, or the next older one that is sound. `name` may be NULL. */
int SCR_Have_restart(int *flag, char *name);
/** Starts reading the checkpoint on offer. `name` is an output, and may be NULL. */
int SCR_Start_restart(char *name);
/** Removes all copies. Fails if any rank passes 0; the next older checkpoint is then on offer.
 *  On another number of ranks it aborts a program that rejects the checkpoint or leaves a writer's
 *  files unread, unless that program has made one of the SCR_Restart_ calls below. */
int SCR_Complete_restart(int valid);

/* ---- Managing datasets: all collective; an unknown name is no failure ---- */

/** Makes a checkpoint the one on offer, even if it was marked failed. */
int SCR_Current(const char *name);
/** Forgets a dataset, and leaves its files at their real paths. */
int SCR_Drop(const char *name);
/** Forgets a dataset, and removes its files. */
int SCR_Delete(const char *name);

/* ---- Beyond SCR ---- */

/** Collective, between the start and the completion of a restart. Reads one file once, and copies
 *  it to every node, where SCR_Route_file() then finds it. An unknown name fails on all ranks. */
int SCR_Bcast_file(const char *name);

/* These three are local, and describe the checkpoint on offer or being read. With N writers and
 * M readers, the files of writer w are the share of rank floor(w*M/N). A file that several ranks
 * wrote is in nobody's share. */

/** The number of ranks that wrote it. */
int SCR_Restart_ranks(int *ranks);
/** The number of files in this rank's share. */
int SCR_Restart_file_count(int *count);
/** File `index` of the share, from 0, ordered by writer and name: a name for SCR_Route_file(), and
 *  the rank that wrote it. `writer` may be NULL. */
int SCR_Restart_file(int index, char *name, int *writer);

#ifdef __cplusplus
}
#endif
#endif
