/* The table of workloads: first the numbered ones, then the wide ones. */
#include "rows.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define LIBRARIES "adios2 hdf5"

/* clang-format off */
#define ON_NODES(timing, layout_, scheme) \
    timing, {.layout = (layout_)}, .is_local = true, .redundancy = (scheme), .rivals = "sendrecv"
#define CHECKPOINT(scheme) ON_NODES(BENCH_HELD_UP_LATER, BENCH_RANK_FILES, scheme)
#define RESTART(scheme) ON_NODES(BENCH_READ_CACHED, BENCH_RANK_FILES, scheme)
#define SMALL_FILES ON_NODES(BENCH_HELD_UP_LATER, BENCH_SMALL_FILES, "partner")

const bench_row bench_rows[] = {
    {"1", "Write a 3-D array", BENCH_WRITE,
     {.layout = BENCH_SLABS}, .rivals = LIBRARIES, .yardsticks = "plain device", .target = 2},
    {"2-cold", "Read it back, cold", BENCH_READ_COLD,
     {.layout = BENCH_SLABS}, .rivals = LIBRARIES, .yardsticks = "plain device", .target = 1},
    {"2-cached", "Read it back, cached", BENCH_READ_CACHED,
     {.layout = BENCH_SLABS}, .rivals = LIBRARIES, .yardsticks = "plain", .target = 0.85},
    {"3-cold", "Read it split along the fastest axis, cold", BENCH_READ_COLD,
     {.layout = BENCH_SLABS}, .read_as = BENCH_COLUMNS, .rivals = LIBRARIES, .yardsticks = "device",
     .target = 2},
    {"3-cached", "Read it split along the fastest axis, cached", BENCH_READ_CACHED,
     {.layout = BENCH_SLABS}, .read_as = BENCH_COLUMNS, .rivals = LIBRARIES, .target = 2.5},
    {"4", "Write many small files", BENCH_WRITE,
     {.layout = BENCH_SMALL_FILES}, .rivals = "adios2 plain", .yardsticks = "device", .target = 6},
    {"5", "Read them back, cached", BENCH_READ_CACHED,
     {.layout = BENCH_SMALL_FILES}, .rivals = "plain", .yardsticks = "adios2", .target = 5},
    {"6", "Append many steps of tiny arrays", BENCH_WRITE,
     {.layout = BENCH_TINY}, .many_steps = true, .options = "sync=off", .rivals = LIBRARIES,
     .target = 2},
    {"7", "Open those and read the last step", BENCH_READ_CACHED,
     {.layout = BENCH_TINY}, .many_steps = true, .options = "sync=off", .rivals = "hdf5",
     .yardsticks = "adios2", .target = 5},
    {"8-first", "Held up by a first background commit", BENCH_HELD_UP_FIRST,
     {.layout = BENCH_SLABS}, .rivals = "adios2", .target = 10},
    {"8-later", "Held up by a later background commit", BENCH_HELD_UP_LATER,
     {.layout = BENCH_SLABS}, .rivals = "adios2", .target = 10},
    {"9", "Write the array again with a tenth changed", BENCH_REWRITE,
     {.layout = BENCH_SLABS}, .options = "incremental=on", .rivals = LIBRARIES, .target = 12},
    {"10-zstd", "Write it compressed, zstd", BENCH_WRITE,
     {.layout = BENCH_SLABS}, .codec = "zstd", .rivals = "blosc2", .target = 2},
    {"10-lz4", "Write it compressed, LZ4", BENCH_WRITE,
     {.layout = BENCH_SLABS}, .codec = "lz4", .rivals = "blosc2", .target = 1.5},

    {"11", "Write a 3-D array from several nodes", BENCH_WRITE,
     {.layout = BENCH_SLABS}, .rivals = LIBRARIES, .yardsticks = "plain", .target = 1,
     .limit = "plain", .for_cluster = true},
    {"12", "Read it back on them, cold", BENCH_READ_COLD,
     {.layout = BENCH_SLABS}, .rivals = "plain", .yardsticks = LIBRARIES, .target = 0.95,
     .for_cluster = true},
    {"13", "Read it split along the fastest axis, cold", BENCH_READ_COLD,
     {.layout = BENCH_SLABS}, .read_as = BENCH_COLUMNS, .rivals = LIBRARIES, .target = 1.3,
     .for_cluster = true},

    {"14-scr", "No redundancy, through libscr",
     CHECKPOINT("none"), .through_scr = true, .target = 0.85},
    {"14-put", "No redundancy, by ckpt_put_file",
     CHECKPOINT("none"), .target = 2},
    {"15-scr", "With a partner, through libscr",
     CHECKPOINT("partner"), .through_scr = true, .target = 1.5},
    {"15-put", "With a partner, by ckpt_put_file",
     CHECKPOINT("partner"), .target = 2},
    {"16-xor-scr", "With XOR, through libscr",
     CHECKPOINT("xor"), .through_scr = true, .target = 2},
    {"16-xor-put", "With XOR, by ckpt_put_file",
     CHECKPOINT("xor"), .target = 2},
    {"16-rs-scr", "With Reed-Solomon, through libscr",
     CHECKPOINT("rs:2"), .through_scr = true, .target = 2},
    {"16-rs-put", "With Reed-Solomon, by ckpt_put_file",
     CHECKPOINT("rs:2"), .target = 2},
    {"17-scr", "Restart from the nodes, through libscr",
     RESTART("none"), .through_scr = true, .target = 0.85},
    {"17-put", "Restart from the nodes, by ckpt_get_file",
     RESTART("none"), .target = 1.5},
    {"18-scr", "Lose a node, partner, through libscr",
     RESTART("partner"), .loses_node = true, .through_scr = true, .target = 2},
    {"18-put", "Lose a node, partner, by ckpt_get_file",
     RESTART("partner"), .loses_node = true, .target = 2},
    {"18-xor-scr", "Lose a node, XOR, through libscr",
     RESTART("xor"), .loses_node = true, .through_scr = true, .target = 2},
    {"18-xor-put", "Lose a node, XOR, by ckpt_get_file",
     RESTART("xor"), .loses_node = true, .target = 2},
    {"19-write", "Straight to the prefix, through libscr", BENCH_WRITE,
     {.layout = BENCH_RANK_FILES}, .is_local = true, .through_scr = true,
     .options = "subfiles=node", .rivals = "plain", .target = 1},
    {"19-restart", "Restart from there, through libscr", BENCH_READ_CACHED,
     {.layout = BENCH_RANK_FILES}, .is_local = true, .through_scr = true,
     .options = "subfiles=node", .rivals = "plain", .target = 0.6},
    {"20-scr", "Small files, partner, through libscr",
     SMALL_FILES, .through_scr = true},
    {"20-put", "Small files, partner, by ckpt_put_file",
     SMALL_FILES},

    {"21-put", "Put rows by shuffled id", BENCH_WRITE,
     {.layout = BENCH_SHUFFLED}, .rivals = "alltoallv", .target = 1},
    {"21-get", "Get them by shuffled id, cached", BENCH_READ_CACHED,
     {.layout = BENCH_SHUFFLED}, .rivals = "alltoallv", .target = 1},
    {"21-put-hdf5", "Put them, beside a point selection", BENCH_WRITE,
     {.layout = BENCH_SHUFFLED}, .rivals = "hdf5", .target = 2},
    {"21-get-hdf5", "Get them, beside a point selection", BENCH_READ_CACHED,
     {.layout = BENCH_SHUFFLED}, .rivals = "hdf5", .target = 2},

    {"23", "Write a 3-D array with parity=16+1", BENCH_WRITE,
     {.layout = BENCH_SLABS}, .options = "parity=16+1", .rivals = "no-parity",
     .yardsticks = "device", .target = 0.87},

    {"odd-write", "Write odd extents at an odd address", BENCH_WRITE,
     {.layout = BENCH_SLABS, .odd = true}, .rivals = LIBRARIES, .yardsticks = "plain device"},
    {"odd-read", "Read odd extents at an odd address", BENCH_READ_CACHED,
     {.layout = BENCH_SLABS, .odd = true}, .rivals = LIBRARIES, .yardsticks = "plain"},
    {"float-write", "Write floats", BENCH_WRITE,
     {.layout = BENCH_SLABS, .single = true}, .rivals = LIBRARIES, .yardsticks = "device"},
    {"float-read", "Read floats split along the fastest axis", BENCH_READ_CACHED,
     {.layout = BENCH_SLABS, .single = true}, .read_as = BENCH_COLUMNS, .rivals = LIBRARIES},
    {"ghosts-write", "Write an array inside ghost cells", BENCH_WRITE,
     {.layout = BENCH_GHOSTS}, .rivals = LIBRARIES, .yardsticks = "device"},
    {"ghosts-read", "Read an array inside ghost cells", BENCH_READ_CACHED,
     {.layout = BENCH_GHOSTS}, .rivals = LIBRARIES},
    {"fields-write", "Write one field of a struct", BENCH_WRITE,
     {.layout = BENCH_FIELDS}, .rivals = "plain", .yardsticks = "device"},
    {"fields-read", "Read one field of a struct", BENCH_READ_CACHED,
     {.layout = BENCH_FIELDS}, .rivals = "plain"},
    {"blocks-write", "Write many small blocks", BENCH_WRITE,
     {.layout = BENCH_BLOCKS}, .rivals = LIBRARIES, .yardsticks = "device"},
    {"blocks-read", "Read many small blocks", BENCH_READ_CACHED,
     {.layout = BENCH_BLOCKS}, .rivals = LIBRARIES},
    {"merge-read", "Read those blocks as slabs", BENCH_READ_CACHED,
     {.layout = BENCH_BLOCKS}, .read_as = BENCH_SLABS, .rivals = LIBRARIES},
    {"skewed-write", "Write with nine tenths on one rank", BENCH_WRITE,
     {.layout = BENCH_SKEWED}, .rivals = LIBRARIES, .yardsticks = "plain device"},
    {"skewed-read", "Read with nine tenths on one rank", BENCH_READ_CACHED,
     {.layout = BENCH_SKEWED}, .rivals = LIBRARIES, .yardsticks = "plain"},
    {"slices-read", "Read a plane across each axis", BENCH_READ_CACHED,
     {.layout = BENCH_SLABS}, .read_as = BENCH_SLICES, .rivals = LIBRARIES},
    {"points-read", "Read 1,000 single elements per rank", BENCH_READ_CACHED,
     {.layout = BENCH_SLABS}, .read_as = BENCH_POINTS, .rivals = LIBRARIES,
     .target = 1},
    {"routed-write", "Write a routed file per rank", BENCH_WRITE,
     {.layout = BENCH_RANK_FILES}, .routed = true, .rivals = "plain", .yardsticks = "device",
     .target = 0.9},
    {"routed-read", "Read a routed file per rank", BENCH_READ_CACHED,
     {.layout = BENCH_RANK_FILES}, .routed = true, .rivals = "plain",
     .target = 0.5},
    {"renamed-write", "Write a routed file that becomes a subfile", BENCH_WRITE,
     {.layout = BENCH_RANK_FILES}, .routed = true, .stages_beside = true,
     .options = "subfiles=node", .rivals = "plain", .yardsticks = "device", .target = 0.9},
    {"renamed-read", "Read that subfile in place", BENCH_READ_CACHED,
     {.layout = BENCH_RANK_FILES}, .routed = true, .stages_beside = true,
     .options = "subfiles=node", .rivals = "plain", .target = 0.5},
    {"scr-large", "Write a file per rank through the SCR interface", BENCH_WRITE,
     {.layout = BENCH_RANK_FILES}, .through_scr = true, .rivals = "by-hand", .target = 0.91},
    {"scr-small", "Write many small files through it", BENCH_WRITE,
     {.layout = BENCH_SMALL_FILES}, .through_scr = true, .rivals = "by-hand", .target = 0.91},
    {"zstd-read", "Read the array compressed, zstd", BENCH_READ_CACHED,
     {.layout = BENCH_SLABS}, .codec = "zstd", .rivals = "blosc2"},
    {"lz4-read", "Read the array compressed, LZ4", BENCH_READ_CACHED,
     {.layout = BENCH_SLABS}, .codec = "lz4", .rivals = "blosc2"},
    {"noise-write", "Write random bits with zstd on", BENCH_WRITE,
     {.layout = BENCH_SLABS, .noise = true}, .codec = "zstd", .rivals = "blosc2",
     .yardsticks = "device"},
    {0},
};
/* clang-format on */
_Static_assert(sizeof bench_rows / sizeof *bench_rows <= BENCH_MOST_ROWS, "too many rows");

bool bench_row_matches(const bench_row *row, const char *word) {
    const char *group = isdigit((unsigned char)row->id[0]) ? "main" : "wide";
    if (row->data.layout == BENCH_SHUFFLED) group = "ids"; /* HDF5 takes minutes over these */
    if (row->for_cluster) group = "cluster";
    if (row->is_local) group = "local";
    size_t half = strcspn(row->id, "-");
    return strcasecmp(word, "all") == 0 || strcasecmp(word, group) == 0 ||
           strcasecmp(word, row->id) == 0 ||
           (strlen(word) == half && strncasecmp(word, row->id, half) == 0) ||
           (row->id[half] && strcasecmp(word, row->id + half + 1) == 0);
}

bool bench_listed(const char *list, const char *name) {
    while (list && *list) {
        size_t length = strcspn(list, " ");
        if (length == strlen(name) && strncmp(list, name, length) == 0) return true;
        list += length + (list[length] == ' ');
    }
    return false;
}
