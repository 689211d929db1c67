/* Writes frames to one file or to numbered files, and refuses what the type cannot hold. */
#include "types.h"

#include <inttypes.h>
#include <stdlib.h>

struct picture_writer {
    output_rules rules;
    file_writing file;    /* its output is NULL between numbered files */
    dctile_format format; /* of the last frame */
    picture rearranged;
    numbered_name name;
};

picture_writer *writer_open(const numbered_name *name, output_rules rules, const pixel_format *raw,
                            problem *why) {
    const char *path = name->path;
    rules.check = check_same_type;
    if (!rules.type) {
        problem_set(why, "%s: the name does not end in " EXTENSIONS_WRITTEN, path);
        return NULL;
    }
    picture_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        problem_set(why, "%s: out of memory", path);
        return NULL;
    }
    writer->rules = rules;
    if (raw)
        writer->file.raw = *raw;
    writer->name = *name;
    if (!name->suffix)
        writer->file.out = output_open(path, rules, why);
    if (name->suffix || writer->file.out)
        return writer;
    free(writer);
    return NULL;
}

static bool put_frame(picture_writer *writer, const picture *frame, uint64_t number, problem *why) {
    const char *name = output_name(writer->file.out);
    const dctile_shape *shape = &frame->geometry.shape;
    const file_type *type = writer->rules.type;
    if (!type->one_frame && writer->file.frames &&
        memcmp(&writer->format, &frame->format, sizeof frame->format) != 0)
        return FAIL(why,
                    "%s: frame %" PRIu64 " differs in size or format from those before it; write "
                    "numbered files, or choose frames with --frames",
                    name, number);
    const uint32_t depth = type->depth_for ? type->depth_for(shape) : shape->depth;
    if (depth != shape->depth && writer->format.depth != shape->depth)
        report("%s: other programs misread %u bits in %s file, so the samples are widened to %u",
               name, shape->depth, type->phrase, depth);
    writer->format = frame->format;
    dctile_layout layout =
        type->bare ? writer->file.raw.layout : usual_layout(shape->sampling, shape->alpha);
    if (layout && (layout != frame->format.layout || depth != shape->depth)) {
        dctile_status status = picture_rearrange(frame, layout, depth, &writer->rearranged);
        if (status != DCTILE_OK)
            return FAIL(why, "%s: %s", name, dctile_status_text(status));
        frame = &writer->rearranged;
    }
    return type->write(&writer->file, frame, number, why);
}

static bool begin_frame(picture_writer *writer, uint64_t number, problem *why) {
    char path[PATH_MAX];
    if (writer->name.suffix) {
        numbered_path(&writer->name, number, path);
        writer->file.out = output_open(path, writer->rules, why);
    }
    return writer->file.out != NULL;
}

static bool end_frame(picture_writer *writer, bool written, problem *why) {
    written = written && output_end_frames(writer->file.out, 1, why);
    if (!writer->name.suffix) {
        writer->file.frames += written;
        return written;
    }
    written = output_close(writer->file.out, written, why);
    writer->file.out = NULL;
    return written;
}

bool writer_put(picture_writer *writer, const picture *frame, uint64_t number, problem *why) {
    return begin_frame(writer, number, why) &&
           end_frame(writer, put_frame(writer, frame, number, why), why);
}

bool writer_put_coded(picture_writer *writer, const byte_buffer *coded, uint64_t number,
                      problem *why) {
    return begin_frame(writer, number, why) &&
           end_frame(writer, output_write(writer->file.out, coded->data, coded->size, why), why);
}

const file_type *writer_type(const picture_writer *writer) {
    return writer->rules.type;
}

bool writer_is_clocked(const picture_writer *writer) {
    const file_type *type = writer->rules.type;
    return !writer->name.suffix &&
           (type->one_frame ? output_is_stream(writer->file.out) : !writer->rules.coded);
}

bool writer_close(picture_writer *writer, bool keep, problem *why) {
    if (!writer)
        return false;
    bool kept = writer->name.suffix ? keep : output_close(writer->file.out, keep, why);
    picture_free(&writer->rearranged);
    free(writer);
    return kept;
}

bool picture_save(const char *path, const picture *frame, problem *why) {
    const numbered_name name = numbered_parse(path);
    const file_type *type = type_of_path(path);
    picture_writer *writer =
        writer_open(&name, (output_rules){.type = type && type->write ? type : NULL}, NULL, why);
    return writer && writer_close(writer, writer_put(writer, frame, 0, why), why);
}
