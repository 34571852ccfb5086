/* The parts of an import that need no container: the cross-check, sharing out, and reading
 * files. */
#include "prefixes.h"

#include "scr/metadata/batch.h"
#include "scr/metadata/cross_check.h"
#include "scr/metadata/export.h"
#include "scr/metadata/pack.h"

#include <limits.h>
#include <stdlib.h>

enum { DATASETS = 8, PATHS = 200 };

static char *path_of(int index) {
    return text("d%d/%d", index % 3, index);
}

static void count_unlisted(void *context, const char *path, bool is_directory) {
    cr_assert_not(is_directory);
    ((int *)context)[strtol(path + strlen("d0/"), NULL, 10)]++;
}

/* Dataset i + 1 lists the paths whose bit i is set. Lower ids are the later ones. */
static void write_prefix(const unsigned listers[PATHS]) {
    ckpt_scr_dataset datasets[DATASETS];
    for (int i = 0; i < DATASETS; i++) {
        datasets[i] = (ckpt_scr_dataset){
            .descriptor = {.id = i + 1, .name = text("n%d", i), .created_us = 100 - i}};
        ckpt_entry *files = test_alloc(PATHS * sizeof *files);
        size_t count = 0;
        for (int p = 0; p < PATHS; p++)
            if (listers[p] >> i & 1) files[count++] = (ckpt_entry){.name = path_of(p)};
        ckpt_scr_export listing = {.prefix = scratch_dir(), .id = i + 1, .ranks = 1};
        ASSERT_OK(ckpt__scr_export_rank(&listing, files, count));
        ASSERT_OK(ckpt__scr_export_end(&listing, &datasets[i].descriptor, CKPT_OK));
    }
    ASSERT_OK(ckpt__scr_export_index(scratch_dir(), datasets, DATASETS, NULL));
}

static void check_overwrites(const unsigned listers[PATHS], size_t paths_per_pass) {
    ckpt_scr_prefix prefix;
    int mentions[PATHS] = {0};
    ckpt_scr_cross_check_options options = {
        .unlisted = count_unlisted, .context = mentions, .paths_per_pass = paths_per_pass};
    ASSERT_OK(ckpt__scr_prefix_open(&prefix, scratch_dir()));
    ASSERT_OK(ckpt__scr_cross_check(&prefix, &options));
    for (int p = 0; p < PATHS; p++)
        cr_assert_eq(mentions[p], listers[p] == 0, "path %d", p);
    for (int i = 0; i < DATASETS; i++) {
        unsigned later = 0;
        for (int p = 0; p < PATHS; p++)
            if (listers[p] >> i & 1) later |= listers[p] & ((1U << i) - 1);
        int64_t by = prefix.datasets[i].overwritten_by;
        cr_assert(by == 0 ? later == 0 : later >> (by - 1) & 1, "dataset %d", i + 1);
    }
    ckpt__scr_prefix_close(&prefix);
}

Test(cross_check, finds_overwrites_and_unlisted_files_in_any_number_of_passes) {
    for (int p = 0; p < PATHS; p++)
        write_text(scratch("%s", path_of(p)), "");
    for (uint64_t seed = 0; seed < (soaking() ? 100U : 4U); seed++) {
        rng r = {seed};
        unsigned listers[PATHS];
        for (int p = 0; p < PATHS; p++)
            listers[p] = rng_below(&r, 5) == 0 ? 0 : 1U << rng_below(&r, DATASETS);
        for (int clash = 0; clash < 4; clash++)
            listers[rng_below(&r, PATHS)] |= 1U << rng_below(&r, DATASETS);
        write_prefix(listers);
        check_overwrites(listers, 0);
        check_overwrites(listers, 16);
        check_overwrites(listers, 2);
    }
}

Test(pack, every_file_falls_to_exactly_one_process) {
    const int counts[] = {1, 2, 3, 7, 64, 1000, INT_MAX};
    rng r = {1};
    for (size_t w = 0; w < LENGTH_OF(counts); w++)
        for (size_t p = 0; counts[p] < INT_MAX; p++)
            for (int file = 0; file < 50; file++) {
                int writer = file == 0 ? counts[w] - 1 : (int)rng_below(&r, (uint64_t)counts[w]);
                const char *name = text("f%d", file);
                int takers = 0;
                for (int rank = 0; rank < counts[p]; rank++) {
                    ckpt_pack_share share = ckpt__pack_share(counts[w], rank, counts[p]);
                    takers += ckpt__pack_takes(&share, writer, name);
                }
                cr_assert_eq(takers, 1, "%d writers, %d processes", counts[w], counts[p]);
            }
}

Test(origin, a_file_that_grows_or_shrinks_after_its_check_is_rejected) {
    write_text(scratch("f"), "12345");
    ckpt_origin origin;
    char room[8];
    ASSERT_OK(ckpt__origin_open(&origin, scratch_dir(), false));
    for (uint64_t size = 4; size <= 6; size++) {
        ckpt_origin_file file = {.name = "f", .size = size, .crc = -1};
        ASSERT_STATUS(ckpt__origin_read(&origin, &file, 0, size, room),
                      size == 5 ? CKPT_OK : CKPT_EREJECTED);
    }
    ckpt__origin_close(&origin);
}

/* Sizes round the limit of a small file, and enough of them for several windows. */
Test(batch, threads_give_every_file_its_own_bytes_and_the_first_fault) {
    enum { FILES = 200, PIECE = 50000 };
    ckpt_batch batch;
    rng r = {1};
    ASSERT_OK(ckpt__batch_open(&batch, scratch_dir(), false, true));
    for (uint64_t i = 0; i < FILES; i++) {
        size_t size =
            rng_below(&r, 4) == 0 ? (128 << 10) - 1 + rng_below(&r, 3) : rng_below(&r, 60000);
        write_file(scratch("%s", path_of((int)i)), random_bytes(i, size), size);
        ckpt_batch_item item = {.file = {.name = path_of((int)i), .crc = -1},
                                .expected_size = (int64_t)size};
        ASSERT_OK(ckpt__batch_add(&batch, &item));
    }
    ASSERT_OK(ckpt__batch_check(&batch));
    for (uint64_t i = 0; i < FILES; i++) {
        ckpt_batch_item *item = &CKPT_ITEMS(ckpt_batch_item, batch.items)[i];
        size_t size = item->file.size;
        char *bytes = test_alloc(size);
        for (size_t at = 0; at < size; at += PIECE)
            ASSERT_OK(
                ckpt__batch_read(item, at, size - at < PIECE ? size - at : PIECE, bytes + at));
        cr_assert_eq(memcmp(bytes, random_bytes(i, size), size), 0);
    }
    remove_tree(scratch("%s", path_of(190)));
    remove_tree(scratch("%s", path_of(70)));
    ASSERT_STATUS(ckpt__batch_check(&batch), CKPT_EREJECTED);
    cr_assert_str_eq(ckpt_last_error(), "d1/70 is missing");
    ckpt__batch_close(&batch);
}
