/* Vectors that decode: every format, size, conversion and tag. */
#include "make.h"

/* No encoder pairs lossless colour with lossy alpha, but any units are valid under any header. */
static frame_parts with_lossy_alpha(frame_parts parts) {
    parts.header.features &= ~(uint32_t)FEATURE_LOSSLESS_ALPHA;
    parts.header.step = STEP_ONE;
    return parts;
}

static void add_formats(void) {
    static const struct {
        const char *name;
        dctile_layout opaque, with_alpha;
    } samplings[] = {
        {"gray", DCTILE_LAYOUT_GRAY, DCTILE_LAYOUT_GRAY_ALPHA},
        {"rgb", DCTILE_LAYOUT_RGB, DCTILE_LAYOUT_RGBA},
        {"yuv444", DCTILE_LAYOUT_YUV444, DCTILE_LAYOUT_YUVA444},
        {"yuv422", DCTILE_LAYOUT_YUV422, DCTILE_LAYOUT_YUVA422},
        {"yuv420", DCTILE_LAYOUT_YUV420, DCTILE_LAYOUT_YUVA420},
    };
    static const struct {
        const char *suffix, *about;
        bool alpha, lossless, lossy_alpha;
    } kinds[] = {
        {"", "Lossy", false, false, false},
        {"-alpha", "Lossy, with lossless alpha", true, false, false},
        {"-lossy-alpha", "Lossy, with lossy alpha", true, false, true},
        {"-lossless", "Lossless", false, true, false},
        {"-lossless-alpha", "Lossless, with lossless alpha", true, true, false},
        {"-lossless-lossy-alpha", "Lossless, with lossy alpha", true, true, true},
    };
    for (uint32_t s = 0; s < COUNT(samplings); s++)
        for (uint32_t k = 0; k < COUNT(kinds); k++) {
            const uint32_t depth = k % 3 == 0 ? 8 : k == 4 ? 16 : 9 + (3 * s + k) % 7;
            dctile_encode_options options = at_effort(1 + (int)(s + k) % 3, 85);
            options.lossless = kinds[k].lossless;
            options.lossy_alpha = kinds[k].lossy_alpha;
            options.tune = (dctile_tune)(k % 2);
            const dctile_format format =
                format_of(k == 0 || k == 3 ? 37 : 21, k == 0 ? 35 : 13, depth,
                          kinds[k].alpha ? samplings[s].with_alpha : samplings[s].opaque);
            frame_parts parts = coded(format, options);
            if (kinds[k].lossless && kinds[k].lossy_alpha)
                parts = with_lossy_alpha(parts);
            add(printed("%s-%u%s", samplings[s].name, depth, kinds[k].suffix), &parts,
                printed("%s.", kinds[k].about));
            if (samplings[s].opaque != DCTILE_LAYOUT_RGB && (k == 0 || k == 2 || k == 4))
                also("rgb");
            if (k == 1 || k == 3)
                also(printed("scale=%d", 2 << (s + k) % 3));
        }
}

static void add_sizes(void) {
    frame_parts parts = coded(format_of(1, 1, 8, DCTILE_LAYOUT_YUV420), at_quality(90));
    add("one-pixel", &parts, "1x1.");
    also("rgb,scale=8");
    parts = coded(format_of(1061, 3, 8, DCTILE_LAYOUT_GRAY), at_effort(3, 60));
    add("wide", &parts, "34 tiles in a row, filtered.");
    parts = coded(format_of(3, 1027, 8, DCTILE_LAYOUT_GRAY), at_effort(3, 60));
    add("slices-1024", &parts, "A slice of the greatest height, and one of 3 rows.");
    parts = coded_in_slices(format_of(9, 200, 10, DCTILE_LAYOUT_YUV422), losslessly(), 192);
    add("slices-192", &parts, "Lossless slices of 192 rows.");
    parts = coded_in_slices(format_of(35, 131, 8, DCTILE_LAYOUT_YUV420), at_effort(3, 50), 64);
    add("slices-64", &parts, "The filter and the upsampling cross the borders of three slices.");
    also("rgb");
    also("region=21x9+12+60");
    also("rgb,region=5x70+29+59");
    also("rgb,scale=2,region=9x7+3+29");
    also("conceal");

    parts = coded(format_of(127, 125, 8, DCTILE_LAYOUT_RGB), at_effort(3, 80));
    add("five-streams", &parts, "Effort 3: five streams of tokens, scans, offsets and the filter.");
    also("scale=4");
    parts = coded(format_of(127, 97, 8, DCTILE_LAYOUT_YUV444), losslessly());
    add("five-streams-lossless", &parts, "Lossless, with streams chosen by density.");
}

static void add_conversions(void) {
    static const uint8_t matrices[] = {0, 1, 2, 4, 5, 6, 7, 9};
    for (uint32_t i = 0; i < COUNT(matrices); i++) {
        frame_parts parts =
            coded(format_of(13, 11, i % 2 ? 8 + i : 8, DCTILE_LAYOUT_YUV444), at_effort(1, 90));
        parts.header.metadata.matrix = matrices[i];
        parts.header.metadata.range = (dctile_range)(i % 3);
        add(printed("matrix-%u", matrices[i]), &parts,
            printed("Matrix %u, range %u.", matrices[i], i % 3));
        also("rgb");
    }
    for (uint32_t i = 0; i < 2 * DCTILE_SITING_TOP_LEFT; i++) {
        const uint32_t siting = 1 + i / 2, sampling = i % 2 ? 420 : 422;
        frame_parts parts = coded(format_of(14 + i / 2, 10 + i / 2, 8,
                                            i % 2 ? DCTILE_LAYOUT_YUV420 : DCTILE_LAYOUT_YUV422),
                                  at_effort(1, 97));
        parts.header.metadata.siting = (dctile_siting)siting;
        add(printed("siting-%u-yuv%u", siting, sampling), &parts, printed("Siting %u.", siting));
        also("rgb");
    }
    for (uint32_t height = 576; height <= 577; height++) {
        frame_parts parts = coded(format_of(2, height, 8, DCTILE_LAYOUT_YUV420), at_effort(1, 50));
        add(printed("matrix-by-height-%u", height), &parts,
            "An unspecified matrix goes by the header's height, at any scale.");
        also("rgb,scale=8,region=1x4+0+0");
    }
    for (uint32_t width = 1279; width <= 1280; width++) {
        frame_parts parts = coded(format_of(width, 2, 8, DCTILE_LAYOUT_YUV420), at_effort(1, 50));
        add(printed("matrix-by-width-%u", width), &parts, "And by its width.");
        also("rgb,scale=8");
    }
    for (uint32_t i = 0; i < 2; i++) {
        frame_parts parts =
            coded(format_of(13, 69 + i, 8 + 8 * i, DCTILE_LAYOUT_YUV420), at_effort(1, 90));
        parts.header.metadata.siting = i ? DCTILE_SITING_TOP_LEFT : DCTILE_SITING_LEFT;
        parts.header.metadata.interlacing = (dctile_interlacing)(DCTILE_INTERLACING_TOP_FIRST + i);
        add(printed("fields-%u", i), &parts,
            "Interlaced 4:2:0, and cosited chroma at smaller scales.");
        also("rgb");
        also("rgb,region=5x9+3+33");
        also("rgb,scale=2");
        also("rgb,scale=8");
    }
    frame_parts clear = coded(format_of(37, 35, 10, DCTILE_LAYOUT_YUVA420), at_effort(3, 80));
    add("alpha-weights", &clear, "Smaller scales weight colour by alpha.");
    also("rgb,scale=4");
    also("scale=2,region=5x5+2+4");
    frame_parts parts = coded(format_of(13, 11, 10, DCTILE_LAYOUT_GRAY), at_effort(1, 90));
    parts.header.metadata = (dctile_metadata){.range = DCTILE_RANGE_LIMITED, .matrix = 8};
    add("gray-limited", &parts, "Grey of limited range, whose matrix does not matter.");
    also("rgb");
    parts = coded(format_of(13, 11, 8, DCTILE_LAYOUT_YUV444), at_effort(1, 90));
    parts.header.metadata.matrix = 8;
    add("matrix-unknown", &parts, "Valid, but it has no conversion.");
    add_decoding("rgb", DCTILE_ERROR_LAYOUT);
}

static void add_tags(void) {
    const frame_parts plain = coded(format_of(13, 11, 8, DCTILE_LAYOUT_YUV420), at_quality(80));
    frame_parts parts = plain;
    parts.header.features |= FEATURE_TIMESTAMP;
    parts.header.timestamp = -1234567890123;
    parts.header.metadata = (dctile_metadata){
        DCTILE_RANGE_FULL,
        DCTILE_SITING_TOP_LEFT,
        DCTILE_INTERLACING_MIXED,
        .matrix = 9,
        .primaries = 12,
        .transfer = 16,
        .frame_rate = {30000, 1001},
        .aspect = {16, 15},
        .time_base = {1, 4000000000},
        .icc = BYTES('p', 'r', 'o', 'f', 'i', 'l', 'e'),
        .exif = BYTES('e', 'x', 'i', 'f'),
        .png_chunks = BYTES(0, 0, 0, 1, 's', 'R', 'G', 'B', 0),
    };
    add("tags", &parts,
        "Timestamp -1234567890123; colour 2 3 4 9 12 16; frame rate 30000/1001; aspect 16/15;\n"
        "# time base 1/4000000000; ICC \"profile\"; Exif \"exif\"; an sRGB chunk of one zero "
        "byte.");
    const dctile_bytes tagged = put_together(&parts), long_body = repeated('x', 300);
    add_vector("tags-unknown",
               with_tags(&plain, joined(BYTES(8, 0, 9, 1, 7, 255, 0xAC, 2), long_body)), DCTILE_OK,
               "Tags 8, 9 and 255, of 0, 1 and 300 bytes, which are skipped.");
    add_vector("tags-spelled-long",
               with_tags(&plain, BYTES(TAG_COLOUR, 0x86, 0x80, 0x80, 0, 0, 0, 0, 0, 0, 0,
                                       TAG_ASPECT, 8, 0, 0, 0, 0, 0, 0, 0, 0, TAG_ICC, 0)),
               DCTILE_OK, "A size in four bytes, and tags that hold only zeros or nothing.");
    add_vector("tags-opaque", with_tags(&plain, BYTES(TAG_PNG_CHUNKS, 3, 255, 255, 255)), DCTILE_OK,
               "Tag 7 holds no whole PNG chunk, which is not a decoder's concern.");

    const frame_parts other = coded(format_of(9, 17, 12, DCTILE_LAYOUT_GRAY_ALPHA), losslessly());
    add_vector("sequence", joined(joined(tagged, put_together(&plain)), put_together(&other)),
               DCTILE_OK,
               "Three frames. The tags of the first do not last, and the shape changes.");
    also("rgb");
}

static void add_plane_settings(void) {
    uint32_t random = 1;
    dctile_encode_options options = at_effort(2, 70);
    options.lossy_alpha = 1;
    const frame_parts plain = coded(format_of(45, 20, 16, DCTILE_LAYOUT_RGBA), options);
    frame_parts parts = plain;
    for (int p = 0; p < MAX_PLANES; p++)
        for (int band = 0; band < BANDS; band++)
            parts.header.weights[p][band] =
                (int8_t)(p == 1 ? -9 : (int)random_below(&random, 48) - 24);
    parts.header.weights[2][1] = INT8_MIN;
    parts.header.weights[2][BANDS - 1] = INT8_MAX;
    add("weights", &parts, "Uneven weights, the extremes among them, and one for all of plane 1.");

    parts = plain;
    memcpy(parts.header.axes, (int8_t[]){127, 90, 60, -128, 3, 77, 20, 50, -128},
           sizeof parts.header.axes);
    add("axes", &parts, "Oblique axes.");
    memcpy(parts.header.axes, (int8_t[]){0, 1, 0, 1, 0, 0, 0, 0, 1}, sizeof parts.header.axes);
    add("axes-swapped", &parts, "The axes G, R and B, whose determinant is negative.");

    parts = plain;
    memcpy(parts.header.strength, BYTES(255, 0, 1, 60).data, sizeof parts.header.strength);
    add("filter", &parts, "Strengths 255, 0 and 1, and 60 in alpha.");
    also("scale=2");
    parts = copy_parts(&parts);
    memset(parts.header.strength, 40, sizeof parts.header.strength);
    put_symbols(&parts, SECTION_OFFSETS, BYTES(9, 0xF0, 0x7F, 0x80, 0, 21, 0xFF));
    add("offsets", &parts, "Offsets from -128 to 127 in all units but the last, under the filter.");
}

void add_good_headers(void) {
    add_formats();
    add_sizes();
    add_conversions();
    add_tags();
    add_plane_settings();
}
