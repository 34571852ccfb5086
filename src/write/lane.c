#include "lane.h"

#include "src/volume/lease.h"

ckpt_status ckpt__lane_start(ckpt_lane *lane, ckpt_container *c, ckpt_stream *main,
                             ckpt_subfile id) {
    uint64_t asked = c->setup.options.subfiles, ranks = (uint64_t)c->group.size;
    if (asked == 0) return CKPT_OK;
    id.lane = asked == CKPT_EACH_NODE
                  ? (uint32_t)c->nodes.index
                  : (uint32_t)((uint64_t)c->group.rank * ckpt__min(asked, ranks) / ranks);
    ckpt_group *g = asked == CKPT_EACH_NODE ? c->nodes.node : ckpt__divide(&c->group, (int)id.lane);
    *lane = (ckpt_lane){c, main, g, .id = id};
    CKPT_TRY(ckpt__subfile_root(&main->volume->file, &lane->root));
    CKPT_TRY(ckpt__subfile_init(&lane->file, &main->volume->file, lane->root.text, id,
                                g->rank == 0 ? CKPT_ACCESS_CREATE : CKPT_ACCESS_WRITE));
    ckpt_aggregators aggregators = {.count = main->terrain.is_shared && g->size > 1};
    return ckpt__stream_start(&lane->stream, g, &lane->file, &c->slabs, main->terrain, aggregators,
                              0);
}

/* Rank 0 of the job. */
static ckpt_status make_directory(const ckpt_lane *lane) {
    const ckpt_setup *setup = &lane->container->setup;
    const ckpt_driver *driver = &setup->driver;
    ckpt_path directory;
    CKPT_TRY(ckpt__subfile_directory(lane->root.text, lane->id, &directory));
    /* Only a draft's header can tell the next job whose directory this is (WRT-19). */
    if (lane->main->volume->file.draft_path) CKPT_TRY(ckpt__file_sync(&lane->main->volume->file));
    CKPT_TRY(driver->make_directory(driver, lane->root.text, false));
    CKPT_TRY(driver->make_directory(driver, directory.text, false));
    CKPT_TRY(ckpt__sync_directory_of(driver, &setup->options, directory.text));
    return ckpt__sync_directory_of(driver, &setup->options, lane->root.text);
}

/* Rank 0 of the lane. A subfile is no more open than its container. Its name is made durable
 * now, so that a background commit needs nothing more than its thread does. */
static ckpt_status make_room(ckpt_lane *lane, uint64_t size) {
    ckpt_file *f = &lane->file;
    if (!f->is_open) {
        CKPT_TRY(ckpt__file_copy_permissions(&lane->main->volume->file, f, true));
        CKPT_TRY(ckpt__sync_directory_of(f->driver, f->descriptor.options, f->path));
    }
    if (lane->group->size > 1 && !lane->main->terrain.is_shared)
        ckpt__file_advise(&lane->file, CKPT_WILL_WRITE, lane->stream.end, size);
    return CKPT_OK;
}

/* Collective. Each lane that asks for a `window` gets the next one of `total` addresses. */
static void move_window(ckpt_lane *lane, uint64_t window, uint64_t total) {
    uint64_t before = lane->group->rank == 0 ? window : 0, offset = lane->stream.end;
    ckpt__scan(&lane->container->group, &before, 1, CKPT_SUM);
    ckpt__broadcast(lane->group, &before, sizeof before, 0);
    ckpt_extent extent = {lane->main->end + before, offset, .file = lane->id};
    if (lane->main->tail.size > 0)
        ckpt__remember(&lane->main->failure, ckpt__lease_check(lane->main->volume));
    (void)ckpt__stream_settle(lane->main, total);
    if (window == 0) return;
    lane->window_end = offset + window;
    lane->shift = extent.address - offset;
    if (lane->group->rank == 0) ckpt__buffer_add(&lane->extents, &extent, sizeof extent);
}

ckpt_agreed ckpt__lane_open(ckpt_lane *lane, ckpt_status status, uint64_t size, bool *again) {
    ckpt_group *job = &lane->container->group, *g = lane->group;
    ckpt_stream *s = &lane->stream;
    uint64_t sums[] = {size, *again}, in_lane = size;
    CKPT_TRY_ALL(
        ckpt__agree_sum(job, status != CKPT_OK ? status : ckpt__recall(&s->failure), sums, 2));
    *again = sums[1] > 0;
    s->at = s->limit = s->end;
    if (sums[0] == 0) return CKPT_ALL_OK;
    if (!lane->has_directory)
        CKPT_TRY_ALL(ckpt__agree(job, job->rank == 0 ? make_directory(lane) : CKPT_OK));
    lane->has_directory = true;

    ckpt__reduce(g, &in_lane, 1, CKPT_SUM);
    uint64_t end = s->end + in_lane, stripe = lane->main->terrain.geometry.stripe;
    uint64_t window = end > lane->window_end ? ckpt__round_up(2 * end, stripe) : 0;
    uint64_t total = g->rank == 0 ? window : 0;
    status = g->rank == 0 && in_lane > 0 ? make_room(lane, in_lane) : CKPT_OK;
    if (status == CKPT_OK && !ckpt__buffer_reserve(&lane->extents, sizeof(ckpt_extent)))
        status = CKPT_NO_MEMORY();
    CKPT_TRY_ALL(ckpt__agree_sum(job, ckpt__context(status, "%s", lane->file.path), &total, 1));
    if (total > 0) move_window(lane, window, total);
    if (lane->extents.size > 0) {
        ckpt_extent *last =
            &CKPT_ITEMS(ckpt_extent, lane->extents)[CKPT_COUNT(ckpt_extent, lane->extents) - 1];
        last->used = last->length += in_lane;
    }
    /* Only a broken group can fail here, and MPI's error handler has then ended the job. */
    return ckpt__stream_open(s, CKPT_OK, size, &(bool){false});
}

ckpt_agreed ckpt__lane_finish(ckpt_lane *lane) {
    if (!lane->group) return CKPT_ALL_OK;
    ckpt_group *job = &lane->container->group;
    /* The end goes through the page cache, so it waits for the other ranks' direct writes. */
    CKPT_TRY_ALL(ckpt__agree(job, ckpt__stream_drain(&lane->stream)));
    return ckpt__allgather(job, ckpt__stream_settle(&lane->stream, 0), &lane->extents);
}

ckpt_status ckpt__lane_sync(ckpt_lane *lane) {
    if (!lane->file.is_open) return CKPT_OK;
    return ckpt__context(ckpt__file_sync(&lane->file), "%s", lane->file.path);
}

void ckpt__lane_free(ckpt_lane *lane) {
    ckpt__stream_free(&lane->stream);
    ckpt__file_free(&lane->file);
    ckpt__buffer_free(&lane->extents);
}
