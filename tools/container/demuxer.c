/* The packets of a container: the video's in turn, and the others into their queues. */
#include "demuxer.h"

#include "tools/io/interrupts.h"
#include "tools/io/timecode.h"

#include <inttypes.h>
#include <math.h>

/* Muxers put sound this near to its frames, and no codec needs a longer run-in. */
static const double NEAR_SECONDS = 1;
/* A broadcast's clock that leaps further than this has begun again. */
static const double MOST_LEAP_SECONDS = 10, MOST_FALL_SECONDS = 2;

/* ---- The other streams ---- */

bool demuxer_is_side_stream(const demuxer *in, int stream) {
    const AVCodecParameters *own = in->format->streams[stream]->codecpar;
    const bool chapters = in->format->nb_chapters && own->codec_type == AVMEDIA_TYPE_DATA &&
                          own->codec_tag == MKTAG('t', 'e', 'x', 't');
    return stream != in->video->index && own->codec_tag != MKTAG('t', 'm', 'c', 'd') && !chapters;
}

stream_text describe_stream(const AVStream *stream) {
    const AVCodecParameters *own = stream->codecpar;
    const char *kind = ff.av_get_media_type_string(own->codec_type);
    const uint32_t tag = own->codec_tag;
    const char letters[] = {(char)tag, (char)(tag >> 8), (char)(tag >> 16), (char)(tag >> 24), 0};
    const bool by_tag = tag && (!own->codec_id || own->codec_id == AV_CODEC_ID_BIN_DATA);
    stream_text described;
    snprintf(described.text, sizeof described.text, "stream %d (%s, %s)", stream->index,
             kind ? kind : "unknown", by_tag ? letters : ff.avcodec_get_name(own->codec_id));
    return described;
}

bool demuxer_describe_stream(const demuxer *in, int place, stream_text *described) {
    for (int i = 0; i < in->side_count; i++)
        if (demuxer_is_side_stream(in, i) && place-- == 0) {
            *described = describe_stream(in->format->streams[i]);
            return true;
        }
    return false;
}

void companion_free(companion *taken) {
    ff.av_packet_free(&taken->packet);
    free(taken);
}

static double first_seconds(const demuxer *in) {
    return (double)in->first * av_q2d(in->video->time_base);
}

double demuxer_seconds(const demuxer *in, int64_t time, AVRational base) {
    return (double)time * av_q2d(base) - first_seconds(in);
}

/* Packets may come before the first frame, so they are queued on the container's own clock. */
companion *demuxer_take(demuxer *in, int stream, double until, bool begun) {
    const double first = first_seconds(in);
    pthread_mutex_lock(&in->lock);
    companion *next = STAILQ_FIRST(&in->sides[stream].queue);
    if (next && (begun ? next->start - first < until : next->end - first <= until)) {
        STAILQ_REMOVE_HEAD(&in->sides[stream].queue, link);
        next->start -= first;
        next->end -= first;
    } else {
        next = NULL;
    }
    pthread_mutex_unlock(&in->lock);
    return next;
}

static void drop_packets(demuxer *in, int stream, double until) {
    for (companion *old = demuxer_take(in, stream, until, false); old;
         old = demuxer_take(in, stream, until, false))
        companion_free(old);
}

void demuxer_drop_stream(demuxer *in, int stream) {
    in->sides[stream].kept = false;
    if (stream != in->video->index)
        in->format->streams[stream]->discard = AVDISCARD_ALL;
    drop_packets(in, stream, INFINITY);
}

void demuxer_leave_streams(demuxer *in, const file_type *type) {
    for (int i = 0; i < in->side_count; i++) {
        if (in->sides[i].kept)
            report("%s: warning: %s is left out: %s file cannot hold it; write .mkv to keep it",
                   in->file->in.name, describe_stream(in->format->streams[i]).text, type->phrase);
        demuxer_drop_stream(in, i);
    }
}

static int64_t time_of(const AVPacket *packet) {
    return packet->pts != AV_NOPTS_VALUE ? packet->pts : packet->dts;
}

static int enqueue(demuxer *in, AVPacket *packet) {
    side_stream *side = &in->sides[packet->stream_index];
    const double unit = av_q2d(in->format->streams[packet->stream_index]->time_base);
    companion *added = calloc(1, sizeof *added);
    if (added)
        added->packet = ff.av_packet_alloc();
    if (!added || !added->packet) {
        free(added);
        return AVERROR(ENOMEM);
    }
    added->start = time_of(packet) != AV_NOPTS_VALUE ? (double)time_of(packet) * unit
                   : isinf(side->end)                ? 0
                                                     : side->end;
    side->end = added->end = added->start + (double)packet->duration * unit;
    ff.av_packet_move_ref(added->packet, packet);
    pthread_mutex_lock(&in->lock);
    STAILQ_INSERT_TAIL(&side->queue, added, link);
    pthread_mutex_unlock(&in->lock);
    return 0;
}

/* ---- Packets ---- */

static void mend_clock(demuxer *in, AVPacket *packet) {
    const AVStream *stream = in->format->streams[packet->stream_index];
    const enum AVMediaType kind = stream->codecpar->codec_type;
    const double unit = av_q2d(stream->time_base);
    if (packet->dts != AV_NOPTS_VALUE && (stream == in->video || kind == AVMEDIA_TYPE_AUDIO)) {
        const double ahead = (double)packet->dts * unit + in->jump - in->latest;
        if (ahead > MOST_LEAP_SECONDS || ahead < -MOST_FALL_SECONDS)
            in->jump -= ahead;
        in->latest = fmax(in->latest, (double)(packet->dts + packet->duration) * unit + in->jump);
    }
    packet->dts += packet->dts == AV_NOPTS_VALUE ? 0 : llround(in->jump / unit);
    packet->pts += packet->pts == AV_NOPTS_VALUE ? 0 : llround(in->jump / unit);
}

bool demuxer_meet_damage(demuxer *in, uint64_t number, const char *cause, problem *why) {
    const file_reading *file = in->file;
    const char *what = in->ended ? "the file is cut short or damaged at" : "the file is damaged at";
    if (!file->options.conceal && !(file->options.repair && in->ended))
        return FAIL(why, "%s: %s frame %" PRIu64 ": %s; --conceal saves what it can", file->in.name,
                    what, number, cause);
    report("%s: warning: %s frame %" PRIu64 ": %s", file->in.name, what, number, cause);
    in->damaged = true;
    return true;
}

static read_result meet_end(demuxer *in, uint64_t number, int error, libav_text fault,
                            problem *why) {
    const input *bytes = &in->file->in;
    in->ended = true;
    if (!input_check(bytes, why))
        return READ_FAILED;
    if (input_is_growing(bytes) || (!bytes->regular && is_interrupted()))
        return READ_END;
    const bool short_of_index =
        in->is_mov && in->packets < (uint64_t)ff.avformat_index_get_entries_count(in->video);
    if (short_of_index && !bytes->regular && !in->packets)
        return problem_set(
                   why, "%s: this file has its index at its end, so it cannot be read from a pipe",
                   bytes->name),
               READ_FAILED;
    if (!fault.text[0])
        fault = in->early_fault;
    if (!fault.text[0] && error != AVERROR_EOF)
        fault = libav_explain(error);
    if (!fault.text[0] && short_of_index)
        fault = (libav_text){"its index lists more frames"};
    return !fault.text[0] || demuxer_meet_damage(in, number, fault.text, why) ? READ_END
                                                                              : READ_FAILED;
}

/* Reads a packet of any stream. One of the video stays in in->packet. */
static read_result read_packet(demuxer *in, uint64_t number, bool *is_video, problem *why) {
    AVPacket *packet = in->packet;
    ff.av_packet_unref(packet);
    if (in->ended)
        return READ_END;
    libav_take_logged(NULL);
    int error = ff.av_read_frame(in->format, packet);
    /* Matroska's reader passes over damage, and only logs it. */
    libav_text fault = in->is_matroska ? libav_take_logged(in->format) : (libav_text){""};
    if (error >= 0 && packet->flags & AV_PKT_FLAG_CORRUPT && in->io->eof_reached)
        return meet_end(in, number, error, (libav_text){"it ends inside a packet"}, why);
    if (error < 0)
        return meet_end(in, number, error, fault, why);
    const int stream = packet->stream_index;
    *is_video = stream == in->video->index;
    in->packets += *is_video;
    if (*is_video && packet->flags & AV_PKT_FLAG_CORRUPT)
        fault = (libav_text){"a packet is incomplete"};
    if (*is_video && in->early_fault.text[0] && in->timed &&
        demuxer_seconds(in, time_of(packet), in->video->time_base) >
            ((double)in->place.start + 1.5 * (double)in->place.length) * av_q2d(in->base)) {
        fault = in->early_fault;
        in->early_fault.text[0] = 0;
    }
    if (fault.text[0] && !demuxer_meet_damage(in, number, fault.text, why))
        return READ_FAILED;
    if (in->format->iformat->flags & AVFMT_TS_DISCONT)
        mend_clock(in, packet);
    error = stream < in->side_count && in->sides[stream].kept ? enqueue(in, packet) : 0;
    return error < 0   ? problem_set(why, "%s: out of memory", in->file->in.name),
           READ_FAILED : READ_FRAME;
}

read_result demuxer_next_packet(demuxer *in, uint64_t number, problem *why) {
    read_result result = READ_FRAME;
    for (bool is_video = false; result == READ_FRAME && !is_video;)
        result = read_packet(in, number, &is_video, why);
    return result;
}

read_result demuxer_read_on(demuxer *in, double until, problem *why) {
    bool behind = false, is_video = false;
    for (int i = 0; i < in->side_count; i++)
        behind |= in->sides[i].kept && in->sides[i].end - first_seconds(in) < until;
    /* Sound that has ended early would otherwise have the whole file read. */
    const AVPacket *last = in->packet;
    if (!behind ||
        (last->data && last->stream_index == in->video->index &&
         demuxer_seconds(in, time_of(last), in->video->time_base) > until + NEAR_SECONDS))
        return READ_END;
    /* Damage beyond a cut is of no concern. */
    const read_result result = read_packet(in, in->packets, &is_video, why);
    return result == READ_FAILED && !isinf(until) ? READ_END : result;
}

/* ---- Frames ---- */

/* A time within the stream's own rounding of a whole frame is taken as that. */
static int64_t in_own_base(const demuxer *in, int64_t time) {
    const AVRational period = av_inv_q(in->rate);
    const int64_t frames = ff.av_rescale_q(time, in->video->time_base, period);
    const int64_t back = ff.av_rescale_q(frames, period, in->video->time_base);
    return in->base.den != in->video->time_base.den && FFABS((double)back - (double)time) <= 1
               ? ff.av_rescale_q(frames, period, in->base)
               : ff.av_rescale_q(time, in->video->time_base, in->base);
}

void demuxer_place(demuxer *in, int64_t time, int64_t length, bool wanted) {
    const placing before = in->place;
    const bool known = time != AV_NOPTS_VALUE;
    if (!in->timed)
        in->first = known ? time : 0;
    placing *place = &in->place;
    *place = (placing){.orientation = in->orientation};
    if (!in->is_still) {
        place->base = (dctile_ratio){in->base.num, in->base.den};
        place->start = known ? in_own_base(in, av_sat_sub64(time, in->first))
                             : av_sat_add64(before.start, before.length);
        place->length =
            length > 0 ? in_own_base(in, length) : ff.av_rescale_q(1, av_inv_q(in->rate), in->base);
    }
    const double seconds = (double)place->start * av_q2d(in->base), rate = av_q2d(in->rate);
    const double since = (seconds - (double)before.start * av_q2d(in->base)) * rate;
    if (in->damaged && in->timed)
        in->lost = (uint64_t)fmin(fmax(round(since) - 1, 0), UINT32_MAX);
    place->timecode = timecode_after(in->timecode, in->tags.metadata.frame_rate,
                                     (uint64_t)fmin(fmax(round(seconds * rate), 0), 0x1p62));
    in->timed = true;
    in->damaged = false;
    for (int i = 0; !wanted && i < in->side_count; i++)
        drop_packets(in, i, seconds - NEAR_SECONDS);
}

read_result demuxer_next_coded(demuxer *in, uint64_t number, bool wanted, dctile_bytes *frame,
                               uint64_t *offset, problem *why) {
    const AVPacket *packet = in->packet;
    read_result result;
    do /* an edit list may hide frames */
        result = demuxer_next_packet(in, number, why);
    while (result == READ_FRAME && packet->flags & AV_PKT_FLAG_DISCARD);
    if (result != READ_FRAME)
        return result;
    demuxer_place(in, time_of(packet), packet->duration, wanted);
    *frame = (dctile_bytes){packet->data, (size_t)packet->size};
    /* Matroska gives the place of the block, whose head has a track, a time and flags. */
    *offset = (uint64_t)FFMAX(packet->pos, 0) + (in->is_matroska ? 4 : 0);
    return READ_FRAME;
}

placing demuxer_placing(const demuxer *in) {
    return in->place;
}

uint64_t demuxer_take_lost(demuxer *in) {
    const uint64_t lost = in->lost;
    in->lost = 0;
    return lost;
}

dctile_picture demuxer_tags(const demuxer *in) {
    return in->tags;
}

bool demuxer_is_still(const demuxer *in) {
    return in->is_still;
}

/* ---- Seeking ---- */

static int64_t entry_time(const demuxer *in, int entry) {
    return ff.avformat_index_get_entry(in->video, entry)->timestamp;
}

/* The last entry of the index up to a frame, and in *frame its number. MOV lists every frame.
 * Matroska need not, so there the count stops where the entries seem to pass over one. */
static int find_entry(const demuxer *in, uint64_t *frame) {
    const int entries = ff.avformat_index_get_entries_count(in->video);
    const double period = 1 / (av_q2d(in->rate) * av_q2d(in->video->time_base));
    uint64_t shown = 0;
    int found = -1;
    for (int i = 0; i < entries && shown <= *frame; i++) {
        if (!in->is_mov && i &&
            (double)entry_time(in, i) - (double)entry_time(in, i - 1) > 1.5 * period)
            break;
        if (!(ff.avformat_index_get_entry(in->video, i)->flags & AVINDEX_DISCARD_FRAME)) {
            found = i;
            shown++;
        }
    }
    *frame = shown ? shown - 1 : 0;
    return found;
}

/* Only frames that stand alone are sought: elsewhere the index has another order than the picture.
 */
uint64_t demuxer_seek(demuxer *in, uint64_t wanted, uint64_t next) {
    const AVCodecDescriptor *codec = ff.avcodec_descriptor_get(in->video->codecpar->codec_id);
    bool has_sides = false;
    for (int i = 0; i < in->side_count; i++)
        has_sides |= in->sides[i].kept;
    const uint64_t run_in = has_sides ? (uint64_t)ceil(NEAR_SECONDS * av_q2d(in->rate)) : 0;
    if (wanted <= next + run_in || !in->file->in.regular || !(in->is_mov || in->is_matroska) ||
        !codec || !(codec->props & AV_CODEC_PROP_INTRA_ONLY))
        return next;
    /* Matroska's index is read at the first seek. */
    if (ff.av_seek_frame(in->format, in->video->index, in->first, AVSEEK_FLAG_BACKWARD) < 0)
        return next;
    uint64_t frame = wanted - run_in;
    int entry = find_entry(in, &frame);
    if (entry < 0 || ff.av_seek_frame(in->format, in->video->index, entry_time(in, entry),
                                      AVSEEK_FLAG_BACKWARD) < 0)
        frame = entry = 0;
    in->packets = (uint64_t)entry;
    in->ended = in->holds_frame = false;
    in->early_fault.text[0] = 0;
    if (in->decoder)
        ff.avcodec_flush_buffers(in->decoder);
    for (int i = 0; i < in->side_count; i++) {
        drop_packets(in, i, INFINITY);
        in->sides[i].end = -INFINITY;
    }
    return frame;
}
