/* Tells what a file is from its content, and reads its frames, or those of numbered files. */
#include "tools/container/container.h"
#include "types.h"

#include <inttypes.h>
#include <stdlib.h>

struct picture_reader {
    file_reading file;
    uint64_t expected_frames;
    numbered_name name; /* if it is numbered, each file gives one frame */
    uint64_t first_number;
    char path[];
};

static bool is_numbered(const picture_reader *reader) {
    return reader->name.suffix != NULL;
}

static bool check_not_broken_png(const char *name, dctile_bytes head, problem *why) {
    if (head.size < strlen(PNG_MAGIC) && !memcmp(head.data, PNG_MAGIC, head.size))
        return FAIL(why, "%s: cannot read this PNG: the file is truncated", name);
    if (has_text_at(head, 1, "PNG") || memmem(head.data, head.size, "IHDR", CHUNK_TYPE_BYTES))
        return FAIL(why, "%s: the PNG signature is damaged, as by a transfer in text mode", name);
    return true;
}

static const file_type *identify(const char *path, dctile_bytes head, const read_options *options) {
    const file_type *type = type_of_content(head);
    /* Raw video could spell a short magic by chance, so it takes one of ours, or the name too. */
    if (options->width && !(type && (type->pixels || type->muxer || type == type_of_path(path))))
        return type_named(dctile_peek(head.data, head.size, NULL, NULL) == DCTILE_OK ? "dcti"
                                                                                     : "raw");
    return type ? type : options->assume_dctile ? type_named("dcti") : unknown_type();
}

static void close_file(file_reading *file) {
    if (file->type && file->type->end)
        file->type->end(file);
    input_close(&file->in);
}

static bool open_file(picture_reader *reader, const char *path, problem *why) {
    file_reading *file = &reader->file;
    input *in = &file->in;
    close_file(file);
    *file = (file_reading){
        .options = file->options, .index = file->index, .numbered = is_numbered(reader)};
    if (!input_open(in, path, reader->file.options.cancel, why))
        return false;
    in->threads = reader->file.options.threads;
    dctile_bytes head;
    head.size = input_peek(in, SNIFF_BYTES, &head.data);
    if (!input_check(in, why))
        return false;
    if (!head.size)
        return FAIL(why, "%s: the input is empty", in->name);
    file->type = identify(path, head, &file->options);
    if (file->type == unknown_type() && !check_not_broken_png(in->name, head, why))
        return false;
    if (file->type == type_named("png") && png_is_animated(in))
        file->type = type_of_path(".apng");
    file->coded = !file->type->read;
    return !file->type->begin || file->type->begin(file, why);
}

static bool open_numbered(picture_reader *reader, problem *why) {
    char path[PATH_MAX];
    numbered_path(&reader->name, reader->first_number + reader->file.index, path);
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
    const file_reading *file = &reader->file;
    reader->expected_frames = file->expected_frames;
    if (file->in.regular && file->frame_bytes)
        reader->expected_frames =
            (file->in.size - file->in.position) / (file->frame_bytes + file->lead_bytes);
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
    reader->file.in.descriptor = -1;
    if (options)
        reader->file.options = *options;
    if (!reader->file.options.max_pixels)
        reader->file.options.max_pixels = DCTILE_DEFAULT_MAX_PIXELS;
    if (begin(reader, why))
        return reader;
    reader_close(reader);
    return NULL;
}

static bool check_depth(const picture_reader *reader, const picture *frame, problem *why) {
    const uint32_t stated = reader->file.options.depth;
    if (stated && frame->format.depth != stated)
        return FAIL(why, "%s: --depth says %u bits, but the file says %u", reader->file.in.name,
                    stated, frame->format.depth);
    return !stated || !frame->overflows ||
           FAIL(why, "%s: frame %" PRIu64 " has samples that do not fit in the %u bits of --depth",
                reader->file.in.name, reader->file.index, stated);
}

static bool holds_pictures(const picture_reader *reader, problem *why) {
    return !reader->file.coded ||
           FAIL(why, "%s: this is a .dcti file; decode it first", reader->file.in.name);
}

static bool read_numbered(picture_reader *reader, picture *frame, problem *why) {
    if ((reader->file.index && !open_numbered(reader, why)) || !holds_pictures(reader, why) ||
        !reader->file.type->read(&reader->file, frame, why))
        return false;
    const read_result more = reader->file.type->look_ahead(&reader->file, why);
    if (more == READ_FRAME)
        problem_set(why, "%s: a numbered file must hold just one frame", reader->file.in.name);
    return more == READ_END;
}

read_result reader_next(picture_reader *reader, picture *frame, problem *why) {
    if (is_numbered(reader)) {
        if (reader->file.index == reader->expected_frames)
            return READ_END;
        if (frame && !read_numbered(reader, frame, why))
            return READ_FAILED;
    } else {
        const read_result ahead = holds_pictures(reader, why)
                                      ? reader->file.type->look_ahead(&reader->file, why)
                                      : READ_FAILED;
        if (ahead != READ_FRAME)
            return ahead;
        if (!reader->file.type->read(&reader->file, frame, why))
            return reader->file.index && input_is_growing(&reader->file.in) ? READ_END
                                                                            : READ_FAILED;
    }
    if (frame && !check_depth(reader, frame, why))
        return READ_FAILED;
    reader->file.index++;
    return READ_FRAME;
}

read_result reader_next_file(picture_reader *reader, problem *why) {
    if (!is_numbered(reader) || reader->file.index + 1 == reader->expected_frames)
        return READ_END;
    reader->file.index++;
    if (!open_numbered(reader, why))
        return READ_FAILED;
    if (reader->file.type == type_named("dcti"))
        return READ_FRAME;
    problem_set(why, "%s: this is not a .dcti file, as those before it are", reader->file.in.name);
    return READ_FAILED;
}

uint64_t reader_first_number(const picture_reader *reader) {
    return reader->first_number;
}

const file_type *reader_type(const picture_reader *reader) {
    return reader->file.type;
}

bool reader_is_coded(const picture_reader *reader) {
    return reader->file.coded;
}

bool reader_is_salvaged(const picture_reader *reader) {
    return reader->file.salvaged;
}

demuxer *reader_demuxer(const picture_reader *reader) {
    return reader->file.container;
}

void reader_seek(picture_reader *reader, uint64_t wanted, uint64_t *next) {
    if (reader->file.container && !is_numbered(reader))
        reader->file.index = *next = demuxer_seek(reader->file.container, wanted, *next);
}

uint64_t reader_expected_frames(const picture_reader *reader) {
    return reader->expected_frames;
}

input *reader_input(picture_reader *reader) {
    return &reader->file.in;
}

void reader_close(picture_reader *reader) {
    if (reader)
        close_file(&reader->file);
    free(reader);
}

bool picture_load(const char *path, const read_options *options, picture *frame, problem *why) {
    picture_reader *reader = reader_open(path, options, why);
    read_result result = reader ? reader_next(reader, frame, why) : READ_FAILED;
    reader_close(reader);
    return result == READ_END ? FAIL(why, "%s: holds no frames", path) : result == READ_FRAME;
}
