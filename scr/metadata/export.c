#include "export.h"

#include "util/paths.h"

#include <stdio.h>
#include <time.h>

/* SCR's own size for a leaf: one rank reads it whole, and scatters it. */
enum { LEAF_BYTES = 1 << 20, ENTRY_BYTES = 5, RANK_BYTES = 24 };
enum { INDEX_VERSION = 2, SUMMARY_VERSION = 6 };

static ckpt_status save(const ckpt_kvtree *tree, const char *path) {
    if (!path) return CKPT_NO_MEMORY();
    CKPT_TRY(ckpt__make_parents(path));
    return ckpt__kvtree_save(tree, path);
}

static ckpt_status save_part(const ckpt_scr_export *writer, ckpt_kvtree *tree, const char *file) {
    return save(tree, ckpt__scr_metadata_path(&tree->arena, writer->prefix, writer->id, file));
}

/* SCR finds no restart unless every part, leaves too, states the whole job's rank count. */
static ckpt_status save_level(const ckpt_scr_export *writer, ckpt_kvtree *tree, int level,
                              const char *file) {
    ckpt__kv_set_number(tree, &tree->root, "LEVEL", level);
    ckpt__kv_set_number(tree, &tree->root, "RANKS", writer->ranks);
    return save_part(writer, tree, file);
}

static ckpt_kv *add_rank(ckpt_kvtree *tree, int rank) {
    return ckpt__kv_add_number(tree, ckpt__kv_add(tree, &tree->root, "RANK"), rank);
}

static ckpt_status end_leaf(ckpt_scr_export *writer) {
    char file[sizeof "rank2file.0.-2147483648"];
    (void)snprintf(file, sizeof file, "rank2file.0.%d", writer->leaf_first_rank);
    ckpt_kv *pointer = add_rank(&writer->root, writer->leaf_first_rank);
    ckpt__kv_set_text(&writer->root, pointer, "FILE", file + strlen("rank2file"));
    ckpt__kv_set_number(&writer->root, pointer, "OFFSET", 0);
    ckpt_status status = save_level(writer, &writer->leaf, 0, file);
    ckpt__kvtree_free(&writer->leaf);
    writer->leaf_bytes = 0;
    writer->leaf_first_rank = writer->next_rank;
    return status;
}

ckpt_status ckpt__scr_export_rank(ckpt_scr_export *writer, const ckpt_entry *files, size_t count) {
    ckpt_kvtree *leaf = &writer->leaf;
    ckpt_kv *rank = add_rank(leaf, writer->next_rank++);
    ckpt_kv *paths = count > 0 ? ckpt__kv_add(leaf, rank, "FILE") : NULL;
    writer->leaf_bytes += RANK_BYTES;
    for (size_t i = 0; i < count; i++) {
        (void)ckpt__kv_add(leaf, paths, files[i].name);
        writer->leaf_bytes += ENTRY_BYTES + strlen(files[i].name);
    }
    bool full = writer->leaf_bytes >= LEAF_BYTES || writer->next_rank == writer->ranks;
    return full ? end_leaf(writer) : CKPT_OK;
}

static void describe(ckpt_kvtree *tree, ckpt_kv *node, const ckpt_scr_descriptor *descriptor) {
    ckpt__kv_set_number(tree, node, "COMPLETE", 1);
    ckpt__scr_encode_descriptor(tree, ckpt__kv_add(tree, node, "DSET"), descriptor);
}

ckpt_status ckpt__scr_export_end(ckpt_scr_export *writer, const ckpt_scr_descriptor *descriptor,
                                 ckpt_status status) {
    ckpt_kvtree summary = {0};
    if (status == CKPT_OK) status = save_level(writer, &writer->root, 1, "rank2file");
    if (status == CKPT_OK) {
        ckpt__kv_set_number(&summary, &summary.root, "VERSION", SUMMARY_VERSION);
        describe(&summary, &summary.root, descriptor);
        status = save_part(writer, &summary, CKPT_SCR_SUMMARY);
    }
    ckpt__kvtree_free(&summary);
    ckpt__kvtree_free(&writer->root);
    ckpt__kvtree_free(&writer->leaf);
    return status;
}

ckpt_status ckpt__scr_export_index(const char *prefix, const ckpt_scr_dataset *datasets,
                                   size_t count, const char *current) {
    char now[sizeof "-2147483648-12-31T23:59:59"];
    struct tm local = {0};
    (void)localtime_r(&(time_t){time(NULL)}, &local);
    (void)strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%S", &local);

    ckpt_kvtree index = {0};
    ckpt__kv_set_number(&index, &index.root, "VERSION", INDEX_VERSION);
    if (current) ckpt__kv_set_text(&index, &index.root, "CURRENT", current);
    ckpt_kv *names = ckpt__kv_add(&index, &index.root, "NAME");
    ckpt_kv *ids = ckpt__kv_add(&index, &index.root, "DSET");
    for (size_t i = 0; i < count; i++) {
        const ckpt_scr_descriptor *descriptor = &datasets[i].descriptor;
        ckpt_kv *name = ckpt__kv_add(&index, names, descriptor->name);
        ckpt__kv_set_number(&index, name, "DSET", descriptor->id);
        ckpt_kv *entry = ckpt__kv_add_number(&index, ids, descriptor->id);
        describe(&index, entry, descriptor);
        ckpt__kv_set_text(&index, entry, "FLUSHED", now);
        if (datasets[i].failed) ckpt__kv_set_text(&index, entry, "FAILED", now);
    }
    ckpt_status status = save(&index, ckpt__path_join(&index.arena, prefix, CKPT_SCR_INDEX));
    ckpt__kvtree_free(&index);
    return status;
}
