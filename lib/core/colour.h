/* The colour transforms between a frame's planes and RGB, on samples centred so that mid-grey is 0.
 */
#ifndef DCTILE_CORE_COLOUR_H
#define DCTILE_CORE_COLOUR_H

#include "format/header.h"

typedef struct colour_matrix {
    float to_rgb[3][3];
    /* Y' = luma_scale * (weights . RGB) + luma_offset and Cb = blue_scale * (B - weights . RGB),
     * with Cr likewise. */
    float red, green, blue;
    float luma_scale, luma_offset, blue_scale, red_scale;
    float chroma_offset;   /* 0, but where Cb and Cr are B and R, and have luma's range */
    float chroma_rounding; /* the share of the way to a whole sample that to_ycbcr() goes */
    int cosited_x, cosited_y;
    int fields; /* 4:2:0 whose rows of chroma belong to the two fields in turn */
} colour_matrix;

/* A plane of a lossy RGB frame is this over axis_length(). The quantiser does the division. */
SHARED int along_axis(const int8_t *axis, int r, int g, int b) {
    return axis[0] * r + axis[1] * g + axis[2] * b;
}

SHARED float axis_length(const int8_t *axis) {
    return sqrtf((float)along_axis(axis, axis[0], axis[1], axis[2]));
}

/* The planes of a frame that is_lifted(). */
SHARED void undo_reversible(const float *planes, float *rgb) {
    const int orange = (int)planes[1], green = (int)planes[2];
    const int middle = (int)planes[0] - (green >> 1), b = middle - (orange >> 1);
    rgb[0] = (float)(b + orange);
    rgb[1] = (float)(green + middle);
    rgb[2] = (float)b;
}

enum {
    MATRIX_BT709 = 1,
    MATRIX_BT601 = 6,
};

/* High definition is BT.709, also where a wide film has no more rows than standard definition. */
SHARED int assumed_matrix(uint32_t width, uint32_t height) {
    return width >= 1280 || height > 576 ? MATRIX_BT709 : MATRIX_BT601;
}

SHARED int matrix_of(const dctile_shape *shape, const dctile_metadata *metadata) {
    return metadata->matrix == 0 || metadata->matrix == MATRIX_UNSPECIFIED
               ? assumed_matrix(shape->width, shape->height)
               : metadata->matrix;
}

SHARED bool has_fields(dctile_interlacing interlacing) {
    return interlacing == DCTILE_INTERLACING_TOP_FIRST ||
           interlacing == DCTILE_INTERLACING_BOTTOM_FIRST;
}

/* Kr and Kb of an H.273 code point; false if conversion does not know it. */
SHARED bool luma_weights(int code, float *red, float *blue) {
    *red = code == 1   ? 0.2126F
           : code == 4 ? 0.30F
           : code == 7 ? 0.212F
           : code == 9 ? 0.2627F
                       : 0.299F;
    *blue = code == 1   ? 0.0722F
            : code == 4 ? 0.11F
            : code == 7 ? 0.087F
            : code == 9 ? 0.0593F
                        : 0.114F;
    return code == 1 || (code >= 4 && code <= 7) || code == 9;
}

SHARED bool is_limited(const frame_header *header) {
    return header->metadata.range ? header->metadata.range == DCTILE_RANGE_LIMITED
                                  : is_ycbcr(&header->shape);
}

/* Whether halved chroma lies on the first of its two pixels in a row, and not between them. */
SHARED bool is_cosited(const dctile_shape *shape, const dctile_metadata *metadata) {
    return metadata->siting ? metadata->siting != DCTILE_SITING_CENTER
                            : shape->sampling == DCTILE_SAMPLING_422;
}

SHARED bool make_ycbcr_matrix(const frame_header *header, colour_matrix *m) {
    const dctile_shape *shape = &header->shape;
    const dctile_metadata *metadata = &header->metadata;
    const bool grey = shape->sampling == DCTILE_SAMPLING_GRAY;
    const bool known = luma_weights(matrix_of(shape, metadata), &m->red, &m->blue);
    const bool limited = is_limited(header);
    const float unit = (float)(1 << (shape->depth - 8)), half = 128 * unit, peak = 256 * unit - 1;
    const float chroma_scale = limited ? 224 * unit / peak : 1.0F;

    m->green = 1.0F - m->red - m->blue;
    m->luma_scale = limited ? 219 * unit / peak : 1.0F;
    m->luma_offset = limited ? half * m->luma_scale - 112 * unit : 0.0F;
    m->blue_scale = chroma_scale / (2.0F - 2 * m->blue);
    m->red_scale = chroma_scale / (2.0F - 2 * m->red);
    m->to_rgb[0][0] = m->to_rgb[1][0] = m->to_rgb[2][0] = 1.0F / m->luma_scale;
    m->to_rgb[0][2] = 1.0F / m->red_scale;
    m->to_rgb[2][1] = 1.0F / m->blue_scale;
    m->to_rgb[1][1] = -m->to_rgb[2][1] * m->blue / m->green;
    m->to_rgb[1][2] = -m->to_rgb[0][2] * m->red / m->green;
    m->cosited_x = is_cosited(shape, metadata);
    m->cosited_y = metadata->siting == DCTILE_SITING_TOP_LEFT;
    m->fields = shape->sampling == DCTILE_SAMPLING_420 && has_fields(metadata->interlacing);
    if (grey || metadata->matrix != DCTILE_MATRIX_IDENTITY)
        return known || grey;
    memset(m->to_rgb, 0, sizeof m->to_rgb);
    m->to_rgb[0][2] = m->to_rgb[1][0] = m->to_rgb[2][1] = 1.0F / m->luma_scale;
    m->chroma_offset = m->luma_offset;
    return true;
}

/* False if the frame names a Y'CbCr matrix that conversion does not know. */
SHARED bool make_matrix(const frame_header *header, colour_matrix *m) {
    memset(m, 0, sizeof *m);
    if (header->shape.sampling != DCTILE_SAMPLING_RGB)
        return make_ycbcr_matrix(header, m);
    if (!has_axes(header)) {
        m->to_rgb[0][0] = m->to_rgb[1][1] = m->to_rgb[2][2] = 1;
        return true;
    }
    const float determinant = (float)axes_determinant(header);
    for (int p = 0; p < 3; p++) {
        const float scale = axis_length(header->axes[p]) / determinant;
        for (int c = 0; c < 3; c++)
            m->to_rgb[c][p] = (float)axes_cofactor(header, p, c) * scale;
    }
    return true;
}

/* To the nearest whole number, ties to even. Floats near `whole` are 1 apart, so adding it rounds,
 * and is cheaper than a conversion. */
SHARED float nearest_whole(float value) {
    const float whole = 12582912.0F; /* 3 * 2^22 */
    return value + whole - whole;
}

/* A decoder's samples are whole, and rounding them to RGB leaves an error that is the same over an
 * area of one colour. Rounding here takes it away again, or it would add up with each generation.
 */
SHARED float to_ycbcr(const colour_matrix *m, int plane, float r, float g, float b) {
    const float luma = fmaf(r, m->red, fmaf(b, m->blue, g * m->green));
    if (plane == 0)
        return nearest_whole(fmaf(luma, m->luma_scale, m->luma_offset));
    const float chroma = plane == 1 ? (b - luma) * m->blue_scale : (r - luma) * m->red_scale;
    return fmaf(nearest_whole(chroma) - chroma, m->chroma_rounding, chroma);
}

/* One of R, G and B, by its row of to_rgb. The planes come less their offsets. */
SHARED float mix(const float *row, float first, float second, float third) {
    return fmaf(third, row[2], fmaf(second, row[1], first * row[0]));
}

#endif
