#include "importer.h"

#include "tools/common/parallel.h"

#include <stdarg.h>
#include <stdio.h>

/* Bounds the memory that waits for a flush. */
enum { PUTS_PER_FLUSH = 8192 };

bool import_flush_is_due(const importer *im) {
    return im->unflushed >= PUTS_PER_FLUSH || im->copied >= TILE_BYTES;
}

ckpt_status import_flush_if_due(importer *im) {
    if (!import_flush_is_due(im)) return CKPT_OK;
    im->unflushed = im->copied = 0;
    ckpt_status status = cli_agree(CKPT_OK);
    if (status == CKPT_OK) status = ckpt_flush(im->writer);
    im->failure_agreed = status != CKPT_OK;
    if (status == CKPT_OK) ckpt__arena_free(&im->parts);
    return status;
}

static void say_once(importer *im, const char *format, va_list arguments) {
    if (++im->notes <= im->noted) return;
    im->noted = im->notes;
    char text[IMPORT_PATH_BYTES + CKPT_MESSAGE_BYTES];
    (void)vsnprintf(text, sizeof text, format, arguments);
    cli_progress_clear(&im->progress);
    cli_warn(im->call, "%s", text);
}

void import_remark(importer *im, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say_once(im, format, arguments);
    va_end(arguments);
}

void import_note(importer *im, const char *format, ...) {
    im->lossy = im->has_loss = true;
    va_list arguments;
    va_start(arguments, format);
    say_once(im, format, arguments);
    va_end(arguments);
}

ckpt_status import_tolerate(importer *im, ckpt_status status, const char *path) {
    bool unreadable = status == CKPT_ECORRUPT || status == CKPT_EVERSION;
    if (!unreadable || im->exported) return ckpt__context(status, "%s", path);
    import_note(im, "%s: left out: %s", path, ckpt_last_error());
    return CKPT_OK;
}
