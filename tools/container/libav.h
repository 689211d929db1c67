/* FFmpeg's libraries, and what differs between their releases.
 *
 * A distribution's libavformat brings in over a hundred other libraries, and loading them takes
 * longer than coding a 4K picture. So the command loads it only for a file that needs it, and calls
 * it through the table `ff`. */
#ifndef DCTILE_CONTAINER_LIBAV_H
#define DCTILE_CONTAINER_LIBAV_H

#include "container.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/display.h>
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>

/* From FFmpeg 6.1, side data belongs to a stream's parameters, interlacing is among a frame's
 * flags, and Matroska is written with a rotation. */
#define SINCE_FFMPEG_6_1 (LIBAVFORMAT_VERSION_INT >= AV_VERSION_INT(60, 16, 100))

#if LIBAVFORMAT_VERSION_MAJOR >= 61
typedef const uint8_t written_bytes;
#else
typedef uint8_t written_bytes;
#endif

#if SINCE_FFMPEG_6_1
#define SIDE_DATA_FUNCTIONS(F) F(av_packet_side_data_get) F(av_packet_side_data_new)
#else
#define SIDE_DATA_FUNCTIONS(F) F(av_stream_get_side_data) F(av_stream_new_side_data)
#endif

// clang-format off
#define LIBAV_FUNCTIONS(F) SIDE_DATA_FUNCTIONS(F)                                                  \
    F(av_dict_free) F(av_dict_get) F(av_dict_set) F(av_dict_set_int) F(av_display_matrix_flip)     \
    F(av_display_rotation_get) F(av_display_rotation_set) F(av_dynarray_add_nofree)                \
    F(av_find_best_stream) F(av_frame_alloc) F(av_frame_free) F(av_frame_get_side_data)            \
    F(av_frame_side_data_name) F(av_free) F(av_get_bits_per_sample) F(av_get_bytes_per_sample)     \
    F(av_get_media_type_string) F(av_get_packed_sample_fmt) F(av_get_pcm_codec) F(av_get_pix_fmt)  \
    F(av_guess_frame_rate) F(av_log_set_callback) F(av_malloc) F(av_mallocz) F(av_opt_set) F(av_opt_set_int) F(av_parser_close) F(av_parser_init)         \
    F(av_packet_alloc) F(av_packet_free) F(av_packet_move_ref) F(av_packet_unref)                  \
    F(av_pix_fmt_desc_get) F(av_probe_input_buffer2) F(av_read_frame) F(av_read_image_line2)       \
    F(av_reduce) F(av_rescale_q) F(av_sample_fmt_is_planar) F(av_seek_frame) F(av_strerror)        \
    F(av_write_frame) F(av_write_trailer) F(av_channel_layout_copy)                                \
    F(avcodec_alloc_context3) F(avcodec_descriptor_get) F(avcodec_find_decoder)                    \
    F(avcodec_find_decoder_by_name) F(avcodec_flush_buffers) F(avcodec_free_context) F(avcodec_get_name) F(avcodec_open2)          \
    F(avcodec_parameters_alloc) F(avcodec_parameters_free) F(avcodec_parameters_copy) F(avcodec_parameters_to_context) F(avcodec_pix_fmt_to_codec_tag)    \
    F(avcodec_receive_frame) F(avcodec_send_packet)                                                \
    F(avformat_alloc_context) F(avformat_alloc_output_context2) F(avformat_close_input)            \
    F(avformat_find_stream_info) F(avformat_free_context) F(avformat_index_get_entries_count)      \
    F(avformat_index_get_entry) F(avformat_new_stream) F(avformat_open_input)                      \
    F(avformat_init_output) F(avformat_query_codec) F(avformat_write_header)                                               \
    F(avio_alloc_context) F(avio_context_free) F(avio_flush)
// clang-format on

typedef struct libav_functions {
#define DECLARE_FUNCTION(name) __typeof__(name) *(name);
    LIBAV_FUNCTIONS(DECLARE_FUNCTION)
} libav_functions;
extern libav_functions ff;

/* `name` is the file that needs them. */
bool libav_load(const char *name, problem *why);

typedef struct libav_text {
    char text[200];
} libav_text;

/* Takes the last error that `speaker`, or anything if that is NULL, has logged on this thread.
 * Empty if there is none. */
libav_text libav_take_logged(const void *speaker);

/* That, or else the meaning of an error code. */
libav_text libav_explain(int error);

/* Bytes in or out through functions of ours. `seek` is NULL for a pipe. NULL without memory. */
AVIOContext *libav_open_io(void *own, int (*read)(void *, uint8_t *, int),
                           int (*write)(void *, written_bytes *, int),
                           int64_t (*seek)(void *, int64_t, int));
void libav_close_io(AVIOContext **io);

/* NULL if the stream has none. `size` may be NULL. */
const void *stream_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t *size);
bool add_side_data(AVStream *stream, enum AVPacketSideDataType type, const void *data, size_t size);

dctile_interlacing frame_interlacing(const AVFrame *frame);

/* NULL if there is none. The case of the key does not matter. */
const char *find_tag(const AVDictionary *tags, const char *key);

/* The tag of dctile's video. */
#define DCTILE_TAG MKTAG('D', 'C', 'T', 'I')

/* The tag "encoder" of video that dctile has decoded. */
#define DECODED_MARK "dctile decode"

#endif
