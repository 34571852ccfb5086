#include "mount.h"

#include "util/fd.h"

#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

static bool is_among(const char *word, const char *const *words) {
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words != NULL;
}

#define IS_AMONG(word, ...) is_among(word, (const char *const[]){__VA_ARGS__, NULL})

/* The options are those of mount.lustre(8) and nfs(5). */
static ckpt_lock_traits traits_of(const struct mntent *mount) {
    const char *type = mount->mnt_type, *options = mount->mnt_opts;
    if (IS_AMONG(type, "lustre"))
        return (ckpt_lock_traits){hasmntopt(mount, "flock") && !strstr(options, "localflock") &&
                                      !strstr(options, "noflock"),
                                  .outlive_node = true};
    if (IS_AMONG(type, "nfs", "nfs4"))
        return (ckpt_lock_traits){!hasmntopt(mount, "nolock") &&
                                      !strstr(options, "local_lock=all") &&
                                      !strstr(options, "local_lock=posix"),
                                  .outlive_node = true, .used_by_mpi = true};
    if (IS_AMONG(type, "gpfs", "ceph")) return (ckpt_lock_traits){true, .outlive_node = true};
    /* The kernel may escape the '#' of MooseFS's name. */
    bool moosefs = IS_AMONG(type, "fuse") && (strncmp(mount->mnt_fsname, "mfs#", 4) == 0 ||
                                              strncmp(mount->mnt_fsname, "mfs\\043", 7) == 0);
    return (ckpt_lock_traits){.span_nodes =
                                  moosefs || IS_AMONG(type, "fuse.mfs", "fuse.glusterfs", "ext2",
                                                      "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs",
                                                      "tmpfs", "overlay")};
}

ckpt_lock_traits ckpt__lock_traits(const char *path) {
    ckpt_lock_traits traits = {0};
    ckpt__plug_standard_fds();
    FILE *table = setmntent("/proc/self/mounts", "re");
    if (!table) return traits;
    struct mntent mount;
    char line[2 * PATH_MAX];
    /* The longest mount point above the path counts, and of equal ones the last. */
    for (size_t longest = 0; getmntent_r(table, &mount, line, sizeof line);) {
        size_t length = strcmp(mount.mnt_dir, "/") == 0 ? 0 : strlen(mount.mnt_dir);
        if (length < longest || strncmp(path, mount.mnt_dir, length) != 0 ||
            (path[length] != '/' && path[length] != '\0'))
            continue;
        longest = length;
        traits = traits_of(&mount);
    }
    endmntent(table);
    return traits;
}
