/* The list of contestants, and what they share. */
#include "contestant.h"

#include "system.h"

#include <stdio.h>

#ifndef CKPT_HAVE_ADIOS2
const bench_contestant bench_adios2 = {.name = "adios2"};
#endif
#ifndef CKPT_HAVE_HDF5
const bench_contestant bench_hdf5 = {.name = "hdf5"};
#endif
#ifndef CKPT_HAVE_SCR
const bench_contestant bench_scr = {.name = "ckpt"}, bench_by_hand = {.name = "by-hand"};
#endif
#ifndef CKPT_HAVE_BLOSC2
const bench_contestant bench_blosc2 = {.name = "blosc2"};
#endif

const bench_contestant *const bench_contestants[] = {
    &bench_ckpt,   &bench_adios2,  &bench_hdf5,      &bench_blosc2,    &bench_plain,
    &bench_device, &bench_by_hand, &bench_alltoallv, &bench_no_parity, &bench_sendrecv,
    NULL};

bool bench_has_scheme(const bench_row *row, int setting) {
    (void)row, (void)setting;
#ifdef CKPT_HAVE_ISAL
    return true;
#else
    return !row->redundancy || bench_listed("none partner", row->redundancy);
#endif
}

bench_path bench_path_of(const bench_session *s, const char *name) {
    bench_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%s", s->directory, name);
    return path;
}

ckpt_status bench_open_rank_file(const bench_session *s, int flags, int *fd) {
    char name[32];
    (void)snprintf(name, sizeof name, "rank%d", s->rank);
    return bench_open(bench_path_of(s, name).text, s->writing, flags, fd);
}
