/* Frames for the vectors: coded from the project's pictures, and then altered. */
#define ZLIB_CONST
#include <zlib.h>

#include "make.h"
#include "tools/io/pictures.h"

enum {
    LEFT = 343, /* of the balloon's stripes */
    TOP = 98,
    ALPHA_SHIFT = 520, /* from there to the screenshot's text */
};

/* ---- Pictures ---- */

static void free_picture(void *image) {
    picture_free(image);
}

static const picture *load(picture *image, const char *name) {
    problem why;
    if (image->samples.data)
        return image;
    if (!picture_load(source_path(name), NULL, image, &why))
        fail_because("%s", why.text);
    assert_int_equal(image->format.layout, DCTILE_LAYOUT_RGB);
    return defer(free_picture, image);
}

/* A blend with the next pixel gives the deeper samples their low bits. The picture repeats. */
static double colour_at(const picture *image, uint32_t c, uint32_t x, uint32_t y) {
    const uint32_t width = image->format.width;
    const uint8_t *row = image->samples.data + (TOP + y) % image->format.height * 3 * width;
    const double share = 0.87;
    return (share * row[(LEFT + x) % width * 3 + c] +
            (1 - share) * row[(LEFT + x + 1) % width * 3 + c]) /
           UINT8_MAX;
}

/* Grey or Y', Cb or Cr, by BT.601 at full range. */
static double ycbcr_at(const picture *image, uint32_t c, uint32_t x, uint32_t y) {
    const double kr = 0.299, kb = 0.114, red = colour_at(image, 0, x, y),
                 blue = colour_at(image, 2, x, y),
                 luma = kr * red + (1 - kr - kb) * colour_at(image, 1, x, y) + kb * blue;
    return c == 0 ? luma : 0.5 + (c == 1 ? (blue - luma) / (1 - kb) : (red - luma) / (1 - kr)) / 2;
}

canvas photograph(dctile_format format, uint32_t top) {
    static picture sample_png, screenshot_png;
    const picture *colour = load(&sample_png, "data/sample.png"),
                  *alpha = load(&screenshot_png, "data/screenshot.png");
    const canvas image = blank(format);
    const dctile_shape *shape = &image.geometry.shape;
    const frame_grid grid = make_grid(shape);
    for (uint32_t c = 0; c < image.geometry.components; c++)
        FOR_SAMPLES(&image, c, x, y) {
            const uint32_t across = x << grid.plane[c].shift_x,
                           down = top + (y << grid.plane[c].shift_y);
            const double value =
                (int)c == grid.colour_planes ? colour_at(alpha, 1, across + ALPHA_SHIFT, down)
                : shape->sampling == DCTILE_SAMPLING_RGB ? colour_at(colour, c, across, down)
                                                         : ycbcr_at(colour, c, across, down);
            set_sample(&image, c, x, y, (uint32_t)lround(value * peak(&image)));
        }
    return image;
}

/* ---- Frames ---- */

dctile_encode_options at_effort(int effort, float quality) {
    dctile_encode_options options = at_quality(quality);
    options.effort = effort;
    return options;
}

frame_parts coded(dctile_format format, dctile_encode_options options) {
    const canvas image = photograph(format, 0);
    return take_apart(encode_on(reference, &image, &options));
}

frame_parts coded_in_slices(dctile_format format, dctile_encode_options options, int slice_rows) {
    frame_parts parts = coded(format, options);
    parts.header.slice_rows = slice_rows;
    parts.header.slices = slice_count(&parts.header.shape, slice_rows);
    parts.slices = scratch((size_t)parts.header.slices * sizeof *parts.slices);
    for (int s = 0; s < parts.header.slices; s++) {
        const uint32_t top = (uint32_t)(s * slice_rows);
        dctile_format band = format;
        band.height = min_u32((uint32_t)slice_rows, format.height - top);
        const canvas image = photograph(band, top);
        const frame_parts alone = take_apart(encode_on(reference, &image, &options));
        assert_true(s == 0 || alone.header.features == parts.header.features);
        parts.header.features = alone.header.features;
        parts.slices[s] = alone.slices[0];
    }
    return parts;
}

dctile_bytes rebuilt(frame_parts *parts) {
    parts->header.header_size = dcti_write_header(&parts->header, NULL);
    parts->head = scratch(parts->header.header_size);
    dcti_write_header(&parts->header, parts->head);
    parts->head_size = slice_table_offset(&parts->header);
    return put_together(parts);
}

dctile_bytes repeated(uint8_t byte, size_t count) {
    return (dctile_bytes){memset(scratch(count), byte, count), count};
}

dctile_bytes joined(dctile_bytes first, dctile_bytes second) {
    uint8_t *both = scratch(first.size + second.size);
    memcpy(mempcpy(both, first.data, first.size), second.data, second.size);
    return (dctile_bytes){both, first.size + second.size};
}

dctile_bytes with_tags(const frame_parts *parts, dctile_bytes tags) {
    const dctile_bytes head = joined((dctile_bytes){parts->head, parts->head_size}, tags);
    frame_parts longer = *parts;
    longer.head = scratch_copy(head.data, head.size);
    longer.head_size = head.size;
    return put_together(&longer);
}

dctile_bytes with_wrong_crc(dctile_bytes frame, int slice) {
    const frame_header header = take_header_apart(frame).header;
    size_t end = header.header_size;
    for (int s = 0; s <= slice; s++)
        end += slice_length(frame.data, &header, s);
    return with_flipped_bit(frame, 8 * end - 1);
}

/* ---- Streams ---- */

void put_symbols(frame_parts *parts, int stream, dctile_bytes symbols) {
    const dctile_bytes own = {scratch_copy(symbols.data, symbols.size), symbols.size};
    set_symbols(parts->slices, stream, own, parts->header.index_shift);
}

void put_unindexed(frame_parts *parts, int stream, dctile_bytes body) {
    set_body(parts->slices, stream, body);
    parts->slices->entry[stream].unindexed = 1;
    parts->header.features |= FEATURE_ANY_ZLIB;
}

frame_parts one_block(void) {
    frame_parts parts = coded(format_of(TILE, TILE, 8, DCTILE_LAYOUT_GRAY), at_quality(20));
    *parts.slices = empty_slice(&parts.header, 1);
    put_symbols(&parts, SECTION_MODES, BYTES(WHOLE));
    put_symbols(&parts, SECTION_DC, BYTES(0));
    put_symbols(&parts, SECTION_COUNTS, BYTES(0));
    return parts;
}

dctile_bytes deflated(dctile_bytes symbols, zlib_settings settings) {
    const size_t room = 2 * compressBound(symbols.size);
    uint8_t *out = scratch(room);
    z_stream z = {.next_in = symbols.data, .next_out = out, .avail_out = (uInt)room};
    assert_int_equal(deflateInit2(&z, settings.level, Z_DEFLATED,
                                  settings.window_bits ? settings.window_bits : MAX_WBITS,
                                  MAX_MEM_LEVEL, settings.strategy),
                     Z_OK);
    if (settings.dictionary)
        assert_int_equal(deflateSetDictionary(&z, symbols.data, 1), Z_OK);
    if (settings.two_blocks) {
        z.avail_in = (uInt)symbols.size / 2;
        assert_int_equal(deflate(&z, Z_SYNC_FLUSH), Z_OK);
    }
    z.avail_in = (uInt)(symbols.size - z.total_in);
    assert_int_equal(deflate(&z, Z_FINISH), Z_STREAM_END);
    deflateEnd(&z);
    return (dctile_bytes){out, z.total_out};
}
