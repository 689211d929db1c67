/* Packets pass as they are wherever they can. Compressed sound is decoded where the container
 * cannot hold it, and where it has to be cut between two packets and the container cannot hide the
 * rest: at a join, and at the start of decoded output. */
#include "tracks.h"

#include "tags.h"

#include <math.h>

/* A codec's first packets only prime it, and one that is entered in the middle needs as much. */
static const double RUN_IN_PACKETS = 2.1, LEAST_RUN_IN_SECONDS = 0.08;
static const double MILLISECOND = 0.001;

static enum AVMediaType kind_of(const AVStream *stream) {
    return stream->codecpar->codec_type;
}

static bool is_compressed_sound(const AVStream *stream) {
    return kind_of(stream) == AVMEDIA_TYPE_AUDIO && !is_plain_sound(stream->codecpar->codec_id);
}

static double packet_seconds(const AVCodecParameters *own) {
    return own->frame_size > 0 ? (double)own->frame_size / own->sample_rate
                               : LEAST_RUN_IN_SECONDS / RUN_IN_PACKETS;
}

static bool can_hold(const track_list *list, const AVCodecParameters *own) {
    const enum AVCodecID codec = own->codec_id;
    if (own->codec_type == AVMEDIA_TYPE_ATTACHMENT)
        return !list->is_mov;
    if (own->codec_type != AVMEDIA_TYPE_AUDIO && own->codec_type != AVMEDIA_TYPE_SUBTITLE)
        return false;
    /* The MOV muxer knows more codecs of sound, but takes them only for MP4. */
    if (list->is_mov && own->codec_type == AVMEDIA_TYPE_AUDIO)
        return is_plain_sound(codec) || codec == AV_CODEC_ID_AAC || codec == AV_CODEC_ID_AC3 ||
               codec == AV_CODEC_ID_EAC3 || codec == AV_CODEC_ID_ALAC || codec == AV_CODEC_ID_MP3 ||
               codec == AV_CODEC_ID_MP2;
    return (codec != AV_CODEC_ID_AAC || own->extradata_size) &&
           ff.avformat_query_codec(list->format->oformat, codec, FF_COMPLIANCE_NORMAL) == 1;
}

/* By how many seconds a stream begins before the first frame: as it is heard, or with what an edit
 * list hides. */
static double head_start(const demuxer *in, AVStream *stream, bool hidden_too) {
    const AVIndexEntry *entry =
        hidden_too && in->is_mov ? ff.avformat_index_get_entry(stream, 0) : NULL;
    const int64_t start = entry ? entry->timestamp : stream->start_time;

    return start == AV_NOPTS_VALUE || kind_of(stream) != AVMEDIA_TYPE_AUDIO
               ? 0
               : fmax(-demuxer_seconds(in, start, stream->time_base), 0);
}

/* Matroska has no times before 0, so there the frames wait for the whole of the first packet. */
static double lead_for(const track_list *list, AVStream *from, bool passes) {
    const muxer_part *part = &list->part;
    const bool compressed = is_compressed_sound(from);
    const double heard = head_start(part->in, from, false);
    if (compressed && passes && !list->is_mov)
        return ceil((part->cut_start ? packet_seconds(from->codecpar)
                                     : head_start(part->in, from, true)) /
                    MILLISECOND) *
               MILLISECOND;
    const bool only_priming =
        compressed && heard <= RUN_IN_PACKETS * packet_seconds(from->codecpar);
    return part->cut_start || part->joined || only_priming ? 0 : heard;
}

static bool passes_as_packets(const track_list *list, AVStream *from) {
    const muxer_part *part = &list->part;
    if (kind_of(from) != AVMEDIA_TYPE_AUDIO)
        return true;
    return is_compressed_sound(from) && can_hold(list, from->codecpar) && !part->joined &&
           !(list->is_decoded && (part->cut_start || from->codecpar->initial_padding ||
                                  head_start(part->in, from, true) > 0));
}

static bool explain(const track_list *list, const track *own, int error, problem *why) {
    const char *name = list->part.name;
    if (error == AVERROR_INPUT_CHANGED)
        return FAIL(why,
                    "%s: %s has another rate, depth or number of channels than the sound before "
                    "it; give --no-sound, or convert it first",
                    name, own->name.text);
    if (error == AVERROR(ERANGE))
        return FAIL(why, "%s: %s has a gap of over an hour", name, own->name.text);
    return error >= 0 || FAIL(why, "%s: cannot carry %s: %s; --no-sound leaves it out", name,
                              own->name.text, libav_explain(error).text);
}

static int connect_track(const track_list *list, track *own, const AVStream *from) {
    own->from = from->index;
    own->name = describe_stream(from);
    if (!own->samples.stream)
        return 0;
    const bool as_it_is = !is_compressed_sound(from) && can_hold(list, from->codecpar);
    return sound_begin(&own->samples, from, as_it_is);
}

static int add_track(track_list *list, AVStream *from) {
    track *own = &list->all[list->count++];
    const bool passes = passes_as_packets(list, from);
    AVStream *stream = own->stream = ff.avformat_new_stream(list->format, NULL);
    own->name = describe_stream(from);
    if (!stream || (passes && ff.avcodec_parameters_copy(stream->codecpar, from->codecpar) < 0) ||
        !copy_text_tags(from->metadata, &stream->metadata))
        return AVERROR(ENOMEM);
    if (kind_of(from) == AVMEDIA_TYPE_AUDIO || list->is_mov != list->part.in->is_mov)
        stream->codecpar->codec_tag = 0;
    stream->time_base = from->time_base;
    stream->disposition = from->disposition;
    if (!passes)
        own->samples = (sound){.format = list->format, .stream = stream};
    list->lead = fmax(list->lead, lead_for(list, from, passes));
    return connect_track(list, own, from);
}

static track *find_match(const track_list *list, const AVStream *from) {
    for (track *own = list->all; own < list->all + list->count; own++)
        if (own->from < 0 && kind_of(own->stream) == kind_of(from) &&
            (own->samples.stream || own->stream->codecpar->codec_id == from->codecpar->codec_id))
            return own;
    return NULL;
}

/* NULL if the stream can be carried. */
static const char *obstacle(const track_list *list, const AVStream *from) {
    const AVCodecParameters *own = from->codecpar;
    if (kind_of(from) == AVMEDIA_TYPE_VIDEO)
        return "dctile takes one video stream";
    if (kind_of(from) == AVMEDIA_TYPE_AUDIO &&
        (own->sample_rate <= 0 || !own->ch_layout.nb_channels))
        return "its format is unknown";
    if (!can_hold(list, own) &&
        (kind_of(from) != AVMEDIA_TYPE_AUDIO || !ff.avcodec_find_decoder(own->codec_id)))
        return list->is_mov ? "MOV cannot hold it" : "Matroska cannot hold it";
    return list->parts > 1 && !find_match(list, from) ? "the first input has no such stream" : NULL;
}

static bool take_stream(track_list *list, AVStream *from, problem *why) {
    const muxer_part *part = &list->part;
    const stream_text name = describe_stream(from);
    if (obstacle(list, from)) {
        report("%s: warning: %s is left out: %s", part->name, name.text, obstacle(list, from));
        demuxer_drop_stream(part->in, from->index);
        return true;
    }
    if (part->retimed && kind_of(from) != AVMEDIA_TYPE_ATTACHMENT)
        return FAIL(why, "%s: another --frame-rate would put %s out of step; give --no-sound too",
                    part->name, name.text);
    track *own = list->parts > 1 ? find_match(list, from) : &list->all[list->count];
    const int error = list->parts > 1 ? connect_track(list, own, from) : add_track(list, from);
    if (error >= 0 && own->samples.decoder && !list->is_decoded)
        report("%s: %s is stored uncompressed, since %s", part->name, name.text,
               part->joined ? "its packets cannot be joined exactly"
                            : "its packets do not suit the file");
    return explain(list, own, error, why);
}

bool tracks_begin_part(track_list *list, const muxer_part *part, problem *why) {
    const int streams = part->in ? part->in->side_count : 0;
    list->part = *part;
    for (int i = 0; i < list->count; i++)
        list->all[i].from = -1;
    if (!list->parts++)
        list->all = calloc((size_t)streams + 1, sizeof *list->all);
    if (!list->all)
        return FAIL(why, "%s: out of memory", part->name);
    for (int i = 0; i < streams; i++)
        if (part->in->sides[i].kept && !take_stream(list, part->in->format->streams[i], why))
            return false;
    return true;
}

/* ---- Packets ---- */

/* The priming that Matroska's header declares. FFmpeg 5 does so for Opus alone, and leaves it to us
 * to add it to the times. */
static double declared_delay(const AVCodecParameters *own) {
    return own->initial_padding > 0 &&
                   (LIBAVFORMAT_VERSION_MAJOR >= 60 || own->codec_id == AV_CODEC_ID_OPUS)
               ? round((double)own->initial_padding / own->sample_rate / MILLISECOND) * MILLISECOND
               : 0;
}

/* In MOV, sound before 0 is hidden by an edit list. */
static int pass_packet(const track_list *list, track *own, const companion *taken,
                       time_window window) {
    const bool is_sound = kind_of(own->stream) == AVMEDIA_TYPE_AUDIO;
    const double unit = av_q2d(own->stream->time_base);
    const double run_in =
        !is_sound ? 0
        : list->is_mov
            ? fmax(RUN_IN_PACKETS * packet_seconds(own->stream->codecpar), LEAST_RUN_IN_SECONDS)
            : declared_delay(own->stream->codecpar);
    const double added = !list->is_mov && LIBAVFORMAT_VERSION_MAJOR < 60 ? run_in : 0;
    const double end = fmin(taken->end, window.until) + window.shift;
    const double start = fmax(taken->start + window.shift, is_sound ? -INFINITY : list->start);
    if (is_sound ? start < -run_in - unit / 2 : end < start)
        return 0;
    AVPacket *packet = taken->packet;
    const int64_t time = llround(fmin((start + added) / unit, 0x1p60));
    own->last = own->begun ? FFMAX(time, own->last + 1) : time;
    own->begun = true;
    packet->pts = packet->dts = own->last;
    packet->duration = llround(fmin((end - start) / unit, INT_MAX));
    packet->stream_index = own->stream->index;
    packet->flags &= ~AV_PKT_FLAG_DISCARD;
    return ff.av_write_frame(list->format, packet);
}

static int write_track(const track_list *list, track *own, time_window window, bool last) {
    demuxer *in = list->part.in;
    /* A subtitle is due when it begins, and only the end of a part shortens it. */
    const bool when_begun = last || kind_of(own->stream) != AVMEDIA_TYPE_AUDIO;
    const time_window cut = {window.shift, last ? window.until : INFINITY};
    int error = 0;
    while (own->from >= 0 && error >= 0) {
        companion *taken = demuxer_take(in, own->from, window.until, when_begun);
        if (!taken)
            break;
        error = own->samples.stream ? sound_put(&own->samples, in, taken, cut)
                                    : pass_packet(list, own, taken, cut);
        companion_free(taken);
    }
    return error;
}

bool tracks_write(track_list *list, time_window window, bool last, problem *why) {
    for (track *own = list->all; own < list->all + list->count; own++)
        if (!explain(list, own, write_track(list, own, window, last), why))
            return false;
    return true;
}

bool tracks_fill(track_list *list, double until, problem *why) {
    list->start = until;
    for (track *own = list->all; own < list->all + list->count; own++)
        if (own->samples.stream && !explain(list, own, sound_fill(&own->samples, until), why))
            return false;
    return true;
}

bool tracks_have_begun(const track_list *list) {
    for (const track *own = list->all; own < list->all + list->count; own++)
        if (kind_of(own->stream) == AVMEDIA_TYPE_AUDIO && !own->begun && !own->samples.written)
            return false;
    return true;
}

bool tracks_add_chapters(track_list *list, time_window window, problem *why) {
    const demuxer *in = list->part.in;
    AVFormatContext *format = list->format;
    for (unsigned i = 0; in && !list->part.retimed && i < in->format->nb_chapters; i++) {
        const AVChapter *from = in->format->chapters[i];
        const double begin =
            fmax(demuxer_seconds(in, from->start, from->time_base) + window.shift, list->start);
        const double end =
            fmin(demuxer_seconds(in, from->end, from->time_base), window.until) + window.shift;
        if (end - begin < MILLISECOND)
            continue;
        AVChapter *chapter = ff.av_mallocz(sizeof *chapter);
        int count = (int)format->nb_chapters;
        if (!chapter || ff.av_dynarray_add_nofree((void *)&format->chapters, &count, chapter) < 0) {
            ff.av_free(chapter);
            return FAIL(why, "%s: out of memory", list->part.name);
        }
        chapter->id = format->nb_chapters = (unsigned)count;
        chapter->time_base = av_make_q(1, 1000);
        chapter->start = llround(begin / MILLISECOND);
        chapter->end = llround(end / MILLISECOND);
        if (!copy_text_tags(from->metadata, &chapter->metadata))
            return FAIL(why, "%s: out of memory", list->part.name);
    }
    return true;
}

bool tracks_finish(track_list *list, problem *why) {
    for (track *own = list->all; own < list->all + list->count; own++)
        if (own->samples.stream && !explain(list, own, sound_finish(&own->samples), why))
            return false;
    return true;
}

void tracks_free(track_list *list) {
    for (int i = 0; i < list->count; i++)
        sound_free(&list->all[i].samples);
    free(list->all);
}
