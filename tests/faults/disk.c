/* Replays a journal up to a power loss. */
#include "tests/faults/disk.h"

#include "util/checksum.h"

enum { SECTOR = 512, BLOCK = 4096 };

typedef enum { KEPT, LOST, GARBAGE, TORN } fate;

enum { PLAIN_FATES = TORN };

static unsigned count_unsynced(const journal *log, size_t moment) {
    unsigned count = 0;
    for (size_t i = 0; i < moment; i++)
        count += event_at(log, i)->synced_by >= moment;
    return count;
}

unsigned plain_variants(const journal *log, size_t moment) {
    return PLAIN_FATES * (1 + count_unsynced(log, moment));
}

/* Of the `index`th of `count` unsynced changes. */
static fate fate_of(unsigned variant, unsigned index, unsigned count, rng *dice) {
    fate chosen = (fate)(variant % PLAIN_FATES);
    unsigned which = variant / PLAIN_FATES;
    if (which > count) return rng_below(dice, 2) ? TORN : (fate)rng_below(dice, PLAIN_FATES);
    if (which == 0 || which == index + 1) return chosen;
    return chosen == KEPT ? LOST : KEPT;
}

static void resize(ckpt_buffer *content, size_t size) {
    size_t old = content->size;
    if (size > old) memset(ckpt__buffer_extend(content, size - old), 0, size - old);
    content->size = size;
}

static void apply_write(ckpt_buffer *content, const event *e, fate outcome, rng *dice) {
    size_t end = e->offset + e->size;
    if (end > content->size) resize(content, end);
    if (outcome == KEPT) {
        if (e->size > 0) memcpy(content->data + e->offset, e->data, e->size);
        return;
    }
    size_t block_end = ckpt__min((end + BLOCK - 1) / BLOCK * BLOCK, content->size);
    uint64_t odds = 2 + rng_below(dice, 30);
    for (size_t at = e->offset / BLOCK * BLOCK; at < block_end; at += SECTOR) {
        fate sector = outcome;
        if (outcome == TORN) sector = rng_below(dice, odds) ? KEPT : (fate)(1 + rng_below(dice, 2));
        size_t from = ckpt__max(at, e->offset), to = ckpt__min(at + SECTOR, end);
        if (sector == GARBAGE)
            rng_fill(dice, content->data + at, ckpt__min(SECTOR, block_end - at));
        else if (sector == KEPT && from < to)
            memcpy(content->data + from, e->data + (from - e->offset), to - from);
    }
}

static void unlink_name(disk *d, const char *name) {
    size_t length = strlen(name);
    int kept = 0;
    for (int i = 0; i < d->link_count; i++) {
        const char *other = d->links[i].name;
        if (strncmp(other, name, length) != 0 || (other[length] && other[length] != '/'))
            d->links[kept++] = d->links[i];
    }
    d->link_count = kept;
}

static void link_name(disk *d, const char *name, int file) {
    bool has_parent = lies_in(name, "");
    for (int i = 0; i < d->link_count; i++) {
        has_parent |= lies_in(name, d->links[i].name);
        if (file == DIRECTORY && strcmp(d->links[i].name, name) == 0) return;
    }
    if (!has_parent) return;
    unlink_name(d, name);
    CHECK(d->link_count < MAX_FILES);
    memcpy(d->links[d->link_count].name, name, NAME_BYTES);
    d->links[d->link_count++].file = file;
}

static void apply(disk *d, const event *e, fate outcome, rng *dice) {
    if (outcome == LOST) return;
    if (e->kind == CALL_WRITE) apply_write(&d->contents[e->file], e, outcome, dice);
    if (e->kind == CALL_RESIZE) resize(&d->contents[e->file], e->offset);
    if (e->kind == CALL_CREATE) link_name(d, e->name, e->file);
    if (e->kind == CALL_MAKE_DIRECTORY) link_name(d, e->name, DIRECTORY);
    if (e->kind == CALL_REMOVE || e->kind == CALL_RENAME) unlink_name(d, e->name);
    if (e->kind == CALL_RENAME) link_name(d, e->new_name, e->file);
}

void build_disk(const journal *log, size_t moment, unsigned variant, disk *d) {
    d->link_count = 0;
    for (int file = 0; file < MAX_FILES; file++)
        ckpt__buffer_clear(&d->contents[file]);
    unsigned count = count_unsynced(log, moment), index = 0;
    for (size_t i = 0; i < moment; i++) {
        const event *e = event_at(log, i);
        /* A plain variant's garbage depends on the write alone, so equal disks count once. */
        rng dice = {variant < PLAIN_FATES * (1 + count) ? i : (moment << 40) + (i << 20) + variant};
        apply(d, e, e->synced_by < moment ? KEPT : fate_of(variant, index++, count, &dice), &dice);
    }
}

uint64_t disk_digest(const disk *d) {
    uint64_t digest = 1;
    for (int i = 0; i < d->link_count; i++) {
        int file = d->links[i].file;
        const ckpt_buffer *content = file == DIRECTORY ? &(ckpt_buffer){0} : &d->contents[file];
        digest += (ckpt__checksum(d->links[i].name, strlen(d->links[i].name)) | 1) *
                  ckpt__checksum(content->data, content->size);
    }
    return digest;
}

void mount_disk(const disk *d, const char *dir) {
    remove_tree(dir);
    make_dirs(dir);
    for (int i = 0; i < d->link_count; i++) {
        const char *path = text("%s/%s", dir, d->links[i].name);
        int file = d->links[i].file;
        if (file == DIRECTORY)
            make_dirs(path);
        else
            write_file(path, d->contents[file].data, d->contents[file].size);
    }
}

void free_disk(disk *d) {
    for (int file = 0; file < MAX_FILES; file++)
        ckpt__buffer_free(&d->contents[file]);
}
