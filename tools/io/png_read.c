/* Reads any PNG as grey or RGB of 8 or 16 bits, with alpha if it has any transparency.
 *
 * libpng handles the pixels alone. Metadata is picked out of the bytes on their way to it, because
 * libpng would reconcile the colour chunks with each other, and they are to be carried unchanged.
 */
#include "formats.h"

#include <inttypes.h>
#include <png.h>
#include <stdlib.h>
#include <zlib.h>

enum {
    /* A chunk that is larger than a frame's metadata may be text that fits once it is compressed.
     */
    MOST_CHUNK_BYTES = 4 * DCTILE_MAX_METADATA,
};

typedef struct png_reading {
    input *in;
    const read_options *options;
    problem *why;
    png_structp png;
    png_infop info;
    char warning[200]; /* libpng's first, which often holds the cause of the error that follows */
    bool has_pixels;
    bool gathering;    /* the current chunk is metadata */
    byte_buffer chunk; /* its head and data */
    byte_buffer carried, icc, exif, compressed;
    dctile_metadata metadata;
} png_reading;

static void on_error(png_structp png, const char *text) {
    png_reading *state = png_get_error_ptr(png);
    problem_set(state->why, "%s: cannot read this PNG: %s%s%s", state->in->name, text,
                state->warning[0] ? "; " : "", state->warning);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *text) {
    png_reading *state = png_get_error_ptr(png);
    if (!state->warning[0])
        snprintf(state->warning, sizeof state->warning, "%s", text);
}

static void append(png_reading *state, byte_buffer *buffer, const uint8_t *data, size_t size) {
    size_t at = buffer->size;
    if (at + size > (buffer == &state->chunk ? MOST_CHUNK_BYTES : DCTILE_MAX_METADATA))
        png_error(state->png,
                  "its metadata is over the limit of 4 MiB; --strip leaves out text and Exif");
    /* Doubling, because a chunk arrives in small pieces. */
    if (at + size > buffer->capacity && !buffer_resize(buffer, 2 * (at + size)))
        png_error(state->png, "out of memory");
    buffer->size = at + size;
    if (size)
        memcpy(buffer->data + at, data, size);
}

static bool has_type(const uint8_t *head, const char *type) {
    return !memcmp(head + CHUNK_HEAD_BYTES - CHUNK_TYPE_BYTES, type, CHUNK_TYPE_BYTES);
}

/* iCCP holds a name, a zero, a compression method of zero, and the deflated profile. */
static const char *inflate_profile(png_reading *state, const uint8_t *data, size_t size) {
    size_t start = strnlen((const char *)data, size) + 2;
    if (start > size || data[start - 1])
        return "its chunk is malformed";
    uLongf length = DCTILE_MAX_METADATA;
    if (!buffer_resize(&state->icc, length))
        png_error(state->png, "out of memory");
    int result = uncompress(state->icc.data, &length, data + start, size - start);
    if (result == Z_BUF_ERROR)
        png_error(state->png, "its ICC profile is over the limit of 4 MiB");
    if (result != Z_OK)
        return "its compressed data is damaged";
    state->icc.size = length;
    bool gray = !(png_get_color_type(state->png, state->info) & PNG_COLOR_MASK_COLOR);
    return profile_fault((dctile_bytes){state->icc.data, length}, gray);
}

static void keep_chunk(png_reading *state) {
    const uint8_t *head = state->chunk.data, *data = head + CHUNK_HEAD_BYTES;
    size_t size = state->chunk.size - CHUNK_HEAD_BYTES;
    if (has_type(head, "iCCP")) {
        const char *fault = inflate_profile(state, data, size);
        if (fault) {
            report("%s: warning: the ICC profile (iCCP) is left out: %s", state->in->name, fault);
            state->icc.size = 0;
        }
    } else if (has_type(head, "eXIf")) {
        state->exif.size = 0;
        const dctile_bytes bare = bare_exif((dctile_bytes){data, size});
        append(state, &state->exif, bare.data, bare.size);
    } else {
        png_chunk text;
        take_png_chunk(&(dctile_bytes){head, state->chunk.size}, &text);
        const bool crowds =
            state->carried.size + size > DCTILE_MAX_METADATA / 2 && is_text_chunk(text.type);
        const byte_buffer *kept =
            crowds && compress_text(&text, &state->compressed) ? &state->compressed : &state->chunk;
        append(state, &state->carried, kept->data, kept->size);
    }
    if (has_type(head, "cICP")) {
        state->metadata.primaries = data[0];
        state->metadata.transfer = data[1];
        state->metadata.range = data[3] ? DCTILE_RANGE_UNSPECIFIED : DCTILE_RANGE_LIMITED;
    }
    /* More pixels to the unit across than down make them narrow. */
    const dctile_ratio aspect =
        has_type(head, "pHYs") ? (dctile_ratio){png_get_uint_32(data + 4), png_get_uint_32(data)}
                               : (dctile_ratio){0};
    if (aspect.numerator && aspect.denominator && aspect.numerator != aspect.denominator)
        state->metadata.aspect = aspect;
}

static void begin_chunk(png_reading *state, const uint8_t *head) {
    if (has_type(head, "acTL"))
        png_error(state->png, "it is animated (APNG), which only a file of its own may be");
    state->has_pixels |= has_type(head, "IDAT");
    if (has_type(head, "IEND") && !state->has_pixels)
        png_error(state->png, "it has no image data (IDAT)");
    const uint8_t *type = head + CHUNK_HEAD_BYTES - CHUNK_TYPE_BYTES;
    state->gathering =
        has_type(head, "eXIf") || is_text_chunk(type)
            ? !state->options->strip
            : has_type(head, "iCCP") || is_carried_chunk(type, png_get_uint_32(head));
    state->chunk.size = 0;
}

/* libpng itself warns of a wrong CRC. */
static void end_chunk(png_reading *state, const uint8_t *crc) {
    size_t start = CHUNK_HEAD_BYTES - CHUNK_TYPE_BYTES;
    if (crc32(0, state->chunk.data + start, state->chunk.size - start) == png_get_uint_32(crc))
        keep_chunk(state);
}

/* libpng asks for a chunk's head in one call and for its CRC in one call. */
static void on_read(png_structp png, png_bytep data, size_t size) {
    png_reading *state = png_get_io_ptr(png);
    if (input_read(state->in, data, size) < size)
        png_error(png, state->in->error ? strerror(state->in->error) : "the file is truncated");
    png_uint_32 place = png_get_io_state(png) & PNG_IO_MASK_LOC;
    if (place == PNG_IO_CHUNK_HDR)
        begin_chunk(state, data);
    if (state->gathering && place == PNG_IO_CHUNK_CRC)
        end_chunk(state, data);
    else if (state->gathering)
        append(state, &state->chunk, data, size);
}

/* Only the first chunk that claims to be Exif is inflated, so that time stays linear. */
static void find_exif_in_text(png_reading *state) {
    dctile_bytes rest = {state->carried.data, state->carried.size};
    for (png_chunk chunk; !state->exif.capacity && take_png_chunk(&rest, &chunk);)
        if (is_text_chunk(chunk.type) && !exif_of_text(&chunk, &state->exif))
            state->exif.size = 0;
}

/* Whether each sample is one of `depth` bits with its top bits repeated below, as PNG advises. */
static bool is_scaled_up(const picture *frame, uint32_t depth) {
    const uint16_t *samples = (const uint16_t *)frame->samples.data;
    for (size_t i = 0; i < frame->samples.size / 2; i++)
        if ((samples[i] ^ samples[i] >> depth) & ((1U << (16 - depth)) - 1))
            return false;
    return true;
}

/* Takes 16-bit samples as being of the depth that the options state. */
static void state_depth(png_reading *state, picture *frame) {
    const uint32_t depth = state->options->depth;
    const dctile_metadata so_far = {.png_chunks = {state->carried.data, state->carried.size}};
    png_chunk bits;
    const bool has_bits = find_png_chunk(&so_far, "sBIT", &bits);
    frame->geometry.shape.depth = frame->format.depth = depth;
    if (has_bits && bits.content.data[0] == depth && is_scaled_up(frame, depth)) {
        uint16_t *samples = (uint16_t *)frame->samples.data;
        for (size_t i = 0; i < frame->samples.size / 2; i++)
            samples[i] >>= 16 - depth;
        return;
    }
    static const uint8_t unscaled[] = {0, 0, 0, 1, 's', 'B', 'I', 'T', 16};
    if (has_bits)
        memset(state->carried.data + (bits.content.data - state->carried.data), 16,
               bits.content.size);
    else
        append(state, &state->carried, unscaled, sizeof unscaled);
    frame->overflows = exceeds_depth(frame);
}

static bool read_pixels(png_reading *state, picture *frame) {
    png_structp png = state->png;
    png_infop info = state->info;
    png_set_read_fn(png, state, on_read);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_chunk_malloc_max(png, 0); /* ignored chunks take no memory, however long */
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    dctile_format format = {.width = png_get_image_width(png, info),
                            .height = png_get_image_height(png, info)};
    if (!check_picture_size(state->in->name, format.width, format.height,
                            state->options->max_pixels, state->why))
        return false;

    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    int type = png_get_color_type(png, info);
    format.depth = png_get_bit_depth(png, info);
    format.layout =
        usual_layout(type & PNG_COLOR_MASK_COLOR ? DCTILE_SAMPLING_RGB : DCTILE_SAMPLING_GRAY,
                     type & PNG_COLOR_MASK_ALPHA);
    if (picture_resize(frame, &format) != DCTILE_OK)
        png_error(png, "out of memory");
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < format.height; y++)
            png_read_row(png, frame->samples.data + y * frame->pixels.pitch[0], NULL);
    png_read_end(png, NULL);
    frame->overflows = false;
    if (format.depth == 16 && state->options->depth % 8)
        state_depth(state, frame);
    find_exif_in_text(state);

    state->metadata.icc = (dctile_bytes){state->icc.data, state->icc.size};
    state->metadata.exif = (dctile_bytes){state->exif.data, state->exif.size};
    state->metadata.png_chunks = (dctile_bytes){state->carried.data, state->carried.size};
    if (picture_set_metadata(frame, &state->metadata) != DCTILE_OK)
        png_error(png, "out of memory");
    return true;
}

/* Apart from its caller, so that no variable of the function with setjmp() changes after it. */
static bool read_guarded(png_reading *state, picture *frame) {
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    return read_pixels(state, frame);
}

/* Reads the bytes that follow a PNG and begin no other, and says if they are a damaged one. */
static bool holds_png_remains(input *in) {
    static const char *const types[] = {"IHDR", "IDAT", "IEND"};
    enum {
        WINDOW = 1 << 12 /* small, so that a live pipe is not waited on for long */
    };
    for (const uint8_t *data;; input_skip(in, WINDOW - CHUNK_TYPE_BYTES)) {
        const size_t got = input_peek(in, WINDOW, &data);
        for (size_t i = 0; i < sizeof types / sizeof *types; i++)
            if (memmem(data, got, types[i], CHUNK_TYPE_BYTES))
                return true;
        if (got < WINDOW)
            return input_skip(in, got), false;
    }
}

/* A pipe may carry one PNG after another. Other bytes after IEND are no part of the picture, unless
 * they are what is left of one. */
read_result png_look_ahead(file_reading *file, problem *why) {
    input *in = &file->in;
    dctile_bytes head;
    head.size = input_peek(in, strlen(PNG_MAGIC), &head.data);
    if (head.size && !memcmp(head.data, PNG_MAGIC, head.size))
        return READ_FRAME;
    const uint64_t offset = in->position;
    if (head.size && holds_png_remains(in)) {
        problem_set(why,
                    "%s: frame %" PRIu64 ", at offset %" PRIu64
                    ": the PNG is damaged: it has no signature",
                    in->name, file->index, offset);
        return READ_FAILED;
    }
    return input_check(in, why) ? READ_END : READ_FAILED;
}

bool png_read_frame(file_reading *file, picture *frame, problem *why) {
    input *in = &file->in;
    const bool follows_another = in->position > 0;
    picture passed = {0};
    png_reading state = {.in = in, .options = &file->options, .why = why};
    state.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &state, on_error, on_warning);
    state.info = png_create_info_struct(state.png);
    bool done = state.info ? read_guarded(&state, frame ? frame : &passed)
                           : FAIL(why, "%s: out of memory", in->name);
    if (done && state.warning[0])
        report("%s: warning: %s", in->name, state.warning);
    png_destroy_read_struct(&state.png, &state.info, NULL);
    free(state.chunk.data);
    free(state.carried.data);
    free(state.compressed.data);
    free(state.icc.data);
    free(state.exif.data);
    picture_free(&passed);
    if (!done && file->index && follows_another) {
        problem cause = *why;
        problem_set(why, "%s, in frame %" PRIu64, cause.text, file->index);
    }
    return done;
}

bool png_is_animated(input *in) {
    const uint8_t *data;
    for (size_t at = strlen(PNG_MAGIC);
         at < DCTILE_MAX_METADATA &&
         input_peek(in, at + CHUNK_HEAD_BYTES, &data) == at + CHUNK_HEAD_BYTES &&
         !has_type(data + at, "IDAT") && !has_type(data + at, "IEND");
         at += CHUNK_HEAD_BYTES + (size_t)png_get_uint_32(data + at) + sizeof(uint32_t))
        if (has_type(data + at, "acTL"))
            return true;
    return false;
}
