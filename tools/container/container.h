/* MOV, Matroska and other programs' video and pictures, through FFmpeg's libraries. This header is
 * all that the rest of the command sees of them.
 *
 * A demuxer delivers the frames of one video stream, and queues the packets of the other streams. A
 * muxer takes frames, and draws from that queue what belongs beside each. The two may be on
 * different threads. */
#ifndef DCTILE_CONTAINER_CONTAINER_H
#define DCTILE_CONTAINER_CONTAINER_H

#include "tools/io/types.h"

/* ---- Reading ---- */

/* The functions of a file_type. If the video is dctile's, the first sets file->coded. */
bool container_begin(file_reading *file, problem *why);
read_result container_look_ahead(file_reading *file, problem *why);
bool container_read_frame(file_reading *file, picture *frame, problem *why);
void container_end(file_reading *file);

/* Whether a file holds dctile frames or, without `coded`, frames that dctile has decoded. */
bool container_is_ours(const char *path, bool coded);

/* The bytes of the next dctile frame, which last until the next call. `number` is for messages, and
 * `wanted` is false before a cut. */
read_result demuxer_next_coded(demuxer *in, uint64_t number, bool wanted, dctile_bytes *frame,
                               uint64_t *offset, problem *why);

/* Of the frame just read. Times count from the clip's first frame. */
placing demuxer_placing(const demuxer *in);

/* How many frames were lost before it, under --conceal. Each is counted once. */
uint64_t demuxer_take_lost(demuxer *in);

/* What the container says of the video's rate, colour, aspect and HDR. */
dctile_picture demuxer_tags(const demuxer *in);

/* See reader_seek(). It returns the number of the frame that follows. */
uint64_t demuxer_seek(demuxer *in, uint64_t wanted, uint64_t next);

/* Whether it is a file of pictures, such as TIFF, which has no times. */
bool demuxer_is_still(const demuxer *in);

/* Describes one of the streams beside the video, from 0, as in "audio, aac". False past the last.
 */
typedef struct stream_text {
    char text[96];
} stream_text;
bool demuxer_describe_stream(const demuxer *in, int place, stream_text *described);

/* For an output that holds video alone: names the other streams, and stops keeping them. */
void demuxer_leave_streams(demuxer *in, const file_type *type);

/* ---- Writing ---- */

typedef struct muxer muxer;

/* A stretch of one input. */
typedef struct muxer_part {
    const char *name;
    demuxer *in;    /* or NULL */
    bool cut_start; /* frames before it are left out */
    bool joined;    /* it is one of several */
    bool retimed;   /* the frames have a new rate, which no other stream could follow */
    bool strip;     /* leave out the container's text tags */
} muxer_part;

/* The first part decides which streams there are. Returns NULL on failure. */
muxer *muxer_open(const char *path, output_rules rules, problem *why);
bool muxer_begin_part(muxer *out, const muxer_part *part, problem *why);

typedef struct muxer_frame {
    uint64_t number; /* in its input */
    placing place;
    dctile_picture tags;   /* with its size */
    dctile_bytes coded;    /* either this */
    const picture *pixels; /* or this */
} muxer_frame;

bool muxer_put(muxer *out, const muxer_frame *frame, problem *why);

/* Takes the rest of the other streams, or with `cut_end` only as far as the frames go. No other
 * thread may be reading. */
bool muxer_end_part(muxer *out, bool cut_end, problem *why);

/* As output_close(). */
bool muxer_close(muxer *out, bool keep, problem *why);

/* Whether a muxer would turn the pixels of such a frame, since it cannot store the orientation. */
bool muxer_turns(uint8_t orientation);

#endif
