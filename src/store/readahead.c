/* Reading ahead: the queue reads a few slabs in front of the rank, which keeps the device busy
 * while the rank verifies. Bytes that are read only once bypass the page cache, and need not fill
 * it. */
#include "store.h"

enum { SMALLEST_READ = 1 << 20, FEWEST_READS = 4 };

uint64_t ckpt__file_read_unit(ckpt_file *f) {
    if (ckpt__file_open(f) != CKPT_OK || f->descriptor.consistency == CKPT_ON_NODE) return 0;
    return ckpt__round_up(SMALLEST_READ, ckpt__file_geometry(f).stripe);
}

/* Direct I/O starts at a sector, so a slab's first byte lies this far into its memory. */
static size_t lead_of(uint64_t offset) {
    return offset % CKPT_SECTOR_BYTES;
}

static ckpt_status read_slab(ckpt_task *task) {
    ckpt_slab *slab = (ckpt_slab *)task;
    size_t lead = lead_of(slab->offset);
    return ckpt__file_read(slab->file, slab->offset - lead, slab->data, lead + slab->size);
}

/* Cuts a run into reads that are contiguous in the file and fit a slab, and omits cached ones. */
static void plan_run(ckpt_store *s, ckpt_range run) {
    for (uint64_t address = run.offset, end = address + run.length;
         end - address >= SMALLEST_READ;) {
        ckpt_place place = ckpt__store_locate(s, address, end - address);
        if (!place.file) return;
        const ckpt_driver *driver = place.file->driver;
        ckpt_range read = {address, ckpt__min(place.size, CKPT_SLAB_BYTES - lead_of(place.offset))};
        if (read.length >= SMALLEST_READ &&
            !driver->is_cached(driver, &place.file->descriptor, place.offset + read.length / 2))
            ckpt__buffer_add(&s->plan, &read, sizeof read);
        address += read.length;
    }
}

/* Keeps the queue full with the planned reads that end after `address`. */
static void start_reads(ckpt_store *s, uint64_t address) {
    for (;
         s->planned < CKPT_COUNT(ckpt_range, s->plan) && s->in_flight.count < CKPT_SLABS_IN_FLIGHT;
         s->planned++) {
        ckpt_range read = CKPT_ITEMS(ckpt_range, s->plan)[s->planned];
        ckpt_slab *slab = read.offset + read.length > address ? ckpt__slabs_take(s->spare) : NULL;
        if (!slab) continue;
        *slab = (ckpt_slab){.task.run = read_slab,
                            .data = slab->data,
                            &s->view,
                            read.offset,
                            ckpt__store_locate(s, read.offset, 1).offset,
                            read.length};
        ckpt__slabs_push(&s->in_flight, slab);
        ckpt__queue_add(&s->queue, &slab->task, 1);
    }
}

void ckpt__store_read_ahead(ckpt_store *s, const ckpt_buffer *runs, bool once) {
    if (runs->size == 0 || ckpt__file_open(s->file) != CKPT_OK ||
        !ckpt__file_geometry(s->file).suits_direct)
        return;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_range, *runs); i++)
        plan_run(s, CKPT_ITEMS(ckpt_range, *runs)[i]);
    if (CKPT_COUNT(ckpt_range, s->plan) < FEWEST_READS) {
        ckpt__buffer_free(&s->plan);
        return;
    }
    s->view = ckpt__file_view(s->file, once);
    s->planned = 0;
    start_reads(s, 0);
}

ckpt_slice ckpt__store_take(ckpt_store *s, uint64_t address, uint64_t size) {
    if (s->plan.size == 0) return (ckpt_slice){0};
    for (ckpt_slab *slab; (slab = s->in_flight.first) != NULL && slab->address <= address;) {
        (void)ckpt__queue_done(&s->queue, &slab->task, true);
        uint64_t skip = address - slab->address;
        if (skip < slab->size)
            return (ckpt_slice){slab->data + lead_of(slab->offset) + skip,
                                slab->task.succeeded ? ckpt__min(size, slab->size - skip) : 0};
        ckpt__slabs_push(s->spare, ckpt__slabs_take(&s->in_flight));
        start_reads(s, address);
    }
    return (ckpt_slice){0};
}
