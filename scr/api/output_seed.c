/* Under SCR a program is given the real path, so it may append to what it wrote there before, or
 * update it. Here it gets a copy to do that to, from that path or from the container. */
#include "ckpt_tools.h"
#include "datasets.h"
#include "output.h"
#include "takeover.h"
#include "util/paths.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    ckpt_scr_job *job;
    ckpt_scr_area *area;
    const char *name;
    ckpt_reader
        *reader; /* of the dataset with the last version; NULL if that is at the real path */
    ckpt_privacy privacy;
} seeding;

/* A name that holds no number but the rank's can recur after any gap. A program has few of them, so
 * looking for each in all datasets costs little. */
static bool is_unnumbered(const char *name, int rank) {
    for (char *end = NULL; (name = strpbrk(name, "0123456789")); name = end)
        if (strtol(name, &end, 10) != rank) return false;
    return true;
}

/* The last dataset that has a file or directory of this name; CKPT_ENOENT if there is none. */
static ckpt_status find_earlier(ckpt_scr_job *job, ckpt_scr_output *output, const char *name,
                                ckpt_reader **r, ckpt_entry *entry) {
    ckpt_status status = CKPT_ENOENT;
    size_t count = 0;
    const ckpt_step *steps =
        is_unnumbered(name, job->world.rank) ? ckpt__scr_steps(job, &count) : NULL;
    while (status == CKPT_ENOENT && count-- > 0)
        if (steps[count].number < output->id && !(steps[count].flags & CKPT_FAILED))
            status =
                ckpt__scr_history_find(job, &output->history, steps[count].number, name, r, entry);
    for (size_t i = 0; status == CKPT_ENOENT && i < CKPT_COUNT(int64_t, output->recent); i++)
        status = ckpt__scr_history_find(job, &output->history,
                                        CKPT_ITEMS(int64_t, output->recent)[i], name, r, entry);
    return status;
}

/* Most programs write the file anew, so damage to the old one must not fail their checkpoints. */
static ckpt_status write_earlier(const void *file, int fd) {
    ckpt_status status = ckpt__scr_stored_content(file).write(file, fd);
    if (status != CKPT_ECORRUPT) return status;
    ckpt__scr_say("a routed file starts empty, since its earlier version is damaged: %s",
                  ckpt_last_error());
    return ftruncate(fd, 0) == 0 ? CKPT_OK : ckpt__fail_errno(errno, "cannot empty it");
}

static ckpt_status seed_file(const seeding *s, const char *name, ckpt_scr_content content) {
    ckpt_status status = ckpt__scr_area_create_once(s->area, name, content);
    return status == CKPT_EEXIST ? CKPT_OK : status;
}

static ckpt_status seed_from_dataset(void *context, const ckpt_entry *entry) {
    const seeding *s = context;
    if (entry->is_array) return CKPT_OK;
    return seed_file(s, entry->name,
                     (ckpt_scr_content){write_earlier, .context = &(ckpt_scr_stored){
                                                           s->reader, entry, &s->privacy}});
}

static ckpt_status seed_from_real_path(void *context, const char *name, const struct stat *info) {
    const seeding *s = context;
    if (S_ISDIR(info->st_mode))
        return ckpt__make_directories(ckpt__scr_area_path(s->area, name).text);
    if (!S_ISREG(info->st_mode)) return CKPT_OK;
    return seed_file(s, name,
                     ckpt__scr_file_content(ckpt__scr_join(s->job->settings.prefix, name).text));
}

/* What a library wrote beside the routed file, such as NAME.info, is shared and at its real
 * path. */
static ckpt_status seed_companion(void *context, const ckpt_entry *entry) {
    const seeding *s = context;
    struct stat info;
    bool beside =
        entry->shared && strcmp(entry->name, s->name) != 0 &&
        ckpt__scr_area_stat(s->area, ckpt__scr_join(s->job->settings.prefix, entry->name).text,
                            &info) == 0;
    return beside ? seed_from_real_path(context, entry->name, &info) : CKPT_OK;
}

static ckpt_status seed_members(void *context) {
    seeding *s = context;
    if (s->reader)
        return ckpt_each_entry(s->reader, ckpt__scr_members(s->name).text, seed_from_dataset, s);
    return ckpt__scr_walk(s->job->settings.prefix, s->name, seed_from_real_path, s);
}

ckpt_status ckpt__scr_seed(ckpt_scr_job *job, ckpt_scr_output *output, ckpt_scr_route *route,
                           const struct stat *real) {
    seeding s = {.job = job, .area = &output->area, .name = route->name};
    ckpt_entry entry = {0};
    ckpt_status status = find_earlier(job, output, s.name, &s.reader, &entry);
    if (status != CKPT_OK && status != CKPT_ENOENT) return status;
    if (status == CKPT_OK && entry.name)
        CKPT_TRY(ckpt_each_entry(s.reader, s.name, seed_companion, &s));
    /* A file that went to its real path is the user's to change or remove. A real file is also
     * always the last version, unless it is SCR's, which checkpoints leave alone. */
    if (status == CKPT_OK && (ckpt__scr_was_placed(s.reader) ||
                              (S_ISREG(real->st_mode) && !ckpt__scr_is_scr_file(job, s.name))))
        status = CKPT_ENOENT;
    if (status == CKPT_ENOENT && real->st_mode == 0) return CKPT_OK;
    route->seeded = true;
    if (status == CKPT_ENOENT) {
        s.reader = NULL;
        CKPT_TRY(seed_from_real_path(&s, s.name, real));
        if (!S_ISDIR(real->st_mode)) return CKPT_OK;
    } else {
        s.privacy = ckpt__scr_container_privacy(job);
        if (entry.name) return seed_from_dataset(&s, &entry);
    }
    return ckpt__scr_area_once(s.area, s.name, seed_members, &s);
}
