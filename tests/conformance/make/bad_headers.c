/* Vectors that break one rule of the header each, in the order of section 12 of docs/format.md.
 * Those that break two pin that order. */
#include "make.h"

enum {
    HEADER_SIZE_BYTES = AT_FRAME_SIZE - AT_HEADER_SIZE,
    FRAME_SIZE_BYTES = AT_FEATURES - AT_FRAME_SIZE,
    UNKNOWN_FEATURE = KNOWN_FEATURES + 1,
};

static size_t header_size_of(dctile_bytes frame) {
    return get_field(frame.data + AT_HEADER_SIZE, HEADER_SIZE_BYTES);
}

/* The CRC is made right, where it was. */
static dctile_bytes with_field(dctile_bytes frame, size_t at, int bytes, uint64_t value) {
    uint8_t *copy = scratch_copy(frame.data, frame.size);
    put_field(copy + at, bytes, value);
    seal(copy, header_size_of(frame));
    return (dctile_bytes){copy, frame.size};
}

static dctile_bytes with_wrong_header_crc(dctile_bytes frame) {
    return with_flipped_bit(frame, 8 * header_size_of(frame) - 1);
}

static dctile_bytes cut_to(dctile_bytes frame, size_t size) {
    return (dctile_bytes){frame.data, size};
}

static void add_corrupt(const char *name, dctile_bytes file, const char *about) {
    add_vector(name, file, DCTILE_ERROR_CORRUPT, about);
}

static void add_beginnings(dctile_bytes frame) {
    const size_t header_size = header_size_of(frame);
    const dctile_bytes newer = with_field(frame, AT_VERSION, 1, UINT8_MAX);
    const dctile_bytes featured = with_field(frame, AT_FEATURES, 2, UNKNOWN_FEATURE);
    add_vector("magic", with_field(frame, 3, 1, 'X'), DCTILE_ERROR_NOT_DCTILE, "DCTX.");
    add_vector("magic-short", BYTES('D', 'X'), DCTILE_ERROR_NOT_DCTILE, "Two bytes, one wrong.");
    add_vector("ends-in-magic", cut_to(frame, 2), DCTILE_ERROR_TRUNCATED, "Two bytes, both right.");
    add_vector("ends-at-15", cut_to(newer, DCTILE_PEEK_SIZE - 1), DCTILE_ERROR_TRUNCATED,
               "15 bytes, of a newer version.");
    add_vector("newer-version", newer, DCTILE_ERROR_VERSION, "Version 255.");
    add_decoding("conceal", DCTILE_ERROR_VERSION);
    add_vector("newer-version-unreadable",
               cut_to(with_field(newer, AT_HEADER_SIZE, HEADER_SIZE_BYTES, 0), DCTILE_PEEK_SIZE),
               DCTILE_ERROR_VERSION, "Version 255, where nothing else makes sense in those known.");
    add_corrupt("version-0", with_field(frame, AT_VERSION, 1, 0), "Version 0.");
    add_corrupt("header-size-low",
                with_field(frame, AT_HEADER_SIZE, HEADER_SIZE_BYTES, MIN_HEADER_BYTES - 1),
                "A header_size of 34.");
    const dctile_bytes vast = with_field(frame, AT_FRAME_SIZE, FRAME_SIZE_BYTES, UINT32_MAX);
    add_corrupt("header-size-high",
                with_field(vast, AT_HEADER_SIZE, HEADER_SIZE_BYTES, MAX_HEADER_BYTES + 1),
                "A header_size one above its limit.");
    add_corrupt(
        "frame-size-low",
        with_wrong_header_crc(with_field(frame, AT_FRAME_SIZE, FRAME_SIZE_BYTES, header_size)),
        "frame_size equals header_size, and the CRC is wrong.");
    add_vector("ends-in-header", cut_to(frame, header_size - 1), DCTILE_ERROR_TRUNCATED,
               "The header lacks its last byte.");
    add_vector("ends-in-longest-header",
               with_field(vast, AT_HEADER_SIZE, HEADER_SIZE_BYTES, MAX_HEADER_BYTES),
               DCTILE_ERROR_TRUNCATED, "A header_size at its limit.");
    add_vector("header-crc", with_wrong_header_crc(featured), DCTILE_ERROR_CHECKSUM,
               "The header's CRC is wrong, and an unknown feature is set.");
    add_decoding("conceal", DCTILE_ERROR_CHECKSUM);
    add_vector("unknown-feature", featured, DCTILE_ERROR_VERSION, "Feature 64.");
    add_vector("unknown-feature-high",
               with_field(with_field(frame, AT_FEATURES + 1, 1, 0x80), AT_DEPTH, 1, 32),
               DCTILE_ERROR_VERSION, "Feature 32768, with a depth that version 1 lacks.");
}

static void add_fields(dctile_bytes frame) {
    static const struct {
        const char *name;
        size_t at;
        int bytes;
        uint32_t value;
    } fields[] = {
        {"width", AT_WIDTH, 2, 0},
        {"height", AT_HEIGHT, 2, 0},
        {"depth", AT_DEPTH, 1, 7},
        {"depth", AT_DEPTH, 1, 17},
        {"sampling", AT_SAMPLING, 1, 0},
        {"sampling", AT_SAMPLING, 1, DCTILE_SAMPLING_420 + 1},
        {"slice-rows", AT_SLICE_ROWS, 1, 0},
        {"slice-rows", AT_SLICE_ROWS, 1, MAX_SLICE_ROWS / SLICE_ROW_STEP + 1},
        {"index-shift", AT_INDEX_SHIFT, 1, MIN_INDEX_SHIFT - 1},
        {"index-shift", AT_INDEX_SHIFT, 1, MAX_INDEX_SHIFT + 1},
        {"step", AT_STEP, 2, MAX_STEP + 1},
    };
    for (size_t i = 0; i < COUNT(fields); i++)
        add_corrupt(printed("%s-%u", fields[i].name, fields[i].value),
                    with_field(frame, fields[i].at, fields[i].bytes, fields[i].value),
                    printed("The field at offset %zu is %u.", fields[i].at, fields[i].value));
    const uint32_t features = frame.data[AT_FEATURES];
    add_corrupt("lossless-alpha-alone",
                with_field(frame, AT_FEATURES, 2, features | FEATURE_LOSSLESS_ALPHA),
                "Lossless alpha without alpha.");
    add_corrupt("weighted-absent", with_field(frame, AT_WEIGHTED, 1, frame.data[AT_WEIGHTED] | 2),
                "Plane 1 of a grey frame is weighted.");
    add_corrupt("settings-cut", with_field(frame, AT_FEATURES, 2, features | FEATURE_TIMESTAMP),
                "A timestamp leaves no room for the plane's settings.");
    add_corrupt("slice-too-large",
                with_field(frame, AT_WIDTH, 2, MAX_SLICE_PIXELS / MAX_SLICE_ROWS + 1),
                "Slices of 1024 rows, 4097 wide.");

    const frame_parts exact = coded(format_of(3, 2, 8, DCTILE_LAYOUT_GRAY), losslessly());
    const dctile_bytes bare = put_together(&exact);
    add_corrupt("weighted-lossless", with_field(bare, AT_WEIGHTED, 1, 1),
                "A lossless plane is weighted.");
    add_corrupt("timestamp-missing",
                with_field(bare, AT_FEATURES, 2, exact.header.features | FEATURE_TIMESTAMP),
                "The header has no room for its timestamp.");
    add_corrupt("slice-table-cut", with_field(bare, AT_HEIGHT, 2, MAX_SLICE_ROWS + 1),
                "Two slices, and room for one length.");
    frame_parts rgb = coded(format_of(3, 2, 8, DCTILE_LAYOUT_RGB), at_quality(50));
    memcpy(rgb.header.axes, (int8_t[]){1, 2, 3, 4, 5, 6, 7, 8, 9}, sizeof rgb.header.axes);
    add_corrupt("axes-singular", rebuilt(&rgb), "The determinant of the axes is 0.");
}

static void add_tags(const frame_parts *parts) {
    const struct {
        const char *name, *about;
        dctile_bytes tags;
    } cases[] = {
        {"zero", "An identifier of 0.", BYTES(0, 0)},
        {"repeated", "Two tags with one identifier.", BYTES(9, 0, 9, 0)},
        {"falling", "Identifiers that fall.", BYTES(9, 0, 8, 0)},
        {"without-size", "An identifier alone.", BYTES(9)},
        {"size-too-long", "A size in five bytes.", BYTES(9, 0x80, 0x80, 0x80, 0x80, 0)},
        {"overrun", "A body that runs into the slice table.", BYTES(9, 2, 0)},
        {"colour-size", "Colour in seven bytes.", BYTES(TAG_COLOUR, 7, 0, 0, 0, 0, 0, 0, 0)},
        {"range", "Range 3.", BYTES(TAG_COLOUR, 6, 3, 0, 0, 0, 0, 0)},
        {"siting", "Siting 4.", BYTES(TAG_COLOUR, 6, 0, 4, 0, 0, 0, 0)},
        {"interlacing", "Interlacing 5.", BYTES(TAG_COLOUR, 6, 0, 0, 5, 0, 0, 0)},
        {"ratio-size", "A frame rate in four bytes.", BYTES(TAG_FRAME_RATE, 4, 25, 0, 0, 0)},
        {"ratio-over-0", "An aspect of 1 to 0.", BYTES(TAG_ASPECT, 8, 1, 0, 0, 0, 0, 0, 0, 0)},
        {"ratio-of-0", "A time base of 0/1.", BYTES(TAG_TIME_BASE, 8, 0, 0, 0, 0, 1, 0, 0, 0)},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        add_corrupt(printed("tag-%s", cases[i].name), with_tags(parts, cases[i].tags),
                    cases[i].about);
}

static dctile_bytes with_slice_length(dctile_bytes frame, uint32_t length) {
    const size_t header_size = header_size_of(frame);
    return with_field(with_field(frame, AT_FRAME_SIZE, FRAME_SIZE_BYTES, header_size + length),
                      header_size - CRC_BYTES - SLICE_LENGTH_BYTES, SLICE_LENGTH_BYTES, length);
}

static void add_lengths(dctile_bytes frame) {
    add_corrupt("slice-length-low", with_slice_length(frame, MIN_SLICE_BYTES - 1),
                "A slice of 40 bytes.");
    add_corrupt("slice-length-high", with_slice_length(frame, MAX_SLICE_BYTES + 1),
                "A slice one byte above its limit.");
    add_corrupt("frame-size", with_field(frame, AT_FRAME_SIZE, FRAME_SIZE_BYTES, frame.size + 1),
                "frame_size is one more than the header and the slices.");
    add_vector("ends-in-longest-slice", with_slice_length(frame, MAX_SLICE_BYTES),
               DCTILE_ERROR_TRUNCATED, "A slice's length at its limit.");
    add_vector("ends-in-frame", cut_to(frame, frame.size - 1), DCTILE_ERROR_TRUNCATED,
               "The frame lacks its last byte.");
    add_vector("ends-in-second-frame", joined(frame, cut_to(frame, frame.size - 1)),
               DCTILE_ERROR_TRUNCATED, "A good frame, and one that lacks its last byte.");
    add_vector("trailing-bytes", joined(frame, BYTES('\n')), DCTILE_ERROR_NOT_DCTILE,
               "A good frame, and a line feed.");
}

void add_bad_headers(void) {
    frame_parts parts = coded(format_of(9, 7, 8, DCTILE_LAYOUT_GRAY), at_quality(50));
    const dctile_bytes frame = put_together(&parts);
    add_beginnings(frame);
    add_fields(frame);
    add_tags(&parts);
    add_lengths(frame);
}
