/* Tells what a file is from its content, and reads its frames, or those of numbered files. */
#include "formats.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

struct picture_reader {
    read_options options;
    input in;
    file_type type;
    raw_stream stream; /* of Y4M and raw */
    uint64_t index;    /* of the next frame */
    uint64_t expected_frames;
    numbered_name name; /* if it is numbered, each file gives one frame */
    uint64_t first_number;
    char path[];
};

static bool is_numbered(const picture_reader *reader) {
    return reader->name.suffix != NULL;
}

static bool refuse_content(const char *name, dctile_bytes head, problem *why) {
    const file_kind kind = kind_of_content(head);
    if (kind.type == FILE_FOREIGN)
        return FAIL(why, "%s: this is %s file; dctile reads PNG, Y4M, raw video and .dcti", name,
                    kind.phrase);
    if (head.size < strlen(PNG_MAGIC) && !memcmp(head.data, PNG_MAGIC, head.size))
        return FAIL(why, "%s: cannot read this PNG: the file is truncated", name);
    if (has_text_at(head, 1, "PNG") || memmem(head.data, head.size, "IHDR", CHUNK_TYPE_BYTES))
        return FAIL(why, "%s: the PNG signature is damaged, as by a transfer in text mode", name);
    return FAIL(why, "%s: not a PNG, Y4M or .dcti file; raw video needs --size and --pix-fmt",
                name);
}

static file_type identify(dctile_bytes head, const read_options *options) {
    const file_type type = kind_of_content(head).type;
    if (type == FILE_PNG || type == FILE_Y4M)
        return type;
    size_t header_size;
    uint64_t frame_size;
    /* Four bytes of raw video could spell the magic by chance. */
    if (options->width && dctile_peek(head.data, head.size, &header_size, &frame_size) != DCTILE_OK)
        return FILE_RAW;
    return type == FILE_DCTILE || options->assume_dctile ? FILE_DCTILE : FILE_UNKNOWN;
}

/* Words of 16 bits take the depth that the options state. */
static bool begin_stream(picture_reader *reader, problem *why) {
    dctile_format *format = &reader->stream.format;
    if (format->depth == 16 && reader->options.depth > 8)
        format->depth = reader->options.depth;
    return raw_begin(&reader->in, &reader->stream, reader->options.max_pixels, why);
}

static bool begin_raw(picture_reader *reader, problem *why) {
    const read_options *options = &reader->options;
    const input *in = &reader->in;
    reader->stream = (raw_stream){
        .format = {options->width, options->height, options->raw.depth, options->raw.layout},
        .metadata.range = options->raw.full_range ? DCTILE_RANGE_FULL : DCTILE_RANGE_UNSPECIFIED,
        .big_endian = options->raw.big_endian};
    if (!begin_stream(reader, why))
        return false;
    size_t bytes = reader->stream.frame_bytes;
    assert(bytes);
    if (in->size % bytes && !input_is_recorded(in))
        return FAIL(why,
                    "%s: not a whole number of frames: frame %" PRIu64 " has %" PRIu64
                    " of its %zu bytes; check --size and --pix-fmt",
                    in->name, in->size / bytes, in->size % bytes, bytes);
    return true;
}

static bool open_file(picture_reader *reader, const char *path, problem *why) {
    input *in = &reader->in;
    input_close(in);
    if (!input_open(in, path, reader->options.cancel, why))
        return false;
    in->threads = reader->options.threads;
    dctile_bytes head;
    head.size = input_peek(in, SNIFF_BYTES, &head.data);
    if (!input_check(in, why))
        return false;
    if (!head.size)
        return FAIL(why, "%s: the input is empty", in->name);
    reader->type = identify(head, &reader->options);
    switch (reader->type) {
    case FILE_UNKNOWN:
        return refuse_content(in->name, head, why);
    case FILE_Y4M:
        return y4m_read_header(in, &reader->stream, why) && begin_stream(reader, why);
    case FILE_RAW:
        return begin_raw(reader, why);
    default:
        return true;
    }
}

static bool open_numbered(picture_reader *reader, problem *why) {
    char path[PATH_MAX];
    numbered_path(&reader->name, reader->first_number + reader->index, path);
    return open_file(reader, path, why);
}

static bool begin(picture_reader *reader, problem *why) {
    reader->name = numbered_parse(reader->path);
    if (is_numbered(reader)) {
        uint64_t last;
        if (!numbered_range(&reader->name, &reader->first_number, &last, why))
            return false;
        reader->expected_frames = last - reader->first_number + 1;
        return open_numbered(reader, why);
    }
    if (!open_file(reader, reader->path, why))
        return false;
    size_t line = reader->type == FILE_Y4M ? strlen(Y4M_FRAME_LINE) : 0;
    if (reader->in.regular && reader->stream.frame_bytes)
        reader->expected_frames =
            (reader->in.size - reader->in.position) / (reader->stream.frame_bytes + line);
    return true;
}

picture_reader *reader_open(const char *path, const read_options *options, problem *why) {
    const size_t path_bytes = strlen(path) + 1;
    picture_reader *reader = calloc(1, sizeof *reader + path_bytes);
    if (!reader) {
        problem_set(why, "%s: out of memory", path);
        return NULL;
    }
    memcpy(reader->path, path, path_bytes);
    reader->in.descriptor = -1;
    if (options)
        reader->options = *options;
    if (!reader->options.max_pixels)
        reader->options.max_pixels = DCTILE_DEFAULT_MAX_PIXELS;
    if (begin(reader, why))
        return reader;
    reader_close(reader);
    return NULL;
}

/* A pipe may carry one PNG after another. Other bytes after IEND are no part of the picture, unless
 * they are what is left of one. */
static read_result look_ahead(picture_reader *reader, problem *why) {
    input *in = &reader->in;
    const bool png = reader->type == FILE_PNG;
    dctile_bytes head = {0};
    if (reader->type != FILE_Y4M || !y4m_has_ended(in))
        head.size = input_peek(in, png ? strlen(PNG_MAGIC) : 1, &head.data);
    if (head.size && (!png || !memcmp(head.data, PNG_MAGIC, head.size)))
        return READ_FRAME;
    const uint64_t offset = in->position;
    if (head.size && holds_png_remains(in)) {
        problem_set(why,
                    "%s: frame %" PRIu64 ", at offset %" PRIu64
                    ": the PNG is damaged: it has no signature",
                    in->name, reader->index, offset);
        return READ_FAILED;
    }
    return input_check(in, why) ? READ_END : READ_FAILED;
}

static bool check_depth(const picture_reader *reader, const picture *frame, problem *why) {
    const uint32_t stated = reader->options.depth;
    if (stated && frame->format.depth != stated)
        return FAIL(why, "%s: --depth says %u bits, but the file says %u", reader->in.name, stated,
                    frame->format.depth);
    return !stated || !frame->overflows ||
           FAIL(why, "%s: frame %" PRIu64 " has samples that do not fit in the %u bits of --depth",
                reader->in.name, reader->index, stated);
}

static bool read_frame(picture_reader *reader, picture *frame, problem *why) {
    input *in = &reader->in;
    if (reader->type == FILE_DCTILE)
        return FAIL(why, "%s: this is a .dcti file; decode it first", in->name);
    if (reader->type == FILE_PNG) {
        picture passed = {0};
        bool done = read_png(in, &reader->options, frame ? frame : &passed, why);
        picture_free(&passed);
        if (!done && reader->index && !is_numbered(reader)) {
            problem cause = *why;
            problem_set(why, "%s, in frame %" PRIu64, cause.text, reader->index);
        }
        return done;
    }
    return (reader->type == FILE_RAW || y4m_read_frame_line(in, reader->index, why)) &&
           raw_read(in, &reader->stream, reader->index, frame, why);
}

static bool read_numbered(picture_reader *reader, picture *frame, problem *why) {
    if ((reader->index && !open_numbered(reader, why)) || !read_frame(reader, frame, why))
        return false;
    const read_result more = look_ahead(reader, why);
    if (more == READ_FRAME)
        problem_set(why, "%s: a numbered file must hold just one frame", reader->in.name);
    return more == READ_END;
}

read_result reader_next(picture_reader *reader, picture *frame, problem *why) {
    if (is_numbered(reader)) {
        if (reader->index == reader->expected_frames)
            return READ_END;
        if (frame && !read_numbered(reader, frame, why))
            return READ_FAILED;
    } else {
        const read_result ahead = look_ahead(reader, why);
        if (ahead != READ_FRAME)
            return ahead;
        if (!read_frame(reader, frame, why))
            return reader->index && input_is_growing(&reader->in) ? READ_END : READ_FAILED;
    }
    if (frame && !check_depth(reader, frame, why))
        return READ_FAILED;
    reader->index++;
    return READ_FRAME;
}

read_result reader_next_file(picture_reader *reader, problem *why) {
    if (!is_numbered(reader) || reader->index + 1 == reader->expected_frames)
        return READ_END;
    reader->index++;
    if (!open_numbered(reader, why))
        return READ_FAILED;
    if (reader->type != FILE_DCTILE)
        problem_set(why, "%s: this is not a .dcti file, as those before it are", reader->in.name);
    return reader->type == FILE_DCTILE ? READ_FRAME : READ_FAILED;
}

uint64_t reader_first_number(const picture_reader *reader) {
    return reader->first_number;
}

file_type reader_type(const picture_reader *reader) {
    return reader->type;
}

uint64_t reader_expected_frames(const picture_reader *reader) {
    return reader->expected_frames;
}

input *reader_input(picture_reader *reader) {
    return &reader->in;
}

void reader_close(picture_reader *reader) {
    if (reader)
        input_close(&reader->in);
    free(reader);
}

bool picture_load(const char *path, const read_options *options, picture *frame, problem *why) {
    picture_reader *reader = reader_open(path, options, why);
    read_result result = reader ? reader_next(reader, frame, why) : READ_FAILED;
    reader_close(reader);
    return result == READ_END ? FAIL(why, "%s: holds no frames", path) : result == READ_FRAME;
}
