#include "describe.h"

#include "content.h"
#include "tools/common/text.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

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
    return width + (entry->untiled ? printf(", untiled") : 0);
}

void inspect_print_box(const ckpt_box *box) {
    if (box->ndims == 0) printf("scalar");
    for (int d = 0; d < box->ndims; d++)
        printf("%s%" PRIu64 ":%" PRIu64, d > 0 ? "," : "", box->start[d],
               box->start[d] + box->count[d]);
}

void inspect_print_position(const ckpt_box *box, uint64_t element) {
    uint64_t at[CKPT_MAX_DIMS];
    inspect_locate(box, element, at);
    putchar('[');
    for (int d = 0; d < box->ndims; d++)
        printf("%s%" PRIu64, d > 0 ? "," : "", at[d]);
    putchar(']');
}

static void print_real(double value, bool single, bool with_sign) {
    char text[40];
    int most = single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG;
    for (int digits = single ? FLT_DIG : DBL_DIG; digits <= most; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if ((single ? (double)strtof(text, NULL) : strtod(text, NULL)) == value) break;
    }
    printf("%s%s", with_sign && text[0] != '-' ? "+" : "", text);
}

void inspect_print_value(ckpt_type type, const void *value) {
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
        uint8_t u8;
        uint16_t u16;
        uint32_t u32;
        uint64_t u64;
        float f32[2];
        double f64[2];
    } as = {0};
    memcpy(&as, value, ckpt_type_size(type));
    bool single = type == CKPT_F32 || type == CKPT_C64;
    switch (type) {
    case CKPT_I8: printf("%d", as.i8); break;
    case CKPT_I16: printf("%d", as.i16); break;
    case CKPT_I32: printf("%" PRId32, as.i32); break;
    case CKPT_I64: printf("%" PRId64, as.i64); break;
    case CKPT_TEXT:
    case CKPT_U8: printf("%d", as.u8); break;
    case CKPT_U16: printf("%d", as.u16); break;
    case CKPT_U32: printf("%" PRIu32, as.u32); break;
    case CKPT_U64: printf("%" PRIu64, as.u64); break;
    default: print_real(single ? (double)as.f32[0] : as.f64[0], single, false);
    }
    if (type != CKPT_C64 && type != CKPT_C128) return;
    print_real(single ? (double)as.f32[1] : as.f64[1], single, true);
    putchar('i');
}

void inspect_print_attr_values(const ckpt_attr *attr, const void *values) {
    if (attr->type == CKPT_TEXT) {
        putchar('"');
        cli_print_escaped(stdout, values, attr->count);
        putchar('"');
        return;
    }
    for (size_t i = 0; i < attr->count; i++) {
        inspect_print_value(attr->type, (const char *)values + i * ckpt_type_size(attr->type));
        putchar(' ');
    }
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
    return CKPT_OK;
}

static void print_step_row(const ckpt_step *step, bool current) {
    if (inspect_is_unreadable(step)) {
        printf("%c %10" PRId64 "  (its file is damaged)\n", current ? '*' : ' ', step->number);
        return;
    }
    printf("%c %10" PRId64 "  %c%c%c%c   %7d %9" PRIu64 " %11s %11s  %s%s", current ? '*' : ' ',
           step->number, step->flags & CKPT_CHECKPOINT ? 'C' : '-',
           step->flags & CKPT_OUTPUT ? 'O' : '-', step->flags & CKPT_FAILED ? 'F' : '-',
           step->flags & CKPT_PINNED ? 'P' : ' ', step->writers, step->entries,
           cli_size(step->bytes).text, cli_size(step->stored_bytes).text,
           cli_time(step->time_ns).text, *step->label ? "  " : "");
    inspect_print_name(step->label);
    putchar('\n');
}

ckpt_status inspect_print_steps(ckpt_container *c, size_t most) {
    int64_t current = 0;
    bool has_current = ckpt_get_current(c, &current) == CKPT_OK;
    const ckpt_step *steps = NULL;
    size_t count = 0;
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    printf("  %10s  %5s  %7s %9s %11s %11s  %-20s  %s\n", "STEP", "FLAGS", "WRITERS", "ENTRIES",
           "SIZE", "STORED", "TIME", "LABEL");
    for (size_t i = 0; i < count; i++) {
        if (count > most && i == most / 4) {
            printf("  %10s  (%zu more)\n", "...", count - most);
            i += count - most;
        }
        print_step_row(&steps[i], has_current && steps[i].number == current);
    }
    return inspect_check_listing(c);
}
