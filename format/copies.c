#include "copies.h"

#include "util/checksum.h"

void ckpt__copies_free(ckpt_copies *copies) {
    ckpt__buffer_free(&copies->sums);
    ckpt__buffer_free(&copies->extents);
    *copies = (ckpt_copies){0};
}

uint64_t ckpt__sum_sectors(uint32_t part, uint64_t offset, ckpt_slice bytes) {
    uint64_t sum = 0, index = ((uint64_t)part << 32) + offset / CKPT_SECTOR_BYTES;
    for (size_t at = 0; at < bytes.size; at += CKPT_SECTOR_BYTES, index++)
        sum += (2 * index + 1) *
               ckpt__checksum(bytes.data + at, ckpt__min(CKPT_SECTOR_BYTES, bytes.size - at));
    return sum;
}

ckpt_set ckpt__set_of(const ckpt_copies *copies, size_t lane) {
    uint64_t lanes = ckpt__lane_count(copies), sets = ckpt__max(lanes / copies->set_size, 1);
    uint64_t which = ((lane + 1) * sets - 1) / lanes, first = which * lanes / sets;
    uint64_t count = (which + 1) * lanes / sets - first;
    uint64_t parity = ckpt__min(copies->most_parity, count - 1);
    return (ckpt_set){
        first, count, {(int)ckpt__min(copies->most_data, count - parity), (int)parity}};
}

static ckpt_segment data_member(ckpt_set set, const uint64_t *lengths, size_t group, int member) {
    size_t lane = set.first + (group + (size_t)(set.code.parity + member)) % set.count;
    uint64_t length = lengths[lane], parts = (uint64_t)set.code.data;
    uint64_t each = ckpt__padded((length + parts - 1) / parts);
    uint64_t offset = ckpt__min(each * (uint64_t)member, length);
    return (ckpt_segment){ckpt__bundle_of(lane, false), offset, ckpt__min(each, length - offset)};
}

static uint64_t group_length(ckpt_set set, const uint64_t *lengths, size_t group) {
    uint64_t longest = 0;
    for (int member = 0; member < set.code.data; member++)
        longest = ckpt__max(longest, data_member(set, lengths, group, member).length);
    return longest;
}

/* Where the lane at `position` in its set keeps parity member `nth` of a group. */
static uint64_t parity_offset(ckpt_set set, const uint64_t *lengths, size_t position, int nth) {
    uint64_t offset = 0;
    for (size_t before = 0; before < (size_t)nth; before++)
        offset += group_length(set, lengths, (position + set.count - before) % set.count);
    return offset;
}

ckpt_segment ckpt__member_of(ckpt_set set, const uint64_t *lengths, size_t group, int member) {
    if (member < set.code.data) return data_member(set, lengths, group, member);
    int nth = member - set.code.data;
    size_t position = (group + (size_t)nth) % set.count;
    return (ckpt_segment){ckpt__bundle_of(set.first + position, true),
                          parity_offset(set, lengths, position, nth),
                          group_length(set, lengths, group)};
}

uint64_t ckpt__parity_length(ckpt_set set, const uint64_t *lengths, size_t lane) {
    return parity_offset(set, lengths, lane - set.first, set.code.parity);
}
