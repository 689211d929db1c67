/* How a frame's samples stand for light, by whichever of its tags PNG would go by: a transfer
 * code, then an ICC profile, then sRGB, then gAMA. Nothing here trusts a length. */
#include "plan/plan.h"

enum {
    TRANSFER_UNSPECIFIED = 2, /* in ITU-T H.273 */
    TRANSFER_LINEAR = 8,
    CHUNK_HEAD_BYTES = 8,
    GAMA_ONE = 100000,
    ICC_TAG_COUNT = 128, /* where it lies, with the tags after it */
    ICC_TAG_BYTES = 12,
    CURVE_HEAD_BYTES = 12,
};

/* Curves up to this power waste the shadows about as linear light does. Displays have 1.8 to 2.6.
 */
static const double MOST_GAMMA = 1.4;

/* A big-endian field, or 0 if it does not lie within the bytes. */
static uint32_t field_at(dctile_bytes bytes, uint64_t at, int size) {
    uint32_t value = 0;
    for (int i = 0; i < size && at + (uint64_t)size <= bytes.size; i++)
        value = value << 8 | bytes.data[at + (uint64_t)i];
    return value;
}

static bool is_named(dctile_bytes bytes, uint64_t at, const char *name) {
    return at + 4 <= bytes.size && memcmp(bytes.data + at, name, 4) == 0;
}

/* Where the content of the first such PNG chunk begins, or 0. */
static uint64_t find_chunk(dctile_bytes chunks, const char *type) {
    for (uint64_t at = 0; at < chunks.size; at += CHUNK_HEAD_BYTES + field_at(chunks, at, 4))
        if (is_named(chunks, at + 4, type))
            return at + CHUNK_HEAD_BYTES;
    return 0;
}

/* The power that an ICC curve has, or that its middle suggests; infinite for any other type. */
static double curve_gamma(dctile_bytes icc, uint64_t at) {
    const uint64_t body = at + CURVE_HEAD_BYTES;
    const uint32_t entries = field_at(icc, at + 8, 4);
    if (is_named(icc, at, "para"))
        return field_at(icc, body, 4) / 65536.0;
    if (!is_named(icc, at, "curv"))
        return INFINITY;
    if (entries < 2)
        return entries ? field_at(icc, body, 2) / 256.0 : 1;
    const uint32_t lower = field_at(icc, body + (entries - 1) / 2 * 2ULL, 2),
                   upper = field_at(icc, body + entries / 2 * 2ULL, 2);
    return -log2((lower + upper + 1) / (2.0 * UINT16_MAX));
}

static double profile_gamma(dctile_bytes icc) {
    const uint32_t tags = field_at(icc, ICC_TAG_COUNT, 4);
    for (uint64_t i = 0, at = ICC_TAG_COUNT + 4; i < tags && at < icc.size;
         i++, at += ICC_TAG_BYTES)
        if (is_named(icc, at, "gTRC") || is_named(icc, at, "kTRC"))
            return curve_gamma(icc, field_at(icc, at + 4, 4));
    return INFINITY;
}

light_kind dcti_light_of(const dctile_metadata *metadata) {
    const dctile_bytes chunks = metadata->png_chunks;
    const uint64_t points = find_chunk(chunks, "cICP"), gamma = find_chunk(chunks, "gAMA");
    const uint32_t transfer =
        metadata->transfer || !points ? metadata->transfer : field_at(chunks, points + 1, 1);
    if (transfer && transfer != TRANSFER_UNSPECIFIED)
        return transfer == TRANSFER_LINEAR ? LIGHT_LINEAR : LIGHT_CURVED;
    if (metadata->icc.size)
        return profile_gamma(metadata->icc) <= MOST_GAMMA ? LIGHT_LINEAR : LIGHT_CURVED;
    if (find_chunk(chunks, "sRGB"))
        return LIGHT_CURVED;
    if (!gamma)
        return LIGHT_UNSTATED;
    return field_at(chunks, gamma, 4) * MOST_GAMMA >= GAMA_ONE ? LIGHT_LINEAR : LIGHT_CURVED;
}
