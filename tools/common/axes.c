#include "axes.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A NUL parts names too, as it does in a list of strings that from-hdf5 has read. */
static int split_names(const char *text, size_t size, axes *a) {
    int count = 0;
    for (size_t at = 0, length = 0; at < size; at += length + 1) {
        length = strcspn(text + at, AXES_SEPARATORS);
        if (length == 0) continue;
        if (count == CKPT_MAX_DIMS || length >= AXES_NAME_BYTES || memchr(text + at, '/', length) ||
            strspn(text + at, ".") == length)
            return -1;
        (void)snprintf(a->name[count++], AXES_NAME_BYTES, "%.*s", (int)length, text + at);
    }
    return count;
}

static int take_numbers(const ckpt_attr *attr, const void *values, double *numbers) {
    if (attr->count > CKPT_MAX_DIMS ||
        ckpt_convert(CKPT_F64, numbers, attr->type, values, attr->count) != CKPT_OK)
        return -1;
    for (size_t d = 0; d < CKPT_MAX_DIMS; d++) {
        if (attr->count == 1) numbers[d] = numbers[0];
        if (!isfinite(numbers[d])) return -1;
    }
    return (int)attr->count;
}

static ckpt_status take_attr(void *context, const char *owner, const ckpt_attr *attr,
                             const void *values) {
    (void)owner;
    axes *a = context;
    if (strcmp(attr->key, AXES_NAMES) == 0)
        a->named = attr->type == CKPT_TEXT ? split_names(values, attr->count, a) : -1;
    if (strcmp(attr->key, AXES_ORIGIN) == 0) a->origins = take_numbers(attr, values, a->origin);
    if (strcmp(attr->key, AXES_SPACING) == 0) a->spacings = take_numbers(attr, values, a->spacing);
    return CKPT_OK;
}

ckpt_status axes_read(ckpt_reader *r, const char *array, axes *out) {
    *out = (axes){.spacing = {1, 1, 1, 1, 1, 1, 1, 1}};
    return ckpt_each_attr_of(r, array, take_attr, out);
}

static bool suits(int count, int ndims) {
    return count == 0 || count == 1 || count == ndims;
}

bool axes_are_placed(const axes *a, int ndims) {
    return a->origins + a->spacings > 0 && suits(a->origins, ndims) && suits(a->spacings, ndims);
}
