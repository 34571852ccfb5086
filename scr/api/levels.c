#include "levels.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

/* SCR 3.1's defaults, and the library's largest set. */
enum { USUAL_SET_SIZE = 8, USUAL_FAILURES = 2, USUAL_CACHE_SIZE = 1, LARGEST_SET = 128 };

#define PLAIN(name) ((ckpt_scr_query){.key = (name)})

/* ---- Reading ---- */

/* A child of the descriptor `index`, which is NULL for the level that plain settings describe. */
static ckpt_scr_query child_of(const char *index, const char *child) {
    return (ckpt_scr_query){index ? "CKPT" : NULL, index, child};
}

static double number_in(ckpt_scr_config *config, const char *index, const char *child,
                        const char *otherwise, double usual) {
    if (otherwise) usual = ckpt__scr_number(config, PLAIN(otherwise), usual);
    return ckpt__scr_number(config, child_of(index, child), usual);
}

static bool is_type(const char *type, const char *name) {
    return type && strcasecmp(type, name) == 0;
}

static bool names_a_scheme(const char *type) {
    return is_type(type, "SINGLE") || is_type(type, "PARTNER") || is_type(type, "XOR") ||
           is_type(type, "RS");
}

/* Any other SCR_COPY_TYPE has SCR read the descriptors. */
static const ckpt_kv *descriptors_in_use(ckpt_scr_config *config) {
    const char *type = ckpt__scr_text(config, PLAIN("SCR_COPY_TYPE"));
    return type && !names_a_scheme(type) ? ckpt__scr_values(config, PLAIN("CKPT")) : NULL;
}

/* With no type, the library's default holds, which is XOR where the build has it. */
static ckpt_status read_scheme(ckpt_scr_config *config, const char *index, ckpt_scr_level *level) {
    const char *type =
        ckpt__scr_text(config, index ? child_of(index, "TYPE") : PLAIN("SCR_COPY_TYPE"));
    if (type && !names_a_scheme(type))
        return CKPT_FAIL(CKPT_EARG, "%s=%s: give SINGLE, PARTNER, XOR or RS%s",
                         index ? "TYPE" : "SCR_COPY_TYPE", type,
                         index ? "" : ", or FILE and some CKPT= lines");
    double size = number_in(config, index, "SET_SIZE", "SCR_SET_SIZE", USUAL_SET_SIZE);
    double failures = is_type(type, "RS") ? number_in(config, index, "SET_FAILURES",
                                                      "SCR_SET_FAILURES", USUAL_FAILURES)
                                          : 1;
    if (failures < 1 || failures >= LARGEST_SET)
        return CKPT_FAIL(CKPT_EARG, "%sSET_FAILURES must be from 1 to %d", index ? "" : "SCR_",
                         LARGEST_SET - 1);
    int length = snprintf(level->scheme, sizeof level->scheme, "set_size=%d",
                          (int)fmin(fmax(size, failures + 1), LARGEST_SET));
    char *rest = level->scheme + length;
    size_t room = sizeof level->scheme - (size_t)length;
    if (is_type(type, "RS"))
        (void)snprintf(rest, room, " redundancy=rs:%d", (int)failures);
    else if (type)
        (void)snprintf(rest, room, " redundancy=%s", is_type(type, "SINGLE") ? "none" : type);
    return CKPT_OK;
}

static ckpt_status add_level(ckpt_scr_config *config, const char *index, ckpt_scr_settings *s) {
    if (number_in(config, index, "ENABLED", NULL, 1) == 0) return CKPT_OK;
    if (s->level_count == CKPT_SCR_MOST_LEVELS)
        return CKPT_FAIL(CKPT_ELIMIT, "there may be %d descriptors", CKPT_SCR_MOST_LEVELS);
    ckpt_scr_level *level = &s->levels[s->level_count++];
    *level =
        (ckpt_scr_level){.interval = (int64_t)number_in(config, index, "INTERVAL", NULL, 1),
                         .for_output = number_in(config, index, "OUTPUT", NULL, 0) != 0,
                         .on_node = number_in(config, index, "BYPASS", "SCR_CACHE_BYPASS", 1) == 0};
    if (level->interval < 1) return CKPT_FAIL(CKPT_EARG, "INTERVAL must be at least 1");
    if (!level->on_node) return CKPT_OK;
    /* A job has one cache: that of the level that it uses most. */
    if (!s->has_cache || level->interval < s->levels[s->usual_level].interval) {
        const char *store = ckpt__scr_path_setting(config, child_of(index, "STORE"));
        if (!store) store = ckpt__scr_path_setting(config, PLAIN("SCR_CACHE_BASE"));
        CKPT_TRY(ckpt__scr_copy_setting(s->cache_base, "STORE", store));
        s->usual_level = s->level_count - 1;
    }
    s->has_cache = true;
    return read_scheme(config, index, level);
}

ckpt_status ckpt__scr_read_levels(ckpt_scr_config *config, ckpt_scr_settings *s) {
    const ckpt_kv *descriptors = descriptors_in_use(config);
    for (size_t i = 0; descriptors && i < descriptors->count; i++) {
        const char *index = descriptors->children[i]->key;
        CKPT_TRY(ckpt__context(add_level(config, index, s), "CKPT=%s", index));
    }
    if (!descriptors) CKPT_TRY(add_level(config, NULL, s));
    if (!ckpt__scr_level_of(s, CKPT_CHECKPOINT, 1))
        return CKPT_FAIL(CKPT_EARG, "one of the CKPT= lines must have INTERVAL=1");
    if (!s->has_cache) return CKPT_OK;
    s->read_on_node = ckpt__scr_number(config, PLAIN("SCR_FETCH_BYPASS"), 0) == 0;
    s->flush = (int64_t)fmax(0, ckpt__scr_number(config, PLAIN("SCR_FLUSH"), 1));
    double size = ckpt__scr_number(config, PLAIN("SCR_CACHE_SIZE"), USUAL_CACHE_SIZE);
    size =
        ckpt__scr_number(config, (ckpt_scr_query){"STORE", ckpt__scr_cache_base(s), "COUNT"}, size);
    s->cache_size = (int)fmin(fmax(size, 1), INT_MAX);
    return CKPT_OK;
}

const ckpt_scr_level *ckpt__scr_level_of(const ckpt_scr_settings *settings, unsigned flags,
                                         int64_t checkpoint) {
    const ckpt_scr_level *best = NULL;
    if (!(flags & CKPT_CHECKPOINT)) checkpoint = 1;
    for (size_t i = 0; i < settings->level_count; i++) {
        const ckpt_scr_level *level = &settings->levels[i];
        if (level->for_output && flags & CKPT_OUTPUT) return level;
        if (checkpoint % level->interval == 0 && (!best || level->interval > best->interval))
            best = level;
    }
    return best;
}

/* ---- What has no effect ---- */

static void add_word(ckpt_buffer *line, const char *word) {
    ckpt__scr_append(line, word, strlen(word));
}

static void list_setting(ckpt_buffer *line, ckpt_scr_query what) {
    if (line->size > 0) add_word(line, ", ");
    add_word(line, what.key);
    const char *const parts[] = {"=", what.value, " ", what.child};
    for (size_t i = 0; what.child && i < sizeof parts / sizeof *parts; i++)
        add_word(line, parts[i]);
}

static void list_if_set(ckpt_scr_config *config, ckpt_buffer *line, const char *keys) {
    for (char *rest = ckpt__scr_keep(&config->texts, keys); rest;) {
        ckpt_scr_query query = PLAIN(strsep(&rest, " "));
        if (ckpt__scr_is_set(config, query)) list_setting(line, query);
    }
}

static bool has_effect(ckpt_scr_config *config, const ckpt_scr_settings *s, ckpt_scr_query what) {
    const char *cache = ckpt__scr_cache_base(s);
    if (strcmp(what.key, "STORE") == 0)
        return strcmp(what.child, "COUNT") == 0 && strcmp(what.value, cache) == 0;
    if (strcmp(what.child, "STORE") != 0) return strcmp(what.child, "GROUP") != 0;
    const char *store = ckpt__scr_path_setting(config, what);
    return store && strcmp(store, cache) == 0;
}

static void list_children(ckpt_scr_config *config, const ckpt_scr_settings *s, ckpt_buffer *line,
                          const char *key) {
    const ckpt_kv *values = ckpt__scr_values(config, PLAIN(key));
    for (size_t i = 0; values && i < values->count; i++)
        for (size_t j = 0; j < values->children[i]->count; j++) {
            ckpt_scr_query what = {key, values->children[i]->key,
                                   values->children[i]->children[j]->key};
            if (!has_effect(config, s, what)) list_setting(line, what);
        }
}

/* Only the settings of SCR's library count. Its scripts, and programs, have others. */
void ckpt__scr_report_idle(ckpt_scr_config *config, const ckpt_scr_settings *s) {
    ckpt_buffer line = {0};
    list_if_set(config, &line,
                "SCR_GROUP GROUPS SCR_CACHE_PURGE SCR_CNTL_BASE SCR_DISTRIBUTE SCR_FETCH_WIDTH "
                "SCR_FLUSH_ASYNC SCR_FLUSH_ASYNC_BW SCR_FLUSH_ASYNC_PERCENT SCR_FLUSH_ASYNC_USLEEP "
                "SCR_FLUSH_POSTSTAGE SCR_FLUSH_TYPE SCR_FLUSH_WIDTH SCR_CRC_ON_COPY "
                "SCR_CRC_ON_DELETE SCR_CRC_ON_FLUSH SCR_MPI_BUF_SIZE SCR_FILE_BUF_SIZE "
                "SCR_COPY_METADATA SCR_AXL_MKDIR SCR_LOG_ENABLE");
    if (s->has_cache) {
        list_children(config, s, &line, "STORE");
        if (descriptors_in_use(config))
            list_children(config, s, &line, "CKPT");
        else if (ckpt__scr_is_set(config, PLAIN("CKPT")))
            list_setting(&line, PLAIN("CKPT (without SCR_COPY_TYPE=FILE)"));
    } else {
        size_t before = line.size;
        list_if_set(config, &line,
                    "SCR_CACHE_SIZE SCR_COPY_TYPE SCR_SET_SIZE SCR_SET_FAILURES SCR_FLUSH "
                    "SCR_FETCH_BYPASS CKPT STORE");
        if (line.size > before) add_word(&line, " (without SCR_CACHE_BYPASS=0)");
    }
    if (line.size > 0)
        ckpt__scr_say("these settings have no effect: %.*s", (int)line.size,
                      (const char *)line.data);
    ckpt__buffer_free(&line);
}
