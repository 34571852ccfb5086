/* Prints steps, entries, boxes and values on stdout. Only tables end their lines. */
#ifndef CKPT_INSPECT_DESCRIBE_H
#define CKPT_INSPECT_DESCRIBE_H

#include "ckpt.h"

void inspect_print_name(const char *name);
/* Prints a step as: step 40 'label' */
void inspect_print_step_name(int64_t number, const char *label);
/* "f64 64x64", "file, writer 3". Gives the width. */
int inspect_print_kind(const ckpt_entry *entry);
/* "0:4,8:16", as --box takes it. */
void inspect_print_box(const ckpt_box *box);
/* "[3,7]" */
void inspect_print_position(int ndims, const uint64_t *at);

typedef struct {
    char text[64];
} inspect_number;

/* A number with the fewest digits that tell it from every other. `value` need not be aligned. */
inspect_number inspect_format_number(ckpt_type type, const void *value);
/* In quotes. */
void inspect_print_text(const void *text, size_t size);
/* The size of a string without the NULs that pad it. */
size_t inspect_unpadded(const uint8_t *text, size_t size);
/* "1 2 3 (i32)", or text in quotes. */
void inspect_print_attr_values(const ckpt_attr *attr, const void *values);

/* A series lists a file that it cannot read as a step of serial 0. */
static inline bool inspect_is_unreadable(const ckpt_step *step) {
    return step->serial == 0;
}
/* CKPT_ECORRUPT if the container lists a step that cannot be read. */
ckpt_status inspect_check_listing(ckpt_container *c);

/* The lines of a table of steps. `more` is further columns, which come before the label. */
void inspect_print_step_heading(const char *more);
void inspect_print_step_row(const ckpt_step *step, bool current, const char *more);
/* Prints a table of steps with its heading; with `most` rows, leaves out the middle ones. */
ckpt_status inspect_print_steps(ckpt_container *c, size_t most);

/* Fails once stdout cannot be written, so that long output stops there. */
ckpt_status inspect_check_output(void);

#endif
