/* Arrays whose shape passes 2^62 bytes (IDX-5), in the format and in the tools. */
#include "format/index.h"
#include "tests/support/test.h"

#define SIDE (UINT64_C(1) << 31)

static ckpt_record record_of(ckpt_record_builder *builder) {
    return (ckpt_record){ckpt__slice_of(&builder->key), ckpt__slice_of(&builder->bounds),
                         ckpt__slice_of(&builder->value)};
}

Test(vast, a_reader_rejects_one_that_is_tiled_or_lacks_its_bit_or_has_too_large_a_block) {
    ckpt_step_record step = {.step.writers = 1, .chunk_bytes = 4096};
    ckpt_entry_record array = {
        ckpt__slice_of_text("level"),
        .entry = {.is_array = true, .type = CKPT_U8, .ndims = 3, .shape = {SIDE, SIDE, SIDE}}};
    for (int i = 0; i < 4; i++) {
        ckpt_record_builder builder = {0};
        array.entry.untiled = i & 1;
        step.features.to_read = i & 2 ? 1024 : 0;
        ckpt__entry_encode(&builder, &array, step.chunk_bytes);
        ckpt_record record = record_of(&builder);
        ASSERT_STATUS(ckpt__entry_decode(&record, &step, &(ckpt_entry_record){0}),
                      i == 3 ? CKPT_OK : CKPT_ECORRUPT);
        ckpt__builder_free(&builder);
    }
    /* The block's size is 0 modulo 2^64, as its payload's is. */
    ckpt_record_builder builder = {0};
    ckpt_block_record block = {array.name, .bounds = {3, .high = {SIDE, SIDE, 4}}};
    ckpt__block_encode(&builder, &block, step.chunk_bytes);
    ckpt_record record = record_of(&builder);
    ASSERT_STATUS(ckpt__block_decode(&record, &step, &array.entry, &block), CKPT_ECORRUPT);
    ckpt__builder_free(&builder);
}

/* Step 2 of this container has a level of 2^31 cells a side, with blocks in two corners. */
#define GOLDEN (SOURCE_DIR "/spec/golden/vast.ckpt")

static const char *output_of(run_result tool) {
    ASSERT_RAN(tool);
    return tool.out;
}

Test(vast, the_tools_read_only_what_is_stored) {
    ASSERT_CONTAINS(output_of(RUN("ckpt-inspect", "ls", GOLDEN)), "2147483648x2147483648x21474");
    ASSERT_CONTAINS(output_of(RUN("ckpt-inspect", "dump", GOLDEN, "level")),
                    "[2147483646,2147483646,2147483645] 22222 7319 -30462\n");
    ASSERT_CONTAINS(output_of(RUN("ckpt-inspect", "stats", GOLDEN, "--steps", "2")), "-5381.2");
    ASSERT_RAN(RUN("ckpt-inspect", "plot", GOLDEN, "level"));
    ASSERT_RAN(RUN("ckpt-inspect", "verify", GOLDEN));
    cr_assert_eq(RUN("ckpt-inspect", "cat", GOLDEN, "level", "--box", "0,0:2,0:3").out_size, 12);
}

Test(vast, a_tool_that_would_write_its_holes_says_so) {
    run_result tools[] = {RUN("ckpt-inspect", "cat", GOLDEN, "level"),
                          RUN("ckpt-inspect", "extract", GOLDEN, "out")};
    for (size_t i = 0; i < LENGTH_OF(tools); i++) {
        ASSERT_EXIT(tools[i], 3);
        ASSERT_CONTAINS(tools[i].err, "--box");
    }
}

Test(vast, a_copy_is_the_same_and_another_level_is_not) {
    ASSERT_RAN(RUN("ckpt-edit", "copy", GOLDEN, "copy.ckpt"));
    ASSERT_RAN(RUN("ckpt-edit", "salvage", "copy.ckpt", "salvaged.ckpt"));
    ASSERT_RAN(RUN("ckpt-edit", "drop", "salvaged.ckpt", "1"));
    ASSERT_RAN(RUN("ckpt-edit", "compact", "salvaged.ckpt"));
    ASSERT_RAN(RUN("ckpt-inspect", "diff", GOLDEN, "salvaged.ckpt"));
    ckpt_container *c = NULL;
    ckpt_writer *w = NULL;
    ckpt_box cell = {3, {SIDE, SIDE, SIDE}, {SIDE / 2, 0, 0}, .count = {1, 1, 1}};
    ASSERT_OK(ckpt_open_serial(scratch("other.ckpt"), CKPT_CREATE, NULL, &c));
    ASSERT_OK(ckpt_begin(c, 2, NULL, CKPT_CHECKPOINT, &w));
    ckpt_put_array(w, "level", CKPT_I16, &cell, &(int16_t){1}, CKPT_UNTILED | CKPT_COPY);
    ASSERT_OK(ckpt_commit(w, true));
    ASSERT_OK(ckpt_close(c));
    run_result diff = RUN("ckpt-inspect", "diff", GOLDEN, "other.ckpt");
    ASSERT_EXIT(diff, 1);
    ASSERT_CONTAINS(diff.out, "differs in 11 ");
}
