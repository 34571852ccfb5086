#include "describe.h"

#include "util/error.h"

#include "ckpt_tools.h"
#include "print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A test's entries are small, so a larger one is a misread size. */
enum { MAX_CONTENT_BYTES = 256 << 20 };

typedef struct {
    FILE *out;
    ckpt_reader *reader;
    int64_t step;
    const char *name;
} describer;

static bool failed(const describer *d, ckpt_status status) {
    if (status != CKPT_OK)
        fprintf(d->out, "! %s %s\n", ckpt_status_name(status), ckpt_last_error());
    return status != CKPT_OK;
}

static void begin_line(const describer *d, const char *kind, const char *name) {
    fprintf(d->out, "%" PRId64 " %s ", d->step, kind);
    print_quoted(d->out, name, strlen(name));
}

static ckpt_status describe_block(void *context, const ckpt_block *block) {
    const describer *d = context;
    begin_line(d, "block", d->name);
    print_block(d->out, (uint64_t)block->writer, (size_t)block->box.ndims, block->box.start,
                block->box.count);
    return CKPT_OK;
}

typedef struct {
    const describer *d;
    uint8_t *next, *end;
} block_reader;

static ckpt_status read_block(void *context, const ckpt_block *block) {
    block_reader *b = context;
    if (block->size > (uint64_t)(b->end - b->next))
        return CKPT_FAIL(CKPT_ECORRUPT, "the blocks of %s exceed its size", b->d->name);
    b->next += block->size;
    return ckpt_read_block(b->d->reader, b->d->name, block, 0, block->size, b->next - block->size);
}

static ckpt_status read_content(const describer *d, const ckpt_entry *entry, void **data,
                                uint64_t *size) {
    ckpt_box box = {.ndims = entry->ndims};
    *size = entry->is_array ? ckpt_type_size(entry->type) : entry->size;
    for (int i = 0; entry->is_array && i < entry->ndims; i++) {
        box.count[i] = entry->shape[i];
        if (__builtin_mul_overflow(*size, entry->shape[i], size)) *size = UINT64_MAX;
    }
    bool vast = *size > UINT64_C(1) << 62;
    if (vast) *size = entry->size;
    *data = *size <= MAX_CONTENT_BYTES ? calloc(*size + 1, 1) : NULL;
    if (!*data) return CKPT_FAIL(CKPT_ELIMIT, "%s is too large to describe", entry->name);
    if (vast)
        return ckpt_each_block(d->reader, entry->name, read_block,
                               &(block_reader){d, *data, (uint8_t *)*data + *size});
    return entry->is_array ? ckpt_read_array(d->reader, entry->name, entry->type, &box, *data)
                           : ckpt_read_file(d->reader, entry->name, 0, *size, *data);
}

static ckpt_status describe_entry(void *context, const ckpt_entry *entry) {
    describer *d = context;
    d->name = entry->name;
    if (entry->is_array) failed(d, ckpt_each_block(d->reader, entry->name, describe_block, d));
    void *data = NULL;
    uint64_t size = 0;
    if (!failed(d, read_content(d, entry, &data, &size))) {
        begin_line(d, entry->is_array ? "array" : "file", entry->name);
        if (entry->is_array)
            print_array(d->out, ckpt_type_name(entry->type), (size_t)entry->ndims, entry->shape,
                        entry->untiled);
        else
            print_file(d->out, (uint64_t)entry->writer, entry->shared);
        print_content(d->out, data, size, false);
    }
    free(data);
    return CKPT_OK;
}

static ckpt_status describe_attr(void *context, const char *owner, const ckpt_attr *attr,
                                 const void *values) {
    const describer *d = context;
    begin_line(d, "attr", owner ? owner : "");
    print_attr(d->out, attr->key, strlen(attr->key), ckpt_type_name(attr->type));
    print_content(d->out, values, attr->count * ckpt_type_size(attr->type), false);
    return CKPT_OK;
}

static void describe_summary(describer *d, const ckpt_step *step) {
    print_step(d->out, step->number, step->label, strlen(step->label), step->flags,
               (uint64_t)step->writers, step->time_ns);
    d->step = step->number;
}

static void describe_and_finish(describer *d) {
    failed(d, ckpt_each_entry(d->reader, NULL, describe_entry, d));
    failed(d, ckpt_each_attr(d->reader, describe_attr, d));
    failed(d, ckpt_finish(d->reader, true));
}

/* A pending step is not listed. Only a restart shows it. */
static void describe_pending(describer *d, ckpt_container *c) {
    if (ckpt_restart(c, &d->reader) != CKPT_OK) return;
    const ckpt_step *offered = ckpt_reader_step(d->reader);
    ckpt_step listed;
    if (ckpt_find_step(c, offered->number, &listed) == CKPT_OK &&
        listed.serial == offered->serial) {
        failed(d, ckpt_finish(d->reader, true));
        return;
    }
    fputs("pending ", d->out);
    describe_summary(d, offered);
    describe_and_finish(d);
}

static void describe_steps(describer *d, ckpt_container *c) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    if (failed(d, ckpt_list_steps(c, &steps, &count))) return;
    for (size_t i = 0; i < count; i++) {
        describe_summary(d, &steps[i]);
        if (!failed(d, ckpt_select(c, steps[i].number, &d->reader))) describe_and_finish(d);
    }
    describe_pending(d, c);
    int64_t current = 0;
    ckpt_status status = ckpt_get_current(c, &current);
    if (status != CKPT_ENOENT && !failed(d, status))
        fprintf(d->out, "current %" PRId64 "\n", current);
}

char *describe_container(const char *path) {
    char *description = NULL;
    size_t size = 0;
    describer d = {.out = open_memstream(&description, &size)};
    if (!d.out) abort();
    ckpt_container *c = NULL;
    if (!failed(&d, ckpt_open_serial(path, CKPT_READ, NULL, &c))) describe_steps(&d, c);
    failed(&d, ckpt_close(c));
    if (fclose(d.out) != 0) abort();
    return description;
}
