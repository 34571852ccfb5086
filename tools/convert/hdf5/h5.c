#include "h5.h"

#include "layout.h"
#include "tiling.h"
#include "tools/convert/commands.h"
#include "util/checksum.h"

#include <stdlib.h>

enum {
    /* HDF5 counts the bytes that objects take on disk. In memory they take many times that. */
    METADATA_CACHE_BYTES = 1 << 20,
    CHUNK_CACHE_SLOTS = 4099
};

void h5_release(hid_t *id) {
    if (*id >= 0) (void)H5Idec_ref(*id);
    *id = H5I_INVALID_HID;
}

static herr_t describe_origin(unsigned depth, const H5E_error2_t *error, void *context) {
    static const char errno_mark[] = "errno = ";
    ckpt_status *status = context;
    if (depth > 0 || !error->desc) return 0;
    const char *mark = strstr(error->desc, errno_mark);
    long errnum = mark ? strtol(mark + strlen(errno_mark), NULL, 10) : 0;
    *status = errnum > 0 ? ckpt__fail_errno((int)errnum, "HDF5")
                         : CKPT_FAIL(*status, "HDF5: %s", error->desc);
    return 0;
}

ckpt_status h5_failure(ckpt_status otherwise) {
    ckpt_status status = CKPT_FAIL(otherwise, "HDF5 failed, and gave no cause");
    (void)H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, describe_origin, &status);
    return status;
}

ckpt_status h5_close_written(hid_t *id, ckpt_status status) {
    if (*id >= 0 && H5Idec_ref(*id) < 0 && status == CKPT_OK) status = h5_failure(CKPT_EIO);
    *id = H5I_INVALID_HID;
    return status;
}

/* HDF5 1.10 crashes as it shuts down if closing a file has failed, as on a full disk. Started here,
 * it shuts down neither at exit nor with MPI. Every file is closed by then. */
void start_hdf5(void) {
    (void)H5dont_atexit();
    (void)H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

hid_t h5_new_file_access(void) {
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    (void)H5Pget_mdc_config(access, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = METADATA_CACHE_BYTES;
    if (H5Pset_mdc_config(access, &cache) < 0) h5_release(&access);
    /* The sieve reads 64 KiB for each row of a box, however short the row is. */
    if (H5Pset_sieve_buf_size(access, 0) < 0) h5_release(&access);
        /* Parallel file systems are often mounted without locks. An older HDF5 cannot do without
         * them only there. */
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
    if (H5Pset_file_locking(access, true, true) < 0) h5_release(&access);
#else
    (void)setenv("HDF5_USE_FILE_LOCKING", "FALSE", false);
#endif
    return access;
}

static hid_t new_complex_type(hid_t part) {
    size_t size = H5Tget_size(part);
    hid_t type = H5Tcreate(H5T_COMPOUND, 2 * size);
    if (H5Tinsert(type, "r", 0, part) < 0 || H5Tinsert(type, "i", size, part) < 0)
        h5_release(&type);
    return type;
}

/* A float of 16 bits, as h5py and HDF5 2 define them. */
static hid_t new_half_type(size_t fraction_bits) {
    size_t exponent_bits = 15 - fraction_bits;
    hid_t type = H5Tcopy(H5T_IEEE_F32LE);
    if (H5Tset_fields(type, 15, fraction_bits, exponent_bits, 0, fraction_bits) < 0 ||
        H5Tset_size(type, 2) < 0 || H5Tset_ebias(type, ((size_t)1 << (exponent_bits - 1)) - 1) < 0)
        h5_release(&type);
    return type;
}

/* The enumeration that h5py takes for booleans. */
static hid_t new_bool_type(void) {
    hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    if (H5Tenum_insert(type, "FALSE", &(int8_t){0}) < 0 ||
        H5Tenum_insert(type, "TRUE", &(int8_t){1}) < 0)
        h5_release(&type);
    return type;
}

hid_t h5_new_type(ckpt_type type) {
    switch (type) {
    case CKPT_I8: return H5Tcopy(H5T_NATIVE_INT8);
    case CKPT_I16: return H5Tcopy(H5T_NATIVE_INT16);
    case CKPT_I32: return H5Tcopy(H5T_NATIVE_INT32);
    case CKPT_I64: return H5Tcopy(H5T_NATIVE_INT64);
    case CKPT_U8: return H5Tcopy(H5T_NATIVE_UINT8);
    case CKPT_U16: return H5Tcopy(H5T_NATIVE_UINT16);
    case CKPT_U32: return H5Tcopy(H5T_NATIVE_UINT32);
    case CKPT_U64: return H5Tcopy(H5T_NATIVE_UINT64);
    case CKPT_F32: return H5Tcopy(H5T_NATIVE_FLOAT);
    case CKPT_F64: return H5Tcopy(H5T_NATIVE_DOUBLE);
    case CKPT_C64: return new_complex_type(H5T_NATIVE_FLOAT);
    case CKPT_C128: return new_complex_type(H5T_NATIVE_DOUBLE);
    case CKPT_F16: return new_half_type(10);
    case CKPT_BF16: return new_half_type(7);
    case CKPT_BOOL: return new_bool_type();
    case CKPT_TEXT: break;
    }
    return h5_new_string_type(1, H5T_STR_NULLPAD, H5T_CSET_ASCII);
}

hid_t h5_new_string_type(size_t size, H5T_str_t padding, H5T_cset_t characters) {
    hid_t type = H5Tcopy(H5T_C_S1);
    if (H5Tset_size(type, size) < 0 || H5Tset_strpad(type, padding) < 0 ||
        H5Tset_cset(type, characters) < 0)
        h5_release(&type);
    return type;
}

hid_t h5_new_text_type(size_t width) {
    return width > 0 ? h5_new_string_type(width, H5T_STR_NULLPAD, H5T_CSET_UTF8)
                     : h5_new_string_type(1, H5T_STR_NULLTERM, H5T_CSET_ASCII);
}

hid_t h5_new_padded_half_type(void) {
    hid_t type = h5_new_type(CKPT_F16);
    if (H5Tset_size(type, sizeof(float)) < 0) h5_release(&type);
    return type;
}

bool h5_same_type(hid_t a, hid_t b) {
    return H5Tequal(a, b) > 0 &&
           (H5Tget_class(a) != H5T_STRING ||
            (H5Tget_cset(a) == H5Tget_cset(b) && H5Tget_strpad(a) == H5Tget_strpad(b)));
}

void h5_new_attr_form(const ckpt_attr *attr, const void *values, hid_t *type, hid_t *space) {
    uint64_t count = attr->count;
    bool is_text = attr->type == CKPT_TEXT;
    bool is_large = count * ckpt_type_size(attr->type) > LAYOUT_INLINE_BYTES;
    *space = h5_new_space(is_text || is_large || count == 1 ? 0 : 1, &count);
    if (is_text && !memchr(values, '\0', count)) {
        *type = h5_new_string_type(H5T_VARIABLE, H5T_STR_NULLTERM, H5T_CSET_UTF8);
    } else if (is_large) {
        /* The values of a sequence lie outside the object's header, where no limit applies. */
        H5_SCOPED element = h5_new_type(attr->type);
        *type = H5Tvlen_create(element);
    } else {
        *type = is_text ? h5_new_string_type(count, H5T_STR_NULLPAD, H5T_CSET_ASCII)
                        : h5_new_type(attr->type);
    }
}

static herr_t encode_into(hid_t id, void *bytes, size_t *size) {
    if (H5Iget_type(id) == H5I_DATATYPE) return H5Tencode(id, bytes, size);
#if H5_VERSION_GE(1, 12, 0)
    return H5Sencode2(id, bytes, size, H5P_DEFAULT);
#else
    return H5Sencode(id, bytes, size);
#endif
}

/* HDF5 decodes with no bound, so a checksum vouches that the bytes are the ones that it gave. */
ckpt_status h5_encode(hid_t id, ckpt_buffer *out) {
    size_t size = 0;
    H5_TRY_READ(encode_into(id, NULL, &size));
    ckpt__put_varint(out, size);
    ckpt__put_zeros(out, size);
    CKPT_TRY(ckpt__buffer_status(out));
    uint8_t *bytes = out->data + out->size - size;
    H5_TRY_READ(encode_into(id, bytes, &(size_t){size}));
    ckpt__put_le(out, ckpt__checksum(bytes, size), 4);
    return ckpt__buffer_status(out);
}

hid_t h5_decode(H5I_type_t kind, ckpt_cursor *in) {
    ckpt_slice bytes = ckpt__take_blob(in);
    if (ckpt__take_le(in, 4) != (uint32_t)ckpt__checksum(bytes.data, bytes.size) || in->bad)
        return H5I_INVALID_HID;
    if (kind != H5I_DATATYPE) return H5Sdecode(bytes.data);
#if H5_VERSION_GE(2, 0, 0)
    return H5Tdecode2(bytes.data, bytes.size);
#else
    return H5Tdecode(bytes.data);
#endif
}

/* The count is 0 for a null dataspace, and else 1 more than the dimensions. Each has its length,
 * and 1 more than its maximum, which makes an unlimited one 0. */
ckpt_status h5_put_space(hid_t space, ckpt_buffer *out) {
    hsize_t shape[H5S_MAX_RANK], most[H5S_MAX_RANK];
    int ndims = H5Sget_simple_extent_dims(space, shape, most);
    H5_TRY_READ(ndims);
    ckpt__put_varint(out, H5Sget_simple_extent_type(space) == H5S_NULL ? 0 : (uint64_t)ndims + 1);
    for (int d = 0; d < ndims; d++) {
        ckpt__put_varint(out, shape[d]);
        ckpt__put_varint(out, most[d] + 1);
    }
    return ckpt__buffer_status(out);
}

hid_t h5_take_space(ckpt_cursor *in) {
    hsize_t shape[H5S_MAX_RANK], most[H5S_MAX_RANK];
    int ndims = (int)ckpt__take_at_most(in, H5S_MAX_RANK + 1) - 1;
    for (int d = 0; d < ndims; d++) {
        shape[d] = ckpt__take_size(in);
        most[d] = ckpt__take_varint(in) - 1;
    }
    if (in->bad) return H5I_INVALID_HID;
    return ndims > 0 ? H5Screate_simple(ndims, shape, most)
                     : H5Screate(ndims == 0 ? H5S_SCALAR : H5S_NULL);
}

bool h5_can_grow(hid_t space) {
    hsize_t shape[H5S_MAX_RANK], most[H5S_MAX_RANK];
    int ndims = H5Sget_simple_extent_dims(space, shape, most);
    return ndims > 0 && memcmp(shape, most, (size_t)ndims * sizeof *shape) != 0;
}

h5_extent h5_extent_of(int ndims, const uint64_t *values) {
    h5_extent extent = {0};
    for (int d = 0; d < ndims; d++)
        extent.along[d] = values[d];
    return extent;
}

bool h5_can_count(const ckpt_box *whole) {
    return cli_box_elements(whole) <= INT64_MAX;
}

hid_t h5_new_space(int ndims, const uint64_t *extent) {
    if (ndims == 0) return H5Screate(H5S_SCALAR);
    return H5Screate_simple(ndims, h5_extent_of(ndims, extent).along, NULL);
}

/* Takes `space`, whose first element is at `origin` of the array. */
static hid_t select_part(hid_t space, const ckpt_box *part, const uint64_t *origin) {
    h5_extent start = h5_extent_of(part->ndims, part->start),
              count = h5_extent_of(part->ndims, part->count);
    for (int d = 0; origin && d < part->ndims; d++)
        start.along[d] -= origin[d];
    if (part->ndims > 0 &&
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start.along, NULL, count.along, NULL) < 0)
        h5_release(&space);
    return space;
}

ckpt_status h5_read_part(hid_t dataset, hid_t type, const ckpt_box *part, const ckpt_box *box,
                         void *data) {
    H5_SCOPED in_file = select_part(H5Dget_space(dataset), part, NULL);
    H5_SCOPED in_memory = select_part(h5_new_space(box->ndims, box->count), part, box->start);
    H5_TRY_READ(H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, data));
    return CKPT_OK;
}

ckpt_status h5_write_part(hid_t dataset, hid_t type, const ckpt_box *part, const ckpt_box *box,
                          const void *data) {
    H5_SCOPED in_file = select_part(H5Dget_space(dataset), part, NULL);
    H5_SCOPED in_memory = select_part(h5_new_space(box->ndims, box->count), part, box->start);
    H5_TRY_WRITE(H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, data));
    return CKPT_OK;
}

hid_t h5_new_link_creation(void) {
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    if (H5Pset_char_encoding(links, H5T_CSET_UTF8) < 0) h5_release(&links);
    return links;
}

hid_t h5_new_chunk_cache(size_t bytes) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    if (H5Pset_chunk_cache(access, CHUNK_CACHE_SLOTS, bytes, H5D_CHUNK_CACHE_W0_DEFAULT) < 0)
        h5_release(&access);
    return access;
}
