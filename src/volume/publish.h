/* Making a change to a volume visible. Local, on the one rank that leads it.
 * Invariant: a header is written only after every byte that it refers to is durable, and one copy
 * only while the other is valid and durable. A crash leaves the old state or the new one, whole. */
#ifndef CKPT_PUBLISH_H
#define CKPT_PUBLISH_H

#include "space.h"
#include "volume.h"

/* Gives the setup a new job id, and describes this process as the holder. */
ckpt_status ckpt__setup_job(ckpt_setup *setup);

/* The zone of a container that will be edited, and of one that holds a single step for good. */
enum { CKPT_ZONE_END = 96 << 10, CKPT_SMALL_ZONE_END = 24 << 10 };

/* Makes an empty container at `draft_path`, replacing what is there, to be renamed to `path`. It
 * takes the UUID and generation of `model` unless that is NULL. Free `*out` whatever the outcome.
 */
ckpt_status ckpt__volume_create(const ckpt_setup *setup, const char *path, const char *draft_path,
                                uint64_t zone_end, const ckpt_header *model, ckpt_volume **out);
/* Only a container, even a damaged one, or an empty file may be replaced or removed. */
ckpt_status ckpt__check_replaceable(ckpt_volume *v);
/* Durably renames a draft to its path. */
ckpt_status ckpt__volume_install(ckpt_volume *v, bool replace);
/* Removes the file of a draft that will not be installed. */
void ckpt__volume_discard(ckpt_volume *v);
ckpt_status ckpt__sync_directory_of(const ckpt_setup *setup, const char *path);

/* Gives `status`. If that is a failure, its message says that the outcome is unknown. */
ckpt_status ckpt__volume_doom(ckpt_volume *v, ckpt_status status);

/* Takes the lead of an opened volume, and makes its two headers equal. */
ckpt_status ckpt__volume_lead(ckpt_volume *v);
/* CKPT_EBUSY if anyone else has written a header. */
ckpt_status ckpt__volume_check_lead(ckpt_volume *v);
/* CKPT_EBUSY if its path no longer names the file. */
ckpt_status ckpt__volume_check_name(const ckpt_volume *v);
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
ckpt_status ckpt__volume_release(ckpt_volume *v);

#endif
