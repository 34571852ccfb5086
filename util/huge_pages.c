#include "huge_pages.h"

#include "bytes.h"
#include "caches.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>

enum { COLLAPSE = 25 }; /* MADV_COLLAPSE, which glibc before 2.37 does not name */

/* The advice works whatever `shmem_enabled` says, short of `deny`. It needs an aligned mapping, and
 * one small page to start from. */
static bool make_one(int fd, uint64_t offset, uint8_t *aligned) {
    return fallocate(fd, 0, (off_t)(offset + CKPT_HUGE_PAGE - 1), 1) == 0 &&
           mmap(aligned, CKPT_HUGE_PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, fd, (off_t)offset) ==
               aligned &&
           madvise(aligned, CKPT_HUGE_PAGE, COLLAPSE) == 0;
}

void ckpt__make_huge_pages(int fd, uint64_t offset, uint64_t size) {
    if (ckpt__file_system_of(fd) != TMPFS_MAGIC) return;
    size_t room_bytes = 2 * (size_t)CKPT_HUGE_PAGE;
    uint8_t *room = mmap(NULL, room_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) return;
    bool made = true;
    for (uint64_t at = ckpt__round_up(offset, CKPT_HUGE_PAGE);
         made && at + CKPT_HUGE_PAGE <= offset + size; at += CKPT_HUGE_PAGE)
        made = make_one(fd, at, room + -(uintptr_t)room % CKPT_HUGE_PAGE);
    munmap(room, room_bytes);
}
