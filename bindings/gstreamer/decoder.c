/* dctiledec: one frame to a buffer in, raw video out. Each frame's own header decides the caps. The
 * parser passes damage on, so this is the one place that reports or conceals it. */
#include "backend.h"
#include "formats.h"
#include "metadata.h"
#include "plugin.h"
#include "properties.h"
#include "repack.h"

typedef struct GstDctileDec {
    GstVideoDecoder parent;

    /* The properties. */
    backend coder;
    dctile_decode_options options;
    gchar *region;

    gint fps_n, fps_d;    /* of the input caps, for frames without a rate */
    gboolean expect_loss; /* likewise: see LOSS_FIELD */
    dctile_shape shape;   /* that `format` was chosen for */
    GstVideoFormat format;
    gboolean on_cuda;
    GstVideoInfo video;
    dctile_hdr hdr;
    own_planes planes; /* for a format that is not native */
    /* That of the frames so far. Once they differ it is mixed, and their buffers say the rest. */
    dctile_interlacing interlacing;
    GstBuffer *previous; /* under conceal, a copy of the last frame since the video changed */
    gboolean lost;       /* the last buffer held no frame */
} GstDctileDec;

typedef GstVideoDecoderClass GstDctileDecClass;
G_DEFINE_TYPE(GstDctileDec, gst_dctile_dec, GST_TYPE_VIDEO_DECODER)

#define OPTION(member) offsetof(GstDctileDec, options.member)

/* One frame on its way through. */
typedef struct job {
    GstVideoCodecFrame *frame;
    dctile_bytes coded;
    dctile_info info;
    dctile_decode_options options;
    dctile_picture picture; /* that it decodes to, without the planes */
    gboolean quiet; /* damage is concealed only because the caps expect it, and is no news */
} job;

/* Posts an error or a warning that says which frame is meant. After a seek its number is unknown,
 * so a frame from a file goes by its offset, as `dctile info --json` lists it. */
G_GNUC_PRINTF(4, 5)
static void report(GstDctileDec *self, const job *work, GstMessageType type, const char *format,
                   ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree gchar *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const GstBuffer *buffer = work->frame->input_buffer;
    gchar *text = GST_BUFFER_OFFSET_IS_VALID(buffer)
                      ? g_strdup_printf("Frame at offset %" G_GUINT64_FORMAT ": %s.",
                                        GST_BUFFER_OFFSET(buffer), cause)
                      : g_strdup_printf("Frame %u: %s.", work->frame->system_frame_number, cause);
    gst_element_message_full(GST_ELEMENT(self), type, GST_STREAM_ERROR, GST_STREAM_ERROR_DECODE,
                             text, NULL, __FILE__, GST_FUNCTION, __LINE__);
}

#define FAIL(self, work, ...) (report(self, work, GST_MESSAGE_ERROR, __VA_ARGS__), GST_FLOW_ERROR)

/* Takes digits and the character after them, which must be one of `ends` or, if that is empty, the
 * end of the text. */
static gboolean take_side(const gchar **text, const char *ends, uint32_t *side) {
    gchar *end;
    const guint64 value = g_ascii_strtoull(*text, &end, 10);
    if (!g_ascii_isdigit(**text) || value > DCTILE_MAX_SIDE ||
        (*end ? !strchr(ends, *end) : *ends != 0))
        return FALSE;
    *side = (uint32_t)value;
    *text = end + 1;
    return TRUE;
}

static gboolean parse_region(const gchar *text, dctile_region *region) {
    return take_side(&text, "xX", &region->width) && take_side(&text, "+", &region->height) &&
           take_side(&text, "+", &region->x) && take_side(&text, "", &region->y) && region->width &&
           region->height;
}

static gboolean gather_options(GstDctileDec *self, dctile_decode_options *options) {
    GST_OBJECT_LOCK(self);
    *options = self->options;
    g_autofree gchar *region = g_strdup(self->region);
    GST_OBJECT_UNLOCK(self);
    if (!region || !*region || parse_region(region, &options->region))
        return TRUE;
    GST_ELEMENT_ERROR(self, LIBRARY, SETTINGS, ("The region must be WxH+X+Y, not '%s'.", region),
                      (NULL));
    return FALSE;
}

/* Asks downstream again whenever the frames change, or it does. */
static gboolean update_format(GstDctileDec *self, const dctile_shape *shape) {
    GstPad *pad = GST_VIDEO_DECODER_SRC_PAD(self);
    if (self->format == GST_VIDEO_FORMAT_UNKNOWN || gst_pad_needs_reconfigure(pad) ||
        memcmp(shape, &self->shape, sizeof *shape) != 0) {
        g_autoptr(GstCaps) accepted = gst_pad_peer_query_caps(pad, NULL);
        const gboolean was_on_cuda = self->on_cuda;
        self->on_cuda = cuda_is_usable(&self->coder);
        self->format = choose_format(shape, accepted, &self->on_cuda);
        if (self->on_cuda != was_on_cuda)
            gst_video_info_init(&self->video);
        self->shape = *shape;
    }
    return self->format != GST_VIDEO_FORMAT_UNKNOWN;
}

static gboolean same_video(const GstVideoInfo *a, const GstVideoInfo *b) {
    return gst_video_info_is_equal(a, b) &&
           GST_VIDEO_INFO_FIELD_ORDER(a) == GST_VIDEO_INFO_FIELD_ORDER(b) &&
           memcmp(&a->colorimetry, &b->colorimetry, sizeof a->colorimetry) == 0;
}

/* Completes the options with a layout, and announces the video if it has changed. */
static GstFlowReturn negotiate(GstDctileDec *self, job *work) {
    const dctile_shape *shape = &work->info.shape;
    GstPad *pad = GST_VIDEO_DECODER_SRC_PAD(self);
    if (!update_format(self, shape)) {
        if (GST_PAD_IS_FLUSHING(pad))
            return GST_FLOW_FLUSHING;
        return FAIL(self, work,
                    "the next element takes no format that dctile gives; add videoconvert");
    }
    work->options.layout = layout_of_format(self->format);
    work->options.depth = planar_depth(gst_video_format_get_info(self->format));
    const dctile_status status =
        dctile_read_picture(work->coded.data, work->coded.size, &work->options, &work->picture);
    const dctile_format size = work->picture.format;
    if (status != DCTILE_OK)
        return FAIL(self, work, "%s: it is %ux%u%s", dctile_status_text(status), shape->width,
                    shape->height, status == DCTILE_ERROR_LIMIT ? "; see max-pixels" : "");
    dctile_metadata announced = work->picture.metadata;
    if (self->interlacing && announced.interlacing && announced.interlacing != self->interlacing)
        announced.interlacing = DCTILE_INTERLACING_MIXED;
    self->interlacing = announced.interlacing;
    GstVideoInfo video;
    if (!video_of_frame(&work->info, &announced, &size, self->format, &video))
        return FAIL(self, work, "%ux%u is too large for GStreamer", size.width, size.height);
    if (!video.fps_n) {
        video.fps_n = self->fps_n;
        video.fps_d = self->fps_d;
    }
    if (same_video(&video, &self->video) &&
        !memcmp(&self->hdr, &work->picture.hdr, sizeof self->hdr))
        return GST_FLOW_OK;

    gst_clear_buffer(&self->previous);
    GstVideoCodecState *state = gst_video_decoder_set_output_state(&self->parent, self->format,
                                                                   size.width, size.height, NULL);
    state->info = video;
    state->caps = gst_video_info_to_caps(&video);
    self->hdr = work->picture.hdr;
    add_hdr_to_caps(&self->hdr, state->caps);
    if (self->on_cuda)
        gst_caps_set_features(state->caps, 0, gst_caps_features_from_string(CUDA_FEATURE));
    gst_video_codec_state_unref(state);
    if (!gst_video_decoder_negotiate(&self->parent)) {
        gst_video_info_init(&self->video);
        return GST_PAD_IS_FLUSHING(pad) ? GST_FLOW_FLUSHING : GST_FLOW_NOT_NEGOTIATED;
    }
    self->video = video;
    return GST_FLOW_OK;
}

static void mark_fields(dctile_interlacing interlacing, GstBuffer *buffer) {
    if (interlace_mode(interlacing) == GST_VIDEO_INTERLACE_MODE_INTERLEAVED)
        GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED);
    if (interlacing == DCTILE_INTERLACING_TOP_FIRST)
        GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_TFF);
}

static dctile_status decode_into(GstDctileDec *self, const job *work, GstVideoFrame *raw,
                                 dctile_result *result) {
    const gboolean native = is_native(self->format);
    const dctile_format format = format_of_video(&raw->info);
    if (!native && !resize_planes(&self->planes, &format))
        return DCTILE_ERROR_MEMORY;
    dctile_pixels pixels = self->planes.pixels;
    if (native && !locate_planes(raw, &pixels))
        return DCTILE_ERROR_LAYOUT;
    dctile_picture picture = picture_of_planes(&format, &pixels);
    const dctile_status status = dctile_decode_pictures(self->coder.context, &work->coded, 1,
                                                        &work->options, &picture, result);
    if (status <= DCTILE_CONCEALED && !native)
        pack_frame(&self->planes, raw);
    return status;
}

/* Has a damaged frame show the rows of the one before. A format that is not native still has those
 * in our own planes. */
static gboolean underlay_previous(GstDctileDec *self, const job *work) {
    GstVideoFrame from, to;
    if (!work->options.conceal || !self->previous ||
        dctile_check_frame(work->coded.data, work->coded.size) == DCTILE_OK)
        return FALSE;
    if (!is_native(self->format))
        return TRUE;
    if (!gst_video_frame_map(&from, &self->video, self->previous, GST_MAP_READ))
        return FALSE;
    gboolean copied = gst_video_frame_map(&to, &self->video, work->frame->output_buffer,
                                          GST_MAP_WRITE | GST_VIDEO_FRAME_MAP_FLAG_NO_REF);
    if (copied) {
        copied = gst_video_frame_copy(&to, &from);
        gst_video_frame_unmap(&to);
    }
    gst_video_frame_unmap(&from);
    return copied;
}

static GstFlowReturn decode_pixels(GstDctileDec *self, job *work) {
    GstBuffer *buffer = work->frame->output_buffer;
    work->options.keep_damaged = underlay_previous(self, work);
    GstVideoFrame raw;
    GstMapFlags flags = GST_MAP_WRITE | GST_VIDEO_FRAME_MAP_FLAG_NO_REF;
    if (is_native(self->format) && !cuda_reach(GST_ELEMENT(self), &self->coder, buffer, &flags))
        return GST_FLOW_ERROR;
    if (!gst_video_frame_map(&raw, &self->video, buffer, flags))
        return FAIL(self, work, "the output buffer cannot be written");
    dctile_result result = {0};
    const dctile_status status = decode_into(self, work, &raw, &result);
    gst_video_frame_unmap(&raw);
    if (status > DCTILE_CONCEALED) {
        g_autofree gchar *cause = backend_explain(&self->coder, status);
        return FAIL(self, work, "%s", cause);
    }
    if (status == DCTILE_CONCEALED) {
        GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
        if (!work->quiet)
            report(self, work, GST_MESSAGE_WARNING, "concealed %u damaged slice%s in rows %u to %u",
                   result.damaged_slices, result.damaged_slices == 1 ? "" : "s", result.damaged_top,
                   result.damaged_bottom - 1);
    }
    /* Holding the buffer itself could starve a small pool. */
    gst_clear_buffer(&self->previous);
    self->previous = work->options.conceal ? gst_buffer_copy_deep(buffer) : NULL;
    mark_fields(work->picture.metadata.interlacing, buffer);
    /* The base class passes on one that the input's buffer has. */
    if (!timecode_of_buffer(work->frame->input_buffer).present)
        add_timecode(work->picture.timecode, &self->video, buffer);
    return GST_FLOW_OK;
}

/* Gives the frame an output buffer, unless it is lost. Nothing is allocated until the header's
 * checksum, the frame's length and the limit on pixels have been checked. */
static GstFlowReturn decode(GstDctileDec *self, job *work) {
    const dctile_status status = dctile_read_info(work->coded.data, work->coded.size, &work->info);
    const gboolean lost_before = self->lost;
    self->lost = status != DCTILE_OK;
    if (self->lost && !work->options.conceal)
        return FAIL(self, work, "%s", dctile_status_text(status));
    /* A damaged stretch may come in many buffers. */
    if (self->lost && !lost_before)
        report(self, work, GST_MESSAGE_WARNING, "%s; skipping to the next good frame",
               dctile_status_text(status));
    if (self->lost)
        return GST_FLOW_OK;

    size_t extent;
    if (work->coded.size > work->info.frame_size &&
        dctile_frame_extent(work->coded.data, work->info.frame_size, &extent) == DCTILE_OK)
        return FAIL(self, work, "its buffer holds more than a frame; put dctileparse first");
    if (work->coded.size < work->info.frame_size && !work->options.conceal)
        return FAIL(self, work, "%s: it has %" G_GSIZE_FORMAT " of its %" G_GUINT64_FORMAT " bytes",
                    dctile_status_text(DCTILE_ERROR_TRUNCATED), work->coded.size,
                    work->info.frame_size);
    GstFlowReturn flow = negotiate(self, work);
    if (flow == GST_FLOW_OK)
        flow = gst_video_decoder_allocate_output_frame(&self->parent, work->frame);
    return flow == GST_FLOW_OK ? decode_pixels(self, work) : flow;
}

static GstFlowReturn decode_buffer(GstDctileDec *self, GstVideoCodecFrame *frame) {
    job work = {.frame = frame, .info = dctile_info_default(), .picture = dctile_picture_default()};
    GstMapInfo input;
    if (!self->fps_d) {
        GST_ELEMENT_ERROR(self, CORE, NEGOTIATION,
                          ("dctiledec needs whole frames: put dctileparse before it."), (NULL));
        return GST_FLOW_NOT_NEGOTIATED;
    }
    if (!gather_options(self, &work.options))
        return GST_FLOW_ERROR;
    work.quiet = self->expect_loss && !work.options.conceal;
    work.options.conceal |= self->expect_loss;
    if (!gst_buffer_map(frame->input_buffer, &input, GST_MAP_READ))
        return FAIL(self, &work, "its buffer cannot be read");
    work.coded = (dctile_bytes){input.data, input.size};
    const GstFlowReturn flow = decode(self, &work);
    gst_buffer_unmap(frame->input_buffer, &input);
    return flow;
}

static GstFlowReturn handle_frame(GstVideoDecoder *decoder, GstVideoCodecFrame *frame) {
    /* No frame depends on another, so one that is late already need not be decoded. */
    if (gst_video_decoder_get_max_decode_time(decoder, frame) < 0)
        return gst_video_decoder_drop_frame(decoder, frame);
    const GstFlowReturn flow = decode_buffer((GstDctileDec *)decoder, frame);
    if (flow == GST_FLOW_OK && frame->output_buffer)
        return gst_video_decoder_finish_frame(decoder, frame);
    gst_video_decoder_release_frame(decoder, frame);
    return flow;
}

static gboolean set_format(GstVideoDecoder *decoder, GstVideoCodecState *input) {
    GstDctileDec *self = (GstDctileDec *)decoder;
    const gboolean steady = !GST_VIDEO_INFO_FLAG_IS_SET(&input->info, GST_VIDEO_FLAG_VARIABLE_FPS);
    self->fps_n = steady ? input->info.fps_n : 0;
    self->fps_d = steady ? input->info.fps_d : 1;
    self->expect_loss = expects_loss(input->caps);
    /* Negotiating again lets the base class pass on the HDR fields of these caps. */
    gst_video_info_init(&self->video);
    return TRUE;
}

#define PARENT_CLASS GST_VIDEO_DECODER_CLASS(gst_dctile_dec_parent_class)

/* Any strides will do, so the pool may use those that the next element prefers. */
static gboolean decide_allocation(GstVideoDecoder *decoder, GstQuery *query) {
    GstDctileDec *self = (GstDctileDec *)decoder;
    if (self->on_cuda)
        return cuda_offer_pool(GST_ELEMENT(self), &self->coder, query);
    if (!PARENT_CLASS->decide_allocation(decoder, query))
        return FALSE;
    if (!gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL))
        return TRUE;
    g_autoptr(GstBufferPool) pool = NULL;
    gst_query_parse_nth_allocation_pool(query, 0, &pool, NULL, NULL, NULL);
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    gst_buffer_pool_set_config(pool, config);
    return TRUE;
}

static gboolean source_query(GstVideoDecoder *decoder, GstQuery *query) {
    return cuda_answer(GST_ELEMENT(decoder), &((GstDctileDec *)decoder)->coder, query) ||
           PARENT_CLASS->src_query(decoder, query);
}

static void set_context(GstElement *element, GstContext *context) {
    cuda_take_context(element, &((GstDctileDec *)element)->coder, context);
    GST_ELEMENT_CLASS(PARENT_CLASS)->set_context(element, context);
}

static gboolean start(GstVideoDecoder *decoder) {
    GstDctileDec *self = (GstDctileDec *)decoder;
    self->fps_d = 0;
    self->format = GST_VIDEO_FORMAT_UNKNOWN;
    self->lost = FALSE;
    self->interlacing = DCTILE_INTERLACING_UNSPECIFIED;
    return backend_open(GST_ELEMENT(self), &self->coder, FALSE);
}

/* After a seek, the last frame is not the one before. */
static gboolean flush(GstVideoDecoder *decoder) {
    gst_clear_buffer(&((GstDctileDec *)decoder)->previous);
    return TRUE;
}

static gboolean stop(GstVideoDecoder *decoder) {
    flush(decoder);
    backend_close(&((GstDctileDec *)decoder)->coder);
    free_planes(&((GstDctileDec *)decoder)->planes);
    return TRUE;
}

static void finalize(GObject *object) {
    backend_close(&((GstDctileDec *)object)->coder);
    g_free(((GstDctileDec *)object)->region);
    G_OBJECT_CLASS(gst_dctile_dec_parent_class)->finalize(object);
}

static void install_properties(GObjectClass *class) {
    static const GEnumValue scales[] = {{1, "Full size", "1"},
                                        {2, "Half", "1/2"},
                                        {4, "A quarter", "1/4"},
                                        {8, "An eighth", "1/8"},
                                        {0}};
    g_object_class_install_property(
        class, OPTION(scale),
        g_param_spec_enum("scale", "Scale", "Decode at a smaller size, rounded up",
                          g_enum_register_static("GstDctileScale", scales), 1, LIVE_PROPERTY));
    g_object_class_install_property(
        class, offsetof(GstDctileDec, region),
        g_param_spec_string("region", "Region", "The part to decode, as WxH+X+Y after scaling",
                            NULL, LIVE_PROPERTY));
    g_object_class_install_property(class, OPTION(conceal),
                                    g_param_spec_boolean("conceal", "Conceal",
                                                         "Warn of damage and go on", FALSE,
                                                         LIVE_PROPERTY));
    g_object_class_install_property(class, OPTION(max_pixels),
                                    g_param_spec_uint64("max-pixels", "Maximum pixels",
                                                        "Refuse larger frames", 1, G_MAXUINT64,
                                                        DCTILE_DEFAULT_MAX_PIXELS, LIVE_PROPERTY));
    install_context_properties(class, offsetof(GstDctileDec, coder.options));
}

static void gst_dctile_dec_class_init(GstDctileDecClass *class) {
    GObjectClass *object = G_OBJECT_CLASS(class);
    object->set_property = set_member;
    object->get_property = get_member;
    object->finalize = finalize;
    install_properties(object);

    GstElementClass *element = GST_ELEMENT_CLASS(class);
    add_pad_templates(element, gst_caps_from_string(FRAME_CAPS "; " FROM_CONTAINER_CAPS),
                      raw_caps(FOR_DECODING));
    element->set_context = set_context;
    class->src_query = source_query;
    gst_element_class_set_static_metadata(element, "dctile decoder", "Codec/Decoder/Video",
                                          "Decodes dctile frames", ELEMENT_AUTHOR);
    class->start = start;
    class->stop = stop;
    class->flush = flush;
    class->set_format = set_format;
    class->decide_allocation = decide_allocation;
    class->handle_frame = handle_frame;
}

static void gst_dctile_dec_init(GstDctileDec *self) {
    self->coder.options = dctile_context_options_default();
    self->options = dctile_decode_options_default();
    gst_video_decoder_set_use_default_pad_acceptcaps(&self->parent, TRUE);
    GST_PAD_SET_ACCEPT_TEMPLATE(GST_VIDEO_DECODER_SINK_PAD(self));
}
