/* The lease: what the one rank that may change a volume does to its headers and free space. Local.
 * Invariant: a header is written only after every byte that it refers to is durable, and one copy
 * only while the other is valid and durable. A crash leaves the old state or the new one, whole. */
#ifndef CKPT_LEASE_H
#define CKPT_LEASE_H

#include "space.h"
#include "volume.h"

/* Gives `status`. If that is a failure, its message says that the outcome is unknown. */
ckpt_status ckpt__volume_doom(ckpt_volume *v, ckpt_status status);

/* Takes the lease of an opened volume, and makes its two headers equal (WRT-2). */
ckpt_status ckpt__lease_take(ckpt_volume *v);
/* CKPT_EBUSY if anyone else has written a header. */
ckpt_status ckpt__lease_check(ckpt_volume *v);
/* CKPT_EBUSY if its path no longer names the file. */
ckpt_status ckpt__volume_check_name(const ckpt_volume *v);
/* The volume's header with this job's id, and no pending step. */
ckpt_header ckpt__claimed_header(const ckpt_volume *v);
/* Puts this job's id in the header, and clears a pending step. Comes before any other write. */
ckpt_status ckpt__volume_claim(ckpt_volume *v);
/* Where new bytes may go. Free `space` whatever the outcome. */
ckpt_status ckpt__volume_space(ckpt_volume *v, ckpt_space *space);
/* Pads the bytes to whole blocks, and writes them `copies` times in a row. */
ckpt_status ckpt__volume_write_sectors(ckpt_volume *v, uint64_t offset, ckpt_buffer *bytes,
                                       int copies);
/* Finds a place in `space` for a step's record, and writes it there. */
ckpt_status ckpt__volume_write_step(ckpt_volume *v, ckpt_space *space,
                                    const ckpt_step_record *record, ckpt_pointer *place);
/* Syncs this rank's writes, and makes `next` the header, as the next generation. */
ckpt_status ckpt__volume_publish(ckpt_volume *v, const ckpt_header *next);
/* Cuts off what lies above both the mark and `spared`. */
ckpt_status ckpt__volume_cut(ckpt_volume *v, uint64_t spared);
/* Gives the blocks of free space back to the file system, where that can punch holes. */
void ckpt__volume_punch(ckpt_volume *v);
/* Undoes the claim, and cuts the file. Leaves alone a file that another job has taken over. */
ckpt_status ckpt__lease_release(ckpt_volume *v);

#endif
