/* Writes a grey or RGB picture as PNG, with the metadata that it carries. */
#include "formats.h"

#include <png.h>
#include <stdlib.h>
#include <zlib.h>

enum {
    COMPRESSION_LEVEL = 2, /* deflating takes far longer than decoding the frame did */
    IDAT_BYTES = 1 << 18,
};

typedef struct png_writing {
    output *out;
    problem *why;
    png_structp png;
    png_infop info;
    byte_buffer scratch;
} png_writing;

static void on_error(png_structp png, const char *text) {
    png_writing *state = png_get_error_ptr(png);
    problem_set(state->why, "%s: cannot write PNG: %s", output_name(state->out), text);
    png_longjmp(png, 1);
}

static void on_write(png_structp png, png_bytep data, size_t size) {
    png_writing *state = png_get_io_ptr(png);
    if (!output_write(state->out, data, size, state->why))
        png_longjmp(png, 1);
}

/* Nothing is buffered, but libpng's default would take our state for a FILE. */
static void on_flush(png_structp png) {
    (void)png;
}

static uint8_t *take_scratch(png_writing *state, size_t size) {
    if (!buffer_resize(&state->scratch, size))
        png_error(state->png, "out of memory");
    return state->scratch.data;
}

static void write_chunk(png_writing *state, const char *type, const uint8_t *data, size_t size) {
    png_write_chunk(state->png, (png_const_bytep)type, data, size);
}

static void write_profile(png_writing *state, const picture *frame) {
    static const char head[] = "ICC profile\0"; /* a name, its end, and compression method 0 */
    dctile_bytes profile = frame->metadata.icc;
    const char *fault =
        profile_fault(profile, frame->geometry.shape.sampling == DCTILE_SAMPLING_GRAY);
    if (fault) {
        report("%s: warning: the ICC profile is left out: %s", output_name(state->out), fault);
        return;
    }
    uLongf size = compressBound(profile.size);
    uint8_t *chunk = memcpy(take_scratch(state, sizeof head + size), head, sizeof head);
    if (compress(chunk + sizeof head, &size, profile.data, profile.size) != Z_OK)
        png_error(state->png, "out of memory");
    write_chunk(state, "iCCP", chunk, sizeof head + size);
}

/* cICP is the one chunk that can say that RGB has a limited range. */
static bool has_code_points(const dctile_metadata *metadata) {
    png_chunk carried;
    return find_png_chunk(metadata, "cICP", &carried) || is_stated(metadata->primaries) ||
           is_stated(metadata->transfer);
}

/* The frame's own tags may have been given in place of those that it carries. */
static void write_code_points(png_writing *state, const dctile_metadata *metadata) {
    uint8_t points[] = {H273_UNSPECIFIED, H273_UNSPECIFIED, 0, 1};
    png_chunk carried;
    if (find_png_chunk(metadata, "cICP", &carried))
        memcpy(points, carried.content.data, sizeof points);
    points[0] = metadata->primaries ? metadata->primaries : points[0];
    points[1] = metadata->transfer ? metadata->transfer : points[1];
    points[3] = metadata->range ? metadata->range == DCTILE_RANGE_FULL : points[3];
    write_chunk(state, "cICP", points, sizeof points);
}

/* A frame may come from anywhere, so only the chunks that reading would have kept are written. */
static void write_carried(png_writing *state, const picture *frame) {
    dctile_bytes chunks = frame->metadata.png_chunks;
    for (png_chunk chunk; take_png_chunk(&chunks, &chunk);) {
        /* sBIT has the bits of each channel, and the channels or their depth may have changed. */
        const uint32_t depth = frame->format.depth;
        bool stale =
            !strcmp(chunk.type, "sBIT") && (chunk.content.size != frame->geometry.components ||
                                            depth % 8 || chunk.content.data[0] > depth);
        if (!stale && strcmp(chunk.type, "cICP") != 0 &&
            is_carried_chunk(chunk.type, chunk.content.size))
            write_chunk(state, chunk.type, chunk.content.data, chunk.content.size);
    }
}

/* As pixels to an unnamed unit, of which wide pixels have fewer across. */
static void write_aspect(png_writing *state, dctile_ratio aspect) {
    const int halve = (aspect.numerator | aspect.denominator) > PNG_UINT_31_MAX;
    uint8_t density[9] = {[8] = PNG_RESOLUTION_UNKNOWN};
    png_save_uint_32(density, aspect.denominator >> halve);
    png_save_uint_32(density + 4, aspect.numerator >> halve);
    write_chunk(state, "pHYs", density, sizeof density);
}

static void write_metadata(png_writing *state, const picture *frame) {
    const dctile_metadata *metadata = &frame->metadata;
    const dctile_bytes exif = bare_exif(metadata->exif);
    png_chunk carried;
    if (has_code_points(metadata))
        write_code_points(state, metadata);
    write_carried(state, frame);
    if (metadata->aspect.numerator != metadata->aspect.denominator &&
        !find_png_chunk(metadata, "pHYs", &carried))
        write_aspect(state, metadata->aspect);
    if (frame->format.depth % 8 && !is_unscaled_in_png(&frame->geometry.shape, metadata)) {
        uint8_t bits[4];
        memset(bits, (int)frame->format.depth, sizeof bits);
        write_chunk(state, "sBIT", bits, frame->geometry.components);
    }
    if (metadata->icc.size)
        write_profile(state, frame);
    if (exif.size)
        write_chunk(state, "eXIf", exif.data, exif.size);
}

/* From a limited range, whose black and white are 16 and 235 at 8 bits, to the full one. */
static uint32_t stretch(uint32_t sample, uint32_t depth) {
    const uint32_t unit = (1U << depth) / 256, black = 16 * unit, span = 219 * unit;
    const uint32_t above = sample < black ? 0 : sample - black < span ? sample - black : span;
    return (above * (256 * unit - 1) + span / 2) / span;
}

/* A row as PNG has it. Deep samples are big-endian, and unless they are to stay `unscaled` they
 * repeat their top bits below, so that the peak stays white. */
static const uint8_t *convert_row(png_writing *state, const picture *frame, size_t y,
                                  bool stretches, bool unscaled) {
    const dctile_geometry *geometry = &frame->geometry;
    const uint32_t depth = geometry->shape.depth, bytes = geometry->sample_bytes;
    const size_t pitch = frame->pixels.pitch[0];
    const uint8_t *row = frame->samples.data + y * pitch;
    if (depth == 8 && !stretches)
        return row;
    uint8_t *converted = take_scratch(state, pitch);
    for (size_t i = 0; i < pitch; i += bytes) {
        uint32_t sample = bytes == 1 ? row[i] : (uint32_t)(row[i] | row[i + 1] << 8);
        if (stretches &&
            i / bytes % geometry->components < geometry->components - geometry->shape.alpha)
            sample = stretch(sample, depth);
        if (bytes == 1)
            converted[i] = (uint8_t)sample;
        else
            png_save_uint_16(converted + i,
                             unscaled ? sample
                                      : sample << (16 - depth) | sample >> (2 * depth - 16));
    }
    return converted;
}

static void write_pixels(png_writing *state, const picture *frame) {
    const dctile_shape *shape = &frame->geometry.shape;
    png_structp png = state->png;
    int type = (shape->sampling == DCTILE_SAMPLING_RGB ? PNG_COLOR_MASK_COLOR : 0) |
               (shape->alpha ? PNG_COLOR_MASK_ALPHA : 0);
    png_set_write_fn(png, state, on_write, on_flush);
    png_set_compression_level(png, COMPRESSION_LEVEL);
    png_set_compression_buffer_size(png, IDAT_BYTES);
    png_set_IHDR(png, state->info, shape->width, shape->height, shape->depth > 8 ? 16 : 8, type,
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, state->info);
    write_metadata(state, frame);
    const bool stretches =
        frame->metadata.range == DCTILE_RANGE_LIMITED && !has_code_points(&frame->metadata);
    const bool unscaled = is_unscaled_in_png(shape, &frame->metadata);
    for (size_t y = 0; y < shape->height; y++)
        png_write_row(png, convert_row(state, frame, y, stretches, unscaled));
    png_write_end(png, NULL);
}

static bool write_guarded(png_writing *state, const picture *frame) {
    if (setjmp(png_jmpbuf(state->png)))
        return false;
    write_pixels(state, frame);
    return true;
}

/* The library expands limited-range grey on the way to RGB. That of a PNG came with a cICP which
 * says so, and goes back as it was. */
dctile_layout png_layout(const dctile_info *info) {
    png_chunk points;
    const bool stays_gray = info->shape.sampling == DCTILE_SAMPLING_GRAY &&
                            (info->metadata.range != DCTILE_RANGE_LIMITED ||
                             find_png_chunk(&info->metadata, "cICP", &points));
    return stays_gray ? info->format.layout : usual_layout(DCTILE_SAMPLING_RGB, info->shape.alpha);
}

bool png_write_frame(file_writing *file, const picture *frame, uint64_t number, problem *why) {
    output *out = file->out;
    (void)number;
    if (frame->geometry.shape.sampling >= DCTILE_SAMPLING_444)
        return FAIL(why, "%s: PNG cannot hold Y'CbCr; write Y4M or raw video", output_name(out));
    if (file->frames && !output_is_stream(out))
        return FAIL(why,
                    "%s: a PNG holds one frame and there are more; write numbered files, such as "
                    "out%%04d.png, or choose one with --frames",
                    output_name(out));
    png_writing state = {.out = out, .why = why};
    state.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &state, on_error, NULL);
    state.info = png_create_info_struct(state.png);
    bool done = state.info ? write_guarded(&state, frame)
                           : FAIL(why, "%s: out of memory", output_name(out));
    png_destroy_write_struct(&state.png, &state.info);
    free(state.scratch.data);
    return done;
}
