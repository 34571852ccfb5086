#include "members.h"

#include "util/paths.h"

#include <inttypes.h>

static size_t count_of(const ckpt_members *m) {
    return CKPT_COUNT(ckpt_member, m->all);
}

static ckpt_member *member_at(const ckpt_members *m, size_t index) {
    return &CKPT_ITEMS(ckpt_member, m->all)[index];
}

/* The index of the first member whose number is at least this. */
static size_t position_of(const ckpt_members *m, int64_t number) {
    size_t low = 0;
    for (size_t high = count_of(m); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (member_at(m, middle)->row.step.number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static ckpt_member *find(const ckpt_members *m, int64_t number) {
    size_t at = position_of(m, number);
    return at < count_of(m) && member_at(m, at)->row.step.number == number ? member_at(m, at)
                                                                           : NULL;
}

void ckpt__members_free(ckpt_members *m) {
    ckpt__buffer_free(&m->all);
    ckpt__buffer_free(&m->changed);
    ckpt__arena_free(&m->labels);
}

ckpt_status ckpt__members_list(ckpt_members *m, bool trusting) {
    ckpt_buffer numbers = {0}, all = {0};
    ckpt_status status =
        ckpt__pattern_scan(&m->pattern, &m->setup->driver, &numbers, &m->other_width);
    for (size_t i = 0; i < CKPT_COUNT(int64_t, numbers); i++) {
        ckpt_member unread = {.row.step = {CKPT_ITEMS(int64_t, numbers)[i], .label = ""}};
        const ckpt_member *old = trusting && m->listed ? find(m, unread.row.step.number) : NULL;
        ckpt__buffer_add(&all, old ? old : &unread, sizeof unread);
    }
    ckpt__buffer_free(&numbers);
    if (status == CKPT_OK) status = ckpt__buffer_status(&all);
    ckpt__buffer_free(status == CKPT_OK ? &m->all : &all);
    CKPT_TRY(status);
    if (!trusting) ckpt__arena_free(&m->labels);
    m->all = all;
    m->listed = m->all_changed = true;
    m->summed = m->missed = false;
    return CKPT_OK;
}

ckpt_status ckpt__members_open(ckpt_members *m, int64_t number, ckpt_access access, ckpt_volume **v,
                               ckpt_rows *rows) {
    char path[PATH_MAX];
    size_t before = ckpt__rows_count(rows);
    ckpt_query query = ckpt__query_numbers(number, number);
    ckpt_file_info info;
    CKPT_TRY(ckpt__pattern_path(&m->pattern, number, path));
    CKPT_TRY(ckpt__volume_new(m->setup, path, access, v));
    (*v)->accepts_short = true;
    ckpt_status status = ckpt__volume_reload(*v);
    /* If the catalog is lost because the file is short, that is the better message. */
    if (status == CKPT_ECORRUPT && (*v)->header.mark > 0) (void)ckpt__volume_check_length(*v);
    if (status == CKPT_OK) status = ckpt__volume_query(*v, &query, rows);
    if (status == CKPT_OK && ckpt__rows_count(rows) == before)
        status =
            CKPT_FAIL(CKPT_ECORRUPT, "does not hold step %" PRId64 "; was it renamed?", number);
    if (status == CKPT_ENOENT && m->setup->driver.stat(&m->setup->driver, NULL, path, &info) != 0 &&
        info.is_dangling)
        status = CKPT_FAIL(CKPT_ECORRUPT, "is a symbolic link to a file that has gone");
    return ckpt__context(status, "%s", ckpt__path_base(path));
}

/* Version 1.0 gave the copy of a file the serial 1. So a file with that serial follows one that is
 * lower in both number and time, unless that one has been made current. */
static bool is_renumbered(const ckpt_member *copy, const ckpt_member *other) {
    const ckpt_step *a = &copy->row.step, *b = &other->row.step;
    return a->serial == 1 && other->stamp == b->serial + 1 && a->number > b->number &&
           a->time_ns > b->time_ns;
}

/* Files that cannot be read rank lowest, and equal stamps go by number (SER-2). */
static bool outranks(const ckpt_member *a, const ckpt_member *b) {
    if (is_renumbered(a, b) || is_renumbered(b, a)) return is_renumbered(a, b);
    return a->stamp != b->stamp ? a->stamp > b->stamp : a->row.step.number > b->row.step.number;
}

static void count_in(const ckpt_members *m, const ckpt_member *member, ckpt_current *current) {
    const ckpt_member *best = current->found ? find(m, current->number) : NULL;
    if (ckpt__role(member->row.step.flags) >= CKPT_ROLE_KEPT && (!best || outranks(member, best)))
        *current = (ckpt_current){true, member->row.step.number};
}

void ckpt__members_set(ckpt_members *m, int64_t number, const ckpt_member *member) {
    size_t at = position_of(m, number);
    const ckpt_member *old = find(m, number);
    if (!m->listed || (!old && !member) ||
        (old && member && old->known && old->stamp == member->stamp &&
         old->row.record.checksum == member->row.record.checksum &&
         old->row.step.flags == member->row.step.flags))
        return;
    if (old && (old->stamp == m->highest_stamp || number == m->current.number)) m->summed = false;
    const char *label = member ? ckpt__arena_text(&m->labels, member->row.step.label) : "";
    /* Without memory, the next query starts again from the directory. */
    m->listed = label && ckpt__buffer_reserve(&m->all, sizeof *member);
    if (!m->listed) return;
    size_t after = count_of(m) - at - (old != NULL);
    memmove(member_at(m, at + (member != NULL)), member_at(m, at + (old != NULL)),
            after * sizeof *member);
    m->all.size = (at + (member != NULL) + after) * sizeof *member;
    m->all_changed |= CKPT_COUNT(int64_t, m->changed) > count_of(m);
    if (!m->all_changed) ckpt__buffer_add(&m->changed, &number, sizeof number);
    if (!member) return;
    *member_at(m, at) = *member;
    member_at(m, at)->row.step.label = label;
    m->summed &= member->known;
    count_in(m, member, &m->current);
    m->highest_stamp = ckpt__max(m->highest_stamp, member->stamp);
}

/* Appends the row, unless the file has gone. */
static ckpt_status read_member(ckpt_members *m, int64_t number, ckpt_rows *rows) {
    ckpt_volume *v = NULL;
    size_t before = ckpt__rows_count(rows);
    ckpt_status status = ckpt__members_open(m, number, CKPT_ACCESS_READ, &v, rows);
    ckpt_member member = {.stamp = status == CKPT_OK ? v->catalog.next_serial : 0, .known = true};
    if (status == CKPT_OK && !v->headers_equal) m->torn = (ckpt_current){true, number};
    ckpt__volume_free(v);
    if (status == CKPT_ECORRUPT)
        status = ckpt__rows_add(
            rows, &(ckpt_row){.step = {.number = number, .label = "", .flags = CKPT_CHECKPOINT}});
    if (status != CKPT_OK && status != CKPT_ENOENT) return status;
    if (status == CKPT_OK) member.row = *ckpt__rows_at(rows, before);
    if (!m->listed || !find(m, number)) return CKPT_OK;
    m->missed |= status == CKPT_ENOENT;
    ckpt__members_set(m, number, status == CKPT_OK ? &member : NULL);
    return m->listed ? CKPT_OK : CKPT_NO_MEMORY();
}

static ckpt_status append_if_match(ckpt_members *m, const ckpt_member *member,
                                   const ckpt_query *query, ckpt_rows *rows) {
    size_t before = ckpt__rows_count(rows);
    if (member->known)
        return ckpt__query_matches(query, &member->row) ? ckpt__rows_add(rows, &member->row)
                                                        : CKPT_OK;
    CKPT_TRY(read_member(m, member->row.step.number, rows));
    if (ckpt__rows_count(rows) > before && !ckpt__query_matches(query, ckpt__rows_at(rows, before)))
        rows->rows.size -= sizeof(ckpt_row);
    return CKPT_OK;
}

ckpt_status ckpt__members_query(ckpt_members *m, const ckpt_query *query, ckpt_rows *rows) {
    if (query->low == query->high)
        return append_if_match(m, &(ckpt_member){.row.step.number = query->low}, query, rows);
    if (!m->listed) CKPT_TRY(ckpt__members_list(m, false));
    size_t end = query->limit > 0 ? ckpt__rows_count(rows) + query->limit : SIZE_MAX;
    /* Reading a file can remove its member, so the walk goes by number. */
    for (int64_t low = query->low, high = query->high; ckpt__rows_count(rows) < end;) {
        size_t at = position_of(m, query->descending ? high : low);
        if (query->descending && !find(m, high)) at--;
        if (at >= count_of(m)) break;
        int64_t number = member_at(m, at)->row.step.number;
        if (number < low || number > high) break;
        CKPT_TRY(append_if_match(m, member_at(m, at), query, rows));
        if (number == (query->descending ? low : high)) break;
        *(query->descending ? &high : &low) = query->descending ? number - 1 : number + 1;
    }
    return CKPT_OK;
}

ckpt_current ckpt__members_current_without(const ckpt_members *m, const ckpt_rows *gone) {
    ckpt_current current = {0};
    if (m->summed && !ckpt__rows_have(gone, m->current.number)) return m->current;
    for (size_t i = 0; i < count_of(m); i++)
        if (!ckpt__rows_have(gone, member_at(m, i)->row.step.number))
            count_in(m, member_at(m, i), &current);
    return current;
}

ckpt_status ckpt__members_sum(ckpt_members *m) {
    if (!m->listed) CKPT_TRY(ckpt__members_list(m, false));
    if (m->summed) return CKPT_OK;
    ckpt_rows rows = {0};
    ckpt_status status = CKPT_OK;
    for (size_t i = count_of(m); i-- > 0 && status == CKPT_OK;)
        if (!member_at(m, i)->known)
            status = read_member(m, member_at(m, i)->row.step.number, &rows);
    ckpt__rows_free(&rows);
    CKPT_TRY(status);
    m->current = (ckpt_current){0};
    m->highest_stamp = 0;
    for (size_t i = 0; i < count_of(m); i++) {
        count_in(m, member_at(m, i), &m->current);
        m->highest_stamp = ckpt__max(m->highest_stamp, member_at(m, i)->stamp);
    }
    m->summed = true;
    return CKPT_OK;
}

/* A description says whether it is whole. Then each member is its number, and unless its file has
 * gone, the structure and the label. */
static void describe_member(int64_t number, const ckpt_member *member, ckpt_buffer *out) {
    ckpt__put_le(out, (uint64_t)number, sizeof number);
    ckpt__put_blob(out, (ckpt_slice){(const uint8_t *)member, member ? sizeof *member : 0});
    if (member) ckpt__buffer_add(out, member->row.step.label, strlen(member->row.step.label) + 1);
}

void ckpt__members_describe(ckpt_members *m, ckpt_buffer *out) {
    bool whole = m->all_changed || m->changed.failed;
    out->failed |= !m->listed;
    ckpt__put_le(out, whole, 1);
    for (size_t i = 0; whole && i < count_of(m); i++)
        describe_member(member_at(m, i)->row.step.number, member_at(m, i), out);
    for (size_t i = 0; !whole && i < CKPT_COUNT(int64_t, m->changed); i++) {
        int64_t number = CKPT_ITEMS(int64_t, m->changed)[i];
        describe_member(number, find(m, number), out);
    }
    m->all_changed = out->failed;
    ckpt__buffer_clear(&m->changed);
}

ckpt_status ckpt__members_follow(ckpt_members *m, const ckpt_buffer *description) {
    m->listed &= description != NULL;
    if (!description) return CKPT_OK;
    ckpt_cursor in = ckpt__cursor(ckpt__slice_of(description));
    if (ckpt__take_le(&in, 1)) {
        ckpt__members_free(m);
        *m = (ckpt_members){m->setup, m->pattern, .listed = true, .all_changed = true};
    }
    while (in.left > 0) {
        int64_t number = (int64_t)ckpt__take_le(&in, sizeof number);
        ckpt_slice bytes = ckpt__take_blob(&in);
        ckpt_member member;
        if (bytes.size > 0) {
            memcpy(&member, bytes.data, sizeof member);
            member.row.step.label = (const char *)in.at;
            ckpt__take_bytes(&in, strlen(member.row.step.label) + 1);
        }
        ckpt__members_set(m, number, bytes.size > 0 ? &member : NULL);
    }
    return CKPT_OK;
}
