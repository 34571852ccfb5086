/* Invariant: a part is one level below the part that points to it, and names only ranks from its
 * pointer's up to the next pointer's. So no walk can loop, or give a rank twice. */
#include "rank2file.h"

#include "ckpt_tools.h"
#include "util/bytes.h"
#include "util/name.h"
#include "util/paths.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct ckpt_scr_slot {
    int64_t rank;
    const ckpt_kv *node;
} slot;

static ckpt_status order_ranks(ckpt_scr_part *part, int64_t first_rank) {
    const ckpt_kv *ranks = ckpt__kv_child(&part->tree.root, "RANK");
    if (!ranks || ranks->count == 0)
        return part->level == 0 ? CKPT_OK : CKPT_FAIL(CKPT_ECORRUPT, "it points to no part");
    part->slots = ckpt__arena_alloc(&part->tree.arena, ranks->count * sizeof(slot));
    if (!part->slots) return CKPT_NO_MEMORY();
    part->count = ranks->count;
    for (size_t i = 0; i < part->count; i++)
        part->slots[i] = (slot){ckpt__kv_key_number(ranks->children[i], -1), ranks->children[i]};
    qsort(part->slots, part->count, sizeof(slot), ckpt__ascending);
    int64_t lowest = first_rank;
    for (size_t i = 0; i < part->count; i++) {
        const slot *at = &part->slots[i];
        if (at->rank < lowest || at->rank >= part->end_rank)
            return CKPT_FAIL(CKPT_ECORRUPT,
                             "rank \"%s\" is out of place among ranks %" PRId64 " to %" PRId64,
                             at->node->key, first_rank, part->end_rank - 1);
        lowest = at->rank + 1;
    }
    return CKPT_OK;
}

static ckpt_status decode_root(ckpt_scr_listing *listing, ckpt_scr_part *root) {
    if (root->level > CKPT_SCR_MAX_LEVEL)
        return CKPT_FAIL(CKPT_ELIMIT, "it is %" PRId64 " levels deep, and the limit is %d",
                         root->level, CKPT_SCR_MAX_LEVEL);
    root->end_rank = ckpt__kv_number(&root->tree.root, "RANKS", 0);
    if (root->end_rank < 1 || root->end_rank > INT_MAX)
        return CKPT_FAIL(CKPT_ECORRUPT, "it has no valid rank count");
    listing->ranks = listing->end_rank = (int)root->end_rank;
    return CKPT_OK;
}

static ckpt_status decode_part(ckpt_scr_listing *listing, ckpt_scr_part *part, int64_t first_rank) {
    if (part->tree.root.count == 0) return CKPT_FAIL(CKPT_ECORRUPT, "it is empty");
    part->level = ckpt__kv_number(&part->tree.root, "LEVEL", -1);
    if (part->level < 0) return CKPT_FAIL(CKPT_ECORRUPT, "it has no LEVEL");
    if (part == listing->parts)
        CKPT_TRY(decode_root(listing, part));
    else if (part->level != part[-1].level - 1)
        return CKPT_FAIL(CKPT_ECORRUPT,
                         "a part of level %" PRId64 " points to this one of level %" PRId64
                         ", so the parts loop or are misplaced",
                         part[-1].level, part->level);
    return order_ranks(part, first_rank);
}

static ckpt_status push_part(ckpt_scr_listing *listing, const char *path, uint64_t offset,
                             int64_t first_rank, int64_t end_rank) {
    if (!path) return CKPT_NO_MEMORY();
    ckpt_scr_part *part = &listing->parts[listing->depth++];
    *part = (ckpt_scr_part){.end_rank = end_rank};
    CKPT_TRY(ckpt__kvtree_load(&part->tree, path, offset));
    return ckpt__context(decode_part(listing, part, first_rank), "%s", path);
}

static void pop_part(ckpt_scr_listing *listing) {
    ckpt__kvtree_free(&listing->parts[--listing->depth].tree);
}

/* SCR 2 points with a path under the prefix, and SCR 3 with a suffix for the root's name. */
static ckpt_status resolve(const ckpt_scr_listing *listing, const char *pointer, ckpt_arena *arena,
                           const char **path) {
    const ckpt_scr_prefix *prefix = listing->prefix;
    if (prefix->layout == 2 ? ckpt__check_name(pointer) != CKPT_OK
                            : strchr(pointer, '/') || strlen(pointer) > NAME_MAX)
        return CKPT_FAIL(CKPT_ECORRUPT, "rank2file points to \"%s\", outside the metadata",
                         pointer);
    char name[sizeof "rank2file" + NAME_MAX];
    (void)snprintf(name, sizeof name, "rank2file%s", pointer);
    *path = prefix->layout == 2 ? ckpt__path_join(arena, prefix->path, pointer)
                                : ckpt__scr_metadata_path(arena, prefix->path, listing->id, name);
    return CKPT_OK;
}

/* Goes down the inner part's next pointer, if it leads to wanted ranks. */
static ckpt_status descend(ckpt_scr_listing *listing, ckpt_scr_part *part) {
    const slot *at = &part->slots[part->next++];
    int64_t end_rank = part->next < part->count ? at[1].rank : part->end_rank;
    if (end_rank <= listing->first_rank || at->rank >= listing->end_rank) return CKPT_OK;
    const char *pointer = ckpt__kv_text(at->node, "FILE"), *path = NULL;
    int64_t offset = ckpt__kv_number(at->node, "OFFSET", 0);
    if (!pointer || offset < 0)
        return CKPT_FAIL(CKPT_ECORRUPT, "rank2file has no valid pointer for rank %" PRId64,
                         at->rank);
    ckpt_arena scratch = {0};
    ckpt_status status = resolve(listing, pointer, &scratch, &path);
    if (status == CKPT_OK) status = push_part(listing, path, (uint64_t)offset, at->rank, end_rank);
    ckpt__arena_free(&scratch);
    return status;
}

static ckpt_status decode_file(const ckpt_kv *node, int rank, ckpt_scr_file *out) {
    *out = (ckpt_scr_file){.path = node->key,
                           .rank = rank,
                           .size = ckpt__kv_number(node, "SIZE", -1),
                           .crc = -1,
                           .copy_failed = ckpt__kv_number(node, "COMPLETE", 1) == 0,
                           .in_segments = ckpt__kv_child(node, "SEG") != NULL};
    const char *crc = ckpt__kv_text(node, "CRC");
    if (!crc) return CKPT_OK;
    char *end;
    out->crc = strtoll(crc, &end, 16);
    if (end == crc || *end != '\0' || out->crc < 0 || out->crc > UINT32_MAX)
        return CKPT_FAIL(CKPT_ECORRUPT, "%s: \"%s\" is not a CRC", node->key, crc);
    return CKPT_OK;
}

/* Takes one step along a leaf, which gives a file or moves to the next rank. */
static ckpt_status advance(ckpt_scr_listing *listing, ckpt_scr_part *leaf, ckpt_scr_file *out) {
    const slot *at = &leaf->slots[leaf->next];
    const ckpt_kv *files = ckpt__kv_child(at->node, "FILE");
    bool wanted = at->rank >= listing->first_rank && at->rank < listing->end_rank;
    if (!wanted || !files || listing->next_file == files->count) {
        leaf->next++;
        listing->next_file = 0;
        return CKPT_OK;
    }
    const ckpt_kv *file = files->children[listing->next_file++];
    return ckpt__kv_child(file, "NOFETCH") ? CKPT_OK : decode_file(file, (int)at->rank, out);
}

ckpt_status ckpt__scr_listing_open(ckpt_scr_listing *listing, const ckpt_scr_prefix *prefix,
                                   int64_t id) {
    *listing = (ckpt_scr_listing){.prefix = prefix, .id = id};
    ckpt_arena scratch = {0};
    const char *root = prefix->layout == 2 ? "rank2file.scr" : "rank2file";
    ckpt_status status =
        push_part(listing, ckpt__scr_metadata_path(&scratch, prefix->path, id, root), 0, 0, 0);
    ckpt__arena_free(&scratch);
    return status;
}

ckpt_status ckpt__scr_listing_next(ckpt_scr_listing *listing, ckpt_scr_file *out) {
    out->path = NULL;
    while (listing->depth > 0 && !out->path) {
        ckpt_scr_part *part = &listing->parts[listing->depth - 1];
        if (part->next == part->count)
            pop_part(listing);
        else
            CKPT_TRY(part->level > 0 ? descend(listing, part) : advance(listing, part, out));
    }
    return CKPT_OK;
}

void ckpt__scr_listing_close(ckpt_scr_listing *listing) {
    while (listing->depth > 0)
        pop_part(listing);
}
