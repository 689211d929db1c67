/* A demuxer from the inside. opening.c sets it up, demuxer.c reads its packets and keeps its time,
 * and decoder.c turns other programs' packets into pictures. */
#ifndef DCTILE_CONTAINER_DEMUXER_H
#define DCTILE_CONTAINER_DEMUXER_H

#include "libav.h"

#include <pthread.h>
#include <sys/queue.h>

/* A packet of a stream beside the video. Its times are in seconds from the first frame. */
typedef struct companion {
    AVPacket *packet;
    double start, end;
    STAILQ_ENTRY(companion) link;
} companion;

typedef struct side_stream {
    bool kept;
    double end; /* of the last packet read, on the container's own clock */
    STAILQ_HEAD(, companion) queue;
} side_stream;

struct demuxer {
    file_reading *file;
    AVIOContext *io;
    AVFormatContext *format;
    AVStream *video;
    AVPacket *packet; /* its last */
    bool is_mov, is_matroska, is_still;
    bool ended;
    uint64_t packets; /* of the video, counted as its index counts them */

    /* The streams that the header listed, by their index. The lock guards their queues. */
    side_stream *sides;
    int side_count;
    pthread_mutex_t lock;

    dctile_picture tags;
    dctile_timecode timecode; /* of the first frame */
    uint8_t orientation;
    AVRational rate, base; /* of the frames, and of their placings */
    bool timed;            /* `first` is known */
    int64_t first;         /* the first frame's time in the stream's own base */
    double jump, latest;   /* what mends the breaks in a broadcast's clock, and the time so far */
    placing place;
    bool damaged; /* since the last frame */
    uint64_t lost;
    /* Damage that FFmpeg met while it read ahead at the start. It lies where the times first leap,
     * or else at the end. */
    libav_text early_fault;

    /* For other programs' video. */
    AVCodecContext *decoder;
    AVFrame *frame;
    bool holds_frame, had_key, warned;
    problem end_fault; /* what ended the packets, if it was not the file's end */
    uint32_t page;     /* of a TIFF file in `packet`, or 0 */
    uint32_t pages, marked_page;
};

/* Reads on to the video's next packet. Damage is an error that names frame `number`, or under
 * --conceal a warning. */
read_result demuxer_next_packet(demuxer *in, uint64_t number, problem *why);

/* The same for damage that a decoder has met. True if reading goes on. */
bool demuxer_meet_damage(demuxer *in, uint64_t number, const char *cause, problem *why);

/* Sets the placing of a new frame, from its time and length in the stream's base. A frame that is
 * not `wanted` lets the sound before it go. */
void demuxer_place(demuxer *in, int64_t time, int64_t length, bool wanted);

/* Seconds from the first frame, of a time on the container's clock. */
double demuxer_seconds(const demuxer *in, int64_t time, AVRational base);

/* Takes a stream's next packet if it ends by `until` or, with `begun`, if it has begun by then. */
companion *demuxer_take(demuxer *in, int stream, double until, bool begun);
void companion_free(companion *taken);

/* Reads one more packet, for the other streams. READ_END once they have all reached `until`. */
read_result demuxer_read_on(demuxer *in, double until, problem *why);

void demuxer_drop_stream(demuxer *in, int stream);

/* Whether a stream holds something of its own: not the video, its timecode or its chapters. */
bool demuxer_is_side_stream(const demuxer *in, int stream);
stream_text describe_stream(const AVStream *stream);

#endif
