/* SCR's description of a dataset, and how a step carries it: the name, flags and time are the
 * step's own, and the rest are the step attributes below. */
#ifndef CKPT_SCR_DESCRIPTOR_H
#define CKPT_SCR_DESCRIPTOR_H

#include "kvtree.h"

#define CKPT_SCR_ATTR_ID "scr.id"                 /* one CKPT_I64: the dataset id */
#define CKPT_SCR_ATTR_CHECKPOINT "scr.checkpoint" /* one CKPT_I64: the checkpoint counter */
#define CKPT_SCR_ATTR_USER "scr.user"             /* this and the rest: CKPT_TEXT */
#define CKPT_SCR_ATTR_JOB_ID "scr.job_id"
#define CKPT_SCR_ATTR_JOB_NAME "scr.job_name"
#define CKPT_SCR_ATTR_CLUSTER "scr.cluster"
/* One CKPT_U8, on a step whose files were all due at their real paths. Once there they are the
 * user's to move or remove, and dropping the step does not bring them back. */
#define CKPT_SCR_ATTR_PLACED "scr.placed"
/* CKPT_TEXT: the prefix directory in which libscr stored the step, as its inode number and path. */
#define CKPT_SCR_ATTR_HOME "scr.home"

enum { CKPT_NS_PER_US = 1000 };

/* Texts are borrowed. */
typedef struct {
    int64_t id;         /* from 1; 0 if unknown */
    int64_t checkpoint; /* counts checkpoints only, from 1; 0 if unknown or not one */
    const char *name;
    unsigned flags;                                 /* CKPT_CHECKPOINT, CKPT_OUTPUT */
    int64_t created_us;                             /* since the Unix epoch; 0 if unknown */
    int64_t files, bytes;                           /* over all ranks; -1 if unknown */
    const char *user, *job_id, *job_name, *cluster; /* NULL if unknown */
    const char *home;                               /* see CKPT_SCR_ATTR_HOME; may be NULL */
} ckpt_scr_descriptor;

/* Local, and one rank's call is enough. Puts the attributes whose values are known. */
ckpt_status ckpt__scr_put_descriptor(ckpt_writer *w, const ckpt_scr_descriptor *descriptor);
/* Local. Describes any step; an absent attribute is unknown. Texts live as long as the reader. */
ckpt_status ckpt__scr_get_descriptor(ckpt_reader *r, ckpt_scr_descriptor *out);
/* Whether the key is one of those above. */
bool ckpt__scr_is_descriptor_attribute(const char *key);

/* Reads a descriptor from the children of a DSET key. `name` is NULL if the tree has none. */
ckpt_scr_descriptor ckpt__scr_decode_descriptor(const ckpt_kv *node);
/* Writes the descriptor of a complete dataset, whose id, name and totals are known. */
void ckpt__scr_encode_descriptor(ckpt_kvtree *tree, ckpt_kv *node,
                                 const ckpt_scr_descriptor *descriptor);

#endif
