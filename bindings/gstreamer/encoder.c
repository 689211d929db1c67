/* dctileenc: raw video in, one frame to a buffer out, with no delay. */
#include "backend.h"
#include "formats.h"
#include "metadata.h"
#include "plugin.h"
#include "properties.h"
#include "repack.h"

enum {
    MAX_DECIBELS = 200, /* as on the command line */
    MAX_EFFORT = 3,
    ISO_BT709 = 1, /* matrices, in ITU-T H.273 */
    ISO_BT601 = 6,
    ISO_BT2020 = 9,
};

typedef struct GstDctileEnc {
    GstVideoEncoder parent;

    /* The properties. The metadata is what replaces that of the caps. */
    backend coder;
    dctile_encode_options options;
    gint matrix, primaries, transfer; /* apart, because GStreamer's tools cannot show bytes */

    GstVideoInfo video;
    dctile_hdr hdr;
    own_planes planes; /* for video that is not native */
} GstDctileEnc;

typedef GstVideoEncoderClass GstDctileEncClass;
G_DEFINE_TYPE(GstDctileEnc, gst_dctile_enc, GST_TYPE_VIDEO_ENCODER)

#define OPTION(member) offsetof(GstDctileEnc, options.member)

/* The properties' options, with the metadata of the caps wherever they give none. */
static dctile_encode_options gather_options(GstDctileEnc *self) {
    GST_OBJECT_LOCK(self);
    dctile_encode_options options = self->options;
    options.metadata.matrix = (uint8_t)self->matrix;
    options.metadata.primaries = (uint8_t)self->primaries;
    options.metadata.transfer = (uint8_t)self->transfer;
    GST_OBJECT_UNLOCK(self);

    const dctile_metadata given = options.metadata;
    dctile_metadata *merged = &options.metadata;
    *merged = metadata_of_video(&self->video);
    merged->range = given.range ? given.range : merged->range;
    merged->matrix = given.matrix ? given.matrix : merged->matrix;
    merged->primaries = given.primaries ? given.primaries : merged->primaries;
    merged->transfer = given.transfer ? given.transfer : merged->transfer;
    merged->frame_rate = given.frame_rate.numerator ? given.frame_rate : merged->frame_rate;
    options.quality = options.quality < 0 ? DCTILE_QUALITY_DEFAULT : options.quality;
    return options;
}

/* Returns NULL, or why the options do not go together or with the video. */
static const char *find_conflict(const dctile_encode_options *options, const GstVideoInfo *video) {
    if (options->lossless && (options->psnr > 0 || options->sampling))
        return "lossless excludes psnr and sampling";
    if (options->max_error && (options->lossless || options->psnr > 0 || options->sampling))
        return "max-error excludes lossless, psnr and sampling";
    if (options->slice_rows % DCTILE_SLICE_STEP)
        return "slice-rows must be a multiple of " G_STRINGIFY(DCTILE_SLICE_STEP);
    if (options->sampling && GST_VIDEO_INFO_IS_RGB(video) &&
        video->colorimetry.range == GST_VIDEO_COLOR_RANGE_16_235)
        return "sampling needs RGB of full range";
    if (video->interlace_mode == GST_VIDEO_INTERLACE_MODE_FIELDS)
        return "the fields must be interleaved";
    return NULL;
}

static gboolean check_options(GstDctileEnc *self, const dctile_encode_options *options) {
    const dctile_format format = format_of_video(&self->video);
    const char *fault = find_conflict(options, &self->video);
    const dctile_status status = dctile_encode_bound(&format, options, &(size_t){0});
    if (!fault && status != DCTILE_OK)
        fault = status == DCTILE_ERROR_LAYOUT && options->sampling ? "sampling is for RGB"
                                                                   : dctile_status_text(status);
    if (fault)
        GST_ELEMENT_ERROR(self, LIBRARY, SETTINGS,
                          ("Cannot encode %ux%u %s: %s.", format.width, format.height,
                           GST_VIDEO_INFO_NAME(&self->video), fault),
                          (NULL));
    return !fault;
}

static void report_failure(GstDctileEnc *self, const GstVideoCodecFrame *frame,
                           dctile_status status, const dctile_result *result) {
    g_autofree gchar *advice =
        status == DCTILE_ERROR_BUDGET && result->size
            ? g_strdup_printf(": max-bytes must be at least %" G_GUINT64_FORMAT, result->size)
            : g_strdup(status == DCTILE_ERROR_PSNR ? ": lower psnr, or use lossless" : "");
    g_autofree gchar *cause = backend_explain(&self->coder, status);
    GST_ELEMENT_ERROR(self, STREAM, ENCODE,
                      ("Frame %u: %s%s.", frame->system_frame_number, cause, advice), (NULL));
}

/* Codes a mapped frame into the back end's room. */
static dctile_status code_pixels(GstDctileEnc *self, const GstVideoFrame *raw, GstClockTime time,
                                 dctile_encode_options options, dctile_result *result) {
    const dctile_format format = format_of_video(&self->video);
    const gboolean native = is_native(GST_VIDEO_FRAME_FORMAT(raw));
    if (!native && !resize_planes(&self->planes, &format))
        return DCTILE_ERROR_MEMORY;
    dctile_pixels pixels = self->planes.pixels;
    if (!native)
        unpack_frame(raw, &self->planes);
    else if (!locate_planes(raw, &pixels))
        return DCTILE_ERROR_LAYOUT;
    dctile_picture picture = picture_of_planes(&format, &pixels);
    picture.metadata.interlacing = interlacing_of_buffer(&self->video, raw->buffer);
    picture.hdr = self->hdr;
    picture.timecode = timecode_of_buffer(raw->buffer);
    picture.has_timestamp = options.timestamps =
        options.timestamps && GST_CLOCK_TIME_IS_VALID(time);
    if (picture.has_timestamp) {
        picture.timestamp = (int64_t)time;
        picture.metadata.time_base = (dctile_ratio){1, GST_SECOND};
    }
    size_t bound;
    dctile_status status = dctile_picture_bound(&picture, &options, &bound);
    if (status == DCTILE_OK)
        status = backend_make_room(&self->coder, bound);
    return status != DCTILE_OK ? status
                               : dctile_encode_pictures(self->coder.context, &picture, 1, &options,
                                                        &self->coder.room, result);
}

/* Gives the frame its output buffer, or posts an error. */
static gboolean encode(GstDctileEnc *self, GstVideoCodecFrame *frame, GstClockTime time) {
    const dctile_encode_options options = gather_options(self);
    GstVideoFrame raw;
    GstMapFlags flags = GST_MAP_READ;
    if (!check_options(self, &options) ||
        (is_native(GST_VIDEO_INFO_FORMAT(&self->video)) &&
         !cuda_reach(GST_ELEMENT(self), &self->coder, frame->input_buffer, &flags)))
        return FALSE;
    if (!gst_video_frame_map(&raw, &self->video, frame->input_buffer, flags)) {
        GST_ELEMENT_ERROR(self, STREAM, FORMAT,
                          ("Frame %u: its buffer is too short for the caps, or cannot be read.",
                           frame->system_frame_number),
                          (NULL));
        return FALSE;
    }
    dctile_result result = {0};
    const dctile_status status = code_pixels(self, &raw, time, options, &result);
    gst_video_frame_unmap(&raw);
    if (status != DCTILE_OK) {
        report_failure(self, frame, status, &result);
        return FALSE;
    }
    frame->output_buffer = gst_video_encoder_allocate_output_buffer(&self->parent, result.size);
    gst_buffer_fill(frame->output_buffer, 0, self->coder.room.data, result.size);
    return TRUE;
}

static GstFlowReturn handle_frame(GstVideoEncoder *encoder, GstVideoCodecFrame *frame) {
    GstDctileEnc *self = (GstDctileEnc *)encoder;
    const GstClockTime position =
        gst_segment_to_stream_time(&encoder->input_segment, GST_FORMAT_TIME, frame->pts);
    if (GST_CLOCK_TIME_IS_VALID(position))
        gst_object_sync_values(GST_OBJECT(self), position);
    /* A file has no segments, so it takes the running time, as muxers do. */
    const GstClockTime time =
        gst_segment_to_running_time(&encoder->input_segment, GST_FORMAT_TIME, frame->pts);
    const gboolean done = encode(self, frame, time);
    GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame);
    const GstFlowReturn flow = gst_video_encoder_finish_frame(encoder, frame);
    return done ? flow : GST_FLOW_ERROR;
}

static gboolean set_format(GstVideoEncoder *encoder, GstVideoCodecState *input) {
    GstDctileEnc *self = (GstDctileEnc *)encoder;
    self->video = input->info;
    self->hdr = hdr_of_caps(input->caps);
    g_autoptr(GstCaps) usual = gst_caps_from_string(FRAME_CAPS);
    g_autoptr(GstCaps) accepted = gst_pad_get_allowed_caps(GST_VIDEO_ENCODER_SRC_PAD(encoder));
    const gboolean to_mov =
        accepted && !gst_caps_is_empty(accepted) && !gst_caps_can_intersect(accepted, usual);
    gst_video_codec_state_unref(gst_video_encoder_set_output_state(
        encoder, gst_caps_from_string(to_mov ? TO_MOV_CAPS : FRAME_CAPS), input));
    return TRUE;
}

#define PARENT_CLASS GST_VIDEO_ENCODER_CLASS(gst_dctile_enc_parent_class)

static gboolean propose_allocation(GstVideoEncoder *encoder, GstQuery *query) {
    backend *coder = &((GstDctileEnc *)encoder)->coder;
    GstCaps *caps;
    gst_query_parse_allocation(query, &caps, NULL);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    if (caps && gst_caps_features_contains(gst_caps_get_features(caps, 0), CUDA_FEATURE))
        return !cuda_is_usable(coder) || cuda_offer_pool(GST_ELEMENT(encoder), coder, query);
    return PARENT_CLASS->propose_allocation(encoder, query);
}

static gboolean sink_query(GstVideoEncoder *encoder, GstQuery *query) {
    return cuda_answer(GST_ELEMENT(encoder), &((GstDctileEnc *)encoder)->coder, query) ||
           PARENT_CLASS->sink_query(encoder, query);
}

static void set_context(GstElement *element, GstContext *context) {
    cuda_take_context(element, &((GstDctileEnc *)element)->coder, context);
    GST_ELEMENT_CLASS(PARENT_CLASS)->set_context(element, context);
}

static gboolean start(GstVideoEncoder *encoder) {
    return backend_open(GST_ELEMENT(encoder), &((GstDctileEnc *)encoder)->coder, FALSE);
}

static gboolean stop(GstVideoEncoder *encoder) {
    backend_close(&((GstDctileEnc *)encoder)->coder);
    free_planes(&((GstDctileEnc *)encoder)->planes);
    return TRUE;
}

static void finalize(GObject *object) {
    backend_close(&((GstDctileEnc *)object)->coder);
    G_OBJECT_CLASS(PARENT_CLASS)->finalize(object);
}

static void install_rate_properties(GObjectClass *class) {
    g_object_class_install_property(
        class, OPTION(quality),
        g_param_spec_float("quality", "Quality",
                           "0 to 100, about as in JPEG; -1 is 90, or 100 under max-bytes",
                           DCTILE_QUALITY_DEFAULT, 100, DCTILE_QUALITY_DEFAULT,
                           LIVE_PROPERTY | GST_PARAM_CONTROLLABLE));
    g_object_class_install_property(class, OPTION(lossless),
                                    g_param_spec_boolean("lossless", "Lossless",
                                                         "Keep every sample, whatever the quality",
                                                         FALSE, LIVE_PROPERTY));
    g_object_class_install_property(
        class, OPTION(max_error),
        g_param_spec_int("max-error", "Maximum error",
                         "Keep every sample within this in place of a quality, or 0", 0,
                         G_MAXUINT16, 0, LIVE_PROPERTY));
    g_object_class_install_property(
        class, OPTION(psnr),
        g_param_spec_float("psnr", "PSNR",
                           "Decibels to reach in each frame in place of a quality, or 0", 0,
                           MAX_DECIBELS, 0, LIVE_PROPERTY));
    g_object_class_install_property(class, OPTION(max_bytes),
                                    g_param_spec_uint64("max-bytes", "Maximum bytes",
                                                        "A limit for each frame, or 0", 0,
                                                        G_MAXUINT64, 0, LIVE_PROPERTY));
}

/* The first of the values is the default. */
static void install_choice(GObjectClass *class, guint offset, const char *name, const char *text,
                           const char *type, const GEnumValue *values) {
    g_object_class_install_property(class, offset,
                                    g_param_spec_enum(name, name, text,
                                                      g_enum_register_static(type, values),
                                                      values->value, LIVE_PROPERTY));
}

static void install_coding_properties(GObjectClass *class) {
    static const GEnumValue tunes[] = {
        {DCTILE_TUNE_VISUAL, "The eye", "visual"}, {DCTILE_TUNE_PSNR, "PSNR", "psnr"}, {0}};
    static const GEnumValue packs[] = {{DCTILE_PACK_HUFFMAN, "Huffman codes alone", "huffman"},
                                       {DCTILE_PACK_ZLIB, "Repeats too, on the CPU", "zlib"},
                                       {0}};
    static const GEnumValue samplings[] = {{DCTILE_SAMPLING_NATIVE, "As the input", "native"},
                                           {DCTILE_SAMPLING_444, "4:4:4", "444"},
                                           {DCTILE_SAMPLING_422, "4:2:2", "422"},
                                           {DCTILE_SAMPLING_420, "4:2:0", "420"},
                                           {0}};
    static const GFlagsValue blocks[] = {
        {8, "8x8", "8"}, {16, "16x16", "16"}, {32, "32x32", "32"}, {0}};
    install_choice(class, OPTION(tune), "tune", "What to optimise for", "GstDctileTune", tunes);
    install_choice(class, OPTION(pack), "pack", "How to pack the streams", "GstDctilePack", packs);
    install_choice(class, OPTION(sampling), "sampling", "Code RGB input as Y'CbCr",
                   "GstDctileSampling", samplings);
    g_object_class_install_property(
        class, OPTION(effort),
        g_param_spec_int("effort", "Effort", "From fastest to smallest", 1, MAX_EFFORT,
                         dctile_encode_options_default().effort, LIVE_PROPERTY));
    g_object_class_install_property(
        class, OPTION(blocks),
        g_param_spec_flags("block", "Block sizes",
                           "The DCT sizes to choose from, such as 8+32; 0 leaves it to the effort",
                           g_flags_register_static("GstDctileBlocks", blocks), 0, LIVE_PROPERTY));
    g_object_class_install_property(
        class, OPTION(slice_rows),
        g_param_spec_int(
            "slice-rows", "Slice rows",
            "The rows that damage spoils at a time, a multiple of 64; 0 goes by the width", 0,
            DCTILE_MAX_SLICE_ROWS, 0, LIVE_PROPERTY));
    g_object_class_install_property(class, OPTION(lossy_alpha),
                                    g_param_spec_boolean("lossy-alpha", "Lossy alpha",
                                                         "Code alpha like the other planes", FALSE,
                                                         LIVE_PROPERTY));
}

static void install_metadata_properties(GObjectClass *class) {
    static const GEnumValue ranges[] = {{DCTILE_RANGE_UNSPECIFIED, "From the caps", "auto"},
                                        {DCTILE_RANGE_LIMITED, "Limited", "limited"},
                                        {DCTILE_RANGE_FULL, "Full", "full"},
                                        {0}};
    static const GEnumValue matrices[] = {{0, "From the caps", "auto"},
                                          {ISO_BT709, "BT.709", "bt709"},
                                          {ISO_BT601, "BT.601", "bt601"},
                                          {ISO_BT2020, "BT.2020", "bt2020"},
                                          {0}};
    install_choice(class, OPTION(metadata.range), "range",
                   "The range to record, and for sampling to convert to", "GstDctileRange", ranges);
    install_choice(class, offsetof(GstDctileEnc, matrix), "matrix",
                   "The matrix to record, and for sampling to convert by", "GstDctileMatrix",
                   matrices);
    g_object_class_install_property(
        class, offsetof(GstDctileEnc, primaries),
        g_param_spec_int("primaries", "Primaries",
                         "An ITU-T H.273 code point to record, or 0 for that of the caps", 0,
                         G_MAXUINT8, 0, LIVE_PROPERTY));
    g_object_class_install_property(
        class, offsetof(GstDctileEnc, transfer),
        g_param_spec_int("transfer", "Transfer",
                         "An ITU-T H.273 code point to record, or 0 for that of the caps", 0,
                         G_MAXUINT8, 0, LIVE_PROPERTY));
    g_object_class_install_property(
        class, OPTION(metadata.frame_rate),
        gst_param_spec_fraction("frame-rate", "Frame rate",
                                "Frames a second to record, or 0/1 for those of the caps", 0, 1,
                                G_MAXINT, 1, 0, 1, LIVE_PROPERTY));
    g_object_class_install_property(class, OPTION(timestamps),
                                    g_param_spec_boolean("timestamps", "Timestamps",
                                                         "Store each frame's running time", TRUE,
                                                         LIVE_PROPERTY));
}

static void gst_dctile_enc_class_init(GstDctileEncClass *class) {
    GObjectClass *object = G_OBJECT_CLASS(class);
    object->finalize = finalize;
    object->set_property = set_member;
    object->get_property = get_member;
    install_rate_properties(object);
    install_coding_properties(object);
    install_metadata_properties(object);
    install_context_properties(object, offsetof(GstDctileEnc, coder.options));

    GstElementClass *element = GST_ELEMENT_CLASS(class);
    add_pad_templates(element, raw_caps(FOR_ENCODING),
                      gst_caps_from_string(FRAME_CAPS "; " TO_MOV_CAPS));
    element->set_context = set_context;
    class->sink_query = sink_query;
    gst_element_class_set_static_metadata(element, "dctile encoder", "Codec/Encoder/Video",
                                          "Codes video as dctile frames", ELEMENT_AUTHOR);
    class->start = start;
    class->stop = stop;
    class->set_format = set_format;
    class->propose_allocation = propose_allocation;
    class->handle_frame = handle_frame;
}

static void gst_dctile_enc_init(GstDctileEnc *self) {
    self->coder.options = dctile_context_options_default();
    self->options = dctile_encode_options_default();
    GST_PAD_SET_ACCEPT_TEMPLATE(GST_VIDEO_ENCODER_SINK_PAD(self));
}
