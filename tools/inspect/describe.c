#include "describe.h"

#include "ckpt_tools.h"
#include "subfiles.h"
#include "tools/common/text.h"
#include "util/error.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void inspect_print_name(const char *name) {
    cli_print_escaped(stdout, name, strlen(name));
}

void inspect_print_step_name(int64_t number, const char *label) {
    printf("step %" PRId64, number);
    if (*label) printf(" '%s'", CLI_ESCAPED(label));
}

int inspect_print_kind(const ckpt_entry *entry) {
    if (!entry->is_array)
        return entry->shared ? printf("file, shared") : printf("file, writer %d", entry->writer);
    int width = printf("%s %s", ckpt_type_name(entry->type), entry->ndims == 0 ? "scalar" : "");
    for (int d = 0; d < entry->ndims; d++)
        width += printf("%s%" PRIu64, d > 0 ? "x" : "", entry->shape[d]);
    return width + printf("%s", entry->untiled ? ", untiled" : entry->shared ? ", shared" : "");
}

void inspect_print_box(const ckpt_box *box) {
    if (box->ndims == 0) printf("scalar");
    for (int d = 0; d < box->ndims; d++)
        printf("%s%" PRIu64 ":%" PRIu64, d > 0 ? "," : "", box->start[d],
               box->start[d] + box->count[d]);
}

void inspect_print_position(int ndims, const uint64_t *at) {
    putchar('[');
    for (int d = 0; d < ndims; d++)
        printf("%s%" PRIu64, d > 0 ? "," : "", at[d]);
    putchar(']');
}

enum { LONGEST_REAL = 30 };

/* Writes the fewest digits that read back as the same float of this type. */
static void format_real(char text[LONGEST_REAL], ckpt_type type, const void *stored) {
    char again[sizeof(double)];
    double value = 0;
    (void)ckpt_convert(CKPT_F64, &value, type, stored, 1);
    int least = type == CKPT_F64 ? DBL_DIG : type == CKPT_F32 || fabs(value) >= 10 ? FLT_DIG : 1;
    for (int digits = least; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(text, LONGEST_REAL, "%.*g", digits, value);
        if (!isfinite(value) || digits == DBL_DECIMAL_DIG ||
            (ckpt_convert(type, again, CKPT_F64, &(double){strtod(text, NULL)}, 1) == CKPT_OK &&
             memcmp(again, stored, ckpt_type_size(type)) == 0))
            break;
    }
}

inspect_number inspect_format_number(ckpt_type type, const void *value) {
    inspect_number out;
    uint64_t whole = 0;
    int64_t signed_whole = 0;
    if (type == CKPT_BOOL) {
        (void)snprintf(out.text, sizeof out.text, "%s", *(const uint8_t *)value ? "true" : "false");
    } else if (type <= CKPT_I64) {
        (void)ckpt_convert(CKPT_I64, &signed_whole, type, value, 1);
        (void)snprintf(out.text, sizeof out.text, "%" PRId64, signed_whole);
    } else if (type <= CKPT_U64) {
        (void)ckpt_convert(CKPT_U64, &whole, type, value, 1);
        (void)snprintf(out.text, sizeof out.text, "%" PRIu64, whole);
    } else if (type == CKPT_C64 || type == CKPT_C128) {
        ckpt_type part = type == CKPT_C64 ? CKPT_F32 : CKPT_F64;
        char real[LONGEST_REAL], imaginary[LONGEST_REAL];
        format_real(real, part, value);
        format_real(imaginary, part, (const char *)value + ckpt_type_size(part));
        (void)snprintf(out.text, sizeof out.text, "%s%s%si", real, *imaginary == '-' ? "" : "+",
                       imaginary);
    } else {
        format_real(out.text, type, value);
    }
    return out;
}

void inspect_print_text(const void *text, size_t size) {
    putchar('"');
    cli_print_escaped(stdout, text, size);
    putchar('"');
}

size_t inspect_unpadded(const uint8_t *text, size_t size) {
    while (size > 0 && text[size - 1] == '\0')
        size--;
    return size;
}

void inspect_print_attr_values(const ckpt_attr *attr, const void *values) {
    if (attr->type == CKPT_U8 && attr->key &&
        strncmp(attr->key, "ckpt.hdf5", strlen("ckpt.hdf5")) == 0) {
        printf("(%zu bytes for to-hdf5)", attr->count);
        return;
    }
    if (attr->type == CKPT_TEXT) {
        inspect_print_text(values, attr->count);
        return;
    }
    for (size_t i = 0, width = ckpt_type_size(attr->type); i < attr->count; i++)
        printf("%s ", inspect_format_number(attr->type, (const char *)values + i * width).text);
    printf("(%s)", ckpt_type_name(attr->type));
}

ckpt_status inspect_check_listing(ckpt_container *c) {
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++)
        if (inspect_is_unreadable(&steps[i]))
            return CKPT_FAIL(CKPT_ECORRUPT, "the file of step %" PRId64 " is damaged",
                             steps[i].number);
    inspect_subfiles files;
    inspect_sample_subfiles(c, &files);
    return ckpt__recall(&files.loss);
}

void inspect_print_step_heading(const char *more) {
    printf("  %10s  %5s  %7s %9s %11s %11s  %-20s%s  %s\n", "STEP", "FLAGS", "WRITERS", "ENTRIES",
           "SIZE", "STORED", "TIME", more, "LABEL");
}

void inspect_print_step_row(const ckpt_step *step, bool current, const char *more) {
    if (inspect_is_unreadable(step)) {
        printf("%c %10" PRId64 "  (its file is damaged)\n", current ? '*' : ' ', step->number);
        return;
    }
    printf("%c %10" PRId64 "  %c%c%c%c%c  %7d %9" PRIu64 " %11s %11s  %s%s%s", current ? '*' : ' ',
           step->number, step->flags & CKPT_CHECKPOINT ? 'C' : '-',
           step->flags & CKPT_OUTPUT ? 'O' : '-', step->flags & CKPT_FAILED ? 'F' : '-',
           step->flags & CKPT_PINNED ? 'P' : ' ', step->flags & CKPT_LOCAL ? 'L' : ' ',
           step->writers, step->entries, cli_size(step->bytes).text,
           cli_size(step->stored_bytes).text, cli_time(step->time_ns).text, more,
           *step->label ? "  " : "");
    inspect_print_name(step->label);
    putchar('\n');
}

ckpt_status inspect_print_steps(ckpt_container *c, size_t most) {
    int64_t current = 0;
    bool has_current = ckpt_get_current(c, &current) == CKPT_OK;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    inspect_print_step_heading("");
    for (size_t i = 0; i < count; i++) {
        if (count > most && i == most / 4) {
            printf("  %10s  (%zu more)\n", "...", count - most);
            i += count - most;
        }
        inspect_print_step_row(&steps[i], has_current && steps[i].number == current, "");
    }
    return inspect_check_listing(c);
}

ckpt_status inspect_check_output(void) {
    return ferror(stdout) ? ckpt__fail_errno(errno, "cannot write to standard output") : CKPT_OK;
}
