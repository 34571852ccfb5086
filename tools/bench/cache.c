#include "cache.h"

#include "util/checksum.h"
#include "util/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const char *bench_cache_base(void) {
    const char *base = getenv("SCR_CACHE_BASE");
    return base && *base ? base : "/dev/shm";
}

bench_path bench_cache_of(const char *directory) {
    bench_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/ckpt-bench.%016" PRIx64, bench_cache_base(),
                   ckpt__checksum(directory, strlen(directory)));
    return path;
}

static int rank_on_node(MPI_Comm comm) {
    MPI_Comm node;
    int rank = 0;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_free(&node);
    return rank;
}

void bench_empty_caches(MPI_Comm comm, const char *directory) {
    if (rank_on_node(comm) == 0) (void)ckpt__remove_tree(bench_cache_of(directory).text);
}

ckpt_status bench_lose_node(MPI_Comm comm, const char *directory) {
    int rank = 0, ranks = 1, crowded = rank_on_node(comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    MPI_Allreduce(MPI_IN_PLACE, &crowded, 1, MPI_INT, MPI_MAX, comm);
    if (crowded || ranks == 1) return CKPT_FAIL(CKPT_EVERSION, "needs nodes with a rank on each");
    if (rank < ranks - 1) return CKPT_OK;
    CKPT_TRY(ckpt__remove_tree(bench_cache_of(directory).text));
    return ckpt__make_directories(bench_cache_of(directory).text);
}
