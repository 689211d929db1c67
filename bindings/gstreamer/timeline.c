/* The rule that gives frames their times, and the search for them. */
#include "timeline.h"

enum {
    DEFAULT_RATE = 25, /* for frames with neither a rate nor a timestamp, as on the command line */
};

/* A header may claim anything. Times stop here, so that their sums cannot overflow. */
#define LATEST ((GstClockTime)G_MAXINT64 / 4)

#define ENTRY(timeline, i) (&g_array_index(timeline, timeline_entry, i))

GArray *timeline_new(void) {
    return g_array_new(FALSE, FALSE, sizeof(timeline_entry));
}

static GstClockTime time_after(GstClockTime origin, guint64 ticks, dctile_ratio unit) {
    const guint64 span =
        gst_util_uint64_scale(ticks, unit.numerator * GST_SECOND, unit.denominator);
    return MIN(origin + MIN(span, LATEST), LATEST);
}

static guint64 count_lost(const timeline_entry *before, guint64 offset, const dctile_info *frame,
                          dctile_bytes damage) {
    const guint64 end = before ? before->offset + before->size : 0;
    dctile_info earlier = dctile_info_default();
    earlier.frame_size = before ? before->size : 0;
    return offset > end ? dctile_count_lost(before ? &earlier : NULL, frame, damage, offset - end)
                        : 0;
}

/* `before` is NULL for the first frame. */
static timeline_entry follow(const timeline_entry *before, guint64 offset, const dctile_info *frame,
                             dctile_bytes damage) {
    const dctile_ratio rate = frame->metadata.frame_rate, base = frame->metadata.time_base;
    const dctile_ratio period = rate.numerator ? (dctile_ratio){rate.denominator, rate.numerator}
                                               : (dctile_ratio){1, DEFAULT_RATE};
    const gboolean stamped = frame->has_timestamp && base.numerator;
    timeline_entry entry = {.offset = offset,
                            .size = frame->frame_size,
                            .guessed = stamped && !rate.numerator,
                            .origin = before ? before->time + before->duration : 0,
                            .unit = stamped ? base : period,
                            .stamped = stamped,
                            .timestamp = frame->timestamp};
    const guint64 lost = count_lost(before, offset, frame, damage);
    const gboolean continues = before && before->stamped == stamped &&
                               before->unit.numerator == entry.unit.numerator &&
                               before->unit.denominator == entry.unit.denominator &&
                               (!stamped || entry.timestamp > before->timestamp);
    if (continues) {
        entry.origin = before->origin;
        entry.ticks = before->ticks +
                      (stamped ? (guint64)entry.timestamp - (guint64)before->timestamp : 1 + lost);
    } else if (stamped) {
        entry.origin = time_after(entry.origin, lost, period);
    } else {
        entry.ticks = lost;
    }
    entry.time = time_after(entry.origin, entry.ticks, entry.unit);
    if (!stamped)
        entry.duration = time_after(entry.origin, entry.ticks + 1, period) - entry.time;
    else if (entry.guessed && continues)
        entry.duration = entry.time - before->time;
    else
        entry.duration = time_after(0, 1, period);
    return entry;
}

/* How many entries have a value below `limit` in the guint64 member at this offset. */
static guint count_below(const GArray *timeline, gsize member, guint64 limit) {
    guint low = 0, high = timeline->len;
    while (low < high) {
        const guint middle = low + (high - low) / 2;
        if (G_STRUCT_MEMBER(guint64, ENTRY(timeline, middle), member) < limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

timeline_entry timeline_place(GArray *timeline, guint64 offset, const dctile_info *frame,
                              dctile_bytes damage) {
    const guint count = count_below(timeline, offsetof(timeline_entry, offset), offset + 1);
    timeline_entry *before = count ? ENTRY(timeline, count - 1) : NULL;
    if (before && before->offset == offset)
        return *before;
    const timeline_entry entry = follow(before, offset, frame, damage);
    if (count == timeline->len) {
        if (before) {
            before->duration = entry.time - before->time;
            before->guessed = FALSE;
        }
        g_array_append_val(timeline, entry);
    }
    return entry;
}

void timeline_forget(GArray *timeline) {
    if (timeline->len > 1)
        g_array_remove_range(timeline, 0, timeline->len - 1);
}

const timeline_entry *timeline_last(const GArray *timeline) {
    return timeline->len ? ENTRY(timeline, timeline->len - 1) : NULL;
}

const timeline_entry *timeline_first_from(const GArray *timeline, guint64 offset) {
    const guint count = count_below(timeline, offsetof(timeline_entry, offset), offset);
    return count < timeline->len ? ENTRY(timeline, count) : NULL;
}

const timeline_entry *timeline_at(const GArray *timeline, GstClockTime time) {
    const guint count = count_below(timeline, offsetof(timeline_entry, time), time + 1);
    return timeline->len ? ENTRY(timeline, count ? count - 1 : 0) : NULL;
}
