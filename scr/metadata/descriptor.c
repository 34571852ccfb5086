/* A dataset's descriptor, as KVTree keys and as step attributes. */
#include "descriptor.h"

enum { TEXTS = 4 };

static const struct {
    const char *key, *attribute;
    size_t offset;
} texts[TEXTS] = {
    {"USER", CKPT_SCR_ATTR_USER, offsetof(ckpt_scr_descriptor, user)},
    {"JOBID", CKPT_SCR_ATTR_JOB_ID, offsetof(ckpt_scr_descriptor, job_id)},
    {"JOBNAME", CKPT_SCR_ATTR_JOB_NAME, offsetof(ckpt_scr_descriptor, job_name)},
    {"CLUSTER", CKPT_SCR_ATTR_CLUSTER, offsetof(ckpt_scr_descriptor, cluster)},
};

static const char *get_text(const ckpt_scr_descriptor *descriptor, size_t which) {
    return *(const char *const *)(const void *)((const char *)descriptor + texts[which].offset);
}

static void set_text(ckpt_scr_descriptor *descriptor, size_t which, const char *text) {
    *(const char **)(void *)((char *)descriptor + texts[which].offset) = text;
}

static int64_t at_least(int64_t lowest, int64_t number) {
    return number < lowest ? lowest : number;
}

/* ---- Step attributes ---- */

static ckpt_status put_counter(ckpt_writer *w, const char *key, int64_t value) {
    return value > 0 ? ckpt_put_attr(w, NULL, key, CKPT_I64, &value, 1) : CKPT_OK;
}

ckpt_status ckpt__scr_put_descriptor(ckpt_writer *w, const ckpt_scr_descriptor *descriptor) {
    CKPT_TRY(put_counter(w, CKPT_SCR_ATTR_ID, descriptor->id));
    CKPT_TRY(put_counter(w, CKPT_SCR_ATTR_CHECKPOINT, descriptor->checkpoint));
    for (size_t i = 0; i < TEXTS; i++) {
        const char *text = get_text(descriptor, i);
        if (text)
            CKPT_TRY(ckpt_put_attr(w, NULL, texts[i].attribute, CKPT_TEXT, text, strlen(text)));
    }
    const char *home = descriptor->home;
    return home ? ckpt_put_attr(w, NULL, CKPT_SCR_ATTR_HOME, CKPT_TEXT, home, strlen(home))
                : CKPT_OK;
}

static ckpt_status get_attribute(ckpt_reader *r, const ckpt_attr *attr, ckpt_scr_descriptor *out) {
    const void *values;
    int64_t *counter = strcmp(attr->key, CKPT_SCR_ATTR_ID) == 0           ? &out->id
                       : strcmp(attr->key, CKPT_SCR_ATTR_CHECKPOINT) == 0 ? &out->checkpoint
                                                                          : NULL;
    if (counter && attr->type == CKPT_I64 && attr->count == 1) {
        CKPT_TRY(ckpt_get_attr(r, NULL, attr->key, CKPT_I64, &values, NULL));
        *counter = at_least(0, *(const int64_t *)values);
    }
    if (attr->type == CKPT_TEXT && strcmp(attr->key, CKPT_SCR_ATTR_HOME) == 0) {
        CKPT_TRY(ckpt_get_attr(r, NULL, attr->key, CKPT_TEXT, &values, NULL));
        out->home = values;
    }
    for (size_t i = 0; i < TEXTS; i++) {
        if (attr->type != CKPT_TEXT || strcmp(attr->key, texts[i].attribute) != 0) continue;
        CKPT_TRY(ckpt_get_attr(r, NULL, attr->key, CKPT_TEXT, &values, NULL));
        set_text(out, i, values);
    }
    return CKPT_OK;
}

ckpt_status ckpt__scr_get_descriptor(ckpt_reader *r, ckpt_scr_descriptor *out) {
    const ckpt_step *step = ckpt_reader_step(r);
    *out = (ckpt_scr_descriptor){.name = step->label,
                                 .flags = step->flags & (CKPT_CHECKPOINT | CKPT_OUTPUT),
                                 .created_us = at_least(0, step->time_ns / CKPT_NS_PER_US),
                                 .files = (int64_t)step->entries,
                                 .bytes = (int64_t)step->bytes};
    /* The attributes are listed first, because asking for an absent one would fail the reader. */
    const ckpt_attr *attrs;
    size_t count;
    CKPT_TRY(ckpt_list_attrs(r, NULL, &attrs, &count));
    for (size_t i = 0; i < count; i++)
        CKPT_TRY(get_attribute(r, &attrs[i], out));
    return CKPT_OK;
}

bool ckpt__scr_is_descriptor_attribute(const char *key) {
    for (size_t i = 0; i < TEXTS; i++)
        if (strcmp(key, texts[i].attribute) == 0) return true;
    return strcmp(key, CKPT_SCR_ATTR_ID) == 0 || strcmp(key, CKPT_SCR_ATTR_CHECKPOINT) == 0 ||
           strcmp(key, CKPT_SCR_ATTR_PLACED) == 0 || strcmp(key, CKPT_SCR_ATTR_HOME) == 0;
}

/* ---- KVTree keys ---- */

ckpt_scr_descriptor ckpt__scr_decode_descriptor(const ckpt_kv *node) {
    int64_t created = ckpt__kv_number(node, "CREATED", 0);
    ckpt_scr_descriptor descriptor = {
        .id = at_least(0, ckpt__kv_number(node, "ID", 0)),
        .checkpoint = at_least(0, ckpt__kv_number(node, "CKPT", 0)),
        .name = ckpt__kv_text(node, "NAME"),
        .created_us = created > INT64_MAX / CKPT_NS_PER_US ? 0 : at_least(0, created),
        .files = at_least(-1, ckpt__kv_number(node, "FILES", -1)),
        .bytes = at_least(-1, ckpt__kv_number(node, "SIZE", -1))};
    if (ckpt__kv_number(node, "FLAG_CKPT", descriptor.checkpoint > 0) == 1)
        descriptor.flags |= CKPT_CHECKPOINT;
    if (ckpt__kv_number(node, "FLAG_OUTPUT", 0) == 1) descriptor.flags |= CKPT_OUTPUT;
    for (size_t i = 0; i < TEXTS; i++)
        set_text(&descriptor, i, ckpt__kv_text(node, texts[i].key));
    return descriptor;
}

void ckpt__scr_encode_descriptor(ckpt_kvtree *tree, ckpt_kv *node,
                                 const ckpt_scr_descriptor *descriptor) {
    ckpt__kv_set_number(tree, node, "ID", descriptor->id);
    ckpt__kv_set_text(tree, node, "NAME", descriptor->name);
    ckpt__kv_set_number(tree, node, "FLAG_CKPT", (descriptor->flags & CKPT_CHECKPOINT) != 0);
    ckpt__kv_set_number(tree, node, "FLAG_OUTPUT", (descriptor->flags & CKPT_OUTPUT) != 0);
    if (descriptor->checkpoint > 0) ckpt__kv_set_number(tree, node, "CKPT", descriptor->checkpoint);
    ckpt__kv_set_number(tree, node, "CREATED", descriptor->created_us);
    ckpt__kv_set_number(tree, node, "FILES", descriptor->files);
    ckpt__kv_set_number(tree, node, "SIZE", descriptor->bytes);
    ckpt__kv_set_number(tree, node, "COMPLETE", 1);
    for (size_t i = 0; i < TEXTS; i++)
        if (get_text(descriptor, i))
            ckpt__kv_set_text(tree, node, texts[i].key, get_text(descriptor, i));
}
