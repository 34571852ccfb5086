// Commits an empty step from C++.
#include <ckpt.h>

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    ckpt_container *c = nullptr;
    ckpt_writer *w = nullptr;
    bool done =
        ckpt_open(MPI_COMM_WORLD, "run.ckpt", CKPT_OVERWRITE, "codec=zlib", &c) == CKPT_OK &&
        ckpt_begin(c, 1, nullptr, CKPT_CHECKPOINT, &w) == CKPT_OK &&
        ckpt_commit(w, true) == CKPT_OK && ckpt_close(c) == CKPT_OK;
    MPI_Finalize();
    return done ? 0 : 1;
}
