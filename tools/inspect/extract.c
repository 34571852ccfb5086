/* ckpt-inspect extract: files as files, and arrays as .npy. An entry that fails is named and
 * leaves nothing behind, and the others are still extracted. */
#include "commands.h"
#include "content.h"
#include "tools/common/globs.h"
#include "tools/common/output.h"
#include "tools/common/text.h"
#include "util/fd.h"
#include "util/safe_create.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NPY_SUFFIX ".npy"

/* NumPy's format 1.0: magic, version and a 16-bit length, then a padded Python dictionary. */
enum { NPY_PREAMBLE = 10, NPY_ALIGNMENT = 64, NPY_LONGEST_HEADER = 5 * NPY_ALIGNMENT };

/* The files of a batch are written out together, and only then synced and named. That spares each
 * small file a wait for the disk. */
enum { BATCH_FILES = 64, BATCH_BYTES = 16 << 20 };

typedef struct {
    ckpt_new_file file;
    const char *entry;
    uint64_t bytes;
    int sync_error;
    bool is_named;
} written_file;

typedef struct {
    const inspect_view *view;
    const char *directory, *glob;
    int root;
    ckpt_privacy limit;
    char last[CKPT_MAX_NAME + 1]; /* the name last extracted, whose directories await a sync */
    written_file batch[BATCH_FILES];
    size_t batched;
    uint64_t batched_bytes;
    ckpt_arena names; /* of the batch */
    cli_progress progress;
    inspect_scan scan;
    uint64_t extracted, bytes, missed;
    ckpt_status worst;
} extraction;

static ckpt_status write_npy_header(ckpt_type type, const ckpt_box *box, int fd, const char *name) {
    char header[NPY_LONGEST_HEADER] = "\x93NUMPY\x01";
    char *end = header + sizeof header, *at = header + NPY_PREAMBLE;
    /* Our type names start with NumPy's letter for their kind. */
    char kind = ckpt_type_name(type)[0];
    uint64_t width = ckpt_type_size(type);
    int ndims = box->ndims;
    if (type == CKPT_TEXT) {
        kind = 'S';
        width = box->count[ndims - 1];
        /* NumPy has no strings of width 0. */
        if (width == 0)
            width = 1;
        else
            ndims--;
    }
    at += snprintf(at, (size_t)(end - at),
                   "{'descr': '<%c%" PRIu64 "', 'fortran_order': False, 'shape': (", kind, width);
    for (int d = 0; d < ndims; d++)
        at += snprintf(at, (size_t)(end - at), "%" PRIu64 ",", box->count[d]);
    at += snprintf(at, (size_t)(end - at), ")}");
    size_t size = (size_t)(at - header) / NPY_ALIGNMENT * NPY_ALIGNMENT + NPY_ALIGNMENT;
    memset(at, ' ', (size_t)(end - at));
    header[size - 1] = '\n';
    header[NPY_PREAMBLE - 2] = (char)((size - NPY_PREAMBLE) & 0xff);
    header[NPY_PREAMBLE - 1] = (char)((size - NPY_PREAMBLE) >> 8);
    return inspect_write_bytes(fd, name, header, size);
}

/* With --force, the array and a file of that very name would otherwise replace each other. */
static ckpt_status check_npy_name(const extraction *job, const char *name) {
    ckpt_entry rival;
    ckpt_status status = ckpt_find_entry(job->view->reader, name, &rival);
    if (status != CKPT_OK) return status == CKPT_ENOENT ? CKPT_OK : status;
    if (rival.is_array || !cli_matches(job->glob, name)) return CKPT_OK;
    return CKPT_FAIL(CKPT_EEXIST, "the step also holds a file %s; extract the array alone", name);
}

typedef struct {
    char text[PATH_MAX + CKPT_MAX_NAME + sizeof NPY_SUFFIX];
} full_path;

static full_path path_of(const extraction *job, const char *name, size_t length) {
    full_path path;
    (void)snprintf(path.text, sizeof path.text, "%s/%.*s", job->directory, (int)length, name);
    return path;
}

static ckpt_status spare_containers(const extraction *job, const char *name) {
    full_path path = path_of(job, name, strlen(name));
    if (access(path.text, F_OK) != 0) return CKPT_OK;
    if (!cli_is_source(job->view->path, path.text)) return ckpt_check_idle(path.text);
    return CKPT_FAIL(CKPT_EEXIST, "it would replace the container itself");
}

/* Names come in order, so a directory is complete once the next name lies outside it. */
static ckpt_status sync_directories(extraction *job, const char *next) {
    for (size_t end = strlen(job->last); end-- > 0;)
        if (job->last[end] == '/' && strncmp(job->last, next, end + 1) != 0)
            CKPT_TRY(ckpt__sync_path(path_of(job, job->last, end).text));
    (void)snprintf(job->last, sizeof job->last, "%s", next);
    return CKPT_OK;
}

/* Syncs the root and, if it is new, the directories above it, which may be new too. One that we may
 * not use cannot be new. */
static ckpt_status sync_root(const extraction *job, bool is_new) {
    char path[PATH_MAX];
    CKPT_TRY(ckpt__sync_path(job->directory));
    if (!is_new || !realpath(job->directory, path)) return CKPT_OK;
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        const char *above = *path ? path : "/";
        if (access(above, R_OK | W_OK) != 0) break;
        CKPT_TRY(ckpt__sync_path(above));
    }
    return CKPT_OK;
}

static ckpt_status add_to_batch(extraction *job, const ckpt_entry *entry) {
    char name[CKPT_MAX_NAME + sizeof NPY_SUFFIX];
    (void)snprintf(name, sizeof name, "%s%s", entry->name, entry->is_array ? NPY_SUFFIX : "");
    ckpt_box box = inspect_whole_box(entry);
    if (entry->is_array) CKPT_TRY(inspect_chosen_box(job->view->call, entry, &box));
    if (entry->is_array) CKPT_TRY(check_npy_name(job, name));
    /* NumPy has no bfloat16, and a float holds each one exactly. */
    ckpt_type type = entry->type == CKPT_BF16 ? CKPT_F32 : inspect_element_type(entry);

    written_file *next = &job->batch[job->batched];
    *next = (written_file){.entry = ckpt__arena_text(&job->names, entry->name),
                           .bytes = inspect_bytes_in(entry, &box)};
    const char *kept_name = ckpt__arena_text(&job->names, name);
    if (!next->entry || !kept_name) return CKPT_NO_MEMORY();
    bool force = cli_has(job->view->call, &cli_force_option);
    if (force) CKPT_TRY(spare_containers(job, name));
    CKPT_TRY(ckpt__create_below(job->root, kept_name, force, &next->file));
    int fd = next->file.fd;
    ckpt_status status = cli_restrict(fd, &job->limit);
    if (status == CKPT_OK && entry->is_array) status = write_npy_header(type, &box, fd, name);
    if (status == CKPT_OK) status = inspect_write_content(&job->scan, entry, &box, type, fd, name);
    if (status != CKPT_OK) return ckpt__finish_below(&next->file, status);
    (void)sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    job->batched++;
    job->batched_bytes += next->bytes;
    return CKPT_OK;
}

/* Gives CKPT_OK unless the failure would recur for every later entry. */
static ckpt_status skip(extraction *job, const char *entry, ckpt_status status) {
    if (status == CKPT_OK || status == CKPT_ENOSPC || status == CKPT_ENOMEM ||
        status == CKPT_ESTALE)
        return status;
    cli_warn(job->view->call, "skipped %s: %s", entry, ckpt_last_error());
    job->missed++;
    if (job->worst == CKPT_OK || job->worst == CKPT_ECORRUPT) job->worst = status;
    return CKPT_OK;
}

static ckpt_status name_file(extraction *job, written_file *written) {
    int cause = written->sync_error;
    ckpt_status status = ckpt__finish_below(
        &written->file,
        cause == 0 ? CKPT_OK : ckpt__fail_errno(cause, "cannot sync %s", written->file.name));
    if (status != CKPT_OK) return skip(job, written->entry, status);
    job->extracted++;
    job->bytes += written->bytes;
    written->is_named = true;
    return CKPT_OK;
}

static ckpt_status finish_batch(extraction *job) {
    ckpt_failure first = {0};
    for (size_t i = 0; i < job->batched; i++)
        if (fsync(job->batch[i].file.fd) != 0) job->batch[i].sync_error = errno;
    for (size_t i = 0; i < job->batched; i++)
        (void)ckpt__remember(&first, name_file(job, &job->batch[i]));
    for (size_t i = 0; i < job->batched; i++)
        if (job->batch[i].is_named)
            (void)ckpt__remember(&first, sync_directories(job, job->batch[i].entry));
    job->batched = job->batched_bytes = 0;
    ckpt__arena_free(&job->names);
    return ckpt__recall(&first);
}

/* Of a file "a" and a file "a/b", the first gets its name. */
static bool lies_below_batch(const extraction *job, const char *entry) {
    for (size_t i = 0; i < job->batched; i++) {
        size_t length = strlen(job->batch[i].file.name);
        if (strncmp(entry, job->batch[i].file.name, length) == 0 && entry[length] == '/')
            return true;
    }
    return false;
}

static ckpt_status extract_or_report(void *context, const ckpt_entry *entry) {
    extraction *job = context;
    if (job->batched == 0 || job->batched == BATCH_FILES || job->batched_bytes >= BATCH_BYTES ||
        lies_below_batch(job, entry->name))
        CKPT_TRY(finish_batch(job));
    return skip(job, entry->name, add_to_batch(job, entry));
}

static ckpt_status add_size(void *total, const ckpt_entry *entry) {
    *(uint64_t *)total += entry->size;
    return CKPT_OK;
}

static ckpt_status extract(inspect_view *view) {
    const char *directory = view->call->operands[1];
    extraction job = {.view = view,
                      .directory = directory,
                      .glob = view->call->operands[2],
                      .limit = cli_access_of(view->path)};
    job.scan = (inspect_scan){view, 1, .progress = &job.progress};
    CKPT_TRY(inspect_check_box(view->call));
    CKPT_TRY(inspect_chosen_threads(view->call, &(unsigned){0}));
    uint64_t total = job.glob ? 0 : ckpt_reader_step(view->reader)->bytes;
    if (job.glob) CKPT_TRY(cli_each_match(view->reader, job.glob, add_size, &total));
    /* The umask protects directories, and files from the moment that they are created. */
    umask(umask(0) | ckpt__privacy_denied(&job.limit));
    bool is_new = access(directory, F_OK) != 0;
    CKPT_TRY(ckpt__open_root(directory, &job.root));
    job.progress = cli_progress_start(view->call, "extracting", total);
    ckpt_status status = cli_each_match(view->reader, job.glob, extract_or_report, &job);
    ckpt_failure first = {0};
    (void)ckpt__remember(&first, inspect_scan_end(&job.scan, status));
    (void)ckpt__remember(&first, finish_batch(&job));
    (void)ckpt__remember(&first, sync_directories(&job, ""));
    (void)ckpt__remember(&first, sync_root(&job, is_new));
    status = ckpt__recall(&first);
    cli_progress_clear(&job.progress);
    (void)close(job.root);
    printf("extracted %s (%s) of step %" PRId64 " into %s\n",
           cli_count(job.extracted, "entry", "entries").text, cli_size(job.bytes).text,
           ckpt_reader_step(view->reader)->number, CLI_ESCAPED(directory));
    if (status != CKPT_OK || job.missed == 0) return status;
    bool may_force = job.worst == CKPT_EEXIST && !cli_has(view->call, &cli_force_option);
    return CKPT_FAIL(job.worst, "%s not extracted%s",
                     cli_count(job.missed, "entry was", "entries were").text,
                     may_force ? "; --force replaces files that exist" : "");
}

static cli_exit run(const cli_call *call) {
    return inspect_with_step(call, extract);
}

const cli_command inspect_extract = {
    .name = "extract",
    .operands = "FILE DIR [GLOB]",
    .summary = "unpack a step: files as files, arrays as NAME.npy",
    .details = "DIR is created if it is absent. No symbolic link inside it is followed. A damaged\n"
               "entry is named and skipped, and the others are extracted. --box cuts each array;\n"
               "files come whole.",
    .examples = "ckpt-inspect extract run.ckpt out --step 100\n"
                "ckpt-inspect extract run.ckpt out 'fields/*' --box 0:64,0:64 --force",
    .options = {&cli_step_option, &inspect_box_option, &cli_force_option, &inspect_threads_option},
    .run = run};
