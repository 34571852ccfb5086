#include "src/scr/api/takeover.h"

#include "src/base/storage.h"
#include "src/scr/api/paths.h"
#include "src/scr/metadata/import.h"

#include <errno.h>
#include <unistd.h>

#define INDEX CKPT_SCR_HIDDEN "/index.scr"
#define DRAFT CKPT_SCR_HIDDEN "/import.ckpt"

static bool is_absent(const char *prefix, const char *name) {
    return access(ckpt__scr_join(prefix, name).text, F_OK) != 0 && errno == ENOENT;
}

static const ckpt_scr_dataset *first_choice(const ckpt_scr_prefix *prefix, const char *wanted) {
    const ckpt_scr_dataset *named = *wanted ? ckpt__scr_find(prefix, wanted) : NULL;
    if (named && (named->descriptor.flags & CKPT_CHECKPOINT)) return named;
    return ckpt__scr_next_restart(prefix, NULL);
}

/* Imports the checkpoint that SCR would offer, or the next intact one. CKPT_EREJECTED if none is.
 */
static ckpt_status import_one(const ckpt_scr_world *world, ckpt_container *c,
                              ckpt_scr_prefix *prefix, const char *wanted) {
    for (const ckpt_scr_dataset *dataset = first_choice(prefix, wanted); dataset;
         dataset = ckpt__scr_next_restart(prefix, dataset)) {
        const char *name = dataset->descriptor.name;
        ckpt_scr_import options = {.number = dataset->descriptor.id, .files.follow_links = true};
        ckpt_status status = ckpt__scr_import(c, prefix, dataset, &options);
        if (status == CKPT_EREJECTED) {
            CKPT_SCR_SAY_ONCE(world, "SCR's checkpoint \"%s\" is not imported: %s", name,
                              ckpt_last_error());
            continue;
        }
        CKPT_TRY(ckpt__context(status, "cannot import SCR's checkpoint \"%s\"", name));
        CKPT_SCR_SAY_ONCE(world, "imported SCR's checkpoint \"%s\" into " CKPT_SCR_CONTAINER, name);
        /* SCR tries its current checkpoint even if that once failed. */
        return dataset->failed ? ckpt_set_current(c, options.number) : CKPT_OK;
    }
    return CKPT_EREJECTED;
}

static ckpt_status fill_draft(const ckpt_scr_world *world, const ckpt_scr_settings *settings,
                              ckpt_scr_prefix *prefix) {
    ckpt_container *draft = NULL;
    CKPT_TRY(ckpt_open(world->comm, ckpt__scr_join(settings->prefix, DRAFT).text, CKPT_OVERWRITE,
                       NULL, &draft));
    ckpt_failure failure = {0};
    (void)ckpt__remember(&failure, import_one(world, draft, prefix, settings->current));
    (void)ckpt__remember(&failure, ckpt_close(draft));
    return ckpt__recall(&failure);
}

static ckpt_status publish_draft(const char *prefix) {
    const ckpt_driver *posix = &ckpt__posix_driver;
    CKPT_TRY(posix->rename(posix, ckpt__scr_join(prefix, DRAFT).text,
                           ckpt__scr_join(prefix, CKPT_SCR_CONTAINER).text, false));
    return posix->sync_directory(posix, prefix);
}

ckpt_status ckpt__scr_take_over(const ckpt_scr_world *world, const ckpt_scr_settings *settings) {
    const char *path = settings->prefix;
    bool root = world->rank == 0;
    if (!ckpt__scr_any(world,
                       root && is_absent(path, CKPT_SCR_CONTAINER) && !is_absent(path, INDEX)))
        return CKPT_OK;

    ckpt_scr_prefix prefix = {0};
    ckpt_status status =
        ckpt__context(ckpt__scr_agree(world, ckpt__scr_prefix_open(&prefix, path)),
                      "cannot carry on from SCR (to start afresh, move " INDEX " away)");
    if (status == CKPT_OK) status = fill_draft(world, settings, &prefix);
    if (status == CKPT_OK) status = ckpt__scr_agree(world, root ? publish_draft(path) : CKPT_OK);
    if (status != CKPT_OK && status != CKPT_EBUSY && root)
        (void)unlink(ckpt__scr_join(path, DRAFT).text);
    if (status == CKPT_EREJECTED && prefix.count > 0)
        CKPT_SCR_SAY_ONCE(world,
                          "SCR left no valid checkpoint in %s; `ckpt-convert from-scr` also "
                          "converts those that it marked failed",
                          path);
    ckpt__scr_prefix_close(&prefix);
    return status == CKPT_EREJECTED ? CKPT_OK : status;
}
