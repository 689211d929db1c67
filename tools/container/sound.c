/* Samples are placed by their times, but follow straight on where those are merely imprecise. */
#include "sound.h"

#include <math.h>

static const double JITTER_SECONDS = 0.04, MOST_SILENT_SECONDS = 3600;

enum {
    SILENT_SAMPLES = 4096, /* at a time */
    MILLISECONDS = 1000,
};

bool is_plain_sound(enum AVCodecID codec) {
    return codec == AV_CODEC_ID_PCM_S16LE || codec == AV_CODEC_ID_PCM_S16BE ||
           codec == AV_CODEC_ID_PCM_S24LE || codec == AV_CODEC_ID_PCM_S24BE ||
           codec == AV_CODEC_ID_PCM_S32LE || codec == AV_CODEC_ID_PCM_S32BE ||
           codec == AV_CODEC_ID_PCM_F32LE || codec == AV_CODEC_ID_PCM_F64LE;
}

static int open_decoder(sound *track, const AVStream *from) {
    const AVCodec *codec = ff.avcodec_find_decoder(from->codecpar->codec_id);
    if (!codec)
        return AVERROR_DECODER_NOT_FOUND;
    track->frame = track->frame ? track->frame : ff.av_frame_alloc();
    track->decoder = ff.avcodec_alloc_context3(codec);
    if (!track->frame || !track->decoder ||
        ff.avcodec_parameters_to_context(track->decoder, from->codecpar) < 0)
        return AVERROR(ENOMEM);
    track->decoder->pkt_timebase = from->time_base;
    return ff.avcodec_open2(track->decoder, codec, NULL);
}

int sound_begin(sound *track, const AVStream *from, bool as_it_is) {
    const AVCodecParameters *theirs = from->codecpar;
    AVCodecParameters *ours = track->stream->codecpar;
    ff.avcodec_free_context(&track->decoder);
    track->counting = false;
    const int error = as_it_is ? 0 : open_decoder(track, from);
    if (error < 0)
        return error;
    const enum AVCodecID codec =
        as_it_is ? theirs->codec_id
                 : ff.av_get_pcm_codec(ff.av_get_packed_sample_fmt(track->decoder->sample_fmt), 0);
    if (track->block)
        return codec == ours->codec_id && theirs->sample_rate == ours->sample_rate &&
                       theirs->ch_layout.nb_channels == ours->ch_layout.nb_channels
                   ? 0
                   : AVERROR_INPUT_CHANGED;
    ours->codec_type = AVMEDIA_TYPE_AUDIO;
    ours->codec_id = codec;
    ours->sample_rate = theirs->sample_rate;
    ours->bits_per_coded_sample = ff.av_get_bits_per_sample(codec);
    ours->block_align = ours->bits_per_coded_sample / 8 * theirs->ch_layout.nb_channels;
    track->block = (size_t)ours->block_align;
    return track->block ? ff.av_channel_layout_copy(&ours->ch_layout, &theirs->ch_layout)
                        : AVERROR_DECODER_NOT_FOUND;
}

/* ---- Writing ---- */

static int rate_of(const sound *track) {
    return track->stream->codecpar->sample_rate;
}

static int64_t end_of(const sound *track) {
    return track->written + (int64_t)(track->pending.size / track->block);
}

static int write_pending(sound *track, int64_t samples) {
    const AVRational unit = {1, rate_of(track)}, base = track->stream->time_base;
    const size_t bytes = (size_t)samples * track->block;
    if (!samples)
        return 0;
    AVPacket *packet = ff.av_packet_alloc();
    if (!packet)
        return AVERROR(ENOMEM);
    packet->data = track->pending.data;
    packet->size = (int)bytes;
    packet->pts = packet->dts = ff.av_rescale_q(track->written, unit, base);
    packet->duration = ff.av_rescale_q(samples, unit, base);
    packet->stream_index = track->stream->index;
    packet->flags = AV_PKT_FLAG_KEY;
    const int error = ff.av_write_frame(track->format, packet);
    ff.av_packet_free(&packet);
    track->written += samples;
    track->pending.size -= bytes;
    memmove(track->pending.data, track->pending.data + bytes, track->pending.size);
    return error;
}

/* Packets begin on whole milliseconds, so that Matroska's times are exact. NULL is silence. */
static int append(sound *track, const uint8_t *data, int64_t samples) {
    const size_t at = track->pending.size, bytes = (size_t)samples * track->block;
    if (!buffer_resize(&track->pending, at + bytes))
        return AVERROR(ENOMEM);
    if (data)
        memcpy(track->pending.data + at, data, bytes);
    else
        memset(track->pending.data + at,
               track->stream->codecpar->codec_id == AV_CODEC_ID_PCM_U8 ? 0x80 : 0, bytes);
    AVRational grain;
    ff.av_reduce(&grain.num, &grain.den, rate_of(track), MILLISECONDS, INT_MAX);
    return write_pending(track, (end_of(track) - track->written) / grain.num * grain.num);
}

static int fill_to(sound *track, int64_t sample) {
    int error = (double)(sample - end_of(track)) > MOST_SILENT_SECONDS * rate_of(track)
                    ? AVERROR(ERANGE)
                    : 0;
    while (error >= 0 && end_of(track) < sample)
        error = append(track, NULL, FFMIN(sample - end_of(track), SILENT_SAMPLES));
    return error;
}

static int64_t sample_at(const sound *track, double seconds) {
    return llround(fmin(fmax(seconds * rate_of(track), -0x1p60), 0x1p60));
}

int sound_fill(sound *track, double until) {
    return fill_to(track, sample_at(track, until));
}

static int put_samples(sound *track, const uint8_t *data, int64_t count, double start,
                       time_window window) {
    int64_t first = sample_at(track, start + window.shift);
    if (track->counting && FFABS(first - track->expected) < sample_at(track, JITTER_SECONDS))
        first = track->expected;
    track->counting = true;
    track->expected = first + count;
    const int64_t begin = FFMAX(first, end_of(track)),
                  end = FFMIN(first + count, sample_at(track, window.until + window.shift));
    if (begin >= end)
        return 0;
    const int error = fill_to(track, begin);
    return error < 0 ? error : append(track, data + (begin - first) * track->block, end - begin);
}

/* ---- Decoding ---- */

static int interleave(sound *track) {
    const AVFrame *frame = track->frame;
    const size_t channels = (size_t)frame->ch_layout.nb_channels,
                 bytes = (size_t)ff.av_get_bytes_per_sample(frame->format);
    if (channels * bytes != track->block || frame->sample_rate != rate_of(track))
        return AVERROR_INPUT_CHANGED;
    if (!buffer_resize(&track->interleaved, track->block * (size_t)frame->nb_samples))
        return AVERROR(ENOMEM);
    if (!ff.av_sample_fmt_is_planar(frame->format))
        memcpy(track->interleaved.data, frame->data[0], track->interleaved.size);
    else
        for (size_t i = 0; i < channels * (size_t)frame->nb_samples; i++)
            memcpy(track->interleaved.data + i * bytes,
                   frame->extended_data[i % channels] + i / channels * bytes, bytes);
    return 0;
}

int sound_put(sound *track, const demuxer *in, const companion *taken, time_window window) {
    const AVPacket *packet = taken->packet;
    if (!track->decoder)
        return put_samples(track, packet->data, packet->size / (int64_t)track->block, taken->start,
                           window);
    /* MOV cuts a track within a packet by giving that a shorter length. */
    const int whole = track->decoder->frame_size;
    if (in->is_mov && packet->duration > 0 &&
        sample_at(track, taken->end - taken->start) < whole - whole / 32)
        window.until = fmin(window.until, taken->end);
    int error = packet->size ? ff.avcodec_send_packet(track->decoder, packet) : 0;
    /* A codec that is entered in the middle may refuse the packets of its run-in. */
    if (error == AVERROR_INVALIDDATA && !track->counting)
        return 0;
    while (error >= 0) {
        const AVFrame *frame = track->frame;
        error = ff.avcodec_receive_frame(track->decoder, track->frame);
        if (error >= 0)
            error = interleave(track);
        if (error >= 0)
            error = put_samples(track, track->interleaved.data, frame->nb_samples,
                                frame->pts == AV_NOPTS_VALUE
                                    ? taken->start
                                    : demuxer_seconds(in, frame->pts, track->decoder->pkt_timebase),
                                window);
    }
    return error == AVERROR(EAGAIN) ? 0 : error;
}

int sound_finish(sound *track) {
    return write_pending(track, end_of(track) - track->written);
}

void sound_free(sound *track) {
    ff.avcodec_free_context(&track->decoder);
    ff.av_frame_free(&track->frame);
    free(track->pending.data);
    free(track->interleaved.data);
}
