/* Large routed files become subfiles by a rename, so that their bytes are read once, for their
 * checksums, and never written. A file that cannot be moved is left to the stream. */
#include "format/chunk.h"
#include "writer.h"

#include <sys/stat.h>

enum {
    SMALLEST = 4 << 20,
    MOST_IN_A_STEP = CKPT_MAX_EXTENTS / 4 /* each takes an extent, which every reader holds */
};

bool ckpt__is_adoptable(const ckpt_writer *w, const ckpt_item *item) {
    const ckpt_lane *lane = &w->lane;
    return item->is_movable && !item->shared && item->input.size >= SMALLEST && lane->group &&
           !lane->is_full && !w->base && w->container->setup.options.codec == CKPT_CODEC_NONE;
}

static uint64_t span_of(const ckpt_writer *w, const ckpt_item *item) {
    return ckpt__round_up(item->input.size, w->stream.terrain.geometry.stripe);
}

/* Another name for the file would let someone change the step. */
static bool has_one_name(const char *path) {
    struct stat info;
    return lstat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_nlink == 1;
}

static ckpt_status list_chunks(ckpt_writer *w, const ckpt_item *item, ckpt_file *file,
                               const ckpt_extent *extent) {
    ckpt_chunk chunks[CKPT_LIST_CHUNKS];
    size_t count = 0, chunk_bytes = w->record.chunk_bytes;
    if (!ckpt__buffer_reserve(&w->scratch, chunk_bytes)) return CKPT_NO_MEMORY();
    for (uint64_t offset = 0; offset < extent->length; offset += chunk_bytes) {
        ckpt_slice bytes = {w->scratch.data, ckpt__min(chunk_bytes, extent->length - offset)};
        if (count == CKPT_LIST_CHUNKS) count -= ckpt__list_some_chunks(w, item, chunks, count);
        CKPT_TRY(ckpt__file_read(file, offset, w->scratch.data, bytes.size));
        chunks[count++] = (ckpt_chunk){.address = extent->address + offset,
                                       .checksum = ckpt__checksum(bytes.data, bytes.size),
                                       .stored_size = (uint32_t)bytes.size,
                                       .pipeline.codec = CKPT_CODEC_NONE};
        if (w->lane.is_local)
            w->lane.stream.sum += ckpt__sum_sectors(extent->file.part, offset, bytes);
    }
    w->record.step.stored_bytes += extent->length;
    if (w->advance) w->advance(w->advance_context, extent->length);
    return ckpt__list_item(w, item, chunks, count);
}

/* The file is read-only from here on, since a restart may hand it to the program as it is. */
static ckpt_status take_over(ckpt_writer *w, const ckpt_item *item, ckpt_file *file,
                             const ckpt_extent *extent) {
    CKPT_TRY(ckpt__file_open(file));
    if (!w->lane.is_local) CKPT_TRY(ckpt__file_copy_permissions(&w->volume->file, file, true));
    CKPT_TRY(ckpt__file_seal(file, w->lane.is_local));
    file->dirty = true;
    ckpt__file_advise(file, CKPT_WILL_SYNC, 0, extent->length);
    CKPT_TRY(list_chunks(w, item, file, extent));
    CKPT_TRY(ckpt__file_sync(file));
    CKPT_TRY(ckpt__sync_directory_of(file->driver, file->descriptor.options, file->path));
    ckpt__buffer_add(&w->lane.adoptions, extent, sizeof *extent);
    return ckpt__buffer_status(&w->lane.adoptions);
}

static ckpt_status adopt(ckpt_writer *w, const ckpt_item *item, uint64_t address, bool *adopted) {
    ckpt_lane *lane = &w->lane;
    ckpt_extent extent = {address, 0, item->input.size, item->input.size, .file = lane->id};
    extent.file.part = ckpt__adopted_part(CKPT_COUNT(ckpt_extent, lane->adoptions),
                                          lane->group->rank, lane->group->size);
    ckpt_file file;
    ckpt_status status =
        ckpt__subfile_init(&file, &w->volume->file, lane->root.text, extent.file, CKPT_ACCESS_READ);
    *adopted = status == CKPT_OK && has_one_name(item->input.path) &&
               file.driver->rename(file.driver, item->input.path, file.path, true) == CKPT_OK;
    if (*adopted) status = take_over(w, item, &file, &extent);
    ckpt__file_free(&file);
    return ckpt__context(status, "entry \"%s\"", item->name);
}

ckpt_agreed ckpt__adopt_files(ckpt_writer *w, uint64_t candidates) {
    ckpt_item *items = CKPT_ITEMS(ckpt_item, w->items);
    size_t count = CKPT_COUNT(ckpt_item, w->items), kept = 0;
    w->lane.candidates += candidates;
    if (w->lane.candidates > MOST_IN_A_STEP) return CKPT_ALL_OK;
    CKPT_TRY_ALL(ckpt__lane_need_directory(&w->lane));
    uint64_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += ckpt__is_adoptable(w, &items[i]) ? span_of(w, &items[i]) : 0;
    uint64_t total = size;
    ckpt__reduce(&w->container->group, &total, 1, CKPT_SUM);
    uint64_t address = ckpt__lane_take_addresses(&w->lane, size, total);
    ckpt_status status = CKPT_OK;
    for (size_t i = 0; i < count && status == CKPT_OK; i++) {
        bool adopted = false;
        if (ckpt__is_adoptable(w, &items[i])) status = adopt(w, &items[i], address, &adopted);
        if (adopted)
            address += span_of(w, &items[i]);
        else
            items[kept++] = items[i];
    }
    w->items.size = kept * sizeof *items;
    return ckpt__agree(&w->container->group, status);
}
