/* Chooses the way to the output, and tells a container what it cannot see in the frames. */
#include "sink.h"

#include "tagging.h"
#include "tools/io/spared.h"
#include "tools/io/timecode.h"
#include "tools/options/targets.h"

#include <math.h>

bool sink_begin_part(sink *out, source *frames, const frame_slot *first, problem *why) {
    demuxer *in = reader_demuxer(frames->reader);
    in = in && !demuxer_is_still(in) ? in : NULL;
    out->retimed = out->coded && source_is_retimed(frames, first);
    out->part_has_placed = false;
    if (out->container)
        return muxer_begin_part(out->container,
                                &(muxer_part){.name = frames->name,
                                              .in = in,
                                              .cut_start = frames->chosen->first_frame > 0,
                                              .joined = out->joins,
                                              .retimed = out->retimed,
                                              .strip = out->chosen->read.strip},
                                why);
    if (in)
        demuxer_leave_streams(in, out->type);
    if (first->place.orientation > 1 && !out->coded && !out->type->one_frame)
        report("%s: warning: %s file cannot say that the video is turned; write .mkv to keep that",
               frames->name, out->type->phrase);
    return true;
}

bool sink_open(sink *out, source *frames, const frame_slot *first, const numbered_name *target,
               problem *why) {
    const settings *chosen = out->chosen;
    const output_rules rules = {.type = out->type,
                                .coded = out->coded,
                                .recording = !frames->coded.in->regular,
                                .force = chosen->force};
    /* In a folder that would list it once for each clip; there each file is checked in its turn. */
    if (!target_is_folder(chosen) && !check_none_spared(target, why))
        return false;
    if (out->type->muxer)
        out->container = muxer_open(target->path, rules, why);
    else
        out->writer = writer_open(target, rules, &chosen->read.raw, why);
    out->first_number = target->suffix ? reader_first_number(frames->reader) : 0;
    if (out->writer && frames->is_coded && writer_is_clocked(out->writer))
        out->clock = clock_open(frames, first, out->writer);
    return (out->container || out->writer) && sink_begin_part(out, frames, first, why);
}

/* A timecode counts dropped frames too, so it follows the times where there are any. */
static bool count_timecode(sink *out, frame_slot *slot, dctile_ratio rate, problem *why) {
    placing *place = &slot->place;
    const double own = place->base.numerator
                           ? (double)place->start * ratio_value(place->base) * ratio_value(rate)
                           : (double)slot->number;
    if (!out->part_has_placed || out->timecode_frames + own <= out->last_frames)
        out->timecode_frames = (out->has_placed ? out->last_frames + 1 : 0) - own;
    out->has_placed = out->part_has_placed = true;
    out->last_frames = fmin(out->timecode_frames + own, 0x1p60);
    place->timecode = timecode_after(out->chosen->timecode, rate, llround(out->last_frames));
    return place->timecode.present ||
           FAIL(why, "%s: --timecode %s %s", slot->name, timecode_spell(out->chosen->timecode).text,
                rate.numerator ? "does not suit the frame rate" : "needs a --frame-rate");
}

bool sink_place(sink *out, frame_slot *slot, problem *why) {
    const settings *chosen = out->chosen;
    placing *place = &slot->place;
    if (out->retimed || chosen->ignore_times)
        *place = (placing){.orientation = place->orientation,
                           .timecode = out->retimed ? (dctile_timecode){0} : place->timecode};
    if (chosen->orientation)
        place->orientation = chosen->orientation;
    return !chosen->timecode.present ||
           count_timecode(out, slot,
                          merge_metadata(*slot_metadata(slot), &chosen->encode.metadata).frame_rate,
                          why);
}

static bool put_in_container(sink *out, const frame_slot *slot, problem *why) {
    muxer_frame frame = {.number = slot->number, .place = slot->place};
    if (out->coded) {
        frame.coded = slot_bytes(slot);
        frame.tags = stored_tags(frame.coded);
    } else {
        frame.pixels = &slot->pixels;
        frame.tags = picture_describe(&slot->pixels);
    }
    if (!frame.tags.metadata.frame_rate.numerator)
        frame.tags.metadata.frame_rate = out->chosen->encode.metadata.frame_rate.numerator
                                             ? out->chosen->encode.metadata.frame_rate
                                             : slot_metadata(slot)->frame_rate;
    return muxer_put(out->container, &frame, why);
}

bool sink_put(sink *out, const frame_slot *slot, problem *why) {
    const uint64_t number = out->first_number + slot->number;
    frame_slot mended;
    if (sink_mends(out)) {
        if (!mender_take(&out->mending, out->chosen, slot, &mended, why))
            return false;
        slot = &mended;
    }
    return out->container      ? put_in_container(out, slot, why)
           : out->clock.writer ? clock_put(&out->clock, slot, why)
           : out->coded        ? writer_put_coded(out->writer, &slot->coded, number, why)
                               : writer_put(out->writer, &slot->pixels, number, why);
}

bool sink_end_part(sink *out, const source *frames, bool more_parts, problem *why) {
    const uint64_t end = frames->chosen->end_frame;
    if (out->container)
        return muxer_end_part(out->container, more_parts || frames->next >= end, why);
    return !out->clock.writer ||
           clock_finish(&out->clock, frames->next < end ? frames->next : end, why);
}

bool sink_close(sink *out, bool keep, problem *why) {
    clock_close(&out->clock);
    mender_close(&out->mending);
    return out->container ? muxer_close(out->container, keep, why)
                          : writer_close(out->writer, keep, why);
}
