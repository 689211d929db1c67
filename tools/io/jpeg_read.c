/* Reads JPEG through libjpeg-turbo: as grey, as RGB, or as its own Y'CbCr planes. */
#include "formats.h"
#include "tiff.h"

#include <inttypes.h>
#include <math.h>
#include <setjmp.h>
#include <stdlib.h>

#include <jpeglib.h>

#include <jerror.h>
#include <lcms2.h>

enum {
    EXIF_MARKER = JPEG_APP0 + 1, /* and XMP's */
    ICC_MARKER = JPEG_APP0 + 2,  /* and that of a multi-picture file */
    WHOLE_MARKER = 0xFFFF,
    MOST_SCANS = 500, /* each is a pass over the picture, and may take only a few bytes */
    MOST_BAND_ROWS = 2 * DCTSIZE,
    BT601 = 6,
    INKS = 4,
};

static const char EXIF_PREFIX[] = "Exif\0", XMP_PREFIX[] = "http://ns.adobe.com/xap/1.0/";

typedef struct jpeg_reading {
    struct jpeg_decompress_struct jpeg; /* first, so that a callback finds the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr source;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    char cause[JMSG_LENGTH_MAX];
    file_reading *file;
    uint64_t begin; /* of the picture, in the input */
    size_t lent;    /* bytes of the input that libjpeg has in hand */
    bool at_end, warned;

    JOCTET *icc;
    unsigned icc_size;
    byte_buffer rows, chunks;
    cmsHTRANSFORM inks;
} jpeg_reading;

_Noreturn static void give_up(jpeg_reading *state, const char *cause) {
    snprintf(state->cause, sizeof state->cause, "%s",
             state->at_end ? "the file is truncated" : cause);
    longjmp(state->escape, 1);
}

/* ---- libjpeg's callbacks ---- */

static void on_error(j_common_ptr jpeg) {
    char text[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, text);
    give_up((jpeg_reading *)jpeg, text);
}

/* libjpeg only warns of damage. The warnings that are let through here are of habits that change
 * no pixel. */
static void on_message(j_common_ptr jpeg, int level) {
    jpeg_reading *state = (jpeg_reading *)jpeg;
    const int code = jpeg->err->msg_code;
    if (level >= 0 || code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
        code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL || code == JWRN_BOGUS_ICC)
        return;
    if (!state->file->options.conceal)
        on_error(jpeg);
    if (!state->warned)
        report("%s: warning: frame %" PRIu64 " is damaged or cut short", state->file->in.name,
               state->file->index);
    state->warned = true;
}

static void on_progress(j_common_ptr jpeg) {
    if (((j_decompress_ptr)jpeg)->input_scan_number > MOST_SCANS)
        give_up((jpeg_reading *)jpeg, "it has over 500 scans");
}

static void do_nothing(j_decompress_ptr jpeg) {
    (void)jpeg;
}

/* Some programs leave out the last marker, so the end of the file stands for it. libjpeg notices if
 * pixels are missing too, except between the scans of a progressive picture. */
static boolean fill_source(j_decompress_ptr jpeg) {
    static const JOCTET end[] = {0xFF, JPEG_EOI};
    jpeg_reading *state = (jpeg_reading *)jpeg;
    input *in = &state->file->in;
    input_skip(in, state->lent);
    state->at_end = !input_peek(in, 1, &state->source.next_input_byte);
    state->source.bytes_in_buffer = state->lent = in->end - in->start;
    if (state->at_end) {
        state->source.next_input_byte = end;
        state->source.bytes_in_buffer = sizeof end;
        if (jpeg->progressive_mode)
            WARNMS(jpeg, JWRN_JPEG_EOF);
    }
    if (in->position > state->begin + 4 * DCTILE_MAX_METADATA && !jpeg->input_scan_number)
        give_up(state, "it has too much metadata");
    return TRUE;
}

static void skip_source(j_decompress_ptr jpeg, long count) {
    struct jpeg_source_mgr *source = jpeg->src;
    for (; count > (long)source->bytes_in_buffer; fill_source(jpeg))
        count -= (long)source->bytes_in_buffer;
    source->next_input_byte += count;
    source->bytes_in_buffer -= (size_t)count;
}

/* ---- Pixels ---- */

static void make_room(jpeg_reading *state, byte_buffer *buffer, size_t size) {
    if (!buffer_resize(buffer, size))
        give_up(state, "out of memory");
}

/* 0 unless the picture's own planes are a sampling of ours. */
static dctile_layout planar_layout(const struct jpeg_decompress_struct *jpeg) {
    const jpeg_component_info *part = jpeg->comp_info;
    if (jpeg->jpeg_color_space != JCS_YCbCr || part[1].h_samp_factor * part[1].v_samp_factor != 1 ||
        part[2].h_samp_factor * part[2].v_samp_factor != 1 || part->h_samp_factor > 2 ||
        part->v_samp_factor > part->h_samp_factor)
        return 0;
    return part->h_samp_factor == 1   ? DCTILE_LAYOUT_YUV444
           : part->v_samp_factor == 1 ? DCTILE_LAYOUT_YUV422
                                      : DCTILE_LAYOUT_YUV420;
}

/* libjpeg writes whole blocks, so each band of them goes through rows that have room for that. */
static void read_planes(jpeg_reading *state, picture *frame) {
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    const size_t pitch = jpeg->image_width + MOST_BAND_ROWS;
    JSAMPROW rows[3][MOST_BAND_ROWS];
    make_room(state, &state->rows, pitch * 3 * MOST_BAND_ROWS);
    for (size_t i = 0; i < 3 * MOST_BAND_ROWS; i++)
        rows[i / MOST_BAND_ROWS][i % MOST_BAND_ROWS] = state->rows.data + i * pitch;
    for (uint32_t band = 0; jpeg->output_scanline < jpeg->output_height; band++) {
        jpeg_read_raw_data(jpeg, (JSAMPARRAY[]){rows[0], rows[1], rows[2]}, MOST_BAND_ROWS);
        for (int c = 0; c < 3; c++) {
            const uint32_t high = jpeg->comp_info[c].v_samp_factor == 2 ? MOST_BAND_ROWS : DCTSIZE;
            for (uint32_t y = 0; y < high && band * high + y < frame->geometry.rows[c]; y++)
                memcpy((uint8_t *)frame->pixels.data[c] +
                           (band * high + y) * frame->pixels.pitch[c],
                       rows[c][y], frame->geometry.row_bytes[c]);
        }
    }
}

/* CMYK becomes sRGB, by the inks' profile if there is a good one. Its samples are inverted, as
 * Photoshop writes them and other programs expect. */
static void prepare_inks(jpeg_reading *state) {
    if (state->file->options.exact)
        give_up(state, "it is CMYK, which dctile cannot keep exactly");
    cmsHPROFILE own = state->icc ? cmsOpenProfileFromMem(state->icc, state->icc_size) : NULL;
    if (own) {
        cmsHPROFILE screen = cmsCreate_sRGBProfile();
        state->inks =
            cmsCreateTransform(own, TYPE_CMYK_8_REV, screen, TYPE_RGB_8, INTENT_PERCEPTUAL, 0);
        cmsCloseProfile(screen);
        cmsCloseProfile(own);
    }
    if (state->icc && !state->inks)
        report("%s: warning: its ICC profile is not one of inks, and is left out",
               state->file->in.name);
    state->icc_size = 0;
    make_room(state, &state->rows, (size_t)state->jpeg.image_width * INKS);
}

static void read_rows(jpeg_reading *state, picture *frame) {
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    const bool inked = jpeg->out_color_space == JCS_CMYK;
    while (jpeg->output_scanline < jpeg->output_height) {
        uint8_t *row = frame->samples.data + jpeg->output_scanline * frame->pixels.pitch[0];
        const uint8_t *inks = state->rows.data;
        jpeg_read_scanlines(jpeg, inked ? &state->rows.data : &row, 1);
        if (state->inks)
            cmsDoTransform(state->inks, inks, row, jpeg->output_width);
        for (size_t x = 0; inked && !state->inks && x < jpeg->output_width; x++)
            for (size_t c = 0; c < 3; c++)
                row[3 * x + c] = (uint8_t)((inks[INKS * x + c] * inks[INKS * x + 3] + 127) / 255);
    }
}

/* ---- Metadata ---- */

/* What follows the prefix and its zero, in the first marker that has it. */
static dctile_bytes find_marker(const jpeg_reading *state, int code, const char *prefix,
                                size_t size) {
    for (const struct jpeg_marker_struct *each = state->jpeg.marker_list; each; each = each->next)
        if (each->marker == code && each->data_length >= size && !memcmp(each->data, prefix, size))
            return (dctile_bytes){each->data + size, each->data_length - size};
    return (dctile_bytes){0};
}

static void put_big_endian(uint8_t *at, uint32_t value) {
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(value >> (24 - 8 * i));
}

/* Adds a PNG chunk whose type and first bytes are `start`, unless `rest` is empty. */
static void add_chunk(jpeg_reading *state, const char *start, size_t size, dctile_bytes rest) {
    const size_t at = state->chunks.size;
    if (!rest.size)
        return;
    make_room(state, &state->chunks, at + 4 + size + rest.size);
    put_big_endian(state->chunks.data + at, (uint32_t)(size - CHUNK_TYPE_BYTES + rest.size));
    memcpy(mempcpy(state->chunks.data + at + 4, start, size), rest.data, rest.size);
}

static void add_chunks(jpeg_reading *state) {
    static const char xmp[] = "iTXtXML:com.adobe.xmp\0\0\0\0", comment[] = "tEXtComment";
    const struct jpeg_decompress_struct *jpeg = &state->jpeg;
    const double per_metre = jpeg->density_unit == 1 ? 1 / 0.0254 : 100;
    uint8_t density[9] = {[8] = 1};
    put_big_endian(density, (uint32_t)lround(jpeg->X_density * per_metre));
    put_big_endian(density + 4, (uint32_t)lround(jpeg->Y_density * per_metre));
    if (jpeg->density_unit && jpeg->X_density && jpeg->Y_density)
        add_chunk(state, "pHYs", CHUNK_TYPE_BYTES, (dctile_bytes){density, sizeof density});
    if (state->file->options.strip)
        return;
    dctile_bytes text = find_marker(state, JPEG_COM, "", 0);
    text.size = text.size ? strnlen((const char *)text.data, text.size) : 0;
    add_chunk(state, comment, sizeof comment, text);
    add_chunk(state, xmp, sizeof xmp,
              find_marker(state, EXIF_MARKER, XMP_PREFIX, sizeof XMP_PREFIX));
}

static void take_metadata(jpeg_reading *state, picture *frame) {
    const bool planar = state->jpeg.raw_data_out, gray = state->jpeg.num_components == 1;
    dctile_metadata metadata = {
        .icc = {state->icc, state->icc_size},
        .exif = find_marker(state, EXIF_MARKER, EXIF_PREFIX, sizeof EXIF_PREFIX)};
    const char *fault = metadata.icc.size ? profile_fault(metadata.icc, gray) : NULL;
    if (fault) {
        report("%s: warning: its ICC profile is left out: %s", state->file->in.name, fault);
        metadata.icc = (dctile_bytes){0};
    }
    /* Without its orientation, a stripped photograph would lie on its side. */
    uint8_t upright[ORIENTATION_EXIF_BYTES];
    const uint8_t orientation = dctile_exif_orientation(metadata.exif);
    exif_of_orientation(orientation, upright);
    if (state->file->options.strip)
        metadata.exif = (dctile_bytes){upright, orientation > 1 ? sizeof upright : 0};
    add_chunks(state);
    metadata.png_chunks = (dctile_bytes){state->chunks.data, state->chunks.size};
    if (planar) {
        metadata.range = DCTILE_RANGE_FULL;
        metadata.matrix = BT601;
        metadata.siting = DCTILE_SITING_CENTER;
    }
    if (picture_set_metadata(frame, &metadata) != DCTILE_OK)
        give_up(state, "out of memory");
    /* A phone's further pictures, such as a gain map, are no frames. */
    state->file->ended = find_marker(state, ICC_MARKER, "MPF", sizeof "MPF").data != NULL;
}

/* ---- A picture ---- */

static bool decode(jpeg_reading *state, picture *frame, problem *why) {
    struct jpeg_decompress_struct *jpeg = &state->jpeg;
    const file_reading *file = state->file;
    jpeg_create_decompress(jpeg);
    jpeg->src = &state->source;
    jpeg->progress = &state->progress;
    jpeg_save_markers(jpeg, EXIF_MARKER, WHOLE_MARKER);
    jpeg_save_markers(jpeg, ICC_MARKER, WHOLE_MARKER);
    jpeg_save_markers(jpeg, JPEG_COM, WHOLE_MARKER);
    jpeg_read_header(jpeg, TRUE);
    if (!check_picture_size(file->in.name, jpeg->image_width, jpeg->image_height,
                            file->options.max_pixels, why))
        return false;
    if (jpeg->out_color_space == JCS_UNKNOWN)
        give_up(state, "its components are not grey, colour or inks");
    jpeg_read_icc_profile(jpeg, &state->icc, &state->icc_size);
    if (jpeg->out_color_space == JCS_CMYK)
        prepare_inks(state);
    const dctile_layout planar = file->options.jpeg_planes ? planar_layout(jpeg) : 0;
    const dctile_layout layout = planar                      ? planar
                                 : jpeg->num_components == 1 ? DCTILE_LAYOUT_GRAY
                                                             : DCTILE_LAYOUT_RGB;
    jpeg->raw_data_out = planar != 0;
    if (picture_resize(frame, &(dctile_format){jpeg->image_width, jpeg->image_height, 8, layout}) !=
        DCTILE_OK)
        give_up(state, "out of memory");
    take_metadata(state, frame);
    jpeg_start_decompress(jpeg);
    (planar ? read_planes : read_rows)(state, frame);
    jpeg_finish_decompress(jpeg);
    return true;
}

/* The state is the caller's, so that it keeps its values through a longjmp(). */
static bool try_to_decode(jpeg_reading *state, picture *frame, problem *why) {
    if (!setjmp(state->escape))
        return decode(state, frame, why);
    return input_check(&state->file->in, why) &&
           FAIL(why, "%s: cannot read this JPEG: %s", state->file->in.name, state->cause);
}

bool jpeg_read_frame(file_reading *file, picture *frame, problem *why) {
    picture passed = {0};
    jpeg_reading state = {.file = file,
                          .begin = file->in.position,
                          .source = {.init_source = do_nothing,
                                     .fill_input_buffer = fill_source,
                                     .skip_input_data = skip_source,
                                     .resync_to_restart = jpeg_resync_to_restart,
                                     .term_source = do_nothing},
                          .progress.progress_monitor = on_progress};
    state.jpeg.err = jpeg_std_error(&state.errors);
    state.errors.error_exit = on_error;
    state.errors.emit_message = on_message;
    frame = frame ? frame : &passed;
    const bool good = try_to_decode(&state, frame, why);
    input_skip(&file->in, state.at_end ? 0 : state.lent - state.source.bytes_in_buffer);
    file->has_pictures = true;
    frame->overflows = false;
    frame->jpeg_bytes = file->in.position - state.begin;
    if (state.inks)
        cmsDeleteTransform(state.inks);
    jpeg_destroy_decompress(&state.jpeg);
    free(state.icc);
    free(state.rows.data);
    free(state.chunks.data);
    picture_free(&passed);
    return good;
}

/* Cameras append all sorts of data to a picture. Only another JPEG straight after it is a frame. */
read_result jpeg_look_ahead(file_reading *file, problem *why) {
    dctile_bytes next;
    if (!file->has_pictures)
        return READ_FRAME;
    next.size = file->ended ? 0 : input_peek(&file->in, strlen(JPEG_MAGIC), &next.data);
    if (next.size && has_text_at(next, 0, JPEG_MAGIC))
        return READ_FRAME;
    /* In a stream, what is no picture may hide later ones. */
    if (next.size && file->index > 1 && !file->numbered)
        return problem_set(why, "%s: what follows frame %" PRIu64 " is not a JPEG", file->in.name,
                           file->index - 1),
               READ_FAILED;
    return input_check(&file->in, why) ? READ_END : READ_FAILED;
}
