#include "halt.h"

#include "paths.h"
#include "util/caches.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define HALT_FILE CKPT_SCR_HIDDEN "/halt.scr"
/* This exit reason tells SCR's scripts not to relaunch. It is no reason to stop a run. */
#define FINALIZED "SCR_FINALIZE_CALLED"
/* This exit reason holds only for the allocation that ran out. The next run looks at its own
 * clock. */
#define TIME_LIMIT "TIME_LIMIT"

static bool is_about_an_earlier_run(const ckpt_kv *halt) {
    const char *reason = ckpt__kv_text(halt, "ExitReason");
    return reason && (strcmp(reason, FINALIZED) == 0 || strcmp(reason, TIME_LIMIT) == 0);
}

static const char *find_reason(const ckpt_kv *halt, int64_t end_time, int64_t now) {
    int64_t margin = ckpt__kv_number(halt, "HaltSeconds", 0);
    int64_t before = ckpt__kv_number(halt, "ExitBefore", -1);
    if (ckpt__kv_text(halt, "ExitReason") && !is_about_an_earlier_run(halt))
        return "ExitReason is set";
    if (ckpt__kv_number(halt, "CheckpointsLeft", -1) == 0) return "NO_CHECKPOINTS_LEFT";
    if (now >= ckpt__kv_number(halt, "ExitAfter", INT64_MAX)) return "EXIT_AFTER_TIME";
    if (before >= 0 && before - now <= margin) return "EXIT_BEFORE_TIME";
    if (margin > 0 && ckpt__time_is_up((double)end_time, (double)margin, (double)now))
        return TIME_LIMIT;
    return NULL;
}

/* Opens the halt file, and reads it under a lock where the file system has them. */
static ckpt_status open_halt_file(const ckpt_scr_settings *settings, int flags, int *fd,
                                  ckpt_kvtree *halt) {
    *fd = ckpt__open_afresh(ckpt__scr_join(settings->prefix, HALT_FILE).text, flags, 0666);
    if (*fd < 0) return ckpt__fail_errno(errno, "cannot open it");
    (void)flock(*fd, flags == O_RDONLY ? LOCK_SH : LOCK_EX);
    return ckpt__kvtree_read(halt, *fd, 0);
}

static void close_halt_file(int fd, ckpt_kvtree *halt) {
    if (fd >= 0) (void)close(fd);
    ckpt__kvtree_free(halt);
}

const char *ckpt__scr_halt_reason(const ckpt_scr_settings *settings) {
    ckpt_kvtree halt = {0};
    int fd = -1;
    /* The halt file is read at every step of a program, so its damage is reported only where it is
     * updated. */
    (void)open_halt_file(settings, O_RDONLY, &fd, &halt);
    const char *reason = find_reason(&halt.root, settings->end_time, time(NULL));
    close_halt_file(fd, &halt);
    return reason;
}

/* Records an event in the halt file's tree, and gives whether that changed it. */
static bool record(ckpt_kvtree *halt, ckpt_scr_event event, int64_t new_margin, int64_t end_time) {
    ckpt_kv *root = &halt->root;
    int64_t left = ckpt__kv_number(root, "CheckpointsLeft", 0);
    const char *reason = event == CKPT_SCR_RUN_ENDED    ? FINALIZED
                         : event == CKPT_SCR_RUN_HALTED ? find_reason(root, end_time, time(NULL))
                                                        : NULL;
    if (new_margin > 0)
        ckpt__kv_set_number(halt, root, "HaltSeconds", new_margin);
    else if (event == CKPT_SCR_RUN_BEGAN && is_about_an_earlier_run(root))
        ckpt__kv_remove(root, "ExitReason");
    else if (event == CKPT_SCR_CHECKPOINTED && left > 0)
        ckpt__kv_set_number(halt, root, "CheckpointsLeft", left - 1);
    else if (reason && !ckpt__kv_text(root, "ExitReason"))
        ckpt__kv_set_text(halt, root, "ExitReason", reason);
    else
        return false;
    return true;
}

void ckpt__scr_halt_record(const ckpt_scr_settings *settings, ckpt_scr_event event) {
    ckpt_scr_path path = ckpt__scr_join(settings->prefix, HALT_FILE);
    bool absent = ckpt__stat_afresh(path.text, &(struct stat){0}) != 0 && errno != EACCES;
    int64_t new_margin = absent && event == CKPT_SCR_RUN_BEGAN ? settings->halt_seconds : 0;
    if (absent && new_margin == 0 && event != CKPT_SCR_RUN_ENDED) return;
    ckpt_kvtree halt = {0};
    int fd = -1;
    ckpt_status status = open_halt_file(settings, O_RDWR | O_CREAT, &fd, &halt);
    if (status == CKPT_OK && record(&halt, event, new_margin, settings->end_time))
        status = ckpt__kvtree_write(&halt, fd);
    if (status != CKPT_OK)
        ckpt__scr_say("%s: %s; halt conditions are lost until it is mended or removed", path.text,
                      ckpt_last_error());
    close_halt_file(fd, &halt);
}
