/* Writes random units as sections. */
#include "invent.h"

#include "core/tokens.h"
#include "host/bit_writer.h"

enum {
    UNIT_ROOM = 4 * TILE_AREA, /* in any section */
    MODE_STRIDE = 22, /* shares no factor with VERSION_1_MODES, so a run of units has them all */
};

typedef struct inventor {
    const frame_header *header;
    uint32_t *random;
    recipe wanted;
    int mode;
    bit_writer to[MAX_SECTIONS];
} inventor;

/* Every length up to `bits` is as likely as any other. */
static uint32_t random_magnitude(inventor *work, uint32_t bits) {
    const uint32_t length = random_below(work->random, bits + 1);
    return low_bits(next_random(work->random), length);
}

static void put_symbol(inventor *work, int stream, uint32_t symbol) {
    write_bits(&work->to[stream], (bit_string){symbol, 8});
}

static void put_value(inventor *work, int stream, int raw_section, coded_value value) {
    put_symbol(work, stream, value.symbol);
    write_bits(&work->to[raw_section], value.raw);
}

static void invent_block(inventor *work, int plane, int mode, int cell, int size) {
    const span block = block_positions(cell, size);
    const uint32_t room = (uint32_t)(block.end - block.begin);
    const uint32_t count =
        min_u32(work->wanted.counts ? *work->wanted.counts++
                                    : random_magnitude(work, (uint32_t)bit_length(room) + 1),
                room);
    const uint32_t style = is_direct(mode) && random_below(work->random, 8)
                               ? PREDICTORS + random_below(work->random, TOKEN_STREAMS * PREDICTORS)
                               : 0;
    const uint32_t contexts =
        styled_contexts(block_contexts(count, size, is_lossless(work->header, plane)), style);
    put_value(work, count_section(plane), SECTION_COUNT_BITS, code_block(count, style));

    uint32_t zeros = room - count;
    for (uint32_t i = 0, segment = 0; i < count; i++) {
        while (i >= segment_begin(count, (int)segment + 1))
            segment++;
        const uint32_t run = min_u32(random_magnitude(work, (uint32_t)bit_length(zeros)), zeros);
        const uint32_t magnitude = random_magnitude(work, work->wanted.level_bits) + 1;
        put_value(work, SECTION_TOKENS + (int)segment_stream(work->header, contexts, (int)segment),
                  SECTION_TOKEN_BITS,
                  code_token(run, make_pair(0, magnitude, random_below(work->random, 2))));
        zeros -= run;
    }
}

/* `first` is the mode of the tile's first joint unit, or negative if this is that one. */
static int invent_mode(inventor *work, int plane, int first) {
    const frame_header *header = work->header;
    work->mode = (work->mode + MODE_STRIDE) % VERSION_1_MODES;
    if (header->version == 1)
        return work->mode;
    const bool fields = random_below(work->random, 3) == 0;
    const int partition = (int)random_below(work->random, QUARTERS + 1);
    if (first >= 0 && is_direct(first))
        return make_mode(partition, way_of(first), in_fields(first));
    if (!is_lossless(header, plane) && (first >= 0 || random_below(work->random, 2)))
        return work->mode + make_mode(WHOLE, 0, fields);
    const uint32_t ways = joint_planes(&header->shape, plane) == 3 ? 3 : 2;
    return make_mode(partition, WAY_PREDICTED + (int)random_below(work->random, ways), fields);
}

static void invent_unit(inventor *work, int plane, int tile, bool has_offset) {
    const bool follows = plane > 0 && joint_planes(&work->header->shape, plane) == 3;
    const int mode =
        work->wanted.modes
            ? *work->wanted.modes++
            : invent_mode(work, plane, follows ? work->to[SECTION_MODES].data[tile] : -1);
    put_symbol(work, SECTION_MODES, (uint32_t)mode);
    if (has_offset)
        put_symbol(work, SECTION_OFFSETS, random_below(work->random, 256));
    const uint32_t dc_class = random_below(work->random, work->wanted.level_bits + 2);
    coded_value dc = {dc_class, {low_bits(next_random(work->random), dc_class), dc_class}};
    if (is_direct(mode) && random_below(work->random, 3)) {
        dc.symbol += DC_CLASSES;
        append_bits(&dc.raw,
                    random_magnitude(work, DETAIL_BITS) ^
                        (random_below(work->random, 4) ? 0 : UINT8_MAX),
                    DETAIL_BITS);
    }
    put_value(work, SECTION_DC, SECTION_DC_BITS, dc);
    for (int cell = 0, size; cell < CELLS; cell += cells_of(size)) {
        size = cell_size(partition_of(mode), cell);
        invent_block(work, plane, mode, cell, size);
    }
}

static slice_parts invent_slice(inventor *work, int s) {
    const frame_header *header = work->header;
    const frame_grid grid = make_grid(&header->shape);
    slice_parts slice = empty_slice(header, slice_units(&grid, header->slice_rows, s));
    for (int i = 0; i < MAX_SECTIONS; i++)
        work->to[i] = (bit_writer){scratch(slice.units * UNIT_ROOM), 0};

    const uint32_t offsets = random_below(work->random, slice.units + 1);
    uint32_t unit = 0;
    for (int p = 0; p < grid.planes; p++)
        for (int i = 0; i < slice_plane_units(&grid.plane[p], header->slice_rows, s); i++)
            invent_unit(work, p, i, unit++ < offsets);

    for (int i = 0; i < MAX_SECTIONS; i++) {
        const dctile_bytes written = {work->to[i].data, written_bytes(&work->to[i])};
        if (is_stream(i))
            set_symbols(&slice, i, written, header->index_shift);
        else
            set_body(&slice, i, written);
    }
    return slice;
}

void invent_units(frame_parts *parts, recipe wanted, uint32_t *random) {
    inventor work = {.header = &parts->header,
                     .random = random,
                     .wanted = wanted,
                     .mode = (int)random_below(random, VERSION_1_MODES)};
    parts->slices = scratch((size_t)parts->header.slices * sizeof *parts->slices);
    for (int s = 0; s < parts->header.slices; s++)
        parts->slices[s] = invent_slice(&work, s);
}

void invent_slices(frame_parts *parts, uint32_t *random) {
    /* Small levels keep most samples in range, where an error would show. */
    static const uint32_t level_bits[] = {1, 3, 7, ESCAPE_BITS};
    frame_header *header = &parts->header;
    header->slice_rows = SLICE_ROW_STEP;
    header->slices = slice_count(&header->shape, header->slice_rows);
    header->index_shift =
        MIN_INDEX_SHIFT + (int)random_below(random, MAX_INDEX_SHIFT - MIN_INDEX_SHIFT + 1);
    header->features &= ~(uint32_t)FEATURE_ONE_STREAM;
    header->features |= random_below(random, 4) ? 0 : FEATURE_ONE_STREAM;
    parts->head[AT_SLICE_ROWS] = 1;
    parts->head[AT_INDEX_SHIFT] = (uint8_t)header->index_shift;
    put_field(parts->head + AT_FEATURES, 2, header->features);
    invent_units(parts, (recipe){.level_bits = level_bits[random_below(random, COUNT(level_bits))]},
                 random);
}
