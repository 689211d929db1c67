/* The streams beside an output's video: which are carried, and how they follow cuts and joins. */
#ifndef DCTILE_CONTAINER_TRACKS_H
#define DCTILE_CONTAINER_TRACKS_H

#include "sound.h"

typedef struct track {
    AVStream *stream;
    int from;         /* the present input's stream, or -1 */
    stream_text name; /* of that */
    sound samples;    /* in use if it has the stream; otherwise packets pass as they are */
    bool begun;
    int64_t last; /* the time of the last packet that passed */
} track;

/* Set the first three, and the rest to zeros. */
typedef struct track_list {
    AVFormatContext *format;
    bool is_mov, is_decoded;
    track *all;
    int count, parts;
    muxer_part part;
    double start; /* of the part, in the output */
    double lead;  /* seconds by which the first frame has to follow the start of the file */
} track_list;

/* The first part adds the streams, and later ones are matched to those. What cannot be carried is
 * named. */
bool tracks_begin_part(track_list *list, const muxer_part *part, problem *why);

/* Makes the sound reach a time of the output, where a later part begins. */
bool tracks_fill(track_list *list, double until, problem *why);

/* Writes the packets that have come and that end within the window, or with `last` that begin in
 * it. */
bool tracks_write(track_list *list, time_window window, bool last, problem *why);

/* Whether every track of sound has had a packet. */
bool tracks_have_begun(const track_list *list);

/* Adds those of the part's chapters that reach into the window. */
bool tracks_add_chapters(track_list *list, time_window window, problem *why);

bool tracks_finish(track_list *list, problem *why);
void tracks_free(track_list *list);

#endif
