#include "text.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <wchar.h>
#include <wctype.h>

static bool changes_direction(wchar_t c) {
    return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

/* How many bytes at the start of `text` are safe to show. */
static size_t printable_span(const char *text, size_t length) {
    size_t at = 0;
    while (at < length) {
        size_t size = 1;
        if (text[at] < ' ' || text[at] > '~') {
            wchar_t c = 0;
            size = mbrtowc(&c, text + at, length - at, &(mbstate_t){0});
            if (size > length - at || !iswprint((wint_t)c) || changes_direction(c)) break;
        }
        at += size;
    }
    return at;
}

void cli_print_escaped(FILE *out, const char *text, size_t length) {
    for (size_t at = 0; at < length;) {
        size_t span = printable_span(text + at, length - at);
        (void)fwrite(text + at, 1, span, out);
        at += span;
        if (at < length) (void)fprintf(out, "\\x%02x", (unsigned char)text[at++]);
    }
}

static void print_quoted(FILE *out, const char *text, size_t length) {
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:@_";
    if (length > 0 && strspn(text, plain) == length) {
        (void)fputs(text, out);
        return;
    }
    /* Every shell reads '...'. Only $'...' can hold an escaped byte. */
    bool simple = printable_span(text, length) == length;
    (void)fputs(simple ? "'" : "$'", out);
    while (*text) {
        size_t span = strcspn(text, simple ? "'" : "'\\");
        cli_print_escaped(out, text, span);
        text += span;
        if (*text) (void)fprintf(out, simple ? "'\\%c'" : "\\%c", *text++);
    }
    (void)fputc('\'', out);
}

static const char *render(void (*print)(FILE *, const char *, size_t), const char *text,
                          char *room) {
    room[0] = room[CLI_ESCAPED_BYTES - 1] = '\0';
    FILE *out = fmemopen(room, CLI_ESCAPED_BYTES - 1, "w");
    if (!out) return "?";
    print(out, text, strlen(text));
    (void)fclose(out);
    return room;
}

const char *cli_escape(const char *text, char room[CLI_ESCAPED_BYTES]) {
    return render(cli_print_escaped, text, room);
}

const char *cli_quote(const char *text, char room[CLI_ESCAPED_BYTES]) {
    return render(print_quoted, text, room);
}

cli_short cli_size(uint64_t bytes) {
    static const char prefixes[] = "KMGTPE";
    if (bytes < 1024) return cli_count(bytes, "B", "B");
    const char *prefix = prefixes;
    double amount = (double)bytes / 1024;
    for (; amount >= 1023.95; prefix++)
        amount /= 1024;
    cli_short out;
    (void)snprintf(out.text, sizeof out.text, "%.1f %ciB", amount, *prefix);
    return out;
}

cli_short cli_duration(double seconds) {
    cli_short out;
    uint64_t whole = (uint64_t)(seconds + 0.5);
    if (whole < 60)
        (void)snprintf(out.text, sizeof out.text, "%.1f s", seconds);
    else if (whole < 3600)
        (void)snprintf(out.text, sizeof out.text, "%d min %d s", (int)whole / 60, (int)whole % 60);
    else
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64 " h %d min", whole / 3600,
                       (int)(whole / 60 % 60));
    return out;
}

cli_short cli_time(int64_t time_ns) {
    const int64_t second = 1000000000;
    time_t seconds = (time_t)(time_ns / second - (time_ns % second < 0));
    struct tm parts;
    cli_short out = {"?"};
    if (gmtime_r(&seconds, &parts))
        (void)strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return out;
}

cli_short cli_count(uint64_t count, const char *one, const char *many) {
    cli_short out;
    (void)snprintf(out.text, sizeof out.text, "%" PRIu64 " %s", count, count == 1 ? one : many);
    return out;
}
