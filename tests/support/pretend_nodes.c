/* Preloaded into a job, this gives it several nodes on one machine, whose ranks still talk through
 * memory.
 *
 * PRETEND_NODES=0,0,1,1  is the node of each rank. PRETEND_NODES=4 has four ranks on each node.
 * PRETEND_SHARED=DIR     makes DIR a file system that all nodes share: GPFS, or with
 *                        PRETEND_SYSTEM=nfs one whose caches can be stale. */
#include <dlfcn.h>
#include <limits.h>
#include <linux/magic.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

enum { GPFS_MAGIC = 0x47504653 };

static int node_of(const char *nodes, int rank) {
    if (!strchr(nodes, ',')) return rank / (int)strtol(nodes, NULL, 10);
    for (; rank > 0 && strchr(nodes, ','); rank--)
        nodes = strchr(nodes, ',') + 1;
    return (int)strtol(nodes, NULL, 10);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the headers' names vary. */
EXPORTED int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *out) {
    const char *nodes = getenv("PRETEND_NODES");
    if (!nodes || type != MPI_COMM_TYPE_SHARED)
        return PMPI_Comm_split_type(comm, type, key, info, out);
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return PMPI_Comm_split(comm, node_of(nodes, rank), key, out);
}

EXPORTED int fstatfs(int fd, struct statfs *info) {
    int (*real)(int, struct statfs *) = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "fstatfs");
    const char *shared = getenv("PRETEND_SHARED"), *system = getenv("PRETEND_SYSTEM");
    char alias[32], path[PATH_MAX] = "";
    (void)snprintf(alias, sizeof alias, "/proc/self/fd/%d", fd);
    int result = real(fd, info);
    if (result == 0 && shared && readlink(alias, path, sizeof path - 1) > 0 &&
        strncmp(path, shared, strlen(shared)) == 0)
        info->f_type = system && strcmp(system, "nfs") == 0 ? NFS_SUPER_MAGIC : GPFS_MAGIC;
    return result;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
