#include "sources.h"

#include "util/paths.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    FILTER_NAME_BYTES = 64,
    MAX_NESTING = 16,
    /* How far past the last of a run of numbered sources a further one is looked for. */
    LONGEST_GAP = 64
};

int sources_free_descriptor(void) {
    int fd = open("/", O_PATH | O_CLOEXEC);
    if (fd >= 0) (void)close(fd);
    return fd;
}

ckpt_status sources_too_many(void) {
    return CKPT_FAIL(CKPT_EVERSION, "it is virtual, and needs more source files open at once than "
                                    "are allowed; raise the limit with ulimit -n");
}

static ckpt_status check_filters(hid_t creation) {
    int count = H5Pget_nfilters(creation);
    for (int i = 0; i < count; i++) {
        char name[FILTER_NAME_BYTES] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        H5_TRY_READ(filter);
        if (H5Zfilter_avail(filter) <= 0)
            return CKPT_FAIL(CKPT_EVERSION,
                             "it needs HDF5 filter %d (%s); set HDF5_PLUGIN_PATH to the directory "
                             "of that plugin",
                             filter, name);
    }
    return CKPT_OK;
}

/* In a source's names "%b" stands for its number, and "%%" for "%". Tells whether "%b" occurs. */
static bool expand(const char *pattern, size_t number, char name[PATH_MAX]) {
    bool numbered = false;
    size_t length = 0;
    for (const char *c = pattern; *c && length < PATH_MAX - sizeof "18446744073709551615"; c++) {
        if (*c == '%' && c[1] && *++c == 'b') {
            length += (size_t)snprintf(name + length, PATH_MAX - length, "%zu", number);
            numbered = true;
        } else {
            name[length++] = *c;
        }
    }
    name[length] = '\0';
    return numbered;
}

/* The first file that opens, of those that HDF5 tries and in its order. */
static hid_t open_source_file(hid_t dataset, const char *name) {
    if (strcmp(name, ".") == 0) return H5Iget_file_id(dataset);
    char parent[PATH_MAX] = "";
    (void)H5Fget_name(dataset, parent, sizeof parent);
    ckpt_arena paths = {0};
    const char *directory = ckpt__path_directory(&paths, parent);
    const char *relative = name[0] == '/' ? ckpt__path_base(name) : name;
    const char *places[] = {name[0] == '/' ? name : NULL,
                            directory ? ckpt__path_join(&paths, directory, relative) : NULL,
                            relative};
    H5_SCOPED access = h5_new_file_access();
    hid_t file = H5I_INVALID_HID;
    for (size_t i = 0; file < 0 && i < sizeof places / sizeof *places; i++)
        if (places[i]) file = H5Fopen(places[i], H5F_ACC_RDONLY, access);
    ckpt__arena_free(&paths);
    return file;
}

/* Whether the source is smaller than the part that the mapping takes from it. */
static bool falls_short(hid_t creation, size_t index, hid_t source) {
    H5_SCOPED taken = H5Pget_virtual_srcspace(creation, index);
    H5_SCOPED space = H5Dget_space(source);
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK], extent[H5S_MAX_RANK];
    if (H5Sget_select_type(taken) != H5S_SEL_HYPERSLABS ||
        H5Sget_select_bounds(taken, low, high) < 0)
        return false;
    int ndims = H5Sget_simple_extent_dims(space, extent, NULL);
    if (ndims != H5Sget_simple_extent_ndims(taken)) return false;
    for (int d = 0; d < ndims; d++)
        if (high[d] != H5S_UNLIMITED && high[d] >= extent[d]) return true;
    return false;
}

static ckpt_status check_dataset(hid_t dataset, int depth);

static ckpt_status check_mapping(hid_t dataset, hid_t creation, size_t index, int depth) {
    char file_pattern[PATH_MAX] = "", name_pattern[PATH_MAX] = "", path[PATH_MAX], name[PATH_MAX];
    H5_TRY_READ(H5Pget_virtual_filename(creation, index, file_pattern, PATH_MAX - 1));
    H5_TRY_READ(H5Pget_virtual_dsetname(creation, index, name_pattern, PATH_MAX - 1));
    /* Numbered sources end with the last that exists, but HDF5 stops at the first that does not. */
    size_t found = 0;
    for (size_t number = 0; number <= found + LONGEST_GAP; number++) {
        bool numbered = expand(file_pattern, number, path);
        numbered |= expand(name_pattern, number, name);
        H5_SCOPED file = open_source_file(dataset, path);
        H5_SCOPED source = H5Dopen2(file, name, H5P_DEFAULT);
        if (source < 0 && sources_free_descriptor() < 0) return sources_too_many();
        if (source < 0 && numbered && found > 0) continue;
        if (source < 0 || number > found) {
            (void)expand(file_pattern, found, path);
            (void)expand(name_pattern, found, name);
            return CKPT_FAIL(CKPT_EVERSION, "it is virtual, and its source %s in %s is missing",
                             name, path);
        }
        ckpt_status status = check_dataset(source, depth + 1);
        if (status == CKPT_OK && falls_short(creation, index, source))
            status = CKPT_FAIL(CKPT_EVERSION, "it is too small");
        CKPT_TRY(ckpt__context(status, "its source %s in %s", name, path));
        if (!numbered) break;
        found++;
    }
    return CKPT_OK;
}

static ckpt_status check_dataset(hid_t dataset, int depth) {
    if (depth > MAX_NESTING) return CKPT_FAIL(CKPT_EVERSION, "its sources form a circle");
    H5_SCOPED creation = H5Dget_create_plist(dataset);
    H5_TRY_READ(creation);
    /* HDF5 reads past the end of such a file as zeros, and it may be any file of the user's. */
    if (H5Pget_external_count(creation) > 0)
        return CKPT_FAIL(CKPT_EVERSION, "its values lie in raw files outside the HDF5 file; "
                                        "h5repack -l CONTI brings them in");
    size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5_TRY_READ(H5Pget_virtual_count(creation, &mappings));
    for (size_t i = 0; i < mappings; i++)
        CKPT_TRY(check_mapping(dataset, creation, i, depth));
    return check_filters(creation);
}

ckpt_status sources_check(hid_t dataset) {
    return check_dataset(dataset, 0);
}
