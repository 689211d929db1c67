/* Stands in for the containers in a build without FFmpeg. No demuxer or muxer ever opens, so most
 * of these are never called. */
#include "container.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter)

#define NEEDS_FFMPEG "needs a dctile that is built with FFmpeg's libraries"

bool container_begin(file_reading *file, problem *why) {
    if (file->type->phrase)
        return FAIL(why, "%s: this is %s file, which " NEEDS_FFMPEG, file->in.name,
                    file->type->phrase);
    return FAIL(why, "%s: not a PNG, Y4M or .dcti file; raw video needs --size and --pix-fmt",
                file->in.name);
}

muxer *muxer_open(const char *path, output_rules rules, problem *why) {
    problem_set(why, "%s: MOV and Matroska output " NEEDS_FFMPEG, path);
    return NULL;
}

// clang-format off
read_result container_look_ahead(file_reading *file, problem *why) { return READ_END; }
bool container_read_frame(file_reading *file, picture *frame, problem *why) { return false; }
void container_end(file_reading *file) {}
bool container_is_ours(const char *path, bool coded) { return false; }
read_result demuxer_next_coded(demuxer *in, uint64_t number, bool wanted, dctile_bytes *frame,
                               uint64_t *offset, problem *why) { return READ_END; }
placing demuxer_placing(const demuxer *in) { return (placing){0}; }
uint64_t demuxer_take_lost(demuxer *in) { return 0; }
dctile_picture demuxer_tags(const demuxer *in) { return dctile_picture_default(); }
uint64_t demuxer_seek(demuxer *in, uint64_t wanted, uint64_t next) { return next; }
bool demuxer_is_still(const demuxer *in) { return false; }
bool demuxer_describe_stream(const demuxer *in, int place, stream_text *described) { return false; }
void demuxer_leave_streams(demuxer *in, const file_type *type) {}
bool muxer_begin_part(muxer *out, const muxer_part *part, problem *why) { return false; }
bool muxer_put(muxer *out, const muxer_frame *frame, problem *why) { return false; }
bool muxer_end_part(muxer *out, bool cut_end, problem *why) { return false; }
bool muxer_close(muxer *out, bool keep, problem *why) { return false; }
bool muxer_turns(uint8_t orientation) { return false; }
// clang-format on
// NOLINTEND(misc-unused-parameters,readability-non-const-parameter)
