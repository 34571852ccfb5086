/* The library's verification: rot against a model, and mistakes that no checksum shows. */
#include "fixture.h"
#include "src/maintain/verify_report.h"
#include "src/read/reader.h"
#include "tests/support/verify_whole.h"

typedef struct {
    const char *entries; /* each followed by a space */
    uint64_t bytes;
} tally;

static void note_finding(void *context, const ckpt_finding *finding) {
    tally *seen = context;
    seen->entries = text("%s%s ", seen->entries, finding->entry ? finding->entry : "(index)");
}

static void note_bytes(void *context, uint64_t bytes) {
    ((tally *)context)->bytes += bytes;
}

static ckpt_container *opened(ckpt_mode mode, const char *options) {
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt_open_serial(scratch("a"), mode, options, &c));
    return c;
}

static tally verify_all(unsigned threads, ckpt_status expected) {
    tally seen = {.entries = ""};
    ckpt_container *c = opened(CKPT_READ, NULL);
    ckpt_verify_hooks hooks = {note_finding, note_bytes, &seen, .threads = threads};
    ASSERT_STATUS(verify_whole(c, &hooks), expected);
    ASSERT_OK(ckpt_close(c));
    return seen;
}

Test(checks, name_exactly_the_entries_that_rot_has_hit_on_any_number_of_threads) {
    /* More bytes than one thread takes in a round, so that the eleventh entry spans two. */
    enum { FILES = 12, EACH = 3000 * 4096 };
    uint8_t *content = random_bytes(1, (size_t)FILES * EACH);
    draft step = begin_step("a", "chunk=4096 align=4096", 1, NULL);
    for (int i = 0; i < FILES; i++)
        ASSERT_OK(ckpt_put_file(step.w, text("%c", 'a' + i), content + (size_t)i * EACH, EACH, 0));
    commit_step(step);
    cr_assert_eq(verify_all(0, CKPT_OK).bytes, (uint64_t)FILES * EACH);
    size_t size = 0;
    const char *file = read_file(scratch("a"), &size);
    uint64_t start = (uint64_t)((const char *)memmem(file, size, content, 64) - file);
    for (unsigned threads = 1; threads <= 4; threads++) {
        const char *expected = "";
        for (int undo = 0; undo < 2; undo++) {
            rng r = {threads};
            for (uint64_t i = 0; i < FILES; i++) {
                if (rng_below(&r, 2) == 0 && i != 10) continue;
                flip_byte(scratch("a"), start + i * EACH + rng_below(&r, EACH - 1));
                flip_byte(scratch("a"), start + i * EACH + EACH - 1);
                expected = text("%s%c ", expected, 'a' + (int)i);
            }
            if (!undo) cr_assert_str_eq(verify_all(threads, CKPT_ECORRUPT).entries, expected);
        }
    }
}

static size_t bytes_read;

static ckpt_status counting_read(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                                 void *data, size_t size, size_t *got) {
    bytes_read += size;
    const uint64_t *bad = d->context;
    if (bad && *bad >= offset && *bad - offset < size) return CKPT_FAIL(CKPT_EIO, "bad sector");
    return ckpt__posix_driver.read(d, file, offset, data, size, got);
}

static ckpt_status verify_through_driver(uint64_t *bad_byte, tally *seen) {
    ckpt_driver driver = ckpt__posix_driver;
    driver.read = counting_read;
    driver.context = bad_byte;
    ckpt_container *c = NULL;
    ASSERT_OK(ckpt__open(CKPT_ALONE, &driver, scratch("a"), CKPT_READ, NULL, &c));
    ckpt_status status =
        verify_whole(c, &(ckpt_verify_hooks){note_finding, NULL, seen, .threads = 1});
    ASSERT_OK(ckpt_close(c));
    return status;
}

Test(checks, a_bad_sector_costs_its_entry_and_is_not_called_damage) {
    make_sample("a");
    tally seen = {.entries = ""};
    ASSERT_STATUS(
        verify_through_driver(&(uint64_t){offset_of("a", sample_text("ranks/1", 2))}, &seen),
        CKPT_EIO);
    cr_assert_str_eq(seen.entries, "ranks/1 ");
}

Test(checks, a_chunk_that_steps_share_is_read_once_and_its_loss_hits_them_all) {
    enum { SIZE = 2 << 20, STEPS = 5 };
    char *content = random_bytes(2, SIZE);
    memcpy(content, "the first chunk", sizeof "the first chunk");
    ckpt_container *c = opened(CKPT_CREATE, "incremental=on sync=off");
    for (int number = 0; number < STEPS; number++) {
        ckpt_writer *w = NULL;
        ASSERT_OK(ckpt_begin(c, number, NULL, CKPT_CHECKPOINT, &w));
        ASSERT_OK(ckpt_put_file(w, "f", content, SIZE, 0));
        ASSERT_OK(ckpt_commit(w, true));
    }
    ASSERT_OK(ckpt_close(c));
    ASSERT_OK(verify_through_driver(NULL, &(tally){.entries = ""}));
    cr_assert(bytes_read >= SIZE && bytes_read < SIZE * 5 / 4, "%zu", bytes_read);
    damage_text("a", "the first chunk");
    cr_assert_str_eq(verify_all(0, CKPT_ECORRUPT).entries, "f f f f f ");
}

Test(checks, a_lost_index_page_is_damage_to_the_step) {
    draft step = begin_step("a", "codec=zlib", 1, NULL);
    for (int i = 0; i < 3000; i++)
        put_text(step, text("name-%d", i), text("%0300d", i));
    commit_step(step);
    cr_assert_eq(verify_all(0, CKPT_OK).bytes, 3000 * 300);
    damage_text("a", "Ename-2500");
    cr_assert_str_eq(verify_all(0, CKPT_ECORRUPT).entries, "(index) ");
}

/* The tests below change a step or catalog in memory, below its checksums, as a faulty writer
 * would. */

static ckpt_reader *small_step(void) {
    if (!file_exists(scratch("a"))) {
        draft step = begin_step("a", "chunk=4096", 1, NULL);
        ASSERT_OK(ckpt_put_file(step.w, "long", random_bytes(3, 30000), 30000, 0));
        for (uint64_t half = 0; half < 2; half++)
            put_values(step, "x", CKPT_U8, (ckpt_box){1, {4}, {2 * half}, {2}, {0}}, "ab", 0);
        commit_step(step);
    }
    ckpt_reader *r = NULL;
    ASSERT_OK(ckpt_select(opened(CKPT_READ, NULL), 1, &r));
    return r;
}

static ckpt_status verify_and_close(ckpt_reader *r) {
    ckpt_container *c = r->container;
    ckpt_failure outcome = {0};
    ckpt_report report = ckpt__report_begin(NULL);
    ckpt__remember(&outcome, ckpt__report_end(&report, ckpt__verify_data(r, &report)));
    ASSERT_OK(ckpt_finish(r, true));
    ASSERT_OK(ckpt_close(c));
    return ckpt__recall(&outcome);
}

Test(checks, the_absence_of_any_one_index_record_is_found) {
    ASSERT_OK(verify_and_close(small_step()));
    /* Two entries, a file by writer, a chunk list, and two blocks in two orders. */
    for (size_t gone = 0; gone < 8; gone++) {
        ckpt_reader *r = small_step();
        ckpt_page *root = r->contents.index.root;
        cr_assert_eq(root->count--, 8);
        memmove(root->records + gone, root->records + gone + 1,
                (root->count - gone) * sizeof(ckpt_record));
        ASSERT_STATUS(verify_and_close(r), CKPT_ECORRUPT);
    }
}

Test(checks, blocks_of_the_right_total_size_must_also_tile) {
    ckpt_reader *r = small_step();
    ckpt_record *second = &r->contents.index.root->records[1];
    second->key = (ckpt_slice){(const uint8_t *)"Bx\0\1\1\0\1\1", 8};
    second->bounds = (ckpt_slice){(const uint8_t *)"\1\2", 2};
    ASSERT_STATUS(verify_and_close(r), CKPT_ECORRUPT);
    ASSERT_CONTAINS(ckpt_last_error(), "overlap or leave a hole");
}

Test(checks, the_catalog_must_have_the_totals_of_the_index) {
    ckpt_reader *r = small_step();
    r->contents.row.step.bytes++;
    ASSERT_STATUS(verify_and_close(r), CKPT_ECORRUPT);
    ASSERT_CONTAINS(ckpt_last_error(), "the catalog and the step record disagree");
}

Test(checks, a_box_that_would_hide_blocks_from_a_search_is_found) {
    draft step = begin_step("a", NULL, 1, NULL);
    for (uint64_t i = 0; i < 3000; i++)
        put_values(step, "x", CKPT_U8, (ckpt_box){1, {3000}, {i}, {1}, {0}}, "a", 0);
    commit_step(step);
    ckpt_reader *r = small_step();
    r->contents.index.root->records[0].bounds = (ckpt_slice){(const uint8_t *)"\0\1", 2};
    ASSERT_STATUS(verify_and_close(r), CKPT_ECORRUPT);
    ASSERT_CONTAINS(ckpt_last_error(), "outside its parent's");
}

static void forget_a_hole(ckpt_catalog_record *catalog) {
    catalog->holes.size -= sizeof(ckpt_range);
}

static void free_a_used_block(ckpt_catalog_record *catalog) {
    CKPT_ITEMS(ckpt_range, catalog->holes)
    [CKPT_COUNT(ckpt_range, catalog->holes) - 1].length += 4096;
}

static void miscount_steps(ckpt_catalog_record *catalog) {
    catalog->steps++;
}

static void rewind_serials(ckpt_catalog_record *catalog) {
    catalog->next_serial = 1;
}

static void rewind_addresses(ckpt_catalog_record *catalog) {
    catalog->next_address = 1;
}

Test(checks, a_catalog_that_miscounts_is_found) {
    const struct {
        void (*spoil)(ckpt_catalog_record *catalog);
        const char *message;
    } mistakes[] = {{forget_a_hole, "neither in use nor listed as free"},
                    {free_a_used_block, "belongs both to free space and to step 3"},
                    {miscount_steps, "counts 3 steps, but lists 2"},
                    {rewind_serials, "a serial twice"},
                    {rewind_addresses, "an address twice"}};
    for (size_t i = 0; i < LENGTH_OF(mistakes); i++) {
        remove_tree(scratch("a"));
        make_sample("a");
        ckpt_container *c = opened(CKPT_APPEND, "sync=off");
        ASSERT_OK(ckpt_drop(c, 2));
        ASSERT_OK(verify_whole(c, NULL));
        ASSERT_OK(ckpt__volume_need_catalog(c->catalog->volume));
        mistakes[i].spoil(&c->catalog->volume->catalog);
        ASSERT_OK(ckpt_set_current(c, 1));
        ASSERT_STATUS(ckpt_verify_records(c, NULL), CKPT_ECORRUPT);
        ASSERT_CONTAINS(ckpt_last_error(), mistakes[i].message);
        ASSERT_OK(ckpt_close(c));
    }
}

Test(checks, a_header_may_lag_by_one_generation_and_no_more) {
    add_sample_step("a", 1);
    for (uint64_t lag = 1; lag <= 2; lag++) {
        size_t size = 0;
        uint8_t *file = (uint8_t *)read_file(scratch("a"), &size);
        ckpt_header header;
        ASSERT_OK(ckpt__header_decode((ckpt_slice){file, 4096}, &header));
        header.generation -= lag;
        ckpt_buffer block = {0};
        ckpt__header_encode(&block, &header);
        memcpy(file + 4096, block.data, block.size);
        ckpt__buffer_free(&block);
        write_file(scratch("a"), file, size);
        verify_all(1, lag == 1 ? CKPT_OK : CKPT_ECORRUPT);
    }
}
