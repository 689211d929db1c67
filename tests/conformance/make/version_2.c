/* Vectors for what version 2 adds: direct units, fields, slopes, seals and the identity matrix. */
#include "make.h"
#include "tests/unit/invent.h"

static void also_scaled(void) {
    for (int scale = 2; scale <= 8; scale *= 2)
        also(printed("scale=%d", scale));
}

static frame_parts coded_picture(const canvas *image, dctile_encode_options options) {
    return take_apart(encode_on(reference, image, &options));
}

/* The text of data/screenshot.png in two inks, beside a part of the photograph. */
static canvas drawing(dctile_format format) {
    const canvas image = photograph(format, 0),
                 text = photograph(
                     format_of(format.width, format.height, 8, DCTILE_LAYOUT_GRAY_ALPHA), 0);
    for (uint32_t c = 0; c < image.geometry.components; c++)
        FOR_SAMPLES(&image, c, x, y)
    if (x >= TILE)
        set_sample(&image, c, x, y,
                   (c == y / TILE ? 200 : sample(&text, 1, x, y)) * (peak(&image) / UINT8_MAX));
    return image;
}

static void add_coded(void) {
    const dctile_format rgb = format_of(100, 50, 8, DCTILE_LAYOUT_RGB);
    canvas image = drawing(rgb);
    frame_parts parts = coded_picture(&image, at_quality(90));
    add("v2-drawing", &parts, "Palette tiles beside transformed ones, with the usual planes.");
    also_scaled();
    parts = coded_picture(&image, at_effort(3, 70));
    add("v2-drawing-filtered", &parts, "The same with slopes and the filter.");
    also("region=40x20+30+20");
    also("scale=2");
    image = drawing(format_of(70, 40, 16, DCTILE_LAYOUT_RGBA));
    parts = coded_picture(&image, losslessly());
    add("v2-lossless", &parts, "Predicted and palette tiles of 16 bits, some at a scale of 257.");
    dctile_encode_options options = dctile_encode_options_default();
    options.max_error = 3;
    parts = coded(rgb, options);
    add("v2-bounded", &parts, "Bounded units.");
    parts = coded(format_of(256, 160, 8, DCTILE_LAYOUT_GRAY), losslessly());
    add("v2-long-stream", &parts, "A stream of over 16,384 symbols, with longer chunks.");
    for (int layout = DCTILE_LAYOUT_YUVA420; layout <= DCTILE_LAYOUT_YUVA444; layout++) {
        options = at_quality(70);
        options.lossy_alpha = 1;
        options.metadata.matrix = DCTILE_MATRIX_IDENTITY;
        options.metadata.range = layout % 2 ? DCTILE_RANGE_FULL : DCTILE_RANGE_LIMITED;
        parts = coded(format_of(35, 21, 10, (dctile_layout)layout), options);
        add(printed("v2-identity-%d", parts.header.shape.sampling), &parts,
            "The identity matrix, and the usual weights of Y'CbCr and alpha.");
        also("rgb");
    }
}

static void add_invented(const char *name, frame_parts parts, uint32_t level_bits,
                         const char *about) {
    uint32_t seed = level_bits + parts.header.shape.width;
    parts.header.features &= ~(uint32_t)FEATURE_ONE_STREAM;
    invent_units(&parts, (recipe){.level_bits = level_bits}, &seed);
    add(name, &parts, about);
    also_scaled();
}

static void add_random_units(void) {
    dctile_encode_options bounded = dctile_encode_options_default();
    bounded.max_error = 2;
    add_invented("v2-units",
                 coded(format_of(10 * TILE, 3 * TILE, 16, DCTILE_LAYOUT_RGB), at_effort(3, 90)), 2,
                 "Random units of every way, with fields, slopes and the filter.");
    add_invented("v2-units-direct",
                 coded(format_of(8 * TILE, 2 * TILE, 16, DCTILE_LAYOUT_RGBA), bounded), 2,
                 "Random direct units, joint and on their own.");
    bounded.max_error = UINT16_MAX;
    add_invented("v2-units-extreme",
                 coded(format_of(6 * TILE, TILE, 16, DCTILE_LAYOUT_RGB), bounded), ESCAPE_BITS,
                 "Direct units that reach every clamp.");
}

/* ---- Seals ---- */

static dctile_bytes part_of(dctile_bytes frame, size_t begin, size_t end) {
    return (dctile_bytes){frame.data + begin, end - begin};
}

static void add_moved(const char *name, dctile_bytes file, dctile_status refused,
                      dctile_status concealed, const char *about) {
    add_vector(name, file, refused, about);
    add_decoding("conceal", concealed);
}

static void add_seals(void) {
    dctile_encode_options options = at_effort(3, 40);
    options.slice_rows = SLICE_ROW_STEP;
    const dctile_format format = format_of(20, 3 * SLICE_ROW_STEP, 8, DCTILE_LAYOUT_YUV420);
    frame_parts parts = coded(format, options);
    const dctile_bytes frame = rebuilt(&parts);
    size_t at[4] = {parts.header.header_size};
    for (int s = 0; s < 3; s++)
        at[s + 1] = at[s] + slice_length(frame.data, &parts.header, s);
    add_vector("v2-slices", frame, DCTILE_OK, "Three sealed slices.");
    add_moved("v2-slices-swapped",
              joined(joined(part_of(frame, 0, at[1]), part_of(frame, at[2], at[3])),
                     part_of(frame, at[1], at[2])),
              DCTILE_ERROR_CHECKSUM, DCTILE_OK, "The last two have changed places.");
    add_moved("v2-bytes-lost",
              joined(part_of(frame, 0, at[0] + 9), part_of(frame, at[0] + 30, at[3])),
              DCTILE_ERROR_TRUNCATED, DCTILE_CONCEALED, "The first has lost 21 bytes.");

    /* Another value for the last raw bits of the DCs keeps the slice valid, and its length. */
    frame_parts other = copy_parts(&parts);
    const dctile_bytes bits = other.slices[1].body[SECTION_DC_BITS];
    set_body(&other.slices[1], SECTION_DC_BITS, with_flipped_bit(bits, 0));
    add_moved("v2-slice-foreign",
              joined(part_of(frame, 0, at[0]), part_of(rebuilt(&other), at[0], at[3])),
              DCTILE_ERROR_CHECKSUM, DCTILE_CONCEALED,
              "The second is whole and of the same length, but from another frame.");
}

/* ---- Rules of units and headers ---- */

/* A frame of one tile without tokens, whose units have these modes. */
static frame_parts with_modes(dctile_layout layout, dctile_encode_options options,
                              dctile_bytes modes) {
    frame_parts parts = coded(format_of(TILE, TILE, 8, layout), options);
    const uint32_t counts[3 * CELLS] = {0};
    uint32_t seed = 1;
    invent_units(&parts, (recipe){.modes = modes.data, .counts = counts}, &seed);
    return parts;
}

static void add_wrong(const char *name, frame_parts parts, const char *about) {
    add_vector(name, rebuilt(&parts), DCTILE_ERROR_CORRUPT, about);
}

static void add_wrong_units(void) {
    const uint8_t predicted = make_mode(WHOLE, WAY_PREDICTED, false),
                  palette = make_mode(WHOLE, WAY_PALETTE, false);
    const dctile_layout grey = DCTILE_LAYOUT_GRAY, rgb = DCTILE_LAYOUT_RGB;
    const dctile_encode_options lossy = at_quality(50);
    frame_parts parts = one_block();
    put_symbols(&parts, SECTION_MODES, BYTES(MODES));
    add_wrong("v2-mode-204", parts, "A mode of 204.");
    add_wrong("v2-lossless-transformed", with_modes(grey, losslessly(), BYTES(WHOLE)),
              "A unit of a lossless plane that is not direct.");
    add_wrong("v2-direct-cells", with_modes(grey, lossy, BYTES(predicted + QUARTERS + 1)),
              "A direct unit with partition 2.");
    add_wrong("v2-palette-alone", with_modes(grey, lossy, BYTES(palette)), "A palette in grey.");
    add_wrong("v2-joint-ways", with_modes(rgb, lossy, BYTES(palette, palette, predicted)),
              "Joint units of two direct ways.");
    add_wrong("v2-joint-fields",
              with_modes(rgb, lossy, BYTES(predicted, predicted + FIELD_MODES, predicted)),
              "Joint direct units, of which one is in fields.");
    add_wrong("v2-joint-transformed", with_modes(rgb, lossy, BYTES(predicted, WHOLE, predicted)),
              "A transformed unit among joint direct ones.");
    add_wrong("v2-joint-direct", with_modes(rgb, lossy, BYTES(WHOLE, WHOLE, predicted)),
              "A direct unit among joint transformed ones.");
    parts = one_block();
    put_symbols(&parts, SECTION_DC, BYTES(DC_CLASSES));
    set_body(parts.slices, SECTION_DC_BITS, BYTES(1));
    add_wrong("v2-detail-transformed", parts, "A detail in a transformed unit.");
    parts = one_block();
    put_symbols(&parts, SECTION_COUNTS, BYTES(COUNT_CLASSES));
    set_body(parts.slices, SECTION_COUNT_BITS, BYTES(1));
    add_wrong("v2-route-transformed", parts, "A route in a transformed unit.");
    parts = one_block();
    parts.header.features |= FEATURE_SLOPES;
    add_wrong("v2-slopes-grey", parts, "Slopes in a grey frame.");
    parts = one_block();
    rebuilt(&parts);
    parts.head[AT_WEIGHTED] = 1;
    add_vector("v2-usual-weighted", put_together(&parts), DCTILE_ERROR_CORRUPT,
               "The usual planes, and a bit of `weighted`.");
    parts = one_block();
    parts.header.features |= KNOWN_FEATURES + 1;
    add_vector("v2-unknown-feature", rebuilt(&parts), DCTILE_ERROR_VERSION, "Feature 512.");
}

void add_version_2(void) {
    add_coded();
    add_random_units();
    add_seals();
    add_wrong_units();
}
