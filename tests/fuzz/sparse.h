/* A container is mostly padding, which would waste a fuzzer's mutations. So an input is one byte,
 * the file's length in blocks, and then pieces: SPARSE_MARK, a block's number, and the bytes that
 * begin there. The rest of the file is zero. Block 0 is repeated in block 1, as headers are. */
#ifndef CKPT_TESTS_FUZZ_SPARSE_H
#define CKPT_TESTS_FUZZ_SPARSE_H

#define SPARSE_MARK "\n@@@"

enum { SPARSE_MARK_BYTES = 4, SPARSE_BLOCK = 4096, SPARSE_MAX_BLOCKS = 255 };

#endif
