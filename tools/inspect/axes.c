#include "axes.h"

#include "box.h"
#include "describe.h"
#include "tools/common/axes.h"

#include <stdio.h>

static ckpt_status take_units(void *context, const char *owner, const ckpt_attr *attr,
                              const void *values) {
    (void)owner;
    inspect_axes *out = context;
    if (attr->type == CKPT_TEXT)
        (void)snprintf(out->units, sizeof out->units, "%s", (const char *)values);
    return CKPT_OK;
}

static ckpt_status take_time(void *context, const char *owner, const ckpt_attr *attr,
                             const void *values) {
    (void)owner;
    inspect_axes *out = context;
    out->time_is_text = attr->type == CKPT_TEXT;
    if (out->time_is_text || attr->count == 1)
        (void)snprintf(out->time, sizeof out->time, "%s",
                       out->time_is_text ? (const char *)values
                                         : inspect_format_number(attr->type, values).text);
    return CKPT_OK;
}

ckpt_status inspect_find_axes(ckpt_reader *reader, const ckpt_entry *entry, inspect_axes *out) {
    *out = (inspect_axes){.count = inspect_whole_box(entry).ndims - inspect_holds_strings(entry)};
    axes given;
    CKPT_TRY(axes_read(reader, entry->name, &given));
    for (int d = 0; d < out->count; d++) {
        inspect_axis *axis = &out->along[d];
        bool is_placed = axes_are_placed(&given, out->count) && given.spacing[d] != 0;
        *axis = (inspect_axis){"", is_placed, is_placed ? given.origin[d] : 0,
                               is_placed ? given.spacing[d] : 1};
        if (given.named == out->count)
            (void)snprintf(axis->name, sizeof axis->name, "%.*s", INSPECT_WORD_BYTES - 1,
                           given.name[d]);
        else
            (void)snprintf(axis->name, sizeof axis->name, "dim%d", d);
    }
    CKPT_TRY(ckpt_visit_attr(reader, entry->name, "units", take_units, out));
    return ckpt_visit_attr(reader, NULL, "time", take_time, out);
}
