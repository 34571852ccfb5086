#include "durations.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MOST_DIGITS = 12 };

/* Moves `*text` past its digits, and gives false if there are none or too many. */
static bool take_digits(const char **text, double *number, double *scale) {
    const char *first = *text;
    for (*number = 0, *scale = 1; isdigit((unsigned char)**text); ++*text) {
        *number = 10 * *number + (**text - '0');
        *scale *= 10;
    }
    return *text > first && *text - first <= MOST_DIGITS;
}

static bool take_decimal(const char **text, double *number) {
    double fraction = 0, scale = 0;
    if (!take_digits(text, number, &scale)) return false;
    if (**text != '.') return true;
    ++*text;
    if (!take_digits(text, &fraction, &scale)) return false;
    *number += fraction / scale;
    return true;
}

static bool parse_with_units(const char *text, double *seconds) {
    /* Of two names that begin alike, the longer comes first. */
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"ms", 1e-3}, {"min", MINUTE}, {"m", MINUTE}, {"s", 1}, {"h", HOUR}, {"d", DAY}};
    enum { UNITS = sizeof units / sizeof *units };
    double number = 0;
    for (*seconds = 0; *text;) {
        if (!take_decimal(&text, &number)) return false;
        size_t i = 0;
        while (i < UNITS && strncasecmp(text, units[i].name, strlen(units[i].name)) != 0)
            i++;
        if (i == UNITS) return false;
        *seconds += number * units[i].seconds;
        text += strlen(units[i].name);
    }
    return true;
}

static bool parse_with_colons(const char *text, double *seconds) {
    double days = 0, field = 0, unused = 0;
    bool has_days = strchr(text, '-');
    if (has_days && (!take_digits(&text, &days, &unused) || *text++ != '-')) return false;
    int fields = 0;
    *seconds = 0;
    do {
        if (!take_digits(&text, &field, &unused)) return false;
        *seconds = MINUTE * *seconds + field;
        fields++;
    } while (*text++ == ':');
    *seconds += days * DAY;
    /* After days, Slurm takes two fields for hours and minutes. */
    return text[-1] == '\0' && (fields == 3 || (fields == 2 && !has_days));
}

ckpt_status ckpt__parse_duration(const char *text, double *seconds) {
    *seconds = 0;
    if (strcmp(text, "0") == 0 ||
        (strchr(text, ':') ? parse_with_colons : parse_with_units)(text, seconds))
        return CKPT_OK;
    return CKPT_FAIL(CKPT_EARG, "the value must be a time with its unit, such as 90s, 30m, 1.5h, "
                                "2d or 4:00:00, or 0 for none");
}
