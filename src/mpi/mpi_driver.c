/* Bulk transfers are independent, contiguous, blocking MPI-IO calls on MPI_COMM_SELF: the only
 * form that neither hangs nor reports false success on a full disk, and that touches no other
 * byte. All else uses the file's own descriptor. MPI_File_sync in particular does not always reach
 * fsync, and small records are not worth an MPI_File_open. */
#include "mpi_driver.h"

#include "util/bytes.h"
#include "util/fd.h"

#include <stdlib.h>

enum { SMALLEST_BULK = 64 << 10, LARGEST_CALL = 1 << 30, LONGEST_MPI_PATH = 230 };

#define POSIX (&ckpt__posix_driver)

static bool set_hint(MPI_Info info, const char *key, const char *value) {
    return strlen(key) < MPI_MAX_INFO_KEY && strlen(value) < MPI_MAX_INFO_VAL &&
           MPI_Info_set(info, key, value) == MPI_SUCCESS;
}

static ckpt_status open_with_hints(const char *path, int mode, const char *hints, MPI_File *out) {
    MPI_Info info = MPI_INFO_NULL;
    if (MPI_Info_create(&info) != MPI_SUCCESS) return CKPT_NO_MEMORY();
    /* ROMIO allocates this buffer for each handle, and we make no collective call. */
    bool set = set_hint(info, "cb_buffer_size", "65536");
    for (const char *key = hints; *key;) {
        const char *value = key + strlen(key) + 1;
        set &= set_hint(info, key, value);
        /* Open MPI 4.1 knows the standard's striping hints by other names. */
        if (strcmp(key, "striping_unit") == 0) set &= set_hint(info, "stripe_size", value);
        if (strcmp(key, "striping_factor") == 0) set &= set_hint(info, "stripe_width", value);
        key = value + strlen(value) + 1;
    }
    ckpt__plug_standard_fds();
    int code = set ? MPI_File_open(MPI_COMM_SELF, path, mode, info, out) : MPI_ERR_INFO;
    MPI_Info_free(&info);
    if (code == MPI_SUCCESS) {
        MPI_File_set_errhandler(*out, MPI_ERRORS_RETURN);
        return CKPT_OK;
    }
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, reason, &length);
    return CKPT_FAIL(CKPT_EIO, "MPI-IO cannot open the file (%s); try the option io=posix", reason);
}

/* MPI gets the descriptor's alias, never the path: ROMIO misreads a ':', Open MPI overruns a buffer
 * on a long path and litters the directory, and a rename could put another file there. */
static ckpt_status need_handle(ckpt_descriptor *file) {
    if (file->extra) return CKPT_OK;
    MPI_File *handle = malloc(sizeof(MPI_File));
    if (!handle) return CKPT_NO_MEMORY();
    int mode = file->access == CKPT_ACCESS_READ ? MPI_MODE_RDONLY : MPI_MODE_RDWR;
    ckpt_status status =
        open_with_hints(ckpt__alias_of(file->fd).text, mode, file->options->hints, handle);
    if (status == CKPT_OK)
        file->extra = handle;
    else
        free(handle);
    return status;
}

/* Striping hints act only if MPI itself creates the file, which takes a path that it can read. */
static ckpt_status create_with_hints(const char *path, ckpt_descriptor *file) {
    if (strchr(path, ':') || strlen(path) > LONGEST_MPI_PATH)
        return CKPT_FAIL(CKPT_EARG,
                         "MPI-IO cannot stripe a path that holds ':' or is over %d bytes "
                         "long; stripe the directory instead",
                         LONGEST_MPI_PATH);
    MPI_File handle = MPI_FILE_NULL;
    CKPT_TRY(open_with_hints(path, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL,
                             file->options->hints, &handle));
    MPI_File_close(&handle);
    file->access = CKPT_ACCESS_WRITE;
    return POSIX->open(POSIX, path, file);
}

static bool sets_striping(const ckpt_options *options) {
    for (const char *word = options->hints; *word; word += strlen(word) + 1)
        if (strncmp(word, "strip", 5) == 0) return !options->posix_io;
    return false;
}

static ckpt_status mpi_open(const ckpt_driver *d, const char *path, ckpt_descriptor *file) {
    if (file->access == CKPT_ACCESS_CREATE && sets_striping(file->options))
        return create_with_hints(path, file);
    return POSIX->open(d, path, file);
}

static void mpi_close(const ckpt_driver *d, ckpt_descriptor *file) {
    if (file->extra) MPI_File_close(file->extra);
    free(file->extra);
    POSIX->close(d, file);
}

/* Under FUSE, each descriptor may have a cache of its own, as with MooseFS. A sync of ours would
 * then leave what MPI-IO had written in memory. */
static bool is_bulk(const ckpt_descriptor *file, size_t size) {
    return size >= SMALLEST_BULK && size <= LARGEST_CALL && !file->in_background &&
           !file->options->posix_io && !file->is_fuse;
}

/* Open MPI reports a full disk only by a short count. */
static bool moved_all(int code, MPI_Status *status, size_t size) {
    int count = 0;
    return code == MPI_SUCCESS && MPI_Get_count(status, MPI_BYTE, &count) == MPI_SUCCESS &&
           (size_t)count == size;
}

/* MPI hides errno, so a transfer that falls short is repeated on the descriptor for its cause. */
static ckpt_status mpi_read(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                            void *data, size_t size, size_t *got) {
    if (is_bulk(file, size)) {
        CKPT_TRY(need_handle(file));
        MPI_Status status;
        int code = MPI_File_read_at(*(MPI_File *)file->extra, (MPI_Offset)offset, data, (int)size,
                                    MPI_BYTE, &status);
        *got = size;
        if (moved_all(code, &status, size)) return CKPT_OK;
    }
    return POSIX->read(d, file, offset, data, size, got);
}

static ckpt_status mpi_write(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                             const void *data, size_t size) {
    if (is_bulk(file, size)) {
        CKPT_TRY(need_handle(file));
        MPI_Status status;
        int code = MPI_File_write_at(*(MPI_File *)file->extra, (MPI_Offset)offset, data, (int)size,
                                     MPI_BYTE, &status);
        if (moved_all(code, &status, size)) return CKPT_OK;
    }
    return POSIX->write(d, file, offset, data, size);
}

ckpt_driver ckpt__mpi_driver(void) {
    ckpt_driver driver = ckpt__posix_driver;
    driver.open = mpi_open;
    driver.close = mpi_close;
    driver.read = mpi_read;
    driver.write = mpi_write;
    return driver;
}
