/* serial PATH OPTIONS: writes an array without MPI, and reads it back. */
#include <ckpt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1000 };

static void check(ckpt_status status) {
    if (status == CKPT_OK) return;
    fprintf(stderr, "serial: %s\n", ckpt_last_error());
    exit(1);
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    int32_t squares[N], found[N] = {0};
    for (int i = 0; i < N; i++)
        squares[i] = i * i;
    ckpt_box all = {.ndims = 1, .shape = {N}, .count = {N}};

    ckpt_container *c;
    ckpt_writer *w;
    check(ckpt_open_serial(argv[1], CKPT_CREATE, argv[2], &c));
    check(ckpt_begin(c, 1, NULL, CKPT_CHECKPOINT, &w));
    check(ckpt_put_array(w, "squares", CKPT_I32, &all, squares, 0));
    check(ckpt_commit(w, true));
    check(ckpt_close(c));

    ckpt_reader *r;
    check(ckpt_open_serial(argv[1], CKPT_READ, NULL, &c));
    check(ckpt_restart(c, &r));
    check(ckpt_get_array(r, "squares", CKPT_I32, &all, found, 0));
    check(ckpt_finish(r, true));
    check(ckpt_close(c));
    if (memcmp(found, squares, sizeof squares) != 0) return 1;
    puts("read back");
    return 0;
}
