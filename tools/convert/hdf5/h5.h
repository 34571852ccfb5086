/* HDF5 in the terms of this project: statuses, element types and boxes. */
#ifndef CKPT_TOOLS_HDF5_H5_H
#define CKPT_TOOLS_HDF5_H5_H

#include "util/bytes.h"

#include <hdf5.h>

/* An identifier of any kind that is closed when its block ends. A negative one is left alone. */
#define H5_SCOPED __attribute__((cleanup(h5_release))) hid_t
void h5_release(hid_t *id);

/* Each returns from the calling function if an HDF5 result is negative. Use it before the next
 * HDF5 call, which forgets the cause. A read that fails for no reason of the system's is damage. */
#define H5_TRY_READ(result) CKPT_TRY((result) < 0 ? h5_failure(CKPT_ECORRUPT) : CKPT_OK)
#define H5_TRY_WRITE(result) CKPT_TRY((result) < 0 ? h5_failure(CKPT_EIO) : CKPT_OK)
/* Makes HDF5's last error ours. Gives the status of its errno, or else `otherwise`. */
ckpt_status h5_failure(ckpt_status otherwise);

/* Closes what was written to, and so reports the writes that HDF5 had put off. Gives `status` if
 * that is a failure. */
ckpt_status h5_close_written(hid_t *id, ckpt_status status);

void h5_register_lzf(void);

/* A new file access list, whose caches stay small however many objects the file has. */
hid_t h5_new_file_access(void);

/* A new type for elements in this machine's memory. Complex numbers are as h5py has them: a
 * compound of "r" and "i". CKPT_TEXT is a string of one byte. */
hid_t h5_new_type(ckpt_type type);
/* A new type for strings; `size` may be H5T_VARIABLE. */
hid_t h5_new_string_type(size_t size, H5T_str_t padding, H5T_cset_t characters);
/* A new type for an array of text: strings of this width or, if that is 0, netCDF's characters. */
hid_t h5_new_text_type(size_t width);
/* A new type for CKPT_F16 in four bytes, which readers take as a float. */
hid_t h5_new_padded_half_type(void);
/* As H5Tequal(), which overlooks the character set and padding of variable-length strings. */
bool h5_same_type(hid_t a, hid_t b);
/* The type and dataspace that to-hdf5 gives an attribute of a container, both new. */
void h5_new_attr_form(const ckpt_attr *attr, const void *values, hid_t *type, hid_t *space);

/* Adds a type, or a dataspace with its selection, in HDF5's own encoding. */
ckpt_status h5_encode(hid_t id, ckpt_buffer *out);
/* Gives a new identifier of this kind; negative if the bytes are not sound. */
hid_t h5_decode(H5I_type_t kind, ckpt_cursor *in);
/* The same for a dataspace's shape and maximum shape alone, in far fewer bytes. */
ckpt_status h5_put_space(hid_t space, ckpt_buffer *out);
hid_t h5_take_space(ckpt_cursor *in);
bool h5_can_grow(hid_t space);

/* hsize_t is as wide as uint64_t, but need not be the same type. */
typedef struct {
    hsize_t along[CKPT_MAX_DIMS];
} h5_extent;

h5_extent h5_extent_of(int ndims, const uint64_t *values);
/* HDF5 counts a dataset's elements in a signed number of 64 bits, and does not check it. */
bool h5_can_count(const ckpt_box *whole);
/* A new dataspace; with no dimensions, a scalar. */
hid_t h5_new_space(int ndims, const uint64_t *extent);

/* HDF5 holds some 6 KiB for each chunk that one transfer meets. */
enum { CHUNKS_PER_TRANSFER = 1024 };

/* Both move `part` of a dataset to or from `data`, which holds all of `box` densely. */
ckpt_status h5_read_part(hid_t dataset, hid_t type, const ckpt_box *part, const ckpt_box *box,
                         void *data);
ckpt_status h5_write_part(hid_t dataset, hid_t type, const ckpt_box *part, const ckpt_box *box,
                          const void *data);
/* A new link creation list, for names in UTF-8. */
hid_t h5_new_link_creation(void);
/* A new dataset access list, whose cache holds `bytes` of chunks. */
hid_t h5_new_chunk_cache(size_t bytes);

#endif
