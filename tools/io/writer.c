/* Writes frames to one file or to numbered files, and refuses what the type cannot hold. */
#include "formats.h"

#include <inttypes.h>
#include <stdlib.h>

struct picture_writer {
    output_rules rules;
    pixel_format raw; /* layout 0: each picture's own */
    output *out;      /* NULL between numbered files */
    uint64_t frames;  /* in `out` */
    dctile_format format;
    dctile_metadata metadata; /* of the first frame, for its numbers alone */
    picture rearranged;
    numbered_name name;
};

picture_writer *writer_open(const numbered_name *name, output_rules rules, const pixel_format *raw,
                            problem *why) {
    const char *path = name->path;
    if (rules.type == FILE_UNKNOWN || rules.type == FILE_FOREIGN) {
        problem_set(why, "%s: the name does not end in .png, .y4m, .yuv, .rgb or .raw", path);
        return NULL;
    }
    picture_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        problem_set(why, "%s: out of memory", path);
        return NULL;
    }
    writer->rules = rules;
    if (raw)
        writer->raw = *raw;
    writer->name = *name;
    if (!name->suffix)
        writer->out = output_open(path, rules, why);
    if (name->suffix || writer->out)
        return writer;
    free(writer);
    return NULL;
}

static bool put_png(picture_writer *writer, const picture *frame, problem *why) {
    const char *name = output_name(writer->out);
    dctile_sampling sampling = frame->geometry.shape.sampling;
    if (sampling != DCTILE_SAMPLING_GRAY && sampling != DCTILE_SAMPLING_RGB)
        return FAIL(why, "%s: PNG cannot hold Y'CbCr; write Y4M or raw video", name);
    if (writer->frames && !output_is_stream(writer->out))
        return FAIL(why,
                    "%s: a PNG holds one frame and there are more; write numbered files, such as "
                    "out%%04d.png, or choose one with --frames",
                    name);
    return write_png(writer->out, frame, why);
}

static bool begin_y4m(picture_writer *writer, const picture *frame, problem *why) {
    output *out = writer->out;
    y4m_header header;
    if (!y4m_make_header(frame, &header)) {
        pixel_format format = pixel_format_of_shape(&frame->geometry.shape);
        return FAIL(why, "%s: Y4M cannot hold %s; write PNG or raw video%s", output_name(out),
                    pixel_format_spell(&format).text,
                    frame->geometry.shape.sampling == DCTILE_SAMPLING_RGB
                        ? ", or encode with --sampling"
                        : "");
    }
    if (!y4m_header_fits(&header))
        return FAIL(why,
                    "%s: the rate and aspect make the Y4M header too long for ffmpeg; give a "
                    "simpler --frame-rate, or write raw video",
                    output_name(out));
    writer->metadata = frame->metadata;
    return output_write(out, header.text, strlen(header.text), why);
}

static bool put_y4m(picture_writer *writer, const picture *frame, uint64_t number, problem *why) {
    output *out = writer->out;
    if (!writer->frames && !begin_y4m(writer, frame, why))
        return false;
    const char *conflict =
        y4m_conflict(&frame->geometry.shape, &writer->metadata, &frame->metadata);
    if (conflict)
        return FAIL(why,
                    "%s: the %s changes at frame %" PRIu64 ", which Y4M cannot record; write "
                    "numbered files, or choose frames with --frames",
                    output_name(out), conflict, number);
    return output_write(out, Y4M_FRAME_LINE, strlen(Y4M_FRAME_LINE), why) &&
           raw_write(out, frame, false, why);
}

static bool put_frame(picture_writer *writer, const picture *frame, uint64_t number, problem *why) {
    const char *name = output_name(writer->out);
    const dctile_shape *shape = &frame->geometry.shape;
    const file_type type = writer->rules.type;
    if (type != FILE_PNG && writer->frames &&
        memcmp(&writer->format, &frame->format, sizeof frame->format) != 0)
        return FAIL(why,
                    "%s: frame %" PRIu64 " differs in size or format from those before it; write "
                    "numbered files, or choose frames with --frames",
                    name, number);
    const uint32_t depth = type == FILE_Y4M ? y4m_depth(shape) : shape->depth;
    if (depth != shape->depth && writer->format.depth != shape->depth)
        report("%s: other programs misread %u bits in Y4M, so the samples are widened to %u", name,
               shape->depth, depth);
    writer->format = frame->format;
    dctile_layout layout =
        type == FILE_RAW ? writer->raw.layout : usual_layout(shape->sampling, shape->alpha);
    if (layout && (layout != frame->format.layout || depth != shape->depth)) {
        dctile_status status = picture_rearrange(frame, layout, depth, &writer->rearranged);
        if (status != DCTILE_OK)
            return FAIL(why, "%s: %s", name, dctile_status_text(status));
        frame = &writer->rearranged;
    }
    return type == FILE_PNG   ? put_png(writer, frame, why)
           : type == FILE_Y4M ? put_y4m(writer, frame, number, why)
                              : raw_write(writer->out, frame, writer->raw.big_endian, why);
}

static bool begin_frame(picture_writer *writer, uint64_t number, problem *why) {
    char path[PATH_MAX];
    if (writer->name.suffix) {
        numbered_path(&writer->name, number, path);
        writer->out = output_open(path, writer->rules, why);
    }
    return writer->out != NULL;
}

static bool end_frame(picture_writer *writer, bool written, problem *why) {
    written = written && output_end_frame(writer->out, why);
    if (!writer->name.suffix) {
        writer->frames += written;
        return written;
    }
    written = output_close(writer->out, written, why);
    writer->out = NULL;
    return written;
}

bool writer_put(picture_writer *writer, const picture *frame, uint64_t number, problem *why) {
    return begin_frame(writer, number, why) &&
           end_frame(writer, put_frame(writer, frame, number, why), why);
}

bool writer_put_coded(picture_writer *writer, const byte_buffer *coded, uint64_t number,
                      problem *why) {
    return begin_frame(writer, number, why) &&
           end_frame(writer, output_write(writer->out, coded->data, coded->size, why), why);
}

file_type writer_type(const picture_writer *writer) {
    return writer->rules.type;
}

bool writer_is_clocked(const picture_writer *writer) {
    const file_type type = writer->rules.type;
    return !writer->name.suffix &&
           (type == FILE_PNG ? output_is_stream(writer->out) : type != FILE_DCTILE);
}

bool writer_close(picture_writer *writer, bool keep, problem *why) {
    if (!writer)
        return false;
    bool kept = writer->name.suffix ? keep : output_close(writer->out, keep, why);
    picture_free(&writer->rearranged);
    free(writer);
    return kept;
}

bool picture_save(const char *path, const picture *frame, problem *why) {
    const numbered_name name = numbered_parse(path);
    const file_type type = kind_of_name(path).type;
    picture_writer *writer = writer_open(
        &name, (output_rules){.type = type == FILE_DCTILE ? FILE_UNKNOWN : type}, NULL, why);
    return writer && writer_close(writer, writer_put(writer, frame, 0, why), why);
}
