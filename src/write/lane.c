#include "lane.h"

#include "src/tier/tier.h"
#include "src/volume/lease.h"

enum { SHELF_STRIPE = 256 << 10 };

/* Collective. Tells whether every node has a directory for the step. */
static bool find_shelves(ckpt_container *c, ckpt_subfile id) {
    ckpt__shelf_await_room(&c->tier->shelf);
    ckpt_status status = c->nodes.leaders ? ckpt__shelf_make(&c->tier->shelf, id) : CKPT_OK;
    ckpt_agreed all = ckpt__agree(&c->group, status);
    if (all.status != CKPT_OK) ckpt__tier_bypass(c, all);
    return all.status == CKPT_OK;
}

ckpt_status ckpt__lane_start(ckpt_lane *lane, ckpt_container *c, ckpt_stream *main, ckpt_subfile id,
                             bool may_be_local) {
    bool is_local = may_be_local && find_shelves(c, id);
    uint64_t asked = is_local ? CKPT_EACH_NODE : c->setup.options.subfiles;
    uint64_t ranks = (uint64_t)c->group.size;
    lane->main = main;
    if (asked == 0) return CKPT_OK;
    id.lane = asked == CKPT_EACH_NODE
                  ? (uint32_t)c->nodes.index
                  : (uint32_t)((uint64_t)c->group.rank * ckpt__min(asked, ranks) / ranks);
    ckpt_group *g = asked == CKPT_EACH_NODE ? c->nodes.node : ckpt__divide(&c->group, (int)id.lane);
    *lane = (ckpt_lane){c, main, g, id, .has_directory = is_local, .is_local = is_local};
    if (is_local)
        lane->root = c->tier->shelf.root;
    else
        CKPT_TRY(ckpt__subfile_root(&main->volume->file, &lane->root));
    CKPT_TRY(ckpt__subfile_init(&lane->file, &main->volume->file, lane->root.text, id,
                                g->rank == 0 ? CKPT_ACCESS_CREATE : CKPT_ACCESS_WRITE));
    ckpt_terrain terrain =
        is_local ? (ckpt_terrain){.geometry.stripe = SHELF_STRIPE} : main->terrain;
    ckpt_aggregators aggregators = {.count = terrain.is_shared && g->size > 1};
    lane->stream.keeps_sum = is_local;
    return ckpt__stream_start(&lane->stream, g, &lane->file, &c->slabs, terrain, aggregators, 0);
}

/* Rank 0 of the lane. A subfile is no more open than its container, which a caller may restrict
 * between flushes. Its name is made durable now, so that a background commit needs nothing more
 * than its thread does. */
static ckpt_status make_room(ckpt_lane *lane, uint64_t size) {
    ckpt_file *f = &lane->file;
    bool is_new = !f->is_open;
    CKPT_TRY(ckpt__file_copy_permissions(&lane->main->volume->file, f, true));
    if (is_new) CKPT_TRY(ckpt__sync_directory_of(f->driver, f->descriptor.options, f->path));
    if (lane->group->size > 1 && !lane->main->terrain.is_shared)
        ckpt__file_advise(&lane->file, CKPT_WILL_WRITE, lane->stream.end, size);
    return CKPT_OK;
}

/* Rank 0 of the lane. The space is taken now, while the step can still turn to the container. */
static ckpt_status make_room_on_shelf(ckpt_lane *lane, uint64_t size) {
    ckpt_file *f = &lane->file;
    if (!f->is_open) {
        if (ckpt__shelf_take_spare(&lane->container->tier->shelf, lane->id))
            f->descriptor.access = CKPT_ACCESS_WRITE;
        CKPT_TRY(ckpt__file_size(f, &lane->spare_length));
        CKPT_TRY(ckpt__sync_directory_of(f->driver, f->descriptor.options, f->path));
    }
    /* A spare has its space, and asking for that again would visit every page. */
    uint64_t from = ckpt__max(lane->stream.end, lane->spare_length), to = lane->stream.end + size;
    return from < to ? ckpt__file_allocate(f, from, to - from) : CKPT_OK;
}

ckpt_agreed ckpt__lane_need_directory(ckpt_lane *lane) {
    ckpt_group *job = &lane->container->group;
    ckpt_file *container = &lane->main->volume->file;
    if (!lane->has_directory)
        CKPT_TRY_ALL(ckpt__agree(
            job, job->rank == 0 ? ckpt__make_step_directory(container, lane->id) : CKPT_OK));
    lane->has_directory = true;
    return CKPT_ALL_OK;
}

uint64_t ckpt__lane_take_addresses(ckpt_lane *lane, uint64_t size, uint64_t total) {
    ckpt_stream *main = lane->main;
    uint64_t first = main->end;
    ckpt__scan(&lane->container->group, &size, 1, CKPT_SUM);
    if (main->tail.size > 0) ckpt__remember(&main->failure, ckpt__lease_check(main->volume));
    (void)ckpt__stream_settle(main, total);
    return first + size;
}

/* Collective. Each lane that asks for a `window` gets the next one of `total` addresses. */
static void move_window(ckpt_lane *lane, uint64_t window, uint64_t total) {
    bool leads = lane->group->rank == 0;
    ckpt_extent extent = {ckpt__lane_take_addresses(lane, leads ? window : 0, total),
                          lane->stream.end, .file = lane->id};
    ckpt__broadcast(lane->group, &extent.address, sizeof extent.address, 0);
    if (window == 0) return;
    lane->window_end = extent.offset + window;
    lane->shift = extent.address - extent.offset;
    if (leads) ckpt__buffer_add(&lane->extents, &extent, sizeof extent);
}

/* Makes room for `size` more bytes of this rank's. */
static ckpt_agreed grow(ckpt_lane *lane, uint64_t size) {
    ckpt_group *g = lane->group;
    ckpt__reduce(g, &size, 1, CKPT_SUM);
    uint64_t end = lane->stream.end + size, stripe = lane->main->terrain.geometry.stripe;
    uint64_t window = end > lane->window_end ? ckpt__round_up(2 * end, stripe) : 0;
    uint64_t total = g->rank == 0 ? window : 0;
    ckpt_status status = CKPT_OK;
    if (g->rank == 0 && size > 0)
        status = (lane->is_local ? make_room_on_shelf : make_room)(lane, size);
    if (status == CKPT_OK && !ckpt__buffer_reserve(&lane->extents, sizeof(ckpt_extent)))
        status = CKPT_NO_MEMORY();
    CKPT_TRY_ALL(ckpt__agree_sum(&lane->container->group,
                                 ckpt__context(status, "%s", lane->file.path), &total, 1));
    if (total > 0) move_window(lane, window, total);
    if (lane->extents.size == 0) return CKPT_ALL_OK;
    ckpt_extent *last =
        &CKPT_ITEMS(ckpt_extent, lane->extents)[CKPT_COUNT(ckpt_extent, lane->extents) - 1];
    last->used = last->length += size;
    return CKPT_ALL_OK;
}

ckpt_agreed ckpt__lane_open(ckpt_lane *lane, ckpt_status status, uint64_t size, bool *again,
                            ckpt_stream **opened) {
    ckpt_stream *s = *opened = lane->group && !lane->is_full ? &lane->stream : lane->main;
    if (s == lane->main) return ckpt__stream_open(s, status, size, again);
    uint64_t sums[] = {size, *again};
    CKPT_TRY_ALL(ckpt__agree_sum(&lane->container->group,
                                 status != CKPT_OK ? status : ckpt__recall(&s->failure), sums, 2));
    *again = sums[1] > 0;
    s->at = s->limit = s->end;
    if (sums[0] == 0) return CKPT_ALL_OK;
    CKPT_TRY_ALL(ckpt__lane_need_directory(lane));
    ckpt_agreed all = grow(lane, size);
    lane->is_full = all.status != CKPT_OK && lane->is_local;
    if (lane->is_full) {
        ckpt__tier_bypass(lane->container, all);
        return ckpt__lane_open(lane, CKPT_OK, size, again, opened);
    }
    CKPT_TRY_ALL(all);
    /* Only a broken group can fail here, and MPI's error handler has then ended the job. */
    return ckpt__stream_open(s, CKPT_OK, size, &(bool){false});
}

ckpt_agreed ckpt__lane_finish(ckpt_lane *lane) {
    if (!lane->group) return CKPT_ALL_OK;
    ckpt_group *job = &lane->container->group;
    /* The end goes through the page cache, so it waits for the other ranks' direct writes. */
    CKPT_TRY_ALL(ckpt__agree(job, ckpt__stream_drain(&lane->stream)));
    ckpt_status status = ckpt__stream_settle(&lane->stream, 0);
    /* A spare may have been longer. */
    if (status == CKPT_OK && lane->is_local && lane->group->rank == 0 && lane->file.is_open)
        status = ckpt__file_resize(&lane->file, lane->stream.end);
    ckpt__buffer_add(&lane->extents, lane->adoptions.data, lane->adoptions.size);
    CKPT_TRY_ALL(ckpt__allgather(job, status, &lane->extents));
    ckpt__extents_sort(&lane->extents);
    return CKPT_ALL_OK;
}

ckpt_status ckpt__lane_sync(ckpt_lane *lane) {
    if (!lane->file.is_open) return CKPT_OK;
    return ckpt__context(ckpt__file_sync(&lane->file), "%s", lane->file.path);
}

void ckpt__lane_free(ckpt_lane *lane) {
    ckpt__stream_free(&lane->stream);
    ckpt__file_free(&lane->file);
    ckpt__buffer_free(&lane->extents);
    ckpt__buffer_free(&lane->adoptions);
}
