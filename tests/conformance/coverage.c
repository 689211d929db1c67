/* Reads the modes and counts of a frame, and notes each value. */
#include "coverage.h"

enum {
    ALL_FEATURES_OF_KIND = FEATURE_ALPHA | FEATURE_LOSSLESS_COLOUR | FEATURE_LOSSLESS_ALPHA,
    /* All eight sets of them but the two with lossless alpha and no alpha. */
    VALID_KINDS = 0xFF & ~(1 << FEATURE_LOSSLESS_ALPHA) &
                  ~(1 << (FEATURE_LOSSLESS_ALPHA | FEATURE_LOSSLESS_COLOUR)),
};

static uint64_t bit(uint32_t n) {
    return n < 64 ? (uint64_t)1 << n : 0;
}

static uint64_t bits(uint32_t first, uint32_t last) {
    return bit(last + 1) - bit(first);
}

typedef struct count_reader {
    const slice_parts *slice;
    size_t at[MAX_SECTIONS]; /* in symbols, or in raw bits */
} count_reader;

static uint32_t next_symbol(count_reader *reader, int stream) {
    return reader->slice->symbols[stream].data[reader->at[stream]++];
}

static void add_unit(coverage *seen, const frame_header *header, int plane, count_reader *reader) {
    const dctile_bytes raw = reader->slice->body[SECTION_COUNT_BITS];
    const uint32_t mode = next_symbol(reader, SECTION_MODES);
    const bool lossless = is_lossless(header, plane);
    seen->modes[lossless] |= mode < VERSION_1_MODES ? bit(mode) : 0;
    seen->ways |= header->version > 1 ? bit(mode / PARTITIONS) : 0;
    seen->dc_classes |= bit(dc_class(next_symbol(reader, SECTION_DC)));
    for (int cell = 0, size; cell < CELLS; cell += cells_of(size)) {
        size = cell_size(partition_of((int)mode), cell);
        const uint32_t class = next_symbol(reader, count_section(plane));
        const uint32_t own =
            read_bits(raw.data, (uint32_t)raw.size, (uint32_t)reader->at[SECTION_COUNT_BITS],
                      block_raw_bits(class));
        const uint32_t count = block_count(class, own), style = block_style(class, own);
        reader->at[SECTION_COUNT_BITS] += block_raw_bits(class);
        if (style && (plane == 0 || way_of((int)mode) != WAY_PALETTE))
            seen->styles[way_of((int)mode) == WAY_PALETTE] |=
                bit(style % PREDICTORS) | bit(PREDICTORS - 1 + style / PREDICTORS);
        if (header->features & FEATURE_ONE_STREAM || style)
            continue;
        if (lossless)
            seen->densities |= bit(count / (uint32_t)cells_of(size));
        else
            seen->count_classes[size] |= bit(class);
    }
}

void add_frame(coverage *seen, dctile_bytes frame) {
    const frame_parts parts = take_apart(frame);
    const frame_header *header = &parts.header;
    const frame_grid grid = make_grid(&header->shape);
    seen->depths |= bit(header->shape.depth);
    seen->features |= header->features;
    seen->index_shifts |= bit((uint32_t)header->index_shift);
    seen->kinds[header->shape.sampling] |= bit(header->features & ALL_FEATURES_OF_KIND);
    for (int s = 0; s < header->slices; s++) {
        count_reader reader = {.slice = &parts.slices[s]};
        for (int p = 0; p < grid.planes; p++)
            for (int i = slice_plane_units(&grid.plane[p], header->slice_rows, s); i > 0; i--)
                add_unit(seen, header, p, &reader);
        for (int stream = SECTION_TOKENS; stream < SECTION_COUNTS; stream++)
            while (reader.at[stream] < reader.slice->symbols[stream].size) {
                const uint32_t token = next_symbol(&reader, stream);
                seen->run_classes |= bit(token % RUN_CLASSES);
                seen->magnitude_classes |= bit(token / RUN_CLASSES);
            }
    }
}

void assert_everything_covered(const coverage *seen) {
    /* Those on either side of the thresholds in section 6 of docs/format.md. */
    const uint64_t densities = bits(34, 35) | bits(44, 45) | bits(52, 53) | bits(58, 59);
    assert_int_equal(seen->depths, bits(8, 16));
    assert_int_equal(seen->features, KNOWN_FEATURES);
    assert_int_equal(seen->index_shifts, bits(MIN_INDEX_SHIFT, MAX_INDEX_SHIFT));
    for (int sampling = DCTILE_SAMPLING_GRAY; sampling <= DCTILE_SAMPLING_420; sampling++)
        assert_int_equal(seen->kinds[sampling], VALID_KINDS);
    assert_int_equal(seen->modes[false], bits(0, VERSION_1_MODES - 1));
    assert_int_equal(seen->modes[true], bits(0, VERSION_1_MODES - 1));
    assert_int_equal(seen->ways, bits(0, 2 * WAYS - 1));
    /* Every predictor, and then every stream. */
    assert_int_equal(seen->styles[false], bits(0, PREDICTORS + TOKEN_STREAMS - 1));
    assert_int_equal(seen->styles[true], bits(0, PREDICTORS + TOKEN_STREAMS - 1));
    assert_int_equal(seen->dc_classes, bits(0, DC_CLASSES - 1));
    assert_int_equal(seen->run_classes, bits(0, RUN_CLASSES - 1));
    assert_int_equal(seen->magnitude_classes, bits(0, MAGNITUDE_CLASSES - 1));
    for (int size = 0; size < SIZES; size++) {
        const span fullest = block_positions(size == SIZE_32 ? 0 : cells_of(size), size);
        assert_int_equal(seen->count_classes[size],
                         bits(0, code_count((uint32_t)(fullest.end - fullest.begin)).symbol));
    }
    assert_int_equal(seen->densities & densities, densities);
}
