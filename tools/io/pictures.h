/* Pictures in memory, and the PNG, Y4M and raw files that hold them.
 *
 *     picture frame = {0};
 *     problem why;
 *     if (!picture_load("in.png", NULL, &frame, &why))
 *         report("%s", why.text);
 *     dctile_picture described = picture_describe(&frame); ... dctile_encode_pictures(...
 *     picture_free(&frame);
 *
 * A call that fails fills in its `problem`. Warnings go to standard error. Frames count from 0.
 * A path may be "-", or may stand for numbered files with %d or %04d in its last part.
 */
#ifndef DCTILE_IO_PICTURES_H
#define DCTILE_IO_PICTURES_H

#include "input.h"
#include "messages.h"
#include "numbered.h"
#include "output.h"

#include <dctile.h>

/* ---- Pictures ---- */

/* Bytes on the heap. Start from {0}, and free `data`. */
typedef struct byte_buffer {
    uint8_t *data;
    size_t size, capacity;
} byte_buffer;

/* Sets the size, keeping the contents. False without memory. */
bool buffer_resize(byte_buffer *buffer, size_t size);

/* When and how a frame is shown. MOV and Matroska hold this themselves, and a .dcti file in the
 * frame's header. */
typedef struct placing {
    int64_t start, length; /* the length is 0 if only the next frame will tell */
    dctile_ratio base;     /* seconds to a unit of those, or zeros if there are no times */
    dctile_timecode timecode;
    uint8_t orientation; /* as in Exif, 1 to 8, or 0 */
} placing;

/* Whether rows are shown as columns. */
static inline bool is_sideways(uint8_t orientation) {
    return orientation > 4;
}

static inline double ratio_value(dctile_ratio ratio) {
    return ratio.numerator ? (double)ratio.numerator / ratio.denominator : 0;
}

/* Start from {0}. A picture can be filled again and again, and keeps its memory. */
typedef struct picture {
    dctile_format format;
    dctile_geometry geometry;
    byte_buffer samples;  /* the planes one after another, without padding */
    bool borrowed;        /* their memory is not the picture's to free */
    dctile_pixels pixels; /* points into `samples` */
    bool overflows;       /* as it was read, a sample is above what the depth can hold */
    dctile_metadata metadata;
    byte_buffer metadata_bytes; /* what `metadata` points into */
    dctile_hdr hdr;
    uint64_t jpeg_bytes; /* of the JPEG that it was read from, or 0 */
} picture;

/* Empties a picture, and has it keep its samples in the caller's memory for as long as they fit. */
void picture_borrow(picture *frame, void *memory, size_t size);

/* Gives a picture this format, with undefined samples. The metadata stays. */
dctile_status picture_resize(picture *frame, const dctile_format *format);

/* Copies metadata, and the bytes that it points to, from anywhere but this picture. */
dctile_status picture_set_metadata(picture *frame, const dctile_metadata *metadata);

void picture_free(picture *frame);

/* The picture as the library takes it. */
dctile_picture picture_describe(const picture *frame);

/* Row y of a component (grey, R G B, or Y' Cb Cr; then alpha) as plain values, in any layout. */
void picture_get_row(const picture *frame, uint32_t component, uint32_t y, uint16_t *values);
void picture_set_row(picture *frame, uint32_t component, uint32_t y, const uint16_t *values);

/* Copies a picture into a layout of the same sampling and alpha, at its own depth or a greater. */
dctile_status picture_rearrange(const picture *from, dctile_layout layout, uint32_t depth,
                                picture *to);

/* Copies a picture as it is shown. 4:2:2 cannot be turned sideways. */
dctile_status picture_turn(const picture *from, uint8_t orientation, picture *to);

enum {
    H273_UNSPECIFIED = 2,
};

/* Whether an H.273 code point is neither missing nor "unspecified". */
static inline bool is_stated(uint8_t code_point) {
    return code_point && code_point != H273_UNSPECIFIED;
}

/* Whether the metadata says so, or leaves it to custom. */
bool has_limited_range(const dctile_shape *shape, const dctile_metadata *metadata);

/* Grey and RGB interleaved, Y'CbCr planar: the layout of PNG and Y4M files. */
dctile_layout usual_layout(dctile_sampling sampling, bool alpha);

typedef struct png_chunk {
    char type[sizeof "gAMA"];
    dctile_bytes content;
} png_chunk;

/* Takes the first chunk off a dctile_metadata.png_chunks. False if no whole one is left. */
bool take_png_chunk(dctile_bytes *chunks, png_chunk *chunk);

/* The first chunk of a type. False if there is none. */
bool find_png_chunk(const dctile_metadata *metadata, const char *type, png_chunk *chunk);

/* PNG scales samples of 9 to 15 bits up to 16, but many programs store them as they are. A frame
 * that came from such a file says so by an sBIT of 16, and goes back into one in the same way. */
bool is_unscaled_in_png(const dctile_shape *shape, const dctile_metadata *metadata);

/* Divides the pixels per metre in a picture's own metadata, so that it keeps its size in print. */
void scale_png_density(picture *frame, uint32_t divisor);

/* ---- Raw video, under ffmpeg's names ---- */

/* The planar RGB formats (gbrp) are green, blue, red in a file, and in order in a picture. */
typedef struct pixel_format {
    dctile_layout layout;
    uint32_t depth;
    bool big_endian;
    bool full_range; /* the yuvj names */
} pixel_format;

typedef struct pixel_format_name {
    char text[24];
} pixel_format_name;

bool pixel_format_parse(const char *name, pixel_format *format);
pixel_format_name pixel_format_spell(const pixel_format *format);

/* The usual layout for a shape, or planar RGB where ffmpeg has only that. */
pixel_format pixel_format_of_shape(const dctile_shape *shape);

/* ---- Reading ---- */

/* All zero gives the defaults. */
typedef struct read_options {
    uint32_t width, height; /* with `raw`: how to read content that is nothing else */
    pixel_format raw;
    uint64_t max_pixels;       /* default DCTILE_DEFAULT_MAX_PIXELS */
    uint32_t depth;            /* that samples in 16-bit words really have, or 0 */
    bool strip;                /* leave out text and Exif */
    bool assume_dctile;        /* content that is nothing else is a damaged .dcti file */
    bool exact;                /* the samples are to be kept, so refuse what has to be converted */
    bool jpeg_planes;          /* give a JPEG's own Y'CbCr planes where we can, and not RGB */
    bool conceal;              /* report damage in a container, and go on */
    bool repair;               /* do so if the damage is at its end */
    bool carries;              /* keep a container's sound and other streams, for a muxer */
    const atomic_bool *cancel; /* see input_open() */
    int threads;               /* that may share the reading of a large frame */
} read_options;

typedef enum read_result {
    READ_FAILED,
    READ_END,
    READ_FRAME,
} read_result;

typedef struct picture_reader picture_reader;
typedef struct demuxer demuxer;

/* The content decides the type, never the name. options may be NULL. Returns NULL on failure. */
picture_reader *reader_open(const char *path, const read_options *options, problem *why);

/* Reads the next frame, or passes over it if `frame` is NULL. */
read_result reader_next(picture_reader *reader, picture *frame, problem *why);

const file_type *reader_type(const picture_reader *reader);

/* Whether its frames are dctile's own. */
bool reader_is_coded(const picture_reader *reader);

/* Whether they lie in a container that has lost its index, so that they have to be searched for. */
bool reader_is_salvaged(const picture_reader *reader);

/* The container being read, or NULL. */
demuxer *reader_demuxer(const picture_reader *reader);

/* Moves on by the container's index, to frame `wanted` or somewhat before. *next is the number of
 * the frame that follows, before and after. */
void reader_seek(picture_reader *reader, uint64_t wanted, uint64_t *next);

/* The number of frames, judged by the file's size or by the files' names; 0 if unknown. */
uint64_t reader_expected_frames(const picture_reader *reader);

/* The number in the name of the first of numbered files, and otherwise 0. */
uint64_t reader_first_number(const picture_reader *reader);

/* Opens the next of numbered .dcti files. READ_END after the last, or if there is only one file. */
read_result reader_next_file(picture_reader *reader, problem *why);

/* The file being read. Nothing has been consumed of a coded one. */
input *reader_input(picture_reader *reader);

void reader_close(picture_reader *reader); /* takes NULL */

/* Checks a size that a file claims against the limits. */
bool check_picture_size(const char *name, uint32_t width, uint32_t height, uint64_t max_pixels,
                        problem *why);

/* Reads the first frame of a file. */
bool picture_load(const char *path, const read_options *options, picture *frame, problem *why);

/* ---- Writing ---- */

enum {
    USUAL_FRAME_RATE = 25, /* for frames without one */
};

typedef struct picture_writer picture_writer;

/* `raw` gives bare samples their layout and byte order; NULL writes each picture's own layout. The
 * name's path must outlast the writer. */
picture_writer *writer_open(const numbered_name *name, output_rules rules, const pixel_format *raw,
                            problem *why);

/* Takes any layout of a sampling that the type can hold. `number` names a numbered file. PNG
 * scales depths 9 to 15 up to 16 bits. */
bool writer_put(picture_writer *writer, const picture *frame, uint64_t number, problem *why);

/* The same for a coded type. */
bool writer_put_coded(picture_writer *writer, const byte_buffer *coded, uint64_t number,
                      problem *why);

const file_type *writer_type(const picture_writer *writer);

/* Whether its frames follow each other at a constant rate, with no number or time of their own. */
bool writer_is_clocked(const picture_writer *writer);

/* As output_close(). */
bool writer_close(picture_writer *writer, bool keep, problem *why);

/* Writes a file of one frame, of the type that the extension gives. */
bool picture_save(const char *path, const picture *frame, problem *why);

#endif
