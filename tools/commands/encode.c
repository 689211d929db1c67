/* dctile encode: pictures to .dcti. */
#include "tools/pipeline/convert.h"

static exit_status run(const settings *chosen) {
    const conversion encoding = {
        .reads = SOURCE_PICTURES, .writes_coded = true, .code = coder_encode};
    return convert_files(&encoding, chosen);
}

const command encode_command = {
    .name = "encode",
    .bit = FOR_ENCODE,
    .operands = "IN... OUT",
    .fewest_operands = 2,
    .most_operands = INT_MAX,
    .summary = "code PNG, Y4M or raw video as .dcti",
    .details = "Codes PNG, Y4M or raw video as .dcti. \"-\" is standard input or output, and\n"
               "%04d stands for numbered files. With several inputs, OUT is a folder.\n"
               "Input from a pipe is a recording: OUT grows, and keeps every whole frame.",
    .examples = "  dctile encode -q 85 photo.png photo.dcti\n"
                "  dctile encode --lossless scans/*.png coded/\n"
                "  dctile encode --frame-rate 24 shot%04d.png shot.dcti\n"
                "  dctile encode --size 1920x1080 --pix-fmt nv12 --max-bytes 200000 in.yuv "
                "out.dcti\n"
                "  ffmpeg -i clip.mp4 -f yuv4mpegpipe - | dctile encode - clip.dcti\n",
    .run = run,
};
