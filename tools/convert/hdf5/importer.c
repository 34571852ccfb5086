#include "importer.h"

#include <stdarg.h>
#include <stdio.h>

void import_note(importer *im, const char *format, ...) {
    im->lossy = im->has_loss = true;
    if (++im->notes <= im->noted) return;
    im->noted = im->notes;
    char text[IMPORT_PATH_BYTES + CKPT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    cli_progress_clear(&im->progress);
    cli_warn(im->call, "%s", text);
}

ckpt_status import_tolerate(importer *im, ckpt_status status, const char *path) {
    bool unreadable = status == CKPT_ECORRUPT || status == CKPT_EVERSION;
    if (!unreadable || im->exported) return ckpt__context(status, "%s", path);
    import_note(im, "%s: left out: %s", path, ckpt_last_error());
    return CKPT_OK;
}
