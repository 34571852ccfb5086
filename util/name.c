#include "name.h"

const char *ckpt__name_fault(ckpt_slice name) {
    if (name.size == 0) return "is empty";
    if (name.size > CKPT_MAX_NAME) return "is longer than 4095 bytes";
    if (name.data[0] == '/') return "is an absolute path";
    if (memchr(name.data, '\0', name.size)) return "holds a NUL";
    for (size_t at = 0; at <= name.size;) {
        const uint8_t *part = name.data + at, *slash = memchr(part, '/', name.size - at);
        size_t size = slash ? (size_t)(slash - part) : name.size - at;
        if (size == 0) return "has an empty component";
        if (size <= 2 && part[0] == '.' && part[size - 1] == '.')
            return "has a \".\" or \"..\" component";
        at += size + 1;
    }
    return NULL;
}

ckpt_status ckpt__check_name(const char *name) {
    if (!name) return CKPT_FAIL(CKPT_EARG, "the name is NULL");
    ckpt_slice bytes = ckpt__slice_of_text(name);
    const char *fault = ckpt__name_fault(bytes);
    if (!fault) return CKPT_OK;
    return CKPT_FAIL(bytes.size > CKPT_MAX_NAME ? CKPT_ELIMIT : CKPT_EARG,
                     "the name \"%.200s\" %s; use a relative path such as \"dir/file\"", name,
                     fault);
}
