#include "scripts.h"

#include "paths.h"

#include <errno.h>
#include <stdio.h>

/* Replaces the file by a rename, since the scripts read it while the job runs. It is not worth a
 * sync. */
static void publish(const ckpt_scr_settings *settings, const char *name, ckpt_kvtree *tree) {
    ckpt_scr_path temporary = ckpt__scr_join(settings->prefix, CKPT_SCR_HIDDEN "/draft.scr");
    ckpt_buffer bytes = {0};
    FILE *file = ckpt__kvtree_encode(tree, &bytes) == CKPT_OK ? fopen(temporary.text, "wbe") : NULL;
    bool written = file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size;
    if (file) written &= fclose(file) == 0;
    if (!written || rename(temporary.text, ckpt__scr_join(settings->prefix, name).text) != 0)
        ckpt__scr_say("cannot write %s, which SCR's scripts read: %s", name, strerror(errno));
    ckpt__buffer_free(&bytes);
    ckpt__kvtree_free(tree);
}

void ckpt__scr_tell_nodes(const ckpt_scr_settings *settings, int nodes) {
    ckpt_kvtree tree = {0};
    ckpt__kv_set_number(&tree, &tree.root, "NODES", nodes);
    publish(settings, CKPT_SCR_HIDDEN "/nodes.scr", &tree);
}

void ckpt__scr_tell_latest(const ckpt_scr_settings *settings, const ckpt_step *step) {
    ckpt_kvtree tree = {0};
    ckpt_kv *dataset =
        ckpt__kv_add_number(&tree, ckpt__kv_add(&tree, &tree.root, "DATASET"), step->number);
    ckpt__kv_set_text(&tree, dataset, "LOCATION", "PFS");
    ckpt__kv_set_text(&tree, dataset, "NAME", step->label);
    if (step->flags & CKPT_CHECKPOINT) ckpt__kv_set_number(&tree, dataset, "CKPT", 1);
    if (step->flags & CKPT_OUTPUT) ckpt__kv_set_number(&tree, dataset, "OUTPUT", 1);
    publish(settings, CKPT_SCR_HIDDEN "/flush.scr", &tree);
}
