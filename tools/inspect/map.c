/* ckpt-inspect map: a picture of the file, and the table of regions that is its legend. */
#include "commands.h"
#include "describe.h"
#include "regions.h"
#include "src/container/container.h"
#include "tools/common/text.h"
#include "util/paths.h"
#include "view.h"

#include <inttypes.h>
#include <limits.h>

enum { COLUMNS = 64, MOST_CELLS = 8 * COLUMNS, LETTERS = 26 };

static const struct {
    int symbol;
    const char *name;
} kinds[REGION_KINDS] = {[REGION_HEADERS] = {'H', "headers"},
                         [REGION_CATALOG] = {'C', "catalog"},
                         [REGION_DATA] = {'a', "data"},
                         [REGION_INDEX] = {'#', "index"},
                         [REGION_DEAD] = {'.', "dead space"},
                         [REGION_UNKNOWN] = {'?', "unknown"},
                         [REGION_UNCOMMITTED] = {'~', "uncommitted"}};

static int symbol_of(const inspect_region *region) {
    size_t letter = region->kind == REGION_DATA ? region->row % LETTERS : 0;
    return kinds[region->kind].symbol + (int)letter;
}

/* The symbol that has most of the bytes from `start` up to `end`. Moves `*region` along. */
static int cell_symbol(const inspect_region **region, uint64_t start, uint64_t end) {
    uint64_t shares[CHAR_MAX + 1] = {0};
    int best = symbol_of(*region);
    while (start < end) {
        uint64_t region_end = (*region)->range.offset + (*region)->range.length;
        int symbol = symbol_of(*region);
        shares[symbol] += ckpt__min(end, region_end) - start;
        if (shares[symbol] > shares[best]) best = symbol;
        if (region_end <= end) ++*region;
        start = region_end;
    }
    return best;
}

static void print_picture(const inspect_regions *map, uint64_t mark) {
    uint64_t cell = CKPT_SECTOR_BYTES;
    while (cell * MOST_CELLS < map->length)
        cell *= 2;
    printf("Each character is %s, and | is the high-water mark.\n", cli_size(cell).text);
    const inspect_region *region = CKPT_ITEMS(inspect_region, map->regions);
    for (uint64_t at = 0; at < map->length; at += cell) {
        if (at / cell % COLUMNS == 0) printf("\n%11s  ", cli_size(at).text);
        putchar(cell_symbol(&region, at, ckpt__min(at + cell, map->length)));
        if (at < mark && mark <= at + cell) putchar('|');
    }
    puts("\n");
}

static void print_table(const inspect_regions *map) {
    uint64_t totals[REGION_KINDS] = {0};
    printf("%14s %11s\n", "OFFSET", "SIZE");
    for (size_t i = 0; i < CKPT_COUNT(inspect_region, map->regions); i++) {
        const inspect_region *region = &CKPT_ITEMS(inspect_region, map->regions)[i];
        totals[region->kind] += region->range.length;
        printf("%14" PRIu64 " %11s  %c  %s", region->range.offset,
               cli_size(region->range.length).text, symbol_of(region), kinds[region->kind].name);
        if (region->kind == REGION_DATA || region->kind == REGION_INDEX) {
            const ckpt_step *step = &ckpt__rows_at(&map->layout.rows, region->row)->step;
            printf(" of ");
            inspect_print_step_name(step->number, step->label);
        }
        putchar('\n');
    }
    printf("\nIn all:");
    for (int kind = 0; kind < REGION_KINDS; kind++)
        if (totals[kind] > 0)
            printf("%s %s %s", kind > 0 ? "," : "", kinds[kind].name, cli_size(totals[kind]).text);
    puts(".");
    if (map->superseded > 0)
        printf("Up to %s of the data belonged to removed steps alone.\n",
               cli_size(map->superseded).text);
    if (totals[REGION_DEAD] > 0)
        puts("Later steps reuse dead space, and 'ckpt-edit compact' removes it.");
}

static ckpt_status map_file(ckpt_volume *v, const char *name) {
    inspect_regions map = {0};
    ckpt_status status = inspect_read_regions(v, &map);
    if (status == CKPT_OK) {
        printf("%s: %s, high-water mark at byte %" PRIu64 "\n", CLI_ESCAPED(name),
               cli_size(map.length).text, v->header.mark);
        print_picture(&map, v->header.mark);
        print_table(&map);
        status = ckpt__recall(&map.damage);
    }
    inspect_free_regions(&map);
    return ckpt__context(status, "%s", name);
}

typedef struct {
    const inspect_view *view;
    size_t files;
    ckpt_failure failure;
} atlas;

static ckpt_status map_next(void *context, ckpt_volume *v, int64_t number, ckpt_status opened) {
    (void)number;
    atlas *a = context;
    bool whole = v == a->view->container->catalog->volume;
    if (a->files++ > 0) putchar('\n');
    if (ckpt__remember(&a->failure, opened) == CKPT_OK)
        ckpt__remember(&a->failure, map_file(v, whole ? a->view->path : ckpt__path_base(v->path)));
    return CKPT_OK;
}

static ckpt_status draw(inspect_view *view) {
    ckpt_catalog *k = view->container->catalog;
    atlas a = {.view = view};
    CKPT_TRY(k->ops->each_volume(k, map_next, &a));
    return ckpt__recall(&a.failure);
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
