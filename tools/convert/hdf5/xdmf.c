#include "xdmf.h"

#include "coordinates.h"
#include "export_sets.h"
#include "tiling.h"
#include "util/paths.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#define PLAIN_IN_NAMES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._+-"

enum {
    SPACE_DIMS = 3,
    MOST_COMPONENTS = 9,
    /* A reader fills in the holes of an untiled array, and so could not load a larger one. */
    MOST_UNTILED_POINTS = 1 << 30
};

typedef struct {
    int64_t number;
    double time;        /* NaN if it has none */
    size_t grids;       /* 0 leaves it out */
    size_t start, size; /* of its text in `grids` */
} xdmf_step;

/* ---- Text ---- */

static void add(ckpt_buffer *out, const char *format, ...) CKPT_PRINTF(2, 3);
static void add(ckpt_buffer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (!ckpt__buffer_reserve(out, size + 1)) return;
    va_start(arguments, format);
    out->size += (size_t)vsnprintf((char *)out->data + out->size, size + 1, format, arguments);
    va_end(arguments);
}

/* What XML cannot hold at all is written as \xNN. */
static void add_name(ckpt_buffer *out, const char *name) {
    json_t *valid = json_string(name);
    bool is_utf8 = valid && !strstr(name, "\xef\xbf\xbe") && !strstr(name, "\xef\xbf\xbf");
    json_decref(valid);
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        add(out,
            strchr("&<>\"'", *at)                                  ? "&#%d;"
            : *at < ' ' || *at == 0x7f || (*at > 0x7f && !is_utf8) ? "\\x%02x"
                                                                   : "%c",
            *at);
}

static bool is_plain(const char *name, const char *allowed) {
    return name[strspn(name, allowed)] == '\0';
}

/* `path` with `suffix` in place of its extension. */
static char *sibling(ckpt_arena *arena, const char *path, const char *suffix) {
    const char *base = ckpt__path_base(path), *dot = strrchr(base, '.');
    bool has_extension = dot && dot > base && strcmp(dot, suffix) != 0 &&
                         dot[1 + strspn(dot + 1, "0123456789")] != '\0';
    size_t stem = has_extension ? (size_t)(dot - path) : strlen(path),
           size = stem + strlen(suffix) + 1;
    char *name = ckpt__arena_alloc(arena, size);
    if (name) (void)snprintf(name, size, "%.*s%s", (int)stem, path, suffix);
    return name;
}

const char *xdmf_path(ckpt_arena *arena, const char *path) {
    return sibling(arena, path, ".xdmf");
}

/* ---- Where values lie ---- */

/* The type that a reader is given them in; 0 if it can show none of this type. */
static ckpt_type shown_type(ckpt_type type) {
    switch (type) {
    case CKPT_F16:
    case CKPT_BF16: return CKPT_F32;
    case CKPT_U64: return CKPT_F64;
    case CKPT_BOOL: return CKPT_U8;
    case CKPT_C64:
    case CKPT_C128:
    case CKPT_TEXT: return 0;
    default: return type;
    }
}

static const char *views_path(xdmf_series *x) {
    char *path = sibling(&x->arena, x->path, ".views.h5");
    for (char *at = path ? path + (ckpt__path_base(path) - path) : NULL; at && *at; at++)
        if (!strchr(PLAIN_IN_NAMES, *at)) *at = '_';
    return path;
}

/* HDF5 gives % a meaning in the names of a virtual dataset's source. */
static const char *source_name(ckpt_buffer *room, const char *start, const char *name) {
    add(room, "%s", start);
    for (; *name; name++)
        add(room, *name == '%' ? "%%%c" : "%c", *name);
    return room->failed ? NULL : (const char *)room->data;
}

static ckpt_status create_view(xdmf_series *x, const char *name, const char *file,
                               const char *source, const ckpt_entry *array) {
    if (!file || !source) return CKPT_NO_MEMORY();
    H5_SCOPED type = h5_new_type(shown_type(array->type));
    H5_SCOPED space = h5_new_space(array->ndims, array->shape);
    H5_SCOPED creation = H5Pcreate(H5P_DATASET_CREATE);
    H5_TRY_WRITE(H5Pset_virtual(creation, space, file, source, space));
    H5_SCOPED view = H5Dcreate2(x->views, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5_TRY_WRITE(view);
    return h5_close_written(&view, CKPT_OK);
}

static ckpt_status add_view(xdmf_series *x, const exporter *e, const ckpt_entry *array,
                            const char *place, ckpt_buffer *out) {
    const char *path = views_path(x);
    if (!path) return CKPT_NO_MEMORY();
    if (!x->has_views) {
        H5_SCOPED access = h5_new_file_access();
        x->views = H5Fcreate(path, H5F_ACC_EXCL, H5P_DEFAULT, access);
        H5_TRY_WRITE(x->views);
        x->has_views = true;
    }
    char name[LAYOUT_NAME_BYTES], group[sizeof e->root + 1];
    (void)snprintf(name, sizeof name, "/%" PRIu64, x->view_count++);
    (void)snprintf(group, sizeof group, "%s/", e->root);
    add(out, "%s:%s", ckpt__path_base(path), name);
    ckpt_buffer file = {0}, source = {0};
    ckpt_status status = create_view(x, name, source_name(&file, "", ckpt__path_base(x->path)),
                                     source_name(&source, group, place), array);
    ckpt__buffer_free(&file);
    ckpt__buffer_free(&source);
    return status;
}

static void add_dimensions(ckpt_buffer *out, int padding, int ndims, const uint64_t *shape) {
    add(out, " Dimensions=\"");
    for (int d = -padding; d < ndims; d++)
        add(out, "%s%" PRIu64, d > -padding ? " " : "", d < 0 ? 1 : shape[d]);
    add(out, "\"");
}

/* `padding` dimensions of length 1 go before the array's own. */
static ckpt_status add_data_item(xdmf_series *x, const exporter *e, const export_set *set,
                                 int padding, ckpt_buffer *out) {
    const ckpt_entry *array = &set->entry;
    const char *file = ckpt__path_base(x->path);
    ckpt_type type = shown_type(array->type);
    char place[EXPORT_NAME_BYTES];
    CKPT_TRY(export_place(e, set->name, place));
    add(out, "<DataItem Format=\"HDF\" NumberType=\"%s\" Precision=\"%zu\"",
        type == CKPT_I8    ? "Char"
        : type == CKPT_U8  ? "UChar"
        : type <= CKPT_I64 ? "Int"
        : type <= CKPT_U64 ? "UInt"
                           : "Float",
        ckpt_type_size(type));
    add_dimensions(out, padding, array->ndims, array->shape);
    add(out, ">");
    H5_SCOPED shown = h5_new_type(type);
    if (h5_same_type(shown, set->element->type) && is_plain(file, PLAIN_IN_NAMES) &&
        is_plain(place, PLAIN_IN_NAMES "/"))
        add(out, "%s:%s/%s", file, e->root, place);
    else
        CKPT_TRY(add_view(x, e, array, place, out));
    add(out, "</DataItem>");
    return CKPT_OK;
}

static bool can_show(const export_set *set) {
    const ckpt_entry *array = &set->entry;
    uint64_t points = cli_box_elements(&set->whole);
    H5T_class_t class = H5Tget_class(set->element->type);
    return array->is_array && shown_type(array->type) && points > 0 &&
           (class == H5T_INTEGER || class == H5T_FLOAT || class == H5T_ENUM) &&
           array->ndims == set->whole.ndims && (!array->untiled || points <= MOST_UNTILED_POINTS);
}

/* ---- Grids ---- */

typedef struct {
    int ndims; /* of the grid; a further one of the array is its components */
    uint64_t shape[SPACE_DIMS];
    double origin[SPACE_DIMS], spacing[SPACE_DIMS];
    uint64_t coordinates[SPACE_DIMS]; /* the checksum of each such array's name, or 0 */
} geometry;

typedef struct {
    geometry geometry; /* compared as bytes */
    const char *name, *coordinates[SPACE_DIMS];
} field;

typedef struct {
    xdmf_series *x;
    exporter *e;
    ckpt_buffer fields;
    ckpt_arena arena;
} step_fields;

static ckpt_status find_coordinates(step_fields *s, const axes *given, int d, field *f) {
    char found[EXPORT_NAME_BYTES];
    CKPT_TRY(axes_find_coordinates(s->e, f->name, given->name[d], f->geometry.shape[d], found));
    if (!*found) return CKPT_OK;
    export_set set;
    ckpt_status status = export_set_find(s->e, found, &set);
    if (status == CKPT_OK && can_show(&set)) {
        f->geometry.coordinates[d] = ckpt__checksum(found, strlen(found));
        f->coordinates[d] = ckpt__arena_text(&s->arena, found);
        if (!f->coordinates[d]) status = CKPT_NO_MEMORY();
    }
    export_set_free(&set);
    return status;
}

/* An array of one dimension is mostly a list, so it is shown only if it has coordinates. */
static ckpt_status note_field(void *context, export_set *set) {
    step_fields *s = context;
    int ndims = set->whole.ndims;
    if (ndims < 1 || ndims > SPACE_DIMS + 1 || !can_show(set)) return CKPT_OK;
    axes given;
    CKPT_TRY(axes_read(s->e->reader, set->name, &given));
    bool has_components =
        ndims > SPACE_DIMS ||
        (ndims > 2 && (given.origins == ndims - 1 || given.spacings == ndims - 1));
    if (has_components && set->whole.shape[ndims - 1] > MOST_COMPONENTS) return CKPT_OK;
    field f;
    memset(&f, 0, sizeof f);
    f.name = ckpt__arena_text(&s->arena, set->name);
    if (!f.name) return CKPT_NO_MEMORY();
    f.geometry.ndims = ndims - has_components;
    bool placed = axes_are_placed(&given, f.geometry.ndims) || axes_are_placed(&given, ndims);
    for (int d = 0; d < f.geometry.ndims; d++) {
        f.geometry.shape[d] = set->whole.shape[d];
        f.geometry.origin[d] = placed ? given.origin[d] : 0;
        f.geometry.spacing[d] = placed ? given.spacing[d] : 1;
        if (given.named == ndims) CKPT_TRY(find_coordinates(s, &given, d, &f));
    }
    bool is_list =
        ndims == 1 && (f.coordinates[0] ? strcmp(f.coordinates[0], f.name) == 0 : !placed);
    if (!is_list) ckpt__buffer_add(&s->fields, &f, sizeof f);
    return ckpt__buffer_status(&s->fields);
}

static int compare_geometries(const field *a, const field *b) {
    return memcmp((const void *)&a->geometry, (const void *)&b->geometry, sizeof a->geometry);
}

static int by_geometry_and_name(const void *a, const void *b) {
    int order = compare_geometries(a, b);
    return order != 0 ? order : strcmp(((const field *)a)->name, ((const field *)b)->name);
}

/* `grid` is NULL for an array of coordinates. */
static ckpt_status add_array(step_fields *s, const char *name, const geometry *grid) {
    static const char *const kinds[MOST_COMPONENTS + 1] = {
        [1] = "Scalar", [3] = "Vector", [9] = "Tensor"};
    ckpt_buffer *out = &s->x->grids;
    export_set set;
    ckpt_status status = export_set_find(s->e, name, &set);
    if (status == CKPT_OK && grid) {
        uint64_t components = set.whole.ndims > grid->ndims ? set.whole.shape[grid->ndims] : 1;
        add(out, "        <Attribute Name=\"");
        add_name(out, name);
        add(out, "\" AttributeType=\"%s\" Center=\"Node\">",
            kinds[components] ? kinds[components] : "Matrix");
    }
    if (status == CKPT_OK)
        status = add_data_item(s->x, s->e, &set, grid ? SPACE_DIMS - grid->ndims : 0, out);
    add(out, "%s\n", grid ? "</Attribute>" : "");
    export_set_free(&set);
    return status;
}

static void begin_numbers(ckpt_buffer *out, uint64_t count) {
    add(out,
        "          <DataItem Format=\"XML\" NumberType=\"Float\" Precision=\"8\" "
        "Dimensions=\"%" PRIu64 "\">",
        count);
}

static void add_triple(ckpt_buffer *out, const geometry *g, const double *values, double padding) {
    begin_numbers(out, SPACE_DIMS);
    for (int d = g->ndims - SPACE_DIMS; d < g->ndims; d++)
        add(out, "%.17g%s", d < 0 ? padding : values[d], d + 1 < g->ndims ? " " : "</DataItem>\n");
}

/* XDMF lists a rectilinear grid's coordinates from the last dimension, which is x, to the first. */
static ckpt_status add_coordinates(step_fields *s, const field *f) {
    ckpt_buffer *out = &s->x->grids;
    const geometry *g = &f->geometry;
    for (int d = g->ndims - 1; d >= g->ndims - SPACE_DIMS; d--) {
        if (d >= 0 && f->coordinates[d]) {
            add(out, "          ");
            CKPT_TRY(add_array(s, f->coordinates[d], NULL));
            continue;
        }
        uint64_t count = d < 0 ? 1 : g->shape[d];
        begin_numbers(out, count);
        for (uint64_t i = 0; i < count; i++)
            add(out, "%.17g%s", d < 0 ? 0 : g->origin[d] + g->spacing[d] * (double)i,
                i + 1 < count ? " " : "</DataItem>\n");
    }
    return CKPT_OK;
}

/* Every grid has three dimensions, since readers disagree on the plane of one that has two. */
static ckpt_status add_grid(step_fields *s, const field *fields, size_t count) {
    ckpt_buffer *out = &s->x->grids;
    const geometry *g = &fields->geometry;
    bool rectilinear = g->coordinates[0] || g->coordinates[1] || g->coordinates[2];
    add(out, "      <Grid GridType=\"Uniform\" Name=\"");
    add_name(out, fields->name);
    add(out, "\">\n        <Topology TopologyType=\"3D%sRectMesh\"", rectilinear ? "" : "Co");
    add_dimensions(out, SPACE_DIMS - g->ndims, g->ndims, g->shape);
    add(out, "/>\n        <Geometry GeometryType=\"%s\">\n",
        rectilinear ? "VXVYVZ" : "ORIGIN_DXDYDZ");
    if (rectilinear) {
        CKPT_TRY(add_coordinates(s, fields));
    } else {
        add_triple(out, g, g->origin, 0);
        add_triple(out, g, g->spacing, 1);
    }
    add(out, "        </Geometry>\n");
    for (size_t i = 0; i < count; i++)
        CKPT_TRY(add_array(s, fields[i].name, g));
    add(out, "      </Grid>\n");
    return ckpt__buffer_status(out);
}

/* ---- Steps ---- */

static ckpt_status take_time(void *time, const char *owner, const ckpt_attr *attr,
                             const void *values) {
    (void)owner;
    if (attr->count == 1) (void)ckpt_convert(CKPT_F64, time, attr->type, values, 1);
    return CKPT_OK;
}

static ckpt_status add_grids(step_fields *s) {
    xdmf_series *x = s->x;
    xdmf_step step = {ckpt_reader_step(s->e->reader)->number, NAN, .start = x->grids.size};
    CKPT_TRY(ckpt_visit_attr(s->e->reader, NULL, "time", take_time, &step.time));
    CKPT_TRY(export_each_set(s->e, note_field, s));
    ckpt__buffer_sort(&s->fields, sizeof(field), by_geometry_and_name);
    const field *fields = CKPT_ITEMS(field, s->fields);
    for (size_t first = 0, end = 0, count = CKPT_COUNT(field, s->fields); first < count;
         first = end) {
        while (end < count && compare_geometries(&fields[first], &fields[end]) == 0)
            end++;
        CKPT_TRY(add_grid(s, fields + first, end - first));
        step.grids++;
    }
    step.size = x->grids.size - step.start;
    ckpt__buffer_add(&x->steps, &step, sizeof step);
    return ckpt__buffer_status(&x->steps);
}

ckpt_status xdmf_add_step(xdmf_series *x, exporter *e) {
    step_fields s = {x, .e = e};
    ckpt_status status = add_grids(&s);
    ckpt__buffer_free(&s.fields);
    ckpt__arena_free(&s.arena);
    return status;
}

void xdmf_drop_step(xdmf_series *x, int64_t number) {
    for (size_t i = 0; i < CKPT_COUNT(xdmf_step, x->steps); i++)
        if (CKPT_ITEMS(xdmf_step, x->steps)[i].number == number)
            CKPT_ITEMS(xdmf_step, x->steps)[i].grids = 0;
}

/* A reader sorts steps by time, and merges those of one time. */
static bool has_times(const xdmf_series *x, const cli_call *call) {
    bool any = false, ascend = true;
    double last = -INFINITY;
    for (size_t i = 0; i < CKPT_COUNT(xdmf_step, x->steps); i++) {
        const xdmf_step *step = CKPT_ITEMS(xdmf_step, x->steps) + i;
        if (step->grids == 0) continue;
        any |= !isnan(step->time);
        ascend &= isfinite(step->time) && step->time > last;
        last = step->time;
    }
    if (any && !ascend)
        cli_warn(call, "the attribute time is missing from some steps or does not ascend, so the "
                       "XDMF has step numbers for times");
    return ascend;
}

/* A step's time stands inside its one grid, or inside the collection of its grids. A reader gives
 * data of another kind for each, so all steps have the same form. */
static void print_steps(FILE *file, const xdmf_series *x, const cli_call *call) {
    const xdmf_step *steps = CKPT_ITEMS(xdmf_step, x->steps);
    size_t count = CKPT_COUNT(xdmf_step, x->steps), most = 0;
    for (size_t i = 0; i < count; i++)
        most = ckpt__max(most, steps[i].grids);
    if (most == 0) cli_warn(call, "no step has an array that XDMF can show as a grid");
    bool timed = has_times(x, call);
    for (const xdmf_step *step = steps; step < steps + count; step++) {
        if (step->grids == 0) continue;
        const char *text = (const char *)x->grids.data + step->start;
        size_t head = most > 1 ? 0 : strcspn(text, "\n") + 1;
        if (most > 1)
            fprintf(
                file,
                "     <Grid GridType=\"Collection\" CollectionType=\"Spatial\" Name=\"" LAYOUT_STEP
                "\">\n",
                step->number);
        fwrite(text, 1, head, file);
        fprintf(file, "        <Time Value=\"%.17g\"/>\n",
                timed ? step->time : (double)step->number);
        fwrite(text + head, 1, step->size - head, file);
        if (most > 1) fputs("     </Grid>\n", file);
    }
}

static ckpt_status write_description(xdmf_series *x, const cli_call *call) {
    const char *path = xdmf_path(&x->arena, x->path);
    if (!path) return CKPT_NO_MEMORY();
    FILE *file = fopen(path, "wxe");
    if (!file) return ckpt__fail_errno(errno, "cannot create the XDMF");
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Xdmf Version=\"2.0\">\n  <Domain>\n"
          "    <Grid GridType=\"Collection\" CollectionType=\"Temporal\" Name=\"steps\">\n",
          file);
    print_steps(file, x, call);
    fputs("    </Grid>\n  </Domain>\n</Xdmf>\n", file);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? ckpt__fail_errno(errno, "cannot write the XDMF") : CKPT_OK;
}

ckpt_status xdmf_end(xdmf_series *x, const cli_call *call, ckpt_status status) {
    if (x->has_views) status = h5_close_written(&x->views, status);
    if (status == CKPT_OK) status = write_description(x, call);
    ckpt__buffer_free(&x->steps);
    ckpt__buffer_free(&x->grids);
    ckpt__arena_free(&x->arena);
    return status;
}
