#include "spill.h"

#include "content.h"
#include "util/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    SMALL_BYTES = 16 << 20, /* such an array is one tile */
    MOST_READS = 2,         /* of the data, above which a scratch file is cheaper */
    BOUNCE_BYTES = 64 << 10
};

/* What reading in one way would take. */
typedef struct {
    const ckpt_box *whole;
    double touched, runs;
} estimate;

static ckpt_status add_to_estimate(void *context, const cli_tile *tile) {
    estimate *e = context;
    e->touched += tile->touched;
    e->runs += (double)cli_box_elements(&tile->box) / (double)cli_run_in(e->whole, &tile->box);
    return CKPT_OK;
}

static inspect_request one_side_of(const inspect_request *request, int side) {
    return (inspect_request){
        .job.coarse = true, .entries = {request->entries[side]}, .box = request->box};
}

/* Gives -1 if no side is worth copying. Else it is the one whose tiles are narrower in the last
 * dimensions, since the other's tiles then take long runs from them. */
static int choose_side(const inspect_scan *scan, const inspect_request *request) {
    const ckpt_entry *entries = request->entries;
    if (!entries->is_array || entries[0].untiled || entries[1].untiled ||
        entries[0].size + entries[1].size <= 2 * SMALL_BYTES)
        return -1;
    inspect_request both = *request;
    both.job.coarse = true;
    estimate together = {.whole = &request->box}, alone[INSPECT_SIDES] = {together, together};
    /* A failure here recurs in the scan, which reports it. */
    if (inspect_plan(scan, &both, add_to_estimate, &together) != CKPT_OK ||
        together.touched <= MOST_READS * ((double)entries[0].size + (double)entries[1].size))
        return -1;
    for (int side = 0; side < INSPECT_SIDES; side++) {
        inspect_request one = one_side_of(request, side);
        (void)inspect_plan(&(inspect_scan){&scan->views[side], .sides = 1}, &one, add_to_estimate,
                           &alone[side]);
    }
    return alone[1].runs > alone[0].runs;
}

/* Gives -1 unless the file lies on a disk, and would leave half of the free space there. */
static int open_scratch(uint64_t size) {
    const char *directory = getenv("TMPDIR");
    int fd = open(directory && *directory ? directory : "/var/tmp",
                  O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    struct statfs info;
    if (fd < 0 || (fstatfs(fd, &info) == 0 && info.f_type != TMPFS_MAGIC &&
                   info.f_type != RAMFS_MAGIC && info.f_bavail / 2 > size / (uint64_t)info.f_bsize))
        return fd;
    (void)close(fd);
    return -1;
}

typedef struct {
    int fd;
    size_t width;
    ckpt_buffer tiles; /* ckpt_box, in the order of the file, where each is dense */
} scratch_file;

static ckpt_status append_tile(void *context, const inspect_tile *tile) {
    scratch_file *file = context;
    ckpt__buffer_add(&file->tiles, tile->box, sizeof *tile->box);
    CKPT_TRY(ckpt__buffer_status(&file->tiles));
    return inspect_write_bytes(file->fd, "a scratch file", tile->pieces->bytes,
                               tile->count * file->width);
}

/* Reads the elements of `box` that lie in `tile`, which starts at the file's element `origin`. */
static ckpt_status read_overlap(const scratch_file *file, const ckpt_box *tile, uint64_t origin,
                                const ckpt_box *box, uint8_t *bytes) {
    uint8_t bounce[BOUNCE_BYTES];
    ckpt_box part = cli_box_clip(tile, box);
    size_t width = file->width, total = cli_box_elements(&part);
    size_t in_file = cli_run_in(tile, &part), in_memory = cli_run_in(box, &part);
    for (size_t first = 0, count = 0; first < total; first += count) {
        count = ckpt__min(in_file - first % in_file, sizeof bounce / width);
        uint64_t offset = (origin + cli_element_in(tile, &part, first)) * width;
        ssize_t got = pread(file->fd, bounce, count * width, (off_t)offset);
        if (got != (ssize_t)(count * width))
            return ckpt__fail_errno(got < 0 ? errno : EIO, "cannot read a scratch file");
        for (size_t at = first, run = 0; at < first + count; at += run) {
            run = ckpt__min(in_memory - at % in_memory, first + count - at);
            memcpy(bytes + cli_element_in(box, &part, at) * width, bounce + (at - first) * width,
                   run * width);
        }
    }
    return CKPT_OK;
}

static ckpt_status read_box(void *context, const ckpt_box *box, uint8_t *bytes) {
    const scratch_file *file = context;
    const ckpt_box *tiles = CKPT_ITEMS(ckpt_box, file->tiles);
    uint64_t origin = 0;
    for (size_t i = 0; i < CKPT_COUNT(ckpt_box, file->tiles); i++) {
        CKPT_TRY(read_overlap(file, &tiles[i], origin, box, bytes));
        origin += cli_box_elements(&tiles[i]);
    }
    return CKPT_OK;
}

static ckpt_status scan_through(inspect_scan *scan, inspect_request request, int side,
                                scratch_file *file) {
    /* Two scans at once would take too much memory. */
    CKPT_TRY(inspect_scan_end(scan, CKPT_OK));
    inspect_scan copier = {&scan->views[side], .sides = 1};
    inspect_request copy = one_side_of(&request, side);
    copy.job = (inspect_job){.take = append_tile, .context = file};
    /* After a failure the arrays are read as they are, which reports any damage. */
    if (inspect_scan_end(&copier, inspect_scan_add(&copier, &copy)) == CKPT_OK)
        request.stand_ins[side] = (inspect_stand_in){read_box, file};
    return inspect_scan_end(scan, inspect_scan_add(scan, &request));
}

ckpt_status inspect_scan_crossing(inspect_scan *scan, const inspect_request *request) {
    int side = choose_side(scan, request);
    int fd = side < 0 ? -1 : open_scratch(request->entries[side].size);
    if (fd < 0) return inspect_scan_add(scan, request);
    scratch_file file = {fd, .width = ckpt_type_size(request->entries[side].type)};
    ckpt_status status = scan_through(scan, *request, side, &file);
    ckpt__buffer_free(&file.tiles);
    (void)close(fd);
    return status;
}
