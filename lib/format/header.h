/* The frame header, and the one validator that every back end reads it with. */
#ifndef DCTILE_FORMAT_HEADER_H
#define DCTILE_FORMAT_HEADER_H

#include "format/slice.h"
#include "format/usual.h"

/* Where the fixed fields lie. After them come the timestamp, the bound on errors, the colour axes,
 * the planes' settings, the tags, the slice table, and a CRC-32. */
enum {
    AT_VERSION = 4,
    AT_HEADER_SIZE = 5,
    AT_FRAME_SIZE = 8,
    AT_FEATURES = 14,
    AT_WIDTH = 16,
    AT_HEIGHT = 18,
    AT_DEPTH = 20,
    AT_SAMPLING = 21,
    AT_SLICE_ROWS = 22,
    AT_INDEX_SHIFT = 23,
    AT_STEP = 24,
    AT_WEIGHTED = 26,
    AT_TIMESTAMP = 27,
    FIXED_HEADER_BYTES = AT_TIMESTAMP,
    TIMESTAMP_BYTES = 8,
    MAX_ERROR_BYTES = 2,
    SLICE_LENGTH_BYTES = 4,
    MIN_HEADER_BYTES = FIXED_HEADER_BYTES + SLICE_LENGTH_BYTES + CRC_BYTES,
    MAX_HEADER_BYTES = 3 * DCTILE_MAX_METADATA + 65536,
};

/* A decoder must understand every feature that a frame has. */
enum {
    FEATURE_ALPHA = 1,
    FEATURE_LOSSLESS_COLOUR = 2,
    FEATURE_LOSSLESS_ALPHA = 4,
    FEATURE_TIMESTAMP = 8,
    FEATURE_ANY_ZLIB = 16,   /* streams may be unindexed */
    FEATURE_ONE_STREAM = 32, /* all tokens are in the first stream */
    VERSION_1_FEATURES = 63,
    FEATURE_BOUNDED = 64, /* the header has a max_error */
    FEATURE_USUAL = 128,  /* it has no axes and no settings: they are those of usual.h */
    FEATURE_SLOPES = 256, /* the offsets of RGB's second and third planes are slopes */
    KNOWN_FEATURES = 511,
};

enum {
    TAG_COLOUR = 1,
    TAG_FRAME_RATE,
    TAG_ASPECT,
    TAG_TIME_BASE,
    TAG_ICC,
    TAG_EXIF,
    TAG_PNG_CHUNKS,
    TAG_TIMECODE,
    TIMECODE_TAG_BYTES = 5,
    COLOUR_TAG_BYTES = 6,
    RATIO_TAG_BYTES = 8,
    MAX_VARINT_BYTES = 4,
};

enum {
    /* Steps are stored as logarithms: code c stands for 2^((c - STEP_ONE) / OCTAVE) samples. */
    OCTAVE = 256,
    STEP_ONE = 4 * OCTAVE,
    MAX_STEP = STEP_ONE + 26 * OCTAVE,
    MIN_INDEX_SHIFT = 7,
    MAX_INDEX_SHIFT = 10,
    LONG_STREAM = 1 << 14, /* symbols */
};

typedef struct frame_header {
    uint64_t frame_size;
    uint32_t header_size;
    int version;
    section_counts counts; /* of that version */
    uint32_t features;
    dctile_shape shape;
    int slice_rows, slices;
    int index_shift; /* see chunk_shift() */
    int step;
    int max_error;
    int8_t axes[3][3];                 /* lossy RGB: plane p lies along row p */
    int filtered;                      /* some plane has a strength */
    uint8_t strength[MAX_PLANES];      /* of the filter, in 32nds of a step */
    int8_t weights[MAX_PLANES][BANDS]; /* of the step, in 16ths of an octave */
    int64_t timestamp;
    dctile_metadata metadata;
    dctile_bytes timecode; /* the body of its tag */
} frame_header;

SHARED bool is_lossless(const frame_header *header, int plane) {
    const bool colour = plane < colour_plane_count(&header->shape);
    return header->features & (colour ? FEATURE_LOSSLESS_COLOUR : FEATURE_LOSSLESS_ALPHA);
}

/* Version 1 lifts lossless RGB into other planes. */
SHARED bool is_lifted(const frame_header *header) {
    return header->version == 1 && header->shape.sampling == DCTILE_SAMPLING_RGB &&
           is_lossless(header, 0);
}

/* A stream has an index entry for every 2^chunk_shift() symbols. Long streams of lossless frames
 * keep many threads busy with half as many. */
SHARED int chunk_shift(int version, uint32_t features, int index_shift, uint32_t symbols) {
    const bool sparse = version > 1 && features & FEATURE_LOSSLESS_COLOUR && symbols > LONG_STREAM;
    return min_int(index_shift + sparse, MAX_INDEX_SHIFT);
}

SHARED int chunk_shift_of(const frame_header *header, uint32_t symbols) {
    return chunk_shift(header->version, header->features, header->index_shift, symbols);
}

SHARED bool has_axes(const frame_header *header) {
    return header->shape.sampling == DCTILE_SAMPLING_RGB && !is_lossless(header, 0);
}

/* Component c of the cross product of the two axes other than p. */
SHARED int axes_cofactor(const frame_header *header, int p, int c) {
    const int8_t *a = header->axes[(p + 1) % 3], *b = header->axes[(p + 2) % 3];
    return a[(c + 1) % 3] * b[(c + 2) % 3] - a[(c + 2) % 3] * b[(c + 1) % 3];
}

SHARED int axes_determinant(const frame_header *header) {
    int sum = 0;
    for (int c = 0; c < 3; c++)
        sum += header->axes[0][c] * axes_cofactor(header, 0, c);
    return sum;
}

/* The slice table has the length of every slice. From version 2 on, it then has their seals. */
SHARED uint32_t slice_table_bytes(int version, int slices) {
    return (uint32_t)slices * (SLICE_LENGTH_BYTES + (version > 1 ? CRC_BYTES : 0));
}

SHARED uint32_t slice_table_offset(const frame_header *header) {
    return header->header_size - CRC_BYTES - slice_table_bytes(header->version, header->slices);
}

SHARED uint32_t slice_length(const uint8_t *frame, const frame_header *header, int slice) {
    const uint8_t *table = frame + slice_table_offset(header);
    return (uint32_t)get_field(table + slice * SLICE_LENGTH_BYTES, SLICE_LENGTH_BYTES);
}

/* A slice ends with its seal: the CRC-32 of its other bytes, with these bits flipped. The copy in
 * the header ties the slice to its frame and its place. */
SHARED uint32_t seal_flips(int version, int slice) {
    return version > 1 ? (uint32_t)slice : 0;
}

/* Where that copy lies in the slice table. */
SHARED uint32_t seal_in_table(int slices, int slice) {
    return (uint32_t)(slices * SLICE_LENGTH_BYTES + slice * CRC_BYTES);
}

/* Whether the slice that ends at `end` has the seal that a table asks for. */
SHARED bool belongs(int version, const uint8_t *table, int slices, int slice, const uint8_t *end) {
    return version == 1 || get_field(end - CRC_BYTES, CRC_BYTES) ==
                               get_field(table + seal_in_table(slices, slice), CRC_BYTES);
}

/* The first step of reading a frame: its sizes, which no checksum has vouched for yet. */
SHARED dctile_status peek_sizes(const uint8_t *data, uint64_t size, uint32_t *header_size,
                                uint64_t *frame_size) {
    for (uint32_t i = 0; i < AT_VERSION && i < size; i++)
        if (data[i] != (uint8_t)DCTILE_MAGIC[i])
            return DCTILE_ERROR_NOT_DCTILE;
    if (size < DCTILE_PEEK_SIZE)
        return DCTILE_ERROR_TRUNCATED;
    if (counts_of_version(data[AT_VERSION]).sections == 0)
        return data[AT_VERSION] ? DCTILE_ERROR_VERSION : DCTILE_ERROR_CORRUPT;
    *header_size = (uint32_t)get_field(data + AT_HEADER_SIZE, 3);
    *frame_size = get_field(data + AT_FRAME_SIZE, 6);
    const bool sane = *header_size >= MIN_HEADER_BYTES && *header_size <= MAX_HEADER_BYTES &&
                      *frame_size > *header_size;
    return sane ? DCTILE_OK : DCTILE_ERROR_CORRUPT;
}

SHARED bool valid_ratio(dctile_ratio ratio) {
    return (ratio.numerator == 0) == (ratio.denominator == 0);
}

SHARED dctile_status check_metadata(const dctile_metadata *metadata) {
    if ((uint32_t)metadata->range > DCTILE_RANGE_FULL ||
        (uint32_t)metadata->siting > DCTILE_SITING_TOP_LEFT ||
        (uint32_t)metadata->interlacing > DCTILE_INTERLACING_MIXED ||
        !valid_ratio(metadata->frame_rate) || !valid_ratio(metadata->aspect) ||
        !valid_ratio(metadata->time_base) || (metadata->icc.size && !metadata->icc.data) ||
        (metadata->exif.size && !metadata->exif.data) ||
        (metadata->png_chunks.size && !metadata->png_chunks.data))
        return DCTILE_ERROR_ARGUMENT;
    const bool fits = metadata->icc.size <= DCTILE_MAX_METADATA &&
                      metadata->exif.size <= DCTILE_MAX_METADATA &&
                      metadata->png_chunks.size <= DCTILE_MAX_METADATA;
    return fits ? DCTILE_OK : DCTILE_ERROR_LIMIT;
}

/* Seven bits a byte, low bits first; the top bit says that more follow. */
SHARED uint8_t *put_varint(uint8_t *at, uint32_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

/* Reads from data[*at], short of data[end]. */
SHARED bool get_varint(const uint8_t *data, uint32_t *at, uint32_t end, uint32_t *value) {
    *value = 0;
    for (int i = 0; i < MAX_VARINT_BYTES && *at < end; i++) {
        const uint32_t byte = data[(*at)++];
        *value |= (byte & 0x7F) << 7 * i;
        if (byte < 0x80)
            return true;
    }
    return false;
}

SHARED bool read_ratio(dctile_bytes body, dctile_ratio *ratio) {
    if (body.size != RATIO_TAG_BYTES)
        return false;
    ratio->numerator = (uint32_t)get_field(body.data, 4);
    ratio->denominator = (uint32_t)get_field(body.data + 4, 4);
    return true;
}

/* Version 2 has H.273's code points as they are, where 0 is identity and 2 unspecified. In the API,
 * as in version 1, 0 is unspecified. The code point that stands for identity there is a reserved
 * one, and is read as another. */
enum {
    MATRIX_UNSPECIFIED = 2
};

SHARED uint8_t matrix_from_tag(int version, uint8_t code) {
    return code == DCTILE_MATRIX_IDENTITY ? DCTILE_MATRIX_IDENTITY - 1
           : version == 1                 ? code
           : code == 0                    ? DCTILE_MATRIX_IDENTITY
           : code == MATRIX_UNSPECIFIED   ? 0
                                          : code;
}

SHARED uint8_t matrix_for_tag(int version, uint8_t matrix) {
    return version == 1                       ? matrix
           : matrix == DCTILE_MATRIX_IDENTITY ? 0
           : matrix == 0                      ? (uint8_t)MATRIX_UNSPECIFIED
                                              : matrix;
}

SHARED bool read_tag(int tag, dctile_bytes body, frame_header *header) {
    dctile_metadata *metadata = &header->metadata;
    switch (tag) {
    case TAG_COLOUR:
        if (body.size != COLOUR_TAG_BYTES || body.data[0] > DCTILE_RANGE_FULL ||
            body.data[1] > DCTILE_SITING_TOP_LEFT || body.data[2] > DCTILE_INTERLACING_MIXED)
            return false;
        metadata->range = (dctile_range)body.data[0];
        metadata->siting = (dctile_siting)body.data[1];
        metadata->interlacing = (dctile_interlacing)body.data[2];
        metadata->matrix = matrix_from_tag(header->version, body.data[3]);
        metadata->primaries = body.data[4];
        metadata->transfer = body.data[5];
        return true;
    case TAG_FRAME_RATE:
        return read_ratio(body, &metadata->frame_rate);
    case TAG_ASPECT:
        return read_ratio(body, &metadata->aspect);
    case TAG_TIME_BASE:
        return read_ratio(body, &metadata->time_base);
    case TAG_ICC:
        metadata->icc = body;
        return true;
    case TAG_EXIF:
        metadata->exif = body;
        return true;
    case TAG_PNG_CHUNKS:
        metadata->png_chunks = body;
        return true;
    case TAG_TIMECODE:
        header->timecode = body;
        return true;
    default:
        return true; /* a later release's: skipped */
    }
}

SHARED bool read_tags(const uint8_t *data, uint32_t at, uint32_t end, frame_header *header) {
    for (int last = 0; at < end;) {
        const int tag = data[at++];
        uint32_t size;
        if (tag <= last || !get_varint(data, &at, end, &size) || size > end - at)
            return false;
        const dctile_bytes body = {data + at, size};
        if (!read_tag(tag, body, header))
            return false;
        at += size;
        last = tag;
    }
    return check_metadata(&header->metadata) == DCTILE_OK;
}

SHARED int signed_byte(uint32_t byte) {
    return (int)(byte ^ 0x80) - 0x80;
}

SHARED bool read_fixed_fields(const uint8_t *data, frame_header *header) {
    dctile_shape *shape = &header->shape;
    if (data[AT_SAMPLING] > DCTILE_SAMPLING_420)
        return false;
    shape->width = (uint32_t)get_field(data + AT_WIDTH, 2);
    shape->height = (uint32_t)get_field(data + AT_HEIGHT, 2);
    shape->depth = data[AT_DEPTH];
    shape->sampling = (dctile_sampling)data[AT_SAMPLING];
    shape->alpha = header->features & FEATURE_ALPHA;
    header->slice_rows = data[AT_SLICE_ROWS] * SLICE_ROW_STEP;
    header->index_shift = data[AT_INDEX_SHIFT];
    header->step = (int)get_field(data + AT_STEP, 2);
    return valid_shape(shape) && valid_slice_rows(shape, header->slice_rows) &&
           header->index_shift >= MIN_INDEX_SHIFT && header->index_shift <= MAX_INDEX_SHIFT &&
           header->step <= MAX_STEP &&
           (shape->alpha || !(header->features & FEATURE_LOSSLESS_ALPHA));
}

SHARED bool read_axes(const uint8_t *data, uint32_t *at, uint32_t end, frame_header *header) {
    if (*at + sizeof header->axes > end)
        return false;
    for (int i = 0; i < 9; i++)
        header->axes[i / 3][i % 3] = (int8_t)signed_byte(data[(*at)++]);
    return axes_determinant(header) != 0;
}

/* A lossy plane has a strength, and then a weight for each band or one for all of them. */
SHARED bool read_planes(const uint8_t *data, uint32_t *at, uint32_t end, frame_header *header) {
    uint32_t weighted = data[AT_WEIGHTED];
    for (int p = 0; p < colour_plane_count(&header->shape) + (int)header->shape.alpha; p++) {
        if (is_lossless(header, p))
            continue;
        const uint32_t banded = weighted >> p & 1, bytes = banded ? BANDS : 1;
        if (*at + 1 + bytes > end)
            return false;
        header->strength[p] = data[(*at)++];
        header->filtered |= header->strength[p] != 0;
        for (uint32_t band = 0; band < BANDS; band++)
            header->weights[p][band] = (int8_t)signed_byte(data[*at + band * banded]);
        *at += bytes;
        weighted &= ~(1U << p);
    }
    return weighted == 0;
}

/* False if the header lists weights all the same. */
SHARED bool take_usual_planes(const uint8_t *data, frame_header *header) {
    for (int i = 0; i < 9 && has_axes(header); i++)
        header->axes[i / 3][i % 3] = (int8_t)usual_axis(i / 3, i % 3);
    for (int p = 0; p < colour_plane_count(&header->shape) + (int)header->shape.alpha; p++)
        for (int band = 0; band < BANDS && !is_lossless(header, p); band++)
            header->weights[p][band] = (int8_t)usual_weight(&header->shape, p, band);
    return data[AT_WEIGHTED] == 0;
}

SHARED bool read_settings(const uint8_t *data, uint32_t *at, uint32_t end, frame_header *header) {
    if (header->features & FEATURE_SLOPES && !has_axes(header))
        return false;
    if (header->features & FEATURE_USUAL)
        return take_usual_planes(data, header);
    return (!has_axes(header) || read_axes(data, at, end, header)) &&
           read_planes(data, at, end, header);
}

/* The second step, once the header's CRC has been found right. `header` starts as all zeros but for
 * the two sizes from peek_sizes(). Afterwards the slices are known to fill the frame exactly. */
SHARED dctile_status read_header(const uint8_t *data, frame_header *header) {
    header->version = data[AT_VERSION];
    header->counts = counts_of_version(header->version);
    header->features = (uint32_t)get_field(data + AT_FEATURES, 2);
    if (header->features & ~(uint32_t)(header->version == 1 ? VERSION_1_FEATURES : KNOWN_FEATURES))
        return DCTILE_ERROR_VERSION;
    if (!read_fixed_fields(data, header))
        return DCTILE_ERROR_CORRUPT;
    header->slices = slice_count(&header->shape, header->slice_rows);

    const bool timestamp = header->features & FEATURE_TIMESTAMP;
    const uint32_t bound = header->features & FEATURE_BOUNDED ? MAX_ERROR_BYTES : 0;
    uint32_t at = FIXED_HEADER_BYTES + (timestamp ? TIMESTAMP_BYTES : 0) + bound;
    if (at + slice_table_bytes(header->version, header->slices) + CRC_BYTES > header->header_size)
        return DCTILE_ERROR_CORRUPT;
    if (timestamp)
        header->timestamp = (int64_t)get_field(data + AT_TIMESTAMP, TIMESTAMP_BYTES);
    header->max_error = (int)get_field(data + at - bound, (int)bound);
    const uint32_t end = slice_table_offset(header);
    if (!read_settings(data, &at, end, header) || !read_tags(data, at, end, header))
        return DCTILE_ERROR_CORRUPT;

    uint64_t total = header->header_size;
    for (int slice = 0; slice < header->slices; slice++) {
        const uint32_t length = slice_length(data, header, slice);
        if (length < MIN_SLICE_BYTES || length > MAX_SLICE_BYTES)
            return DCTILE_ERROR_CORRUPT;
        total += length;
    }
    return total == header->frame_size ? DCTILE_OK : DCTILE_ERROR_CORRUPT;
}

/* Fills in what varies from frame to frame, in a copy of the header's first fields. */
SHARED void stamp_header(uint8_t *data, uint32_t features, uint64_t frame_size, int step,
                         int64_t timestamp) {
    put_field(data + AT_FRAME_SIZE, 6, frame_size);
    put_field(data + AT_STEP, 2, (uint64_t)step);
    if (features & FEATURE_TIMESTAMP)
        put_field(data + AT_TIMESTAMP, TIMESTAMP_BYTES, (uint64_t)timestamp);
}

#ifndef __cplusplus
/* Writes a header up to its slice table, and gives the size of the whole header. With `data` NULL
 * it only measures. */
uint32_t dcti_write_header(const frame_header *header, uint8_t *data);

/* Both steps of reading a header, with the check of its CRC between them. */
dctile_status dcti_read_header(const uint8_t *data, uint64_t size, frame_header *header);

/* Ends `size` bytes with the CRC-32 of those before it, or checks that they do. `flips` is 0 for a
 * header, and seal_flips() for a slice. */
void dcti_seal(uint8_t *data, size_t size, uint32_t flips);
bool dcti_is_sealed(const uint8_t *data, size_t size, uint32_t flips);

/* Enters a sealed slice in the table of the header at `frame`. */
void dcti_list_slice(const frame_header *header, uint8_t *frame, int slice, dctile_bytes bytes);
#endif

#endif
