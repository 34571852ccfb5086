/* Options, and their one parser. */
#ifndef CKPT_OPTIONS_H
#define CKPT_OPTIONS_H

#include "format/codec.h"
#include "format/parity.h"

#include <limits.h>
#include <string.h>

enum { CKPT_MAX_ALIGN = 16 << 20, CKPT_MOST_SUBFILES = 8192 };

#define CKPT_EACH_NODE UINT64_MAX

typedef enum { CKPT_IO_MPIIO, CKPT_IO_POSIX, CKPT_IO_COLLECTIVE } ckpt_io;

/* Options hold no pointers, so that the ranks can compare their bytes. */
typedef struct {
    ckpt_codec codec;
    int level;
    ckpt_io io;
    ckpt_code parity; /* zeroed is off */
    bool parity_given;
    bool codec_given, subfiles_given, incremental, skip_sync, no_threads;
    bool direct_chosen, direct; /* unless chosen, the file system decides */
    uint64_t keep;              /* 0: all */
    uint64_t chunk_bytes;
    uint64_t align;       /* 0: ask the file system */
    uint64_t aggregators; /* 0: one on each node, or on a node's own disk every rank */
    uint64_t subfiles;    /* of a step; or CKPT_EACH_NODE */
    bool has_local_dir;
    uint64_t most_data, most_parity; /* members in a group of nodes: see format/copies.h */
    uint64_t set_size, drain, local_keep;
    double every, mtbf, walltime; /* seconds; 0: none */
    uint64_t signals;             /* bit n stands for signal n */
    char hints[1024];             /* MPI-IO's: key, NUL, value, NUL, and so on up to an empty key */
    char stage_dir[PATH_MAX];     /* from here on, they may differ between ranks; "" if unset */
    char local_dir[PATH_MAX];
    bool has_peers; /* no option, but a fact that the open adds: the job has several ranks */
} ckpt_options;

/* The defaults, then `text`, which may be NULL, then the variable CKPT_OPTIONS. */
ckpt_status ckpt__options_parse(const char *text, ckpt_options *options);
/* Applies the options that one step may have of its own, and then CKPT_OPTIONS again. */
ckpt_status ckpt__options_amend(const char *text, ckpt_options *options);

static inline const char *ckpt__hint_value(const char *key) {
    return key + strlen(key) + 1;
}

static inline const char *ckpt__next_hint(const char *key) {
    const char *value = ckpt__hint_value(key);
    return value + strlen(value) + 1;
}

static inline const char *ckpt__stage_base(const ckpt_options *options) {
    return options->stage_dir[0] ? options->stage_dir : NULL;
}

#endif
