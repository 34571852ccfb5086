/* Configuration. Highest first: the environment, the user's file, SCR_Config(), the system's file.
 * Rank 0 alone reads files and the environment, and tells the others. */
#ifndef CKPT_SCR_CONFIG_H
#define CKPT_SCR_CONFIG_H

#include "table.h"
#include "util/schedule.h"
#include "world.h"

#include "scr.h"

/* Zeroed is empty. */
typedef struct {
    ckpt_kvtree user, program, system;
    ckpt_arena texts;     /* values, once expanded */
    ckpt_failure refusal; /* the first setting that makes no sense */
    char *user_path;      /* what `user` was read from; NULL before any file is read */
    ckpt_failure failure; /* a file that exists, and could not be read */
    bool frozen;          /* by SCR_Init(): nothing is set or reread any more */
} ckpt_scr_config;

enum { CKPT_SCR_MOST_LEVELS = 16 };

/* One way of keeping datasets: a CKPT= descriptor, or what the plain settings amount to. */
typedef struct {
    int64_t interval; /* of the checkpoints that it takes */
    bool for_output;
    bool on_node;    /* it does not bypass the cache */
    char scheme[48]; /* as options of the library */
} ckpt_scr_level;

/* The settings that libscr acts on. They hold no pointer, so that they can be broadcast. "" is
 * unset. */
typedef struct {
    bool enabled, debug;
    bool fetch;            /* checkpoints of earlier runs are offered */
    bool has_cache;        /* some level is on the nodes */
    bool read_on_node;     /* the same, without SCR_FETCH_BYPASS=1 */
    bool wants_real_paths; /* every dataset's files go to their real paths */
    bool unpack_at_init;   /* a checkpoint on offer lies at its real paths */
    bool restart_partial;  /* a restart on another rank count need not read every writer */
    bool drop_after_current, purge, halt_exit;
    int64_t prefix_size, halt_seconds, end_time;
    ckpt_intervals intervals;
    int64_t flush; /* every Nth checkpoint is drained; 0: none */
    int cache_size;
    ckpt_scr_level levels[CKPT_SCR_MOST_LEVELS];
    size_t level_count, usual_level; /* the latter is the commonest of those on the nodes */
    char prefix[SCR_MAX_FILENAME];   /* resolved */
    char cache_base[SCR_MAX_FILENAME], current[SCR_MAX_FILENAME];
    char user[SCR_MAX_FILENAME], job_id[SCR_MAX_FILENAME];
    char job_name[SCR_MAX_FILENAME], cluster[SCR_MAX_FILENAME];
} ckpt_scr_settings;

/* SCR_Config(). Collective over `world`; if that is NULL, local. */
char *ckpt__scr_configure(ckpt_scr_config *config, const ckpt_scr_world *world, const char *text);
/* Rank 0. Reads the configuration files, unless the user's is still the one that was read. */
void ckpt__scr_refresh(ckpt_scr_config *config);
void ckpt__scr_config_free(ckpt_scr_config *config);

static inline const char *ckpt__scr_cache_base(const ckpt_scr_settings *settings) {
    return *settings->cache_base ? settings->cache_base : "/dev/shm";
}

/* ---- One setting; rank 0. A query with no key is never set. A bad value is kept in `refusal` ----
 */

/* A variable of the environment; NULL if it is unset or empty. */
const char *ckpt__scr_variable(const char *key);
bool ckpt__scr_is_set(ckpt_scr_config *config, ckpt_scr_query query);
/* The node whose children are its values in the highest table that has any; or NULL. */
const ckpt_kv *ckpt__scr_values(const ckpt_scr_config *config, ckpt_scr_query query);
/* These two give NULL if it is not set. */
const char *ckpt__scr_text(ckpt_scr_config *config, ckpt_scr_query query);
const char *ckpt__scr_path_setting(ckpt_scr_config *config, ckpt_scr_query query);
double ckpt__scr_number(ckpt_scr_config *config, ckpt_scr_query query, double unset);
/* Copies `value`, which may be NULL, into one of the texts of the settings. */
ckpt_status ckpt__scr_copy_setting(char *to, const char *key, const char *value);

#endif
