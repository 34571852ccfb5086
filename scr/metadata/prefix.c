/* Reads index.scr. Datasets come from its DSET key: its NAME key goes stale when ids are reused. */
#include "prefix.h"

#include "util/bytes.h"
#include "util/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

char *ckpt__scr_metadata_path(ckpt_arena *arena, const char *prefix, int64_t id, const char *file) {
    char folder[sizeof CKPT_SCR_METADATA "/" CKPT_SCR_DATASET "-9223372036854775808"];
    (void)snprintf(folder, sizeof folder, CKPT_SCR_METADATA "/" CKPT_SCR_DATASET "%" PRId64, id);
    const char *directory = ckpt__path_join(arena, prefix, folder);
    return directory ? ckpt__path_join(arena, directory, file) : NULL;
}

int ckpt__scr_compare_age(const ckpt_scr_descriptor *a, const ckpt_scr_descriptor *b) {
    int order = ckpt__order_signed(a->created_us, b->created_us);
    return order != 0 ? order : ckpt__order_signed(a->id, b->id);
}

static int by_id(const void *a, const void *b) {
    return ckpt__order_signed(((const ckpt_scr_dataset *)a)->descriptor.id,
                              ((const ckpt_scr_dataset *)b)->descriptor.id);
}

static ckpt_scr_dataset decode_entry(const ckpt_kv *entry) {
    return (ckpt_scr_dataset){.descriptor =
                                  ckpt__scr_decode_descriptor(ckpt__kv_child(entry, "DSET")),
                              .complete = ckpt__kv_number(entry, "COMPLETE", 0) == 1,
                              .failed = ckpt__kv_child(entry, "FAILED") != NULL};
}

/* SCR 2 files an entry under its name. Of those with one id, the newest owns the metadata. */
static ckpt_scr_dataset decode_named_entries(const ckpt_kv *names) {
    ckpt_scr_dataset newest = decode_entry(NULL);
    for (uint32_t i = 0; names && i < names->count; i++) {
        ckpt_scr_dataset dataset = decode_entry(names->children[i]);
        if (!dataset.descriptor.name) dataset.descriptor.name = names->children[i]->key;
        if (dataset.descriptor.created_us >= newest.descriptor.created_us) newest = dataset;
    }
    return newest;
}

static ckpt_status decode_dataset(ckpt_scr_prefix *prefix, const ckpt_kv *node,
                                  ckpt_scr_dataset *out) {
    *out = prefix->layout == 2 ? decode_named_entries(ckpt__kv_child(node, "NAME"))
                               : decode_entry(node);
    ckpt_scr_descriptor *descriptor = &out->descriptor;
    descriptor->id = ckpt__kv_key_number(node, 0);
    if (descriptor->id < 1)
        return CKPT_FAIL(CKPT_ECORRUPT, "\"%s\" is not a dataset id", node->key);
    if (descriptor->name) return CKPT_OK;
    char name[sizeof CKPT_SCR_DATASET "9223372036854775807"];
    (void)snprintf(name, sizeof name, CKPT_SCR_DATASET "%" PRId64, descriptor->id);
    descriptor->name = ckpt__arena_text(&prefix->index.arena, name);
    return descriptor->name ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status decode_index(ckpt_scr_prefix *prefix) {
    const ckpt_kv *root = &prefix->index.root, *ids = ckpt__kv_child(root, "DSET");
    if (root->count == 0) return CKPT_FAIL(CKPT_ECORRUPT, "it is empty");
    int64_t version = ckpt__kv_number(root, "VERSION", -1);
    if (version < 0) return CKPT_FAIL(CKPT_ECORRUPT, "it has no VERSION");
    if (version != 1 && version != 2)
        return CKPT_FAIL(CKPT_EVERSION,
                         "its VERSION is %" PRId64 "; SCR 2 writes 1 and SCR 3 writes 2", version);
    prefix->layout = (int)version + 1;
    if (!ids || ids->count == 0) return CKPT_OK;

    prefix->datasets =
        ckpt__arena_alloc(&prefix->index.arena, ids->count * sizeof(ckpt_scr_dataset));
    if (!prefix->datasets) return CKPT_NO_MEMORY();
    prefix->count = ids->count;
    for (size_t i = 0; i < prefix->count; i++)
        CKPT_TRY(decode_dataset(prefix, ids->children[i], &prefix->datasets[i]));
    qsort(prefix->datasets, prefix->count, sizeof(ckpt_scr_dataset), by_id);
    for (size_t i = 1; i < prefix->count; i++)
        if (by_id(&prefix->datasets[i - 1], &prefix->datasets[i]) == 0)
            return CKPT_FAIL(CKPT_ECORRUPT, "dataset %" PRId64 " appears twice",
                             prefix->datasets[i].descriptor.id);
    const char *current = ckpt__kv_text(root, "CURRENT");
    prefix->current = current ? ckpt__scr_find(prefix, current) : NULL;
    return CKPT_OK;
}

ckpt_status ckpt__scr_prefix_open(ckpt_scr_prefix *prefix, const char *path) {
    *prefix = (ckpt_scr_prefix){0};
    char *absolute = realpath(path, NULL);
    if (!absolute) return ckpt__fail_errno(errno, "%s", path);
    ckpt_arena scratch = {0};
    const char *index = ckpt__path_join(&scratch, absolute, CKPT_SCR_INDEX);
    ckpt_status status = index ? ckpt__kvtree_load(&prefix->index, index, 0) : CKPT_NO_MEMORY();
    if (status == CKPT_OK) status = ckpt__context(decode_index(prefix), "%s", index);
    if (status == CKPT_OK) prefix->path = ckpt__arena_text(&prefix->index.arena, absolute);
    if (status == CKPT_OK && !prefix->path) status = CKPT_NO_MEMORY();
    if (status != CKPT_OK) ckpt__scr_prefix_close(prefix);
    ckpt__arena_free(&scratch);
    free(absolute);
    return status;
}

void ckpt__scr_prefix_close(ckpt_scr_prefix *prefix) {
    ckpt__kvtree_free(&prefix->index);
    *prefix = (ckpt_scr_prefix){0};
}

const ckpt_scr_dataset *ckpt__scr_find_id(const ckpt_scr_prefix *prefix, int64_t id) {
    ckpt_scr_dataset wanted = {.descriptor.id = id};
    if (prefix->count == 0) return NULL;
    return bsearch(&wanted, prefix->datasets, prefix->count, sizeof wanted, by_id);
}

const ckpt_scr_dataset *ckpt__scr_find(const ckpt_scr_prefix *prefix, const char *name) {
    const ckpt_scr_dataset *newest = NULL;
    for (size_t i = 0; i < prefix->count; i++) {
        const ckpt_scr_dataset *dataset = &prefix->datasets[i];
        if (strcmp(dataset->descriptor.name, name) != 0) continue;
        if (!newest || ckpt__scr_compare_age(&dataset->descriptor, &newest->descriptor) > 0)
            newest = dataset;
    }
    return newest;
}

const ckpt_scr_dataset *ckpt__scr_next_restart(const ckpt_scr_prefix *prefix,
                                               const ckpt_scr_dataset *refused) {
    const ckpt_scr_dataset *current = prefix->current;
    if (!refused && current && (current->descriptor.flags & CKPT_CHECKPOINT)) return current;
    for (size_t i = refused ? (size_t)(refused - prefix->datasets) : prefix->count; i-- > 0;) {
        const ckpt_scr_dataset *dataset = &prefix->datasets[i];
        if (dataset->complete && !dataset->failed && (dataset->descriptor.flags & CKPT_CHECKPOINT))
            return dataset;
    }
    return NULL;
}
