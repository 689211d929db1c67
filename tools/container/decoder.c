/* Decodes other programs' video and pictures. */
#include "demuxer.h"
#include "pixels.h"
#include "tags.h"
#include "tools/io/tiff.h"
#include "tools/io/timecode.h"

#include <inttypes.h>

enum {
    MOST_THREADS = 16, /* each holds a frame */
    START_BYTES = 12,  /* that pictures of one kind share */
    XYZ_PRIMARIES = 10,
    XYZ_TRANSFER = 17,
};

/* FFmpeg's own decoders for VP8 and VP9 would drop WebM's alpha. */
static const AVCodec *find_decoder(const AVStream *video) {
    const enum AVCodecID codec = video->codecpar->codec_id;
    const char *alpha = find_tag(video->metadata, "alpha_mode");
    if (alpha && !strcmp(alpha, "1") && (codec == AV_CODEC_ID_VP8 || codec == AV_CODEC_ID_VP9))
        return ff.avcodec_find_decoder_by_name(codec == AV_CODEC_ID_VP8 ? "libvpx" : "libvpx-vp9");
    return ff.avcodec_find_decoder(codec);
}

static bool open_decoder(demuxer *in, problem *why) {
    const file_reading *file = in->file;
    const AVCodec *codec = find_decoder(in->video);
    if (!codec)
        return FAIL(why, "%s: FFmpeg has no decoder for %s", file->in.name,
                    describe_stream(in->video).text);
    in->frame = ff.av_frame_alloc();
    in->decoder = ff.avcodec_alloc_context3(codec);
    if (!in->frame || !in->decoder ||
        ff.avcodec_parameters_to_context(in->decoder, in->video->codecpar) < 0)
        return FAIL(why, "%s: out of memory", file->in.name);
    in->decoder->pkt_timebase = in->video->time_base;
    in->decoder->thread_count = in->is_still ? 1 : av_clip(file->options.threads, 1, MOST_THREADS);
    /* Frame threads would hold a live source's frames back. */
    in->decoder->thread_type = FF_THREAD_SLICE | (file->in.regular ? FF_THREAD_FRAME : 0);
    in->decoder->err_recognition = AV_EF_CRCCHECK;
    /* FFmpeg counts the padding of rows too, so the exact check is ours. */
    in->decoder->max_pixels =
        (int64_t)FFMIN(FFMIN(file->options.max_pixels, INT_MAX) + 64 * DCTILE_MAX_SIDE, INT_MAX);
    const int error = ff.avcodec_open2(in->decoder, codec, NULL);
    return error >= 0 || FAIL(why, "%s: cannot decode %s: %s", file->in.name,
                              describe_stream(in->video).text, libav_explain(error).text);
}

/* ---- TIFF, of which FFmpeg decodes the first page alone ---- */

static dctile_bytes bytes_of(const AVPacket *packet) {
    return (dctile_bytes){packet->data, (size_t)packet->size};
}

/* Passes over thumbnails. A page that comes round again ends the file. */
static uint32_t following_page(demuxer *in) {
    const dctile_bytes file = bytes_of(in->packet);
    uint32_t page = in->page;
    do {
        /* Brent's way to find a circle: remember the page at each power of two. */
        in->pages++;
        if (!(in->pages & (in->pages - 1)))
            in->marked_page = page;
        page = tiff_next_page(file, page);
    } while (page && page != in->marked_page && tiff_field(file, page, TIFF_SUBFILE_TYPE) & 1);
    return page == in->marked_page ? 0 : page;
}

static bool take_page(demuxer *in, problem *why) {
    const dctile_bytes file = bytes_of(in->packet);
    const uint32_t kind = tiff_field(file, in->page, TIFF_SAMPLE_FORMAT);
    const uint32_t orientation = tiff_field(file, in->page, TIFF_ORIENTATION);
    in->orientation = orientation > 1 && orientation <= 8 ? (uint8_t)orientation : 0;
    tiff_set_first_page(in->packet->data, in->page);
    return (kind != 2 && kind != 3) ||
           FAIL(why, "%s: its samples are %s, and dctile codes unsigned integers of up to 16 bits",
                in->file->in.name, kind == 3 ? "floating-point" : "signed");
}

/* ---- Frames ---- */

/* A file is read as one picture, whatever follows it. TIFF and JPEG may hold their own start again,
 * in a thumbnail or in Exif. */
static bool holds_more_pictures(const demuxer *in) {
    const dctile_bytes file = bytes_of(in->packet);
    const enum AVCodecID codec = in->decoder->codec_id;
    return in->is_still && codec != AV_CODEC_ID_TIFF && codec != AV_CODEC_ID_MJPEG &&
           file.size > START_BYTES && memmem(file.data + 1, file.size - 1, file.data, START_BYTES);
}

static read_result next_packet(demuxer *in, problem *why) {
    in->page = in->page ? following_page(in) : 0;
    if (!in->page) {
        const read_result result = demuxer_next_packet(in, in->file->index, why);
        if (result == READ_FRAME && holds_more_pictures(in))
            return problem_set(why, "%s: holds several pictures end to end; send it through a pipe",
                               in->file->in.name),
                   READ_FAILED;
        if (result != READ_FRAME || !in->is_still || in->decoder->codec_id != AV_CODEC_ID_TIFF)
            return result;
        in->page = tiff_first_page(bytes_of(in->packet));
    }
    return !in->page || take_page(in, why) ? READ_FRAME : READ_FAILED;
}

/* A broadcast that is joined late begins with packets that nothing can decode. */
static bool meet_error(demuxer *in, int error, problem *why) {
    const libav_text cause = libav_explain(error);
    if (error == AVERROR(ENOMEM) || error == AVERROR_PATCHWELCOME || in->is_still)
        return FAIL(why, "%s: cannot decode frame %" PRIu64 ": %s", in->file->in.name,
                    in->file->index, cause.text);
    return !in->had_key || demuxer_meet_damage(in, in->file->index, cause.text, why);
}

read_result container_look_ahead(file_reading *file, problem *why) {
    demuxer *in = file->container;
    if (!in->decoder && !open_decoder(in, why))
        return READ_FAILED;
    while (!in->holds_frame) {
        int error = ff.avcodec_receive_frame(in->decoder, in->frame);
        in->holds_frame = error >= 0;
        if (error == AVERROR_EOF && in->end_fault.text[0])
            *why = in->end_fault;
        if (error == AVERROR_EOF)
            return in->end_fault.text[0] ? READ_FAILED : READ_END;
        if (error == AVERROR(EAGAIN)) {
            /* The frames that the decoder holds come before a failure to read. */
            const read_result result = next_packet(in, &in->end_fault);
            in->had_key |= result == READ_FRAME && in->packet->flags & AV_PKT_FLAG_KEY;
            if (result != READ_FRAME || in->packet->size)
                error =
                    ff.avcodec_send_packet(in->decoder, result == READ_FRAME ? in->packet : NULL);
            else
                error = 0;
        }
        if (error < 0 && !meet_error(in, error, why))
            return READ_FAILED;
    }
    return READ_FRAME;
}

static void name_losses(demuxer *in, const AVPixFmtDescriptor *described) {
    static const enum AVFrameSideDataType lost[] = {
        AV_FRAME_DATA_A53_CC, AV_FRAME_DATA_DYNAMIC_HDR_PLUS, AV_FRAME_DATA_DOVI_METADATA};
    if (in->warned || !in->file->options.carries)
        return;
    for (size_t i = 0; i < sizeof lost / sizeof *lost; i++)
        if (ff.av_frame_get_side_data(in->frame, lost[i])) {
            report("%s: warning: the video's %s cannot be kept", in->file->in.name,
                   ff.av_frame_side_data_name(lost[i]));
            in->warned = true;
        }
    if (has_sparse_chroma(described) && !in->file->index)
        report("%s: dctile has no sampling like %s, so its chroma samples are repeated",
               in->file->in.name, described->name);
}

static dctile_status take_tags(demuxer *in, const AVPixFmtDescriptor *described, picture *frame) {
    dctile_picture tags = in->tags;
    add_tags_of_frame(in->frame, &tags);
    in->tags.hdr = frame->hdr = tags.hdr; /* a codec may send it with key frames alone */
    const dctile_sampling sampling = frame->geometry.shape.sampling;
    dctile_metadata *metadata = &tags.metadata;
    if (!strncmp(described->name, "yuvj", 4))
        metadata->range = DCTILE_RANGE_FULL;
    if (!strncmp(described->name, "xyz", 3)) {
        metadata->primaries = XYZ_PRIMARIES;
        metadata->transfer = XYZ_TRANSFER;
    }
    if (sampling < DCTILE_SAMPLING_422 || has_sparse_chroma(described))
        metadata->siting = DCTILE_SITING_UNSPECIFIED;
    /* Only planes of one size can be G, B and R. */
    if (sampling == DCTILE_SAMPLING_RGB ||
        (metadata->matrix == DCTILE_MATRIX_IDENTITY && sampling != DCTILE_SAMPLING_444))
        metadata->matrix = 0;
    /* MOV has no range for RGB, and FFmpeg reports that of Y'CbCr all the same. */
    if (sampling == DCTILE_SAMPLING_RGB && in->is_mov)
        metadata->range = DCTILE_RANGE_UNSPECIFIED;
    if (in->is_still && metadata->interlacing == DCTILE_INTERLACING_PROGRESSIVE)
        metadata->interlacing = DCTILE_INTERLACING_UNSPECIFIED;
    return picture_set_metadata(frame, metadata);
}

/* JPEG and H.264 may give an orientation in the frame, and DPX and H.264 a timecode. */
static void place_frame(demuxer *in, bool wanted) {
    const AVFrame *frame = in->frame;
    const AVFrameSideData *matrix = ff.av_frame_get_side_data(frame, AV_FRAME_DATA_DISPLAYMATRIX);
    const char *timecode = find_tag(frame->metadata, "timecode");
    if (matrix && !in->orientation)
        in->orientation = orientation_of_matrix((const int32_t *)matrix->data);
    demuxer_place(in, frame->best_effort_timestamp, 0, wanted);
    if (timecode && !in->place.timecode.present)
        timecode_parse(timecode, &in->place.timecode);
}

bool container_read_frame(file_reading *file, picture *frame, problem *why) {
    demuxer *in = file->container;
    const char *name = file->in.name;
    const read_result ahead = container_look_ahead(file, why);
    if (ahead != READ_FRAME)
        return ahead == READ_END && FAIL(why, "%s: holds no frames", name);
    in->holds_frame = false;
    const AVFrame *decoded = in->frame;
    if (frame && (decoded->decode_error_flags || decoded->flags & AV_FRAME_FLAG_CORRUPT) &&
        !demuxer_meet_damage(in, file->index, "it does not decode whole", why))
        return false;
    place_frame(in, frame != NULL);
    if (!frame)
        return true;
    const AVPixFmtDescriptor *described = ff.av_pix_fmt_desc_get(decoded->format);
    if (pixel_format_fault(described))
        return FAIL(why, "%s: cannot code %s: %s", name, described->name,
                    pixel_format_fault(described));
    if (!check_picture_size(name, decoded->width, decoded->height, file->options.max_pixels, why))
        return false;
    name_losses(in, described);
    dctile_status status = picture_of_frame(decoded, frame);
    if (status == DCTILE_OK && frame->format.depth == 16 && file->options.depth > 8)
        status = picture_resize(frame, &(dctile_format){frame->format.width, frame->format.height,
                                                        file->options.depth, frame->format.layout});
    if (status == DCTILE_OK)
        status = take_tags(in, described, frame);
    if (status != DCTILE_OK)
        return FAIL(why, "%s: %s", name, dctile_status_text(status));
    frame->overflows = exceeds_depth(frame);
    return true;
}
