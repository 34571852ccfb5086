#include "export_sets.h"

#include "coordinates.h"
#include "tiling.h"
#include "tools/common/globs.h"
#include "util/paths.h"

#include <stdio.h>

/* A wider array of text is exported as characters, since a string cannot be cut into tiles. */
enum { WIDEST_STRING = 1 << 20 };

/* The blocks of an array, as boxes of a dataset that has only its first `ndims` dimensions. */
typedef struct {
    int ndims;
    bool cut; /* a block holds a part of an element of the dataset */
    uint64_t fingerprint;
} block_summary;

static ckpt_status add_to_summary(void *context, const ckpt_block *block) {
    block_summary *s = context;
    size_t size = (size_t)s->ndims * sizeof(uint64_t);
    s->fingerprint +=
        ckpt__checksum(block->box.start, size) ^ 3 * ckpt__checksum(block->box.count, size);
    for (int d = s->ndims; d < block->box.ndims; d++)
        s->cut |= block->box.count[d] != block->box.shape[d];
    return CKPT_OK;
}

static ckpt_status summarise_blocks(const exporter *e, const char *name, int ndims,
                                    block_summary *out) {
    *out = (block_summary){.ndims = ndims};
    return ckpt_each_block(e->reader, name, add_to_summary, out);
}

static ckpt_status add_columns(export_set *set) {
    size_t size = record_count(set->element) * sizeof *set->columns;
    set->columns = ckpt__arena_alloc(&set->arena, size);
    if (!set->columns) return CKPT_NO_MEMORY();
    memset(set->columns, 0, size);
    return CKPT_OK;
}

/* ---- An entry by itself ---- */

/* netCDF 4.9.0 can crash on strings of a fixed width, and 4.10 on halves of two bytes. So these two
 * types take forms that it can read if the array names its dimensions, and else those of h5py. */
static ckpt_status describe_text_or_half(const exporter *e, export_set *set) {
    axes given;
    block_summary blocks;
    uint64_t width = 0;
    bool is_text = set->entry.type == CKPT_TEXT;
    CKPT_TRY(axes_read(e->reader, set->name, &given));
    if (is_text && given.named <= 0 && !set->entry.untiled) {
        CKPT_TRY(summarise_blocks(e, set->name, set->whole.ndims - 1, &blocks));
        width = set->whole.shape[set->whole.ndims - 1];
        if (blocks.cut || width > WIDEST_STRING) width = 0;
        set->whole.ndims -= width > 0;
    }
    H5_SCOPED type = is_text           ? h5_new_text_type(width)
                     : given.named > 0 ? h5_new_padded_half_type()
                                       : h5_new_type(CKPT_F16);
    CKPT_TRY(record_describe(type, set->element = &set->own));
    record_join_characters(set->element);
    return CKPT_OK;
}

static ckpt_status describe_plain(exporter *e, export_set *set, const ckpt_entry *entry) {
    ckpt_type type = entry->is_array ? entry->type : CKPT_U8;
    set->entry = *entry;
    set->bytes = entry->size;
    set->is_dataset = set->keeps_blocks = true;
    set->whole = entry->is_array ? cli_box_whole(entry->ndims, entry->shape)
                                 : cli_box_whole(1, &entry->size);
    set->element = &e->plain[type];
    if (type == CKPT_TEXT || type == CKPT_F16) {
        CKPT_TRY(describe_text_or_half(e, set));
    } else if (set->element->size == 0) {
        H5_SCOPED stored = h5_new_type(type);
        CKPT_TRY(record_describe(stored, set->element));
    }
    CKPT_TRY(add_columns(set));
    set->columns->name = set->name;
    return CKPT_OK;
}

/* ---- Entries that were a dataset. CKPT_EMISMATCH says that they no longer are. ---- */

static ckpt_status refuse_attr(void *context, const char *owner, const ckpt_attr *attr,
                               const void *values) {
    (void)context, (void)owner, (void)attr, (void)values;
    return CKPT_EMISMATCH;
}

/* A member's own attributes would have no place in the dataset. */
static ckpt_status take_member(const exporter *e, export_set *set, const char *name, ckpt_type type,
                               ckpt_entry *entry) {
    bool is_entry = false;
    if (!name) return CKPT_NO_MEMORY();
    CKPT_TRY(export_probe_entry(e, name, entry, &is_entry));
    if (!is_entry || !entry->is_array || entry->type != type || !cli_is_chosen(e->call, name))
        return CKPT_EMISMATCH;
    if (strcmp(name, set->name) != 0)
        CKPT_TRY(ckpt_each_attr_of(e->reader, name, refuse_attr, NULL));
    if (set->members.count == 0) set->entry = *entry;
    set->bytes += entry->size;
    if (entry->untiled != set->entry.untiled || (entry->untiled && set->element->varies))
        return CKPT_EMISMATCH;
    return ckpt__table_set(&set->members, ckpt__hash_text(name), "", 0);
}

static ckpt_status fit_ragged(const exporter *e, export_set *set, const record_field *field,
                              set_column *column) {
    ckpt_entry values, offsets;
    column->offsets = ckpt__path_join(&set->arena, column->name, LAYOUT_ROW_OFFSETS);
    column->name = ckpt__path_join(&set->arena, column->name, LAYOUT_ROW_VALUES);
    CKPT_TRY(take_member(e, set, column->offsets, CKPT_I64, &offsets));
    CKPT_TRY(take_member(e, set, column->name, field->type, &values));
    bool fits = values.ndims == 1 && offsets.ndims == 1 &&
                offsets.shape[0] == cli_box_bytes(&set->whole, field->values) + 1;
    return fits ? CKPT_OK : CKPT_EMISMATCH;
}

static ckpt_status fit_field(const exporter *e, export_set *set, const record_field *field,
                             set_column *column) {
    ckpt_entry entry;
    bool is_entry = false;
    column->name = record_field_name(&set->arena, set->name, field);
    if (!column->name) return CKPT_NO_MEMORY();
    if (field_varies(field)) {
        CKPT_TRY(export_probe_entry(e, column->name, &entry, &is_entry));
        if (!is_entry) return fit_ragged(e, set, field, column);
    }
    CKPT_TRY(take_member(e, set, column->name, field->type, &entry));
    if (entry.ndims != set->whole.ndims + field->ndims + field_varies(field)) return CKPT_EMISMATCH;
    ckpt_box box = record_field_box(set->whole, field);
    if (field_varies(field)) column->width = entry.shape[box.ndims];
    return memcmp(box.shape, entry.shape, (size_t)box.ndims * sizeof *box.shape) == 0
               ? CKPT_OK
               : CKPT_EMISMATCH;
}

/* An untiled dataset is written block by block, so its members must have the same ones. */
static ckpt_status fit_blocks(const exporter *e, export_set *set) {
    bool is_single = set->members.count == 1 && !set->element->varies;
    if (!is_single && !set->entry.untiled) return CKPT_OK;
    block_summary first, other;
    CKPT_TRY(summarise_blocks(e, set->entry.name, set->whole.ndims, &first));
    set->keeps_blocks = is_single && !first.cut;
    for (size_t i = 0; set->entry.untiled && i < record_count(set->element); i++) {
        CKPT_TRY(summarise_blocks(e, set->columns[i].name, set->whole.ndims, &other));
        if (other.cut || other.fingerprint != first.fingerprint) return CKPT_EMISMATCH;
    }
    return CKPT_OK;
}

hid_t export_set_space(const export_set *set) {
    if (set->original.kind == ORIGINAL_NONE)
        return h5_new_space(set->whole.ndims, set->whole.shape);
    ckpt_cursor in = ckpt__cursor(set->original.parts[PART_SPACE]);
    return h5_take_space(&in);
}

static ckpt_status read_form(export_set *set) {
    ckpt_cursor in = ckpt__cursor(set->original.parts[PART_TYPE]);
    H5_SCOPED type = h5_decode(H5I_DATATYPE, &in);
    if (type < 0) return CKPT_FAIL(CKPT_EVERSION, "%s: its type needs a newer HDF5", set->name);
    CKPT_TRY(record_describe(type, set->element = &set->own));
    H5_SCOPED space = export_set_space(set);
    int ndims = H5Sget_simple_extent_ndims(space);
    if (ndims < 0 || ndims > CKPT_MAX_DIMS) return CKPT_EMISMATCH;
    h5_extent shape = {0};
    (void)H5Sget_simple_extent_dims(space, shape.along, NULL);
    set->whole = (ckpt_box){.ndims = H5Sget_simple_extent_type(space) == H5S_NULL ? 1 : ndims};
    for (int d = 0; d < ndims; d++)
        set->whole.shape[d] = set->whole.count[d] = shape.along[d];
    if (set->whole.ndims > 0) record_join_characters(set->element);
    return CKPT_OK;
}

static ckpt_status fit_original(const exporter *e, export_set *set) {
    CKPT_TRY(read_form(set));
    CKPT_TRY(add_columns(set));
    for (size_t i = 0; i < record_count(set->element); i++)
        CKPT_TRY(fit_field(e, set, record_at(set->element, i), &set->columns[i]));
    CKPT_TRY(fit_blocks(e, set));
    set->is_dataset = true;
    return CKPT_OK;
}

/* ---- Any name ---- */

/* `entry` is that of this name, or NULL if there is none. */
static ckpt_status describe(exporter *e, const char *name, const ckpt_entry *entry,
                            export_set *set) {
    set->name = name;
    CKPT_TRY(original_load(e->reader, name, &set->original));
    original_kind kind = set->original.kind;
    set->has_record = kind != ORIGINAL_NONE;
    if (!entry && kind != ORIGINAL_DATASET)
        return kind == ORIGINAL_DIMENSION ? read_form(set) : CKPT_OK;
    ckpt_status status = kind == ORIGINAL_DATASET && name ? fit_original(e, set) : CKPT_EMISMATCH;
    if (status == CKPT_OK && entry && strcmp(set->entry.name, name) != 0) status = CKPT_EMISMATCH;
    if (status != CKPT_EMISMATCH) return status;
    export_set_free(set);
    *set = (export_set){name, .has_record = kind != ORIGINAL_NONE};
    return entry ? describe_plain(e, set, entry) : CKPT_OK;
}

ckpt_status export_set_find(exporter *e, const char *name, export_set *out) {
    ckpt_entry entry;
    bool is_entry = false;
    *out = (export_set){0};
    if (name) CKPT_TRY(export_probe_entry(e, name, &entry, &is_entry));
    return describe(e, name, is_entry ? &entry : NULL, out);
}

void export_set_free(export_set *set) {
    original_free(&set->original);
    record_free(&set->own);
    ckpt__table_free(&set->members);
    ckpt__arena_free(&set->arena);
    *set = (export_set){0};
}

typedef struct {
    exporter *e;
    export_set_visitor visit;
    void *context;
    /* Entries come sorted, so those of a directory share one search. */
    char directory[CKPT_MAX_NAME + 1], above[CKPT_MAX_NAME + 1];
    export_set compound; /* a dataset of several entries whose name, `above`, leads to it */
} set_walk;

static ckpt_status find_compound(set_walk *w, const char *name) {
    size_t length = (size_t)(ckpt__path_base(name) - name), above = strlen(w->above);
    if (strlen(w->directory) == length && memcmp(w->directory, name, length) == 0) return CKPT_OK;
    (void)snprintf(w->directory, sizeof w->directory, "%.*s", (int)length, name);
    if (w->compound.is_dataset && strncmp(name, w->above, above) == 0 && name[above] == '/')
        return CKPT_OK;
    export_set_free(&w->compound);
    for (const char *slash = name; (slash = strchr(slash + 1, '/')) != NULL;) {
        (void)snprintf(w->above, sizeof w->above, "%.*s", (int)(slash - name), name);
        CKPT_TRY(export_set_find(w->e, w->above, &w->compound));
        if (w->compound.is_dataset && strcmp(w->compound.entry.name, w->above) != 0) break;
        export_set_free(&w->compound);
    }
    return CKPT_OK;
}

static ckpt_status visit_entry(void *context, const ckpt_entry *entry) {
    set_walk *w = context;
    if (!cli_is_chosen(w->e->call, entry->name)) return CKPT_OK;
    CKPT_TRY(find_compound(w, entry->name));
    if (w->compound.is_dataset &&
        ckpt__table_find(&w->compound.members, ckpt__hash_text(entry->name), 0))
        return strcmp(entry->name, w->compound.entry.name) == 0 ? w->visit(w->context, &w->compound)
                                                                : CKPT_OK;
    export_set set = {0};
    ckpt_status status = describe(w->e, entry->name, entry, &set);
    if (status == CKPT_OK && h5_can_count(&set.whole)) status = w->visit(w->context, &set);
    export_set_free(&set);
    return status;
}

ckpt_status export_each_set(exporter *e, export_set_visitor visit, void *context) {
    set_walk w = {e, visit, .context = context};
    ckpt_status status = ckpt_each_entry(e->reader, NULL, visit_entry, &w);
    export_set_free(&w.compound);
    return status;
}
