/* dctile decode: dctile frames to pictures. */
#include "tools/container/container.h"
#include "tools/pipeline/tree.h"

static const file_type *natural_type(const source *frames, const frame_slot *first) {
    const dctile_info *info = &first->info;
    const bool video = info->shape.sampling == DCTILE_SAMPLING_GRAY
                           ? info->metadata.frame_rate.numerator && !info->shape.alpha
                           : info->shape.sampling != DCTILE_SAMPLING_RGB;
    if (frames->coded.container && !frames->chosen->read.raw.layout)
        return type_named("mkv");
    return type_named(frames->chosen->read.raw.layout ? "raw" : video ? "y4m" : "png");
}

/* Deep grey with alpha has no tag there, and 4:2:2 cannot be turned sideways. */
static dctile_layout suit_matroska(dctile_layout layout, uint32_t depth, const frame_slot *slot) {
    const uint8_t orientation = slot->place.orientation;
    if (layout == DCTILE_LAYOUT_GRAY_ALPHA && depth > 8)
        return DCTILE_LAYOUT_RGBA;
    if ((layout == DCTILE_LAYOUT_YUV422 || layout == DCTILE_LAYOUT_YUVA422) &&
        muxer_turns(orientation) && is_sideways(orientation))
        return usual_layout(DCTILE_SAMPLING_444, layout == DCTILE_LAYOUT_YUVA422);
    return layout;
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
    if (type->muxer)
        layout = suit_matroska(layout, asked->depth ? asked->depth : slot->info.shape.depth, slot);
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
    return (is_tree(chosen) ? convert_tree : convert_files)(&decoding, &adjusted);
}

const command decode_command = {
    .name = "decode",
    .bit = FOR_DECODE,
    .operands = "IN... OUT",
    .fewest_operands = 2,
    .most_operands = INT_MAX,
    .summary = "decode to PNG, Y4M, raw video or Matroska",
    .details = "Decodes to the type that OUT's extension or --format gives. Without either, MOV\n"
               "and Matroska become uncompressed Matroska, with their sound; otherwise RGB\n"
               "becomes PNG and Y'CbCr becomes Y4M. \"-\" is standard input or output, and\n"
               "%04d in OUT stands for the frame's number. With several inputs, OUT is a folder.\n"
               "--pix-fmt converts any frame to that layout, sampling and depth.",
    .examples = "  dctile decode photo.dcti photo.png\n"
                "  dctile decode --scale 1/8 coded/*.dcti thumbnails/\n"
                "  dctile decode --frames 100:200 clip.dcti frame%04d.png\n"
                "  dctile decode --pix-fmt nv12 --region 640x360+128+64 clip.dcti part.yuv\n"
                "  dctile decode --conceal clip.dcti - | ffplay -\n"
                "  dctile decode --format mkv master.mov - | ffmpeg -i - out.mp4\n",
    .run = run,
};
