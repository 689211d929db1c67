/* dctileparse: bytes in, one frame to a buffer out, with times, seeking and a duration.
 *
 * The base class would seek by the average bit rate, which lands inside frames and misjudges their
 * times. So the parser keeps a timeline of the headers, and makes every seek an accurate one to a
 * frame on it. Where it can pull, it extends the timeline by reading headers alone. Otherwise a
 * seek past the timeline's end reads on from there.
 *
 * Damaged bytes go on, flagged as corrupted, for the decoder to report or conceal. */
#include <gst/base/gstbaseparse.h>

#include "metadata.h"
#include "plugin.h"
#include "splitter.h"
#include "timeline.h"

enum {
    USUAL_HEADER_BYTES = 4096, /* holds any header without an ICC profile or the like */
    /* Headers to read ahead before the first frame, and with each later one. Short clips get their
     * exact duration at once, and hours of video on a cold disk still start promptly. */
    FIRST_SCAN = 16384,
    LATER_SCAN = 64,
};

typedef struct GstDctileParse {
    GstBaseParse parent;

    GMutex lock; /* guards the next six, which seeks use too; never held while pushing */
    GArray *timeline;
    guint64 total;                   /* the stream's bytes if it is seekable, and otherwise 0 */
    guint64 bad_spot;                /* the last offset at which a scan found no header */
    guint8 damage[DCTILE_PEEK_SIZE]; /* the first bytes after the timeline's last frame, if wrong */
    gsize damage_size;
    dctile_ratio caps_rate; /* upstream's, for frames that have none */

    dctile_search search;
    gboolean in_bytes;     /* upstream has no times of its own */
    gboolean expect_loss;  /* its caps have LOSS_FIELD */
    gboolean measured;     /* `total` has been asked for */
    gboolean flushed;      /* the next segment follows no other */
    gboolean new_stream;   /* a stream has started, and its segment has yet to come */
    gboolean abandoning;   /* a seek is leaving the bytes at hand behind */
    GstClockTime duration; /* as last announced */
} GstDctileParse;

typedef GstBaseParseClass GstDctileParseClass;
G_DEFINE_TYPE(GstDctileParse, gst_dctile_parse, GST_TYPE_BASE_PARSE)

#define PARENT_CLASS GST_BASE_PARSE_CLASS(gst_dctile_parse_parent_class)

static gboolean pulls(GstDctileParse *self) {
    return GST_PAD_MODE(GST_BASE_PARSE_SINK_PAD(self)) == GST_PAD_MODE_PULL;
}

/* ---- The timeline. The caller holds the lock. ---- */

static timeline_entry place(GstDctileParse *self, guint64 offset, dctile_info frame) {
    if (!frame.metadata.frame_rate.numerator)
        frame.metadata.frame_rate = self->caps_rate;
    const guint known = self->timeline->len;
    const timeline_entry entry = timeline_place(self->timeline, offset, &frame,
                                                (dctile_bytes){self->damage, self->damage_size});
    if (self->timeline->len > known)
        self->damage_size = 0;
    return entry;
}

static void measure_stream(GstDctileParse *self) {
    GstPad *pad = GST_BASE_PARSE_SINK_PAD(self);
    g_autoptr(GstQuery) query = gst_query_new_seeking(GST_FORMAT_BYTES);
    gboolean seekable = FALSE;
    gint64 bytes;
    if (gst_pad_peer_query(pad, query))
        gst_query_parse_seeking(query, NULL, &seekable, NULL, NULL);
    if (seekable && gst_pad_peer_query_duration(pad, GST_FORMAT_BYTES, &bytes) && bytes > 0)
        self->total = bytes;
    self->measured = TRUE;
}

/* Adds the frame at `offset` if its header is good. FALSE also while upstream is flushing. */
static gboolean scan_header(GstDctileParse *self, guint64 offset) {
    size_t wanted = USUAL_HEADER_BYTES, asked = 0;
    while (wanted > asked) {
        g_autoptr(GstBuffer) buffer = NULL;
        GstMapInfo map;
        asked = wanted;
        if (gst_pad_pull_range(GST_BASE_PARSE_SINK_PAD(self), offset,
                               MIN(asked, self->total - offset), &buffer) != GST_FLOW_OK ||
            !gst_buffer_map(buffer, &map, GST_MAP_READ))
            return FALSE;
        dctile_info info = dctile_info_default();
        const gboolean good = dctile_peek(map.data, map.size, &wanted, NULL) == DCTILE_OK &&
                              dctile_read_info(map.data, map.size, &info) == DCTILE_OK;
        gst_buffer_unmap(buffer, &map);
        if (good) {
            place(self, offset, info);
            return TRUE;
        }
    }
    self->bad_spot = offset;
    return FALSE;
}

/* Reads up to `count` more headers, but none after the first that is later than `time`. It stops at
 * damage, and goes on once playing has found the frame after that. */
static void scan(GstDctileParse *self, guint count, GstClockTime time) {
    for (guint i = 0; i < count && pulls(self); i++) {
        const timeline_entry *last = timeline_last(self->timeline);
        const guint64 offset = last ? last->offset + last->size : 0;
        if ((last && last->time > time) || offset >= self->total || offset == self->bad_spot ||
            !scan_header(self, offset))
            return;
    }
}

/* Exact once the timeline covers the stream. Until then, the rest is taken to be like it. */
static GstClockTime estimate_duration(GstDctileParse *self, gboolean *exact) {
    const timeline_entry *last = timeline_last(self->timeline);
    if (!last || !self->total)
        return GST_CLOCK_TIME_NONE;
    const guint64 covered = MIN(last->offset + last->size, self->total);
    *exact = covered == self->total;
    return MIN(gst_util_uint64_scale(last->time + last->duration, self->total, covered),
               G_MAXINT64);
}

/* ---- Streaming ---- */

static void announce_duration(GstDctileParse *self) {
    gboolean exact = FALSE;
    g_mutex_lock(&self->lock);
    const GstClockTime duration = estimate_duration(self, &exact);
    g_mutex_unlock(&self->lock);
    /* Each change is a message to the application, so an estimate may drift a little first. */
    if (!GST_CLOCK_TIME_IS_VALID(duration) || duration == self->duration ||
        (!exact && GST_CLOCK_TIME_IS_VALID(self->duration) &&
         ABS(GST_CLOCK_DIFF(duration, self->duration)) < GST_SECOND))
        return;
    self->duration = duration;
    gst_base_parse_set_duration(&self->parent, GST_FORMAT_TIME, (gint64)duration, 0);
}

/* `bytes` begin with the frame. A header after it tells how long the frame lasts. */
static timeline_entry record_frame(GstDctileParse *self, guint64 offset, const piece *found,
                                   dctile_bytes bytes) {
    dctile_info next = dctile_info_default();
    g_mutex_lock(&self->lock);
    const gboolean first = !self->timeline->len;
    timeline_entry entry = place(self, offset, found->info);
    if (self->total) {
        if (dctile_read_info(bytes.data + found->size, bytes.size - found->size, &next) ==
            DCTILE_OK)
            place(self, offset + found->size, next);
        scan(self, first ? FIRST_SCAN : LATER_SCAN, GST_CLOCK_TIME_NONE);
        entry = place(self, offset, found->info);
    } else {
        timeline_forget(self->timeline);
    }
    g_mutex_unlock(&self->lock);
    return entry;
}

/* `frame` is NULL for damage, which needs caps only if it comes first. */
static void update_caps(GstDctileParse *self, const dctile_info *frame) {
    GstPad *pad = GST_BASE_PARSE_SRC_PAD(self);
    g_autoptr(GstCaps) current = gst_pad_get_current_caps(pad);
    if (current && !frame)
        return;
    g_autoptr(GstCaps) given = gst_pad_get_current_caps(GST_BASE_PARSE_SINK_PAD(self));
    g_autoptr(GstCaps) caps = given ? gst_caps_copy(given) : gst_caps_new_empty_simple(STREAM_CAPS);
    gst_caps_set_simple(caps, "parsed", G_TYPE_BOOLEAN, TRUE, NULL);
    if (frame) {
        gint fps_n = 0, fps_d = 1, par_n = 1, par_d = 1;
        take_ratio(self->caps_rate, &fps_n, &fps_d);
        take_ratio(frame->metadata.frame_rate, &fps_n, &fps_d);
        take_ratio(frame->metadata.aspect, &par_n, &par_d);
        gst_caps_set_simple(
            caps, "width", G_TYPE_INT, frame->shape.width, "height", G_TYPE_INT,
            frame->shape.height, "framerate", GST_TYPE_FRACTION, fps_n, fps_d, "pixel-aspect-ratio",
            GST_TYPE_FRACTION, par_n, par_d, "interlace-mode", G_TYPE_STRING,
            gst_video_interlace_mode_to_string(interlace_mode(frame->metadata.interlacing)), NULL);
        /* From this the base class fills in what upstream's own times leave out. */
        if (!self->in_bytes)
            gst_base_parse_set_frame_rate(&self->parent, fps_n, fps_d, 0, 0);
    }
    if (!current || !gst_caps_is_equal(current, caps))
        gst_pad_set_caps(pad, caps);
}

static void time_frame(GstDctileParse *self, GstBaseParseFrame *frame, const piece *found,
                       dctile_bytes bytes) {
    const timeline_entry entry = record_frame(self, frame->offset, found, bytes);
    const GstSegment *segment = &self->parent.segment;
    GST_BUFFER_PTS(frame->buffer) = GST_BUFFER_DTS(frame->buffer) = entry.time;
    /* In a live stream, a guess could overlap the next frame. */
    GST_BUFFER_DURATION(frame->buffer) =
        entry.guessed && !self->total ? GST_CLOCK_TIME_NONE : entry.duration;
    if (segment->rate > 0 && entry.time < segment->start &&
        entry.time + entry.duration <= segment->start)
        frame->flags |= GST_BASE_PARSE_FRAME_FLAG_DROP;
    announce_duration(self);
}

/* Playing backwards, the base class offers stretches that begin anywhere, and keeps what is skipped
 * at the start of one for the end of the next. */
static gsize bytes_before_frame(GstDctileParse *self, const GstBaseParseFrame *frame) {
    if (self->parent.segment.rate > 0 || !pulls(self))
        return 0;
    g_mutex_lock(&self->lock);
    const timeline_entry *next = timeline_first_from(self->timeline, frame->offset);
    const guint64 gap = next ? next->offset - frame->offset : 0;
    g_mutex_unlock(&self->lock);
    return MIN(gap, gst_buffer_get_size(frame->buffer));
}

static void note_damage(GstDctileParse *self, guint64 offset, dctile_bytes bytes) {
    g_mutex_lock(&self->lock);
    const timeline_entry *last = timeline_last(self->timeline);
    if (offset == (last ? last->offset + last->size : 0)) {
        self->damage_size = MIN(bytes.size, sizeof self->damage);
        memcpy(self->damage, bytes.data, self->damage_size);
    }
    g_mutex_unlock(&self->lock);
}

/* Finds what the frame's buffer begins with, and readies the frame to carry that. */
static piece examine(GstDctileParse *self, GstBaseParseFrame *frame, dctile_bytes bytes) {
    g_mutex_lock(&self->lock);
    if (self->in_bytes && !self->measured)
        measure_stream(self);
    /* A live stream cannot afford to wait for the next header. */
    const gsize lookahead = self->total ? USUAL_HEADER_BYTES : 0;
    g_mutex_unlock(&self->lock);

    /* Slices that a network has lost will not turn up in the next buffer. */
    const gboolean last = GST_BASE_PARSE_DRAINING(self) || self->expect_loss;
    const piece found = split(&self->search, bytes, last, lookahead);
    if (found.kind == PIECE_UNKNOWN)
        return found;
    if (found.kind == PIECE_FRAME && self->in_bytes)
        time_frame(self, frame, &found, bytes);
    if (found.kind == PIECE_DAMAGE && self->in_bytes)
        note_damage(self, frame->offset, bytes);
    update_caps(self, found.kind == PIECE_FRAME ? &found.info : NULL);
    GST_BUFFER_FLAG_UNSET(frame->buffer, GST_BUFFER_FLAG_DELTA_UNIT | GST_BUFFER_FLAG_CORRUPTED);
    if (found.kind == PIECE_DAMAGE) /* as a delta unit, it is no place for a seek to land */
        GST_BUFFER_FLAG_SET(frame->buffer, GST_BUFFER_FLAG_DELTA_UNIT);
    if (found.kind == PIECE_DAMAGE || found.size != found.info.frame_size ||
        (self->expect_loss && dctile_check_frame(bytes.data, found.size) != DCTILE_OK))
        GST_BUFFER_FLAG_SET(frame->buffer, GST_BUFFER_FLAG_CORRUPTED);
    return found;
}

static GstFlowReturn handle_frame(GstBaseParse *parse, GstBaseParseFrame *frame, gint *skip) {
    GstDctileParse *self = (GstDctileParse *)parse;
    GstMapInfo map;
    *skip = (gint)bytes_before_frame(self, frame);
    if (*skip || self->abandoning)
        return GST_FLOW_OK;
    if (!gst_buffer_map(frame->buffer, &map, GST_MAP_READ)) {
        GST_ELEMENT_ERROR(self, RESOURCE, READ, ("A buffer cannot be read."), (NULL));
        return GST_FLOW_ERROR;
    }
    const gsize size = MIN(map.size, G_MAXINT);
    const piece found = examine(self, frame, (dctile_bytes){map.data, size});
    gst_buffer_unmap(frame->buffer, &map);
    if (found.kind != PIECE_UNKNOWN) {
        gst_base_parse_set_min_frame_size(parse, 1);
        return gst_base_parse_finish_frame(parse, frame, (gint)found.size);
    }
    if (size == G_MAXINT) {
        GST_ELEMENT_ERROR(self, STREAM, DECODE,
                          ("Frame at offset %" G_GUINT64_FORMAT
                           ": GStreamer cannot parse frames of 2 GiB or more.",
                           frame->offset),
                          (NULL));
        return GST_FLOW_ERROR;
    }
    gst_base_parse_set_min_frame_size(parse, MIN(found.size, G_MAXINT));
    return GST_FLOW_OK;
}

static gboolean set_sink_caps(GstBaseParse *parse, GstCaps *caps) {
    GstDctileParse *self = (GstDctileParse *)parse;
    gint numerator = 0, denominator = 1;
    gst_structure_get_fraction(gst_caps_get_structure(caps, 0), "framerate", &numerator,
                               &denominator);
    g_mutex_lock(&self->lock);
    self->caps_rate = make_ratio(numerator, denominator);
    g_mutex_unlock(&self->lock);
    self->expect_loss = expects_loss(caps);
    return TRUE;
}

static void forget_stream(GstDctileParse *self) {
    g_mutex_lock(&self->lock);
    g_array_set_size(self->timeline, 0);
    self->total = 0;
    self->bad_spot = G_MAXUINT64;
    g_mutex_unlock(&self->lock);
    self->measured = FALSE;
    self->search = (dctile_search){0};
    self->duration = GST_CLOCK_TIME_NONE;
}

/* Bytes that follow others without a flush, as from concat, play on like parts joined with cat. No
 * upstream offset then matches the timeline, so seeking is over. */
static gboolean join_stream(GstDctileParse *self, GstEvent *segment) {
    gst_event_unref(segment);
    g_mutex_lock(&self->lock);
    self->total = 0;
    g_mutex_unlock(&self->lock);
    self->measured = TRUE;
    gst_base_parse_set_duration(&self->parent, GST_FORMAT_TIME, -1, 0);
    return TRUE;
}

static gboolean handle_segment(GstDctileParse *self, GstEvent *event) {
    const GstSegment *segment;
    gst_event_parse_segment(event, &segment);
    const gboolean in_bytes = segment->format != GST_FORMAT_TIME;
    const gboolean sought = !self->new_stream && self->total;
    const gboolean joins = !sought && !self->flushed && in_bytes && self->in_bytes;
    self->new_stream = self->flushed = FALSE;
    if (joins)
        return join_stream(self, event);
    /* The base class drains here, and a frame that a seek cuts short is not damaged. */
    self->abandoning = sought;
    const gboolean handled = PARENT_CLASS->sink_event(&self->parent, event);
    self->abandoning = FALSE;
    if (!sought)
        forget_stream(self);
    self->in_bytes = in_bytes;
    gst_base_parse_set_min_frame_size(&self->parent, 1);
    return handled;
}

static gboolean sink_event(GstBaseParse *parse, GstEvent *event) {
    GstDctileParse *self = (GstDctileParse *)parse;
    if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT)
        return handle_segment(self, event);
    if (GST_EVENT_TYPE(event) == GST_EVENT_STREAM_START)
        self->new_stream = TRUE;
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        self->flushed = TRUE;
    return PARENT_CLASS->sink_event(parse, event);
}

/* ---- Seeking ---- */

/* Every frame is a key unit, so these flags only move the start to the edge of one. */
static GstClockTime snap(const timeline_entry *entry, GstClockTime time, GstSeekFlags flags) {
    const GstClockTime end = entry->time + entry->duration;
    if (!(flags & GST_SEEK_FLAG_KEY_UNIT) || time <= entry->time || time >= end)
        return time;
    const gboolean nearest = (flags & GST_SEEK_FLAG_SNAP_NEAREST) == GST_SEEK_FLAG_SNAP_NEAREST;
    const gboolean after =
        nearest ? end - time < time - entry->time : (flags & GST_SEEK_FLAG_SNAP_AFTER) != 0;
    return after ? end : entry->time;
}

/* Tells the base class where the seek's first frame lies, and gives the accurate seek for it. Gives
 * NULL if the stream's times are not the parser's, or the seek is of a kind it cannot serve. */
static GstEvent *prepare_seek(GstDctileParse *self, GstEvent *event) {
    gdouble rate;
    GstFormat format;
    GstSeekFlags flags;
    GstSeekType start_type, stop_type;
    gint64 start, stop;
    gst_event_parse_seek(event, &rate, &format, &flags, &start_type, &start, &stop_type, &stop);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    if (!self->total || format != GST_FORMAT_TIME || start_type != GST_SEEK_TYPE_SET)
        return NULL;
    start = MAX(start, 0);
    scan(self, G_MAXUINT, rate > 0 ? (GstClockTime)start : GST_CLOCK_TIME_NONE);
    const timeline_entry *entry = timeline_at(self->timeline, start);
    if (!entry)
        return NULL;
    gst_base_parse_add_index_entry(&self->parent, entry->offset, entry->time, TRUE, TRUE);
    if (rate > 0) {
        const gint64 snapped = (gint64)snap(entry, start, flags);
        start = stop_type == GST_SEEK_TYPE_SET && stop >= start ? MIN(snapped, stop) : snapped;
    } else {
        /* Backwards, the base class plays nothing unless it reaches the stop. */
        const timeline_entry *last = timeline_last(self->timeline);
        const GstClockTime end = last->time + last->duration;
        stop = (gint64)(stop_type == GST_SEEK_TYPE_SET ? MIN((GstClockTime)stop, end) : end);
        stop_type = GST_SEEK_TYPE_SET;
        start = MIN(start, stop);
    }
    flags &= ~(GST_SEEK_FLAG_KEY_UNIT | GST_SEEK_FLAG_SNAP_NEAREST);
    GstEvent *seek = gst_event_new_seek(rate, format, flags | GST_SEEK_FLAG_ACCURATE, start_type,
                                        start, stop_type, stop);
    gst_event_set_seqnum(seek, gst_event_get_seqnum(event));
    return seek;
}

static gboolean source_event(GstBaseParse *parse, GstEvent *event) {
    GstDctileParse *self = (GstDctileParse *)parse;
    if (GST_EVENT_TYPE(event) != GST_EVENT_SEEK)
        return PARENT_CLASS->src_event(parse, event);
    GstEvent *seek = prepare_seek(self, event);
    if (!seek && !self->in_bytes)
        return gst_pad_push_event(GST_BASE_PARSE_SINK_PAD(self), event);
    gst_event_unref(event);
    return seek && PARENT_CLASS->src_event(parse, seek);
}

/* ---- The element ---- */

static gboolean start(GstBaseParse *parse) {
    GstDctileParse *self = (GstDctileParse *)parse;
    forget_stream(self);
    self->caps_rate = (dctile_ratio){0};
    self->expect_loss = FALSE;
    self->in_bytes = self->flushed = TRUE;
    return TRUE;
}

static void finalize(GObject *object) {
    GstDctileParse *self = (GstDctileParse *)object;
    g_array_unref(self->timeline);
    g_mutex_clear(&self->lock);
    G_OBJECT_CLASS(gst_dctile_parse_parent_class)->finalize(object);
}

static void gst_dctile_parse_class_init(GstDctileParseClass *class) {
    G_OBJECT_CLASS(class)->finalize = finalize;
    GstElementClass *element = GST_ELEMENT_CLASS(class);
    add_pad_templates(element, gst_caps_from_string(STREAM_CAPS), gst_caps_from_string(FRAME_CAPS));
    gst_element_class_set_static_metadata(element, "dctile parser", "Codec/Parser/Video",
                                          "Cuts a dctile stream into timed frames", ELEMENT_AUTHOR);
    class->start = start;
    class->set_sink_caps = set_sink_caps;
    class->handle_frame = handle_frame;
    class->sink_event = sink_event;
    class->src_event = source_event;
}

static void gst_dctile_parse_init(GstDctileParse *self) {
    g_mutex_init(&self->lock);
    self->timeline = timeline_new();
    GST_PAD_SET_ACCEPT_INTERSECT(GST_BASE_PARSE_SINK_PAD(self));
    GST_PAD_SET_ACCEPT_TEMPLATE(GST_BASE_PARSE_SINK_PAD(self));
}
