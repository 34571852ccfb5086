#include "box.h"

#include "tools/common/parse.h"
#include "tools/common/text.h"
#include "util/bytes.h"

const cli_option inspect_box_option = {
    .name = "box",
    .value = "RANGES",
    .help = "only this part: START:END or INDEX for each dimension, such as 0:4,8"};

ckpt_type inspect_element_type(const ckpt_entry *entry) {
    return entry->is_array ? entry->type : CKPT_U8;
}

ckpt_box inspect_whole_box(const ckpt_entry *entry) {
    return entry->is_array ? cli_box_whole(entry->ndims, entry->shape)
                           : cli_box_whole(1, &entry->size);
}

typedef struct {
    ckpt_box *box;
    int dimension; /* the next to be parsed */
} box_parser;

static ckpt_status parse_bound(const char *text, uint64_t least, uint64_t most, uint64_t *bound) {
    if (text[strspn(text, " ")] == '\0') return CKPT_OK;
    int64_t number = 0;
    CKPT_TRY(cli_parse_number("--box", text, (int64_t)least, (int64_t)most, &number));
    *bound = (uint64_t)number;
    return CKPT_OK;
}

static ckpt_status parse_range(void *context, char *item) {
    box_parser *parser = context;
    ckpt_box *box = parser->box;
    int d = parser->dimension++;
    if (strstr(item, "..")) return CKPT_FAIL(CKPT_EARG, "--box: write a range as START:END");
    if (d >= box->ndims)
        return CKPT_FAIL(CKPT_EARG, "--box: the entry has only %s",
                         cli_count((uint64_t)box->ndims, "dimension", "dimensions").text);
    uint64_t start = 0, size = box->shape[d], end = size;
    const char *first = strsep(&item, ":");
    CKPT_TRY(parse_bound(first, 0, item ? size : size - 1, &start));
    if (item)
        CKPT_TRY(parse_bound(item, start, size, &end));
    else
        end = start + 1;
    box->start[d] = start;
    box->count[d] = end - start;
    return CKPT_OK;
}

ckpt_status inspect_chosen_box(const cli_call *call, const ckpt_entry *entry, ckpt_box *out) {
    *out = inspect_whole_box(entry);
    const char *ranges = cli_value(call, &inspect_box_option);
    return ranges ? cli_parse_list("--box", ranges, parse_range, &(box_parser){out, 0}) : CKPT_OK;
}

ckpt_status inspect_check_box(const cli_call *call) {
    ckpt_entry largest = {.is_array = true, .ndims = CKPT_MAX_DIMS};
    for (int d = 0; d < largest.ndims; d++)
        largest.shape[d] = INT64_MAX;
    return inspect_chosen_box(call, &largest, &(ckpt_box){0});
}

long double inspect_volume(const ckpt_box *box) {
    long double volume = 1;
    for (int d = 0; d < box->ndims; d++)
        volume *= (long double)box->count[d];
    return volume;
}

uint64_t inspect_bytes_in(const ckpt_entry *entry, const ckpt_box *box) {
    size_t width = ckpt_type_size(inspect_element_type(entry));
    return ckpt__min(cli_box_elements(box), entry->size / width) * width;
}
