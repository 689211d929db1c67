/* How a frame's samples stand for light, by whichever of its tags PNG would go by: a transfer
 * code, then an ICC profile, then sRGB, then gAMA. Nothing here trusts a length. */
#include "plan/light.h"

#include "format/chunks.h"

enum {
    TRANSFER_UNSPECIFIED = 2, /* in ITU-T H.273 */
    TRANSFER_LINEAR = 8,
    GAMA_ONE = 100000,
    ICC_TAG_COUNT = 128, /* where it lies, with the tags after it */
    ICC_TAG_BYTES = 12,
    CURVE_HEAD_BYTES = 12,
};

/* Curves up to this power waste the shadows about as linear light does. Displays have 1.8 to 2.6.
 */
static const double MOST_GAMMA = 1.4;

static bool is_named(dctile_bytes bytes, uint64_t at, const char *name) {
    return has_at(bytes, at, name, 4);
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
    const dctile_bytes gamma = find_chunk(chunks, "gAMA", 4);
    const uint32_t transfer =
        metadata->transfer ? metadata->transfer : field_at(find_chunk(chunks, "cICP", 4), 1, 1);
    if (transfer && transfer != TRANSFER_UNSPECIFIED)
        return transfer == TRANSFER_LINEAR ? LIGHT_LINEAR : LIGHT_CURVED;
    if (metadata->icc.size)
        return profile_gamma(metadata->icc) <= MOST_GAMMA ? LIGHT_LINEAR : LIGHT_CURVED;
    if (find_chunk(chunks, "sRGB", 4).data)
        return LIGHT_CURVED;
    if (!gamma.data)
        return LIGHT_UNSTATED;
    return field_at(gamma, 0, 4) * MOST_GAMMA >= GAMA_ONE ? LIGHT_LINEAR : LIGHT_CURVED;
}
