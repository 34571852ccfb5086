#include "verdict.h"

#include "tools/common/text.h"
#include "util/paths.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DROPPED = 64, NUMBER_BYTES = 22 };

static const inspect_checked_step *step_at(const inspect_verdict *verdict, size_t index) {
    bool exists = index < CKPT_COUNT(inspect_checked_step, verdict->steps);
    return exists ? &CKPT_ITEMS(inspect_checked_step, verdict->steps)[index] : NULL;
}

inspect_outcome inspect_overall(const inspect_verdict *verdict) {
    if (verdict->records == OUTCOME_DAMAGED || verdict->counts[OUTCOME_DAMAGED] > 0)
        return OUTCOME_DAMAGED;
    if (verdict->records == OUTCOME_UNCHECKED || verdict->counts[OUTCOME_UNCHECKED] > 0)
        return OUTCOME_UNCHECKED;
    return verdict->counts[OUTCOME_REPAIRABLE] > 0 ? OUTCOME_REPAIRABLE : OUTCOME_SOUND;
}

const ckpt_step *inspect_newest_sound(const inspect_verdict *verdict) {
    const inspect_checked_step *checked = NULL;
    for (size_t i = 0; (checked = step_at(verdict, i)) != NULL; i++)
        if (inspect_is_readable(checked->outcome) && inspect_is_offered(&checked->step))
            return &checked->step;
    return NULL;
}

typedef struct {
    const inspect_verdict *verdict;
    const char *path; /* with "./" before a leading "-" */
    const char *file; /* the same, quoted */
    inspect_advice_visitor visit;
    void *context;
} adviser;

CKPT_PRINTF(3, 4)
static void advise(const adviser *a, const char *purpose, const char *format, ...) {
    char command[2 * CLI_ESCAPED_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    a->visit(a->context, purpose, command);
}

static void advise_restart(const adviser *a) {
    const inspect_verdict *verdict = a->verdict;
    const ckpt_step *sound = inspect_newest_sound(verdict);
    const inspect_checked_step *checked = NULL;
    for (size_t i = 0; (checked = step_at(verdict, i)) != NULL; i++) {
        if (!verdict->has_current || checked->step.number != verdict->current ||
            inspect_is_readable(checked->outcome) || checked->outcome == OUTCOME_REMOVED ||
            checked->outcome == OUTCOME_LOCAL)
            continue;
        if (sound && !verdict->is_series)
            advise(a, "make the newest sound checkpoint the current one",
                   "ckpt-edit current %s %" PRId64, a->file, sound->number);
    }
}

static void advise_extract(const adviser *a) {
    const inspect_checked_step *checked = NULL;
    for (size_t i = 0; (checked = step_at(a->verdict, i)) != NULL; i++) {
        if (checked->lost_index || checked->lost_entries == 0 ||
            checked->lost_entries == checked->step.entries)
            continue;
        advise(a, "rescue the sound entries of a damaged step",
               "ckpt-inspect extract %s step-%" PRId64 " --step %" PRId64, a->file,
               checked->step.number, checked->step.number);
        return;
    }
}

/* `name` is that of a file or series in the container's directory. */
static void advise_new_copy(const adviser *a, const char *purpose, const char *verb,
                            const char *name) {
    char from[CLI_ESCAPED_BYTES], to[CLI_ESCAPED_BYTES];
    int directory = (int)(ckpt__path_base(a->path) - a->path);
    (void)snprintf(from, sizeof from, "%.*s%s", directory, a->path, name);
    (void)snprintf(to, sizeof to, "%.*ssalvaged-%s", directory, a->path, name);
    advise(a, purpose, "ckpt-edit %s %s %s", verb, CLI_QUOTED(from), CLI_QUOTED(to));
}

static void advise_salvage(const adviser *a) {
    const inspect_verdict *verdict = a->verdict;
    const char *name = ckpt__path_base(a->path);
    if (!verdict->is_series && inspect_count_readable(verdict) == 0 && !verdict->opens)
        advise_new_copy(a, "search it for steps, if it was a container and no better copy exists",
                        "salvage", name);
    else if (!verdict->is_series && inspect_count_readable(verdict) == 0 && verdict->is_complete)
        advise_new_copy(a, "search it for sound steps that it no longer lists", "salvage", name);
    else if (!verdict->is_series)
        advise_new_copy(a, "copy every sound step to a new container, and leave this one as it is",
                        "salvage", name);
    else if (*verdict->broken_file)
        advise_new_copy(a, "try to recover the step in a file that does not open", "salvage",
                        verdict->broken_file);
    else if (verdict->counts[OUTCOME_DAMAGED] + verdict->counts[OUTCOME_UNCHECKED] == 0)
        advise_new_copy(a, "write the series afresh, and leave this one as it is", "copy", name);
}

static void advise_drop(const adviser *a) {
    /* With no sound step to fall back on, the damaged ones are all that the user has. */
    size_t damaged = a->verdict->counts[OUTCOME_DAMAGED], used = 0;
    if (damaged == 0 || damaged > MOST_DROPPED || !inspect_newest_sound(a->verdict)) return;
    char numbers[MOST_DROPPED * NUMBER_BYTES] = "";
    const inspect_checked_step *checked = NULL;
    for (size_t i = 0; (checked = step_at(a->verdict, i)) != NULL; i++)
        if (checked->outcome == OUTCOME_DAMAGED)
            used += (size_t)snprintf(numbers + used, sizeof numbers - used, " %" PRId64,
                                     checked->step.number);
    advise(a, "remove the damaged steps for good", "ckpt-edit drop %s%s", a->file, numbers);
}

/* Steps whose whole directory of subfiles is missing are most likely sound under another name, so
 * nothing else is advised for them. Tells whether that is the case. */
static bool advise_subfiles(const adviser *a) {
    char root[PATH_MAX + sizeof ".d"];
    bool has_lost = false;
    const inspect_checked_step *checked = NULL;
    for (size_t i = 0; (checked = step_at(a->verdict, i)) != NULL; i++)
        has_lost |= checked->lost_subfile;
    if (!has_lost || !realpath(a->path, root)) return false;
    memcpy(root + strlen(root), ".d", sizeof ".d");
    if (access(root, F_OK) == 0) return false;
    advise(a, "bring back its subfiles, if it was renamed or copied without them",
           "mv OLD_NAME.d %s", CLI_QUOTED(root));
    return true;
}

void inspect_each_advice(const inspect_verdict *verdict, inspect_advice_visitor visit,
                         void *context) {
    char file[CLI_ESCAPED_BYTES];
    (void)snprintf(file, sizeof file, "%s%s", *verdict->path == '-' ? "./" : "", verdict->path);
    adviser a = {verdict, file, CLI_QUOTED(file), visit, context};
    if (verdict->opens && verdict->counts[OUTCOME_LOCAL] > 0)
        advise(&a,
               "bring the local steps into the container, on their nodes once the job has ended",
               "ckpt-edit drain %s --options local_dir=DIR", a.file);
    if (inspect_overall(verdict) == OUTCOME_SOUND) return;
    if (verdict->opens && verdict->counts[OUTCOME_REPAIRABLE] > 0)
        advise(&a, "mend the repairable steps in place", "ckpt-edit repair %s", a.file);
    else if (verdict->opens && verdict->records == OUTCOME_DAMAGED)
        advise(&a, "replace a lost copy of its records in place", "ckpt-edit repair %s", a.file);
    if (inspect_overall(verdict) == OUTCOME_REPAIRABLE || advise_subfiles(&a)) return;
    if (verdict->opens && !verdict->is_complete)
        advise(&a, "find the newest sound checkpoint", "ckpt-inspect verify %s --first-sound",
               a.file);
    if (verdict->opens) {
        advise_restart(&a);
        advise_extract(&a);
    }
    advise_salvage(&a);
    if (verdict->opens) advise_drop(&a);
}
