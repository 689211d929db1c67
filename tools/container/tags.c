/* FFmpeg's code points for colour are H.273's, as ours are. */
#include "tags.h"

#include <math.h>
#include <strings.h>

enum {
    CHROMATICITY_UNITS = 50000, /* those of dctile_hdr */
    LUMINANCE_UNITS = 10000,
    MATRIX_ENTRIES = 9,
    ORIENTATIONS = 8,
};

static const enum AVChromaLocation sitings[] = {AVCHROMA_LOC_UNSPECIFIED, AVCHROMA_LOC_CENTER,
                                                AVCHROMA_LOC_LEFT, AVCHROMA_LOC_TOPLEFT};
static const enum AVColorRange ranges[] = {AVCOL_RANGE_UNSPECIFIED, AVCOL_RANGE_MPEG,
                                           AVCOL_RANGE_JPEG};

/* ---- From FFmpeg ---- */

static void take_code(unsigned code, uint8_t *own) {
    if (code <= UINT8_MAX && is_stated((uint8_t)code))
        *own = (uint8_t)code;
}

static void take_colour(enum AVColorRange range, enum AVChromaLocation siting, unsigned matrix,
                        unsigned primaries, unsigned transfer, dctile_metadata *metadata) {
    for (int i = DCTILE_RANGE_LIMITED; i <= DCTILE_RANGE_FULL; i++)
        if (ranges[i] == range)
            metadata->range = (dctile_range)i;
    for (int i = DCTILE_SITING_CENTER; i <= DCTILE_SITING_TOP_LEFT; i++)
        if (sitings[i] == siting)
            metadata->siting = (dctile_siting)i;
    take_code(matrix == AVCOL_SPC_RGB ? DCTILE_MATRIX_IDENTITY : matrix, &metadata->matrix);
    take_code(primaries, &metadata->primaries);
    take_code(transfer, &metadata->transfer);
}

static dctile_ratio positive_ratio(AVRational ratio) {
    return ratio.num > 0 && ratio.den > 0 ? (dctile_ratio){ratio.num, ratio.den}
                                          : (dctile_ratio){0};
}

static uint32_t in_units(AVRational value, double units, double most) {
    return (uint32_t)fmin(round(ratio_value(positive_ratio(value)) * units), most);
}

static void take_hdr(const AVMasteringDisplayMetadata *display, const AVContentLightMetadata *light,
                     dctile_hdr *hdr) {
    for (int axis = 0; display && display->has_primaries && axis < 2; axis++) {
        for (int c = 0; c < 3; c++)
            hdr->primaries[c][axis] =
                in_units(display->display_primaries[c][axis], CHROMATICITY_UNITS, UINT16_MAX);
        hdr->white[axis] = in_units(display->white_point[axis], CHROMATICITY_UNITS, UINT16_MAX);
    }
    if (display && display->has_luminance) {
        hdr->max_luminance = in_units(display->max_luminance, LUMINANCE_UNITS, UINT32_MAX);
        hdr->min_luminance = in_units(display->min_luminance, LUMINANCE_UNITS, UINT32_MAX);
    }
    if (light) {
        hdr->max_content = FFMIN(light->MaxCLL, UINT16_MAX) * LUMINANCE_UNITS;
        hdr->max_average = FFMIN(light->MaxFALL, UINT16_MAX) * LUMINANCE_UNITS;
    }
}

void add_tags_of_stream(const AVStream *stream, dctile_picture *tags) {
    const AVCodecParameters *own = stream->codecpar;
    take_colour(own->color_range, own->chroma_location, own->color_space, own->color_primaries,
                own->color_trc, &tags->metadata);
    tags->metadata.aspect = positive_ratio(
        stream->sample_aspect_ratio.num ? stream->sample_aspect_ratio : own->sample_aspect_ratio);
    take_hdr(stream_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, NULL),
             stream_side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, NULL), &tags->hdr);
    dctile_bytes *icc = &tags->metadata.icc;
    icc->data = stream_side_data(stream, AV_PKT_DATA_ICC_PROFILE, &icc->size);
}

static dctile_bytes frame_side_data(const AVFrame *frame, enum AVFrameSideDataType type) {
    const AVFrameSideData *found = ff.av_frame_get_side_data(frame, type);
    return found ? (dctile_bytes){found->data, found->size} : (dctile_bytes){0};
}

void add_tags_of_frame(const AVFrame *frame, dctile_picture *tags) {
    take_colour(frame->color_range, frame->chroma_location, frame->colorspace,
                frame->color_primaries, frame->color_trc, &tags->metadata);
    /* A container's aspect overrides the codec's, as in FFmpeg's own programs. */
    if (!tags->metadata.aspect.numerator)
        tags->metadata.aspect = positive_ratio(frame->sample_aspect_ratio);
    tags->metadata.interlacing = frame_interlacing(frame);
    take_hdr((const void *)frame_side_data(frame, AV_FRAME_DATA_MASTERING_DISPLAY_METADATA).data,
             (const void *)frame_side_data(frame, AV_FRAME_DATA_CONTENT_LIGHT_LEVEL).data,
             &tags->hdr);
    if (frame_side_data(frame, AV_FRAME_DATA_ICC_PROFILE).size)
        tags->metadata.icc = frame_side_data(frame, AV_FRAME_DATA_ICC_PROFILE);
}

/* ---- To FFmpeg ---- */

static AVRational luminance_of(uint32_t value) {
    return av_make_q((int)FFMIN(value, INT_MAX), LUMINANCE_UNITS);
}

static bool put_hdr(const dctile_hdr *hdr, AVStream *stream) {
    AVMasteringDisplayMetadata display = {.min_luminance = luminance_of(hdr->min_luminance),
                                          .max_luminance = luminance_of(hdr->max_luminance),
                                          .has_primaries = hdr->white[0] != 0,
                                          .has_luminance = hdr->max_luminance != 0};
    for (int axis = 0; axis < 2; axis++) {
        for (int c = 0; c < 3; c++)
            display.display_primaries[c][axis] =
                av_make_q(hdr->primaries[c][axis], CHROMATICITY_UNITS);
        display.white_point[axis] = av_make_q(hdr->white[axis], CHROMATICITY_UNITS);
    }
    const AVContentLightMetadata light = {hdr->max_content / LUMINANCE_UNITS,
                                          hdr->max_average / LUMINANCE_UNITS};
    return (!(display.has_primaries || display.has_luminance) ||
            add_side_data(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, &display,
                          sizeof display)) &&
           (!(light.MaxCLL || light.MaxFALL) ||
            add_side_data(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL, &light, sizeof light));
}

static unsigned code_of(uint8_t own) {
    return own ? own : H273_UNSPECIFIED;
}

bool put_tags(const dctile_picture *tags, AVStream *stream) {
    static const enum AVFieldOrder orders[] = {AV_FIELD_UNKNOWN, AV_FIELD_PROGRESSIVE, AV_FIELD_TT,
                                               AV_FIELD_BB, AV_FIELD_UNKNOWN};
    const dctile_metadata *metadata = &tags->metadata;
    AVCodecParameters *own = stream->codecpar;
    own->color_range = ranges[metadata->range];
    own->chroma_location = sitings[metadata->siting];
    own->color_space = metadata->matrix == DCTILE_MATRIX_IDENTITY
                           ? AVCOL_SPC_RGB
                           : (enum AVColorSpace)code_of(metadata->matrix);
    own->color_primaries = (enum AVColorPrimaries)code_of(metadata->primaries);
    own->color_trc = (enum AVColorTransferCharacteristic)code_of(metadata->transfer);
    own->field_order = orders[metadata->interlacing];
    if (metadata->aspect.numerator)
        ff.av_reduce(&own->sample_aspect_ratio.num, &own->sample_aspect_ratio.den,
                     metadata->aspect.numerator, metadata->aspect.denominator, UINT16_MAX);
    stream->sample_aspect_ratio = own->sample_aspect_ratio;
    return put_hdr(&tags->hdr, stream);
}

/* ---- Orientation ---- */

/* Exif's orientations, as a turn clockwise and then a mirror from left to right. */
static const struct {
    int degrees;
    bool mirrored;
} turns[ORIENTATIONS + 1] = {[2] = {0, true},   [3] = {180, false}, [4] = {180, true},
                             [5] = {90, true},  [6] = {90, false},  [7] = {270, true},
                             [8] = {270, false}};

static void make_matrix(uint8_t orientation, int32_t *matrix) {
    ff.av_display_rotation_set(matrix, turns[orientation].degrees);
    ff.av_display_matrix_flip(matrix, turns[orientation].mirrored, 0);
}

/* The signs of the first two rows and columns tell them apart, whatever the scale. */
uint8_t orientation_of_matrix(const int32_t *matrix) {
    for (int orientation = 2; matrix && orientation <= ORIENTATIONS; orientation++) {
        int32_t known[MATRIX_ENTRIES];
        make_matrix(orientation, known);
        bool same = true;
        for (int i = 0; i < 4; i++)
            same &= FFDIFFSIGN(matrix[i / 2 * 3 + i % 2] / 256, 0) ==
                    FFDIFFSIGN(known[i / 2 * 3 + i % 2], 0);
        if (same)
            return orientation;
    }
    return 0;
}

uint8_t orientation_of_stream(const AVStream *stream) {
    const char *degrees = find_tag(stream->metadata, "rotate");
    const bool mirrored = find_tag(stream->metadata, "mirror") != NULL;
    const int32_t *matrix = stream_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, NULL);
    for (int orientation = 2; degrees && !matrix && orientation <= ORIENTATIONS; orientation++)
        if (turns[orientation].degrees == strtol(degrees, NULL, 10) &&
            turns[orientation].mirrored == mirrored)
            return orientation;
    return orientation_of_matrix(matrix);
}

bool put_orientation(uint8_t orientation, bool as_matrix, AVStream *stream) {
    int32_t matrix[MATRIX_ENTRIES];
    make_matrix(orientation, matrix);
    if (as_matrix)
        return add_side_data(stream, AV_PKT_DATA_DISPLAYMATRIX, matrix, sizeof matrix);
    return ff.av_dict_set_int(&stream->metadata, "rotate", turns[orientation].degrees, 0) >= 0 &&
           ff.av_dict_set(&stream->metadata, "mirror", turns[orientation].mirrored ? "1" : NULL,
                          0) >= 0;
}

/* ---- Text ---- */

static bool is_outdated(const char *key) {
    /* As beginnings, since Matroska adds a language to some. */
    static const char *const keys[] = {"major_brand", "minor_version", "compatible_brands",
                                       "encoder",     "vendor_id",     "duration",
                                       "timecode",    "rotate",        "mirror",
                                       "bps",         "number_of_",    "_statistics_",
                                       "alpha_mode"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (!strncasecmp(key, keys[i], strlen(keys[i])))
            return true;
    return false;
}

bool copy_text_tags(const AVDictionary *from, AVDictionary **to) {
    for (const AVDictionaryEntry *tag = ff.av_dict_get(from, "", NULL, AV_DICT_IGNORE_SUFFIX); tag;
         tag = ff.av_dict_get(from, "", tag, AV_DICT_IGNORE_SUFFIX))
        if (!is_outdated(tag->key) && ff.av_dict_set(to, tag->key, tag->value, 0) < 0)
            return false;
    return true;
}
