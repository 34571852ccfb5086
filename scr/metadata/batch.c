#include "batch.h"

#include <inttypes.h>
#include <pthread.h>

enum { SMALL_BYTES = 128 << 10, WINDOW_BYTES = 4 << 20, ITEMS_PER_THREAD = 16 };

typedef ckpt_status (*item_task)(ckpt_origin *origin, ckpt_batch_item *item);

typedef struct {
    item_task task;
    ckpt_origin *origin;
    ckpt_batch_item *first, *end;
    pthread_t thread;
    ckpt_failure failure;
    bool started;
} thread_part;

static ckpt_batch_item *items_of(const ckpt_batch *batch) {
    return CKPT_ITEMS(ckpt_batch_item, batch->items);
}

static size_t count_of(const ckpt_batch *batch) {
    return CKPT_COUNT(ckpt_batch_item, batch->items);
}

static void *work(void *context) {
    thread_part *s = context;
    for (ckpt_batch_item *item = s->first; item < s->end && s->failure.status == CKPT_OK; item++)
        (void)ckpt__remember(&s->failure, s->task(s->origin, item));
    return NULL;
}

/* Runs a task on every item, and gives the failure of the lowest. If a thread cannot start, the
 * calling thread does its part. */
static ckpt_status for_items(ckpt_batch *batch, size_t first, size_t count, item_task task) {
    if (count == 0) return CKPT_OK;
    size_t threads = count / ITEMS_PER_THREAD < batch->threads ? 1 : batch->threads;
    thread_part parts[CKPT_BATCH_MAX_THREADS];
    for (size_t i = 0; i < threads; i++) {
        parts[i] = (thread_part){.task = task,
                                 .origin = &batch->origins[i],
                                 .first = items_of(batch) + first + count * i / threads,
                                 .end = items_of(batch) + first + count * (i + 1) / threads};
        parts[i].started = i > 0 && pthread_create(&parts[i].thread, NULL, work, &parts[i]) == 0;
    }
    ckpt_failure failure = {0};
    for (size_t i = 0; i < threads; i++) {
        if (parts[i].started)
            (void)pthread_join(parts[i].thread, NULL);
        else
            (void)work(&parts[i]);
        (void)ckpt__remember(&failure, ckpt__recall(&parts[i].failure));
    }
    return ckpt__recall(&failure);
}

ckpt_status ckpt__batch_open(ckpt_batch *batch, const char *directory, bool follow_links,
                             bool threaded) {
    *batch = (ckpt_batch){.threads = threaded ? CKPT_BATCH_MAX_THREADS : 1};
    for (size_t i = 0; i < batch->threads; i++)
        CKPT_TRY(ckpt__origin_open(&batch->origins[i], directory, follow_links));
    return CKPT_OK;
}

void ckpt__batch_close(ckpt_batch *batch) {
    for (size_t i = 0; i < batch->threads; i++)
        ckpt__origin_close(&batch->origins[i]);
    ckpt__buffer_free(&batch->items);
    ckpt__buffer_free(&batch->window);
    ckpt__arena_free(&batch->names);
}

void ckpt__batch_clear(ckpt_batch *batch) {
    ckpt__buffer_clear(&batch->items);
    ckpt__arena_free(&batch->names);
    batch->held = batch->window_first = batch->window_end = 0;
}

ckpt_status ckpt__batch_add(ckpt_batch *batch, const ckpt_batch_item *item) {
    ckpt_batch_item copy = *item;
    copy.batch = batch;
    copy.file.name = ckpt__arena_text(&batch->names, item->file.name);
    if (!copy.file.name) return CKPT_NO_MEMORY();
    ckpt__buffer_add(&batch->items, &copy, sizeof copy);
    batch->held += sizeof copy + strlen(copy.file.name);
    return ckpt__buffer_status(&batch->items);
}

static ckpt_status check_item(ckpt_origin *origin, ckpt_batch_item *item) {
    ckpt_origin_file *file = &item->file;
    struct stat info;
    CKPT_TRY(ckpt__origin_stat(origin, file->name, &info));
    if (item->expected_size >= 0 && item->expected_size != info.st_size)
        return CKPT_FAIL(CKPT_EREJECTED, "%s has %" PRId64 " bytes, not the %" PRId64 " written",
                         file->name, (int64_t)info.st_size, item->expected_size);
    if (info.st_size == 0 && file->crc > 0)
        return CKPT_FAIL(CKPT_EREJECTED, "%s is empty, but its CRC is not", file->name);
    file->size = (uint64_t)info.st_size;
    return CKPT_OK;
}

ckpt_status ckpt__batch_check(ckpt_batch *batch) {
    return for_items(batch, 0, count_of(batch), check_item);
}

static bool goes_in_window(const ckpt_batch_item *item) {
    return item->batch->threads > 1 && item->file.size > 0 && item->file.size <= SMALL_BYTES;
}

static ckpt_status load_item(ckpt_origin *origin, ckpt_batch_item *item) {
    if (!goes_in_window(item)) return CKPT_OK;
    return ckpt__origin_read(origin, &item->file, 0, item->file.size,
                             item->batch->window.data + item->place);
}

static ckpt_status fill_window(ckpt_batch *batch, size_t first) {
    if (!ckpt__buffer_reserve(&batch->window, WINDOW_BYTES + SMALL_BYTES)) return CKPT_NO_MEMORY();
    size_t end = first;
    for (size_t used = 0; end < count_of(batch) && used < WINDOW_BYTES; end++) {
        ckpt_batch_item *item = &items_of(batch)[end];
        item->place = used;
        if (goes_in_window(item)) used += item->file.size;
    }
    batch->window_first = batch->window_end = first;
    CKPT_TRY(for_items(batch, first, end - first, load_item));
    batch->window_end = end;
    return CKPT_OK;
}

static ckpt_status read_item(ckpt_batch_item *item, uint64_t offset, size_t size, void *data) {
    ckpt_batch *batch = item->batch;
    if (!goes_in_window(item))
        return ckpt__origin_read(&batch->origins[0], &item->file, offset, size, data);
    size_t index = (size_t)(item - items_of(batch));
    if (index < batch->window_first || index >= batch->window_end)
        CKPT_TRY(fill_window(batch, index));
    memcpy(data, batch->window.data + item->place + offset, size);
    return CKPT_OK;
}

ckpt_status ckpt__batch_read(void *item, uint64_t offset, size_t size, void *data) {
    ckpt_failure *fault = &((ckpt_batch_item *)item)->batch->fault;
    return ckpt__remember(fault, read_item(item, offset, size, data));
}
