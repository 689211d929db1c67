/* A track of uncompressed sound, which is counted in samples and so can be cut at any. Other sound
 * is decoded into one where its packets could not be kept. Gaps become silence. */
#ifndef DCTILE_CONTAINER_SOUND_H
#define DCTILE_CONTAINER_SOUND_H

#include "demuxer.h"

/* The functions give 0 or one of FFmpeg's error codes. */
typedef struct sound {
    AVFormatContext *format;
    AVStream *stream;
    size_t block;        /* the bytes of a sample in all channels */
    int64_t written;     /* samples */
    byte_buffer pending; /* those that follow */

    /* Of the present input. */
    AVCodecContext *decoder; /* or NULL */
    AVFrame *frame;
    byte_buffer interleaved;
    bool counting;    /* `expected` is known */
    int64_t expected; /* where its next samples fall in the output */
} sound;

/* How an input's times become the output's, in seconds. */
typedef struct time_window {
    double shift;
    double until; /* in the input; later sound is cut off */
} time_window;

bool is_plain_sound(enum AVCodecID codec);

/* Begins an input, and decodes it unless `as_it_is`. The first one sets the stream's format, and a
 * later one that differs gives AVERROR_INPUT_CHANGED. */
int sound_begin(sound *track, const AVStream *from, bool as_it_is);

int sound_put(sound *track, const demuxer *in, const companion *taken, time_window window);

/* Adds silence up to a time of the output. */
int sound_fill(sound *track, double until);

/* Writes what is pending. */
int sound_finish(sound *track);
void sound_free(sound *track);

#endif
