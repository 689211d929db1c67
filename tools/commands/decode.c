/* dctile decode: .dcti to pictures. */
#include "tools/options/targets.h"
#include "tools/pipeline/convert.h"

static file_type natural_type(const source *frames, const frame_slot *first) {
    const dctile_info *info = &first->info;
    if (frames->chosen->read.raw.layout)
        return FILE_RAW;
    if (info->shape.sampling == DCTILE_SAMPLING_GRAY)
        return info->metadata.frame_rate.numerator && !info->shape.alpha ? FILE_Y4M : FILE_PNG;
    return info->shape.sampling == DCTILE_SAMPLING_RGB ? FILE_PNG : FILE_Y4M;
}

static dctile_layout choose_layout(const conversion_job *task, const dctile_info *info) {
    const dctile_shape *shape = &info->shape;
    if (task->output_type == FILE_RAW) {
        dctile_layout asked = task->chosen->read.raw.layout;
        return asked ? asked : pixel_format_of_shape(shape).layout;
    }
    /* The library expands limited-range grey on the way to RGB. That of a PNG came with a cICP
     * which says so, and goes back as it was. */
    png_chunk points;
    bool stays_gray = shape->sampling == DCTILE_SAMPLING_GRAY &&
                      (info->metadata.range != DCTILE_RANGE_LIMITED ||
                       find_png_chunk(&info->metadata, "cICP", &points));
    if (task->output_type == FILE_PNG && !stays_gray)
        return usual_layout(DCTILE_SAMPLING_RGB, shape->alpha);
    return info->format.layout;
}

static dctile_status decode_frame(const void *job, coder *worker, frame_slot *slot, problem *why) {
    const conversion_job *task = job;
    const pixel_format *raw = &task->chosen->read.raw;
    if (raw->layout && raw->depth != slot->info.shape.depth) {
        char detail[128];
        snprintf(detail, sizeof detail, "--pix-fmt has %u bits, and the frame is %s", raw->depth,
                 describe_shape(&slot->info.shape).text);
        return frame_fault(slot, DCTILE_ERROR_LAYOUT, detail, why);
    }
    if (raw->full_range && has_limited_range(&slot->info.shape, &slot->info.metadata))
        return frame_fault(slot, DCTILE_ERROR_LAYOUT,
                           "--pix-fmt has the full range, and the frame a limited one", why);
    return coder_decode(worker, task->chosen, choose_layout(task, &slot->info), slot, why);
}

static exit_status run(const settings *chosen) {
    file_type type = requested_type(chosen);
    if (chosen->read.raw.layout && (type == FILE_PNG || type == FILE_Y4M)) {
        report("--pix-fmt is for raw output only");
        return EXIT_USAGE;
    }
    const conversion decoding = {
        .reads = SOURCE_CODED, .natural_type = natural_type, .code = decode_frame};
    return convert_files(&decoding, chosen);
}

const command decode_command = {
    .name = "decode",
    .bit = FOR_DECODE,
    .operands = "IN... OUT",
    .fewest_operands = 2,
    .most_operands = INT_MAX,
    .summary = "decode .dcti to PNG, Y4M or raw video",
    .details = "Decodes .dcti to the type that OUT's extension or --format gives; without either,\n"
               "RGB becomes PNG and Y'CbCr becomes Y4M. \"-\" is standard input or output, and\n"
               "%04d in OUT stands for the frame's number. With several inputs, OUT is a folder.",
    .examples = "  dctile decode photo.dcti photo.png\n"
                "  dctile decode --scale 1/8 coded/*.dcti thumbnails/\n"
                "  dctile decode --frames 100:200 clip.dcti frame%04d.png\n"
                "  dctile decode --pix-fmt nv12 --region 640x360+128+64 clip.dcti part.yuv\n"
                "  dctile decode --conceal clip.dcti - | ffplay -\n",
    .run = run,
};
