#include "draft.h"

#include "lifetime.h"
#include "util/paths.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

/* Address 0 is never used, so a step with no extents shares none with another. */
enum { FIRST_ADDRESS = CKPT_SECTOR_BYTES, FIRST_SERIAL = 1 };

static ckpt_status fill_randomly(void *data, size_t size) {
    if (getrandom(data, size, 0) == (ssize_t)size) return CKPT_OK;
    return ckpt__fail_errno(errno, "cannot get random bytes");
}

ckpt_status ckpt__setup_job(ckpt_setup *setup) {
    ckpt__describe_holder(setup->holder, setup->options.has_peers);
    CKPT_TRY(fill_randomly(&setup->job, sizeof setup->job));
    setup->job |= 1;
    return CKPT_OK;
}

/* The whole zone is written, so that its blocks exist when the disk is full. */
static ckpt_status write_empty(ckpt_volume *v, ckpt_buffer *frame, ckpt_buffer *image) {
    static const uint8_t empty_page[CKPT_PAGE_HEAD_BYTES] = {0};
    ckpt_header *header = &v->header;
    ckpt_range hole = {.offset = CKPT_HEADERS_BYTES + 2 * CKPT_SECTOR_BYTES};
    hole.length = header->zone_end - hole.offset;
    ckpt__catalog_encode(
        frame, &(ckpt_catalog_record){.next_serial = FIRST_SERIAL,
                                      .next_address = FIRST_ADDRESS,
                                      .holes = {.data = (uint8_t *)&hole, .size = sizeof hole},
                                      .root = {empty_page, sizeof empty_page}});
    ckpt_frame seal = {CKPT_FRAME_CATALOG, .self.at = CKPT_HEADERS_BYTES,
                       .serial = header->generation};
    memcpy(seal.uuid, header->uuid, sizeof seal.uuid);
    ckpt__frame_seal(frame, &seal);
    ckpt__put_zeros(frame, CKPT_SECTOR_BYTES - frame->size);
    header->catalog = seal.self;
    for (int copy = 0; copy < 2; copy++)
        ckpt__header_encode(image, header);
    for (int copy = 0; copy < 2; copy++)
        ckpt__buffer_add(image, frame->data, frame->size);
    ckpt__put_zeros(image, hole.length);
    image->failed |= frame->failed;
    return ckpt__volume_write_sectors(v, 0, image, 1);
}

/* With the tag, the new container's sweeps find the subfiles of the old one (WRT-18). */
static ckpt_status inherit_tag(ckpt_header *header, ckpt_file *replaced) {
    ckpt_header old;
    ckpt_path root;
    ckpt_status status = ckpt__file_read_header(replaced, &old, &(bool){false});
    if (status == CKPT_OK) memcpy(header->uuid, old.uuid, CKPT_TAG_BYTES);
    bool matters = status != CKPT_ECORRUPT && status != CKPT_EVERSION &&
                   ckpt__subfile_root(replaced, &root) == CKPT_OK &&
                   !ckpt__is_absent(replaced->driver, root.text);
    return matters ? status : CKPT_OK;
}

ckpt_status ckpt__volume_create(const ckpt_setup *setup, const char *path, const char *draft_path,
                                uint64_t zone_end, const ckpt_header *model, ckpt_volume *replaced,
                                ckpt_volume **out) {
    CKPT_TRY(ckpt__volume_new(setup, path, CKPT_ACCESS_CREATE, out));
    ckpt_volume *v = *out;
    CKPT_TRY(ckpt__file_set_draft(&v->file, draft_path));
    v->file.descriptor.is_private = replaced != NULL;
    v->lease.held = v->headers_equal = true;
    v->lease.is_rebuilt = model != NULL;
    v->header = ckpt__claimed_header(v);
    v->header.generation = model ? model->generation + 1 : 1;
    v->header.mark = v->header.zone_end = zone_end;
    if (model)
        memcpy(v->header.uuid, model->uuid, sizeof model->uuid);
    else
        CKPT_TRY(fill_randomly(v->header.uuid, sizeof v->header.uuid));
    if (!model && replaced) CKPT_TRY(inherit_tag(&v->header, &replaced->file));
    CKPT_TRY(setup->driver.remove(&setup->driver, draft_path));
    ckpt_buffer frame = {0}, image = {0};
    ckpt_status status = write_empty(v, &frame, &image);
    ckpt__buffer_free(&frame);
    ckpt__buffer_free(&image);
    return status == CKPT_OK ? ckpt__file_show(&v->file) : status;
}

ckpt_status ckpt__check_replaceable(ckpt_volume *v) {
    uint8_t start[CKPT_HEADERS_BYTES];
    size_t size = 0;
    CKPT_TRY(ckpt__file_read_start(&v->file, start, &size));
    ckpt_slice copies[2];
    ckpt__header_copies((ckpt_slice){start, size}, copies);
    if (size == 0 || ckpt__header_has_magic(copies[0]) || ckpt__header_has_magic(copies[1]))
        return CKPT_OK;
    return CKPT_FAIL(CKPT_ECORRUPT,
                     "is not a ckpt container, so it is left alone; remove it first");
}

ckpt_status ckpt__volume_install(ckpt_volume *v, bool replace) {
    const ckpt_driver *driver = &v->setup->driver;
    CKPT_TRY(ckpt__file_sync(&v->file));
    CKPT_TRY(ckpt__volume_check_name(v));
    CKPT_TRY(driver->rename(driver, v->file.draft_path, v->file.path, replace));
    (void)ckpt__file_set_draft(&v->file, NULL);
    return ckpt__volume_doom(
        v, ckpt__sync_directory_of(&v->setup->driver, &v->setup->options, v->file.path));
}

void ckpt__volume_discard(ckpt_volume *v) {
    if (!v || !v->file.draft_path || !ckpt__file_is_at(&v->file, v->file.draft_path)) return;
    /* If any of this fails, the next writer does it. Only the draft tells which subfiles are its
     * own, so it goes last. That of a compaction has those of the file that it would replace. */
    const ckpt_driver *driver = &v->setup->driver;
    ckpt_path root;
    bool has_root = ckpt__is_member_draft(v) && !v->lease.is_rebuilt &&
                    ckpt__subfile_root(&v->file, &root) == CKPT_OK &&
                    !ckpt__is_absent(driver, root.text) &&
                    !ckpt__file_is_at(&v->file, v->file.path);
    if (has_root && ckpt__remove_by_nonce(v->setup, root.text, ckpt__own_nonce(&v->header),
                                          UINT64_MAX) != CKPT_OK)
        return;
    (void)driver->remove(driver, v->file.draft_path);
    if (has_root) ckpt__remove_empty_root(driver, root.text);
}
