/* Paths are compared by 96 bits of their hash. A pass takes those whose hash lies in one range, and
 * narrows the range whenever its table fills, so memory does not grow with the number of files. */
#include "cross_check.h"

#include "rank2file.h"
#include "util/bytes.h"
#include "util/checksum.h"
#include "util/paths.h"
#include "walk.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { PATHS_PER_PASS = 1 << 20 };

/* Given more than 1024 files, and the same number on each rank, SCR 3.1.0 lists a few dozen for
 * each rank and reports no error. The others show only on disk, by their like names. */
enum { SOUND_UP_TO = 1024, FEWEST_PER_RANK = 4, MOST_PER_RANK = 64, US_PER_SECOND = 1000000 };

/* A dataset that lists paths. One that has left the index still wrote over what was there. */
typedef struct {
    ckpt_scr_descriptor descriptor; /* only its id and time */
    ckpt_scr_dataset *indexed;      /* or NULL */
    int64_t listed, lookalikes;     /* files; counted only if the list may have been cut short */
} lister;

typedef struct {
    uint64_t hash;
    uint32_t check, lister;
} mention;

typedef struct {
    ckpt_scr_prefix *prefix;
    const ckpt_scr_cross_check_options *options;
    ckpt_buffer listers;     /* oldest first */
    ckpt_buffer mentions;    /* of this pass */
    ckpt_buffer directories; /* a mention for each that is above an indexed dataset's file */
    ckpt_buffer patterns; /* a mention for each pattern_of() a list that may have been cut short */
    ckpt_buffer last_directory;
    uint64_t lowest, highest; /* this pass's hashes */
    size_t limit;
} cross_check;

static mention mention_of(const char *path, size_t length, size_t lister_index) {
    ckpt_hash hash = ckpt__hash(path, length);
    return (mention){hash.high, (uint32_t)hash.low, (uint32_t)lister_index};
}

static int by_path(const void *a, const void *b) {
    const mention *left = a, *right = b;
    if (left->hash != right->hash) return left->hash < right->hash ? -1 : 1;
    return ckpt__order(left->check, right->check);
}

static int by_path_and_age(const void *a, const void *b) {
    const mention *left = a, *right = b;
    int order = by_path(a, b);
    return order != 0 ? order : ckpt__order(left->lister, right->lister);
}

static int by_age(const void *a, const void *b) {
    return ckpt__scr_compare_age(&((const lister *)a)->descriptor,
                                 &((const lister *)b)->descriptor);
}

/* ---- Who lists paths ---- */

/* The id in "scr.dataset.<id>", or 0. */
static int64_t id_in(const char *name) {
    size_t length = strlen(CKPT_SCR_DATASET);
    if (strncmp(name, CKPT_SCR_DATASET, length) != 0) return 0;
    return ckpt__kv_key_number(&(ckpt_kv){.key = name + length}, 0);
}

/* An incomplete entry's directory may be that of an earlier dataset with its id, so the time is
 * taken from the directory. */
static void add_leftover(cross_check *s, int64_t id) {
    const ckpt_scr_dataset *entry = ckpt__scr_find_id(s->prefix, id);
    if (entry && entry->complete) return;
    if (!entry && s->options->unindexed) s->options->unindexed(s->options->context, id);
    ckpt_arena scratch = {0};
    ckpt_kvtree summary = {0};
    const char *path = ckpt__scr_metadata_path(&scratch, s->prefix->path, id, CKPT_SCR_SUMMARY);
    ckpt_status status = path ? ckpt__kvtree_load(&summary, path, 0) : CKPT_ENOMEM;
    int64_t created = ckpt__scr_decode_descriptor(ckpt__kv_child(&summary.root, "DSET")).created_us;
    lister leftover = {.descriptor = {.id = id, .created_us = created}};
    if (status == CKPT_OK) ckpt__buffer_add(&s->listers, &leftover, sizeof leftover);
    if (status == CKPT_ENOMEM) s->listers.failed = true;
    ckpt__kvtree_free(&summary);
    ckpt__arena_free(&scratch);
}

static ckpt_status find_listers(cross_check *s) {
    for (size_t i = 0; i < s->prefix->count; i++) {
        ckpt_scr_dataset *dataset = &s->prefix->datasets[i];
        lister indexed = {.descriptor = dataset->descriptor, .indexed = dataset};
        if (dataset->complete) ckpt__buffer_add(&s->listers, &indexed, sizeof indexed);
    }
    ckpt_arena scratch = {0};
    ckpt_walk walk = {0};
    const char *metadata = ckpt__path_join(&scratch, s->prefix->path, CKPT_SCR_METADATA);
    ckpt_status status = metadata ? ckpt__walk_open(&walk, metadata) : CKPT_NO_MEMORY();
    while (status == CKPT_OK && (status = ckpt__walk_next(&walk)) == CKPT_OK && walk.name)
        if (id_in(walk.name) > 0) add_leftover(s, id_in(walk.name));
    ckpt__walk_close(&walk);
    ckpt__arena_free(&scratch);
    ckpt__buffer_sort(&s->listers, sizeof(lister), by_age);
    return status == CKPT_ENOMEM ? status : ckpt__buffer_status(&s->listers);
}

/* ---- Lists that SCR cut short ---- */

/* A pattern stands for the names that begin with the first `fixed` bytes of `path`, and differ from
 * the rest only in their numbers. */
static mention pattern_of(const char *path, size_t fixed, size_t lister_index) {
    char pattern[CKPT_MAX_NAME + 2];
    if (strlen(path) > CKPT_MAX_NAME) return (mention){0};
    memcpy(pattern, path, fixed);
    pattern[fixed] = '/';
    ckpt__path_shape(path + fixed, pattern + fixed + 1);
    return mention_of(pattern, strlen(pattern), lister_index);
}

/* Notes the patterns of a dataset's files, and of their directories below the common one. */
static void note_patterns(cross_check *s, size_t index) {
    lister *source = &CKPT_ITEMS(lister, s->listers)[index];
    ckpt_arena arena = {0};
    ckpt_buffer paths = {0};
    ckpt_scr_listing listing;
    ckpt_scr_file file;
    ckpt_status status = ckpt__scr_listing_open(&listing, s->prefix, source->descriptor.id);
    int64_t count = 0, ranks = listing.ranks;
    while (status == CKPT_OK && ckpt__scr_listing_next(&listing, &file) == CKPT_OK && file.path &&
           ++count <= MOST_PER_RANK * ranks) {
        char *path = ckpt__arena_text(&arena, file.path);
        if (path) ckpt__buffer_add(&paths, &path, sizeof path);
    }
    ckpt__scr_listing_close(&listing);
    char **all = CKPT_ITEMS(char *, paths);
    size_t suspects = count >= FEWEST_PER_RANK * ranks && count <= MOST_PER_RANK * ranks
                          ? CKPT_COUNT(char *, paths)
                          : 0;
    size_t fixed = suspects > 0 ? (size_t)(ckpt__path_base(all[0]) - all[0]) : 0;
    for (size_t i = 1; i < suspects; i++)
        while (fixed > 0 && (all[0][fixed - 1] != '/' || strncmp(all[0], all[i], fixed) != 0))
            fixed--;
    for (size_t i = 0; i < suspects; i++)
        for (char *end = all[i] + strlen(all[i]); end; end = strrchr(all[i] + fixed, '/')) {
            *end = '\0';
            mention pattern = pattern_of(all[i], fixed, index);
            const mention *noted = CKPT_ITEMS(mention, s->patterns);
            size_t so_far = CKPT_COUNT(mention, s->patterns);
            if (so_far == 0 || by_path_and_age(&noted[so_far - 1], &pattern) != 0)
                ckpt__buffer_add(&s->patterns, &pattern, sizeof pattern);
        }
    source->listed = count;
    ckpt__buffer_free(&paths);
    ckpt__arena_free(&arena);
}

/* The dataset that an unlisted file or directory seems to be part of: the last that has its
 * pattern, and was begun before it was written. NULL if there is none. */
static lister *find_lookalike(const cross_check *s, const ckpt_walk *walk) {
    const mention *all = CKPT_ITEMS(mention, s->patterns);
    size_t count = CKPT_COUNT(mention, s->patterns);
    if (count == 0) return NULL;
    char path[2 * PATH_MAX];
    struct stat info;
    (void)snprintf(path, sizeof path, "%s/%s", s->prefix->path, walk->name);
    for (size_t fixed = strlen(walk->name); fixed-- > 0;) {
        if (fixed > 0 && walk->name[fixed - 1] != '/') continue;
        mention wanted = pattern_of(walk->name, fixed, 0);
        const mention *found = bsearch(&wanted, all, count, sizeof wanted, by_path);
        if (!found || lstat(path, &info) != 0) continue;
        while (found + 1 < all + count && by_path(found + 1, &wanted) == 0)
            found++;
        for (size_t i = (size_t)(found - all) + 1; i-- > 0 && by_path(&all[i], &wanted) == 0;) {
            lister *source = &CKPT_ITEMS(lister, s->listers)[all[i].lister];
            /* A file's time may be rounded down to a second. */
            if (source->descriptor.created_us / US_PER_SECOND <= info.st_mtime) return source;
        }
    }
    return NULL;
}

/* ---- One pass ---- */

/* Leaves the upper half of the table to a later pass. */
static void narrow(cross_check *s) {
    ckpt__buffer_sort(&s->mentions, sizeof(mention), by_path_and_age);
    const mention *all = CKPT_ITEMS(mention, s->mentions);
    size_t count = CKPT_COUNT(mention, s->mentions), kept = (count + 1) / 2;
    s->highest = all[kept - 1].hash;
    while (kept < count && all[kept].hash == s->highest)
        kept++;
    s->mentions.size = kept * sizeof(mention);
    if (kept > s->limit / 4 * 3) s->limit *= 2; /* one path has that many mentions */
}

/* Files come in order of path, so most directories were noted for the file before. */
static void note_directories(cross_check *s, const char *path) {
    const char *last = (const char *)s->last_directory.data, *slash = path;
    size_t same = 0, length = 0;
    while (same < s->last_directory.size && path[same] == last[same])
        same++;
    for (; (slash = strchr(slash, '/')) != NULL; slash++) {
        length = (size_t)(slash - path) + 1;
        if (length <= same) continue;
        mention directory = mention_of(path, length - 1, 0);
        ckpt__buffer_add(&s->directories, &directory, sizeof directory);
    }
    s->last_directory.size = 0;
    ckpt__buffer_add(&s->last_directory, path, length);
}

static ckpt_status collect(cross_check *s, size_t index) {
    const lister *source = &CKPT_ITEMS(lister, s->listers)[index];
    bool with_directories = source->indexed && s->lowest == 0;
    ckpt_scr_listing listing;
    ckpt_scr_file file;
    ckpt_status status = ckpt__scr_listing_open(&listing, s->prefix, source->descriptor.id);
    while (status == CKPT_OK && (status = ckpt__scr_listing_next(&listing, &file)) == CKPT_OK &&
           file.path) {
        if (with_directories) note_directories(s, file.path);
        mention found = mention_of(file.path, strlen(file.path), index);
        if (found.hash < s->lowest || found.hash > s->highest) continue;
        ckpt__buffer_add(&s->mentions, &found, sizeof found);
        if (CKPT_COUNT(mention, s->mentions) >= s->limit) narrow(s);
    }
    ckpt__scr_listing_close(&listing);
    return status == CKPT_ENOMEM ? status : ckpt__buffer_status(&s->mentions);
}

/* Marks the datasets whose files a later one overwrote. It also drops the mentions by datasets
 * outside the index, whose files count as unlisted. */
static void mark_overwrites(cross_check *s) {
    const lister *listers = CKPT_ITEMS(lister, s->listers);
    mention *all = CKPT_ITEMS(mention, s->mentions);
    size_t count = CKPT_COUNT(mention, s->mentions), kept = 0;
    for (size_t i = 0; i < count; i++) {
        ckpt_scr_dataset *dataset = listers[all[i].lister].indexed;
        if (!dataset) continue;
        if (i + 1 < count && by_path(&all[i], &all[i + 1]) == 0 &&
            all[i + 1].lister != all[i].lister)
            dataset->overwritten_by = listers[all[i + 1].lister].descriptor.id;
        all[kept++] = all[i];
    }
    s->mentions.size = kept * sizeof(mention);
}

static bool holds(const ckpt_buffer *mentions, const mention *wanted) {
    return mentions->size > 0 &&
           bsearch(wanted, mentions->data, CKPT_COUNT(mention, *mentions), sizeof *wanted, by_path);
}

static ckpt_status report_unlisted(cross_check *s) {
    ckpt_walk walk;
    ckpt_status status = ckpt__walk_open(&walk, s->prefix->path);
    while (status == CKPT_OK && (status = ckpt__walk_next(&walk)) == CKPT_OK && walk.name) {
        if (strcmp(walk.name, CKPT_SCR_METADATA) == 0) continue;
        mention found = mention_of(walk.name, strlen(walk.name), 0);
        if (holds(&s->directories, &found) || (walk.is_directory && find_lookalike(s, &walk))) {
            if (walk.is_directory) (void)ckpt__walk_enter(&walk);
        } else if (found.hash >= s->lowest && found.hash <= s->highest &&
                   !holds(&s->mentions, &found)) {
            lister *source = walk.is_directory ? NULL : find_lookalike(s, &walk);
            if (source) source->lookalikes++;
            if (s->options->unlisted)
                s->options->unlisted(s->options->context, walk.name, walk.is_directory);
        }
    }
    ckpt__walk_close(&walk);
    return status == CKPT_ENOMEM ? status : CKPT_OK;
}

static ckpt_status run_pass(cross_check *s) {
    s->highest = UINT64_MAX;
    ckpt__buffer_clear(&s->mentions);
    for (size_t i = 0; i < CKPT_COUNT(lister, s->listers); i++)
        CKPT_TRY(collect(s, i));
    CKPT_TRY(ckpt__buffer_status(&s->directories));
    ckpt__buffer_sort(&s->mentions, sizeof(mention), by_path_and_age);
    ckpt__buffer_sort(&s->directories, sizeof(mention), by_path);
    mark_overwrites(s);
    return s->options->unlisted || s->patterns.size > 0 ? report_unlisted(s) : CKPT_OK;
}

ckpt_status ckpt__scr_cross_check(ckpt_scr_prefix *prefix,
                                  const ckpt_scr_cross_check_options *options) {
    cross_check s = {.prefix = prefix,
                     .options = options,
                     .limit =
                         options->paths_per_pass > 0 ? options->paths_per_pass : PATHS_PER_PASS};
    ckpt_status status = find_listers(&s);
    for (size_t i = 0; prefix->layout == 3 && i < CKPT_COUNT(lister, s.listers); i++)
        note_patterns(&s, i);
    ckpt__buffer_sort(&s.patterns, sizeof(mention), by_path_and_age);
    if (status == CKPT_OK) status = ckpt__buffer_status(&s.patterns);
    while (status == CKPT_OK && (status = run_pass(&s)) == CKPT_OK && s.highest < UINT64_MAX)
        s.lowest = s.highest + 1;
    for (size_t i = 0; i < CKPT_COUNT(lister, s.listers); i++) {
        const lister *source = &CKPT_ITEMS(lister, s.listers)[i];
        if (source->indexed && source->lookalikes > source->listed &&
            source->listed + source->lookalikes > SOUND_UP_TO)
            source->indexed->unlisted = source->lookalikes;
    }
    ckpt__buffer_free(&s.patterns);
    prefix->overwrites_known = status == CKPT_OK;
    ckpt__buffer_free(&s.listers);
    ckpt__buffer_free(&s.mentions);
    ckpt__buffer_free(&s.directories);
    ckpt__buffer_free(&s.last_directory);
    return status;
}
