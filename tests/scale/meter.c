#include "meter.h"

#include "src/mpi/mpi_driver.h"
#include "src/mpi/mpi_group.h"
#include "tests/support/worker.h"

#include <malloc.h>
#include <stddef.h>

static meter now;
static ckpt_group_ops real_ops, metered_ops;
static ckpt_driver real_driver;

const meter *meter_reading(void) {
    return &now;
}

void meter_reset(void) {
    memset(&now, 0, offsetof(meter, writes));
}

static void *counted(void *memory, size_t size_before) {
    now.heap += (int64_t)malloc_usable_size(memory) - (int64_t)size_before;
    if (now.heap > now.peak_heap) now.peak_heap = now.heap;
    return memory;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_malloc(size_t size), *__wrap_malloc(size_t size);
void *__real_calloc(size_t count, size_t size), *__wrap_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size), *__wrap_realloc(void *memory, size_t size);
void __real_free(void *memory), __wrap_free(void *memory);

void *__wrap_malloc(size_t size) {
    return counted(__real_malloc(size), 0);
}

void *__wrap_calloc(size_t count, size_t size) {
    return counted(__real_calloc(count, size), 0);
}

void *__wrap_realloc(void *memory, size_t size) {
    size_t before = malloc_usable_size(memory);
    return counted(__real_realloc(memory, size), before);
}

void __wrap_free(void *memory) {
    counted(NULL, malloc_usable_size(memory));
    __real_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void count_message(size_t size) {
    now.messages++;
    now.message_bytes += size;
}

static void count_collective(size_t size) {
    now.collectives++;
    count_message(size);
}

static void metered_reduce(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    count_collective(count * sizeof *values);
    real_ops.reduce(g, values, count, how);
}

static void metered_scan(ckpt_group *g, uint64_t *values, size_t count, ckpt_reduction how) {
    count_collective(count * sizeof *values);
    real_ops.scan(g, values, count, how);
}

static void metered_broadcast(ckpt_group *g, void *data, size_t size, int root) {
    count_collective(size);
    real_ops.broadcast(g, data, size, root);
}

static void metered_send(ckpt_group *g, int slot, int to, int tag, ckpt_slice data) {
    count_message(data.size);
    real_ops.send(g, slot, to, tag, data);
}

static bool metered_receive(ckpt_group *g, int tag, int *from, void *data, size_t *size) {
    bool received = real_ops.receive(g, tag, from, data, size);
    if (received) count_message(*size);
    return received;
}

static void metered_arrive(ckpt_group *g) {
    count_collective(0);
    real_ops.arrive(g);
}

static ckpt_status metered_open(const ckpt_driver *d, const char *path, ckpt_descriptor *file) {
    now.opens++;
    return real_driver.open(d, path, file);
}

static ckpt_status metered_sync(const ckpt_driver *d, ckpt_descriptor *file) {
    (void)d, (void)file;
    now.syncs++;
    return CKPT_OK;
}

static void count_transfer(size_t size) {
    now.transfers++;
    if (size < 64 << 10)
        now.small_bytes += size;
    else if (size < 1 << 20)
        now.short_transfers++;
}

static ckpt_status metered_read(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                                void *data, size_t size, size_t *got) {
    count_transfer(size);
    now.read_bytes += size;
    return real_driver.read(d, file, offset, data, size, got);
}

static ckpt_status metered_write(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                                 const void *data, size_t size) {
    count_transfer(size);
    CHECK(now.write_count < MOST_WRITES);
    now.writes[now.write_count++] = (ckpt_range){offset, size};
    return real_driver.write(d, file, offset, data, size);
}

ckpt_container *open_metered(MPI_Comm comm, const char *path, ckpt_mode mode, const char *options) {
    ckpt_group group;
    CHECK_OK(ckpt__mpi_group(comm, &group).status);
    metered_ops = real_ops = *group.ops;
    metered_ops.reduce = metered_reduce;
    metered_ops.scan = metered_scan;
    metered_ops.broadcast = metered_broadcast;
    metered_ops.send = metered_send;
    metered_ops.receive = metered_receive;
    metered_ops.arrive = metered_arrive;
    group.ops = &metered_ops;
    ckpt_driver driver = real_driver = ckpt__mpi_driver();
    driver.open = metered_open;
    driver.sync = metered_sync;
    driver.read = metered_read;
    driver.write = metered_write;
    ckpt_container *c = NULL;
    meter_reset();
    CHECK_OK(ckpt__open(group, &driver, path, mode, options, &c));
    return c;
}
