#include "table.h"

#include "paths.h"
#include "world.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define BLANKS " \t\r\n\f\v"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define VARIABLE_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum { MAX_FILE_BYTES = 16 << 20 };

typedef enum { FROM_CALL, FROM_FILE } dialect;

/* `value` is NULL if the key has no "=". */
typedef struct {
    char *key;
    const char *value;
} pair;

static char *cut(ckpt_arena *arena, const char *text, size_t length) {
    return ckpt__scr_allocated(ckpt__arena_copy(arena, text, length));
}

/* Adds the value of the variable at `*at`, a "$", and moves past it. */
static ckpt_status add_variable(const char **at, dialect from, ckpt_arena *arena,
                                ckpt_buffer *out) {
    bool braced = (*at)[1] == '{';
    const char *name = *at + 1 + braced;
    size_t length = strspn(name, VARIABLE_LETTERS);
    if (length == 0 || (braced && name[length] != '}')) {
        ckpt__buffer_add(out, (*at)++, 1);
        return CKPT_OK;
    }
    const char *value = getenv(cut(arena, name, length));
    if (!value && from == FROM_FILE)
        return CKPT_FAIL(CKPT_EARG, "$%.*s is not set", (int)length, name);
    if (value) ckpt__buffer_add(out, value, strlen(value));
    *at = name + length + braced;
    return CKPT_OK;
}

static ckpt_status expand(const char *text, dialect from, ckpt_arena *arena, const char **value) {
    ckpt_buffer out = {0};
    ckpt_status status = CKPT_OK;
    while (*text && status == CKPT_OK) {
        if (*text == '$')
            status = add_variable(&text, from, arena, &out);
        else
            ckpt__buffer_add(&out, text++, 1);
    }
    ckpt__scr_append(&out, "", 1);
    if (status == CKPT_OK) status = ckpt__buffer_status(&out);
    *value = ckpt__scr_keep(arena, (const char *)out.data);
    ckpt__buffer_free(&out);
    return status;
}

const char *ckpt__scr_expand(const char *text, ckpt_arena *arena) {
    const char *value = NULL;
    return ckpt__scr_allocated(expand(text, FROM_CALL, arena, &value) == CKPT_OK ? (char *)value
                                                                                 : NULL);
}

static const char *skip_blanks(const char *at, dialect from) {
    at += strspn(at, BLANKS);
    return from == FROM_FILE && *at == '#' ? at + strlen(at) : at;
}

/* Only the last key may lack its "=". */
static ckpt_status split(const char *at, dialect from, ckpt_arena *arena, ckpt_buffer *pairs) {
    while (*(at = skip_blanks(at, from))) {
        size_t length = strcspn(at, BLANKS "=");
        if (length == 0) return CKPT_FAIL(CKPT_EARG, "an \"=\" has no key before it");
        pair item = {.key = cut(arena, at, length)};
        at = skip_blanks(at + length, from);
        if (*at == '=') {
            at = skip_blanks(at + 1, from);
            /* SCR keeps a value's quotes, but a user who writes them in a file never means that. */
            const char *closing =
                from == FROM_FILE && (*at == '"' || *at == '\'') ? strchr(at + 1, *at) : NULL;
            size_t quotes = closing && strchr(BLANKS, closing[1]) ? 1 : 0;
            length = quotes ? (size_t)(closing - at) + 1 : strcspn(at, BLANKS);
            CKPT_TRY(
                expand(cut(arena, at + quotes, length - 2 * quotes), from, arena, &item.value));
            at += length;
        } else if (*at || from == FROM_FILE) {
            return CKPT_FAIL(CKPT_EARG, "\"%s\" has no \"=\" after it; write KEY=VALUE", item.key);
        }
        for (char *letter = item.key; from == FROM_FILE && *letter; letter++)
            if (*letter >= 'a' && *letter <= 'z') *letter += 'A' - 'a';
        ckpt__scr_append(pairs, &item, sizeof item);
    }
    return CKPT_OK;
}

/* A call replaces a key's value, unless it describes it; a file adds one more. */
static ckpt_kv *store_pair(ckpt_kvtree *table, ckpt_kv *parent, pair item, bool replace) {
    if (replace) ckpt__kv_remove(parent, item.key);
    if (!*item.value) return NULL;
    return ckpt__scr_allocated(
        ckpt__kv_add(table, ckpt__kv_add(table, parent, item.key), item.value));
}

static void store(ckpt_kvtree *table, const pair *pairs, size_t count, dialect from) {
    ckpt_kv *parent = store_pair(table, &table->root, pairs[0], from == FROM_CALL && count == 1);
    for (size_t i = 1; parent && i < count; i++)
        (void)store_pair(table, parent, pairs[i], from == FROM_CALL);
}

static ckpt_status apply(ckpt_kvtree *table, const char *text, dialect from, ckpt_arena *arena,
                         ckpt_scr_query *query) {
    ckpt_buffer list = {0};
    ckpt_status status = split(text, from, arena, &list);
    const pair *pairs = CKPT_ITEMS(pair, list);
    size_t count = status == CKPT_OK ? CKPT_COUNT(pair, list) : 0;
    *query = (ckpt_scr_query){0};
    if (count > 0 && pairs[count - 1].value)
        store(table, pairs, count, from);
    else if (count > 2)
        status = CKPT_FAIL(CKPT_EARG, "one string cannot both set and query");
    else if (count > 0)
        *query = (ckpt_scr_query){pairs[0].key, pairs[0].value, count == 2 ? pairs[1].key : NULL};
    ckpt__buffer_free(&list);
    return status;
}

ckpt_status ckpt__scr_table_apply(ckpt_kvtree *table, const char *text, ckpt_arena *arena,
                                  ckpt_scr_query *query) {
    return apply(table, text, FROM_CALL, arena, query);
}

static ckpt_status read_text(const char *path, ckpt_buffer *text) {
    FILE *file = ckpt__scr_read_afresh(path);
    if (!file) return ckpt__fail_errno(errno, "cannot read %s", path);
    char piece[BUFSIZ];
    size_t size = 0;
    while (text->size <= MAX_FILE_BYTES && (size = fread(piece, 1, sizeof piece, file)) > 0)
        ckpt__scr_append(text, piece, size);
    ckpt_status status = ferror(file) ? ckpt__fail_errno(errno, "cannot read %s", path) : CKPT_OK;
    (void)fclose(file);
    CKPT_TRY(status);
    if (text->size > MAX_FILE_BYTES)
        return CKPT_FAIL(CKPT_ELIMIT, "%s is over 16 MiB, so not a configuration file", path);
    ckpt__scr_append(text, "", 1);
    if (strlen((const char *)text->data) + 1 < text->size)
        return CKPT_FAIL(CKPT_EARG, "%s holds NUL bytes, as UTF-16 does; save it as UTF-8", path);
    return CKPT_OK;
}

static void add_lines(ckpt_kvtree *table, const char *path, const char *at) {
    for (int number = 1; *at; number++) {
        /* Files that were joined with cat may have a byte order mark on any line. */
        if (strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            at += strlen(BYTE_ORDER_MARK);
        size_t length = strcspn(at, "\r\n");
        ckpt_arena arena = {0};
        ckpt_scr_query unused;
        if (apply(table, cut(&arena, at, length), FROM_FILE, &arena, &unused) != CKPT_OK)
            ckpt__scr_say("%s, line %d is ignored: %s", path, number, ckpt_last_error());
        ckpt__arena_free(&arena);
        at += length;
        at += *at == '\r';
        at += *at == '\n';
    }
}

ckpt_status ckpt__scr_table_load(ckpt_kvtree *table, const char *path) {
    ckpt_buffer text = {0};
    ckpt_status status = read_text(path, &text);
    if (status == CKPT_OK && text.data) add_lines(table, path, (const char *)text.data);
    ckpt__buffer_free(&text);
    return status;
}

const ckpt_kv *ckpt__scr_table_find(const ckpt_kvtree *table, ckpt_scr_query query) {
    const ckpt_kv *node = ckpt__kv_child(&table->root, query.key);
    if (query.child) node = ckpt__kv_child(ckpt__kv_child(node, query.value), query.child);
    return node;
}
