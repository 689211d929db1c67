/* The functions of each type of file, which the table in types.c lists. */
#ifndef DCTILE_IO_FORMATS_H
#define DCTILE_IO_FORMATS_H

#include "output.h"
#include "pictures.h"

/* A file that is being read. */
typedef struct file_reading {
    input in;
    read_options options;
    const file_type *type;
    uint64_t index;           /* of the next frame */
    uint64_t expected_frames; /* or 0 */
    bool has_pictures, ended; /* for JPEG: one has been read; it said that no other follows */
    bool numbered;            /* it is one of a sequence, and holds one frame */
    bool coded, salvaged;     /* see reader_is_coded() and reader_is_salvaged() */
    demuxer *container;
    /* Where all frames are alike: */
    dctile_format format;
    dctile_metadata metadata;
    size_t frame_bytes, lead_bytes; /* of the samples, and of what usually comes before them */
    bool big_endian;
} file_reading;

/* And one that is being written. */
typedef struct file_writing {
    output *out;
    uint64_t frames;          /* so far */
    pixel_format raw;         /* for bare samples; layout 0 is each picture's own */
    dctile_metadata metadata; /* of the first frame, for its numbers alone */
} file_writing;

static inline bool has_text_at(dctile_bytes head, size_t offset, const char *text) {
    return head.size >= offset + strlen(text) && !memcmp(head.data + offset, text, strlen(text));
}

/* ---- Raw frames, which are also the body of a Y4M file ---- */

bool raw_begin(file_reading *file, problem *why);
read_result raw_look_ahead(file_reading *file, problem *why);
bool raw_read_frame(file_reading *file, picture *frame, problem *why);
dctile_layout raw_layout(const dctile_info *info);
bool raw_write_frame(file_writing *file, const picture *frame, uint64_t number, problem *why);

/* Checks the file's format and fills in frame_bytes. */
bool raw_check_format(file_reading *file, problem *why);
bool raw_write(output *out, const picture *frame, bool big_endian, problem *why);

/* Whether a sample is above what the depth can hold. */
bool exceeds_depth(const picture *frame);

/* ---- Y4M ---- */

#define Y4M_MAGIC "YUV4MPEG2"
#define Y4M_FRAME_LINE "FRAME\n"

typedef struct y4m_header {
    char text[160];
} y4m_header;

bool y4m_begin(file_reading *file, problem *why);
read_result y4m_look_ahead(file_reading *file, problem *why);
bool y4m_read_frame(file_reading *file, picture *frame, problem *why);
bool y4m_write_frame(file_writing *file, const picture *frame, uint64_t number, problem *why);

/* The least depth, from the shape's own on, that other programs read in Y4M. */
uint32_t y4m_depth(const dctile_shape *shape);

/* False if Y4M cannot hold the picture. */
bool y4m_make_header(const picture *frame, y4m_header *header);

/* ---- JPEG ---- */

#define JPEG_MAGIC "\xff\xd8\xff"

read_result jpeg_look_ahead(file_reading *file, problem *why);
bool jpeg_read_frame(file_reading *file, picture *frame, problem *why);

/* ---- PNG ---- */

#define PNG_MAGIC "\x89PNG\r\n\x1a\n"

/* Looks through the chunks before the pixels, and consumes nothing. */
bool png_is_animated(input *in);

read_result png_look_ahead(file_reading *file, problem *why);
bool png_read_frame(file_reading *file, picture *frame, problem *why); /* to the end of IEND */
dctile_layout png_layout(const dctile_info *info);
bool png_write_frame(file_writing *file, const picture *frame, uint64_t number, problem *why);

enum {
    CHUNK_TYPE_BYTES = 4,
    CHUNK_HEAD_BYTES = 8, /* the length, then the type */
};

/* Whether a chunk of this type and length travels in dctile_metadata.png_chunks. */
bool is_carried_chunk(const void *type, size_t length);

bool is_text_chunk(const void *type);

/* Gives a whole text chunk, with its head, in compressed form. False if it has that already. */
bool compress_text(const png_chunk *text, byte_buffer *chunk);

/* Exif from the TIFF header on, without the prefix that it has in JPEG. */
dctile_bytes bare_exif(dctile_bytes exif);

/* Takes Exif from a text chunk, where ImageMagick and GIMP put it. False if it holds none. */
bool exif_of_text(const png_chunk *text, byte_buffer *exif);

/* NULL if a PNG of this kind may hold the ICC profile; otherwise what is wrong with it. */
const char *profile_fault(dctile_bytes profile, bool gray);

#endif
