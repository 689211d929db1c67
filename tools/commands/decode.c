/* dctile decode: .dcti to pictures. */
#include "tools/pipeline/convert.h"

static const file_type *natural_type(const source *frames, const frame_slot *first) {
    const dctile_info *info = &first->info;
    const bool video = info->shape.sampling == DCTILE_SAMPLING_GRAY
                           ? info->metadata.frame_rate.numerator && !info->shape.alpha
                           : info->shape.sampling != DCTILE_SAMPLING_RGB;
    return type_named(frames->chosen->read.raw.layout ? "raw" : video ? "y4m" : "png");
}

/* A type that has a layout of its own takes only the sampling, alpha and depth of --pix-fmt. */
static bool choose_format(const settings *chosen, const file_type *type, frame_slot *slot,
                          problem *why) {
    const pixel_format *asked = &chosen->read.raw;
    dctile_layout layout =
        type->layout_for ? type->layout_for(&slot->info) : slot->info.format.layout;
    dctile_geometry geometry;
    if (dctile_describe(&(dctile_format){1, 1, asked->depth, asked->layout}, &geometry) ==
        DCTILE_OK)
        layout = type->bare ? asked->layout
                            : usual_layout(geometry.shape.sampling, geometry.shape.alpha);
    return size_for_decoding(chosen, layout, asked->depth, slot, why);
}

static exit_status run(const settings *chosen) {
    settings adjusted = *chosen;
    if (chosen->read.raw.full_range)
        adjusted.decode.range = DCTILE_RANGE_FULL;
    const conversion decoding = {.reads = SOURCE_CODED,
                                 .natural_type = natural_type,
                                 .prepare = choose_format,
                                 .code = coder_decode};
    return convert_files(&decoding, &adjusted);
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
               "%04d in OUT stands for the frame's number. With several inputs, OUT is a folder.\n"
               "--pix-fmt converts any frame to that layout, sampling and depth.",
    .examples = "  dctile decode photo.dcti photo.png\n"
                "  dctile decode --scale 1/8 coded/*.dcti thumbnails/\n"
                "  dctile decode --frames 100:200 clip.dcti frame%04d.png\n"
                "  dctile decode --pix-fmt nv12 --region 640x360+128+64 clip.dcti part.yuv\n"
                "  dctile decode --conceal clip.dcti - | ffplay -\n",
    .run = run,
};
