/* dctile encode: pictures and video to dctile frames. */
#include "tools/container/container.h"
#include "tools/options/targets.h"
#include "tools/pipeline/tree.h"

/* In a folder, other programs' video stays in a container, where it keeps its sound. */
static const file_type *natural_type(const source *frames, const frame_slot *first) {
    const demuxer *in = reader_demuxer(frames->reader);
    (void)first;
    if (!in || demuxer_is_still(in) || !target_is_folder(frames->chosen))
        return type_named("dcti");
    return frames->type->muxer ? frames->type : type_named("mov");
}

static exit_status run(const settings *chosen) {
    const conversion encoding = {.reads = SOURCE_PICTURES,
                                 .writes_coded = true,
                                 .natural_type = natural_type,
                                 .code = coder_encode};
    return (is_tree(chosen) ? convert_tree : convert_files)(&encoding, chosen);
}

const command encode_command = {
    .name = "encode",
    .bit = FOR_ENCODE,
    .operands = "IN... OUT",
    .fewest_operands = 2,
    .most_operands = INT_MAX,
    .summary = "code pictures or video as .dcti, .mov or .mkv",
    .details = "Codes PNG, Y4M, raw video, or any video or picture that FFmpeg decodes. MOV and\n"
               "Matroska also keep the sound. \"-\" is standard input or output, and %04d\n"
               "stands for numbered files. With several inputs, OUT is a folder.\n"
               "A folder as IN is coded whole, on all cores, and a second run resumes.\n"
               "Input from a pipe is a recording: OUT grows, and keeps every whole frame.",
    .examples = "  dctile encode -q 85 photo.png photo.dcti\n"
                "  dctile encode --lossless scans/*.png coded/\n"
                "  dctile encode scans/ coded/\n"
                "  dctile encode --frame-rate 24 shot%04d.png shot.dcti\n"
                "  dctile encode --size 1920x1080 --pix-fmt nv12 --max-bytes 200000 in.yuv "
                "out.dcti\n"
                "  dctile encode --bitrate 200M camera.mov master.mov\n",
    .run = run,
};
