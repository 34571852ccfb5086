/* Lets a binding fail a writer or reader as one of the library's own puts or gets would. */
#include "src/read/reader.h"
#include "src/write/writer.h"

ckpt_status ckpt_fail_writer(ckpt_writer *w, ckpt_status status) {
    return ckpt__remember(&w->failure, status);
}

ckpt_status ckpt_fail_reader(ckpt_reader *r, ckpt_status status) {
    return ckpt__end_read(r, NULL, status);
}
