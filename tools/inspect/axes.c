#include "axes.h"

#include "box.h"
#include "describe.h"

#include <math.h>
#include <stdio.h>

/* `dims` holds a word for each axis, parted by spaces, commas or NULs. */
static void take_names(inspect_axes *axes, const char *text, size_t size) {
    static const char separators[] = " ,\t\r\n";
    const char *words[CKPT_MAX_DIMS];
    int count = 0;
    for (size_t at = 0, length = 0; at < size; at += length + 1) {
        length = strcspn(text + at, separators);
        if (length > 0 && count == axes->count) return;
        if (length > 0) words[count++] = text + at;
    }
    for (int d = 0; d < count && count == axes->count; d++)
        (void)snprintf(axes->along[d].name, INSPECT_WORD_BYTES, "%.*s",
                       (int)strcspn(words[d], separators), words[d]);
}

/* `origin` and `spacing` hold a number for each axis, or one for all. */
static void take_grid(inspect_axes *axes, const ckpt_attr *attr, const void *values, bool spacing) {
    double numbers[CKPT_MAX_DIMS];
    if ((attr->count != 1 && attr->count != (size_t)axes->count) ||
        ckpt_convert(CKPT_F64, numbers, attr->type, values, attr->count) != CKPT_OK)
        return;
    for (int d = 0; d < axes->count; d++) {
        double number = numbers[attr->count > 1 ? d : 0];
        if (!isfinite(number) || (spacing && number == 0)) continue;
        *(spacing ? &axes->along[d].spacing : &axes->along[d].origin) = number;
        axes->along[d].has_coordinates = true;
    }
}

static ckpt_status take_attr(void *context, const char *owner, const ckpt_attr *attr,
                             const void *values) {
    (void)owner;
    inspect_axes *axes = context;
    bool is_text = attr->type == CKPT_TEXT, spacing = strcmp(attr->key, "spacing") == 0;
    if (is_text && strcmp(attr->key, "dims") == 0) take_names(axes, values, attr->count);
    if (is_text && strcmp(attr->key, "units") == 0)
        (void)snprintf(axes->units, sizeof axes->units, "%s", (const char *)values);
    if (spacing || strcmp(attr->key, "origin") == 0) take_grid(axes, attr, values, spacing);
    return CKPT_OK;
}

static ckpt_status take_time(void *context, const char *owner, const ckpt_attr *attr,
                             const void *values) {
    (void)owner;
    inspect_axes *axes = context;
    axes->time_is_text = attr->type == CKPT_TEXT;
    if (axes->time_is_text || attr->count == 1)
        (void)snprintf(axes->time, sizeof axes->time, "%s",
                       axes->time_is_text ? (const char *)values
                                          : inspect_format_number(attr->type, values).text);
    return CKPT_OK;
}

ckpt_status inspect_find_axes(ckpt_reader *reader, const ckpt_entry *entry, inspect_axes *out) {
    *out = (inspect_axes){.count = inspect_whole_box(entry).ndims - inspect_holds_strings(entry)};
    for (int d = 0; d < out->count; d++) {
        (void)snprintf(out->along[d].name, INSPECT_WORD_BYTES, "dim%d", d);
        out->along[d].spacing = 1;
    }
    CKPT_TRY(ckpt_each_attr_of(reader, entry->name, take_attr, out));
    return ckpt_visit_attr(reader, NULL, "time", take_time, out);
}
