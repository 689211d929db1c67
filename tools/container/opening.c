/* Opens a container over one of our inputs, chooses its video, and learns what the header says. */
#include "demuxer.h"
#include "tags.h"
#include "tools/io/timecode.h"

#include <math.h>

enum {
    SALVAGE_BYTES = 1 << 22, /* that are searched for a first frame */
    PIECE_BYTES = 1 << 16,
    MILLISECONDS = 1000, /* Matroska's unit */
    FINEST_BASE = 1000000,
};

static int read_input(void *own, uint8_t *data, int size) {
    input *in = own;
    const size_t got = input_read_some(in, data, (size_t)size);
    return got ? (int)got : in->error ? AVERROR(in->error) : AVERROR_EOF;
}

static int64_t seek_input(void *own, int64_t offset, int whence) {
    input *in = own;
    if (whence & AVSEEK_SIZE)
        return (int64_t)in->size;
    return (whence & ~AVSEEK_FORCE) == SEEK_SET && input_seek(in, (uint64_t)offset)
               ? offset
               : AVERROR(EINVAL);
}

static bool refuse_content(const file_reading *file, problem *why) {
    if (!input_check(&file->in, why))
        return false;
    if (file->type->phrase)
        return FAIL(why, "%s: this is %s file, which dctile cannot read", file->in.name,
                    file->type->phrase);
    return FAIL(why,
                "%s: not a PNG, Y4M or .dcti file, nor one that FFmpeg knows; raw video needs "
                "--size and --pix-fmt",
                file->in.name);
}

static bool open_format(demuxer *in, problem *why) {
    input *bytes = &in->file->in;
    const AVInputFormat *kind = NULL;
    in->io = libav_open_io(bytes, read_input, NULL, bytes->regular ? seek_input : NULL);
    in->packet = ff.av_packet_alloc();
    in->format = ff.avformat_alloc_context();
    if (!in->io || !in->packet || !in->format)
        return FAIL(why, "%s: out of memory", bytes->name);
    if (ff.av_probe_input_buffer2(in->io, &kind, "", NULL, 0, 0) <
        (in->file->type->phrase ? 1 : AVPROBE_SCORE_RETRY))
        return refuse_content(in->file, why);
    in->is_mov = !strncmp(kind->name, "mov,", 4);
    in->is_matroska = !strncmp(kind->name, "matroska,", 9);
    in->is_still = in->file->numbered || strstr(kind->name, "_pipe") != NULL;
    in->format->pb = in->io;
    in->format->fps_probe_size = in->is_matroska && !bytes->regular ? 0 : -1;
    /* A playlist would otherwise have other files, or addresses on the network, opened. */
    ff.av_opt_set(in->format, "protocol_whitelist", "none", 0);
    const int error = ff.avformat_open_input(&in->format, "", kind, NULL);
    if (error >= 0 || !input_check(bytes, why))
        return error >= 0;
    return FAIL(why, "%s: this is %s file, but it cannot be read: %s", bytes->name,
                in->file->type->phrase ? in->file->type->phrase : "another program's",
                libav_explain(error).text);
}

static AVStream *find_coded_video(const AVFormatContext *format) {
    for (unsigned i = 0; i < format->nb_streams; i++)
        if (format->streams[i]->codecpar->codec_tag == DCTILE_TAG)
            return format->streams[i];
    return NULL;
}

/* FFmpeg would read seconds of a codec that it does not know, hoping to learn of it. So ours passes
 * for uncompressed while the other streams are examined. What that fails on, reading meets. */
static bool examine_beside_coded(demuxer *in, problem *why) {
    AVCodecParameters *own = in->video->codecpar, *saved = ff.avcodec_parameters_alloc();
    const char *name = in->file->in.name;
    own->codec_id = AV_CODEC_ID_RAWVIDEO;
    own->format = AV_PIX_FMT_GRAY8;
    bool good = saved && ff.avcodec_parameters_copy(saved, own) >= 0;
    if (good && !in->file->numbered) {
        ff.avformat_find_stream_info(in->format, NULL);
        good = ff.avcodec_parameters_copy(own, saved) >= 0;
    }
    ff.avcodec_parameters_free(&saved);
    if (in->file->numbered)
        return FAIL(why, "%s: MOV and Matroska files are not numbered; join them with copy", name);
    return good || FAIL(why, "%s: out of memory", name);
}

static AVStream *find_best_video(const demuxer *in) {
    const int best = ff.av_find_best_stream(in->format, AVMEDIA_TYPE_VIDEO, -1, -1, NULL, 0);
    return best >= 0 ? in->format->streams[best] : NULL;
}

/* FFmpeg reads a picture by the size of its file, which a pipe lacks. Where it has a parser that
 * finds a picture's end, it can take pieces. Otherwise the picture is all that the pipe gives. */
static void size_piped_picture(const demuxer *in, const AVStream *video) {
    input *bytes = &in->file->in;
    const uint8_t *rest;
    AVCodecParserContext *parser = ff.av_parser_init(video->codecpar->codec_id);
    const uint64_t size =
        parser ? PIECE_BYTES : bytes->position + input_peek(bytes, INT_MAX / 2, &rest);
    ff.av_parser_close(parser);
    ff.av_opt_set_int(in->format->priv_data, "frame_size", (int64_t)size, 0);
}

static bool examine_foreign(demuxer *in, problem *why) {
    const file_reading *file = in->file;
    const AVStream *listed = find_best_video(in);
    if (listed && listed->codecpar->width > 0 && listed->codecpar->height > 0 &&
        !check_picture_size(file->in.name, listed->codecpar->width, listed->codecpar->height,
                            file->options.max_pixels, why))
        return false;
    /* Examining replaces the container's colour with the codec's, even where that has none. */
    if (listed)
        add_tags_of_stream(listed, &in->tags);
    if (listed && in->is_still && !file->in.regular)
        size_piped_picture(in, listed);
    /* It also decodes, which would double the time for a picture. */
    if (!in->is_still)
        ff.avformat_find_stream_info(in->format, NULL);
    in->video = find_best_video(in);
    if (in->video != listed)
        in->tags = dctile_picture_default();
    return in->video || FAIL(why, "%s: holds no video", file->in.name);
}

static bool choose_video(demuxer *in, problem *why) {
    in->tags = dctile_picture_default();
    in->video = find_coded_video(in->format);
    in->file->coded = in->video != NULL;
    return (in->video ? examine_beside_coded : examine_foreign)(in, why);
}

/* Matroska's rates come from a length in nanoseconds, so 60000/1001 reads as 19001/317. */
static AVRational find_rate(const demuxer *in) {
    const AVRational rate = ff.av_guess_frame_rate(in->format, in->video, NULL);
    if (rate.num <= 0 || rate.den <= 0)
        return av_make_q(USUAL_FRAME_RATE, 1);
    const double whole = av_q2d(rate) * 1.001;
    return whole < 1000 && fabs(whole - round(whole)) < 1e-5 * whole
               ? av_make_q((int)round(whole) * 1000, 1001)
               : rate;
}

/* Where the stream counts in milliseconds, a finer base holds both those and whole frames. */
static AVRational find_base(AVRational own, AVRational rate) {
    AVRational finer;
    ff.av_reduce(&finer.num, &finer.den, rate.num, MILLISECONDS, INT_MAX);
    return own.num == 1 && own.den == MILLISECONDS && finer.num <= FINEST_BASE / MILLISECONDS
               ? av_make_q(1, finer.num * MILLISECONDS)
               : own;
}

static void find_timecode(demuxer *in) {
    const char *text = find_tag(in->video->metadata, "timecode");
    if (!text)
        text = find_tag(in->format->metadata, "timecode");
    for (unsigned i = 0; !text && i < in->format->nb_streams; i++)
        text = find_tag(in->format->streams[i]->metadata, "timecode");
    if (text && !(timecode_parse(text, &in->timecode) &&
                  timecode_suits(in->timecode, in->tags.metadata.frame_rate)))
        report("%s: warning: the timecode '%s' does not suit the frame rate, and is left out",
               in->file->in.name, text);
}

static uint64_t count_frames(const demuxer *in) {
    if (in->is_still)
        return in->file->in.regular;
    if (!in->file->in.regular)
        return 0;
    if (in->is_mov)
        return (uint64_t)ff.avformat_index_get_entries_count(in->video);
    const double frames = round((double)in->format->duration / AV_TIME_BASE * av_q2d(in->rate));
    return frames > 0 && frames < UINT32_MAX ? (uint64_t)frames : 0;
}

static bool learn_streams(demuxer *in, problem *why) {
    add_tags_of_stream(in->video, &in->tags);
    in->orientation = orientation_of_stream(in->video);
    in->rate = find_rate(in);
    in->base = find_base(in->video->time_base, in->rate);
    if (!in->is_still)
        in->tags.metadata.frame_rate = (dctile_ratio){in->rate.num, in->rate.den};
    find_timecode(in);
    in->file->expected_frames = count_frames(in);
    in->sides = calloc(in->format->nb_streams, sizeof *in->sides);
    if (!in->sides)
        return FAIL(why, "%s: out of memory", in->file->in.name);
    in->side_count = (int)in->format->nb_streams;
    for (int i = 0; i < in->side_count; i++) {
        STAILQ_INIT(&in->sides[i].queue);
        in->sides[i].kept =
            in->file->options.carries && !in->is_still && demuxer_is_side_stream(in, i);
        in->sides[i].end = -INFINITY;
        if (!in->sides[i].kept && i != in->video->index)
            in->format->streams[i]->discard = AVDISCARD_ALL;
    }
    return true;
}

static demuxer *new_demuxer(file_reading *file) {
    file->container = calloc(1, sizeof *file->container);
    if (file->container)
        *file->container =
            (demuxer){.file = file, .lock = PTHREAD_MUTEX_INITIALIZER, .latest = NAN};
    return file->container;
}

/* A MOV file has its index at its end, so a cut one cannot be opened. Our frames can be found
 * without it. */
static bool salvage(file_reading *file) {
    dctile_bytes head = {0};
    container_end(file);
    if (file->type->muxer && file->in.regular && !file->numbered && input_seek(&file->in, 0))
        head.size = input_peek(&file->in, SALVAGE_BYTES, &head.data);
    dctile_search search = {.end = head.size};
    file->coded = file->salvaged = dctile_find_frame(head.data, head.size, &search) == DCTILE_OK;
    return file->salvaged;
}

bool container_begin(file_reading *file, problem *why) {
    if (!libav_load(file->in.name, why))
        return false;
    libav_take_logged(NULL);
    demuxer *in = new_demuxer(file);
    if (!in)
        return FAIL(why, "%s: out of memory", file->in.name);
    if (!open_format(in, why) || !choose_video(in, why))
        return salvage(file);
    /* A cut or damaged Matroska file complains only once, which may have been just now. */
    in->early_fault = in->is_matroska ? libav_take_logged(in->format) : (libav_text){""};
    return learn_streams(in, why);
}

void container_end(file_reading *file) {
    demuxer *in = file->container;
    if (!in)
        return;
    for (int i = 0; i < in->side_count; i++)
        demuxer_drop_stream(in, i);
    free(in->sides);
    ff.av_frame_free(&in->frame);
    ff.avcodec_free_context(&in->decoder);
    ff.av_packet_free(&in->packet);
    ff.avformat_close_input(&in->format);
    libav_close_io(&in->io);
    free(in);
    file->container = NULL;
}

bool container_is_ours(const char *path, bool coded) {
    file_reading file = {.type = type_named("mov")};
    problem why;
    bool ours = false;
    if (input_open(&file.in, path, NULL, &why) && libav_load(path, &why) && new_demuxer(&file)) {
        if (!open_format(file.container, &why)) {
            ours = coded && salvage(&file);
        } else {
            const AVFormatContext *format = file.container->format;
            const char *mark =
                format->nb_streams ? find_tag(format->streams[0]->metadata, "encoder") : NULL;
            ours = coded ? find_coded_video(format) != NULL : mark && !strcmp(mark, DECODED_MARK);
        }
    }
    container_end(&file);
    input_close(&file.in);
    return ours;
}
