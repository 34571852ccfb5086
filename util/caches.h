/* What a file system's clients cache, and how to get past that. NFS, and file systems under FUSE,
 * promise only *close-to-open* consistency: a node sees another's writes if that one has flushed
 * them, and this one has opened the file since. They also cache what each name leads to. */
#ifndef CKPT_CACHES_H
#define CKPT_CACHES_H

#include <stdint.h>
#include <sys/stat.h>

/* Values of `f_type` that the kernel's header lacks, in all versions or in older ones. */
enum {
    CKPT_LUSTRE_MAGIC = 0x0BD00BD0,
    CKPT_GPFS_MAGIC = 0x47504653,
    CKPT_CEPH_MAGIC = 0x00C36400,
    CKPT_ZFS_MAGIC = 0x2FC12FC1,
    CKPT_FUSE_MAGIC = 0x65735546
};

typedef enum {
    CKPT_ON_NODE,      /* storage of this node alone */
    CKPT_COHERENT,     /* shared, and every node sees a write at once */
    CKPT_CLOSE_TO_OPEN /* which is also what we assume of an unknown file system */
} ckpt_consistency;

/* Gives the `f_type` of statfs(2), or 0. */
uint64_t ckpt__file_system_of(int fd);
ckpt_consistency ckpt__consistency_of(uint64_t file_system);

/* As ckpt__open_fd(), for the file that `path` names on the server, past any cached name. */
int ckpt__open_afresh(const char *path, int flags, unsigned mode);
/* As stat(), but asks the server about a missing name, a size, or a directory. */
int ckpt__stat_afresh(const char *path, struct stat *info);
/* As mkdir(), for a directory that other nodes may be making too. */
int ckpt__mkdir_afresh(const char *path);

typedef struct {
    char text[32];
} ckpt_alias;

/* A path to the very file that `fd` has open, whatever has become of its name. */
ckpt_alias ckpt__alias_of(int fd);
/* Makes `fd` see what other nodes have flushed to this range. A `size` of 0 means the whole file,
 * and then all that was written through `fd` must have been synced. */
void ckpt__revalidate(int fd, uint64_t offset, uint64_t size);

#endif
