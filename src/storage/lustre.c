/* The numbers and structures are those of lustre_user.h, which only Lustre's clients install. */
#include "lustre.h"

#include "util/bytes.h"
#include "util/caches.h"
#include "util/fd.h"
#include "util/paths.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#define LAYOUT_ATTRIBUTE "lustre.lov"
#define SET_LAYOUT _IOW('f', 154, long)   /* LL_IOC_LOV_SETSTRIPE */
#define DELAY_LAYOUT (O_NOCTTY | O_ASYNC) /* O_LOV_DELAY_CREATE */

enum {
    PLAIN = 0x0BD10BD0,
    IN_POOL = 0x0BD30BD0,
    COMPOSITE = 0x0BD60BD0,
    ALL_TARGETS = 0xFFFF,
    ANY_TARGET = 0xFFFF,
    /* Components that take no writes: LCME_FL_STALE, LCME_FL_EXTENSION and LCME_FL_PARITY. */
    NOT_FOR_DATA = 0x01 | 0x40 | 0x80
};

/* lov_user_md_v1, which is also how a layout in a pool begins. */
typedef struct {
    uint32_t magic, pattern;
    uint64_t object[2];
    uint32_t stripe_size;
    uint16_t stripe_count, first_target;
} plain_layout;

/* lov_comp_md_v1. Its components follow it. */
typedef struct {
    uint32_t magic, size, generation;
    uint16_t flags, component_count;
    uint8_t unused[16];
} composite_layout;

/* lov_comp_md_entry_v1. The component's plain layout lies at `offset` in the attribute. */
typedef struct {
    uint32_t id, flags;
    uint64_t start, end;
    uint32_t offset, size;
    uint8_t unused[16];
} component;

_Static_assert(sizeof(plain_layout) == 32 && sizeof(composite_layout) == 32 &&
                   sizeof(component) == 48,
               "Lustre's structures are packed");

static bool copy_out(ckpt_slice attribute, size_t offset, void *out, size_t size) {
    if (offset > attribute.size || size > attribute.size - offset) return false;
    memcpy(out, attribute.data + offset, size);
    return true;
}

static ckpt_stripes stripes_at(ckpt_slice attribute, size_t offset) {
    plain_layout layout;
    if (!copy_out(attribute, offset, &layout, sizeof layout) ||
        (layout.magic != PLAIN && layout.magic != IN_POOL))
        return (ckpt_stripes){0};
    return (ckpt_stripes){layout.stripe_size, layout.stripe_count};
}

/* The ioctl that gets a layout gives only the last component that has been written so far. */
ckpt_stripes ckpt__lustre_stripes(int fd) {
    uint8_t bytes[XATTR_SIZE_MAX];
    ssize_t size = fgetxattr(fd, LAYOUT_ATTRIBUTE, bytes, sizeof bytes);
    ckpt_slice attribute = {bytes, size > 0 ? (size_t)size : 0};
    composite_layout head;
    if (!copy_out(attribute, 0, &head, sizeof head) || head.magic != COMPOSITE)
        return stripes_at(attribute, 0);
    for (size_t i = head.component_count; i-- > 0;) {
        component part;
        if (copy_out(attribute, sizeof head + i * sizeof part, &part, sizeof part) &&
            !(part.flags & NOT_FOR_DATA))
            return stripes_at(attribute, part.offset);
    }
    return (ckpt_stripes){0};
}

/* Gives -1 unless the directory of `path` is on Lustre. */
static int open_directory(const char *path) {
    char directory[PATH_MAX];
    (void)snprintf(directory, sizeof directory, "%.*s.", (int)(ckpt__path_base(path) - path), path);
    int fd = ckpt__open_fd(directory, O_PATH | O_DIRECTORY, 0);
    if (fd < 0 || ckpt__file_system_of(fd) == CKPT_LUSTRE_MAGIC) return fd;
    close(fd);
    return -1;
}

bool ckpt__is_on_lustre(const char *path) {
    int directory = open_directory(path);
    if (directory >= 0) close(directory);
    return directory >= 0;
}

/* Gives 0 or an errno. Any layout but a plain one is too long, which is ERANGE. */
static int read_default(int directory, plain_layout *out) {
    *out = (plain_layout){0};
    return getxattr(ckpt__alias_of(directory).text, LAYOUT_ATTRIBUTE, out, sizeof *out) < 0 ? errno
                                                                                            : 0;
}

/* Moves `*directory` to its parent, unless it is the root of its mount. */
static bool climb(int *directory) {
    struct stat here, above;
    int parent = ckpt__open_at(*directory, "..", O_PATH | O_DIRECTORY, 0);
    if (parent < 0) return false;
    bool moves = fstat(*directory, &here) == 0 && fstat(parent, &above) == 0 &&
                 above.st_dev == here.st_dev && above.st_ino != here.st_ino;
    close(moves ? *directory : parent);
    if (moves) *directory = parent;
    return moves;
}

/* A directory with no layout of its own reports the root's. That is no choice made for
 * checkpoints if it is Lustre's own default, one stripe. */
static bool has_chosen_layout(const char *path) {
    plain_layout own, root;
    int directory = open_directory(path);
    if (directory < 0) return true;
    int cause = read_default(directory, &own);
    bool chosen = cause != ENODATA;
    if (cause == 0 && own.magic == PLAIN && own.stripe_count <= 1) {
        while (climb(&directory)) {
        }
        chosen = read_default(directory, &root) != 0 || memcmp(&own, &root, sizeof own) != 0;
    }
    close(directory);
    return chosen;
}

typedef enum { SIZE_HINT, COUNT_HINT, TARGET_HINT, OTHER_HINT } hint_kind;

/* The standard's names, then Open MPI's and ROMIO's. */
static hint_kind kind_of(const char *key) {
    if (strcasecmp(key, "striping_unit") == 0 || strcasecmp(key, "stripe_size") == 0)
        return SIZE_HINT;
    if (strcasecmp(key, "striping_factor") == 0 || strcasecmp(key, "stripe_width") == 0)
        return COUNT_HINT;
    return strcasecmp(key, "romio_lustre_start_iodevice") == 0 ? TARGET_HINT : OTHER_HINT;
}

bool ckpt__is_layout_hint(const char *key) {
    return kind_of(key) != OTHER_HINT;
}

/* As for `lfs setstripe`, -1 means all targets, or any first target. */
static ckpt_status apply_hint(plain_layout *layout, const char *key, const char *value) {
    hint_kind kind = kind_of(key);
    char *rest = NULL;
    long long number = strtoll(value, &rest, 10);
    long long least = kind == SIZE_HINT ? 0 : -1, most = kind == SIZE_HINT ? UINT32_MAX : INT16_MAX;
    if (*rest || number < least || number > most)
        return CKPT_FAIL(CKPT_EARG,
                         "option mpi.%s=%s: the value must be a whole number from %lld to %lld",
                         key, value, least, most);
    if (kind == SIZE_HINT) layout->stripe_size = (uint32_t)number;
    if (kind == COUNT_HINT) layout->stripe_count = (uint16_t)number;
    if (kind == TARGET_HINT) layout->first_target = (uint16_t)number;
    return CKPT_OK;
}

ckpt_status ckpt__lustre_create(const char *path, int flags, unsigned mode,
                                const ckpt_options *options, int *fd) {
    /* Lustre takes the fields that are 0 from its defaults. */
    plain_layout layout = {PLAIN, .first_target = ANY_TARGET};
    bool hinted = false;
    *fd = -1;
    if (!ckpt__is_on_lustre(path)) return CKPT_OK;
    for (const char *key = options->hints; *key; key = ckpt__next_hint(key)) {
        if (!ckpt__is_layout_hint(key)) continue;
        CKPT_TRY(apply_hint(&layout, key, ckpt__hint_value(key)));
        hinted = true;
    }
    bool chosen = has_chosen_layout(path);
    if (chosen && !hinted) return CKPT_OK;
    if (!chosen && layout.stripe_count == 0) layout.stripe_count = ALL_TARGETS;

    *fd = ckpt__open_afresh(path, flags | DELAY_LAYOUT, mode);
    if (*fd >= 0 && ioctl(*fd, SET_LAYOUT, &layout) == 0) return CKPT_OK;
    int cause = errno;
    if (*fd < 0) return hinted ? ckpt__fail_errno(cause, "cannot create a striped file") : CKPT_OK;
    /* A file with no layout takes no writes. */
    close(*fd);
    *fd = -1;
    (void)unlink(path);
    if (!hinted) return CKPT_OK;
    ckpt_status status = ckpt__fail_errno(
        cause, "Lustre refuses the striping hints (mpi.striping_unit must be a multiple of 65536)");
    return cause == EINVAL ? CKPT_EARG : status;
}
