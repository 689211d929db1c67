/* Writes MOV and Matroska over one of our outputs, and gives each frame its time there.
 *
 * A recording must hold every frame so far at any moment. Matroska does once a cluster is closed.
 * MOV has its index at its end, so a recording or a pipe gets a fragment for each frame. */
#include "pixels.h"
#include "tags.h"
#include "tools/io/timecode.h"
#include "tracks.h"

#include <inttypes.h>
#include <math.h>

enum {
    USUAL_TIME_SCALE = 90000,
    MOST_TIME_SCALE = 240000,
    MOST_PACKET_BYTES = (1 << 28) - 16, /* that FFmpeg reads from Matroska */
};

/* How long a fragmented MOV waits for sound, without which its header would be incomplete. */
static const double MOST_WAIT_SECONDS = 1;

struct muxer {
    output *out;
    output_rules rules;
    problem fault; /* the output's own, behind an error of FFmpeg's */
    AVIOContext *io;
    AVFormatContext *format;
    AVStream *video;
    AVPacket *packet;
    track_list tracks;
    bool fragmented, begun;
    uint64_t frames, flushed;

    dctile_picture tags; /* of the stream, for its numbers alone */
    raw_video raw;
    picture turned, rearranged;

    /* The frame before. Times are in seconds. */
    bool part_begun;
    uint64_t number;
    placing place;
    double start, end;
    double shift;       /* from its input's time to the output's */
    int64_t last, next; /* its start and end in the stream's base */
};

static int write_output(void *own, written_bytes *data, int size) {
    muxer *out = own;
    return output_write(out->out, data, (size_t)size, &out->fault) ? size : AVERROR(EIO);
}

static int64_t seek_output(void *own, int64_t offset, int whence) {
    muxer *out = own;
    return (whence & ~AVSEEK_FORCE) == SEEK_SET &&
                   output_seek(out->out, (uint64_t)offset, &out->fault)
               ? offset
               : AVERROR(ENOSYS);
}

static bool check(const muxer *out, int error, problem *why) {
    if (out->fault.text[0])
        return FAIL(why, "%s", out->fault.text);
    return error >= 0 ||
           FAIL(why, "%s: cannot write: %s", output_name(out->out), libav_explain(error).text);
}

muxer *muxer_open(const char *path, output_rules rules, problem *why) {
    if (!libav_load(path, why))
        return NULL;
    muxer *out = calloc(1, sizeof *out);
    if (!out) {
        problem_set(why, "%s: out of memory", path);
        return NULL;
    }
    rules.check = check_same_type;
    out->rules = rules;
    out->out = output_open(path, rules, why);
    if (out->out) {
        const bool piped = output_is_stream(out->out), is_mov = rules.type == type_named("mov");
        ff.avformat_alloc_output_context2(&out->format, NULL, rules.type->muxer, NULL);
        out->io = libav_open_io(out, NULL, write_output, piped ? NULL : seek_output);
        out->packet = ff.av_packet_alloc();
        out->video = out->format ? ff.avformat_new_stream(out->format, NULL) : NULL;
        out->fragmented = is_mov && (piped || rules.recording);
        out->tracks =
            (track_list){.format = out->format, .is_mov = is_mov, .is_decoded = !rules.coded};
        if (out->io && out->packet && out->video)
            return out;
        problem_set(why, "%s: out of memory", path);
    }
    muxer_close(out, false, why);
    return NULL;
}

static bool copy_from_first_input(muxer *out, const muxer_part *part) {
    static const enum AVPacketSideDataType kept[] = {AV_PKT_DATA_SPHERICAL, AV_PKT_DATA_STEREO3D};
    for (size_t i = 0, size; i < sizeof kept / sizeof *kept; i++) {
        const void *data = stream_side_data(part->in->video, kept[i], &size);
        if (data && !add_side_data(out->video, kept[i], data, size))
            return false;
    }
    return part->strip || (copy_text_tags(part->in->format->metadata, &out->format->metadata) &&
                           copy_text_tags(part->in->video->metadata, &out->video->metadata));
}

bool muxer_begin_part(muxer *out, const muxer_part *part, problem *why) {
    out->part_begun = false;
    return (out->tracks.parts || !part->in || copy_from_first_input(out, part) ||
            FAIL(why, "%s: out of memory", part->name)) &&
           tracks_begin_part(&out->tracks, part, why);
}

/* ---- Pixels ---- */

bool muxer_turns(uint8_t orientation) {
    return orientation > 1 && !SINCE_FFMPEG_6_1;
}

/* The picture as the stream holds it, or NULL. */
static const picture *arrange(muxer *out, const muxer_frame *frame, problem *why) {
    const picture *pixels = frame->pixels;
    const dctile_shape shape = pixels->geometry.shape;
    const char *name = output_name(out->out);
    dctile_status status = DCTILE_OK;
    const raw_video raw = raw_video_for(shape);
    if (!raw.tag || (out->begun && raw.tag != out->raw.tag)) {
        const pixel_format own = pixel_format_of_shape(&shape);
        problem_set(why, "%s: frame %" PRIu64 " is %s, which %s; see --pix-fmt", name,
                    frame->number, pixel_format_spell(&own).text,
                    raw.tag ? "those before it are not" : "Matroska cannot hold uncompressed");
        return NULL;
    }
    out->raw = raw;
    if (muxer_turns(frame->place.orientation)) {
        status = picture_turn(pixels, frame->place.orientation, &out->turned);
        pixels = &out->turned;
    }
    const bool green_first = raw.pixels.layout == DCTILE_LAYOUT_RGB_PLANAR ||
                             raw.pixels.layout == DCTILE_LAYOUT_RGBA_PLANAR;
    if (status == DCTILE_OK && (green_first || pixels->format.layout != raw.pixels.layout ||
                                shape.depth != raw.pixels.depth)) {
        status = picture_rearrange(pixels, raw.pixels.layout, raw.pixels.depth, &out->rearranged);
        pixels = &out->rearranged;
    }
    if (status == DCTILE_OK && green_first)
        put_green_first(&out->rearranged);
    if (status != DCTILE_OK)
        problem_set(why, "%s: frame %" PRIu64 ": %s", name, frame->number,
                    dctile_status_text(status));
    return status == DCTILE_OK ? pixels : NULL;
}

/* Decoded frames have no tags of their own. */
static bool suits_stream(const muxer *out, const dctile_picture *tags) {
    const dctile_metadata *own = &tags->metadata, *first = &out->tags.metadata;
    return tags->format.width == out->tags.format.width &&
           tags->format.height == out->tags.format.height && own->range == first->range &&
           own->matrix == first->matrix && own->primaries == first->primaries &&
           own->transfer == first->transfer;
}

/* ---- The header ---- */

static AVRational rate_of(const dctile_picture *tags) {
    const dctile_ratio own = tags->metadata.frame_rate;
    AVRational rate = {USUAL_FRAME_RATE, 1};
    if (own.numerator)
        ff.av_reduce(&rate.num, &rate.den, own.numerator, own.denominator, MOST_TIME_SCALE);
    return rate.num ? rate : av_make_q(1, MOST_TIME_SCALE);
}

/* The input's own, if that holds whole frames and is not too fine for MOV's 32 bits. */
static int time_scale(const placing *place, AVRational rate) {
    const uint32_t own = place->base.numerator == 1 ? place->base.denominator : 0;
    return own >= 1000 && own <= MOST_TIME_SCALE && (int64_t)own * rate.den % rate.num == 0
               ? (int)own
               : rate.num * FFMAX(USUAL_TIME_SCALE / rate.num, 1);
}

static bool describe_video(muxer *out, const muxer_frame *frame) {
    AVStream *video = out->video;
    AVCodecParameters *own = video->codecpar;
    const bool coded = out->rules.coded, is_mov = out->tracks.is_mov;
    own->codec_type = AVMEDIA_TYPE_VIDEO;
    own->codec_id = coded ? AV_CODEC_ID_NONE : AV_CODEC_ID_RAWVIDEO;
    own->codec_tag = coded ? DCTILE_TAG : out->raw.tag;
    own->format = coded ? AV_PIX_FMT_NONE : out->raw.format;
    own->width = (int)out->tags.format.width;
    own->height = (int)out->tags.format.height;
    video->avg_frame_rate = video->r_frame_rate = rate_of(&out->tags);
    video->time_base = av_make_q(1, time_scale(&frame->place, video->avg_frame_rate));
    video->disposition = AV_DISPOSITION_DEFAULT;
    const timecode_text timecode = timecode_spell(frame->place.timecode);
    const uint8_t orientation = frame->place.orientation;
    return put_tags(&out->tags, video) &&
           ff.av_dict_set(&video->metadata, "encoder", coded ? "dctile" : DECODED_MARK, 0) >= 0 &&
           (!timecode.text[0] ||
            (ff.av_dict_set(&video->metadata, "timecode", timecode.text, 0) >= 0 &&
             (is_mov ||
              ff.av_dict_set(&out->format->metadata, "timecode", timecode.text, 0) >= 0))) &&
           (orientation <= 1 || (!coded && muxer_turns(orientation)) ||
            put_orientation(orientation, is_mov || SINCE_FFMPEG_6_1, video));
}

static bool write_header(muxer *out, const muxer_frame *frame, problem *why) {
    const dctile_metadata *metadata = &out->tags.metadata;
    AVFormatContext *format = out->format;
    if (!describe_video(out, frame))
        return FAIL(why, "%s: out of memory", output_name(out->out));
    format->pb = out->io;
    format->flags |= AVFMT_FLAG_BITEXACT; /* the same input gives the same file */
    format->avoid_negative_ts = AVFMT_AVOID_NEG_TS_DISABLED;
    char flags[80];
    snprintf(flags, sizeof flags, "+use_metadata_tags%s%s",
             metadata->matrix || metadata->primaries || metadata->transfer ? "+write_colr" : "",
             out->fragmented ? "+frag_custom+delay_moov" : "");
    /* Each muxer takes the options that it knows. */
    AVDictionary *options = NULL;
    int error = ff.av_dict_set(&options, "movflags", flags, 0);
    error |= ff.av_dict_set_int(&options, "movie_timescale", out->video->time_base.den, 0);
    error |= ff.av_dict_set(&options, "write_crc32", "0", 0);
    libav_take_logged(NULL);
    error = error < 0 ? AVERROR(ENOMEM) : ff.avformat_init_output(format, &options);
    ff.av_dict_free(&options);
    /* That drops a tag of uncompressed video that AVI lacks, though Matroska takes any. */
    out->video->codecpar->codec_tag = out->rules.coded ? DCTILE_TAG : out->raw.tag;
    if (error >= 0)
        error = ff.avformat_write_header(format, NULL);
    out->begun = error >= 0;
    return check(out, error, why);
}

/* ---- Frames ---- */

static double seconds_of(const placing *place, int64_t time) {
    return (double)time * ratio_value(place->base);
}

/* A frame that is later than the one before keeps its distance from it. Any other begins where that
 * ends, after the frames that were lost between them. */
static void advance_clock(muxer *out, const muxer_frame *frame) {
    const placing *place = &frame->place, *before = &out->place;
    const double period = 1 / av_q2d(rate_of(&frame->tags));
    const bool later = out->part_begun && place->base.numerator &&
                       !memcmp(&place->base, &before->base, sizeof place->base) &&
                       place->start > before->start;
    if (later)
        out->start +=
            (double)((uint64_t)place->start - (uint64_t)before->start) * ratio_value(place->base);
    else if (out->part_begun)
        out->start = out->end + (double)(frame->number - out->number - 1) * period;
    else
        out->start = out->frames ? out->end : out->tracks.lead;
    out->end = out->start + (place->length > 0 ? seconds_of(place, place->length) : period);
    out->shift = out->start - seconds_of(place, place->start);
    out->place = *place;
    out->number = frame->number;
}

static int64_t ticks_of(const muxer *out, double seconds) {
    return llround(fmin(seconds / av_q2d(out->video->time_base), 0x1p60));
}

static int write_video(muxer *out, dctile_bytes bytes) {
    AVPacket *packet = out->packet;
    packet->data = (uint8_t *)bytes.data;
    packet->size = (int)bytes.size;
    packet->pts = packet->dts = FFMAX(ticks_of(out, out->start), out->frames ? out->last + 1 : 0);
    packet->duration = av_clip64(ticks_of(out, out->end) - packet->pts, 1, INT_MAX);
    packet->flags = AV_PKT_FLAG_KEY;
    /* A fragment would otherwise be moved to the end of the one before. */
    if (out->fragmented && out->flushed && packet->pts != out->next)
        ff.av_opt_set(out->format->priv_data, "movflags", "+frag_discont", 0);
    out->last = packet->pts;
    out->next = packet->pts + packet->duration;
    out->frames++;
    return ff.av_write_frame(out->format, packet);
}

/* A cluster for each frame also confines damage to that frame. */
static bool flush(muxer *out, problem *why) {
    const bool waits = !out->flushed && !tracks_have_begun(&out->tracks) &&
                       out->end - out->tracks.lead < MOST_WAIT_SECONDS;
    if (out->tracks.is_mov && (!out->fragmented || waits))
        return true;
    int error = ff.av_write_frame(out->format, NULL);
    if (error >= 0 && out->fragmented && !out->flushed) /* that was only the header */
        error = ff.av_write_frame(out->format, NULL);
    ff.avio_flush(out->io);
    const uint64_t frames = out->frames - out->flushed;
    out->flushed = out->frames;
    return check(out, error, why) && output_end_frames(out->out, frames, why);
}

static time_window window_so_far(const muxer *out) {
    return (time_window){out->shift, out->end - out->shift};
}

/* A pipe's header is all that can hold chapters, and its end is not yet known. */
static bool has_early_chapters(const muxer *out) {
    return output_is_stream(out->out) || out->fragmented;
}

bool muxer_put(muxer *out, const muxer_frame *frame, problem *why) {
    const char *name = output_name(out->out);
    const picture *pixels = frame->pixels ? arrange(out, frame, why) : NULL;
    if (frame->pixels && !pixels)
        return false;
    const dctile_picture tags = pixels == NULL ? frame->tags : picture_describe(pixels);
    const dctile_bytes bytes =
        pixels ? (dctile_bytes){pixels->samples.data, pixels->samples.size} : frame->coded;
    if (bytes.size > (out->tracks.is_mov ? INT_MAX / 2 : MOST_PACKET_BYTES))
        return FAIL(why, "%s: frame %" PRIu64 " has %zu bytes, too many for this type of file",
                    name, frame->number, bytes.size);
    if (pixels && out->begun && !suits_stream(out, &tags))
        return FAIL(why,
                    "%s: frame %" PRIu64 " differs in size or colour from those before it; choose "
                    "frames with --frames",
                    name, frame->number);
    advance_clock(out, frame);
    if (!out->begun) {
        out->tags = tags;
        out->tags.hdr = frame->tags.hdr;
        out->tags.metadata.frame_rate = frame->tags.metadata.frame_rate;
        if ((has_early_chapters(out) &&
             !tracks_add_chapters(&out->tracks, (time_window){out->shift, INFINITY}, why)) ||
            !write_header(out, frame, why))
            return false;
    } else if (!out->part_begun && !tracks_fill(&out->tracks, out->start, why)) {
        return false;
    }
    out->part_begun = true;
    if (!check(out, write_video(out, bytes), why))
        return false;
    const bool good = tracks_write(&out->tracks, window_so_far(out), false, why);
    return check(out, 0, why) && good && flush(out, why);
}

bool muxer_end_part(muxer *out, bool cut_end, problem *why) {
    demuxer *in = out->tracks.part.in;
    const time_window window = cut_end ? window_so_far(out) : (time_window){out->shift, INFINITY};
    bool good = true;
    for (read_result more = READ_FRAME; in && out->part_begun && good && more == READ_FRAME;) {
        more = demuxer_read_on(in, window.until, why);
        good = more != READ_FAILED && tracks_write(&out->tracks, window, true, why);
    }
    good = good && (has_early_chapters(out) || tracks_add_chapters(&out->tracks, window, why));
    out->tracks.part.in = NULL;
    return check(out, 0, why) && good;
}

static bool finish(muxer *out, problem *why) {
    return tracks_finish(&out->tracks, why) && check(out, ff.av_write_trailer(out->format), why) &&
           output_end_frames(out->out, out->frames - out->flushed, why);
}

bool muxer_close(muxer *out, bool keep, problem *why) {
    if (!out)
        return false;
    if (keep)
        keep = finish(out, why);
    else if (out->begun && out->rules.recording && !out->fault.text[0])
        finish(out, &(problem){""});
    tracks_free(&out->tracks);
    ff.av_packet_free(&out->packet);
    ff.avformat_free_context(out->format);
    libav_close_io(&out->io);
    picture_free(&out->turned);
    picture_free(&out->rearranged);
    keep = output_close(out->out, keep, why);
    free(out);
    return keep;
}
