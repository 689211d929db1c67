/* Which PNG metadata travels with a frame. Reading and writing apply the same rules. */
#include "formats.h"

#include <ctype.h>
#include <png.h>
#include <stdlib.h>
#include <zlib.h>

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

bool find_png_chunk(const dctile_metadata *metadata, const char *type, png_chunk *chunk) {
    for (dctile_bytes rest = metadata->png_chunks; take_png_chunk(&rest, chunk);)
        if (!strcmp(chunk->type, type) && is_carried_chunk(type, chunk->content.size))
            return true;
    return false;
}

bool is_unscaled_in_png(const dctile_shape *shape, const dctile_metadata *metadata) {
    png_chunk bits;
    return shape->depth % 8 && find_png_chunk(metadata, "sBIT", &bits) &&
           bits.content.data[0] == 16;
}

void scale_png_density(picture *frame, uint32_t divisor) {
    png_chunk density;
    if (!find_png_chunk(&frame->metadata, "pHYs", &density) ||
        density.content.data[8] != PNG_RESOLUTION_METER)
        return;
    uint8_t *own = frame->metadata_bytes.data + (density.content.data - frame->metadata_bytes.data);
    for (size_t at = 0; at < 8; at += 4)
        png_save_uint_32(own + at,
                         (uint32_t)(((uint64_t)png_get_uint_32(own + at) + divisor / 2) / divisor));
}

bool is_text_chunk(const void *type) {
    return !memcmp(type, "tEXt", CHUNK_TYPE_BYTES) || !memcmp(type, "zTXt", CHUNK_TYPE_BYTES) ||
           !memcmp(type, "iTXt", CHUNK_TYPE_BYTES);
}

bool is_carried_chunk(const void *type, size_t length) {
    static const struct {
        const char *type;
        uint32_t shortest, longest;
    } carried[] = {{"gAMA", 4, 4}, {"cHRM", 32, 32}, {"sRGB", 1, 1},
                   {"cICP", 4, 4}, {"mDCV", 24, 24}, {"cLLI", 8, 8},
                   {"pHYs", 9, 9}, {"sBIT", 1, 4},   {"tIME", 7, 7}};
    for (size_t i = 0; i < sizeof carried / sizeof *carried; i++)
        if (!memcmp(type, carried[i].type, CHUNK_TYPE_BYTES))
            return length >= carried[i].shortest && length <= carried[i].longest;
    return is_text_chunk(type) && length >= 2; /* a keyword and its end */
}

dctile_bytes bare_exif(dctile_bytes exif) {
    static const char prefix[] = "Exif\0";
    if (exif.size >= sizeof prefix && !memcmp(exif.data, prefix, sizeof prefix))
        return (dctile_bytes){exif.data + sizeof prefix, exif.size - sizeof prefix};
    return exif;
}

/* Passes over so many strings, each with its zero. */
static dctile_bytes after_strings(dctile_bytes bytes, int count) {
    for (; count > 0 && bytes.size; count--) {
        const size_t length = strnlen((const char *)bytes.data, bytes.size - 1) + 1;
        bytes = (dctile_bytes){bytes.data + length, bytes.size - length};
    }
    return bytes;
}

/* What follows the keyword: in zTXt a method, and in iTXt a flag for compression, a method, a
 * language and a translated keyword. Then comes the text, which this returns. */
static dctile_bytes find_text(const png_chunk *chunk, bool *compressed) {
    const dctile_bytes rest = after_strings(chunk->content, 1);
    *compressed = chunk->type[0] == 'z';
    if (chunk->type[0] != 'i' || rest.size < 2)
        return after_strings(rest, *compressed);
    *compressed = rest.data[0];
    return after_strings((dctile_bytes){rest.data + 2, rest.size - 2}, 2);
}

bool compress_text(const png_chunk *text, byte_buffer *chunk) {
    bool compressed;
    const dctile_bytes body = find_text(text, &compressed);
    const bool international = text->type[0] == 'i';
    const size_t lead = text->content.size - body.size,
                 start = CHUNK_HEAD_BYTES + lead + !international;
    uLongf size = compressBound(body.size);
    if (compressed || !body.size || !buffer_resize(chunk, start + size) ||
        compress(chunk->data + start, &size, body.data, body.size) != Z_OK)
        return false;
    chunk->size = start + size;
    uint8_t *content = memcpy(chunk->data + CHUNK_HEAD_BYTES, text->content.data, lead);
    png_save_uint_32(chunk->data, (uint32_t)(chunk->size - CHUNK_HEAD_BYTES));
    memcpy(content - CHUNK_TYPE_BYTES, international ? "iTXt" : "zTXt", CHUNK_TYPE_BYTES);
    content[strlen((const char *)content) + 1] = international; /* the flag, or the method */
    return true;
}

/* The text, with a zero behind it. */
static bool inflate_text(const png_chunk *chunk, byte_buffer *text) {
    bool compressed;
    const dctile_bytes body = find_text(chunk, &compressed);
    uLongf size = compressed ? DCTILE_MAX_METADATA : body.size;
    if (!buffer_resize(text, size + 1) ||
        (compressed && uncompress(text->data, &size, body.data, body.size) != Z_OK))
        return false;
    if (!compressed)
        memcpy(text->data, body.data, size);
    text->data[size] = 0;
    return true;
}

/* The text is a name, a length, and the bytes in hexadecimal, with white space between them. */
bool exif_of_text(const png_chunk *text, byte_buffer *exif) {
    static const char keywords[][sizeof "Raw profile type exif"] = {"Raw profile type exif",
                                                                    "Raw profile type APP1"};
    static const char blanks[] = " \t\r\n";
    if (text->content.size < sizeof *keywords ||
        (memcmp(text->content.data, keywords[0], sizeof *keywords) != 0 &&
         memcmp(text->content.data, keywords[1], sizeof *keywords) != 0) ||
        !inflate_text(text, exif))
        return false;
    const char *at = (const char *)exif->data;
    for (int word = 0; word < 2; word++) {
        at += strspn(at, blanks);
        at += strcspn(at, blanks);
    }
    size_t size = 0;
    for (; at += strspn(at, blanks), isxdigit((uint8_t)at[0]) && isxdigit((uint8_t)at[1]); at += 2)
        exif->data[size++] = (uint8_t)strtoul((const char[]){at[0], at[1], 0}, NULL, 16);
    const dctile_bytes bare = bare_exif((dctile_bytes){exif->data, size});
    const bool tiff = has_text_at(bare, 0, "II") || has_text_at(bare, 0, "MM");
    exif->size = tiff ? bare.size : 0;
    memmove(exif->data, bare.data, exif->size);
    return tiff;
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
