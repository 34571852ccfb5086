/* Follows a container that another job is writing, and prints each new step until that job ends.
 *
 *     follow FILE */
#include <ckpt.h>
#include <stdio.h>
#include <unistd.h>

static ckpt_status show(ckpt_container *c, int64_t number) {
    ckpt_reader *r;
    ckpt_status status = ckpt_select(c, number, &r);
    if (status != CKPT_OK) return status;
    int64_t sum = 0;
    ckpt_get_file(r, "sum", 0, sizeof sum, &sum);
    status = ckpt_finish(r, true);
    if (status == CKPT_OK) printf("step %lld: %lld\n", (long long)number, (long long)sum);
    return status;
}

/* Goes by serial, so that a step that has been replaced is shown again. */
static ckpt_status show_new_steps(ckpt_container *c, uint64_t *seen) {
    const ckpt_step *steps;
    size_t count;
    uint64_t before = *seen;
    ckpt_status status = ckpt_list_steps(c, &steps, &count);
    for (size_t i = 0; status == CKPT_OK && i < count; i++) {
        if (steps[i].serial <= before) continue;
        if (steps[i].serial > *seen) *seen = steps[i].serial;
        status = show(c, steps[i].number);
        if (status == CKPT_ESTALE) status = CKPT_OK; /* the writer has removed it */
    }
    return status;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: follow FILE\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    ckpt_container *c;
    uint64_t seen = 0;
    ckpt_status status = ckpt_open_serial(argv[1], CKPT_READ, NULL, &c);
    for (bool writer_active = true; status == CKPT_OK && writer_active;) {
        status = ckpt_refresh(c, &writer_active);
        if (status == CKPT_OK) status = show_new_steps(c, &seen);
        if (writer_active) usleep(200000);
    }
    if (status != CKPT_OK) fprintf(stderr, "%s\n", ckpt_last_error());
    return ckpt_close(c) != CKPT_OK || status != CKPT_OK;
}
