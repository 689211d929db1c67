/* Keeps the last frame, and decodes damaged ones over it. */
#include "mender.h"

static bool decode_over_last(mender *own, const settings *chosen, const frame_slot *slot,
                             problem *why) {
    if (!own->worker.context &&
        coder_open(&own->worker, chosen, DCTILE_BACKEND_CPU, why) != DCTILE_OK)
        return false;
    dctile_decode_options options = chosen->decode;
    options.keep_damaged = 1;
    const dctile_bytes frame = slot_bytes(slot);
    dctile_picture over = picture_describe(&own->last);
    const dctile_status status =
        dctile_decode_pictures(own->worker.context, &frame, 1, &options, &over, NULL);
    return status <= DCTILE_CONCEALED || frame_fault(slot, status, "", why) == DCTILE_OK;
}

bool mender_take(mender *own, const settings *chosen, const frame_slot *slot, frame_slot *mended,
                 problem *why) {
    const picture *frame = &slot->pixels;
    *mended = *slot;
    if (slot->concealed && memcmp(&own->last.format, &frame->format, sizeof frame->format) == 0) {
        mended->pixels.samples = own->last.samples;
        mended->pixels.pixels = own->last.pixels;
        return decode_over_last(own, chosen, slot, why);
    }
    if (picture_resize(&own->last, &frame->format) != DCTILE_OK)
        return FAIL(why, "%s: out of memory", slot->name);
    memcpy(own->last.samples.data, frame->samples.data, frame->geometry.bytes);
    return true;
}

void mender_close(mender *own) {
    coder_close(&own->worker);
    picture_free(&own->last);
}
