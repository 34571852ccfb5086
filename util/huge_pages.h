/* Huge pages for files in memory (tmpfs). The kernel takes four times as long to give and free
 * small ones, and that is most of what a write there costs. */
#ifndef CKPT_HUGE_PAGES_H
#define CKPT_HUGE_PAGES_H

#include <stdint.h>

enum { CKPT_HUGE_PAGE = 2 << 20 };

/* Makes the huge pages that lie wholly in the range, which is about to be written. No byte changes,
 * but the file grows to hold them. `fd` is open to read and write. It does nothing on other file
 * systems and before Linux 6.1, and stops when memory is short. */
void ckpt__make_huge_pages(int fd, uint64_t offset, uint64_t size);

#endif
