/* Finding a frame's slices after bytes were lost, repeated or moved, by the seals that they end
 * with.
 *
 * A slice lies where the table says if its seal is there. Otherwise it ends with the first copy of
 * its seal after the header, within twice the frame's size, if it can. Whether it is whole is left
 * to its CRC. */
#ifndef DCTILE_CORE_RESYNC_H
#define DCTILE_CORE_RESYNC_H

#include "format/header.h"

#ifdef DCTILE_KERNEL
#define TEAM_LOWER(word, value) atomicMin(word, value)
#else
#define TEAM_LOWER(word, value) (*(word) = *(word) < (value) ? *(word) : (value))
#endif

enum {
    SEAL_FILTER_BITS = 16
};

/* A frame of version 2 or later, whose header is there but need not have been checked. */
typedef struct sealed_frame {
    dctile_bytes bytes;
    uint32_t header_size;
    int slices;
    const uint8_t *table;
} sealed_frame;

typedef struct seal_search {
    uint64_t ends[MAX_SLICES]; /* of each slice: where it was found, or else where the table says */
    uint32_t moved[MAX_SLICES / 32 + 1]; /* a bit for each that is not where the table says */
    uint32_t filter[(1 << SEAL_FILTER_BITS) / 32]; /* a bit for the low bits of their seals */
    uint32_t seals[MAX_SLICES], sorted[MAX_SLICES];
    unsigned long long first_copies[MAX_SLICES]; /* where those end, in the sorted order */
} seal_search;

SHARED bool has_bit(const uint32_t *words, uint32_t bit) {
    return words[bit / 32] >> bit % 32 & 1;
}

SHARED uint64_t listed_length(const sealed_frame *frame, int slice) {
    return get_field(frame->table + slice * SLICE_LENGTH_BYTES, SLICE_LENGTH_BYTES);
}

/* The first place among the sorted seals that has at least this one. */
SHARED int place_of_seal(const seal_search *search, int slices, uint32_t seal) {
    int low = 0;
    for (int high = slices - 1; low < high;) {
        const int middle = (low + high) / 2;
        low = search->sorted[middle] < seal ? middle + 1 : low;
        high = search->sorted[middle] < seal ? high : middle;
    }
    return low;
}

/* Returns whether any slice has moved. */
TEAM bool check_places(const sealed_frame *frame, seal_search *search) {
    FOR_TEAM (i, sizeof search->moved / 4)
        search->moved[i] = 0;
    FOR_TEAM (slice, frame->slices)
        search->ends[slice] = listed_length(frame, slice);
    TEAM_SYNC();
    for (int slice = 0; slice < frame->slices && TEAM_RANK == 0; slice++)
        search->ends[slice] += slice ? search->ends[slice - 1] : frame->header_size;
    TEAM_SYNC();
    FOR_TEAM (slice, frame->slices) {
        const uint64_t end = search->ends[slice];
        search->seals[slice] =
            (uint32_t)get_field(frame->table + seal_in_table(frame->slices, slice), CRC_BYTES);
        if (end > frame->bytes.size ||
            get_field(frame->bytes.data + end - CRC_BYTES, CRC_BYTES) != search->seals[slice])
            TEAM_OR(&search->moved[slice / 32], 1U << slice % 32);
    }
    TEAM_SYNC();
    uint32_t any = 0;
    for (int i = 0; i <= frame->slices / 32; i++)
        any |= search->moved[i];
    return any;
}

/* One pass over the bytes, in which a filter turns nearly every place away at once. */
TEAM void find_copies(const sealed_frame *frame, seal_search *search) {
    const int slices = frame->slices;
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a frame has at least one slice
    const uint64_t twice = 2 * search->ends[slices - 1],
                   limit = twice < frame->bytes.size ? twice : frame->bytes.size;
    FOR_TEAM (i, sizeof search->filter / 4)
        search->filter[i] = 0;
    TEAM_SYNC();
    FOR_TEAM (slice, slices) {
        const uint32_t seal = search->seals[slice], bit = low_bits(seal, SEAL_FILTER_BITS);
        int place = 0;
        for (int other = 0; other < slices; other++)
            place += search->seals[other] < seal || (search->seals[other] == seal && other < slice);
        search->sorted[place] = seal;
        search->first_copies[place] = UINT64_MAX;
        if (has_bit(search->moved, (uint32_t)slice))
            TEAM_OR(&search->filter[bit / 32], 1U << bit % 32);
    }
    TEAM_SYNC();
    for (uint64_t at = frame->header_size + (uint64_t)TEAM_RANK; at + CRC_BYTES <= limit;
         at += TEAM_SIZE) {
        const uint8_t *bytes = frame->bytes.data + at;
        if (!has_bit(search->filter, (uint32_t)get_field(bytes, SEAL_FILTER_BITS / 8)))
            continue;
        const uint32_t seal = (uint32_t)get_field(bytes, CRC_BYTES);
        const int place = place_of_seal(search, slices, seal);
        if (search->sorted[place] == seal)
            TEAM_LOWER(&search->first_copies[place], (unsigned long long)at + CRC_BYTES);
    }
    TEAM_SYNC();
}

/* Leaves search->ends, and in search->moved the slices that were not found. */
TEAM void search_seals(const sealed_frame *frame, seal_search *search) {
    if (!check_places(frame, search))
        return;
    find_copies(frame, search);
    FOR_TEAM (word, frame->slices / 32 + 1)
        for (int slice = 32 * word; slice < min_int(32 * word + 32, frame->slices); slice++) {
            const uint64_t end =
                search->first_copies[place_of_seal(search, frame->slices, search->seals[slice])];
            if (has_bit(search->moved, (uint32_t)slice) && end != UINT64_MAX &&
                end >= frame->header_size + listed_length(frame, slice)) {
                search->ends[slice] = end;
                search->moved[word] ^= 1U << slice % 32;
            }
        }
    TEAM_SYNC();
}

#endif
