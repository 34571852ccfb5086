#include "history.h"

#include "ckpt_tools.h"
#include "paths.h"
#include "steps.h"
#include "util/name.h"

ckpt_status ckpt__scr_find_file(ckpt_reader *r, const char *name, ckpt_entry *entry) {
    if (!name || ckpt__check_name(name) != CKPT_OK || ckpt__scr_is_reserved(name))
        return CKPT_ENOENT;
    CKPT_TRY(ckpt_find_entry(r, name, entry));
    entry->name = name;
    return entry->is_array ? CKPT_ENOENT : CKPT_OK;
}

static ckpt_status open_dataset(ckpt_scr_history *history, int64_t id, ckpt_reader **r) {
    for (size_t i = 0; i < CKPT_SCR_OPEN_DATASETS; i++)
        if ((*r = history->readers[i]) && ckpt_reader_step(*r)->number == id) return CKPT_OK;
    ckpt_reader **oldest = &history->readers[history->opened++ % CKPT_SCR_OPEN_DATASETS];
    if (*oldest) (void)ckpt_finish(*oldest, true);
    CKPT_TRY(ckpt_select(history->view, id, oldest));
    *r = *oldest;
    return CKPT_OK;
}

static ckpt_status end_walk(void *context, const ckpt_entry *entry) {
    (void)context, (void)entry;
    return CKPT_EEXIST;
}

static ckpt_status find_file_or_directory(ckpt_reader *r, const char *name, ckpt_entry *entry) {
    ckpt_status status = ckpt__scr_find_file(r, name, entry);
    if (status != CKPT_ENOENT) return status;
    *entry = (ckpt_entry){0};
    status = ckpt_each_entry(r, ckpt__scr_members(name).text, end_walk, NULL);
    return status == CKPT_EEXIST ? CKPT_OK : status == CKPT_OK ? CKPT_ENOENT : status;
}

ckpt_status ckpt__scr_history_find(const ckpt_scr_job *job, ckpt_scr_history *history, int64_t id,
                                   const char *name, ckpt_reader **r, ckpt_entry *entry) {
    /* Nor does SCR have the files of a checkpoint at their real paths before its flush. */
    if (ckpt__scr_is_local(job, id)) return CKPT_ENOENT;
    if (!history->view)
        CKPT_TRY(ckpt_open_serial(ckpt__scr_join(job->settings.prefix, CKPT_SCR_CONTAINER).text,
                                  CKPT_READ, NULL, &history->view));
    ckpt_status status = open_dataset(history, id, r);
    if (status == CKPT_OK) status = find_file_or_directory(*r, name, entry);
    /* A dataset whose index is damaged is not known to have any file. */
    return status == CKPT_ECORRUPT ? CKPT_ENOENT : status;
}

void ckpt__scr_history_close(ckpt_scr_history *history) {
    for (size_t i = 0; i < CKPT_SCR_OPEN_DATASETS; i++)
        if (history->readers[i]) (void)ckpt_finish(history->readers[i], true);
    (void)ckpt_close(history->view);
    *history = (ckpt_scr_history){0};
}
