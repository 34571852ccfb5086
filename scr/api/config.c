#include "config.h"

#include "paths.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* Past this value a double no longer holds every whole number. */
#define MAX_NUMBER 9e15

/* ---- Looking up ---- */

const char *ckpt__scr_variable(const char *key) {
    const char *value = getenv(key);
    return value && *value ? value : NULL;
}

const ckpt_kv *ckpt__scr_values(const ckpt_scr_config *config, ckpt_scr_query query) {
    if (!query.key) return NULL;
    const ckpt_kv *node = ckpt__scr_table_find(&config->user, query);
    if (!node) node = ckpt__scr_table_find(&config->program, query);
    return node ? node : ckpt__scr_table_find(&config->system, query);
}

/* The value of a setting. NULL if no source sets it, or if the highest source that does gives
 * several values. */
static const char *look_up(ckpt_scr_config *config, ckpt_scr_query query, bool *several) {
    const char *value = query.child ? NULL : ckpt__scr_variable(query.key);
    if (value) value = ckpt__scr_expand(value, &config->texts);
    const ckpt_kv *node = ckpt__scr_values(config, query);
    *several = !value && node && node->count > 1;
    return value || !node || *several ? value : node->children[0]->key;
}

static const char *name_of(ckpt_scr_query query) {
    return query.child ? query.child : query.key;
}

bool ckpt__scr_is_set(ckpt_scr_config *config, ckpt_scr_query query) {
    bool several = false;
    return look_up(config, query, &several) || several;
}

const char *ckpt__scr_text(ckpt_scr_config *config, ckpt_scr_query query) {
    bool several = false;
    const char *key = name_of(query), *value = look_up(config, query, &several);
    if (several)
        (void)ckpt__remember(&config->refusal,
                             CKPT_FAIL(CKPT_EARG, "%s is given several values; keep one", key));
    return value;
}

/* A path that begins with "~/" is in the home directory. */
const char *ckpt__scr_path_setting(ckpt_scr_config *config, ckpt_scr_query query) {
    const char *key = name_of(query), *path = ckpt__scr_text(config, query);
    const char *home = ckpt__scr_variable("HOME");
    if (!path || path[0] != '~') return path;
    if (home && (path[1] == '/' || path[1] == '\0'))
        return ckpt__scr_keep(&config->texts,
                              ckpt__scr_join(home, path + 1 + (path[1] == '/')).text);
    (void)ckpt__remember(&config->refusal,
                         CKPT_FAIL(CKPT_EARG, "%s=%s: write the path in full", key, path));
    return path;
}

static const char *path_of(ckpt_scr_config *config, const char *key) {
    return ckpt__scr_path_setting(config, (ckpt_scr_query){.key = key});
}

static void load(ckpt_scr_config *config, ckpt_kvtree *table, const char *path, bool named) {
    ckpt_status status = ckpt__scr_table_load(table, path);
    if (status == CKPT_ENOENT && named) ckpt__scr_say("SCR_CONF_FILE: %s", ckpt_last_error());
    if (status != CKPT_ENOENT) (void)ckpt__remember(&config->failure, status);
}

void ckpt__scr_refresh(ckpt_scr_config *config) {
    if (config->frozen) return;
    /* The user's configuration file cannot set its own location. */
    if (!config->user_path) load(config, &config->system, CKPT_SCR_SYSTEM_FILE, false);
    ckpt_kvtree user = config->user;
    config->user = (ckpt_kvtree){0};
    const char *named = path_of(config, "SCR_CONF_FILE"), *prefix = path_of(config, "SCR_PREFIX");
    config->user = user;
    ckpt_scr_path path = ckpt__scr_join(prefix ? prefix : ".", ".scrconf");
    const char *wanted = named ? named : path.text;
    if (config->user_path && strcmp(config->user_path, wanted) == 0) return;
    if (config->user_path) config->failure = (ckpt_failure){0};
    free(config->user_path);
    config->user_path = ckpt__scr_allocated(strdup(wanted));
    ckpt__kvtree_free(&config->user);
    load(config, &config->user, wanted, named);
}

void ckpt__scr_config_free(ckpt_scr_config *config) {
    ckpt__kvtree_free(&config->user);
    ckpt__kvtree_free(&config->program);
    ckpt__kvtree_free(&config->system);
    ckpt__arena_free(&config->texts);
    free(config->user_path);
    *config = (ckpt_scr_config){0};
}

/* ---- SCR_Config ---- */

static char *answer(ckpt_scr_config *config, const ckpt_scr_world *world, ckpt_scr_query query) {
    const char *value = NULL;
    bool several = false;
    if (!world || world->rank == 0) {
        ckpt__scr_refresh(config);
        value = look_up(config, query, &several);
    }
    size_t size = value ? strlen(value) + 1 : 0;
    if (world) ckpt__scr_from_root(world, &size, sizeof size);
    if (size == 0) return NULL;
    char *copy = ckpt__scr_allocated(value ? strdup(value) : malloc(size));
    if (world) ckpt__scr_from_root(world, copy, size);
    return copy;
}

char *ckpt__scr_configure(ckpt_scr_config *config, const ckpt_scr_world *world, const char *text) {
    if (text[strspn(text, " \t\r\n")] == '\0') return NULL;
    ckpt_arena arena = {0};
    ckpt_scr_query query;
    if (ckpt__scr_table_apply(&config->program, text, &arena, &query) != CKPT_OK)
        ckpt__scr_abort("SCR_Config(\"%s\"): %s", text, ckpt_last_error());
    if (!query.key && config->frozen)
        ckpt__scr_abort("SCR_Config(\"%s\") comes after SCR_Init; make all settings before", text);
    char *value = query.key ? answer(config, world, query) : NULL;
    ckpt__arena_free(&arena);
    return value;
}

/* ---- Settings ---- */

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

/* SCR takes any text for the number that it begins with, so "true" is 0 and "1,000" is 1. Here the
 * evident meaning counts, and what has none is refused. Parsed by hand, since strtod() follows the
 * program's locale. */
double ckpt__scr_number(ckpt_scr_config *config, ckpt_scr_query query, double unset) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    const char *key = name_of(query), *text = ckpt__scr_text(config, query);
    const char *at = text ? text + strspn(text, " \t") : "";
    if (!*at) return unset;
    size_t length = strcspn(at, " \t\r\n");
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strlen(words[i]) == length && strncasecmp(at, words[i], length) == 0) return i % 2 == 1;
    bool negative = *at == '-';
    const char *first = at += negative || *at == '+';
    double number = 0, place = 1;
    for (; is_digit(*at) || (*at == ',' && number > 0 && strspn(at + 1, "0123456789") == 3); at++)
        if (*at != ',') number = 10 * number + (*at - '0');
    if (*at == '.')
        for (at++; is_digit(*at); at++)
            number += (*at - '0') * (place /= 10);
    if (at == first || at[strspn(at, " \t\r\n")] != '\0')
        (void)ckpt__remember(&config->refusal,
                             CKPT_FAIL(CKPT_EARG,
                                       "%s=%s is not a number; write it in digits, with no unit",
                                       key, text));
    /* SCR's switches are on for any number but 0, and its counts are off below 1. */
    return negative ? -number : fmin(number, MAX_NUMBER);
}

ckpt_status ckpt__scr_copy_setting(char *to, const char *key, const char *value) {
    if (value && strchr(value, '\r'))
        return CKPT_FAIL(
            CKPT_EARG, "%s holds a carriage return; save the job script with Unix line ends", key);
    if (snprintf(to, SCR_MAX_FILENAME, "%s", value ? value : "") < SCR_MAX_FILENAME) return CKPT_OK;
    return CKPT_FAIL(CKPT_ELIMIT, "%s is longer than %d bytes", key, SCR_MAX_FILENAME - 1);
}
