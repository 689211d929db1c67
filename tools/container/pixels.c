/* Any of FFmpeg's formats is read through its descriptor. Where a plane is already as we store it,
 * its rows are copied whole. */
#include "pixels.h"

const char *pixel_format_fault(const AVPixFmtDescriptor *described) {
    if (described->flags & AV_PIX_FMT_FLAG_FLOAT)
        return "its samples are floating-point, and dctile codes integers of up to 16 bits";
    if (described->flags & AV_PIX_FMT_FLAG_BAYER)
        return "its samples are a Bayer mosaic; demosaic it, or store it as grey";
    return described->comp[0].depth > 16 || !described->nb_components
               ? "dctile codes integers of up to 16 bits"
               : NULL;
}

bool has_sparse_chroma(const AVPixFmtDescriptor *described) {
    return described->log2_chroma_w > 1 || described->log2_chroma_h > described->log2_chroma_w;
}

static bool has_opaque_palette(const AVFrame *frame) {
    const uint32_t *palette = (const uint32_t *)frame->data[1];
    for (int y = 0; y < frame->height; y++)
        for (int x = 0; x < frame->width; x++)
            if (palette[frame->data[0][(ptrdiff_t)y * frame->linesize[0] + x]] >> 24 != UINT8_MAX)
                return false;
    return true;
}

static dctile_layout layout_of(const AVFrame *frame, const AVPixFmtDescriptor *described) {
    const bool alpha = described->nb_components % 2 == 0;
    if (described->flags & AV_PIX_FMT_FLAG_PAL)
        return usual_layout(DCTILE_SAMPLING_RGB, !has_opaque_palette(frame));
    if (described->nb_components < 3)
        return usual_layout(DCTILE_SAMPLING_GRAY, alpha);
    if (described->flags & AV_PIX_FMT_FLAG_RGB && described->flags & AV_PIX_FMT_FLAG_PLANAR)
        return alpha ? DCTILE_LAYOUT_RGBA_PLANAR : DCTILE_LAYOUT_RGB_PLANAR;
    if (described->flags & AV_PIX_FMT_FLAG_RGB || !strncmp(described->name, "xyz", 3))
        return usual_layout(DCTILE_SAMPLING_RGB, alpha);
    return usual_layout(!described->log2_chroma_w  ? DCTILE_SAMPLING_444
                        : described->log2_chroma_h ? DCTILE_SAMPLING_420
                                                   : DCTILE_SAMPLING_422,
                        alpha);
}

static bool is_stored_alike(const AVPixFmtDescriptor *described, const picture *to) {
    const dctile_geometry *geometry = &to->geometry;
    bool alike = !(described->flags & (AV_PIX_FMT_FLAG_BE | AV_PIX_FMT_FLAG_PAL)) &&
                 !has_sparse_chroma(described);
    for (uint32_t c = 0; alike && c < geometry->components; c++) {
        const AVComponentDescriptor *theirs = &described->comp[c];
        const dctile_component *ours = &geometry->component[c];
        alike = !theirs->shift && (uint32_t)theirs->depth == to->format.depth &&
                (uint32_t)theirs->offset == ours->offset && (uint32_t)theirs->step == ours->step;
    }
    return alike;
}

static void copy_planes(const AVFrame *frame, const AVPixFmtDescriptor *described, picture *to) {
    for (uint32_t p = 0; p < to->geometry.planes; p++) {
        const int plane = described->comp[p].plane;
        for (uint32_t y = 0; y < to->geometry.rows[p]; y++)
            memcpy((uint8_t *)to->pixels.data[p] + y * to->pixels.pitch[p],
                   frame->data[plane] + (ptrdiff_t)y * frame->linesize[plane],
                   to->geometry.row_bytes[p]);
    }
}

static void read_palette_row(const AVFrame *frame, uint32_t c, int y, uint16_t *row) {
    static const int shifts[] = {16, 8, 0, 24};
    const uint32_t *palette = (const uint32_t *)frame->data[1];
    for (int x = 0; x < frame->width; x++)
        row[x] = palette[frame->data[0][(ptrdiff_t)y * frame->linesize[0] + x]] >> shifts[c] & 255;
}

/* Row y of one of our components. */
static void read_row(const AVFrame *frame, const AVPixFmtDescriptor *described, const picture *to,
                     uint32_t c, int y, uint16_t *row) {
    const bool chroma = (c == 1 || c == 2) && described->nb_components >= 3;
    const int shift_x = chroma ? described->log2_chroma_w : 0,
              shift_y = chroma ? described->log2_chroma_h : 0;
    const int repeat_x = FFMAX(shift_x - 1, 0), repeat_y = shift_y - (shift_x && shift_y);
    const int width = (int)to->geometry.component[c].width;
    ff.av_read_image_line2(row, (const uint8_t **)frame->data, frame->linesize, described, 0,
                           y >> repeat_y, (int)c, AV_CEIL_RSHIFT(frame->width, shift_x), 0,
                           sizeof *row);
    for (int x = width - 1; repeat_x && x > 0; x--)
        row[x] = row[x >> repeat_x];
    const uint32_t own = (1U << described->comp[c].depth) - 1, peak = (1U << to->format.depth) - 1;
    const uint32_t inverts = frame->format == AV_PIX_FMT_MONOWHITE;
    for (int x = 0; own != peak && x < width; x++)
        row[x] = (uint16_t)(((row[x] ^ inverts) * peak + own / 2) / own);
}

dctile_status picture_of_frame(const AVFrame *frame, picture *to) {
    const AVPixFmtDescriptor *described = ff.av_pix_fmt_desc_get(frame->format);
    const dctile_status status = picture_resize(
        to, &(dctile_format){frame->width, frame->height, FFMAX(described->comp[0].depth, 8),
                             layout_of(frame, described)});
    if (status != DCTILE_OK)
        return status;
    if (is_stored_alike(described, to)) {
        copy_planes(frame, described, to);
        return DCTILE_OK;
    }
    uint16_t *row = calloc(frame->width, sizeof *row);
    if (!row)
        return DCTILE_ERROR_MEMORY;
    for (uint32_t c = 0; c < to->geometry.components; c++)
        for (int y = 0; y < (int)to->geometry.component[c].height; y++) {
            if (described->flags & AV_PIX_FMT_FLAG_PAL)
                read_palette_row(frame, c, y, row);
            else
                read_row(frame, described, to, c, y, row);
            picture_set_row(to, c, y, row);
        }
    free(row);
    return DCTILE_OK;
}

raw_video raw_video_for(dctile_shape shape) {
    raw_video found = {0};
    for (; !found.tag && shape.depth <= 16; shape.depth++) {
        found.pixels = pixel_format_of_shape(&shape);
        found.format = ff.av_get_pix_fmt(pixel_format_spell(&found.pixels).text);
        found.tag =
            found.format == AV_PIX_FMT_NONE ? 0 : ff.avcodec_pix_fmt_to_codec_tag(found.format);
    }
    return found;
}

void put_green_first(picture *frame) {
    uint8_t *red = frame->pixels.data[0], *green = frame->pixels.data[1],
            *blue = frame->pixels.data[2];
    const size_t bytes = (size_t)(green - red);
    for (size_t i = 0; i < bytes; i++) {
        const uint8_t first = red[i];
        red[i] = green[i];
        green[i] = blue[i];
        blue[i] = first;
    }
}
