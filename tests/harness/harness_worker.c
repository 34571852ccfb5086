/* Prints the sum of all ranks. The last rank first fails a check if FAIL is set. */
#include "tests/support/worker.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    worker me = worker_start(&argc, &argv);
    if (getenv("FAIL")) CHECK(me.rank < me.size - 1);
    int sum = 0;
    MPI_Allreduce(&me.rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (me.rank == 0) printf("%d\n", sum);
    return worker_finish();
}
