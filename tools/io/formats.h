/* What the reader and the writer need of each type of file. Private to this folder. */
#ifndef DCTILE_IO_FORMATS_H
#define DCTILE_IO_FORMATS_H

#include "output.h"
#include "pictures.h"

/* ---- Raw frames, which are also the body of a Y4M file ---- */

typedef struct raw_stream {
    dctile_format format;
    dctile_metadata metadata;
    size_t frame_bytes;
    bool big_endian;
} raw_stream;

/* Checks the format and fills in frame_bytes. */
bool raw_begin(const input *in, raw_stream *stream, uint64_t max_pixels, problem *why);

/* Reads frame `index`, or passes over it if `frame` is NULL. */
bool raw_read(input *in, raw_stream *stream, uint64_t index, picture *frame, problem *why);
bool raw_write(output *out, const picture *frame, bool big_endian, problem *why);

/* Whether a sample is above what the depth can hold. */
bool exceeds_depth(const picture *frame);

/* ---- Y4M ---- */

#define Y4M_FRAME_LINE "FRAME\n"

typedef struct y4m_header {
    char text[160];
} y4m_header;

bool y4m_read_header(input *in, raw_stream *stream, problem *why);
bool y4m_read_frame_line(input *in, uint64_t index, problem *why);

/* Whether nothing is left but, at most, a few blank lines. */
bool y4m_has_ended(input *in);

/* The least depth, from the shape's own on, that other programs read in Y4M. */
uint32_t y4m_depth(const dctile_shape *shape);

/* False if Y4M cannot hold the picture. */
bool y4m_make_header(const picture *frame, y4m_header *header);

/* Whether ffmpeg reads a header of this length. */
bool y4m_header_fits(const y4m_header *header);

/* NULL, or what a frame with the `later` metadata would be shown wrongly by. */
const char *y4m_conflict(const dctile_shape *shape, const dctile_metadata *first,
                         const dctile_metadata *later);

/* ---- PNG ---- */

/* Reads up to the end of IEND. */
bool read_png(input *in, const read_options *options, picture *frame, problem *why);

/* Reads the bytes that follow a PNG and begin no other, and says if they are a damaged one. */
bool holds_png_remains(input *in);

/* Takes grey and RGB in their usual layouts. */
bool write_png(output *out, const picture *frame, problem *why);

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
