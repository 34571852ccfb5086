/* File entries as real files: a copy for one rank, or one for each node.
 * Invariant: a path is handed out only once all of its bytes have been verified. */
#include "ckpt_tools.h"
#include "reader.h"
#include "src/arguments/checks.h"
#include "util/fd.h"
#include "util/huge_pages.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    ckpt_sink sink;
    int fd;
} file_sink;

static ckpt_status write_copy(const ckpt_sink *sink, uint64_t position, ckpt_slice bytes) {
    int fd = ((const file_sink *)sink)->fd;
    return ckpt__context(ckpt__write_fd(fd, position, bytes.data, bytes.size), "its copy");
}

/* Appends the wants for a batch of the payload's chunks, from `first` on. */
static ckpt_status want_chunks(ckpt_reader *r, const ckpt_payload *payload, uint64_t first,
                               ckpt_buffer *wants) {
    uint64_t chunk_bytes = r->contents.record.chunk_bytes;
    uint64_t end =
        ckpt__min(first + CKPT_WANTS_BATCH, ckpt__chunk_count(payload->size, chunk_bytes));
    ckpt_held_list held;
    held.list.count = 0;
    for (uint64_t i = first; i < end; i++) {
        ckpt_want want = {.position = i * chunk_bytes};
        size_t size = 0;
        CKPT_TRY(ckpt__payload_chunk(r, payload, i, &held, &want.chunk, &size));
        want.size = want.raw_size = (uint32_t)size;
        ckpt__buffer_add(wants, &want, sizeof want);
    }
    return CKPT_OK;
}

/* Points the wants at the copy, and prepares that. Huge pages would fill the holes of a sparse
 * one. */
static void aim_at_copy(ckpt_buffer *wants, const ckpt_region *region, int fd) {
    ckpt_want *all = CKPT_ITEMS(ckpt_want, *wants);
    uint64_t size = 0;
    bool is_dense = true;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_want, *wants); i++) {
        all[i].region = region;
        size += all[i].size;
        is_dense &= all[i].chunk.stored_size > 0;
    }
    if (is_dense && size >= CKPT_HUGE_PAGE) ckpt__make_huge_pages(fd, all->position, size);
}

/* Every rank of `g` writes the payload to its own `fd`, with holes for chunks of zeros. Rank 0
 * alone reads the index. */
static ckpt_agreed copy_chunks(ckpt_reader *r, ckpt_group *g, const ckpt_payload *payload, int fd,
                               ckpt_status status) {
    file_sink file = {{.take = write_copy}, fd};
    ckpt_region region = ckpt__sink_region(&file.sink);
    ckpt_wants wants = {.once = true, .piecemeal = g->size == 1};
    uint64_t chunks = ckpt__chunk_count(payload->size, r->contents.record.chunk_bytes);
    ckpt_agreed all = ckpt__agree(g, status);
    for (uint64_t first = 0; first < chunks && all.status == CKPT_OK; first += CKPT_WANTS_BATCH) {
        ckpt__buffer_clear(&wants.all);
        all = ckpt__share_buffer(
            g, g->rank == 0 ? want_chunks(r, payload, first, &wants.all) : CKPT_OK, &wants.all);
        if (all.status != CKPT_OK) break;
        aim_at_copy(&wants.all, &region, fd);
        all = ckpt__fetch(&r->loader, g, &wants, CKPT_OK);
    }
    ckpt__wants_free(&wants);
    CKPT_TRY_ALL(all);
    bool sized = ftruncate(fd, (off_t)payload->size) == 0;
    return ckpt__agree(g, sized ? CKPT_OK : ckpt__fail_errno(errno, "cannot size its copy"));
}

ckpt_status ckpt_unpack_file(ckpt_reader *r, const char *name, int fd) {
    ckpt_entry_record file;
    ckpt_status status = ckpt__lookup_file(r, name, &file);
    if (status == CKPT_OK) status = copy_chunks(r, &CKPT_ALONE, &file.payload, fd, status).status;
    return ckpt__context(status, "entry \"%s\"", name);
}

/* Tells whether the payload is all of one subfile that nobody can write, and gives its path. */
static bool lies_whole(ckpt_reader *r, const ckpt_payload *payload, ckpt_path *path) {
    const ckpt_store *store = &r->contents.store;
    const ckpt_driver *driver = store->file->driver;
    ckpt_held_list held;
    ckpt_chunk first;
    ckpt_file_info info;
    held.list.count = 0;
    if (payload->size == 0 ||
        ckpt__payload_chunk(r, payload, 0, &held, &first, &(size_t){0}) != CKPT_OK)
        return false;
    ckpt_place place = ckpt__store_locate(store, first.address, payload->size);
    return place.subfile.part > 0 && place.offset == 0 && place.size == payload->size &&
           ckpt__store_path(store, &place, path) == CKPT_OK &&
           driver->stat(driver, NULL, path->text, &info) == 0 && info.size == payload->size &&
           info.is_sealed;
}

/* The file itself is checked, since other reads would go round its damage. A scrub has done that
 * already. */
static bool is_sound_in_place(ckpt_reader *r, const ckpt_payload *payload) {
    ckpt_buffer *bytes = &r->loader.scratch;
    ckpt_held_list held;
    held.list.count = 0;
    uint64_t chunk_bytes = r->contents.record.chunk_bytes, start = 0;
    if (!ckpt__buffer_reserve(bytes, chunk_bytes)) return false;
    for (uint64_t i = 0; i < ckpt__chunk_count(payload->size, chunk_bytes); i++) {
        ckpt_chunk chunk;
        size_t size = 0;
        if (ckpt__payload_chunk(r, payload, i, &held, &chunk, &size) != CKPT_OK) return false;
        if (i == 0) start = chunk.address;
        if (chunk.address != start + i * chunk_bytes || chunk.pipeline.codec != CKPT_CODEC_NONE)
            return false;
        if (r->contents.is_scrubbed && ckpt__extent_find(&r->contents.held, chunk.address))
            continue;
        if (ckpt__store_read(&r->contents.store, chunk.address, size, bytes->data) != CKPT_OK ||
            !ckpt__is_sound(&(ckpt_pointer){chunk.address, size, chunk.checksum}, bytes->data))
            return false;
    }
    return true;
}

static bool find_in_place(ckpt_reader *r, const ckpt_payload *payload, ckpt_path *path) {
    return lies_whole(r, payload, path) && is_sound_in_place(r, payload);
}

ckpt_status ckpt_file_in_place(ckpt_reader *r, const char *name, char *path, size_t capacity) {
    ckpt_entry_record file;
    ckpt_path found;
    path[0] = '\0';
    CKPT_TRY(ckpt__context(ckpt__lookup_file(r, name, &file), "entry \"%s\"", name));
    if (find_in_place(r, &file.payload, &found) && strlen(found.text) < capacity)
        memcpy(path, found.text, strlen(found.text) + 1);
    return CKPT_OK;
}

/* Tells whether the route's path now leads to the stored file itself. */
static bool link_in_place(ckpt_reader *r, const ckpt_payload *payload, ckpt_route *route) {
    ckpt_path path;
    if (!find_in_place(r, payload, &path) ||
        ckpt__routes_place(&r->routes, route, ckpt__stage_ready(r->container)) != CKPT_OK)
        return false;
    (void)unlink(route->path);
    /* A hard link outlasts a commit that takes the step off the node. */
    return route->present =
               link(path.text, route->path) == 0 || symlink(path.text, route->path) == 0;
}

/* Collective over `g`, with a local status. */
static ckpt_status make_copy(ckpt_reader *r, ckpt_group *g, const ckpt_payload *payload,
                             ckpt_route *route) {
    int fd = -1;
    ckpt_status status = ckpt__routes_place(&r->routes, route, ckpt__stage_ready(r->container));
    if (status == CKPT_OK) {
        /* The caller may still have an earlier copy open, so it is unlinked, not overwritten. */
        (void)unlink(route->path);
        fd = ckpt__open_fd(route->path, O_RDWR | O_CREAT | O_EXCL, 0600);
        if (fd < 0) status = ckpt__fail_errno(errno, "cannot create %s", route->path);
    }
    status = copy_chunks(r, g, payload, fd, status).status;
    if (fd >= 0 && close(fd) != 0 && status == CKPT_OK)
        status = ckpt__fail_errno(errno, "cannot write %s", route->path);
    if (fd >= 0 && status != CKPT_OK) (void)unlink(route->path);
    route->present = status == CKPT_OK;
    return status;
}

typedef struct {
    size_t length;       /* of the route's name */
    bool is_file;        /* a file has that very name, so no directory can */
    bool has_companions; /* the step says that files were written beside this very route */
    ckpt_buffer *names;
} coverage;

static ckpt_status add_if_covered(void *context, const ckpt_entry *entry) {
    const coverage *c = context;
    bool is_inside = entry->name[c->length] == '/';
    if (!entry->is_array && ckpt__route_covers(c->length, entry->name) &&
        (is_inside ? !c->is_file : c->is_file || c->has_companions))
        ckpt__buffer_add(c->names, entry->name, strlen(entry->name) + 1);
    return ckpt__buffer_status(c->names);
}

static ckpt_status note_attribute(void *found, const char *owner, const ckpt_attr *attr,
                                  const void *values) {
    (void)owner, (void)attr, (void)values;
    *(bool *)found = true;
    return CKPT_OK;
}

/* Appends the names, each with its NUL, of the files that the route `name` covers. Unless the step
 * says otherwise, the companions of a file are its own writer's: a route to `cells` must not bring
 * the `cells.RANK` of every rank. */
static ckpt_status list_covered(ckpt_reader *r, const char *name, ckpt_buffer *names) {
    ckpt_entry_record file;
    ckpt_status status = ckpt__lookup_file(r, name, &file);
    if (!name ||
        (status != CKPT_OK && (status != CKPT_ENOENT || ckpt__check_name(name) != CKPT_OK)))
        return status;
    coverage c = {strlen(name), status == CKPT_OK, .names = names};
    CKPT_TRY(ckpt_visit_attr(r, name, CKPT_COMPANIONS_KEY, note_attribute, &c.has_companions));
    bool of_any_writer = !c.is_file || c.has_companions;
    CKPT_TRY(of_any_writer ? ckpt_each_entry(r, name, add_if_covered, &c)
                           : ckpt__each_file_of(r, file.entry.writer, name, add_if_covered, &c));
    return names->size > 0 ? CKPT_OK : ckpt__lookup_file(r, name, &file);
}

typedef ckpt_status (*file_action)(ckpt_reader *r, ckpt_route *file);

static ckpt_status for_each_named(ckpt_reader *r, const ckpt_buffer *names, file_action act) {
    for (size_t at = 0; at < names->size; at += strlen((const char *)names->data + at) + 1) {
        ckpt_route *file = NULL;
        CKPT_TRY(ckpt__routes_add(&r->routes, (const char *)names->data + at, &file));
        CKPT_TRY(act(r, file));
    }
    return CKPT_OK;
}

static ckpt_status for_each_covered(ckpt_reader *r, const char *name, file_action act) {
    ckpt_buffer names = {0};
    ckpt_status status = list_covered(r, name, &names);
    if (status == CKPT_OK) status = for_each_named(r, &names, act);
    ckpt__buffer_free(&names);
    return status;
}

static ckpt_status use_copy(ckpt_reader *r, ckpt_route *file) {
    ckpt_entry_record found;
    file->users++;
    if (file->present) return CKPT_OK;
    CKPT_TRY(ckpt__lookup_file(r, file->name, &found));
    if (link_in_place(r, &found.payload, file)) return CKPT_OK;
    return make_copy(r, &CKPT_ALONE, &found.payload, file);
}

static ckpt_status drop_copy(ckpt_reader *r, ckpt_route *file) {
    (void)r;
    if (--file->users > 0) return CKPT_OK;
    file->present = false;
    return unlink(file->path) == 0 || errno == ENOENT
               ? CKPT_OK
               : ckpt__fail_errno(errno, "cannot remove %s", file->path);
}

/* Gives the route, with its path in this rank's stage. */
static ckpt_status place_route(ckpt_reader *r, const char *name, ckpt_route **route) {
    CKPT_TRY(ckpt__routes_add(&r->routes, name, route));
    return (*route)->path ? CKPT_OK
                          : ckpt__routes_place(&r->routes, *route, ckpt__stage_ready(r->container));
}

static ckpt_status route_read(ckpt_reader *r, const char *name, const char **path) {
    CKPT_TRY(ckpt__check_out(path));
    *path = NULL;
    ckpt_route *route = name ? ckpt__routes_find(&r->routes, name) : NULL;
    if (!route || !(route->open || route->node_path)) {
        CKPT_TRY(for_each_covered(r, name, use_copy));
        CKPT_TRY(place_route(r, name, &route));
        route->open = true;
    }
    *path = route->node_path ? route->node_path : route->path;
    return CKPT_OK;
}

ckpt_status ckpt_route_read(ckpt_reader *r, const char *name, const char **path) {
    return r ? ckpt__end_read(r, name, route_read(r, name, path)) : CKPT_NO_HANDLE("reader");
}

static ckpt_status release(ckpt_reader *r, const char *name) {
    ckpt_route *route = name ? ckpt__routes_find(&r->routes, name) : NULL;
    if (!route) return CKPT_FAIL(CKPT_EARG, "it has not been routed");
    if (!route->open) return CKPT_OK;
    route->open = false;
    return for_each_covered(r, name, drop_copy);
}

ckpt_status ckpt_route_release(ckpt_reader *r, const char *name) {
    return r ? ckpt__end_read(r, name, release(r, name)) : CKPT_NO_HANDLE("reader");
}

/* The lowest rank of each node makes the copy. `node_path` is set on all ranks or on none. */
static ckpt_agreed copy_to_nodes(ckpt_reader *r, ckpt_group *leaders, const char *name) {
    ckpt_container *c = r->container;
    ckpt_entry_record found = {0};
    ckpt_route *file = NULL;
    ckpt_status status = ckpt__routes_add(&r->routes, name, &file);
    if (file && file->node_path) return CKPT_ALL_OK;
    if (status == CKPT_OK && ckpt__is_leader(c)) status = ckpt__lookup_file(r, name, &found);
    CKPT_TRY_ALL(ckpt__share(&c->group, status, &found.payload, sizeof found.payload));
    if (!leaders || !file) return ckpt__agree(&c->group, CKPT_OK);
    file->users++;
    return ckpt__agree(&c->group, make_copy(r, leaders, &found.payload, file));
}

/* Each node's lowest rank tells the others where `name` is. */
static ckpt_agreed share_path(ckpt_reader *r, ckpt_group *node, const char *name) {
    ckpt_group *g = &r->container->group;
    ckpt_route *route = NULL;
    char path[PATH_MAX] = "";
    CKPT_TRY_ALL(ckpt__agree(g, node->rank == 0 ? place_route(r, name, &route)
                                                : ckpt__routes_add(&r->routes, name, &route)));
    if (node->rank == 0) memcpy(path, route->path, strnlen(route->path, sizeof path - 1));
    ckpt__broadcast(node, path, sizeof path, 0);
    g->broken |= node->broken;
    route->node_path = ckpt__arena_text(&r->routes.arena, path);
    return ckpt__agree(g, route->node_path ? CKPT_OK : CKPT_NO_MEMORY());
}

static ckpt_agreed bcast_file(ckpt_reader *r, const char *name) {
    ckpt_group *g = &r->container->group, *node = r->container->nodes.node;
    ckpt_status status = ckpt__recall(&r->failure);
    if (status == CKPT_OK && !name) status = CKPT_FAIL(CKPT_EARG, "the name is NULL");
    CKPT_TRY_ALL(
        ckpt__agree_same(g, status, name, name ? strlen(name) : 0, "the file to broadcast"));
    ckpt_buffer names = {0};
    status = g->rank == 0 ? list_covered(r, name, &names) : CKPT_OK;
    ckpt_agreed all = ckpt__share_buffer(g, status, &names);
    for (size_t at = 0; at < names.size && all.status == CKPT_OK;) {
        const char *file = (const char *)names.data + at;
        all = copy_to_nodes(r, r->container->nodes.leaders, file);
        if (all.status == CKPT_OK) all = share_path(r, node, file);
        at += strlen(file) + 1;
    }
    if (all.status == CKPT_OK) all = share_path(r, node, name);
    ckpt__buffer_free(&names);
    if (all.status != CKPT_OK) ckpt__set_error("%s (entry \"%s\")", ckpt_last_error(), name);
    return all;
}

ckpt_status ckpt_bcast_file(ckpt_reader *r, const char *name) {
    return r ? ckpt__end_read_together(r, bcast_file(r, name)) : CKPT_NO_HANDLE("reader");
}
