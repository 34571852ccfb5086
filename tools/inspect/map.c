/* ckpt-inspect map: a picture of the file, and the table of regions that is its legend. */
#include "commands.h"
#include "describe.h"
#include "format/header.h"
#include "subfiles.h"
#include "tools/common/text.h"
#include "view.h"

#include <inttypes.h>
#include <limits.h>

enum { COLUMNS = 64, MOST_CELLS = 8 * COLUMNS, LETTERS = 26 };
enum { KINDS = CKPT_REGION_UNCOMMITTED + 1 };

static const struct {
    int symbol;
    const char *name;
} kinds[KINDS] = {[CKPT_REGION_HEADERS] = {'H', "headers"},
                  [CKPT_REGION_CATALOG] = {'C', "catalog"},
                  [CKPT_REGION_DATA] = {'a', "data"},
                  [CKPT_REGION_INDEX] = {'#', "index"},
                  [CKPT_REGION_DEAD] = {'.', "dead space"},
                  [CKPT_REGION_UNKNOWN] = {'?', "unknown"},
                  [CKPT_REGION_UNCOMMITTED] = {'~', "uncommitted"}};

static int symbol_of(const ckpt_map_region *region) {
    size_t letter = region->kind == CKPT_REGION_DATA ? region->position % LETTERS : 0;
    return kinds[region->kind].symbol + (int)letter;
}

/* The symbol that has most of the bytes from `start` up to `end`. Moves `*region` along. */
static int cell_symbol(const ckpt_map_region **region, uint64_t start, uint64_t end) {
    uint64_t shares[CHAR_MAX + 1] = {0};
    int best = symbol_of(*region);
    while (start < end) {
        uint64_t region_end = (*region)->offset + (*region)->length;
        int symbol = symbol_of(*region);
        shares[symbol] += ckpt__min(end, region_end) - start;
        if (shares[symbol] > shares[best]) best = symbol;
        if (region_end <= end) ++*region;
        start = region_end;
    }
    return best;
}

static void print_picture(const ckpt_map *map) {
    uint64_t cell = CKPT_SECTOR_BYTES;
    while (cell * MOST_CELLS < map->length)
        cell *= 2;
    printf("Each character is %s, and | is the high-water mark.\n", cli_size(cell).text);
    const ckpt_map_region *region = map->regions;
    for (uint64_t at = 0; at < map->length; at += cell) {
        if (at / cell % COLUMNS == 0) printf("\n%11s  ", cli_size(at).text);
        putchar(cell_symbol(&region, at, ckpt__min(at + cell, map->length)));
        if (at < map->mark && map->mark <= at + cell) putchar('|');
    }
    puts("\n");
}

static void print_table(const ckpt_map *map) {
    uint64_t totals[KINDS] = {0};
    printf("%14s %11s\n", "OFFSET", "SIZE");
    for (size_t i = 0; i < map->count; i++) {
        const ckpt_map_region *region = &map->regions[i];
        totals[region->kind] += region->length;
        printf("%14" PRIu64 " %11s  %c  %s", region->offset, cli_size(region->length).text,
               symbol_of(region), kinds[region->kind].name);
        if (region->step) {
            printf(" of ");
            inspect_print_step_name(region->step->number, region->step->label);
        }
        putchar('\n');
    }
    printf("\nIn all:");
    for (int kind = 0; kind < KINDS; kind++)
        if (totals[kind] > 0)
            printf("%s %s %s", kind > 0 ? "," : "", kinds[kind].name, cli_size(totals[kind]).text);
    puts(".");
    if (map->superseded > 0)
        printf("Up to %s of the data belonged to removed steps alone.\n",
               cli_size(map->superseded).text);
    if (totals[CKPT_REGION_DEAD] > 0)
        puts("Later steps reuse dead space, and 'ckpt-edit compact' removes it.");
}

static void print_map(void *any_printed, const ckpt_map *map) {
    if (*(bool *)any_printed) putchar('\n');
    *(bool *)any_printed = true;
    printf("%s: %s, high-water mark at byte %" PRIu64 "\n", CLI_ESCAPED(map->name),
           cli_size(map->length).text, map->mark);
    print_picture(map);
    print_table(map);
}

static ckpt_status print_subfiles(ckpt_container *c) {
    const ckpt_step *steps = NULL;
    size_t count = 0, printed = 0;
    ckpt_failure loss = {0};
    CKPT_TRY(ckpt_list_steps(c, &steps, &count));
    for (size_t i = 0; i < count; i++) {
        inspect_subfiles files;
        inspect_count_subfiles(c, steps[i].number, &files);
        if (files.count == 0) continue;
        printf("%s  ", printed++ == 0 ? "\nSubfiles, which the map leaves out:\n" : "");
        inspect_print_subfiles(&files);
        ckpt__remember(&loss, ckpt__recall(&files.loss));
    }
    return ckpt__recall(&loss);
}

static ckpt_status draw(inspect_view *view) {
    ckpt_failure failure = {0};
    ckpt__remember(&failure, ckpt_each_map(view->container, print_map, &(bool){false}));
    ckpt__remember(&failure, print_subfiles(view->container));
    return ckpt__recall(&failure);
}

static cli_exit run(const cli_call *call) {
    return inspect_with_container(call, draw);
}

const cli_command inspect_map = {
    .name = "map",
    .operands = "FILE",
    .summary = "draw the file: steps, index, dead space, the mark",
    .details = "Data that incremental steps share is shown under the oldest of them.",
    .examples = "ckpt-inspect map run.ckpt",
    .run = run};
