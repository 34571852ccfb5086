/* Has the read engine check and decode a step's chunks, and reports each damaged entry
 * once, in the order of the entries. */
#ifndef CKPT_VERIFY_CHUNKS_H
#define CKPT_VERIFY_CHUNKS_H

#include "format/chunk.h"
#include "src/read/contents.h"
#include "verify_report.h"

typedef struct ckpt_chunk_checker ckpt_chunk_checker;

ckpt_status ckpt__checker_new(ckpt_contents *step, ckpt_report *report, ckpt_chunk_checker **out);
/* The chunks that follow are this entry's. */
ckpt_status ckpt__checker_begin_entry(ckpt_chunk_checker *checker, ckpt_slice name);
ckpt_status ckpt__checker_add(ckpt_chunk_checker *checker, const ckpt_chunk *chunk,
                              size_t raw_size);
/* Unless `status` is a failure, checks what is left. Frees the checker. */
ckpt_status ckpt__checker_end(ckpt_chunk_checker *checker, ckpt_status status);

#endif
