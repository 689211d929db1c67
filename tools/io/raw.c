/* Frames as bare samples: the planes one after another, without padding. */
#include "formats.h"

#include <assert.h>
#include <inttypes.h>

enum {
    SWAP_BYTES = 1 << 16, /* swapped at a time on the way out */
};

bool check_picture_size(const char *name, uint32_t width, uint32_t height, uint64_t max_pixels,
                        problem *why) {
    if (!width || !height || width > DCTILE_MAX_SIDE || height > DCTILE_MAX_SIDE)
        return FAIL(why, "%s: the size %ux%u is outside the limit of 1 to %d pixels a side", name,
                    width, height, DCTILE_MAX_SIDE);
    if ((uint64_t)width * height > max_pixels)
        return FAIL(why, "%s: %ux%u is over the limit of %" PRIu64 " pixels; see --max-pixels",
                    name, width, height, max_pixels);
    return true;
}

/* Words of 16 bits take the depth that the options state. */
bool raw_check_format(file_reading *file, problem *why) {
    dctile_format *format = &file->format;
    if (format->depth == 16 && file->options.depth > 8)
        format->depth = file->options.depth;
    if (!check_picture_size(file->in.name, format->width, format->height, file->options.max_pixels,
                            why))
        return false;
    dctile_geometry geometry;
    dctile_status status = dctile_describe(format, &geometry);
    if (status != DCTILE_OK)
        return FAIL(why, "%s: %s", file->in.name, dctile_status_text(status));
    file->frame_bytes = geometry.bytes;
    return true;
}

bool raw_begin(file_reading *file, problem *why) {
    const read_options *options = &file->options;
    const input *in = &file->in;
    file->format =
        (dctile_format){options->width, options->height, options->raw.depth, options->raw.layout};
    file->metadata.range = options->raw.full_range ? DCTILE_RANGE_FULL : DCTILE_RANGE_UNSPECIFIED;
    file->big_endian = options->raw.big_endian;
    if (!raw_check_format(file, why))
        return false;
    size_t bytes = file->frame_bytes;
    assert(bytes);
    if (in->size % bytes && !input_is_recorded(in))
        return FAIL(why,
                    "%s: not a whole number of frames: frame %" PRIu64 " has %" PRIu64
                    " of its %zu bytes; check --size and --pix-fmt",
                    in->name, in->size / bytes, in->size % bytes, bytes);
    return true;
}

read_result raw_look_ahead(file_reading *file, problem *why) {
    const uint8_t *next;
    return input_peek(&file->in, 1, &next) ? READ_FRAME
           : input_check(&file->in, why)   ? READ_END
                                           : READ_FAILED;
}

static bool is_green_first(dctile_layout layout) {
    return layout == DCTILE_LAYOUT_RGB_PLANAR || layout == DCTILE_LAYOUT_RGBA_PLANAR;
}

/* The picture's plane that comes at this place in a file. */
static uint32_t plane_at(dctile_layout layout, uint32_t place) {
    static const uint32_t green_first[] = {1, 2, 0, 3};
    return is_green_first(layout) ? green_first[place] : place;
}

static size_t plane_bytes(const picture *frame, uint32_t plane) {
    return frame->geometry.rows[plane] * frame->geometry.row_bytes[plane];
}

static void swap_bytes(const uint8_t *from, uint8_t *to, size_t size) {
    for (size_t i = 0; i < size; i += 2) {
        uint8_t first = from[i];
        to[i] = from[i + 1];
        to[i + 1] = first;
    }
}

bool exceeds_depth(const picture *frame) {
    const uint32_t depth = frame->format.depth;
    if (depth % 8 == 0 || frame->geometry.shift || frame->geometry.sample_bytes == 4)
        return false;
    const uint8_t *data = frame->samples.data;
    const size_t size = frame->samples.size, whole = size - size % sizeof(uint64_t);
    uint64_t all = 0; /* four samples at a time */
    memcpy(&all, data + whole, size - whole);
    for (uint64_t at = 0, four; at < whole; at += sizeof four) {
        memcpy(&four, data + at, sizeof four);
        all |= four;
    }
    return all & ~(((1U << depth) - 1) * UINT64_C(0x0001000100010001));
}

static size_t read_planes(input *in, picture *frame) {
    if (!is_green_first(frame->format.layout))
        return input_read(in, frame->samples.data, frame->samples.size);
    size_t got = 0;
    for (uint32_t place = 0; place < frame->geometry.planes; place++) {
        uint32_t plane = plane_at(frame->format.layout, place);
        got += input_read(in, frame->pixels.data[plane], plane_bytes(frame, plane));
    }
    return got;
}

bool raw_read_frame(file_reading *file, picture *frame, problem *why) {
    input *in = &file->in;
    const uint64_t index = file->index;
    size_t size = file->frame_bytes;
    if (!frame) {
        uint64_t skipped = input_skip(in, size);
        return skipped == size || input_cut_short(in, index, skipped, size, why);
    }
    dctile_status status = picture_resize(frame, &file->format);
    if (status != DCTILE_OK)
        return FAIL(why, "%s: %s", in->name, dctile_status_text(status));
    frame->metadata = file->metadata;
    size_t got = read_planes(in, frame);
    if (got < size)
        return input_cut_short(in, index, got, size, why);
    if (file->big_endian)
        swap_bytes(frame->samples.data, frame->samples.data, size);
    frame->overflows = exceeds_depth(frame);
    return true;
}

static bool write_swapped(output *out, const uint8_t *data, size_t size, problem *why) {
    uint8_t swapped[SWAP_BYTES];
    for (size_t at = 0; at < size; at += SWAP_BYTES) {
        size_t part = size - at < SWAP_BYTES ? size - at : SWAP_BYTES;
        swap_bytes(data + at, swapped, part);
        if (!output_write(out, swapped, part, why))
            return false;
    }
    return true;
}

bool raw_write(output *out, const picture *frame, bool big_endian, problem *why) {
    for (uint32_t place = 0; place < frame->geometry.planes; place++) {
        uint32_t plane = plane_at(frame->format.layout, place);
        const uint8_t *data = frame->pixels.data[plane];
        size_t size = plane_bytes(frame, plane);
        if (!(big_endian ? write_swapped(out, data, size, why)
                         : output_write(out, data, size, why)))
            return false;
    }
    return true;
}

dctile_layout raw_layout(const dctile_info *info) {
    return pixel_format_of_shape(&info->shape).layout;
}

bool raw_write_frame(file_writing *file, const picture *frame, uint64_t number, problem *why) {
    (void)number;
    return raw_write(file->out, frame, file->raw.big_endian, why);
}
