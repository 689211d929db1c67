/* Which PNG metadata travels with a frame. Reading and writing apply the same rules. */
#include "formats.h"

#include <png.h>

/* Places in the header of an ICC profile. */
enum {
    PROFILE_COLOUR_SPACE = 16,
    PROFILE_SIGNATURE = 36,
    PROFILE_TAG_COUNT = 128,
    PROFILE_TAGS = 132,
    PROFILE_TAG_BYTES = 12,
};

bool take_png_chunk(dctile_bytes *chunks, png_chunk *chunk) {
    if (chunks->size < CHUNK_HEAD_BYTES)
        return false;
    *chunk =
        (png_chunk){.content = {chunks->data + CHUNK_HEAD_BYTES, png_get_uint_32(chunks->data)}};
    if (chunk->content.size > chunks->size - CHUNK_HEAD_BYTES)
        return false;
    memcpy(chunk->type, chunk->content.data - CHUNK_TYPE_BYTES, CHUNK_TYPE_BYTES);
    chunks->data += CHUNK_HEAD_BYTES + chunk->content.size;
    chunks->size -= CHUNK_HEAD_BYTES + chunk->content.size;
    return true;
}

bool is_carried_chunk(const void *type, size_t length) {
    static const struct {
        const char *type;
        uint32_t shortest, longest;
    } carried[] = {{"gAMA", 4, 4},   {"cHRM", 32, 32}, {"sRGB", 1, 1}, {"cICP", 4, 4},
                   {"mDCV", 24, 24}, {"cLLI", 8, 8},   {"pHYs", 9, 9}, {"sBIT", 1, 4}};
    for (size_t i = 0; i < sizeof carried / sizeof *carried; i++)
        if (!memcmp(type, carried[i].type, CHUNK_TYPE_BYTES))
            return length >= carried[i].shortest && length <= carried[i].longest;
    return false;
}

const char *profile_fault(dctile_bytes profile, bool gray) {
    if (profile.size < PROFILE_TAGS || memcmp(profile.data + PROFILE_SIGNATURE, "acsp", 4) != 0)
        return "it has no ICC header";
    if (png_get_uint_32(profile.data) > profile.size ||
        png_get_uint_32(profile.data + PROFILE_TAG_COUNT) >
            (profile.size - PROFILE_TAGS) / PROFILE_TAG_BYTES)
        return "it is shorter than its header says";
    if (memcmp(profile.data + PROFILE_COLOUR_SPACE, gray ? "GRAY" : "RGB ", 4) != 0)
        return "its colour space is not that of the picture";
    return NULL;
}
