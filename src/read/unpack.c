/* File entries as real files: a copy for one rank, or one for each node.
 * Invariant: a path is handed out only once all of its bytes have been verified. */
#include "reader.h"
#include "src/base/arguments.h"
#include "src/tooling.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* A route to a node's copy, which other ranks may be using. */
enum { NODE_COPY = 1 };

/* Rank 0 of `g` reads each chunk, and every rank of `g` writes it to its own `fd`. */
static ckpt_status copy_chunks(ckpt_reader *r, ckpt_group *g, const ckpt_payload *payload, int fd,
                               ckpt_status status) {
    uint64_t chunk_bytes = r->contents.record.chunk_bytes;
    ckpt_held_list held = {0};
    if (status == CKPT_OK &&
        !ckpt__buffer_reserve(&r->scratch, ckpt__min(chunk_bytes, payload->size)))
        status = CKPT_NO_MEMORY();
    for (uint64_t offset = 0; offset < payload->size; offset += chunk_bytes) {
        ckpt_chunk chunk = {0};
        size_t size = ckpt__min(chunk_bytes, payload->size - offset);
        const uint8_t *bytes = NULL;
        if (status == CKPT_OK && g->rank == 0)
            status = ckpt__payload_chunk(r, payload, offset / chunk_bytes, &held, &chunk, &size);
        uint64_t stored = chunk.stored_size;
        if (status == CKPT_OK && stored > 0)
            status = ckpt__reader_load(r, &chunk, size, 0, r->scratch.data, &bytes);
        CKPT_TRY(ckpt__agree_sum(g, status, &stored, 1));
        if (stored == 0) continue;
        ckpt__broadcast(g, r->scratch.data, size, 0);
        status = ckpt__context(ckpt__write_fd(fd, offset, r->scratch.data, size), "its copy");
    }
    if (status == CKPT_OK && ftruncate(fd, (off_t)payload->size) != 0)
        status = ckpt__fail_errno(errno, "cannot size its copy");
    return status;
}

ckpt_status ckpt__unpack_file(ckpt_reader *r, const char *name, int fd) {
    ckpt_entry_record file;
    ckpt_status status = ckpt__lookup_file(r, name, &file);
    if (status == CKPT_OK) status = copy_chunks(r, &CKPT_ALONE, &file.payload, fd, status);
    return ckpt__context(status, "entry \"%s\"", name);
}

/* Collective over `g`, with a local status. */
static ckpt_status make_copy(ckpt_reader *r, ckpt_group *g, const ckpt_payload *payload,
                             ckpt_route *route) {
    int fd = -1;
    ckpt_status status = ckpt__routes_place(&r->routes, route, ckpt__stage_ready(r->container));
    if (status == CKPT_OK) {
        /* An earlier copy of this rank's may still be open. */
        (void)unlink(route->path);
        fd = open(route->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd < 0) status = ckpt__fail_errno(errno, "cannot create %s", route->path);
    }
    status = copy_chunks(r, g, payload, fd, status);
    if (fd >= 0 && close(fd) != 0 && status == CKPT_OK)
        status = ckpt__fail_errno(errno, "cannot write %s", route->path);
    if (fd >= 0 && status != CKPT_OK) (void)unlink(route->path);
    route->present = status == CKPT_OK;
    return status;
}

static ckpt_status route_read(ckpt_reader *r, const char *name, const char **path) {
    ckpt_entry_record file;
    ckpt_route *route = NULL;
    CKPT_TRY(ckpt__check_out(path));
    *path = NULL;
    if (name) route = ckpt__routes_find(&r->routes, name);
    if (!route || !route->present) {
        CKPT_TRY(ckpt__lookup_file(r, name, &file));
        CKPT_TRY(ckpt__routes_add(&r->routes, name, &route));
        CKPT_TRY(make_copy(r, &CKPT_ALONE, &file.payload, route));
    }
    *path = route->path;
    return CKPT_OK;
}

ckpt_status ckpt_route_read(ckpt_reader *r, const char *name, const char **path) {
    return r ? ckpt__end_read(r, name, route_read(r, name, path)) : CKPT_NO_HANDLE("reader");
}

static ckpt_status release(ckpt_reader *r, const char *name) {
    ckpt_route *route = name ? ckpt__routes_find(&r->routes, name) : NULL;
    if (!route) return CKPT_FAIL(CKPT_EARG, "it has not been routed");
    if (!route->present || route->flags == NODE_COPY) return CKPT_OK;
    route->present = false;
    return unlink(route->path) == 0 || errno == ENOENT
               ? CKPT_OK
               : ckpt__fail_errno(errno, "cannot remove %s", route->path);
}

ckpt_status ckpt_route_release(ckpt_reader *r, const char *name) {
    return r ? ckpt__end_read(r, name, release(r, name)) : CKPT_NO_HANDLE("reader");
}

/* The lowest rank of each node makes the copy, and tells the others where it is. */
static ckpt_status copy_to_nodes(ckpt_reader *r, const ckpt_payload *payload, ckpt_route *route) {
    ckpt_group *g = &r->container->group, *node = NULL, *leaders = NULL;
    ckpt__split_by_node(g, &node, &leaders);
    CKPT_TRY(ckpt__agree(g, CKPT_OK));
    CKPT_TRY(ckpt__agree(g, leaders ? make_copy(r, leaders, payload, route) : CKPT_OK));
    char path[PATH_MAX] = "";
    if (leaders) memcpy(path, route->path, strnlen(route->path, sizeof path - 1));
    ckpt__broadcast(node, path, sizeof path, 0);
    route->path = ckpt__arena_text(&r->routes.arena, path);
    route->present = route->path != NULL;
    route->flags = NODE_COPY;
    g->broken |= node->broken;
    return ckpt__agree(g, route->present ? CKPT_OK : CKPT_NO_MEMORY());
}

static ckpt_status bcast_file(ckpt_reader *r, const char *name) {
    ckpt_container *c = r->container;
    ckpt_entry_record file = {0};
    ckpt_route *route = NULL;
    ckpt_status status = ckpt__recall(&r->failure);
    if (status == CKPT_OK)
        status = name ? ckpt__routes_add(&r->routes, name, &route)
                      : CKPT_FAIL(CKPT_EARG, "the name is NULL");
    CKPT_TRY(ckpt__agree_same(&c->group, status, name, name ? strlen(name) : 0,
                              "the file to broadcast"));
    if (!route || route->flags == NODE_COPY) return CKPT_OK;
    if (ckpt__is_leader(c)) status = ckpt__lookup_file(r, name, &file);
    status = ckpt__share(&c->group, status, &file.payload, sizeof file.payload);
    if (status == CKPT_OK) status = copy_to_nodes(r, &file.payload, route);
    return status == CKPT_OK ? status
                             : CKPT_FAIL(status, "%s (entry \"%s\")", ckpt_last_error(), name);
}

ckpt_status ckpt_bcast_file(ckpt_reader *r, const char *name) {
    return r ? ckpt__end_read_together(r, bcast_file(r, name)) : CKPT_NO_HANDLE("reader");
}
