/* The API: finding and reading headers. */
#include "api/context.h"
#include "api/picture.h"
#include "core/quantiser.h"
#include "format/header.h"
#include "plan/layout.h"

/* A stream of false headers, each megabytes long, would make searching quadratic. The bytes checked
 * in vain may exceed a multiple of the bytes passed only by this allowance. */
enum {
    WASTE_ALLOWANCE = 1 << 26,
    WASTE_FACTOR = 16,
};

dctile_status dctile_peek(const void *data, size_t size, size_t *header_size,
                          uint64_t *frame_size) {
    uint32_t header = 0;
    uint64_t frame = 0;
    if (!data && size)
        return DCTILE_ERROR_ARGUMENT;
    const dctile_status status = peek_sizes(data, size, &header, &frame);
    if (status == DCTILE_OK && header_size)
        *header_size = header;
    if (status == DCTILE_OK && frame_size)
        *frame_size = frame;
    return status;
}

dctile_status dctile_read_info(const void *data, size_t size, dctile_info *info) {
    frame_header header;
    if ((!data && size) || !info || info->struct_size < FIRST_SIZE(dctile_info, metadata))
        return DCTILE_ERROR_ARGUMENT;
    const dctile_status status = dcti_read_header(data, size, &header);
    if (status != DCTILE_OK)
        return status;
    const dctile_shape shape = header.shape;
    const bool lossless_alpha = header.features & FEATURE_LOSSLESS_ALPHA;
    const bool lossless = is_lossless(&header, 0) && (lossless_alpha || !shape.alpha);
    const dctile_info found = {
        .struct_size = info->struct_size,
        .frame_size = header.frame_size,
        .shape = shape,
        .format = {shape.width, shape.height, shape.depth, dcti_usual_layout(&shape)},
        .slices = (uint32_t)header.slices,
        .slice_rows = (uint32_t)header.slice_rows,
        .lossless = lossless && !header.max_error,
        .lossless_alpha = lossless_alpha,
        .filtered = header.filtered,
        .indexed = !(header.features & FEATURE_ANY_ZLIB),
        .step = lossless ? 0 : unit_step(header.step, 0),
        .has_timestamp = (header.features & FEATURE_TIMESTAMP) != 0,
        .timestamp = header.timestamp,
        .metadata = header.metadata,
        .is_signed = dcti_is_signed(&header),
        .version = (uint32_t)header.version,
        .max_error = (uint32_t)header.max_error,
    };
    memcpy(info, &found, info->struct_size < sizeof found ? info->struct_size : sizeof found);
    return DCTILE_OK;
}

dctile_status dctile_locate_slices(const void *data, size_t size, uint64_t *offsets, size_t count) {
    frame_header header;
    if (!data || !offsets)
        return DCTILE_ERROR_ARGUMENT;
    const dctile_status status = dcti_read_header(data, size, &header);
    if (status != DCTILE_OK)
        return status;
    if (count <= (size_t)header.slices)
        return DCTILE_ERROR_BUFFER;
    offsets[0] = header.header_size;
    for (int slice = 0; slice < header.slices; slice++)
        offsets[slice + 1] = offsets[slice] + slice_length(data, &header, slice);
    return DCTILE_OK;
}

uint8_t dctile_assumed_matrix(uint32_t width, uint32_t height) {
    return (uint8_t)assumed_matrix(width, height);
}

static void pass_to(dctile_search *search, size_t place) {
    const uint64_t earned = (uint64_t)WASTE_FACTOR * (place - search->at);
    search->wasted -= earned < search->wasted ? earned : search->wasted;
    search->at = place;
}

static dctile_status try_header(const uint8_t *data, size_t size, dctile_search *search) {
    size_t length = DCTILE_PEEK_SIZE;
    frame_header header;
    dctile_status status = dctile_peek(data, size, &length, NULL);
    search->needed = search->at + length;
    if (status != DCTILE_OK)
        return status;
    if (search->wasted + length > WASTE_ALLOWANCE)
        return DCTILE_ERROR_LIMIT;
    status = dcti_read_header(data, size, &header);
    if (status != DCTILE_OK && status != DCTILE_ERROR_TRUNCATED)
        search->wasted += length;
    return status;
}

dctile_status dctile_find_frame(const void *data, size_t size, dctile_search *search) {
    const uint8_t *bytes = data;
    if ((!data && size) || !search || search->at > search->end || search->end > size)
        return DCTILE_ERROR_ARGUMENT;
    while (search->at < search->end) {
        const uint8_t *found =
            memchr(bytes + search->at, DCTILE_MAGIC[0], search->end - search->at);
        if (!found)
            break;
        pass_to(search, (size_t)(found - bytes));
        const dctile_status status = try_header(found, size - search->at, search);
        if (status == DCTILE_OK || status == DCTILE_ERROR_TRUNCATED)
            return status;
        pass_to(search, search->at + 1);
    }
    pass_to(search, search->end);
    return DCTILE_ERROR_NOT_DCTILE;
}

/* The frames between two by their timestamps, or a negative number if those do not tell. */
static double frames_between(const dctile_info *before, const dctile_info *after) {
    if (!before || !after || !before->has_timestamp || !after->has_timestamp ||
        after->timestamp <= before->timestamp)
        return -1;
    const dctile_ratio rate = before->metadata.frame_rate, base = before->metadata.time_base;
    if (!rate.numerator || !base.numerator ||
        memcmp(&base, &after->metadata.time_base, sizeof base) != 0)
        return -1;
    const double ticks = (double)((uint64_t)after->timestamp - (uint64_t)before->timestamp);
    return round(ticks * base.numerator / base.denominator * rate.numerator / rate.denominator) - 1;
}

/* Whether a header claims this size, but for damage to one byte of the claim. */
static bool claims_size(dctile_bytes start, uint64_t size) {
    if (!start.data || start.size < DCTILE_PEEK_SIZE)
        return false;
    const uint64_t claimed = get_field(start.data + AT_FRAME_SIZE, 6), wrong = claimed ^ size;
    return claimed && (!wrong || wrong >> (__builtin_ctzll(wrong) & ~7) <= UINT8_MAX);
}

uint64_t dctile_count_lost(const dctile_info *before, const dctile_info *after, dctile_bytes start,
                           uint64_t size) {
    const uint64_t most = size / (MIN_HEADER_BYTES + MIN_SLICE_BYTES) + 1;
    const double timed = frames_between(before, after);
    if (timed >= 0 && timed <= (double)most)
        return (uint64_t)timed;
    if (claims_size(start, size) || (!before && !after))
        return 1;
    const uint64_t two =
        (before ? before : after)->frame_size + (after ? after : before)->frame_size;
    const uint64_t estimate = two ? (uint64_t)round(2 * (double)size / (double)two) : 1;
    const bool torn =
        start.data && start.size >= AT_VERSION && memcmp(start.data, DCTILE_MAGIC, AT_VERSION) == 0;
    return estimate ? estimate : torn;
}
