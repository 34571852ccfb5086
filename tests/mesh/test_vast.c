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
