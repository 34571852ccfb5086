/* Bulk transfers are independent, contiguous, blocking MPI-IO calls on MPI_COMM_SELF: the only
 * form that neither hangs nor reports false success on a full disk, and that touches no other
 * byte. All else uses the file's own descriptor. MPI_File_sync in particular does not always reach
 * fsync, and small records are not worth an MPI_File_open. */
#include "mpi_driver.h"

#include "src/storage/lustre.h"
#include "util/bytes.h"
#include "util/fd.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

enum { SMALLEST_BULK = 64 << 10, LARGEST_CALL = 1 << 30 };

#define POSIX (&ckpt__posix_driver)

static bool set_hint(MPI_Info info, const char *key, const char *value) {
    return strlen(key) < MPI_MAX_INFO_KEY && strlen(value) < MPI_MAX_INFO_VAL &&
           MPI_Info_set(info, key, value) == MPI_SUCCESS;
}

/* A failed open goes to the handler of MPI_FILE_NULL, which the program may have made fatal. */
static int try_open(MPI_Comm comm, const char *path, int mode, MPI_Info info, MPI_File *out) {
    MPI_Errhandler theirs = MPI_ERRHANDLER_NULL;
    int code = MPI_File_get_errhandler(MPI_FILE_NULL, &theirs);
    if (code != MPI_SUCCESS) return code;
    bool differs = theirs != MPI_ERRORS_RETURN;
    if (differs) MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    code = MPI_File_open(comm, path, mode, info, out);
    if (differs) MPI_File_set_errhandler(MPI_FILE_NULL, theirs);
    MPI_Errhandler_free(&theirs);
    return code;
}

static ckpt_status open_with_hints(MPI_Comm comm, const char *path, int mode, const char *hints,
                                   MPI_File *out) {
    MPI_Info info = MPI_INFO_NULL;
    if (MPI_Info_create(&info) != MPI_SUCCESS) return CKPT_NO_MEMORY();
    /* ROMIO allocates this buffer for each handle, but only collective calls use it. */
    bool set = comm != MPI_COMM_SELF || set_hint(info, "cb_buffer_size", "65536");
    for (const char *key = hints; *key; key = ckpt__next_hint(key)) {
        const char *value = ckpt__hint_value(key);
        set &= set_hint(info, key, value);
        /* Open MPI 4.1 knows the standard's striping hints by other names. */
        if (strcmp(key, "striping_unit") == 0) set &= set_hint(info, "stripe_size", value);
        if (strcmp(key, "striping_factor") == 0) set &= set_hint(info, "stripe_width", value);
    }
    ckpt__plug_standard_fds();
    int code = set ? try_open(comm, path, mode, info, out) : MPI_ERR_INFO;
    MPI_Info_free(&info);
    if (code == MPI_SUCCESS) {
        MPI_File_set_errhandler(*out, MPI_ERRORS_RETURN);
        return CKPT_OK;
    }
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, reason, &length);
    return CKPT_FAIL(CKPT_EIO, "MPI-IO cannot open the file (%s); leave out the mpi.KEY options",
                     reason);
}

/* ROMIO misreads a ':', and Open MPI overruns a buffer on a long path. */
static bool suits_mpi(const char *path) {
    return !strchr(path, ':') && strlen(path) <= CKPT_LONGEST_MPI_PATH;
}

bool ckpt__mpi_has_hints(const ckpt_options *options, bool for_layout) {
    for (const char *key = options->hints; *key; key = ckpt__next_hint(key))
        if ((ckpt__is_layout_hint(key) || strncasecmp(key, "strip", 5) == 0) == for_layout)
            return true;
    return false;
}

static bool is_named(const ckpt_descriptor *file, const char *path) {
    ckpt_file_info ours, named;
    return POSIX->stat(POSIX, file, NULL, &ours) == 0 &&
           POSIX->stat(POSIX, NULL, path, &named) == 0 && ours.device == named.device &&
           ours.inode == named.inode;
}

bool ckpt__mpi_name_of(const ckpt_descriptor *file, ckpt_mpi_path *path) {
    *path = (ckpt_mpi_path){""};
    return readlink(ckpt__alias_of(file->fd).text, path->text, sizeof path->text - 1) > 0 &&
           suits_mpi(path->text) && is_named(file, path->text);
}

ckpt_status ckpt__mpi_open(MPI_Comm comm, const char *path, const ckpt_descriptor *file,
                           MPI_File *out) {
    int mode = file->access == CKPT_ACCESS_READ ? MPI_MODE_RDONLY : MPI_MODE_RDWR;
    return open_with_hints(comm, path, mode, file->options->hints, out);
}

/* Without a name that MPI can use, the alias's refusal stands. */
static ckpt_status open_by_name(const ckpt_descriptor *file, ckpt_status refusal, MPI_File *out) {
    ckpt_mpi_path path;
    if (!ckpt__mpi_name_of(file, &path)) return suits_mpi(path.text) ? CKPT_OK : refusal;
    ckpt_status status = ckpt__mpi_open(MPI_COMM_SELF, path.text, file, out);
    if (is_named(file, path.text)) return status;
    /* The file has been renamed or replaced, so only the descriptor leads to it. */
    if (status == CKPT_OK) MPI_File_close(out);
    *out = MPI_FILE_NULL;
    return CKPT_OK;
}

/* MPI gets the descriptor's alias, since Open MPI litters the directory of a path. Some drivers
 * refuse an alias. The handle is then MPI_FILE_NULL, and the descriptor moves the same bytes in the
 * same calls, unless there are hints that only MPI can apply. */
static ckpt_status need_handle(ckpt_descriptor *file) {
    if (file->extra) return CKPT_OK;
    MPI_File handle = MPI_FILE_NULL, *kept = malloc(sizeof(MPI_File));
    if (!kept) return CKPT_NO_MEMORY();
    ckpt_status status =
        ckpt__mpi_open(MPI_COMM_SELF, ckpt__alias_of(file->fd).text, file, &handle);
    if (status != CKPT_OK) {
        handle = MPI_FILE_NULL;
        status = ckpt__mpi_has_hints(file->options, false) ? open_by_name(file, status, &handle)
                                                           : CKPT_OK;
    }
    *kept = handle;
    if (status == CKPT_OK)
        file->extra = kept;
    else
        free(kept);
    return status;
}

static MPI_File handle_of(const ckpt_descriptor *file) {
    return file->extra ? *(MPI_File *)file->extra : MPI_FILE_NULL;
}

/* Striping hints act only if MPI itself creates the file, which takes a path that it can read. */
static ckpt_status create_with_hints(const char *path, ckpt_descriptor *file) {
    if (!suits_mpi(path))
        return CKPT_FAIL(CKPT_EARG,
                         "MPI-IO cannot stripe a path that holds ':' or is over %d bytes "
                         "long; stripe the directory instead",
                         CKPT_LONGEST_MPI_PATH);
    MPI_File handle = MPI_FILE_NULL;
    CKPT_TRY(open_with_hints(MPI_COMM_SELF, path, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_EXCL,
                             file->options->hints, &handle));
    MPI_File_close(&handle);
    if (file->is_private) (void)chmod(path, 0600);
    file->access = CKPT_ACCESS_WRITE;
    return POSIX->open(POSIX, path, file);
}

/* On Lustre the POSIX driver applies the hints. Open MPI would create the file for its layout, and
 * then fail on MPI_MODE_EXCL. */
static ckpt_status mpi_open(const ckpt_driver *d, const char *path, ckpt_descriptor *file) {
    if (file->access == CKPT_ACCESS_CREATE && ckpt__mpi_has_hints(file->options, true) &&
        !ckpt__is_on_lustre(path))
        return create_with_hints(path, file);
    return POSIX->open(d, path, file);
}

static void mpi_close(const ckpt_driver *d, ckpt_descriptor *file) {
    if (handle_of(file) != MPI_FILE_NULL) MPI_File_close(file->extra);
    free(file->extra);
    POSIX->close(d, file);
}

/* Under FUSE, each descriptor may have a cache of its own, as with MooseFS. A sync of ours would
 * then leave what MPI-IO had written in memory. */
static bool is_bulk(const ckpt_descriptor *file, size_t size) {
    return size >= SMALLEST_BULK && size <= LARGEST_CALL && !file->in_background &&
           file->options->io != CKPT_IO_POSIX && !file->is_fuse;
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
    bool bulk = is_bulk(file, size);
    if (bulk) CKPT_TRY(need_handle(file));
    if (bulk && handle_of(file) != MPI_FILE_NULL) {
        MPI_Status status;
        int code = MPI_File_read_at(handle_of(file), (MPI_Offset)offset, data, (int)size, MPI_BYTE,
                                    &status);
        *got = size;
        if (moved_all(code, &status, size)) return CKPT_OK;
    }
    return POSIX->read(d, file, offset, data, size, got);
}

static ckpt_status mpi_write(const ckpt_driver *d, ckpt_descriptor *file, uint64_t offset,
                             const void *data, size_t size) {
    bool bulk = is_bulk(file, size);
    if (bulk) CKPT_TRY(need_handle(file));
    if (bulk && handle_of(file) != MPI_FILE_NULL) {
        MPI_Status status;
        int code = MPI_File_write_at(handle_of(file), (MPI_Offset)offset, data, (int)size, MPI_BYTE,
                                     &status);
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
    driver.join = ckpt__mpi_join;
    driver.leave = ckpt__mpi_leave;
    driver.read_all = ckpt__mpi_read_all;
    driver.write_all = ckpt__mpi_write_all;
    return driver;
}
